//! Small payoffs, and the comparison of a GPU's results with the interpreter's.

use aad::prelude::*;
use aad::{Error, Output, Payoff};

#[derive(Inputs, Clone)]
pub struct Market {
    pub spot: f64,
    pub vols: Vec<f64>,
    #[aad(data)]
    pub strike: f64,
    #[aad(data)]
    pub limit: i64,
    pub steps: usize,
}

pub fn market() -> Market {
    Market { spot: 1.0, vols: vec![0.3, 0.2, 0.15, 0.25], strike: 0.95, limit: 1_000, steps: 7 }
}

/// A loop with a gather, a mask and an integer that it carries, three outputs, and a way to panic.
#[payoff]
pub fn walk(m: &Market, rng: &mut Rng) -> [f64; 3] {
    let (mut s, mut rises) = (m.spot, 0_i64);
    for _ in 0..m.steps {
        let (vol, z) = (m.vols[((2.0 * s) as usize).min(m.vols.len() - 1)], rng.normal());
        s *= (vol * z - 0.5 * vol * vol).exp();
        if z > 2.0 {
            rises += 1;
        }
    }
    assert!(rises < m.limit, "too many rises");
    [(s - m.strike).max(0.0), s.sin() * rises as f64, m.strike]
}

pub fn on_gpu<M: Inputs, O: Output>(payoff: Payoff<M, O>, market: &M) -> Result<Pricer<M, O>, Error> {
    Pricer::builder(payoff).backend(Backend::Cuda).build(market)
}

pub fn on_cpu<M: Inputs, O: Output>(payoff: Payoff<M, O>, market: &M) -> Pricer<M, O> {
    Pricer::builder(payoff).backend(Backend::Interpreter).build(market).unwrap()
}

/// The mean and the standard error of the value and of each Greek.
pub fn numbers<M: Inputs>(risks: &[Risk<M>]) -> Vec<f64> {
    let estimates =
        risks.iter().flat_map(|risk| [risk.value].into_iter().chain(risk.named_greeks().map(|(_, e)| e)));
    estimates.flat_map(|estimate| [estimate.mean, estimate.std_error]).collect()
}

/// The numbers are near 1, and back ends promise 1e-12.
#[track_caller]
pub fn assert_agree(got: &[f64], want: &[f64]) {
    assert_eq!(got.len(), want.len());
    for (k, (got, want)) in got.iter().zip(want).enumerate() {
        let agree = (got - want).abs() <= 1e-12 * want.abs().max(1.0) || (got.is_nan() && want.is_nan());
        assert!(agree, "number {k} is {got} for {want}");
    }
}
