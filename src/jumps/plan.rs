//! Where a run takes place, and the searches for crossings that go with its paths.

use std::sync::Arc;

use aad_backends::crossings::{Effort, Tally, bumped};
use aad_core::ir::Word;

use super::Searches;
use super::second::along_row;

/// The work of each search, as a multiple of that of the pathwise Greeks. A row's searches share [`ROW_WORK`].
const JUMP_WORK: f64 = 1.05;
const ROW_WORK: f64 = 2.0;
/// The share of a row's work that goes to its kinks if it has jumps too, whose difference is the noisier part.
const KINK_SHARE: f64 = 0.3;
/// The share that goes to them if it has none.
const LONE_KINK_SHARE: f64 = 0.8;

/// The order of the derivatives that a search serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    First,
    Second,
}

impl Order {
    pub const ALL: [Self; 2] = [Self::First, Self::Second];

    pub fn number(self) -> u8 {
        self as u8 + 1
    }
}

/// For each order, how many crossings a run has met of each group of edges. It is empty if the run made no such search.
pub(crate) type Tallies = [Vec<Tally>; 2];

/// A market, and the plan of the searches there.
#[derive(Clone)]
pub(crate) struct Point {
    pub market: Vec<Word>,
    /// It is missing if the Greeks are pathwise.
    pub(super) plan: Option<Arc<Plan>>,
}

/// What a pilot has chosen at one market. It serves at others near it too.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Efforts {
    pub(super) by_order: [Option<Effort>; 2],
    /// For each row, the step of its difference.
    pub(super) steps: Vec<f64>,
}

pub(super) struct Plan {
    pub efforts: Arc<Efforts>,
    /// The market at which the searches run, which parts boundaries that coincide.
    parted: Vec<Word>,
    /// For each row, the moves of its input and their weights in its difference.
    stencils: Vec<Vec<[f64; 2]>>,
}

/// One search of a run.
pub(crate) struct PlannedTerm<'a> {
    pub order: Order,
    pub effort: &'a Effort,
    pub inputs: Vec<Word>,
    pub work: f64,
    /// The engine whose gradient gains the term: 0 for the payoff's, and then one for each row.
    pub engine: usize,
    pub factor: f64,
}

impl Plan {
    pub fn new(searches: &Searches, efforts: Arc<Efforts>, parted: Vec<Word>) -> Self {
        let stencil = |(&row, &step): (&usize, &f64)| {
            searches.of(Order::First).map_or_else(Vec::new, |search| search.stencil(&parted, row, step))
        };
        let stencils = searches.analysis.rows().iter().zip(&efforts.steps).map(stencil).collect();
        Self { efforts, parted, stencils }
    }
}

impl Point {
    /// A market at which nothing is searched for.
    #[inline]
    pub fn pathwise(market: Vec<Word>) -> Self {
        Self { market, plan: None }
    }

    /// About how many radians of arcs go with each path for an edge of this order.
    pub(super) fn radians_per_path(&self, order: Order, edge: usize) -> f64 {
        let effort = self.plan.as_ref().and_then(|plan| plan.efforts.by_order[order as usize].as_ref());
        let work = if order == Order::First { JUMP_WORK } else { LONE_KINK_SHARE * ROW_WORK };
        effort.map_or(0.0, |effort| work * effort.radians_per_path(edge))
    }

    /// The searches for first derivatives, and for the rows of the Hessian if those are run.
    pub fn terms(&self, searches: &Searches, with_rows: bool) -> Vec<PlannedTerm<'_>> {
        let Some(Plan { efforts, parted, stencils }) = self.plan.as_deref() else { return Vec::new() };
        let [jumps, kinks] = efforts.by_order.each_ref().map(Option::as_ref);
        let term = |order, effort, inputs, work, engine, factor| PlannedTerm {
            order,
            effort,
            inputs,
            work,
            engine,
            factor,
        };
        let of_payoff = jumps.filter(|_| searches.analysis.smooths_jumps);
        let mut terms = Vec::from_iter(
            of_payoff.map(|effort| term(Order::First, effort, parted.clone(), JUMP_WORK, 0, 1.0)),
        );
        let jumping = jumps.filter(|effort| effort.rate > 0.0);
        let (kink_share, boost) = jumping.map_or((LONE_KINK_SHARE, 1.0), |effort| (KINK_SHARE, effort.boost));
        // Where jumps cascade, a small move changes the whole rest of a path, and the difference needs more work still.
        let cascades = jumping.is_some_and(|effort| effort.cascades);
        let row_work = if cascades { ROW_WORK * boost } else { ROW_WORK };
        let kink_work = kink_share * row_work * kinks.map_or(1.0, |kinks| (boost / kinks.boost).max(1.0));
        for (engine, (&row, stencil)) in
            (1..).zip(searches.analysis.rows().iter().zip(stencils)).filter(|_| with_rows)
        {
            let inputs = along_row(parted, row);
            terms.extend(kinks.map(|effort| term(Order::Second, effort, inputs, kink_work, engine, 1.0)));
            for (effort, &[step, weight]) in jumps.into_iter().cycle().zip(stencil) {
                let work = (1.0 - kink_share) * row_work / stencil.len() as f64;
                terms.push(term(Order::First, effort, bumped(parted, row, step), work, engine, weight));
            }
        }
        terms
    }
}
