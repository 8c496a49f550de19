use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    vols: Vec<f64>,
}

fn step(s: f64, rng: &mut Rng) -> f64 {
    s * rng.normal().exp()
}

#[payoff]
fn plain_helper_draws(m: &Market, rng: &mut Rng) -> f64 {
    step(m.spot, rng)
}

fn double(s: &mut f64) {
    *s *= 2.0;
}

#[payoff]
fn plain_helper_writes(m: &Market) -> f64 {
    let mut s = m.spot;
    double(&mut s);
    s
}

#[payoff]
fn unknown_method(m: &Market) -> f64 {
    m.vols.rsplit(|&vol| vol < 0.0).count() as f64
}

#[payoff]
fn unknown_method_without_a_closure(m: &Market) -> f64 {
    m.vols.rchunks_exact(2).count() as f64
}

#[payoff]
fn returns_a_pair(m: &Market) -> (f64, f64) {
    (m.spot, m.spot)
}

struct State {
    spot: f64,
}

#[payoff]
fn plain_struct(m: &Market) -> f64 {
    State { spot: m.spot }.spot
}

#[differentiable]
impl State {
    fn doubled(&self) -> f64 {
        2.0 * self.spot
    }
}

fn main() {
    let market = Market { spot: 1.0, vols: vec![] };
    let _ = Pricer::new(plain_struct, &market);
}
