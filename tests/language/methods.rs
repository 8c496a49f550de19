//! Methods that a payoff never calls or that return a `&mut`, constants as patterns, and twins of others' functions.

use aad::prelude::*;

use crate::harness::{Small, cases, check, refusal, small};

#[differentiable]
struct Book {
    first: f64,
    rest: Vec<f64>,
}

#[differentiable]
impl Book {
    fn total(&self) -> f64 {
        self.first + self.rest.iter().sum::<f64>()
    }

    fn padded(&mut self, amount: f64) -> &mut Self {
        if self.rest.len() > 1 {
            return self;
        }
        self.rest.push(amount);
        self
    }

    fn last(&mut self) -> Option<&mut f64> {
        if self.rest.is_empty() { Some(&mut self.first) } else { self.padded(1.0).rest.last_mut() }
    }

    fn larger(&mut self) -> &mut f64 {
        if self.first > self.rest[0] {
            return &mut self.first;
        }
        &mut self.rest[0]
    }

    fn key(&self) -> u64 {
        self.first.to_bits()
    }

    #[aad(skip)]
    fn parts(&self) -> usize {
        self.rest.rsplit(|amount| *amount < 0.0).count()
    }
}

#[differentiable]
trait Priced {
    fn price(&self) -> f64 {
        1.0
    }
}

#[differentiable]
impl Priced for Book {
    #[aad(skip)]
    fn price(&self) -> f64 {
        self.parts() as f64
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Day(u32);

impl Day {
    const NEVER: Self = Self(u32::MAX);
    const LAST_STEP: usize = 2;

    fn after(count: usize) -> Self {
        if count > 3 { Self::NEVER } else { Self(0) }
    }
}

#[differentiable]
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(clippy::upper_case_acronyms, reason = "currencies are written so")]
enum Currency {
    USD,
    EUR,
    Other(u8),
}

#[differentiable]
impl Currency {
    const HOME: Self = Self::EUR;
    const GOLD: Self = Self::Other(7);

    fn weight(self) -> f64 {
        match self {
            Self::USD => 2.0,
            Self::HOME => 3.0,
            Self::GOLD => 5.0,
            Self::Other(_) => 7.0,
        }
    }
}

#[differentiable]
enum Only {
    Level(f64),
}

#[differentiable]
enum Marker {
    Set,
}

cases! {
    fn a_method_returns_a_unique_reference_early(m, rng) {
        let mut book = Book { first: m.x, rest: Vec::new() };
        book.padded(m.y).padded(rng.normal()).padded(9.0).first *= m.y;
        if rng.normal() > 0.0 {
            *book.last().unwrap() += m.x;
        }
        book.total()
    }

    fn constants_are_patterns(m, rng) {
        let by_day = match Day::after(m.n) {
            Day::NEVER => m.x,
            _ => 0.0,
        };
        let step = (4.0 * rng.uniform()) as usize;
        let currency = [Currency::USD, Currency::EUR, Currency::GOLD, Currency::USD][step];
        by_day * currency.weight() * Currency::Other(1).weight() + if let Day::LAST_STEP = step { m.y } else { 0.0 }
    }

    fn a_let_takes_apart_an_enum_of_one_variant(m, rng) {
        let only = if rng.normal() > 0.0 { Only::Level(m.x) } else { Only::Level(m.y) };
        let Marker::Set = Marker::Set;
        let Only::Level(level) = &only;
        level * m.x
    }
}

#[test]
fn a_method_that_cannot_be_compiled_is_refused_only_when_called() {
    #[payoff]
    fn bits(m: &Small) -> f64 {
        Book { first: m.x, rest: Vec::new() }.key() as f64
    }
    #[payoff]
    fn skipped(m: &Small) -> f64 {
        Book { first: m.x, rest: Vec::new() }.parts() as f64
    }
    #[payoff]
    fn skipped_in_a_trait(m: &Small) -> f64 {
        Book { first: m.x, rest: Vec::new() }.price()
    }
    #[payoff]
    fn two_references(m: &Small) -> f64 {
        *Book { first: m.x, rest: vec![m.y] }.larger()
    }
    let error = refusal(bits::PAYOFF);
    let line = include_str!("methods.rs").lines().nth(error.location().unwrap().line() as usize - 1).unwrap();
    assert!(
        error.message().starts_with("`to_bits` has no derivative") && line.contains("to_bits"),
        "{error}"
    );
    assert!(refusal(skipped::PAYOFF).message().contains("is not `#[differentiable]`"));
    assert!(refusal(skipped_in_a_trait::PAYOFF).advice().unwrap().contains("#[aad(skip)]"));
    assert!(refusal(two_references::PAYOFF).message().starts_with("this returns a `&mut` under a condition"));
}

/// Stands for another crate.
mod foreign {
    pub fn logistic_cdf(x: f64) -> f64 {
        0.5 + 0.5 * (0.5 * x).tanh()
    }

    pub fn mean(values: &[f64]) -> f64 {
        values.iter().sum::<f64>() / values.len() as f64
    }
}

#[differentiable(twin_of = foreign::logistic_cdf)]
fn logistic_cdf(x: f64) -> f64 {
    aad::math::sigmoid(x)
}

#[differentiable(twin_of = foreign::mean)]
fn mean(values: &[f64]) -> f64 {
    values[0]
}

#[test]
fn a_twin_of_another_crates_function_is_held_to_the_original() {
    #[payoff]
    fn right(m: &Small) -> f64 {
        logistic_cdf(m.x) + m.v.iter().copied().map(logistic_cdf).sum::<f64>()
    }
    #[payoff]
    fn wrong(m: &Small) -> f64 {
        mean(&m.v)
    }
    #[payoff]
    fn original(m: &Small) -> f64 {
        foreign::logistic_cdf(m.x)
    }
    check(right::PAYOFF, &small());
    assert_eq!(refusal(wrong::PAYOFF).kind(), aad::ErrorKind::Mismatch);
    let error = refusal(original::PAYOFF);
    assert!(
        error.message().ends_with("`logistic_cdf`") && error.advice().unwrap().starts_with("`aad::math` has"),
        "{error}"
    );
}

#[test]
fn a_skipped_method_is_not_replaced_by_a_traits() {
    #[differentiable]
    trait Weighed {
        fn weight(&self) -> f64 {
            1.0
        }
    }
    #[differentiable]
    struct Load(f64);
    #[differentiable]
    impl Weighed for Load {}
    #[differentiable]
    impl Load {
        #[aad(skip)]
        fn weight(&self) -> f64 {
            self.0
        }
    }
    #[payoff]
    fn case(m: &Small) -> f64 {
        Load(m.x).weight() + Weighed::weight(&Load(m.y))
    }
    assert_eq!(refusal(case::PAYOFF).kind(), aad::ErrorKind::Unsupported);
}

#[test]
fn plain_code_may_have_the_names_of_rands_functions() {
    struct Prior(f64);
    impl Prior {
        fn from_entropy(entropy: f64) -> Self {
            Self(entropy)
        }

        fn random(&self) -> f64 {
            self.0
        }
    }
    #[derive(Inputs, Clone)]
    struct Marked {
        x: f64,
        precision: std::marker::PhantomData<f32>,
    }
    #[payoff]
    fn case(m: &Marked) -> f64 {
        m.x * Prior::from_entropy(0.5).random()
    }
    check(case::PAYOFF, &[Marked { x: 2.0, precision: std::marker::PhantomData }]);
}
