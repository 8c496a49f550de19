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

#[differentiable]
fn innocent(x: f64) -> f64 {
    x + 1.0
}

#[differentiable]
fn descend(x: f64) -> f64 {
    if innocent(x) < 0.0 {
        return x;
    }
    descend(innocent(x)) // here
}

#[differentiable]
struct Halver {}

#[differentiable]
impl Halver {
    fn halve(&self, x: f64) -> f64 {
        match innocent(x) > 1.0 {
            true => self.halve(x), // here
            false => x,
        }
    }
}

#[differentiable]
fn apply(op: &str, x: f64) -> f64 {
    match op {
        "neg" => -x,
        _ => panic!("unknown op {op}"), // here
    }
}

#[differentiable]
#[derive(Clone, Copy, Debug)]
enum Side {
    Buy,
    Sell,
}

impl std::fmt::Display for Side {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if matches!(self, Self::Buy) { "bought" } else { "sold" })
    }
}

#[derive(PartialEq, PartialOrd)]
#[differentiable]
enum DerivedFirst {
    Level(f64),
}

#[test]
fn a_panic_shows_the_variant_of_its_path() {
    #[payoff]
    fn case(m: &Small, rng: &mut Rng) -> f64 {
        let side = if rng.normal() < 1.0 { Side::Buy } else { Side::Sell };
        assert!(matches!(side, Side::Buy), "{side:?} is {side} at {}", m.x); // here
        m.x
    }
    let error =
        Pricer::new(case::PAYOFF, &small()[0]).unwrap().run(&small()[0], Run::paths(100)).unwrap_err();
    assert_explains(&error, "Sell is sold at 0.7");
}

refused! {
    fn a_format_after_a_call(m, rng) -> "this formats a value" {
        let text = format!("{} and {}", innocent(1.0), m.x); // here
        text.len() as f64 + rng.normal()
    }

    fn a_format_after_a_closure(m, rng) -> "this formats a value" {
        let shocked = |z: f64| m.x + z;
        let s = shocked(rng.normal());
        let text = format!("{s}"); // here
        text.len() as f64
    }

    fn a_recursion_that_calls_a_helper(m, rng) -> "past the limit of 2000 calls" {
        descend(m.x + rng.normal())
    }

    fn a_recursive_method(m, rng) -> "past the limit of 2000 calls" {
        Halver {}.halve(m.x + rng.normal())
    }

    fn a_panic_that_leaves_no_value(m, rng) -> "unknown op abs" {
        if rng.normal() > 0.0 { apply("abs", m.x) } else { 0.0 }
    }

    fn a_derive_that_the_attribute_cannot_see(m, rng) -> "write `#[differentiable]` above `#[derive(" {
        f64::from(DerivedFirst::Level(m.x) < DerivedFirst::Level(rng.normal())) // here
    }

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
    fn an_assertion(m, z) -> "9 is past 6" {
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
