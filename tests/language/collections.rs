//! Indexing, and the containers that a payoff builds.

use std::collections::VecDeque;

use aad::prelude::*;

use crate::harness::{Small, assert_close, cases, small};

const KNOTS: [f64; 5] = [-2.0, -0.5, 0.0, 0.8, 2.5];
const GRID: [[f64; 2]; 2] = [[1.0, 2.0], [3.0, 4.0]];
static WEIGHTS: &[f64] = &[0.2, 0.3, 0.5];

type Matrix = Vec<Vec<f64>>;

#[differentiable]
fn product(a: &Matrix, x: &[f64]) -> Vec<f64> {
    a.iter().map(|row| row.iter().zip(x).map(|(a, x)| a * x).sum()).collect()
}

#[differentiable]
fn norm<const N: usize>(x: [f64; N]) -> f64 {
    (x.iter().map(|x| x * x).sum::<f64>() / N as f64).sqrt()
}

cases! {
    fn reads_at_a_computed_index(m, rng) {
        let z = rng.normal();
        let k = KNOTS.partition_point(|&knot| knot <= z).clamp(1, KNOTS.len() - 1);
        let w = (z - KNOTS[k - 1]) / (KNOTS[k] - KNOTS[k - 1]);
        let cell = GRID[usize::from(z > 0.0)][k % 2] * WEIGHTS[k % 3];
        let maybe = m.v.get((3.0 * z.abs()) as usize).copied().unwrap_or(m.x);
        let found = match KNOTS.binary_search_by(|knot| knot.partial_cmp(&z).unwrap()) {
            Ok(k) | Err(k) => k.saturating_sub(1),
        };
        m.v[k - 1] * (1.0 - w) + m.v[k] * w + cell * m.y + maybe + m.v[found]
    }

    fn writes_at_a_computed_index(m, rng) {
        let mut buckets = vec![0.0; m.n];
        let mut counts = [[0_u32; 2]; 4];
        for weight in &m.v {
            let u = rng.uniform();
            let k = (u * m.n as f64) as usize;
            buckets[k] += weight * u;
            if u > 0.3 {
                counts[k][usize::from(*weight > 0.0)] += 1;
                buckets[m.n - 1 - k] = m.x * buckets[k];
            }
            buckets.swap(0, k);
        }
        (0..m.n).map(|k| buckets[k] * (k as f64 + counts[k][1] as f64)).sum()
    }

    fn a_bad_index_on_a_branch_not_taken(m, rng) {
        let k = (4.0 * rng.normal().abs()) as usize;
        if k < m.v.len() { m.v[k] } else { m.x }
    }

    fn nested_vectors(m, rng) {
        let mut a: Matrix = vec![vec![0.0; m.n]; m.n];
        for i in 0..m.n {
            for j in 0..=i {
                a[i][j] = m.v[i] * m.v[j] + if i == j { m.x } else { 0.0 };
            }
        }
        let mut z = Vec::with_capacity(m.n);
        z.extend((0..m.n).map(|_| rng.normal()));
        let row = &a[(2.0 * rng.uniform()) as usize];
        let picked = if z[0] > 0.0 { &m.v[..2] } else { &m.v[3..] };
        let weights: &[f64] = if m.n > 3 { &[1.0, 2.0] } else { &m.v };
        product(&a, &z)[m.n - 1] + row[0] + picked[1] * weights[1] + norm([m.x, m.y]) + norm::<1>([z[1]])
    }

    fn a_moving_window(m, rng) {
        let mut window = VecDeque::with_capacity(3);
        let mut best = f64::MIN;
        for drift in &m.v {
            window.push_back(drift + rng.normal());
            if window.len() > 2 {
                window.pop_front();
                best = best.max(window.iter().sum::<f64>() + window[0]);
            }
        }
        best
    }

    fn slices_are_written_under_a_condition(m, rng) {
        let mut current = m.v.clone();
        let mut previous = m.v.to_vec();
        for _ in 0..2 {
            let z = rng.normal();
            let (front, back) = current.split_at_mut(2);
            if z > 0.0 {
                front.fill(z);
                back[1..].copy_from_slice(&previous[..2]);
                *back.last_mut().unwrap() += m.x;
            }
            let old = previous;
            previous = current;
            current = old;
        }
        current.iter().chain(&previous).map(|x| x * x).sum()
    }
}

#[payoff]
fn strip(m: &Small, rng: &mut Rng) -> Vec<f64> {
    let s = m.x + rng.normal();
    if s < 0.0 {
        return vec![0.0; m.v.len()];
    }
    m.v.iter().map(|strike| (s - strike).max(0.0)).collect()
}

#[payoff]
fn both(m: &Small) -> [f64; 2] {
    if m.x > m.y { [m.x * m.y, m.x] } else { [m.y, m.x / m.y] }
}

#[test]
fn a_payoff_returns_several_values() {
    let [market, other] = small();
    let draws = Draws::new(&[0.5, -1.0], 1).unwrap();
    let risks = Pricer::new(strip::PAYOFF, &market).unwrap().run(&market, Run::draws(&draws)).unwrap();
    assert_close(risks[1].value.mean, (0.7 + 0.5 + 0.8) / 2.0, 1e-15, "the second call");
    assert_eq!([risks[1].greeks.x.mean, risks[1].greeks.v[1].mean, risks[2].greeks.x.mean], [0.5, -0.5, 0.0]);

    let [product, first] = Pricer::new(both::PAYOFF, &market).unwrap().run(&other, Run::paths(1)).unwrap();
    assert_eq!([product.greeks.x.mean, product.greeks.y.mean, first.greeks.x.mean], [other.y, other.x, 1.0]);
}
