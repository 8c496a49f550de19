//! Finds the crossings on some arcs: it runs the probe on a list of tries, and adds a try for each step with a lead.
//!
//! A crossing belongs to the first test that matters and changes in its closed bracket. So a boundary that is tested
//! several times counts once, and searches that own different tests never count the same crossing.

use bytemuck::cast_slice;

use super::arcs::Arcs;
use super::bracket::{MIDDLE, STEPS, Shape, Try};
use super::closing::{Crossing, Readings};
use super::sight::{Asked, Bits, Duty, GROUPS, Sight};
use super::{BoundCrossings, Crossings};
use crate::random::Generator;
use crate::vector::F64Vector;
use crate::vector::isa::VectorWork;
use crate::{Block, CallFailed, Compiled, Group, Normals, Sweep, Tape};

/// The most bytes that the tapes of one round take, unless one block needs more.
const ROUND_BYTES: usize = 1 << 23;
/// A search gives up after this many points for each arc, and [`SPARE_POINTS`] more.
const POINTS_PER_ARC: usize = 8_000;
const SPARE_POINTS: usize = 400_000;
/// A position that moves across a bracket this many times as fast as beside it has jumped there.
const STRAIGHT: f64 = 20.0;
/// How many lanes the smaller tries take.
const HALF: usize = Group::LANES / 2;

/// The results of a search.
#[derive(Default)]
pub(super) struct Found {
    pub crossings: Vec<Crossing>,
    /// For each crossing and each watched output, its value at the first end less that at the second, if it jumps.
    pub jumps: Vec<f64>,
    /// About how many crossings the first tries showed.
    pub sighted: f64,
    /// At how many of the crossings the jump also changed the outcome of a later test.
    pub carrying: usize,
    /// How many points were tried.
    pub points: usize,
    /// Whether some tries were left out, because there were too many.
    pub gave_up: bool,
}

impl Found {
    /// How many of the crossings have a jump that can be counted.
    pub fn counted(&self) -> usize {
        self.crossings.iter().filter(|crossing| crossing.kind.is_counted()).count()
    }

    /// The work that the search took, in tries of eight points.
    pub fn tries(&self) -> f64 {
        self.points as f64 / Group::LANES as f64
    }
}

/// What one thread needs for a search.
pub(super) struct Workspace {
    pub generator: Generator,
    pub arcs: Arcs,
    pub found: Found,
    pub sight: Sight,
    /// The tapes and the draws for the program of the slopes, which are made on first use.
    pub for_slopes: Vec<(Tape, Vec<Group>)>,
    tapes: Vec<Tape>,
    draws: Vec<Group>,
    /// The tries that wait, of four points and of eight.
    pending: [Vec<Try>; 2],
    /// The tries of the last round, each with its first lane.
    pub round: Vec<(Try, usize)>,
}

/// How many of the probe's blocks one round runs.
pub(super) fn blocks_per_round(probe: &Compiled) -> usize {
    let bytes = probe.program().sizes.rows * probe.lanes() * size_of::<f64>();
    (ROUND_BYTES / bytes).clamp(1, GROUPS / probe.groups())
}

impl Workspace {
    pub fn new(of: &Crossings) -> Self {
        Self {
            generator: Generator::new(of.target.isa()),
            arcs: Arcs::default(),
            found: Found::default(),
            sight: Sight::new(&of.circuit),
            for_slopes: Vec::new(),
            tapes: (0..blocks_per_round(&of.probe)).map(|_| of.probe.tape()).collect(),
            draws: vec![Group::default(); of.probe.groups() * of.slots()],
            pending: Default::default(),
            round: Vec::new(),
        }
    }

    /// The probe's outputs on each try of the last round.
    pub fn readings<'a>(&'a self, of: &'a Crossings) -> impl Iterator<Item = Readings<'a>> + Clone {
        let stride = of.probe.lanes();
        self.round.iter().map(move |(each, lane)| {
            let rows = &cast_slice(of.probe.outputs(&self.tapes[lane / stride]))[lane % stride..];
            Readings { of, each, rows, stride }
        })
    }
}

/// How far a search goes on from the first scan of each arc.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    /// It only counts what those show.
    Glance,
    Usual,
    /// It scans each of their steps again, to find what the usual search would miss.
    Thorough,
}

