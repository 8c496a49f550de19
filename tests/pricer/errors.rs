//! Every failure names its cause, its fix and, where it has them, its path and line.

use aad::prelude::*;
use aad::{Error, ErrorKind};

use crate::payoffs::{Market, One, asian, market, scaled_draw, scaled_log};
use crate::{on_draws, on_each_backend};

/// The number of the first line that holds the text.
pub fn line_of(source: &str, text: &str) -> u32 {
    source.lines().position(|line| line.contains(text)).unwrap() as u32 + 1
}

#[track_caller]
pub fn assert_says(error: &Error, kind: ErrorKind, words: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    for word in words.iter().chain(&["help: "]) {
        assert!(format!("{error:?}").contains(word), "no `{word}` in: {error}");
    }
}

#[track_caller]
fn assert_at(error: &Error, path: u64, code: &str) {
    let line = line_of(include_str!("errors.rs"), code);
    assert_eq!((error.path(), error.location().map(|site| site.line())), (Some(path), Some(line)), "{error}");
}

/// Draws of 1 on 5,000 paths, but for these.
fn ones_but(odd_ones: &[(usize, f64)]) -> Run {
    let mut normals = vec![1.0; 5_000];
    odd_ones.iter().for_each(|&(path, draw)| normals[path] = draw);
    on_draws(&normals)
}

#[test]
fn a_market_that_does_not_fit_is_refused() {
    let pricer = Pricer::new(asian::PAYOFF, &market(4)).unwrap();
    let nan = Market { vol: f64::NAN, ..market(4) };
    for (m, kind, words) in [
        (market(5), ErrorKind::ShapeChanged, &["fixings", "4", "5"][..]),
        (nan.clone(), ErrorKind::InvalidInput, &["vol", "NaN"]),
    ] {
        assert_says(&pricer.run(&m, Run::paths(8)).unwrap_err(), kind, words);
        assert_says(&pricer.verify(&m).unwrap_err(), kind, words);
        assert_says(&pricer.draws_of(&m, &Run::paths(8), 0).unwrap_err(), kind, words);
    }
    assert_says(&Pricer::new(asian::PAYOFF, &nan).unwrap_err(), ErrorKind::InvalidInput, &["vol"]);
}

#[test]
fn settings_that_cannot_run_are_refused() {
    let pricer = Pricer::new(asian::PAYOFF, &market(4)).unwrap();
    let too_few = Run::draws(&Draws::new(&[0.0; 12], 3).unwrap());
    for (run, words) in [
        (Run::paths(0), "no paths"),
        (Run::paths(8).threads(0), "0 threads"),
        (too_few, "takes 4 per path, and 3"),
    ] {
        assert_says(&pricer.run(&market(4), run).unwrap_err(), ErrorKind::InvalidRun, &[words]);
    }
    assert_says(
        &pricer.draws_of(&market(4), &Run::paths(8), 8).unwrap_err(),
        ErrorKind::InvalidRun,
        &["no path 8"],
    );
    assert!(pricer.run(&market(4), Run::paths(600).threads(usize::MAX)).is_ok());
}

#[test]
fn bad_draws_are_refused() {
    let cases: [(&[f64], usize, &str); 5] = [
        (&[], 2, "no paths"),
        (&[1.0], 0, "0 normals per path"),
        (&[1.0; 5], 2, "5 normals"),
        (&[1.0, 1.0, 1.0, f64::NAN], 2, "on path 1, supplied draw 1 is NaN"),
        (&[f64::NEG_INFINITY], 1, "-inf"),
    ];
    for (normals, per_path, words) in cases {
        assert_says(&Draws::new(normals, per_path).unwrap_err(), ErrorKind::InvalidRun, &[words]);
    }
}

#[payoff]
fn fragile(m: &One, rng: &mut Rng) -> f64 {
    let z = rng.normal();
    assert!(z < 100.0, "the draw is absurd");
    let dropped = (-z).sqrt().max(0.0);
    let root = (z + 1.0).sqrt();
    let steep = (m.x * z.abs()).ln();
    dropped + root + steep.exp()
}

