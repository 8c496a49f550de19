//! The straight-line code that the iterations of one shape share.

use smallvec::SmallVec;

use crate::ir::{Algebra, IntRange, Prim, Scalar, Type, Word};

/// The value of the instruction at this position in the template.
pub type Local = u32;

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// A word for each input and constant, the same on every path.
    Uniform,
    /// A draw for each place and path.
    Draw,
    /// A word for each row and path.
    Tape,
    /// Eight reals for each sum; path `k` adds to the one at `k % 8`.
    Sum,
}

/// How an instruction names its place in a space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The same place in every instance.
    Fixed(u32),
    /// The place that each instance has in this column of the table.
    Column(u32),
}

/// Where an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The kind of memory.
    pub space: Space,
    /// The place in it.
    pub place: Place,
}

impl Address {
    /// The place, in the instance with these columns.
    #[inline(always)]
    pub fn resolve(self, columns: &[u32]) -> usize {
        self.place.resolve(columns)
    }
}

impl Place {
    /// The place's number, in the instance with these columns.
    #[inline(always)]
    pub fn resolve(self, columns: &[u32]) -> usize {
        match self {
            Self::Fixed(place) => place as usize,
            Self::Column(column) => columns[column as usize] as usize,
        }
    }
}

/// Something to add: `value` or `chain(value, times)`, perhaps negated. The product and the sum may round once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// The value, or the seed of the `chain`.
    pub value: Local,
    /// The partial of the `chain`.
    pub times: Option<Local>,
    /// Whether to subtract instead.
    pub negated: bool,
}

impl From<Local> for Term {
    fn from(value: Local) -> Self {
        Self { value, times: None, negated: false }
    }
}

/// One operation on every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Instr {
    /// A constant that every instance shares.
    Const(Word),
    /// Reads a uniform, a draw or a tape row.
    Load(Address),
    /// A primitive. Operands that it does not take are 0.
    Prim(Prim, [Local; 3]),
    /// A value plus a term.
    AddTerm(Local, Term),
    /// One of `len` uniforms from `first` on. An index out of range reads the last.
    Lookup { first: Address, len: u32, index: Local },
    /// Writes a tape row.
    Store(Address, Local),
    /// Adds to a sum.
    Accumulate(Address, Term),
    /// Adds to one of `len` sums from `first` on. An index out of range stands for the last.
    Scatter { first: Address, len: u32, index: Local, value: Local },
}

impl Instr {
    /// The values that the instruction reads.
    pub fn operands(mut self) -> SmallVec<[Local; 3]> {
        self.operands_mut().into_iter().map(|local| *local).collect()
    }

    /// The first place that the instruction touches, and how many places from there on.
    pub fn address(mut self) -> Option<(Address, u32)> {
        let len = match self {
            Self::Lookup { len, .. } | Self::Scatter { len, .. } => len,
            _ => 1,
        };
        self.address_mut().map(|address| (*address, len))
    }

    /// Whether it writes memory, and defines no value.
    pub fn is_effect(self) -> bool {
        matches!(self, Self::Store(..) | Self::Accumulate(..) | Self::Scatter { .. })
    }

    pub(super) fn operands_mut(&mut self) -> SmallVec<[&mut Local; 3]> {
        match self {
            Self::Const(_) | Self::Load(_) => SmallVec::new(),
            Self::Prim(prim, operands) => operands[..prim.operands().len()].iter_mut().collect(),
            Self::AddTerm(addend, Term { value, times, .. }) => {
                [addend, value].into_iter().chain(times).collect()
            }
            Self::Lookup { index: local, .. } | Self::Store(_, local) => [local].into_iter().collect(),
            Self::Accumulate(_, Term { value, times, .. }) => [value].into_iter().chain(times).collect(),
            Self::Scatter { index, value, .. } => [index, value].into_iter().collect(),
        }
    }

    pub(super) fn address_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Const(_) | Self::Prim(..) | Self::AddTerm(..) => None,
            Self::Load(address) | Self::Store(address, _) | Self::Accumulate(address, _) => Some(address),
            Self::Lookup { first, .. } | Self::Scatter { first, .. } => Some(first),
        }
    }
}

/// Code in SSA form, with no branches and no calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template {
    /// The instructions, in order.
    pub instrs: Vec<Instr>,
    /// The type of each instruction's value, or of the value that it writes.
    pub types: Vec<Type>,
    /// How many columns of the table an instance has.
    pub columns: usize,
}

impl Template {
    /// How many times each instruction's value is read.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.instrs.len()];
        for operand in self.instrs.iter().flat_map(|instr| instr.operands()) {
            counts[operand as usize] += 1;
        }
        counts
    }

    /// Roughly how many machine instructions an instance takes for each vector.
    pub fn cost(&self) -> usize {
        let cost = |instr: &Instr| match instr {
            Instr::Const(_) | Instr::Load(_) => 0,
            Instr::Prim(prim, _) => prim.cost(),
            _ => 1,
        };
        self.instrs.iter().map(cost).sum()
    }

    /// Bounds on each integer, and on what each real converts to, as far as this template shows.
    pub fn ranges(&self) -> Vec<IntRange> {
        let mut ranges: Vec<IntRange> = Vec::with_capacity(self.instrs.len());
        for (&instr, &ty) in self.instrs.iter().zip(&self.types) {
            let range = |local: Local| ranges[local as usize];
            ranges.push(match (instr, ty) {
                (Instr::Const(bits), Type::Int) => IntRange::exactly(i64::from_word(bits)),
                (Instr::Prim(Prim::ToInt, [x, ..]), _) => range(x),
                (Instr::Prim(prim, [a, b, _]), Type::Int) => IntRange::of(prim, range(a), range(b)),
                (Instr::Prim(prim, [x, limit, _]), Type::Real) => match self.instrs[limit as usize] {
                    Instr::Const(bits) if !f64::from_word(bits).is_nan() => {
                        IntRange::of_limited(prim, range(x), f64::from_word(bits))
                    }
                    _ => IntRange::ANY,
                },
                _ => IntRange::ANY,
            });
        }
        ranges
    }

    /// The space of each column.
    pub fn column_spaces(&self) -> Vec<Space> {
        let mut spaces = vec![Space::Tape; self.columns];
        for (address, _) in self.instrs.iter().filter_map(|instr| instr.address()) {
            if let Place::Column(column) = address.place {
                spaces[column as usize] = address.space;
            }
        }
        spaces
    }

    pub(super) fn push(&mut self, instr: Instr, ty: Type) -> Local {
        self.instrs.push(instr);
        self.types.push(ty);
        self.instrs.len() as Local - 1
    }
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
