//! Audits a run's Greeks against bumps of its value on common draws.
//!
//! `groups` chooses the lines of the table. For each line, `sizes` searches for a size of bump, at which `bumps` takes
//! finite differences and `compare` holds them against the Greek. `verdict` says what that shows.
//!
//! Invariant: nothing here knows how a Greek is estimated. It reads public results, and asks only for values.

mod bumps;
mod compare;
mod groups;
mod sizes;
mod subject;
mod table;
mod verdict;

use self::bumps::Bumps;
use self::compare::{Claim, Comparison};
use self::groups::Group;
pub(crate) use self::subject::{Batches, Reported, Subject};
use self::verdict::Verdict;
use crate::{Error, Estimate};

/// Once this many lines have failed, groups are no longer narrowed down. A missing jump can spoil every Greek of a
/// surface, and naming them all would take thousands of runs.
const MOST_NARROWED: usize = 16;

/// Runs the audited paths at a market with these inputs, and gives each output's value in each batch.
pub(crate) type Values<'a> = dyn Fn(&[f64]) -> Result<Vec<Batches>, Error> + 'a;

/// A run's Greeks beside bumps of its value, from [`Pricer::audit`](crate::Pricer::audit).
///
/// It prints as a table, with a verdict on each line and on the whole. `{audit:.3}` sets the significant digits.
/// `docs/accuracy.md` explains the columns and the verdicts.
#[derive(Clone, Debug)]
#[must_use = "an audit that fails is not an error, so look at `passed()`"]
pub struct Audit {
    /// The lines of each output.
    outputs: Vec<Vec<Line>>,
    /// How many paths were run, unless the payoff is a formula.
    paths: Option<u64>,
    /// Whether the payoff takes draws and yet every path gave the same values.
    never_varied: bool,
}

/// The check of one derivative of one output.
#[derive(Clone, Debug)]
struct Line {
    name: String,
    claim: Estimate,
    comparison: Option<Comparison>,
    verdict: Verdict,
    /// The scale of the line's input, or `None` for a group.
    scale: Option<f64>,
    /// What the claim and the comparison are divided by, to be per unit of the inputs.
    unit: f64,
    /// Why the payoff could not be run at some bumped market.
    refusal: Option<Error>,
}

impl Audit {
    /// Whether the bumps bear out the Greeks.
    ///
    /// It is false if a Greek is outside its tolerance. It is also false if the audit cannot tell: the bumps of a Greek
    /// that matters are too noisy, an input cannot be bumped, or the value never moves. The table says which.
    pub fn passed(&self) -> bool {
        self.lines().all(|line| line.verdict.passes()) && !self.saw_nothing()
    }

    pub(crate) fn new(subject: &Subject, values: &Values<'_>) -> Result<Self, Error> {
        let groups = Group::all(subject);
        let outputs: Vec<usize> = (0..subject.outputs.len()).collect();
        let mut auditor = Auditor { subject, values, lines: groups.len() * outputs.len(), failures: 0 };
        let mut audit = Self {
            outputs: vec![Vec::new(); outputs.len()],
            paths: subject.has_draws.then_some(subject.paths),
            never_varied: subject.has_draws && subject.outputs.iter().all(|output| output.range == 0.0),
        };
        for group in &groups {
            for (all, lines) in audit.outputs.iter_mut().zip(auditor.check(group, &outputs)?) {
                all.extend(lines);
            }
        }
        Ok(audit)
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.outputs.iter().flatten()
    }

    /// Whether neither the draws nor the bumps moved the value, as when no path ends in the money.
    fn saw_nothing(&self) -> bool {
        self.never_varied && self.lines().all(|line| line.verdict == Verdict::NoEffect)
    }
}

struct Auditor<'a> {
    subject: &'a Subject,
    values: &'a Values<'a>,
    /// How many lines there are before any group is narrowed down.
    lines: usize,
    /// How many single inputs have failed so far.
    failures: usize,
}

impl Auditor<'_> {
    /// For each of these outputs, the group's line, or the lines of its parts if it had to be narrowed down.
    fn check(&mut self, group: &Group, outputs: &[usize]) -> Result<Vec<Vec<Line>>, Error> {
        let mut bumps = Bumps::new(self.subject, self.values, group);
        let whole = outputs.iter().map(|&output| self.line(group, output, &mut bumps));
        let whole = whole.collect::<Result<Vec<Line>, _>>()?;
        let fails = |line: &Line| line.verdict == Verdict::Fails;
        if group.is_single() {
            self.failures += usize::from(whole.iter().any(fails));
        }
        // A group cannot be bumped if two of its inputs are at edges of their domains and move opposite ways.
        let is_split = |line: &Line| {
            !group.is_single()
                && (line.verdict == Verdict::NotBumped || (fails(line) && self.failures < MOST_NARROWED))
        };
        let places: Vec<usize> = (0..outputs.len()).filter(|&place| is_split(&whole[place])).collect();
        let mut lines: Vec<Vec<Line>> = whole.into_iter().map(|line| vec![line]).collect();
        if !places.is_empty() {
            let outputs: Vec<usize> = places.iter().map(|&place| outputs[place]).collect();
            let [low, high] = group.halves();
            let halves = self.check(&low, &outputs)?.into_iter().zip(self.check(&high, &outputs)?);
            for (&place, (mut parts, high)) in places.iter().zip(halves) {
                parts.extend(high);
                // Errors that are too small to show apart can still show together, and the group's line then stands.
                if !fails(&lines[place][0]) || parts.iter().any(fails) {
                    lines[place] = parts;
                }
            }
        }
        Ok(lines)
    }

    fn line(&self, group: &Group, output: usize, bumps: &mut Bumps<'_>) -> Result<Line, Error> {
        let subject = self.subject;
        let claim = Claim::new(subject, group, output, self.lines);
        let comparison = sizes::deciding(&claim, bumps)?;
        let scale = group.is_single().then(|| subject.scale(group.inputs[0]));
        Ok(Line {
            name: group.name(&subject.names),
            claim: claim.estimate,
            comparison,
            verdict: Verdict::of(&claim, comparison.as_ref()),
            scale,
            unit: scale.unwrap_or(1.0) * group.row.map_or(1.0, |row| subject.scale(row)),
            refusal: bumps.refusal.clone(),
        })
    }
}
