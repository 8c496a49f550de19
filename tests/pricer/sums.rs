//! The order of summing, and the standard errors.

use aad::prelude::*;

use crate::payoffs::{Market, One, asian, market, scaled_draw, scaled_log, shifted_draw};
use crate::{on_draws, on_each_backend};

fn estimates(risk: &Risk<Market>) -> Vec<Estimate> {
    std::iter::once(risk.value).chain(risk.named_greeks().map(|(_, greek)| greek)).collect()
}

fn bits(risk: &Risk<Market>) -> Vec<u64> {
    estimates(risk)
        .iter()
        .flat_map(|estimate| [estimate.mean, estimate.std_error])
        .map(f64::to_bits)
        .collect()
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let m = market(2);
    on_each_backend!(asian::PAYOFF, &m, |pricer| {
        // The last has more chunks in a column than one task takes.
        for paths in [1, 7, 255, 257, 2_048, 2_049, 11_111, 140_003] {
            let run = Run::paths(paths).seed(3);
            let want = bits(&pricer.run(&m, run.clone()).unwrap());
            for threads in [1, 2, 3, 8] {
                let got = bits(&pricer.run(&m, run.clone().threads(threads)).unwrap());
                assert_eq!(got, want, "{paths} paths on {threads} threads");
            }
        }
    });
}

#[test]
fn one_pricer_serves_many_threads_at_once() {
    use rayon::prelude::*;
    on_each_backend!(asian::PAYOFF, &market(2), |pricer| {
        let price = |k: u32| {
            let m = Market { spot: 90.0 + f64::from(k), ..market(2) };
            bits(&pricer.run(&m, Run::paths(700 + u64::from(k))).unwrap())
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let together: Vec<_> = pool.install(|| (0..32).into_par_iter().map(price).collect());
        assert_eq!(together, (0..32).map(price).collect::<Vec<_>>());
    });
}

#[test]
fn reported_errors_match_the_spread_over_seeds() {
    const SEEDS: u64 = 200;
    on_each_backend!(asian::PAYOFF, &market(3), |pricer| {
        // Eight batches, and then 64 of unequal size.
        for paths in [100, 2_500] {
            let run = |seed| estimates(&pricer.run(&market(3), Run::paths(paths).seed(seed)).unwrap());
            let runs: Vec<_> = (0..SEEDS).map(run).collect();
            for k in 0..6 {
                let average = |of: &dyn Fn(Estimate) -> f64| {
                    runs.iter().map(|run| of(run[k])).sum::<f64>() / SEEDS as f64
                };
                let mean = average(&|estimate| estimate.mean);
                let spread = average(&|estimate| (estimate.mean - mean).powi(2)).sqrt();
                let reported = average(&|estimate| estimate.std_error.powi(2)).sqrt();
                assert!(
                    (reported / spread - 1.0).abs() < 0.2,
                    "row {k}: reported {reported}, spread {spread}"
                );
            }
        }
    });
}

#[test]
fn generated_draws_give_the_same_bits_when_supplied() {
    let (m, run) = (market(3), Run::paths(531).seed(8));
    on_each_backend!(asian::PAYOFF, &m, |pricer| {
        // A fourth draw on each path is one more than the payoff takes.
        let with_spare = |path| [pricer.draws_of(&m, &run, path).unwrap(), vec![9.0]].concat();
        let normals: Vec<f64> = (0..531).flat_map(with_spare).collect();
        let supplied = pricer.run(&m, Run::draws(&Draws::new(&normals, 4).unwrap())).unwrap();
        assert_eq!(bits(&supplied), bits(&pricer.run(&m, run.clone()).unwrap()));
    });
}

#[test]
fn a_large_mean_costs_the_error_no_accuracy() {
    let m = One { x: 1e9 };
    on_each_backend!(shifted_draw::PAYOFF, &m, |pricer| {
        let value = pricer.run(&m, on_draws(&[4.0, 7.0, 13.0, 16.0])).unwrap().value;
        assert_eq!(value.mean, 1e9 + 10.0);
        assert!((value.std_error - 2.738_612_787_525_830_6).abs() < 1e-15, "{value}");
    });
}

#[test]
fn errors_survive_where_their_squares_would_not() {
    on_each_backend!(scaled_draw::PAYOFF, &One { x: 1.0 }, |pricer| {
        for x in [1e-200, 1e200] {
            let value = pricer.run(&One { x }, on_draws(&[4.0, 7.0, 13.0, 16.0])).unwrap().value;
            assert!((value.std_error / x - 2.738_612_787_525_830_6).abs() < 1e-14, "{value}");
        }
    });
}

#[test]
fn a_part_filled_block_counts_its_real_paths_alone() {
    #[payoff]
    fn affine(m: &One, rng: &mut Rng) -> f64 {
        m.x * rng.normal() + 1.0
    }
    let m = One { x: 2.0 };
    on_each_backend!(affine::PAYOFF, &m, |pricer| {
        // Long before short, so that anything left over from a run would show in the next.
        for paths in [300_u32, 5, 33, 8, 257, 1] {
            let normals: Vec<f64> = (1..=paths).map(f64::from).collect();
            let risk = pricer.run(&m, on_draws(&normals)).unwrap();
            assert_eq!(
                (risk.value.mean, risk.greeks.x.mean),
                (f64::from(paths + 2), f64::from(paths + 1) / 2.0)
            );
        }
    });
    on_each_backend!(scaled_log::PAYOFF, &m, |pricer| {
        let risk = pricer.run(&m, on_draws(&[1.0, 2.0, 3.0, 4.0, 5.0])).unwrap();
        assert!((risk.greeks.x.mean - 120_f64.ln() / 5.0).abs() < 1e-15);
    });
}

#[test]
fn a_long_sum_does_not_drift() {
    #[payoff]
    fn flat(m: &One, rng: &mut Rng) -> f64 {
        m.x * (0.1 + 0.0 * rng.normal())
    }
    let risk = Pricer::new(flat::PAYOFF, &One { x: 1.0 })
        .unwrap()
        .run(&One { x: 1.0 }, Run::paths(20_000_000))
        .unwrap();
    assert_eq!((risk.value.mean, risk.value.std_error), (0.1, 0.0));
    // A tree loses a few roundings; a running sum of this length would be off by 1e-10.
    assert!((risk.greeks.x.mean / 0.1 - 1.0).abs() < 1e-14, "{}", risk.greeks.x);
}

#[test]
fn neighbouring_seeds_share_no_path() {
    let m = One { x: 0.0 };
    let pricer = Pricer::new(shifted_draw::PAYOFF, &m).unwrap();
    let draw = |seed, path| pricer.draws_of(&m, &Run::paths(10_000).seed(seed), path).unwrap()[0].to_bits();
    let distinct: std::collections::HashSet<u64> =
        (0..10_000).flat_map(|path| [draw(1, path), draw(2, path)]).collect();
    assert_eq!(distinct.len(), 20_000);
}
