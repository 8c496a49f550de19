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

use super::BoundCrossings;
use super::bracket::STEPS;
use super::closing::Kind;
use super::effort::{Class, Effort, SUPPLIED_STEP};
use super::search::{Care, Search, Workspace};
use super::sight::Duty;
use super::slopes::SlopeRunner;
use crate::executor::{CHUNK, COLUMNS, Source, Totals};
use crate::random::Sobol;
use crate::{CallFailed, Digest, Group, PrologueRun};

const LANES: u64 = Group::LANES as u64;
/// The most rows that a pool stands for.
const MOST_ROWS: u64 = 32;
/// How many arcs a pool should have. A large payoff gets only as many as [`POOL_WORK`] can scan, down to a quarter of
/// these, so that short runs stay short.
const POOL_ARCS: f64 = 128.0;
const POOL_WORK: f64 = 2e6;
/// The most arcs in one search, and the most draws that they may take between them unless there are just eight.
const MOST_ARCS: usize = 1_024;
const MOST_DRAWS: usize = 1 << 15;
/// In more dimensions than this, Sobol points do little for a search.
const MOST_SOBOL_SLOTS: usize = 64;
/// Arcs through supplied draws are short, so they get this many times the work.
const SUPPLIED_WORK: f64 = 4.0;
/// In this many rows every supplied path has an arc, since a short run has no time to save. A class with fewer arcs
/// for each path than [`LEAST_IN_FULL`] would cost too much even then.
const SUPPLIED_IN_FULL: u64 = 4;
const LEAST_IN_FULL: f64 = 0.01;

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
    pub bound: BoundCrossings<'a>,
    pub effort: &'a Effort,
    /// The work to spend, as a multiple of that of the paths.
    pub work: f64,
    pub source: Source<'a>,
    pub seed: u64,
    pub weights: Option<&'a [f64]>,
    /// The points for the arcs of a run on Sobol points.
    pub sobol: Option<Sobol>,
}

/// A run's pools, with the programs and the duties that searching them takes.
pub(crate) struct PoolRunner<'a> {
    of: &'a Pools<'a>,
    slope_runner: SlopeRunner<'a>,
    /// The duties of each of the effort's classes.
    duties: Vec<Vec<Duty>>,
}

/// The arcs of one class in one pool.
#[derive(Clone, Copy)]
struct Share {
    chunk: u64,
    /// How many paths the pool stands for.
    paths: u64,
    class: usize,
    /// How many groups of eight arcs there are.
    groups: u64,
    step: f64,
}

impl Pools<'_> {
    /// How many rows a pool stands for. The chunks in every row that is a multiple of this carry one.
    pub fn rows(&self) -> u64 {
        let per_row = self.work
            * CHUNK as f64
            * self.effort.classes.iter().map(|class| class.arcs_per_path).sum::<f64>();
        let arcs = (POOL_WORK / self.bound.of.costs.each_try).clamp(POOL_ARCS / 4.0, POOL_ARCS);
        let most = if let Source::Supplied(_) = self.source { 1 } else { MOST_ROWS };
        ((arcs / per_row) as u64).clamp(1, most).next_power_of_two()
    }

    /// The points for the arcs, if the run has this many paths of Sobol points, in few enough dimensions to gain by it.
    pub fn sobol_for(&self, paths: u64) -> Option<Sobol> {
        let Source::Sobol(own) = self.source else { return None };
        let most =
            self.effort.classes.iter().map(|class| class.groups(self.work, self.rows() * CHUNK)).max()?;
        let arcs = paths.div_ceil(self.rows() * CHUNK * COLUMNS) * COLUMNS * most * LANES;
        let seed = Digest::default().words([self.seed, u64::from(self.bound.of.rows.is_some())]).0;
        let points = || Sobol::new(seed, 2 * own.slots(), 2 * own.bridge().factors(), arcs).ok();
        (own.slots() <= MOST_SOBOL_SLOTS).then(points)?
    }

    pub fn runner(&self) -> Result<PoolRunner<'_>, Error> {
        let duties = (0..self.effort.classes.len()).map(|class| self.effort.duties(self.bound.of, class));
        Ok(PoolRunner { of: self, slope_runner: SlopeRunner::new(&self.bound)?, duties: duties.collect() })
    }

    pub fn differentiable(&self) -> usize {
        self.bound.of.pilot.differentiable()
    }

    /// How many reverse sweeps' sums the totals hold.
    pub fn sweeps(&self) -> usize {
        if self.weights.is_some() { 1 } else { self.bound.of.outputs() }
    }
}

