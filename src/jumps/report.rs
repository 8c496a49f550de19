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
        let ramps = self.first.as_ref().map(|smoothing| (smoothing, &first[..]));
        let mut found = self.list(pilot, market, &findings, ramps, 1);
        found.extend(self.cliffs(pilot, market, 1));
        if let Some(SecondOrder { rows, jumps, kinks }) = &self.second {
            found.extend(self.list(pilot, market, &findings, Some((jumps, &of_jumps[..])), 2));
            let inputs = along_every_row(rows, market, of_jumps);
            let findings = kinks.pilot.survey(&inputs);
            found.extend(self.list(&kinks.pilot, &inputs, &findings, Some((kinks, &of_kinks[..])), 2));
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

    /// The jumps among a pilot's findings at these inputs. `ramps` is any smoothing of that graph, with its ends.
    fn list(
        &self,
        pilot: &Pilot,
        inputs: &[Word],
        findings: &[Finding],
        ramps: Option<(&Smoothing, &[Word])>,
        order: u8,
    ) -> Vec<(Jump, Vec<bool>)> {
        let (graph, edges) = (pilot.graph(), pilot.edges());
        let survives =
            ramps.map_or(Vec::new(), |(smoothing, ends)| smoothing.surviving(findings, inputs, ends));
        let entry = |(index, finding): (usize, &Finding)| {
            let group = &edges.groups[index];
            let has_ramps = ramps.is_some_and(|(smoothing, _)| smoothing.chosen[index]);
            let kind = match (finding.verdict, has_ramps) {
                (Verdict::Continuous | Verdict::Idle, _) | (Verdict::Undecided, true) => return None,
                (Verdict::Undecided, false) => JumpKind::Undecided,
                (Verdict::Search, _) => JumpKind::Search,
                (Verdict::Pole, _) => JumpKind::Unsmoothable,
                (Verdict::Jump, true) => survives[index].then_some(JumpKind::Unsmoothable)?,
                (Verdict::Jump, false) if matches!(group.step, Step::Opaque(_)) => JumpKind::Unsmoothable,
                (Verdict::Jump, false) => JumpKind::Jump,
            };
            let inputs = self.named(edges.inputs_of(graph, index));
            let reached = edges.outputs_of(graph, index).into_iter().zip(&finding.continuous);
            let jump = Jump::new(group.site, kind, inputs, order, ramps.is_some());
            Some((jump, reached.map(|(reached, &continuous)| reached && !continuous).collect()))
        };
        findings.iter().enumerate().filter_map(entry).collect()
    }
}
