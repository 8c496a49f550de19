//! Splitting a run, and merging its parts.

use aad::ErrorKind::{InvalidRun, NotFinite};
use aad::prelude::*;

use crate::payoffs::*;

#[test]
fn parts_cut_anywhere_merge_to_the_bits_of_one_run() {
    let normals: Vec<f64> = (0..6 * 30_001).map(|k| f64::from(k).sin()).collect();
    let others =
        [Run::draws(&Draws::new(&normals, 6).unwrap()), Run::paths(30_001).value_only().keep_paths()];
    for run in samplings(30_001).into_iter().chain(others) {
        let whole = bits(&ASIAN.run(&MARKET, run.clone()).unwrap());
        for cuts in
            [&[0, 30_001][..], &[0, 1, 2, 2_304, 10_000, 16_384, 30_000, 30_001], &[0, 7_000, 23_000, 30_001]]
        {
            let part = |cut: &[u64]| ASIAN.run_part(&MARKET, run.clone(), cut[0]..cut[1]).unwrap();
            let merged = ASIAN.merge(&MARKET, run.clone(), cuts.windows(2).rev().map(part)).unwrap();
            assert_eq!(bits(&merged), whole, "{run:?}, {cuts:?}");
        }
    }
}

#[test]
fn several_outputs_second_derivatives_and_formulas_merge_too() {
    let run = Run::paths(3_000);
    let pair = Pricer::builder(asians::PAYOFF).smooth_jumps().second_order(&["spot"]).build(&MARKET).unwrap();
    let parts = [0..1_000, 1_000..3_000].map(|paths| pair.run_part(&MARKET, run.clone(), paths).unwrap());
    let (merged, whole) =
        (pair.merge(&MARKET, run.clone(), parts).unwrap(), pair.run(&MARKET, run.clone()).unwrap());
    assert_eq!(merged.each_ref().map(bits), whole.each_ref().map(bits));
    assert_eq!(merged[1].second("spot", "vol").unwrap(), whole[1].second("spot", "vol").unwrap());

    let formula = Pricer::new(formula::PAYOFF, &MARKET).unwrap();
    let parts = [0..1_000, 1_000..3_000].map(|paths| formula.run_part(&MARKET, run.clone(), paths).unwrap());
    assert_eq!(formula.merge(&MARKET, run, parts).unwrap().value.mean, 20.0);
}

#[test]
fn a_part_has_the_table_of_its_own_paths() {
    let pricer = Pricer::builder(asians::PAYOFF).second_order(&["spot"]).build(&MARKET).unwrap();
    let part = |paths| pricer.run_part(&MARKET, Run::paths(3_000), paths).unwrap();
    let (first, [_, short]) = (part(0..512), pricer.run(&MARKET, Run::paths(512)).unwrap());
    let line = |name: &str| first.estimates()[1].iter().find(|line| line.0 == name).map(|line| line.1);
    assert_eq!([line("value"), line("d/d vol")], [Some(short.value), Some(short.greeks.vol)]);
    assert_eq!(line("d2/d spot d vol").unwrap(), short.second("spot", "vol").unwrap());
    assert!(part(512..512).estimates().is_empty());
}

#[test]
fn a_finished_run_can_be_extended() {
    for (short, long) in samplings(1_024).into_iter().zip(samplings(5_000)) {
        let parts =
            [ASIAN.run_part(&MARKET, short, 0..1_024), ASIAN.run_part(&MARKET, long.clone(), 1_024..5_000)];
        let merged = ASIAN.merge(&MARKET, long.clone(), parts.map(Result::unwrap)).unwrap();
        assert_eq!(bits(&merged), bits(&ASIAN.run(&MARKET, long).unwrap()));
    }
}

