//! Chooses the points at which an arc is tried next.
//!
//! The points of a try lie in neighbouring lanes, so each has its neighbours beside it. A scan takes a whole group of
//! lanes, and any other try half of one. One or two of those settle most crossings.

use crate::Group;

/// How many steps lie between the points of a scan.
pub(super) const STEPS: usize = Group::LANES - 1;
/// The step that is the bracket in a try of four points.
pub(super) const MIDDLE: usize = 1;
/// How many times as long as a closed bracket the step on either side is. Those steps show how much the payoff changes
/// there without a jump.
const MARGIN: f64 = 16.0;
/// A tight bracket's width, as a share of a step of the first scan.
const WIDTH: f64 = 1e-5;
/// How many times as wide a loose bracket is. A scan places most roots well enough for that.
pub(super) const LOOSE: f64 = 200.0;
/// The width of a bracket that must part boundaries which nearly coincide. It is still well above rounding.
const FINE_WIDTH: f64 = 2e-12;

/// How the points of a try are laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Eight even points, among which pairs of crossings that hide in one step are sought too.
    Scan,
    /// The ends of a step, and a loose bracket about its likely root. That is enough at a steady edge.
    Loose,
    /// The ends of a step, and a tight bracket about its likely root.
    Tight,
    /// A tight bracket with a margin on either side, in which crossings belong to other tries.
    Closed,
}

/// Some points of an arc.
#[derive(Clone, Copy)]
pub(super) struct Try {
    pub arc: u32,
    pub shape: Shape,
    /// How many tries have led to this one. After 250 it starts again at 1, since 0 marks an arc's first.
    depth: u8,
    /// Whether its tight brackets take [`FINE_WIDTH`] in place of `width`.
    pub is_fine: bool,
    /// The width of a tight bracket.
    pub width: f64,
    points: [f64; Group::LANES],
}

impl Try {
    /// The first scan of an arc, whose steps are this many radians long.
    pub fn first(step: f64) -> Self {
        let points = std::array::from_fn(|k| (0.5 * step * (k as f64 - 0.5 * STEPS as f64)).tan());
        Self {
            arc: 0,
            shape: Shape::Scan,
            depth: 0,
            is_fine: false,
            width: (WIDTH * step).max(FINE_WIDTH),
            points,
        }
    }

    /// The same try on another arc.
    pub fn on(self, arc: u32) -> Self {
        Self { arc, ..self }
    }

    /// Its points, ascending.
    #[inline(always)]
    pub fn points(&self) -> &[f64] {
        &self.points[..if self.shape == Shape::Scan { Group::LANES } else { Group::LANES / 2 }]
    }

    /// A bit for each step in which crossings count.
    #[inline(always)]
    pub fn steps(&self) -> u8 {
        if self.shape == Shape::Closed { 1 << MIDDLE } else { (1 << (self.points().len() - 1)) - 1 }
    }

    pub fn is_first(&self) -> bool {
        self.depth == 0
    }

    /// The try that cuts a step evenly, or closes it if it is short enough.
    #[inline(always)]
    pub fn divide(&self, step: usize) -> Self {
        let (from, to) = (self.points[step], self.points[step + 1]);
        let length = to - from;
        if self.is_short(step) {
            return self.next(Shape::Closed, [from - MARGIN * length, from, to, to + MARGIN * length]);
        }
        let mut points: [f64; Group::LANES] =
            std::array::from_fn(|k| from + length * (k as f64 / STEPS as f64));
        points[STEPS] = to;
        self.next(Shape::Scan, points)
    }

    /// The try that closes in on the root of a gap that has these values at the points, and changes sign in a step.
    #[inline(always)]
    pub fn aim(&self, step: usize, gap: impl Fn(usize) -> f64, is_steady: bool) -> Self {
        let (from, to) = (self.points[step], self.points[step + 1]);
        // Every fifth try divides, which bounds their number whatever the gap does.
        let may_aim = self.depth % 5 != 4 && !self.is_short(step);
        let guess = if may_aim { root(self.points(), gap, step) } else { None };
        let Some(root) = guess else { return self.divide(step) };
        // A step is short where a position bends sharply, and the bracket must be far shorter still.
        let loose = (LOOSE * self.width).min(0.01 * (to - from));
        let is_loose = is_steady && !self.is_fine && loose > 1.5 * self.width;
        let (shape, width) = if is_loose { (Shape::Loose, loose) } else { (Shape::Tight, self.tight()) };
        self.next(shape, [from, from.max(root - 0.5 * width), to.min(root + 0.5 * width), to])
    }

    #[inline(always)]
    fn next<const N: usize>(&self, shape: Shape, points: [f64; N]) -> Self {
        Self { shape, depth: self.depth % 250 + 1, points: std::array::from_fn(|k| points[k % N]), ..*self }
    }

    #[inline(always)]
    fn is_short(&self, step: usize) -> bool {
        self.points[step + 1] - self.points[step] <= 4.0 * self.tight()
    }

    #[inline(always)]
    fn tight(&self) -> f64 {
        if self.is_fine { FINE_WIDTH } else { self.width }
    }
}

/// Where in a step a gap is likely to be 0.
#[inline(always)]
fn root(points: &[f64], gap: impl Fn(usize) -> f64, step: usize) -> Option<f64> {
    // This factor turns a gap that is linear in the draws into a parabola.
    let at = |k: usize| points.get(k).map_or([f64::NAN; 2], |&t| [t, gap(k) * (1.0 + t * t)]);
    let [before, a, b, after] = [at(step.wrapping_sub(1)), at(step), at(step + 1), at(step + 2)];
    let slope_of = |p: [f64; 2], q: [f64; 2]| (q[1] - p[1]) / (q[0] - p[0]);
    let root = if a[1] == 0.0 || b[1] == 0.0 {
        // A gap that rests at 0, as that of `x.max(0.0) > 0.0` does, shows its root only from its other side. So the
        // guess falls short by about its error, and the next has that side to go by too.
        let (near, far) = if a[1] == 0.0 { (b, after) } else { (a, before) };
        let way = -near[1] / slope_of(near, far);
        near[0] + way * (1.0 - 2.0 * (near[0] + way - far[0]).abs().min(0.1))
    } else {
        let slope = slope_of(a, b);
        // A neighbour beyond a jump or a sharp kink says nothing of this step.
        let bend = |change: f64, length: f64| (change.abs() < 4.0 * slope.abs()).then_some(change / length);
        let left = bend(slope - slope_of(before, a), b[0] - before[0]);
        let right = bend(slope_of(b, after) - slope, after[0] - a[0]);
        let straight = a[0] - a[1] / slope;
        let bend = match (left, right) {
            (Some(left), Some(right))
                if (right - left).abs() < 2.0 * slope.abs() * (after[0] - before[0]) =>
            {
                left + (right - left) * (straight - before[0]) / (after[0] - before[0])
            }
            (Some(left), Some(right)) if right.abs() < left.abs() => right,
            _ => left.or(right).unwrap_or(0.0),
        };
        // The root of the parabola that has this bend and passes through both ends.
        let start = slope - bend * (b[0] - a[0]);
        a[0] - 2.0 * a[1] / (start + (start * start - 4.0 * bend * a[1]).sqrt().copysign(slope))
    };
    (a[0] <= root && root <= b[0]).then_some(root)
}
