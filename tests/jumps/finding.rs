//! What `risk.jumps()` reports, and what it stays quiet about.

use aad::JumpKind::{Jump, Search};
use aad::prelude::*;

use crate::support::*;
use crate::workloads;

#[test]
fn a_digital_is_reported_with_its_line_its_greeks_and_the_fix() {
    let risk = pathwise(digital::PAYOFF, &MARKET);
    assert_jumps(risk.jumps(), &[(Jump, "terminal(m, rng) > m.strike")]);
    let jump = &risk.jumps()[0];
    assert_eq!(jump.inputs, ["spot", "strike", "vol", "rate"]);
    let table = risk.to_string();
    for text in [&format!("warning: {}:{}:", jump.file, jump.line), "`spot`, `strike`", ".smooth_jumps()"] {
        assert!(table.contains(text), "{table}");
    }
}

#[test]
fn a_barrier_is_reported_once_for_all_of_its_dates() {
    for spot in [60.0, 100.0, 127.0] {
        let risk = pathwise(up_and_out::PAYOFF, &Market { spot, ..MARKET });
        assert_jumps(risk.jumps(), &[(Jump, "s > m.barrier")]);
        assert_eq!(risk.jumps()[0].inputs, ["spot", "vol", "rate", "barrier"]);
    }
}

#[test]
fn a_barrier_with_dates_close_together_is_still_found() {
    let risk = pathwise(up_and_out::PAYOFF, &Market { dates: 2_000, ..MARKET });
    assert_jumps(risk.jumps(), &[(Jump, "s > m.barrier")]);
}

#[test]
fn the_autocall_has_three_jumps() {
    let risk = pathwise(workloads::autocall::PAYOFF, &workloads::Autocall::default());
    assert_jumps(
        risk.jumps(),
        &[(Jump, "knock_in_barrier"), (Jump, "coupon_barrier"), (Jump, "call_barrier")],
    );
}

#[test]
fn the_continuous_workloads_are_quiet() {
    use workloads::*;
    assert_jumps(pathwise(asian::PAYOFF, &Asian::default()).jumps(), &[]);
    assert_jumps(pathwise(heston::PAYOFF, &Heston::default()).jumps(), &[]);
    assert_jumps(pathwise(cva::PAYOFF, &Cva::default()).jumps(), &[]);
    assert_jumps(pathwise(localvol::PAYOFF, &LocalVol::default()).jumps(), &[]);
}

#[payoff]
fn each_on_its_own(m: &Market, rng: &mut Rng) -> [f64; 12] {
    let s = terminal(m, rng);
    [
        (s / 11.0).floor(),
        (s - m.strike).signum(),
        s % (0.97 * m.strike),
        if (s - 1.03 * m.strike).max(0.0) == 0.0 { 1.0 } else { 0.0 },
        if s.total_cmp(&m.barrier).is_lt() { 1.0 } else { 0.0 },
        // The rest are kinks.
        (s - m.strike).abs() + s.clamp(90.0, 110.0) + s.min(m.barrier),
        if s > m.strike { s - m.strike } else { 0.0 },
        (if s > 90.0 { (s - 90.0).sqrt() } else { 0.0 }) + if s > 95.0 { (s - 95.0).powi(4) } else { 0.0 },
        (s / 7.0 - (s / 7.0).round()).abs(),
        // Two jumps that cancel.
        (if s > 105.0 { s } else { 0.0 }) - (if s >= 105.0 { 105.0 } else { 0.0 }),
        // No input moves this boundary.
        if rng.uniform() < 0.3 { s } else { 0.0 },
        if s.is_finite() && s != m.barrier { s } else { 0.0 },
    ]
}

