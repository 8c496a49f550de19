//! The public interface, as a user meets it, on every back end that runs here.

mod checks;
mod errors;
mod hardened;
mod interface;
mod leaks;
mod payoffs;
mod prices;
#[cfg(target_os = "linux")]
mod process;
mod results;
mod sums;

use aad::prelude::*;

/// Runs the body with a pricer for each back end.
macro_rules! on_each_backend {
    ($payoff:expr, $market:expr, |$pricer:ident| $body:expr) => {
        for backend in aad::Backend::available() {
            println!("on {backend:?}");
            let $pricer = aad::Pricer::builder($payoff).backend(backend).build($market).unwrap();
            $body;
        }
    };
}
use on_each_backend;

/// A run whose paths each take one of these draws.
fn on_draws(normals: &[f64]) -> Run {
    Run::draws(&Draws::new(normals, 1).unwrap())
}
