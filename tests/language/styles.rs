//! Habits of writing that each need something of their own from the macros.

use std::cell::{Cell, RefCell};
use std::cmp::{max, min};
use std::iter::zip;

use aad::math::{interpolate, norm_cdf};
use aad::prelude::*;

use crate::harness::{Small, cases, check, small};

type Basis = fn(f64) -> f64;

const COUPONS: &[(f64, f64)] = &[(0.5, 0.02), (1.0, 1.02)];

/// A type whose methods have the names of std's.
#[differentiable]
struct Track {
    points: Vec<f64>,
}

#[differentiable]
impl Track {
    fn new(first: f64) -> Track {
        Track { points: vec![first] }
    }

    fn scaled(mut self, factor: f64) -> Self {
        self.points[0] *= factor;
        self
    }

    fn push(&mut self, point: f64) {
        self.points.push(point);
    }

    fn len(&self) -> usize {
        self.points.len()
    }

    fn max(&self) -> f64 {
        self.iter().fold(f64::MIN, |top, &point| top.max(point))
    }

    fn iter(&self) -> impl Iterator<Item = &f64> + '_ {
        self.points.iter()
    }
}

// These share their names with the library's attribute and with one of Rust's.
#[differentiable]
fn payoff(s: f64, strike: f64) -> f64 {
    (s - strike).max(0.)
}

#[differentiable]
fn path<const N: usize>(rng: &mut Rng) -> [f64; N] {
    [(); N].map(|()| rng.normal())
}

#[differentiable]
fn put(s: f64, strike: f64) -> f64 {
    payoff(strike, s)
}

#[differentiable]
fn either<'a>(first: bool, a: &'a [f64], b: &'a [f64]) -> &'a [f64] {
    if first {
        return a;
    }
    b
}

#[differentiable]
fn total(m: &Small) -> f64 {
    m.x * m.y + m.v[0]
}

