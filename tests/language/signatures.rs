//! Payoffs that take their numbers one by one, that are methods, or that return a `Result`.

use aad::prelude::*;

use crate::harness::check;

#[derive(Inputs, Clone, Copy)]
enum Side {
    Call,
    Put,
}

#[derive(Inputs, Clone)]
struct Bond {
    amount: f64,
    rate: f64,
}

#[payoff]
fn assorted(
    spot: f64,
    rng: &mut Rng,
    mut steps: usize,
    side: Side,
    vols: &[f64],
    label: &str,
    bond: Option<&Bond>,
) -> f64 {
    steps += label.len();
    let level = (0..steps).fold(spot, |level, k| level * (vols[k % vols.len()] * rng.normal()).exp());
    let sign = if matches!(side, Side::Call) { 1.0 } else { -1.0 };
    (sign * (level - spot)).max(0.0) * bond.map_or(1.0, |bond| bond.price())
}

#[test]
fn the_market_is_the_tuple_of_the_arguments_which_name_the_greeks() {
    let market = (100.0, 2, Side::Put, vec![0.1, 0.2], "ab", Some(Bond { amount: 1.0, rate: 0.03 }));
    check(assorted::PAYOFF, std::slice::from_ref(&market));
    let pricer = Pricer::builder(assorted::PAYOFF).second_order(&["spot"]).build(&market).unwrap();
    let risk = pricer.run(&market, Run::paths(100)).unwrap();
    let names: Vec<String> = risk.named_greeks().map(|(name, _)| name).collect();
    assert_eq!(names, ["spot", "vols[0]", "vols[1]", "bond.amount", "bond.rate"]);
    assert_eq!(risk.greeks.3[1].mean, risk.gradient()[2]);
    assert_eq!(pricer.ladder(&market, "spot", &[90.0, 110.0], Run::paths(100)).unwrap().len(), 2);

    let fails_with =
        |market, text| assert_eq!(pricer.run(&market, Run::paths(1)).unwrap_err().message(), text);
    fails_with((f64::NAN, 2, Side::Put, vec![0.1, 0.2], "ab", market.5.clone()), "`spot` is NaN");
    fails_with(
        (1.0, 2, Side::Call, market.3, "ab", market.5),
        "the variant of `side` is Call, but the pricer was built for Put",
    );
}

#[test]
fn one_number_or_none_is_a_tuple_too() {
    #[payoff]
    fn square(x: f64) -> f64 {
        x * x
    }
    #[payoff]
    fn noise(rng: &mut Rng) -> f64 {
        rng.uniform()
    }
    assert_eq!(square::adjoint(&(3.0,), 1.0).1.0.mean, 6.0);
    check(noise::PAYOFF, &[()]);
}

#[differentiable]
impl Bond {
    #[payoff]
    fn price(&self) -> f64 {
        self.amount * (-self.rate).exp()
    }

    #[payoff]
    fn shocked(mut self, size: f64, rng: &mut Rng) -> Result<f64, String> {
        self.rate += size * rng.normal();
        if self.rate > 1.0 { Err(format!("the rate is {:.1}", self.rate)) } else { Ok(self.price()) }
    }

    #[payoff]
    fn perpetual(coupon: f64, rate: f64) -> f64 {
        coupon / rate
    }
}

#[differentiable]
trait Valued {
    fn value(&self) -> f64;
}

#[differentiable]
impl Valued for Bond {
    #[payoff]
    fn value(&self) -> f64 {
        2.0 * self.price()
    }
}

#[derive(Inputs, Clone)]
struct Holding<V> {
    count: f64,
    item: V,
}

#[differentiable]
impl<V: Valued> Holding<V> {
    #[payoff]
    fn total(&self) -> f64 {
        self.count * self.item.value()
    }
}

#[test]
fn methods_are_payoffs() {
    let bond = Bond { amount: 100.0, rate: 0.05 };
    check(Bond::PRICE_PAYOFF, std::slice::from_ref(&bond));
    check(Bond::VALUE_PAYOFF, std::slice::from_ref(&bond));
    check(Bond::PERPETUAL_PAYOFF, &[(3.0, 0.04)]);
    check(Bond::SHOCKED_PAYOFF, &[(bond.clone(), 0.01)]);
    check(Holding::TOTAL_PAYOFF, &[Holding { count: 3.0, item: bond }]);
}

#[test]
fn an_error_fails_the_run_with_the_text_of_the_lowest_failing_path() {
    let market = (Bond { amount: 100.0, rate: 0.05 }, 1.0);
    let pricer = Pricer::new(Bond::SHOCKED_PAYOFF, &market).unwrap();
    let run = Run::draws(&Draws::new(&[0.0, -1.0, 2.25, 7.0], 1).unwrap());
    let errors = [
        pricer.run(&market, run.clone()).map(drop),
        pricer.run_part(&market, run.clone(), 0..4).map(drop),
        pricer.run_weighted(&market, &[1.0], run.clone()).map(drop),
        pricer.forward().unwrap().run(&market, &[1.0; 3], run).map(drop),
    ];
    for error in errors.map(Result::unwrap_err) {
        assert_eq!(
            (error.path(), error.message()),
            (Some(2), "the payoff returns an error: the rate is 2.3")
        );
    }
}

#[test]
fn a_result_may_hold_several_outputs() {
    type Checked<T> = Result<T, &'static str>;
    #[payoff]
    fn roots(x: f64) -> Checked<[f64; 2]> {
        if x < 0.0 { Err("it is negative") } else { Ok([x.sqrt(), x.cbrt()]) }
    }
    assert_eq!(roots::adjoint(&(64.0,), [1.0, 0.0]).0, [8.0, 4.0]);
    assert_eq!(
        roots::try_adjoint(&(-1.0,), [1.0; 2]).unwrap_err().message(),
        "the payoff returns an error: it is negative"
    );
}
