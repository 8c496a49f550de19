//! Converts a program to `f32`, in which each word holds two lanes of 32 bits.
//!
//! Reals simply round. Integers must stay exact, so the new program has one more sum, which counts the lanes on
//! which one outgrew [`INT_BITS`]. A block with such a lane must run in `f64` instead.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use rustc_hash::FxHashSet;

use super::{Address, Instr, Local, Place, Program, Skip, Space, Stage, Template};
use crate::ir::{Algebra, Argument, Function, Prim, Type, Word};
use crate::precision::{self, INT_BITS, Precision, Word32};

/// A program for single precision. Each of its words holds two lanes, and its last sum counts overflows.
pub struct F32Program {
    /// The program, whose constants are still those of double precision.
    pub program: Program,
    /// The types of the program's uniforms and outputs.
    pub types: BoundaryTypes,
}

/// The types of the places through which values enter and leave a program.
pub struct BoundaryTypes {
    /// Each uniform, with every type that it is read as. Constants with equal bits have one place.
    uniforms: Vec<(Type, u32)>,
    /// The type of each output.
    pub outputs: Vec<Type>,
}

impl Program {
    /// The program in single precision, unless it works on the bits of 64-bit values.
    pub fn to_f32(&self) -> Option<F32Program> {
        let mut program = self.clone();
        let overflows = Address { space: Space::Sum, place: Place::Fixed(self.sizes.sums as u32) };
        program.sizes.sums += 1;
        for template in &mut program.templates {
            if needs_64_bits(template) {
                return None;
            }
            *template = with_checks(template, overflows)?;
        }
        for stage in &mut program.stages {
            if let Stage::Call(call) = stage {
                call.function =
                    Arc::new(F32Call { function: call.function.clone(), types: call.types.clone() });
            }
        }
        Some(F32Program { program, types: BoundaryTypes::of(self) })
    }
}

impl BoundaryTypes {
    fn of(program: &Program) -> Self {
        let mut spans = FxHashSet::default();
        let mut rows = vec![Type::Real; program.sizes.rows];
        for &run in (0..program.stages.len()).flat_map(|stage| program.runs(stage)) {
            let Template { instrs, types, .. } = &program.templates[run.template as usize];
            for columns in program.instances(run) {
                for (&instr, &ty) in instrs.iter().zip(types) {
                    match (instr, instr.address()) {
                        (_, Some((address @ Address { space: Space::Uniform, .. }, len))) => {
                            spans.insert((ty, address.resolve(columns) as u32, len));
                        }
                        (Instr::Store(address, _), _) => rows[address.resolve(columns)] = ty,
                        _ => {}
                    }
                }
            }
        }
        for stage in &program.stages {
            if let &Stage::Skip(Skip { mask: (Space::Uniform, place), .. }) = stage {
                spans.insert((Type::Mask, place, 1));
            }
            let Stage::Call(call) = stage else { continue };
            for &(which, row) in &call.results {
                rows[row as usize] = call.function.results()[which as usize];
            }
            let uniforms =
                call.args.iter().zip(&call.types).filter(|((space, _), _)| *space == Space::Uniform);
            spans.extend(uniforms.map(|(&(_, place), &ty)| (ty, place, 1)));
        }
        let outputs = rows[program.sizes.seeds..][..program.sizes.outputs].to_vec();
        let places = |(ty, first, len)| (first..first + len).map(move |place| (ty, place));
        let uniforms: FxHashSet<(Type, u32)> = spans.into_iter().flat_map(places).collect();
        Self { uniforms: uniforms.into_iter().collect(), outputs }
    }

    /// The uniforms for the `f32` program, unless one cannot be held in 32 bits.
    pub fn uniforms_in_f32(&self, wide: &[Word]) -> Option<Vec<Word>> {
        let mut rounded = vec![0; wide.len()];
        let splat = |ty, place: u32| precision::splat(Precision::F32, ty, wide[place as usize]);
        for &(ty, place) in &self.uniforms {
            rounded[place as usize] = splat(ty, place);
        }
        let is_right = |&(ty, place): &(Type, u32)| {
            rounded[place as usize] == splat(ty, place)
                && (ty != Type::Int || precision::fits(wide[place as usize]))
        };
        self.uniforms.iter().all(is_right).then_some(rounded)
    }
}

/// Whether a template works on the bits of 64-bit values. A cast to bits and straight back, which is what a
/// stop-gradient becomes, works in any width.
fn needs_64_bits(template: &Template) -> bool {
    let is_bits = |local: &Local| matches!(template.instrs[*local as usize], Instr::Prim(Prim::ToBits, _));
    template.instrs.iter().any(|&instr| match instr {
        Instr::Prim(Prim::Shl | Prim::Shr, _) => true,
        Instr::Prim(Prim::FromBits, [bits, ..]) => !is_bits(&bits),
        _ => instr.operands().iter().any(is_bits),
    })
}

