//! One pricer on many threads at once.

use aad::prelude::*;
use rayon::prelude::*;

use crate::payoffs::*;

/// Task `k` has a market, a seed and a kind of run of its own.
fn task(pricer: &Pricer<Market, [f64; 2]>, k: usize, threads: Option<usize>) -> Vec<u64> {
    let market = Market { spot: 90.0 + k as f64, ..MARKET };
    let run = samplings(3_000 + k as u64)[k % 3].clone().seed(k as u64);
    let run = threads.into_iter().fold(run, Run::threads);
    bits(&match k % 4 {
        0 => pricer.run_weighted(&market, &[k as f64, 1.0], run).unwrap().1,
        1 => pricer.run(&market, run.value_only()).unwrap()[0].clone(),
        2 => pricer.run(&market, run.on_progress(|_| {})).unwrap()[0].clone(),
        _ => pricer.run(&market, run).unwrap()[1].clone(),
    })
}

#[test]
fn threads_and_a_users_pool_get_the_bits_of_runs_made_alone() {
    let fresh = || Pricer::new(asians::PAYOFF, &MARKET).unwrap();
    let threads = |k: usize| [None, Some(1), Some(2), None, Some(3)][k % 5];
    let alone: Vec<_> = (0..24).map(|k| task(&fresh(), k, Some(1))).collect();

    let pricer = &fresh();
    let on_threads: Vec<_> = std::thread::scope(|scope| {
        let handles: Vec<_> = (0..24).map(|k| scope.spawn(move || task(pricer, k, threads(k)))).collect();
        handles.into_iter().map(|handle| handle.join().unwrap()).collect()
    });
    assert!(on_threads == alone);

    for size in [1, 4] {
        let (pricer, pool) = (fresh(), rayon::ThreadPoolBuilder::new().num_threads(size).build().unwrap());
        let in_pool: Vec<_> =
            pool.install(|| (0..24).into_par_iter().map(|k| task(&pricer, k, threads(k))).collect());
        assert!(in_pool == alone, "a pool of {size}");
    }
}

#[test]
fn a_panic_in_a_progress_callback_leaves_the_pricer_usable() {
    let (run, before) = (Run::paths(5_000), bits(&ASIAN.run(&MARKET, Run::paths(5_000)).unwrap()));
    let doomed = run.clone().on_progress(|_| panic!("the screen is gone"));
    assert!(std::thread::spawn(|| ASIAN.run(&MARKET, doomed).is_ok()).join().is_err());
    assert_eq!(bits(&ASIAN.run(&MARKET, run).unwrap()), before);
}
