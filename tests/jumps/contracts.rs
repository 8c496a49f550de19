//! Contracts with no closed form, whose smoothed Greeks must agree with bumps of their exact values.

use aad::prelude::*;

use crate::support::*;

#[differentiable]
fn path(m: &Market, rng: &mut Rng) -> Vec<f64> {
    let (mut s, mut spots) = (m.spot, Vec::new());
    for _ in 0..m.dates {
        s *= growth(m, rng);
        spots.push(s);
    }
    spots
}

/// Coupons until their sum reaches a target, which redeems the note.
#[payoff]
fn target_redemption(m: &Market, rng: &mut Rng) -> f64 {
    let mut paid = 0.0;
    for (date, s) in path(m, rng).into_iter().enumerate() {
        if s > m.strike {
            paid += 1.0 + 0.1 * (s - m.strike);
            if paid > 4.0 {
                return paid + 20.0 - date as f64;
            }
        }
    }
    paid
}

/// Knocked out by two dates in a row above the strike.
#[payoff]
fn parisian(m: &Market, rng: &mut Rng) -> f64 {
    let mut streak = 0;
    for s in path(m, rng) {
        streak = if s > m.strike { streak + 1 } else { 0 };
        if streak == 2 {
            return 0.0;
        }
    }
    1.0
}

#[payoff]
fn paid_at_the_first_touch(m: &Market, rng: &mut Rng) -> f64 {
    match path(m, rng).iter().position(|&s| s > 1.1 * m.strike) {
        Some(date) => (-0.2 * date as f64).exp(),
        None => 0.0,
    }
}

#[payoff]
fn paid_by_the_best_date(m: &Market, rng: &mut Rng) -> f64 {
    let (mut best, mut when) = (m.strike, 0);
    for (date, s) in path(m, rng).into_iter().enumerate() {
        if s > best {
            (best, when) = (s, date + 1);
        }
    }
    [0.0, 3.0, 4.0, 4.5, 6.0, 6.5, 8.0][when]
}

#[payoff]
fn range_accrual(m: &Market, rng: &mut Rng) -> f64 {
    let days = path(m, rng).iter().filter(|&&s| m.strike < s && s < m.barrier).count();
    (days as f64 - 1.5).max(0.0)
}

/// The volatility itself jumps, from one band of spots to the next.
#[payoff]
fn banded_volatility(m: &Market, rng: &mut Rng) -> f64 {
    let (knots, vols) = ([90.0, 105.0, 120.0], [2.0 * m.vol, m.vol, 0.5 * m.vol, 0.3 * m.vol]);
    let mut s = m.spot;
    for _ in 0..m.dates {
        let vol = vols[knots.partition_point(|&knot| knot < s)] / (m.dates as f64).sqrt();
        s *= (vol * rng.normal() - 0.5 * vol * vol).exp();
    }
    (s - m.strike).max(0.0)
}

/// A Poisson number of arrivals, at a rate that inputs move.
#[payoff]
fn arrivals(m: &Market, rng: &mut Rng) -> f64 {
    let (mut time, mut count) = (0.0, 0_u32);
    #[aad(max_iter = 16)]
    loop {
        time -= rng.uniform().ln() * m.strike / m.spot;
        if time > 1.0 {
            break;
        }
        count += 1;
    }
    f64::from(count * count)
}

#[payoff]
fn digital_on_the_median(m: &Market, rng: &mut Rng) -> f64 {
    let mut spots = path(m, rng);
    spots.sort_by(|a, b| a.partial_cmp(b).unwrap());
    if spots[m.dates / 2] > m.strike { 1.0 } else { 0.0 }
}

/// Rare crashes, whose rate is an input, and a trigger on the number of dates spent below the strike.
#[payoff]
fn crashes_and_a_trigger(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut dates_below) = (m.spot, 0.0);
    for _ in 0..m.dates {
        s *= growth(m, rng);
        if rng.uniform() < 0.001 * m.strike {
            s *= (-0.1 + 0.05 * rng.normal()).exp();
        }
        if s < m.strike {
            dates_below += 1.0;
        }
    }
    if dates_below >= 3.0 { 0.0 } else { s }
}

#[test]
fn smoothed_greeks_agree_with_bumps() {
    let (market, run) = (Market { dates: 6, ..MARKET }, Run::paths(MILLION / 2));
    for payoff in [
        target_redemption::PAYOFF,
        parisian::PAYOFF,
        paid_at_the_first_touch::PAYOFF,
        paid_by_the_best_date::PAYOFF,
        range_accrual::PAYOFF,
        banded_volatility::PAYOFF,
        arrivals::PAYOFF,
        digital_on_the_median::PAYOFF,
        crashes_and_a_trigger::PAYOFF,
    ] {
        let exact = Pricer::new(payoff, &market).unwrap();
        let pricer = Pricer::builder(payoff).smooth_jumps().build(&market).unwrap();
        let risk = pricer.run(&market, run.clone()).unwrap();
        for input in ["spot", "strike"] {
            let (what, want) =
                (format!("{input} of {payoff:?}"), bumped_slope(&exact, &market, input, 0.5, &run));
            assert_agree(&what, greek(&risk, input), want, 0.01);
            assert_sharp(&what, greek(&risk, input), want.mean, 0.03);
        }
        assert!(!exact.run(&market, Run::paths(32)).unwrap().jumps().is_empty(), "{payoff:?}");
        assert_jumps(risk.jumps(), &[]);
        pricer.verify(&market).unwrap();
    }
}
