//! Runs a block in single precision, behind the same draws, seeds, outputs and sums as in double precision.
//!
//! Whatever single precision cannot answer is run again in double: a trap, a failed call, an integer that
//! outgrows its lane, and a result that is not finite. So every error is one that the plain function has too.

use aad_core::ir::{Type, Word};
use aad_core::precision::{self, Half};
use aad_core::program::Types;
use bytemuck::{cast_slice, cast_slice_mut};

use crate::vector::isa::Isa;
use crate::{Block, CallFailed, Compiled, Group, Sweep, Tape, Uniforms};

pub(crate) struct Single {
    /// Each of its groups holds sixteen paths.
    pub narrow: Compiled,
    /// The program as it was given, on one group of paths at a time.
    pub wide: Compiled,
    pub types: Types,
    pub isa: Isa,
}

/// A block's draws in single precision, and their stride.
type Rounded<'a> = (&'a [Group], usize);

/// What a thread needs beside the rows of seeds and outputs.
pub(crate) struct Workspace {
    tape: Tape,
    /// For draws that do not come rounded.
    draws: Vec<Group>,
    /// One block's, and then the count of overflows.
    sums: Vec<Group>,
    /// One for each group, made when first needed.
    wide_tapes: Vec<Tape>,
    /// Which of the tapes hold this block's forward sweep.
    has_narrow: bool,
    has_wide: bool,
}

impl Single {
    pub fn groups(&self) -> usize {
        2 * self.narrow.groups()
    }

    pub fn workspace(&self) -> Workspace {
        let sizes = self.narrow.program().sizes;
        Workspace {
            tape: self.narrow.tape(),
            draws: Vec::new(),
            sums: vec![Group::default(); sizes.sums],
            wide_tapes: Vec::new(),
            has_narrow: false,
            has_wide: false,
        }
    }

    pub fn run(
        &self,
        sweep: Sweep,
        block: &mut Block<'_>,
        rounded: Option<&[Group]>,
    ) -> Result<(), CallFailed> {
        let mut space = block.tape.single.take().expect("the tape was made for this program");
        let mut buffer = std::mem::take(&mut space.draws);
        let slots = self.narrow.program().sizes.draws;
        let is_forward = matches!(sweep, Sweep::Forward | Sweep::QuickForward);
        if rounded.is_none() && is_forward {
            buffer.resize(slots * self.narrow.groups(), Group::default());
            self.isa.compile(
                #[inline(always)]
                || Group::round_draws(block.draws, block.draw_stride, slots, &mut buffer),
            );
        }
        let draws = rounded.map_or((&buffer[..], slots), |rounded| (rounded, block.draw_stride));
        // The forward sweep keeps its guards, or their NaN would send a sound block to double precision.
        let result = if is_forward {
            self.forward(block, draws, &mut space)
        } else {
            self.reverse(sweep, block, draws, &mut space)
        };
        space.draws = buffer;
        block.tape.single = Some(space);
        result
    }

    fn forward(
        &self,
        block: &mut Block<'_>,
        draws: Rounded<'_>,
        space: &mut Workspace,
    ) -> Result<(), CallFailed> {
        space.has_wide = false;
        space.has_narrow = block.uniforms.narrow.as_deref().is_some_and(|uniforms| {
            self.sweep_narrow(Sweep::Forward, uniforms, draws, space)
                && self.widen_outputs(&space.tape, block.tape)
        });
        if space.has_narrow {
            return Ok(());
        }
        self.sweep_wide(Sweep::Forward, block, space)?;
        let seeds = self.wide.program().sizes.seeds;
        for (output, row) in self.rows(block.tape).skip(seeds).enumerate() {
            row.iter_mut()
                .zip(&space.wide_tapes)
                .for_each(|(to, tape)| *to = self.wide.output(tape, output)[0]);
        }
        Ok(())
    }

