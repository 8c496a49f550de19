//! The vector instruction sets, and which of them this process may use.

use std::fmt;
use std::sync::OnceLock;

use aad_core::precision::Precision;

/// The environment variable that caps the instruction set: `portable`, `avx2` or `avx512`.
pub const CAP_VARIABLE: &str = "AAD_MAX_ISA";

/// A vector instruction set. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    /// Whatever the compiler's target has: 128-bit vectors on x86-64 and AArch64.
    Portable,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512 F, DQ and VL.
    Avx512,
}

/// Work that is compiled once for each instruction set. Every function that it calls with vectors must be inlined.
pub(crate) trait VectorWork {
    type Output;

    fn run<V: super::F64Vector>(self) -> Self::Output;
}

impl Isa {
    const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// The widest instruction set that the CPU has and [`CAP_VARIABLE`] allows.
    pub fn best() -> Self {
        static BEST: OnceLock<Isa> = OnceLock::new();
        *BEST.get_or_init(|| {
            let cap = Self::cap().unwrap_or(Self::Avx512);
            Self::ALL.into_iter().rfind(|isa| *isa <= cap && isa.is_supported()).unwrap_or(Self::Portable)
        })
    }

    /// Every instruction set up to [`Isa::best`].
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|isa| *isa <= Self::best())
    }

    /// Whether the CPU has this instruction set. Code for it may run only where this is true.
    pub fn is_supported(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        match self {
            Self::Portable => true,
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            Self::Avx512 => {
                Self::Avx2.is_supported()
                    && is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512dq")
                    && is_x86_feature_detected!("avx512vl")
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            self == Self::Portable
        }
    }

    /// Runs `work` with this instruction set enabled, so that code inlined into it may be vectorised.
    #[inline(always)]
    pub(crate) fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx512f,avx512dq,avx512vl,avx2,fma")]
            fn avx512<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            #[target_feature(enable = "avx2,fma")]
            fn avx2<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            match self.min(Self::best()) {
                // SAFETY: the CPU has every instruction set up to the best.
                Self::Avx512 => return unsafe { avx512(work) },
                // SAFETY: the CPU has every instruction set up to the best.
                Self::Avx2 => return unsafe { avx2(work) },
                Self::Portable => {}
            }
        }
        work()
    }

    /// Does some work with this instruction set's vectors, or with the best that the CPU has if that is less.
    #[cfg_attr(target_arch = "x86_64", allow(unsafe_code))]
    pub(crate) fn with_vectors<W: VectorWork>(self, work: W) -> W::Output {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx512f,avx512dq,avx512vl,avx2,fma")]
            fn avx512<W: VectorWork>(work: W) -> W::Output {
                work.run::<super::x86::Avx512>()
            }
            #[target_feature(enable = "avx2,fma")]
            fn avx2<W: VectorWork>(work: W) -> W::Output {
                work.run::<super::x86::Avx2>()
            }
            match self.min(Self::best()) {
                // SAFETY: the CPU has every instruction set up to the best.
                Self::Avx512 => return unsafe { avx512(work) },
                // SAFETY: the CPU has every instruction set up to the best.
                Self::Avx2 => return unsafe { avx2(work) },
                Self::Portable => {}
            }
        }
        work.run::<super::Portable>()
    }

    /// The name of this instruction set in [`CAP_VARIABLE`].
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// The cap that the environment sets, which is the widest instruction set if it sets none.
    pub(crate) fn cap() -> Result<Self, UnknownIsa> {
        let text = std::env::var_os(CAP_VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
        if text.is_empty() {
            return Ok(Self::Avx512);
        }
        Self::ALL.into_iter().find(|isa| text.eq_ignore_ascii_case(isa.name())).ok_or(UnknownIsa(text))
    }
}

/// A value of [`CAP_VARIABLE`] that names no instruction set. It displays as that value.
#[derive(Debug)]
pub(crate) struct UnknownIsa(String);

impl fmt::Display for UnknownIsa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The kind of register that a program is compiled for. Integers and masks have lanes of the reals' size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorType {
    pub isa: Isa,
    pub precision: Precision,
}

impl VectorType {
    pub fn is_f32(self) -> bool {
        self.precision == Precision::F32
    }
}
