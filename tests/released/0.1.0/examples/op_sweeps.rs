//! Two native functions in both precisions, with their values, slopes and errors plotted to SVG.
//!
//!     cargo run --release --example op_sweeps -- sweeps.svg

use std::error::Error;

use aad::ops::{Sweep, SweepPoint};
use aad::{custom_op, differentiable, registry};
use plotters::coord::Shift;
use plotters::prelude::*;

#[custom_op(native, f32 = cot_f32, cuda = "1 / tan(x)", cuda_f32 = "1 / tanf(x)", pullback = cot_pullback)]
fn cot(x: f64) -> f64 {
    libm::tan(x).recip()
}

fn cot_f32(x: f32) -> f32 {
    libm::tanf(x).recip()
}

#[differentiable]
fn cot_pullback(_x: f64, output: f64, seed: f64) -> (f64,) {
    (-seed * (1.0 + output * output),)
}

#[custom_op(native, f32 = coth_f32, cuda = "1 / tanh(x)", cuda_f32 = "1 / tanhf(x)", pullback = coth_pullback)]
fn coth(x: f64) -> f64 {
    libm::tanh(x).recip()
}

fn coth_f32(x: f32) -> f32 {
    libm::tanhf(x).recip()
}

#[differentiable]
fn coth_pullback(_x: f64, output: f64, seed: f64) -> (f64,) {
    (seed * (1.0 - output * output),)
}

const FROM: f64 = 0.3;
const TO: f64 = 2.8;

type Series<'a> = (&'a str, &'a Sweep, fn(&SweepPoint) -> f64);

/// Rounding errors at neighbouring points are unrelated, so no line joins them.
enum Marks {
    Lines,
    Dots,
}

fn plot(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    title: &str,
    marks: Marks,
    series: [Series<'_>; 2],
) -> Result<(), Box<dyn Error>> {
    let heights = || series.iter().flat_map(|(_, sweep, height)| sweep.points.iter().map(height));
    let (low, high) = (heights().fold(0.0, f64::min), heights().fold(0.0, f64::max));
    let mut chart = ChartBuilder::on(area)
        .caption(title, ("sans-serif", 20))
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(48)
        .build_cartesian_2d(FROM..TO, low - 0.03 * (high - low)..1.4 * high)?;
    chart.configure_mesh().x_desc("x").label_style(("sans-serif", 14)).max_light_lines(0).draw()?;
    for ((label, sweep, height), colour) in
        series.into_iter().zip([RGBColor(0, 114, 178), RGBColor(230, 159, 0)])
    {
        let points = sweep.points.iter().map(|point| (point.x, height(point)));
        match marks {
            Marks::Lines => {
                let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2));
                chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?.label(label).legend(key)
            }
            Marks::Dots => {
                let key = move |(x, y)| Circle::new((x + 10, y), 3, colour.filled());
                let dots = points.map(|point| Circle::new(point, 2, colour.filled()));
                chart.draw_series(dots)?.label(label).legend(key)
            }
        };
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperRight)
        .label_font(("sans-serif", 14))
        .background_style(WHITE)
        .draw()?;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).unwrap_or_else(|| "sweeps.svg".to_owned());
    let canvas = SVGBackend::new(&file, (960, 640)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let references: [fn(f64) -> f64; 2] = [|x| x.cos() / x.sin(), |x| x.cosh() / x.sinh()];
    let panels = canvas.split_evenly((2, 2));
    for ((name, reference), row) in ["cot", "coth"].into_iter().zip(references).zip(panels.chunks(2)) {
        let op = registry::unary(name)?;
        let (double, single) =
            (op.sweep(FROM..=TO, 200, reference)?, op.sweep_f32(FROM..=TO, 200, reference)?);
        let at_one: f32 = op.op().call(&[1.0_f32.into()])?[0].to_scalar()?;
        println!("{name}(1) is {:.6} in f64 and {at_one:.6} in f32", op.apply(1.0));
        println!(
            "  at most {:.1} and {:.1} ulp from the reference",
            double.worst().ulps,
            single.worst().ulps
        );
        plot(
            &row[0],
            name,
            Marks::Lines,
            [("value", &double, |point| point.value), ("slope", &double, |point| point.slope)],
        )?;
        let errors: [Series<'_>; 2] =
            [("f64", &double, |point| point.ulps), ("f32", &single, |point| point.ulps)];
        plot(&row[1], &format!("{name}: ulps from the reference"), Marks::Dots, errors)?;
    }
    canvas.present()?;
    println!("wrote {file}");
    Ok(())
}
