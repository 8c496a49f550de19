//! Works out which nodes have nothing to do if a mask has one value on every path.
//!
//! The work is in proportion to those nodes and not to the graph, since a graph may have a mask for every few nodes.

use crate::ir::{Graph, Op, Prim, ValueId};

/// A mask, with a value that it may have on every path of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Literal {
    pub mask: ValueId,
    pub value: bool,
}

impl Literal {
    /// The literal for a mask, which looks through a negation.
    pub fn new(graph: &Graph, mask: ValueId, value: bool) -> Self {
        match graph.op(mask) {
            Op::Prim(Prim::Not) => Self::new(graph, graph.args(mask)[0], !value),
            _ => Self { mask, value },
        }
    }
}

/// The consequences of one assumption at a time.
pub(super) struct Assumption<'a> {
    graph: &'a Graph,
    /// The nodes that read each node, in order and end to end, and where each node's list starts.
    readers: Vec<ValueId>,
    first_readers: Vec<u32>,
    states: Vec<State>,
    /// The nodes whose states differ from the default.
    touched: Vec<ValueId>,
}

#[derive(Clone, Copy, Default)]
struct State {
    is_touched: bool,
    /// The value of a mask that is settled.
    settled: Option<bool>,
    /// Whether the node has become a constant, a copy of one argument, or an effect that does nothing.
    is_trivial: bool,
    is_dead: bool,
    /// How many of the reads of this node no longer matter.
    dropped_reads: u32,
}

impl<'a> Assumption<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut first_readers = vec![0_u32; graph.len() + 1];
        graph.ids().flat_map(|id| graph.args(id)).for_each(|arg| first_readers[arg.index()] += 1);
        let mut total = 0;
        for count in &mut first_readers {
            total += *count;
            *count = total;
        }
        let mut readers = Vec::from_iter(graph.ids().take(1)).repeat(total as usize);
        for id in graph.ids().rev() {
            for arg in graph.args(id) {
                first_readers[arg.index()] -= 1;
                readers[first_readers[arg.index()] as usize] = id;
            }
        }
        Self {
            graph,
            readers,
            first_readers,
            states: vec![State::default(); graph.len()],
            touched: Vec::new(),
        }
    }

    /// The nodes that read this one, in order.
    pub fn readers(&self, id: ValueId) -> &[ValueId] {
        &self.readers[self.first_readers[id.index()] as usize..self.first_readers[id.index() + 1] as usize]
    }

    /// Assumes the literals in place of the last ones. Returns the nodes from `start` on that are then dead or trivial, in
    /// order, or `None` if finding them would touch more than `limit` nodes.
    ///
    /// `settles(mask, result)` says whether to go on from a settled mask to a conjunction or a disjunction that it settles.
    pub fn assume(
        &mut self,
        literals: &[Literal],
        start: usize,
        limit: usize,
        settles: impl Fn(ValueId, Literal) -> bool,
    ) -> Option<Vec<ValueId>> {
        for id in self.touched.drain(..) {
            self.states[id.index()] = State::default();
        }
        let trivial = self.settle(literals, limit, settles)?;
        let mut idle = trivial.clone();
        let mut dropped = Vec::new();
        for id in trivial {
            let kept = self.kept_argument(id);
            dropped.extend(
                self.graph.args(id).iter().enumerate().filter(|&(k, _)| Some(k) != kept).map(|(_, arg)| arg),
            );
        }
        while let Some(id) = dropped.pop().filter(|_| self.touched.len() <= limit) {
            let reads = self.readers(id).len() as u32;
            let state = self.touch(id);
            state.dropped_reads += 1;
            let State { is_trivial, dropped_reads, .. } = *state;
            // A call that is made may fail, and the plain function would fail with it. A custom rule may make calls too.
            let must_run = matches!(self.graph.op(id), Op::Call(_) | Op::Custom(_))
                && self.settled(self.graph.args(id)[0]) != Some(false);
            if dropped_reads < reads || id.index() < start || must_run {
                continue;
            }
            self.states[id.index()].is_dead = true;
            if is_trivial {
                dropped.extend(self.kept_argument(id).map(|k| self.graph.args(id)[k]));
            } else {
                dropped.extend(self.graph.args(id));
                idle.push(id);
            }
        }
        idle.retain(|&id| id.index() >= start && !matches!(self.graph.op(id), Op::Const(_) | Op::Input(_)));
        idle.sort_unstable();
        (self.touched.len() <= limit).then_some(idle)
    }

    /// How many nodes the last assumption touched.
    pub fn effort(&self) -> usize {
        self.touched.len()
    }

    pub fn settled(&self, id: ValueId) -> Option<bool> {
        self.states[id.index()].settled
    }

    /// Whether nothing that matters reads the node.
    pub fn is_dead(&self, id: ValueId) -> bool {
        self.states[id.index()].is_dead
    }

    /// Settles the masks that follow from the literals, and returns the nodes that those make trivial.
    fn settle(
        &mut self,
        literals: &[Literal],
        limit: usize,
        settles: impl Fn(ValueId, Literal) -> bool,
    ) -> Option<Vec<ValueId>> {
        let mut trivial = Vec::new();
        let mut pending = literals.to_vec();
        literals.iter().for_each(|literal| self.touch(literal.mask).settled = Some(literal.value));
        while let Some(Literal { mask, value }) = pending.pop() {
            for place in 0..self.readers(mask).len() {
                let reader = self.readers(mask)[place];
                let args = self.graph.args(reader);
                let result = match (self.graph.op(reader), value) {
                    (Op::Prim(Prim::Not), _) => Some(!value),
                    (Op::Prim(Prim::And), false) | (Op::Prim(Prim::Or), true) => {
                        if !settles(mask, Literal { mask: reader, value }) {
                            continue;
                        }
                        Some(value)
                    }
                    (Op::Prim(Prim::And | Prim::Or), _) => {
                        args.iter().all(|&arg| self.settled(arg) == Some(value)).then_some(value)
                    }
                    (Op::Prim(Prim::Select), _) | (Op::Trap(_) | Op::Call(_), false) if args[0] == mask => {
                        None
                    }
                    _ => continue,
                };
                let state = self.touch(reader);
                if !std::mem::replace(&mut state.is_trivial, true) {
                    trivial.push(reader);
                }
                if let (None, Some(value)) = (state.settled, result) {
                    state.settled = result;
                    pending.push(Literal { mask: reader, value });
                }
            }
            if self.touched.len() > limit {
                return None;
            }
        }
        Some(trivial)
    }

    /// The position of the one argument that a trivial node still reads, if there is one.
    fn kept_argument(&self, id: ValueId) -> Option<usize> {
        let args = self.graph.args(id);
        match (self.graph.op(id), self.settled(id)) {
            (Op::Prim(Prim::Select), _) => Some(if self.settled(args[0])? { 1 } else { 2 }),
            (Op::Prim(prim @ (Prim::And | Prim::Or)), None) => {
                Some(usize::from(self.settled(args[0]) == Some(prim == Prim::And)))
            }
            _ => None,
        }
    }

    fn touch(&mut self, id: ValueId) -> &mut State {
        let state = &mut self.states[id.index()];
        if !std::mem::replace(&mut state.is_touched, true) {
            self.touched.push(id);
        }
        state
    }
}
