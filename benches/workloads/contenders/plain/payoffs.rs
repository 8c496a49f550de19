//! The six workloads as plain `f64` code, with no attribute and nothing from this library.

use super::Rng;

// ---------------------------------------------------------------- asian: 5 inputs

/// Arithmetic-average call under Black-Scholes.
#[derive(Clone, Debug)]
pub struct Asian {
    pub spot: f64,
    pub strike: f64,
    pub vol: f64,
    pub rate: f64,
    pub maturity: f64,
    pub fixings: usize,
}

impl Default for Asian {
    fn default() -> Self {
        Self { spot: 100.0, strike: 100.0, vol: 0.2, rate: 0.03, maturity: 1.0, fixings: 252 }
    }
}

/// Uses `fixings` draws.
pub fn asian(m: &Asian, rng: &mut Rng) -> f64 {
    let dt = m.maturity / m.fixings as f64;
    let drift = (m.rate - 0.5 * m.vol * m.vol) * dt;
    let diffusion = m.vol * dt.sqrt();
    let mut s = m.spot;
    let mut sum = 0.0;
    for _ in 0..m.fixings {
        s *= (drift + diffusion * rng.normal()).exp();
        sum += s;
    }
    (-m.rate * m.maturity).exp() * (sum / m.fixings as f64 - m.strike).max(0.0)
}

// ---------------------------------------------------------------- heston: 8 inputs

pub const HESTON_MATURITY: f64 = 1.0;

/// European call under Heston, Euler scheme with full truncation.
///
/// The defaults break the Feller condition, so the variance goes below zero on many paths. There the
/// derivative of `v.max(0.0).sqrt()` is zero, where a naive chain rule gives `0 * inf`.
#[derive(Clone, Debug)]
pub struct Heston {
    pub spot: f64,
    pub strike: f64,
    pub rate: f64,
    pub v0: f64,
    pub kappa: f64,
    pub theta: f64,
    pub xi: f64,
    pub rho: f64,
    pub steps: usize,
}

impl Default for Heston {
    fn default() -> Self {
        Self {
            spot: 100.0,
            strike: 100.0,
            rate: 0.03,
            v0: 0.04,
            kappa: 1.5,
            theta: 0.05,
            xi: 0.5,
            rho: -0.7,
            steps: 100,
        }
    }
}

/// Uses `2 * steps` draws.
pub fn heston(m: &Heston, rng: &mut Rng) -> f64 {
    let dt = HESTON_MATURITY / m.steps as f64;
    let sqrt_dt = dt.sqrt();
    let rho_bar = (1.0 - m.rho * m.rho).sqrt();
    let mut log_s = m.spot.ln();
    let mut v = m.v0;
    for _ in 0..m.steps {
        let z_spot = rng.normal();
        let z_var = m.rho * z_spot + rho_bar * rng.normal();
        let v_plus = v.max(0.0);
        let stdev = v_plus.sqrt() * sqrt_dt;
        log_s += (m.rate - 0.5 * v_plus) * dt + stdev * z_spot;
        v += m.kappa * (m.theta - v_plus) * dt + m.xi * stdev * z_var;
    }
    (-m.rate * HESTON_MATURITY).exp() * (log_s.exp() - m.strike).max(0.0)
}

// ---------------------------------------------------------------- lmm: 159 inputs

pub const ACCRUAL: f64 = 0.25;
pub const SWAPTION_PERIODS: [usize; 5] = [4, 8, 20, 28, 40];
pub const SWAPTION_STRIKES: [f64; 3] = [0.045, 0.05, 0.055];

/// Fifteen payer swaptions (five lengths by three strikes) under the one-factor LIBOR market model of
/// Giles and Glasserman, "Smoking adjoints" (2006). All expire after `steps` accrual periods.
#[derive(Clone, Debug)]
pub struct Lmm {
    pub forwards: Vec<f64>,
    /// `vols[k]` applies to a rate that fixes `k` periods after the end of the current step.
    pub vols: Vec<f64>,
    pub steps: usize,
}

