//! A pilot's choices as users pin them, and the attributes of an `if`.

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
        // A lone comparison is scanned in steps of 0.3 radians, and its speed is measured on a few hundred points.
        assert!((widths[0].above / (0.3 * deviation) - 1.0).abs() < 0.15, "{widths:?}");
        assert!(
            widths.len() == 1 && widths[0].below == widths[0].above && widths[0].file.ends_with("support.rs")
        );
    }

    let pinned = pricer.widths(&MARKET).unwrap().halved();
    pricer.pin_widths(&pinned).unwrap();
    assert_eq!(used(&pricer, &calm), pinned);
    let delta = pricer.run(&calm, Run::paths(MILLION / 4)).unwrap().greeks.spot;
    assert_near("delta", delta, (-calm.rate).exp() * slope(|m| above(m, m.strike), &calm, "spot"), 0.0, 3.0);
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
fn a_given_width_changes_nothing() {
    let market = |rebate| Market { rebate, ..MARKET };
    let pricer = Pricer::builder(with_a_width::PAYOFF).smooth_jumps().build(&market(2.0)).unwrap();
    for width in [2.0, 0.0] {
        let risk = pricer.run(&market(width), Run::paths(MILLION / 4)).unwrap();
        assert_near("delta", risk.greeks.spot, aad::math::norm_pdf(0.0), 0.0, 3.0);
        assert_eq!(risk.greeks.rebate.mean, 0.0);
        assert_jumps(risk.jumps(), &[]);
    }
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
