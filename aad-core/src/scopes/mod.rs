//! Marks the [scopes](Scope) of a body: the stretches that a block may skip, and the windows for checkpointing.
//!
//! This comes before differentiation, so that each scope is whole segments and has a mirror image in the reverse sweep.
//! [`crate::program`] works out what remains of each when it is skipped, so a poor choice of stretches costs only speed.
//!
//! For `y = select(rare, exp(ln(x) * z), x)`, with `rare` false on every path, the three operations are dead and the select is
//! a copy of `x`. They become a scope, whose remainder is that copy.
//!
//! Where a number leaves a scope before the select that discards it, a constant *filler* takes its place on the paths that
//! discard it, so that the remainder need not compute it. A mask never gets a filler. Each scope's reasoning rests on the
//! logic of the masks, and in `p || q` two scopes could otherwise each replace one operand on the strength of the other.

mod assumption;
mod chains;
mod skips;
mod windows;

use std::ops::Range;

use smallvec::SmallVec;

use self::assumption::Literal;
use crate::ir::{Algebra, Graph, Op, Prim, Scope, Type, ValueId};
use crate::passes::{Hoisted, Rewrite};

/// The nodes of a scope that is yet to be marked.
#[derive(Default)]
struct Stretch {
    nodes: Range<usize>,
    /// The masks from outside that it reads and that are settled when it is skipped. The first is the one to test.
    settled: SmallVec<[Literal; 2]>,
    /// Its numbers that later nodes read, but that do not matter when it is skipped. They get fillers.
    unneeded: Vec<ValueId>,
}

/// The body with its scopes, unless it has none. It gets windows only if its tape and draws could pass `most_rows`.
pub fn mark(Hoisted { prologue, body }: &Hoisted, most_rows: usize) -> Option<Graph> {
    let skips = skips::find(body, &opposite_inputs(prologue, body));
    let may_pass = body.len() + body.signature().draws as usize > most_rows;
    let stretches = if may_pass { windows::add(body, skips) } else { skips };
    (!stretches.is_empty()).then(|| with_scopes(body, &stretches))
}

/// The position at which each segment starts.
fn segment_starts(graph: &Graph) -> impl Iterator<Item = usize> {
    graph.segments().filter_map(|mut segment| segment.next()).map(ValueId::index)
}

/// The pairs of the body's inputs of which one is the other's negation, as the masks of the two arms of a branch on data are.
fn opposite_inputs(prologue: &Graph, body: &Graph) -> Vec<[ValueId; 2]> {
    let is_mask = |id| body.ty(id) == Type::Mask;
    let inputs = body.ids().filter_map(|id| match body.op(id) {
        Op::Input(input) if is_mask(id) => Some((input as usize, id)),
        _ => None,
    });
    let mut outputs = None;
    let source =
        |(input, id)| (prologue.args(outputs.get_or_insert_with(|| prologue.output_nodes())[input])[0], id);
    let masks: rustc_hash::FxHashMap<ValueId, ValueId> = inputs.map(source).collect();
    let negations = masks.iter().filter(|&(&source, _)| prologue.op(source) == Op::Prim(Prim::Not));
    negations.filter_map(|(&source, &id)| Some([id, *masks.get(&prologue.args(source)[0])?])).collect()
}

/// Copies a body with these stretches as its scopes. They nest, and outer ones come first.
fn with_scopes(body: &Graph, stretches: &[Stretch]) -> Graph {
    let mut marker = Marker { stretches, entered: 0, open: Vec::new() };
    let mut rewrite = Rewrite::new(body);
    rewrite.new.reserve(body.len() + 2 * stretches.len());
    rewrite.each(|rewrite, id| {
        marker.enter_at(rewrite, id.index());
        rewrite.copy(id);
        marker.leave_at(rewrite, id.index() + 1);
    });
    rewrite.new.finish()
}

struct Marker<'a> {
    stretches: &'a [Stretch],
    entered: usize,
    /// The open scopes with their masks, innermost last.
    open: Vec<(Scope, SmallVec<[ValueId; 2]>)>,
}

impl Marker<'_> {
    fn enter_at(&mut self, rewrite: &mut Rewrite<'_>, position: usize) {
        while let Some(stretch) = self.stretches.get(self.entered).filter(|next| next.nodes.start == position)
        {
            let mut scope = Scope { number: self.entered as u32, settled: 0 };
            let mut masks = SmallVec::new();
            for (bit, &Literal { mask, value }) in stretch.settled.iter().enumerate() {
                // An input's node stands at its first use, which may be inside the stretch.
                if rewrite.find(mask).is_none() {
                    rewrite.copy(mask);
                }
                masks.push(rewrite.value(mask));
                scope.settled |= u32::from(value) << bit;
            }
            rewrite.new.start_segment();
            rewrite.new.effect(Op::Enter(scope), &masks);
            self.open.push((scope, masks));
            self.entered += 1;
        }
    }

    fn leave_at(&mut self, rewrite: &mut Rewrite<'_>, position: usize) {
        let stretches = self.stretches;
        while let Some((scope, masks)) =
            self.open.pop_if(|(scope, _)| stretches[scope.number as usize].nodes.end == position)
        {
            for &id in &stretches[scope.number as usize].unneeded {
                let value = rewrite.value(id);
                let ir = rewrite.new.at(rewrite.old.site(id));
                // A real filler is 1, because a slope such as `1 / x` would make a NaN of a seed of 0.
                let ty = ir.graph().ty(value);
                let filler = if ty == Type::Real { ir.real(1.0) } else { ir.constant(ty, 0) };
                let [yes, no] = if scope.settled & 1 == 1 { [filler, value] } else { [value, filler] };
                let known = ir.select(masks[0], yes, no);
                rewrite.set(id, known);
            }
            rewrite.new.effect(Op::Leave(scope), &masks);
            rewrite.new.start_segment();
        }
    }
}
