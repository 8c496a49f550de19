//! Reads a crossing off the points around it: where it is, which side is higher, and what the outputs do there.
//!
//! A try has four points, and its bracket lies between the middle two. A value's *drift* on either side is how much it
//! would change across the bracket at the slope that it has on that side. A jump is a change that the drifts do not explain.

use aad_core::ir::Word;
use aad_core::jumps::Reading;
use bytemuck::cast_slice;

use super::bracket::{LOOSE, MIDDLE, Shape, Try};
use super::{Crossings, has_term};

/// A change below these shares of a value, and of its standard deviation, could be rounding.
const ROUNDING: f64 = 1e-12;
const NOISE: f64 = 1e-8;
/// The most by which a continuous output departs from the mean of its drifts across a bracket, as shares of their
/// difference and of their size.
const KINK: f64 = 0.75;
const CURVATURE: f64 = 1e-3;
/// Where an output starts from 0 as a square root does, it changes by up to this multiple of its drifts.
const ROOT: f64 = 40.0;
/// Square roots of square roots, as in Heston's variance, can reach this multiple. Only an edge that is in doubt is checked for them.
const ROOTS: f64 = 1e4;
/// At a pole, an output changes across the bracket by at least this multiple of its change across the whole try.
const POLE: f64 = 1.1;
/// The most by which an output may drift over a loose bracket, as a share of its jump, to count as steady. A jump that
/// ends in a root or a steep ramp drifts by far more.
const STEADY: f64 = 0.04;
/// A loose bracket serves only if the drifts on its own sides are at most this share of the jump. The jump is off by
/// half of that if they are wholly wrong.
const LOOSE_DRIFT: f64 = 0.01;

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
    /// Whether the position is constant beyond the second end, as that of `x.max(0.0) > 0.0` is.
    pub rests: bool,
    /// Whether a loose bracket would have served.
    pub is_steady: bool,
    /// Whether other crossings lie too near for its own jumps to be told from a steep slope.
    pub is_blurred: bool,
    pub kind: Kind,
    /// Whether it adds to the sums.
    pub has_term: bool,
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
    /// Whether an output jumps by an amount that can be counted.
    pub fn is_counted(self) -> bool {
        matches!(self, Self::Jump | Self::Growing)
    }
}

/// The probe's outputs on the points of one try.
#[derive(Clone, Copy)]
pub(super) struct Readings<'a> {
    pub of: &'a Crossings,
    pub each: &'a Try,
    /// Output `k` starts at `rows[k * stride]`.
    pub rows: &'a [f64],
    pub stride: usize,
}

