//! What a pricer knows about its payoff's edges, whatever the market. It holds no compiled code.

use std::sync::{Arc, OnceLock};

use aad_backends::pilot::Pilot;
use aad_core::Error;
use aad_core::ir::{Graph, ValueId, Word};
use aad_core::jumps::{has_edges, with_unit_slopes};
use aad_core::pipeline::strip_marks;

use super::Order;
use crate::names::select_inputs;

/// The builder's choices.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub smooth_jumps: bool,
    pub second_order: Vec<String>,
}

/// A payoff's edges, and the derivatives that are to count them.
pub(crate) struct Analysis {
    /// The simplified graph, with the attributes of its conditions.
    marked: Arc<Graph>,
    /// The names of the inputs that have Greeks.
    pub(super) names: Arc<[String]>,
    pub(super) smooths_jumps: bool,
    /// The inputs that have a row of the Hessian, in the order in which they were asked for.
    rows: Vec<usize>,
    pub(super) has_edges: bool,
    /// The pilot is made on first use, so that a pricer that is never asked pays nothing.
    pilot: OnceLock<Arc<Pilot>>,
    /// It is missing unless runs search for crossings and the payoff has fine roundings.
    pub(super) fine_roundings: Option<FineRoundings>,
    for_rows: Option<Arc<Pilot>>,
}

/// The roundings that are taken for the numbers that they round, and the two forms of the payoff that this takes.
pub(super) struct FineRoundings {
    /// Their nodes in the graph of [`Analysis::pilot`].
    pub nodes: Vec<ValueId>,
    /// The payoff without them, which is searched for crossings.
    searched: Arc<Pilot>,
    /// The payoff in which each has a slope of 1, which gives the pathwise derivatives.
    pathwise: Arc<Graph>,
}

impl Analysis {
    /// Only the choice of the roundings that count as fine depends on the market.
    pub fn new(
        marked: Arc<Graph>,
        names: Arc<[String]>,
        options: &Options,
        market: &[Word],
    ) -> Result<Self, Error> {
        let (rows, smooths_jumps) =
            (select_inputs(&names, &options.second_order, "second_order")?, options.smooth_jumps);
        let (has_edges, pilot) = (has_edges(&marked), OnceLock::new());
        let mut analysis = Self {
            marked,
            names,
            smooths_jumps,
            rows,
            has_edges,
            pilot,
            fine_roundings: None,
            for_rows: None,
        };
        if has_edges && analysis.searches() {
            let pilot = analysis.pilot();
            analysis.fine_roundings = pilot.fine_roundings(market).map(|(nodes, searched)| FineRoundings {
                pathwise: strip_marks(&Arc::new(with_unit_slopes(pilot.graph(), &nodes))),
                searched: Arc::new(searched),
                nodes,
            });
        }
        if !analysis.rows.is_empty() {
            let graph =
                analysis.fine_roundings.as_ref().map_or(&*analysis.marked, |fine| fine.searched.graph());
            analysis.for_rows = Some(Arc::new(Pilot::for_rows(graph, analysis.names.len(), &analysis.rows)?));
        }
        Ok(analysis)
    }

    /// Whether runs with Greeks search for crossings, if the payoff can have any.
    pub(super) fn searches(&self) -> bool {
        self.smooths_jumps || !self.rows.is_empty()
    }

    /// The graph whose pathwise derivatives a search of this order adds to, if that is not the payoff's own.
    pub fn pathwise_part(&self, order: Order) -> Option<&Arc<Graph>> {
        let fine = self.fine_roundings.as_ref().filter(|_| order == Order::Second || self.smooths_jumps)?;
        Some(&fine.pathwise)
    }

    /// Whether no market can have anything to report.
    pub fn is_trivial(&self) -> bool {
        let is_scanned = self.marked.signature().draws > 0 && self.marked.len() <= Pilot::MOST_SCANNED;
        !self.has_edges && !is_scanned && self.rows.is_empty()
    }

    /// The simplified graph, with the attributes of its conditions.
    pub fn marked(&self) -> &Arc<Graph> {
        &self.marked
    }

    /// The inputs that have a row of the Hessian.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    pub(crate) fn pilot(&self) -> &Arc<Pilot> {
        self.pilot.get_or_init(|| Arc::new(Pilot::new(&self.marked, self.names.len())))
    }

    /// The pilot whose edges matter to derivatives of this order, if those are taken.
    pub(super) fn pilot_for(&self, order: Order) -> Option<&Arc<Pilot>> {
        match order {
            Order::First => {
                Some(self.fine_roundings.as_ref().map_or_else(|| self.pilot(), |fine| &fine.searched))
            }
            Order::Second => self.for_rows.as_ref(),
        }
    }
}
