//! A custom node keeps its rule whichever mode comes first, and whichever mode the rule is written for.

use std::sync::{Arc, OnceLock};

use aad_core::Error;
use aad_core::autodiff::{reverse, tangent, without_rules};
use aad_core::ir::eval::{Path, evaluate};
use aad_core::ir::{Algebra, Builder, Graph, Op, Prim, Rule, Scalar, Type, ValueId};

/// Says that `floor` is its own slope, as `exp` is. The pushforward gets that slope from the op itself.
struct LikeExp {
    is_pullback: bool,
    graph: OnceLock<Graph>,
}

fn op(ir: &mut Builder, x: ValueId, is_pullback: bool) -> ValueId {
    let rule: Arc<dyn Rule> = Arc::new(LikeExp { is_pullback, graph: OnceLock::new() });
    let (always, floor) = (ir.mask(true), ir.apply(Prim::Floor, &[x]));
    ir.custom(&rule, always, &[x, floor])[0]
}

impl LikeExp {
    fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| {
            let mut ir = Builder::default();
            let x = ir.new_input(Type::Real);
            let slope = if self.is_pullback { ir.new_input(Type::Real) } else { op(&mut ir, x, false) };
            let change = ir.new_input(Type::Real);
            let share = ir.mul(change, slope);
            ir.new_output(share);
            ir.finish()
        })
    }
}

impl Rule for LikeExp {
    fn name(&self) -> &str {
        "like_exp"
    }

    fn inputs(&self) -> usize {
        1
    }

    fn pullback(&self) -> Option<Result<&Graph, Error>> {
        self.is_pullback.then(|| Ok(self.graph()))
    }

    fn pushforward(&self) -> Option<Result<&Graph, Error>> {
        (!self.is_pullback).then(|| Ok(self.graph()))
    }
}

#[test]
fn second_derivatives_use_the_rule_in_every_order() {
    for is_pullback in [true, false] {
        let mut ir = Builder::default();
        let x = ir.new_input(Type::Real);
        let y = op(&mut ir, x, is_pullback);
        let product = ir.mul(x, y);
        ir.new_output(product);
        let graph = ir.finish();
        let run = |graph: Graph, inputs: &[f64], seeds: &[f64]| {
            graph.verify().unwrap();
            let bare = without_rules(&graph);
            assert!(bare.ids().all(|id| !matches!(bare.op(id), Op::Custom(_))));
            let inputs: Vec<_> = inputs.iter().map(|input| input.to_word()).collect();
            evaluate(&bare, Path { inputs: &inputs, draws: &[], seeds })
        };
        let (slope, adjoint) = (tangent(&graph, &[true]).unwrap(), reverse(&graph, &[true]).unwrap());
        let seconds = [
            run(tangent(&adjoint, &[true]).unwrap(), &[2.5, 1.0], &[1.0]).sums[1],
            run(reverse(&slope, &[true, false]).unwrap(), &[2.5, 1.0], &[0.0, 1.0]).sums[0],
            f64::from_word(
                run(tangent(&slope, &[true, false]).unwrap(), &[2.5, 1.0, 1.0, 0.0], &[]).outputs[3],
            ),
        ];
        // (x y)'' = (2 + x) y, where y = 2.
        assert_eq!(seconds, [9.0; 3]);
    }
}
