//! Long paths under a limit on the tape.

use aad::prelude::*;
use aad::{Output, Payoff};

use crate::payoffs::{Market, asian, asians, bits, market};
use crate::skipping::{MODEL, Model, merton};

#[payoff]
fn knock_out(m: &Market, rng: &mut Rng) -> f64 {
    let mut s = m.spot;
    for step in 0..m.steps {
        s *= (m.vol / 20.0 * rng.normal()).exp();
        if (s - m.strike).abs() > 12.0 {
            return s * (1.0 - step as f64 / 1e4);
        }
    }
    s
}

/// A pricer with the default limit, and one with a limit that is far below the tape that it would take without checkpoints.
fn both<M: Inputs, O: Output>(payoff: Payoff<M, O>, market: &M, bytes: u64) -> [Pricer<M, O>; 2] {
    [
        Pricer::new(payoff, market).unwrap(),
        Pricer::builder(payoff).max_tape_bytes(bytes).build(market).unwrap(),
    ]
}

fn assert_same_bits<M: Inputs>(payoff: Payoff<M>, market: &M, bytes: u64) {
    let (pricers, run) = (both(payoff, market, bytes), Run::paths(300).seed(5));
    let normals: Vec<f64> =
        (0..50 * pricers[0].draws_per_path()).map(|k| 1.5 * (k as f64).powi(2).sin()).collect();
    let supplied = Run::draws(&Draws::new(&normals, pricers[0].draws_per_path()).unwrap());
    for run in [run.clone(), run.clone().antithetic(), run.clone().sobol(), run.value_only(), supplied] {
        let [whole, checkpointed] =
            pricers.each_ref().map(|pricer| bits(&pricer.run(market, run.clone()).unwrap()));
        assert_eq!(checkpointed, whole);
    }
}

#[test]
fn a_long_path_keeps_its_bits_in_a_tenth_of_the_memory() {
    assert_same_bits(asian::PAYOFF, &market(4_000), 200_000);
}

#[test]
fn paths_that_end_early_or_skip_keep_their_bits() {
    assert_same_bits(knock_out::PAYOFF, &market(4_000), 400_000);
    assert_same_bits(merton::PAYOFF, &Model { steps: 200, ..MODEL }, 300_000);
}

#[test]
fn each_output_replays_the_windows_for_itself() {
    let market = market(2_000);
    let risks =
        both(asians::PAYOFF, &market, 200_000).map(|pricer| pricer.run(&market, Run::paths(100)).unwrap());
    let [whole, checkpointed] = risks.map(|risks| risks.map(|risk| bits(&risk)));
    assert_eq!(checkpointed, whole);
}

#[test]
fn windows_do_not_change_the_size_of_a_block() {
    #[payoff]
    fn uneven(m: &Model, rng: &mut Rng) -> f64 {
        let (x, mut r, mut q) = (m.size * rng.normal(), 0.1_f64, m.vol * rng.uniform());
        for _ in 0..m.steps {
            if m.has_vol_of_vol && rng.uniform() < 0.1 {
                break;
            }
            for _ in 0..2 {
                r = m.vol.tanh() * (1.0 + r * r).ln().cos();
                q = 0.5 * m.vol + 0.4 * r;
            }
        }
        m.vol + x * r - q
    }
    assert_same_bits(uneven::PAYOFF, &Model { steps: 3, ..MODEL }, 16_384);
}
