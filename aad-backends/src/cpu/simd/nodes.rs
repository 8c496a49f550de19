//! Restates a template in the operations that the machine has.

use aad_core::ir::{Prim, Scalar, Type, Word};
use aad_core::precision::splat;
use aad_core::program::{Instr, Space, Template, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::{Base, Opcode, Operand};
use super::loops::{self, RowLoop};
use crate::vector::isa::VectorType;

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
    /// A draw, which only a load can read, since its groups lie apart.
    Draw(Operand),
    Unary(Opcode),
    Binary(Prim),
    Select,
    /// `outer(first, inner(second, third))`, by [`Opcode::of_nested`]. The second argument is a row.
    Nested([Opcode; 2]),
    /// A loop over memory, with the length of the table that it indexes.
    Loop(RowLoop, u32),
    /// A loop that adds to a table of sums, with the table's length and its first sum.
    Scatter(RowLoop, u32, Operand),
    Store(Operand),
    /// Adds one argument to a sum, or the `chain` of two, of which the seed is a row.
    Sum {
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

    /// Whether the node occupies the divider, which takes as long as a dozen other ops but can run beside them.
    pub fn uses_divider(&self) -> bool {
        matches!(self.kind, Kind::Binary(Prim::Div) | Kind::Unary(Opcode::Sqrt))
    }

    /// Whether the node leaves the accumulator unchanged.
    pub fn keeps_accumulator(&self) -> bool {
        matches!(self.kind, Kind::Store(_) | Kind::Sum { .. })
    }

    /// Whether the node can read this argument from the accumulator.
    pub fn takes_in_accumulator(&self, arg: NodeId) -> bool {
        match self.kind {
            Kind::Loop(..) | Kind::Scatter(..) => false,
            Kind::Select | Kind::Nested(_) => self.args[0] == arg,
            _ => self.args.contains(&arg),
        }
    }
}

/// Returns the nodes of a template, and appends its constants to `constants`.
pub(super) fn nodes_of(template: &Template, vectors: VectorType, constants: &mut Vec<Word>) -> Vec<Node> {
    let (constant_bits, all, uses) = Default::default();
    let mut nodes = NodeBuilder { vectors, constants, constant_bits, all, uses };
    let mut ids = Vec::with_capacity(template.instrs.len());
    for ((&instr, &ty), uses) in template.instrs.iter().zip(&template.types).zip(template.use_counts()) {
        let args: SmallVec<[NodeId; 3]> = instr.operands().iter().map(|&local| ids[local as usize]).collect();
        let id = nodes.instr(instr, ty, &args);
        nodes.uses[id] += uses;
        ids.push(id);
    }
    nodes.all
}

struct NodeBuilder<'a> {
    vectors: VectorType,
    constants: &'a mut Vec<Word>,
    /// The value of each node that is a constant, before any rounding to `f32`.
    constant_bits: FxHashMap<NodeId, Word>,
    all: Vec<Node>,
    /// For each node, an upper bound on the number of times that the template reads it.
    uses: Vec<u32>,
}