#[test]
fn overlaps_gaps_and_strangers_are_refused() {
    let run = Run::paths(1_024);
    let part = |paths| ASIAN.run_part(&MARKET, run.clone(), paths).unwrap();
    let refused = |other, words| {
        assert_refused(ASIAN.merge(&MARKET, run.clone(), [part(0..512), other]), InvalidRun, words)
    };
    refused(part(256..1_024), "overlap on paths 256..512");
    refused(part(0..512), "overlap on paths 0..512");
    refused(part(768..1_024), "none has paths 512..768");
    refused(part(512..768), "none has paths 768..1024");
    refused(ASIAN.run_part(&MARKET, Run::paths(2_000), 512..2_000).unwrap(), "Run::paths(2000)");
    assert_refused(ASIAN.merge(&MARKET, run.clone(), []), InvalidRun, "none has paths 0..1024");

    let rest = |pricer: &Pricer<Market>, market, run: Run| pricer.run_part(&market, run, 512..1_024).unwrap();
    refused(rest(&ASIAN, MARKET, run.clone().seed(1)), "`seed(1)`, and this run has `seed(0)`");
    refused(rest(&ASIAN, MARKET, run.clone().sobol()), "sobol");
    refused(rest(&ASIAN, MARKET, run.clone().value_only()), "value_only");
    refused(rest(&ASIAN, Market { vol: 0.2_f64.next_up(), ..MARKET }, run.clone()), "another market");
    refused(rest(&Pricer::new(linear::PAYOFF, &MARKET).unwrap(), MARKET, run.clone()), "another payoff");
    refused(rest(&Pricer::new(asian::PAYOFF, &market(7)).unwrap(), market(7), run.clone()), "another payoff");
    let slow = Pricer::builder(asian::PAYOFF).backend(Backend::Interpreter).build(&MARKET).unwrap();
    refused(rest(&slow, MARKET, run.clone()), "ran on `Interpreter");

    assert_refused(
        ASIAN.run_part(&MARKET, run.clone(), 0..1_025),
        InvalidRun,
        "no range of the run's 0..1024",
    );
    assert_refused(ASIAN.run_part(&MARKET, run.target_error(1.0), 0..9), InvalidRun, "target error");
}

#[payoff]
fn linear_again(m: &Market, rng: &mut Rng) -> f64 {
    let shock = m.vol * rng.normal();
    m.spot + shock
}

#[payoff]
fn linear_elsewhere(m: &Market, rng: &mut Rng) -> f64 {
    let shock = m.vol * rng.normal();
    m.spot + shock
}

#[payoff]
fn nearly_linear(m: &Market, rng: &mut Rng) -> f64 {
    let shock = m.vol * rng.normal();
    m.spot + shock * 1.000_000_000_000_000_2
}

#[payoff]
fn nearer_linear(m: &Market, rng: &mut Rng) -> f64 {
    let shock = m.vol * rng.normal();
    m.spot + shock * 1.000_000_000_000_000_4
}

#[test]
fn a_payoff_is_known_by_its_constants_and_not_by_its_lines() {
    let merge = |payoffs: [aad::Payoff<Market, f64>; 2]| {
        let [first, second] = payoffs.map(|payoff| Pricer::new(payoff, &MARKET).unwrap());
        second.merge(&MARKET, Run::paths(9), first.run_part(&MARKET, Run::paths(9), 0..9))
    };
    assert!(merge([linear_again::PAYOFF, linear_elsewhere::PAYOFF]).is_ok());
    assert_refused(merge([nearly_linear::PAYOFF, nearer_linear::PAYOFF]), InvalidRun, "another payoff");
}

/// Two versions of one payoff, as before and after a change to an op that it calls on the market alone.
macro_rules! version {
    ($module:ident, $spread:literal) => {
        mod $module {
            use super::*;

            #[custom_op(native, pullback = unchanged)]
            fn marked_up(vol: f64) -> f64 {
                vol + $spread
            }

            #[differentiable]
            fn unchanged(_vol: f64, _output: f64, seed: f64) -> (f64,) {
                (seed,)
            }

            #[payoff]
            pub fn shocked(m: &Market, rng: &mut Rng) -> f64 {
                m.spot + marked_up(m.vol) * rng.normal()
            }
        }
    };
}
version!(before, 0.01);
version!(after, 0.02);

#[test]
fn a_part_from_before_a_change_to_a_draw_free_op_is_refused() {
    let [old, new] =
        [before::shocked::PAYOFF, after::shocked::PAYOFF].map(|f| Pricer::new(f, &MARKET).unwrap());
    let part = old.run_part(&MARKET, Run::paths(9), 0..9).unwrap();
    assert!(old.merge(&MARKET, Run::paths(9), [part.clone()]).is_ok());
    assert_refused(new.merge(&MARKET, Run::paths(9), [part]), InvalidRun, "a custom op");
}

#[test]
fn a_part_names_its_own_lowest_failing_path() {
    let (pricer, run) = (Pricer::new(rarely_nan::PAYOFF, &MARKET).unwrap(), Run::paths(1 << 30));
    let error = pricer.run_part(&MARKET, run.clone(), 1 << 29..1 << 30).unwrap_err();
    let path = error.path().unwrap();
    assert!(error.kind() == NotFinite && pricer.draws_of(&MARKET, &run, path).unwrap()[0] < -4.0, "{error}");
    assert!(pricer.run_part(&MARKET, Run::paths(path), 1 << 29..path).is_ok());
}
