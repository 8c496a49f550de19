//! Replaces what vector code cannot do itself: rare functions become calls, and traps one more output.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::rewrite::Rewrite;
use crate::ir::{Algebra, Argument, Function, Graph, Op, Prim, Type, Word};

/// Turns each primitive that `is_inline` refuses into a call that computes it lane by lane with std, and the
/// traps into one last output: a mask of the paths where any fires. Running such a path through the original
/// graph finds the line.
///
/// A call has no derivative, so this comes after the last differentiation.
pub fn outline(graph: &Graph, is_inline: impl Fn(Prim) -> bool) -> Graph {
    let last_trap = graph.ids().rfind(|&id| matches!(graph.op(id), Op::Trap(_)));
    let mut functions = FxHashMap::<Prim, Arc<dyn Function>>::default();
    let mut rewrite = Rewrite::new(graph, graph.signature().clone());
    let mut failed = rewrite.new.mask(false);
    if last_trap.is_none() {
        rewrite.new.new_output(failed);
    }
    rewrite.each(|rewrite, id| match graph.op(id) {
        Op::Prim(prim) if !is_inline(prim) => {
            let result = [graph.ty(id)];
            let function = functions.entry(prim).or_insert_with(|| Arc::new(EachLane { prim, result }));
            let (always, args) = (rewrite.new.mask(true), rewrite.args(id));
            let value = rewrite.new.call(function, always, &args)[0];
            rewrite.set(id, value);
        }
        Op::Trap(_) => {
            let fires = rewrite.value(graph.args(id)[0]);
            failed = rewrite.new.or(failed, fires);
            if Some(id) == last_trap {
                rewrite.new.new_output(failed);
            }
        }
        _ => rewrite.copy(id),
    });
    rewrite.new.finish()
}

struct EachLane {
    prim: Prim,
    result: [Type; 1],
}

impl Function for EachLane {
    fn name(&self) -> &str {
        self.prim.name()
    }

    fn results(&self) -> &[Type] {
        &self.result
    }

    fn call(&self, _live: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        for (lane, result) in results.iter_mut().enumerate() {
            *result = self.prim.eval(std::array::from_fn(|k| args.get(k).map_or(0, |arg| arg.lane(lane))));
        }
        Ok(())
    }
}
