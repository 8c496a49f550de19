//! Writes the tangents of known kinks so that their ramps are cheap.
//!
//! Any kink can be smoothed by blending all that depends on its comparison. Where the value is known to be
//! continuous, only the tangent needs the ramp, and the value stays exact.
//!
//! Invariant: until it is smoothed, each tangent here equals the usual one, but for rounding and exactly on a knot.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::grids::{Grid, Member, grids};
use crate::autodiff::{TangentWriter, rules};
use crate::ir::{Algebra, Builder, Graph, Op, Prim, Type, ValueId};
use crate::passes::Rewrite;

pub(super) struct Kinks {
    interpolations: Vec<TwoCells>,
    /// For each node of an interpolation, which one and as what.
    members: FxHashMap<ValueId, SmallVec<[(usize, Member); 1]>>,
}

/// An interpolation, computed in its own cell and in the one across the nearest knot.
struct TwoCells {
    grid: Grid,
    /// Of each node that jumps.
    sides: FxHashMap<ValueId, [Dual; 2]>,
    /// The two slopes of each result.
    bends: FxHashMap<ValueId, [Option<ValueId>; 2]>,
    /// The weight of the other cell: 0, but for the ramp that its rounding is given.
    share: Option<ValueId>,
}

/// A value, and its slope in the position.
type Dual = (ValueId, Option<ValueId>);

impl Kinks {
    pub fn of(graph: &Graph) -> Self {
        let (grids, mut members) = (grids(graph), FxHashMap::<_, SmallVec<_>>::default());
        for (number, grid) in grids.iter().enumerate() {
            grid.nodes.iter().for_each(|&(id, member)| members.entry(id).or_default().push((number, member)));
        }
        let interpolation =
            |grid| TwoCells { grid, sides: FxHashMap::default(), bends: FxHashMap::default(), share: None };
        Self { interpolations: grids.into_iter().map(interpolation).collect(), members }
    }
}

impl TangentWriter for Kinks {
    fn copy(&mut self, rewrite: &mut Rewrite<'_>, id: ValueId) {
        let Some(members) = self.members.get(&id) else { return rewrite.copy(id) };
        if let [(number, Member::Cell)] = members[..] {
            self.interpolations[number].find_cells(rewrite, id);
        } else {
            rewrite.copy(id);
            members
                .iter()
                .for_each(|&(number, member)| self.interpolations[number].carry(rewrite, id, member));
        }
    }

    fn tangent(
        &mut self,
        rewrite: &mut Rewrite<'_>,
        id: ValueId,
        tangents: &[Option<ValueId>],
    ) -> Option<ValueId> {
        if let Some(shared) = by_shares(rewrite, id, tangents) {
            return Some(shared);
        }
        let results =
            self.members.get(&id).into_iter().flatten().filter(|(_, member)| *member == Member::Result);
        results.fold(tangents[id.index()], |tangent, &(number, _)| {
            let interpolation = &self.interpolations[number];
            let Some(speed) = tangents[interpolation.grid.position.index()] else { return tangent };
            let ir = rewrite.new.on_ramp();
            let bend = interpolation.bend(ir, id);
            let term = ir.chain(bend, speed);
            Some(tangent.map_or(term, |tangent| ir.add(tangent, term)))
        })
    }
}

impl TwoCells {
    /// The user's rounding stops being an edge, and one that only the share reads takes its place.
    fn find_cells(&mut self, rewrite: &mut Rewrite<'_>, id: ValueId) {
        let (graph, position) = (rewrite.old, rewrite.value(self.grid.position));
        let ir = rewrite.new.on_ramp();
        let [low, high] = self.grid.limits;
        let middles = [low.floor() + 0.5, high.ceil() - 0.5];
        // A path that is clamped onto the last knot takes the cell below it. That has the same value there, and the
        // slope that the clamp's own ramp must fade out.
        let lowered = ir.with_real(Prim::AtMost, position, middles[1]);
        let cell = ir.node(graph.op(id), &[lowered]);
        let inside = between(ir, position, middles);
        let knot = ir.apply(Prim::RoundEven, &[inside]);
        let is_above = ir.apply(Prim::Le, &[knot, inside]);

        let level = ir.at(graph.origin(id)).apply(Prim::Floor, &[inside]);
        let fallen = ir.on_ramp().sub(knot, level);
        let risen = ir.real_with(Prim::Sub, 1.0, fallen);
        self.share = Some(ir.select(is_above, fallen, risen));

        let (add, [down, up]) = match graph.ty(id) {
            Type::Int => (Prim::IntAdd, [-1, 1].map(|step| ir.int(step))),
            _ => (Prim::Add, [-1.0, 1.0].map(|step| ir.real(step))),
        };
        let step = ir.select(is_above, down, up);
        self.sides.insert(id, [(cell, None), (ir.apply(add, &[cell, step]), None)]);
        rewrite.set(id, cell);
    }

