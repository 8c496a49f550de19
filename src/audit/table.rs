//! Prints an audit: a table, and then the verdict on the whole with any advice.

use std::fmt;

use super::bumps::{CENTRAL, Side};
use super::{Audit, Line, Verdict};
use crate::Estimate;

const HEADINGS: [&str; 10] =
    ["", "Greek", "std error", "h", "bump by h", "std error", "by h/2", "std error", "tolerance", "verdict"];
/// How many significant digits an estimate has unless the format asks for others.
const DIGITS: usize = 5;
/// An error, a step or a tolerance has this many.
const ROUGH_DIGITS: usize = 2;
/// The last line names at most this many lines of each kind.
const MOST_NAMED: usize = 8;

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = f.precision().unwrap_or(DIGITS).clamp(1, 17);
        let mut rows = vec![HEADINGS.map(str::to_owned)];
        rows.extend(self.named_lines().map(|(name, line)| line.cells(name, digits)));
        let widths: [usize; HEADINGS.len()] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        for [name, numbers @ .., verdict] in &rows {
            // A format's width is at most 65,535, and a name may be longer.
            write!(f, "{name}{}", " ".repeat(widths[0] - name.chars().count()))?;
            for (number, &width) in numbers.iter().zip(&widths[1..]) {
                write!(f, "  {number:>width$}")?;
            }
            writeln!(f, "  {verdict}")?;
        }
        self.write_summary(f)
    }
}

impl Audit {
    fn named_lines(&self) -> impl Iterator<Item = (String, &Line)> {
        self.outputs.iter().enumerate().flat_map(move |(output, lines)| {
            let prefix = if self.outputs.len() > 1 { format!("output {output}: ") } else { String::new() };
            lines.iter().map(move |line| (format!("{prefix}{}", line.name), line))
        })
    }

    /// The names of the lines with this verdict, if there are any.
    fn names_with(&self, verdict: Verdict) -> Option<String> {
        let lines = self.named_lines().filter(|(_, line)| line.verdict == verdict);
        let mut names: Vec<String> = lines.map(|(name, _)| name).collect();
        if names.len() > MOST_NAMED {
            let rest = names.split_off(MOST_NAMED).len();
            names.push(format!("and {rest} more"));
        }
        (!names.is_empty()).then(|| names.join(", "))
    }

    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failures = self.names_with(Verdict::Fails);
        let outcome = match (self.passed(), &failures) {
            (true, _) => "passed",
            (false, Some(_)) => "failed",
            (false, None) => "is inconclusive",
        };
        write!(f, "the audit {outcome}")?;
        match self.paths {
            Some(1) => write!(f, " on 1 path")?,
            Some(paths) => write!(f, " on {paths} paths")?,
            None => {}
        }
        if let Some(names) = failures {
            write!(f, "\nthe bumps contradict {names}")?;
            write!(
                f,
                "\n  help: see the run's warnings for a jump that is left out, and check the rules of custom ops"
            )?;
        }
        if let Some(names) = self.names_with(Verdict::TooNoisy) {
            write!(f, "\nthe bumps are too noisy to judge {names}")?;
            if self.paths.is_some() {
                write!(f, "\n  help: run more paths")?;
            }
        }
        if let Some(names) = self.names_with(Verdict::NotBumped) {
            write!(f, "\nthe payoff fails on both sides of the market for {names}")?;
            let mut lines = self.lines().filter(|line| line.verdict == Verdict::NotBumped);
            if let Some(error) = lines.find_map(|line| line.refusal.as_ref()) {
                write!(f, ": {}", error.message())?;
            }
            write!(f, "\n  help: mark a field `#[aad(data)]` if it cannot move")?;
        }
        if self.saw_nothing() {
            write!(
                f,
                "\nneither the draws nor the bumps moved the value\n  help: run more paths, or audit another market"
            )?;
        }
        Ok(())
    }
}

impl Line {
    fn cells(&self, name: String, digits: usize) -> [String; HEADINGS.len()] {
        let pair = |estimate: Estimate| {
            [number(estimate.mean / self.unit, digits), number(estimate.std_error / self.unit, ROUGH_DIGITS)]
        };
        let mut cells = vec![name];
        cells.extend(pair(self.claim));
        if let Some(found) = &self.comparison {
            cells.push(match self.scale {
                Some(scale) => number(found.size * scale, ROUGH_DIGITS),
                None => format!("{}%", number(100.0 * found.size, ROUGH_DIGITS)),
            });
            cells.extend([found.large, found.small].into_iter().flat_map(pair));
            cells.push(number(found.tolerance / self.unit, ROUGH_DIGITS));
        }
        cells.resize(HEADINGS.len() - 1, "-".to_owned());
        cells.push(self.verdict_in_words());
        cells.try_into().expect("there is a cell for each heading")
    }

    fn verdict_in_words(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Agrees => "agrees",
            Verdict::AgreesRoughly => "agrees roughly",
            Verdict::NoEffect => "no effect",
            Verdict::Fails => "FAILS",
            Verdict::TooNoisy => "too noisy",
            Verdict::NotBumped => "cannot be bumped",
        };
        let side = match self.comparison.map_or(CENTRAL, |found| found.sides) {
            CENTRAL => "",
            [Side::Above, Side::Both] if self.scale.is_some() => ", from above",
            [Side::Below, Side::Both] if self.scale.is_some() => ", from below",
            _ => ", from one side",
        };
        format!("{verdict}{side}")
    }
}

/// Greeks of any size share a column, so a number has significant digits and not fixed decimals.
fn number(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    // Rounding may carry into a new digit, so the decimals are counted after it.
    match scientific.parse().map_or(f64::NAN, f64::abs) {
        0.0 => "0".to_owned(),
        size @ 1e-4..1e9 => {
            let decimals = (digits as f64 - 1.0 - size.log10().floor()).max(0.0) as usize;
            format!("{value:.decimals$}")
        }
        _ => scientific,
    }
}
