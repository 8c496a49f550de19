//! Antithetic pairs and Sobol points.

use aad::ErrorKind::InvalidRun;
use aad::prelude::*;

use crate::payoffs::*;

fn norm_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * std::f64::consts::FRAC_1_SQRT_2)
}

fn value_vega_delta(risk: Risk<Market>) -> [Estimate; 3] {
    [risk.value, risk.greeks.vol, risk.greeks.spot]
}

#[test]
fn sobol_cuts_the_daily_asians_error_and_reports_it_truly() {
    let market = market(252);
    let pricer = Pricer::new(asian::PAYOFF, &market).unwrap();
    // Sixteen times the paths give a quarter of the error, and pin the means down too.
    let plain = value_vega_delta(pricer.run(&market, Run::paths(16 * 65_536)).unwrap());
    let run = |seed| value_vega_delta(pricer.run(&market, Run::paths(65_536).seed(seed).sobol()).unwrap());
    let seeds: Vec<_> = (0..100).map(run).collect();
    for (k, (name, least)) in [("value", 20.0), ("vega", 12.0), ("delta", 2.5)].into_iter().enumerate() {
        let estimates: Vec<Estimate> = seeds.iter().map(|seed| seed[k]).collect();
        assert_errors_match_spread(&estimates, name);
        let gain = 4.0 * plain[k].std_error / reported_and_spread(&estimates).1;
        println!("{name}: {gain:.1} times smaller");
        assert!(gain >= least, "{name}: only {gain} times smaller");
        let mean = estimates.iter().map(|estimate| estimate.mean).sum::<f64>() / 100.0;
        assert!((mean - plain[k].mean).abs() < 4.0 * plain[k].std_error, "{name}: {mean}, {}", plain[k]);
    }
}

#[test]
fn errors_match_the_spread_at_awkward_path_counts() {
    for paths in [100, 1_001, 5_000] {
        for run in samplings(paths) {
            let value = |seed| ASIAN.run(&MARKET, run.clone().seed(seed)).unwrap().value;
            assert_errors_match_spread(&(0..200).map(value).collect::<Vec<_>>(), &format!("{run:?}"));
        }
    }
}

#[payoff]
fn exchange(m: &Market, rng: &mut Rng) -> f64 {
    let (mut first, mut second) = (0.0, 0.0);
    for _ in 0..m.steps {
        first += rng.normal();
        second += rng.normal();
    }
    let (scale, drift) = (m.vol / (m.steps as f64).sqrt(), -0.5 * m.vol * m.vol);
    (m.spot * (drift + scale * first).exp() - m.strike * (drift + scale * second).exp()).max(0.0)
}

#[test]
fn a_bridge_for_each_factor_helps_and_any_bridge_is_unbiased() {
    let market = market(50);
    let pricer = Pricer::new(exchange::PAYOFF, &market).unwrap();
    let margrabe = 100.0 * (2.0 * norm_cdf(0.5 * 0.2 * 2_f64.sqrt()) - 1.0);
    let [one, two] =
        [1, 2].map(|k| pricer.run(&market, Run::paths(32_768).sobol_with_factors(k)).unwrap().value);
    for estimate in [one, two] {
        assert!((estimate.mean - margrabe).abs() < 4.0 * estimate.std_error, "{estimate} for {margrabe}");
    }
    assert!(two.std_error < one.std_error / 5.0, "{two} against {one}");
}

#[test]
fn antithetic_pairs_cancel_a_linear_payoff() {
    let pricer = Pricer::new(linear::PAYOFF, &MARKET).unwrap();
    for paths in [4, 10, 1_000, 4_098] {
        let risk = pricer.run(&MARKET, Run::paths(paths).antithetic()).unwrap();
        assert_close(risk.value.mean, 100.0);
        assert_eq!((risk.greeks.vol.mean, risk.greeks.vol.std_error), (0.0, 0.0));
    }
    // One pair is one sample.
    assert!(pricer.run(&MARKET, Run::paths(2).antithetic()).unwrap().value.std_error.is_nan());
    let draw = |run: Run, path| pricer.draws_of(&MARKET, &run, path).unwrap()[0];
    assert_eq!(draw(Run::paths(99).antithetic(), 43), -draw(Run::paths(99), 21));
}

