//! `match`, `if let` and destructuring, on values that differ between paths.

use std::cmp::Ordering;

use aad::prelude::*;

use crate::harness::cases;

#[differentiable]
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Alive,
    KnockedIn { level: f64 },
    Called(usize, f64),
}

#[differentiable]
#[derive(Clone, Copy, PartialEq)]
enum Regime {
    Calm,
    Wild,
}

#[differentiable]
impl Regime {
    fn vol(self, base: f64) -> f64 {
        match self {
            Self::Calm => base,
            Self::Wild => 3.0 * base,
        }
    }
}

#[differentiable]
struct Quote(f64, f64);

#[differentiable]
struct Point {
    time: f64,
    level: f64,
}

const LAST: usize = 3;

cases! {
    fn guards_literals_and_ranges(m, rng) {
        let z = rng.normal();
        let banded = match z * m.x {
            s if s > 1.0 => s * s,
            s @ 0.0..=0.5 => s * m.y,
            ..-1.0 => m.y,
            _ => z,
        };
        let counted = match (2.0 * z.abs()) as usize {
            0 => m.x,
            1 | 2 => m.y,
            LAST => 7.0,
            n => n as f64,
        };
        banded + counted
    }

    fn tuples_of_conditions(m, rng) {
        let (a, b) = (rng.normal(), rng.normal());
        match (a > 0.0, b > m.y) {
            (true, true) => a * m.x,
            (true, false) | (false, true) => b * m.y,
            _ => 1.0,
        }
    }

    fn options_are_set_on_some_paths(m, rng) {
        let mut hit: Option<(usize, f64)> = None;
        let mut best = None;
        for (i, weight) in m.v.iter().enumerate() {
            let s = weight + rng.normal();
            if hit.is_none() && s > 2.0 {
                hit = Some((i, s));
            }
            best = match best {
                Some(best) if best > s => Some(best),
                _ => Some(s),
            };
        }
        if let Some((_, level)) = &mut hit {
            *level *= m.x;
        }
        let Some((i, level)) = hit else { return best.unwrap() * m.y };
        level / (1 + i) as f64
    }

    fn let_chains_and_while_let(m, rng) {
        let z = rng.normal();
        let mut stack = m.v.clone();
        let mut total = 0.0;
        while let Some(top) = stack.pop() {
            if let Some(gain) = (top > z).then(|| top - z)
                && gain < 1.5
                && let Some(next) = stack.last()
            {
                total += gain * next;
            }
        }
        total
    }

    fn an_enum_is_a_state_machine(m, rng) {
        let mut status = Status::Alive;
        for (i, &drift) in m.v.iter().enumerate() {
            let s = drift + rng.normal();
            status = match status {
                Status::Alive | Status::KnockedIn { .. } if s > 2.2 => Status::Called(i, s),
                Status::Alive if s < -0.5 => Status::KnockedIn { level: s * m.x },
                other => other,
            };
        }
        let bonus = if status == Status::Alive { 1.0 } else { 0.0 } + f64::from(matches!(status, Status::Called(0..=2, _)));
        bonus + match status {
            Status::Alive => m.y,
            Status::KnockedIn { level: cash } | Status::Called(0, cash) => cash,
            Status::Called(i, s) => s * i as f64,
        }
    }

    fn imported_variants_and_methods(m, rng) {
        use Regime::*;
        let (mut regime, mut s) = (Calm, 0.0);
        for _ in 0..m.n {
            if rng.uniform() < 0.4 {
                regime = match regime {
                    Calm => Wild,
                    Wild => Calm,
                };
            }
            s += regime.vol(m.x) * rng.normal();
        }
        s
    }

    fn orderings(m, rng) {
        let z = rng.normal();
        let first = match z.partial_cmp(&m.y) {
            Some(Ordering::Less) => z * m.x,
            Some(_) => m.y,
            None => 0.0,
        };
        first + if z.total_cmp(&m.x) == Ordering::Greater { m.x } else { z }
    }

    fn structs_and_slices_destructure(m, rng) {
        let z = rng.normal();
        let Quote(bid, ask) = if z > 0.0 { Quote(m.x, z) } else { Quote(z, m.y) };
        let points = [Point { time: 1.0, level: bid }, Point { time: 2.0, level: ask }];
        let area: f64 = points.iter().map(|&Point { time, level }| time * level).sum();
        let crate::harness::Small { x, v, .. } = m;
        let ends = match v.as_slice() {
            [] => 0.0,
            [only] => *only,
            [first, middle @ .., last] => first * last + middle[0],
        };
        let [a, b] = [area, ends];
        a * x + b
    }
}
