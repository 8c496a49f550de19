//! Compiles the engine's own loops for the run's instruction set. Their results are the same on all of them.
#![allow(unsafe_code)]

use crate::isa::Isa;

/// Runs `work`. What is inlined into it, which must include itself, may use this instruction set.
#[inline(always)]
pub(super) fn on<R>(isa: Isa, work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx2")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if isa == Isa::Avx512 && is_x86_feature_detected!("avx512f") {
            // SAFETY: the CPU has the feature, as just checked.
            return unsafe { avx512(work) };
        }
        if isa == Isa::Avx2 && is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has the feature, as just checked.
            return unsafe { avx2(work) };
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = isa;
    work()
}