impl NodeBuilder<'_> {
    fn instr(&mut self, instr: Instr, ty: Type, args: &[NodeId]) -> NodeId {
        match instr {
            Instr::Const(bits) => self.constant(ty, bits),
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
                let run = loops::lookup(self.vectors, len, self.is_word(args[0]));
                self.push(Kind::Loop(run, len), &[table, args[0]])
            }
            Instr::Store(address, _) => self.push(Kind::Store(address.into()), args),
            Instr::Accumulate(address, Term { negated, .. }) => {
                let kind = Kind::Sum { sum: address.into(), negated };
                if self.is_word(args[0]) {
                    let term = self.term(args);
                    return self.push(kind, &[term]);
                }
                self.push(kind, args)
            }
            Instr::Scatter { first, len, .. } => {
                self.push(Kind::Scatter(loops::scatter(self.vectors), len, first.into()), args)
            }
        }
    }

    /// Merges `second` into the primitive that reads it, if `first` would otherwise be stored for its sake alone.
    fn nest(&mut self, outer: Prim, first: NodeId, second: NodeId) -> Option<NodeId> {
        let Node { kind: Kind::Binary(inner), ref args } = self.all[second] else { return None };
        let codes = Opcode::of_nested(outer, inner)?;
        let (a, b) = if inner != Prim::Chain && self.is_word(args[0]) {
            (args[1], args[0])
        } else {
            (args[0], args[1])
        };
        let is_in_memory = |node: NodeId| self.uses[node] > 1 || self.all[node].leaf().is_some();
        if is_in_memory(first)
            || is_in_memory(second)
            || !is_in_memory(a)
            || !is_in_memory(b)
            || self.is_word(a)
        {
            return None;
        }
        // A leaf that nothing reads costs nothing.
        self.all[second] = Node { kind: Kind::Leaf(Operand::number(0)), args: SmallVec::new() };
        Some(self.push(Kind::Nested(codes), &[first, a, b]))
    }

    fn binary(&mut self, prim: Prim, a: NodeId, b: NodeId) -> NodeId {
        let commutes = matches!(prim, Prim::Add | Prim::BitAnd);
        (self.nest(prim, a, b))
            .or_else(|| if commutes { self.nest(prim, b, a) } else { None })
            .unwrap_or_else(|| self.push(Kind::Binary(prim), &[a, b]))
    }

    fn term(&mut self, factors: &[NodeId]) -> NodeId {
        if let [value] = *factors { value } else { self.prim(Prim::Chain, factors) }
    }

    fn prim(&mut self, prim: Prim, args: &[NodeId]) -> NodeId {
        use Prim::*;
        let is_number = |node| self.bits(node).is_some_and(|bits| !f64::from_word(bits).is_nan());
        match (prim, args) {
            (ToBits | FromBits, &[a]) => a,
            (Neg, &[a]) => self.with_constant(BitXor, a, i64::MIN),
            (Abs, &[a]) => self.with_constant(BitAnd, a, i64::MAX),
            (Not, &[a]) => self.with_constant(BitXor, a, -1),
            (And, _) => self.prim(BitAnd, args),
            (Or, _) => self.prim(BitOr, args),
            (Xor, _) => self.prim(BitXor, args),
            // With no NaN to drop, one instruction will do.
            (Max, &[a, b]) if is_number(b) => self.prim(AtLeast, &[b, a]),
            (Min, &[a, b]) if is_number(b) => self.prim(AtMost, &[b, a]),
            (Select, &[mask, yes, no]) if self.bits(no) == Some(0) => self.prim(BitAnd, &[mask, yes]),
            (Gate, &[seed, by]) => {
                let zero = self.constant(Type::Real, 0);
                let is_open = self.prim(Ne, &[by, zero]);
                self.uses[is_open] = 1;
                self.prim(BitAnd, &[is_open, seed])
            }
            (Select, _) => self.push(Kind::Select, args),
            (Sqrt, _) => self.push(Kind::Unary(Opcode::Sqrt), args),
            (Exp, _) => self.push(Kind::Unary(Opcode::Exp), args),
            (_, &[a, b]) if Opcode::of_binary(prim, false).is_some() => self.binary(prim, a, b),
            _ => self.push(Kind::Loop(loops::of_prim(prim, self.vectors), 0), args),
        }
    }

    fn with_constant(&mut self, prim: Prim, a: NodeId, bits: i64) -> NodeId {
        let b = self.constant(Type::Int, bits.to_word());
        self.prim(prim, &[a, b])
    }

    fn constant(&mut self, ty: Type, bits: Word) -> NodeId {
        self.constants.push(splat(self.vectors.precision, ty, bits));
        self.constant_bits.insert(self.all.len(), bits);
        self.push(Kind::Leaf(Operand::fixed(Base::Constant, self.constants.len() - 1)), &[])
    }

    fn push(&mut self, kind: Kind, args: &[NodeId]) -> NodeId {
        self.all.push(Node { kind, args: args.into() });
        self.uses.push(0);
        self.all.len() - 1
    }

    fn is_word(&self, node: NodeId) -> bool {
        self.all[node].leaf().is_some_and(|leaf| leaf.base.holds_words())
    }

    fn bits(&self, node: NodeId) -> Option<Word> {
        self.constant_bits.get(&node).copied()
    }
}
