//! Follows each NaN that a path computes, to find those that decide an output without showing in it.
//!
//! `max`, `min`, comparisons and casts all turn a NaN into an ordinary value. Whatever depends on that value is
//! *tainted*. A taint ends where the value has no effect: in an arm that is not taken, or beside a mask that
//! settles an `and` or an `or` alone. A test such as `is_nan` ends it too, since the payoff then deals with the
//! NaN itself. For the same reason a constant NaN, as in `fold(f64::NAN, f64::max)`, starts none.

use std::ops::Range;

use aad_core::ir::{Graph, Op, Prim, Scalar, Type, ValueId};

use super::machine::{LANES, Slots, Visit};

/// A NaN that decided an output on one path.
#[derive(Clone, Copy, Debug)]
pub struct DroppedNan {
    /// The path's number.
    pub path: usize,
    /// The output's number.
    pub output: usize,
    /// The node that made a NaN of numbers.
    pub origin: ValueId,
    /// The node that made a number of it again.
    pub dropper: ValueId,
}

#[derive(Clone, Copy)]
struct Taint {
    origin: ValueId,
    /// The node that made a number of the NaN, or `None` while the value is still a NaN.
    dropper: Option<ValueId>,
}

pub(super) struct NanTracker<'a> {
    graph: &'a Graph,
    slots: &'a Slots,
    /// For each slot, the taint on each lane. Nearly every slot has none, and then holds no row.
    taints: Vec<Option<Box<[Option<Taint>; LANES]>>>,
    pub dropped: Vec<DroppedNan>,
}

impl<'a> NanTracker<'a> {
    pub fn new(graph: &'a Graph, slots: &'a Slots) -> Self {
        Self { graph, slots, taints: vec![None; slots.count], dropped: Vec::new() }
    }

    /// Follows the taints through one node. The leading lanes of the block hold these `paths`.
    pub fn note(&mut self, node: &Visit<'_>, paths: Range<usize>) {
        let graph = self.graph;
        let id = node.id;
        let is_tainted = |&arg: &ValueId| self.taints[self.slots.of_node(arg)].is_some();
        let has_nan = || node.result.iter().fold(false, |any, &word| any | f64::from_word(word).is_nan());
        // A gather and a further result depend on nodes that are not their own arguments.
        let may_be_tainted = matches!(graph.op(id), Op::Gather | Op::Extra(_))
            || graph.args(id).iter().any(is_tainted)
            || (graph.ty(id) == Type::Real && has_nan());
        let row: Option<[_; LANES]> =
            may_be_tainted.then(|| std::array::from_fn(|lane| self.taint(node, lane)));
        if let (Op::Output(output), Some(row)) = (graph.op(id), &row) {
            self.dropped.extend(paths.zip(row).filter_map(|(path, taint)| {
                let Taint { origin, dropper } = (*taint)?;
                Some(DroppedNan { path, output: output as usize, origin, dropper: dropper? })
            }));
        }
        self.taints[self.slots.of_node(id)] = row.filter(|row| row.iter().any(Option::is_some)).map(Box::new);
    }

    fn taint(&self, node: &Visit<'_>, lane: usize) -> Option<Taint> {
        let graph = self.graph;
        let id = node.id;
        let of = |arg: ValueId| self.taints[self.slots.of_node(arg)].as_ref().and_then(|row| row[lane]);
        let of_any = |args: &[ValueId]| args.iter().find_map(|&arg| of(arg));
        let word = |operand: usize| node.args[operand][lane];
        if let Some(result) = graph.result_behind(id) {
            return of(result);
        }
        let (inherited, computes) = match (graph.op(id), graph.args(id)) {
            (Op::Output(_), args) => return of_any(args),
            (Op::Prim(prim), args) if self.tests_for_nan(prim, args) => return None,
            (Op::Prim(Prim::Select), &[mask, yes, no]) => {
                let chosen = of(if bool::from_word(word(0)) { yes } else { no });
                (of(mask).filter(|_| word(1) != word(2)).or(chosen), false)
            }
            (Op::Prim(prim @ (Prim::And | Prim::Or)), args) => {
                let settles =
                    |k: usize| of(args[k]).is_none() && bool::from_word(word(k)) == (prim == Prim::Or);
                (of_any(args).filter(|_| !settles(0) && !settles(1)), false)
            }
            (Op::Prim(prim), args) => (of_any(args), !prim.is_limit()),
            (Op::Gather, &[table, index]) => (of(index).or(of(graph.entry_at(table, word(1)))), false),
            (Op::NoSmooth | Op::StopGradient, args) => (of_any(args), false),
            // A call's first argument is the mask of the paths that make it.
            (Op::Call(_), args) => (of_any(&args[1..]), true),
            (Op::Extra(_), args) => (of_any(&graph.args(args[0])[1..]), true),
            _ => return None,
        };
        let is_nan = graph.ty(id) == Type::Real && f64::from_word(node.result[lane]).is_nan();
        match inherited {
            Some(taint) if !is_nan => Some(Taint { dropper: taint.dropper.or(Some(id)), ..taint }),
            None if is_nan && computes => Some(Taint { origin: id, dropper: None }),
            inherited => inherited,
        }
    }

    /// Whether a comparison is what `is_nan`, `is_finite` or `is_infinite` records.
    fn tests_for_nan(&self, prim: Prim, args: &[ValueId]) -> bool {
        match (prim, args) {
            (Prim::Eq | Prim::Ne, [a, b]) if a == b => true,
            (Prim::Lt | Prim::Eq, &[size, bound]) => {
                self.graph.op(size) == Op::Prim(Prim::Abs)
                    && self.graph.as_const(bound) == Some(f64::INFINITY.to_word())
            }
            _ => false,
        }
    }
}
