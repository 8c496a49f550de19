//! Each function's value and slope against mpmath.

use aad::math::{erf, erfc, inv_norm_cdf, norm_cdf, norm_pdf, sigmoid, softplus};
use aad::prelude::*;
use aad::smooth::ramp;

use crate::probe::{Probe, probe};

/// Checks the value and the slope, each to this many ulp. The table of docs/accuracy.md states the same bounds.
fn check(name: &str, probe: Probe, ulps: [f64; 2]) {
    check_rows(name, probe, |_| ulps);
}

/// For a function whose bound depends on the argument and the value, which it is given.
fn check_rows(name: &str, probe: Probe, ulps: impl Fn([f64; 2]) -> [f64; 2]) {
    let table: serde_json::Value = serde_json::from_str(include_str!("../data/functions.json")).unwrap();
    let rows: Vec<[f64; 4]> = serde_json::from_value(table[name].clone()).unwrap();
    probe.each(&rows.iter().map(|row| &row[..1]).collect::<Vec<_>>(), |place, number, got| {
        let ulps = ulps([rows[number][0], rows[number][1]]);
        for order in 0..2 {
            let want = rows[number][1 + order];
            let off = (got[order] - want).abs() / (want.abs().next_up() - want.abs());
            assert!(off <= ulps[order], "derivative {order} of {name} {place} is {off} ulp off");
        }
    });
}

#[test]
fn exponentials_and_logarithms() {
    check("exp", probe!(|x| x.exp()), [2.0, 2.0]);
    check("exp2", probe!(|x| x.exp2()), [2.0, 4.0]);
    check("exp_m1", probe!(|x| x.exp_m1()), [2.0, 2.0]);
    check("ln", probe!(|x| x.ln()), [2.0, 2.0]);
    check("ln_1p", probe!(|x| x.ln_1p()), [2.0, 2.0]);
    check("log2", probe!(|x| x.log2()), [2.0, 4.0]);
    check("log10", probe!(|x| x.log10()), [2.0, 4.0]);
    check("log10", probe!(|x| x.log(10.0)), [4.0, 4.0]);
}

#[test]
fn roots_and_powers() {
    check("sqrt", probe!(|x| x.sqrt()), [0.0, 2.0]);
    check("sqrt", probe!(|x| x.powf(0.5)), [2.0, 4.0]);
    check("cbrt", probe!(|x| x.cbrt()), [2.0, 4.0]);
    check("exp2", probe!(|x| 2.0_f64.powf(x)), [2.0, 4.0]);
}

#[test]
fn circular_functions() {
    check("sin", probe!(|x| x.sin()), [2.0, 2.0]);
    check("cos", probe!(|x| x.sin_cos().1), [2.0, 2.0]);
    check("tan", probe!(|x| x.tan()), [2.0, 4.0]);
    check("asin", probe!(|x| x.asin()), [2.0, 4.0]);
    check("acos", probe!(|x| x.acos()), [2.0, 4.0]);
    check("atan", probe!(|x| x.atan()), [2.0, 4.0]);
    check("atan", probe!(|x| x.atan2(1.0)), [2.0, 4.0]);
    check("cot", probe!(|x| x.tan().recip()), [4.0, 8.0]);
}

#[test]
fn hyperbolic_functions() {
    check("sinh", probe!(|x| x.sinh()), [2.0, 2.0]);
    check("cosh", probe!(|x| x.cosh()), [2.0, 2.0]);
    check("tanh", probe!(|x| x.tanh()), [2.0, 4.0]);
    check("asinh", probe!(|x| x.asinh()), [2.0, 4.0]);
    // std rounds a sum near 1 before it takes the logarithm.
    check_rows("acosh", probe!(|x| x.acosh()), |[_, y]| [2.0 + 1.0 / y, 4.0]);
    // Likewise near -1.
    check_rows("atanh", probe!(|x| x.atanh()), |[x, _]| [2.0 + 1.0 / (1.0 + x), 4.0]);
}

#[test]
fn the_normal_family() {
    check("erf", probe!(|x| erf(x)), [2.0, 6.0]);
    check("erfc", probe!(|x| erfc(x)), [6.0, 6.0]);
    check("norm_pdf", probe!(|x| norm_pdf(x)), [4.0, 6.0]);
    check("norm_cdf", probe!(|x| norm_cdf(x)), [6.0, 4.0]);
    // The slope is a bell curve of the value, which multiplies the value's error by its square.
    check_rows("inv_norm_cdf", probe!(|x| inv_norm_cdf(x)), |[_, y]| [4.0, 8.0 + 4.0 * y * y]);
}

#[test]
fn the_logistic_family() {
    check("sigmoid", probe!(|x| sigmoid(x)), [4.0, 8.0]);
    // In the tail, the exponential multiplies the rounding of `x / width` by its size.
    let ulps = |[x, _]: [f64; 2]| [4.0, 8.0].map(|ulps| ulps + (-x / 0.05).max(0.0));
    check_rows("softplus(width=0.05)", probe!(|x| softplus(x, 0.05)), ulps);
    check_rows("softplus(width=0.05)", probe!(|x| ramp(x, 0.05)), ulps);
}
