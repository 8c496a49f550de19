//! Weighted sums, batches and ladders.

use aad::ErrorKind::{InvalidInput, InvalidRun, NotFinite};
use aad::prelude::*;

use crate::payoffs::*;

#[derive(Inputs, Clone)]
struct Curve {
    forwards: Vec<f64>,
    vol: f64,
}

/// Caplets on rates that move almost as one.
#[payoff]
fn payments(m: &Curve, rng: &mut Rng) -> Vec<f64> {
    let shock = (m.vol * rng.normal()).exp();
    let mut payments = Vec::new();
    for k in 0..m.forwards.len() {
        payments.push((m.forwards[k] * shock * (1.0 + 0.01 * rng.normal()) - 0.03).max(0.0));
    }
    payments
}

fn curve() -> Curve {
    Curve { forwards: (0..20).map(|k| 0.03 + 1e-5 * f64::from(k)).collect(), vol: 0.3 }
}

#[test]
fn a_weighted_run_is_the_weighted_sum_of_the_outputs_risks() {
    let (curve, weights) = (curve(), (0..20).map(|k| f64::from(k % 5 - 1)).collect::<Vec<f64>>());
    for backend in Backend::available() {
        let pricer = Pricer::builder(payments::PAYOFF).backend(backend).build(&curve).unwrap();
        for run in samplings(300).map(Run::keep_paths) {
            // Other weights, and then none, must leave nothing behind on the tape.
            pricer.run_weighted(&curve, &[7.0; 20], run.clone()).unwrap();
            let (values, sum) = pricer.run_weighted(&curve, &weights, run.clone()).unwrap();
            let each = pricer.run(&curve, run).unwrap();
            assert_eq!(values, each.iter().map(|risk| risk.value).collect::<Vec<_>>());

            let weighted = |of: &dyn Fn(usize) -> f64| (0..20).map(|k| weights[k] * of(k)).sum::<f64>();
            let batches: Vec<_> = each.iter().map(Risk::batches).collect();
            let in_batches = |of: &dyn Fn(&aad::RiskBatch) -> f64| {
                Estimate::from_batches((0..batches[0].len()).map(|b| weighted(&|k| of(&batches[k][b]))))
            };
            let greeks =
                sum.named_greeks().map(|(name, greek)| (greek, in_batches(&|b| b.greek(&name).unwrap())));
            for (got, want) in greeks.chain([(sum.value, in_batches(&|batch| batch.value))]) {
                assert_close(got.mean, want.mean);
                assert_close(got.std_error, want.std_error);
            }
            assert_close(sum.path_values().unwrap()[299], weighted(&|k| each[k].path_values().unwrap()[299]));
        }
    }
}

#[payoff]
fn steep(m: &Market, rng: &mut Rng) -> [f64; 2] {
    let z = rng.normal();
    [m.spot * z, 1e300 * (m.vol * 1e20 * z).sin()]
}

#[test]
fn bad_weights_and_bad_greeks_of_a_sum_are_named() {
    let pricer = Pricer::builder(steep::PAYOFF).unchecked().build(&MARKET).unwrap();
    let run = |weights: &[f64]| pricer.run_weighted(&MARKET, weights, Run::paths(50));
    assert_refused(run(&[1.0]), InvalidRun, "2 outputs, but 1 weights");
    assert_refused(run(&[1.0, f64::NAN]), InvalidRun, "weight 1 is NaN");
    assert_refused(run(&[1.0, 1.0]), NotFinite, "on path 0, the Greek of the weighted sum for `vol`");
    assert_eq!(run(&[1.0, 0.0]).unwrap().1.greeks.vol.mean, 0.0);
}

/// Checks a combination's error, and that adding variances would be off by at least a factor of 3.
fn check_combination(what: &str, each_seed: impl Fn(u64) -> (Estimate, Vec<Estimate>)) {
    let (combined, terms): (Vec<_>, Vec<_>) = (0..100).map(each_seed).unzip();
    assert_errors_match_spread(&combined, what);
    let added = terms[0].iter().map(|term| term.std_error.powi(2)).sum::<f64>().sqrt();
    let factor = added / reported_and_spread(&combined).1;
    println!("{what}: adding variances gives {factor:.2} times the spread");
    assert!(factor.max(factor.recip()) > 3.0, "{what}: {factor}");
}

