//! Lists the jumps that a run's derivatives leave out.

use std::collections::HashSet;

use aad_backends::pilot::{Cliff, Finding, Pilot, Verdict};
use aad_core::ir::Word;
use aad_core::jumps::{Step, inputs_behind};

use super::analysis::{SecondOrder, along_every_row};
use super::smoothing::Smoothing;
use super::{Analysis, Jump, JumpKind, RampEnds};

impl Analysis {
    /// Of the jumps that were `found`, those that reach any of these outputs, with one entry for each line.
    pub fn jumps_reaching(&self, found: &[(Jump, Vec<bool>)], outputs: &[usize]) -> Vec<Jump> {
        let mut jumps: Vec<Jump> = Vec::new();
        for (jump, _) in found.iter().filter(|(_, reached)| outputs.iter().any(|&output| reached[output])) {
            match jumps.iter_mut().find(|known| known.site == jump.site) {
                Some(known) if known.order == jump.order => {
                    let either: HashSet<&String> = known.inputs.iter().chain(&jump.inputs).collect();
                    known.inputs = self.names.iter().filter(|name| either.contains(name)).cloned().collect();
                }
                Some(_) => {}
                None => jumps.push(jump.clone()),
            }
        }
        jumps
    }

    /// Each jump that these ramps leave at a market, and for each output whether it has that jump. The gravest come
    /// first, and those of first order before those of second.
    pub fn find_jumps(&self, market: &[Word], ramps: &RampEnds) -> Vec<(Jump, Vec<bool>)> {
        let RampEnds { first, jumps: of_jumps, kinks: of_kinks } = ramps;
        let pilot = self.pilot();
        let findings = pilot.survey(market);
        let ramped = self.first.as_ref().map(|smoothing| Ramped::new(smoothing, &findings, market, first));
        let mut found = self.list(pilot, &findings, ramped, 1);
        found.extend(self.cliffs(pilot, market, 1));
        if let Some(SecondOrder { rows, jumps, kinks }) = &self.second {
            found.extend(self.list(
                pilot,
                &findings,
                Some(Ramped::new(jumps, &findings, market, of_jumps)),
                2,
            ));
            let inputs = along_every_row(rows, market, of_jumps);
            let findings = kinks.pilot.survey(&inputs);
            let ramped = Ramped::new(kinks, &findings, &inputs, of_kinks);
            found.extend(self.list(&kinks.pilot, &findings, Some(ramped), 2));
            found.extend(self.cliffs(&kinks.pilot, &inputs, 2));
        }
        found.sort_by_key(|(jump, _)| (jump.kind == JumpKind::Undecided, jump.order));
        found
    }

    /// The jumps that belong to no comparison, and that some input moves.
    fn cliffs(&self, pilot: &Pilot, inputs: &[Word], order: u8) -> Vec<(Jump, Vec<bool>)> {
        let graph = pilot.graph();
        let entry = |Cliff { node, output }| {
            let inputs = self.named(inputs_behind(graph, [node]));
            let jump = Jump::new(graph.site(node), JumpKind::Cliff, inputs, order, false);
            let outputs = (0..graph.signature().outputs as usize).map(|index| index == output);
            (!jump.inputs.is_empty()).then(|| (jump, outputs.collect()))
        };
        pilot.cliffs(inputs).into_iter().filter_map(entry).collect()
    }

    /// The names of those inputs that have Greeks.
    fn named(&self, inputs: Vec<usize>) -> Vec<String> {
        inputs.into_iter().filter_map(|input| self.names.get(input).cloned()).collect()
    }

    fn list(
        &self,
        pilot: &Pilot,
        findings: &[Finding],
        ramped: Option<Ramped<'_>>,
        order: u8,
    ) -> Vec<(Jump, Vec<bool>)> {
        let (graph, edges) = (pilot.graph(), pilot.edges());
        let entry = |(index, finding): (usize, &Finding)| {
            let group = &edges.groups[index];
            let ramps = ramped.as_ref().filter(|ramped| ramped.chosen[index]);
            let kind = match (finding.verdict, ramps) {
                (Verdict::Continuous | Verdict::Idle, _) | (Verdict::Undecided, Some(_)) => return None,
                (Verdict::Undecided, None) => JumpKind::Undecided,
                (Verdict::Search, _) => JumpKind::Search,
                (Verdict::Pole, _) => JumpKind::Unsmoothable,
                (Verdict::Jump, Some(ramped)) => ramped.survives[index].then_some(JumpKind::Unsmoothable)?,
                (Verdict::Jump, None) if matches!(group.step, Step::Opaque(_)) => JumpKind::Unsmoothable,
                (Verdict::Jump, None) => JumpKind::Jump,
            };
            let inputs = self.named(edges.inputs_of(graph, index));
            let reached = edges.outputs_of(graph, index).into_iter().zip(&finding.continuous);
            let jump = Jump::new(group.site, kind, inputs, order, ramped.is_some());
            Some((jump, reached.map(|(reached, &continuous)| reached && !continuous).collect()))
        };
        findings.iter().enumerate().filter_map(entry).collect()
    }
}

/// For each group of edges, whether a smoothing gave it ramps, and whether it still jumps.
struct Ramped<'a> {
    chosen: &'a [bool],
    survives: Vec<bool>,
}

impl<'a> Ramped<'a> {
    fn new(smoothing: &'a Smoothing, findings: &[Finding], inputs: &[Word], widths: &[Word]) -> Self {
        Self { chosen: &smoothing.chosen, survives: smoothing.surviving(findings, inputs, widths) }
    }
}