cases! {
    fn own_methods_with_the_names_of_stds(m, rng) {
        let mut track = Track::new(m.x);
        for drift in &m.v {
            let z = rng.normal();
            if z > 2.0 {
                return m.y;
            }
            track = track.scaled(if z > 0.0 { 1.1 } else { z });
            track.push(drift + z);
        }
        track.max() / track.len() as f64
    }

    fn functions_are_imported_and_chosen(m, rng) {
        let [a, b] = path(rng);
        let vanilla = if m.n > 3 { payoff } else { put };
        let extreme = match m.n {
            0 => f64::min,
            _ => f64::max,
        };
        let k = max(1, min((3.0 * a.abs()) as usize, m.n));
        let dot: f64 = zip(either(a > b, &m.v[..2], &m.v[3..]), COUPONS).map(|(x, (t, cash))| x * t * cash).sum();
        vanilla(a, m.x) + extreme(b, m.y) + m.v[k] + dot + m.v.iter().copied().map(norm_cdf).sum::<f64>()
            + interpolate(&[-1.0, -0.2, 0.1, 1.5, 2.0], &m.v, b)
    }

    #[allow(non_snake_case)]
    fn capital_letters_are_variables(m, rng) {
        let Small { x: S0, y: K, ref v, .. } = *m;
        let mut S = S0;
        S += rng.normal();
        match v.iter().find(|&&level| level > S) {
            Some(B) => S * B,
            None => K,
        }
    }

    fn a_market_is_copied_and_shocked(m, rng) {
        let mut shocked = m.clone();
        if rng.normal() > 0.0 {
            shocked.x *= 1.1;
        }
        total(&shocked) - total(&Small { y: 2.0, ..m.clone() })
    }

    fn iteration_stops_at_a_failure(m, rng) {
        let levels: Vec<f64> = m.v.iter().map(|drift| 2.0 + drift + rng.normal()).collect();
        let survived = levels.iter().try_fold(0.0, |sum, &s| if s < 0.5 { Err(sum * m.x) } else { Ok(sum + s) });
        let logs: Option<Vec<f64>> = levels.iter().map(|&s| (s > 0.0).then(|| s.ln())).collect();
        let roots: Option<f64> = levels.iter().map(|&s| (s > 0.3).then(|| s.sqrt())).sum();
        let last_high = levels.iter().rfind(|&&s| s > 3.0).map_or(m.y, |s| *s);
        survived.unwrap_or_else(|sum| sum) + logs.map_or(0.0, |logs| logs[1]) + roots.unwrap_or(m.x) + last_high
    }

    fn aliases_and_reversed_keys(m, rng) {
        let basis: [Basis; 3] = [|_| 1.0, |x| x, f64::exp];
        let (mut ranked, z) = (Vec::new(), rng.normal());
        while ranked.len() < basis.len() {
            let value = basis[ranked.len()](m.x * z);
            ranked.push(((4.0 * value) as i64, value));
        }
        ranked.sort_by_key(|entry| std::cmp::Reverse(entry.0));
        ranked[0].1
    }

    fn textbook_names_and_disabled_arms(m, rng) {
        #[allow(non_snake_case)]
        fn N(x: f64) -> f64 {
            norm_cdf(x)
        }
        let z = rng.normal();
        let (Ok(k) | Err(k)) = [-1.0, 0.0, 1.0_f64].binary_search_by(|knot| knot.total_cmp(&z));
        let mut total = match k {
            #[cfg(any())]
            1 => 9.0,
            _ => N(m.v[k]),
        };
        if z > 0.0 {
            let mut dates = m.v.iter().enumerate().peekable();
            while let Some((_, cash)) = dates.next_if(|(k, _)| *k < 2) {
                total += cash;
            }
            let mut rest = m.v.iter();
            total += rest.next().unwrap() * rest.sum::<f64>();
        }
        total
    }

    fn zip_draws_as_often_as_stds(m, rng) {
        let mut total: f64 = std::iter::repeat_with(|| rng.normal()).zip(&m.v).map(|(z, x)| z * x).sum();
        for (z, x) in std::iter::repeat_with(|| rng.normal()).zip(&m.v) {
            total += z * x;
        }
        for (z, x) in (0..9).map(|_| rng.normal()).zip(&m.v) {
            total += z * x;
        }
        let back = m.v.iter().zip(0..3).rev().fold(0.0, |sum, (x, k)| 0.5 * sum + x * f64::from(k));
        total * rng.normal() + back
    }

    fn more_of_slices(m, rng) {
        let mut window = m.v.repeat(2);
        if rng.normal() > 0.0 {
            window.copy_within(1..4, 0);
        }
        let [a, b]: [f64; 2] = window[..2].try_into().unwrap();
        let mut rest = window.iter().peekable();
        let mut lagged = 0.0;
        while let Some(x) = rest.next() {
            lagged += rest.peek().map_or(0.0, |&next| x * next);
        }
        a * b + lagged + window.get(2..4).map_or(0.0, |part| part[1]) + f64::from([a, b].is_sorted())
    }

    fn cells_are_written_under_a_condition(m, rng) {
        let (paid, history) = (Cell::new(0.0), RefCell::new(vec![m.x]));
        let pay = |amount: f64| paid.set(paid.get() + amount);
        for weight in &m.v {
            let z = rng.normal();
            if z > 0.0 {
                pay(z * weight);
                history.borrow_mut()[0] += z;
            }
        }
        paid.get() * history.borrow()[0]
    }

    fn a_bound_is_a_variable_of_its_own(m, rng) {
        let most = 10 * m.n;
        let mut t = rng.uniform();
        #[aad(max_iter = most)]
        while t < m.x {
            t += 0.25;
        }
        println!("stopped at {t:.2}");
        t * m.y
    }
}

macro_rules! scaling {
    ($factor:expr) => {
        #[payoff]
        fn scaled(m: &Small) -> f64 {
            let factor = $factor;
            2.0 * $factor * m.x + factor
        }
    };
}

scaling!(0.25 + 0.5);

#[test]
fn an_expression_from_a_macro_stays_whole() {
    let market = Small { x: 3.0, ..small()[0].clone() };
    assert_eq!(scaled(&market), 5.25);
    check(scaled::PAYOFF, &[market]);
}