#[test]
fn each_output_has_its_own_jumps_and_kinks_have_none() {
    let pricer = Pricer::new(each_on_its_own::PAYOFF, &MARKET).unwrap();
    let risks = pricer.run(&MARKET, Run::paths(32)).unwrap();
    let counts = risks.each_ref().map(|risk| risk.jumps().len());
    assert_eq!(counts, [1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0], "{:#?}", risks.each_ref().map(Risk::jumps));
    assert_jumps(risks[0].jumps(), &[(Jump, "floor")]);

    let mut weights = [0.0; 12];
    weights[1] = 2.0;
    weights[6] = 1.0;
    let (_, sum) = pricer.run_weighted(&MARKET, &weights, Run::paths(32)).unwrap();
    assert_jumps(sum.jumps(), &[(Jump, "signum")]);
}

#[payoff]
fn lookback(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut best) = (m.spot, m.spot);
    for _ in 0..m.dates {
        s *= growth(m, rng);
        assert!(s < 1e30);
        if s > best {
            best = s;
        }
    }
    best - s
}

#[payoff]
fn heston_with_a_branch(m: &Market, rng: &mut Rng) -> f64 {
    let dt = 1.0 / m.dates as f64;
    let (mut x, mut v) = (m.spot.ln(), m.vol * m.vol);
    for _ in 0..m.dates {
        let (z, w) = (rng.normal(), rng.normal());
        let stdev = if v > 0.0 { (v * dt).sqrt() } else { 0.0 };
        x += m.rate * dt - 0.5 * stdev * stdev + stdev * z;
        v += 1.5 * (0.04 * dt - stdev * stdev) + 0.6 * stdev * (0.7 * w - 0.7 * z);
    }
    (x.exp() - m.strike).max(0.0)
}

#[test]
fn kinks_along_a_path_are_quiet_and_are_not_smoothed() {
    for payoff in [lookback::PAYOFF, heston_with_a_branch::PAYOFF] {
        let (plain, smooth) = (pathwise(payoff, &MARKET), smoothed(payoff, &MARKET, 256));
        assert_jumps(plain.jumps(), &[]);
        assert_eq!(plain.gradient(), smooth.gradient());
        assert!(smooth.widths().is_empty() && !plain.to_string().contains("warning"));
    }
}

#[test]
fn the_root_of_a_variance_is_steep_but_quiet() {
    for (dates, vol) in
        [4, 12, 30].into_iter().flat_map(|dates| [0.05, 0.1, 0.15, 0.3].map(|vol| (dates, vol)))
    {
        assert_jumps(pathwise(heston_with_a_branch::PAYOFF, &Market { dates, vol, ..MARKET }).jumps(), &[]);
    }
}

#[payoff]
fn gap_option(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    let bonus = if s < 80.0 { m.rebate } else { 0.0 };
    bonus + if s > m.barrier { s - m.strike } else { 0.0 }
}

#[test]
fn jumps_belong_to_the_market_of_the_run() {
    let kinked = Market { barrier: 100.0, ..MARKET };
    let pricer = Pricer::new(gap_option::PAYOFF, &kinked).unwrap();
    let at = |market: Market| pricer.run(&market, Run::paths(32)).unwrap();
    assert_jumps(at(kinked.clone()).jumps(), &[]);
    assert_jumps(at(MARKET).jumps(), &[(Jump, "s > m.barrier")]);
    assert_jumps(at(Market { rebate: 1.0, ..kinked }).jumps(), &[(Jump, "s < 80.0")]);
    assert_jumps(at(Market { barrier: 1e3, ..MARKET }).jumps(), &[(Jump, "s > m.barrier")]);
    for barrier in [1e9, f64::INFINITY] {
        assert_jumps(at(Market { barrier, ..MARKET }).jumps(), &[]);
    }
}

#[test]
fn a_pricer_that_was_built_at_a_kink_counts_the_jump_that_it_becomes() {
    let pricer = Pricer::builder(gap_option::PAYOFF).smooth_jumps();
    let pricer = pricer.build(&Market { barrier: 100.0, ..MARKET }).unwrap();
    let market = Market { rebate: 10.0, ..MARKET };
    let price = |m: &Market| {
        m.rebate * (1.0 - above(m, 80.0)) + asset_above(m, m.barrier) - m.strike * above(m, m.barrier)
    };
    let risk = pricer.run(&market, Run::paths(MILLION)).unwrap();
    for input in ["spot", "barrier"] {
        assert_near(input, greek(&risk, input), slope(price, &market, input), 0.0, 3.0);
        assert_sharp(input, greek(&risk, input), slope(price, &market, input), 0.02);
    }
    assert_jumps(risk.jumps(), &[]);
}

