//! A payoff that would never finish recording is refused.

use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use aad::prelude::*;

use crate::caps::under_caps;
use crate::harness::{Small, assert_close, small};

#[payoff]
fn forgets_to_count(m: &Small, rng: &mut Rng) -> f64 {
    let (step, mut s) = (0, m.x);
    #[allow(clippy::while_immutable_condition)]
    while step < m.n {
        s += rng.normal();
    }
    s
}

#[payoff]
fn counts(m: &Small, rng: &mut Rng) -> f64 {
    let (mut step, mut s) = (0, m.x);
    while step < m.n {
        s += rng.normal();
        step += 1;
    }
    s
}

#[payoff]
fn sums_for_ever(m: &Small) -> f64 {
    std::iter::repeat(m.x).sum()
}

#[payoff]
fn collects_for_ever(m: &Small) -> f64 {
    let times: Vec<f64> = (0..).map(|k| f64::from(k) * 0.25).collect();
    times[1] * m.x
}

#[payoff]
fn filters_for_ever(m: &Small) -> f64 {
    m.x * (1_u64..).filter(|k| *k == 0).take(1).count() as f64
}

#[payoff]
fn skips_for_ever(m: &Small) -> f64 {
    std::iter::repeat(m.x).nth(usize::MAX / 4).unwrap()
}

#[payoff]
fn flattens_for_ever(m: &Small) -> f64 {
    (0_u64..).flat_map(|_| &m.v[..0]).sum()
}

#[test]
fn an_endless_loop_is_refused() {
    under_caps(2_048, 60, || {
        let loops = [forgets_to_count::PAYOFF, sums_for_ever::PAYOFF, collects_for_ever::PAYOFF];
        for payoff in loops.into_iter().chain([
            filters_for_ever::PAYOFF,
            skips_for_ever::PAYOFF,
            flattens_for_ever::PAYOFF,
        ]) {
            let error =
                Pricer::builder(payoff).max_iterations(1_000).build(&small()[0]).unwrap_err().to_string();
            assert!(error.contains("1000 iterations") && error.contains(".max_iterations(n)"), "{error}");
        }
    });
}

#[test]
fn the_limit_on_nodes_can_be_set() {
    under_caps(2_048, 60, || {
        let market = Small { n: 1_000, ..small()[0].clone() };
        let error = Pricer::builder(counts::PAYOFF).max_nodes(1_500).build(&market).unwrap_err().to_string();
        assert!(error.contains("1500 nodes") && error.contains(".max_nodes(n)"), "{error}");
        assert!(Pricer::builder(counts::PAYOFF).max_nodes(2_500).build(&market).is_ok());
    });
}

#[payoff]
fn sorts(m: &Small, rng: &mut Rng) -> f64 {
    let mut values: Vec<f64> = (0..m.n).map(|_| m.x * rng.normal()).collect();
    values.sort_by(f64::total_cmp);
    values[0]
}

#[payoff]
fn sorts_by_key(m: &Small, rng: &mut Rng) -> f64 {
    let mut ranks: Vec<i32> = (0..m.n).map(|_| (m.x * rng.normal()) as i32).collect();
    ranks.sort_unstable_by_key(|rank| -rank);
    f64::from(ranks[0])
}

#[payoff]
fn reads_a_path_again_and_again(m: &Small, rng: &mut Rng) -> f64 {
    let path: Vec<f64> = (0..m.n).map(|_| m.x * rng.normal()).collect();
    (0..m.n).map(|_| path[(rng.uniform() * m.n as f64) as usize]).sum()
}

#[payoff]
fn makes_a_vast_grid(m: &Small) -> f64 {
    vec![m.x; m.n * m.n * m.n][0]
}

#[payoff]
fn makes_a_vast_matrix(m: &Small) -> f64 {
    let row = vec![m.x; 3 * m.n];
    vec![row; 3 * m.n][0][0]
}

#[payoff]
fn collects_a_vast_list(m: &Small) -> f64 {
    let list: Vec<f64> = (0..m.n * m.n * m.n).map(|_| m.x).collect();
    list[0]
}

#[test]
fn the_limit_on_nodes_holds_inside_one_operation() {
    under_caps(2_048, 60, || {
        let market = Small { n: 10_000, ..small()[0].clone() };
        for payoff in [
            sorts::PAYOFF,
            sorts_by_key::PAYOFF,
            reads_a_path_again_and_again::PAYOFF,
            makes_a_vast_grid::PAYOFF,
            makes_a_vast_matrix::PAYOFF,
            collects_a_vast_list::PAYOFF,
        ] {
            for builder in [Pricer::builder(payoff), Pricer::builder(payoff).max_nodes(100_000)] {
                let error = builder.build(&market).unwrap_err().to_string();
                assert!(error.contains(".max_nodes(n)"), "{payoff:?}: {error}");
            }
        }
    });
}

