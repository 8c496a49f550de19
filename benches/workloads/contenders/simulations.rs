//! Simulations unlike the six workloads: rare functions, rare branches, a wide state and a long path.

use aad::math::{inv_norm_cdf, norm_cdf};
use aad::prelude::*;

/// Numbers whose meaning depends on the simulation, a number of assets, and a number of steps.
#[derive(Inputs, Clone)]
pub struct Model {
    pub p: Vec<f64>,
    pub n: usize,
    pub steps: usize,
}

/// A spot, a strike, a volatility and a rate.
pub fn vanilla(steps: usize) -> Model {
    Model { p: vec![100.0, 101.0, 0.2, 0.03, 1.0], n: 0, steps }
}

/// This many weights near 0.3.
pub fn wavy(len: usize, n: usize, steps: usize) -> Model {
    Model { p: (0..len).map(|k| 0.3 + 0.1 * (k as f64).sin()).collect(), n, steps }
}

/// A tanh network's output, one hidden layer, on each step of a path: a deep hedge.
#[payoff]
pub fn network(m: &Model, rng: &mut Rng) -> f64 {
    let (mut s, mut gain) = (1.0, 0.0);
    for step in 0..m.steps {
        let t = step as f64 / m.steps as f64;
        let hedge: f64 = m.p.chunks(4).map(|w| w[3] * (w[0] * s + w[1] * t + w[2]).tanh()).sum();
        let next = s * (0.04 * rng.normal() - 0.0008).exp();
        gain += hedge * (next - s);
        s = next;
    }
    (gain - (s - 1.0).max(0.0)).powi(2)
}

/// A copula that goes through uniforms and back, with a seasonal factor.
#[payoff]
pub fn copula(m: &Model, rng: &mut Rng) -> f64 {
    let common = rng.normal();
    let mut sum = 0.0;
    for &rho in &m.p {
        let u = norm_cdf(rho * common + (1.0 - rho * rho).sqrt() * rng.normal());
        let x = inv_norm_cdf(0.001 + 0.998 * u * u);
        sum += (0.1 * x).exp_m1() + (x + rho).sin() + (x * x).ln_1p();
    }
    sum
}

/// Merton's model: most steps have no jump, and a path may have eight.
#[payoff]
pub fn merton(m: &Model, rng: &mut Rng) -> f64 {
    let dt = 1.0 / m.steps as f64;
    let mut x = m.p[0].ln();
    for _ in 0..m.steps {
        x += -0.5 * m.p[2] * m.p[2] * dt + m.p[2] * dt.sqrt() * rng.normal();
        let mut clock = -rng.uniform().ln();
        #[aad(max_iter = 8)]
        while clock < dt {
            x += m.p[3] + m.p[2] * rng.normal();
            clock -= rng.uniform().ln();
        }
    }
    (x.exp() - m.p[1]).max(0.0)
}

/// Fifty correlated assets: a triangular product on each step.
#[payoff]
pub fn basket50(m: &Model, rng: &mut Rng) -> f64 {
    let mut x = vec![0.0; m.n];
    for _ in 0..m.steps {
        let z: Vec<f64> = (0..m.n).map(|_| rng.normal()).collect();
        for (i, x) in x.iter_mut().enumerate() {
            *x += 0.02 * (0..=i).map(|j| m.p[i * (i + 1) / 2 + j] * z[j]).sum::<f64>();
        }
    }
    (x.iter().map(|x| x.exp()).sum::<f64>() / m.n as f64 - 1.0).max(0.0)
}

/// Thirty years of daily steps.
#[payoff]
pub fn long(m: &Model, rng: &mut Rng) -> f64 {
    let dt = 30.0 / m.steps as f64;
    let (mut r, mut v, mut integral) = (m.p[3], m.p[2], 0.0);
    for _ in 0..m.steps {
        r += 0.1 * (m.p[3] - r) * dt + 0.05 * v * dt.sqrt() * rng.normal();
        v *= (0.1 * (m.p[2] / v).ln() * dt + m.p[2] * dt.sqrt() * rng.normal()).exp();
        integral += r * dt;
    }
    (-integral).exp()
}

/// A walk on a clock that runs by gamma variates, which Marsaglia and Tsang's method makes by rejection.
#[payoff]
pub fn gamma(m: &Model, rng: &mut Rng) -> f64 {
    let d = 2.0 + m.p[2] - 1.0 / 3.0;
    let mut x = 0.0;
    for _ in 0..m.steps {
        #[aad(max_iter = 12)]
        let time = loop {
            let z = rng.normal();
            let v = (1.0 + z / (9.0 * d).sqrt()).powi(3);
            if v > 0.0 && rng.uniform().ln() < 0.5 * z * z + d - d * v + d * v.ln() {
                break d * v / m.steps as f64;
            }
        };
        x += m.p[3] * time + m.p[2] * time.sqrt() * rng.normal();
    }
    (m.p[0] * x.exp() - m.p[1]).max(0.0)
}
