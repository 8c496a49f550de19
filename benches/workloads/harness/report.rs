//! A section's output: Markdown that reads as well in a terminal, and the targets that it missed.

use std::fmt;

#[derive(Default)]
pub struct Report {
    pub markdown: String,
    pub misses: Vec<String>,
    /// The name and the SVG text of each chart.
    pub charts: Vec<(&'static str, String)>,
}

impl Report {
    pub fn paragraph(&mut self, text: &str) {
        println!("{text}\n");
        self.markdown += &format!("{text}\n\n");
    }

    pub fn table<C>(&mut self, table: Table<'_, C>) {
        if table.rows.len() > 1 {
            self.paragraph(&table.layout());
            self.misses.extend(table.misses);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
}

impl Goal {
    fn is_met_by(self, figure: f64) -> bool {
        match self {
            Self::AtMost(bound) => figure <= bound,
            Self::AtLeast(bound) => figure >= bound,
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(bound) => write!(f, "≤ {bound}"),
            Self::AtLeast(bound) => write!(f, "≥ {bound}"),
        }
    }
}

/// A table whose every row is a function of the columns' measurements, `C`.
pub struct Table<'a, C> {
    columns: &'a [(&'static str, C)],
    rows: Vec<Vec<String>>,
    misses: Vec<String>,
}

impl<'a, C> Table<'a, C> {
    pub fn new(title: &str, columns: &'a [(&'static str, C)]) -> Self {
        let header = std::iter::once(title).chain(columns.iter().map(|(name, _)| *name));
        Self { columns, rows: vec![header.map(str::to_owned).collect()], misses: Vec::new() }
    }

    /// A row with no figure at all is left out.
    pub fn row(&mut self, label: &str, figure: impl Fn(&C) -> Option<f64>) {
        self.row_with_goals(label, figure, |_| None);
    }

    /// The goal, given the column's name, follows each figure in brackets. A figure that misses it is bold.
    pub fn row_with_goals(
        &mut self,
        label: &str,
        figure: impl Fn(&C) -> Option<f64>,
        goal: impl Fn(&str) -> Option<Goal>,
    ) {
        if self.columns.iter().all(|(_, column)| figure(column).is_none()) {
            return;
        }
        let mut row = vec![label.to_owned()];
        for (name, column) in self.columns {
            row.push(match (figure(column), goal(name)) {
                (None, _) => "-".to_owned(),
                (Some(figure), None) => number(figure),
                (Some(figure), Some(goal)) if goal.is_met_by(figure) => {
                    format!("{} ({goal})", number(figure))
                }
                (Some(figure), Some(goal)) => {
                    self.misses.push(format!("{label}; {name}: {}, target {goal}", number(figure)));
                    format!("**{}** ({goal})", number(figure))
                }
            });
        }
        self.rows.push(row);
    }

    fn layout(&self) -> String {
        let width =
            |column: usize| self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..=self.columns.len()).map(width).collect();
        let line = |row: &Vec<String>| {
            let figures = row.iter().zip(&widths).skip(1).map(|(cell, width)| format!(" {cell:>width$} |"));
            format!("| {:<1$} |{2}", row[0], widths[0], figures.collect::<String>())
        };
        let right_aligned: String = widths[1..].iter().map(|width| "-".repeat(width + 1) + ":|").collect();
        let mut lines: Vec<String> = self.rows.iter().map(line).collect();
        lines.insert(1, format!("|{}|{right_aligned}", "-".repeat(widths[0] + 2)));
        lines.join("\n")
    }
}

/// Three significant digits, at most three decimals, and commas between thousands.
pub fn number(figure: f64) -> String {
    if figure < 100.0 {
        let decimals = 1 + usize::from(figure.abs() < 10.0) + usize::from(figure.abs() < 1.0);
        return format!("{figure:.decimals$}");
    }
    let mut digits = format!("{figure:.0}");
    for at in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}