impl Default for Lmm {
    fn default() -> Self {
        Self {
            forwards: (0..80).map(|i| 0.045 + 0.0001 * i as f64).collect(),
            vols: (0..79).map(|k| 0.22 - 0.001 * k as f64).collect(),
            steps: 40,
        }
    }
}

/// Uses `steps` draws.
pub fn lmm(m: &Lmm, rng: &mut Rng) -> f64 {
    let mut rates = m.forwards.clone();
    let mut numeraire = 1.0;
    for step in 0..m.steps {
        numeraire *= 1.0 + ACCRUAL * rates[step];
        let dw = ACCRUAL.sqrt() * rng.normal();
        let mut bond_vol = 0.0;
        for (rate, &vol) in rates[step + 1..].iter_mut().zip(&m.vols) {
            let accrued = ACCRUAL * *rate;
            bond_vol += vol * accrued / (1.0 + accrued);
            *rate *= (vol * ((bond_vol - 0.5 * vol) * ACCRUAL + dw)).exp();
        }
    }
    let (mut bond, mut annuity, mut payoff) = (1.0, 0.0, 0.0);
    for (i, &rate) in rates[m.steps..].iter().enumerate() {
        bond /= 1.0 + ACCRUAL * rate;
        annuity += ACCRUAL * bond;
        if SWAPTION_PERIODS.contains(&(i + 1)) {
            for strike in SWAPTION_STRIKES {
                payoff += (1.0 - bond - strike * annuity).max(0.0);
            }
        }
    }
    100.0 * payoff / numeraire
}

// ---------------------------------------------------------------- cva: 40 inputs

pub const ZERO_TENORS: [f64; 12] = [0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0];
pub const HAZARD_TENORS: [f64; 5] = [1.0, 3.0, 5.0, 7.0, 10.0];

/// Unilateral CVA of a netting set of swaps under Hull-White, on quarterly exposure dates.
///
/// Swap `j` pays quarterly, ends after `2 * (j + 1)` quarters and has notional `swap_notional(j)`.
#[derive(Clone, Debug)]
pub struct Cva {
    /// Continuously compounded, at `ZERO_TENORS`.
    pub zero_rates: Vec<f64>,
    /// Average hazard rates from today to `HAZARD_TENORS`.
    pub hazard_rates: Vec<f64>,
    pub fixed_rates: Vec<f64>,
    pub mean_reversion: f64,
    pub vol: f64,
    pub recovery: f64,
    pub dates: usize,
}

impl Default for Cva {
    fn default() -> Self {
        Self {
            zero_rates: ZERO_TENORS.iter().map(|t| 0.025 + 0.001 * t).collect(),
            hazard_rates: HAZARD_TENORS.iter().map(|t| 0.015 + 0.001 * t).collect(),
            fixed_rates: (0..20).map(|j| 0.026 + 0.0005 * j as f64).collect(),
            mean_reversion: 0.05,
            vol: 0.01,
            recovery: 0.4,
            dates: 40,
        }
    }
}

/// Positive when we pay fixed; every third swap receives it.
pub fn swap_notional(j: usize) -> f64 {
    let size = 100.0 + 10.0 * j as f64;
    if j % 3 == 2 { -size } else { size }
}

/// Linear interpolation, flat beyond the ends.
fn interpolate(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let i = xs.partition_point(|&knot| knot <= x).clamp(1, xs.len() - 1);
    let w = ((x - xs[i - 1]) / (xs[i] - xs[i - 1])).clamp(0.0, 1.0);
    ys[i - 1] + w * (ys[i] - ys[i - 1])
}

