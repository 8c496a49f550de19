//! Tells jumps from kinks.
//!
//! Forcing a comparison the other way moves the payoff at both. But as a bracket around the boundary shrinks,
//! the payoff's gap across it shrinks too at a kink, and at a jump it stays.

use aad_core::ir::Word;
use aad_core::jumps::{Role, Step};

use super::crossing::{Crossing, Gaps, Line, Probe, cross, distance, probe};
use super::machine::LANES;
use super::relevance::Relevance;
use super::sample::Sample;
use super::{Pilot, deviation};

/// The standard deviation of the draws in each round. A later round takes only what is still undecided.
const SPREADS: [f64; 3] = [1.0, 2.5, 6.0];
/// How many unrolled copies of one group are followed.
const MOST_COPIES: usize = 256;
/// How many lines a group gets at least, if the budget allows.
const LINES: usize = 16;
/// A small graph gets up to this many, which find a jump that is a kink on all but a few paths.
const MOST_LINES: usize = 256;
/// How many paths are tried for each line that is wanted.
const TRIES_PER_LINE: usize = 8;
/// A gap below this share of the payoff's standard deviation is no jump.
const SMALLEST_JUMP: f64 = 1e-6;
/// Nor is one below this share of the payoff itself, which could be rounding.
const ROUNDING: f64 = 1e-11;

/// What a group of edges does to the payoff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The payoff is continuous across it, or it is of a kind that is never judged.
    Continuous,
    /// It does nothing of its own at this market, though it might at another.
    Idle,
    /// No path crossed it where it mattered.
    Undecided,
    /// The payoff jumps.
    Jump,
    /// The payoff grows without bound on one side, which no ramp can mend.
    Pole,
    /// It is part of a search, whose result follows an input without having a slope in it.
    Search,
}

/// What the pilot saw of one group.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The worst that it does to any output.
    pub verdict: Verdict,
    /// For each output, whether it was seen to be continuous, and never to jump.
    pub continuous: Vec<bool>,
    /// Where it jumped, and in which output.
    pub(super) jumps: Vec<(Crossing, usize)>,
}

impl Finding {
    /// The draws of paths that lie on the jump.
    pub fn paths_on_jump(&self) -> impl Iterator<Item = Vec<f64>> {
        let draws = |Crossing { line, at, .. }: &Crossing| {
            (0..line.ends[0].len()).map(|slot| line.draw(*at, slot)).collect()
        };
        self.jumps.iter().map(move |(crossing, _)| draws(crossing))
    }
}

impl Pilot {
    /// A finding for each group of edges.
    pub fn survey(&self, inputs: &[Word]) -> Vec<Finding> {
        let start = |role| Finding {
            verdict: if role == Role::Boundary { Verdict::Undecided } else { Verdict::Continuous },
            continuous: vec![false; self.graph.signature().outputs as usize],
            jumps: Vec::new(),
        };
        let mut findings: Vec<Finding> = self.edges.groups.iter().map(|group| start(group.role)).collect();
        let mut relevance = Relevance::new(&self.graph);
        let mut can_cross = vec![false; findings.len()];
        for spread in SPREADS {
            let open: Vec<usize> =
                (0..findings.len()).filter(|&group| findings[group].verdict == Verdict::Undecided).collect();
            if open.is_empty() {
                break;
            }
            let round = Round::new(self, inputs, &open, spread, &mut relevance);
            round.judge(&open, &mut findings);
            open.iter().for_each(|&group| can_cross[group] |= round.can_cross(group));
        }

        let is_relevant = relevance.nodes();
        for (index, (group, finding)) in self.edges.groups.iter().zip(&mut findings).enumerate() {
            let matters = || group.edges.iter().any(|&edge| is_relevant[self.edges.all[edge].node.index()]);
            if finding.verdict == Verdict::Undecided && !(can_cross[index] && matters()) {
                finding.verdict = if group.step.is_equality() { Verdict::Continuous } else { Verdict::Idle };
            }
            if self.is_search(inputs, group, finding.verdict == Verdict::Jump) {
                // Fine stairs on a path are many small jumps, and their ramps join up into a slope.
                let has_ramps = group.role == Role::Boundary && matches!(group.step, Step::Stairs(_));
                finding.verdict = if has_ramps { Verdict::Jump } else { Verdict::Search };
                finding.continuous.fill(false);
            }
        }
        findings
    }
}

/// One sample of paths, and the trials that start from it.
struct Round<'a> {
    pilot: &'a Pilot,
    inputs: &'a [Word],
    /// The edges that are followed, ascending.
    followed: Vec<usize>,
    sample: Sample,
}

