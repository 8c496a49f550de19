//! The plain functions as a program without this library would run them: on `rand_distr`'s normals.

#[path = "plain/payoffs.rs"]
#[allow(dead_code, clippy::duplicate_mod, reason = "the same source is compiled for a second `Rng`")]
mod payoffs;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

pub use self::payoffs::*;

/// The fastest of rand's generators.
pub struct Rng(SmallRng);

impl Rng {
    #[inline]
    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }
}

/// The mean of `payoff` over this many paths.
pub fn price<M>(payoff: impl Fn(&M, &mut Rng) -> f64, m: &M, paths: usize) -> f64 {
    let mut rng = Rng(SmallRng::seed_from_u64(1));
    (0..paths).map(|_| payoff(m, &mut rng)).sum::<f64>() / paths as f64
}