/// Uses `dates` draws. The short rate is today's forward rate plus `x`, and `y` is the variance of `x`.
pub fn cva(m: &Cva, rng: &mut Rng) -> f64 {
    let (a, dt) = (m.mean_reversion, ACCRUAL);
    let (mut discount, mut survival, mut loading) = (Vec::new(), Vec::new(), Vec::new());
    for k in 0..=m.dates {
        let t = k as f64 * dt;
        discount.push((-interpolate(&ZERO_TENORS, &m.zero_rates, t) * t).exp());
        survival.push((-interpolate(&HAZARD_TENORS, &m.hazard_rates, t) * t).exp());
        loading.push((1.0 - (-a * t).exp()) / a);
    }
    let decay = (-a * dt).exp();
    let step_variance = m.vol * m.vol * (1.0 - decay * decay) / (2.0 * a);
    let step_stdev = step_variance.sqrt();

    let (mut x, mut y, mut integral, mut loss) = (0.0, 0.0, 0.0, 0.0);
    for i in 1..=m.dates {
        integral += x * dt;
        x = x * decay + y * loading[1] + step_stdev * rng.normal();
        y = y * decay * decay + step_variance;
        let (mut annuity, mut value) = (0.0, 0.0);
        for k in i + 1..=m.dates {
            let b = loading[k - i];
            let bond = discount[k] / discount[i] * (-b * (x + 0.5 * b * y)).exp();
            annuity += dt * bond;
            if k % 2 == 0 {
                let j = k / 2 - 1;
                value += swap_notional(j) * (1.0 - bond - m.fixed_rates[j] * annuity);
            }
        }
        let deflator = discount[i] * (-integral).exp();
        loss += deflator * value.max(0.0) * (survival[i - 1] - survival[i]);
    }
    (1.0 - m.recovery) * loss
}

// ---------------------------------------------------------------- localvol: 1,085 inputs

pub const LOCALVOL_MATURITY: f64 = 3.0;
// Today's spot lies between two knots: on a knot its delta would be one-sided.
pub const FIRST_KNOT: f64 = 52.5;
pub const KNOT_SPACING: f64 = 5.0;

/// Up-and-out call under a local volatility grid, bilinear inside the grid and flat outside it.
///
/// The barrier is smoothed: each step keeps a share of the notional that falls linearly from one at
/// `barrier - smoothing` to zero at `barrier + smoothing`.
#[derive(Clone, Debug)]
pub struct LocalVol {
    pub spot: f64,
    pub strike: f64,
    pub barrier: f64,
    pub smoothing: f64,
    pub rate: f64,
    /// `vols[j * spots + i]` is the volatility at the end of month `j + 1` and at spot knot `i`.
    pub vols: Vec<f64>,
    pub spots: usize,
    pub times: usize,
    pub steps: usize,
}

impl Default for LocalVol {
    fn default() -> Self {
        let (spots, times) = (30, 36);
        let mut vols = Vec::new();
        for j in 0..times {
            for i in 0..spots {
                let x = (FIRST_KNOT + KNOT_SPACING * i as f64) / 100.0 - 1.0;
                vols.push(0.15 - 0.1 * x + 0.12 * x * x + 0.0005 * j as f64);
            }
        }
        Self {
            spot: 100.0,
            strike: 110.0,
            barrier: 150.0,
            smoothing: 1.0,
            rate: 0.02,
            vols,
            spots,
            times,
            steps: 156,
        }
    }
}

/// The cell of a grid with `knots` unit-spaced knots that holds `x`, and the weight of its upper knot.
pub fn locate(x: f64, knots: usize) -> (usize, f64) {
    let x = x.clamp(0.0, (knots - 1) as f64);
    let cell = (x as usize).min(knots - 2);
    (cell, x - cell as f64)
}

/// Uses `steps` draws.
pub fn localvol(m: &LocalVol, rng: &mut Rng) -> f64 {
    let dt = LOCALVOL_MATURITY / m.steps as f64;
    let sqrt_dt = dt.sqrt();
    let mut s = m.spot;
    let mut alive = 1.0;
    for step in 0..m.steps {
        let (j, u) = locate(12.0 * step as f64 * dt - 1.0, m.times);
        let (i, w) = locate((s - FIRST_KNOT) / KNOT_SPACING, m.spots);
        let (early, late) = (&m.vols[j * m.spots..], &m.vols[(j + 1) * m.spots..]);
        let below = early[i] + u * (late[i] - early[i]);
        let above = early[i + 1] + u * (late[i + 1] - early[i + 1]);
        let vol = below + w * (above - below);
        s *= ((m.rate - 0.5 * vol * vol) * dt + vol * sqrt_dt * rng.normal()).exp();
        alive *= ((m.barrier + m.smoothing - s) / (2.0 * m.smoothing)).clamp(0.0, 1.0);
    }
    (-m.rate * LOCALVOL_MATURITY).exp() * alive * (s - m.strike).max(0.0)
}

