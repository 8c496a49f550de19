//! What equal pieces share: a small graph, and the code of each sweep through it.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::code::{Code, Instr, Lowering, Slot};
use crate::autodiff::{self, without_rules};
use crate::ir::{Builder, Graph, Op, ValueId};
use crate::passes::{Rewrite, live_nodes, with_outputs};
use crate::{Error, Site};

/// A sweep through draw-free work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Computes the values.
    Value,
    /// Carries adjoints from the last piece to the first.
    Reverse,
    /// Carries tangents from the first piece to the last.
    Tangent,
}

/// The code of some pieces. Its graph has an input for each column that it reads, and an output for each slot that it owns.
#[derive(Default)]
pub struct Routine {
    /// How many columns a piece has.
    pub columns: usize,
    /// How many slots a piece owns.
    pub owned: usize,
    /// The lines for its last columns, whose adjoints gain where an infinite slope is taken as 0.
    pub(super) infinite_slopes: Vec<Site>,
    graph: Graph,
    /// For each input, whether it has a derivative.
    active: Vec<bool>,
    /// The outputs that have derivatives, ascending.
    seeded: Vec<u32>,
    value: Code,
    reverse: Code,
    tangent: OnceLock<Option<Code>>,
}

impl Routine {
    /// A routine with no code, for a piece that the caller runs.
    pub(super) fn special(columns: usize, owned: usize) -> Self {
        Self { columns, owned, tangent: Some(Code::default()).into(), ..Self::default() }
    }

    pub(super) fn new(graph: Graph, active: Vec<bool>, seeded: Vec<u32>) -> Result<Self, Error> {
        let (columns, owned) = (active.len(), graph.signature().outputs as usize);
        let mut routine =
            Self { columns, owned, value: value_code(&graph), graph, active, seeded, ..Self::default() };
        if !routine.seeded.is_empty() {
            let gradient = autodiff::gradient(&routine.seeded_part(), &routine.active)?;
            routine.reverse = routine.derivative_code(&gradient.graph);
            let zero = routine.reverse.push(Instr::Const(0));
            for &own in &routine.seeded {
                routine.reverse.push(Instr::SetDerivative(Slot::Own(own), zero));
            }
            routine.columns += gradient.infinite_slopes.len();
            routine.infinite_slopes = gradient.infinite_slopes;
        }
        Ok(routine)
    }

    /// The code of a sweep. Tangents are compiled on first use, and have none if an op's rule cannot give them.
    pub fn code(&self, mode: Mode) -> Option<&Code> {
        let tangent =
            || Some(self.derivative_code(&autodiff::tangent(&self.seeded_part(), &self.active).ok()?));
        match mode {
            Mode::Value => Some(&self.value),
            Mode::Reverse => Some(&self.reverse),
            Mode::Tangent => self.tangent.get_or_init(tangent).as_ref(),
        }
    }

    fn seeded_part(&self) -> Graph {
        with_outputs(&self.graph, |output| self.seeded.contains(&output))
    }

    /// The code for the gradient or the tangents of [`Self::seeded_part`].
    ///
    /// That graph computes the values again. It is added to the routine's own, so that elimination of common
    /// subexpressions finds which of them the forward sweep has stored.
    fn derivative_code(&self, derivative: &Graph) -> Code {
        let (values, derivative) = (without_rules(&self.graph), without_rules(derivative));
        let mut stored = FxHashMap::default();
        let mut first = Rewrite::onto(&values, Builder::new(derivative.signature().clone()));
        values.ids().for_each(|id| match values.op(id) {
            Op::Output(own) => _ = stored.insert(first.args(id)[0], own),
            _ => first.copy(id),
        });
        let first_new = first.new.graph().len();
        let mut second = Rewrite::onto(&derivative, first.new);
        derivative.ids().for_each(|id| second.copy(id));
        let both = second.new.finish();

        let (inputs, seeds) = (self.active.len() as u32, self.seeded.len() as u32);
        let load = |id| match both.op(id) {
            Op::Input(column) if column < inputs => Some(Instr::Value(Slot::Column(column))),
            Op::Input(column) => Some(Instr::Derivative(Slot::Column(column - inputs))),
            Op::Seed(seed) => Some(Instr::Derivative(Slot::Own(self.seeded[seed as usize]))),
            _ => stored.get(&id).map(|&own| Instr::Value(Slot::Own(own))),
        };
        let write = |op, value| match op {
            Op::Accumulate(column) => Some(Instr::AddDerivative(Slot::Column(column), value)),
            Op::Output(output) => {
                Some(Instr::SetDerivative(Slot::Own(self.seeded[output.checked_sub(seeds)? as usize]), value))
            }
            _ => None,
        };
        lower(&both, first_new, &load, write)
    }
}

fn value_code(graph: &Graph) -> Code {
    let graph = without_rules(graph);
    let load = |id| {
        if let Op::Input(column) = graph.op(id) { Some(Instr::Value(Slot::Column(column))) } else { None }
    };
    lower(
        &graph,
        0,
        &load,
        |op, value| if let Op::Output(own) = op { Some(Instr::Store(own, value)) } else { None },
    )
}

/// The code for the nodes from `first` on, with any earlier ones that those need. `write` gives an effect's instruction.
///
/// Loads come at their first use and writes as soon as their value is known, so that few values are live at once.
fn lower(
    graph: &Graph,
    first: usize,
    load: &dyn Fn(ValueId) -> Option<Instr>,
    write: impl Fn(Op, u32) -> Option<Instr>,
) -> Code {
    let live = live_nodes(graph, |op| matches!(op, Op::Trap(_)) || write(op, 0).is_some());
    let mut nodes: Vec<ValueId> =
        graph.ids().skip(first).filter(|&id| live[id.index()] && !graph.op(id).is_leaf()).collect();
    nodes.sort_by_key(|&id| if write(graph.op(id), 0).is_some() { graph.args(id)[0] } else { id });
    let mut lowering = Lowering::new(graph, load);
    for id in nodes {
        match graph.op(id) {
            Op::Trap(_) => lowering.trap(id),
            op if op.is_effect() => {
                let value = lowering.value(graph.args(id)[0]);
                write(op, value).into_iter().for_each(|instr| _ = lowering.code.push(instr));
            }
            _ => _ = lowering.value(id),
        }
    }
    lowering.code
}
