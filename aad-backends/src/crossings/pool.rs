//! The arcs that go with a run's paths, and their sums.
//!
//! A few arcs serve many paths, and a search is efficient only on many arcs at once. So some chunks carry a *pool* of
//! arcs that stands for the next rows of their column too, and the others carry none. The totals count the paths that
//! their pools stand for.
//!
//! Invariant: a pool depends on its chunk and the seed alone. So its sums join in the same tree as those of the paths,
//! with the same bits for any threads, waves and parts.

use std::f64::consts::FRAC_2_PI;

use aad_core::Error;

use super::Bound;
use super::bracket::STEPS;
use super::effort::Effort;
use super::search::{Kind, Search, Workspace};
use super::sight::Duty;
use super::slopes::Weigher;
use crate::executor::{CHUNK, COLUMNS, Source, Totals};
use crate::{CallFailed, Digest, EpilogueRun, Group};

/// The most rows that a pool stands for.
const MOST_ROWS: u64 = 32;
/// The most arcs in one search, and the most draws that they may take between them unless there are just eight.
const MOST_ARCS: usize = 1_024;
const MOST_DRAWS: usize = 1 << 16;
/// Arcs through supplied draws are short, so they get this many times the work.
const SUPPLIED_WORK: f64 = 4.0;
/// In this many rows every supplied path has an arc, since a short run has no time to save.
const SUPPLIED_IN_FULL: u64 = 4;

/// How many crossings of a group of edges a run has met.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// Those at which an output jumps, and which gave a term.
    pub jumps: f64,
    /// Those at which an output jumps, and for which no term could be found.
    pub blocked: f64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        *self = Self { jumps: self.jumps + other.jumps, blocked: self.blocked + other.blocked };
    }
}

/// Each group's tally in some totals.
pub(crate) fn tally_of(totals: &Totals) -> impl Iterator<Item = Tally> {
    totals.values()[1..].iter().map(|counts| Tally { jumps: counts.0[0], blocked: counts.0[1] })
}

/// The pools of one run.
pub(crate) struct Pools<'a> {
    pub bound: Bound<'a>,
    pub effort: &'a Effort,
    /// The work to spend, as a multiple of that of the paths.
    pub work: f64,
    pub source: Source<'a>,
    pub seed: u64,
    pub weights: Option<&'a [f64]>,
}

/// Those pools, ready to be summed.
pub(crate) struct Summer<'a> {
    of: &'a Pools<'a>,
    weigher: Weigher<'a>,
    /// The duties of each of the effort's classes.
    duties: Vec<Vec<Duty>>,
}

impl Pools<'_> {
    /// How many rows the pool of a chunk in this row stands for, if it has one. Pools grow with the run, so that a run
    /// of any length pays for few paths that it does not have.
    pub fn rows_of(&self, row: u64) -> Option<u64> {
        let most = if let Source::Supplied(_) = self.source { 1 } else { MOST_ROWS };
        let rows = (1 << (row / 4).max(1).ilog2()).min(most);
        row.is_multiple_of(rows).then_some(rows)
    }

    pub fn summer(&self) -> Result<Summer<'_>, Error> {
        let duties = (0..self.effort.classes.len()).map(|class| self.effort.duties(self.bound.of, class));
        Ok(Summer { of: self, weigher: Weigher::new(&self.bound)?, duties: duties.collect() })
    }

    pub fn differentiable(&self) -> usize {
        self.bound.of.pilot.differentiable()
    }

    /// How many reverse sweeps' sums the totals hold.
    pub fn sweeps(&self) -> usize {
        if self.weights.is_some() { 1 } else { self.bound.of.outputs() }
    }
}

