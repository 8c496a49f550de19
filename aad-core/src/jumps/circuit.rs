//! Reduces a payoff to its choices: which tests decide which values, with all arithmetic left out.
//!
//! A graph computes both arms of every `if`, and goes on after a `return`. So most of the comparisons that change
//! between two paths change nothing, as on the dates after a knock-out. The circuit tells those from the rest.

use rustc_hash::FxHashMap;

use super::edges::{classifies, reaching_outputs};
use super::{Edge, Edges, Role, Step, feeds};
use crate::ir::{Algebra, Builder, Graph, Op, Prim, Type, ValueId};
use crate::passes::{Rewrite, simplify};

/// How a test's outcome is read from the real that the probe gives for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// The real is the position of a comparison, and its sign bit is clear where the outcome is true.
    Sign,
    /// The same for a test of equality, whose position touches 0 without passing through it.
    Equality,
    /// The real is the position of a rounding, and the outcome is its floor.
    Floor,
    /// The real is 1 or -1 for a mask that has no position.
    Flag,
    /// The real is an integer that has no position.
    Integer,
}

/// A mask or a rounding whose outcome the probe reports.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    /// How its outcome is read.
    pub reading: Reading,
    /// Its place among the edges, if a draw moves it by slopes.
    pub edge: Option<usize>,
    /// Whether it can change only because an earlier test has.
    pub is_derived: bool,
}

/// One part of a circuit. Its arguments are the numbers of earlier gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Gate {
    /// A value that depends on no test. If it is known, it is a true mask, or else a false one or the number 0.
    Fixed(Option<bool>),
    /// The test with this number. Only one that has a value is a mask; the others are roundings and signs.
    Test {
        test: u32,
        operand: u32,
        has_value: bool,
    },
    /// Any function of two values.
    Join(u32, u32),
    /// A conjunction or a product, which is false or 0 if either argument is.
    And(u32, u32),
    Or(u32, u32),
    Not(u32),
    Select {
        mask: u32,
        yes: u32,
        no: u32,
    },
}

/// The gate of a value that depends on no test, and of which nothing is known.
const SMOOTH: u32 = 0;
const FALSE: u32 = 1;
const TRUE: u32 = 2;

/// The tests of a payoff, and how they reach its outputs.
#[derive(Clone, Debug, Default)]
pub struct Circuit {
    /// In the order in which a path meets them.
    pub tests: Vec<Test>,
    /// Each comes after its arguments.
    pub gates: Vec<Gate>,
    /// The gate of each output.
    pub outputs: Vec<u32>,
}

impl Circuit {
    /// The circuit of an exposed graph, and its probe: the same graph with a further output for each test.
    pub fn of(graph: &Graph, edges: &Edges) -> (Self, Graph) {
        let reaches = reaching_outputs(graph);
        let mut tracer = Tracer {
            circuit: Self {
                gates: [None, Some(false), Some(true)].map(Gate::Fixed).into(),
                outputs: vec![SMOOTH; graph.signature().outputs as usize],
                ..Self::default()
            },
            has_value: vec![false, true, true],
            numbers: FxHashMap::default(),
            of_node: vec![None; graph.len()],
        };
        let mut edges = edges.all.iter().enumerate().peekable();
        let mut probe = Rewrite::new(graph);
        probe.each(|probe, id| {
            probe.copy(id);
            let edge = edges.next_if(|(_, edge)| edge.node == id);
            if let Op::Output(index) = graph.op(id) {
                tracer.circuit.outputs[index as usize] = tracer.gate_of(probe, graph.args(id)[0]);
            } else if reaches[id.index()] && graph.varies(id) {
                let edge = edge.filter(|(_, edge)| matches!(edge.role, Role::Boundary | Role::Fixed));
                tracer.of_node[id.index()] = Some(tracer.trace(probe, id, edge));
            }
        });
        (tracer.circuit, simplify(&probe.new.finish()))
    }
}

struct Tracer {
    circuit: Circuit,
    /// For each gate, whether it can be known to be true, false or 0.
    has_value: Vec<bool>,
    numbers: FxHashMap<Gate, u32>,
    of_node: Vec<Option<u32>>,
}

