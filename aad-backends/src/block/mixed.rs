//! Runs a block in `f32`, behind the same draws, seeds, outputs and sums as in `f64`.
//!
//! A block is run again in `f64` after a trap, a failed call, an integer that outgrows its lane, or a result
//! that is not finite. So every error that is reported is one that the plain function has too.

use aad_core::ir::{Type, Word};
use aad_core::precision::{self, Word32};
use aad_core::program::BoundaryTypes;
use bytemuck::{cast_slice, cast_slice_mut};

use super::compiled::{Block, CallFailed, Compiled, Sweep, Tape, Uniforms};
use super::draws::Normals;
use crate::Group;
use crate::vector::isa::Isa;

/// A program compiled in both precisions.
pub(crate) struct MixedPrecision {
    /// The program in `f32`, each of whose groups holds sixteen paths.
    pub in_f32: Compiled,
    /// The fallback in `f64`, which runs on one group of paths at a time.
    pub fallback: Compiled,
    pub types: BoundaryTypes,
    pub isa: Isa,
}

/// The memory that a thread needs beside the `f64` rows of seeds and outputs.
#[derive(Default)]
pub(super) struct F32Tape {
    tape: Tape,
    /// One block's sums, followed by the count of integer overflows.
    sums: Vec<Group>,
    /// A tape for each group of the fallback, made when first needed.
    f64_tapes: Vec<Tape>,
    /// Whether `tape` holds a usable forward sweep of the current block.
    has_f32_forward: bool,
    /// Whether `f64_tapes` do.
    has_f64_forward: bool,
}

impl MixedPrecision {
    pub(super) fn groups(&self) -> usize {
        2 * self.in_f32.groups()
    }

    pub(super) fn tape(&self) -> F32Tape {
        let sums = vec![Group::default(); self.in_f32.program().sizes.sums];
        F32Tape { tape: self.in_f32.tape(), sums, ..F32Tape::default() }
    }

    pub(super) fn run(&self, sweep: Sweep, block: &mut Block<'_>) -> Result<(), CallFailed> {
        let mut own = block.tape.in_f32.take().expect("the tape was made for this program");
        let result = match sweep {
            Sweep::Forward | Sweep::UnguardedForward => self.forward(block, &mut own),
            Sweep::Reverse | Sweep::UnguardedReverse => self.reverse(sweep, block, &mut own),
        };
        block.tape.in_f32 = Some(own);
        result
    }

    /// Always keeps the guards, because a NaN from skipping them would send a sound block to the fallback.
    fn forward(&self, block: &mut Block<'_>, own: &mut F32Tape) -> Result<(), CallFailed> {
        own.has_f64_forward = false;
        own.has_f32_forward = block.uniforms.in_f32.as_deref().is_some_and(|uniforms| {
            self.sweep_f32(Sweep::Forward, uniforms, block.normals, own)
                && self.outputs_to_f64(&own.tape, block.tape)
        });
        if !own.has_f32_forward {
            self.sweep_f64(Sweep::Forward, block, own)?;
            for (output, row) in self.output_rows(block.tape).enumerate() {
                for (to, tape) in row.iter_mut().zip(&own.f64_tapes) {
                    *to = self.fallback.output(tape, output)[0];
                }
            }
        }
        Ok(())
    }

    fn reverse(&self, sweep: Sweep, block: &mut Block<'_>, own: &mut F32Tape) -> Result<(), CallFailed> {
        if let Some(uniforms) = block.uniforms.in_f32.as_deref().filter(|_| own.has_f32_forward) {
            self.seeds_to_f32(block.tape, &mut own.tape);
            if self.sweep_f32(sweep, uniforms, block.normals, own) {
                let sums: &[f32] = cast_slice(&own.sums[..own.sums.len() - 1]);
                let are_finite = self.isa.vectorised(
                    #[inline(always)]
                    || sums.iter().fold(true, |all, sum| all & sum.is_finite()),
                );
                // A NaN from the unguarded sweep goes to the caller, who then asks for the guarded one.
                if are_finite || (sweep == Sweep::UnguardedReverse && sums.iter().any(|sum| sum.is_nan())) {
                    self.isa.vectorised(
                        #[inline(always)]
                        || add_sums(sums, block.sums),
                    );
                    return Ok(());
                }
            }
        }
        if !own.has_f64_forward {
            self.sweep_f64(Sweep::Forward, block, own)?;
        }
        for (seed, row) in self.seed_rows(block.tape).enumerate() {
            for (tape, from) in own.f64_tapes.iter_mut().zip(row) {
                self.fallback.seed(tape, seed)[0] = *from;
            }
        }
        self.sweep_f64(sweep, block, own)
    }

