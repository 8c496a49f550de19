use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    vols: Vec<f64>,
}

#[payoff]
fn misspelt_field(m: &Market) -> f64 {
    2.0 * m.spto
}

#[payoff]
fn misspelt_method(m: &Market, rng: &mut Rng) -> f64 {
    (m.spot * rng.normal()).sqr()
}

#[payoff]
fn mismatched(m: &Market) -> f64 {
    let mut sum = 0.0;
    for vol in &m.vols {
        sum += vol;
    }
    let mean: usize = sum;
    m.vols[mean]
}

#[differentiable]
impl Market {
    fn first(&self) -> f64 {
        self.vol[0]
    }
}

#[payoff]
fn misspelt_variable(m: &Market) -> f64 {
    let spot = m.spot;
    spot * sport
}

fn main() {}
