//! Second derivatives, through kinks and jumps.

use aad::prelude::*;
use aad::{ErrorKind, JumpKind};

use crate::support::*;
use crate::workloads::{Heston, heston};

fn second(payoff: Contract, market: &Market, paths: u64) -> Risk<Market> {
    let pricer = Pricer::builder(payoff).second_order(&["spot", "vol"]).build(market).unwrap();
    pricer.run(market, Run::paths(paths)).unwrap()
}

#[payoff]
fn geometric_asian(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut logs) = (m.spot, 0.0);
    for _ in 0..m.dates {
        s *= growth(m, rng);
        logs += s.ln();
    }
    (-m.rate).exp() * ((logs / m.dates as f64).exp() - m.strike).max(0.0)
}

#[test]
fn calls_get_gamma_vanna_and_volga() {
    let contracts = [
        ("european_call", call::PAYOFF, 0.02),
        ("geometric_asian_call_12_fixings", geometric_asian::PAYOFF, 0.03),
    ];
    for (contract, payoff, share) in contracts {
        let risk = second(payoff, &Market { dates: 12, ..MARKET }, MILLION);
        let entry = |a, b| risk.second(a, b).unwrap();
        assert_near("gamma", entry("spot", "spot"), reference(contract, "/gamma"), share, 0.0);
        assert_near("vanna", entry("spot", "vol"), reference(contract, "/vanna"), 0.03, 3.0);
        assert_near("volga", entry("vol", "vol"), reference(contract, "/volga"), 0.03, 3.0);
        assert_jumps(risk.jumps(), &[]);
    }
}

#[test]
fn the_digital_gets_its_gamma() {
    let want = reference("digital_call_paying_1", "/gamma");
    let builder = Pricer::builder(digital::PAYOFF).second_order(&["spot"]);
    // Its delta still has to be asked for.
    for (builder, warnings) in [(builder.clone(), 1), (builder.smooth_jumps(), 0)] {
        let risk = builder.build(&MARKET).unwrap().run(&MARKET, Run::paths(MILLION)).unwrap();
        let gamma = risk.second("spot", "spot").unwrap();
        assert_near("gamma", gamma, want, 0.03, 3.0);
        assert_sharp("gamma", gamma, want, 0.1);
        assert_eq!(risk.warnings().len(), warnings, "{risk}");
    }
}

#[payoff]
fn kinks(m: &Market, rng: &mut Rng) -> [f64; 6] {
    let s = terminal(m, rng);
    [
        if s > m.strike { s - m.strike } else { 0.0 },
        0.5 * (s - m.strike).abs(),
        -s.min(m.strike),
        s.max(m.strike),
        s.clamp(m.strike, 1e9),
        (m.strike - s).max(0.0),
    ]
}

#[test]
fn every_spelling_of_a_kink_has_the_gamma_of_a_call() {
    let pricer = Pricer::builder(kinks::PAYOFF).second_order(&["spot"]).build(&MARKET).unwrap();
    let want = reference("european_call", "/gamma") * MARKET.rate.exp();
    for (index, risk) in pricer.run(&MARKET, Run::paths(MILLION)).unwrap().iter().enumerate() {
        assert_near(&format!("gamma of {index}"), risk.second("spot", "spot").unwrap(), want, 0.02, 0.0);
        assert_jumps(risk.jumps(), &[]);
    }
}

#[payoff]
fn knocked_out_at_expiry(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    if s > m.barrier { 0.0 } else { (s - m.strike).max(0.0) }
}

#[test]
fn a_kink_and_a_jump_together_match_the_closed_form() {
    let leg = |m: &Market, level| asset_above(m, level) - m.strike * above(m, level);
    let price = |m: &Market| leg(m, m.strike) - leg(m, m.barrier);
    let risk = second(knocked_out_at_expiry::PAYOFF, &MARKET, 4 * MILLION);
    for (a, b) in [("spot", "spot"), ("spot", "strike"), ("vol", "barrier")] {
        let want = slope(|m| slope(price, m, a), &MARKET, b);
        assert_near(&format!("{a}, {b}"), risk.second(a, b).unwrap(), want, 0.03, 3.0);
        assert_sharp(a, risk.second(a, b).unwrap(), want, 0.2);
    }
}

#[test]
fn a_rebate_of_zero_has_the_cross_gamma_of_its_digital() {
    #[payoff]
    fn with_a_rebate(m: &Market, rng: &mut Rng) -> f64 {
        let s = terminal(m, rng);
        s + if s > m.barrier { m.rebate } else { 0.0 }
    }
    let got = second(with_a_rebate::PAYOFF, &MARKET, MILLION).second("spot", "rebate").unwrap();
    let want = slope(|m| above(m, m.barrier), &MARKET, "spot");
    assert_near("spot, rebate", got, want, 0.0, 3.0);
    assert_sharp("spot, rebate", got, want, 0.05);
}

