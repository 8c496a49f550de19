//! The unit of memory that draws, tapes and sums are made of.
#![allow(unsafe_code)]

/// One value on each of eight consecutive paths: a cache line, and an AVX-512 vector.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Group(pub [f64; Group::LANES]);

impl Group {
    /// How many paths it holds.
    pub const LANES: usize = 8;

    /// The paths of two groups in single precision, which fit in the memory of one.
    #[inline(always)]
    pub(crate) fn of_singles(low: &Self, high: &Self) -> Self {
        let mut singles = [0.0_f32; 2 * Self::LANES];
        for lane in 0..Self::LANES {
            (singles[lane], singles[Self::LANES + lane]) = (low.0[lane] as f32, high.0[lane] as f32);
        }
        bytemuck::cast(singles)
    }

    /// Fills `rounded` with the first `slots` draws of each two groups, which lie `stride` apart.
    #[inline(always)]
    pub(crate) fn round_draws(draws: &[Self], stride: usize, slots: usize, rounded: &mut [Self]) {
        for (pair, rounded) in rounded.chunks_exact_mut(slots.max(1)).enumerate() {
            let [low, high] = [2 * pair, 2 * pair + 1].map(|group| &draws[group * stride..][..slots]);
            for ((to, low), high) in rounded.iter_mut().zip(low).zip(high) {
                *to = Self::of_singles(low, high);
            }
        }
    }
}

// SAFETY: all zeros are eight times 0.0.
unsafe impl bytemuck::Zeroable for Group {}
// SAFETY: any 64 bytes are eight `f64`s, and the size equals the alignment, so there is no padding.
unsafe impl bytemuck::Pod for Group {}
