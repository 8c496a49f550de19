//! Plain code may keep a `'static` reference that a payoff gives it, and read it after the recording.
//!
//! A freed block may happen to keep its contents, so `.ci/valgrind recorder` runs these under Memcheck too.

use std::fmt::Debug;
use std::sync::{LazyLock, Mutex};

use aad::prelude::*;

use crate::harness::{Small, check, small};

static TENORS: [f64; 4] = [0.25, 0.5, 1.0, 2.0];
static SHORT_END: [f64; 2] = [0.25, 0.5];
const GRID: [[u32; 2]; 2] = [[1, 2], [3, 4]];
static ROWS: LazyLock<Vec<Vec<f64>>> = LazyLock::new(|| vec![vec![1.5, 2.5], vec![3.5]]);
static NAMES: LazyLock<[String; 2]> = LazyLock::new(|| ["EUR".to_owned(), "EUR".to_owned()]);
static INDEX: LazyLock<Index> =
    LazyLock::new(|| Index { name: "ESTR".to_owned(), start: Day(7), level: 0.5 });

#[derive(Clone, Debug)]
struct Day(#[allow(dead_code, reason = "it is only printed")] u64);

#[differentiable]
#[derive(Debug)]
struct Index {
    name: String,
    start: Day,
    level: f64,
}

impl Index {
    fn register(&'static self) -> f64 {
        keep(self)
    }
}

type Kept = (&'static (dyn Debug + Sync), String);

/// Each reference that plain code has kept, with what it pointed to at the time.
static KEPT: Mutex<Vec<Kept>> = Mutex::new(Vec::new());

fn keep<T: Debug + Sync + ?Sized>(value: &'static T) -> f64 {
    let kept: &'static &'static T = Box::leak(Box::new(value));
    KEPT.lock().unwrap().push((kept, format!("{value:?}")));
    1.0
}

fn tenors() -> &'static [f64] {
    &TENORS
}

fn rows() -> &'static Vec<Vec<f64>> {
    &ROWS
}

fn index() -> &'static Index {
    &INDEX
}

#[differentiable]
fn keep_tail(table: &'static [f64]) -> f64 {
    keep(&table[1..]) + keep(&table[2])
}

macro_rules! kept {
    ($($name:ident($market:ident, $rng:ident) $body:block)+) => {$(
        #[test]
        fn $name() {
            #[payoff]
            fn case($market: &Small, $rng: &mut Rng) -> f64 {
                let factor = $body;
                factor * $market.x * $rng.normal()
            }
            check(case::PAYOFF, &small());
            let kept = KEPT.lock().unwrap();
            assert!(!kept.is_empty());
            for (value, text) in kept.iter() {
                assert_eq!(&format!("{value:?}"), text);
            }
        }
    )+};
}

kept! {
    a_table_from_a_plain_function(m, rng) { keep(tenors()) }
    a_static_and_a_constant(m, rng) { keep(&TENORS) + keep(&GRID) + keep(&GRID[1]) }
    parts_of_a_table(m, rng) { keep_tail(&TENORS) + keep_tail(tenors()) }
    literals(m, rng) { keep(&[0.25, 0.5]) + keep_tail(&[1.0, 2.0, 3.0]) + keep(&[("3m", 0.25)]) + keep(&1.5_f32) }
    a_row_on_the_heap(m, rng) { keep(&rows()[0]) + keep(&rows()[1][..]) }
    the_fields_of_a_struct(m, rng) { let index = index(); keep(&index.start) + keep(index.name.as_str()) + keep(&index.level) }
    a_receiver(m, rng) { index().register() }
    a_leaked_box(m, rng) { let table: &'static [f64; 2] = Box::leak(Box::new([0.5, 1.5])); keep(table) }
    a_choice_between_tables(m, rng) { keep(if rng.normal() > 0.0 { &tenors()[..2] } else { &SHORT_END[..] }) }
    a_choice_between_equal_names(m, rng) { keep(NAMES[usize::from(rng.normal() > 0.0)].as_str()) }
}

fn is_the_static(table: &[f64]) -> bool {
    std::ptr::eq(table, &TENORS[1..])
}

#[test]
fn plain_code_gets_back_the_very_table_that_it_gave() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        let table: &[f64] = &TENORS;
        if is_the_static(&table[1..]) && is_the_static(&tenors()[1..]) { m.x } else { 0.0 }
    }
    let market = &small()[0];
    assert_eq!(
        Pricer::new(case::PAYOFF, market).unwrap().run(market, Run::paths(1)).unwrap().value.mean,
        market.x
    );
}

/// It reads what it borrows when it is dropped.
#[derive(Clone)]
struct Guard<'a>(&'a str);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        assert!(self.0.bytes().eq("a name that lives on the heap".bytes()));
    }
}

#[differentiable]
struct Guarded<'a> {
    #[allow(dead_code, reason = "it is only dropped")]
    guard: Guard<'a>,
    level: f64,
}

fn name() -> String {
    "a name that lives on the heap".to_owned()
}

fn guarded(name: &str) -> Guarded<'_> {
    Guarded { guard: Guard(name), level: 2.0 }
}

fn level_of(guarded: &Guarded<'_>) -> f64 {
    guarded.level
}

#[test]
fn a_copy_is_not_dropped_after_what_it_borrows() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        let name = name();
        let guarded = guarded(name.as_str());
        m.x * level_of(&guarded)
    }
    check(case::PAYOFF, &small());
}
