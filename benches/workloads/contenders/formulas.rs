//! Work with no draws, as annotated Rust and on the `aad` tape crate. `benches/peers/jax_formulas.py` has it in JAX.

use aad::math::{norm_cdf, norm_pdf};
use aad::prelude::*;

pub type Var<'t> = aad_tape::Variable<'t, f64>;

#[derive(Inputs, Clone)]
pub struct Model {
    pub numbers: Vec<f64>,
    pub steps: usize,
}

#[derive(Inputs, Clone)]
pub struct Smile {
    pub numbers: [f64; 5],
    #[aad(data)]
    pub strikes: Vec<f64>,
}

/// Spot, strike, volatility, rate and years.
pub fn vanilla(strike: f64, steps: usize) -> Model {
    Model { numbers: vec![100.0, strike, 0.2, 0.03, 1.0], steps }
}

/// A volatility for each node.
pub fn grid(size: usize) -> Model {
    Model { numbers: (0..size).map(|node| 0.3 + 0.1 * (node as f64).sin()).collect(), steps: size }
}

pub fn smile() -> Smile {
    Smile {
        numbers: [0.02, 0.1, -0.4, 0.05, 0.2],
        strikes: (0..1000).map(|k| 0.001 * f64::from(k) - 0.5).collect(),
    }
}

pub fn book() -> Vec<Model> {
    (0..10_000).map(|k| vanilla(70.0 + 0.006 * f64::from(k), 0)).collect()
}

#[payoff]
pub fn call(m: &Model) -> f64 {
    let (spot, strike, vol, rate, years) =
        (m.numbers[0], m.numbers[1], m.numbers[2], m.numbers[3], m.numbers[4]);
    let spread = vol * years.sqrt();
    let d = ((spot / strike).ln() + rate * years) / spread + 0.5 * spread;
    spot * norm_cdf(d) - strike * (-rate * years).exp() * norm_cdf(d - spread)
}

pub fn taped_call<'t>(_: &Model, x: &[Var<'t>]) -> Var<'t> {
    let [spot, strike, vol, rate, years] = std::array::from_fn(|k| x[k]);
    let cdf = |d: Var<'t>| d.apply_unary_function(norm_cdf, norm_pdf);
    let spread = vol * years.sqrt();
    let d = ((spot / strike).ln() + rate * years) / spread + spread * 0.5;
    spot * cdf(d) - strike * (-rate * years).exp() * cdf(d - spread)
}

/// An American put on a binomial tree.
#[payoff]
pub fn tree(m: &Model) -> f64 {
    let (spot, strike, vol, rate, dt) =
        (m.numbers[0], m.numbers[1], m.numbers[2], m.numbers[3], m.numbers[4] / m.steps as f64);
    let (up, discount) = ((vol * dt.sqrt()).exp(), (-rate * dt).exp());
    let chance = (1.0 / discount - 1.0 / up) / (up - 1.0 / up);
    let (rise, fall) = (discount * chance, discount * (1.0 - chance));
    let mut spots: Vec<f64> = (0..=m.steps).map(|j| spot * up.powi(2 * j as i32 - m.steps as i32)).collect();
    let mut values: Vec<f64> = spots.iter().map(|spot| (strike - spot).max(0.0)).collect();
    for level in (0..m.steps).rev() {
        for j in 0..=level {
            spots[j] *= up;
            values[j] = (rise * values[j + 1] + fall * values[j]).max(strike - spots[j]);
        }
    }
    values[0]
}

pub fn taped_tree<'t>(m: &Model, x: &[Var<'t>]) -> Var<'t> {
    let [spot, strike, vol, rate, years] = std::array::from_fn(|k| x[k]);
    let max = |a: Var<'t>, b: Var<'t>| if a.value() > b.value() { a } else { b };
    let dt = years / m.steps as f64;
    let (up, discount) = ((vol * dt.sqrt()).exp(), (-rate * dt).exp());
    let chance = (discount.recip() - up.recip()) / (up - up.recip());
    let (rise, fall) = (discount * chance, discount - discount * chance);
    let mut spots: Vec<Var> = (0..=m.steps).map(|j| spot * up.powi(2 * j as i32 - m.steps as i32)).collect();
    let mut values: Vec<Var> = spots.iter().map(|&spot| max(strike - spot, Var::constant(0.0))).collect();
    for level in (0..m.steps).rev() {
        for j in 0..=level {
            spots[j] *= up;
            values[j] = max(rise * values[j + 1] + fall * values[j], strike - spots[j]);
        }
    }
    values[0]
}

#[differentiable]
fn final_value(node: usize, nodes: usize) -> f64 {
    (100.0 * (3.0 * node as f64 / nodes as f64 - 1.5).exp() - 101.0).max(0.0)
}

/// Half the ratio of a time step to the square of a step in space, with a variance that grows over time.
#[differentiable]
fn mesh_ratio(step: usize, steps: usize, nodes: usize) -> f64 {
    0.5 * (1.0 + 0.1 * step as f64 / steps as f64) * (nodes as f64 / 3.0).powi(2) / steps as f64
}

/// Implicit finite differences.
#[payoff]
pub fn pde(m: &Model) -> f64 {
    let nodes = m.numbers.len();
    let mut values: Vec<f64> = (0..nodes).map(|node| final_value(node, nodes)).collect();
    let mut ratios = vec![0.0; nodes];
    for step in 0..m.steps {
        let mesh = mesh_ratio(step, m.steps, nodes);
        for i in 1..nodes - 1 {
            let side = m.numbers[i] * m.numbers[i] * mesh;
            let pivot = side * 2.0 + 1.0 - side * ratios[i - 1];
            ratios[i] = side / pivot;
            values[i] = (values[i] + side * values[i - 1]) / pivot;
        }
        for i in (1..nodes - 1).rev() {
            values[i] += ratios[i] * values[i + 1];
        }
    }
    values[nodes / 2]
}

pub fn taped_pde<'t>(m: &Model, x: &[Var<'t>]) -> Var<'t> {
    let nodes = x.len();
    let mut values: Vec<Var> = (0..nodes).map(|node| Var::constant(final_value(node, nodes))).collect();
    let mut ratios = vec![Var::constant(0.0); nodes];
    for step in 0..m.steps {
        let mesh = mesh_ratio(step, m.steps, nodes);
        for i in 1..nodes - 1 {
            let side = x[i] * x[i] * mesh;
            let pivot = side * 2.0 + 1.0 - side * ratios[i - 1];
            ratios[i] = side / pivot;
            values[i] = (values[i] + side * values[i - 1]) / pivot;
        }
        for i in (1..nodes - 1).rev() {
            values[i] = values[i] + ratios[i] * values[i + 1];
        }
    }
    values[nodes / 2]
}

#[payoff]
pub fn svi(m: &Smile) -> Vec<f64> {
    let [a, b, rho, centre, sigma] = m.numbers;
    let vol = |x: f64| (a + b * (rho * x + (x * x + sigma * sigma).sqrt())).sqrt();
    m.strikes.iter().map(|strike| vol(strike - centre)).collect()
}

pub fn taped_svi<'t>(strike: &f64, x: &[Var<'t>]) -> Var<'t> {
    let [a, b, rho, centre, sigma] = std::array::from_fn(|k| x[k]);
    let x = -(centre - *strike);
    (a + b * (rho * x + (x * x + sigma * sigma).sqrt())).sqrt()
}
