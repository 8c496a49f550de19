use aad::prelude::*;

#[custom_op(pullback = no_output)]
fn rounded(x: f64) -> f64 {
    x.round()
}

#[differentiable]
fn no_output(_x: f64, seed: f64) -> (f64,) {
    (seed,)
}

#[custom_op(batch = one_path)]
fn doubled(x: f64) -> f64 {
    2.0 * x
}

fn one_path(x: f64, out: &mut [f64]) {
    out.fill(2.0 * x);
}

fn main() {}