#[test]
fn every_back_end_runs_the_paths_that_the_plain_function_replays() {
    for backend in Backend::available() {
        let pricer = Pricer::builder(asian::PAYOFF).backend(backend).build(&MARKET).unwrap();
        for run in samplings(811) {
            let risk = pricer.run(&MARKET, run.clone().keep_paths()).unwrap();
            let values = risk.path_values().unwrap();
            assert_eq!(values.len(), 811);
            assert_close(values.iter().sum::<f64>() / 811.0, risk.value.mean);
            for path in (0..811).step_by(15) {
                let draws = pricer.draws_of(&MARKET, &run, path).unwrap();
                assert_close(values[path as usize], asian(&MARKET, &mut Rng::from_draws(&draws)));
            }
        }
    }
    assert!(ASIAN.run(&MARKET, Run::paths(9)).unwrap().path_values().is_none());
}

#[test]
fn threads_change_no_bit_and_a_longer_run_no_path() {
    for (run, longer) in samplings(9_001).into_iter().zip(samplings(70_000)) {
        let on = |run: &Run, threads| ASIAN.run(&MARKET, run.clone().keep_paths().threads(threads)).unwrap();
        assert_eq!(bits(&on(&run, 1)), bits(&on(&run, 3)));
        assert_eq!(on(&run, 1).path_values().unwrap(), &on(&longer, 2).path_values().unwrap()[..9_001]);
    }
}

#[test]
fn sobols_first_point_is_kept_and_finite() {
    let pricer = Pricer::new(linear::PAYOFF, &MARKET).unwrap();
    let run = Run::paths(512).sobol();
    // Only with all of its first 32 points does a scrambling have one in each 32nd of the interval.
    let cell = |point: u64| (32.0 * norm_cdf(pricer.draws_of(&MARKET, &run, 8 * point).unwrap()[0])) as u32;
    assert_eq!((0..32).fold(0_u32, |cells, point| cells | 1 << cell(point)), u32::MAX);
    assert_eq!(pricer.run(&MARKET, run).unwrap().batches().len(), 16);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let refused = |run, words| assert_refused(ASIAN.run(&MARKET, run), InvalidRun, words);
    refused(Run::paths((1 << 36) + 1).sobol(), "the Sobol sequence ends");
    refused(Run::paths(8).sobol_with_factors(4), "6 draws do not divide into steps of 4");
    refused(Run::paths(8).sobol_with_factors(0), "steps of 0 factors");
    refused(Run::paths(8).sobol().antithetic(), "choose one");
    refused(Run::draws(&Draws::new(&[0.0; 6], 6).unwrap()).antithetic(), "supplied");
    refused(Run::paths(u64::MAX).keep_paths(), "no memory to keep");

    let formula = Pricer::new(formula::PAYOFF, &MARKET).unwrap();
    assert_eq!(formula.run(&MARKET, Run::paths(1).sobol()).unwrap().value.mean, 20.0);
}

#[payoff]
fn last_of_many(m: &Market, rng: &mut Rng) -> f64 {
    let mut last = 0.0;
    for _ in 0..m.steps {
        last = rng.normal();
    }
    m.spot * last
}

#[test]
fn sobol_has_21_201_dimensions_and_no_more() {
    let run = |steps| {
        Pricer::new(last_of_many::PAYOFF, &market(steps))?.run(&market(steps), Run::paths(64).sobol())
    };
    assert!(run(21_201).unwrap().value.std_error > 0.0);
    assert_refused(run(21_202), InvalidRun, "at most 21201");
}