/// The template, adding 1 to `overflows` on each lane where an integer may have left its bounds.
fn with_checks(template: &Template, overflows: Address) -> Option<Template> {
    let mut checked = template.clone();
    let mut outgrown = None;
    let is_huge = |local: &Local| match template.instrs[*local as usize] {
        Instr::Const(bits) => template.types[*local as usize] == Type::Int && !precision::fits(bits),
        _ => false,
    };
    for ((&instr, range), local) in template.instrs.iter().zip(template.ranges()).zip(0..) {
        use Prim::*;
        // A huge constant saturates, which keeps its order against every integer in bounds.
        let reads_huge = instr.operands().iter().any(is_huge);
        let check = match instr {
            Instr::Prim(IntLt | IntEq, _) => continue,
            Instr::Prim(IntMin | IntMax | Select, _) if reads_huge => is_outside(&mut checked, local),
            _ if reads_huge => return None,
            _ if range.fits(INT_BITS) => continue,
            Instr::Prim(IntAdd | IntSub, _) => is_outside(&mut checked, local),
            Instr::Prim(ToInt, [x, ..]) => is_far(&mut checked, x),
            Instr::Prim(IntMul, [a, b, _]) => {
                let [a, b] = [a, b].map(|factor| checked.apply(ToReal, &[factor]));
                let product = checked.mul(a, b);
                is_far(&mut checked, product)
            }
            _ => continue,
        };
        outgrown = Some(outgrown.map_or(check, |earlier| checked.or(earlier, check)));
    }
    if let Some(outgrown) = outgrown {
        let (one, zero) = (checked.real(1.0), checked.real(0.0));
        let count = checked.select(outgrown, one, zero);
        checked.push(Instr::Accumulate(overflows, count.into()), Type::Real);
    }
    Some(checked)
}

/// Whether an integer is out of bounds. Shifting the bounds to `0..2^31` leaves every other integer negative.
fn is_outside(template: &mut Template, integer: Local) -> Local {
    let shifted = template.with_int(Prim::IntAdd, integer, 1 << INT_BITS);
    template.with_int(Prim::IntLt, shifted, 0)
}

/// Whether a real may convert to an integer out of bounds. Half the bound leaves room for rounding.
/// A NaN converts to 0.
fn is_far(template: &mut Template, real: Local) -> Local {
    let size = template.apply(Prim::Abs, &[real]);
    template.real_with(Prim::Le, f64::from(1 << (INT_BITS - 1)), size)
}

/// Lets an `f32` program call a function that takes a whole word for each lane.
struct F32Call {
    function: Arc<dyn Function>,
    /// The type of the mask, and then of each argument.
    types: Vec<Type>,
}

impl Function for F32Call {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn results(&self) -> &[Type] {
        self.function.results()
    }

    fn call(&self, live: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        let results: &mut [Word32] = cast_slice_mut(results);
        let lanes = results.len() / self.results().len();
        let mut words = vec![0; self.types.len() * lanes + results.len()];
        let (rows, wide_results) = words.split_at_mut(self.types.len() * lanes);
        let f32_args = std::iter::once(&live).chain(args).zip(&self.types);
        let args: Vec<Argument<'_>> = f32_args
            .zip(rows.chunks_exact_mut(lanes))
            .map(|((arg, &ty), row)| widen(*arg, ty, row))
            .collect();
        self.function.call_f32(args[0], &args[1..], wide_results)?;

        let rows = results.chunks_exact_mut(lanes).zip(wide_results.chunks_exact(lanes));
        for ((halves, words), &ty) in rows.zip(self.results()) {
            if ty == Type::Int && !words.iter().all(|&word| precision::fits(word)) {
                return Err(format!("`{}` gave an integer too large for single precision", self.name()));
            }
            halves.iter_mut().zip(words).for_each(|(half, &word)| *half = precision::to_f32(ty, word));
        }
        Ok(())
    }
}

fn widen<'a>(arg: Argument<'_>, ty: Type, row: &'a mut [Word]) -> Argument<'a> {
    match arg {
        Argument::Same(pair) => Argument::Same(precision::to_f64(ty, pair as Word32)),
        Argument::PerPath(pairs) => {
            let halves: &[Word32] = cast_slice(pairs);
            row.iter_mut().zip(halves).for_each(|(word, &half)| *word = precision::to_f64(ty, half));
            Argument::PerPath(row)
        }
    }
}