impl PoolRunner<'_> {
    /// The totals of no pool. Their first value counts paths, and one more for each group of edges holds its tally.
    pub fn empty(&self) -> Totals {
        Totals::new(
            1 + self.of.bound.of.pilot.edges().groups.len(),
            self.of.sweeps(),
            self.slope_runner.sums(),
        )
    }

    pub fn prologue(&self) -> Result<PrologueRun<'_>, Error> {
        self.slope_runner.prologue()
    }

    /// The totals of a pool in this chunk that stands for so many rows. The run has `paths` paths.
    pub fn sum(&self, chunk: u64, rows: u64, paths: u64) -> Result<Totals, CallFailed> {
        let Pools { bound, effort, work, source, .. } = self.of;
        let paths =
            if let Source::Supplied(_) = source { (paths - chunk * CHUNK).min(CHUNK) } else { rows * CHUNK };
        let mut totals = self.empty();
        let in_lane = |lane: usize| paths.saturating_sub(lane as u64).div_ceil(LANES) as f64;
        totals.values_mut()[0] = Group(std::array::from_fn(in_lane));

        let of_paths = paths.div_ceil(LANES);
        let share = |class: &Class| {
            let wanted = |work: f64| class.groups(work, paths);
            match source {
                Source::Supplied(_) => {
                    let is_full = chunk / COLUMNS < SUPPLIED_IN_FULL && class.arcs_per_path > LEAST_IN_FULL;
                    let groups = if is_full { of_paths } else { wanted(SUPPLIED_WORK * work).min(of_paths) };
                    (groups, class.step.min(SUPPLIED_STEP))
                }
                _ => (wanted(*work), class.step),
            }
        };
        let shares: Vec<(u64, f64)> = effort.classes.iter().map(share).collect();
        // An edge is searched for on the arcs of its own class and of all later ones.
        let radians = |first: usize| {
            shares[first..].iter().map(|&(groups, step)| (groups * STEPS as u64) as f64 * step).sum::<f64>()
        };
        let scales: Vec<f64> =
            (0..shares.len()).map(|class| of_paths as f64 / (radians(class) * FRAC_2_PI.sqrt())).collect();
        bound.of.with_workspace(|workspace| {
            shares.iter().enumerate().try_for_each(|(class, &(groups, step))| {
                self.add(workspace, Share { chunk, paths, class, groups, step }, &scales, &mut totals)
            })
        })?;
        Ok(totals)
    }

    /// Adds one class's share of a pool. `scales` has the weight of a crossing for each tier.
    fn add(
        &self,
        workspace: &mut Workspace,
        share: Share,
        scales: &[f64],
        totals: &mut Totals,
    ) -> Result<(), CallFailed> {
        let (Pools { bound, effort, source, seed, weights, .. }, Share { chunk, paths, class, groups, step }) =
            (self.of, share);
        let of = bound.of;
        // Each class and each order has draws of its own, which no run's paths have.
        let seed = Digest::default().words([*seed, class as u64, u64::from(of.rows.is_some()), chunk]).0;
        let most = (MOST_DRAWS / of.slots()).clamp(Group::LANES, MOST_ARCS) as u64 / LANES;
        let each = groups.div_ceil(groups.div_ceil(most));
        for first in (0..groups).step_by(each as usize) {
            let (Workspace { arcs, generator, .. }, count) = (&mut *workspace, each.min(groups - first));
            let shape = ((count * LANES) as usize, of.slots());
            arcs.generate(generator, (seed, first * LANES), shape, (bound.moments, 1.0));
            if let Some(sobol) = &self.of.sobol {
                // Every second column has the same scramblings, so their pools take turns along the sequence.
                let pool = chunk / COLUMNS / self.of.rows() * (COLUMNS / 2) + chunk % COLUMNS / 2;
                arcs.take_from(sobol, generator, [pool * groups + first, chunk % 2]);
            }
            if let Source::Supplied(draws) = source {
                // The groups start at a random one, so that each path is as likely to be taken even if they are sorted.
                let (start, all) = (chunk * CHUNK, paths.div_ceil(LANES));
                let firsts = (first..first + count)
                    .map(|group| start + (seed % all + group * all / groups) % all * LANES);
                arcs.pass_through(draws, &firsts.collect::<Vec<_>>(), start + paths);
            }
            Search {
                bound,
                duties: &self.duties[class],
                deviations: &[],
                step,
                care: Care::Usual,
                pilot: None,
            }
            .run(workspace)?;
            let scale = |edge: usize| effort.edges[edge].class.map_or(0.0, |class| scales[class]);
            self.slope_runner.add(workspace, *weights, scale, totals)?;

            let tallies = &mut totals.values_mut()[1..];
            for crossing in &workspace.found.crossings {
                let counts = &mut tallies[of.edges()[crossing.edge].group].0;
                counts[0] += f64::from(crossing.kind.is_counted());
                counts[1] += f64::from(crossing.kind == Kind::Blocked);
            }
            if workspace.found.gave_up {
                let own =
                    of.edges().iter().zip(&effort.edges).filter(|(_, judged)| judged.is_sought_by(class));
                own.for_each(|(edge, _)| tallies[edge.group].0[1] += workspace.found.points as f64);
            }
        }
        Ok(())
    }
}
