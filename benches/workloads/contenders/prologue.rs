//! A payoff's draw-free work alone, forward and backward, which every run does once.

use aad::{Inputs, Payoff};
use aad_backends::{Epilogue, Group, Target};
use aad_core::ir::Word;
use aad_core::ir::eval::{Path, evaluate};
use aad_core::passes::simplify;
use aad_core::pipeline::Plan;

use crate::harness::Result;

pub struct Prologue {
    plan: Plan,
    epilogue: Epilogue,
    inputs: Vec<Word>,
    seeds: Vec<Group>,
}

impl Prologue {
    pub fn new<M: Inputs>(payoff: Payoff<M>, market: &M, target: Target) -> Result<Self> {
        let plan = Plan::new(&simplify(&payoff.record(market)?), market.names().len())?;
        let seeds = vec![Group([1.0; Group::LANES]); plan.epilogue.program.sizes.seeds];
        let epilogue = Epilogue::new(&plan.epilogue, target);
        let inputs = aad_core::inputs::words(market).words;
        Ok(Self { plan, epilogue, inputs, seeds })
    }

    pub fn run(&self) -> Result<(Vec<Word>, Group)> {
        let values = evaluate(&self.plan.prologue, Path { inputs: &self.inputs, ..Path::default() });
        Ok((values.outputs, self.epilogue.at(&self.inputs)?.sweep(&self.seeds)?[0]))
    }
}
