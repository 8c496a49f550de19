//! Trait objects as fields of a market.

use std::rc::Rc;
use std::sync::Arc;

use aad::ErrorKind;
use aad::prelude::*;

#[differentiable(inputs)]
trait Leg: Send + Sync {
    fn amount(&self, rate: f64) -> f64;

    fn doubled(&self, rate: f64) -> f64 {
        2.0 * self.amount(rate)
    }
}

#[derive(Inputs, Clone)]
struct Fixed {
    coupons: Vec<f64>,
    #[aad(data)]
    notional: f64,
}

#[differentiable]
impl Leg for Fixed {
    fn amount(&self, _: f64) -> f64 {
        self.notional * self.coupons.iter().sum::<f64>()
    }
}

/// It is not `Clone`.
#[derive(Inputs)]
struct Capped {
    cap: f64,
    inner: Box<dyn Leg + Send + Sync>,
}

#[differentiable]
impl Leg for Capped {
    fn amount(&self, rate: f64) -> f64 {
        (rate * self.inner.amount(rate)).min(self.cap)
    }
}

#[derive(Inputs, Clone)]
struct Book {
    rate: f64,
    legs: Vec<Arc<dyn Leg>>,
}

#[payoff]
fn price(book: &Book) -> f64 {
    book.legs.iter().map(|leg| leg.doubled(book.rate)).sum()
}

fn fixed(coupons: &[f64], notional: f64) -> Fixed {
    Fixed { coupons: coupons.to_vec(), notional }
}

fn book(legs: Vec<Arc<dyn Leg>>) -> Book {
    Book { rate: 0.5, legs }
}

fn capped(cap: f64, notional: f64) -> Arc<dyn Leg> {
    Arc::new(Capped { cap, inner: Box::new(fixed(&[4.0], notional)) })
}

#[test]
fn the_inputs_behind_objects_have_names_and_greeks() {
    let built = book(vec![Arc::new(fixed(&[1.0, 2.0], 10.0)), capped(100.0, 3.0)]);
    let names =
        ["rate", "legs[0].coupons[0]", "legs[0].coupons[1]", "legs[1].cap", "legs[1].inner.coupons[0]"];
    assert_eq!(built.names(), names);
    let pricer = Pricer::new(price::PAYOFF, &built).unwrap();
    assert_eq!(pricer.run(&built, Run::paths(1)).unwrap().gradient(), [24.0, 20.0, 20.0, 0.0, 3.0]);

    let other = book(vec![Arc::new(fixed(&[1.0, 2.0], 1.0)), capped(5.0, 30.0)]);
    let risk = pricer.run(&other, Run::paths(1)).unwrap();
    assert_eq!((risk.value.mean, risk.greeks.legs[1][0].mean), (16.0, 2.0));
}

#[test]
fn an_objects_type_and_lengths_are_shape() {
    let pricer = Pricer::new(price::PAYOFF, &book(vec![Arc::new(fixed(&[1.0], 1.0))])).unwrap();
    let cases: [(Arc<dyn Leg>, _); 2] = [
        (capped(1.0, 1.0), "the type of `legs[0]` is"),
        (Arc::new(fixed(&[], 1.0)), "the length of `legs[0].coupons` is 0"),
    ];
    for (leg, text) in cases {
        let error = pricer.run(&book(vec![leg]), Run::paths(1)).unwrap_err();
        assert!(error.kind() == ErrorKind::ShapeChanged && error.message().starts_with(text), "{error}");
    }
}

#[test]
fn setting_a_shared_object_copies_it_or_changes_nothing() {
    let original = book(vec![Arc::new(fixed(&[1.0], 1.0))]);
    let mut moved = original.clone();
    moved.set_from(&[0.25, 7.0]).unwrap();
    assert_eq!((original.to_vec(), moved.to_vec()), (vec![0.5, 1.0], vec![0.25, 7.0]));
    Pricer::new(price::PAYOFF, &original).unwrap().verify(&original).unwrap();

    let mut alone = book(vec![capped(1.0, 1.0)]);
    alone.set_from(&[0.1, 0.2, 0.3]).unwrap();
    let mut shared = alone.clone();
    assert!(shared.set_from(&[1.0, 2.0, 3.0]).unwrap_err().advice().unwrap().contains("`Clone`"));
    assert_eq!(shared.to_vec(), [0.1, 0.2, 0.3]);
}

#[differentiable(inputs)]
trait Curve {
    fn rate(&self) -> f64;
}

#[derive(Inputs, Clone)]
struct Spread(f64, Option<Rc<dyn Curve>>);

#[differentiable]
impl Curve for Spread {
    fn rate(&self) -> f64 {
        self.0 + self.1.as_ref().map_or(0.0, |base| 2.0 * base.rate())
    }
}

#[test]
fn an_object_is_an_argument_of_a_payoff() {
    #[payoff]
    fn interest(curve: &dyn Curve, years: f64) -> f64 {
        curve.rate() * years
    }
    let curve: Box<dyn Curve> = Box::new(Spread(1.0, Some(Rc::new(Spread(2.0, None)))));
    let market = (curve, 3.0);
    assert_eq!(
        Pricer::new(interest::PAYOFF, &market).unwrap().run(&market, Run::paths(1)).unwrap().gradient(),
        [3.0, 6.0, 5.0]
    );
}

#[test]
fn two_types_of_one_name_are_different_shapes() {
    macro_rules! scaled {
        ($factor:literal) => {{
            #[derive(Inputs)]
            struct Scaled(f64);
            #[differentiable]
            impl Leg for Scaled {
                fn amount(&self, _: f64) -> f64 {
                    $factor * self.0
                }
            }
            book(vec![Arc::new(Scaled(1.0))])
        }};
    }
    let pricer = Pricer::new(price::PAYOFF, &scaled!(1.0)).unwrap();
    assert_eq!(pricer.run(&scaled!(2.0), Run::paths(1)).unwrap_err().kind(), ErrorKind::ShapeChanged);
}
