//! Warns that second derivatives leave out the move of a boundary that is marked `#[aad(no_smooth)]`.
//!
//! At an optimal exercise boundary the two arms are worth the same, which is why first derivatives may ignore its
//! move. Their slopes differ, so second derivatives may not.

use std::collections::BTreeMap;

use aad_core::Site;
use aad_core::ir::{Graph, Op, Type, ValueId};
use aad_core::jumps::inputs_behind;

use super::Diagnosis;
use crate::names::listed;
use crate::warning::{Warning, WarningKind};

impl Diagnosis {
    /// A warning for each marked condition that draws and a row's input move, with the number of its answer.
    pub(super) fn marked_boundaries(&self) -> Vec<(usize, Warning)> {
        let graph = &**self.payoff.analysis.marked();
        let mut by_line = BTreeMap::<Site, Vec<ValueId>>::new();
        for id in graph.ids().filter(|&id| !self.rows().is_empty() && graph.op(id) == Op::NoSmooth) {
            by_line.entry(graph.site(id)).or_default().push(id);
        }
        let mut warnings = Vec::new();
        for (site, marks) in by_line {
            let inputs = inputs_behind(graph, comparisons(graph, &marks));
            if self.rows().iter().any(|row| inputs.contains(row)) {
                let warning = warning(site, self.named(inputs));
                let reached = outputs_after(graph, &marks);
                warnings.extend(self.answers_with(&reached).map(|answer| (answer, warning.clone())));
            }
        }
        warnings
    }
}

/// The masks and integers that these conditions are made of, as far as they differ between paths.
fn comparisons(graph: &Graph, marks: &[ValueId]) -> Vec<ValueId> {
    let mut is_part = vec![false; graph.len()];
    marks.iter().for_each(|mark| is_part[mark.index()] = true);
    for id in graph.ids().rev() {
        for &arg in if is_part[id.index()] { graph.args(id) } else { &[] } {
            is_part[arg.index()] |= graph.varies(arg) && graph.ty(arg) != Type::Real;
        }
    }
    graph.ids().filter(|id| is_part[id.index()]).collect()
}

/// For each output, whether it depends on any of these nodes, which ascend.
fn outputs_after(graph: &Graph, nodes: &[ValueId]) -> Vec<bool> {
    let mut depends = Vec::with_capacity(graph.len());
    for id in graph.ids() {
        depends
            .push(nodes.binary_search(&id).is_ok() || graph.args(id).iter().any(|arg| depends[arg.index()]));
    }
    graph.output_nodes().iter().map(|id| depends[id.index()]).collect()
}

fn warning(site: Site, inputs: Vec<String>) -> Warning {
    let message = format!(
        "this condition is marked `#[aad(no_smooth)]`, so the second derivatives in {} leave out the move of its \
         boundary, which matters even if the rule is optimal and can change their sign",
        listed(&inputs)
    );
    Warning::new(WarningKind::MissedCurvature, Some(site), message).about(inputs).help(
        "remove the mark and add `.smooth_jumps()`, or take the difference of first derivatives at two markets on \
         the same draws",
    )
}
