//! Generated adjoints agree with bumps and allocate nothing. Any other body goes through its graph.
#![allow(clippy::needless_range_loop)]

use aad::math::{erf, erfc, interpolate, inv_norm_cdf, norm_cdf, norm_pdf, relu, sigmoid, softplus};
use aad::prelude::*;
use aad::smooth::{between, gt, ramp, step};

use crate::composed::softclamp;
use crate::heap::{ALLOCATIONS, without_heap};
use crate::rules::{quantise, scaled};
use crate::{assert_close, assert_fails};

const POINTS: [[f64; 3]; 4] = [[0.3, 1.7, 0.9], [1.4, 0.6, 2.2], [2.5, 2.1, 0.4], [0.8, 0.2, 1.1]];

/// Central differences, which are good to about 1e-9 on these functions.
#[track_caller]
fn assert_matches_bumps(function: fn([f64; 3]) -> f64, adjoint: impl Fn([f64; 3]) -> (f64, ([f64; 3],))) {
    for point in POINTS {
        let moved = |input: usize, by: f64| {
            function(std::array::from_fn(|k| point[k] + if k == input { by } else { 0.0 }))
        };
        let bumped = [0, 1, 2].map(|input| -2.0 * (moved(input, 1e-6) - moved(input, -1e-6)) / 2e-6);
        let (value, (adjoints,)) = adjoint(point);
        assert_eq!(value, function(point));
        assert_close(&adjoints, &bumped, 1e-7);
    }
}

