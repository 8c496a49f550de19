//! Reads a crossing off the points around it: where it is, which side is higher, and what the outputs do there.

use aad_core::ir::Word;
use aad_core::jumps::Reading;
use bytemuck::cast_slice;

use super::bracket::{MIDDLE, Points, Try};
use super::{Crossings, has_term};
use crate::Group;

/// A change below this share of a value could be rounding.
const ROUNDING: f64 = 1e-12;
/// The most by which an output may change on both sides of a closed bracket, as a share of its jump, to count as steady.
/// A jump that ends in a root, and so has no straight side to extend, changes by far more.
const STEADY: f64 = 5e-4;
/// The most by which the curvature of its sides may change a jump that is read off them, as a share of that jump.
const EXTENSION_ERROR: f64 = 1e-3;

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
    /// Whether the outputs change little beside it, compared with their jumps.
    pub is_steady: bool,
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

/// The probe's outputs on the eight points of one try.
#[derive(Clone, Copy)]
pub(super) struct Readings<'a> {
    pub of: &'a Crossings,
    pub each: &'a Try,
    /// Output `k` is `rows[k * stride]`.
    pub rows: &'a [Group],
    pub stride: usize,
}

impl<'a> Readings<'a> {
    #[inline(always)]
    pub fn output(self, output: usize) -> &'a Points {
        &self.rows[output * self.stride].0
    }

    #[inline(always)]
    pub fn positions(self, test: usize) -> &'a Points {
        self.output(self.of.watched() + test)
    }

    /// How far a test's position is from its step at each point, if it crosses just one in this step, and how many it
    /// crosses.
    #[inline(always)]
    pub fn gaps(self, test: usize, step: usize) -> (Option<Points>, f64) {
        let positions = self.positions(test);
        match self.of.circuit.tests[test].reading {
            Reading::Sign | Reading::Equality => (Some(*positions), 1.0),
            Reading::Flag | Reading::Integer => (None, 1.0),
            Reading::Floor => {
                let (from, to) = (positions[step].floor(), positions[step + 1].floor());
                let (levels, mut gaps) = ((to - from).abs(), *positions);
                gaps.iter_mut().for_each(|gap| *gap -= from.max(to));
                (if levels == 1.0 { Some(gaps) } else { None }, levels)
            }
        }
    }

    #[inline(always)]
    fn traps_in(self, step: usize) -> bool {
        let traps: &[Word] = cast_slice(self.positions(self.of.circuit.tests.len()));
        traps[step] | traps[step + 1] != 0
    }

    /// The crossing of an edge in a closed bracket. It appends each watched output's jump. In a crowd, other crossings
    /// lie right beside this one.
    #[inline(always)]
    pub fn close(self, (test, edge): (usize, usize), is_crowded: bool, all_jumps: &mut Vec<f64>) -> Crossing {
        let gaps = self.gaps(test, MIDDLE).0.unwrap_or(*self.positions(test));
        let [first, beyond, second] = if gaps[MIDDLE] == 0.0 {
            [MIDDLE + 1, MIDDLE + 2, MIDDLE]
        } else {
            [MIDDLE, MIDDLE - 1, MIDDLE + 1]
        };
        // The slope beside the bracket says which side is higher even where the position passes through infinity.
        let sign = if gaps[beyond] > gaps[first] { 1.0 } else { -1.0 };
        let [inner, outer] = changes(&gaps);
        let passes = inner <= 0.6 * outer || inner >= 4.0 * outer;
        let mut is_blocked = !(passes && has_term(&self.of.edges()[edge])) || self.traps_in(MIDDLE);

        let (mut moves, mut jumps, mut grows, mut is_steady) = (false, false, false, true);
        for output in 0..self.of.watched() {
            let values = self.output(output);
            let [inner, outer] = changes(values);
            // A continuous output changes 33 times as much around the bracket as in it, and a root nearly 6 times.
            let stays = is_crowded || inner > 0.5 * outer || !(inner + outer).is_finite();
            let is_jump = stays && (inner > ROUNDING * values[first].abs() || !inner.is_finite());
            let jump = if is_jump { values[first] - values[second] } else { 0.0 };
            (moves, jumps) = (moves || outer != 0.0, jumps || is_jump);
            grows |= is_jump && inner > 1.1 * outer;
            is_steady &= beside(values, MIDDLE) <= STEADY * jump.abs();
            is_blocked |= !jump.is_finite();
            all_jumps.push(jump);
        }
        let kind = match () {
            () if jumps && is_blocked => Kind::Blocked,
            () if grows => Kind::Growing,
            () if jumps => Kind::Jump,
            () if moves => Kind::Continuous,
            () => Kind::Flat,
        };
        let (ends, rests) = ([self.each.points[first], self.each.points[second]], gaps[second] == 0.0);
        Crossing { arc: self.each.arc, edge, ends, sign, rests, is_steady, kind }
    }

    /// The crossing of an edge in a short step that has no other, with a step as long on either side. Each output is
    /// extended in a straight line from both sides to the root, which saves the try that would close the bracket.
    ///
    /// It is missing, and no jumps are appended, unless that is sure to be accurate.
    #[inline(always)]
    pub fn extend(
        self,
        (test, edge): (usize, usize),
        step: usize,
        all_jumps: &mut Vec<f64>,
    ) -> Option<Crossing> {
        let (gaps, points) = (self.gaps(test, step).0?, &self.each.points);
        let (rise, length) = (gaps[step + 1] - gaps[step], points[step + 1] - points[step]);
        let bend =
            (gaps[step] - gaps[step - 1] - rise).abs() + (gaps[step + 2] - gaps[step + 1] - rise).abs();
        let is_straight = bend < 0.25 * rise.abs();
        if !is_straight || self.traps_in(step) {
            return None;
        }
        let (share, known) = (-gaps[step] / rise, all_jumps.len());
        let mut jumps = false;
        for output in 0..self.of.watched() {
            let values = self.output(output);
            let left = values[step] + share * (values[step] - values[step - 1]);
            let right = values[step + 1] - (1.0 - share) * (values[step + 2] - values[step + 1]);
            // A function of the draws bends over a radian by about as much as it rises, and the step has twice as many
            // radians as its length.
            let is_clear =
                beside(values, step) <= (0.5 * EXTENSION_ERROR / length).min(0.5) * (left - right).abs();
            if !(is_clear && (left - right).is_finite()) {
                all_jumps.truncate(known);
                return None;
            }
            let is_jump = (left - right).abs() > ROUNDING * left.abs();
            jumps |= is_jump;
            all_jumps.push(if is_jump { left - right } else { 0.0 });
        }
        let (ends, kind) = ([points[step] + share * length; 2], if jumps { Kind::Jump } else { Kind::Flat });
        Some(Crossing {
            arc: self.each.arc,
            edge,
            ends,
            sign: -rise.signum(),
            rests: false,
            is_steady: true,
            kind,
        })
    }
}

/// How much some values change across a closed bracket, and across it and the step on either side.
#[inline(always)]
fn changes(values: &Points) -> [f64; 2] {
    [(values[MIDDLE + 1] - values[MIDDLE]).abs(), (values[MIDDLE + 2] - values[MIDDLE - 1]).abs()]
}

/// How much some values change in the steps on either side of one.
#[inline(always)]
fn beside(values: &Points, step: usize) -> f64 {
    (values[step] - values[step - 1]).abs() + (values[step + 2] - values[step + 1]).abs()
}
