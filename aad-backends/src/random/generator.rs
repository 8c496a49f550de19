//! Generates normals for whole groups of paths.
//!
//! Slots `2j` and `2j + 1` of a path take the Philox counter `(path's low half, j, 0, path's high half)`.
//! In that order most of the first three rounds does not depend on both path and slot, and leaves the loop.
//!
//! Every lane takes the quantile's central formula, in the same loop as Philox so that the divider and the
//! multipliers work at once. The few lanes in the tails are noted, and redone together later.

use super::lanes::{Lanes, Portable, each};
use super::philox::Keys;
use super::quantile;
use super::tails::Tails;
use crate::Group;
use crate::isa::Isa;

/// Makes the draws of any path on demand.
pub struct Generator {
    isa: Isa,
    tails: Box<Tails>,
}

/// One call of [`Generator::fill`].
pub(super) struct Job<'a> {
    keys: Keys,
    first_path: u64,
    slots: usize,
    tails: &'a mut Tails,
}

impl Generator {
    /// A generator that uses this instruction set, which the CPU must have.
    pub fn new(isa: Isa) -> Self {
        Self { isa, tails: Box::default() }
    }

    /// Fills whole groups of `slots` rows each, for consecutive paths from `first_path`.
    pub fn fill(&mut self, seed: u64, first_path: u64, slots: usize, out: &mut [Group]) {
        if slots == 0 {
            return;
        }
        assert!(out.len().is_multiple_of(slots), "draws are made for whole groups");
        let job = Job { keys: Keys::new(seed), first_path, slots, tails: &mut self.tails };
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => super::x86::fill_avx512(job, out),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => super::x86::fill_avx2(job, out),
            _ => fill_with::<Portable, 4>(job, out),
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
    let groups = job.groups(out);
    let Job { keys, first_path, slots, tails } = job;
    let out: &mut [f64] = bytemuck::cast_slice_mut(out);
    let mut noted = 0;
    for first in (0..groups * Group::LANES).step_by(N * L::WIDTH) {
        let firsts = each!(n < N, first + n * L::WIDTH);
        let paths = each!(n < N, path_numbers::<L>(first_path.wrapping_add(firsts[n] as u64)));
        let starts = each!(n < N, firsts[n] / Group::LANES * slots * Group::LANES + firsts[n] % Group::LANES);
        for pair in 0..slots.div_ceil(2) {
            let counters = each!(
                n < N,
                [paths[n], L::from_bits(pair as u64), L::from_bits(0), paths[n].shift_right(32)]
            );
            let [even, odd] = keys.encrypt(counters);
            let places = each!(n < N, starts[n] + 2 * pair * Group::LANES);
            write_centres(even, places, tails, &mut noted, out);
            if 2 * pair + 1 < slots {
                write_centres(odd, each!(n < N, places[n] + Group::LANES), tails, &mut noted, out);
            }
            if noted + 2 * N > Tails::CAPACITY {
                tails.redo::<L>(std::mem::take(&mut noted), out);
            }
        }
    }
    tails.redo::<L>(noted, out);
}

#[inline(always)]
fn path_numbers<L: Lanes>(first: u64) -> L {
    L::load(&each!(lane < Group::LANES, f64::from_bits(first.wrapping_add(lane as u64))))
}

#[inline(always)]
fn write_centres<L: Lanes, const N: usize>(
    bits: [L; N],
    places: [usize; N],
    tails: &mut Tails,
    noted: &mut usize,
    out: &mut [f64],
) {
    let offsets = each!(n < N, quantile::offset(bits[n]));
    let (normals, in_tail) = quantile::centre(offsets);
    for n in 0..N {
        normals[n].store(&mut out[places[n]..]);
        tails.note(noted, offsets[n], in_tail[n], places[n]);
    }
}
