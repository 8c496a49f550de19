//! Generates normals for whole groups of paths.
//!
//! Slots `2j` and `2j + 1` of a path take the Philox counter `(path's low half, j, 0, path's high half)`.
//! In that order most of the first three rounds depends on the path or the slot alone, and is hoisted.
//!
//! Every lane takes the quantile's central formula, in the same loop as Philox so that the divider and the
//! multipliers work at once. The few lanes in the tails are queued, and computed together later.

use aad_core::ir::Prim::Shr;

use super::philox::RoundKeys;
use super::quantile;
use super::sobol::{QuasiRandom, Sobol};
use super::tails::TailQueue;
use crate::Group;
use crate::vector::isa::Isa;
use crate::vector::{F64Vector, Portable, each};

/// Makes the draws of any path on demand.
pub struct Generator {
    isa: Isa,
    tails: Box<TailQueue>,
}

/// Work that is compiled once for each instruction set. Every function that it calls must be inlined.
pub(super) trait Task {
    /// Does the work on `N` vectors in step, which is enough to keep this instruction set busy.
    fn run<V: F64Vector, const N: usize>(self, tails: &mut TailQueue, out: &mut [Group]);
}

/// One call of [`Generator::fill`].
struct PseudoRandom {
    keys: RoundKeys,
    first_path: u64,
    slots: usize,
}

/// Follows each path in the first half of the output with its negation.
struct Antithetic {
    slots: usize,
}

impl Generator {
    /// A generator that uses this instruction set, which the CPU must have.
    pub fn new(isa: Isa) -> Self {
        assert!(isa.is_supported(), "the CPU has the instruction set");
        Self { isa, tails: Box::default() }
    }

    /// Fills whole groups of `slots` rows each, for consecutive paths from `first_path`.
    pub fn fill(&mut self, seed: u64, first_path: u64, slots: usize, out: &mut [Group]) {
        if slots > 0 {
            assert!(out.len().is_multiple_of(slots), "draws are made for whole groups");
            self.run(PseudoRandom { keys: RoundKeys::new(seed), first_path, slots }, out);
        }
    }

    /// Like [`fill`](Self::fill) from an even path, where path `2k` takes the draws of path `k`, and path
    /// `2k + 1` their negations.
    pub fn fill_antithetic(&mut self, seed: u64, first_path: u64, slots: usize, out: &mut [Group]) {
        if let Some(groups) = out.len().checked_div(slots) {
            self.fill(seed, first_path / 2, slots, &mut out[..groups.div_ceil(2) * slots]);
            self.run(Antithetic { slots }, out);
        }
    }

    /// Like [`fill`](Self::fill) from Sobol points, for groups that start at a multiple of 8 in one chunk.
    pub fn fill_sobol(&mut self, sobol: &Sobol, first_path: u64, out: &mut [Group]) {
        self.run(QuasiRandom { sobol, first_path }, out);
    }

    #[cfg_attr(target_arch = "x86_64", allow(unsafe_code))]
    fn run(&mut self, task: impl Task, out: &mut [Group]) {
        match self.isa {
            // SAFETY: `new` has checked that the CPU has the instruction set.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => unsafe { run_avx512(task, &mut self.tails, out) },
            // SAFETY: `new` has checked that the CPU has the instruction set.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => unsafe { run_avx2(task, &mut self.tails, out) },
            _ => task.run::<Portable, 4>(&mut self.tails, out),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512dq")]
fn run_avx512(task: impl Task, tails: &mut TailQueue, out: &mut [Group]) {
    task.run::<crate::vector::x86::Avx512, 4>(tails, out);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn run_avx2(task: impl Task, tails: &mut TailQueue, out: &mut [Group]) {
    task.run::<crate::vector::x86::Avx2, 2>(tails, out);
}

impl Task for Antithetic {
    #[cfg_attr(optimised, inline(always))]
    fn run<V: F64Vector, const N: usize>(self, _: &mut TailQueue, out: &mut [Group]) {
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

impl Task for PseudoRandom {
    #[cfg_attr(optimised, inline(always))]
    fn run<V: F64Vector, const N: usize>(self, tails: &mut TailQueue, out: &mut [Group]) {
        let vectors = out.len() / self.slots * Group::LANES / V::WIDTH;
        // Where `N` vectors fit in a group, the constant test keeps the other cases from being compiled.
        let queued = if const { N * V::WIDTH <= Group::LANES } {
            fill_with::<V, N>(self, tails, out)
        } else {
            match vectors % N {
                0 => fill_with::<V, N>(self, tails, out),
                2 => fill_with::<V, 2>(self, tails, out),
                _ => fill_with::<V, 1>(self, tails, out),
            }
        };
        tails.flush::<V>(queued, bytemuck::cast_slice_mut(out));
    }
}

/// Works on `N` vectors in step, whose paths must divide those of `out`. Returns the length of the queue.
#[cfg_attr(optimised, inline(always))]
fn fill_with<V: F64Vector, const N: usize>(
    task: PseudoRandom,
    tails: &mut TailQueue,
    out: &mut [Group],
) -> usize {
    let PseudoRandom { keys, first_path, slots } = task;
    let groups = out.len() / slots;
    let out: &mut [f64] = bytemuck::cast_slice_mut(out);
    let mut queued = 0;
    for first in (0..groups * Group::LANES).step_by(N * V::WIDTH) {
        let firsts = each!(n < N, first + n * V::WIDTH);
        let paths = each!(n < N, path_numbers::<V>(first_path.wrapping_add(firsts[n] as u64)));
        let starts = each!(n < N, firsts[n] / Group::LANES * slots * Group::LANES + firsts[n] % Group::LANES);
        for pair in 0..slots.div_ceil(2) {
            let counters = each!(
                n < N,
                [paths[n], V::splat(pair as u64), V::splat(0), paths[n].with(Shr, V::splat(32))]
            );
            let [even, odd] = keys.encrypt(counters);
            let places = each!(n < N, starts[n] + 2 * pair * Group::LANES);
            write_centres(even, places, tails, &mut queued, out);
            if 2 * pair + 1 < slots {
                write_centres(odd, each!(n < N, places[n] + Group::LANES), tails, &mut queued, out);
            }
            if queued + 2 * N > TailQueue::CAPACITY {
                tails.flush::<V>(std::mem::take(&mut queued), out);
            }
        }
    }
    queued
}

#[cfg_attr(optimised, inline(always))]
fn path_numbers<V: F64Vector>(first: u64) -> V {
    V::load(&each!(lane < Group::LANES, f64::from_bits(first.wrapping_add(lane as u64))))
}

/// Writes the central normals for these bits, and queues the lanes that lie in a tail.
#[cfg_attr(optimised, inline(always))]
pub(super) fn write_centres<V: F64Vector, const N: usize>(
    bits: [V; N],
    places: [usize; N],
    tails: &mut TailQueue,
    queued: &mut usize,
    out: &mut [f64],
) {
    let offsets = each!(n < N, quantile::offset(bits[n]));
    let (normals, in_tail) = quantile::centre(offsets);
    for n in 0..N {
        normals[n].store(&mut out[places[n]..]);
        tails.push(queued, offsets[n], in_tail[n], places[n]);
    }
}
