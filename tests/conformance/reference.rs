//! The six workloads against JAX's answers on the same draws.

use aad::Payoff;
use aad::prelude::*;
use serde_json::Value;

use crate::builders;
use crate::workloads::*;

/// The largest error of the value or of a Greek, as a share of the largest entry of its field.
fn worst_error<M: Inputs>(risk: &Risk<M>, answer: &Value) -> f64 {
    let mut worst = (risk.value.mean / answer["value"].as_f64().unwrap() - 1.0).abs();
    let mut checked = 0;
    for (field, want) in answer["gradient"].as_object().unwrap() {
        let want: Vec<f64> =
            want.as_f64().map_or_else(|| serde_json::from_value(want.clone()).unwrap(), |x| vec![x]);
        let of_field = risk.named_greeks().filter(|(name, _)| name.split('[').next() == Some(field));
        let largest = want.iter().fold(f64::MIN_POSITIVE, |largest, x| x.abs().max(largest));
        for ((_, got), want) in of_field.zip(&want) {
            worst = worst.max((got.mean - want).abs() / largest);
            checked += 1;
        }
    }
    assert_eq!(checked, risk.gradient().len());
    worst
}

/// `single` is the tolerance in single precision, which docs/accuracy.md explains.
fn check<M: Inputs + Default>(name: &str, payoff: Payoff<M>, single: f64) {
    let answers: Value = serde_json::from_str(include_str!("../data/workloads.json")).unwrap();
    let (answer, market) = (&answers[name], M::default());
    let [paths, per_path] = ["paths", "draws_per_path"].map(|key| answer[key].as_u64().unwrap() as usize);
    let draws = Draws::new(&supplied_draws(paths * per_path), per_path).unwrap();
    for (precision, tolerance) in [(Precision::F64, 1e-10), (Precision::F32, single)] {
        for (target, builder) in builders(payoff) {
            let pricer = builder.precision(precision).build(&market).unwrap();
            assert_eq!(pricer.draws_per_path(), per_path);
            let error = worst_error(&pricer.run(&market, Run::draws(&draws)).unwrap(), answer);
            assert!(error <= tolerance, "{name} in {precision:?} on {target} is off by {error:e}");
        }
    }
}

#[test]
fn asian_matches() {
    check("asian", asian::PAYOFF, 1e-5);
}

#[test]
fn heston_matches() {
    check("heston", heston::PAYOFF, 1e-3);
}

#[test]
fn lmm_matches() {
    check("lmm", lmm::PAYOFF, 1e-5);
}

#[test]
fn cva_matches() {
    check("cva", cva::PAYOFF, 1e-5);
}

#[test]
fn localvol_matches() {
    check("localvol", localvol::PAYOFF, 1e-3);
}

#[test]
fn autocall_matches() {
    check("autocall", autocall::PAYOFF, 1e-5);
}
