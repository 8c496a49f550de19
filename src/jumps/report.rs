//! Lists the jumps that a run's derivatives leave out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aad_backends::crossings::{Finding, Verdict};
use aad_backends::pilot::{Cliff, Pilot, uneven_step};
use aad_backends::random::Moments;
use aad_core::ir::{Scalar, Word};
use aad_core::jumps::{Role, Step, inputs_behind};
use aad_core::{Estimate, Site};

use super::{Analysis, Jump, JumpKind, Order, Searches, Tallies};

/// A few crossings in a run's millions only graze their boundary, and seem to have no slope.
const MOST_BLOCKED: f64 = 0.002;

/// What pilots have found at one market.
pub(crate) struct Survey {
    pub(super) analysis: Arc<Analysis>,
    pub(super) market: Vec<Word>,
    /// For each order, a finding for each group of edges. It is empty if that order has no search.
    pub(super) findings: [Vec<Finding>; 2],
    /// What is wrong whatever a run meets.
    faults: Vec<Fault>,
}

/// A place at which derivatives go wrong.
#[derive(Clone)]
struct Fault {
    site: Site,
    kind: JumpKind,
    order: Order,
    /// The inputs that move it, ascending.
    inputs: Vec<usize>,
    /// For each output, whether it has this fault.
    outputs: Vec<bool>,
    /// The group whose terms are missing, if they have been measured.
    measured: Option<usize>,
}

impl Searches {
    /// Runs the pilots at a market, on draws with these moments.
    pub fn survey(&self, market: &[Word], moments: Option<&Moments>) -> Survey {
        let parted = self.parted(market);
        let findings = Order::ALL.map(|order| match self.compile(order) {
            Ok(Some(search)) => search.survey(&self.inputs_for_pilot(order, &parted), moments),
            Ok(None) | Err(_) => Vec::new(),
        });
        let mut survey =
            Survey { analysis: self.analysis.clone(), market: market.to_vec(), findings, faults: Vec::new() };
        for order in Order::ALL {
            let Some(pilot) = self.analysis.pilot_for(order) else { continue };
            let of_groups =
                (0..pilot.edges().groups.len()).filter_map(|group| survey.fault_of(pilot, order, group));
            let of_cliffs = pilot.cliffs(&self.inputs_for_pilot(order, market)).into_iter();
            let faults: Vec<Fault> =
                of_groups.chain(of_cliffs.filter_map(|cliff| Fault::of_cliff(pilot, order, cliff))).collect();
            survey.faults.extend(faults);
        }
        if self.analysis.has_edges {
            survey.add_roundings();
        }
        survey
    }
}

impl Fault {
    fn of_group(pilot: &Pilot, order: Order, group: usize, kind: JumpKind) -> Self {
        let (graph, edges) = (pilot.graph(), pilot.edges());
        let mut outputs = edges.outputs_of(graph, group);
        // The graph for rows has the payoff's outputs and then their tangents.
        outputs.drain(..if order == Order::Second { outputs.len() / 2 } else { 0 });
        Self {
            site: edges.groups[group].site,
            kind,
            order,
            inputs: edges.inputs_of(graph, group),
            outputs,
            measured: None,
        }
    }

    /// A jump that belongs to no comparison, if some input moves it.
    fn of_cliff(pilot: &Pilot, order: Order, Cliff { node, output }: Cliff) -> Option<Self> {
        let (graph, inputs) = (pilot.graph(), inputs_behind(pilot.graph(), [node]));
        let count = graph.signature().outputs as usize / usize::from(order.number());
        let outputs = (0..count).map(|index| index == output % count).collect();
        let is_moved = inputs.first().is_some_and(|&input| input < pilot.differentiable());
        is_moved.then(|| Self {
            site: graph.site(node),
            kind: JumpKind::Cliff,
            order,
            inputs,
            outputs,
            measured: None,
        })
    }
}

impl Survey {
    /// Adds the faults that fine roundings cause.
    fn add_roundings(&mut self) {
        let (analysis, pilot) = (&self.analysis, self.analysis.pilot());
        let left_out = analysis.fine_roundings.as_ref().map_or(&[][..], |fine| &fine.nodes);
        let faults = |groups: BTreeSet<usize>, kind| {
            groups.into_iter().map(move |group| Fault::of_group(pilot, Order::First, group, kind))
        };
        // A pricer that does not search is told to smooth. Its fault comes first and is unmeasured, so that the warning
        // gives no size, which a sample of so many steps would get wrong.
        let kind = if analysis.searches() { JumpKind::Rounding } else { JumpKind::Jump };
        let misjudged = pilot.misjudged_roundings(&self.market, left_out).into_iter().map(|edge| edge.group);
        self.faults.splice(..0, faults(misjudged.collect(), kind));
        let unsmoothed =
            left_out.iter().filter(|_| !analysis.smooths_jumps).filter_map(|&node| pilot.edge_of(node));
        self.faults.extend(faults(unsmoothed.map(|edge| edge.group).collect(), JumpKind::Jump));
    }