impl<'a> Round<'a> {
    fn new(
        pilot: &'a Pilot,
        inputs: &'a [Word],
        open: &[usize],
        spread: f64,
        seen: &mut Relevance<'_>,
    ) -> Self {
        let copies = |&group: &usize| spaced(&pilot.edges.groups[group].edges, MOST_COPIES);
        let mut followed: Vec<usize> = open.iter().flat_map(copies).collect();
        followed.sort_unstable();
        let draws = pilot.draws(pilot.affordable(2 * LANES, 16 * LANES), spread);
        let sample = pilot.sample(inputs, draws, &followed, |node| seen.note(node));
        Self { pilot, inputs, followed, sample }
    }

    /// The followed edges of a group, each with its position on every path.
    fn copies(&self, group: usize) -> impl Iterator<Item = (usize, &[f64])> {
        let all = self.followed.iter().copied().zip(self.sample.positions.iter().map(Vec::as_slice));
        all.filter(move |&(edge, _)| self.pilot.edges.all[edge].group == group)
    }

    /// A barrier at infinity is never crossed, and reals are equal only if some path shows that they can be.
    fn can_cross(&self, group: usize) -> bool {
        let is_equality = self.pilot.edges.groups[group].step.is_equality();
        let mut positions = self.copies(group).flat_map(|(_, positions)| positions);
        positions.any(|&position| if is_equality { position == 0.0 } else { position.is_finite() })
    }

    fn judge(&self, open: &[usize], findings: &mut [Finding]) {
        let share = (self.pilot.affordable(LANES, usize::MAX) / 8).max(LANES) / open.len();
        let least = (share / 16).clamp(LINES, MOST_LINES);
        let wanted = |group: usize| self.pilot.edges.groups[group].edges.len().max(least).min(share.max(2));
        let candidates =
            open.iter().flat_map(|&group| self.candidates(group, TRIES_PER_LINE * wanted(group)));
        let mut mattering = vec![Vec::new(); findings.len()];
        for line in self.that_matter(candidates.collect()) {
            mattering[line.edge.group].push(line);
        }
        let chosen = |&group: &usize| fairly(std::mem::take(&mut mattering[group]), wanted(group));
        let lines: Vec<Line> = open.iter().flat_map(chosen).collect();

        let spread = |output: usize| deviation(self.sample.outputs.iter().map(|values| values[output]));
        let spreads: Vec<f64> = (0..self.sample.outputs[0].len()).map(spread).collect();
        let mut machine = self.pilot.machine(self.inputs);
        for crossings in cross(&mut machine, &lines).chunk_by(|a, b| a.line.edge.group == b.line.edge.group) {
            let group = crossings[0].line.edge.group;
            weigh(crossings, &spreads, &mut findings[group]);
            if findings[group].verdict == Verdict::Undecided && self.pilot.edges.groups[group].edges.len() > 1
            {
                let lines: Vec<Line> = crossings.iter().map(|crossing| crossing.line.clone()).collect();
                let lines = self.pilot.aim_at_first(self.inputs, spaced(&lines, LANES / 2));
                weigh(&cross(&mut machine, &lines), &spreads, &mut findings[group]);
            }
        }
    }

    /// Lines from the paths nearest to a group's steps, each with the path that it starts from.
    fn candidates(&self, group: usize, count: usize) -> Vec<(Line, usize)> {
        let step = self.pilot.edges.groups[group].step;
        let is_sound = |path: &usize| self.sample.outputs[*path].iter().all(|value| value.is_finite());
        let sound: Vec<usize> = (0..self.sample.draws.len()).filter(is_sound).collect();
        let mut crossed = Vec::new();
        for (place, positions) in self.copies(group) {
            let mut paths: Vec<usize> = sound.iter().copied().filter(|&p| positions[p].is_finite()).collect();
            if paths.iter().any(|&path| step.level(positions[path]) != step.level(positions[paths[0]])) {
                // Paths that sit exactly on the step are not near it in their draws.
                let nearness = |path: &usize| (step.gap(positions[*path]).abs().to_bits()).wrapping_sub(1);
                paths.sort_by_key(nearness);
                crossed.push((place, positions, paths));
            }
        }
        let crossed: Vec<_> = spaced(&crossed.iter().collect::<Vec<_>>(), count.div_ceil(4));
        let mut lines = Vec::new();
        for &(place, positions, paths) in &crossed {
            let mut ascending = paths.clone();
            ascending.sort_by(|&a, &b| positions[a].total_cmp(&positions[b]));
            for (rank, &from) in paths.iter().take(count.div_ceil(crossed.len())).enumerate() {
                let to = partner(step, positions, &ascending, from, rank);
                let ends = [from, to].map(|path| self.sample.draws[path].clone());
                let (edge, positions) = (self.pilot.edges.all[*place], [positions[from], positions[to]]);
                lines.push((Line { place: *place, edge, ends, positions }, from));
            }
        }
        lines
    }

