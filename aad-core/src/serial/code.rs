//! The straight-line code of one sweep of a routine.

use std::sync::Arc;

use crate::Site;
use crate::ir::{Function, Graph, Op, Prim, ValueId, Word};

/// A slot, as a piece names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The one in this column of the piece's row of the table.
    Column(u32),
    /// This one of the piece's own.
    Own(u32),
}

/// One operation. An operand is the position of an earlier instruction.
#[derive(Clone, Copy, Debug)]
pub enum Instr {
    /// A constant.
    Const(Word),
    /// Reads a value.
    Value(Slot),
    /// Reads a tangent or an adjoint.
    Derivative(Slot),
    /// A primitive. Operands that it does not take are 0.
    Prim(Prim, [u32; 3]),
    /// The first result of one of [`Code::calls`].
    Call(u32),
    /// The next result of the call before it.
    Result,
    /// Writes one of the piece's own values.
    Store(u32, u32),
    /// Writes a derivative.
    SetDerivative(Slot, u32),
    /// Adds to a derivative.
    AddDerivative(Slot, u32),
    /// Fails the sweep if the mask is true.
    Trap(u32),
}

/// A call of a Rust function.
#[derive(Clone)]
pub struct CallSite {
    /// The function.
    pub function: Arc<dyn Function>,
    /// The mask, and then each argument.
    pub args: Vec<u32>,
    /// The user's line.
    pub site: Site,
}

/// Code in SSA form, with no branches.
#[derive(Clone, Default)]
pub struct Code {
    /// The instructions, in order.
    pub instrs: Vec<Instr>,
    /// For each instruction, whether it depends on a derivative. A sweep may carry several of those side by side.
    pub is_wide: Vec<bool>,
    /// What the instructions call.
    pub calls: Vec<CallSite>,
    /// The message and the line of each trap, in order.
    pub traps: Vec<(Arc<str>, Site)>,
}

impl Code {
    pub(super) fn push(&mut self, instr: Instr) -> u32 {
        let any_wide = |args: &[u32]| args.iter().any(|&arg| self.is_wide[arg as usize]);
        self.is_wide.push(match instr {
            Instr::Derivative(_) => true,
            Instr::Prim(prim, args) => any_wide(&args[..prim.operands().len()]),
            Instr::Call(call) => any_wide(&self.calls[call as usize].args),
            Instr::Result => self.is_wide[self.is_wide.len() - 1],
            _ => false,
        });
        self.instrs.push(instr);
        self.instrs.len() as u32 - 1
    }
}

/// Turns the nodes of a graph into instructions as they are asked for.
pub(super) struct Lowering<'a> {
    graph: &'a Graph,
    /// The instruction that reads a node from a slot, for a leaf and for a value that the forward sweep has stored.
    load: &'a dyn Fn(ValueId) -> Option<Instr>,
    positions: Vec<Option<u32>>,
    pub code: Code,
}

impl<'a> Lowering<'a> {
    pub fn new(graph: &'a Graph, load: &'a dyn Fn(ValueId) -> Option<Instr>) -> Self {
        Self { graph, load, positions: vec![None; graph.len()], code: Code::default() }
    }

    /// The position of a node's value. It recurses only through the nodes of one piece, which are few.
    pub fn value(&mut self, id: ValueId) -> u32 {
        if let Some(position) = self.positions[id.index()] {
            return position;
        }
        let position = match (self.load)(id) {
            Some(load) => self.code.push(load),
            None => self.compute(id),
        };
        *self.positions[id.index()].insert(position)
    }

    fn compute(&mut self, id: ValueId) -> u32 {
        let graph = self.graph;
        match (graph.op(id), graph.args(id)) {
            (Op::Const(bits), _) => self.code.push(Instr::Const(bits)),
            (Op::Prim(prim), args) => {
                let operands = std::array::from_fn(|k| args.get(k).map_or(0, |&arg| self.value(arg)));
                self.code.push(Instr::Prim(prim, operands))
            }
            (Op::NoSmooth | Op::StopGradient, &[source]) => self.value(source),
            (Op::Call(_), _) => self.call(id),
            // The call's first result may have been loaded, with no further ones after it.
            (Op::Extra(which), &[call]) if (self.load)(call).is_some() => self.call(call) + which,
            (Op::Extra(which), &[call]) => self.value(call) + which,
            (other, _) => unreachable!("a piece has no {other:?}"),
        }
    }

    fn call(&mut self, id: ValueId) -> u32 {
        let Op::Call(function) = self.graph.op(id) else { unreachable!("a piece's rules are gone") };
        let function = self.graph.signature().functions[function as usize].clone();
        let (args, results) =
            (self.graph.args(id).iter().map(|&arg| self.value(arg)).collect(), function.results().len());
        self.code.calls.push(CallSite { function, args, site: self.graph.site(id) });
        let first = self.code.push(Instr::Call(self.code.calls.len() as u32 - 1));
        (1..results).for_each(|_| _ = self.code.push(Instr::Result));
        first
    }

    pub fn trap(&mut self, id: ValueId) {
        let Op::Trap(message) = self.graph.op(id) else { unreachable!("the node is a trap") };
        let mask = self.value(self.graph.args(id)[0]);
        // A rule's trap that depends on a seed shows as a NaN in that rule's results.
        if !self.code.is_wide[mask as usize] {
            self.code.push(Instr::Trap(mask));
            self.code
                .traps
                .push((self.graph.signature().messages[message as usize].clone(), self.graph.site(id)));
        }
    }
}
