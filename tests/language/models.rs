//! Models and products as textbooks write them.

use aad::prelude::*;

use crate::harness::check;

#[derive(Inputs, Clone)]
struct Merton {
    spot: f64,
    vol: f64,
    intensity: f64,
    jump_mean: f64,
    jump_vol: f64,
    steps: u32,
}

#[differentiable]
fn poisson(mean: f64, rng: &mut Rng) -> u32 {
    let limit = (-mean).exp();
    let (mut count, mut product) = (0, rng.uniform());
    #[aad(max_iter = 8)]
    while product > limit {
        product *= rng.uniform();
        count += 1;
    }
    count
}

#[payoff]
fn merton(m: &Merton, rng: &mut Rng) -> f64 {
    let dt = 1.0 / f64::from(m.steps);
    let compensator = m.intensity * ((m.jump_mean + 0.5 * m.jump_vol.powi(2)).exp() - 1.0);
    let mut x = m.spot.ln();
    for _ in 0..m.steps {
        x += (-0.5 * m.vol * m.vol - compensator) * dt + m.vol * dt.sqrt() * rng.normal();
        for _ in 0..poisson(m.intensity * dt, rng) {
            x += m.jump_mean + m.jump_vol * rng.normal();
        }
    }
    f64::max(x.exp() - 95.0, 0.0)
}

#[test]
fn a_jump_diffusion_draws_once_for_each_jump() {
    let market = Merton { spot: 100.0, vol: 0.2, intensity: 1.5, jump_mean: -0.1, jump_vol: 0.15, steps: 3 };
    check(merton::PAYOFF, &[market]);
}

#[derive(Inputs, Clone)]
struct Heston {
    spot: f64,
    v0: f64,
    kappa: f64,
    theta: f64,
    xi: f64,
    rho: f64,
    steps: usize,
}

#[differentiable]
impl Heston {
    const CRITICAL: f64 = 1.5;

    fn next_variance(&self, v: f64, dt: f64, rng: &mut Rng) -> f64 {
        let &Heston { kappa, theta, xi, .. } = self;
        let e = (-kappa * dt).exp();
        let m = theta + (v - theta) * e;
        let s2 = v * xi * xi * e * (1.0 - e) / kappa + theta * xi * xi * (1.0 - e).powi(2) / (2.0 * kappa);
        let psi = s2 / (m * m);
        if psi <= Self::CRITICAL {
            let b2 = 2.0 / psi - 1.0 + (2.0 / psi).sqrt() * (2.0 / psi - 1.0).sqrt();
            m / (1.0 + b2) * (b2.sqrt() + rng.normal()).powi(2)
        } else {
            let p = (psi - 1.0) / (psi + 1.0);
            let u = rng.uniform();
            if u <= p { 0.0 } else { ((1.0 - p) / (1.0 - u)).ln() * m / (1.0 - p) }
        }
    }
}

#[payoff]
fn quadratic_exponential(h: &Heston, rng: &mut Rng) -> f64 {
    let dt = 1.0 / h.steps as f64;
    let k1 = 0.5 * dt * (h.kappa * h.rho / h.xi - 0.5);
    let (mut x, mut v) = (h.spot.ln(), h.v0);
    for _ in 0..h.steps {
        let next = h.next_variance(v, dt, rng);
        x += -h.rho * h.kappa * h.theta * dt / h.xi + k1 * (v + next) + h.rho / h.xi * (next - v);
        x += (0.5 * dt * (1.0 - h.rho * h.rho) * (v + next)).sqrt() * rng.normal();
        v = next;
    }
    (x.exp() - 95.0).max(0.0)
}

#[test]
fn andersens_scheme_draws_on_either_branch() {
    let market = Heston { spot: 100.0, v0: 0.04, kappa: 1.2, theta: 0.05, xi: 0.7, rho: -0.6, steps: 6 };
    check(quadratic_exponential::PAYOFF, &[market.clone(), Heston { xi: 0.2, ..market }]);
}

#[derive(Inputs, Clone)]
struct Curve {
    #[aad(fixed)]
    times: Vec<f64>,
    rates: Vec<f64>,
}

#[differentiable]
impl Curve {
    fn rate(&self, t: f64) -> f64 {
        let n = self.times.len();
        if t <= self.times[0] {
            return self.rates[0];
        }
        if t >= self.times[n - 1] {
            return *self.rates.last().unwrap();
        }
        let mut i = 1;
        while self.times[i] < t {
            i += 1;
        }
        let w = (t - self.times[i - 1]) / (self.times[i] - self.times[i - 1]);
        (1.0 - w) * self.rates[i - 1] + w * self.rates[i]
    }

