//! Each distribution's moments and their slopes, against closed forms, in each version of rand.

use aad::Payoff;
use aad::prelude::*;

/// Holds the value and the slopes in the two parameters to within 4.5 standard errors, and verifies the pricer.
#[track_caller]
fn check(payoff: Payoff<(f64, f64)>, market: (f64, f64), right: [f64; 3]) {
    let pricer = Pricer::builder(payoff).smooth_jumps().build(&market).unwrap();
    pricer.verify(&market).unwrap();
    let risk = pricer.run(&market, Run::paths(100_000).seed(3)).unwrap();
    for (got, right) in [risk.value, risk.greeks.0, risk.greeks.1].into_iter().zip(right) {
        assert!(got.std_error < 0.05 * (0.2 + right.abs()), "the error is too large to tell: {risk}");
        assert!((got.mean - right).abs() <= 4.5 * got.std_error + 1e-12, "{right} is not in {risk}");
    }
}

/// Declares a payoff of the parameters `a` and `b`, with a test that holds it to the right numbers.
macro_rules! moments {
    ($($name:ident($a:ident = $at_a:expr, $b:ident = $at_b:expr, $rng:ident) $body:block == $right:expr;)+) => {$(
        #[test]
        fn $name() {
            #[aad::payoff]
            fn case($a: f64, $b: f64, $rng: &mut impl rand::Rng) -> f64 $body
            let ($a, $b): (f64, f64) = ($at_a, $at_b);
            assert!(case($a, $b, &mut StdRng::seed_from_u64(1)).is_finite());
            super::check(case::PAYOFF, ($a, $b), $right);
        }
    )+};
}

macro_rules! version {
    ($module:ident, $rand:ident, $distr:ident, $methods:ident, $random:ident, $range:ident, $bool:ident $(, $unwrap:ident)?) => {
        mod $module {
            use ::$distr::{Bernoulli, Distribution, Exp, Exp1, LogNormal, Normal, Poisson, StandardNormal, Uniform};
            use ::$rand as rand;
            use rand::rngs::StdRng;
            #[allow(unused_imports, reason = "a bound may bring the methods into scope")]
            use rand::{SeedableRng, $methods};

            moments! {
                standard_normal(a = 0.5, b = 2.0, rng) {
                    let z: f64 = StandardNormal.sample(rng);
                    (a * z).exp() + b * rng.sample::<f64, _>(StandardNormal).powi(4)
                } == [(a * a / 2.0).exp() + 3.0 * b, a * (a * a / 2.0).exp(), 3.0];

                normal(a = 1.5, b = 0.8, rng) {
                    Normal::new(a, b).unwrap().sample(rng).powi(2)
                } == [a * a + b * b, 2.0 * a, 2.0 * b];

                lognormal(a = 0.1, b = 0.4, rng) {
                    rng.sample(LogNormal::new(a, b).unwrap())
                } == [1.0, 1.0, b].map(|factor| factor * (a + b * b / 2.0).exp());

                exponential(a = 2.0, b = 3.0, rng) {
                    let unit: f64 = rng.sample(Exp1);
                    Exp::new(a).unwrap().sample(rng).powi(2) + b * unit
                } == [2.0 / (a * a) + b, -4.0 / a.powi(3), 1.0];

                uniform(a = 1.0, b = 3.0, rng) {
                    Uniform::new(a, b)$(.$unwrap())?.sample(rng).powi(2)
                } == [(a * a + a * b + b * b) / 3.0, (2.0 * a + b) / 3.0, (a + 2.0 * b) / 3.0];

                dice(a = 1.0, b = 2.0, rng) {
                    let (face, side): (u32, usize) = (Uniform::new_inclusive(1, 6)$(.$unwrap())?.sample(rng), rng.$range(0..3));
                    a * f64::from(face * face) + [0.0, b, 5.0 * b][side]
                } == [a * 91.0 / 6.0 + 2.0 * b, 91.0 / 6.0, 2.0];

                bernoulli(a = 0.3, b = 0.6, rng) {
                    let first = Bernoulli::new(a).unwrap().sample(rng);
                    if first && rng.$bool(b) { 1.0 } else { 0.0 }
                } == [a * b, b, a];

                poisson(a = 2.5, b = 0.5, rng) {
                    let count: f64 = Poisson::new(a).unwrap().sample(rng);
                    b * count * count
                } == [b * (a + a * a), b * (1.0 + 2.0 * a), a + a * a];

                compound_poisson(a = 0.8, b = 0.3, rng) {
                    let count: f64 = Poisson::new(a).unwrap().sample(rng);
                    let size = Normal::new(b, 0.1).unwrap();
                    (0..count as usize).map(|_| size.sample(rng)).sum()
                } == [a * b, b, a];

                plain_draws(a = 1.0, b = 4.0, rng) {
                    let u: f64 = rng.$random();
                    let sign = if rng.$random::<bool>() { 1.0 } else { 3.0 };
                    a * u * u * sign + rng.$range(a..b)
                } == [2.0 * a / 3.0 + (a + b) / 2.0, 2.0 / 3.0 + 0.5, 0.5];
            }
        }
    };
}

version!(version_0_10, rand, rand_distr, RngExt, random, random_range, random_bool, unwrap);
version!(version_0_9, rand_0_9, rand_distr_0_5, Rng, random, random_range, random_bool, unwrap);
version!(version_0_8, rand_0_8, rand_distr_0_4, Rng, r#gen, gen_range, gen_bool);
