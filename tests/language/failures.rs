//! What `build` refuses, and the panics that fail a path. Each error names the user's line.

use std::sync::atomic::{AtomicU32, Ordering};

use aad::ErrorKind;
#[allow(unused_imports, reason = "a function below hides one of these")]
use aad::math::*;
use aad::prelude::*;

use crate::harness::{Small, check, refusal, small};

/// Asserts that the error has these words, and points at the line of this file that ends in `// here`.
#[track_caller]
fn assert_explains(error: &aad::Error, words: &str) {
    assert!(error.to_string().contains(words), "{error}");
    let site = error.location().unwrap_or_else(|| panic!("no line in: {error}"));
    let line = include_str!("failures.rs").lines().nth(site.line() as usize - 1).unwrap();
    assert!(site.file() == file!() && line.ends_with("// here"), "{error}");
}

macro_rules! refused {
    ($(fn $name:ident($market:ident, $rng:ident) -> $words:literal $body:block)+) => {$(
        #[test]
        fn $name() {
            #[payoff]
            fn case($market: &Small, $rng: &mut Rng) -> f64 $body
            assert_explains(&refusal(case::PAYOFF), $words);
        }
    )+};
}

fn sigmoid(x: f64) -> f64 {
    0.5 + 0.25 * x
}

fn counter() -> impl FnMut() -> f64 {
    let mut count = 0.0;
    move || {
        count += 1.0;
        count
    }
}

fn cube(x: f64) -> f64 {
    x * x * x
}

impl Small {
    fn twice(&self) -> f64 {
        2.0 * self.x
    }
}

refused! {
    fn a_plain_function_on_a_simulated_value(m, rng) -> "put `#[differentiable]` on the function" {
        let s = m.x + rng.normal();
        cube(s) // here
    }

    fn a_plain_method_on_inputs(m, rng) -> "put `#[differentiable]`" {
        let z = rng.normal();
        m.twice() * z // here
    }

    fn a_loop_without_a_bound(m, rng) -> "#[aad(max_iter = N)]" {
        let mut s = m.x;
        while s < 5.0 { // here
            s += rng.uniform();
        }
        s
    }

    fn a_range_without_a_bound(m, rng) -> "#[aad(max_iter = N)]" {
        let mut s = 0.0;
        for _ in 0..(m.x * 10.0) as usize { // here
            s += rng.normal();
        }
        s
    }

    fn a_push_on_some_paths(m, rng) -> "keep the length the same" {
        let mut hits = vec![m.x];
        if rng.normal() > 0.0 {
            hits.push(m.y); // here
        }
        hits.iter().sum()
    }

    fn a_push_by_a_callee_on_some_paths(m, rng) -> "keep the length the same" {
        fn note(hits: &mut Vec<f64>, x: f64) {
            hits.push(x); // here
        }
        let mut hits = vec![m.x];
        if rng.normal() > 0.0 {
            note(&mut hits, m.y);
        }
        hits.iter().sum()
    }

    fn collecting_after_a_filter(m, rng) -> "the number of items" {
        let z = rng.normal();
        let above: Vec<_> = m.v.iter().filter(|&&x| x > z).collect(); // here
        above.len() as f64
    }

    fn taking_from_an_endless_filter(m, rng) -> "the number of items" {
        std::iter::repeat_with(|| rng.normal()).filter(|&z| z > m.y).take(1).sum() // here
    }

    fn changing_an_atomic_on_some_paths(m, rng) -> "may change a value" {
        let count = AtomicU32::new(0);
        if rng.normal() > m.x {
            count.fetch_add(1, Ordering::Relaxed); // here
        }
        f64::from(count.into_inner())
    }

    fn calling_a_plain_closure_on_some_paths(m, rng) -> "may change a value" {
        let mut next = counter();
        if rng.normal() > m.x {
            next(); // here
        }
        m.y * next()
    }

    fn a_plain_function_that_hides_an_import(m, rng) -> "hides the imported" {
        sigmoid(m.x * rng.normal()) // here
    }

    fn advancing_an_iterator_on_some_paths(m, rng) -> "advances an iterator" {
        let mut items = m.v.iter();
        if rng.normal() > 0.0 {
            items.next(); // here
        }
        items.sum()
    }

    fn a_slice_whose_end_varies(m, rng) -> "this size or position" {
        let end = (4.0 * rng.uniform()) as usize;
        m.v[..end].iter().sum() // here
    }

    fn choosing_between_strings(m, rng) -> "chooses between values of type `&str`" {
        let name = if rng.normal() > m.x { "high" } else { "low" }; // here
        name.len() as f64
    }

    fn a_panic_on_every_path(m, rng) -> "every path panics: index out of bounds" {
        rng.normal() + m.v[m.n + 1] // here
    }
}

