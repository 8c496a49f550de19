//! The everyday iterator methods.

use aad::prelude::*;

use crate::harness::cases;

#[differentiable]
fn walk<'a>(steps: &'a [f64], rng: &'a mut Rng) -> impl Iterator<Item = f64> {
    steps.iter().scan(0.0, move |s, step| {
        *s += step * rng.normal();
        Some(*s)
    })
}

#[differentiable]
fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0_usize), |(sum, count), x| (sum + x, count + 1));
    sum / count as f64
}

#[differentiable]
fn square(x: f64) -> f64 {
    x * x
}

cases! {
    fn maps_zips_and_folds(m, rng) {
        let path: Vec<f64> = walk(&m.v, rng).collect();
        let dot: f64 = path.iter().zip(&m.v).map(|(a, b)| a * b).sum();
        let top = path.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let bottom = path.iter().cloned().reduce(f64::min).unwrap();
        let growth = path.iter().map(|s| 1.0 + 0.1 * s).product::<f64>();
        let tail = path.iter().rev().skip(1).step_by(2).take(2).fold(0.0, |sum, &s| 0.5 * sum + s);
        dot + top - bottom + growth + tail + mean(path.iter().copied().map(square).map(f64::sqrt))
    }

    fn windows_and_chunks(m, rng) {
        let path: Vec<_> = std::iter::once(m.x).chain(walk(&m.v, rng)).collect();
        let variance = path.windows(2).map(|w| (w[1] - w[0]).powi(2)).sum::<f64>();
        let peaks: f64 = path.chunks(2).map(|pair| pair.iter().fold(f64::MIN, |a, &b| a.max(b))).sum();
        let flat: f64 = path.chunks_exact(3).flat_map(|chunk| chunk.iter().map(|s| s * m.y)).sum();
        variance + peaks + flat
    }

    fn filters_feed_sums_and_counts(m, rng) {
        let path: Vec<f64> = walk(&m.v, rng).collect();
        let inside = path.iter().filter(|&&s| (-1.0..1.0).contains(&s)).count();
        let gains: f64 = path.iter().filter(|s| **s > 0.0).sum();
        let logs: f64 = path.iter().filter_map(|&s| (s > 0.1).then(|| s.ln())).sum();
        let early: f64 = path.iter().take_while(|&&s| s < m.x).map(|s| s * s).sum();
        let mut late = 0.0;
        for (k, s) in path.iter().skip_while(|&&s| s < 0.0).enumerate() {
            late += s * k as f64;
        }
        inside as f64 * m.y + gains + logs + early + late
    }

    fn each_path_counts_its_own_items(m, rng) {
        let path: Vec<f64> = walk(&m.v, rng).collect();
        let gains = || path.iter().copied().filter(|&s| s > 0.0);
        let first: f64 = gains().take(1).sum();
        let middle: f64 = gains().skip(1).take(2).sum();
        let k = (3.0 * rng.uniform()) as usize;
        let split = path.iter().take(k).sum::<f64>() - path.iter().skip(k).map(|s| s * s).sum::<f64>();
        let fixed = path.iter().skip(1).take(3).rev().zip(1..).map(|(s, k)| s * f64::from(k)).sum::<f64>();
        let run: f64 = std::iter::repeat_with(|| m.x + rng.normal()).take_while(|&s| s > 0.0).take(3).sum();
        first + middle + gains().nth(1).unwrap_or(m.y) + path.iter().nth(k).unwrap() + split + fixed + run
    }

    fn searches(m, rng) {
        let path: Vec<f64> = walk(&m.v, rng).collect();
        if path.iter().any(|&s| s < -3.0) || path.iter().all(|s| *s > 0.0) {
            return m.x;
        }
        let first = path.iter().find(|&&s| s > 0.5).copied().unwrap_or(m.y);
        match path.iter().position(|&s| s > 1.0) {
            Some(k) => path[k] * m.v[k] + first,
            None => first + path.last().unwrap(),
        }
    }

    fn extremes_and_sorting(m, rng) {
        let mut spots: Vec<f64> = m.v.iter().map(|s| s + rng.normal()).collect();
        let best = *spots.iter().max_by(|a, b| a.total_cmp(b)).unwrap();
        let (worst, _) = spots.iter().enumerate().min_by(|a, b| a.1.partial_cmp(b.1).unwrap()).unwrap();
        let mut ranks: Vec<usize> = (0..spots.len()).collect();
        ranks.sort_by(|&a, &b| spots[b].partial_cmp(&spots[a]).expect("spots are numbers"));
        spots.sort_by(f64::total_cmp);
        spots.reverse();
        best + m.v[worst] + m.v[ranks[1]] + spots.iter().zip([0.5, 0.3, 0.2]).map(|(s, w)| s * w).sum::<f64>()
    }

    fn mutation_in_place(m, rng) {
        let mut spots = vec![m.x; m.v.len()];
        (0..m.n).for_each(|_| {
            spots.iter_mut().zip(m.v.iter()).for_each(|(s, vol)| *s *= (0.1 * vol * rng.normal()).exp());
        });
        for s in &mut spots {
            if *s < m.x {
                *s = m.y;
            }
        }
        let (sums, gaps): (Vec<f64>, Vec<f64>) = spots.iter().map(|s| (s + 1.0, s - 1.0)).unzip();
        sums[0] * gaps[4] + spots.into_iter().last().unwrap_or_default()
    }

    fn an_iterator_that_draws_is_taken_in_parts(m, rng) {
        if rng.normal() > 1.0 {
            return m.y;
        }
        let mut draws = (0..6).map(|k| (k % 2, m.x * rng.normal()));
        let (_, first) = draws.next().unwrap();
        let next_two: f64 = draws.by_ref().take(2).map(|(_, z)| z).sum();
        first + next_two + draws.max_by(|a, b| a.partial_cmp(b).unwrap()).unwrap().1
    }

    fn generators(m, rng) {
        let shocks: [f64; 3] = std::array::from_fn(|k| m.v[k] * rng.normal());
        let doubled = shocks.map(|z| 2.0 * z);
        let draws: Vec<f64> = std::iter::repeat_with(|| rng.normal()).take(m.n).collect();
        let powers: f64 = std::iter::successors(Some(1.0), |p| Some(p * m.x)).take(4).sum();
        let mut rest = draws.iter();
        let first = rest.next().unwrap();
        doubled[1] + powers + first * rest.sum::<f64>() + (1..=m.n).rev().map(|k| k as f64 * m.y).sum::<f64>()
    }
}
