//! What a pricer knows about its payoff's jumps, whatever the market.

use std::sync::{Arc, OnceLock};

use aad_backends::pilot::{Finding, Pilot, Verdict, uneven_step};
use aad_core::Site;
use aad_core::ir::{Graph, Scalar, Word};
use aad_core::jumps::{Outputs, has_edges, slopes, without_marks};

use super::second::select_rows;
use super::stage::{Stage, Style};
use crate::Error;

/// The builder's choices.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub smooth_jumps: bool,
    pub second_order: Vec<String>,
}

pub(crate) struct Analysis {
    /// The simplified graph, with the attributes of its conditions.
    marked: Arc<Graph>,
    /// Of the inputs that have Greeks.
    pub(super) names: Arc<[String]>,
    /// Made on first use, so that a pricer that is never asked pays nothing.
    pilot: OnceLock<Arc<Pilot>>,
    has_edges: bool,
    pub(super) first: Option<Stage>,
    pub(super) second: Option<SecondOrder>,
}

pub(super) struct SecondOrder {
    /// The inputs that have a row, in the order in which they were asked for.
    pub rows: Vec<usize>,
    pub jumps: Stage,
    pub kinks: Stage,
}

/// What the engines differentiate.
#[derive(Default)]
pub(crate) struct Graphs {
    /// The payoff with its ramps, if it has any.
    pub smoothed: Option<Graph>,
    /// Its derivative along a direction, if second derivatives are wanted.
    pub slopes: Option<Graph>,
}

/// A run's inputs: the market's, and then those of each stage's ramps.
#[derive(Clone, Copy)]
pub(super) struct Parts<'a> {
    pub market: &'a [Word],
    pub first: &'a [Word],
    pub jumps: &'a [Word],
    pub kinks: &'a [Word],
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
        let unmarked = |graph: Graph| without_marks(&graph).unwrap_or(graph);
        let pilot = analysis.pilot().clone();
        let findings = pilot.survey(market);
        if options.smooth_jumps {
            let (stage, graph) = Stage::new(&pilot, &findings, Style::FIRST_ORDER, Outputs::Exact);
            graphs.smoothed = (stage.words() > 0).then(|| unmarked(graph));
            analysis.first = Some(stage);
        }
        if !rows.is_empty() {
            let (jumps, graph) = Stage::new(&pilot, &findings, Style::SECOND_ORDER, Outputs::Blended);
            let jumps = jumps.for_rows(&rows);
            let pilot = Arc::new(Pilot::new(&slopes(&graph, &rows)?, analysis.names.len()));
            let findings = pilot.survey(&along_every_row(&rows, market, &jumps.widths(market)?));
            let (kinks, graph) = Stage::new(&pilot, &findings, Style::KINKS, Outputs::Blended);
            graphs.slopes = Some(unmarked(graph));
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

    /// The smoothed jumps at a run's inputs.
    pub fn smoothed_jumps(&self, inputs: &[Word]) -> Vec<SmoothedJump> {
        let Parts { market, jumps, .. } = self.split(inputs);
        let mut found = Vec::new();
        for (stage, order) in self.stages().filter(|(stage, _)| stage.words() > 0) {
            let (graph, edges) = (stage.pilot.graph(), stage.pilot.edges());
            // Only the stage for kinks has a graph of its own, which is that of the slopes.
            let findings = match Arc::ptr_eq(&stage.pilot, self.pilot()) {
                true => stage.pilot.survey(market),
                false => stage.pilot.survey(&along_every_row(self.rows(), market, jumps)),
            };
            for (group, finding) in findings.into_iter().enumerate() {
                if stage.chosen[group] && finding.verdict == Verdict::Jump {
                    let (inputs, outputs) = (edges.inputs_of(graph, group), edges.outputs_of(graph, group));
                    found.push(SmoothedJump {
                        site: edges.groups[group].site,
                        order,
                        inputs,
                        outputs,
                        finding,
                    });
                }
            }
        }
        found
    }

    pub(super) fn pilot(&self) -> &Arc<Pilot> {
        self.pilot.get_or_init(|| Arc::new(Pilot::new(&self.marked, self.names.len())))
    }

    /// Each stage, with the order of the derivatives that it serves.
    pub(super) fn stages(&self) -> impl Iterator<Item = (&Stage, u8)> {
        let second = self.second.iter().flat_map(|second| [(&second.jumps, 2), (&second.kinks, 2)]);
        self.first.iter().map(|stage| (stage, 1)).chain(second)
    }

    /// Whether any choice of the payoff's own has been made a blend.
    pub(crate) fn blends_jumps(&self) -> bool {
        self.first
            .iter()
            .chain(self.second.as_ref().map(|second| &second.jumps))
            .any(|stage| stage.words() > 0)
    }

    /// How many inputs the market has.
    pub(crate) fn market_words(&self) -> usize {
        self.marked.signature().inputs.len()
    }

    /// How many inputs the ramps add to the market's.
    pub(crate) fn ramp_words(&self) -> usize {
        self.stages().map(|(stage, _)| stage.words()).sum()
    }

    /// Those inputs, from a pilot at this market.
    pub(super) fn widths(&self, market: &[Word]) -> Result<Vec<Word>, Error> {
        let mut widths = self.first.as_ref().map_or(Ok(Vec::new()), |stage| stage.widths(market))?;
        if let Some(SecondOrder { rows, jumps, kinks }) = &self.second {
            let of_jumps = jumps.widths(market)?;
            let of_kinks = kinks.widths(&along_every_row(rows, market, &of_jumps))?;
            widths.extend(of_jumps.into_iter().chain(of_kinks));
        }
        Ok(widths)
    }

    pub(super) fn split<'a>(&self, inputs: &'a [Word]) -> Parts<'a> {
        let (market, rest) = inputs.split_at(self.market_words());
        let (first, rest) = rest.split_at(self.first.as_ref().map_or(0, Stage::words));
        let (jumps, kinks) = rest.split_at(self.second.as_ref().map_or(0, |second| second.jumps.words()));
        Parts { market, first, jumps, kinks }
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
