//! The baseline: the plain functions on ready-made normals.
//!
//! It has its own `Rng`, a slice iterator, so that a slow one in the library could not flatter the ratios.

mod payoffs;

pub use self::payoffs::*;

/// Reads one path's supplied draws in order.
pub struct Rng<'a>(std::slice::Iter<'a, f64>);

impl<'a> Rng<'a> {
    pub fn new(draws: &'a [f64]) -> Self {
        Self(draws.iter())
    }

    #[inline]
    pub fn normal(&mut self) -> f64 {
        *self.0.next().expect("the path used more draws than it was given")
    }
}

/// The mean of `payoff` over the paths in `draws`.
pub fn price<M>(payoff: impl Fn(&M, &mut Rng) -> f64, m: &M, draws: &[f64], per_path: usize) -> f64 {
    let total: f64 = draws.chunks_exact(per_path).map(|z| payoff(m, &mut Rng::new(z))).sum();
    total / (draws.len() / per_path) as f64
}
