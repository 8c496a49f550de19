//! What a pricer knows about its payoff's jumps, whatever the market.

use std::sync::{Arc, OnceLock};

use aad_backends::pilot::{Finding, Pilot, Verdict, uneven_step};
use aad_core::ir::{Graph, Scalar, Word};
use aad_core::jumps::{Outputs, has_edges};
use aad_core::{Error, Site, pipeline};

use super::second::select_rows;
use super::smoothing::{Smoothing, Style};

/// The builder's choices.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub smooth_jumps: bool,
    pub second_order: Vec<String>,
}

/// A payoff's edges, and the smoothings that give some of them ramps.
pub(crate) struct Analysis {
    /// The simplified graph, with the attributes of its conditions.
    marked: Arc<Graph>,
    /// The names of the inputs that have Greeks.
    pub(super) names: Arc<[String]>,
    /// The pilot is made on first use, so that a pricer that is never asked pays nothing.
    pilot: OnceLock<Arc<Pilot>>,
    has_edges: bool,
    pub(super) first: Option<Smoothing>,
    pub(super) second: Option<SecondOrder>,
}

pub(super) struct SecondOrder {
    /// The inputs that have a row, in the order in which they were asked for.
    pub rows: Vec<usize>,
    pub jumps: Smoothing,
    pub kinks: Smoothing,
}

/// What the engines differentiate.
#[derive(Default)]
pub(crate) struct Graphs {
    /// The payoff with its ramps, if it has any.
    pub smoothed: Option<Graph>,
    /// Its derivative along a direction, if second derivatives are wanted.
    pub slopes: Option<Graph>,
}

/// Where a run takes place: a market, and the ramps that its Greeks are taken through.
pub(crate) struct Point {
    pub market: Vec<Word>,
    pub ramps: RampEnds,
}

/// For each smoothing, the two ends of each of its ramps. A smoothed graph reads them as further inputs.
#[derive(Clone, Default)]
pub(crate) struct RampEnds {
    /// The ramps at jumps, for first derivatives.
    pub first: Vec<Word>,
    /// The ramps at jumps, for second derivatives.
    pub jumps: Vec<Word>,
    /// The ramps at kinks, for second derivatives.
    pub kinks: Vec<Word>,
}

/// A place at which the payoff or its slope jumps at some market, and that has ramps.
pub(crate) struct SmoothedJump {
    pub site: Site,
    /// The order of the derivatives that its ramps serve.
    pub order: u8,
    /// The inputs that move it, ascending.
    pub inputs: Vec<usize>,
    /// For each output, whether it reaches that one.
    pub outputs: Vec<bool>,
    pub finding: Finding,
}

impl Analysis {
    /// Decides at this market which comparisons get ramps.
    pub fn new(
        marked: Arc<Graph>,
        names: Arc<[String]>,
        market: &[Word],
        options: &Options,
    ) -> Result<(Self, Graphs), Error> {
        let rows = select_rows(&names, &options.second_order)?;
        let has_edges = has_edges(&marked);
        let mut analysis =
            Self { marked, names, pilot: OnceLock::new(), has_edges, first: None, second: None };
        let mut graphs = Graphs::default();
        if rows.is_empty() && !(options.smooth_jumps && has_edges) {
            return Ok((analysis, graphs));
        }
        let pilot = analysis.pilot().clone();
        let findings = pilot.survey(market);
        if options.smooth_jumps {
            let (smoothing, graph) = Smoothing::new(&pilot, &findings, Style::FIRST_ORDER, Outputs::Exact);
            graphs.smoothed = (smoothing.words() > 0).then(|| pipeline::finish_smoothing(graph));
            analysis.first = Some(smoothing);
        }
        if !rows.is_empty() {
            let (jumps, graph) = Smoothing::new(&pilot, &findings, Style::SECOND_ORDER, Outputs::Blended);
            let jumps = jumps.for_rows(&rows);
            let pilot =
                Arc::new(Pilot::new(&pipeline::hessian_tangent(&graph, &rows)?, analysis.names.len()));
            let findings = pilot.survey(&along_every_row(&rows, market, &jumps.widths(market)?));
            let (kinks, graph) = Smoothing::new(&pilot, &findings, Style::KINKS, Outputs::Blended);
            graphs.slopes = Some(pipeline::finish_smoothing(graph));
            analysis.second = Some(SecondOrder { rows, jumps, kinks });
        }
        Ok((analysis, graphs))
    }