    /// Runs a sweep in `f32`, and returns whether every call succeeded and every integer fitted its lane.
    fn sweep_f32(&self, sweep: Sweep, uniforms: &Uniforms, normals: Normals<'_>, own: &mut F32Tape) -> bool {
        let F32Tape { tape, sums, .. } = own;
        let overflows = sums.len() - 1;
        sums[if sweep == Sweep::Forward { overflows } else { 0 }..].fill(Group::default());
        let swept = self.in_f32.run(sweep, &mut Block { uniforms, normals, tape, sums });
        swept.is_ok() && cast_slice::<_, Word>(&sums[overflows].0).iter().all(|&count| count == 0)
    }

    fn sweep_f64(&self, sweep: Sweep, block: &mut Block<'_>, own: &mut F32Tape) -> Result<(), CallFailed> {
        own.f64_tapes.resize_with(self.groups(), || self.fallback.tape());
        let uniforms = block.uniforms;
        for (group, tape) in own.f64_tapes.iter_mut().enumerate() {
            let normals = block.normals.starting_at(group);
            self.fallback.run(sweep, &mut Block { uniforms, normals, tape, sums: block.sums })?;
        }
        own.has_f64_forward = true;
        Ok(())
    }

    /// Converts the outputs, and returns whether each real is finite and the last, which flags traps, is false.
    fn outputs_to_f64(&self, from: &Tape, to: &mut Tape) -> bool {
        let types = &self.types.outputs;
        let mut are_usable = true;
        for (output, (row, &ty)) in self.output_rows(to).zip(types).enumerate() {
            let lanes: &[Word32] = cast_slice(self.in_f32.output(from, output));
            are_usable &= self.isa.vectorised(
                #[inline(always)]
                || match ty {
                    Type::Real => row_to_f64(Type::Real, lanes, row, |lane| f32::from_bits(lane).is_finite()),
                    _ => row_to_f64(Type::Int, lanes, row, |lane| lane == 0 || output + 1 < types.len()),
                },
            );
        }
        are_usable
    }

    fn seeds_to_f32(&self, from: &Tape, to: &mut Tape) {
        for (seed, row) in self.seed_rows(from).enumerate() {
            let to: &mut [f32] = cast_slice_mut(self.in_f32.seed(to, seed));
            self.isa.vectorised(
                #[inline(always)]
                || to.iter_mut().zip(cast_slice::<_, f64>(row)).for_each(|(to, &from)| *to = from as f32),
            );
        }
    }

    fn seed_rows<'a>(&self, tape: &'a Tape) -> impl Iterator<Item = &'a [Group]> + use<'a> {
        tape.rows.chunks_exact(self.groups()).take(self.fallback.program().sizes.seeds)
    }

    fn output_rows<'a>(&self, tape: &'a mut Tape) -> impl Iterator<Item = &'a mut [Group]> + use<'a> {
        tape.rows.chunks_exact_mut(self.groups()).skip(self.fallback.program().sizes.seeds)
    }
}

/// Converts a row, and returns whether all of its lanes are usable.
#[inline(always)]
fn row_to_f64(ty: Type, lanes: &[Word32], row: &mut [Group], is_usable: impl Fn(Word32) -> bool) -> bool {
    let mut are_usable = true;
    for (word, &lane) in cast_slice_mut::<_, Word>(row).iter_mut().zip(lanes) {
        *word = precision::to_f64(ty, lane);
        are_usable &= is_usable(lane);
    }
    are_usable
}

/// Adds the sixteen `f32` lanes of each sum to its eight `f64` lanes.
#[inline(always)]
fn add_sums(from: &[f32], sums: &mut [Group]) {
    for (sum, from) in sums.iter_mut().zip(from.as_chunks::<{ 2 * Group::LANES }>().0) {
        for lane in 0..Group::LANES {
            sum.0[lane] += f64::from(from[lane]) + f64::from(from[lane + Group::LANES]);
        }
    }
}
