//! The unit of memory that draws, tapes and sums are made of.
#![allow(unsafe_code)]

/// One value on each of eight consecutive paths: a cache line, and an AVX-512 vector.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Group(pub [f64; Group::LANES]);

impl Group {
    /// How many paths it holds.
    pub const LANES: usize = 8;
}

// SAFETY: all zeros are eight times 0.0.
unsafe impl bytemuck::Zeroable for Group {}
// SAFETY: any 64 bytes are eight `f64`s, and the size equals the alignment, so there is no padding.
unsafe impl bytemuck::Pod for Group {}
