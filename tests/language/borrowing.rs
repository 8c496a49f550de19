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

#[differentiable]
#[derive(Debug)]
struct Tag {
    #[allow(dead_code, reason = "it is only printed")]
    name: &'static str,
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
    constants_of_other_kinds(m, rng) { let none: &'static [Option<f64>; 2] = &[None, None]; keep(none) + keep(&Tag { name: "a" }) }
    a_receiver(m, rng) { index().register() }
    a_leaked_box(m, rng) { let table: &'static [f64; 2] = Box::leak(Box::new([0.5, 1.5])); keep(table) }
    a_choice_between_tables(m, rng) { keep(if rng.normal() > 0.0 { &tenors()[..2] } else { &SHORT_END[..] }) }
    a_choice_between_equal_names(m, rng) { keep(NAMES[usize::from(rng.normal() > 0.0)].as_str()) }
}

/// A plain value that reads what it borrows when it is dropped.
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

/// Reads a table of any items, which lets plain code hold one of twins.
trait Table: Sync {
    fn copies(&self) -> usize;
}

impl<T: Clone + Sync> Table for &[T] {
    fn copies(&self) -> usize {
        std::hint::black_box(self.to_vec()).len()
    }
}

static TABLES: Mutex<Vec<Box<dyn Table + Send>>> = Mutex::new(Vec::new());

fn cache<T: Table + Send + 'static>(make: impl Fn() -> T) -> f64 {
    TABLES.lock().unwrap().push(Box::new(make()));
    1.0
}

#[test]
fn generic_plain_code_may_keep_the_twin_of_a_table() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        #[allow(clippy::redundant_closure, reason = "only a closure has a twin")]
        let make = || tenors();
        m.x * cache(make)
    }
    check(case::PAYOFF, &small());
    assert!(TABLES.lock().unwrap().iter().all(|table| table.copies() == TENORS.len()));
}

struct Holder(Box<[f64]>);

impl Holder {
    fn items(&self) -> &[f64] {
        &self.0
    }
}

fn holder(level: f64) -> Holder {
    Holder(Box::new([level, 2.0 * level]))
}

#[test]
fn tables_that_take_turns_at_one_address_keep_their_own_values() {
    #[payoff]
    fn case(m: &Small) -> f64 {
        (1..4).map(|k| m.x.powi(k) * holder(f64::from(k)).items()[1]).sum()
    }
    check(case::PAYOFF, &small());
}
