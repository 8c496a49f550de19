//! The machine's instruction set.
//!
//! The machine has one register, the accumulator, which holds a value on every lane of the block. Most ops
//! combine it with one operand in memory: a row, which has a value for each lane, or a word that serves them all.

use aad_core::ir::Prim;
use aad_core::program::{Address, Place, Space};

/// The spaces of a program, and the machine's own constants and scratch rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    Uniform,
    Constant,
    Draw,
    Tape,
    Scratch,
    Sum,
}

impl Base {
    pub const COUNT: usize = Self::Sum as usize + 1;

    #[inline(always)]
    pub fn holds_words(self) -> bool {
        matches!(self, Self::Uniform | Self::Constant)
    }
}

/// Where an op reads or writes: at `offset`, plus what the instance has in `column`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed)]
pub(super) struct Operand {
    pub offset: u32,
    /// Counted from 1. Every instance has 0 in column 0, so finding a place takes no branch.
    pub column: u32,
    pub base: Base,
}

impl Operand {
    pub fn fixed(base: Base, offset: usize) -> Self {
        Self { offset: u32::try_from(offset).expect("a program has under 2^32 places"), column: 0, base }
    }

    /// An immediate number, which names no memory.
    pub fn number(number: usize) -> Self {
        Self::fixed(Base::Constant, number)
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
        match place {
            Place::Fixed(offset) => Self { offset, column: 0, base },
            Place::Column(column) => Self { offset: 0, column: column + 1, base },
        }
    }
}

/// One instruction. An opcode that needs more operands takes those of the next ops, and skips them.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(4))]
pub(super) struct VmOp {
    pub operand: Operand,
    pub code: Opcode,
    /// Whether one of the `Sum` opcodes subtracts instead of adding.
    pub negated: bool,
}

/// Passes a macro the table of binary opcodes, which has three parts:
/// 1. Each primitive's opcodes for a row and for a word, and whether the accumulator is the second operand.
/// 2. The superinstructions, which do the same after a `LoadRow`, before a `Store`, and between the two.
/// 3. The opcodes for `outer(accumulator, inner(row, operand))`, which save the accumulator a trip to memory.
macro_rules! with_binary_opcodes {
    ($consumer:ident) => {
        $consumer! {
            AddRow AddWord = Add false;
            SubRow SubWord = Sub false;
            RowSub WordSub = Sub true;
            MulRow MulWord = Mul false;
            DivRow DivWord = Div false;
            RowDiv WordDiv = Div true;
            ChainRow ChainWord = Chain false;
            RowChain WordChain = Chain true;
            MaxRow MaxWord = Max false;
            RowMax WordMax = Max true;
            MinRow MinWord = Min false;
            RowMin WordMin = Min true;
            AtLeastRow AtLeastWord = AtLeast false;
            RowAtLeast WordAtLeast = AtLeast true;
            AtMostRow AtMostWord = AtMost false;
            RowAtMost WordAtMost = AtMost true;
            LtRow LtWord = Lt false;
            RowLt WordLt = Lt true;
            LeRow LeWord = Le false;
            RowLe WordLe = Le true;
            EqRow EqWord = Eq false;
            NeRow NeWord = Ne false;
            AndRow AndWord = BitAnd false;
            OrRow OrWord = BitOr false;
            XorRow XorWord = BitXor false;
            IntAddRow IntAddWord = IntAdd false;
            IntMaxRow IntMaxWord = IntMax false;
            IntMinRow IntMinWord = IntMin false;
            ;
            AddRow: LoadAddRow AddRowStore LoadAddRowStore = Add false row;
            AddWord: LoadAddWord AddWordStore LoadAddWordStore = Add false word;
            SubRow: LoadSubRow SubRowStore LoadSubRowStore = Sub false row;
            RowSub: LoadRowSub RowSubStore LoadRowSubStore = Sub true row;
            SubWord: LoadSubWord SubWordStore LoadSubWordStore = Sub false word;
            WordSub: LoadWordSub WordSubStore LoadWordSubStore = Sub true word;
            MulRow: LoadMulRow MulRowStore LoadMulRowStore = Mul false row;
            MulWord: LoadMulWord MulWordStore LoadMulWordStore = Mul false word;
            EqRow: LoadEqRow EqRowStore LoadEqRowStore = Eq false row;
            EqWord: LoadEqWord EqWordStore LoadEqWordStore = Eq false word;
            ;
            AndEqRow AndEqWord = BitAnd Eq;
            AndNeRow AndNeWord = BitAnd Ne;
            AddMulRow AddMulWord = Add Mul;
            SubMulRow SubMulWord = Sub Mul;
            AddChainRow AddChainWord = Add Chain;
            SubChainRow SubChainWord = Sub Chain;
        }
    };
}
pub(super) use with_binary_opcodes;

