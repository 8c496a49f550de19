//! Compares a compiled program with its plain function, with bumps, and across back ends.

use aad::Payoff;
use aad::prelude::*;
use aad_backends::Target;

use crate::helpers::Market;

type Plain = fn(&Market, &mut Rng) -> f64;

/// More than a block on any back end, and no multiple of a vector's width.
const PATHS: usize = 75;

/// How many of those paths are bumped.
const BUMPED_PATHS: usize = 12;

const BUMP: f64 = 1e-6;

/// A bump of 1e-6 on values of a few units leaves rounding of about 1e-9 and curvature of about 1e-6.
const BUMP_TOLERANCE: f64 = 1e-4;

/// Back ends may fuse and reorder the adjoints' arithmetic.
const ADJOINT_TOLERANCE: f64 = 1e-11;

/// The pricers are built at the first. The second differs in every input and datum.
fn markets() -> [Market; 2] {
    let table = vec![0.83, -0.37, 0.19, 1.41];
    let first = Market { a: 0.53, b: -0.81, c: 0.23, table, level: 0.43, flag: true, slot: 1, steps: 3 };
    let table = vec![-0.61, 0.97, 0.47, -1.13];
    [first, Market { a: -0.17, b: 0.67, c: 1.03, table, level: -0.29, flag: false, slot: 2, steps: 3 }]
}

pub fn check(payoff: Payoff<Market, f64>, plain: Plain) {
    let markets = markets();
    // The builder's own check would hide what this one can find.
    let build = |target| Pricer::builder(payoff).target(target).unchecked().build(&markets[0]).unwrap();
    let pricers: Vec<_> = Target::all().into_iter().map(build).collect();
    // Generated draws may differ in the last bit between instruction sets, so these are supplied.
    let per_path = pricers[0].draws_per_path();
    let slots: Vec<f64> = (1..=PATHS * per_path).map(|k| 1.8 * ((k * k) as f64).sin()).collect();
    let run = Run::draws(&Draws::new(&slots, per_path).unwrap()).threads(1).keep_paths();
    for market in &markets {
        let used = |path| pricers[0].draws_of(market, &run, path).unwrap();
        let draws: Vec<_> = (0..PATHS as u64).map(used).collect();
        let values: Vec<f64> = draws.iter().map(|draws| replay(plain, market, draws)).collect();
        let risks = pricers.iter().map(|pricer| pricer.run(market, run.clone()).unwrap()).collect::<Vec<_>>();
        for (pricer, risk) in pricers.iter().zip(&risks) {
            let backend = pricer.backend();
            assert_eq!(risk.path_values().unwrap(), values, "{backend:?}, {payoff:?}");
            for (found, expected) in risk.gradient().into_iter().zip(risks[0].gradient()) {
                assert!(
                    close(found, expected, ADJOINT_TOLERANCE),
                    "{backend:?}, {payoff:?}: {found}, not {expected}"
                );
            }
        }
        check_bumps(plain, &pricers[0], market, &slots[..BUMPED_PATHS * per_path]);
    }
}

/// The plain value, which must take exactly the draws that the compiled path used.
fn replay(plain: Plain, market: &Market, draws: &[f64]) -> f64 {
    let mut rng = Rng::from_draws(draws);
    let value = plain(market, &mut rng);
    assert_eq!(rng.taken(), draws.len(), "the plain function takes fewer draws");
    value
}

fn check_bumps(plain: Plain, pricer: &Pricer<Market>, market: &Market, slots: &[f64]) {
    let mut verdicts = 0;
    for (path, slots) in slots.chunks(pricer.draws_per_path()).enumerate() {
        let run = Run::draws(&Draws::new(slots, slots.len()).unwrap()).threads(1);
        let draws = pricer.draws_of(market, &run, 0).unwrap();
        for (input, found) in pricer.run(market, run).unwrap().gradient().into_iter().enumerate() {
            if let Some(slope) = slope(plain, market, &draws, input) {
                assert!(
                    close(found, slope, BUMP_TOLERANCE),
                    "{pricer:?}, path {path}, input {input}: {found}, not {slope}"
                );
                verdicts += 1;
            }
        }
    }
    assert!(2 * verdicts > BUMPED_PATHS * market.to_vec().len(), "{pricer:?} is nearly always on a kink");
}

/// The slope in one input, unless the path lies on a kink or a jump.
fn slope(plain: Plain, market: &Market, draws: &[f64], input: usize) -> Option<f64> {
    // A bump across a branch may need more draws.
    let draws = [draws, &[0.0; 1000]].concat();
    let [below, at, above] = [-BUMP, 0.0, BUMP].map(|bump| {
        let (mut bumped, mut inputs) = (market.clone(), market.to_vec());
        inputs[input] += bump;
        bumped.set_from(&inputs).unwrap();
        plain(&bumped, &mut Rng::from_draws(&draws))
    });
    let (left, right) = ((at - below) / BUMP, (above - at) / BUMP);
    close(left, right, BUMP_TOLERANCE).then_some(0.5 * (left + right))
}

fn close(a: f64, b: f64, tolerance: f64) -> bool {
    (a - b).abs() <= tolerance * (1.0 + b.abs())
}
