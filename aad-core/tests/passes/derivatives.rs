//! First and second derivatives, as the adjoint and as the tangent of the adjoint.

use aad_core::autodiff::{reverse, tangent};
use aad_core::ir::eval::{Path, evaluate};
use aad_core::ir::{Algebra, Builder, Graph, Op, Prim, Scalar, Type, ValueId};

fn graph_of<const N: usize>(function: impl FnOnce(&mut Builder, [ValueId; N]) -> ValueId) -> Graph {
    let mut ir = Builder::default();
    let inputs = [(); N].map(|()| ir.new_input(Type::Real));
    let value = function(&mut ir, inputs);
    ir.new_output(value);
    ir.finish()
}

struct Derivatives {
    value: f64,
    gradient: Vec<f64>,
    /// The first row of the Hessian.
    second: Vec<f64>,
}

fn derivatives(graph: &Graph, at: &[f64], draws: &[f64]) -> Derivatives {
    let active = vec![true; at.len()];
    let both = tangent(&reverse(graph, &active).unwrap(), &active).unwrap();
    both.verify().unwrap();
    let direction = (0..at.len()).map(|k| f64::from(k == 0));
    let inputs: Vec<_> = at.iter().copied().chain(direction).map(f64::to_word).collect();
    let done = evaluate(&both, Path { inputs: &inputs, draws, seeds: &[1.0] });
    let (gradient, second) = done.sums.split_at(at.len());
    // Forward mode must find the same slope as reverse mode, to rounding.
    assert!(close(f64::from_word(done.outputs[1]), gradient[0], 1e-14), "the modes disagree at {at:?}");
    Derivatives {
        value: f64::from_word(done.outputs[0]),
        gradient: gradient.to_vec(),
        second: second.to_vec(),
    }
}

fn close(got: f64, want: f64, tolerance: f64) -> bool {
    got == want || (got - want).abs() <= tolerance * want.abs()
}

#[test]
fn unary_rules_match_mpmath_to_second_order() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/functions.json");
    let table: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let listed: Vec<_> = Prim::ALL.iter().filter_map(|&prim| Some((prim, table.get(prim.name())?))).collect();
    assert_eq!(listed.len(), 27);
    for (prim, rows) in listed {
        let graph = graph_of(|ir, [x]| ir.apply(prim, &[x]));
        for [x, value, first, second] in serde_json::from_value::<Vec<[f64; 4]>>(rows.clone()).unwrap() {
            let got = derivatives(&graph, &[x], &[]);
            // std's `acosh` and `atanh` lose digits next to 1, and so does the quantile's slope far out.
            assert!(close(got.value, value, 1e-10), "{prim:?}({x}) is {}", got.value);
            assert!(close(got.gradient[0], first, 1e-12), "{prim:?}'({x}) is {}", got.gradient[0]);
            // Near 0, a second derivative that is itself near 0 is a difference of terms near 1.
            let second_is_close = close(got.second[0], second, 1e-12)
                || (x.abs() < 1e-8 && (got.second[0] - second).abs() < 1e-15);
            assert!(second_is_close, "{prim:?}''({x}) is {}", got.second[0]);
        }
    }
}

#[test]
fn binary_rules_match_bumps() {
    use Prim::*;
    for prim in [Add, Sub, Mul, Div, Rem, Copysign, Max, Min, AtLeast, AtMost, Chain, Powf, Hypot, Atan2] {
        let graph = graph_of(|ir, [a, b]| ir.apply(prim, &[a, b]));
        for at in [[1.7, 0.6], [0.4, -1.3], [-2.3, 0.9]].into_iter().filter(|at| prim != Powf || at[0] > 0.0)
        {
            let got = derivatives(&graph, &at, &[]);
            for k in 0..2 {
                let [up, down] = [1e-6, -1e-6].map(|bump| {
                    let mut bumped = at;
                    bumped[k] += bump;
                    derivatives(&graph, &bumped, &[])
                });
                // A central difference of this size is good to about 1e-10.
                assert!(
                    ((up.value - down.value) / 2e-6 - got.gradient[k]).abs() < 1e-8,
                    "{prim:?} at {at:?}"
                );
                assert!(
                    ((up.gradient[0] - down.gradient[0]) / 2e-6 - got.second[k]).abs() < 1e-8,
                    "{prim:?} at {at:?}"
                );
            }
        }
    }
}

#[test]
fn the_tangent_of_a_paths_adjoint_is_a_row_of_its_hessian() {
    let (draws, [spot, vol]) = ([0.3, -0.8, 1.1, 0.5, -0.2, 0.9], [100.0, 0.2]);
    let got = derivatives(&crate::asian(6), &[spot, vol, 50.0], &draws);
    // In the money the value is spot * sum(exp(0.1 * vol * w)) - strike, over the running sums w of the draws.
    let walk = draws.iter().scan(0.0, |sum, draw| {
        *sum += 0.1 * draw;
        Some(*sum)
    });
    let vanna: f64 = walk.map(|w| w * (vol * w).exp()).sum();
    assert!(close(got.gradient[1], spot * vanna, 1e-14) && close(got.second[1], vanna, 1e-14));
    assert_eq!((got.second[0], got.second[2]), (0.0, 0.0));
}

#[test]
fn a_zero_seed_keeps_its_second_derivative() {
    let graph = graph_of(|ir, [x]| {
        let growth = ir.apply(Prim::Exp, &[x]);
        let excess = ir.with_real(Prim::Sub, growth, 1.0);
        ir.mul(excess, excess)
    });
    let got = derivatives(&graph, &[0.0], &[]);
    assert_eq!((got.value, got.gradient[0], got.second[0]), (0.0, 0.0, 2.0));
}

#[test]
fn powers_have_their_derivatives_at_zero_and_below() {
    let power = |exponent: f64, at: f64| {
        let got = derivatives(&graph_of(|ir, [x]| ir.with_real(Prim::Powf, x, exponent)), &[at], &[]);
        (got.value, got.gradient[0], got.second[0])
    };
    assert_eq!(
        [0.0, 1.0, 2.0].map(|exponent| power(exponent, 0.0)),
        [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 2.0)]
    );
    assert_eq!(power(3.0, -2.0), (-8.0, 12.0, -12.0));
}

#[test]
fn an_arm_that_is_not_taken_gives_nothing_to_either_order() {
    let graph = graph_of(|ir, [x]| {
        let (root, log) = (ir.apply(Prim::Sqrt, &[x]), ir.apply(Prim::Ln, &[x]));
        let (positive, curved, square) = (ir.real_with(Prim::Lt, 0.0, x), ir.mul(root, log), ir.mul(x, x));
        ir.select(positive, curved, square)
    });
    for x in [-1.0, 0.0] {
        let got = derivatives(&graph, &[x], &[]);
        assert_eq!((got.value, got.gradient[0], got.second[0]), (x * x, 2.0 * x, 2.0));
    }
}

#[test]
fn a_stop_gradient_keeps_its_value_and_passes_no_derivative() {
    let graph = graph_of(|ir, [x]| {
        let stopped = ir.node(Op::StopGradient, &[x]);
        ir.mul(x, stopped)
    });
    let got = derivatives(&graph, &[3.0], &[]);
    assert_eq!((got.value, got.gradient[0], got.second[0]), (9.0, 3.0, 0.0));
}