#[test]
fn batches_give_the_errors_of_a_shift_a_spread_and_a_control_variate() {
    let (curve, pair) = (curve(), Pricer::new(asians::PAYOFF, &MARKET).unwrap());
    let pricer = Pricer::new(payments::PAYOFF, &curve).unwrap();
    let risk = |seed| pricer.run_weighted(&curve, &[1.0; 20], Run::paths(3_000).seed(seed)).unwrap().1;
    check_combination("parallel shift", |seed| {
        let risk = risk(seed);
        let shifts = risk.batches().into_iter().map(|batch| batch.gradient[..20].iter().sum());
        (Estimate::from_batches(shifts), risk.greeks.forwards)
    });
    check_combination("spread", |seed| {
        let risk = risk(seed);
        let spreads = risk.batches().into_iter().map(|batch| batch.gradient[4] - batch.gradient[3]);
        (Estimate::from_batches(spreads), risk.greeks.forwards[3..5].to_vec())
    });
    check_combination("control variate", |seed| {
        let [asian, control] = pair.run(&MARKET, Run::paths(3_000).seed(seed)).unwrap();
        let gaps = asian.batches().into_iter().zip(control.batches()).map(|(a, b)| a.value - b.value);
        (Estimate::from_batches(gaps), vec![asian.value, control.value])
    });
}

#[test]
fn batches_of_any_size_give_back_the_runs_own_estimates() {
    for run in [3, 9, 300, 2_049, 4_096].into_iter().flat_map(samplings) {
        let risk = ASIAN.run(&MARKET, run).unwrap();
        let value = Estimate::from_batches(risk.batches().iter().map(|batch| batch.value));
        let vega = Estimate::from_batches(risk.batches().iter().map(|batch| batch.greek("vol").unwrap()));
        for (got, want) in [(value, risk.value), (vega, risk.greeks.vol)] {
            assert_close(got.mean, want.mean);
            assert_close(got.std_error, want.std_error);
        }
    }
    let formula = Pricer::new(formula::PAYOFF, &MARKET).unwrap().run(&MARKET, Run::paths(1)).unwrap();
    assert_eq!(Estimate::from_batches(formula.batches().iter().map(|batch| batch.value)), formula.value);
    assert!(ASIAN.run(&MARKET, Run::paths(9).value_only()).unwrap().batches()[0].gradient[0].is_nan());

    let known = Estimate::from_batches([4.0, 7.0, 13.0, 16.0].map(|z| 1e9 + z));
    assert_eq!(known.mean, 1e9 + 10.0);
    assert_close(known.std_error, 2.738_612_787_525_830_6);
    assert!(Estimate::from_batches([1.0]).std_error.is_nan() && Estimate::from_batches([]).mean.is_nan());
}

#[test]
fn a_ladder_is_a_run_at_each_value() {
    let (run, vols) = (Run::paths(500).seed(2), [0.1, 0.25]);
    let ladder = ASIAN.ladder(&MARKET, "vol", &vols, run.clone()).unwrap();
    let runs = vols.map(|vol| bits(&ASIAN.run(&Market { vol, ..MARKET }, run.clone()).unwrap()));
    assert_eq!(ladder.iter().map(bits).collect::<Vec<_>>(), runs);
    assert_refused(
        ASIAN.ladder(&MARKET, "sigma", &vols, run.clone()),
        InvalidInput,
        "no input named `sigma`",
    );
    assert_refused(ASIAN.ladder(&MARKET, "vol", &[f64::NAN], run.clone()), InvalidInput, "`vol` is NaN");
    assert_refused(
        ASIAN.ladder(&MARKET, "spot", &[1.0, f64::INFINITY], run),
        NotFinite,
        "rung at which `spot` is inf",
    );
}

#[payoff]
fn signs(m: &Market, rng: &mut Rng) -> [f64; 3] {
    let z = rng.normal();
    [0.0 * z, m.spot.copysign(z), (z - 1.0).max(0.0)]
}

#[test]
fn the_two_zeros_are_one_value_and_any_other_difference_counts() {
    let pricer = Pricer::new(signs::PAYOFF, &MARKET).unwrap();
    // The one path that differs falls in a whole group of eight, and then among the rest.
    for paths in [64, 67] {
        let mut normals = vec![-1.0; paths];
        normals[paths - 1] = 2.0;
        let risks = pricer.run(&MARKET, Run::draws(&Draws::new(&normals, 1).unwrap()).value_only()).unwrap();
        let never_varied = risks.map(|risk| risk.warnings().concat().contains("the same value"));
        assert_eq!(never_varied, [true, false, false], "{paths} paths");
    }
}
