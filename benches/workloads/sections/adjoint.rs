//! The `adjoint` that `#[custom_op]` generates, against the derivative that a careful person would write.
//!
//! Contenders are inlined by force, or the call of a large one would hide the difference.

use std::hint::black_box;

use aad::prelude::*;
use aad::smooth::ramp;

use crate::harness::Result;
use crate::harness::answer::check_within;
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

const POINTS: usize = 1000;
const TERMS: usize = 8;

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

#[custom_op]
fn gbm_step(spot: f64, rate: f64, vol: f64, z: f64, #[attr] dt: f64) -> f64 {
    spot * ((rate - 0.5 * vol * vol) * dt + vol * dt.sqrt() * z).exp()
}

#[inline(always)]
fn gbm_step_by_hand(&[spot, rate, vol, z]: &[f64; 4], dt: f64, seed: f64) -> (f64, [f64; 4]) {
    let root = dt.sqrt();
    let growth = ((rate - 0.5 * vol * vol) * dt + vol * root * z).exp();
    let y = spot * growth;
    let by_exponent = seed * y;
    (y, [seed * growth, by_exponent * dt, by_exponent * (root * z - vol * dt), by_exponent * (vol * root)])
}

#[custom_op]
fn svi(a: f64, b: f64, rho: f64, m: f64, sigma: f64, k: f64) -> f64 {
    a + b * (rho * (k - m) + ((k - m) * (k - m) + sigma * sigma).sqrt())
}

/// One division serves both slopes of the root.
#[inline(always)]
fn svi_by_hand(&[a, b, rho, m, sigma, k]: &[f64; 6], seed: f64) -> (f64, [f64; 6]) {
    let shifted = k - m;
    let root = (shifted * shifted + sigma * sigma).sqrt();
    let (wing, by_wing) = (rho * shifted + root, seed * b);
    let over_root = by_wing / root;
    let by_k = by_wing * rho + over_root * shifted;
    (a + b * wing, [seed, seed * wing, by_wing * shifted, -by_k, over_root * sigma, by_k])
}

#[custom_op]
fn dot(a: &[f64; TERMS], b: &[f64; TERMS]) -> f64 {
    let mut sum = 0.0;
    for k in 0..TERMS {
        sum += a[k] * b[k];
    }
    sum
}

#[inline(always)]
fn dot_by_hand(a: &[f64; TERMS], b: &[f64; TERMS], seed: f64) -> (f64, ([f64; TERMS], [f64; TERMS])) {
    let (mut sum, mut by_a, mut by_b) = (0.0, [0.0; TERMS], [0.0; TERMS]);
    for k in 0..TERMS {
        sum += a[k] * b[k];
        (by_a[k], by_b[k]) = (seed * b[k], seed * a[k]);
    }
    (sum, (by_a, by_b))
}

