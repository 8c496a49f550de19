//! The attributes of an `if`, as they stand in a recorded graph.
//!
//! A mark is a call that gives back its mask, so every pass and the evaluator take it as they find it.

use std::sync::{Arc, LazyLock};

use crate::ir::{Algebra, Argument, Builder, Function, Graph, Op, Type, ValueId, Word};
use crate::passes::simplify;

/// What the user says about a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// `#[aad(no_smooth)]`.
    Exact,
    /// `#[aad(width = w)]`, with the half-width.
    Width(ValueId),
}

struct Identity(&'static str);

static EXACT: LazyLock<Arc<dyn Function>> = LazyLock::new(|| Arc::new(Identity("no_smooth")));
static WIDTH: LazyLock<Arc<dyn Function>> = LazyLock::new(|| Arc::new(Identity("width")));

impl Mark {
    /// The same mask, with this mark on it.
    pub fn put_on(self, ir: &mut Builder, mask: ValueId) -> ValueId {
        if ir.graph().as_const(mask).is_some() {
            return mask;
        }
        let always = ir.mask(true);
        match self {
            Self::Exact => ir.call(&EXACT, always, &[mask])[0],
            Self::Width(width) => ir.call(&WIDTH, always, &[mask, width])[0],
        }
    }

    /// The mark that a node is, and the mask that it is on.
    pub fn of(graph: &Graph, id: ValueId) -> Option<(Self, ValueId)> {
        let Op::Call(function) = graph.op(id) else { return None };
        let function = &graph.signature().functions[function as usize];
        match *graph.args(id) {
            [_, mask] if Arc::ptr_eq(function, &EXACT) => Some((Self::Exact, mask)),
            [_, mask, width] if Arc::ptr_eq(function, &WIDTH) => Some((Self::Width(width), mask)),
            _ => None,
        }
    }
}

/// The simplified graph with each mark replaced by its mask, if it has any marks.
pub fn without_marks(graph: &Graph) -> Option<Graph> {
    let is_mark = |function| Arc::ptr_eq(function, &EXACT) || Arc::ptr_eq(function, &WIDTH);
    if !graph.signature().functions.iter().any(is_mark) {
        return None;
    }
    let mut ir = Builder::new(graph.signature().clone());
    let mut moved: Vec<Option<ValueId>> = Vec::with_capacity(graph.len());
    for segment in graph.segments() {
        ir.start_segment();
        for id in segment {
            let args: Vec<ValueId> = graph.args(id).iter().filter_map(|arg| moved[arg.index()]).collect();
            moved.push(if Mark::of(graph, id).is_some() { Some(args[1]) } else { ir.copy(graph, id, &args) });
        }
    }
    Some(simplify(&ir.finish()))
}

impl Function for Identity {
    fn name(&self) -> &str {
        self.0
    }

    fn results(&self) -> &[Type] {
        &[Type::Mask]
    }

    fn call(&self, _live: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        results.iter_mut().enumerate().for_each(|(lane, result)| *result = args[0].lane(lane));
        Ok(())
    }
}