    fn fault_of(&self, pilot: &Pilot, order: Order, group: usize) -> Option<Fault> {
        let (edges, finding) = (&pilot.edges().groups[group], self.findings[order as usize].get(group));
        // Without a finding the search could not be compiled or run, and nothing is known of a boundary.
        let unknown = if edges.role == Role::Boundary { Verdict::Undecided } else { Verdict::Harmless };
        let verdict = finding.map_or(unknown, |finding| finding.verdict);
        // Fine stairs on a path are many small jumps, which have a term like any others.
        let has_stairs = edges.role == Role::Boundary && matches!(edges.step, Step::Stairs(_));
        let is_search = || pilot.is_search(&self.market, edges, verdict == Verdict::Jump);
        let is_smoothed = order == Order::Second || self.analysis.smooths_jumps;
        let kind = match verdict {
            _ if order == Order::First && !has_stairs && is_search() => JumpKind::Search,
            Verdict::Unsmoothable => JumpKind::Unsmoothable,
            Verdict::Jump if !is_smoothed => JumpKind::Jump,
            Verdict::Undecided if !is_smoothed => JumpKind::Undecided,
            _ => return None,
        };
        let mut fault = Fault::of_group(pilot, order, group, kind);
        if let (Some(finding), JumpKind::Jump | JumpKind::Unsmoothable) = (finding, kind) {
            fault.outputs.clone_from(&finding.jumping);
            fault.measured = (!finding.terms.is_empty() && !finding.is_remote).then_some(group);
        }
        Some(fault)
    }

    /// The jumps that a weighted sum of outputs leaves out, in a run with these tallies. There is one for each line. The
    /// gravest come first, and those of first order before those of second.
    pub fn jumps(&self, outputs: &[(usize, f64)], tallies: &Tallies) -> Vec<Jump> {
        let mut faults = self.faults.clone();
        for (order, tallies) in Order::ALL.into_iter().zip(tallies) {
            let blocked =
                tallies.iter().enumerate().filter(|(_, tally)| tally.blocked > MOST_BLOCKED * tally.jumps);
            let pilots = std::iter::from_fn(|| self.analysis.pilot_for(order));
            faults.extend(
                blocked
                    .zip(pilots)
                    .map(|((group, _), pilot)| Fault::of_group(pilot, order, group, JumpKind::Unsmoothable)),
            );
        }
        faults.retain(|fault| outputs.iter().any(|&(output, _)| fault.outputs[output]));
        faults.sort_by_key(|fault| (fault.kind == JumpKind::Undecided, fault.order));

        let mut jumps: Vec<Jump> = Vec::new();
        for first in &faults {
            if jumps.iter().all(|known| known.site != first.site) {
                let same: Vec<&Fault> = faults
                    .iter()
                    .filter(|fault| (fault.site, fault.order) == (first.site, first.order))
                    .collect();
                jumps.push(self.jump(&same, outputs));
            }
        }
        jumps
    }

    /// The entry for the faults of one line.
    fn jump(&self, faults: &[&Fault], outputs: &[(usize, f64)]) -> Jump {
        let names = &self.analysis.names;
        let inputs = faults.iter().flat_map(|fault| &fault.inputs).filter(|&&input| input < names.len());
        let mut terms: BTreeMap<usize, Estimate> =
            inputs.map(|&input| (input, Estimate::new(0.0, 0.0))).collect();
        let groups: Option<Vec<usize>> = faults.iter().map(|fault| fault.measured).collect();
        for (input, sum) in &mut terms {
            for (&group, &(output, weight)) in
                groups.iter().flatten().flat_map(|group| outputs.iter().map(move |each| (group, each)))
            {
                let term = self.findings[Order::First as usize][group].terms[output][*input];
                *sum = Estimate::new(
                    sum.mean + weight * term.mean,
                    sum.std_error + (weight * term.std_error).abs(),
                );
            }
        }
        // Times a step of its input, a Greek is in the units of the value.
        let size = |&(&input, term): &(&usize, &Estimate)| {
            term.mean.abs() * uneven_step(0, f64::from_word(self.market[input]))
        };
        let mut missing: Vec<_> =
            terms.iter().filter(|(_, term)| term.mean.abs() > 3.0 * term.std_error).collect();
        missing.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let missing = missing.into_iter().map(|(&input, term)| (names[input].clone(), term.mean)).collect();
        let inputs = terms.keys().map(|&input| names[input].clone()).collect();
        Jump::new(faults[0].site, faults[0].kind, inputs, faults[0].order.number(), missing)
    }
}