/// Ops of three reals, each with a test that its adjoint is right and was made as expected.
macro_rules! cases {
    ($made:ident: $($name:ident($input:pat) $body:block)+) => {
        $(#[custom_op] fn $name($input: [f64; 3]) -> f64 $body)+

        mod $made {
            $(#[test]
            fn $name() {
                super::assert_matches_bumps(super::$name, |point| super::$made(|| super::$name::adjoint(point, -2.0)));
            })+
        }
    };
}

const WEIGHTS: [f64; 3] = [0.5, -1.5, 2.0];
const STEPS: usize = 5;

#[custom_op]
fn polar(x: f64, y: f64) -> (f64, f64) {
    (x.hypot(y), y.atan2(x))
}

#[custom_op]
fn dot<const N: usize>(a: &[f64; N], b: [f64; N]) -> f64 {
    let mut sum = 0.0;
    for k in 0..N {
        sum += a[k] * b[k];
    }
    sum
}

cases! { without_heap:
    arithmetic([a, b, c]) { -(a * b - c / a + 2.0).powi(3) + (7.13 * a) % b + f64::max(a, c).recip() }
    methods([a, b, c]) {
        a.powf(b) + c.sqrt().ln() * a.tanh() + a.mul_add(b, c).clamp(b, 4.0) + (a - b).abs().exp() + c.floor() * b.cbrt()
    }
    squares([a, b, c]) { -0.5 * a * a + (a - b) * (a - b) * c + b * c * c + 2.0 * (a - c).exp() * (a - c).exp() }
    roots_of_squares([a, b, c]) {
        (a * a + 3.0 * b * b + 1.0).sqrt() + (c * (a - b) * (a - b) - (-c - a * a)).sqrt() * (a * b).sqrt()
    }
    roots_in_a_quotient([a, b, c]) { c / f64::sqrt(0.5 * a * a + c * b * b + c) }
    branches([a, b, c]) {
        let side = if a > b && c < 1.0 { (a - b).sqrt() } else if a > 1.0 { let a = a * c; a * a } else { 1.0 };
        side * b
    }
    early_returns(x) {
        if x[0] > 2.0 {
            return x[0] * x[1];
        }
        let product = x[0] * x[2];
        if product > 1.0 { return product.ln() } else if product < 0.3 { return 1.0 }
        assert!(product > 0.0);
        product * x[1]
    }
    tuples([a, b, c]) {
        let ((radius, angle), pair) = (polar(a, b), (c, [a, 2.0]));
        let (_, other) = polar(radius, c);
        radius * angle + pair.0 * pair.1[0] + other * polar(b, c).0
    }
    assignments(mut x) {
        let mut total = 1.0;
        total *= x[0];
        x[0] = x[1] * x[2];
        if total > 1.0 {
            x[2] /= total;
            total = 3.0;
        }
        let [first, _, last] = x;
        let mut copies = [first; 2];
        copies[1] -= last;
        total * copies[0] * copies[1]
    }
    counted_loops([spot, vol, rate]) {
        const DT: f64 = 0.1;
        let (mut s, mut hits) = (spot, 0);
        for step in 1..=STEPS {
            s *= (rate * DT - vol * DT * step as f64).exp();
            if s > 1.0 {
                hits += 1;
                s = s.sqrt();
            }
        }
        s * (1 + hits) as f64
    }
    nested_loops(x) {
        let mut matrix = [[0.0; 3]; 3];
        for i in 0..x.len() {
            for j in (0..i).rev() {
                matrix[i][j] = x[i] * x[j].sin();
            }
        }
        let mut total = 0.5;
        for row in matrix {
            for entry in &row {
                total = total * total + entry;
            }
            total = total.cos();
        }
        total
    }
    iterators(x) {
        let weighted: f64 = x.iter().zip(WEIGHTS).map(|(x, w)| x * x * w).sum();
        let horner = x.iter().rev().fold(0.0, |sum, &term| sum * 0.7 + term * weighted);
        horner + x.into_iter().enumerate().map(|(k, x)| x + k as f64).product::<f64>()
    }
    computed_index(x) { x[(x[0] as usize).min(2)] * WEIGHTS[(x[1] > 1.0) as usize] }
    calls(x) { dot(&x, WEIGHTS) * dot(&WEIGHTS, x) + sigmoid(softclamp(x[0] - x[1], x[2])) }
    library([a, b, c]) {
        erf(a) + erfc(b) * norm_pdf(c) + inv_norm_cdf(norm_cdf(a) * 0.9) + relu(a - b) + softplus(a, c)
            + ramp(b, a) * step(a, b) + gt(a, b, c) * between(a, b, c + 2.0, 0.5)
    }
    curves([a, b, c]) { interpolate(&[0.0, b, 2.4], &[a * a, c, 1.0], a) + interpolate(&[0.0, 1.0, 3.0], &WEIGHTS, c) }
}

#[differentiable]
#[derive(Clone)]
struct Line {
    slope: f64,
}

#[differentiable]
fn line(slope: f64) -> Line {
    Line { slope }
}

#[differentiable]
fn along(line: Line, x: f64) -> f64 {
    line.slope * x
}

#[differentiable]
fn powers(x: f64) -> Vec<f64> {
    vec![x, x * x]
}

#[track_caller]
fn through_the_graph<R>(work: impl FnOnce() -> R) -> R {
    let before = ALLOCATIONS.get();
    let result = work();
    assert!(ALLOCATIONS.get() > before, "this body was expected to be beyond the generator");
    result
}

cases! { through_the_graph:
    helpers([a, b, c]) { let listed = powers(c); along(line(a), b) * listed[1] }
    closures(x) { x.map(|x| x * x).iter().copied().filter(|&x| x > 0.5).sum() }
    bounded_while([a, b, c]) {
        let mut x = a;
        #[aad(max_iter = 20)]
        while x < 10.0 {
            x = x * (1.5 + b) + c;
        }
        x
    }
    long_loop([a, b, _]) {
        let mut x = a;
        for _ in 0..2000 {
            x += x * b * 1e-4;
        }
        x
    }
}

#[test]
fn the_library_has_generated_adjoints() {
    let unary = [
        erf::adjoint,
        erfc::adjoint,
        norm_pdf::adjoint,
        norm_cdf::adjoint,
        inv_norm_cdf::adjoint,
        sigmoid::adjoint,
        relu::adjoint,
    ];
    without_heap(|| {
        assert!(unary.iter().all(|adjoint| adjoint(0.3, 1.0).1.0 != 0.0));
        assert_eq!(softplus::adjoint(0.0, 1.0, 1.0), ramp::adjoint(0.0, 1.0, 1.0));
        assert_eq!(
            (step::adjoint(0.0, 1.0, 1.0).1, gt::adjoint(1.0, 1.0, 1.0, 1.0).1),
            ((0.25,), (0.25, -0.25))
        );
        assert_eq!(between::adjoint(0.0, 0.0, 900.0, 1.0, 1.0).1, (0.25, -0.25, 0.0));
        assert_eq!(
            interpolate::adjoint(&[0.0, 2.0], &[1.0, 5.0], 0.5, 1.0),
            (2.0, ([-1.5, -0.5], [0.75, 0.25], 2.0))
        );
    });
}

#[custom_op]
fn awkward(x: f64, #[attr] case: usize) -> f64 {
    if case == 0 {
        x.ln().max(-50.0)
    } else if case == 1 {
        (1000.0 * (x + 1.0)).exp().min(1.0)
    } else if case == 2 {
        2.0 * x.powi(0) + 3.0 * x.powi(1) + 4.0 * x.powi(2)
    } else if case == 3 {
        x.max(0.0).sqrt() + x.abs() + x.hypot(x)
    } else {
        x.max(0.0) - (-x).max(0.0)
    }
}

#[test]
fn generated_adjoints_keep_the_conventions_at_zero() {
    let got = without_heap(|| [0, 1, 2, 3, 4].map(|case| awkward::adjoint(0.0, case, 1.0)));
    assert_eq!(got, [(-50.0, (0.0,)), (1.0, (0.0,)), (2.0, (3.0,)), (0.0, (0.0,)), (0.0, (1.0,))]);
}

#[custom_op]
fn in_single_precision(x: f32) -> f32 {
    (2.0 * x).exp() + x.max(0.1)
}

#[test]
fn an_op_on_f32_has_an_adjoint() {
    assert_eq!(without_heap(|| in_single_precision::adjoint(0.0, 1.0)), (1.1, (2.0,)));
}

#[custom_op]
fn gumbel(x: f64, scale: f64) -> f64 {
    scale * (-x.exp()).exp()
}

#[custom_op]
fn with_waste(x: f64) -> f64 {
    let mut waste = x.sqrt();
    let y = x * x;
    waste *= y;
    if waste > 9.0 {
        unreachable!()
    }
    y
}

#[test]
fn a_value_that_is_not_finite_and_does_not_matter_contributes_nothing() {
    let got = without_heap(|| (gumbel::adjoint(800.0, 2.0, 1.0), with_waste::adjoint(-2.0, 1.0)));
    assert_eq!(got, ((0.0, (0.0, 0.0)), (4.0, (-4.0,))));
    assert_eq!(without_heap(|| gumbel::adjoint(0.0, f64::INFINITY, 0.0)).1, (0.0, 0.0));
}

#[custom_op]
fn norm(x: f64, y: f64) -> f64 {
    (x * x + y * y).sqrt() + 2.0 * x
}

#[custom_op]
fn capped_norm(x: f64, y: f64) -> f64 {
    norm(x, y).min(9.0)
}

#[test]
fn a_root_of_squares_keeps_the_conventions_alone_and_when_called() {
    for adjoint in [norm::adjoint, capped_norm::adjoint] {
        assert_eq!(without_heap(|| adjoint(0.0, 0.0, 1.0)), (0.0, (2.0, 0.0)));
        assert_eq!(without_heap(|| adjoint(f64::INFINITY, f64::NAN, 0.0)).1, (0.0, 0.0));
    }
    assert_eq!(without_heap(|| capped_norm::adjoint(f64::INFINITY, 1.0, 1.0)), (9.0, (0.0, 0.0)));
}

#[custom_op]
fn repeated_root(x: f64, #[attr] times: usize) -> f64 {
    let root = x.sqrt();
    let mut sum = x;
    for _ in (0..3).take(times) {
        sum += root;
    }
    sum
}

#[test]
fn a_loop_that_does_not_run_contributes_nothing() {
    assert_eq!(without_heap(|| repeated_root::adjoint(-1.0, 0, 1.0)), (-1.0, (1.0,)));
}

#[custom_op]
fn keeps_rules(x: f64, #[attr] factor: f64) -> f64 {
    quantise(x) * x + scaled(x, factor)
}

#[custom_op]
fn loses_an_attribute(x: f64) -> f64 {
    scaled(1.0, x)
}

#[test]
fn generated_adjoints_use_their_callees_rules() {
    assert_eq!(without_heap(|| keeps_rules::adjoint(2.25, 4.0, 1.0)), (4.5 + 9.0, (4.25 + 4.0,)));
    assert_fails(loses_an_attribute::try_adjoint(2.0, 1.0), &["`factor` of `scaled`", "depends on an input"]);
}

#[custom_op]
fn running_sums(xs: &[f64]) -> Vec<f64> {
    assert!(xs[0] > 0.0, "the first term is {}", xs[0]);
    let mut sums = vec![xs[0]];
    for k in 1..xs.len() {
        sums.push(sums[k - 1] + xs[k] * xs[k]);
    }
    sums
}

#[test]
fn slices_of_any_length_have_adjoints() {
    assert_eq!(running_sums::adjoint(&[1.0, 2.0], vec![1.0, 10.0]), (vec![1.0, 5.0], (vec![11.0, 40.0],)));
    assert_eq!(running_sums::adjoint(&[1.0, 2.0, 3.0], vec![0.0, 0.0, 1.0]).1.0, [1.0, 4.0, 6.0]);
    assert_fails(running_sums::try_adjoint(&[1.0, 2.0], vec![1.0]), &["2 results", "1 seeds"]);
    assert_fails(running_sums::try_adjoint(&[-1.0], vec![1.0]), &["the first term is -1.0", "adjoints.rs"]);
}

#[test]
#[should_panic = "the first term is -1.0"]
fn adjoint_panics_with_the_error_of_try_adjoint() {
    running_sums::adjoint(&[-1.0], vec![1.0]);
}
