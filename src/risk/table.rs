//! Lays out named estimates as a table.

use std::fmt;

use aad_core::Estimate;

/// How many decimals a table has unless the format asks for others.
const DECIMALS: usize = 6;
/// No `f64` has a digit other than 0 after this many decimals.
const MOST_DECIMALS: usize = 1074;

/// Writes a heading, a line for each row and then the warnings, with no newline at the end.
pub(super) fn write(
    f: &mut fmt::Formatter<'_>,
    rows: impl Iterator<Item = (String, Estimate)>,
    warnings: &[String],
) -> fmt::Result {
    let decimals = f.precision().unwrap_or(DECIMALS).min(MOST_DECIMALS);
    let mut cells = vec![["", "estimate", "std error"].map(str::to_owned)];
    cells.extend(rows.map(|(name, row)| [name, number(row.mean, decimals), number(row.std_error, decimals)]));
    let [left, middle, right] =
        [0, 1, 2].map(|k| cells.iter().map(|row| row[k].chars().count()).max().unwrap_or(0));
    for (index, [name, mean, error]) in cells.iter().enumerate() {
        let newline = if index == 0 { "" } else { "\n" };
        // A format's width is at most 65,535, and a name may be longer.
        let padding = " ".repeat(left - name.chars().count());
        write!(f, "{newline}{name}{padding}  {mean:>middle$}  {error:>right$}")?;
    }
    warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
}

/// Fixed decimals line up, but would hide a small number and bury a huge one.
fn number(value: f64, decimals: usize) -> String {
    let smallest = 10_f64.powi(1 - decimals.min(300) as i32).min(1e-2);
    match value.abs() {
        0.0 => format!("{:.decimals$}", 0.0),
        size if size < smallest => format!("{value:.2e}"),
        1e15.. => format!("{value:.decimals$e}"),
        _ => format!("{value:.decimals$}"),
    }
}