/// Runs either dot product on the two halves of a point.
#[inline(always)]
fn on_halves(
    point: &[f64; 2 * TERMS],
    op: impl Fn(&[f64; TERMS], &[f64; TERMS]) -> (f64, ([f64; TERMS], [f64; TERMS])),
) -> (f64, [f64; 2 * TERMS]) {
    let halves = point.as_chunks().0;
    let (y, (by_a, by_b)) = op(&halves[0], &halves[1]);
    let mut both = [0.0; 2 * TERMS];
    for k in 0..TERMS {
        (both[k], both[TERMS + k]) = (by_a[k], by_b[k]);
    }
    (y, both)
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    let columns = [
        (
            "softclamp",
            race(
                options,
                #[inline(always)]
                |&[x], width, seed| with_array(softclamp::adjoint(x, width, seed)),
                #[inline(always)]
                |&[x], width, seed| with_array_of_one(softclamp_by_hand(x, width, seed)),
            )?,
        ),
        (
            "bell curve",
            race(
                options,
                #[inline(always)]
                |&[x], width, seed| with_array(bell::adjoint(x, width, seed)),
                #[inline(always)]
                |&[x], width, seed| with_array_of_one(bell_by_hand(x, width, seed)),
            )?,
        ),
        (
            "GBM step",
            race(
                options,
                #[inline(always)]
                |&[spot, rate, vol, z], dt, seed| with_array(gbm_step::adjoint(spot, rate, vol, z, dt, seed)),
                gbm_step_by_hand,
            )?,
        ),
        (
            "SVI variance",
            race(
                options,
                #[inline(always)]
                |&[a, b, rho, m, sigma, k], _, seed| with_array(svi::adjoint(a, b, rho, m, sigma, k, seed)),
                #[inline(always)]
                |point, _, seed| svi_by_hand(point, seed),
            )?,
        ),
        (
            "dot product",
            race(
                options,
                #[inline(always)]
                |point, _, seed| {
                    on_halves(
                        point,
                        #[inline(always)]
                        |a, b| dot::adjoint(a, b, seed),
                    )
                },
                #[inline(always)]
                |point, _, seed| {
                    on_halves(
                        point,
                        #[inline(always)]
                        |a, b| dot_by_hand(a, b, seed),
                    )
                },
            )?,
        ),
    ];
    let mut table = Table::new("A value and its derivative", &columns);
    table.row("`adjoint`, ns", |times| Some(times.of("generated")? * 1e9));
    table.row("By hand, ns", |times| Some(times.of("by hand")? * 1e9));
    let ratio = |times: &Times| times.ratio("generated", "by hand");
    table.row_with_goals("`adjoint` ÷ by hand", ratio, |_| Some(Goal::AtMost(1.2)));
    report.table(table);
    Ok(())
}

fn with_array<const N: usize>((y, adjoints): (f64, impl Into<[f64; N]>)) -> (f64, [f64; N]) {
    (y, adjoints.into())
}

fn with_array_of_one((y, adjoint): (f64, f64)) -> (f64, [f64; 1]) {
    (y, [adjoint])
}

/// Takes the inputs, an attribute and the seed. Gives the value and the inputs' adjoints.
trait Contender<const N: usize>: Fn(&[f64; N], f64, f64) -> (f64, [f64; N]) + Copy {}

impl<const N: usize, F: Fn(&[f64; N], f64, f64) -> (f64, [f64; N]) + Copy> Contender<N> for F {}

fn race<const N: usize>(
    options: &Options,
    generated: impl Contender<N>,
    by_hand: impl Contender<N>,
) -> Result<Times> {
    // Every input varies, so that no work on one can leave the loop. Only the last is ever negative.
    let input = |i: usize, k: usize| match N - k {
        1 => 4.0 * i as f64 / POINTS as f64 - 2.0,
        _ => 0.1 + (i * (k + 3) % 23) as f64 / 30.0,
    };
    let points: Vec<[f64; N]> = (0..POINTS).map(|i| std::array::from_fn(|k| input(i, k))).collect();
    for x in &points {
        let (found, expected) = (generated(x, 0.3, 0.7), by_hand(x, 0.3, 0.7));
        check_within(&format!("the value at {x:?}"), found.0, expected.0, 1e-14)?;
        for k in 0..N {
            check_within(&format!("adjoint {k} at {x:?}"), found.1[k], expected.1[k], 1e-14)?;
        }
    }
    let mut race = Race::on_one_core(options)?;
    race.enter("generated", POINTS, || Ok(sweep(&points, generated)));
    race.enter("by hand", POINTS, || Ok(sweep(&points, by_hand)));
    race.run()
}

#[inline(never)]
fn sweep<const N: usize>(points: &[[f64; N]], op: impl Contender<N>) -> (f64, [f64; N]) {
    let (attribute, seed) = black_box((0.3, 0.7));
    let (mut total, mut sums) = (0.0, [0.0; N]);
    for point in black_box(points) {
        let (y, adjoints) = op(point, attribute, seed);
        total += y;
        for k in 0..N {
            sums[k] += adjoints[k];
        }
    }
    (total, sums)
}
