//! Branches, loops and exits on conditions that depend on inputs and draws.

use aad::prelude::*;

use crate::harness::cases;

#[differentiable]
fn accrue(total: &mut f64, count: &mut u32, amount: f64) {
    if amount < 0.0 {
        return;
    }
    *total += amount;
    *count += 1;
}

#[differentiable]
fn tree(s: f64, up: f64, depth: usize) -> f64 {
    if depth == 0 {
        return (s - 1.0).max(0.0);
    }
    0.5 * (tree(s * up, up, depth - 1) + tree(s / up, up, depth - 1))
}

#[differentiable]
fn root(x: f64) -> Option<f64> {
    if x < 0.0 { None } else { Some(x.sqrt()) }
}

#[differentiable]
fn sum_of_roots(a: f64, b: f64) -> Option<f64> {
    Some(root(a)? + root(b)?)
}

#[differentiable]
fn checked_log(x: f64) -> Result<f64, &'static str> {
    let root = root(x).ok_or("negative")?;
    if root > 1.2 {
        return Err("negative");
    }
    Ok(root.ln())
}

cases! {
    fn else_if_chains_and_short_circuits(m, rng) {
        let z = rng.normal();
        let base = if z > m.x { z * m.y } else if z > 0.0 && z.ln() > -1.0 { z.sqrt() } else { m.x - z };
        let flag = z < -0.5 || (m.y > 0.0 && !(z >= 1.0));
        base + if flag { m.x * m.x } else { 2.0 } + (z > 0.0) as i32 as f64 + f64::from(u8::from(flag))
    }

    fn labelled_breaks_and_continues(m, rng) {
        let mut total = 0.0;
        'outer: for i in 0..m.n {
            for &weight in &m.v {
                let z = rng.normal();
                if z > 1.5 {
                    break 'outer;
                } else if z < -1.0 {
                    continue 'outer;
                }
                if z.abs() < 0.2 {
                    continue;
                }
                total += weight * z * (i + 1) as f64;
            }
            total *= m.x;
        }
        total
    }

    fn loops_and_blocks_give_values(m, rng) {
        let mut s = m.x;
        let mut steps = 0;
        let last = loop {
            s += m.y * rng.normal();
            steps += 1;
            if s < 0.0 {
                break s * m.y;
            }
            if steps == 6 {
                break 2.0 * s;
            }
        };
        let sign = 'sign: {
            if last > 1.0 {
                break 'sign m.x;
            }
            -m.y
        };
        last * sign + steps as f64
    }

    fn bounded_loops(m, rng) {
        let (mut clock, mut arrivals) = (0.0, 0_u32);
        #[aad(max_iter = 25)]
        while clock < m.x {
            clock -= rng.uniform().ln();
            arrivals += 1;
        }
        let mut guess = 1.0 + clock;
        #[aad(max_iter = 10 * m.n)]
        let root = loop {
            let next = 0.5 * (guess + clock / guess);
            if (next - guess).abs() < 1e-13 {
                break next;
            }
            guess = next;
        };
        let mut total = 0.0;
        #[aad(max_iter = 25)]
        for k in 0..arrivals {
            total += m.y * rng.normal() / f64::from(k + 1);
        }
        root * m.y + total
    }

    fn a_while_with_a_counter_needs_no_bound(m, rng) {
        let (mut i, mut s, mut alive) = (0, m.x, true);
        while i < m.v.len() && alive {
            s += m.v[i] * rng.normal();
            alive = s > 0.0;
            i += 1;
        }
        s * i as f64
    }

    fn writes_through_references_and_swaps(m, rng) {
        let (mut total, mut count) = (0.0, 0);
        let (mut a, mut b) = (m.x, m.y);
        for weight in &m.v {
            let z = rng.normal();
            if z > 0.0 {
                accrue(&mut total, &mut count, weight * z);
                (a, b) = (b + z, a);
            } else {
                std::mem::swap(&mut a, &mut total);
                let target = &mut b;
                *target *= 0.5;
            }
        }
        let old = if a > b { std::mem::take(&mut total) } else { std::mem::replace(&mut b, a) };
        total + a - b * old + count as f64
    }

    fn variables_without_a_value(m, rng) {
        let z = rng.normal();
        let cash;
        let (low, high): (f64, f64);
        if z > 0.0 {
            cash = z * m.x;
            (low, high) = (m.y, z);
        } else {
            low = z;
            high = m.x;
            cash = m.y.exp();
        }
        cash + high * low
    }

    fn closures_capture_and_return(m, rng) {
        let mut paid = 0.0;
        let mut pay = |amount: f64| {
            if amount < 0.0 {
                return false;
            }
            paid += amount;
            true
        };
        let positive = |x| if x > 0.0 { x } else { 0.0 };
        let scaled = move |x: f64| -> f64 { x * m.y };
        let mut made = 0;
        for _ in 0..m.n {
            if rng.normal() > -0.5 && pay(scaled(rng.normal())) {
                made += 1;
            }
        }
        positive(paid - m.x) + made as f64
    }

    fn recursion_of_fixed_depth(m, rng) {
        tree(m.x * (0.2 * rng.normal()).exp(), 1.0 + 0.1 * m.y, m.n)
    }

    fn question_marks(m, rng) {
        let (a, b) = (m.x + rng.normal(), m.y + rng.normal());
        let fallback = match checked_log(a) {
            Ok(log) => log,
            Err(_) => m.y,
        };
        sum_of_roots(a, b).unwrap_or(fallback)
    }

    fn a_question_mark_skips_the_assignment_around_it(m, rng) {
        let mut level = m.x;
        let mut update = |shock: f64| -> Option<()> {
            level = root(level + shock)? + 1.0;
            Some(())
        };
        update(2.0 * rng.normal());
        level
    }

    fn a_vector_grows_after_an_early_return(m, rng) {
        let mut path = Vec::new();
        let mut s = m.x;
        for _ in 0..m.n {
            s += rng.normal() + path.last().map_or(0.0, |last: &f64| 0.1 * last);
            if s > 2.5 {
                return m.y;
            }
            path.push(s);
        }
        path.iter().sum::<f64>() / path.len() as f64
    }

    fn values_move_in_both_arms(m, rng) {
        fn total(items: Vec<f64>) -> f64 {
            items.into_iter().sum()
        }
        fn shifted(items: Vec<f64>, by: f64) -> Vec<f64> {
            items.into_iter().map(|item| item + by).collect()
        }
        let mut items = m.v.clone();
        for _ in 0..m.n {
            let z = rng.normal();
            if z > 1.0 {
                return total(items);
            }
            if z > 0.0 {
                items = shifted(items, z * m.x);
            }
        }
        if rng.normal() > 0.0 { total(items) } else { total(shifted(items, m.y)) }
    }

    fn integers_differ_between_paths(m, rng) {
        let z = m.x + rng.normal();
        let bucket = (2.0 * z).floor() as i64;
        let mut streak = if z > 1.0 { 3 } else { 1 };
        streak <<= bucket.rem_euclid(2);
        let steps = (z.abs().round() as usize).min(m.n);
        let mut total = z.powi(streak) + (bucket.abs() / 2 + bucket % 3) as f64;
        for k in 0..steps {
            total += m.v[k];
        }
        total * m.y
    }

    fn assertions_that_hold_cost_nothing(m, rng) {
        let z = rng.normal();
        assert!(z.abs() < 10.0, "a draw of {z} is too far out");
        assert_eq!(m.v.len(), 5);
        debug_assert!(m.n > 0);
        let size = if z >= 0.0 {
            z
        } else if z < 0.0 {
            -z
        } else {
            unreachable!()
        };
        size * m.x
    }
}
