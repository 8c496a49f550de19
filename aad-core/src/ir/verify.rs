//! Checks a graph's invariants: order, types, indices, and that each output is set exactly once.
//!
//! Debug builds run this after every pass, so it takes linear time and allocates nothing for a node.

use std::fmt;

use super::{Graph, Op, Span, Type, ValueId};

/// The first broken invariant of a graph, which is a bug in whatever built the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum GraphError {
    /// A node is malformed.
    Node { id: ValueId, op: Op, fault: &'static str },
    /// An output is not set exactly once.
    Output { index: usize, times_set: usize },
}

impl fmt::Display for GraphError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node { id, op, fault } => write!(f, "v{} ({op:?}): {fault}", id.index()),
            Self::Output { index, times_set } => write!(f, "output {index} is set {times_set} times"),
        }
    }
}

impl Graph {
    /// Checks every node.
    ///
    /// # Errors
    /// An invariant is broken.
    pub fn verify(&self) -> Result<(), GraphError> {
        // Two inputs are in one run if all the inputs from one to the other have the same type.
        let runs = self.signature().inputs.chunk_by(Type::eq).enumerate();
        let run_of_input: Vec<usize> =
            runs.flat_map(|(number, run)| run.iter().map(move |_| number)).collect();
        let mut times_set = vec![0; self.signature().outputs as usize];
        for id in self.ids() {
            let op = self.op(id);
            self.verify_node(id, &run_of_input).map_err(|fault| GraphError::Node { id, op, fault })?;
            if let Op::Output(index) = op {
                times_set[index as usize] += 1;
            }
        }
        let wrong = times_set.into_iter().enumerate().find(|&(_, times_set)| times_set != 1);
        wrong.map_or(Ok(()), |(index, times_set)| Err(GraphError::Output { index, times_set }))
    }

    fn verify_node(&self, id: ValueId, run_of_input: &[usize]) -> Result<(), &'static str> {
        for (position, &arg) in self.args(id).iter().enumerate() {
            require(arg < id, "an argument is not defined yet")?;
            require(!self.op(arg).is_effect(), "an argument defines no value")?;
            let wants_table = position == 0 && matches!(self.op(id), Op::Gather);
            let is_table = matches!(self.op(arg), Op::Table);
            require(is_table == wants_table, "only a gather reads a table, and it reads one")?;
        }
        require(self.indices_fit(id), "an index is outside the signature")?;
        require(self.types_fit(id, run_of_input), "the arguments have the wrong number or types")
    }

    fn indices_fit(&self, id: ValueId) -> bool {
        let signature = self.signature();
        let inside = |span: Span, len: usize| span.len > 0 && span.places().end <= len;
        match self.op(id) {
            Op::Const(_) | Op::Prim(_) | Op::Table | Op::Gather | Op::Extra(_) | Op::StopGradient => true,
            Op::Enter(_) | Op::Leave(_) => self.args(id).len() <= u32::BITS as usize,
            Op::NoSmooth => signature.has_marks,
            Op::Input(index) => (index as usize) < signature.inputs.len(),
            Op::Draw(slot) | Op::SkipDraw(slot) => slot < signature.draws,
            Op::Seed(index) => index < signature.seeds,
            Op::Lookup(span) => inside(span, signature.inputs.len()),
            Op::Call(function) => (function as usize) < signature.functions.len(),
            Op::Custom(rule) => (rule as usize) < signature.rules.len(),
            Op::Output(index) => index < signature.outputs,
            Op::Accumulate(index) => index < signature.sums,
            Op::Scatter(span) => inside(span, signature.sums as usize),
            Op::Trap(message) => (message as usize) < signature.messages.len(),
        }
    }

    fn types_fit(&self, id: ValueId, run_of_input: &[usize]) -> bool {
        let own = self.ty(id);
        let types = || self.args(id).iter().map(|&arg| self.ty(arg));
        let are = |wanted: &[Type]| types().eq(wanted.iter().copied());
        match self.op(id) {
            Op::Const(_) | Op::Input(_) | Op::Draw(_) | Op::Seed(_) => are(&[]),
            Op::Prim(prim) => prim.has_types(types(), own),
            Op::Table => types().len() > 0 && types().all(|ty| ty == own),
            Op::Gather => are(&[own, Type::Int]),
            Op::Lookup(span) => {
                let [first, last] = [span.at(0), span.places().end - 1];
                are(&[Type::Int])
                    && self.signature().inputs[first] == own
                    && run_of_input[first] == run_of_input[last]
            }
            Op::Call(_) | Op::Custom(_) | Op::Trap(_) => types().next() == Some(Type::Mask),
            Op::Extra(_) | Op::Output(_) => types().len() == 1,
            Op::Accumulate(_) | Op::StopGradient => are(&[Type::Real]),
            Op::Scatter(_) => are(&[Type::Int, Type::Real]),
            Op::SkipDraw(_) | Op::NoSmooth => are(&[Type::Mask]),
            Op::Enter(_) | Op::Leave(_) => types().all(|ty| ty == Type::Mask),
        }
    }
}

/// Fails with this description of a fault, unless an invariant holds.
pub(crate) fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}
