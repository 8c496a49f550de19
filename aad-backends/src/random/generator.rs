//! Generates draws for whole groups of paths.
//!
//! Slots `2j` and `2j + 1` of a path take the Philox counter `(path's low half, j, 0, path's high half)`.
//! In that order most of the first three rounds depends on the path or the slot alone, and is hoisted.
//!
//! Philox and the quantile are separate loops, with a small [`Batch`] between them. Together they would need more registers
//! than AVX2 has to keep its multipliers busy.

use aad_core::ir::Prim::Shr;
use aad_core::program::Draw;

use super::batch::Batch;
use super::philox::RoundKeys;
use super::quantile;
use super::sobol::{QuasiRandom, Sobol};
use crate::Group;
use crate::vector::isa::Isa;
use crate::vector::{F64Vector, Portable, each};

/// Makes the draws of any path on demand.
pub struct Generator {
    isa: Isa,
    batch: Box<Batch>,
    /// The normal of each slot in its own place, for as many slots as have been asked for.
    every_slot: Vec<Draw>,
}

/// Consecutive paths of the pseudo-random generator.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// The run's seed.
    pub seed: u64,
    /// Whether path `2k` takes the draws of path `k`, and path `2k + 1` their mirror images. The first path is then even.
    pub is_antithetic: bool,
    /// The number of the first path.
    pub first_path: u64,
}

/// Work that is compiled once for each instruction set. Every function that it calls must be inlined.
pub(super) trait Task {
    /// Does the work. `N` vectors in step are enough to keep this instruction set busy with Philox.
    fn run<V: F64Vector, const N: usize>(self, batch: &mut Batch, out: &mut [Group]);
}

/// Some draws of every path of the output, whose groups lie `stride` apart.
struct PseudoRandom<'a> {
    keys: RoundKeys,
    first_path: u64,
    draws: &'a [Draw],
    stride: usize,
}

/// Follows each path in the first half of the output with its mirror image.
struct Antithetic<'a> {
    draws: &'a [Draw],
    stride: usize,
}

impl Generator {
    /// A generator that uses this instruction set, which the CPU must have.
    pub fn new(isa: Isa) -> Self {
        assert!(isa.is_supported(), "the CPU has the instruction set");
        Self { isa, batch: Box::default(), every_slot: Vec::new() }
    }

    /// Fills whole groups of `slots` normals each, for consecutive paths from `first_path`.
    pub fn fill(&mut self, seed: u64, first_path: u64, slots: usize, out: &mut [Group]) {
        self.fill_stream(Stream { seed, is_antithetic: false, first_path }, slots, out);
    }

    /// Fills whole groups of `slots` normals each.
    pub fn fill_stream(&mut self, stream: Stream, slots: usize, out: &mut [Group]) {
        let mut draws = std::mem::take(&mut self.every_slot);
        draws.extend((draws.len() as u32..slots as u32).map(Draw::plain));
        self.make(stream, &draws[..slots], slots, out);
        self.every_slot = draws;
    }

