//! Payoffs that store a whole path and then read it in further loops, which the compiler fuses with the first where it can.

use aad::prelude::*;
use aad_core::program::Program;

use crate::bumps::{assert_close, bumped};
use crate::payoffs::program;
use crate::targets::pricers;

#[derive(Inputs, Clone)]
struct Model {
    spot: f64,
    vol: f64,
    weights: Vec<f64>,
    steps: usize,
    lag: usize,
}

fn model(steps: usize, lag: usize) -> Model {
    Model { spot: 1.0, vol: 0.05, weights: vec![0.9, 0.4, 1.3], steps, lag }
}

#[differentiable]
fn simulate(m: &Model, rng: &mut Rng) -> Vec<f64> {
    let mut path = vec![m.spot];
    for step in 0..m.steps {
        path.push(path[step] * (m.vol * rng.normal()).exp());
    }
    path
}

#[payoff]
fn in_one_loop(m: &Model, rng: &mut Rng) -> f64 {
    let (mut s, mut sum, mut highest) = (m.spot, m.spot, m.spot);
    for _ in 0..m.steps {
        s *= (m.vol * rng.normal()).exp();
        sum += s;
        highest = highest.max(s);
    }
    sum * highest
}

#[payoff]
fn in_three_loops(m: &Model, rng: &mut Rng) -> f64 {
    let path = simulate(m, rng);
    path.iter().sum::<f64>() * path.iter().fold(m.spot, |highest, &s| highest.max(s))
}

/// Each iteration reads two steps, and an input that the simulation does not.
#[payoff]
fn lagged(m: &Model, rng: &mut Rng) -> f64 {
    let path = simulate(m, rng);
    (m.lag..path.len()).map(|k| m.weights[k % 3] * path[k] * path[k - m.lag]).sum()
}

/// The second loop needs the first one's result, and the third goes against the path.
#[payoff]
fn dependent(m: &Model, rng: &mut Rng) -> f64 {
    let path = simulate(m, rng);
    let mean = path.iter().sum::<f64>() / path.len() as f64;
    let spread: f64 = path.iter().map(|s| (s - mean) * (s - mean)).sum();
    path.iter().rev().fold(spread, |value, s| m.weights[0] * value + s)
}

#[payoff]
fn knocked_out(m: &Model, rng: &mut Rng) -> f64 {
    let mut sum = 0.0;
    for s in simulate(m, rng) {
        if s > 1.2 {
            return m.weights[1] * sum;
        }
        sum += s;
    }
    sum
}

/// Every round overwrites the path that the next one reads.
#[payoff]
fn smoothed_in_place(m: &Model, rng: &mut Rng) -> f64 {
    let mut path = simulate(m, rng);
    for _ in 0..20 {
        for k in m.lag..path.len() {
            path[k] = 0.5 * (path[k] + m.weights[0] * path[k - m.lag]);
        }
    }
    path.iter().sum()
}

/// The simulation stops at the barrier, and the sum goes over the whole vector.
#[payoff]
fn stopped_early(m: &Model, rng: &mut Rng) -> f64 {
    let (mut s, mut path) = (m.spot, vec![0.0; m.steps]);
    for price in &mut path {
        s *= (m.vol * rng.normal()).exp();
        if s > 1.2 {
            break;
        }
        *price = s;
    }
    path.iter().map(|s| m.weights[0] * s).sum()
}

/// The second loop's condition is never true, which shows only when both loops are one.
#[payoff]
fn tested_twice(m: &Model, rng: &mut Rng) -> [f64; 2] {
    let (mut s, mut sum, mut path) = (m.spot, 0.0, Vec::new());
    for _ in 0..m.steps {
        s *= (m.vol * rng.normal()).exp();
        let is_above = s > 1.02;
        if is_above {
            sum += s;
        }
        path.push((s, is_above));
    }
    let mut rate = m.weights[0];
    for (s, was_above) in path {
        let is_above = s > 1.02;
        if was_above && !is_above {
            rate = s;
        }
    }
    [rate.exp(), sum]
}

/// The loop iterations that a path takes, in both sweeps.
fn instances(program: &Program) -> u32 {
    (0..program.reverse().end).flat_map(|stage| program.runs(stage)).map(|run| run.count).sum()
}

#[test]
fn cheap_loops_over_a_stored_path_add_no_loops_and_no_tape() {
    let m = model(200, 1);
    let [one, three] = [in_one_loop::PAYOFF, in_three_loops::PAYOFF].map(|payoff| program(payoff, &m));
    // The first and the last iterations of each loop may stand apart.
    assert!(instances(&three) <= instances(&one) + 8, "{three}");
    assert!(three.sizes.rows <= one.sizes.rows + 8, "{three}");
}

#[test]
fn a_later_sum_does_not_keep_a_stopped_simulation_from_being_skipped() {
    let draws = program(stopped_early::PAYOFF, &model(1_000, 1)).first_draws.len();
    assert!(draws <= 4, "{draws} draws are made before any test");
}

#[test]
fn a_condition_that_fusion_would_fold_leaves_the_value_the_same_with_and_without_greeks() {
    for pricer in pricers(tested_twice::PAYOFF, &model(20, 1)) {
        for hundredths in 0..40 {
            let m = Model { weights: vec![0.01 * f64::from(hundredths); 3], ..model(20, 1) };
            let value = |run| pricer.run(&m, run).unwrap()[0].value.mean;
            assert_eq!(value(Run::paths(64)), value(Run::paths(64).value_only()));
        }
    }
}

#[test]
fn values_follow_the_plain_function_and_greeks_its_bumps() {
    let payoffs = [
        in_three_loops::PAYOFF,
        lagged::PAYOFF,
        dependent::PAYOFF,
        knocked_out::PAYOFF,
        smoothed_in_place::PAYOFF,
        stopped_early::PAYOFF,
    ];
    let run = Run::paths(40).seed(3);
    for (payoff, m) in payoffs.into_iter().flat_map(|p| [(p, model(18, 1)), (p, model(45, 17))]) {
        for pricer in pricers(payoff, &m) {
            let plain_mean = |m: &Model| {
                pricer.rngs(m, &run).unwrap().map(|mut rng| payoff.call(m, &mut rng)).sum::<f64>() / 40.0
            };
            let risk = pricer.run(&m, run.clone()).unwrap();
            assert_close(&[risk.value.mean], &[plain_mean(&m)], 1e-13);
            assert_close(&risk.gradient(), &bumped(&m, 1e-7, plain_mean), 1e-7);
        }
    }
}
