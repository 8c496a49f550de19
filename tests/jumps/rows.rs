//! How rows of the Hessian are run: on shared draws, and without guards at first.

use aad::ErrorKind;
use aad::prelude::*;

use crate::support::*;

const SHORT: Market = Market { dates: 5, ..MARKET };

fn row(risk: &Risk<Market>) -> Vec<Estimate> {
    SHORT.names().iter().map(|column| risk.second("spot", column).unwrap()).collect()
}

#[test]
fn shared_draws_give_the_bits_of_the_same_draws_supplied() {
    #[payoff]
    fn average(m: &Market, rng: &mut Rng) -> f64 {
        ((0..m.dates).map(|_| m.spot * growth(m, rng)).sum::<f64>() - 5.0 * m.strike).powi(4)
    }
    // The payoff has no kink, whose term would come from other arcs when the draws are supplied.
    // Supplied draws are never shared, and the last chunk here ends inside a block.
    let run = Run::paths(700).seed(3).keep_paths();
    for (backend, precision) in
        Backend::available().into_iter().zip([Precision::F64, Precision::F32].into_iter().cycle())
    {
        let builder = Pricer::builder(average::PAYOFF).backend(backend).precision(precision);
        let pricer = builder.second_order(&["vol", "spot"]).build(&SHORT).unwrap();
        let normals: Vec<f64> =
            (0..700).flat_map(|path| pricer.draws_of(&SHORT, &run, path).unwrap()).collect();
        let alone = pricer.run(&SHORT, Run::draws(&Draws::new(&normals, 5).unwrap()).keep_paths()).unwrap();
        for threads in [1, 3].into_iter().filter(|_| backend != Backend::Cuda) {
            let shared = pricer.run(&SHORT, run.clone().threads(threads)).unwrap();
            assert_eq!((shared.gradient(), row(&shared)), (alone.gradient(), row(&alone)), "{backend:?}");
            assert_eq!(shared.path_values(), alone.path_values(), "{backend:?}");
        }
    }
}

#[test]
fn a_fault_among_shared_draws_names_its_path() {
    #[payoff]
    fn rarely_nan(m: &Market, rng: &mut Rng) -> f64 {
        m.spot * m.spot * (3.0 + rng.normal()).sqrt()
    }
    let builder = Pricer::builder(rarely_nan::PAYOFF);
    let [plain, with_row] = [builder.clone(), builder.second_order(&["spot"])]
        .map(|builder| builder.build(&SHORT).unwrap().run(&SHORT, Run::paths(20_000)).unwrap_err());
    assert_eq!((with_row.kind(), with_row.path()), (ErrorKind::NotFinite, Some(plain.path().unwrap())));
}

#[test]
fn a_zero_tangent_drops_an_infinite_slope() {
    // On half of the paths the logarithm's operand is 0, and neither it nor the result moves.
    #[payoff]
    fn absorbed(m: &Market, rng: &mut Rng) -> f64 {
        let x = if rng.normal() > 0.0 { m.spot } else { 0.0 };
        (3.0 * x.ln()).exp()
    }
    let run = Run::draws(&Draws::new(&[1.0, -1.0], 1).unwrap());
    for backend in Backend::available() {
        let pricer = Pricer::builder(absorbed::PAYOFF).backend(backend).second_order(&["spot"]).build(&SHORT);
        let gamma = pricer.unwrap().run(&SHORT, run.clone()).unwrap().second("spot", "spot").unwrap();
        assert!((gamma.mean / (3.0 * SHORT.spot) - 1.0).abs() < 1e-12, "{backend:?}: {gamma}");
    }
}

#[test]
fn a_maximum_drops_a_nan_and_splits_a_tie_at_second_order() {
    #[payoff]
    fn choices(m: &Market, rng: &mut Rng) -> [f64; 4] {
        let size = rng.normal().abs();
        let (square, nan) = (m.spot * m.spot * size, (-m.spot * size).sqrt());
        [square.max(nan), nan.max(square), square.min(nan), square.max(m.strike * m.strike * size)]
    }
    let pricer = Pricer::builder(choices::PAYOFF).second_order(&["spot"]).build(&SHORT).unwrap();
    let risks = pricer.run(&SHORT, Run::draws(&Draws::new(&[1.0, -2.0], 1).unwrap())).unwrap();
    assert_eq!(risks.map(|risk| risk.second("spot", "spot").unwrap().mean), [3.0, 3.0, 3.0, 1.5]);
}