/// One search of a workspace's arcs.
pub(super) struct Search<'a> {
    pub bound: &'a BoundCrossings<'a>,
    /// One for each test.
    pub duties: &'a [Duty],
    /// For each watched output, its standard deviation. It is empty if those are not known.
    pub deviations: &'a [f64],
    /// The length of a step of each arc's first try.
    pub step: f64,
    pub care: Care,
    /// What a pilot does with the workspace after each round. A run has none.
    pub pilot: Option<&'a mut dyn FnMut(&Workspace)>,
}

impl Search<'_> {
    /// Leaves its results in the workspace.
    pub fn run(self, workspace: &mut Workspace) -> Result<(), CallFailed> {
        self.bound.of.target.isa().with_vectors((self, workspace))
    }

    /// Runs the probe on a round, which takes so many lanes.
    #[inline(always)]
    fn run_round<V: F64Vector>(&self, workspace: &mut Workspace, used: usize) -> Result<(), CallFailed> {
        let Workspace { arcs, sight, tapes, draws, round, .. } = workspace;
        let (of, uniforms, mut asked) = (self.bound.of, &self.bound.uniforms, Asked::default());
        let mut halves = [(0, &[][..]); 2 * GROUPS];
        for (each, lane) in &*round {
            for (half, points) in each.points().chunks_exact(HALF).enumerate() {
                halves[lane / HALF + half] = (each.arc, points);
            }
            asked.steps.add(*lane, each.steps());
            match each.shape {
                Shape::Scan => asked.seek_pairs.add(*lane, each.steps()),
                Shape::Loose | Shape::Closed => asked.brackets.add(*lane, 1 << MIDDLE),
                Shape::Tight => {}
            }
        }
        // The lanes that are left over repeat a try, so that an op sees no draws from another search.
        let half = |index: usize| if halves[index].1.is_empty() { halves[0] } else { halves[index] };
        let (slots, groups, lanes) = (of.slots(), of.probe.groups(), of.probe.lanes());
        for (first, tape) in (0..used.div_ceil(Group::LANES)).step_by(groups).zip(tapes) {
            for (group, rows) in (first..).zip(draws.chunks_exact_mut(slots)) {
                arcs.write_halves::<V>([half(2 * group), half(2 * group + 1)], rows);
            }
            of.probe.run(
                Sweep::Forward,
                &mut Block { uniforms, normals: Normals::ready(draws, slots), tape, sums: &mut [] },
            )?;
            let rows = &cast_slice(of.probe.outputs(tape))[of.watched() * lanes - 1..];
            let has_scans =
                (first..first + groups).any(|group| asked.seek_pairs.at(group * Group::LANES) != 0);
            sight.read::<V>(&of.circuit, rows, (first, groups), has_scans);
        }
        sight.deduce(&of.circuit, self.duties, asked);
        Ok(())
    }

    /// Closes or follows each step of the last round that has a lead.
    #[inline(always)]
    fn follow_all(&self, workspace: &mut Workspace) {
        let Workspace { found, sight, tapes, pending, round, .. } = workspace;
        let (of, stride) = (self.bound.of, self.bound.of.probe.lanes());
        let (wanted, mut round) = (sight.leads[0] | sight.may_hide_pairs, round.iter().peekable());
        for (first, tape) in (0..).step_by(stride).zip(&*tapes) {
            let rows: &[f64] = cast_slice(of.probe.outputs(tape));
            while let Some((each, lane)) = round.next_if(|(_, lane)| *lane < first + stride) {
                let readings = Readings { of, each, rows: &rows[lane - first..], stride };
                if self.care == Care::Thorough && each.is_first() {
                    pending[1].extend((0..STEPS).map(|step| each.divide(step)));
                    continue;
                }
                let mut steps = wanted.at(*lane) & each.steps();
                while steps != 0 {
                    if let Some(next) =
                        self.follow(readings, sight, [*lane, steps.trailing_zeros() as usize], found)
                        && self.care != Care::Glance
                    {
                        pending[next.points().len() / Group::LANES].push(next);
                    }
                    steps &= steps - 1;
                }
            }
        }
    }

    /// Notes the crossing in a step, if that can be read and is this search's, or else gives the next try for it.
    #[inline(always)]
    fn follow(
        &self,
        readings: Readings<'_>,
        sight: &Sight,
        [lane, step]: [usize; 2],
        found: &mut Found,
    ) -> Option<Try> {
        let (mut each, tests) = (*readings.each, &readings.of.circuit.tests);
        let is_set = |bits: &Bits| bits.at(lane) >> step & 1 == 1;
        if step == MIDDLE && matches!(each.shape, Shape::Loose | Shape::Closed) {
            let test = sight.first_change[lane + step] as usize;
            let is_crowded = [0, 2].map(|side| sight.changes[0].at(lane) >> side & 1 == 1);
            let jumps = |test: usize| !(0.0..=STRAIGHT).contains(&readings.speed_up(test, [true; 2]));
            // Near the tip of a parabola, the position's slope changes too much across a loose bracket.
            let grazes = || readings.speed_up(test, is_crowded.map(|side| !side)) < 2.0 / STRAIGHT;
            // A later test whose position jumps here was carried across by this crossing, and has none of its own.
            let crosses_too = |later: usize| is_set(&sight.by_test[later][0]) && !jumps(later);
            let has_rival = is_set(&sight.changes[1])
                && (is_set(&sight.unbroken[1]) || (test + 1..tests.len()).any(crosses_too));
            let is_clear = match each.shape {
                Shape::Loose => !has_rival && self.duties[test].is_steady && !jumps(test) && !grazes(),
                _ => each.is_fine || !(has_rival || is_crowded.contains(&true)),
            };
            if is_clear {
                let edge = tests[test].edge.filter(|_| self.duties[test].is_owned)?;
                // A pilot must be sure of each jump, and so must a run at an edge where the pilot saw none.
                let is_doubted = self.pilot.is_some() || !self.duties[test].breaks;
                if let Some(crossing) =
                    readings.close((test, edge), (is_crowded, is_doubted), self.deviations, &mut found.jumps)
                {
                    found.crossings.push(crossing);
                    found.carrying += usize::from(is_set(&sight.changes[1]) && !has_rival);
                    return None;
                }
            }
            each.is_fine |= each.shape == Shape::Closed;
        }
        if !is_set(&sight.leads[0]) {
            return Some(each.divide(step));
        }
        let test = sight.first_lead[lane + step] as usize;
        let (level, levels) = readings.level(test, step);
        found.sighted += if each.is_first() { levels } else { 0.0 };
        // Among many leads, as on the dates of a barrier, the first is seldom the one that decides.
        let is_tangled = each.shape == Shape::Scan && is_set(&(sight.leads[2] | sight.may_hide_pairs));
        Some(match level.filter(|_| !is_tangled) {
            Some(level) => {
                each.aim(step, |point| readings.positions(test)[point] - level, self.duties[test].is_steady)
            }
            None => each.divide(step),
        })
    }
}

