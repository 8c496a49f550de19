//! A payoff's draw-free work alone, forward and backward, which every run does once.

use aad::{Inputs, Payoff};
use aad_backends::{Group, Target};
use aad_core::ir::Word;
use aad_core::passes::simplify;
use aad_core::pipeline::Plan;

use crate::harness::Result;

pub struct Prologue {
    compiled: aad_backends::Prologue,
    inputs: Vec<Word>,
    seeds: Vec<Group>,
}

impl Prologue {
    pub fn new<M: Inputs>(payoff: Payoff<M>, market: &M, target: Target) -> Result<Self> {
        let plan = Plan::new(&simplify(&payoff.record(market)?), market.names().len())?;
        let seeds = vec![Group([1.0; Group::LANES]); plan.serial.outputs.len()];
        let inputs = aad_core::inputs::words(market).words;
        Ok(Self { compiled: aad_backends::Prologue::new(&plan, target), inputs, seeds })
    }

    pub fn run(&self) -> Result<(Vec<Word>, Group)> {
        let mut run = self.compiled.at(&self.inputs)?;
        Ok((run.outputs().collect(), run.sweep(&self.seeds)?[0]))
    }
}
