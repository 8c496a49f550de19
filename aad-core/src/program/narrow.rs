//! Restates a program for lanes of 32 bits.
//!
//! Reals simply round. Integers must stay exact, so the narrow program has one more sum, which counts the
//! lanes on which one outgrew [`INT_BITS`]. A block with such a lane must run in double precision instead.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::halves::InHalves;
use super::{Address, Instr, Local, Place, Program, Space, Stage, Template};
use crate::ir::{Algebra, Prim, Type, Word};
use crate::precision::{self, INT_BITS, Precision};

/// A program for single precision. Each of its words holds two lanes, and its last sum counts overflows.
pub struct Narrowed {
    /// Its constants are still those of double precision.
    pub program: Program,
    /// What its uniforms and outputs hold.
    pub types: Types,
}

/// The types of the places through which values enter and leave a program.
pub struct Types {
    /// For each type, the uniforms that are read as it. Constants with the same bits share a place.
    uniforms: Vec<(Type, u32)>,
    /// For each output.
    pub outputs: Vec<Type>,
}

impl Program {
    /// The program in single precision, unless it works on the bits of 64-bit values.
    pub fn narrowed(&self) -> Option<Narrowed> {
        let mut program = self.clone();
        let overflows = Address { space: Space::Sum, place: Place::Fixed(self.sizes.sums as u32) };
        program.sizes.sums += 1;
        let is_bridge = self.templates_in(self.reverse().end..self.stages.len());
        for (template, is_bridge) in program.templates.iter_mut().zip(is_bridge) {
            // A bridge takes masks and integers as the bits of its seeds, which holds in any width. Whatever
            // else it does, the main stages do too.
            if !is_bridge && needs_64_bits(template) {
                return None;
            }
            *template = with_checks(template, overflows)?;
        }
        for stage in &mut program.stages {
            if let Stage::Call(call) = stage {
                call.function = Arc::new(InHalves::of(call));
            }
        }
        Some(Narrowed { program, types: Types::of(self) })
    }
}

impl Types {
    fn of(program: &Program) -> Self {
        let (mut spans, mut outputs) = (FxHashSet::default(), vec![Type::Real; program.sizes.outputs]);
        let note_row = |outputs: &mut [Type], row: usize, ty: Type| {
            if let Some(output) =
                row.checked_sub(program.sizes.seeds).and_then(|index| outputs.get_mut(index))
            {
                *output = ty;
            }
        };
        let mut note = |instr: Instr, ty: Type, columns: &[u32]| match (instr, instr.address()) {
            (_, Some((address @ Address { space: Space::Uniform, .. }, len))) => {
                spans.insert((ty, address.resolve(columns) as u32, len));
            }
            (Instr::Store(address, _), _) => note_row(&mut outputs, address.resolve(columns), ty),
            _ => {}
        };
        for &run in (0..program.stages.len()).flat_map(|stage| program.runs(stage)) {
            let Template { instrs, types, .. } = &program.templates[run.template as usize];
            for columns in program.instances(run) {
                instrs.iter().zip(types).for_each(|(&instr, &ty)| note(instr, ty, columns));
            }
        }
        for stage in &program.stages {
            let Stage::Call(call) = stage else { continue };
            for &(which, row) in &call.results {
                note_row(&mut outputs, row as usize, call.function.results()[which as usize]);
            }
            let uniforms =
                call.args.iter().zip(&call.types).filter(|((space, _), _)| *space == Space::Uniform);
            spans.extend(uniforms.map(|(&(_, place), &ty)| (ty, place, 1)));
        }
        let places = |(ty, first, len)| (first..first + len).map(move |place| (ty, place));
        let uniforms: FxHashSet<(Type, u32)> = spans.into_iter().flat_map(places).collect();
        Self { uniforms: uniforms.into_iter().collect(), outputs }
    }

    /// The uniforms for the narrow program, unless one has no narrow form.
    pub fn narrow_uniforms(&self, wide: &[Word]) -> Option<Vec<Word>> {
        let mut narrow = vec![0; wide.len()];
        let spread = |ty, place: u32| precision::spread(Precision::F32, ty, wide[place as usize]);
        for &(ty, place) in &self.uniforms {
            narrow[place as usize] = spread(ty, place);
        }
        let is_right = |&(ty, place): &(Type, u32)| {
            narrow[place as usize] == spread(ty, place)
                && (ty != Type::Int || precision::fits(wide[place as usize]))
        };
        self.uniforms.iter().all(is_right).then_some(narrow)
    }
}

/// A real may pass through its bits and back, which is how a derivative is stopped.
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
    let (mut checked, mut outgrown) = (template.clone(), None);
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

/// Shifting the bounds to `0..2^31` leaves every other 32-bit integer negative.
fn is_outside(template: &mut Template, integer: Local) -> Local {
    let shifted = template.with_int(Prim::IntAdd, integer, 1 << INT_BITS);
    template.with_int(Prim::IntLt, shifted, 0)
}

/// Half the bound leaves room for the real's rounding. A NaN converts to 0.
fn is_far(template: &mut Template, real: Local) -> Local {
    let size = template.apply(Prim::Abs, &[real]);
    template.real_with(Prim::Le, f64::from(1 << (INT_BITS - 1)), size)
}

impl Algebra for Template {
    type Value = Local;

    fn constant(&mut self, ty: Type, bits: Word) -> Local {
        self.push(Instr::Const(bits), ty)
    }

    fn apply(&mut self, prim: Prim, args: &[Local]) -> Local {
        let ty = prim.result().unwrap_or_else(|| self.types[args[args.len() - 1] as usize]);
        self.push(Instr::Prim(prim, std::array::from_fn(|k| args.get(k).copied().unwrap_or(0))), ty)
    }
}