#[test]
fn a_sort_just_inside_the_limit_is_accepted() {
    let market = Small { n: 60, ..small()[0].clone() };
    let nodes = sorts::PAYOFF.record(&market).unwrap().len();
    assert!(Pricer::builder(sorts::PAYOFF).backend(Backend::Simd).max_nodes(nodes).build(&market).is_ok());
}

#[test]
fn work_that_is_shared_or_settled_by_fixed_values_does_not_count() {
    #[payoff]
    fn reads_one_entry(m: &Small, rng: &mut Rng) -> f64 {
        let table: Vec<f64> = (0..200).map(|k| m.y * f64::from(k)).collect();
        (0..m.n).map(|_| table[m.x as usize] * rng.normal()).sum()
    }
    #[payoff]
    fn sorts_within_buckets(m: &Small, rng: &mut Rng) -> f64 {
        let mut items: Vec<(usize, f64)> = (0..m.n).map(|k| (k / 4, m.x * rng.normal())).collect();
        items.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.total_cmp(&b.1)));
        items[0].1
    }
    let market = Small { n: 1_000, ..small()[0].clone() };
    for payoff in [reads_one_entry::PAYOFF, sorts_within_buckets::PAYOFF] {
        Pricer::builder(payoff).max_nodes(100_000).build(&market).unwrap();
    }
}

#[payoff]
fn nested(m: &Small, rng: &mut Rng) -> f64 {
    let mut s = m.x;
    for _ in 0..m.n {
        for _ in 0..100 {
            s += rng.normal();
        }
        note_iteration();
    }
    s
}

static ITERATIONS: AtomicUsize = AtomicUsize::new(0);

fn note_iteration() {
    ITERATIONS.fetch_add(1, Ordering::Relaxed);
}

#[test]
fn a_loop_that_is_far_too_long_is_refused_early() {
    under_caps(2_048, 60, || {
        let market = Small { n: 100_000, ..small()[0].clone() };
        let error =
            Pricer::builder(nested::PAYOFF).max_nodes(1_000_000).build(&market).unwrap_err().to_string();
        assert!(error.contains(".max_nodes(n)"), "{error}");
        // Reaching the limit would take 5,000.
        assert!(ITERATIONS.load(Ordering::Relaxed) < 100);
    });
}

#[differentiable]
fn compounded(x: f64, periods: usize) -> f64 {
    if periods == 0 { 1.0 } else { (1.0 + x) * compounded(x, periods - 1) }
}

#[payoff]
fn deep(m: &Small) -> f64 {
    compounded(1e-3 * m.x, m.n)
}

#[differentiable]
fn climb(s: f64, rng: &mut Rng) -> f64 {
    if s > 3.0 { s } else { climb(s + rng.uniform(), rng) }
}

#[payoff]
fn climbs(m: &Small, rng: &mut Rng) -> f64 {
    climb(m.x, rng)
}

#[test]
fn recursion_goes_as_deep_as_its_limit() {
    under_caps(2_048, 60, || {
        let market = Small { n: 3_000, ..small()[0].clone() };
        let error = Pricer::new(deep::PAYOFF, &market).unwrap_err().to_string();
        assert!(error.contains("2000 calls") && error.contains(".max_depth(n)"), "{error}");
        let pricer = Pricer::builder(deep::PAYOFF).max_depth(4_000).build(&market).unwrap();
        let delta = pricer.run(&market, Run::paths(1)).unwrap().greeks.x.mean;
        assert_close(delta, 3.0 * (1.0 + 1e-3 * market.x).powi(2_999), 1e-11, "the slope");
    });
}

#[test]
fn a_recursion_whose_end_varies_is_refused() {
    under_caps(2_048, 60, || {
        let error =
            Pricer::builder(climbs::PAYOFF).max_depth(300).build(&small()[0]).unwrap_err().to_string();
        assert!(error.contains("limits.rs") && error.contains("#[aad(max_iter = N)]"), "{error}");
    });
}

#[differentiable]
fn shifted(inner: Rc<dyn Fn(f64) -> f64>) -> Rc<dyn Fn(f64) -> f64> {
    Rc::new(move |x| inner(x) + 1.0)
}

#[payoff]
fn composes(m: &Small) -> f64 {
    let mut f: Rc<dyn Fn(f64) -> f64> = Rc::new(|x| x);
    for _ in 0..m.n {
        f = shifted(f);
    }
    f(m.x)
}

#[test]
fn closures_that_call_each_other_do_not_overflow_the_stack() {
    under_caps(2_048, 60, || {
        let market = Small { n: 3_000, ..small()[0].clone() };
        let risk = Pricer::new(composes::PAYOFF, &market).unwrap().run(&market, Run::paths(1)).unwrap();
        assert_close(risk.value.mean, market.x + 3_000.0, 1e-12, "the value");
    });
}
