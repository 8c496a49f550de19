//! Warns of a smoothed jump that no path of the run came near.

use super::Diagnosis;
use crate::names::listed;
use crate::run::{Answer, OnJump};
use crate::warning::{Warning, WarningKind};

impl Diagnosis {
    /// A warning for each such jump of the answer with this number.
    pub(super) fn unsampled_jumps(&self, number: usize, answer: &Answer) -> Vec<Warning> {
        if !self.has_reverse_sweep || !self.analysis.has_ramps() {
            return Vec::new();
        }
        let warning = |on_jump: &OnJump| {
            let is_missed = |&(input, _): &(usize, &String)| {
                answer.gradients().enumerate().any(|(row, (_, found))| {
                    on_jump.missed_by(found[input], self.paths, [number, row, input]).is_some()
                })
            };
            let missed = self.spec.names.iter().enumerate().filter(is_missed);
            let missed: Vec<String> = missed.map(|(_, name)| name.clone()).collect();
            let (what, derivatives) = match on_jump.jump.order {
                1 => ("jump", "the Greeks of"),
                _ => ("jump or kink", "the second derivatives in"),
            };
            let names = listed(&missed);
            let message = format!(
                "no path came near enough to this {what}, so {derivatives} {names} and their errors leave it out"
            );
            let warning = Warning::new(WarningKind::UnsampledJump, Some(on_jump.jump.site), message);
            (!missed.is_empty()).then(|| warning.help("run more paths").about(missed))
        };
        let find = || match self.search().compiled() {
            Ok(compiled) => OnJump::all(compiled, &self.point, self.weights.as_deref()),
            Err(_) => Vec::new(),
        };
        let mut warnings: Vec<Warning> = self.on_jumps.get_or_init(find).iter().filter_map(warning).collect();
        warnings.dedup_by(|a, b| (a.location, &a.message) == (b.location, &b.message));
        warnings
    }
}
