//! `Err` of any type under a varying condition.

use aad::prelude::*;

use crate::harness::{Small, cases, failure, refusal};

#[differentiable]
#[derive(Debug, Clone, PartialEq)]
enum Fault {
    Low(f64),
    High,
    Text(String),
}

type Checked<T> = Result<T, Fault>;

/// An error with no attribute, which cannot be cloned.
#[derive(Debug)]
struct Opaque(#[allow(dead_code, reason = "only `Debug` reads it")] String);

impl Opaque {
    fn about(value: f64) -> Self {
        Self(format!("{value} will not do"))
    }
}

#[differentiable]
fn with_text(x: f64) -> Result<f64, String> {
    if x < -0.3 {
        let message = format!("{x:.3} is too low");
        return Err(message);
    }
    if x > 2.0 {
        return Err(x.to_string() + " is too high");
    }
    Ok(x * x)
}

#[differentiable]
fn with_variants(x: f64) -> Checked<f64> {
    if x < -0.3 {
        return Err(Fault::Low(x));
    }
    if x > 2.0 { Err(Fault::High) } else { Ok(x * x) }
}

#[differentiable]
fn with_opaque(x: f64) -> Result<f64, Opaque> {
    let square = with_text(x).map_err(|_| Opaque::about(x))?;
    (x != 1.6).then_some(square).ok_or(Opaque::about(2.0 * x))
}

#[differentiable]
fn forwarded(x: f64) -> Checked<f64> {
    match with_text(x) {
        Ok(value) => Ok(value),
        Err(text) => Err(Fault::Text(format!("in the model: {text}"))),
    }
}

fn plain_check(count: usize) -> Checked<f64> {
    if count > 9 { Err(Fault::High) } else { Ok(count as f64) }
}

#[differentiable]
struct Level(f64);

#[differentiable]
impl Level {
    fn new(x: f64) -> Checked<Self> {
        Ok(Self(with_variants(x)? + plain_check(3)?))
    }
}

cases! {
    fn a_failure_of_any_type_can_be_replaced(m, rng) {
        let z = m.x * rng.normal();
        let tested = if let Err(_ignored) = with_text(-z) { m.y } else { 1.0 };
        with_text(z).unwrap_or(m.y) + with_opaque(z).unwrap_or_else(|_| m.x) * tested + f64::from(forwarded(z).is_ok())
            + with_text(z).and_then(with_text).or_else(|_| with_text(0.1 * m.y)).unwrap()
    }

    fn an_enum_of_numbers_can_be_looked_into(m, rng) {
        match Level::new(2.0 * m.x * rng.normal()) {
            Ok(Level(value)) => value,
            Err(Fault::Low(x)) => x * m.y,
            Err(_) => m.x,
        }
    }

    fn errors_with_text_are_collected(m, rng) {
        let all: Result<Vec<f64>, String> = m.v.iter().map(|v| with_text(0.2 * v + 0.2 * rng.normal())).collect();
        all.map_or(m.y, |squares| squares[1] + squares[4])
    }
}

macro_rules! texts {
    ($($name:ident($m:ident) -> $output:ty $body:block ends with $text:literal;)+) => {$(
        #[test]
        fn $name() {
            #[payoff]
            fn case($m: &Small) -> $output $body
            let message = failure(case::PAYOFF);
            assert!(message.ends_with($text), "{message}");
        }
    )+};
}

texts! {
    a_format_keeps_its_precision(m) -> f64 { with_text(m.y).unwrap() } ends with "`Err` value: \"-0.400 is too low\"";
    the_later_of_two_errors(m) -> Result<f64, String> { with_text(2.0 * m.x) } ends with "error: 3.2 is too high";
    an_enum_shows_its_fields(m) -> Checked<f64> { with_variants(m.y) } ends with "error: Low(-0.4)";
    an_error_is_passed_on(m) -> Checked<f64> { forwarded(m.y) } ends with "Text(\"in the model: -0.400 is too low\")";
    plain_code_makes_the_error(m) -> f64 { with_opaque(m.x).expect("a value") } ends with "a value: Opaque(\"3.2 will not do\")";
    a_panic_shows_the_error(m) -> f64 { with_text(m.y).unwrap_or_else(|text| panic!("no: {text}")) } ends with "no: -0.400 is too low";
}

#[test]
fn no_result_depends_on_a_text_that_varies() {
    #[payoff]
    fn by_pattern(m: &Small) -> f64 {
        match with_text(m.x) {
            Err(text) if text.contains("low") => 1.0,
            _ => 2.0,
        }
    }
    #[payoff]
    fn by_closure(m: &Small) -> f64 {
        with_text(m.x).unwrap_or_else(|text| text.len() as f64)
    }
    #[payoff]
    fn at_second_hand(m: &Small) -> f64 {
        let length = match with_text(m.x) {
            Ok(value) => Ok(value),
            Err(text) => Err(text.len()),
        };
        length.unwrap_or_else(|length| length as f64)
    }
    #[payoff]
    fn through_map_err(m: &Small) -> f64 {
        with_text(m.x).map_err(|text| text.len()).err().unwrap_or(0) as f64
    }
    #[payoff]
    fn through_plain_code(m: &Small) -> f64 {
        let result: Result<f64, f64> = if m.x > 1.0 { Err(tripled(m.x)) } else { Ok(m.y) };
        match result {
            Ok(value) | Err(value) => value,
        }
    }
    for case in [
        by_pattern::PAYOFF,
        by_closure::PAYOFF,
        at_second_hand::PAYOFF,
        through_map_err::PAYOFF,
        through_plain_code::PAYOFF,
    ] {
        let error = refusal(case);
        assert!(error.message().starts_with("this looks into an error"), "{error}");
    }
}

fn tripled(x: f64) -> f64 {
    3.0 * x
}

#[test]
fn a_stand_in_for_a_varying_value_reaches_nothing_but_an_error() {
    #[differentiable]
    struct Model;
    #[differentiable]
    impl Model {
        fn context(&self, level: f64) -> f64 {
            level
        }
    }
    #[payoff]
    fn by_a_namesake(m: &Small) -> f64 {
        Model.context(tripled(m.x))
    }
    #[payoff]
    fn by_a_write(m: &Small) -> f64 {
        let mut cost = 0.0;
        let result = (m.x > 1.0).then_some(m.y).ok_or_else(|| cost += tripled(m.x));
        result.unwrap_or(0.0) + cost
    }
    #[payoff]
    fn by_a_test(m: &Small) -> f64 {
        let mut rebate = 0.0;
        let result = with_text(m.x).map_err(|text| rebate = text.len() as f64);
        result.unwrap_or(0.0) + rebate
    }
    for (case, text) in [
        (by_a_namesake::PAYOFF, "this call's argument"),
        (by_a_write::PAYOFF, "this has an effect"),
        (by_a_test::PAYOFF, "this has an effect"),
    ] {
        let error = refusal(case);
        assert!(error.message().starts_with(text), "{error}");
    }
}

cases! {
    fn errors_that_hold_numbers_stay_readable_after_and_then(m, rng) {
        let within = |x: f64| if x.abs() < 1.0 { Ok(x) } else { Err(x * x) };
        match within(m.y * rng.normal()).and_then(|x| within(x + m.x)) {
            Ok(value) => value,
            Err(square) => square + 1.0,
        }
    }
}
