//! Progress, cancelling, deadlines and target errors.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aad::ErrorKind::{InvalidInput, InvalidRun};
use aad::Stop;
use aad::prelude::*;

use crate::payoffs::*;

/// More paths than any test could wait for.
pub const ENDLESS: u64 = 1 << 36;

/// The run, cancelled once it has done this many paths.
pub fn cancelled_after(run: Run, paths: u64) -> Run {
    let flag = Arc::new(AtomicBool::new(false));
    run.cancel_on(&flag).on_progress(move |progress| flag.store(progress.done >= paths, Relaxed))
}

#[test]
fn progress_rises_to_the_total_and_changes_no_bit() {
    for run in samplings(100_001).map(Run::keep_paths) {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let watched = run
            .clone()
            .on_progress(move |progress| log.lock().unwrap().push((progress.done, progress.total)));
        let risk = ASIAN.run(&MARKET, watched).unwrap();
        assert_eq!((bits(&risk), risk.stopped()), (bits(&ASIAN.run(&MARKET, run).unwrap()), None));
        let seen = seen.lock().unwrap();
        assert!(seen.len() > 3 && seen.is_sorted_by(|a, b| a < b), "{seen:?}");
        assert_eq!(seen.last(), Some(&(100_001, 100_001)));
    }
}

#[test]
fn a_run_that_stops_early_says_so_and_equals_a_shorter_one() {
    for (kind, run) in samplings(ENDLESS).into_iter().enumerate() {
        for (stop, run) in [
            (Stop::Cancelled, cancelled_after(run.clone(), 10_000)),
            (Stop::Cancelled, run.clone().cancel_on(&Arc::new(AtomicBool::new(true)))),
            (Stop::Deadline, run.clone().deadline(Instant::now() + Duration::from_millis(5))),
            (Stop::TargetError, run.clone().target_error(0.02)),
        ] {
            let risk = ASIAN.run(&MARKET, run).unwrap();
            assert_eq!(risk.stopped(), Some(stop));
            assert!(risk.to_string().contains("stopped before its last path"), "{risk}");
            assert_eq!(
                bits(&risk),
                bits(&ASIAN.run(&MARKET, samplings(risk.paths())[kind].clone()).unwrap())
            );
        }
    }
}

#[test]
fn a_target_is_met_soon_and_at_the_same_path_on_any_threads() {
    let run = Run::paths(ENDLESS).target_error(0.1).target_error_of("vol", 0.1);
    let [one, three] = [1, 3].map(|threads| ASIAN.run(&MARKET, run.clone().threads(threads)).unwrap());
    assert_eq!(bits(&one), bits(&three));
    assert!(one.value.std_error <= 0.1 && (0.07..=0.1).contains(&one.greeks.vol.std_error), "{one}");

    let short = ASIAN.run(&MARKET, Run::paths(10_000).target_error(1e-9)).unwrap();
    assert_eq!((short.stopped(), short.paths()), (None, 10_000));
    let pair = Pricer::new(asians::PAYOFF, &MARKET).unwrap();
    let (values, gap) =
        pair.run_weighted(&MARKET, &[1.0, -1.0], Run::paths(ENDLESS).target_error(0.002)).unwrap();
    assert!(gap.value.std_error <= 0.002 && values[0].std_error > 0.01, "{gap}");
}

#[test]
fn an_error_of_zero_from_paths_that_never_paid_meets_no_target() {
    let risk = ASIAN.run(&Market { strike: 1e4, ..MARKET }, Run::paths(20_000).target_error(1.0)).unwrap();
    assert_eq!((risk.stopped(), risk.paths()), (None, 20_000));
}

/// A digital that one path in 1,500 reaches, alone and beside things that vary from the start.
#[payoff]
fn remote(m: &Market, rng: &mut Rng) -> [f64; 3] {
    let z = rng.normal();
    let digital = if m.spot * (m.vol * z).exp() > 1.9 * m.strike { 1e6 } else { 0.0 };
    [digital, digital + m.spot * (0.01 * z).exp(), m.spot + z]
}

