//! Reading results, warnings, errors and options from a program, with no parsing of text.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use aad::prelude::*;
use aad::{ErrorKind, Warning, WarningKind};

use crate::errors::line_of;
use crate::payoffs::*;

const SOURCE: &str = include_str!("parts_of_results.rs");

#[test]
fn greeks_are_found_by_name_and_second_derivatives_are_listed() {
    let market = market(4);
    let pricer = Pricer::builder(asian::PAYOFF).second_order(&["spot", "vol"]).build(&market).unwrap();
    let risk = pricer.run(&market, Run::paths(1_000)).unwrap();
    assert_eq!([risk.greek("vol"), risk.greek("fixings")], [Some(risk.greeks.vol), None]);

    // The two rows have five entries each, and share one.
    assert_eq!(risk.seconds().count(), 9);
    assert!(risk.seconds().all(|([a, b], second)| risk.second(a, b) == Some(second)));
}

#[test]
fn a_table_shows_the_public_fields_as_the_user_left_them() {
    let market = One { x: 3.0 };
    let pricer = Pricer::new(shifted_draw::PAYOFF, &market).unwrap();
    let run = crate::on_draws(&[-1.0, 1.0]);
    let mut risk = pricer.run(&market, run.clone()).unwrap();
    risk.value.mean *= 1_000.0;
    assert!(
        risk.to_string().contains("3000.000000") && risk.to_csv().contains("value,value,3000.0,"),
        "{risk}"
    );

    let mut directional = pricer.forward().unwrap().run(&market, &[1.0], run).unwrap().remove(0);
    directional.value.mean *= 1_000.0;
    directional.derivative.mean *= 500.0;
    let table = directional.to_string();
    assert!(table.contains("3000.000000") && table.contains("500.000000"), "{table}");
}

#[payoff]
fn digital(m: &One, rng: &mut Rng) -> f64 {
    if rng.normal() < m.x { 1.0 } else { 0.0 }
}

#[payoff]
fn rooted(m: &One, rng: &mut Rng) -> f64 {
    (m.x + rng.normal()).sqrt().max(0.0)
}

#[payoff]
fn folded(m: &One) -> f64 {
    (m.x - 1.0).max(0.0)
}

#[test]
fn a_warning_has_its_kind_its_line_and_its_inputs() {
    let market = One { x: 1.0 };
    for (payoff, kind, code, inputs) in [
        (digital::PAYOFF, WarningKind::Jump, "if rng.normal() < m.x", &["x"][..]),
        (rooted::PAYOFF, WarningKind::DroppedNan, "(m.x + rng.normal()).sqrt()", &[]),
        (folded::PAYOFF, WarningKind::OnBoundary, "(m.x - 1.0).max(0.0)", &["x"]),
    ] {
        let risk = Pricer::new(payoff, &market).unwrap().run(&market, Run::paths(1_000)).unwrap();
        let warnings = risk.typed_warnings();
        assert_eq!(warnings.iter().map(Warning::to_string).collect::<Vec<_>>(), risk.warnings());
        let warning = warnings.iter().find(|warning| warning.kind == kind).unwrap();
        let (location, advice) = (warning.location.unwrap(), warning.advice.as_ref().unwrap());
        assert_eq!(location.line(), line_of(SOURCE, code));
        assert_eq!(warning.inputs, inputs);
        assert_eq!(warning.to_string(), format!("{location}: {}\n  help: {advice}", warning.message));
    }
}

#[test]
fn an_error_prints_as_its_parts() {
    let market = One { x: 1.0 };
    let error = Pricer::new(scaled_log::PAYOFF, &market).unwrap().run(&market, Run::paths(99)).unwrap_err();
    let (location, path) = (error.location().unwrap(), error.path().unwrap());
    let (message, advice) = (error.message(), error.advice().unwrap());
    assert_eq!(error.to_string(), format!("{location}: on path {path}, {message}\nhelp: {advice}"));
}

static CALLS: AtomicUsize = AtomicUsize::new(0);

#[custom_op(native)]
fn counted(z: f64) -> f64 {
    CALLS.fetch_add(1, Relaxed);
    z
}

#[payoff]
fn counted_digital(m: &One, rng: &mut Rng) -> f64 {
    if counted(rng.normal()) > m.x { 1.0 } else { 0.0 }
}

#[test]
fn debug_runs_no_paths() {
    let market = One { x: 0.0 };
    let pricer = Pricer::new(counted_digital::PAYOFF, &market).unwrap();
    let risk = pricer.run(&market, Run::paths(300)).unwrap();
    let directional = pricer.forward().unwrap().run(&market, &[1.0], Run::paths(300)).unwrap();
    let before = CALLS.load(Relaxed);
    assert!(format!("{risk:?} {directional:?}").contains("derivative"));
    assert_eq!(CALLS.load(Relaxed), before);
    assert!(risk.to_string().contains("jumps here") && CALLS.load(Relaxed) > before);
}

#[test]
fn a_clone_of_a_pricer_pins_its_own_widths() {
    let market = One { x: 0.3 };
    let pricer = Pricer::builder(digital::PAYOFF).smooth_jumps().build(&market).unwrap();
    let delta = |pricer: &Pricer<One>| pricer.run(&market, Run::paths(5_000)).unwrap().greeks.x;
    let (before, mut clone) = (delta(&pricer), pricer.clone());
    assert_eq!(delta(&clone), before);
    clone.pin_widths(&pricer.widths(&market).unwrap().halved()).unwrap();
    assert!(delta(&clone) != before && delta(&pricer) == before);
}

#[test]
fn the_plain_function_takes_the_paths_of_a_run() {
    let market = One { x: 1.5 };
    for payoff in [jumpy::PAYOFF, scaled_draw::PAYOFF] {
        let pricer = Pricer::new(payoff, &market).unwrap();
        let seeded = Run::paths(300).seed(9).keep_paths();
        for run in [seeded.clone(), seeded.clone().antithetic(), seeded.sobol()] {
            let rngs = pricer.rngs(&market, &run).unwrap();
            let plain: Vec<f64> = rngs.map(|mut rng| payoff.call(&market, &mut rng)).collect();
            let risk = pricer.run(&market, run).unwrap();
            let compiled = risk.path_values().unwrap();
            // The vector code's normal distribution function may differ from the plain one in the last bits.
            assert!(plain.len() == 300 && plain.iter().zip(compiled).all(|(a, b)| (a - b).abs() < 1e-14));
        }
    }
}

#[test]
fn back_ends_and_precisions_are_read_and_written_by_name() {
    use Backend::*;
    for backend in [Auto, Interpreter, Simd, Cranelift, X86, Cuda] {
        assert_eq!(backend.to_string().parse::<Backend>().unwrap(), backend);
        assert_eq!(format!(" {backend:?}\r\n").parse::<Backend>().unwrap(), backend);
    }
    assert_eq!(format!("{X86:>4} {}", Precision::F32), " x86 f32");
    assert_eq!(
        ["F32", "f64"].map(|name| name.parse::<Precision>().unwrap()),
        [Precision::F32, Precision::F64]
    );
    let error = "gpu".parse::<Backend>().unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::InvalidInput, "\"gpu\" names no back end"));
    assert!(error.advice().unwrap().contains("`cuda`") && "".parse::<Precision>().is_err());
}