impl<'a> Readings<'a> {
    #[inline(always)]
    pub fn output(self, output: usize) -> &'a [f64] {
        &self.rows[output * self.stride..][..self.each.points().len()]
    }

    #[inline(always)]
    pub fn positions(self, test: usize) -> &'a [f64] {
        self.output(self.of.watched() + test)
    }

    /// The level that a test's position crosses in a step, if it shows one and no more, and how many it crosses.
    #[inline(always)]
    pub fn level(self, test: usize, step: usize) -> (Option<f64>, f64) {
        match self.of.circuit.tests[test].reading {
            Reading::Sign | Reading::Equality => (Some(0.0), 1.0),
            Reading::Flag | Reading::Integer => (None, 1.0),
            Reading::Floor => {
                let [from, to] = [step, step + 1].map(|point| self.positions(test)[point].floor());
                (((to - from).abs() == 1.0).then_some(from.max(to)), (to - from).abs())
            }
        }
    }

    /// How many times as fast a test's position moves across the bracket as on the faster of the sides that count.
    #[inline(always)]
    pub fn speed_up(self, test: usize, sides_count: [bool; 2]) -> f64 {
        let positions = self.positions(test);
        let beside = self.drifts(positions).into_iter().zip(sides_count).filter(|&(_, counts)| counts);
        (positions[2] - positions[1]).abs() / beside.fold(f64::NAN, |most, (drift, _)| drift.abs().max(most))
    }

    /// How much some values would change across the bracket at their slope on either side. A side of no length gives NaN.
    #[inline(always)]
    fn drifts(self, values: &[f64]) -> [f64; 2] {
        let points = self.each.points();
        let drift =
            |k: usize| (values[k + 1] - values[k]) * (points[2] - points[1]) / (points[k + 1] - points[k]);
        [drift(0), drift(2)]
    }

    /// The crossing of an edge in the bracket of a loose or a closed try. It appends each watched output's jump.
    /// `is_crowded` says for either side whether other crossings lie there. `deviations` has each output's standard
    /// deviation, if that is known.
    ///
    /// It is missing, and nothing is appended, if only a narrower bracket can measure the jump, or tell it from the start
    /// of a square root.
    /// `is_doubted` asks for a narrower bracket in more cases.
    #[inline(always)]
    pub fn close(
        self,
        (test, edge): (usize, usize),
        (is_crowded, is_doubted): ([bool; 2], bool),
        deviations: &[f64],
        all_jumps: &mut Vec<f64>,
    ) -> Option<Crossing> {
        let (positions, points, known) = (self.positions(test), self.each.points(), all_jumps.len());
        let level = self.level(test, MIDDLE).0.unwrap_or(0.0);
        let rests_on = |side: usize| positions[1 + side] == level || self.drifts(positions)[side] == 0.0;
        let [first, beyond, second] = if rests_on(0) { [2, 3, 1] } else { [1, 0, 2] };
        let (is_loose, is_fine) = (self.each.shape == Shape::Loose, self.each.is_fine);
        // The slope beside a closed bracket says which side is higher even where the position passes through infinity.
        let is_higher =
            if is_loose { positions[first] > level } else { positions[beyond] > positions[first] };
        let [inner, outer] = changes(positions);
        // The position of a test for equality turns back at 0, so only one side shows its slope.
        let passes = is_loose || inner <= 0.6 * outer.max((positions[beyond] - positions[second]).abs());
        // The compiled probe has one more output than its graph, which says on which lanes the payoff panics.
        let traps: &[Word] = cast_slice(self.positions(self.of.circuit.tests.len()));
        let has_slope = (passes || inner >= 4.0 * outer) && has_term(&self.of.edges()[edge]);
        let mut is_blocked = !has_slope || traps[1] | traps[2] != 0;

        let (mut moves, mut jumps, mut grows, mut is_steady) = (false, false, false, passes);
        for output in 0..self.of.watched() {
            let (values, deviation) = (self.output(output), deviations.get(output).copied().unwrap_or(0.0));
            // A point may lie on the boundary itself, where a quotient such as `x / x` has no value.
            let or_beside = |k: usize, next: usize| {
                if values[k].is_nan() && !is_loose { values[next] } else { values[k] }
            };
            let values = &[values[0], or_beside(1, 0), or_beside(2, 3), values[3]];
            let ([inner, outer], drifts) = (changes(values), self.drifts(values));
            let [left, right] =
                [0, 1].map(|side| if is_crowded[side] || drifts[side].is_nan() { 0.0 } else { drifts[side] });
            let (rise, drift) = (values[2] - values[1] - 0.5 * (left + right), left.abs() + right.abs());
            let explained = KINK * (left - right).abs() + CURVATURE * drift;
            let is_abrupt = rise.abs() > explained.max(NOISE * deviation).max(ROUNDING * values[first].abs());
            // The values fall back beside a cusp too, but only a pole is tall.
            let is_pole =
                is_abrupt && !is_loose && inner > deviation.max(POLE * outer) && !is_crowded.contains(&true);
            let most = if is_doubted && !is_fine { ROOTS } else { ROOT };
            let may_be_root = is_abrupt && !is_loose && inner < most * drift;
            // The sides of a loose bracket are long, so their slopes can be far from those at the crossing.
            let is_rough = is_abrupt && is_loose && drift > LOOSE_DRIFT * rise.abs();
            if (may_be_root && !is_fine) || is_rough {
                all_jumps.truncate(known);
                return None;
            }
            let is_jump = (is_abrupt && (is_pole || !may_be_root)) || !inner.is_finite();
            (moves, jumps) = (moves || drift + inner != 0.0, jumps || is_jump);
            grows |= is_pole;
            let loose_drift = 0.5 * drift * LOOSE * self.each.width / (points[2] - points[1]);
            is_steady &= !is_jump || loose_drift <= STEADY * rise.abs();
            is_blocked |= is_jump && !rise.is_finite();
            all_jumps.push(if is_jump { rise * (first as f64 - second as f64) } else { 0.0 });
        }
        let kind = match () {
            () if jumps && is_blocked => Kind::Blocked,
            () if grows => Kind::Growing,
            () if jumps => Kind::Jump,
            () if moves => Kind::Continuous,
            () => Kind::Flat,
        };
        let (mut ends, rests) = ([points[first], points[second]], rests_on(second - 1));
        if is_loose && !rests {
            // The position is straight here, so a tight bracket about its root needs no try of its own.
            let share = (positions[first] - level) / (positions[first] - positions[second]);
            ends =
                [-2.0, 2.0].map(|way| ends[0] + (ends[1] - ends[0]) * (share + way / LOOSE).clamp(0.0, 1.0));
        }
        // The gradient may jump where nothing that is watched does, as that in a rebate of 0 does.
        let has_term = !is_blocked && (jumps || self.of.rows.is_some());
        Some(Crossing {
            arc: self.each.arc,
            edge,
            ends,
            sign: if is_higher { 1.0 } else { -1.0 },
            rests,
            is_steady,
            is_blurred: is_fine && is_crowded.contains(&true),
            kind,
            has_term,
        })
    }
}

/// How much some values change across a bracket, and across its whole try.
#[inline(always)]
fn changes(values: &[f64]) -> [f64; 2] {
    [(values[2] - values[1]).abs(), (values[3] - values[0]).abs()]
}