    fn carry(&mut self, rewrite: &mut Rewrite<'_>, id: ValueId, member: Member) {
        let (graph, one) = (rewrite.old, rewrite.new.real(1.0));
        let sides = [0, 1].map(|side| {
            let dual = |arg: &ValueId| match self.sides.get(arg) {
                Some(sides) => sides[side],
                None => (rewrite.value(*arg), (*arg == self.grid.position).then_some(one)),
            };
            let (args, slopes): (Vec<_>, Vec<_>) = graph.args(id).iter().map(dual).unzip();
            let ir = rewrite.new.on_ramp();
            let value = ir.node(graph.op(id), &args);
            let Op::Prim(prim) = graph.op(id) else { return (value, None) };
            let share = |(operand, slope): (usize, Option<ValueId>)| {
                let slope = slope?;
                rules::slope(ir, prim, &args, value, operand).carry(ir, slope)
            };
            let shares: Vec<ValueId> = slopes.into_iter().enumerate().filter_map(share).collect();
            (value, shares.into_iter().reduce(|a, b| ir.add(a, b)))
        });
        // What reads a result takes it as it is.
        if member == Member::Inner {
            self.sides.insert(id, sides);
        } else {
            self.bends.insert(id, sides.map(|(_, slope)| slope));
        }
    }

    /// What the other cell adds to a result's slope.
    ///
    /// No derivative passes through the change of slope. One would count with opposite signs on the two sides of
    /// a knot, and would double the reverse sweep's writes to the table.
    fn bend(&self, ir: &mut Builder, id: ValueId) -> ValueId {
        let [own, other] = self.bends[&id].map(|slope| slope.unwrap_or_else(|| ir.real(0.0)));
        let change = ir.sub(other, own);
        let change = ir.node(Op::StopGradient, &[change]);
        ir.chain(self.share.expect("a cell comes before its results"), change)
    }
}

/// The position, kept between the middles of the first and the last cell. The clamp's paths would otherwise lie
/// on a knot, and make every knot's ramp one-sided.
fn between(ir: &mut Builder, position: ValueId, middles: [f64; 2]) -> ValueId {
    let [first, last] = middles.map(|middle| ir.real(middle));
    let [is_short, is_before] = [first, last].map(|middle| ir.apply(Prim::Lt, &[position, middle]));
    let lowered = ir.select(is_before, position, last);
    ir.select(is_short, first, lowered)
}

/// The tangent of a maximum or a minimum on a path, as each operand's times its share of 0, 1/2 or 1.
///
/// It equals the usual one. But it has one edge for both operands, and a ramp there moves only the shares.
fn by_shares(rewrite: &mut Rewrite<'_>, id: ValueId, tangents: &[Option<ValueId>]) -> Option<ValueId> {
    let graph = rewrite.old;
    let (Op::Prim(prim), &[a, b], true) = (graph.op(id), graph.args(id), graph.varies(id)) else {
        return None;
    };
    let [mut first, mut second] = [a, b].map(|arg| (rewrite.value(arg), tangents[arg.index()]));
    let ir = rewrite.new.at(graph.origin(id));
    if matches!(prim, Prim::Max | Prim::Min) && !ir.graph().varies(first.0) {
        (first, second) = (second, first);
    }
    let share = share_of_first(ir, prim, first.0, second.0)?;
    let rest = ir.real_with(Prim::Sub, 1.0, share);
    let terms = [(share, first.1), (rest, second.1)].map(|(share, tangent)| Some(ir.chain(share, tangent?)));
    terms.into_iter().flatten().reduce(|a, b| ir.add(a, b))
}

fn share_of_first(ir: &mut Builder, prim: Prim, a: ValueId, b: ValueId) -> Option<ValueId> {
    let pair = match prim {
        Prim::Max => [a, unless_nan(ir, b, f64::NEG_INFINITY)],
        Prim::Min => [unless_nan(ir, b, f64::INFINITY), a],
        Prim::AtLeast => [a, b],
        Prim::AtMost => [b, a],
        _ => return None,
    };
    Some(ir.apply(Prim::Beats, &pair))
}

/// A maximum drops a NaN, as it does the least of all values.
fn unless_nan(ir: &mut Builder, value: ValueId, loser: f64) -> ValueId {
    let (is_number, loser) = (ir.apply(Prim::Eq, &[value, value]), ir.real(loser));
    ir.select(is_number, value, loser)
}
