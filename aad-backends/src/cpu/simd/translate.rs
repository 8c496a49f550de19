//! Turns templates into ops.
//!
//! A value leaves the accumulator for memory only if it is read again later. It is then read from its tape row
//! if it has one, and otherwise from a scratch row, which is reused once the value is dead.

use aad_core::ir::Word;
use aad_core::program::Template;

use super::code::{Base, Opcode, Operand, VmOp};
use super::loops::RowLoop;
use super::nodes::{Kind, Node, NodeId, nodes_of};
use super::schedule::{Readers, readers_of, schedule};
use crate::vector::isa::VectorType;

/// The ops of every template, and what they refer to.
#[derive(Default)]
pub(super) struct Bytecode {
    pub ops: Vec<VmOp>,
    pub loops: Vec<(RowLoop, u32)>,
    pub constants: Vec<Word>,
    pub scratch_rows: usize,
}

impl Bytecode {
    /// Adds the ops that compute a template.
    pub fn translate(&mut self, template: &Template, vectors: VectorType) {
        let nodes = nodes_of(template, vectors, &mut self.constants);
        let readers = readers_of(&nodes);
        let mut translator = Translator {
            bytecode: self,
            nodes: &nodes,
            readers: &readers,
            places: nodes.iter().map(Node::leaf).collect(),
            reads_left: readers.iter().map(|readers| readers.len()).collect(),
            acc: None,
            free_rows: Vec::new(),
            rows: 0,
        };
        schedule(&nodes, &readers).into_iter().for_each(|id| translator.node(id));
        self.scratch_rows = translator.rows.max(self.scratch_rows);
    }

    pub fn push(&mut self, code: Opcode, operand: Operand) {
        self.ops.push(VmOp { operand, code, negated: false });
    }
}

struct Translator<'a> {
    bytecode: &'a mut Bytecode,
    nodes: &'a [Node],
    readers: &'a Readers,
    /// Where each value is in memory, if it is.
    places: Vec<Option<Operand>>,
    reads_left: Vec<usize>,
    /// The value in the accumulator.
    acc: Option<NodeId>,
    free_rows: Vec<Operand>,
    /// How many scratch rows this template has used.
    rows: usize,
}