    /// Whether no market can have anything to report, nor any ramps.
    pub fn is_trivial(&self) -> bool {
        let is_scanned = self.marked.signature().draws > 0 && self.marked.len() <= Pilot::MOST_SCANNED;
        !self.has_edges && !is_scanned && self.second.is_none()
    }

    /// The simplified graph, with the attributes of its conditions.
    pub fn marked(&self) -> &Arc<Graph> {
        &self.marked
    }

    /// The smoothed jumps at a run's point.
    pub fn smoothed_jumps(&self, Point { market, ramps }: &Point) -> Vec<SmoothedJump> {
        let mut found = Vec::new();
        for (smoothing, order) in self.smoothings().filter(|(smoothing, _)| smoothing.words() > 0) {
            let (graph, edges) = (smoothing.pilot.graph(), smoothing.pilot.edges());
            // Only the smoothing for kinks has a graph of its own, which is that of the slopes.
            let findings = match Arc::ptr_eq(&smoothing.pilot, self.pilot()) {
                true => smoothing.pilot.survey(market),
                false => smoothing.pilot.survey(&along_every_row(self.rows(), market, &ramps.jumps)),
            };
            for (group, finding) in findings.into_iter().enumerate() {
                if smoothing.chosen[group] && finding.verdict == Verdict::Jump {
                    let (inputs, outputs) = (edges.inputs_of(graph, group), edges.outputs_of(graph, group));
                    let site = edges.groups[group].site;
                    found.push(SmoothedJump { site, order, inputs, outputs, finding });
                }
            }
        }
        found
    }

    pub(super) fn pilot(&self) -> &Arc<Pilot> {
        self.pilot.get_or_init(|| Arc::new(Pilot::new(&self.marked, self.names.len())))
    }

    /// Each smoothing, with the order of the derivatives that it serves.
    pub(super) fn smoothings(&self) -> impl Iterator<Item = (&Smoothing, u8)> {
        let second = self.second.iter().flat_map(|second| [(&second.jumps, 2), (&second.kinks, 2)]);
        self.first.iter().map(|smoothing| (smoothing, 1)).chain(second)
    }

    /// Whether any choice of the payoff's own has been made a blend.
    pub(crate) fn blends_jumps(&self) -> bool {
        let of_second = self.second.as_ref().map(|second| &second.jumps);
        self.first.iter().chain(of_second).any(|smoothing| smoothing.words() > 0)
    }

    pub fn has_ramps(&self) -> bool {
        self.smoothings().any(|(smoothing, _)| smoothing.words() > 0)
    }

    /// Ramps of no width.
    pub fn closed_ramps(&self) -> RampEnds {
        let closed =
            |smoothing: Option<&Smoothing>| vec![0.0.to_word(); smoothing.map_or(0, Smoothing::words)];
        RampEnds {
            first: closed(self.first.as_ref()),
            jumps: closed(self.second.as_ref().map(|second| &second.jumps)),
            kinks: closed(self.second.as_ref().map(|second| &second.kinks)),
        }
    }

    /// The ramps that a pilot finds at this market.
    pub fn ramp_ends(&self, market: &[Word]) -> Result<RampEnds, Error> {
        let first = self.first.as_ref().map_or(Ok(Vec::new()), |smoothing| smoothing.widths(market))?;
        let Some(second) = &self.second else { return Ok(RampEnds { first, ..RampEnds::default() }) };
        let jumps = second.jumps.widths(market)?;
        let kinks = second.kinks.widths(&along_every_row(&second.rows, market, &jumps))?;
        Ok(RampEnds { first, jumps, kinks })
    }
}

/// The inputs of the graph of slopes, for a direction that moves these of the market's by these amounts.
pub(super) fn along(
    direction: impl Iterator<Item = (usize, f64)>,
    market: &[Word],
    ramps: &[Word],
) -> Vec<Word> {
    let mut inputs = [market, ramps].concat();
    let start = inputs.len();
    inputs.resize(2 * start, 0.0.to_word());
    direction.for_each(|(input, amount)| inputs[start + input] = amount.to_word());
    inputs
}

/// A direction in which the slope jumps if that of any row does.
pub(super) fn along_every_row(rows: &[usize], market: &[Word], ramps: &[Word]) -> Vec<Word> {
    along(rows.iter().map(|&row| (row, uneven_step(row, f64::from_word(market[row])))), market, ramps)
}