    fn reverse(
        &self,
        sweep: Sweep,
        block: &mut Block<'_>,
        draws: Rounded<'_>,
        space: &mut Workspace,
    ) -> Result<(), CallFailed> {
        if let Some(uniforms) = block.uniforms.narrow.as_deref().filter(|_| space.has_narrow) {
            self.narrow_seeds(block.tape, &mut space.tape);
            if self.sweep_narrow(sweep, uniforms, draws, space) {
                let sums: &[f32] = cast_slice(&space.sums[..space.sums.len() - 1]);
                // A NaN from the quick sweep goes to the caller, who then asks for the guarded one.
                let is_answer = self.isa.compile(
                    #[inline(always)]
                    || sums.iter().fold(true, |all, sum| all & sum.is_finite()),
                ) || (sweep == Sweep::QuickReverse && sums.iter().any(|sum| sum.is_nan()));
                if is_answer {
                    self.isa.compile(
                        #[inline(always)]
                        || add_widened(sums, block.sums),
                    );
                    return Ok(());
                }
            }
        }
        if !space.has_wide {
            self.sweep_wide(Sweep::Forward, block, space)?;
        }
        for (seed, row) in self.rows(block.tape).take(self.wide.program().sizes.seeds).enumerate() {
            space
                .wide_tapes
                .iter_mut()
                .zip(row)
                .for_each(|(tape, from)| self.wide.seed(tape, seed)[0] = *from);
        }
        self.sweep_wide(sweep, block, space)
    }

    /// Says whether every call returned and every integer fitted.
    fn sweep_narrow(
        &self,
        sweep: Sweep,
        uniforms: &Uniforms,
        (draws, draw_stride): Rounded<'_>,
        space: &mut Workspace,
    ) -> bool {
        let Workspace { tape, sums, .. } = space;
        let overflows = sums.len() - 1;
        sums[if sweep == Sweep::Forward { overflows } else { 0 }..].fill(Group::default());
        let swept = self.narrow.run(sweep, &mut Block { uniforms, draws, draw_stride, tape, sums });
        swept.is_ok() && cast_slice::<_, Word>(&sums[overflows].0).iter().all(|&count| count == 0)
    }

    fn sweep_wide(
        &self,
        sweep: Sweep,
        block: &mut Block<'_>,
        space: &mut Workspace,
    ) -> Result<(), CallFailed> {
        space.wide_tapes.resize_with(self.groups(), || self.wide.tape());
        let (uniforms, draw_stride) = (block.uniforms, block.draw_stride);
        for (group, tape) in space.wide_tapes.iter_mut().enumerate() {
            let draws = &block.draws[group * draw_stride..];
            self.wide.run(sweep, &mut Block { uniforms, draws, draw_stride, tape, sums: block.sums })?;
        }
        space.has_wide = true;
        Ok(())
    }

    /// Says whether they stand: each real is finite, and the last, which flags traps, is false.
    fn widen_outputs(&self, narrow: &Tape, wide: &mut Tape) -> bool {
        let (types, mut stand) = (&self.types.outputs, true);
        let rows = self.rows(wide).skip(self.wide.program().sizes.seeds);
        for (output, (row, &ty)) in rows.zip(types).enumerate() {
            let halves: &[Half] = cast_slice(self.narrow.output(narrow, output));
            stand &= self.isa.compile(
                #[inline(always)]
                || match ty {
                    Type::Real => widen_row(Type::Real, halves, row, |half| f32::from_bits(half).is_finite()),
                    _ => widen_row(Type::Int, halves, row, |half| half == 0 || output + 1 < types.len()),
                },
            );
        }
        stand
    }

    fn narrow_seeds(&self, wide: &mut Tape, narrow: &mut Tape) {
        for (seed, row) in self.rows(wide).take(self.wide.program().sizes.seeds).enumerate() {
            let (to, from): (&mut [f32], &[f64]) =
                (cast_slice_mut(self.narrow.seed(narrow, seed)), cast_slice(row));
            self.isa.compile(
                #[inline(always)]
                || to.iter_mut().zip(from).for_each(|(to, &from)| *to = from as f32),
            );
        }
    }

    /// The seeds and then the outputs.
    fn rows<'a>(&self, tape: &'a mut Tape) -> impl Iterator<Item = &'a mut [Group]> + use<'a> {
        tape.rows.chunks_exact_mut(self.groups())
    }
}

#[inline(always)]
fn widen_row(ty: Type, halves: &[Half], row: &mut [Group], stands: impl Fn(Half) -> bool) -> bool {
    let mut all_stand = true;
    for (word, &half) in cast_slice_mut::<_, Word>(row).iter_mut().zip(halves) {
        *word = precision::widen(ty, half);
        all_stand &= stands(half);
    }
    all_stand
}

#[inline(always)]
fn add_widened(narrow: &[f32], sums: &mut [Group]) {
    for (sum, halves) in sums.iter_mut().zip(narrow.as_chunks::<{ 2 * Group::LANES }>().0) {
        for lane in 0..Group::LANES {
            sum.0[lane] += f64::from(halves[lane]) + f64::from(halves[lane + Group::LANES]);
        }
    }
}
