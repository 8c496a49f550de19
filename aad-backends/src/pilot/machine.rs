//! Evaluates a graph on a block of paths, and lets the caller read or change each node's values on the way.

use aad_core::ir::{Argument, Graph, Op, Prim, PrimVisitor, Scalar, Span, ValueId, Word};
use aad_core::jumps::Edge;
use rustc_hash::FxHashMap;

/// How many paths a block has.
pub(super) const LANES: usize = 32;

/// One node's value on each path.
pub(super) type Row = [Word; LANES];

/// Where each node's row is kept. A row is used again once its last reader has run, so that they stay in
/// cache.
pub(super) struct Slots {
    of_node: Vec<u32>,
    count: usize,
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

        let (mut slots, mut free) = (Self { of_node: Vec::new(), count: 0 }, Vec::new());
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

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn of_node(&self, id: ValueId) -> usize {
        self.of_node[id.index()] as usize
    }
}

/// A node that has just been computed.
pub(super) struct Visit<'a> {
    pub id: ValueId,
    pub result: &'a mut Row,
    /// Its first three arguments. The last is repeated if it has fewer.
    pub args: [&'a Row; 3],
}

impl Visit<'_> {
    /// The position on one lane of the edge that this node is.
    pub fn position(&self, edge: &Edge, lane: usize) -> f64 {
        edge.step.position_on(self.operands(lane), self.result[lane])
    }

    pub fn operands(&self, lane: usize) -> [Word; 2] {
        [self.args[0][lane], self.args[1][lane]]
    }
}

pub(super) struct Machine<'a> {
    graph: &'a Graph,
    slots: &'a Slots,
    inputs: &'a [Word],
    rows: Vec<Row>,
    outputs: Vec<Row>,
    /// The lanes on which a trap has fired or a call has failed.
    failed: Row,
    /// All the results of each call that has several.
    results: FxHashMap<ValueId, Vec<Word>>,
}

impl<'a> Machine<'a> {
    pub fn new(graph: &'a Graph, slots: &'a Slots, inputs: &'a [Word]) -> Self {
        let (rows, outputs) =
            (vec![[0; LANES]; slots.count], vec![[0; LANES]; graph.signature().outputs as usize]);
        Self { graph, slots, inputs, rows, outputs, failed: [0; LANES], results: FxHashMap::default() }
    }

    /// Runs the first `nodes` nodes. `draw` takes a lane and a slot.
    pub fn run(
        &mut self,
        nodes: usize,
        draw: impl Fn(usize, usize) -> f64,
        mut visit: impl FnMut(Visit<'_>),
    ) {
        self.failed = [0; LANES];
        for id in self.graph.ids().take(nodes) {
            let mut result = match self.graph.op(id) {
                Op::Draw(slot) => std::array::from_fn(|lane| draw(lane, slot as usize).to_word()),
                _ => self.compute(id),
            };
            visit(Visit { id, result: &mut result, args: self.args(id) });
            self.rows[self.slots.of_node(id)] = result;
        }
    }

    /// The outputs of one lane after a whole run. They are NaN if it failed.
    pub fn outputs(&self, lane: usize) -> Vec<f64> {
        let value = |row: &Row| if self.failed[lane] == 0 { f64::from_word(row[lane]) } else { f64::NAN };
        self.outputs.iter().map(value).collect()
    }

    #[inline]
    fn row(&self, id: ValueId) -> &Row {
        &self.rows[self.slots.of_node(id)]
    }

    #[inline]
    fn args(&self, id: ValueId) -> [&Row; 3] {
        let args = self.graph.args(id);
        [0, 1, 2].map(|k| self.row(args.get(k).or(args.last()).copied().unwrap_or(id)))
    }

    #[inline]
    fn compute(&mut self, id: ValueId) -> Row {
        let args = self.graph.args(id);
        match self.graph.op(id) {
            Op::Prim(prim) => return prim.dispatch(EachLane(self.args(id))),
            Op::Const(bits) => return [bits; LANES],
            Op::Input(index) => return [self.inputs[index as usize]; LANES],
            Op::Gather => {
                let (entries, index) = (self.graph.args(args[0]), self.row(args[1]));
                let span = Span { first: 0, len: entries.len() as u32 };
                return std::array::from_fn(|lane| self.row(entries[span.at(index[lane])])[lane]);
            }
            Op::Call(function) => return self.call(id, function as usize),
            Op::Custom(_) => return self.result_of_op(id, 0).expect("the node is an op"),
            Op::Extra(k) => {
                let of_call =
                    || std::array::from_fn(|lane| self.results[&args[0]][k as usize * LANES + lane]);
                return self.result_of_op(id, k as usize).unwrap_or_else(of_call);
            }
            Op::Output(index) => self.outputs[index as usize] = *self.row(args[0]),
            Op::Trap(_) => {
                self.failed = std::array::from_fn(|lane| self.failed[lane] | self.row(args[0])[lane])
            }
            Op::Table | Op::SkipDraw(_) => {}
            op @ (Op::Draw(_) | Op::Seed(_) | Op::Lookup(_) | Op::Accumulate(_) | Op::Scatter(_)) => {
                panic!("a pilot does not compute {op:?}")
            }
        }
        [0; LANES]
    }

    fn result_of_op(&self, id: ValueId, index: usize) -> Option<Row> {
        self.graph.custom(id).map(|custom| *self.row(custom.results[index]))
    }

    fn call(&mut self, id: ValueId, function: usize) -> Row {
        let (function, args) = (&self.graph.signature().functions[function], self.graph.args(id));
        let live: Row = std::array::from_fn(|lane| self.row(args[0])[lane] & !self.failed[lane]);
        let argument = |&arg: &ValueId| match self.row(arg) {
            row if row.iter().all(|&word| word == row[0]) && !self.graph.varies(arg) => {
                Argument::Same(row[0])
            }
            row => Argument::PerPath(row),
        };
        let args: Vec<Argument<'_>> = args[1..].iter().map(argument).collect();
        let mut results = vec![0; function.results().len() * LANES];
        let mut failed = self.failed;
        if function.call(Argument::PerPath(&live), &args, &mut results).is_err() {
            // The error does not say which lane is at fault, so each is tried alone.
            for lane in (0..LANES).filter(|&lane| live[lane] != 0) {
                let args: Vec<Argument<'_>> = args.iter().map(|arg| Argument::Same(arg.lane(lane))).collect();
                let mut alone = vec![0; function.results().len()];
                failed[lane] =
                    function.call(Argument::Same(live[lane]), &args, &mut alone).is_err().to_word();
                results[lane..].iter_mut().step_by(LANES).zip(alone).for_each(|(to, from)| *to = from);
            }
        }
        self.failed = failed;
        let first = std::array::from_fn(|lane| results[lane]);
        if results.len() > LANES {
            self.results.insert(id, results);
        }
        first
    }
}

struct EachLane<'a>([&'a Row; 3]);

impl PrimVisitor for EachLane<'_> {
    type Output = Row;

    fn visit<const INDEX: usize>(self) -> Row {
        let [a, b, c] = self.0;
        std::array::from_fn(|lane| Prim::ALL[INDEX].eval([a[lane], b[lane], c[lane]]))
    }
}
