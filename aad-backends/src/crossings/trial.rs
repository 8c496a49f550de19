//! The pilot's searches, which find out how often each edge is crossed and what the payoff does there.

use aad_core::jumps::Role;

use super::BoundCrossings;
use super::bracket::STEPS;
use super::closing::Kind;
use super::effort::Judgement;
use super::search::{Care, Search, Workspace};
use super::sight::Duty;
use crate::Group;

/// No run is likely to have it, so that the effort does not depend on the arcs that it is spent on.
const SEED: u64 = 0x70_69_6c_6f_74;
/// How much work a pilot may do, in the units of [`Costs`](super::costs::Costs).
const BUDGET: f64 = 1e9;
/// The longest step, in radians. A position is near enough to a parabola over three of these.
pub(super) const LONGEST_STEP: f64 = 0.3;
const SHORTEST_STEP: f64 = 1e-9;
/// How many crossings a step should hold on average. More would take longer to part than to scan.
const CROSSINGS_PER_STEP: f64 = 0.6;
/// The share of the crossings that may hide at one and a half times a step, and how often a step is shortened for that.
const HIDDEN: f64 = 0.006;
const SHORTENINGS: usize = 6;
/// A step that crowded crossings have already made this short is not tested for hidden ones.
const CROWDED_STEP: f64 = 0.02;
/// How many crossings, and how many radians of arcs, a group is tried on unless it has many copies.
const CROSSINGS: f64 = 200.0;
const RADIANS: f64 = 1_000.0;
/// The same for each copy, which finds the one trade in a book that has a jump.
const CROSSINGS_PER_COPY: f64 = 10.0;
const RADIANS_PER_COPY: f64 = 10.0;
/// The jumps of an output count if, over a radian, they add up to this share of its standard deviation.
const SMALLEST: f64 = 2e-5;
/// Where most crossings of ordinary draws have a jump, it is enough that each is this share.
const SMALLEST_REGULAR: f64 = 1e-6;

/// What the pilot has seen of one edge, or of several together.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    /// How many crossings were its own, of each [`Kind`].
    kinds: [f64; 5],
    /// In how many steps of first tries it was a lead.
    pub sighted: f64,
    /// How many of its crossings were steady.
    steady: f64,
    pub rests: bool,
    /// For each watched output, the sums of its jumps' sizes and of their squares. It is empty until there is one.
    pub sizes: Vec<[f64; 2]>,
}

impl Record {
    pub fn count(&self, kind: Kind) -> f64 {
        self.kinds[kind as usize]
    }

    pub fn crossings(&self) -> f64 {
        self.kinds.iter().sum()
    }

    pub fn jumps(&self) -> f64 {
        self.count(Kind::Jump) + self.count(Kind::Growing) + self.count(Kind::Blocked)
    }

    pub fn sum<'a>(records: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for record in records {
            sum.kinds = std::array::from_fn(|kind| sum.kinds[kind] + record.kinds[kind]);
            (sum.sighted, sum.steady) = (sum.sighted + record.sighted, sum.steady + record.steady);
            sum.rests |= record.rests;
            sum.add_sizes(record.sizes.iter().copied());
        }
        sum
    }

    fn add_sizes(&mut self, sizes: impl ExactSizeIterator<Item = [f64; 2]>) {
        self.sizes.resize(self.sizes.len().max(sizes.len()), [0.0; 2]);
        self.sizes.iter_mut().zip(sizes).for_each(|(sum, size)| *sum = [sum[0] + size[0], sum[1] + size[1]]);
    }
}

/// A pilot at one market.
pub(super) struct Trial<'a> {
    pub bound: &'a BoundCrossings<'a>,
    pub workspace: &'a mut Workspace,
    /// How many times as wide as usual the draws are.
    pub spread: f64,
    /// For each edge, what has been seen of it, and what is made of that so far.
    pub records: Vec<Record>,
    pub edges: Vec<Judgement>,
    /// For each group, how many radians of arcs have been searched for it.
    pub radians: Vec<f64>,
    /// The standard deviation of each watched output.
    deviations: Vec<f64>,
    arcs_made: u64,
    spent: f64,
    /// How many tries an arc of the last search took.
    tries_per_arc: f64,
    /// Whether the last search ended early, because a call failed or it gave up.
    has_failed: bool,
}

impl<'a> Trial<'a> {
    pub fn new(bound: &'a BoundCrossings<'a>, workspace: &'a mut Workspace) -> Self {
        let edges = bound.of.pilot.edges();
        Self {
            bound,
            workspace,
            spread: 1.0,
            records: vec![Record::default(); edges.all.len()],
            edges: vec![
                Judgement { class: None, breaks: true, is_steady: false, speed: 0.0 };
                edges.all.len()
            ],
            radians: vec![0.0; edges.groups.len()],
            deviations: vec![0.0; bound.of.watched()],
            arcs_made: 0,
            spent: 0.0,
            tries_per_arc: 0.0,
            has_failed: false,
        }
    }

    /// All that has been seen of a group.
    pub fn record_of(&self, group: usize) -> Record {
        Record::sum(self.bound.of.pilot.edges().groups[group].edges.iter().map(|&edge| &self.records[edge]))
    }

