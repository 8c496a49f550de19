//! Jumps that are easy to miss: those with no comparison, and those that only a few paths have.

use aad::JumpKind::{Cliff, Jump};
use aad::prelude::*;

use crate::support::*;

#[payoff]
fn by_arithmetic(m: &Market, rng: &mut Rng) -> [f64; 12] {
    let x = terminal(m, rng) - m.strike;
    let z = rng.normal();
    [
        x / x.abs(),
        x.max(0.0) / x,
        (x * 1e12).clamp(0.0, 1.0),
        (x.max(0.0) - (x - 1e-6).max(0.0)) / 1e-6,
        aad::smooth::step(x, 1e-8),
        x.atan2(-m.barrier),
        if x.sqrt().is_nan() { 0.0 } else { 1.0 },
        // Paths sample these slopes.
        (x / 0.1).clamp(0.0, 1.0),
        aad::smooth::step(x, 0.02),
        x.abs().sqrt(),
        // No input moves this one.
        m.spot * (z / z.abs()),
        // Nor does rounding count.
        (x + m.strike) - x,
    ]
}

#[test]
fn a_jump_with_no_comparison_is_reported() {
    let builder = Pricer::builder(by_arithmetic::PAYOFF);
    for builder in [builder.clone(), builder.smooth_jumps()] {
        let risks = builder.build(&MARKET).unwrap().run(&MARKET, Run::paths(32)).unwrap();
        let texts = ["x / x.abs()", "x.max(0.0) / x", "1e12", "1e-6", "1e-8", "atan2", "is_nan"];
        for (risk, text) in risks.iter().zip(texts) {
            assert_jumps(risk.jumps(), &[(Cliff, text)]);
            assert_eq!(risk.jumps()[0].inputs[..4], ["spot", "strike", "vol", "rate"]);
        }
        risks[texts.len()..].iter().for_each(|risk| assert_jumps(risk.jumps(), &[]));
    }
}

#[payoff]
fn straddle_by_a_root(m: &Market, rng: &mut Rng) -> f64 {
    (terminal(m, rng) - m.strike).powi(2).sqrt()
}

#[test]
fn a_kink_with_no_comparison_is_reported_at_second_order() {
    assert_jumps(pathwise(straddle_by_a_root::PAYOFF, &MARKET).jumps(), &[]);
    let pricer = Pricer::builder(straddle_by_a_root::PAYOFF).second_order(&["spot"]).build(&MARKET).unwrap();
    let risk = pricer.run(&MARKET, Run::paths(32)).unwrap();
    assert_jumps(risk.jumps(), &[(Cliff, "sqrt")]);
    assert_eq!(risk.jumps()[0].order, 2);
}

#[payoff]
fn call_with_a_rare_bonus(m: &Market, rng: &mut Rng) -> f64 {
    let (s, other) = (terminal(m, rng), terminal(m, rng));
    let bonus = 10.0 * (other - 1.1 * m.barrier).max(0.0);
    if s > m.strike { s - m.strike + bonus } else { 0.0 }
}

#[test]
fn a_kink_that_is_a_jump_on_a_few_paths_is_reported() {
    assert_jumps(pathwise(call_with_a_rare_bonus::PAYOFF, &MARKET).jumps(), &[(Jump, "s > m.strike")]);
}

#[payoff]
fn in_a_range(m: &Market, rng: &mut Rng) -> f64 {
    if (m.strike..m.barrier).contains(&terminal(m, rng)) { 1.0 } else { 0.0 }
}

#[test]
fn two_comparisons_at_one_place_name_the_inputs_of_both() {
    let risk = pathwise(in_a_range::PAYOFF, &MARKET);
    assert_jumps(risk.jumps(), &[(Jump, "contains")]);
    assert_eq!(risk.jumps()[0].inputs, ["spot", "strike", "vol", "rate", "barrier"]);
}

#[payoff]
fn cliquet(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut last, mut total) = (m.spot, m.strike, 0.0);
    for _ in 0..m.dates {
        s *= growth(m, rng);
        total += (s / last - 1.0).clamp(-0.03, 0.03);
        last = s;
    }
    total.max(0.0)
}

#[test]
fn caps_and_floors_that_cancel_to_rounding_are_no_cliff() {
    let market = Market { dates: 4, ..MARKET };
    let pricer = Pricer::builder(cliquet::PAYOFF).second_order(&["spot"]).build(&market).unwrap();
    assert_jumps(pricer.run(&market, Run::paths(32)).unwrap().jumps(), &[]);
}
