//! The two floating-point formats, with the constants of `exp`, `ln` and the normal tails in each.
//!
//! The coefficients here are Chebyshev fits (mpmath's `chebyfit`), constant term first.

use super::Machine;
use crate::precision::Precision;

/// A constant that has a version for each precision.
pub(super) struct ByPrecision<T> {
    pub double: T,
    pub single: T,
}

impl<T: Copy> ByPrecision<T> {
    /// The version for a machine's lanes.
    #[inline(always)]
    pub fn on(&self, m: &impl Machine) -> T {
        match m.precision() {
            Precision::F64 => self.double,
            Precision::F32 => self.single,
        }
    }
}

/// A floating-point format, with coefficients that suit it. Each is exact in that format, or is rounded to it.
pub struct Format {
    /// The bits of a lane.
    pub(super) bits: i64,
    /// The bits of the mantissa after its point.
    pub fraction_bits: i64,
    /// What the exponent field holds for 1.
    pub bias: i64,
    /// `ln 2` to so few bits that its product with an exponent is exact, and the rest of it. Both are
    /// positive, so that an infinite exponent stays infinite.
    pub(super) ln_2: [f64; 2],
    /// `2 / 3`, and what its rounding lost.
    pub(super) two_thirds: [f64; 2],
    /// Beyond these, `exp` is 0 and infinity.
    pub(super) exp_reach: [f64; 2],
    /// `(exp(r) - 1) / r` for `|r| <= ln 2 / 2`, fitted from its second term on.
    pub(super) exp_whole: &'static [f64],
    /// `(exp(r) - 1) / r` for `|r| <= ln 2 / 32`, with an even number of terms.
    pub(super) exp_sixteenths: &'static [f64],
    /// `(2 atanh(s) - 2 s) / s^3` in `s^2`, up to `s^2 = 0.04`.
    pub(super) atanh_from_cube: &'static [f64],
    /// `(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5` in `s^2`, up to `s^2 = 0.04`.
    pub(super) atanh_from_fifth_power: &'static [f64],
    /// The fit of `erfc(x)`.
    pub(super) erfc: Tail,
    /// The fit of `2 norm_cdf(-x)`.
    pub(super) normal: Tail,
}

/// A bell curve times `(1 + P(q)) / (1 + c x)`, with `q = (x - K) / (x + K)`.
pub(super) struct Tail {
    /// The bell curve is `exp(-decay * x^2)`.
    pub decay: f64,
    /// From here on the bell curve is 0.
    pub reach: f64,
    /// The constant `K`.
    pub pivot: f64,
    /// The constant `c`, which is a power of two.
    pub growth: f64,
    /// The coefficients of `P`.
    pub coefficients: &'static [f64],
}

impl Format {
    /// The format of a precision.
    #[inline(always)]
    pub const fn of(precision: Precision) -> &'static Self {
        match precision {
            Precision::F64 => &F64,
            Precision::F32 => &F32,
        }
    }

    /// The least number whose last place is 1.
    #[inline(always)]
    pub(super) fn units(&self) -> f64 {
        (1_u64 << self.fraction_bits) as f64
    }

    /// Adding this rounds a number to a whole one, and leaves that in the low bits of the sum.
    #[inline(always)]
    pub(super) fn rounder(&self) -> f64 {
        1.5 * self.units()
    }

    /// The bits of `2^exponent`.
    #[inline(always)]
    pub(super) fn power_bits(&self, exponent: i64) -> i64 {
        (self.bias + exponent) << self.fraction_bits
    }
}

/// `2^exponent`, for an exponent that is normal in `f64`.
#[inline(always)]
pub(super) fn two_to(exponent: i64) -> f64 {
    f64::from_bits(F64.power_bits(exponent).cast_unsigned())
}

