//! Fits an SVI smile to quoted volatilities by Levenberg-Marquardt, and gives an option's vega to each quote.
//!
//!     cargo run --release --example svi
#![allow(missing_docs, reason = "items are public only for the tests")]

use std::error::Error;

use aad::math::norm_cdf;
use aad::prelude::*;
use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DMatrix, DVector, Dyn, Owned};

/// The raw SVI form of one expiry's variance.
#[derive(Inputs, Clone)]
pub struct Svi {
    pub a: f64,
    pub b: f64,
    pub rho: f64,
    pub centre: f64,
    pub sigma: f64,
}

#[differentiable]
impl Svi {
    pub fn vol(&self, log_strike: f64) -> f64 {
        let x = log_strike - self.centre;
        (self.a + self.b * (self.rho * x + (x * x + self.sigma * self.sigma).sqrt())).sqrt()
    }
}

#[derive(Inputs, Clone)]
pub struct Smile {
    /// This field comes first, so that the first columns of the Jacobian are the parameters'.
    pub svi: Svi,
    pub quotes: Vec<f64>,
    #[aad(data)]
    pub log_strikes: Vec<f64>,
}

#[payoff]
pub fn misses(m: &Smile) -> Vec<f64> {
    m.log_strikes.iter().zip(&m.quotes).map(|(&log_strike, quote)| m.svi.vol(log_strike) - quote).collect()
}

/// A one-year call struck at 115 on a forward of 100, which lies between two quotes.
#[payoff]
pub fn call(svi: &Svi) -> f64 {
    let log_strike = 1.15_f64.ln();
    let vol = svi.vol(log_strike);
    let d = -log_strike / vol + 0.5 * vol;
    100.0 * norm_cdf(d) - 115.0 * norm_cdf(d - vol)
}

struct Fit<'a> {
    pricer: &'a Pricer<Smile, Vec<f64>>,
    smile: Smile,
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Fit<'_> {
    type ParameterStorage = Owned<f64, Dyn>;
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;

    fn params(&self) -> DVector<f64> {
        self.smile.svi.to_vec().into()
    }

    fn set_params(&mut self, params: &DVector<f64>) {
        self.smile.svi.set_from(params.as_slice()).expect("the solver keeps the number of parameters");
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        Some(misses(&self.smile).into())
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        let jacobian = self.pricer.jacobian(&self.smile, Run::paths(1)).ok()?;
        Some(DMatrix::from_fn(jacobian.values().len(), self.params().len(), |row, column| {
            jacobian.row(row)[column]
        }))
    }
}

/// The quotes, with a first guess at the parameters.
pub fn smile() -> Smile {
    Smile {
        svi: Svi { a: 0.02, b: 0.1, rho: -0.3, centre: 0.0, sigma: 0.2 },
        quotes: vec![0.3005, 0.2745, 0.2490, 0.2232, 0.2015, 0.1880, 0.1868, 0.1940, 0.2062],
        log_strikes: (-4..=4).map(|step| 0.1 * f64::from(step)).collect(),
    }
}

pub fn fitted(pricer: &Pricer<Smile, Vec<f64>>, smile: Smile) -> Result<Smile, Box<dyn Error>> {
    let (fit, report) = LevenbergMarquardt::new().with_tol(1e-14).minimize(Fit { pricer, smile });
    if !report.termination.was_successful() {
        return Err(format!("the fit failed: {:?}", report.termination).into());
    }
    Ok(fit.smile)
}

/// The call's derivative in each quote, with the smile fitted again as that quote moves.
pub fn vegas(pricer: &Pricer<Smile, Vec<f64>>, smile: &Smile) -> Result<Vec<f64>, aad::Error> {
    let risk = Pricer::new(call::PAYOFF, &smile.svi)?.run(&smile.svi, Run::paths(1))?;
    let by_quote =
        risk.through(&["a", "b", "rho", "centre", "sigma"], &pricer.calibration(smile, &["svi"])?)?;
    Ok(by_quote.into_iter().map(|(_, vega)| vega.mean).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let pricer = Pricer::new(misses::PAYOFF, &smile())?;
    let smile = fitted(&pricer, smile())?;
    println!(
        "call {:.4}\n\n{:>10}{:>9}{:>9}{:>16}",
        call(&smile.svi),
        "log strike",
        "quote",
        "fitted",
        "vega per point"
    );
    for ((&log_strike, quote), vega) in
        smile.log_strikes.iter().zip(&smile.quotes).zip(vegas(&pricer, &smile)?)
    {
        println!("{log_strike:>10.1}{quote:>9.4}{:>9.4}{:>16.4}", smile.svi.vol(log_strike), 0.01 * vega);
    }
    Ok(())
}
