//! Chooses the points at which an arc is tried next.
//!
//! One try takes a whole group of lanes: eight points of one arc, with seven steps between them. So no draws are moved
//! between lanes, and each point has its neighbours beside it. One or two further tries settle most crossings.

use crate::Group;

/// The eight points of a try, ascending.
pub(super) type Points = [f64; Group::LANES];

/// How many steps lie between them.
pub(super) const STEPS: usize = Group::LANES - 1;
/// The step that holds the crossing in a try that can close a bracket. The step on either side is [`MARGIN`] times as
/// long, and shows how much the payoff changes there without a jump.
pub(super) const MIDDLE: usize = 3;
const MARGIN: f64 = 16.0;
/// A bracket's width, as a share of a step of the first try.
const WIDTH: f64 = 1e-5;
/// The width of a bracket that must part boundaries which nearly coincide. It is still well above rounding.
const FINE_WIDTH: f64 = 2e-12;

/// The longest step across which an output is extended in a straight line: a hundredth of a radian.
const LONGEST_EXTENSION: f64 = 0.005;

/// Eight points of an arc, and what is asked of the steps between them.
#[derive(Clone, Copy)]
pub(super) struct Try {
    pub arc: u32,
    pub points: Points,
    /// A bit for each step in which crossings count. The others belong to other tries.
    pub steps: u8,
    /// Whether the step [`MIDDLE`] is a closed bracket.
    pub closes: bool,
    /// Whether to look for pairs of crossings that hide in one step, which takes evenly spaced points.
    pub seeks_pairs: bool,
    /// A bit for each step that is short, and has one as long on either side.
    pub extends: u8,
    /// How many tries have led to this one.
    depth: u8,
    /// The width at which a bracket is closed.
    width: f64,
}

impl Try {
    /// The first try of an arc, whose steps are this many radians long.
    pub fn first(step: f64) -> Self {
        let points = std::array::from_fn(|k| (0.5 * step * (k as f64 - 0.5 * STEPS as f64)).tan());
        let width = (WIDTH * step).max(FINE_WIDTH);
        Self {
            arc: 0,
            points,
            steps: 0x7f,
            closes: false,
            seeks_pairs: true,
            extends: inner_steps(0.5 * step),
            depth: 0,
            width,
        }
    }

    /// The same try on another arc.
    pub fn on(self, arc: u32) -> Self {
        Self { arc, ..self }
    }

    pub fn is_first(&self) -> bool {
        self.depth == 0
    }

    pub fn is_fine(&self) -> bool {
        self.width == FINE_WIDTH
    }

    /// The same try, whose successors close their brackets at the finest width.
    pub fn finer(self) -> Self {
        Self { width: FINE_WIDTH, ..self }
    }

    /// The try that cuts a step evenly, or closes it if it is short enough.
    #[inline(always)]
    pub fn divide(&self, step: usize) -> Self {
        let (from, to) = (self.points[step], self.points[step + 1]);
        let (next, length) = (Self { depth: self.depth.saturating_add(1), ..*self }, to - from);
        if self.is_short(step) {
            let (before, after) = (from - MARGIN * length, to + MARGIN * length);
            let points = [before, before, before, from, to, after, after, after];
            return Self { points, steps: 1 << MIDDLE, closes: true, seeks_pairs: false, extends: 0, ..next };
        }
        let mut points: Points = std::array::from_fn(|k| from + length * (k as f64 / STEPS as f64));
        points[STEPS] = to;
        // Each division leaves a seventh of the hidden pairs or less, so two are enough.
        let extends = inner_steps(length / STEPS as f64);
        Self { points, steps: 0x7f, closes: false, seeks_pairs: self.is_first(), extends, ..next }
    }

