//! Queues the draws that fall in a tail, and computes them later a full vector at a time.
//!
//! Which lanes those are is random, so a branch on them would be mispredicted. A list grows by always writing an
//! entry, and then adding 0 or 1 to its length.

use super::quantile;
use crate::Group;
use crate::vector::{F64Vector, each};

/// How many vectors of tails are worked on in step.
const INTERLEAVED: usize = 4;

/// Vectors that have a lane in a tail. The caller keeps their count, so that it can stay in a register.
pub(super) struct TailQueue {
    offsets: [Group; Self::CAPACITY],
    pending: [Pending; Self::CAPACITY],
    /// The offsets of the lanes in a tail, side by side, with room for padding.
    packed: [f64; (Self::CAPACITY + INTERLEAVED) * Group::LANES],
    /// Where each of `packed` lies in the output.
    places: [usize; Self::CAPACITY * Group::LANES],
}

#[derive(Clone, Copy, Default)]
struct Pending {
    /// Where the vector's first lane lies in the output.
    place: usize,
    /// The vector's index in `offsets`.
    vector: u8,
    /// A bit for each lane that is in a tail and not yet packed.
    lanes: u8,
}

impl Default for TailQueue {
    fn default() -> Self {
        Self {
            offsets: [Group::default(); _],
            pending: [Pending::default(); _],
            packed: [0.0; _],
            places: [0; _],
        }
    }
}

impl TailQueue {
    pub const CAPACITY: usize = 64;

    /// Adds a vector after the first `count`, if any of its `lanes` is in a tail.
    #[cfg_attr(optimised, inline(always))]
    pub fn push<V: F64Vector>(&mut self, count: &mut usize, offsets: V, lanes: u8, place: usize) {
        offsets.store(&mut self.offsets[*count].0);
        self.pending[*count] = Pending { place, vector: *count as u8, lanes };
        *count += usize::from(lanes != 0);
    }

    /// Writes the normals of the tail lanes of the first `count` vectors to their places in `out`.
    #[cfg_attr(optimised, inline(always))]
    pub fn flush<V: F64Vector>(&mut self, count: usize, out: &mut [f64]) {
        let packed = self.pack(count);
        let step = INTERLEAVED * V::WIDTH;
        // Stale numbers as padding could take the slow path for the far tail.
        self.packed[packed..][..step].fill(0.45);
        for part in self.packed[..packed.next_multiple_of(step)].chunks_exact_mut(step) {
            let normals = quantile::tail(each!(n < INTERLEAVED, V::load(&part[n * V::WIDTH..])));
            for (normal, to) in normals.into_iter().zip(part.chunks_exact_mut(V::WIDTH)) {
                normal.store(to);
            }
        }
        for (&place, &normal) in self.places[..packed].iter().zip(&self.packed) {
            out[place] = normal;
        }
    }

    /// Fills `packed` and `places`, and returns their length. Each round takes one lane of each vector.
    fn pack(&mut self, mut count: usize) -> usize {
        let mut packed = 0;
        while count > 0 {
            for index in 0..std::mem::take(&mut count) {
                let Pending { place, vector, lanes } = self.pending[index];
                let (lane, others) = (lanes.trailing_zeros() as usize, lanes & (lanes - 1));
                self.packed[packed] = self.offsets[usize::from(vector)].0[lane];
                self.places[packed] = place + lane;
                packed += 1;
                self.pending[count] = Pending { place, vector, lanes: others };
                count += usize::from(others != 0);
            }
        }
        packed
    }
}
