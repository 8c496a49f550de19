//! Boundaries that have little room: rare defaults, close dates and narrow corridors.

use aad::prelude::*;

use crate::support::*;

/// With few draws on a path, Sobol points leave little but the bias.
fn run(payoff: Contract, market: &Market) -> Risk<Market> {
    let pricer = Pricer::builder(payoff).smooth_jumps().second_order(&["spot"]).build(market).unwrap();
    let risk = pricer.run(market, Run::paths(1 << 19).sobol()).unwrap();
    assert_jumps(risk.jumps(), &[]);
    risk
}

#[track_caller]
fn assert_slopes(risk: &Risk<Market>, price: impl Fn(&Market) -> f64, market: &Market, inputs: &[&str]) {
    for input in inputs {
        let want = slope(&price, market, input);
        assert_near(input, greek(risk, input), want, 0.005, 3.0);
        assert_sharp(input, greek(risk, input), want, 0.03);
    }
}

#[payoff]
fn defaults_this_month(m: &Market, rng: &mut Rng) -> f64 {
    if rng.uniform() < m.rate / 12.0 { m.spot } else { 0.0 }
}

#[test]
fn a_boundary_at_the_end_of_a_range_has_its_term() {
    let risk = run(defaults_this_month::PAYOFF, &MARKET);
    assert_slopes(&risk, |m| m.spot * m.rate / 12.0, &MARKET, &["spot", "rate"]);
}

#[payoff]
fn protection(m: &Market, rng: &mut Rng) -> f64 {
    let default_time = -rng.uniform().ln() / m.rate;
    let mut value = 0.0;
    for quarter in 1..=m.dates {
        if default_time > 0.25 * quarter as f64 {
            value -= m.rebate;
        } else {
            value += m.spot;
            break;
        }
    }
    value
}

#[test]
fn one_default_time_is_compared_with_many_dates() {
    let price = |m: &Market| {
        let survival = |quarter: usize| (-0.25 * m.rate * quarter as f64).exp();
        m.spot * (1.0 - survival(m.dates)) - m.rebate * (1..=m.dates).map(survival).sum::<f64>()
    };
    for rate in [0.02, 0.5] {
        let market = Market { rate, rebate: 1.0, dates: 8, ..MARKET };
        assert_slopes(&run(protection::PAYOFF, &market), price, &market, &["spot", "rate", "rebate"]);
    }
}

#[payoff]
fn corridor(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    if s > m.strike && s < m.barrier { m.rebate } else { 0.0 }
}

#[payoff]
fn two_digitals(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    (if s > m.strike { m.rebate } else { 0.0 }) - if s > m.barrier { m.rebate } else { 0.0 }
}

#[test]
fn the_two_sides_of_a_narrow_corridor_each_have_their_term() {
    let market = Market { barrier: 100.25, rebate: 1.0, ..MARKET };
    let price = |m: &Market| m.rebate * (above(m, m.strike) - above(m, m.barrier));
    for payoff in [corridor::PAYOFF, two_digitals::PAYOFF] {
        assert_slopes(&run(payoff, &market), price, &market, &["rebate", "strike", "barrier"]);
    }
}

#[test]
fn two_levels_with_one_value_each_have_their_own_term() {
    #[payoff]
    fn two_coupons(m: &Market, rng: &mut Rng) -> f64 {
        let s = terminal(m, rng);
        (if s > m.strike { 1.0 } else { 0.0 }) + if s > m.barrier { 3.0 } else { 0.0 }
    }
    let market = Market { barrier: MARKET.strike, ..MARKET };
    let price = |m: &Market| above(m, m.strike) + 3.0 * above(m, m.barrier);
    assert_slopes(&run(two_coupons::PAYOFF, &market), price, &market, &["spot", "strike", "barrier"]);
}

#[payoff]
fn digital_in_total_order(m: &Market, rng: &mut Rng) -> f64 {
    if (terminal(m, rng) - m.strike).total_cmp(&-5.0).is_gt() { 1.0 } else { 0.0 }
}

#[payoff]
fn larger_in_total_order(m: &Market, rng: &mut Rng) -> f64 {
    let mut both = [terminal(m, rng), m.strike];
    both.sort_by(|a, b| a.total_cmp(b));
    (-m.rate).exp() * both[1]
}

#[test]
fn total_cmp_is_smoothed_as_other_comparisons_are() {
    let risk = run(digital_in_total_order::PAYOFF, &MARKET);
    assert_slopes(&risk, |m| above(m, m.strike - 5.0), &MARKET, &["spot", "strike"]);
    let gamma = run(larger_in_total_order::PAYOFF, &MARKET).second("spot", "spot").unwrap();
    let delta = |m: &Market| (-m.rate).exp() * asset_above(m, m.strike) / m.spot;
    assert_near("gamma", gamma, slope(delta, &MARKET, "spot"), 0.005, 0.0);
}

#[payoff]
fn above_a_tolerance(m: &Market, rng: &mut Rng) -> f64 {
    if (terminal(m, rng) - m.strike).max(0.0) > 1e-9 { 1.0 } else { 0.0 }
}

#[test]
fn a_boundary_right_beside_a_floor_has_its_term() {
    let risk = run(above_a_tolerance::PAYOFF, &MARKET);
    assert_slopes(&risk, |m| above(m, m.strike), &MARKET, &["spot", "strike"]);
}

