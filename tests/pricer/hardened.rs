//! A process that may not make memory executable, as under systemd's `MemoryDenyWriteExecute`.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use aad::ErrorKind;
use aad::prelude::*;

use crate::on_draws;
use crate::payoffs::{One, scaled_draw};
use crate::process::alone;

#[test]
fn auto_falls_back_to_simd_where_executable_memory_is_denied() {
    alone(|| {
        let (refuse, unused): (libc::c_ulong, libc::c_ulong) = (libc::PR_MDWE_REFUSE_EXEC_GAIN.into(), 0);
        // SAFETY: the call takes only integers, and restricts this process alone.
        if unsafe { libc::prctl(libc::PR_SET_MDWE, refuse, unused, unused, unused) } != 0 {
            return eprintln!("skipped: this kernel cannot deny executable memory");
        }
        let market = One { x: 2.0 };
        let pricer = Pricer::new(scaled_draw::PAYOFF, &market).unwrap();
        assert_eq!(pricer.backend(), Backend::Simd);
        assert_eq!(pricer.run(&market, on_draws(&[1.0, 5.0])).unwrap().greeks.x.mean, 3.0);
        for backend in [Backend::X86, Backend::Cranelift] {
            assert!(!Backend::available().contains(&backend));
            let error = Pricer::builder(scaled_draw::PAYOFF).backend(backend).build(&market).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Backend);
        }
    });
}
