//! The vector operations that the generator is written in, so that one algorithm serves every CPU.
//!
//! Everything here is inlined into a function that enables the instruction set. A closure would not inherit
//! its target features, hence the plain loops.

/// A vector of 64-bit lanes, which each operation reads as reals or as bits.
pub(super) trait Lanes: Copy {
    /// How many lanes there are: a power of two, at most 8.
    const WIDTH: usize;

    fn from_bits(bits: u64) -> Self;
    /// Reads the first `WIDTH` numbers.
    fn load(from: &[f64]) -> Self;
    /// Writes the first `WIDTH` numbers.
    fn store(self, to: &mut [f64]);

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn sqrt(self) -> Self;
    /// Rounds once where the hardware can.
    fn mul_add(self, factor: Self, term: Self) -> Self;

    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn shift_left(self, count: u32) -> Self;
    fn shift_right(self, count: u32) -> Self;
    /// The 64-bit product of the low 32 bits of each.
    fn widening_mul(self, other: Self) -> Self;

    /// A bit for each lane, set where `self > other`.
    fn exceeds(self, other: Self) -> u8;

    /// The same value, computed no later than here. Left alone, the compiler runs independent chains one
    /// after another, and the CPU cannot look far enough ahead to overlap them again.
    #[inline(always)]
    fn pinned(self) -> Self {
        self
    }

    #[inline(always)]
    fn real(value: f64) -> Self {
        Self::from_bits(value.to_bits())
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.and(Self::from_bits(u64::MAX >> 1))
    }
}

/// An array of `$len` values, each `$value` at its index.
macro_rules! each {
    ($index:ident < $len:expr, $value:expr) => {{
        let $index = 0;
        let mut all = [$value; $len];
        #[allow(clippy::needless_range_loop)]
        for $index in 1..$len {
            all[$index] = $value;
        }
        all
    }};
}
pub(super) use each;

/// A loop that is written out in full, which the compiler will not do for one that pins values.
macro_rules! unrolled {
    (for $index:ident in [$($value:literal)+] $body:block) => {$({
        let $index: usize = $value;
        $body
    })+};
}
pub(super) use unrolled;

/// Two lanes in plain Rust, which is the vector width that every 64-bit CPU has.
#[derive(Clone, Copy)]
pub(super) struct Portable([f64; 2]);

macro_rules! lanewise {
    ($($method:ident($($arg:ident: $ty:ty),*) = |$this:ident, $k:ident| $value:expr;)+) => {$(
        #[inline(always)]
        fn $method(self, $($arg: $ty),*) -> Self {
            let $this = self;
            // Not a loop: thousands of them, once inlined, would take the compiler ten seconds to unroll.
            Self([{ let $k = 0; $value }, { let $k = 1; $value }])
        }
    )+};
}

impl Portable {
    #[inline(always)]
    pub fn bits(self, lane: usize) -> u64 {
        self.0[lane].to_bits()
    }

    #[inline(always)]
    fn low_half(self, lane: usize) -> u64 {
        self.bits(lane) & 0xFFFF_FFFF
    }
}

impl Lanes for Portable {
    const WIDTH: usize = 2;

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self([f64::from_bits(bits); 2])
    }

    #[inline(always)]
    fn load(from: &[f64]) -> Self {
        Self([from[0], from[1]])
    }

    #[inline(always)]
    fn store(self, to: &mut [f64]) {
        to[..2].copy_from_slice(&self.0);
    }

    lanewise! {
        add(b: Self) = |a, k| a.0[k] + b.0[k];
        sub(b: Self) = |a, k| a.0[k] - b.0[k];
        mul(b: Self) = |a, k| a.0[k] * b.0[k];
        div(b: Self) = |a, k| a.0[k] / b.0[k];
        sqrt() = |a, k| a.0[k].sqrt();
        mul_add(b: Self, c: Self) = |a, k| fused_if_fast(a.0[k], b.0[k], c.0[k]);
        and(b: Self) = |a, k| f64::from_bits(a.bits(k) & b.bits(k));
        or(b: Self) = |a, k| f64::from_bits(a.bits(k) | b.bits(k));
        xor(b: Self) = |a, k| f64::from_bits(a.bits(k) ^ b.bits(k));
        shift_left(count: u32) = |a, k| f64::from_bits(a.bits(k) << count);
        shift_right(count: u32) = |a, k| f64::from_bits(a.bits(k) >> count);
        widening_mul(b: Self) = |a, k| f64::from_bits(a.low_half(k) * b.low_half(k));
    }

    #[inline(always)]
    fn exceeds(self, other: Self) -> u8 {
        u8::from(self.0[0] > other.0[0]) | u8::from(self.0[1] > other.0[1]) << 1
    }
}

/// Without the instruction, `mul_add` is a library call that takes forty times as long.
#[inline(always)]
fn fused_if_fast(a: f64, b: f64, c: f64) -> f64 {
    if cfg!(any(target_arch = "aarch64", target_feature = "fma")) { a.mul_add(b, c) } else { a * b + c }
}
