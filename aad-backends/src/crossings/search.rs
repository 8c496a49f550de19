//! Finds the crossings on some arcs: it runs the probe on a list of tries, and adds a try for each step with a lead.
//!
//! A crossing belongs to the first test that matters and changes in its closed bracket. So a boundary that is tested
//! several times counts once, and searches that own different tests never count the same crossing.

use aad_core::ir::Word;
use aad_core::jumps::Reading;
use bytemuck::cast_slice;

use super::arcs::Arcs;
use super::bracket::{MIDDLE, Points, STEPS, Try};
use super::sight::{Asked, Duty, GROUPS, Sight};
use super::{Bound, Crossings, has_term};
use crate::random::Generator;
use crate::vector::F64Vector;
use crate::vector::isa::VectorWork;
use crate::{Block, CallFailed, Compiled, Group, Sweep, Tape};

/// The most bytes that the tapes of one round take, unless one block needs more.
const ROUND_BYTES: usize = 2 << 20;
/// A search gives up after this many tries for each arc, and [`SPARE_TRIES`] more.
const TRIES_PER_ARC: usize = 1_000;
const SPARE_TRIES: usize = 50_000;
/// A change below this share of a value could be rounding.
const ROUNDING: f64 = 1e-12;

/// A point at which an arc crosses an edge that the search owns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    pub arc: u32,
    /// Its place among the edges.
    pub edge: usize,
    /// The ends of its bracket. The edge's position has a slope at the first.
    pub ends: [f64; 2],
    /// 1 if the position is higher at the first end, and otherwise -1.
    pub sign: f64,
    /// Whether the position rests on its step at the second end.
    pub rests: bool,
    pub kind: Kind,
}

/// What the watched outputs do at a crossing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// None of them changes at all.
    Flat,
    Continuous,
    Jump,
    /// One jumps, and by more in the bracket than around it, as at a pole.
    Growing,
    /// One jumps, but the edge has no position that passes through its step there, or a value is not finite.
    Blocked,
}

impl Kind {
    pub fn has_term(self) -> bool {
        matches!(self, Self::Jump | Self::Growing)
    }
}

/// The results of a search.
#[derive(Default)]
pub(super) struct Found {
    pub crossings: Vec<Crossing>,
    /// For each crossing and each watched output, its value at the first end less that at the second, if it jumps.
    pub jumps: Vec<f64>,
    /// About how many crossings the first tries showed.
    pub sighted: f64,
    pub tries: usize,
    /// Whether some tries were left out, because there were too many.
    pub gave_up: bool,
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
    pending: Vec<Try>,
    round: Vec<Try>,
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
            pending: Vec::new(),
            round: Vec::new(),
        }
    }

    /// The tries of the last round, which are its groups.
    pub fn round(&self) -> &[Try] {
        &self.round
    }

    /// One of the probe's outputs on a group of the last round.
    #[inline(always)]
    pub fn row<'a>(&'a self, of: &Crossings, output: usize, group: usize) -> &'a Points {
        let groups = of.probe.groups();
        &of.probe.output(&self.tapes[group / groups], output)[group % groups].0
    }
}

/// One search of a workspace's arcs.
pub(super) struct Search<'a> {
    pub bound: &'a Bound<'a>,
    /// One for each test.
    pub duties: &'a [Duty],
    /// The length of a step of each arc's first try.
    pub step: f64,
    /// Whether to go on from the first tries. Without that, the search only counts what they show.
    pub follows: bool,
    /// It sees the workspace after each round.
    pub after_round: Option<&'a mut dyn FnMut(&Workspace)>,
}