impl Tracer {
    /// The gate of a node that varies.
    fn trace(&mut self, probe: &mut Rewrite<'_>, id: ValueId, edge: Option<(usize, &Edge)>) -> u32 {
        let graph = probe.old;
        let args: Vec<u32> = feeds(graph, id).iter().map(|&arg| self.gate_of(probe, arg)).collect();
        let has_value = |gate: u32| self.has_value[gate as usize];
        match (graph.op(id), &args[..]) {
            (Op::Prim(Prim::And), &[a, b]) => self.add(Gate::And(a, b), true),
            (Op::Prim(Prim::Or), &[a, b]) => self.add(Gate::Or(a, b), true),
            (Op::Prim(Prim::Not), &[a]) if has_value(a) => self.add(Gate::Not(a), true),
            (Op::Prim(Prim::Mul | Prim::Chain), &[a, b]) if has_value(a) || has_value(b) => {
                self.add(Gate::And(a, b), true)
            }
            (Op::Prim(Prim::Select), &[mask, yes, no]) if has_value(mask) => {
                self.add(Gate::Select { mask, yes, no }, has_value(yes) || has_value(no))
            }
            (op, _) => {
                let operand = args.into_iter().fold(SMOOTH, |joined, arg| self.join(joined, arg));
                if op == Op::Prim(Prim::Not) || classifies(graph, id) {
                    return operand;
                }
                self.test(probe, id, edge, operand).unwrap_or(operand)
            }
        }
    }

    /// The gate of an argument. A draw-free mask becomes a test when it is first read, since the market decides it.
    fn gate_of(&mut self, probe: &mut Rewrite<'_>, id: ValueId) -> u32 {
        let graph = probe.old;
        let gate = self.of_node[id.index()].unwrap_or_else(|| match (graph.as_const(id), graph.ty(id)) {
            (Some(0), _) => FALSE,
            (Some(_), Type::Mask) => TRUE,
            (None, Type::Mask) if graph.op(id) != Op::Table => {
                self.test(probe, id, None, SMOOTH).unwrap_or(SMOOTH)
            }
            _ => SMOOTH,
        });
        *self.of_node[id.index()].insert(gate)
    }

    /// Adds a node to the tests, unless it is plain arithmetic.
    fn test(
        &mut self,
        probe: &mut Rewrite<'_>,
        id: ValueId,
        edge: Option<(usize, &Edge)>,
        operand: u32,
    ) -> Option<u32> {
        let graph = probe.old;
        // The graph does not show why such a result changes.
        let is_hidden = graph.varies(id)
            && matches!(graph.op(id), Op::NoSmooth | Op::Call(_) | Op::Custom(_) | Op::Extra(_));
        let is_mask = graph.ty(id) == Type::Mask && graph.op(id) != Op::Table;
        let step = edge.map(|(_, edge)| edge.step).filter(|step| !matches!(step, Step::Opaque(_)));
        let reading = match step {
            Some(Step::Stairs(_)) => Reading::Floor,
            Some(step) if step.is_equality() => Reading::Equality,
            Some(_) => Reading::Sign,
            None if is_mask => Reading::Flag,
            None if is_hidden && graph.ty(id) == Type::Int => Reading::Integer,
            None => return None,
        };
        let (value, args) = (probe.value(id), probe.args(id));
        let ir = &mut probe.new;
        let position = match step {
            Some(step) => step.position(ir, [args[0], args[args.len() - 1]]),
            None if is_mask => ir.real(1.0),
            None => ir.apply(Prim::ToReal, &[value]),
        };
        let reported = if is_mask { signed(ir, position, value) } else { position };
        ir.new_output(reported);

        let test = self.circuit.tests.len() as u32;
        let is_derived = edge.is_none() && !is_hidden;
        self.circuit.tests.push(Test { reading, edge: edge.map(|(place, _)| place), is_derived });
        Some(self.add(Gate::Test { test, operand, has_value: is_mask }, is_mask))
    }

    /// The gate of any function of these two. Nothing is known of its value.
    fn join(&mut self, a: u32, b: u32) -> u32 {
        let [low, high] = [a.min(b), a.max(b)].map(|gate| if gate <= TRUE { SMOOTH } else { gate });
        let is_part = matches!(self.circuit.gates[high as usize], Gate::Join(x, y) if x == low || y == low);
        match low {
            _ if is_part => high,
            _ if low != SMOOTH && low != high => self.add(Gate::Join(low, high), false),
            _ if self.has_value[high as usize] => self.add(Gate::Join(SMOOTH, high), false),
            _ => high,
        }
    }

    fn add(&mut self, gate: Gate, has_value: bool) -> u32 {
        *self.numbers.entry(gate).or_insert_with(|| {
            self.circuit.gates.push(gate);
            self.has_value.push(has_value);
            self.circuit.gates.len() as u32 - 1
        })
    }
}

/// A position whose sign bit is the mask's own outcome, even at a tie or a NaN.
fn signed(ir: &mut Builder, position: ValueId, mask: ValueId) -> ValueId {
    let size = ir.apply(Prim::Abs, &[position]);
    let negative = ir.neg(size);
    ir.select(mask, size, negative)
}
