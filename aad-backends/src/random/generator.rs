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
use super::sobol::{Points, Sobol};
use super::tails::Tails;
use crate::Group;
use crate::vector::isa::Isa;

/// Makes the draws of any path on demand.
pub struct Generator {
    isa: Isa,
    tails: Box<Tails>,
}

/// Work that is compiled once for each instruction set. Every function that it calls must be inlined.
pub(super) trait Task {
    /// `N` vectors in step are enough to keep this instruction set busy.
    fn run<L: Lanes, const N: usize>(self, tails: &mut Tails, out: &mut [Group]);
}

/// One call of [`Generator::fill`].
struct Independent {
    keys: Keys,
    first_path: u64,
    slots: usize,
}

/// Follows each path in the first half of the output with its negation.
struct Mirror {
    slots: usize,
}

impl Generator {
    /// A generator that uses this instruction set, which the CPU must have.
    pub fn new(isa: Isa) -> Self {
        Self { isa, tails: Box::default() }
    }

    /// Fills whole groups of `slots` rows each, for consecutive paths from `first_path`.
    pub fn fill(&mut self, seed: u64, first_path: u64, slots: usize, out: &mut [Group]) {
        if slots > 0 {
            assert!(out.len().is_multiple_of(slots), "draws are made for whole groups");
            self.run(Independent { keys: Keys::new(seed), first_path, slots }, out);
        }
    }

    /// Like [`fill`](Self::fill) from an even path, where path `2k` takes the draws of path `k`, and path
    /// `2k + 1` their negations.
    pub fn fill_antithetic(&mut self, seed: u64, first_path: u64, slots: usize, out: &mut [Group]) {
        if let Some(groups) = out.len().checked_div(slots) {
            self.fill(seed, first_path / 2, slots, &mut out[..groups.div_ceil(2) * slots]);
            self.run(Mirror { slots }, out);
        }
    }

    /// Like [`fill`](Self::fill) from Sobol points, for groups that start at a multiple of 8 in one chunk.
    pub fn fill_sobol(&mut self, sobol: &Sobol, first_path: u64, out: &mut [Group]) {
        self.run(Points { sobol, first_path }, out);
    }

    /// The draws of one path.
    pub fn path(&mut self, seed: u64, path: u64, slots: usize) -> Vec<f64> {
        let mut rows = vec![Group::default(); slots];
        self.fill(seed, path, slots, &mut rows);
        rows.iter().map(|row| row.0[0]).collect()
    }

    fn run(&mut self, task: impl Task, out: &mut [Group]) {
        match self.isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => super::x86::with_avx512(task, &mut self.tails, out),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => super::x86::with_avx2(task, &mut self.tails, out),
            _ => task.run::<Portable, 4>(&mut self.tails, out),
        }
    }
}

impl Task for Mirror {
    #[cfg_attr(optimised, inline(always))]
    fn run<L: Lanes, const N: usize>(self, _: &mut Tails, out: &mut [Group]) {
        // From the last group back, so that none is overwritten before it is read.
        for group in (0..out.len() / self.slots).rev() {
            let (from, to, lane) = (group / 2 * self.slots, group * self.slots, group % 2 * 4);
            for slot in 0..self.slots {
                let [a, b, c, d] = each!(k < 4, out[from + slot].0[lane + k]);
                out[to + slot] = Group([a, -a, b, -b, c, -c, d, -d]);
            }
        }
    }
}

impl Task for Independent {
    #[cfg_attr(optimised, inline(always))]
    fn run<L: Lanes, const N: usize>(self, tails: &mut Tails, out: &mut [Group]) {
        let vectors = out.len() / self.slots * Group::LANES / L::WIDTH;
        // The constant test comes alone, so that the other widths are not even compiled.
        if const { N * L::WIDTH <= Group::LANES } {
            return fill_with::<L, N>(self, tails, out);
        }
        if vectors.is_multiple_of(N) {
            fill_with::<L, N>(self, tails, out);
        } else if vectors.is_multiple_of(2) {
            fill_with::<L, 2>(self, tails, out);
        } else {
            fill_with::<L, 1>(self, tails, out);
        }
    }
}

/// Works on `N` vectors in step, whose paths must divide those of `out`.
#[cfg_attr(optimised, inline(always))]
fn fill_with<L: Lanes, const N: usize>(task: Independent, tails: &mut Tails, out: &mut [Group]) {
    let Independent { keys, first_path, slots } = task;
    let groups = out.len() / slots;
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

#[cfg_attr(optimised, inline(always))]
fn path_numbers<L: Lanes>(first: u64) -> L {
    L::load(&each!(lane < Group::LANES, f64::from_bits(first.wrapping_add(lane as u64))))
}

/// Writes the central normals for these bits, and notes the lanes that lie in a tail.
#[cfg_attr(optimised, inline(always))]
pub(super) fn write_centres<L: Lanes, const N: usize>(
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
