//! Finds the crossings on some arcs: it runs the probe on a list of tries, and adds a try for each step with a lead.
//!
//! A crossing belongs to the first test that matters and changes in its closed bracket. So a boundary that is tested
//! several times counts once, and searches that own different tests never count the same crossing.

use bytemuck::cast_slice;

use super::arcs::Arcs;
use super::bracket::{MIDDLE, Try};
use super::closing::{Crossing, Readings};
use super::sight::{Asked, Bits, Duty, GROUPS, Sight};
use super::{Bound, Crossings};
use crate::random::Generator;
use crate::vector::F64Vector;
use crate::vector::isa::VectorWork;
use crate::{Block, CallFailed, Compiled, Group, Sweep, Tape};

/// The most bytes that the tapes of one round take, unless one block needs more.
const ROUND_BYTES: usize = 1 << 19;
/// A search gives up after this many tries for each arc, and [`SPARE_TRIES`] more.
const TRIES_PER_ARC: usize = 1_000;
const SPARE_TRIES: usize = 50_000;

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

    /// The probe's outputs on a group of the last round.
    pub fn readings<'a>(&'a self, of: &'a Crossings, group: usize) -> Readings<'a> {
        let stride = of.probe.groups();
        let rows = &of.probe.outputs(&self.tapes[group / stride])[group % stride..];
        Readings { of, each: &self.round[group], rows, stride }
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
                tries.iter().any(|each| each.seeks_pairs || each.extends != 0),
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

    /// Closes or follows each step of the last round that has a lead.
    #[inline(always)]
    fn follow_all(&self, workspace: &mut Workspace) {
        let Workspace { found, sight, tapes, pending, round, .. } = workspace;
        let (of, stride) = (self.bound.of, self.bound.of.probe.groups());
        for (block, (tries, tape)) in round.chunks(stride).zip(&*tapes).enumerate() {
            let rows = of.probe.outputs(tape);
            for (place, each) in tries.iter().enumerate() {
                let group = block * stride + place;
                let mut steps = sight.leads[0].group(group) | sight.may_hide_pairs.group(group);
                while steps != 0 {
                    let (readings, step) =
                        (Readings { of, each, rows: &rows[place..], stride }, steps.trailing_zeros());
                    if let Some(next) = self.follow(readings, sight, [group, step as usize], found) {
                        pending.push(next);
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
        [group, step]: [usize; 2],
        found: &mut Found,
    ) -> Option<Try> {
        let (mut each, lane) = (*readings.each, group * Group::LANES + step);
        let is_set = |bits: &Bits| bits.group(group) >> step & 1 == 1;
        // Bit 1 is this step's.
        let around = |bits: &Bits| (u16::from(bits.group(group)) << 1 >> step) & 0b111;
        let owned = |test: usize| {
            Some((test, readings.of.circuit.tests[test].edge.filter(|_| self.duties[test].is_owned)?))
        };
        let is_alone = around(&sight.changes[0]) == 0b010;
        if each.closes && step == MIDDLE {
            if (is_alone && !is_set(&sight.changes[1])) || each.is_fine() {
                let crossing =
                    readings.close(owned(sight.first_change[lane] as usize)?, !is_alone, &mut found.jumps);
                found.crossings.push(crossing);
                return None;
            }
            each = each.finer();
        }
        if !is_set(&sight.leads[0]) {
            return self.follows.then_some(each.divide(step));
        }
        let test = sight.first_lead[lane] as usize;
        let ((gaps, levels), is_steady) = (readings.gaps(test, step), self.duties[test].is_steady);
        if each.is_first() {
            found.sighted += levels;
        }
        if each.extends >> step & 1 == 1 && is_alone && !is_set(&sight.rivals[1]) && gaps.is_some() {
            let owned = owned(test)?;
            if is_steady && let Some(crossing) = readings.extend(owned, step, &mut found.jumps) {
                found.crossings.push(crossing);
                return None;
            }
        }
        match gaps {
            _ if !self.follows => None,
            // Among many leads, as on the dates of a barrier, the first is seldom the one that decides.
            Some(gaps) if !(is_set(&sight.leads[2]) && each.seeks_pairs) => {
                Some(each.aim(step, &gaps, is_steady))
            }
            _ => Some(each.divide(step)),
        }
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
            search.follow_all(workspace);
            if let Some(after_round) = &mut search.after_round {
                after_round(workspace);
            }
        }
        Ok(())
    }
}
