//! The six workloads on the `aad` crate of crates.io, which records every operation of every path on a tape.
//!
//! Each payoff takes its counts from the plain market, and its inputs from `x`, in the order of the fields.

use aad_tape::Tape;

use super::plain::*;
use crate::harness::answer::Answer;

type Var<'t> = aad_tape::Variable<'t, f64>;
pub type Payoff<P> = for<'t> fn(&P, &[Var<'t>], &mut Rng) -> Var<'t>;

/// The records reserved for each path: the most that lmm, the longest, needs. Untouched ones cost nothing.
const RECORDS_PER_PATH: usize = 1 << 15;

pub fn mean<P>(
    payoff: Payoff<P>,
    market: &P,
    inputs: &[f64],
    draws: &[f64],
    per_path: usize,
    paths_per_tape: usize,
) -> Answer {
    let share = per_path as f64 / draws.len() as f64;
    let mut answer = Answer { value: 0.0, gradient: vec![0.0; inputs.len()] };
    for batch in draws.chunks(per_path * paths_per_tape) {
        let tape = Tape::with_capacity(RECORDS_PER_PATH * paths_per_tape);
        let x: Vec<Var> = tape.create_variables_iter(inputs).collect();
        let mut total = tape.create_variable(0.0);
        for path in batch.chunks(per_path) {
            total += payoff(market, &x, &mut Rng::new(path));
        }
        let adjoints = total.compute_gradients().expect("the total is on the tape");
        answer.value += share * total.value();
        for (sum, adjoint) in answer.gradient.iter_mut().zip(adjoints.get_gradients_iter(&x)) {
            *sum += share * adjoint.expect("the inputs are on the tape");
        }
    }
    answer
}

fn constant<'t>(value: f64) -> Var<'t> {
    Var::constant(value)
}

fn positive_part(x: Var<'_>) -> Var<'_> {
    if x.value() > 0.0 { x } else { constant(0.0) }
}

fn min<'t>(a: Var<'t>, b: Var<'t>) -> Var<'t> {
    if a.value() < b.value() { a } else { b }
}

fn clamp(x: Var<'_>, high: f64) -> Var<'_> {
    min(positive_part(x), constant(high))
}

fn scalars<'t, const N: usize>(x: &[Var<'t>]) -> [Var<'t>; N] {
    std::array::from_fn(|i| x[i])
}

pub fn asian<'t>(m: &Asian, x: &[Var<'t>], rng: &mut Rng) -> Var<'t> {
    let [spot, strike, vol, rate, maturity] = scalars(x);
    let dt = maturity / m.fixings as f64;
    let (drift, diffusion) = ((rate - vol * vol * 0.5) * dt, vol * dt.sqrt());
    let (mut s, mut sum) = (spot, constant(0.0));
    for _ in 0..m.fixings {
        s *= (drift + diffusion * rng.normal()).exp();
        sum += s;
    }
    (-rate * maturity).exp() * positive_part(sum / m.fixings as f64 - strike)
}

pub fn heston<'t>(m: &Heston, x: &[Var<'t>], rng: &mut Rng) -> Var<'t> {
    let [spot, strike, rate, v0, kappa, theta, xi, rho] = scalars(x);
    let dt = HESTON_MATURITY / m.steps as f64;
    let (sqrt_dt, rho_bar) = (dt.sqrt(), (constant(1.0) - rho * rho).sqrt());
    let (mut log_s, mut v) = (spot.ln(), v0);
    for _ in 0..m.steps {
        let z_spot = rng.normal();
        let z_var = rho * z_spot + rho_bar * rng.normal();
        let v_plus = positive_part(v);
        let stdev = v_plus.sqrt() * sqrt_dt;
        log_s += (rate - v_plus * 0.5) * dt + stdev * z_spot;
        v += kappa * (theta - v_plus) * dt + xi * stdev * z_var;
    }
    (-rate * HESTON_MATURITY).exp() * positive_part(log_s.exp() - strike)
}

pub fn lmm<'t>(m: &Lmm, x: &[Var<'t>], rng: &mut Rng) -> Var<'t> {
    let (forwards, vols) = x.split_at(m.forwards.len());
    let (mut rates, mut numeraire) = (forwards.to_vec(), constant(1.0));
    for step in 0..m.steps {
        numeraire *= rates[step] * ACCRUAL + 1.0;
        let dw = ACCRUAL.sqrt() * rng.normal();
        let mut bond_vol = constant(0.0);
        for (rate, &vol) in rates[step + 1..].iter_mut().zip(vols) {
            let accrued = *rate * ACCRUAL;
            bond_vol += vol * accrued / (accrued + 1.0);
            *rate *= (vol * ((bond_vol - vol * 0.5) * ACCRUAL + dw)).exp();
        }
    }
    let [mut bond, mut annuity, mut payoff] = [1.0, 0.0, 0.0].map(constant);
    for (i, &rate) in rates[m.steps..].iter().enumerate() {
        bond /= rate * ACCRUAL + 1.0;
        annuity += bond * ACCRUAL;
        if SWAPTION_PERIODS.contains(&(i + 1)) {
            for strike in SWAPTION_STRIKES {
                payoff += positive_part(constant(1.0) - bond - annuity * strike);
            }
        }
    }
    payoff * 100.0 / numeraire
}