impl VectorWork for (Search<'_>, &mut Workspace) {
    type Output = Result<(), CallFailed>;

    #[inline(always)]
    fn run<V: F64Vector>(self) -> Self::Output {
        let (mut search, workspace) = self;
        let Workspace { found, pending, arcs, tapes, .. } = workspace;
        found.crossings.clear();
        found.jumps.clear();
        (found.sighted, found.carrying, found.points, found.gave_up) = (0.0, 0, 0, false);
        pending.iter_mut().for_each(Vec::clear);
        let (first, count) = (Try::first(search.step), arcs.real.len());
        let (room, mut unstarted) = (tapes.len() * search.bound.of.probe.lanes(), 0..count);
        loop {
            let Workspace { found, pending: [small, large], arcs, round, .. } = workspace;
            if small.is_empty() && large.is_empty() && unstarted.is_empty() {
                return Ok(());
            }
            round.clear();
            round.extend(small.drain(small.len().saturating_sub(room / HALF)..).zip((0..).step_by(HALF)));
            // New arcs wait until they are needed to fill a round, which keeps the lists short and the draws in the cache.
            let lanes = ((HALF * round.len()).next_multiple_of(Group::LANES)..room).step_by(Group::LANES);
            let next =
                |lane| Some((large.pop().or_else(|| Some(first.on(arcs.real[unstarted.next()?])))?, lane));
            round.extend(lanes.map_while(next));
            let used = round.last().map_or(0, |(each, lane)| lane + each.points().len());
            found.points += used;
            if found.points > POINTS_PER_ARC * count + SPARE_POINTS {
                found.gave_up = true;
                return Ok(());
            }
            search.run_round::<V>(workspace, used)?;
            search.follow_all(workspace);
            if let Some(after_round) = &mut search.pilot {
                after_round(workspace);
            }
        }
    }
}