impl Search<'_> {
    /// Leaves its results in the workspace.
    pub fn run(self, workspace: &mut Workspace) -> Result<(), CallFailed> {
        self.bound.of.target.isa().with_vectors((self, workspace))
    }

    #[inline(always)]
    fn run_round<V: F64Vector>(&self, workspace: &mut Workspace) -> Result<(), CallFailed> {
        let Workspace { arcs, sight, tapes, draws, round, .. } = workspace;
        let (of, mut asked) = (self.bound.of, Asked::default());
        let (slots, groups) = (of.slots(), of.probe.groups());
        for (block, (tries, tape)) in round.chunks(groups).zip(tapes).enumerate() {
            for (group, rows) in draws.chunks_exact_mut(slots).enumerate() {
                // The lanes that are left over repeat a try, so that an op sees no draws from another search.
                let each = &tries[group.min(tries.len() - 1)];
                arcs.write_points(each.arc, &each.points, rows);
            }
            let uniforms = &self.bound.uniforms;
            of.probe.run(
                Sweep::Forward,
                &mut Block { uniforms, draws, draw_stride: slots, tape, sums: &mut [] },
            )?;
            let rows = &cast_slice(of.probe.outputs(tape))[of.watched() * of.probe.lanes() - 1..];
            sight.read::<V>(
                &of.circuit,
                rows,
                (block * groups, groups),
                tries.iter().any(|each| each.seeks_pairs),
            );
        }
        for (group, each) in round.iter().enumerate() {
            asked.steps.set_group(group, each.steps);
            asked.closed.set_group(group, u8::from(each.closes) << MIDDLE);
            asked.seek_pairs.set_group(group, if each.seeks_pairs { each.steps } else { 0 });
        }
        sight.deduce(&of.circuit, self.duties, asked);
        Ok(())
    }

    /// Closes or follows each step of a group that has a lead.
    #[inline(always)]
    fn follow(&self, workspace: &mut Workspace, group: usize) {
        let sight = &workspace.sight;
        let (leads, many) = (sight.leads[0].group(group), sight.leads[2].group(group));
        let pairs = sight.may_hide_pairs.group(group);
        let mut steps = leads | pairs;
        while steps != 0 {
            let step = steps.trailing_zeros() as usize;
            steps &= steps - 1;
            let (mut each, is_set) = (workspace.round[group], |bits: u8| bits >> step & 1 == 1);
            if each.closes && step == MIDDLE {
                let [one, two] =
                    workspace.sight.changes.map(|bits| bits.group(group) >> (MIDDLE - 1) & 0b111);
                if (one == 0b010 && two == 0) || each.is_fine() {
                    self.close(workspace, group, one != 0b010);
                    continue;
                }
                each = each.finer();
            }
            let test = workspace.sight.first_lead[group * Group::LANES + step] as usize;
            let (gaps, levels) =
                if is_set(leads) { self.gaps(workspace, test, group, step) } else { (None, 0.0) };
            if each.is_first() {
                workspace.found.sighted += levels;
            }
            if self.follows {
                // Among many leads, as on the dates of a barrier, the first is seldom the one that decides.
                let gaps = gaps.filter(|_| !(is_set(many) && each.seeks_pairs));
                workspace.pending.push(gaps.map_or_else(|| each.divide(step), |gaps| each.aim(step, &gaps)));
            }
        }
    }

    /// How far a test's position is from its step at each point, if it crosses just one, and how many it crosses.
    #[inline(always)]
    fn gaps(&self, workspace: &Workspace, test: usize, group: usize, step: usize) -> (Option<Points>, f64) {
        let of = self.bound.of;
        let positions = workspace.row(of, of.watched() + test, group);
        match of.circuit.tests[test].reading {
            Reading::Sign | Reading::Equality => (Some(*positions), 1.0),
            Reading::Flag | Reading::Integer => (None, 1.0),
            Reading::Floor => {
                let (from, to) = (positions[step].floor(), positions[step + 1].floor());
                let levels = (to - from).abs();
                ((levels == 1.0).then(|| positions.map(|position| position - from.max(to))), levels)
            }
        }
    }

    /// Notes the crossing in a closed bracket, if it is this search's. In a crowd, other crossings lie beside it.
    #[inline(always)]
    fn close(&self, workspace: &mut Workspace, group: usize, is_crowded: bool) {
        let of = self.bound.of;
        let test = workspace.sight.first_change[group * Group::LANES + MIDDLE] as usize;
        let Some(edge) = of.circuit.tests[test].edge.filter(|_| self.duties[test].is_owned) else { return };
        let positions = workspace.row(of, of.watched() + test, group);
        let gaps = self.gaps(workspace, test, group, MIDDLE).0.unwrap_or(*positions);
        let [first, beyond, second] = if gaps[MIDDLE] == 0.0 {
            [MIDDLE + 1, MIDDLE + 2, MIDDLE]
        } else {
            [MIDDLE, MIDDLE - 1, MIDDLE + 1]
        };
        // The slope beside the bracket says which side is higher even where the position passes through infinity.
        let sign = if gaps[beyond] > gaps[first] { 1.0 } else { -1.0 };
        let [inner, outer] = changes(&gaps);
        let passes = inner <= 0.6 * outer || inner >= 4.0 * outer;
        let traps: &[Word] = cast_slice(workspace.row(of, of.watched() + of.circuit.tests.len(), group));
        let mut is_blocked = !(passes && has_term(&of.edges()[edge])) || traps[first] | traps[second] != 0;

        let (mut moves, mut jumps, mut grows) = (false, false, false);
        for output in 0..of.watched() {
            let values = workspace.row(of, output, group);
            let [inner, outer] = changes(values);
            // A continuous output changes 33 times as much around the bracket as in it, and a root nearly 6 times.
            let stays = is_crowded || inner > 0.5 * outer || !(inner + outer).is_finite();
            let is_jump = stays && (inner > ROUNDING * values[first].abs() || !inner.is_finite());
            let jump = if is_jump { values[first] - values[second] } else { 0.0 };
            (moves, jumps) = (moves || outer != 0.0, jumps || is_jump);
            grows |= is_jump && inner > 1.1 * outer;
            is_blocked |= !jump.is_finite();
            workspace.found.jumps.push(jump);
        }
        let kind = match () {
            () if jumps && is_blocked => Kind::Blocked,
            () if grows => Kind::Growing,
            () if jumps => Kind::Jump,
            () if moves => Kind::Continuous,
            () => Kind::Flat,
        };
        let Try { arc, points, .. } = workspace.round[group];
        let (ends, rests) = ([points[first], points[second]], gaps[second] == 0.0);
        workspace.found.crossings.push(Crossing { arc, edge, ends, sign, rests, kind });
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
        (found.sighted, found.tries, found.gave_up) = (0.0, 0, false);
        pending.clear();
        let (first, count) = (Try::first(search.step), arcs.real.len());
        let (room, mut started) = (tapes.len() * search.bound.of.probe.groups(), 0);
        while started < count || !workspace.pending.is_empty() {
            let Workspace { found, pending, arcs, round, .. } = workspace;
            // New arcs wait until they are needed to fill a round, which keeps the list short and the draws in the cache.
            round.clear();
            round.extend(pending.drain(pending.len().saturating_sub(room)..));
            let new = &arcs.real[started..count.min(started + room - round.len())];
            round.extend(new.iter().map(|&arc| first.on(arc)));
            (started, found.tries) = (started + new.len(), found.tries + round.len());
            if found.tries > TRIES_PER_ARC * count + SPARE_TRIES {
                found.gave_up = true;
                break;
            }
            search.run_round::<V>(workspace)?;
            for group in 0..workspace.round.len() {
                search.follow(workspace, group);
            }
            if let Some(after_round) = &mut search.after_round {
                after_round(workspace);
            }
        }
        Ok(())
    }
}

/// How much some values change across a closed bracket, and across it and the step on either side.
#[inline(always)]
fn changes(values: &Points) -> [f64; 2] {
    const { assert!(MIDDLE + 2 <= STEPS) };
    [(values[MIDDLE + 1] - values[MIDDLE]).abs(), (values[MIDDLE + 2] - values[MIDDLE - 1]).abs()]
}
