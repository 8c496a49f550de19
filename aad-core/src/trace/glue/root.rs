//! The twin of `math::root`.
//!
//! The closure is recorded once, and what depends on its argument becomes a graph of its own, which a call searches for
//! the root `x`. No derivative passes through that search. They come from two steps of `x - (f(x) - c) / s`, where `c` and
//! `s` are the value and the slope of `f` at the root, taken as constants. Such a step leaves the value as it is, and makes
//! one more order of derivatives that of the implicit function.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::autodiff::tangent;
use crate::ir::root::{RootSearch, find_root};
use crate::ir::{Algebra, Builder, Function, Graph, Op, Prim, ValueId};
use crate::trace::record::{Mask, Raw, frames, here, is_replaying, no_value, recorder, traps};
use crate::trace::values::Real;

/// The highest order of derivative that a pricer takes.
const ORDERS: usize = 2;

/// A root of `f` between two points.
#[track_caller]
pub fn traced_root(f: impl Fn(Real) -> Real, low: Real, high: Real) -> Real {
    here();
    if is_replaying() {
        return replayed(f, low, high);
    }
    let site = recorder::site();
    let node = |build: &dyn Fn(&mut Builder) -> ValueId| Real(Raw::Node(recorder::node(build)));
    let (live, low, high) = (frames::live().id(), low.0.id(), high.0.id());
    // The plain function starts at `low` too, so a trap that this recording leaves behind is a true one.
    let unknown = node(&|ir| ir.opaque(low));
    let (x, y) = (unknown.0.id(), f(unknown).0.id());
    recorder::at(site);
    let (function, captured) = recorder::with(|recorder| function_of(recorder.builder.graph(), x, y));
    let active = Vec::from_iter((0..=captured.len()).map(|input| input == 0));
    let tangent = tangent(&function, &active).unwrap_or_else(|error| recorder::fail(error));
    let search: Arc<dyn Function> = Arc::new(RootSearch::new(function, tangent));
    let args = [&[low, high], &captured[..]].concat();
    let found = recorder::with(|recorder| recorder.builder.at(site).call(&search, live, &args));
    let [mut root, slope] = [found[0], found[1]].map(|id| node(&|ir| ir.node(Op::StopGradient, &[id])));
    for _ in 0..ORDERS {
        let [x, y, slope] = [root, f(root), slope].map(|real| real.0.id());
        recorder::at(site);
        root = node(&|ir| {
            let constant = ir.node(Op::StopGradient, &[y]);
            let (change, reciprocal) = (ir.sub(y, constant), ir.real_with(Prim::Div, 1.0, slope));
            let step = ir.chain(change, reciprocal);
            ir.sub(x, step)
        });
    }
    root
}

fn replayed(f: impl Fn(Real) -> Real, low: Real, high: Real) -> Real {
    let site = recorder::site();
    let found = find_root(|x| Ok(f(Real::new(x)).plain()), low.plain(), high.plain());
    recorder::at(site);
    found.map(Real::new).unwrap_or_else(|cause| {
        traps::trap(Mask::TRUE, &cause, &[]);
        no_value()
    })
}

/// The graph from `x` to `y`, with the traps that depend on `x`. Its inputs are `x`, and then the nodes that are returned.
fn function_of(graph: &Graph, x: ValueId, y: ValueId) -> (Graph, Vec<ValueId>) {
    let mut inner =
        Extraction { graph, ir: Builder::default(), copies: FxHashMap::default(), captured: Vec::new() };
    let mut dependent = rustc_hash::FxHashSet::from_iter([x]);
    inner.copies.insert(x, inner.ir.new_input(graph.ty(x)));
    for id in graph.ids_after(x) {
        if graph.args(id).iter().any(|arg| dependent.contains(arg)) {
            dependent.insert(id);
            inner.copy(id);
        }
    }
    let output = inner.value(y);
    inner.ir.new_output(output);
    (crate::passes::simplify(&inner.ir.finish()), inner.captured)
}

struct Extraction<'a> {
    graph: &'a Graph,
    ir: Builder,
    copies: FxHashMap<ValueId, ValueId>,
    captured: Vec<ValueId>,
}

impl Extraction<'_> {
    fn copy(&mut self, id: ValueId) {
        let args = Vec::from_iter(self.graph.args(id).iter().map(|&arg| self.value(arg)));
        self.copies.extend(self.ir.import(self.graph, id, &args).map(|copy| (id, copy)));
    }

    /// A node's copy. One that does not depend on the unknown is an input, except for a table, which is no value.
    fn value(&mut self, id: ValueId) -> ValueId {
        if !self.copies.contains_key(&id) && self.graph.op(id) == Op::Table {
            self.copy(id);
        }
        *self.copies.entry(id).or_insert_with(|| {
            self.captured.push(id);
            self.ir.new_input(self.graph.ty(id))
        })
    }
}
