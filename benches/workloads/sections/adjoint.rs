//! The `adjoint` that `#[custom_op]` generates, against the derivative that a careful person would write.

use std::hint::black_box;

use aad::prelude::*;
use aad::smooth::ramp;

use crate::harness::Result;
use crate::harness::answer::check_within;
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

const POINTS: usize = 1000;

#[custom_op]
fn softclamp(x: f64, #[attr(default = 0.05, check = width > 0.0)] width: f64) -> f64 {
    ramp(x + 1.0, width) - ramp(x - 1.0, width) - 1.0
}

/// One `exp` serves each ramp and its slope.
fn softclamp_by_hand(x: f64, width: f64, seed: f64) -> (f64, f64) {
    let ramp_and_slope = |x: f64| {
        let tail = (-(x / width).abs()).exp();
        (x.max(0.0) + width * tail.ln_1p(), if x > 0.0 { 1.0 } else { tail } / (1.0 + tail))
    };
    let (rise, fall) = (ramp_and_slope(x + 1.0), ramp_and_slope(x - 1.0));
    (rise.0 - fall.0 - 1.0, seed * (rise.1 - fall.1))
}

#[custom_op]
fn bell(x: f64, #[attr(default = 1.0)] width: f64) -> f64 {
    (-0.5 * x * x / (width * width)).exp()
}

fn bell_by_hand(x: f64, width: f64, seed: f64) -> (f64, f64) {
    let y = (-0.5 * x * x / (width * width)).exp();
    (y, -seed * y * x / (width * width))
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let columns = [
        ("softclamp", race(options, softclamp::adjoint, softclamp_by_hand)?),
        ("bell curve", race(options, bell::adjoint, bell_by_hand)?),
    ];
    let mut table = Table::new("A value and its derivative", &columns);
    table.row("`adjoint`, ns", |times| Some(times.of("generated")? * 1e9));
    table.row("By hand, ns", |times| Some(times.of("by hand")? * 1e9));
    let ratio = |times: &Times| times.ratio("generated", "by hand");
    table.row_with_goals("`adjoint` ÷ by hand", ratio, |_| Some(Goal::AtMost(1.2)));
    report.table(table);
    Ok(())
}

/// Both take the input, the width and the seed.
fn race(
    options: &Options,
    adjoint: impl Fn(f64, f64, f64) -> (f64, (f64,)),
    by_hand: impl Fn(f64, f64, f64) -> (f64, f64),
) -> Result<Times> {
    let generated = |x, width, seed| {
        let (y, (dx,)) = adjoint(x, width, seed);
        (y, dx)
    };
    let points: Vec<f64> = (0..POINTS).map(|i| 4.0 * i as f64 / POINTS as f64 - 2.0).collect();
    for &x in &points {
        let (found, expected) = (generated(x, 0.3, 0.7), by_hand(x, 0.3, 0.7));
        check_within(&format!("the value at {x}"), found.0, expected.0, 1e-14)?;
        check_within(&format!("the adjoint at {x}"), found.1, expected.1, 1e-14)?;
    }
    let mut race = Race::on_one_core(options)?;
    race.enter("generated", POINTS, || Ok(sweep(&points, generated)));
    race.enter("by hand", POINTS, || Ok(sweep(&points, &by_hand)));
    race.run()
}

#[inline(never)]
fn sweep(points: &[f64], op: impl Fn(f64, f64, f64) -> (f64, f64)) -> (f64, f64) {
    let (width, seed) = black_box((0.3, 0.7));
    let results = black_box(points).iter().map(|&x| op(x, width, seed));
    results.fold((0.0, 0.0), |sum, (y, dx)| (sum.0 + y, sum.1 + dx))
}
