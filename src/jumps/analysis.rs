//! What a pricer knows about its payoff's edges, whatever the market. It holds no compiled code.

use std::sync::{Arc, OnceLock};

use aad_backends::pilot::Pilot;
use aad_core::Error;
use aad_core::ir::Graph;
use aad_core::jumps::has_edges;

use super::Order;
use super::second::select_rows;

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
    for_rows: Option<Arc<Pilot>>,
}

impl Analysis {
    pub fn new(marked: Arc<Graph>, names: Arc<[String]>, options: &Options) -> Result<Self, Error> {
        let rows = select_rows(&names, &options.second_order)?;
        let for_rows = (!rows.is_empty()).then(|| Pilot::for_rows(&marked, names.len(), &rows).map(Arc::new));
        Ok(Self {
            has_edges: has_edges(&marked),
            smooths_jumps: options.smooth_jumps,
            pilot: OnceLock::new(),
            for_rows: for_rows.transpose()?,
            marked,
            names,
            rows,
        })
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
            Order::First => Some(self.pilot()),
            Order::Second => self.for_rows.as_ref(),
        }
    }
}
