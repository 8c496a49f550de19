//! Fits the Heston model to fifteen call prices by Levenberg-Marquardt, on the Jacobian of a simulation.
//!
//! Every run takes the same draws, so the solver sees a deterministic function and its exact derivative.
//!
//!     cargo run --release --example calibration
#![allow(missing_docs, reason = "items are public only for the tests")]

use std::error::Error;

use aad::prelude::*;
use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DMatrix, DVector, Dyn, Owned};

#[derive(Inputs, Clone)]
pub struct Heston {
    pub v0: f64,
    pub kappa: f64,
    pub theta: f64,
    pub xi: f64,
    pub rho: f64,
}

#[derive(Inputs, Clone)]
pub struct Market {
    /// This field comes first, so that the first Greeks are the model's.
    pub model: Heston,
    pub spot: f64,
    pub rate: f64,
    pub strikes: Vec<f64>,
    /// The expiries, in months.
    pub months: Vec<usize>,
    pub steps_per_month: usize,
}

/// A call for each expiry and strike, by Euler steps with full truncation.
#[payoff]
pub fn calls(m: &Market, rng: &mut Rng) -> Vec<f64> {
    let Heston { v0, kappa, theta, xi, rho } = m.model;
    let dt = 1.0 / (12 * m.steps_per_month) as f64;
    let (mut log_spot, mut v, mut month) = (m.spot.ln(), v0, 0);
    let mut prices = Vec::new();
    for &expiry in &m.months {
        for _ in 0..(expiry - month) * m.steps_per_month {
            let (z, w) = (rng.normal(), rng.normal());
            let variance = v.max(0.0) * dt;
            log_spot += m.rate * dt - 0.5 * variance + variance.sqrt() * z;
            v += kappa * (theta * dt - variance)
                + xi * variance.sqrt() * (rho * z + (1.0 - rho * rho).sqrt() * w);
        }
        month = expiry;
        let discount = (-m.rate * expiry as f64 / 12.0).exp();
        prices.extend(m.strikes.iter().map(|strike| discount * (log_spot.exp() - strike).max(0.0)));
    }
    prices
}

struct Fit<'a> {
    pricer: &'a Pricer<Market, Vec<f64>>,
    run: &'a Run,
    market: Market,
    quotes: &'a [f64],
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Fit<'_> {
    type ParameterStorage = Owned<f64, Dyn>;
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;

    fn params(&self) -> DVector<f64> {
        self.market.model.to_vec().into()
    }

    fn set_params(&mut self, params: &DVector<f64>) {
        self.market.model.set_from(params.as_slice()).expect("the solver keeps the number of parameters");
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        let risks = self.pricer.run(&self.market, self.run.clone().value_only()).ok()?;
        Some(DVector::from_fn(risks.len(), |call, _| risks[call].value.mean - self.quotes[call]))
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        let risks = self.pricer.run(&self.market, self.run.clone()).ok()?;
        Some(DMatrix::from_fn(risks.len(), self.params().len(), |call, input| risks[call].gradient()[input]))
    }
}

pub const TRUTH: Heston = Heston { v0: 0.04, kappa: 1.5, theta: 0.05, xi: 0.3, rho: -0.7 };
pub const GUESS: Heston = Heston { v0: 0.06, kappa: 1.0, theta: 0.03, xi: 0.2, rho: -0.4 };

/// Makes prices from [`TRUTH`] and fits them from [`GUESS`]. Gives the fit and the number of trials.
pub fn calibrate(run: &Run) -> Result<(Heston, usize), Box<dyn Error>> {
    let (strikes, months) = (vec![80.0, 90.0, 100.0, 110.0, 120.0], vec![3, 12, 24]);
    let market = Market { model: TRUTH, spot: 100.0, rate: 0.03, strikes, months, steps_per_month: 4 };
    let pricer = Pricer::new(calls::PAYOFF, &market)?;
    let quotes: Vec<f64> =
        pricer.run(&market, run.clone().value_only())?.iter().map(|risk| risk.value.mean).collect();

    let fit = Fit { pricer: &pricer, run, market: Market { model: GUESS, ..market }, quotes: &quotes };
    let (fit, report) = LevenbergMarquardt::new().with_tol(1e-10).minimize(fit);
    if !report.termination.was_successful() {
        return Err(format!("the fit failed: {:?}", report.termination).into());
    }
    Ok((fit.market.model, report.number_of_evaluations))
}

fn main() -> Result<(), Box<dyn Error>> {
    let (fitted, trials) = calibrate(&Run::paths(65_536).seed(1).antithetic())?;
    println!("{:<8}{:>10}{:>12}{:>10}", "", "guess", "fitted", "truth");
    let [guess, fitted, truth] = [GUESS, fitted, TRUTH].map(|model| model.to_vec());
    for (k, name) in TRUTH.names().iter().enumerate() {
        println!("{name:<8}{:>10.3}{:>12.6}{:>10.3}", guess[k], fitted[k], truth[k]);
    }
    println!("{trials} trials");
    Ok(())
}