#[test]
fn the_lowest_failing_path_is_named_on_any_number_of_threads() {
    let m = One { x: 1.0 };
    let (panic, bad_value, bad_greek) = (200.0, -2.0, 1e-320);
    let cases = [
        (panic, ErrorKind::Panic, "the draw is absurd", "assert!(z < 100.0"),
        (
            bad_value,
            ErrorKind::NotFinite,
            "the value is NaN, because this line computes sqrt(-1.0)",
            "let root =",
        ),
        (bad_greek, ErrorKind::NotFinite, "the Greek for `x` is inf", "let steep ="),
    ];
    on_each_backend!(fragile::PAYOFF, &m, |pricer| {
        for (draw, kind, words, code) in cases {
            // The later paths lie in columns that are summed first.
            let run = ones_but(&[(1_803, draw), (1_804, panic), (2_050, bad_value), (4_100, panic)]);
            for threads in [1, 2, 8] {
                let error = pricer.run(&m, run.clone().threads(threads)).unwrap_err();
                assert_says(&error, kind, &[words, "draws_of"]);
                assert_at(&error, 1_803, code);
            }
        }
        assert_at(&pricer.run(&m, ones_but(&[(4_999, bad_greek)])).unwrap_err(), 4_999, "let steep =");
        assert!(pricer.run(&m, ones_but(&[(4_999, bad_greek)]).value_only()).is_ok());
        assert_eq!(pricer.run(&m, ones_but(&[])).unwrap().greeks.x.mean, 1.0);
    });
}

#[test]
fn a_failing_path_replays_in_the_plain_function() {
    let m = One { x: 1.0 };
    on_each_backend!(scaled_log::PAYOFF, &m, |pricer| {
        for seed in 0..8 {
            let run = Run::paths(1_000).seed(seed);
            let path = pricer.run(&m, run.clone()).unwrap_err().path().unwrap();
            let replay =
                |path| scaled_log(&m, &mut Rng::from_draws(&pricer.draws_of(&m, &run, path).unwrap()));
            assert_eq!((0..).find(|&path| replay(path).is_nan()), Some(path));
            // The paths after the last are not run, though they share its block.
            assert!(path == 0 || pricer.run(&m, Run::paths(path).seed(seed)).is_ok());
        }
    });
}

#[test]
fn a_draw_free_fault_belongs_to_the_first_path() {
    #[payoff]
    fn hoisted(m: &One, rng: &mut Rng) -> f64 {
        assert!(m.x < 5.0);
        let level = m.x.ln();
        level * rng.normal()
    }
    on_each_backend!(hoisted::PAYOFF, &One { x: 6.0 }, |pricer| {
        assert_at(&pricer.run(&One { x: 6.0 }, Run::paths(999)).unwrap_err(), 0, "assert!(m.x < 5.0)");
        assert_at(&pricer.run(&One { x: -1.0 }, Run::paths(999)).unwrap_err(), 0, "let level =");
    });
}

#[test]
fn an_infinite_input_or_sum_is_named() {
    on_each_backend!(scaled_draw::PAYOFF, &One { x: 1.0 }, |pricer| {
        let error = pricer.run(&One { x: f64::INFINITY }, Run::paths(9)).unwrap_err();
        assert_says(&error, ErrorKind::NotFinite, &["reads `x`, which is inf"]);
        for x in [1e305, 1e308] {
            let error = pricer.run(&One { x }, ones_but(&[])).unwrap_err();
            assert_says(&error, ErrorKind::NotFinite, &["the sum over paths of the value"]);
        }
    });
}

#[test]
fn errors_and_pricers_cross_threads() {
    fn shared<T: Send + Sync + 'static>(_: &T) {}
    let pricer = Pricer::new(asian::PAYOFF, &market(1)).unwrap();
    shared(&pricer);
    let boxed: Box<dyn std::error::Error + Send + Sync> =
        pricer.run(&market(1), Run::paths(0)).unwrap_err().into();
    assert!(boxed.to_string().contains("no paths"));
}