#[test]
fn a_greek_that_no_path_has_moved_meets_no_target() {
    let market = Market { spot: 100.0, strike: 100.0, vol: 0.2, ..MARKET };
    let pricer = Pricer::builder(remote::PAYOFF).smooth_jumps().build(&market).unwrap();
    let delta = 1e6 * aad::math::norm_pdf(1.9_f64.ln() / 0.2) / (0.2 * 100.0);
    for seed in 0..10 {
        let run = Run::paths(ENDLESS).seed(seed).target_error_of("spot", 20.0);
        let weighted = pricer.run_weighted(&market, &[0.0, 1.0, 0.0], run.clone()).unwrap().1;
        for risk in pricer.run(&market, run).unwrap()[..2].iter().chain([&weighted]) {
            let found = risk.greeks.spot;
            assert!(found.std_error > 0.0 && (found.mean - delta).abs() < 100.0, "seed {seed}: {found}");
        }
    }
    // The last output's delta is 1 on every path, and nothing in it depends on the rate.
    let exact = Run::paths(ENDLESS).target_error_of("spot", 1e-3).target_error_of("rate", 1e-3);
    assert_eq!(pricer.run_weighted(&market, &[0.0, 0.0, 1.0], exact).unwrap().1.paths(), 4_096);
}

#[test]
fn an_output_that_has_never_paid_meets_no_target_beside_one_that_has() {
    let market = Market { spot: 100.0, strike: 200.0, vol: 0.2, ..MARKET };
    let risks = Pricer::new(remote::PAYOFF, &market)
        .unwrap()
        .run(&market, Run::paths(20_000).target_error(1.0))
        .unwrap();
    assert_eq!((risks[0].value.mean, risks[0].stopped()), (0.0, None));
}

#[test]
fn a_greek_with_no_path_on_its_jump_has_a_warning() {
    let market = Market { spot: 100.0, strike: 112.0, vol: 0.2, ..MARKET };
    let pricer = Pricer::builder(remote::PAYOFF).smooth_jumps().build(&market).unwrap();
    let (mut silent, mut warned) = (0, 0);
    for seed in 0..12 {
        let [alone, beside, apart] = pricer.run(&market, Run::paths(8_192).seed(seed)).unwrap();
        let is_unmoved = alone.greeks.spot.std_error == 0.0;
        for risk in [alone, beside] {
            let warning =
                risk.warnings().into_iter().find(|warning| warning.contains("no path came near enough"));
            assert_eq!(warning.is_some(), is_unmoved, "{risk}");
            assert!(
                warning.is_none_or(
                    |text| text.contains("stopping.rs") && text.contains("`spot`, `strike`, `vol`")
                )
            );
        }
        assert_eq!(apart.warnings(), [""; 0]);
        *(if is_unmoved { &mut warned } else { &mut silent }) += 1;
    }
    assert!(silent > 0 && warned > 0, "{silent} and {warned}");
}

#[test]
fn a_watched_run_names_the_same_failing_path() {
    let pricer = Pricer::new(rarely_nan::PAYOFF, &MARKET).unwrap();
    let error = |run| pricer.run(&MARKET, run).unwrap_err();
    let (plain, watched) = (error(Run::paths(ENDLESS)), error(Run::paths(ENDLESS).on_progress(|_| {})));
    assert_eq!(plain.to_string(), watched.to_string());
    let path = plain.path().unwrap();
    assert!(pricer.draws_of(&MARKET, &Run::paths(ENDLESS), path).unwrap()[0] < -4.0);
    assert!(pricer.run(&MARKET, Run::paths(path)).is_ok());
}

#[test]
fn bad_targets_are_refused() {
    let run = |run: fn(Run) -> Run| ASIAN.run(&MARKET, run(Run::paths(9)));
    assert_refused(run(|run| run.target_error(0.0)), InvalidRun, "the target error is 0");
    assert_refused(run(|run| run.target_error(f64::NAN)), InvalidRun, "the target error is NaN");
    assert_refused(run(|run| run.target_error_of("delta", 1.0)), InvalidInput, "no input named `delta`");
    assert_refused(run(|run| run.target_error_of("vol", 1.0).value_only()), InvalidRun, "no Greeks");
}

#[cfg(feature = "indicatif")]
#[test]
fn a_bar_ends_full() {
    let bar = indicatif::ProgressBar::hidden();
    ASIAN.run(&MARKET, Run::paths(5_000).progress_bar(&bar)).unwrap();
    assert_eq!((bar.position(), bar.length()), (5_000, Some(5_000)));
}

#[test]
fn a_forward_run_that_stops_early_says_so() {
    let (forward, spot) = (ASIAN.forward().unwrap(), [1.0, 0.0, 0.0, 0.0]);
    let along = |run| forward.run(&MARKET, &spot, run).unwrap().remove(0);
    let cut = along(cancelled_after(Run::paths(ENDLESS), 1_000));
    assert_eq!(cut.stopped(), Some(Stop::Cancelled));
    assert!(cut.to_string().contains("warning: the run stopped before its last path"), "{cut}");

    let whole = along(Run::paths(cut.paths()));
    assert_eq!((whole.derivative, whole.warnings()), (cut.derivative, Vec::new()));
}
