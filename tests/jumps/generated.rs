//! Random contracts with jumps, each in two spellings, whose Greeks are held to each other and to bumps.
//!
//! A contract is a list of clauses. Their kinds are part of the market's shape, so each list traces to its own program.

use aad::prelude::*;

use crate::support::*;

const CONTRACTS: u64 = 16;
const DATES: usize = 4;
/// What a bump of this size may be off by, as a share of a jump's term.
const BUMP: f64 = 1.0;
const BUMP_BIAS: f64 = 0.005;

#[derive(Inputs, Clone, Debug)]
struct Contract {
    spot: f64,
    clauses: Vec<Clause>,
}

/// On each date, if what it watches is beyond its level, a clause acts.
#[derive(Inputs, Clone, Debug)]
struct Clause {
    level: f64,
    #[aad(data)]
    amount: f64,
    /// The spot, its highest value so far, or its mean so far.
    watches: usize,
    is_upward: bool,
    /// It pays, redeems the note, knocks a put in, moves the spot, or adds to a count.
    action: usize,
    /// How the second spelling turns the comparison into a number.
    indicator: usize,
}

fn contract(seed: u64) -> Contract {
    let mut state = seed;
    let mut pick = |count: usize| {
        // Knuth's linear congruential generator, whose high bits are the random ones.
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % count
    };
    let clause = |_| {
        let (watches, is_upward) = (pick(3), pick(2) == 0);
        let distance = 3.0 + pick(1_000) as f64 / 100.0;
        let level = if is_upward || watches == 1 { 100.0 + distance } else { 100.0 - distance };
        Clause {
            level,
            amount: 3.0 + pick(8) as f64,
            watches,
            is_upward,
            action: pick(5),
            indicator: pick(5),
        }
    };
    Contract { spot: 100.0, clauses: (0..1 + seed % 3).map(clause).collect() }
}

#[differentiable]
fn step(rng: &mut Rng) -> f64 {
    (0.12 * rng.normal() - 0.0072).exp()
}

/// With branches, flags and an early return.
#[payoff]
fn by_branches(c: &Contract, rng: &mut Rng) -> f64 {
    let (mut s, mut highest, mut sum, mut paid, mut count, mut is_knocked_in) =
        (c.spot, 0.0, 0.0, 0.0, 0, false);
    for date in 1..=DATES {
        s *= step(rng);
        sum += s;
        if s > highest {
            highest = s;
        }
        for clause in &c.clauses {
            let watched = [s, highest, sum / date as f64][clause.watches];
            if (watched > clause.level) == clause.is_upward {
                match clause.action {
                    0 => paid += clause.amount,
                    1 => return paid + 2.0 * clause.amount,
                    2 => is_knocked_in = true,
                    3 => s *= 1.0 + 0.02 * clause.amount,
                    _ => count += 1,
                }
            }
        }
    }
    let put = if is_knocked_in && s < 120.0 { 120.0 - s } else { 0.0 };
    paid - put + f64::from(count * count) + 0.2 * (s - 100.0).max(0.0)
}

/// 1 above the level and 0 below it.
#[differentiable]
fn is_above(watched: f64, level: f64, spelling: usize) -> f64 {
    match spelling {
        0 => f64::from(u8::from(watched.ln() > level.ln())),
        1 => (watched / level).floor().min(1.0),
        2 => 0.5 + 0.5 * (watched - level).signum(),
        3 => [0.0, 1.0][((watched / level) as usize).min(1)],
        _ => f64::from(u8::from((watched - level).max(0.0) != 0.0)),
    }
}

/// With arithmetic on indicators, and no branch.
#[payoff]
fn by_indicators(c: &Contract, rng: &mut Rng) -> f64 {
    let (mut s, mut highest, mut sum) = (c.spot, 0.0_f64, 0.0);
    let (mut alive, mut paid, mut count, mut knocked_in) = (1.0, 0.0, 0.0, 0.0_f64);
    for date in 1..=DATES {
        s *= step(rng);
        (sum, highest) = (sum + s, highest.max(s));
        for clause in &c.clauses {
            let above =
                is_above([s, highest, sum / date as f64][clause.watches], clause.level, clause.indicator);
            let acts = if clause.is_upward { above } else { 1.0 - above };
            match clause.action {
                0 => paid += alive * acts * clause.amount,
                1 => (paid, alive) = (paid + alive * acts * 2.0 * clause.amount, alive * (1.0 - acts)),
                2 => knocked_in = knocked_in.max(acts),
                3 => s *= 1.0 + 0.02 * clause.amount * acts,
                _ => count += acts,
            }
        }
    }
    paid + alive * (count * count - knocked_in * (120.0 - s).max(0.0) + 0.2 * (s - 100.0).max(0.0))
}

/// One Greek of one contract.
struct Measured {
    what: String,
    pathwise: f64,
    spellings: [Estimate; 2],
    bumped: Estimate,
}

impl Measured {
    /// Whether it holds if the terms for jumps are scaled by this factor.
    fn holds(&self, factor: f64) -> bool {
        let scaled = |greek: Estimate| {
            Estimate::new(greek.mean + (factor - 1.0) * (greek.mean - self.pathwise), greek.std_error)
        };
        let [first, second] = self.spellings.map(scaled);
        let agree = |a: Estimate, b: Estimate, bias: f64| {
            (a.mean - b.mean).abs()
                <= 4.0 * a.std_error.hypot(b.std_error) + bias * (b.mean - self.pathwise).abs()
        };
        agree(first, second, 0.0)
            && agree(first, self.bumped, BUMP_BIAS)
            && agree(second, self.bumped, BUMP_BIAS)
    }
}

fn measure(seed: u64) -> Vec<Measured> {
    let (contract, run) = (contract(seed), |offset| Run::paths(MILLION).seed(3 * seed + offset));
    let exact = Pricer::new(by_branches::PAYOFF, &contract).unwrap();
    let pathwise = exact.run(&contract, run(0)).unwrap();
    let risks = [(by_branches::PAYOFF, 0), (by_indicators::PAYOFF, 1)].map(|(payoff, offset)| {
        let risk = Pricer::builder(payoff)
            .smooth_jumps()
            .build(&contract)
            .unwrap()
            .run(&contract, run(offset))
            .unwrap();
        assert!(risk.warnings().is_empty(), "{contract:?}: {risk}");
        risk
    });
    let measured = |input: String| Measured {
        pathwise: greek(&pathwise, &input).mean,
        spellings: risks.each_ref().map(|risk| greek(risk, &input)),
        bumped: bumped_slope(&exact, &contract, &input, BUMP, &run(2)),
        what: format!("`{input}` of {contract:?}"),
    };
    contract.names().into_iter().map(measured).collect()
}

#[test]
fn two_spellings_and_bumps_agree_closely_enough_to_show_a_bias_of_five_percent() {
    let contracts: Vec<Vec<Measured>> = (0..CONTRACTS).map(measure).collect();
    for greek in contracts.iter().flatten() {
        assert!(greek.holds(1.0), "{}: {:?} against {}", greek.what, greek.spellings, greek.bumped);
    }
    for planted in [0.95, 1.05] {
        let caught =
            contracts.iter().filter(|greeks| greeks.iter().any(|greek| !greek.holds(planted))).count();
        assert!(2 * caught > contracts.len(), "a factor of {planted} shows in only {caught} contracts");
    }
}