#[test]
fn a_small_jump_tomorrow_has_its_gamma_beside_a_large_one_next_year() {
    #[payoff]
    fn two_horizons(m: &Market, rng: &mut Rng) -> f64 {
        let tomorrow = if m.spot + rng.normal() > m.barrier { 1.0 } else { 0.0 };
        tomorrow + if terminal(m, rng) > m.strike { 100.0 } else { 0.0 }
    }
    let market = Market { barrier: 101.0, ..MARKET };
    let price = |m: &Market| aad::math::norm_cdf(m.spot - m.barrier) + 100.0 * above(m, m.strike);
    let pricer = Pricer::builder(two_horizons::PAYOFF).second_order(&["spot"]).build(&market).unwrap();
    let got = pricer.run(&market, Run::paths(4 * MILLION)).unwrap().second("spot", "barrier").unwrap();
    let want = slope(|m| slope(price, m, "spot"), &market, "barrier");
    assert_near("spot, barrier", got, want, 0.015, 3.0);
    assert_sharp("spot, barrier", got, want, 0.05);
}

#[test]
fn a_barrier_s_gamma_agrees_with_its_bumped_delta() {
    let market = Market { dates: 12, spot: 110.0, ..MARKET };
    let pricer = Pricer::builder(up_and_out::PAYOFF).smooth_jumps();
    let deltas = pricer.clone().build(&market).unwrap();
    let [up, down] = [3.0, -3.0]
        .map(|by| deltas.run(&bumped(&market, "spot", by), Run::paths(MILLION)).unwrap().greeks.spot);
    let want = (up.mean - down.mean) / 6.0;
    let risk =
        pricer.second_order(&["spot"]).build(&market).unwrap().run(&market, Run::paths(MILLION)).unwrap();
    let gamma = risk.second("spot", "spot").unwrap();
    assert_agree("gamma", gamma, Estimate::new(want, up.std_error.hypot(down.std_error) / 6.0), 0.03);
    assert_sharp("gamma", gamma, want, 0.2);
    assert_jumps(risk.jumps(), &[]);
}

#[test]
fn the_value_and_the_gradient_keep_their_bits() {
    let (plain, risk) = (pathwise(call::PAYOFF, &MARKET), second(call::PAYOFF, &MARKET, 256));
    assert_eq!((plain.value, plain.gradient()), (risk.value, risk.gradient()));
}

#[test]
fn an_entry_needs_one_of_its_two_rows() {
    let risk = second(call::PAYOFF, &MARKET, 256);
    assert_eq!(risk.second("spot", "vol"), risk.second("vol", "spot"));
    assert_eq!(risk.second("rate", "vol").unwrap(), risk.second("vol", "rate").unwrap());
    assert_eq!((risk.second("rate", "strike"), risk.second("spot", "sopt")), (None, None));
    assert!(risk.to_string().contains("d2/d spot d vol") && !risk.to_string().contains("d2/d vol d spot"));
    assert_eq!(pathwise(call::PAYOFF, &MARKET).second("spot", "spot"), None);

    let error = Pricer::builder(call::PAYOFF).second_order(&["sopt"]).build(&MARKET).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains("`sopt`"), "{error}");
}

#[derive(Inputs)]
struct Point {
    x: [f64; 2],
    xy: f64,
}

#[payoff]
fn formulas(p: &Point) -> [f64; 3] {
    let [zero, x] = p.x;
    [
        2.0 * zero.powi(0) + 3.0 * zero.powi(1) + 4.0 * zero.powf(2.0),
        (zero.exp() - 1.0).powi(2),
        (-x).powf(3.0) * p.xy,
    ]
}

#[test]
fn formulas_are_exact() {
    let point = Point { x: [0.0, 2.25], xy: 2.0 };
    let pricer = Pricer::builder(formulas::PAYOFF).second_order(&["x"]).build(&point).unwrap();
    let risks = pricer.run(&point, Run::paths(1)).unwrap();
    let entry = |output: usize, a, b| risks[output].second(a, b).map(|entry| entry.mean);
    assert_eq!([entry(0, "x[0]", "x[0]"), entry(1, "x[0]", "x[0]")], [Some(8.0), Some(2.0)]);
    assert_eq!([entry(2, "x[1]", "x[1]"), entry(2, "xy", "x[1]")], [Some(-27.0), Some(-15.1875)]);
    assert_eq!(entry(2, "xy", "xy"), None);
    assert!(risks.iter().all(|risk| risk.jumps().is_empty()));
}

#[test]
fn a_slope_with_a_pole_is_reported() {
    let market = Heston { steps: 20, ..Heston::default() };
    let jumps = |row| {
        let pricer = Pricer::builder(heston::PAYOFF).second_order(&[row]).build(&market).unwrap();
        pricer.run(&market, Run::paths(256)).unwrap().jumps().to_vec()
    };
    assert_jumps(&jumps("spot"), &[]);
    // The root of a variance that reaches 0 has no second derivative with a mean.
    let jumps = jumps("v0");
    assert!(jumps.iter().any(|jump| (jump.kind, jump.order) == (JumpKind::Unsmoothable, 2)), "{jumps:#?}");
}

