//! Follows the straight line between two paths' draws to the point at which it crosses an edge.

use aad_core::ir::Word;
use aad_core::jumps::{Edge, Step};

use super::Pilot;
use super::machine::{LANES, Machine, Visit};
use super::sample::Draws;

/// After how many halvings the payoff's gap is measured, the first time and the second.
const HALVINGS: u32 = 16;
/// How far short of a crossing the edge is forced, to see whether the effect fades.
const APPROACH: [f64; 2] = [1.0 / 64.0, 1.0 / 256.0];
/// The share of its whole travel that a position may move across the last bracket and be continuous.
const CONTINUOUS: f64 = 1e-4;

/// A line from one path, at 0, to another, at 1, and the edge that it crosses.
#[derive(Clone, Debug)]
pub(super) struct Line {
    /// Its place among the edges.
    pub place: usize,
    pub edge: Edge,
    pub ends: [Draws; 2],
    /// The edge's position at each end.
    pub positions: [f64; 2],
}

/// What a line showed.
#[derive(Clone, Debug)]
pub(super) struct Crossing {
    pub line: Line,
    /// Where on the line it is.
    pub at: f64,
    /// How fast the edge's position moves along the line there.
    pub speed: f64,
    /// Whether the position itself leapt over the step, carried by some other edge.
    pub is_carried: bool,
    pub outputs: Vec<Gaps>,
}

/// What one output does at a crossing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gaps {
    /// Its size there.
    pub size: f64,
    /// How much it changes across the wide bracket.
    pub wide: f64,
    /// The same across the narrow one.
    pub narrow: f64,
    /// How much forcing the edge the other way moves it. That is infinite if it makes the path fail.
    pub forced: f64,
    /// Whether that shrinks on the way to the crossing. Arms that meet very smoothly show only this, because
    /// at the wide bracket they differ by less than rounding.
    pub fades: bool,
}

/// What to do at each line's edge.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Probe {
    /// Read its position, and compute nothing after it.
    Position,
    /// Read its position, and compute the outputs.
    Outputs,
    /// Force it the other way, and compute the outputs.
    Forced,
}

impl Line {
    pub fn draw(&self, at: f64, slot: usize) -> f64 {
        let [from, to] = [self.ends[0][slot], self.ends[1][slot]];
        from + at * (to - from)
    }
}

/// How far apart two results are, with a NaN far from everything.
pub(super) fn distance(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::INFINITY } else { (a - b).abs() }
}

/// Runs one point of each of a block of lines, and gives the position there of each line's edge.
pub(super) fn probe(machine: &mut Machine<'_>, lines: &[Line], at: &[f64], what: Probe) -> Vec<f64> {
    let mut order: Vec<usize> = (0..lines.len()).collect();
    order.sort_by_key(|&lane| lines[lane].place);
    let last = lines[order[order.len() - 1]].edge.node.index();
    let (mut pending, mut positions) = (order.into_iter().peekable(), vec![0.0; lines.len()]);
    let visit = |node: Visit<'_>| {
        while let Some(lane) = pending.next_if(|&lane| lines[lane].edge.node == node.id) {
            let edge = &lines[lane].edge;
            positions[lane] = node.position(edge, lane);
            if what == Probe::Forced {
                node.result[lane] = edge.step.flipped(node.operands(lane), node.result[lane]);
            }
        }
    };
    let draw = |lane: usize, slot| lines.get(lane).map_or(0.0, |line| line.draw(at[lane], slot));
    machine.run(if what == Probe::Position { last + 1 } else { usize::MAX }, draw, visit);
    positions
}

/// Bisects each line.
pub(super) fn cross(machine: &mut Machine<'_>, lines: &[Line]) -> Vec<Crossing> {
    lines.chunks(LANES).flat_map(|block| cross_block(machine, block)).collect()
}