    /// Makes just these draws, for whole groups that lie `stride` apart. A pair of slots is cheapest side by side.
    pub fn make(&mut self, stream: Stream, draws: &[Draw], stride: usize, out: &mut [Group]) {
        if draws.is_empty() {
            return;
        }
        assert!(out.len().is_multiple_of(stride), "draws are made for whole groups");
        let Stream { seed, is_antithetic, first_path } = stream;
        let keys = RoundKeys::new(seed);
        if !is_antithetic {
            return self.run(PseudoRandom { keys, first_path, draws, stride }, out);
        }
        let half = (out.len() / stride).div_ceil(2) * stride;
        self.run(PseudoRandom { keys, first_path: first_path / 2, draws, stride }, &mut out[..half]);
        self.run(Antithetic { draws, stride }, out);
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
            Isa::Avx512 => unsafe { run_avx512(task, &mut self.batch, out) },
            // SAFETY: `new` has checked that the CPU has the instruction set.
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => unsafe { run_avx2(task, &mut self.batch, out) },
            _ => task.run::<Portable, 4>(&mut self.batch, out),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512dq")]
fn run_avx512(task: impl Task, batch: &mut Batch, out: &mut [Group]) {
    task.run::<crate::vector::x86::Avx512, 4>(batch, out);
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn run_avx2(task: impl Task, batch: &mut Batch, out: &mut [Group]) {
    task.run::<crate::vector::x86::Avx2, 2>(batch, out);
}

impl Task for Antithetic<'_> {
    #[cfg_attr(optimised, inline(always))]
    fn run<V: F64Vector, const N: usize>(self, _: &mut Batch, out: &mut [Group]) {
        // From the last group back, so that none is overwritten before it is read.
        for group in (0..out.len() / self.stride).rev() {
            let (from, to, lane) = (group / 2 * self.stride, group * self.stride, group % 2 * 4);
            for draw in self.draws {
                let [a, b, c, d] = each!(k < 4, out[from + draw.place as usize].0[lane + k]);
                // No normal is 0, so its difference from 0 is its negation.
                let sum = f64::from(draw.is_uniform);
                out[to + draw.place as usize] = Group([a, sum - a, b, sum - b, c, sum - c, d, sum - d]);
            }
        }
    }
}

impl Task for PseudoRandom<'_> {
    #[cfg_attr(optimised, inline(always))]
    fn run<V: F64Vector, const N: usize>(self, batch: &mut Batch, out: &mut [Group]) {
        // Where `N` vectors fit in a group, the constant test keeps the other cases from being compiled.
        if const { N * V::WIDTH <= Group::LANES } {
            return self.run_in_step::<V, N>(batch, out);
        }
        match out.len() / self.stride % N {
            0 => self.run_in_step::<V, N>(batch, out),
            2 => self.run_in_step::<V, 2>(batch, out),
            _ => self.run_in_step::<V, 1>(batch, out),
        }
    }
}

impl PseudoRandom<'_> {
    /// Works on `N` vectors in step, which are whole groups, and whose paths must divide those of `out`.
    #[cfg_attr(optimised, inline(always))]
    fn run_in_step<V: F64Vector, const N: usize>(self, batch: &mut Batch, out: &mut [Group]) {
        let groups_in_step = N * V::WIDTH / Group::LANES;
        let mut count = 0;
        for group in (0..out.len() / self.stride).step_by(groups_in_step) {
            let first = self.first_path.wrapping_add((group * Group::LANES) as u64);
            let paths = each!(n < N, path_numbers::<V>(first.wrapping_add((n * V::WIDTH) as u64)));
            let mut rest = self.draws;
            while let [first, ..] = rest {
                if count + 2 * groups_in_step > Batch::CAPACITY {
                    batch.write_centres::<V>(std::mem::take(&mut count), out);
                }
                let pair = first.slot / 2;
                let counters = each!(
                    n < N,
                    [paths[n], V::splat(pair.into()), V::splat(0), paths[n].with(Shr, V::splat(32))]
                );
                let [even, odd] = self.keys.encrypt(counters);
                if first.slot % 2 == 0 {
                    self.put(even, *first, group, batch, &mut count, out);
                    rest = &rest[1..];
                }
                if let [second, later @ ..] = rest
                    && second.slot == 2 * pair + 1
                {
                    self.put(odd, *second, group, batch, &mut count, out);
                    rest = later;
                }
            }
        }
        batch.finish::<V>(count, out);
    }

    /// Writes the uniform numbers for these bits, or adds them to the batch that becomes normals.
    #[cfg_attr(optimised, inline(always))]
    fn put<V: F64Vector, const N: usize>(
        &self,
        bits: [V; N],
        draw: Draw,
        first_group: usize,
        batch: &mut Batch,
        count: &mut usize,
        out: &mut [Group],
    ) {
        let per_group = Group::LANES / V::WIDTH;
        for group in 0..N / per_group {
            let place = (first_group + group) * self.stride + draw.place as usize;
            let to = if draw.is_uniform { &mut out[place] } else { batch.push(count, place) };
            for part in 0..per_group {
                quantile::uniform(bits[group * per_group + part]).store(&mut to.0[part * V::WIDTH..]);
            }
        }
    }
}

#[cfg_attr(optimised, inline(always))]
fn path_numbers<V: F64Vector>(first: u64) -> V {
    V::load(&each!(lane < Group::LANES, f64::from_bits(first.wrapping_add(lane as u64))))
}
