//! Every kind of run counts a payoff's jumps.

use aad::prelude::*;

use crate::support::*;

const PATHS: u64 = MILLION / 4;

#[payoff]
fn two_digitals(m: &Market, rng: &mut Rng) -> [f64; 2] {
    let s = terminal(m, rng);
    [if s > m.strike { 1.0 } else { 0.0 }, if s > m.barrier { 1.0 } else { 0.0 }]
}

fn pricer() -> Pricer<Market, [f64; 2]> {
    Pricer::builder(two_digitals::PAYOFF).smooth_jumps().build(&MARKET).unwrap()
}

fn deltas() -> [f64; 2] {
    [MARKET.strike, MARKET.barrier].map(|level| slope(|m| above(m, level), &MARKET, "spot"))
}

/// Multiples of the golden ratio, which fill the unit interval evenly and in no order.
fn uniforms(count: u64) -> impl Iterator<Item = f64> {
    (1..=count).map(|k| (k as f64 * 0.618_033_988_749_895).fract())
}

#[track_caller]
fn assert_right(what: &str, got: Estimate, want: f64) {
    assert_near(what, got, want, 0.001, 3.5);
    assert_sharp(what, got, want, 0.03);
}

#[test]
fn antithetic_and_sobol_draws_count_them() {
    let [plain, _, sobol] = [Run::paths(PATHS), Run::paths(PATHS).antithetic(), Run::paths(PATHS).sobol()]
        .map(|run| {
            let risks = pricer().run(&MARKET, run).unwrap();
            risks.iter().zip(deltas()).for_each(|(risk, want)| assert_right("delta", risk.greeks.spot, want));
            risks[0].greeks.spot.std_error
        });
    assert!(sobol < 0.5 * plain, "Sobol points leave {sobol} of {plain}");
}

#[test]
fn weights_and_forward_mode_count_them() {
    let (pricer, [near, far]) = (pricer(), deltas());
    let (_, sum) = pricer.run_weighted(&MARKET, &[2.0, 5.0], Run::paths(PATHS)).unwrap();
    assert_right("weighted", sum.greeks.spot, 2.0 * near + 5.0 * far);

    let direction = [3.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let along = pricer.forward().unwrap().run(&MARKET, &direction, Run::paths(PATHS)).unwrap();
    along
        .iter()
        .zip([near, far])
        .for_each(|(each, want)| assert_right("forward", each.derivative, 3.0 * want));
}

#[test]
fn the_bits_are_the_same_on_any_threads_and_in_parts() {
    let market = Market { dates: 6, ..MARKET };
    let pricer =
        Pricer::builder(up_and_out::PAYOFF).smooth_jumps().second_order(&["spot"]).build(&market).unwrap();
    let bits = |risk: Risk<Market>| (risk.greeks.spot, risk.greeks.barrier, risk.second("spot", "vol"));
    for run in [Run::paths(150_001), Run::paths(150_001).sobol()] {
        let whole = bits(pricer.run(&market, run.clone().threads(1)).unwrap());
        assert_eq!(bits(pricer.run(&market, run.clone().threads(3)).unwrap()), whole);
        assert_eq!(bits(pricer.run(&market, run.clone().on_progress(|_| {})).unwrap()), whole);
        let ranges = [0..256, 256..70_656, 70_656..150_001];
        let parts = ranges.map(|paths| pricer.run_part(&market, run.clone(), paths).unwrap());
        assert_eq!(bits(pricer.merge(&market, run, parts).unwrap()), whole);
    }
}

#[test]
fn supplied_draws_need_be_neither_standard_nor_normal() {
    #[payoff]
    fn shifted(m: &Market, rng: &mut Rng) -> f64 {
        if m.spot + rng.normal() > m.strike { 1.0 } else { 0.0 }
    }
    let market = Market { strike: 108.0, ..MARKET };
    let pricer = Pricer::builder(shifted::PAYOFF).smooth_jumps().build(&market).unwrap();
    type Quantile = fn(f64) -> f64;
    // Each distribution comes with its density at 8.
    let kinds: [(Quantile, f64); 3] = [
        (|u| 3.0 + 10.0 * aad::math::inv_norm_cdf(u), aad::math::norm_pdf(0.5) / 10.0),
        (|u| 20.0 * u, 1.0 / 20.0),
        (|u| -10.0 * u.ln(), (-0.8_f64).exp() / 10.0),
    ];
    for (quantile, density) in kinds {
        let draws: Vec<f64> = uniforms(MILLION).map(quantile).collect();
        let risk = pricer.run(&market, Run::draws(&Draws::new(&draws, 1).unwrap())).unwrap();
        assert_right("delta", risk.greeks.spot, density);
    }
}

#[test]
fn supplied_draws_may_have_spare_columns() {
    let draws: Vec<f64> = uniforms(2 * MILLION).map(aad::math::inv_norm_cdf).collect();
    let risks = pricer().run(&MARKET, Run::draws(&Draws::new(&draws, 2).unwrap())).unwrap();
    assert_right("delta", risks[0].greeks.spot, deltas()[0]);
    assert!(risks[0].warnings().is_empty());
}
