//! Turns a formula into a payoff whose paths are markets, so that any back end can run a block of them at once.

use std::sync::Arc;

use super::rewrite::Rewrite;
use crate::ir::{Algebra, Argument, Function, Graph, Op, Prim, Signature, Type, Word};

/// An iteration starts a segment once the last one has this many nodes.
const FEWEST_NODES: usize = 16;

/// The graph with no inputs, which reads the bits of each from the draw in the same place. Only the first
/// `differentiable` of them pass on an adjoint.
pub fn inputs_as_draws(graph: &Graph, differentiable: usize) -> Graph {
    let old = graph.signature();
    let functions = old.functions.iter().map(|function| Arc::new(OnMarkets(function.clone())) as _).collect();
    let signature =
        Signature { inputs: Vec::new(), draws: old.inputs.len() as u32, functions, ..old.clone() };
    let mut rewrite = Rewrite::with_signature(graph, signature);
    let mut segment = 0;
    for id in graph.ids() {
        if graph.starts_iteration(id) && id.index() >= segment + FEWEST_NODES {
            segment = id.index();
            rewrite.new.start_segment();
        }
        let Op::Input(input) = graph.op(id) else {
            rewrite.copy(id);
            continue;
        };
        let ir = rewrite.new.at(graph.site(id));
        let draw = ir.node(Op::Draw(input), &[]);
        let value = match graph.ty(id) {
            Type::Real if (input as usize) < differentiable => draw,
            Type::Real => ir.node(Op::StopGradient, &[draw]),
            Type::Int => ir.apply(Prim::ToBits, &[draw]),
            // The bits of a true mask are those of a NaN.
            Type::Mask => ir.apply(Prim::Ne, &[draw, draw]),
        };
        rewrite.set(id, value);
    }
    rewrite.new.finish()
}

/// A function that is given one word for an argument on which a block's markets agree.
struct OnMarkets(Arc<dyn Function>);

impl Function for OnMarkets {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn results(&self) -> &[Type] {
        self.0.results()
    }

    fn call(&self, live: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        let shared = args.iter().map(|&arg| match arg {
            Argument::PerPath(words) if words.iter().all(|&word| word == words[0]) => {
                Argument::Same(words[0])
            }
            other => other,
        });
        self.0.call(live, &shared.collect::<Vec<_>>(), results)
    }
}