    fn bisected_rate(&self, t: f64) -> f64 {
        let (mut low, mut high) = (0, self.times.len() - 1);
        #[aad(max_iter = 4)]
        while high - low > 1 {
            let middle = (low + high) / 2;
            if self.times[middle] <= t { low = middle } else { high = middle }
        }
        self.rates[low]
    }

    fn discount(&self, t: f64) -> f64 {
        (-self.rate(t) * t).exp()
    }
}

#[derive(Inputs, Clone)]
struct Asset {
    spot: f64,
    vol: f64,
}

#[derive(Inputs, Clone)]
enum Terms {
    Basket { weights: Vec<f64>, strike: f64 },
    Cliquet { floor: f64, cap: Option<f64> },
    Himalaya,
    Target(f64),
}

#[derive(Inputs, Clone)]
struct Structured {
    assets: Vec<Asset>,
    correlation: Vec<Vec<f64>>,
    curve: Curve,
    terms: Terms,
}

#[differentiable]
fn cholesky(a: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let n = a.len();
    let mut l = vec![vec![0.0; n]; n];
    for i in 0..n {
        for j in 0..=i {
            let sum: f64 = (0..j).map(|k| l[i][k] * l[j][k]).sum();
            l[i][j] = if i == j {
                assert!(a[i][i] > sum, "the correlations are not positive definite");
                (a[i][i] - sum).sqrt()
            } else {
                (a[i][j] - sum) / l[j][j]
            };
        }
    }
    l
}

#[differentiable]
fn simulate(m: &Structured, dates: usize, rng: &mut Rng) -> Vec<Vec<f64>> {
    let l = cholesky(&m.correlation);
    let mut paths = vec![m.assets.iter().map(|asset| asset.spot).collect::<Vec<_>>()];
    for _ in 0..dates {
        let z: Vec<f64> = m.assets.iter().map(|_| rng.normal()).collect();
        let mut spots = paths.last().unwrap().clone();
        for ((s, row), Asset { vol, .. }) in spots.iter_mut().zip(&l).zip(&m.assets) {
            let w: f64 = row.iter().zip(&z).map(|(l, z)| l * z).sum();
            *s *= (vol * w - 0.5 * vol * vol).exp();
        }
        paths.push(spots);
    }
    paths
}

#[payoff]
fn structured(m: &Structured, rng: &mut Rng) -> f64 {
    let paths = simulate(m, 3, rng);
    let default_time = -2.0 * rng.uniform().ln();
    let survival = m.curve.discount(default_time) + m.curve.bisected_rate(default_time);
    survival
        * match &m.terms {
            Terms::Basket { weights, strike } => {
                (paths[3].iter().zip(weights).map(|(s, w)| s * w).sum::<f64>() - strike).max(0.0)
            }
            Terms::Cliquet { floor, cap } => {
                let returns = paths.windows(2).map(|pair| pair[1][0] / pair[0][0] - 1.0);
                returns.map(|r| cap.map_or(r, |cap| r.min(cap)).max(*floor)).sum::<f64>()
            }
            Terms::Himalaya => {
                let (mut removed, mut locked) = (vec![false; m.assets.len()], 0.0);
                for spots in &paths[1..] {
                    let (mut best, mut level) = (usize::MAX, f64::NEG_INFINITY);
                    for (a, s) in spots.iter().enumerate() {
                        if !removed[a] && *s > level {
                            (best, level) = (a, *s);
                        }
                    }
                    removed[best] = true;
                    locked += level;
                }
                locked
            }
            &Terms::Target(target) => {
                let (mut gained, mut value) = (0.0, 0.0);
                for (k, spots) in paths.iter().enumerate().skip(1) {
                    let gain = (spots[1] - 1.0).min(target - gained);
                    gained += gain.max(0.0);
                    value += m.curve.discount(k as f64) * if gain > 0.0 { gain } else { 2.0 * gain };
                    if spots[1] - 1.0 > gain {
                        break;
                    }
                }
                value
            }
        }
}

#[test]
fn products_on_correlated_assets() {
    let products = [
        Terms::Basket { weights: vec![0.5, 0.3, 0.2], strike: 0.9 },
        Terms::Cliquet { floor: -0.05, cap: Some(0.1) },
        Terms::Himalaya,
        Terms::Target(0.3),
    ];
    for terms in products {
        let market = Structured {
            assets: [(1.0, 0.2), (1.05, 0.3), (0.9, 0.25)].map(|(spot, vol)| Asset { spot, vol }).into(),
            correlation: vec![vec![1.0, 0.5, 0.3], vec![0.5, 1.0, 0.4], vec![0.3, 0.4, 1.0]],
            curve: Curve { times: vec![0.5, 1.5, 2.5, 5.0], rates: vec![0.02, 0.025, 0.03, 0.032] },
            terms,
        };
        check(structured::PAYOFF, &[market]);
    }
}