#[payoff]
fn call_after_a_crash(m: &Market, rng: &mut Rng) -> f64 {
    let kept = if rng.uniform() < m.rebate { 0.5 } else { 1.0 };
    (-m.rate).exp() * (kept * terminal(m, rng) - m.strike).max(0.0)
}

#[test]
fn a_jump_that_no_row_moves_still_counts_in_that_row() {
    let market = Market { rebate: 0.5, ..MARKET };
    let delta = |m: &Market| {
        let [whole, crashed] = [1.0, 0.5].map(|kept| kept * asset_above(m, m.strike / kept) / m.spot);
        (-m.rate).exp() * (whole + m.rebate * (crashed - whole))
    };
    let risk = run(call_after_a_crash::PAYOFF, &market);
    for input in ["spot", "rebate"] {
        assert_near(input, risk.second("spot", input).unwrap(), slope(delta, &market, input), 0.015, 3.0);
    }
}

#[payoff]
fn near_the_strike(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    let is_near = match m.dates {
        0 => (s - m.strike).abs() < m.rebate,
        1 => (s - m.strike).abs().min(2.0 * m.rebate) < m.rebate,
        2 => s.clamp(m.strike - m.rebate, m.strike + m.rebate) == s,
        3 => (s - m.strike).powi(2) < m.rebate * m.rebate,
        _ => (1.0 - ((s - m.strike) / m.rebate).powi(2)).exp() > 1.0,
    };
    if is_near { 1.0 } else { 0.0 }
}

#[test]
fn two_crossings_of_one_comparison_are_found_however_close_they_lie() {
    let price = |m: &Market| above(m, m.strike - m.rebate) - above(m, m.strike + m.rebate);
    for (dates, rebate) in [(0, 0.01), (1, 1.0), (2, 0.1), (3, 0.01), (4, 1.0)] {
        let market = Market { dates, rebate, ..MARKET };
        assert_slopes(&smoothed(near_the_strike::PAYOFF, &market, MILLION), price, &market, &["rebate"]);
    }
}

#[test]
fn a_median_s_many_kinks_hide_no_crossings() {
    #[payoff]
    fn on_the_median(m: &Market, rng: &mut Rng) -> f64 {
        let mut spots: Vec<f64> = (0..9).map(|_| terminal(m, rng)).collect();
        spots.sort_by(|a, b| a.partial_cmp(b).unwrap());
        if spots[4] > m.strike { 1.0 } else { 0.0 }
    }
    // Four of the other eight are above the strike, and four below it.
    let p = above(&MARKET, MARKET.strike);
    let want = 9.0 * 70.0 * (p * (1.0 - p)).powi(4) * slope(|m| above(m, m.strike), &MARKET, "spot");
    let delta = smoothed(on_the_median::PAYOFF, &MARKET, MILLION).greeks.spot;
    assert_near("delta", delta, want, 0.005, 3.0);
    assert_sharp("delta", delta, want, 0.01);
}

#[test]
fn a_boundary_that_lies_on_one_which_no_input_moves_has_its_term() {
    #[payoff]
    fn skewed(m: &Market, rng: &mut Rng) -> f64 {
        let z = rng.normal();
        let shock = if z > 0.0 { 10.0 * z } else { 10.01 * z };
        if m.spot + shock > m.strike { 1.0 } else { 0.0 }
    }
    let (delta, want) =
        (smoothed(skewed::PAYOFF, &MARKET, MILLION / 4).greeks.spot, aad::math::norm_pdf(0.0) / 10.0);
    assert_near("delta", delta, want, 0.001, 3.0);
    assert_sharp("delta", delta, want, 0.02);
}

#[test]
fn two_kinks_at_one_strike_each_have_their_own_gamma() {
    #[payoff]
    fn strangle(m: &Market, rng: &mut Rng) -> f64 {
        let s = terminal(m, rng);
        (s - m.strike).max(0.0) + 2.0 * (m.barrier - s).max(0.0)
    }
    let market = Market { barrier: MARKET.strike, ..MARKET };
    let pricer =
        Pricer::builder(strangle::PAYOFF).second_order(&["strike", "barrier"]).build(&market).unwrap();
    let risk = pricer.run(&market, Run::paths(MILLION / 4)).unwrap();
    let density = -slope(|m| above(m, m.strike), &market, "strike");
    assert_near("strike", risk.second("strike", "strike").unwrap(), density, 0.0, 3.0);
    assert_near("barrier", risk.second("barrier", "barrier").unwrap(), 2.0 * density, 0.0, 3.0);
    assert_near("both", risk.second("strike", "barrier").unwrap(), 0.0, 0.0, 3.0);
}

#[test]
fn a_point_that_lands_exactly_on_a_tie_raises_no_alarm() {
    #[payoff]
    fn collar(m: &Market, rng: &mut Rng) -> f64 {
        let s = terminal(m, rng);
        (s - m.strike).abs() + 3.0 * s.min(m.barrier)
    }
    let market = Market { barrier: MARKET.strike, rate: 0.0, ..MARKET };
    let pricer = Pricer::builder(collar::PAYOFF).second_order(&["strike", "barrier"]).build(&market).unwrap();
    let risk = pricer.run(&market, Run::paths(MILLION / 4)).unwrap();
    let want = 3.0 * slope(|m| above(m, m.barrier), &market, "barrier");
    assert_near("barrier", risk.second("barrier", "barrier").unwrap(), want, 0.0, 3.0);
    assert_jumps(risk.jumps(), &[]);
}
