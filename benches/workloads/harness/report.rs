//! A section's output. The page of figures is for users, so only the terminal shows the project's targets.

use std::fmt;

#[derive(Default)]
pub struct Report {
    /// The section's part of the page.
    pub markdown: String,
    /// A line for each figure that missed its goal.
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
        if table.page.len() > 1 {
            println!("{}\n", layout(&table.terminal));
            self.markdown += &format!("{}\n\n", layout(&table.page));
            self.misses.extend(table.misses);
        }
    }
}

/// The project's target for a figure. It is not called `Target`, which is a back end with its instruction set.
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
    /// The cells as the page of figures has them, with the header first.
    page: Vec<Vec<String>>,
    /// The cells as the terminal shows them, with their goals.
    terminal: Vec<Vec<String>>,
    misses: Vec<String>,
}

impl<'a, C> Table<'a, C> {
    pub fn new(title: &str, columns: &'a [(&'static str, C)]) -> Self {
        let names = std::iter::once(title).chain(columns.iter().map(|(name, _)| *name));
        let header: Vec<String> = names.map(str::to_owned).collect();
        Self { columns, page: vec![header.clone()], terminal: vec![header], misses: Vec::new() }
    }

    /// Adds a row, unless it has no figure at all.
    pub fn row(&mut self, label: &str, figure: impl Fn(&C) -> Option<f64>) {
        self.row_with_goals(label, figure, |_| None);
    }

    /// Adds a row whose figures may each have a goal, which `goal` gives from the column's name.
    pub fn row_with_goals(
        &mut self,
        label: &str,
        figure: impl Fn(&C) -> Option<f64>,
        goal: impl Fn(&str) -> Option<Goal>,
    ) {
        if self.columns.iter().any(|(_, column)| figure(column).is_some()) {
            let cells = self.columns.iter().map(|(_, column)| figure(column).map_or("-".to_owned(), number));
            self.page.push(std::iter::once(label.to_owned()).chain(cells).collect());
            self.terminal_row(label, figure, goal);
        }
    }

    /// Adds a row that the page leaves out. Each goal follows its figure in brackets, and a miss is bold.
    pub fn terminal_row(
        &mut self,
        label: &str,
        figure: impl Fn(&C) -> Option<f64>,
        goal: impl Fn(&str) -> Option<Goal>,
    ) {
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
        self.terminal.push(row);
    }
}

/// Lays out a Markdown table whose columns line up, with the figures on the right.
fn layout(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let figures = row.iter().zip(&widths).skip(1).map(|(cell, width)| format!(" {cell:>width$} |"));
        format!("| {:<1$} |{2}", row[0], widths[0], figures.collect::<String>())
    };
    let right_aligned: String = widths[1..].iter().map(|width| "-".repeat(width + 1) + ":|").collect();
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.insert(1, format!("|{}|{right_aligned}", "-".repeat(widths[0] + 2)));
    lines.join("\n")
}

/// Three significant digits, at most three decimals, and commas between thousands.
fn number(figure: f64) -> String {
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