    /// For each watched output, whether it jumps at a group's edges by enough to count.
    pub fn jumping_outputs(&self, group: usize) -> Vec<bool> {
        let (record, radians) = (self.record_of(group), self.radians[group]);
        let size = |output: usize| record.sizes.get(output).map_or(0.0, |sizes| sizes[0]);
        let is_regular = self.spread == 1.0 && record.jumps() > 0.5 * record.crossings();
        let least = (SMALLEST * radians).min(if is_regular {
            SMALLEST_REGULAR * record.jumps()
        } else {
            f64::INFINITY
        });
        let counts = |(output, deviation): (usize, &f64)| size(output) > least * deviation;
        self.deviations.iter().enumerate().map(counts).collect()
    }

    /// Tries each group that draws move, and then those with many copies further.
    pub fn try_all(&mut self) {
        let groups = &self.bound.of.pilot.edges().groups;
        let is_drawn = |&group: &usize| matches!(groups[group].role, Role::Boundary | Role::Fixed);
        let all: Vec<usize> = (0..groups.len()).filter(is_drawn).collect();
        self.glance();
        self.try_groups(all.clone(), false);
        self.try_groups(
            all.into_iter().filter(|&group| groups[group].role == Role::Boundary).collect(),
            true,
        );
    }

    /// Lets loose brackets serve in each group that mostly jumps, and at most of whose crossings they would have.
    pub fn trust_steady_edges(&mut self) {
        for (number, group) in self.bound.of.pilot.edges().groups.iter().enumerate() {
            let record = self.record_of(number);
            let is_steady =
                record.steady > 0.7 * (record.crossings() - record.count(Kind::Flat)) && !record.rests;
            group.edges.iter().for_each(|&edge| self.edges[edge].is_steady = is_steady);
        }
    }

    /// Forgets the crossings of these groups, and goes on with draws of this spread.
    pub fn restart(&mut self, groups: &[usize], spread: f64) {
        self.spread = spread;
        for &group in groups {
            self.radians[group] = 0.0;
            let edges = &self.bound.of.pilot.edges().groups[group].edges;
            edges.iter().for_each(|&edge| self.records[edge] = Record::default());
        }
    }

    /// Searches for these groups together. Each drops out once it has been seen enough, and the steps then lengthen.
    pub fn try_groups(&mut self, mut open: Vec<usize>, by_copies: bool) {
        let of = self.bound.of;
        let groups = &of.pilot.edges().groups;
        let (start, allowed) = (self.spent, BUDGET / 2.0);
        // A large payoff gets fewer crossings, so that its frequent edges leave some of the budget to its rare ones.
        let affordable = (allowed / (16.0 * of.costs.each_try)).clamp(16.0, CROSSINGS);
        let mut step = None;
        for round in 0.. {
            let before = open.len();
            open.retain(|&group| {
                let (record, copies) = (self.record_of(group), groups[group].edges.len() as f64);
                let copies = if by_copies { copies } else { 0.0 };
                let wanted = affordable.max(CROSSINGS_PER_COPY * copies);
                let is_seen =
                    record.jumps() >= affordable || record.crossings().max(record.sighted / 8.0) >= wanted;
                !is_seen && self.radians[group] < RADIANS.max(RADIANS_PER_COPY * copies)
            });
            if open.is_empty() || (self.spent - start > allowed && (round > 2 || by_copies)) {
                return;
            }
            let mut is_open = vec![false; groups.len()];
            open.iter().for_each(|&group| is_open[group] = true);
            let duties = self.duties(|edge| is_open[of.edges()[edge].group]);
            let length = step.filter(|_| open.len() == before).unwrap_or_else(|| self.step_for(&duties));
            step = Some(length);
            let arcs = self.search(&duties, length, 64, Care::Usual);
            self.note_crossings();
            if self.has_failed {
                return;
            }
            open.iter().for_each(|&group| self.radians[group] += arcs * STEPS as f64 * length);
            if self.spread == 1.0 {
                self.judge_breaks(affordable);
            }
        }
    }

    /// Decides with which groups values are taken to jump. One with fewer than `enough` crossings of its own may share
    /// those of another, so it counts if any group jumps.
    fn judge_breaks(&mut self, enough: f64) {
        let of = self.bound.of;
        let groups = &of.pilot.edges().groups;
        let jumps: Vec<bool> = (0..groups.len())
            .map(|group| self.jumping_outputs(group)[..of.outputs()].contains(&true))
            .collect();
        let any_jumps = jumps.contains(&true);
        for (number, group) in groups.iter().enumerate() {
            let breaks = jumps[number] || (any_jumps && self.record_of(number).crossings() < enough);
            group.edges.iter().for_each(|&edge| self.edges[edge].breaks = breaks);
        }
    }

    pub fn duties(&self, is_owned: impl Fn(usize) -> bool) -> Vec<Duty> {
        super::effort::duties(self.bound.of, &self.edges, is_owned)
    }

