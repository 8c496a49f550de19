use rayon::prelude::*;

use crate::harness::cases;

cases! {
    fn parallel_iterators_run_in_order(m, rng) {
        let shock = rng.normal();
        let mut values: Vec<f64> = m.v.par_iter().with_min_len(2).map(|v| v * shock).collect();
        values.par_iter_mut().for_each(|value| *value += m.x);
        let best = (0..m.n).into_par_iter().map(|k| values[k] * m.y).reduce(|| f64::MIN, f64::max);
        let folded = values.par_iter().fold(|| 0.0, |sum, value| sum + value * value).reduce(|| 0.0, |a, b| a + b);
        let positive: f64 = values.par_chunks(2).map(|pair| pair[0]).filter(|first| *first > 0.0).sum();
        best + folded + positive
    }
}
