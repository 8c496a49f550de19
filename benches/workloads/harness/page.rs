//! Writes each section's tables between its two markers in the page of figures.

use std::fs;
use std::path::Path;

use super::Result;
use super::report::Report;

pub const PATH: &str = "docs/performance.md";

pub fn update(section: &str, report: &Report) -> Result<()> {
    for (name, svg) in &report.charts {
        let folder = Path::new("docs/images");
        fs::create_dir_all(folder)?;
        fs::write(folder.join(name), svg)?;
    }
    replace(section, &report.markdown)
}

pub fn replace(marker: &str, markdown: &str) -> Result<()> {
    let page = fs::read_to_string(PATH).map_err(|error| format!("{PATH}: {error}"))?;
    let (begin, end) = (format!("<!-- begin {marker} -->"), format!("<!-- end {marker} -->"));
    let missing = || format!("{PATH} needs `{begin}` and then `{end}`");
    let (before, rest) = page.split_once(&begin).ok_or_else(missing)?;
    let (_, after) = rest.split_once(&end).ok_or_else(missing)?;
    Ok(fs::write(PATH, format!("{before}{begin}\n\n{}\n\n{end}{after}", markdown.trim_end()))?)
}
