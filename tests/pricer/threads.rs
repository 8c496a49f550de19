//! Runs in the places where threads are not as usual: inside other pools, after a fork, and where none can start.
#![allow(unsafe_code)]

use aad::prelude::*;
use rayon::prelude::*;

use crate::payoffs::{One, scaled_draw};
use crate::process::alone;

const MARKET: One = One { x: 2.0 };

fn value(pricer: &Pricer<One>, run: Run) -> f64 {
    pricer.run(&MARKET, run).unwrap().value.mean
}

#[test]
fn many_runs_inside_the_callers_own_pool_do_not_pile_up_on_its_stack() {
    alone(|| {
        let (pricer, run) = (Pricer::new(scaled_draw::PAYOFF, &MARKET).unwrap(), Run::paths(1_024));
        let expected = value(&pricer, run.clone().threads(1));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(512 << 10).build().unwrap();
        for run in [run.clone().threads(2), run] {
            let is_right = |_| value(&pricer, run.clone()) == expected;
            assert!(pool.install(|| (0..3_000).into_par_iter().all(is_right)));
            assert!(pool.install(|| (0..3_000).into_par_iter().with_max_len(1).all(is_right)));
            assert!(pool.install(|| (0..3_000).par_bridge().all(is_right)));
        }
    });
}

/// Whether a test passes in a forked child, within ten seconds.
fn passes_in_a_child(test: impl FnOnce() -> bool) -> bool {
    let mut status = 0;
    // SAFETY: the process runs this test alone, so no other thread holds a lock, and the child never returns.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(10);
            let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test)).unwrap_or(false);
            libc::_exit(i32::from(!passed));
        }
        libc::waitpid(child, &raw mut status, 0);
    }
    status == 0
}

#[test]
fn a_forked_child_gives_its_parents_value() {
    alone(|| {
        let pricer = Pricer::new(scaled_draw::PAYOFF, &MARKET).unwrap();
        let runs = [Run::paths(100_000).threads(2), Run::paths(100_000)];
        let values = || runs.clone().map(|run| value(&pricer, run));
        let expected = values();
        assert!(passes_in_a_child(|| values() == expected && passes_in_a_child(|| values() == expected)));
    });
}

#[test]
fn a_child_runs_though_only_its_parents_own_code_started_the_global_pool() {
    alone(|| {
        assert_eq!((0..100).into_par_iter().sum::<u32>(), 4_950);
        assert!(passes_in_a_child(|| {
            let (pricer, run) = (Pricer::new(scaled_draw::PAYOFF, &MARKET).unwrap(), Run::paths(100_000));
            value(&pricer, run.clone()) == value(&pricer, run.threads(1))
        }));
    });
}

#[test]
fn a_default_run_stays_on_the_calling_thread_if_no_other_can_start() {
    alone(|| {
        let (pricer, run) = (Pricer::new(scaled_draw::PAYOFF, &MARKET).unwrap(), Run::paths(10_000));
        let expected = value(&pricer, run.clone().threads(1));
        assert!(passes_in_a_child(|| {
            let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: these calls restrict the child alone. The limit does not bind root, so that becomes `nobody`.
            unsafe {
                libc::setuid(65_534);
                libc::setrlimit(libc::RLIMIT_NPROC, &raw const none);
            }
            if std::thread::Builder::new().spawn(|| ()).is_ok() {
                eprintln!("skipped: this system does not limit a process's threads");
                return true;
            }
            let refused = pricer.run(&MARKET, run.clone().threads(2)).unwrap_err().to_string();
            refused.contains("could not be started")
                && (0..2).all(|_| value(&pricer, run.clone()) == expected)
        }));
    });
}
