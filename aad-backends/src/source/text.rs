//! Indented text with braces, which is what C and Rust have in common.

use std::fmt::{Display, Write};

const INDENT: &str = "    ";
/// Where the lines of a table wrap.
const WIDTH: usize = 100;

#[derive(Default)]
pub(super) struct Text {
    text: String,
    depth: usize,
}

impl Text {
    pub fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{}{line}", INDENT.repeat(self.depth));
    }

    pub fn blank(&mut self) {
        self.text.push('\n');
    }

    /// Adds lines that were written by hand, and a blank one.
    pub fn passage(&mut self, lines: &str) {
        self.text.push_str(lines);
        self.blank();
    }

    /// Writes `head {`, and indents until [`close`](Self::close).
    pub fn open(&mut self, head: impl Display) {
        self.line(format_args!("{head} {{"));
        self.depth += 1;
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    /// Writes the items with commas, on as few lines as hold them, each of which starts with `margin`.
    pub fn list(&mut self, margin: &str, items: impl IntoIterator<Item = impl Display>) {
        let mut line = String::new();
        for item in items {
            _ = write!(line, "{item}, ");
            if line.len() >= WIDTH {
                self.line(format_args!("{margin}{}", std::mem::take(&mut line).trim_end()));
            }
        }
        if !line.is_empty() {
            self.line(format_args!("{margin}{}", line.trim_end()));
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// The name as part of an identifier: lower-case ASCII words joined by single underscores.
pub(super) fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// The name in a form that cannot end a line comment or continue it.
pub(super) fn commented(name: &str) -> String {
    format!("`{}`", name.replace(char::is_control, " "))
}
