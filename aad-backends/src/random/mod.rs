//! Standard normal draws, generated or supplied, in the layout that kernels read: `[group][slot][8]`.
//!
//! Invariant: a generated draw depends on the seed, the path number and the slot alone. Every instruction
//! set with a fused multiply-add gives the same bits, and portable x86 code agrees with them to a few ulp.

mod generator;
mod lanes;
mod philox;
mod quantile;
mod supplied;
mod tails;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use generator::Generator;
pub use supplied::Draws;
pub(crate) use supplied::repeat_last_path;