    /// The lines at whose start the edge, forced the other way, moves an output.
    fn that_matter(&self, candidates: Vec<(Line, usize)>) -> Vec<Line> {
        let (lines, starts): (Vec<Line>, Vec<usize>) = candidates.into_iter().unzip();
        let (mut machine, mut kept) = (self.pilot.machine(self.inputs), Vec::new());
        for (block, starts) in lines.chunks(LANES).zip(starts.chunks(LANES)) {
            probe(&mut machine, block, &[0.0; LANES], Probe::Forced);
            let moves = |&lane: &usize| {
                let free = &self.sample.outputs[starts[lane]];
                machine.outputs(lane).iter().zip(free).any(|(&forced, &free)| distance(forced, free) > 0.0)
            };
            kept.extend((0..block.len()).filter(moves).map(|lane| block[lane].clone()));
        }
        kept
    }
}

/// A path well beyond the step that is nearest to `from`, so that the line crosses it close to its start.
fn partner(step: Step, positions: &[f64], ascending: &[usize], from: usize, rank: usize) -> usize {
    let level = step.level(positions[from]);
    let below = &ascending[..ascending.partition_point(|&path| step.level(positions[path]) < level)];
    let above = &ascending[ascending.partition_point(|&path| step.level(positions[path]) <= level)..];
    let rank = rank % (below.len() + above.len()).div_ceil(4);
    let mut beyond = below.iter().chain(above);
    let goes_up = step.level(positions[from] - 2.0 * step.gap(positions[from])) > level;
    *if goes_up { beyond.nth_back(rank) } else { beyond.nth(rank) }.expect("some path is on another level")
}

/// At most `count` items, from the first to the last. Early ones are favoured, as more paths are still alive.
fn spaced<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    let skipped = |k: usize| (items.len() - count) as f64 * (k as f64 / (count - 1).max(1) as f64).powi(3);
    (0..count).map(|k| items[k + skipped(k) as usize].clone()).collect()
}

/// At most `count` lines, spread over as many of the group's copies as possible.
fn fairly(lines: Vec<Line>, count: usize) -> Vec<Line> {
    let copies: Vec<&[Line]> = lines.chunk_by(|a, b| a.place == b.place).collect();
    let copies = spaced(&copies, count);
    let rank = |rank: usize| copies.iter().filter_map(move |lines| lines.get(rank));
    (0..count).flat_map(rank).take(count).cloned().collect()
}

fn weigh(crossings: &[Crossing], spreads: &[f64], finding: &mut Finding) {
    let own: Vec<&Crossing> = crossings.iter().filter(|crossing| !crossing.is_carried).collect();
    let mut is_pole = false;
    for (output, &spread) in spreads.iter().enumerate() {
        let is_jump = |&Gaps { size, wide, narrow, forced, .. }: &Gaps| {
            let stays = narrow > 0.5 * wide && narrow > SMALLEST_JUMP * spread && narrow > ROUNDING * size;
            // Another comparison on the same boundary may be the one that jumps.
            stays && forced > 0.01 * wide
        };
        let before = finding.jumps.len();
        for &crossing in own.iter().filter(|crossing| is_jump(&crossing.outputs[output])) {
            let Gaps { wide, narrow, .. } = crossing.outputs[output];
            is_pole |= narrow > 8.0 * wide;
            finding.jumps.push((crossing.clone(), output));
        }
        let was_felt = |crossing: &&Crossing| {
            let Gaps { narrow, forced, fades, .. } = crossing.outputs[output];
            (forced > 0.0 || fades) && narrow.is_finite()
        };
        finding.continuous[output] = finding.jumps.len() == before && own.iter().any(was_felt);
    }
    finding.verdict = match finding.jumps.len() {
        1.. if is_pole => Verdict::Pole,
        1.. => Verdict::Jump,
        0 if finding.continuous.contains(&true) => Verdict::Continuous,
        0 if own.is_empty() => Verdict::Idle,
        0 => Verdict::Undecided,
    };
}
