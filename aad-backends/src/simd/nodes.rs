//! Restates a template in the operations that the machine has.

use aad_core::ir::{Prim, Scalar, Word};
use aad_core::program::{Instr, Space, Template, Term};
use smallvec::SmallVec;

use super::code::{Base, Code, Operand};
use super::loops::{self, Loop};
use crate::isa::Isa;

/// The position of a node. Its arguments come before it.
pub(super) type NodeId = usize;

pub(super) struct Node {
    pub kind: Kind,
    pub args: SmallVec<[NodeId; 3]>,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// A row or word that is in memory already.
    Leaf(Operand),
    /// Only a load can read a draw, since its groups lie apart.
    Draw(Operand),
    Unary(Code),
    Binary(Prim),
    Select,
    /// A loop over memory, with the length of the table that it indexes.
    Loop(Loop, u32),
    /// The same, for one that adds to the sums from this one on.
    Scatter(Loop, u32, Operand),
    Store(Operand),
    /// Adds one argument to a sum, or the `chain` of two, neither of which is a word.
    Fold {
        sum: Operand,
        negated: bool,
    },
}

impl Node {
    pub fn leaf(&self) -> Option<Operand> {
        match self.kind {
            Kind::Leaf(operand) => Some(operand),
            _ => None,
        }
    }

    /// Whether it occupies the divider, which takes as long as a dozen other ops but can run beside them.
    pub fn is_slow(&self) -> bool {
        matches!(self.kind, Kind::Binary(Prim::Div) | Kind::Unary(Code::Sqrt))
    }

    /// Whether it leaves the accumulator as it finds it.
    pub fn keeps_accumulator(&self) -> bool {
        matches!(self.kind, Kind::Store(_) | Kind::Fold { .. })
    }

    /// Whether it can read this argument from the accumulator.
    pub fn takes_in_accumulator(&self, arg: NodeId) -> bool {
        match self.kind {
            Kind::Loop(..) | Kind::Scatter(..) => false,
            Kind::Select => self.args[0] == arg,
            _ => self.args.contains(&arg),
        }
    }
}

/// The nodes of a template. Its constants join `constants`.
pub(super) fn nodes_of(template: &Template, isa: Isa, constants: &mut Vec<Word>) -> Vec<Node> {
    let mut nodes = Nodes { isa, constants, all: Vec::with_capacity(template.instrs.len()) };
    let mut ids = Vec::with_capacity(template.instrs.len());
    for &instr in &template.instrs {
        let args: SmallVec<[NodeId; 3]> = instr.operands().iter().map(|&local| ids[local as usize]).collect();
        ids.push(nodes.instr(instr, &args));
    }
    nodes.all
}

struct Nodes<'a> {
    isa: Isa,
    constants: &'a mut Vec<Word>,
    all: Vec<Node>,
}

impl Nodes<'_> {
    fn instr(&mut self, instr: Instr, args: &[NodeId]) -> NodeId {
        match instr {
            Instr::Const(bits) => self.constant(bits),
            Instr::Load(address) if address.space == Space::Draw => {
                self.push(Kind::Draw(address.into()), &[])
            }
            Instr::Load(address) => self.push(Kind::Leaf(address.into()), &[]),
            Instr::Prim(prim, _) => self.prim(prim, args),
            Instr::AddTerm(_, Term { negated, .. }) => {
                let term = self.term(&args[1..]);
                self.prim(if negated { Prim::Sub } else { Prim::Add }, &[args[0], term])
            }
            Instr::Lookup { first, len, .. } => {
                let table = self.push(Kind::Leaf(first.into()), &[]);
                let run = loops::lookup(self.isa, len, self.is_word(args[0]));
                self.push(Kind::Loop(run, len), &[table, args[0]])
            }
            Instr::Store(address, _) => self.push(Kind::Store(address.into()), args),
            Instr::Accumulate(address, Term { negated, .. }) => {
                let fold = Kind::Fold { sum: address.into(), negated };
                if args.iter().any(|&arg| self.is_word(arg)) {
                    let term = self.term(args);
                    return self.push(fold, &[term]);
                }
                self.push(fold, args)
            }
            Instr::Scatter { first, len, .. } => {
                self.push(Kind::Scatter(loops::scatter(self.isa), len, first.into()), args)
            }
        }
    }

    fn term(&mut self, factors: &[NodeId]) -> NodeId {
        if let [value] = *factors { value } else { self.prim(Prim::Chain, factors) }
    }

    fn prim(&mut self, prim: Prim, args: &[NodeId]) -> NodeId {
        use Prim::*;
        let is_number = |node| self.bits(node).is_some_and(|bits| !f64::from_word(bits).is_nan());
        match (prim, args) {
            (ToBits | FromBits, &[a]) => a,
            (Neg, &[a]) => self.with_constant(BitXor, a, (-0.0).to_word()),
            (Abs, &[a]) => self.with_constant(BitAnd, a, !(-0.0).to_word()),
            (Not, &[a]) => self.with_constant(BitXor, a, true.to_word()),
            (And, _) => self.prim(BitAnd, args),
            (Or, _) => self.prim(BitOr, args),
            (Xor, _) => self.prim(BitXor, args),
            // With no NaN to drop, one instruction will do.
            (Max, &[a, b]) if is_number(b) => self.prim(AtLeast, &[b, a]),
            (Min, &[a, b]) if is_number(b) => self.prim(AtMost, &[b, a]),
            (Select, &[mask, yes, no]) if self.bits(no) == Some(0) => self.prim(BitAnd, &[mask, yes]),
            (Select, _) => self.push(Kind::Select, args),
            (Sqrt, _) => self.push(Kind::Unary(Code::Sqrt), args),
            (Exp, _) => self.push(Kind::Unary(Code::Exp), args),
            _ if Code::of_binary(prim, false).is_some() => self.push(Kind::Binary(prim), args),
            _ => self.push(Kind::Loop(loops::of_prim(prim, self.isa), 0), args),
        }
    }

    fn with_constant(&mut self, prim: Prim, a: NodeId, bits: Word) -> NodeId {
        let b = self.constant(bits);
        self.prim(prim, &[a, b])
    }

    fn constant(&mut self, bits: Word) -> NodeId {
        self.constants.push(bits);
        self.push(Kind::Leaf(Operand::fixed(Base::Constant, self.constants.len() - 1)), &[])
    }

    fn push(&mut self, kind: Kind, args: &[NodeId]) -> NodeId {
        self.all.push(Node { kind, args: args.into() });
        self.all.len() - 1
    }

    fn is_word(&self, node: NodeId) -> bool {
        self.all[node].leaf().is_some_and(|leaf| leaf.base.holds_words())
    }

    fn bits(&self, node: NodeId) -> Option<Word> {
        let constant = self.all[node].leaf().filter(|leaf| leaf.base == Base::Constant)?;
        Some(self.constants[constant.offset as usize])
    }
}
