//! The six workloads behind one trait, so that a section is written once for them all.

use std::hint::black_box;

use aad::{Estimate, Inputs, Payoff, Pricer, Run};
use aad_backends::Target;

use super::prologue::Prologue;
use super::{annotated, plain, sampled, tape};
use crate::harness::Result;
use crate::harness::answer::Answer;

/// A one-sided bump, relative to the input. It is small so that few paths cross a kink or a jump.
const BUMP: f64 = 1e-7;

pub trait Workload {
    fn name(&self) -> &'static str;
    fn input_names(&self) -> Vec<String>;
    fn draws_per_path(&self) -> usize;
    /// The same contract with more steps, if its work is proportional to them.
    fn with_steps_times(&self, factor: usize) -> Option<Box<dyn Workload>>;
    /// The plain loop's mean value.
    fn plain(&self, draws: &[f64]) -> f64;
    /// The plain loop's mean value over paths of `rand_distr`'s normals.
    fn sampled(&self, paths: usize) -> f64;
    /// The plain loop, run once more for each input.
    fn bumped(&self, draws: &[f64]) -> Answer;
    /// The `aad` tape crate.
    fn taped(&self, draws: &[f64], paths_per_tape: usize) -> Answer;
    /// What `Pricer::new` does, on this target.
    fn compile(&self, target: Target) -> Result<Box<dyn Compiled>>;
    fn prologue(&self, target: Target) -> Result<Prologue>;
}

/// A pricer with its market.
pub trait Compiled {
    /// One call of `Pricer::run`. It returns the value only, so that no copying is timed.
    fn run(&self, run: &Run) -> Result<Estimate>;
    fn answer(&self, run: &Run) -> Result<Answer>;
}

/// Pairs the plain and the annotated form of a workload, which have the same names.
macro_rules! workload {
    ($name:ident, $market:ident, $steps:ident * $draws:literal, linear: $linear:literal,
     inputs: $($before:ident),* [$($list:ident),*] $($after:ident),*) => {
        Box::new(Forms {
            name: stringify!($name),
            steps: plain::$market::default().$steps,
            draws_per_step: $draws,
            is_linear: $linear,
            plain_market: |$steps| plain::$market { $steps, ..Default::default() },
            plain_price: |m, draws, per_path| plain::price(plain::$name, m, draws, per_path),
            sampled_price: |$steps, paths| {
                sampled::price(sampled::$name, black_box(&sampled::$market { $steps, ..Default::default() }), paths)
            },
            plain_inputs: |m| {
                let (before, after): (Vec<&mut f64>, Vec<&mut f64>) =
                    (vec![$(&mut m.$before),*], vec![$(&mut m.$after),*]);
                before.into_iter()$(.chain(&mut m.$list))*.chain(after).collect()
            },
            taped: tape::$name,
            market: |$steps| annotated::$market { $steps, ..Default::default() },
            payoff: annotated::$name::PAYOFF,
        })
    };
}

pub fn all() -> Vec<Box<dyn Workload>> {
    vec![
        workload!(asian, Asian, fixings * 1, linear: true, inputs: spot, strike, vol, rate, maturity []),
        workload!(heston, Heston, steps * 2, linear: true,
            inputs: spot, strike, rate, v0, kappa, theta, xi, rho []),
        workload!(lmm, Lmm, steps * 1, linear: false, inputs: [forwards, vols]),
        workload!(cva, Cva, dates * 1, linear: false,
            inputs: [zero_rates, hazard_rates, fixed_rates] mean_reversion, vol, recovery),
        workload!(localvol, LocalVol, steps * 1, linear: true,
            inputs: spot, strike, barrier, smoothing, rate [vols]),
        workload!(autocall, Autocall, months * 3, linear: true,
            inputs: [spots, initial_fixings, vols, dividends, correlations]
                rate, coupon, call_barrier, coupon_barrier, knock_in_barrier),
    ]
}

/// `P` is the plain market and `M` the annotated one.
struct Forms<P, M> {
    name: &'static str,
    steps: usize,
    draws_per_step: usize,
    is_linear: bool,
    plain_market: fn(usize) -> P,
    plain_price: fn(&P, &[f64], usize) -> f64,
    sampled_price: fn(usize, usize) -> f64,
    plain_inputs: fn(&mut P) -> Vec<&mut f64>,
    taped: tape::Payoff<P>,
    market: fn(usize) -> M,
    payoff: Payoff<M, f64>,
}

impl<P, M> Forms<P, M> {
    fn plain_market_and_inputs(&self) -> (P, Vec<f64>) {
        let mut market = (self.plain_market)(self.steps);
        let inputs = (self.plain_inputs)(&mut market).into_iter().map(|input| *input).collect();
        (market, inputs)
    }
}

impl<P: 'static, M: Inputs + 'static> Workload for Forms<P, M> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn input_names(&self) -> Vec<String> {
        (self.market)(self.steps).names()
    }

    fn draws_per_path(&self) -> usize {
        self.steps * self.draws_per_step
    }

    fn with_steps_times(&self, factor: usize) -> Option<Box<dyn Workload>> {
        self.is_linear.then(|| Box::new(Self { steps: self.steps * factor, ..*self }) as Box<dyn Workload>)
    }

    fn plain(&self, draws: &[f64]) -> f64 {
        let market = (self.plain_market)(self.steps);
        (self.plain_price)(black_box(&market), black_box(draws), self.draws_per_path())
    }

    fn sampled(&self, paths: usize) -> f64 {
        (self.sampled_price)(self.steps, paths)
    }

    fn bumped(&self, draws: &[f64]) -> Answer {
        let (mut market, inputs) = self.plain_market_and_inputs();
        let price = |market: &P| (self.plain_price)(black_box(market), draws, self.draws_per_path());
        let value = price(&market);
        let slope = |(index, &input): (usize, &f64)| {
            let bumped = input * (1.0 + BUMP);
            *(self.plain_inputs)(&mut market)[index] = bumped;
            let change = price(&market) - value;
            *(self.plain_inputs)(&mut market)[index] = input;
            change / (bumped - input)
        };
        Answer { value, gradient: inputs.iter().enumerate().map(slope).collect() }
    }

    fn taped(&self, draws: &[f64], paths_per_tape: usize) -> Answer {
        let (market, inputs) = self.plain_market_and_inputs();
        tape::mean(self.taped, &market, &inputs, draws, self.draws_per_path(), paths_per_tape)
    }

    fn compile(&self, target: Target) -> Result<Box<dyn Compiled>> {
        let market = (self.market)(self.steps);
        let pricer =
            Pricer::builder(self.payoff).target(target).precision(target.precision()).build(&market)?;
        Ok(Box::new((pricer, market)))
    }

    fn prologue(&self, target: Target) -> Result<Prologue> {
        Prologue::new(self.payoff, &(self.market)(self.steps), target)
    }
}

impl<M: Inputs> Compiled for (Pricer<M>, M) {
    fn run(&self, run: &Run) -> Result<Estimate> {
        Ok(black_box(self.0.run(black_box(&self.1), run.clone())?).value)
    }

    fn answer(&self, run: &Run) -> Result<Answer> {
        Ok(Answer::of(&self.0.run(&self.1, run.clone())?))
    }
}
