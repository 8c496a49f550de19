//! Generates normals for whole groups of paths.
//!
//! Slots `2j` and `2j + 1` of a path come from the Philox counter `(path's low half, j, 0, path's high half)`.
//! In that order most of the first three rounds does not depend on both path and slot, and leaves the loop.
//!
//! Every lane takes the quantile's central formula, in the same loop as Philox so that the divider and the
//! multipliers work at once. The lanes in the tails are packed together, redone and put back.

use super::lanes::{Lanes, Portable, each};
use super::philox::Keys;
use super::quantile;
use crate::Group;
use crate::isa::Isa;

/// How many slots are finished at a time: few enough that their rows are still in the first-level cache.
const TILE: usize = 64;
/// The most vectors that are worked on in step.
const MOST_IN_STEP: usize = 4;
/// Room for a tile in which every draw is in a tail, and for the padding after them.
const TAILS: usize = (TILE + 1) * MOST_IN_STEP * Group::LANES;

/// Makes the draws of any path on demand.
pub struct Generator {
    isa: Isa,
    scratch: Box<Scratch>,
}

#[repr(align(64))]
struct Scratch {
    tails: [f64; TAILS],
    in_tail: [[u8; MOST_IN_STEP]; TILE],
}

/// One call of [`Generator::fill`].
pub(super) struct Job<'a> {
    keys: Keys,
    first_path: u64,
    slots: usize,
    scratch: &'a mut Scratch,
}

impl Generator {
    /// A generator that uses this instruction set, which the CPU must have.
    pub fn new(isa: Isa) -> Self {
        Self { isa, scratch: Box::new(Scratch { tails: [0.0; TAILS], in_tail: [[0; MOST_IN_STEP]; TILE] }) }
    }

    /// Fills whole groups of `slots` rows each, for consecutive paths from `first_path`.
    pub fn fill(&mut self, seed: u64, first_path: u64, slots: usize, out: &mut [Group]) {
        if slots == 0 {
            return;
        }
        assert!(out.len().is_multiple_of(slots), "draws are made for whole groups");
        let job = Job { keys: Keys::new(seed), first_path, slots, scratch: &mut self.scratch };
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => super::x86::fill_avx512(job, out),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => super::x86::fill_avx2(job, out),
            _ => fill_with::<Portable, 2>(job, out),
        }
    }

    /// The draws of one path.
    pub fn path(&mut self, seed: u64, path: u64, slots: usize) -> Vec<f64> {
        let mut rows = vec![Group::default(); slots];
        self.fill(seed, path, slots, &mut rows);
        rows.iter().map(|row| row.0[0]).collect()
    }
}

impl Job<'_> {
    pub(super) fn groups(&self, out: &[Group]) -> usize {
        out.len() / self.slots
    }
}

/// Works on `N` vectors in step, whose paths must divide those of `out`.
#[inline(always)]
pub(super) fn fill_with<L: Lanes, const N: usize>(job: Job<'_>, out: &mut [Group]) {
    let (groups, slots) = (job.groups(out), job.slots);
    let out: &mut [f64] = bytemuck::cast_slice_mut(out);
    for first in (0..groups * Group::LANES).step_by(N * L::WIDTH) {
        let firsts = each!(n < N, first + n * L::WIDTH);
        let paths = each!(n < N, path_numbers::<L>(job.first_path.wrapping_add(firsts[n] as u64)));
        for slot in (0..slots).step_by(TILE) {
            let tile = Tile {
                starts: each!(
                    n < N,
                    (firsts[n] / Group::LANES * slots + slot) * Group::LANES + firsts[n] % Group::LANES
                ),
                first_slot: slot,
                slots: TILE.min(slots - slot),
            };
            let tails = tile.write_centres(&job.keys, paths, job.scratch, out);
            convert_tails::<L>(&mut job.scratch.tails, tails);
            tile.write_tails::<L>(job.scratch, out);
        }
    }
}

#[inline(always)]
fn path_numbers<L: Lanes>(first: u64) -> L {
    L::load(&each!(lane < Group::LANES, f64::from_bits(first.wrapping_add(lane as u64))))
}

/// Some consecutive slots of `N` vectors of paths.
struct Tile<const N: usize> {
    /// Where each vector's first slot lies in the output.
    starts: [usize; N],
    first_slot: usize,
    slots: usize,
}

impl<const N: usize> Tile<N> {
    /// Writes the central formula everywhere, and packs the offsets that it does not serve. Counts those.
    #[inline(always)]
    fn write_centres<L: Lanes>(
        &self,
        keys: &Keys,
        paths: [L; N],
        scratch: &mut Scratch,
        out: &mut [f64],
    ) -> usize {
        let mut tails = 0;
        for slot in (0..self.slots).step_by(2) {
            let pair = L::from_bits(((self.first_slot + slot) / 2) as u64);
            let counters = each!(n < N, [paths[n], pair, L::from_bits(0), paths[n].shift_right(32)]);
            let [even, odd] = keys.encrypt(counters);
            self.write_centre(even, slot, &mut tails, scratch, out);
            if slot + 1 < self.slots {
                self.write_centre(odd, slot + 1, &mut tails, scratch, out);
            }
        }
        tails
    }

    #[inline(always)]
    fn write_centre<L: Lanes>(
        &self,
        bits: [L; N],
        slot: usize,
        tails: &mut usize,
        scratch: &mut Scratch,
        out: &mut [f64],
    ) {
        let offsets = each!(n < N, quantile::offset(bits[n]));
        let normals = quantile::centre(offsets);
        for n in 0..N {
            let in_tail = quantile::in_tail(offsets[n]);
            scratch.in_tail[slot][n] = in_tail;
            offsets[n].pack(in_tail, &mut scratch.tails[*tails..]);
            *tails += in_tail.count_ones() as usize;
            normals[n].store(&mut out[self.starts[n] + slot * Group::LANES..]);
        }
    }

    #[inline(always)]
    fn write_tails<L: Lanes>(&self, scratch: &Scratch, out: &mut [f64]) {
        let mut tails = 0;
        for (slot, in_tail) in scratch.in_tail[..self.slots].iter().enumerate() {
            for (start, &in_tail) in self.starts.iter().zip(in_tail) {
                let place = &mut out[start + slot * Group::LANES..];
                L::load(place).unpack(in_tail, &scratch.tails[tails..]).store(place);
                tails += in_tail.count_ones() as usize;
            }
        }
    }
}

/// Turns the first `count` offsets into normals.
#[inline(always)]
fn convert_tails<L: Lanes>(tails: &mut [f64], count: usize) {
    const IN_STEP: usize = 2;
    let step = IN_STEP * L::WIDTH;
    // Any offset in the near tail will do as padding. Stale numbers could take the slow path for the far one.
    tails[count..count + step].fill(0.45);
    for part in tails[..count.next_multiple_of(step)].chunks_exact_mut(step) {
        let normals = quantile::tail(each!(n < IN_STEP, L::load(&part[n * L::WIDTH..])));
        for (normal, place) in normals.into_iter().zip(part.chunks_exact_mut(L::WIDTH)) {
            normal.store(place);
        }
    }
}
