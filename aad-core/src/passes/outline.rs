//! The last pass on a graph, which leaves only what a program can hold.
//!
//! - A primitive that the back end lacks, such as a division of integers, becomes a call that computes it lane by lane.
//! - A primitive that others can make, such as `sigmoid`, is expanded into them.
//! - A stop-gradient becomes a cast to bits and back. That costs nothing in machine code, and it keeps the folds and
//!   the fusion of multiply-adds from reaching through, which would change how derivatives round.
//! - The traps become one more output, the last: a mask of the paths on which any fires. Evaluating such a path in
//!   the original graph finds the line.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::rewrite::Rewrite;
use crate::ir::{Algebra, Argument, Builder, Function, Graph, Op, Prim, Type, ValueId, Word};

/// Prepares a graph for re-rolling. The primitives that `is_inline` refuses become calls.
///
/// A call has no derivative, so this comes after the last differentiation, when no `Custom` node is left.
pub fn outline(graph: &Graph, is_inline: impl Fn(Prim) -> bool) -> Graph {
    // A trap in a reverse sweep is a rule's, and shows as a NaN in that rule's results.
    let forward = graph.ids().take_while(|&id| !matches!(graph.op(id), Op::Seed(_)));
    let last_trap = forward.filter(|&id| matches!(graph.op(id), Op::Trap(_))).last();
    let mut functions = FxHashMap::<Prim, Arc<dyn Function>>::default();
    let mut rewrite = Rewrite::new(graph);
    let mut failed = rewrite.new.mask(false);
    if last_trap.is_none() {
        rewrite.new.new_output(failed);
    }
    rewrite.each(|rewrite, id| {
        let args = rewrite.args(id);
        let ir = &mut rewrite.new;
        let value = match graph.op(id) {
            Op::Prim(prim @ (Prim::Sigmoid | Prim::Softplus)) => logistic(ir, prim, args[0]),
            Op::Prim(prim) if !is_inline(prim) => {
                let result = [graph.ty(id)];
                let function = functions.entry(prim).or_insert_with(|| Arc::new(StdCall { prim, result }));
                let always = ir.mask(true);
                ir.call(function, always, &args)[0]
            }
            Op::StopGradient => {
                let bits = ir.apply(Prim::ToBits, &args);
                ir.apply(Prim::FromBits, &[bits])
            }
            Op::NoSmooth => args[0],
            Op::Trap(_) if Some(id) > last_trap => return,
            Op::Trap(_) => {
                failed = ir.or(failed, args[0]);
                if Some(id) == last_trap {
                    ir.new_output(failed);
                }
                return;
            }
            _ => return rewrite.copy_with(id, &args),
        };
        rewrite.set(id, value);
    });
    rewrite.new.finish()
}

/// `sigmoid` or `softplus`, from functions that every back end has.
fn logistic(ir: &mut Builder, prim: Prim, x: ValueId) -> ValueId {
    let size = ir.apply(Prim::Abs, &[x]);
    let exponent = ir.neg(size);
    let tail = ir.apply(Prim::Exp, &[exponent]);
    let sum = ir.with_real(Prim::Add, tail, 1.0);
    if prim == Prim::Sigmoid {
        let (is_low, one) = (ir.with_real(Prim::Lt, x, 0.0), ir.real(1.0));
        let numerator = ir.select(is_low, tail, one);
        return ir.div(numerator, sum);
    }
    // What the sum lost of the tail is put back, times 1 - tail, which is near enough to 1 / sum.
    let kept = ir.with_real(Prim::Sub, sum, 1.0);
    let (lost, slope) = (ir.sub(tail, kept), ir.real_with(Prim::Sub, 1.0, tail));
    let (log, correction) = (ir.apply(Prim::Ln, &[sum]), ir.mul(lost, slope));
    let (excess, positive_part) = (ir.add(log, correction), ir.with_real(Prim::Max, x, 0.0));
    ir.add(positive_part, excess)
}

/// A primitive as a function that a program calls.
struct StdCall {
    prim: Prim,
    result: [Type; 1],
}

impl Function for StdCall {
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
