//! Memory stays flat over many pricers and many paths.
#![cfg(target_os = "linux")]

use std::sync::LazyLock;

use aad::prelude::*;

use crate::payoffs::{One, scaled_draw};
use crate::process::alone;

/// What the allocator may keep. A leak of 64 bytes a pricer would exceed it.
const SLACK_KIB: usize = 1_024;

/// Resident memory in KiB, and the number of mappings. The program's own file is paged in as it runs, and is left out.
fn footprint() -> (usize, usize) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    let mappings = std::fs::read_to_string("/proc/self/maps").unwrap().lines().count();
    (resident.trim_end_matches("kB").trim().parse().unwrap(), mappings)
}

fn assert_flat(warm_up: impl FnOnce(), work: impl FnOnce()) {
    warm_up();
    let before = footprint();
    work();
    let after = footprint();
    assert!(after.0 < before.0 + SLACK_KIB && after.1 < before.1 + 8, "{before:?} grew to {after:?}");
}

#[test]
fn dropped_pricers_give_everything_back() {
    alone(|| {
        let churn = |pricers| {
            // Cranelift takes ten times as long over a build, and a leak of its code shows in the mappings at once.
            let turns = |backend| vec![backend; if backend == Backend::Cranelift { 1 } else { 10 }];
            for backend in Backend::available().into_iter().flat_map(turns).cycle().take(pricers) {
                let pricer =
                    Pricer::builder(scaled_draw::PAYOFF).backend(backend).unchecked().build(&One { x: 1.0 });
                pricer.unwrap().run(&One { x: 1.0 }, Run::paths(9)).unwrap();
            }
        };
        assert_flat(|| churn(100), || churn(20_000));
    });
}

static TENORS: [f64; 64] = [0.5; 64];
static CURVE: LazyLock<Curve> =
    LazyLock::new(|| Curve { name: "OIS".to_owned(), kind: Kind::Zero, rates: vec![0.03; 64] });

#[differentiable]
#[derive(Clone, Copy)]
enum Kind {
    Zero,
}

#[differentiable]
struct Curve {
    name: String,
    kind: Kind,
    rates: Vec<f64>,
}

fn curve() -> &'static Curve {
    &CURVE
}

#[derive(Inputs)]
struct Schedule {
    rate: f64,
    #[aad(fixed)]
    accruals: Vec<f64>,
}

fn sum(items: &[f64]) -> f64 {
    items.iter().sum()
}

#[payoff]
fn lends_tables(m: &Schedule, rng: &mut Rng) -> f64 {
    let (tenors, curve): (&[f64], _) = (&TENORS, curve());
    let lent =
        sum(&TENORS) + sum(&tenors[1..]) + sum(&curve.rates) + sum(&[0.25; 64]) + sum(&m.accruals[1..]);
    let mut total = lent + curve.name.len() as f64 + curve.kind as u8 as f64;
    for _ in 0..8 {
        let index = (rng.uniform() * 64.0) as usize;
        total += TENORS[index]
            + curve.rates[index].sqrt()
            + aad::math::interpolate(&[0.0, 1.0, 2.0, 3.0], &[1.0, 4.0, 2.0, 3.0], total);
    }
    m.rate * total
}

#[test]
fn borrowed_tables_do_not_pile_up() {
    alone(|| {
        let market = Schedule { rate: 0.03, accruals: vec![0.25; 64] };
        let churn = |count| (0..count).for_each(|_| drop(lends_tables::PAYOFF.record(&market).unwrap()));
        assert_flat(|| churn(100), || churn(2_500));
    });
}

#[test]
fn memory_does_not_grow_with_the_paths() {
    alone(|| {
        let pricer = Pricer::new(scaled_draw::PAYOFF, &One { x: 1.0 }).unwrap();
        let run = |paths| _ = pricer.run(&One { x: 1.0 }, Run::paths(paths).threads(3)).unwrap();
        assert_flat(|| run(500_000), || run(10_000_000));
    });
}
