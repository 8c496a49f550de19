//! The unit of memory that draws, tapes and sums are made of.
#![allow(unsafe_code)]

/// The most paths in a block. Every block size divides it.
pub(crate) const MAX_LANES: usize = 256;

/// One value on each of eight consecutive paths: a cache line, and an AVX-512 vector.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Group(pub [f64; Group::LANES]);

impl Group {
    /// How many paths a group holds in `f64`.
    pub const LANES: usize = 8;

    /// Rounds two groups to `f32`, which packs their sixteen paths into one.
    #[inline(always)]
    pub(crate) fn in_f32(low: &Self, high: &Self) -> Self {
        let mut lanes = [0.0_f32; 2 * Self::LANES];
        for lane in 0..Self::LANES {
            (lanes[lane], lanes[Self::LANES + lane]) = (low.0[lane] as f32, high.0[lane] as f32);
        }
        bytemuck::cast(lanes)
    }
}

// Deriving these would add a procedural macro to every first build.
// SAFETY: all zeros are eight times 0.0.
unsafe impl bytemuck::Zeroable for Group {}
// SAFETY: any 64 bytes are eight `f64`s, and the size equals the alignment, so there is no padding.
unsafe impl bytemuck::Pod for Group {}