impl Summer<'_> {
    /// The totals of no pool. Their first value counts paths, and one more for each group of edges holds its tally.
    pub fn empty(&self) -> Totals {
        Totals::new(1 + self.of.bound.of.pilot.edges().groups.len(), self.of.sweeps(), self.weigher.sums())
    }

    pub fn epilogue(&self) -> Result<EpilogueRun<'_>, Error> {
        self.weigher.epilogue()
    }

    /// The totals of a pool in this chunk that stands for so many rows. The run has `paths` paths.
    pub fn sum(&self, chunk: u64, rows: u64, paths: u64) -> Result<Totals, CallFailed> {
        let mut totals = self.empty();
        let in_lane = |lane: usize| match self.of.source {
            Source::Supplied(_) => (paths - chunk * CHUNK).min(CHUNK).saturating_sub(lane as u64).div_ceil(8),
            _ => rows * CHUNK / Group::LANES as u64,
        };
        totals.values_mut()[0] = Group(std::array::from_fn(|lane| in_lane(lane) as f64));
        self.of.bound.of.with_workspace(|workspace| {
            (0..self.duties.len())
                .try_for_each(|class| self.add(workspace, class, [chunk, rows, paths], &mut totals))
        })?;
        Ok(totals)
    }

    /// Adds one class's share of a pool.
    fn add(
        &self,
        workspace: &mut Workspace,
        number: usize,
        [chunk, rows, paths]: [u64; 3],
        totals: &mut Totals,
    ) -> Result<(), CallFailed> {
        let Pools { bound, effort, work, source, seed, weights } = self.of;
        let (of, class) = (bound.of, &effort.classes[number]);
        let lanes = Group::LANES as u64;
        // Each class and each order has draws of its own, which no run's paths have.
        let seed = Digest::default().words([*seed, number as u64, u64::from(of.rows.is_some()), chunk]).0;
        let wanted = |work: f64| ((work * class.arcs_per_path * CHUNK as f64) as u64).div_ceil(lanes).max(1);
        let (groups, of_paths) = match source {
            Source::Supplied(_) => {
                let of_paths = (paths - chunk * CHUNK).min(CHUNK).div_ceil(lanes);
                let is_full = chunk / COLUMNS < SUPPLIED_IN_FULL;
                (if is_full { of_paths } else { wanted(SUPPLIED_WORK * work).min(of_paths) }, of_paths)
            }
            _ => (wanted(rows as f64 * work), rows * CHUNK / lanes),
        };
        let step =
            if bound.moments.is_some() { class.step.min(super::effort::SUPPLIED_STEP) } else { class.step };
        let scale = of_paths as f64 / groups as f64 / (STEPS as f64 * step * FRAC_2_PI.sqrt());

        let most = (MOST_DRAWS / of.slots()).clamp(Group::LANES, MOST_ARCS) as u64 / lanes;
        let each = groups.div_ceil(groups.div_ceil(most));
        for first in (0..groups).step_by(each as usize) {
            let count = each.min(groups - first);
            let Workspace { arcs, generator, .. } = workspace;
            arcs.generate(
                generator,
                (seed, first * lanes),
                ((count * lanes) as usize, of.slots()),
                (bound.moments, 1.0),
            );
            if let Source::Supplied(draws) = source {
                // The groups start at a random one, so that each path is as likely to be taken even if they are sorted.
                let start =
                    |group| chunk * CHUNK + (seed % of_paths + group * of_paths / groups) % of_paths * lanes;
                arcs.pass_through(draws, &(first..first + count).map(start).collect::<Vec<_>>(), paths);
            }
            Search { bound, duties: &self.duties[number], step, follows: true, after_round: None }
                .run(workspace)?;
            self.weigher.add(workspace, (*weights, scale), totals)?;

            let tallies = &mut totals.values_mut()[1..];
            for crossing in &workspace.found.crossings {
                let counts = &mut tallies[of.edges()[crossing.edge].group].0;
                counts[0] += f64::from(crossing.kind.has_term());
                counts[1] += f64::from(crossing.kind == Kind::Blocked);
            }
            if workspace.found.gave_up {
                let owned =
                    of.edges().iter().zip(&effort.owners).filter(|(_, owner)| **owner == Some(number));
                owned.for_each(|(edge, _)| tallies[edge.group].0[1] += workspace.found.tries as f64);
            }
        }
        Ok(())
    }
}