/// The limits are those that the docs state. With one draw to a path, Sobol points leave little but the bias.
#[test]
fn second_derivatives_have_no_bias_at_a_kink_and_a_small_one_through_a_jump() {
    let contracts = [("european_call", call::PAYOFF, 0.0), ("digital_call_paying_1", digital::PAYOFF, 0.015)];
    for (contract, payoff, bias) in contracts {
        let pricer =
            Pricer::builder(payoff).smooth_jumps().second_order(&["spot", "vol"]).build(&MARKET).unwrap();
        let risk = pricer.run(&MARKET, Run::paths(1 << 24).sobol()).unwrap();
        assert_near("delta", risk.greeks.spot, reference(contract, "/gradient/spot"), 0.0002, 3.0);
        for (name, a, b) in [("/gamma", "spot", "spot"), ("/vanna", "spot", "vol"), ("/volga", "vol", "vol")]
        {
            let (got, want) = (risk.second(a, b).unwrap(), reference(contract, name));
            assert_near(name, got, want, 0.0005 + bias, 3.0);
            assert_sharp(name, got, want, 0.005);
        }
    }
}

#[payoff]
fn floors_that_meet(m: &Market, rng: &mut Rng) -> [f64; 6] {
    let s = terminal(m, rng);
    let (call, by_if) = ((s - m.strike).max(0.0), if s > m.strike { s - m.strike } else { 0.0 });
    let (far, cap) = (2.0 * (s - m.barrier).max(0.0), if rng.normal() > 0.0 { 30.0 } else { 0.0 });
    [
        call.min(0.0),
        by_if.min(0.0),
        call.min(far),
        far.min(call),
        call.min(cap),
        if call < far { call } else { far },
    ]
}

#[test]
fn kinks_that_meet_on_a_floor_add_up() {
    let pricer = Pricer::builder(floors_that_meet::PAYOFF).second_order(&["spot"]).build(&MARKET).unwrap();
    let risks = pricer.run(&MARKET, Run::paths(1 << 20).sobol()).unwrap();
    let gamma = |strike: f64| {
        let price = |m: &Market| call_price(m, strike);
        slope(|m| slope(price, m, "spot"), &MARKET, "spot")
    };
    let (lesser, capped) = (2.0 * gamma(130.0) - gamma(160.0), 0.5 * (gamma(100.0) - gamma(130.0)));
    for (index, (risk, want)) in risks.iter().zip([0.0, 0.0, lesser, lesser, capped, lesser]).enumerate() {
        // Each fault of this kind loses half of a call's gamma.
        let got = risk.second("spot", "spot").unwrap();
        assert!((got.mean - want).abs() < 0.03 * gamma(100.0), "output {index}: {got}, not {want}");
    }
}

#[test]
fn the_lesser_of_two_calls_on_one_path_is_a_call_on_the_lesser_spot() {
    #[payoff]
    fn lesser(m: &Market, rng: &mut Rng) -> [f64; 3] {
        let early = m.spot * growth(m, rng);
        let late = early * growth(m, rng);
        let (a, b) = ((early - m.strike).max(0.0), (late - m.strike).max(0.0));
        [(early.min(late) - m.strike).max(0.0), a.min(b), if a < b { a } else { b }]
    }
    let market = Market { dates: 2, ..MARKET };
    let pricer = Pricer::builder(lesser::PAYOFF).second_order(&["spot"]).build(&market).unwrap();
    let risks = pricer.run(&market, Run::paths(1 << 17).sobol()).unwrap();
    let [want, by_min, by_if] = risks.map(|risk| risk.second("spot", "spot").unwrap());
    assert_agree("by min", by_min, want, 0.03);
    assert_agree("by if", by_if, want, 0.03);
}

#[test]
fn a_jump_at_or_near_a_floor_keeps_its_whole_vanna() {
    #[payoff]
    fn bonus(m: &Market, rng: &mut Rng) -> [f64; 2] {
        let call = (terminal(m, rng) - m.strike).max(0.0);
        [call + if call > 0.0 { 20.0 } else { 0.0 }, call + if 0.5 * call >= 0.5 { 20.0 } else { 0.0 }]
    }
    let pricer = Pricer::builder(bonus::PAYOFF).second_order(&["spot"]).build(&MARKET).unwrap();
    for (risk, level) in pricer.run(&MARKET, Run::paths(1 << 18).sobol()).unwrap().iter().zip([100.0, 101.0])
    {
        let price = |m: &Market| call_price(m, m.strike) + 20.0 * above(m, level);
        let want = slope(|m| slope(price, m, "spot"), &MARKET, "vol");
        assert_near("vanna", risk.second("spot", "vol").unwrap(), want, 0.03, 3.0);
    }
}
