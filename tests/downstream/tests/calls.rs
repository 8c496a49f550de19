//! Payoffs that use another crate's differentiable items.

use aad_downstream::{intrinsic, variance, Bachelier, Model, Right};
use greeks::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    model: Bachelier,
}

#[derive(Inputs)]
struct Frozen;

#[differentiable]
impl Model for Frozen {
    fn step(&self, s: f64, _: f64, _: &mut Rng) -> f64 {
        s
    }
}

#[payoff]
fn straddle(m: &Market, rng: &mut Rng) -> f64 {
    let s = Frozen.step(m.model.step(m.spot, 4.0, rng), 1.0, rng);
    intrinsic(Right::Call(10.0), s) + intrinsic(Right::Put(10.0), s) + m.model.spread(1.0)
}

#[test]
fn twins_are_found_across_crates_and_under_another_name() -> Result<(), greeks::Error> {
    let market = Market { spot: 11.0, model: Bachelier { vol: 2.0 } };
    let draws = Draws::new(&[1.0, -0.5], 1)?;
    let risk = Pricer::new(straddle::PAYOFF, &market)?.run(&market, Run::draws(&draws))?;
    // The paths end at 15 and at 9.
    assert_eq!(format!("{:?}", (risk.value.mean, risk.gradient())), "(5.0, [0.0, 2.5])");

    let draws = Draws::new(&[1.0; 4], 4)?;
    let risk = Pricer::new(variance::PAYOFF, &market.model)?.run(&market.model, Run::draws(&draws))?;
    assert_eq!(format!("{:?}", (risk.value.mean, risk.greeks.vol.mean)), "(16.0, 16.0)");
    Ok(())
}
