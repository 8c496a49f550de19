//! Warns of a NaN that the payoff computes and then drops, as `max` drops that of a correlation above 1.

use std::collections::BTreeMap;

use aad_backends::engine::Source;
use aad_backends::pilot::{DroppedNan, Replayed};
use aad_core::Site;
use aad_core::ir::eval::{Path, evaluate};

use super::Diagnosis;
use crate::explain::Subject;
use crate::warning::{Warning, WarningKind};

impl Diagnosis {
    /// A warning for each line that makes a NaN which decides this answer.
    pub(super) fn dropped_nans(
        &self,
        answer: usize,
        replayed: &Replayed,
        source: Source<'_>,
    ) -> Vec<Warning> {
        let (graph, terms) = (&*self.payoff.graph, self.terms(answer));
        let mut by_line = BTreeMap::<Site, BTreeMap<usize, DroppedNan>>::new();
        for &nan in
            replayed.dropped.iter().filter(|nan| terms.iter().any(|&(output, _)| output == nan.output))
        {
            by_line.entry(graph.site(nan.origin)).or_default().entry(nan.path).or_insert(nan);
        }
        let on_paths = |(site, by_path): (Site, BTreeMap<usize, DroppedNan>)| {
            let first = by_path.values().next()?;
            let draws = &self.draws_of(source, first.path);
            let evaluation = evaluate(graph, Path { inputs: &self.point.market, draws, seeds: &[] });
            let cause =
                Subject { graph, names: &self.payoff.spec.names }.computation(&evaluation, first.origin);
            let share = match (draws.is_empty(), by_path.len(), replayed.values[0].len()) {
                (true, ..) => String::new(),
                (false, some, all) => {
                    format!("on {} of the paths ({some} of the {all} that were tried), ", percent(some, all))
                }
            };
            Some(warning(site, &format!("{share}{cause}"), graph.site(first.dropper)))
        };
        let of_constants = graph.signature().dropped_nans.iter();
        let of_constants = of_constants
            .map(|&[site, dropper]| warning(site, "this line computes a NaN from fixed values", dropper));
        of_constants.chain(by_line.into_iter().filter_map(on_paths)).collect()
    }

    /// The draw in each slot of one of the sample's paths.
    pub(super) fn draws_of(&self, source: Source<'_>, path: usize) -> Vec<f64> {
        source.path(self.payoff.target.isa(), path as u64, self.payoff.graph.signature().draws as usize)
    }
}

fn warning(site: Site, cause: &str, dropper: Site) -> Warning {
    let message =
        format!("{cause}, and {dropper} drops that NaN, so the value is not what the formula means");
    Warning::new(WarningKind::DroppedNan, Some(site), message).help(
        "check the inputs that reach this line; if the NaN is meant, test for it with `is_nan`, or keep the line \
         from running with an `if`",
    )
}

/// With two significant digits, or as a whole number from 10% up.
fn percent(some: usize, all: usize) -> String {
    let percent = 100.0 * some as f64 / all as f64;
    format!("{percent:.0$}%", (1.0 - percent.log10().floor()).max(0.0) as usize)
}