    /// The longest step that holds few enough of the crossings that a search must find.
    pub fn step_for(&mut self, duties: &[Duty]) -> f64 {
        let mut step = LONGEST_STEP;
        loop {
            let steps = self.search(duties, step, 32, Care::Glance) * STEPS as f64;
            let crowding = self.workspace.found.sighted / steps / CROSSINGS_PER_STEP;
            if crowding <= 1.0 || step == SHORTEST_STEP {
                return step;
            }
            // A step shows one crossing even if it holds many, so a crowded one is shortened by more than it shows.
            step = (step / (crowding * crowding).clamp(1.5, 1e3)).max(SHORTEST_STEP);
        }
    }

    /// The longest step, up to this one, at which hardly a crossing hides from the search. Many do where a position has
    /// kinks close together, as a median has, or a narrow peak.
    pub fn safe_step(&mut self, duties: &[Duty], mut step: f64) -> f64 {
        if step <= CROWDED_STEP {
            return step;
        }
        for shortenings in 0..SHORTENINGS {
            // A longer step hides more, which lets a small sample show what this one hides.
            let (first_arc, tries_per_arc) = (self.arcs_made, self.tries_per_arc);
            let [usual, all] = [Care::Usual, Care::Thorough].map(|care| {
                (self.arcs_made, self.tries_per_arc) = (first_arc, tries_per_arc);
                self.search(duties, 1.5 * step, if shortenings == 0 { 192 } else { 512 }, care);
                self.workspace.found.counted() as f64
            });
            if all - usual <= HIDDEN * all {
                break;
            }
            // The share that hides grows with about the square of the step.
            step *= (HIDDEN * all / (all - usual)).sqrt().clamp(0.15, 0.75);
        }
        step
    }

    /// Searches as many new arcs as it can afford, in eights and up to this many, and says how many.
    pub fn search(&mut self, duties: &[Duty], step: f64, most_arcs: usize, care: Care) -> f64 {
        let Self { bound, workspace, records, .. } = self;
        let (of, tests) = (bound.of, &bound.of.circuit.tests);
        let tries = if care == Care::Glance { 8.0 } else { self.tries_per_arc.clamp(8.0, 16.0) };
        let affordable = (BUDGET / (8.0 * tries * of.costs.each_try)) as usize;
        let count = affordable.clamp(1, most_arcs).next_multiple_of(Group::LANES);
        let shape = (count, of.slots());
        workspace.arcs.generate(
            &mut workspace.generator,
            (SEED, self.arcs_made),
            shape,
            (bound.moments, self.spread),
        );
        let mut after_round = |workspace: &Workspace| {
            let mut first_steps = super::sight::Bits::default();
            let firsts = workspace.round.iter().filter(|(each, _)| each.is_first());
            firsts.for_each(|(each, lane)| first_steps.add(*lane, each.steps()));
            for (test, &[_, leads]) in
                tests.iter().zip(&workspace.sight.by_test).filter(|_| care != Care::Glance)
            {
                if let Some(edge) = test.edge {
                    records[edge].sighted += f64::from((leads & first_steps).count());
                }
            }
        };
        let search =
            Search { bound, duties, deviations: &self.deviations, step, care, pilot: Some(&mut after_round) };
        self.has_failed = search.run(workspace).is_err() || workspace.found.gave_up;
        let tries = workspace.found.tries();
        if care != Care::Glance {
            self.tries_per_arc = tries / count as f64;
        }
        self.arcs_made += count as u64;
        self.spent += tries * of.costs.each_try;
        count as f64
    }

    fn note_crossings(&mut self) {
        let found = &self.workspace.found;
        for (crossing, jumps) in found.crossings.iter().zip(found.jumps.chunks(self.bound.of.watched())) {
            let record = &mut self.records[crossing.edge];
            record.kinds[crossing.kind as usize] += 1.0;
            record.rests |= crossing.rests;
            record.steady += f64::from(crossing.is_steady && crossing.kind.is_counted());
            if !crossing.is_blurred && jumps.iter().any(|&jump| jump != 0.0) {
                // A jump that is not finite has no size to weigh, but it must count.
                let size = |jump: &f64| {
                    if jump.is_finite() { [jump.abs(), jump * jump] } else { [f64::INFINITY, 0.0] }
                };
                record.add_sizes(jumps.iter().map(size));
            }
        }
    }

    /// Measures the deviation of each output and the speed of each position on one round of long steps.
    fn glance(&mut self) {
        let of = self.bound.of;
        self.search(&self.duties(|_| false), LONGEST_STEP, 32, Care::Glance);
        if self.has_failed {
            return;
        }
        let rows = |output| self.workspace.readings(of).map(move |readings| readings.output(output));
        for (output, deviation) in self.deviations.iter_mut().enumerate() {
            *deviation = crate::pilot::deviation(rows(output).flatten().copied());
        }
        for (number, edge) in
            of.circuit.tests.iter().enumerate().filter_map(|(number, test)| Some((number, test.edge?)))
        {
            let moves =
                rows(of.watched() + number).flat_map(|row| row.windows(2).map(|pair| pair[1] - pair[0]));
            self.edges[edge].speed = crate::pilot::deviation(moves) / LONGEST_STEP;
        }
    }
}
