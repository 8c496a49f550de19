//! Evaluates a graph on a block of paths, and lets the caller read or change each node's values on the way.

use aad_core::ir::eval::Evaluator;
use aad_core::ir::{Graph, Op, Scalar, ValueId, Word};

/// How many paths a block has.
pub(super) const LANES: usize = 32;

/// One node's value on each path.
pub(super) type Row = [Word; LANES];

/// The slot that holds each node's row. A slot is reused once its last reader has run, so rows stay in cache.
pub(super) struct Slots {
    of_node: Vec<u32>,
    pub count: usize,
}

impl Slots {
    pub fn of(graph: &Graph) -> Self {
        // A gather reads its table's entries, and a further result its call's or its op's arguments.
        let reads = |id: ValueId| {
            let args = graph.args(id);
            let is_indirect = matches!(graph.op(id), Op::Gather | Op::Extra(_));
            args.iter().chain(if is_indirect { graph.args(args[0]) } else { &[] })
        };
        let mut last_reader: Vec<Option<ValueId>> = vec![None; graph.len()];
        graph.ids().for_each(|id| reads(id).for_each(|arg| last_reader[arg.index()] = Some(id)));

        let mut slots = Self { of_node: Vec::new(), count: 0 };
        let mut free = Vec::new();
        for id in graph.ids() {
            let slot = free.pop().unwrap_or(slots.count as u32);
            slots.count = slots.count.max(slot as usize + 1);
            slots.of_node.push(slot);
            for arg in reads(id) {
                if last_reader[arg.index()].take_if(|reader| *reader == id).is_some() {
                    free.push(slots.of_node[arg.index()]);
                }
            }
            if last_reader[id.index()].is_none() {
                free.push(slot);
            }
        }
        slots
    }

    pub fn of_node(&self, id: ValueId) -> usize {
        self.of_node[id.index()] as usize
    }
}

/// A node that has just been computed.
pub(super) struct Visit<'a> {
    pub id: ValueId,
    pub result: &'a mut Row,
    /// The node's first three arguments. The last is repeated if it has fewer.
    pub args: [&'a Row; 3],
}

impl Visit<'_> {
    pub fn operands(&self, lane: usize) -> [Word; 2] {
        [self.args[0][lane], self.args[1][lane]]
    }
}

/// An evaluator, with the rows that hold its live values.
pub(super) struct Machine<'a> {
    graph: &'a Graph,
    slots: &'a Slots,
    rows: Vec<Row>,
    evaluator: Evaluator<'a, LANES>,
}

impl<'a> Machine<'a> {
    pub fn new(graph: &'a Graph, slots: &'a Slots, inputs: &'a [Word]) -> Self {
        Self {
            graph,
            slots,
            rows: vec![[0; LANES]; slots.count],
            evaluator: Evaluator::new(graph, inputs, &[]),
        }
    }

    /// Runs the first `nodes` nodes. `draw` takes a lane and the number of a draw.
    pub fn run(
        &mut self,
        nodes: usize,
        draw: impl Fn(usize, usize) -> f64,
        mut visit: impl FnMut(Visit<'_>),
    ) {
        self.evaluator.failed = [0; LANES];
        for id in self.graph.ids().take(nodes) {
            let row = |id| &self.rows[self.slots.of_node(id)];
            let mut result = self.evaluator.compute(id, row, &draw);
            let args = self.graph.args(id);
            let args = [0, 1, 2].map(|k| row(args.get(k).or(args.last()).copied().unwrap_or(id)));
            visit(Visit { id, result: &mut result, args });
            self.rows[self.slots.of_node(id)] = result;
        }
    }

    /// The outputs of one lane after a whole run. They are NaN if it failed.
    pub fn outputs(&self, lane: usize) -> Vec<f64> {
        let Evaluator { outputs, failed, .. } = &self.evaluator;
        outputs
            .iter()
            .map(|row| if failed[lane] == 0 { f64::from_word(row[lane]) } else { f64::NAN })
            .collect()
    }
}