fn interpolate<'t>(xs: &[f64], ys: &[Var<'t>], x: f64) -> Var<'t> {
    let i = xs.partition_point(|&knot| knot <= x).clamp(1, xs.len() - 1);
    let w = ((x - xs[i - 1]) / (xs[i] - xs[i - 1])).clamp(0.0, 1.0);
    ys[i - 1] + (ys[i] - ys[i - 1]) * w
}

pub fn cva<'t>(m: &Cva, x: &[Var<'t>], rng: &mut Rng) -> Var<'t> {
    let (zero_rates, x) = x.split_at(m.zero_rates.len());
    let (hazard_rates, x) = x.split_at(m.hazard_rates.len());
    let (fixed_rates, x) = x.split_at(m.fixed_rates.len());
    let ([a, vol, recovery], dt, one) = (scalars(x), ACCRUAL, constant(1.0));
    let (mut discount, mut survival, mut loading) = (Vec::new(), Vec::new(), Vec::new());
    for k in 0..=m.dates {
        let t = k as f64 * dt;
        discount.push((interpolate(&ZERO_TENORS, zero_rates, t) * -t).exp());
        survival.push((interpolate(&HAZARD_TENORS, hazard_rates, t) * -t).exp());
        loading.push((one - (a * -t).exp()) / a);
    }
    let decay = (a * -dt).exp();
    let step_variance = vol * vol * (one - decay * decay) / (a * 2.0);
    let step_stdev = step_variance.sqrt();

    let [mut x, mut y, mut integral, mut loss] = [constant(0.0); 4];
    for i in 1..=m.dates {
        integral += x * dt;
        x = x * decay + y * loading[1] + step_stdev * rng.normal();
        y = y * decay * decay + step_variance;
        let [mut annuity, mut value] = [constant(0.0); 2];
        for k in i + 1..=m.dates {
            let b = loading[k - i];
            let bond = discount[k] / discount[i] * (-b * (x + b * 0.5 * y)).exp();
            annuity += bond * dt;
            if k % 2 == 0 {
                let j = k / 2 - 1;
                value += (one - bond - fixed_rates[j] * annuity) * swap_notional(j);
            }
        }
        loss += discount[i] * (-integral).exp() * positive_part(value) * (survival[i - 1] - survival[i]);
    }
    (one - recovery) * loss
}

pub fn localvol<'t>(m: &LocalVol, x: &[Var<'t>], rng: &mut Rng) -> Var<'t> {
    let ([spot, strike, barrier, smoothing, rate], vols) = (scalars(x), &x[5..]);
    let dt = LOCALVOL_MATURITY / m.steps as f64;
    let (sqrt_dt, top, width) = (dt.sqrt(), barrier + smoothing, smoothing * 2.0);
    let (mut s, mut alive) = (spot, constant(1.0));
    for step in 0..m.steps {
        let (j, u) = locate(12.0 * step as f64 * dt - 1.0, m.times);
        let position = clamp((s - FIRST_KNOT) / KNOT_SPACING, (m.spots - 1) as f64);
        let (i, _) = locate(position.value(), m.spots);
        let (early, late) = (&vols[j * m.spots..], &vols[(j + 1) * m.spots..]);
        let below = early[i] + (late[i] - early[i]) * u;
        let above = early[i + 1] + (late[i + 1] - early[i + 1]) * u;
        let vol = below + (position - i as f64) * (above - below);
        s *= ((rate - vol * vol * 0.5) * dt + vol * (sqrt_dt * rng.normal())).exp();
        alive *= clamp((top - s) / width, 1.0);
    }
    (-rate * LOCALVOL_MATURITY).exp() * alive * positive_part(s - strike)
}

pub fn autocall<'t>(m: &Autocall, x: &[Var<'t>], rng: &mut Rng) -> Var<'t> {
    let [spots, fixings, vols, dividends, [l10, l20, r12]] =
        [0, 3, 6, 9, 12].map(|at| scalars::<3>(&x[at..]));
    let ([rate, coupon], one) = (scalars(&x[15..]), constant(1.0));
    let dt: f64 = 1.0 / 12.0;
    let l11 = (one - l10 * l10).sqrt();
    let l21 = (r12 - l10 * l20) / l11;
    let l22 = (one - l20 * l20 - l21 * l21).sqrt();
    let mut performance = [0, 1, 2].map(|a| spots[a] / fixings[a]);
    let drift = [0, 1, 2].map(|a| (rate - dividends[a] - vols[a] * vols[a] * 0.5) * dt);
    let diffusion = vols.map(|vol| vol * dt.sqrt());
    let monthly_discount = (rate * -dt).exp();

    let [mut discount, mut value, mut owed, mut worst] = [1.0, 0.0, 0.0, 1.0].map(constant);
    let mut knocked_in = false;
    for month in 1..=m.months {
        let (z0, z1, z2) = (rng.normal(), rng.normal(), rng.normal());
        let shocks = [constant(z0), l10 * z0 + l11 * z1, l20 * z0 + l21 * z1 + l22 * z2];
        for a in 0..3 {
            performance[a] *= (drift[a] + diffusion[a] * shocks[a]).exp();
        }
        worst = min(min(performance[0], performance[1]), performance[2]);
        discount *= monthly_discount;
        knocked_in |= worst.value() < m.knock_in_barrier;
        if month % 3 == 0 {
            owed += coupon;
            if worst.value() >= m.coupon_barrier {
                value += discount * owed;
                owed = constant(0.0);
            }
            if worst.value() >= m.call_barrier {
                return value + discount * 100.0;
            }
        }
    }
    value + discount * 100.0 * if knocked_in { min(worst, one) } else { one }
}
