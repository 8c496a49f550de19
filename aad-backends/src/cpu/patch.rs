//! The one Rust function that the generated code of a path calls, for operands that are too large for an expansion.

use aad_core::ir::{Prim, Word};
use aad_core::math::{Lane, OneLane};
use aad_core::precision::{Precision, Word32};
use bytemuck::cast_slice_mut;

/// What generated code asks of [`patch`].
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub prim: Prim,
    pub precision: Precision,
    /// Whether the code that made the results uses fused multiply-adds.
    pub fuses: bool,
}

impl Request {
    /// The request as an immediate operand.
    pub fn to_bits(self) -> u32 {
        (self.prim as u32) << 2 | u32::from(self.precision == Precision::F32) << 1 | u32::from(self.fuses)
    }
}

/// Corrects the lanes that `math::needs_scalar` marks. `rows` holds the results, the first operands and the second,
/// in three equal parts, and `request` is [`Request::to_bits`]. Every primitive is total, so this never unwinds.
pub(super) fn patch(rows: &mut [Word], request: u32) {
    fn on_lanes<L: Lane>(rows: &mut [L], prim: Prim, fuses: bool) {
        let (results, operands) = rows.split_at_mut(rows.len() / 3);
        OneLane::new(fuses).patch(prim, results, operands.split_at(results.len()).into());
    }
    let (prim, fuses) = (Prim::ALL[request as usize >> 2], request & 1 != 0);
    if request & 2 == 0 {
        on_lanes(rows, prim, fuses)
    } else {
        on_lanes::<Word32>(cast_slice_mut(rows), prim, fuses)
    }
}