const F64: Format = Format {
    bits: 64,
    fraction_bits: 52,
    bias: 1023,
    ln_2: [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10],
    two_thirds: [2.0 / 3.0, 3.700_743_415_417_188e-17],
    exp_reach: [-746.0, 710.0],
    exp_whole: &[
        1.0,
        0.5000000000000001,
        0.16666666666666669,
        0.04166666666662413,
        0.008333333333330062,
        0.0013888888917213717,
        0.00019841269863053618,
        2.4801521295954376e-5,
        2.7557268459997064e-6,
        2.7620088445409746e-7,
        2.510038549551032e-8,
    ],
    exp_sixteenths: &[
        1.0,
        0.5,
        0.16666666665301144,
        0.041666666664959766,
        0.008333449724528355,
        0.0013889034377693012,
    ],
    atanh_from_cube: &[
        0.6666666666666666,
        0.400000000000078,
        0.2857142856733919,
        0.22222223037807243,
        0.18181738454723026,
        0.15388834677801916,
        0.1321036048513262,
        0.13604015707124079,
    ],
    atanh_from_fifth_power: &[
        0.4,
        0.28571428571428487,
        0.22222222222277693,
        0.18181818167611727,
        0.15384617204644563,
        0.13333202618005552,
        0.11770202112410096,
        0.10392504914296141,
        0.1125222818677069,
    ],
    erfc: Tail {
        decay: 1.0,
        reach: 27.5,
        pivot: 4.0,
        growth: 2.0,
        coefficients: &[
            0.2329951186255525,
            -0.13962111684056286,
            0.015379652102620996,
            0.06809705425473468,
            -0.10103906603636773,
            0.0937328349968727,
            -0.06633036581115447,
            0.03716751556148306,
            -0.016197734063710445,
            0.005031969762284736,
            -0.0007577733091379332,
            -0.00019925552619520982,
            0.00015062210715057866,
            -2.440316536962711e-5,
            -1.1224436722701745e-5,
            5.718019430428633e-6,
            3.00822697160671e-7,
            -8.355403600708081e-7,
            6.309931892048124e-8,
            1.1579545491817747e-7,
            -7.770852409868655e-9,
            -1.387063343675277e-8,
            -1.8822551750393533e-9,
        ],
    },
    normal: Tail {
        decay: 0.5,
        reach: 39.0,
        pivot: 5.0,
        growth: 1.0,
        coefficients: &[
            -0.07696834029992446,
            -0.1831045636680176,
            0.06206073685192646,
            0.02000470477041016,
            -0.052802085932589914,
            0.04907392648891953,
            -0.030340830804971998,
            0.013044001312489692,
            -0.0033521446977012983,
            1.5583382400287515e-5,
            0.0003646684050306279,
            -0.00010721607629003164,
            -1.979293779256268e-5,
            1.8122411590794244e-5,
            -1.37913669024125e-7,
            -2.620017940045771e-6,
            2.4942840198497883e-7,
            3.979246585986667e-7,
            -4.391623077784636e-8,
            -6.417150994191192e-8,
            7.05631457947917e-10,
            8.075291626991687e-9,
            1.5438925343168027e-9,
        ],
    },
};

const F32: Format = Format {
    bits: 32,
    fraction_bits: 23,
    bias: 127,
    ln_2: [0.693_145_751_953_125, 1.428_606_820_309_417_3e-6],
    two_thirds: [2.0 / 3.0, -1.986_821_492_513_020_7e-8],
    exp_reach: [-104.0, 89.0],
    exp_whole: &[1.0, 0.5, 0.166665778, 0.0416665561, 0.00836317334, 0.00139261759],
    exp_sixteenths: &[1.0, 0.5, 0.166669592, 0.0416671559],
    atanh_from_cube: &[0.666667163, 0.399790168, 0.299556047],
    atanh_from_fifth_power: &[0.400000006, 0.285716921, 0.221894398, 0.194738001],
    erfc: Tail {
        decay: 1.0,
        reach: 10.25,
        pivot: 2.0,
        growth: 2.0,
        coefficients: &[
            0.276978374,
            -0.0927639529,
            -0.166030422,
            0.164055064,
            -0.0542140752,
            -0.00806144997,
            0.00866313744,
            0.00132829172,
            -0.00126237725,
            -0.000423322257,
        ],
    },
    normal: Tail {
        decay: 0.5,
        reach: 14.5,
        pivot: 4.0,
        growth: 1.0,
        coefficients: &[
            -0.0558935627,
            -0.193406835,
            0.0279971026,
            0.0571961924,
            -0.0643671677,
            0.0359254181,
            -0.0101168267,
            -0.000814187515,
            0.00147287222,
            0.000191804589,
        ],
    },
};