#[test]
fn the_warning_says_about_how_much_is_missing() {
    let warning = pathwise(up_and_out::PAYOFF, &MARKET).warnings().remove(0);
    let (before, _) = warning.split_once(" for `barrier`").unwrap();
    let said: f64 = before.rsplit(' ').next().unwrap().parse().unwrap();
    let missing = reference("up_and_out_call_52_dates", "/gradient/barrier");
    assert!((said / missing - 1.0).abs() < 0.25, "{warning}");
}

#[test]
fn a_corridor_that_few_paths_stay_in_is_found() {
    #[payoff]
    fn no_touch(m: &Market, rng: &mut Rng) -> f64 {
        let mut s = m.spot;
        for _ in 0..m.dates {
            s *= growth(m, rng);
            if (s - m.strike).abs() > 4.0 {
                return 0.0;
            }
        }
        1.0
    }
    assert_jumps(pathwise(no_touch::PAYOFF, &MARKET).jumps(), &[(Jump, "abs() > 4.0")]);
}

#[test]
fn a_run_without_greeks_has_no_warning_about_them() {
    let pricer = Pricer::new(digital::PAYOFF, &MARKET).unwrap();
    let risk = pricer.run(&MARKET, Run::paths(256).value_only()).unwrap();
    assert!(risk.warnings().is_empty() && risk.jumps().len() == 1);
}

#[differentiable]
fn bisected_root(square: f64, halvings: usize) -> f64 {
    let (mut low, mut high) = (0.0, 50.0);
    for _ in 0..halvings {
        let middle = 0.5 * (low + high);
        if middle * middle < square {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}

#[payoff]
fn root_of_an_input(m: &Market) -> f64 {
    bisected_root(m.spot, m.dates)
}

#[payoff]
fn root_on_each_path(m: &Market, rng: &mut Rng) -> f64 {
    bisected_root(terminal(m, rng), m.dates)
}

#[payoff]
fn root_with_a_newton_step(m: &Market, rng: &mut Rng) -> f64 {
    let root = bisected_root(m.spot, m.dates);
    0.5 * (root + m.spot / root) * rng.normal()
}

#[payoff]
fn newton_on_each_path(m: &Market, rng: &mut Rng) -> f64 {
    let (square, mut root) = (terminal(m, rng), 10.0);
    #[aad(max_iter = 40)]
    while (root * root - square).abs() > 1e-9 {
        root = 0.5 * (root + square / root);
    }
    root
}

#[payoff]
fn ordinary_draw_free_choices(m: &Market, rng: &mut Rng) -> f64 {
    let knots = [90.0, 100.0, 110.0];
    let cell = knots.partition_point(|&knot| knot <= m.spot).clamp(1, 2);
    let share = (m.spot - knots[cell - 1]) / 10.0;
    let vols = [0.3, m.vol, 0.25];
    let vol = vols[cell - 1] + share * (vols[cell] - vols[cell - 1]);
    if m.spot > m.barrier { 0.0 } else { vol * rng.normal() }
}

#[test]
fn a_search_is_reported_even_by_a_pricer_that_smooths() {
    let searches =
        [(root_of_an_input::PAYOFF, 20), (root_of_an_input::PAYOFF, 60), (root_on_each_path::PAYOFF, 60)];
    for (payoff, dates) in searches {
        let risk = smoothed(payoff, &Market { dates, ..MARKET }, 32);
        assert_jumps(risk.jumps(), &[(Search, "middle * middle < square")]);
    }
    assert_jumps(pathwise(root_with_a_newton_step::PAYOFF, &MARKET).jumps(), &[]);
    assert_jumps(pathwise(newton_on_each_path::PAYOFF, &MARKET).jumps(), &[]);
    assert_jumps(pathwise(ordinary_draw_free_choices::PAYOFF, &MARKET).jumps(), &[]);
}
