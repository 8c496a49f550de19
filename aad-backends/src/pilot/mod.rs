//! Small runs of a graph that find, at one market, the bisections, the cliffs and the fine roundings that its Greeks
//! must reckon with.
//! [`replay`] and its kin run the graph in the same way, on paths that the caller chooses.
//!
//! Invariant: a pilot has its own fixed draws, so its answers depend on the graph and the market alone.
//! Invariant: its work is bounded. A large graph gets fewer paths and fewer trials.

mod machine;
mod nans;
mod poles;
mod replay;
mod roundings;
mod sample;
mod scan;
mod search;
mod stairs;

use aad_core::ir::{Graph, Word};
use aad_core::jumps::Edges;
use aad_core::{Error, pipeline};

use self::machine::{LANES, Machine, Slots};
pub use self::nans::DroppedNan;
pub use self::poles::near_poles;
pub use self::replay::{Replayed, forced, replay, ties};
pub use self::scan::Cliff;
pub use self::stairs::Staircase;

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
        let graph = pipeline::expose(graph);
        Self::with_edges(Edges::of(&graph, differentiable), graph, differentiable)
    }

    /// Prepares a graph together with its tangent, for the edges that the inputs in `rows` move.
    ///
    /// # Errors
    /// A derivative must pass through a call that has no rule.
    pub fn for_rows(graph: &Graph, differentiable: usize, rows: &[usize]) -> Result<Self, Error> {
        let graph = pipeline::expose_kinks(graph, rows)?;
        let mut is_row = vec![false; graph.signature().inputs.len()];
        rows.iter().for_each(|&row| is_row[row] = true);
        Ok(Self::with_edges(Edges::moved_by(&graph, |input| is_row[input]), graph, differentiable))
    }

    fn with_edges(edges: Edges, graph: Graph, differentiable: usize) -> Self {
        Self { edges, slots: Slots::of(&graph), cost: graph.len(), graph, differentiable }
    }

    /// How many of the graph's inputs have Greeks. They come first.
    pub fn differentiable(&self) -> usize {
        self.differentiable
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
pub(crate) fn deviation(values: impl Iterator<Item = f64> + Clone) -> f64 {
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
