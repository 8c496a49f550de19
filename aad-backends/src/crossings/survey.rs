//! What a pilot says of each group of edges: whether the payoff jumps there, and by how much that changes the Greeks.

use std::f64::consts::FRAC_2_PI;

use aad_core::Estimate;
use aad_core::ir::Word;
use aad_core::jumps::Role;

use super::bracket::STEPS;
use super::closing::Kind;
use super::search::Care;
use super::slopes::SlopeRunner;
use super::trial::Trial;
use super::{Crossings, Moments};
use crate::executor::Totals;

/// How many times as wide as usual the draws are in each later round, which takes only what is still undecided. Narrow
/// draws stay inside a tight corridor. No run reaches what only the last round does.
const SPREADS: [f64; 3] = [2.5, 0.4, 6.0];
/// A group that is not crossed on this many radians of ordinary draws, nor on any others, is out of reach.
const LEAST_RADIANS: f64 = 50.0;
/// A pole shows at most crossings, and a jump that passes through 0 looks like one at a few.
const POLE_SHARE: f64 = 0.2;
/// How many groups have their terms measured, and the most numbers that one group's terms may have.
const MOST_MEASURED: usize = 16;
const MOST_TERMS: usize = 1 << 18;
/// How many jumps a term is measured on, if this many searches find them.
const JUMPS_PER_TERM: usize = 400;
const SEARCHES_PER_TERM: usize = 8;

/// What a group of edges does to the payoff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The payoff was not seen to jump where it was crossed, or it is out of reach at this market, or no input moves it.
    Harmless,
    /// No arc crossed it where it mattered, but the payoff is too large for the pilot to try many.
    Undecided,
    /// The payoff jumps.
    Jump,
    /// The payoff jumps, but it grows without bound there, or the boundary has no slope to follow.
    Unsmoothable,
}

/// What the pilot saw of one group.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The worst that it does to any output.
    pub verdict: Verdict,
    /// For each of the payoff's outputs, whether that or its tangent was seen to jump.
    pub jumping: Vec<bool>,
    /// For each output and each input, what the jump adds to that derivative. It is empty if that was not measured.
    pub terms: Vec<Vec<Estimate>>,
    /// What turns those terms into what one crossing on a radian of arcs would add. It is infinite if they were not
    /// measured, and 0 if no run could reach the jump.
    pub per_crossing: f64,
    /// Whether only draws of another spread reach it, so that the terms are not the payoff's own.
    pub is_remote: bool,
}

impl Crossings {
    /// A finding for each group of edges, at these values of the graph's inputs. There are none if the draw-free work
    /// fails there.
    pub fn survey(&self, inputs: &[Word], moments: Option<&Moments>) -> Vec<Finding> {
        let Ok(bound) = self.bind(inputs, moments) else { return Vec::new() };
        let groups = &self.pilot.edges().groups;
        self.with_workspace(|workspace| {
            let mut trial = Trial::new(&bound, workspace);
            trial.try_all();
            let mut findings: Vec<Finding> =
                (0..groups.len()).map(|group| self.finding(&trial, group)).collect();
            self.measure(&mut trial, &mut findings, |_| true);
            for spread in SPREADS {
                // A crossing at which the payoff is flat says nothing of those at which it is not.
                let is_open = |&group: &usize| {
                    let record = trial.record_of(group);
                    let is_known = record.crossings() > record.count(Kind::Flat);
                    groups[group].role == Role::Boundary && !is_known
                };
                let open: Vec<usize> = (0..groups.len()).filter(is_open).collect();
                trial.restart(&open, spread);
                trial.try_groups(open.clone(), false);
                let is_met = |&group: &usize| trial.record_of(group).crossings() > 0.0;
                let met: Vec<usize> = open.into_iter().filter(is_met).collect();
                met.iter().for_each(|&group| findings[group] = self.finding(&trial, group));
                self.measure(&mut trial, &mut findings, |group| spread < SPREADS[2] && met.contains(&group));
            }
            findings
        })
    }

    fn finding(&self, trial: &Trial<'_>, group: usize) -> Finding {
        let (record, watched) = (trial.record_of(group), trial.jumping_outputs(group));
        let jumps = |output: usize| watched[output..].iter().step_by(self.outputs()).any(|&jumps| jumps);
        let is_unsound =
            record.count(Kind::Growing) + record.count(Kind::Blocked) > POLE_SHARE * record.jumps();
        let is_unseen = record.crossings() + record.sighted == 0.0 && trial.radians[group] < LEAST_RADIANS;
        let edges = &self.pilot.edges().groups[group];
        let verdict = match watched.contains(&true) {
            _ if edges.role != Role::Boundary => Verdict::Harmless,
            true if is_unsound => Verdict::Unsmoothable,
            true => Verdict::Jump,
            false if is_unseen && !edges.step.is_equality() => Verdict::Undecided,
            false => Verdict::Harmless,
        };
        let (jumping, is_remote) = ((0..self.outputs()).map(jumps).collect(), trial.spread != 1.0);
        let per_crossing = if trial.spread == SPREADS[2] { 0.0 } else { f64::INFINITY };
        Finding { verdict, jumping, terms: Vec::new(), per_crossing, is_remote }
    }

    /// Measures the terms of the chosen groups that jump.
    fn measure(&self, trial: &mut Trial<'_>, findings: &mut [Finding], is_chosen: impl Fn(usize) -> bool) {
        let wanted =
            |(group, finding): &(usize, &mut Finding)| is_chosen(*group) && finding.verdict == Verdict::Jump;
        for (group, finding) in findings.iter_mut().enumerate().filter(wanted).take(MOST_MEASURED) {
            if let Some((terms, per_crossing)) = self.terms(trial, group) {
                (finding.terms, finding.per_crossing) = (terms, per_crossing);
            }
        }
    }

    fn terms(&self, trial: &mut Trial<'_>, group: usize) -> Option<(Vec<Vec<Estimate>>, f64)> {
        let inputs = self.pilot.differentiable();
        let slope_runner =
            SlopeRunner::new(trial.bound).ok().filter(|_| self.outputs() * inputs <= MOST_TERMS)?;
        let duties = trial.duties(|edge| self.edges()[edge].group == group);
        let step = trial.step_for(&duties);
        let (mut totals, mut jumps, mut radians) =
            (Totals::new(0, self.outputs(), slope_runner.sums()), 0, 0.0);
        for _ in 0..SEARCHES_PER_TERM {
            radians += trial.search(&duties, step, 256, Care::Usual) * STEPS as f64 * step;
            slope_runner.add(trial.workspace, None, |_| FRAC_2_PI.sqrt().recip(), &mut totals).ok()?;
            jumps += trial.workspace.found.counted();
            // The terms for a row of the Hessian are never printed, so their rough size is enough.
            if jumps >= if self.rows.is_some() { 1 } else { JUMPS_PER_TERM } {
                break;
            }
        }
        let mut prologue = slope_runner.prologue().ok()?;
        let of_output = |output| {
            let sums = prologue.sweep(totals.adjoints(output)).ok()?;
            let estimate =
                |lanes: [f64; 8]| Estimate::from_batches(lanes.map(|sum| sum * lanes.len() as f64 / radians));
            Some(sums[..inputs].iter().map(|sums| estimate(sums.0)).collect())
        };
        Some(((0..self.outputs()).map(of_output).collect::<Option<_>>()?, radians / jumps.max(1) as f64))
    }
}
