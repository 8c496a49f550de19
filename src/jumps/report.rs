//! Works out the jumps of one run, when they are first asked for.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use aad_backends::pilot::{Finding, Leap, Pilot, Verdict};
use aad_core::ir::Word;
use aad_core::jumps::{Step, inputs_behind};

use super::analysis::{Parts, SecondOrder, along_every_row};
use super::stage::Stage;
use super::{Analysis, Jump, JumpKind};
use crate::{Inputs, Risk};

/// What the results of one run share.
pub(crate) struct Context {
    pub(super) analysis: Arc<Analysis>,
    /// The market's, and then the widths if the run had Greeks.
    pub(super) inputs: Vec<Word>,
    /// Each jump, and for each output whether it has that jump.
    found: OnceLock<Vec<(Jump, Vec<bool>)>>,
}

/// The jumps of one result.
#[derive(Clone)]
pub(crate) struct Report {
    context: Option<Arc<Context>>,
    outputs: Mix,
    jumps: OnceLock<Vec<Jump>>,
}

/// The outputs that a result is made of.
#[derive(Clone)]
enum Mix {
    One(usize),
    Weighted(Vec<f64>),
}

impl<M: Inputs> Risk<M> {
    /// The comparisons and roundings whose effect this result's Greeks leave out. If there are none, the
    /// payoff is continuous or [smoothing](crate::PricerBuilder::smooth_jumps) has mended it.
    ///
    /// The first call, or the first printing of the table, runs a few hundred trial paths at this run's
    /// market.
    pub fn jumps(&self) -> &[Jump] {
        let Report { context, outputs, jumps } = &self.report;
        let Some(context) = context else { return &[] };
        let has = |affected: &[bool]| match outputs {
            Mix::One(output) => affected[*output],
            Mix::Weighted(weights) => weights.iter().zip(affected).any(|(&weight, &is)| is && weight != 0.0),
        };
        jumps.get_or_init(|| {
            let mut jumps: Vec<Jump> = Vec::new();
            for (jump, _) in context.found.get_or_init(|| context.find()).iter().filter(|found| has(&found.1))
            {
                let place = |jump: &Jump| (jump.file, jump.line, jump.column);
                match jumps.iter_mut().find(|known| place(known) == place(jump)) {
                    Some(known) if known.order == jump.order => known.inputs = context.union(known, jump),
                    Some(_) => {}
                    None => jumps.push(jump.clone()),
                }
            }
            jumps
        })
    }
}

impl Report {
    /// For one output, or with weights for the sum of all.
    pub fn new(context: Option<Arc<Context>>, output: usize, weights: Option<&[f64]>) -> Self {
        let outputs = weights.map_or(Mix::One(output), |weights| Mix::Weighted(weights.to_vec()));
        Self { context, outputs, jumps: OnceLock::new() }
    }

    pub(super) fn context(&self) -> Option<&Context> {
        self.context.as_deref()
    }
}

impl Context {
    /// `None` if no market has anything to report.
    pub fn new(analysis: &Arc<Analysis>, inputs: Vec<Word>) -> Option<Arc<Self>> {
        let context = || Arc::new(Self { analysis: analysis.clone(), inputs, found: OnceLock::new() });
        (!analysis.is_trivial()).then(context)
    }

    /// The inputs of either jump, in the market's order.
    fn union(&self, a: &Jump, b: &Jump) -> Vec<String> {
        let either: HashSet<&String> = a.inputs.iter().chain(&b.inputs).collect();
        self.analysis.names.iter().filter(|name| either.contains(name)).cloned().collect()
    }