macro_rules! define_opcodes {
    (
        $($row:ident $word:ident = $prim:ident $swapped:literal;)+;
        $($plain:ident: $loading:ident $storing:ident $both:ident = $_prim:ident $_swapped:literal $_take:ident;)+;
        $($with_row:ident $with_word:ident = $outer:ident $inner:ident;)+
    ) => {
        /// What an op does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub(super) enum Opcode {
            /// Goes on to the next instance, which is the operand's number of entries further in the table.
            Next,
            Stop,
            /// Runs the loop with the operand's number on four more operands.
            Loop,
            LoadRow,
            LoadWord,
            LoadDraw,
            Store,
            Sqrt,
            Exp,
            /// These choose between two operands by the mask in the accumulator.
            SelectRowRow,
            SelectRowWord,
            SelectWordRow,
            SelectWordWord,
            /// Adds the accumulator to a sum, and keeps it.
            Sum,
            /// These do the same for its product with the next operand.
            SumMulRow,
            SumMulWord,
            SumChainRow,
            SumChainWord,
            SumRowChain,
            $($row, $word,)+
            $($loading, $storing, $both,)+
            $($with_row, $with_word,)+
        }

        impl Opcode {
            /// The opcodes for a row and for a word, with the accumulator as the first operand unless `swapped`.
            /// A primitive has them both ways round or not at all.
            pub fn of_binary(prim: Prim, swapped: bool) -> Option<[Self; 2]> {
                match (prim, swapped) {
                    $((Prim::$prim, $swapped) => Some([Self::$row, Self::$word]),)+
                    // A primitive that is listed only once commutes.
                    (_, true) => Self::of_binary(prim, false),
                    (_, false) => None,
                }
            }

            /// Whether the machine computes a primitive in its registers, by its own opcode or by others.
            pub const fn covers(prim: Prim) -> bool {
                use Prim::*;
                matches!(prim, ToBits | FromBits | Neg | Abs | Not | And | Or | Xor | Select | Gate | Sqrt | Exp)
                    $(|| matches!(prim, $prim))+
            }

            /// The opcodes for a row and for a word as the last operand of the inner primitive.
            pub fn of_nested(outer: Prim, inner: Prim) -> Option<[Self; 2]> {
                match (outer, inner) {
                    $((Prim::$outer, Prim::$inner) => Some([Self::$with_row, Self::$with_word]),)+
                    _ => None,
                }
            }

            fn superinstruction(self, loads: bool, stores: bool) -> Option<Self> {
                match (self, loads, stores) {
                    $(
                        (Self::$plain, true, false) => Some(Self::$loading),
                        (Self::$plain, false, true) => Some(Self::$storing),
                        (Self::$plain, true, true) => Some(Self::$both),
                    )+
                    _ => None,
                }
            }
        }
    };
}
with_binary_opcodes!(define_opcodes);

impl Opcode {
    /// The opcode that does the same with any `chain` as a plain product.
    pub fn unguarded(self) -> Self {
        match self {
            Self::ChainRow | Self::RowChain => Self::MulRow,
            Self::ChainWord | Self::WordChain => Self::MulWord,
            Self::SumChainRow | Self::SumRowChain => Self::SumMulRow,
            Self::SumChainWord => Self::SumMulWord,
            Self::AddChainRow => Self::AddMulRow,
            Self::AddChainWord => Self::AddMulWord,
            Self::SubChainRow => Self::SubMulRow,
            Self::SubChainWord => Self::SubMulWord,
            other => other,
        }
    }
}

/// Lets the first op of each common sequence do the work of them all, which saves dispatching the others.
pub(super) fn fuse_superinstructions(ops: &mut [VmOp]) {
    for middle in 1..ops.len().saturating_sub(1) {
        let (loads, stores) =
            (ops[middle - 1].code == Opcode::LoadRow, ops[middle + 1].code == Opcode::Store);
        if let Some(code) = ops[middle].code.superinstruction(loads, stores) {
            ops[middle - usize::from(loads)].code = code;
        }
    }
}