    /// The try that closes in on the root of a gap that has these values at the points, and changes sign in a step.
    /// At a steady edge it is enough to come near.
    #[inline(always)]
    pub fn aim(&self, step: usize, gaps: &Points, is_steady: bool) -> Self {
        let (from, to) = (self.points[step], self.points[step + 1]);
        // A step that the last try failed to shorten is divided instead, which bounds the number of tries.
        let has_stalled = to - from > 0.8 * (self.points[STEPS] - self.points[0]) && self.depth % 2 == 0;
        let guess = if has_stalled || self.is_short(step) { None } else { root(&self.points, gaps, step) };
        let Some((root, error)) = guess else { return self.divide(step) };
        let next = Self {
            steps: 0x7f,
            seeks_pairs: false,
            extends: 0,
            depth: self.depth.saturating_add(1),
            ..*self
        };
        let spacing = (0.5 * error).max(MARGIN * self.width).min(LONGEST_EXTENSION);
        // A try whose crossing could not be read off its sides is followed by one that closes the bracket.
        if is_steady && self.seeks_pairs && error < 6.0 * spacing && 6.0 * spacing < to - from {
            let middle = root.max(from + 2.75 * spacing).min(to - 2.75 * spacing);
            let mut points: Points =
                std::array::from_fn(|k| middle + spacing * (k as f64 - 0.5 * STEPS as f64));
            (points[0], points[STEPS]) = (from, to);
            return Self { points, closes: false, extends: 0b1_1100, ..next };
        }
        let outer = (MARGIN + 0.5) * self.width;
        let closes = error < 4.0 * self.width && from < root - outer && root + outer < to;
        let reach = error.max(4.0 * self.width);
        let (near, middle, far) = match closes {
            true => (0.5 * self.width, outer, MARGIN * outer),
            false => (0.1 * reach, 0.5 * reach, 2.5 * reach),
        };
        let mut points =
            [from, root - far, root - middle, root - near, root + near, root + middle, root + far, to];
        for point in &mut points {
            *point = if *point < from {
                from
            } else if *point > to {
                to
            } else {
                *point
            };
        }
        Self { points, closes, ..next }
    }

    #[inline(always)]
    fn is_short(&self, step: usize) -> bool {
        self.points[step + 1] - self.points[step] <= 2.0 * MARGIN * self.width
    }
}

/// The steps of an even try that have a neighbour on both sides, if steps of this length can be extended across.
#[inline(always)]
fn inner_steps(length: f64) -> u8 {
    if length <= LONGEST_EXTENSION { 0b11_1110 } else { 0 }
}

/// Where in a step a gap is likely to be 0, and about how far off that may be.
#[inline(always)]
fn root(points: &Points, gaps: &Points, step: usize) -> Option<(f64, f64)> {
    let (a, b) = (step, step + 1);
    let secant = |p: usize, q: usize| points[p] - gaps[p] * (points[q] - points[p]) / (gaps[q] - gaps[p]);
    let before = a.checked_sub(1).filter(|&before| points[before] < points[a]);
    let after = Some(b + 1).filter(|&after| after <= STEPS && points[b] < points[after]);
    let (root, error) = if gaps[a] == 0.0 || gaps[b] == 0.0 {
        // A gap that rests at 0, as that of `x.max(0.0) > 0.0` does, shows its root only from its other side.
        let (near, far) = if gaps[a] == 0.0 { (b, after?) } else { (a, before?) };
        let root = secant(near, far);
        (root, ((root - points[near]) * (root - points[far])).abs())
    } else {
        let straight = secant(a, b);
        let is_nearer_to_a = straight - points[a] < points[b] - straight;
        let third = if is_nearer_to_a { before.or(after) } else { after.or(before) }?;
        // One Newton step on the parabola through three points.
        let slope = (gaps[b] - gaps[a]) / (points[b] - points[a]);
        let bend =
            ((gaps[third] - gaps[b]) / (points[third] - points[b]) - slope) / (points[third] - points[a]);
        let [from_a, from_b] = [a, b].map(|end| straight - points[end]);
        let shift = -bend * from_a * from_b / (slope + bend * (from_a + from_b));
        let reach = (straight - points[third]).abs();
        (straight + shift, (from_a * from_b / slope).abs() * reach * (slope.abs() + bend.abs()))
    };
    (points[a] < root && root < points[b] && error.is_finite()).then_some((root, error))
}
