//! The ramps' widths, and the attributes of an `if`.

use aad::prelude::*;
use aad::{ErrorKind, JumpKind};

use crate::support::*;

#[test]
fn the_default_follows_the_market_until_it_is_pinned() {
    let mut pricer = Pricer::builder(digital::PAYOFF).smooth_jumps().build(&MARKET).unwrap();
    let calm = Market { vol: 0.05, ..MARKET };
    let used = |pricer: &Pricer<Market>, market| pricer.run(market, Run::paths(32)).unwrap().widths();
    for market in [&MARKET, &calm] {
        let deviation = market.spot * market.rate.exp() * (market.vol * market.vol).exp_m1().sqrt();
        let widths = used(&pricer, market);
        // A deviation from 256 paths has an error of about 5%.
        assert!((widths[0].above / (0.03 * deviation) - 1.0).abs() < 0.15, "{widths:?}");
        assert!(
            widths.len() == 1 && widths[0].below == widths[0].above && widths[0].file.ends_with("support.rs")
        );
    }

    let pinned = pricer.widths(&MARKET).unwrap().halved();
    pricer.pin_widths(&pinned).unwrap();
    assert_eq!(used(&pricer, &calm), pinned);
    pricer.unpin_widths();
    assert_ne!(used(&pricer, &calm), pinned);

    let barrier = smoothed(up_and_out::PAYOFF, &MARKET, 32).widths();
    assert!(barrier.len() == 52 && barrier[51].above > 5.0 * barrier[0].above);
    assert_eq!(pricer.pin_widths(&barrier).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn an_async_run_takes_the_pinned_widths() {
    let mut pricer =
        Pricer::builder(digital::PAYOFF).backend(Backend::Simd).smooth_jumps().build(&MARKET).unwrap();
    let (pinned, run) = (pricer.widths(&MARKET).unwrap().halved().halved(), Run::paths(20_000));
    pricer.pin_widths(&pinned).unwrap();
    let executor = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let awaited = executor.block_on(pricer.run_async(&MARKET, run.clone())).unwrap();
    assert_eq!(
        (awaited.gradient(), awaited.widths()),
        (pricer.run(&MARKET, run.clone()).unwrap().gradient(), pinned)
    );

    let (forward, spot) = (pricer.forward().unwrap(), [1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    let awaited = executor.block_on(forward.run_async(&MARKET, &spot, run.clone())).unwrap();
    assert_eq!(awaited[0].derivative, forward.run(&MARKET, &spot, run).unwrap()[0].derivative);
}

#[payoff]
fn with_a_width(m: &Market, rng: &mut Rng) -> f64 {
    let s = m.spot + rng.normal();
    #[aad(width = m.rebate)]
    if s > m.strike { 1.0 } else { 0.0 }
}

#[test]
fn a_given_width_makes_a_call_spread() {
    let draws = Draws::new(&[-3.0, -1.0, 0.5, 1.5], 1).unwrap();
    let market = |rebate| Market { rebate, ..MARKET };
    let pricer = Pricer::builder(with_a_width::PAYOFF).smooth_jumps().build(&market(2.0)).unwrap();
    for (width, paths_on_the_ramp) in [(2.0, 3.0), (1.25, 2.0)] {
        let risk = pricer.run(&market(width), Run::draws(&draws)).unwrap();
        assert_eq!((risk.value.mean, risk.greeks.rebate.mean), (0.5, 0.0));
        assert!((risk.greeks.spot.mean - paths_on_the_ramp / 4.0 / (2.0 * width)).abs() < 1e-15);
        assert_jumps(risk.jumps(), &[]);
    }
    let error = pricer.run(&market(-1.0), Run::paths(1)).unwrap_err();
    assert!(error.to_string().contains("`width`") && error.location().unwrap().file() == file!(), "{error}");
    let risk = pricer.run(&market(0.0), Run::paths(32)).unwrap();
    assert_jumps(risk.jumps(), &[(JumpKind::Unsmoothable, "s > m.strike")]);
    // The attribute alone smooths nothing.
    assert_jumps(pathwise(with_a_width::PAYOFF, &market(2.0)).jumps(), &[(JumpKind::Jump, "s > m.strike")]);
}

#[payoff]
fn exercised_or_knocked_out(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    #[aad(no_smooth)]
    if s < m.strike {
        return 5.0;
    }
    if s > m.barrier { 0.0 } else { 1.0 }
}

#[test]
fn no_smooth_leaves_one_condition_exact_and_unreported() {
    let payoff = exercised_or_knocked_out::PAYOFF;
    assert_jumps(pathwise(payoff, &MARKET).jumps(), &[(JumpKind::Jump, "s > m.barrier")]);
    let risk = smoothed(payoff, &MARKET, MILLION / 4);
    assert_eq!(risk.greeks.strike.mean, 0.0);
    assert_near(
        "barrier",
        risk.greeks.barrier,
        slope(|m| -above(m, m.barrier), &MARKET, "barrier"),
        0.0,
        3.0,
    );
    assert_jumps(risk.jumps(), &[]);
}
