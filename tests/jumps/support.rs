//! One market, a few contracts on it, and the references that they are held to.

use aad::math::norm_cdf;
use aad::prelude::*;
use aad::{Jump, JumpKind, Payoff};

pub const MILLION: u64 = 1_000_000;

#[derive(Inputs, Clone, Debug)]
pub struct Market {
    pub spot: f64,
    pub strike: f64,
    pub vol: f64,
    pub rate: f64,
    pub barrier: f64,
    pub rebate: f64,
    pub dates: usize,
}

/// The market of the reference prices.
pub const MARKET: Market =
    Market { spot: 100.0, strike: 100.0, vol: 0.2, rate: 0.03, barrier: 130.0, rebate: 0.0, dates: 52 };

pub type Contract = Payoff<Market, f64>;

#[differentiable]
pub fn terminal(m: &Market, rng: &mut Rng) -> f64 {
    m.spot * (m.rate - 0.5 * m.vol * m.vol + m.vol * rng.normal()).exp()
}

/// What the spot is multiplied by from one date to the next.
#[differentiable]
pub fn growth(m: &Market, rng: &mut Rng) -> f64 {
    let dt = 1.0 / m.dates as f64;
    ((m.rate - 0.5 * m.vol * m.vol) * dt + m.vol * dt.sqrt() * rng.normal()).exp()
}

#[payoff]
pub fn call(m: &Market, rng: &mut Rng) -> f64 {
    (-m.rate).exp() * (terminal(m, rng) - m.strike).max(0.0)
}

#[payoff]
pub fn digital(m: &Market, rng: &mut Rng) -> f64 {
    if terminal(m, rng) > m.strike { (-m.rate).exp() } else { 0.0 }
}

#[payoff]
pub fn up_and_out(m: &Market, rng: &mut Rng) -> f64 {
    let mut s = m.spot;
    for _ in 0..m.dates {
        s *= growth(m, rng);
        if s > m.barrier {
            return 0.0;
        }
    }
    (-m.rate).exp() * (s - m.strike).max(0.0)
}

/// The probability that the terminal spot is above a level.
pub fn above(m: &Market, level: f64) -> f64 {
    norm_cdf(((m.spot / level).ln() + m.rate) / m.vol - 0.5 * m.vol)
}

/// The mean of the terminal spot where it is above a level, and of 0 elsewhere.
pub fn asset_above(m: &Market, level: f64) -> f64 {
    m.spot * m.rate.exp() * above(m, level * (-m.vol * m.vol).exp())
}

/// The undiscounted price of a call on the terminal spot.
pub fn call_price(m: &Market, strike: f64) -> f64 {
    asset_above(m, strike) - strike * above(m, strike)
}

/// The market with one input moved.
pub fn bumped<M: Inputs + Clone>(market: &M, input: &str, by: f64) -> M {
    let (mut values, mut moved) = (market.to_vec(), market.clone());
    values[market.names().iter().position(|name| name == input).unwrap()] += by;
    moved.set_from(&values).unwrap();
    moved
}

/// The derivative of a closed form.
pub fn slope(price: impl Fn(&Market) -> f64, market: &Market, input: &str) -> f64 {
    (price(&bumped(market, input, 1e-4)) - price(&bumped(market, input, -1e-4))) / 2e-4
}

/// The central difference of the value, on common paths.
pub fn bumped_slope<M: Inputs + Clone>(
    pricer: &Pricer<M>,
    market: &M,
    input: &str,
    bump: f64,
    run: &Run,
) -> Estimate {
    let [up, down] = [bump, -bump]
        .map(|by| pricer.run(&bumped(market, input, by), run.clone().value_only()).unwrap().batches());
    Estimate::from_batches(up.iter().zip(&down).map(|(up, down)| (up.value - down.value) / (2.0 * bump)))
}

pub fn greek<M: Inputs>(risk: &Risk<M>, input: &str) -> Estimate {
    risk.named_greeks().find(|(name, _)| name == input).unwrap().1
}

pub fn reference(contract: &str, path: &str) -> f64 {
    let prices: serde_json::Value = serde_json::from_str(include_str!("../data/prices.json")).unwrap();
    prices[contract].pointer(path).unwrap().as_f64().unwrap()
}

pub fn pathwise<M: Inputs>(payoff: Payoff<M, f64>, market: &M) -> Risk<M> {
    Pricer::new(payoff, market).unwrap().run(market, Run::paths(256)).unwrap()
}

pub fn smoothed<M: Inputs>(payoff: Payoff<M, f64>, market: &M, paths: u64) -> Risk<M> {
    Pricer::builder(payoff).smooth_jumps().build(market).unwrap().run(market, Run::paths(paths)).unwrap()
}

/// Checks that an estimate is within a share of the truth, plus some standard errors.
#[track_caller]
pub fn assert_near(what: &str, got: Estimate, want: f64, share: f64, errors: f64) {
    println!("{what}: {got:.6}, against {want:.6} ({:+.2}%)", 100.0 * (got.mean / want - 1.0));
    assert!(
        (got.mean - want).abs() <= share * want.abs() + errors * got.std_error,
        "{what}: {got}, not {want}"
    );
}

/// Checks that two estimates are within a share of the second, plus three of their combined errors.
#[track_caller]
pub fn assert_agree(what: &str, got: Estimate, want: Estimate, share: f64) {
    assert_near(what, Estimate::new(got.mean, got.std_error.hypot(want.std_error)), want.mean, share, 3.0);
}

/// Checks that an estimate's error is under a share of the truth, without which being near it says little.
#[track_caller]
pub fn assert_sharp(what: &str, got: Estimate, want: f64, share: f64) {
    assert!(got.std_error < share * want.abs(), "{what}: {got} is too noisy for {want}");
}

/// Checks each jump's kind, and that its line has this text.
#[track_caller]
pub fn assert_jumps(jumps: &[Jump], want: &[(JumpKind, &str)]) {
    assert_eq!(jumps.len(), want.len(), "{jumps:#?}");
    for (jump, (kind, text)) in jumps.iter().zip(want) {
        let source = std::fs::read_to_string(jump.file).unwrap();
        let line = source.lines().nth(jump.line as usize - 1).unwrap();
        assert!(
            jump.kind == *kind && line.contains(text),
            "{jump:?} is at `{line}`, not {kind:?} at `{text}`"
        );
    }
}
