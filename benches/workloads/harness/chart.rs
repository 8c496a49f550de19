//! The chart of the comparison with the peers: a panel of bars for each workload.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::Result;
use super::race::Times;

const OURS: RGBColor = RGBColor(31, 111, 204);
const OTHERS: RGBColor = RGBColor(150, 156, 165);
const INK: RGBColor = RGBColor(36, 41, 47);

// In pixels.
const PANEL_WIDTH: i32 = 320;
const LABEL_WIDTH: i32 = 118;
const LONGEST_BAR: f64 = 145.0;
const ROW: i32 = 22;
const HEADING: i32 = 66;

/// Each bar is a contender's speed as a multiple of the baseline's. `bars` says whether it is ours.
pub fn speeds(panels: &[(&str, &Times)], bars: &[(&str, bool)], baseline: &str) -> Result<String> {
    let speeds = |times: &Times| -> Vec<f64> {
        bars.iter().map(|(name, _)| times.ratio(baseline, name).expect("each bar's contender ran")).collect()
    };
    let fastest = panels.iter().flat_map(|(_, times)| speeds(times)).fold(1.0, f64::max);
    let rows = panels.len().div_ceil(3);
    let height = HEADING + rows as i32 * ROW * (bars.len() as i32 + 2);
    let mut svg = String::new();
    {
        let page =
            SVGBackend::with_string(&mut svg, (3 * PANEL_WIDTH as u32, height as u32)).into_drawing_area();
        page.fill(&WHITE)?;
        let title = "Speed of computing the value and every Greek, on one core";
        let note = "Longer is faster. The line at 1× is a plain Rust loop that computes the value alone. \
                    This library is in blue.";
        page.draw_text(title, &text(22, HPos::Left), (12, 20))?;
        page.draw_text(note, &text(16, HPos::Left), (12, 44))?;
        let areas = page.margin(HEADING, 0, 0, 0).split_evenly((rows, 3));
        for ((name, times), area) in panels.iter().zip(&areas) {
            panel(area, name, bars, &speeds(times), LONGEST_BAR / fastest)?;
        }
        page.present()?;
    }
    Ok(svg)
}

fn panel(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    title: &str,
    bars: &[(&str, bool)],
    speeds: &[f64],
    pixels_per_unit: f64,
) -> Result<()> {
    let x = |speed: f64| LABEL_WIDTH + ((speed * pixels_per_unit).round() as i32).max(1);
    area.draw_text(title, &text(19, HPos::Left), (LABEL_WIDTH, ROW / 2))?;
    for (row, (&(name, is_ours), &speed)) in (1..).zip(bars.iter().zip(speeds)) {
        let (y, colour) = (ROW * row + ROW / 2, if is_ours { OURS } else { OTHERS });
        area.draw_text(&name.replace('`', ""), &text(16, HPos::Right), (LABEL_WIDTH - 8, y))?;
        area.draw(&Rectangle::new([(LABEL_WIDTH, y - 8), (x(speed), y + 8)], colour.filled()))?;
        let decimals = (1.0 - speed.log10().floor()).max(1.0) as usize;
        area.draw_text(&format!("{speed:.decimals$}×"), &text(16, HPos::Left), (x(speed.max(1.0)) + 5, y))?;
    }
    area.draw(&PathElement::new([(x(1.0), ROW), (x(1.0), ROW * (bars.len() as i32 + 1))], INK))?;
    Ok(())
}

fn text(size: i32, anchor: HPos) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK).pos(Pos::new(anchor, VPos::Center))
}