fn cross_block(machine: &mut Machine<'_>, lines: &[Line]) -> Vec<Crossing> {
    let wide = halve(machine, lines, [vec![0.0; lines.len()], vec![1.0; lines.len()]]);
    let narrow = halve(machine, lines, wide.clone());
    let mut read = |bracket: &[Vec<f64>; 2], what| {
        bracket.each_ref().map(|at| {
            let positions = probe(machine, lines, at, what);
            positions.into_iter().zip((0..lines.len()).map(|lane| machine.outputs(lane))).collect::<Vec<_>>()
        })
    };
    let (far, forced, near) =
        (read(&wide, Probe::Outputs), read(&wide, Probe::Forced), read(&narrow, Probe::Outputs));
    let approach = APPROACH.map(|short| narrow[0].iter().map(|at| at - short).collect());
    let (before, forced_before) = (read(&approach, Probe::Outputs), read(&approach, Probe::Forced));

    let crossing = |(lane, line): (usize, &Line)| {
        let gaps = |output: usize| {
            let [far, forced, near, before, forced_before] = [&far, &forced, &near, &before, &forced_before]
                .map(|ends| ends.each_ref().map(|end| end[lane].1[output]));
            let effects = [0, 1].map(|k| (before[k] - forced_before[k]).abs());
            Gaps {
                size: near[0].abs().max(near[1].abs()),
                wide: (far[1] - far[0]).abs(),
                narrow: (near[1] - near[0]).abs(),
                forced: distance(far[0], forced[0]).max(distance(far[1], forced[1])),
                fades: 0.0 < effects[1] && effects[1] < effects[0] / 8.0,
            }
        };
        let gap = distance(near[0][lane].0, near[1][lane].0);
        Crossing {
            line: line.clone(),
            at: narrow[0][lane],
            speed: (far[1][lane].0 - far[0][lane].0).abs() / (wide[1][lane] - wide[0][lane]),
            is_carried: !matches!(line.edge.step, Step::Opaque(_))
                && gap > CONTINUOUS * (line.positions[1] - line.positions[0]).abs(),
            outputs: (0..near[0][lane].1.len()).map(gaps).collect(),
        }
    };
    lines.iter().enumerate().map(crossing).collect()
}

/// Narrows each line's bracket, whose first end stays on the level at which the line starts.
fn halve(machine: &mut Machine<'_>, lines: &[Line], mut bracket: [Vec<f64>; 2]) -> [Vec<f64>; 2] {
    for _ in 0..HALVINGS {
        let middles: Vec<f64> = bracket[0].iter().zip(&bracket[1]).map(|(a, b)| a.midpoint(*b)).collect();
        let positions = probe(machine, lines, &middles, Probe::Position);
        for (lane, Line { edge, positions: ends, .. }) in lines.iter().enumerate() {
            let has_crossed = edge.step.level(positions[lane]) != edge.step.level(ends[0]);
            bracket[usize::from(has_crossed)][lane] = middles[lane];
        }
    }
    bracket
}

impl Pilot {
    /// The same lines, which belong to one group, each aimed at the copy that it crosses first.
    ///
    /// With many dates close together, a path has nearly always crossed a barrier on some other date by the
    /// time that it reaches it on the chosen one. Only the first crossing shows the jump.
    pub(super) fn aim_at_first(&self, inputs: &[Word], mut lines: Vec<Line>) -> Vec<Line> {
        lines.truncate(LANES / 2);
        let Some(first) = lines.first() else { return lines };
        let (step, copies) = (first.edge.step, &self.edges.groups[first.edge.group].edges);
        let mut reach = vec![1.0; lines.len()];
        // Positions are not linear along a line, so the guess is made again on the stretch that matters.
        for _ in 0..3 {
            let ends = |(line, &reach): (&Line, &f64)| {
                [line.ends[0].clone(), (0..line.ends[0].len()).map(|slot| line.draw(reach, slot)).collect()]
            };
            let draws = lines.iter().zip(&reach).flat_map(ends).cycle().take(LANES).collect();
            let sample = self.sample(inputs, draws, copies, |_| {});
            for (index, (line, reach)) in lines.iter_mut().zip(&mut reach).enumerate() {
                let pairs = sample.positions.iter().map(|all| [all[2 * index], all[2 * index + 1]]);
                let crossed =
                    pairs.zip(copies).filter(|([from, to], _)| step.level(*from) != step.level(*to));
                let time = |[from, to]: [f64; 2]| (step.gap(from) / (to - from)).abs();
                if let Some((positions, &place)) = crossed.min_by(|a, b| time(a.0).total_cmp(&time(b.0))) {
                    let ends = [0, 1].map(|end| sample.draws[2 * index + end].clone());
                    *line = Line { place, edge: self.edges.all[place], ends, positions };
                    *reach = (2.0 * time(positions)).clamp(1.0 / 64.0, 1.0);
                } else {
                    *reach = (4.0 * *reach).min(1.0);
                }
            }
        }
        lines
    }
}
