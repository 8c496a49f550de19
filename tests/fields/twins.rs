//! Structs and enums inside a payoff: chosen between path by path, compared, and handed to plain code.

use aad::ErrorKind;
use aad::prelude::*;

use crate::{assert_says, verified};

#[derive(Inputs, Clone)]
struct Pair(f64, f64);

const PAIRS: [Pair; 2] = [Pair(0.3, -0.2), Pair(-0.6, 0.9)];

#[differentiable]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct Point {
    x: f64,
    count: u32,
}

#[differentiable]
#[derive(Clone, PartialEq)]
enum Status {
    Alive,
    Called { at: Point },
    Lost(f64, &'static str),
}

#[payoff]
fn chosen(m: &Pair, rng: &mut Rng) -> f64 {
    let (mut best, mut status) = (Point::default(), Status::Alive);
    for count in 1..4 {
        let point = Point { x: m.0 + m.1 * rng.normal(), count };
        if point > best {
            best = point;
        }
        if status == Status::Alive && point.x.abs() > 0.5 {
            status = if point.x > 0.0 { Status::Called { at: best } } else { Status::Lost(point.x, "low") };
        }
    }
    match status {
        Status::Alive => best.x,
        Status::Called { at } => at.x * f64::from(at.count),
        Status::Lost(loss, _) => 2.0 * loss,
    }
}

#[test]
fn structs_and_variants_may_differ_between_paths() {
    verified(chosen::PAYOFF, &PAIRS);
}

#[differentiable]
struct Window<'a, T> {
    items: &'a [T],
    total: &'a mut f64,
}

#[differentiable]
enum Either<T> {
    Left(T),
    Right(T),
}

#[payoff]
fn borrowing(m: &Pair, rng: &mut Rng) -> f64 {
    let (items, mut total) = ([m.0, m.1], 0.0);
    let window = Window::<f64> { items: &items, total: &mut total };
    if rng.normal() > m.0 {
        *window.total += window.items[1];
    }
    let either = if rng.normal() > 0.0 { Either::<f64>::Left(m.0) } else { Either::<f64>::Left(total) };
    match either {
        Either::<f64>::Left(value) => value,
        Either::<f64>::Right(value) => -value,
    }
}

#[payoff]
fn mixes_generic_variants(m: &Pair, rng: &mut Rng) -> f64 {
    let either = if rng.normal() > 0.0 { Either::<f64>::Left(m.0) } else { Either::<f64>::Right(m.1) };
    if let Either::<f64>::Left(value) = either { value } else { 0.0 }
}

#[test]
fn a_type_may_borrow_and_a_generic_enum_keeps_one_variant() {
    verified(borrowing::PAYOFF, &PAIRS);
    let error = Pricer::new(mixes_generic_variants::PAYOFF, &PAIRS[0]).unwrap_err();
    assert_says(&error, "variants of the generic enum `Either`");
}

#[differentiable]
trait Model: Inputs {
    type State;
    fn start(&self) -> Self::State;
    fn level(&self, state: &Self::State, z: f64) -> f64;
}

#[differentiable]
impl Model for Pair {
    type State = Point;

    fn start(&self) -> Point {
        Point { x: self.0, count: 0 }
    }

    fn level(&self, state: &Point, z: f64) -> f64 {
        state.x + self.1 * z
    }
}

#[derive(Inputs, Clone)]
struct Leg<M: Model> {
    model: M,
    strike: f64,
}

#[derive(Inputs, Clone)]
struct Strip<M: Model, const N: usize> {
    legs: [Leg<M>; N],
}

#[differentiable]
struct Path<M: Model> {
    state: M::State,
}

#[differentiable]
fn leg_value<M: Model>(leg: &Leg<M>, rng: &mut Rng) -> f64 {
    let path = Path::<M> { state: leg.model.start() };
    (leg.model.level(&path.state, rng.normal()) - leg.strike).max(0.0)
}

#[payoff]
fn strip(m: &Strip<Pair, 2>, rng: &mut Rng) -> f64 {
    m.legs.iter().map(|leg| leg_value(leg, rng)).sum()
}

#[test]
fn a_market_may_be_generic_over_a_model() {
    let market = Strip { legs: PAIRS.map(|model| Leg { model, strike: 0.1 }) };
    let risk = verified(strip::PAYOFF, std::slice::from_ref(&market)).run(&market, Run::paths(100)).unwrap();
    assert_eq!(risk.greeks.legs[1].model.0.mean, -risk.greeks.legs[1].strike.mean);
}

/// A type whose traits are written by hand, and say something other than derived ones would.
#[derive(Inputs, Clone, Debug)]
struct Tenor {
    months: u32,
    label: String,
}

impl PartialEq for Tenor {
    fn eq(&self, other: &Self) -> bool {
        self.months == other.months
    }
}

impl Default for Tenor {
    fn default() -> Self {
        Self { months: 12, label: "1Y".to_owned() }
    }
}

impl Tenor {
    fn years(&self) -> f64 {
        f64::from(self.months) / 12.0
    }
}

#[derive(Inputs, Clone)]
struct Deposit {
    rate: f64,
    tenor: Tenor,
}

impl Deposit {
    fn interest(&self) -> f64 {
        self.rate * self.tenor.years()
    }
}

#[payoff]
fn deposit(m: &Deposit) -> f64 {
    if m.tenor == Tenor::default() { 3.0 * m.rate * m.tenor.years() } else { 0.0 }
}

#[payoff]
fn hides_an_input(m: &Deposit) -> f64 {
    m.interest()
}

#[test]
fn plain_code_runs_on_shape_and_is_refused_an_input() {
    let market = Deposit { rate: 0.5, tenor: Tenor { months: 12, label: "12M".to_owned() } };
    let risk = Pricer::new(deposit::PAYOFF, &market).unwrap().run(&market, Run::paths(1)).unwrap();
    assert_eq!(risk.greeks.rate.mean, 3.0);
    let error = Pricer::new(hides_an_input::PAYOFF, &market).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
}

#[derive(Inputs, Clone, PartialEq)]
struct Curve(Vec<f64>);

#[payoff]
fn compared_whole(m: &Curve) -> f64 {
    if *m == Curve(vec![1.0]) { 1.0 } else { 0.0 }
}

#[test]
fn a_trait_that_may_be_written_by_hand_never_freezes_an_input() {
    let error = Pricer::new(compared_whole::PAYOFF, &Curve(vec![1.0])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
}