macro_rules! failing {
    ($(fn $name:ident($market:ident, $z:ident) -> $words:literal $body:block)+) => {$(
        #[test]
        fn $name() {
            #[payoff]
            fn case($market: &Small, rng: &mut Rng) -> f64 {
                let $z = rng.normal();
                $body
            }
            let market = &small()[0];
            let draws = Draws::new(&[0.5, 0.25, 9.0, 0.1, 9.5], 1).unwrap();
            for backend in Backend::available() {
                let pricer = Pricer::builder(case::PAYOFF).backend(backend).build(market).unwrap();
                let error = pricer.run(market, Run::draws(&draws)).map(|_| ()).unwrap_err();
                assert_eq!(error.path(), Some(2), "{error}");
                assert_explains(&error, $words);
            }
        }
    )+};
}

failing! {
    fn an_assertion(m, z) -> "9.0 is past 6" {
        assert!(z < 6.0, "{z} is past {}", 6); // here
        m.x * z
    }

    fn a_panic_in_an_arm(m, z) -> "too far" {
        if z < 6.0 {
            m.x
        } else {
            panic!("too far") // here
        }
    }

    fn unwrapping_none(m, z) -> "no level" {
        let level = (z < 6.0).then_some(m.x);
        level.expect("no level") // here
    }

    fn an_index_out_of_range(m, z) -> "the len is 5 but the index is 9" {
        m.v[z as usize] // here
    }

    fn an_integer_overflow(m, z) -> "subtract with overflow" {
        let left = m.n - z as usize; // here
        left as f64
    }

    fn passing_max_iter(m, z) -> "max_iter = 6" {
        let mut s = m.x;
        #[aad(max_iter = 6)]
        while s < z { // here
            s += 1.0;
        }
        s
    }

    fn a_result_that_is_not_finite(m, z) -> "NaN" {
        let room = 6.0 - z;
        let size = room.sqrt(); // here
        size * m.x
    }
}

fn next_ticket() -> f64 {
    static TICKETS: AtomicU32 = AtomicU32::new(0);
    f64::from(TICKETS.fetch_add(1, Ordering::Relaxed))
}

#[payoff]
fn impure(m: &Small, rng: &mut Rng) -> f64 {
    m.x * rng.normal() + next_ticket()
}

#[test]
fn a_plain_function_with_hidden_state_is_caught() {
    assert_eq!(refusal(impure::PAYOFF).kind(), ErrorKind::Mismatch);
}

fn days_in(month: usize) -> f64 {
    [31.0, 28.0, 31.0][month]
}

#[payoff]
fn accrued(m: &Small, rng: &mut Rng) -> f64 {
    let mut total = 0.0;
    for month in 0..m.n {
        if rng.normal() > 0.0 {
            total += m.x * days_in(month); // here
        }
    }
    total
}

#[test]
fn a_panic_while_recording_leaves_the_thread_usable() {
    let error = refusal(accrued::PAYOFF);
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert_explains(&error, "index out of bounds");
    check(accrued::PAYOFF, &small().map(|market| Small { n: 3, ..market }));
}