// ---------------------------------------------------------------- autocall: 20 inputs

/// Worst-of autocallable on three assets, per 100 of notional, with a memory coupon.
///
/// Knock-in is observed monthly, coupon and call quarterly. Nothing is smoothed, so the reference is the
/// pathwise gradient: it leaves out the jumps and is zero for the three barriers.
#[derive(Clone, Debug)]
pub struct Autocall {
    pub spots: Vec<f64>,
    pub initial_fixings: Vec<f64>,
    pub vols: Vec<f64>,
    pub dividends: Vec<f64>,
    /// Of the pairs (0, 1), (0, 2) and (1, 2).
    pub correlations: Vec<f64>,
    pub rate: f64,
    pub coupon: f64,
    pub call_barrier: f64,
    pub coupon_barrier: f64,
    pub knock_in_barrier: f64,
    pub months: usize,
}

impl Default for Autocall {
    fn default() -> Self {
        Self {
            spots: vec![98.0, 51.0, 194.0],
            initial_fixings: vec![100.0, 50.0, 200.0],
            vols: vec![0.2, 0.25, 0.3],
            dividends: vec![0.01, 0.02, 0.015],
            correlations: vec![0.6, 0.5, 0.4],
            rate: 0.03,
            coupon: 2.5,
            call_barrier: 1.0,
            coupon_barrier: 0.8,
            knock_in_barrier: 0.6,
            months: 36,
        }
    }
}

/// Uses up to `3 * months` draws.
pub fn autocall(m: &Autocall, rng: &mut Rng) -> f64 {
    let dt: f64 = 1.0 / 12.0;
    let (l10, l20) = (m.correlations[0], m.correlations[1]);
    let l11 = (1.0 - l10 * l10).sqrt();
    let l21 = (m.correlations[2] - l10 * l20) / l11;
    let l22 = (1.0 - l20 * l20 - l21 * l21).sqrt();
    let (mut performance, mut drift, mut diffusion) = ([0.0; 3], [0.0; 3], [0.0; 3]);
    for a in 0..3 {
        performance[a] = m.spots[a] / m.initial_fixings[a];
        drift[a] = (m.rate - m.dividends[a] - 0.5 * m.vols[a] * m.vols[a]) * dt;
        diffusion[a] = m.vols[a] * dt.sqrt();
    }
    let monthly_discount = (-m.rate * dt).exp();

    let (mut discount, mut value, mut owed, mut worst) = (1.0, 0.0, 0.0, 1.0);
    let mut knocked_in = false;
    for month in 1..=m.months {
        let (z0, z1, z2) = (rng.normal(), rng.normal(), rng.normal());
        let shocks = [z0, l10 * z0 + l11 * z1, l20 * z0 + l21 * z1 + l22 * z2];
        for a in 0..3 {
            performance[a] *= (drift[a] + diffusion[a] * shocks[a]).exp();
        }
        worst = performance[0].min(performance[1]).min(performance[2]);
        discount *= monthly_discount;
        if worst < m.knock_in_barrier {
            knocked_in = true;
        }
        if month % 3 == 0 {
            owed += m.coupon;
            if worst >= m.coupon_barrier {
                value += discount * owed;
                owed = 0.0;
            }
            if worst >= m.call_barrier {
                return value + discount * 100.0;
            }
        }
    }
    if knocked_in { value + discount * 100.0 * worst.min(1.0) } else { value + discount * 100.0 }
}
