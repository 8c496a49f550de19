//! Standard normal draws, generated or supplied, in the layout that kernels read: `[group][slot][8]`.
//!
//! Invariant: a generated draw depends on the seed, the path number and the slot alone. Every instruction
//! set with a fused multiply-add gives the same bits, and portable x86 code agrees with them to a few ulp.

mod batch;
mod bridge;
mod generator;
mod joe_kuo;
mod philox;
pub(crate) mod quantile;
mod sobol;
mod supplied;
#[cfg(test)]
mod tests;

pub use bridge::{BrownianBridge, Split};
pub use generator::{Generator, Stream};
pub use sobol::Sobol;
pub(crate) use supplied::repeat_last_path;
pub use supplied::{Draws, Moments};