impl Translator<'_> {
    fn node(&mut self, id: NodeId) {
        let Node { kind, ref args } = self.nodes[id];
        match kind {
            Kind::Leaf(_) => unreachable!("a leaf is not scheduled"),
            Kind::Draw(draw) => self.compute(id, Opcode::LoadDraw, draw),
            Kind::Unary(code) => {
                self.take(args[0]);
                self.compute(id, code, Operand::number(0));
            }
            Kind::Binary(prim) => {
                let (swapped, other) = self.take_either(args[0], args[1]);
                let codes = Opcode::of_binary(prim, swapped).expect("a binary node has opcodes");
                self.compute(id, codes[usize::from(other.base.holds_words())], other);
            }
            Kind::Select => self.select(id, args[0], args[1], args[2]),
            Kind::Nested(codes) => {
                let (a, b) = (self.read(args[1]), self.read(args[2]));
                self.compute_with_two(id, codes[usize::from(b.base.holds_words())], args[0], [a, b]);
            }
            Kind::Loop(run, len) => {
                self.save();
                let out = self.tape_row(id).unwrap_or_else(|| self.scratch_row());
                self.places[id] = Some(out);
                self.run_loop((run, len), out, args);
            }
            Kind::Scatter(run, len, sums) => {
                self.save();
                self.run_loop((run, len), sums, args);
            }
            Kind::Store(row) => self.store(row, args[0]),
            Kind::Sum { sum, negated } => self.add_to_sum(sum, negated, args),
        }
        args.iter().for_each(|&arg| self.release(arg));
    }

    fn select(&mut self, id: NodeId, mask: NodeId, yes: NodeId, no: NodeId) {
        let (yes, no) = (self.read(yes), self.read(no));
        let code = match (yes.base.holds_words(), no.base.holds_words()) {
            (false, false) => Opcode::SelectRowRow,
            (false, true) => Opcode::SelectRowWord,
            (true, false) => Opcode::SelectWordRow,
            (true, true) => Opcode::SelectWordWord,
        };
        self.compute_with_two(id, code, mask, [yes, no]);
    }

    fn compute_with_two(&mut self, id: NodeId, code: Opcode, taken: NodeId, [first, second]: [Operand; 2]) {
        self.take(taken);
        self.compute(id, code, first);
        self.bytecode.push(code, second);
    }

    fn store(&mut self, row: Operand, value: NodeId) {
        if self.places[value] == Some(row) {
            self.reads_left[value] -= 1;
            return;
        }
        self.take(value);
        self.bytecode.push(Opcode::Store, row);
        self.places[value].get_or_insert(row);
    }

    fn add_to_sum(&mut self, sum: Operand, negated: bool, args: &[NodeId]) {
        let &[seed, partial] = args else {
            self.take(args[0]);
            return self.bytecode.ops.push(VmOp { operand: sum, code: Opcode::Sum, negated });
        };
        let (swapped, other) = self.take_either(seed, partial);
        let code = match (swapped, other.base.holds_words()) {
            (false, false) => Opcode::SumChainRow,
            (false, true) => Opcode::SumChainWord,
            (true, false) => Opcode::SumRowChain,
            (true, true) => unreachable!("the seed of a sum's term is a row"),
        };
        self.bytecode.ops.extend([sum, other].map(|operand| VmOp { operand, code, negated }));
    }

    fn run_loop(&mut self, run: (RowLoop, u32), out: Operand, args: &[NodeId]) {
        let mut operands = [out; 4];
        for (operand, &arg) in operands[1..].iter_mut().zip(args) {
            *operand = self.read(arg);
        }
        self.bytecode.push(Opcode::Loop, Operand::number(self.bytecode.loops.len()));
        self.bytecode.loops.push(run);
        operands.into_iter().for_each(|operand| self.bytecode.push(Opcode::Loop, operand));
        self.acc = None;
    }

    /// The tape row that a value is stored to.
    fn tape_row(&self, id: NodeId) -> Option<Operand> {
        self.readers[id].iter().find_map(|&reader| match self.nodes[reader].kind {
            Kind::Store(row) => Some(row),
            _ => None,
        })
    }

    /// Puts one of two values in the accumulator. Returns whether it was the second, and where the other is.
    fn take_either(&mut self, a: NodeId, b: NodeId) -> (bool, Operand) {
        let is_word = |id: NodeId| self.places[id].is_some_and(|place| place.base.holds_words());
        let swapped = self.acc != Some(a) && (self.acc == Some(b) || is_word(a));
        let (taken, other) = if swapped { (b, a) } else { (a, b) };
        let other = self.read(other);
        self.take(taken);
        (swapped, other)
    }

    /// Brings a value into the accumulator, and counts that as one of its reads.
    fn take(&mut self, id: NodeId) {
        if self.acc != Some(id) {
            let place = self.places[id].expect("a live value is in memory or in the accumulator");
            self.compute(
                id,
                if place.base.holds_words() { Opcode::LoadWord } else { Opcode::LoadRow },
                place,
            );
        }
        self.reads_left[id] -= 1;
    }

    /// Returns where a value is in memory, storing it first if need be, and counts that as one of its reads.
    fn read(&mut self, id: NodeId) -> Operand {
        if self.acc == Some(id) {
            self.save();
        }
        self.reads_left[id] -= 1;
        self.places[id].expect("a live value is in memory or in the accumulator")
    }

    /// Adds an op that overwrites the accumulator with this value.
    fn compute(&mut self, id: NodeId, code: Opcode, operand: Operand) {
        self.save();
        self.bytecode.push(code, operand);
        self.acc = Some(id);
    }

    /// Stores the accumulator, if it is the only copy of a value that is still needed.
    fn save(&mut self) {
        if let Some(id) = self.acc.filter(|&id| self.reads_left[id] > 0 && self.places[id].is_none()) {
            let row = self.scratch_row();
            self.bytecode.push(Opcode::Store, row);
            self.places[id] = Some(row);
        }
    }

    fn release(&mut self, id: NodeId) {
        if self.reads_left[id] == 0 {
            self.free_rows.extend(self.places[id].take_if(|place| place.base == Base::Scratch));
        }
    }

    fn scratch_row(&mut self) -> Operand {
        self.free_rows.pop().unwrap_or_else(|| {
            self.rows += 1;
            Operand::fixed(Base::Scratch, self.rows - 1)
        })
    }
}
