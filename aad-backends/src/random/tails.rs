//! Collects the draws that fall in a tail, and redoes them a full vector at a time.
//!
//! Which lanes those are is random, so lists grow by "write, then count it or not" instead of by branches.

use super::lanes::{Lanes, each};
use super::quantile;
use crate::Group;

/// How many vectors of tails are worked on in step.
const IN_STEP: usize = 4;

/// Vectors that have a lane in a tail. The caller keeps their count, so that it can stay in a register.
pub(super) struct Tails {
    offsets: [Group; Self::CAPACITY],
    notes: [Note; Self::CAPACITY],
    /// The lanes one by one, with room for padding.
    singles: [f64; (Self::CAPACITY + IN_STEP) * Group::LANES],
    places: [usize; Self::CAPACITY * Group::LANES],
}

#[derive(Clone, Copy, Default)]
struct Note {
    /// Where the vector's first lane lies in the output.
    place: usize,
    /// Its index in `offsets`.
    vector: u8,
    lanes: u8,
}

impl Default for Tails {
    fn default() -> Self {
        Self {
            offsets: [Group::default(); _],
            notes: [Note::default(); _],
            singles: [0.0; _],
            places: [0; _],
        }
    }
}

impl Tails {
    pub const CAPACITY: usize = 64;

    /// Adds a vector after the first `count`, if it has any `lanes`.
    #[cfg_attr(optimised, inline(always))]
    pub fn note<L: Lanes>(&mut self, count: &mut usize, offsets: L, lanes: u8, place: usize) {
        offsets.store(&mut self.offsets[*count].0);
        self.notes[*count] = Note { place, vector: *count as u8, lanes };
        *count += usize::from(lanes != 0);
    }

    /// Writes the normals for the first `count` vectors' lanes.
    #[cfg_attr(optimised, inline(always))]
    pub fn redo<L: Lanes>(&mut self, count: usize, out: &mut [f64]) {
        let (singles, step) = (self.split(count), IN_STEP * L::WIDTH);
        // Stale numbers as padding could take the slow path for the far tail.
        self.singles[singles..][..step].fill(0.45);
        for part in self.singles[..singles.next_multiple_of(step)].chunks_exact_mut(step) {
            let normals = quantile::tail(each!(n < IN_STEP, L::load(&part[n * L::WIDTH..])));
            for (normal, to) in normals.into_iter().zip(part.chunks_exact_mut(L::WIDTH)) {
                normal.store(to);
            }
        }
        for (&place, &normal) in self.places[..singles].iter().zip(&self.singles) {
            out[place] = normal;
        }
    }

    /// Lists the lanes one by one, and counts them. Each round takes one from every vector that has any left.
    fn split(&mut self, mut count: usize) -> usize {
        let mut singles = 0;
        while count > 0 {
            for index in 0..std::mem::take(&mut count) {
                let Note { place, vector, lanes } = self.notes[index];
                let (lane, others) = (lanes.trailing_zeros() as usize, lanes & (lanes - 1));
                self.singles[singles] = self.offsets[usize::from(vector)].0[lane];
                self.places[singles] = place + lane;
                singles += 1;
                self.notes[count] = Note { place, vector, lanes: others };
                count += usize::from(others != 0);
            }
        }
        singles
    }
}
