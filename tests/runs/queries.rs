//! Weighted and forward runs split and merge as plain ones do.

use aad::ErrorKind::InvalidRun;
use aad::prelude::*;

use crate::payoffs::*;

const WEIGHTS: [f64; 2] = [2.0, -0.5];
const DIRECTION: [f64; 4] = [1.0, 0.0, 0.01, -0.1];
const CUTS: [std::ops::Range<u64>; 3] = [2_304..5_001, 0..300, 300..2_304];

fn pricer() -> Pricer<Market, [f64; 2]> {
    Pricer::builder(asians::PAYOFF).second_order(&["spot"]).build(&MARKET).unwrap()
}

#[test]
fn weighted_parts_merge_to_the_bits_of_one_run() {
    let pricer = pricer();
    for run in samplings(5_001).into_iter().chain([Run::paths(5_001).keep_paths()]) {
        let parts =
            CUTS.map(|paths| pricer.run_weighted_part(&MARKET, &WEIGHTS, run.clone(), paths).unwrap());
        let (each, sum) = pricer.merge_weighted(&MARKET, &WEIGHTS, run.clone(), parts).unwrap();
        let (whole_each, whole) = pricer.run_weighted(&MARKET, &WEIGHTS, run).unwrap();
        assert_eq!((each, bits(&sum)), (whole_each, bits(&whole)));
        assert_eq!(sum.second("spot", "vol").unwrap(), whole.second("spot", "vol").unwrap());
    }
}

#[test]
fn forward_parts_merge_to_the_bits_of_one_run() {
    let pricer = pricer();
    let forward = pricer.forward().unwrap();
    for run in samplings(5_001) {
        let parts = CUTS.map(|paths| forward.run_part(&MARKET, &DIRECTION, run.clone(), paths).unwrap());
        let merged = forward.merge(&MARKET, &DIRECTION, run.clone(), parts).unwrap();
        let whole = forward.run(&MARKET, &DIRECTION, run.clone()).unwrap();
        for (output, risk) in pricer.run(&MARKET, run).unwrap().iter().enumerate() {
            let (merged, whole) = (&merged[output], &whole[output]);
            assert_eq!((merged.value, merged.derivative), (whole.value, whole.derivative));
            let in_reverse = risk.gradient().iter().zip(DIRECTION).map(|(greek, step)| greek * step).sum();
            assert_close(merged.derivative.mean, in_reverse);
        }
    }
}

#[test]
fn each_kind_of_part_has_its_own_tables() {
    let (pricer, run) = (pricer(), Run::paths(512));
    let line = |name: &str, estimate| (name.to_owned(), estimate);
    let part = |paths| pricer.run_weighted_part(&MARKET, &WEIGHTS, run.clone(), paths).unwrap();
    let (each, sum) = pricer.run_weighted(&MARKET, &WEIGHTS, run.clone()).unwrap();
    assert_eq!(part(0..512).estimates()[1], [line("value", each[1])]);
    assert_eq!(
        part(0..512).estimates()[2][..2],
        [line("value", sum.value), line("d/d spot", sum.greeks.spot)]
    );
    assert!(part(512..512).estimates().is_empty());

    let forward = pricer.forward().unwrap();
    let part = forward.run_part(&MARKET, &DIRECTION, run.clone(), 0..512).unwrap();
    let whole = &forward.run(&MARKET, &DIRECTION, run).unwrap()[1];
    assert_eq!(part.estimates()[1], [line("value", whole.value), line("derivative", whole.derivative)]);
}

#[test]
fn a_part_of_another_query_is_refused() {
    let (pricer, run) = (pricer(), Run::paths(256));
    let forward = pricer.forward().unwrap();
    let weighted = || pricer.run_weighted_part(&MARKET, &WEIGHTS, run.clone(), 0..256);
    let directional = || forward.run_part(&MARKET, &DIRECTION, run.clone(), 0..256);
    assert_refused(pricer.merge(&MARKET, run.clone(), weighted()), InvalidRun, ".weights(");
    assert_refused(
        pricer.merge_weighted(&MARKET, &[2.0, 0.5], run.clone(), weighted()),
        InvalidRun,
        ".weights(",
    );
    assert_refused(pricer.merge(&MARKET, run.clone(), directional()), InvalidRun, ".direction(");
    assert_refused(forward.merge(&MARKET, &[1.0; 4], run.clone(), directional()), InvalidRun, ".direction(");
}
