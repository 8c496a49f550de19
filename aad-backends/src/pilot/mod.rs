//! Small runs of a graph that find out, at one market, where the payoff jumps and how wide each ramp should
//! be. [`replay`] and its kin run the graph in the same way, on paths that the caller chooses.
//!
//! Invariant: a pilot has its own fixed draws, so its answers depend on the graph and the market alone.
//! Invariant: its work is bounded. A large graph gets fewer paths and fewer trials.

mod crossing;
mod machine;
mod nans;
mod neighbours;
mod poles;
mod relevance;
mod repair;
mod replay;
mod sample;
mod scan;
mod search;
mod stairs;
mod survey;
mod widths;

use aad_core::ir::{Graph, Word};
use aad_core::jumps::Edges;
use aad_core::pipeline;

use self::machine::{LANES, Machine, Slots};
pub use self::nans::DroppedNan;
pub use self::poles::near_poles;
pub use self::replay::{Replayed, forced, replay, ties};
pub use self::scan::Cliff;
pub use self::stairs::Staircase;
pub use self::survey::{Finding, Verdict};
pub use self::widths::Bandwidth;

/// How many nodes, times paths, one step of a pilot may evaluate.
const BUDGET: usize = 20_000_000;

/// A graph, ready for pilots at any market.
pub struct Pilot {
    graph: Graph,
    edges: Edges,
    slots: Slots,
    differentiable: usize,
    /// What one path counts for in the budget.
    cost: usize,
}

impl Pilot {
    /// Prepares a graph whose first `differentiable` inputs have Greeks.
    pub fn new(graph: &Graph, differentiable: usize) -> Self {
        let graph = pipeline::untangle(graph);
        let cost = graph.ids().map(|id| graph.op(id).cost() as usize).sum();
        Self {
            edges: Edges::of(&graph, differentiable),
            slots: Slots::of(&graph),
            graph,
            differentiable,
            cost,
        }
    }

    /// The graph in the form that the edges refer to.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The edges of that graph.
    pub fn edges(&self) -> &Edges {
        &self.edges
    }

    fn machine<'a>(&'a self, inputs: &'a [Word]) -> Machine<'a> {
        Machine::new(&self.graph, &self.slots, inputs)
    }

    /// How many paths the budget allows, in whole blocks and within these limits.
    fn affordable(&self, least: usize, most: usize) -> usize {
        (BUDGET / self.cost).next_multiple_of(LANES).clamp(least, most)
    }
}

/// The standard deviation of the finite values, or 0 if there are none.
fn deviation(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let finite = values.filter(|value| value.is_finite());
    // Measured from one of them, equal values give exactly 0.
    let Some(origin) = finite.clone().next() else { return 0.0 };
    let count = finite.clone().count() as f64;
    let mean = finite.clone().map(|value| value - origin).sum::<f64>() / count;
    (finite.map(|value| (value - origin - mean).powi(2)).sum::<f64>() / count).sqrt()
}

/// How far to move an input in a step of 1, so that no two inputs keep their ratio or cancel.
pub fn uneven_step(index: usize, value: f64) -> f64 {
    let size = if value.is_normal() { value.abs() } else { 1.0 };
    size * (0.5 + (index as f64 * 0.618).fract())
}
