//! Turns a template into a list of loops and their operands.
//!
//! Loads and constants cost no step: a loop reads them where they lie. A value that is stored is computed
//! straight into its tape row, and any other into a scratch row, which is reused once its value is dead.

use aad_core::ir::{Prim, Scalar, Word};
use aad_core::program::{Address, Instr, Local, Place, Space, Template, Term};

use super::loops::{self, AddChain, Fold, Identity, Lookup, Loop, Map, Operand, Scatter, compiled};
use crate::isa::Isa;

/// The spaces of a program, and two of the interpreter's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Base {
    Uniform,
    Draw,
    Tape,
    Sum,
    Scratch,
    Constant,
}

impl Base {
    pub const COUNT: usize = Self::Constant as usize + 1;
}

pub(super) struct Step {
    pub guarded: Loop,
    pub unguarded: Loop,
    /// The destination, then the sources.
    pub operands: [Operand; 4],
    /// The length of the table that it indexes, if any.
    pub len: u32,
}

#[derive(Default)]
pub(super) struct Routine {
    pub steps: Vec<Step>,
    pub constants: Vec<Word>,
    pub scratch_rows: usize,
}

pub(super) fn translate(template: &Template, isa: Isa) -> Routine {
    let mut homes = vec![None; template.instrs.len()];
    for instr in &template.instrs {
        if let Instr::Store(address, value) = *instr {
            homes[value as usize].get_or_insert(address);
        }
    }
    let mut translator = Translator {
        isa,
        routine: Routine::default(),
        operands: Vec::with_capacity(template.instrs.len()),
        uses_left: template.use_counts(),
        free_rows: Vec::new(),
    };
    for (&instr, home) in template.instrs.iter().zip(homes) {
        let operand = translator.instr(instr, home);
        translator.operands.push(operand);
    }
    translator.routine
}

struct Translator {
    isa: Isa,
    routine: Routine,
    /// Where each value so far is.
    operands: Vec<Operand>,
    uses_left: Vec<u32>,
    free_rows: Vec<Place>,
}

impl Translator {
    /// Adds the instruction's step, if it needs one, and says where its value is.
    fn instr(&mut self, instr: Instr, home: Option<Address>) -> Operand {
        let isa = self.isa;
        let mut sources: Vec<Operand> = instr.operands().into_iter().map(|local| self.read(local)).collect();
        let both = |run: Loop| (run, run);
        let (guarded, unguarded) = match instr {
            Instr::Const(bits) => return self.constant(bits),
            Instr::Load(address) => return address.into(),
            Instr::Store(address, _) if sources[0] == address.into() => return sources[0],
            Instr::Store(..) => both(compiled::<Map<Identity>>(isa)),
            Instr::Prim(Prim::Chain, _) => (loops::of_prim(Prim::Chain, isa), loops::of_prim(Prim::Mul, isa)),
            Instr::Prim(prim, _) => both(loops::of_prim(prim, isa)),
            Instr::AddTerm(_, term) | Instr::Accumulate(_, term) => {
                if term.times.is_none() {
                    sources.push(self.constant(1.0.to_word()));
                }
                term_loops(term, instr.is_effect(), isa)
            }
            Instr::Lookup { first, .. } => {
                sources.insert(0, first.into());
                both(compiled::<Lookup>(isa))
            }
            Instr::Scatter { .. } => both(compiled::<Scatter>(isa)),
        };
        let written = instr.address().filter(|_| instr.is_effect()).map(|(address, _)| address);
        let out = written.or(home).map_or_else(|| self.scratch_row(), Operand::from);
        let operands = std::array::from_fn(|k| {
            k.checked_sub(1).and_then(|k| sources.get(k)).map_or(out, |&source| source)
        });
        self.routine.steps.push(Step {
            guarded,
            unguarded,
            operands,
            len: instr.address().map_or(0, |(_, len)| len),
        });
        out
    }

    fn read(&mut self, local: Local) -> Operand {
        let (operand, uses_left) = (self.operands[local as usize], &mut self.uses_left[local as usize]);
        *uses_left -= 1;
        if *uses_left == 0 && operand.base == Base::Scratch {
            self.free_rows.push(operand.place);
        }
        operand
    }

    fn scratch_row(&mut self) -> Operand {
        let place = self.free_rows.pop().unwrap_or_else(|| {
            self.routine.scratch_rows += 1;
            Place::Fixed(self.routine.scratch_rows as u32 - 1)
        });
        Operand { base: Base::Scratch, place }
    }

    fn constant(&mut self, bits: Word) -> Operand {
        self.routine.constants.push(bits);
        Operand { base: Base::Constant, place: Place::Fixed(self.routine.constants.len() as u32 - 1) }
    }
}

/// The guarded and unguarded loops that add a term to a value or to a sum.
fn term_loops(term: Term, to_sum: bool, isa: Isa) -> (Loop, Loop) {
    fn one<const NEGATED: bool, const GUARDED: bool>(to_sum: bool, isa: Isa) -> Loop {
        if to_sum {
            compiled::<Fold<AddChain<NEGATED, GUARDED>>>(isa)
        } else {
            compiled::<Map<AddChain<NEGATED, GUARDED>>>(isa)
        }
    }
    if term.negated {
        (one::<true, true>(to_sum, isa), one::<true, false>(to_sum, isa))
    } else {
        (one::<false, true>(to_sum, isa), one::<false, false>(to_sum, isa))
    }
}

impl From<Address> for Operand {
    fn from(Address { space, place }: Address) -> Self {
        let base = match space {
            Space::Uniform => Base::Uniform,
            Space::Draw => Base::Draw,
            Space::Tape => Base::Tape,
            Space::Sum => Base::Sum,
        };
        Self { base, place }
    }
}
