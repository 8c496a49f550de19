use aad::prelude::*;
use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::harness::{Small, cases, failure};

#[differentiable]
#[derive(Debug, thiserror::Error)]
enum CurveError {
    #[error("the rate {rate:.2} is below {floor}")]
    Low { rate: f64, floor: f64 },
    #[error("no quote: {0}")]
    Missing(String),
}

#[differentiable]
#[derive(Debug, thiserror::Error)]
enum PricingError {
    #[error("the curve is broken")]
    Curve(#[from] CurveError),
    #[error(transparent)]
    Law(#[from] rand_distr::NormalError),
}

#[differentiable]
fn discount(rate: f64) -> Result<f64, CurveError> {
    if rate < -0.25 {
        return Err(CurveError::Low { rate, floor: -0.25 });
    }
    if rate > 9.0 {
        return Err(CurveError::Missing(format!("{rate}")));
    }
    Ok((-rate).exp())
}

#[differentiable]
struct Option_ {
    vol: f64,
}

#[differentiable]
impl Option_ {
    fn new(vol: f64) -> Result<Self> {
        ensure!(vol.is_finite());
        ensure!(vol > 0.0, "the vol {vol:.1} is not positive");
        if vol > 5.0 {
            bail!("the vol {} is above {}", vol, 5);
        }
        Ok(Self { vol })
    }
}

#[differentiable]
fn first<T: Copy>(items: &[T]) -> Result<T> {
    items.first().copied().ok_or_else(|| anyhow!("there are no items"))
}

cases! {
    fn paths_that_fail_can_recover(m, rng) {
        let vol = m.x + rng.normal();
        let tried = match Option_::new(vol) {
            Ok(option) => option.vol * first(&m.v).unwrap(),
            Err(_) => m.y,
        };
        tried + Option_::new(-vol).map(|option| option.vol).unwrap_or_else(|_| m.x) + discount(vol).unwrap_or(0.5)
    }
}

#[test]
fn anyhow_shows_the_values_and_the_context() {
    #[payoff]
    fn ensured(m: &Small) -> Result<f64> {
        Ok(Option_::new(m.y).with_context(|| format!("at a spot of {}", m.x))?.vol)
    }
    assert_eq!(
        failure(ensured::PAYOFF),
        "the payoff returns an error: at a spot of 1.6: the vol -0.4 is not positive"
    );

    #[payoff]
    fn bailed(m: &Small) -> f64 {
        Option_::new(4.0 * m.x).expect("an option").vol
    }
    assert!(failure(bailed::PAYOFF).starts_with("an option: the vol 6.4 is above 5"));

    #[payoff]
    fn converted(m: &Small) -> anyhow::Result<f64> {
        let positive = m.v[1..].iter().find(|v| **v > 0.0).context("none is positive")?;
        Ok(positive * discount(m.y).context("discounting")? + discount(m.x)?)
    }
    assert_eq!(
        failure(converted::PAYOFF),
        "the payoff returns an error: discounting: the rate -0.40 is below -0.25"
    );
}

#[test]
fn thiserror_shows_the_values_and_converts() {
    #[payoff]
    fn own(m: &Small) -> Result<f64, CurveError> {
        discount(10.0 * m.x)
    }
    assert_eq!(failure(own::PAYOFF), "the payoff returns an error: no quote: 16");

    #[differentiable]
    fn priced(m: &Small) -> Result<f64, PricingError> {
        Ok(rand_distr::Normal::new(0.0, m.x)?.std_dev() * discount(m.y)?)
    }
    #[payoff]
    fn nested(m: &Small) -> f64 {
        priced(m).unwrap()
    }
    assert!(failure(nested::PAYOFF).ends_with("Curve(Low { rate: -0.4, floor: -0.25 })"));

    #[payoff]
    fn boxed(m: &Small) -> Result<f64, Box<dyn std::error::Error>> {
        if m.x > 3.0 {
            return Err("too high".into());
        }
        Ok(priced(m)?)
    }
    assert_eq!(failure(boxed::PAYOFF), "the payoff returns an error: the curve is broken");
}