    /// The gravest come first, and those of first order before those of second.
    fn find(&self) -> Vec<(Jump, Vec<bool>)> {
        let mut inputs = self.inputs.clone();
        let count = self.analysis.market_words() + self.analysis.ramp_words();
        if inputs.len() < count {
            // Widths that cannot be had are taken as 0, and their jumps are then reported.
            inputs.extend(self.analysis.widths(&self.inputs).unwrap_or_default());
            inputs.resize(count, 0);
        }
        let Parts { market, first, jumps: of_jumps, kinks: of_kinks } = self.analysis.split(&inputs);
        let pilot = self.analysis.pilot();
        let findings = pilot.survey(market);
        let remedy = self.analysis.first.as_ref().map(|stage| Remedy::new(stage, &findings, market, first));
        let mut found = self.list(pilot, &findings, remedy, 1);
        found.extend(self.cliffs(pilot, market, 1));
        if let Some(SecondOrder { rows, jumps, kinks }) = &self.analysis.second {
            found.extend(self.list(
                pilot,
                &findings,
                Some(Remedy::new(jumps, &findings, market, of_jumps)),
                2,
            ));
            let inputs = along_every_row(rows, market, of_jumps);
            let findings = kinks.pilot.survey(&inputs);
            let remedy = Remedy::new(kinks, &findings, &inputs, of_kinks);
            found.extend(self.list(&kinks.pilot, &findings, Some(remedy), 2));
            found.extend(self.cliffs(&kinks.pilot, &inputs, 2));
        }
        found.sort_by_key(|(jump, _)| (jump.kind == JumpKind::Undecided, jump.order));
        found
    }

    /// The jumps that belong to no comparison, and that some input moves.
    fn cliffs(&self, pilot: &Pilot, inputs: &[Word], order: u8) -> Vec<(Jump, Vec<bool>)> {
        let graph = pilot.graph();
        let entry = |Leap { node, output }| {
            let inputs = self.named(inputs_behind(graph, [node]));
            let site = graph.site(node);
            let (file, line, column) = (site.file(), site.line(), site.column());
            let jump = Jump { file, line, column, kind: JumpKind::Cliff, inputs, order, was_tried: false };
            let outputs = (0..graph.signature().outputs as usize).map(|index| index == output);
            (!jump.inputs.is_empty()).then(|| (jump, outputs.collect()))
        };
        pilot.leaps(inputs).into_iter().filter_map(entry).collect()
    }

    /// The names of those inputs that have Greeks.
    fn named(&self, inputs: Vec<usize>) -> Vec<String> {
        inputs.into_iter().filter_map(|input| self.analysis.names.get(input).cloned()).collect()
    }

    fn list(
        &self,
        pilot: &Pilot,
        findings: &[Finding],
        remedy: Option<Remedy<'_>>,
        order: u8,
    ) -> Vec<(Jump, Vec<bool>)> {
        let (graph, edges) = (pilot.graph(), pilot.edges());
        let entry = |(index, finding): (usize, &Finding)| {
            let group = &edges.groups[index];
            let ramps = remedy.as_ref().filter(|remedy| remedy.chosen[index]);
            let kind = match (finding.verdict, ramps) {
                (Verdict::Continuous | Verdict::Idle, _) | (Verdict::Undecided, Some(_)) => return None,
                (Verdict::Undecided, None) => JumpKind::Undecided,
                (Verdict::Search, _) => JumpKind::Search,
                (Verdict::Pole, _) => JumpKind::Unsmoothable,
                (Verdict::Jump, Some(remedy)) => remedy.survives[index].then_some(JumpKind::Unsmoothable)?,
                (Verdict::Jump, None) if matches!(group.step, Step::Opaque(_)) => JumpKind::Unsmoothable,
                (Verdict::Jump, None) => JumpKind::Jump,
            };
            let inputs = self.named(edges.inputs_of(graph, index));
            let (file, line, column) = (group.site.file(), group.site.line(), group.site.column());
            let reached = edges.outputs_of(graph, index).into_iter().zip(&finding.continuous);
            let jump = Jump { file, line, column, kind, inputs, order, was_tried: remedy.is_some() };
            Some((jump, reached.map(|(reached, &continuous)| reached && !continuous).collect()))
        };
        findings.iter().enumerate().filter_map(entry).collect()
    }
}

/// What a stage did for each group.
struct Remedy<'a> {
    chosen: &'a [bool],
    survives: Vec<bool>,
}

impl<'a> Remedy<'a> {
    fn new(stage: &'a Stage, findings: &[Finding], inputs: &[Word], widths: &[Word]) -> Self {
        Self { chosen: &stage.chosen, survives: stage.surviving(findings, inputs, widths) }
    }
}
