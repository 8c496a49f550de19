//! However a jump is written, smoothing must carry it to the output.

use aad::prelude::*;

use crate::support::*;

#[payoff]
fn at_expiry(m: &Market, rng: &mut Rng) -> [f64; 11] {
    let s = terminal(m, rng);
    let hit = s > m.strike;
    let count = usize::from(s > 90.0) + usize::from(hit) + usize::from(s > m.barrier);
    let alive = if s > m.barrier { 0.0 } else { 1.0 };
    [
        f64::from(u8::from(hit)),
        0.5 + 0.5 * (s - m.strike).signum(),
        if (s - m.strike).max(0.0) > 0.0 { 1.0 } else { 0.0 },
        if (s - m.strike).max(0.0) == 0.0 { 0.0 } else { 1.0 },
        if count >= 2 { 1.0 } else { 0.0 },
        [0.0, 0.0, 1.0, 1.0][count],
        (count / 2) as f64,
        (s / m.strike).floor().min(1.0),
        ((s / m.strike) as usize).min(1) as f64,
        (s - s % m.strike).min(m.strike) / m.strike,
        if alive > 0.0 && (hit ^ (s > 1e3)) || s > m.barrier { 1.0 } else { 0.0 },
    ]
}

#[test]
fn every_spelling_of_a_digital_gets_its_greeks() {
    let pricer = Pricer::builder(at_expiry::PAYOFF).smooth_jumps().build(&MARKET).unwrap();
    for (index, risk) in pricer.run(&MARKET, Run::paths(MILLION)).unwrap().iter().enumerate() {
        for input in ["spot", "strike", "vol"] {
            let (what, want) = (format!("{input} of {index}"), slope(|m| above(m, m.strike), &MARKET, input));
            assert_near(&what, greek(risk, input), want, 0.01, 3.0);
            assert_sharp(&what, greek(risk, input), want, 0.03);
        }
        assert_jumps(risk.jumps(), &[]);
    }
}

#[payoff]
fn roundings(m: &Market, rng: &mut Rng) -> [f64; 5] {
    let x = (terminal(m, rng) - m.strike) / 40.0;
    let by_rank = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
    [x.floor(), x.ceil(), x.round(), x.trunc(), by_rank[(x + 3.0).floor().min(9.0) as usize]]
}

#[test]
fn roundings_are_sums_of_digitals() {
    let steps =
        |at: &'static [f64]| move |m: &Market| at.iter().map(|x| above(m, m.strike + 40.0 * x)).sum::<f64>();
    let whole = steps(&[-2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0]);
    let prices = [
        whole,
        whole,
        steps(&[-1.5, -0.5, 0.5, 1.5, 2.5, 3.5]),
        steps(&[-2.0, -1.0, 1.0, 2.0, 3.0, 4.0]),
        whole,
    ];
    let pricer = Pricer::builder(roundings::PAYOFF).smooth_jumps().build(&MARKET).unwrap();
    for (index, (risk, price)) in
        pricer.run(&MARKET, Run::paths(MILLION)).unwrap().iter().zip(prices).enumerate()
    {
        let want = slope(price, &MARKET, "spot");
        assert_near(&format!("rounding {index}"), risk.greeks.spot, want, 0.01, 3.0);
        assert_sharp("delta", risk.greeks.spot, want, 0.03);
        assert_jumps(risk.jumps(), &[]);
    }
}

#[payoff]
fn with_a_flag(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut alive) = (m.spot, true);
    for _ in 0..m.dates {
        s *= growth(m, rng);
        if alive && s > m.barrier {
            alive = false;
        }
    }
    if alive { (-m.rate).exp() * (s - m.strike).max(0.0) } else { 0.0 }
}

#[payoff]
fn with_a_break(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut notional) = (m.spot, 1.0);
    for _ in 0..m.dates {
        s *= growth(m, rng);
        if s > m.barrier {
            notional = 0.0;
            break;
        }
    }
    notional * (-m.rate).exp() * (s - m.strike).max(0.0)
}

#[payoff]
fn with_a_maximum(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut highest) = (m.spot, m.spot);
    for _ in 0..m.dates {
        s *= growth(m, rng);
        highest = highest.max(s);
    }
    if highest > m.barrier { 0.0 } else { (-m.rate).exp() * (s - m.strike).max(0.0) }
}

#[payoff]
fn with_a_count(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, mut hits) = (m.spot, 0);
    for _ in 0..m.dates {
        s *= growth(m, rng);
        if s > m.barrier {
            hits += 1;
        }
    }
    if hits == 0 { (-m.rate).exp() * (s - m.strike).max(0.0) } else { 0.0 }
}

#[test]
fn every_spelling_of_a_barrier_gets_its_greeks() {
    let market = Market { spot: 127.0, ..MARKET };
    for payoff in [with_a_flag::PAYOFF, with_a_break::PAYOFF, with_a_maximum::PAYOFF, with_a_count::PAYOFF] {
        let risk = smoothed(payoff, &market, MILLION);
        for input in ["spot", "vol", "barrier"] {
            let want = reference("up_and_out_call_52_dates_near_the_barrier", &format!("/gradient/{input}"));
            assert_near(&format!("{input} of {payoff:?}"), greek(&risk, input), want, 0.01, 3.0);
            assert_sharp(input, greek(&risk, input), want, 0.03);
        }
        assert_jumps(risk.jumps(), &[]);
    }
}

#[payoff]
fn ladder_of_returns(m: &Market, rng: &mut Rng) -> f64 {
    let s = terminal(m, rng);
    // Far from the later rungs, so that a leak of this value into them would show.
    if s < 40.0 {
        return 1e3;
    }
    if s < m.strike {
        return 1.0;
    }
    if s < m.barrier {
        return 2.0;
    }
    0.0
}

#[test]
fn an_early_return_does_not_leak_into_later_ones() {
    let risk = smoothed(ladder_of_returns::PAYOFF, &MARKET, MILLION);
    for input in ["strike", "barrier"] {
        let want = slope(|m| above(m, m.strike) - 2.0 * above(m, m.barrier), &MARKET, input);
        assert_near(input, greek(&risk, input), want, 0.0, 3.0);
        assert_sharp(input, greek(&risk, input), want, 0.02);
    }
}
