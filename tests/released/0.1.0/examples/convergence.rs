//! How fast the error of an Asian call falls: plain, antithetic, with a control variate, and on Sobol points.
//!
//!     cargo run --release --example convergence [plot.svg]
#![allow(missing_docs, reason = "items are public only for the tests")]

use std::error::Error;

use aad::math::norm_cdf;
use aad::prelude::*;
use plotters::prelude::*;

pub const METHODS: [&str; 4] = ["plain", "antithetic", "control variate", "Sobol"];

#[derive(Inputs, Clone)]
pub struct Market {
    pub spot: f64,
    pub strike: f64,
    pub vol: f64,
    pub rate: f64,
    pub fixings: usize,
}

/// One-year calls on the arithmetic and on the geometric average.
#[payoff]
pub fn asians(m: &Market, rng: &mut Rng) -> [f64; 2] {
    let dt = 1.0 / m.fixings as f64;
    let (mut log_spot, mut arithmetic, mut log_geometric) = (m.spot.ln(), 0.0, 0.0);
    for _ in 0..m.fixings {
        log_spot += (m.rate - 0.5 * m.vol * m.vol) * dt + m.vol * dt.sqrt() * rng.normal();
        arithmetic += log_spot.exp() * dt;
        log_geometric += log_spot * dt;
    }
    [arithmetic, f64::exp(log_geometric)].map(|average| (-m.rate).exp() * (average - m.strike).max(0.0))
}

/// The geometric average is lognormal, so its call has a closed form.
pub fn geometric_call(m: &Market) -> f64 {
    let n = m.fixings as f64;
    let mean = m.spot.ln() + (m.rate - 0.5 * m.vol * m.vol) * (n + 1.0) / (2.0 * n);
    let deviation = m.vol * ((n + 1.0) * (2.0 * n + 1.0) / (6.0 * n * n)).sqrt();
    let (forward, d) = ((mean + 0.5 * deviation * deviation).exp(), (mean - m.strike.ln()) / deviation);
    (-m.rate).exp() * (forward * norm_cdf(d + deviation) - m.strike * norm_cdf(d))
}

/// The arithmetic call by each of [`METHODS`].
pub fn estimates(
    pricer: &Pricer<Market, [f64; 2]>,
    m: &Market,
    paths: u64,
) -> Result<[Estimate; 4], aad::Error> {
    let run = Run::paths(paths).seed(1).value_only();
    let [plain, geometric] = pricer.run(m, run.clone())?;
    let [antithetic, _] = pricer.run(m, run.clone().antithetic())?;
    let [sobol, _] = pricer.run(m, run.sobol())?;
    let pairs = plain.batches().into_iter().zip(geometric.batches());
    let controlled = Estimate::from_batches(pairs.map(|(a, g)| a.value - g.value + geometric_call(m)));
    Ok([plain.value, antithetic.value, controlled, sobol.value])
}

pub fn market() -> Market {
    Market { spot: 100.0, strike: 100.0, vol: 0.2, rate: 0.03, fixings: 252 }
}

pub fn plot(rows: &[(u64, [Estimate; 4])], file: &str) -> Result<(), Box<dyn Error>> {
    let canvas = SVGBackend::new(file, (760, 440)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .caption("Standard error of an Asian call with 252 fixings", ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(72)
        .build_cartesian_2d((800_u64..1_500_000).log_scale(), (1e-5..1.0).log_scale())?;
    let mut mesh = chart.configure_mesh();
    mesh.x_desc("paths").y_desc("standard error").y_label_formatter(&|error| format!("{error:.0e}"));
    mesh.label_style(("sans-serif", 16)).max_light_lines(0).draw()?;
    let colours = [RGBColor(90, 90, 90), RGBColor(230, 159, 0), RGBColor(0, 158, 115), RGBColor(0, 114, 178)];
    for (method, colour) in colours.into_iter().enumerate() {
        let points = rows.iter().map(|(paths, estimates)| (*paths, estimates[method].std_error));
        let line = LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3);
        let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2));
        chart.draw_series(line)?.label(METHODS[method]).legend(key);
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::LowerLeft)
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .draw()?;
    Ok(canvas.present()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let market = market();
    let pricer = Pricer::new(asians::PAYOFF, &market)?;
    println!("{:>8}{}", "paths", METHODS.map(|method| format!("{method:>20}")).concat());
    let mut rows = Vec::new();
    for paths in (10..=20).step_by(2).map(|power| 1 << power) {
        let estimates = estimates(&pricer, &market, paths)?;
        println!("{paths:>8}{}", estimates.map(|estimate| format!("{estimate:>20.5}")).concat());
        rows.push((paths, estimates));
    }

    let file = std::env::args().nth(1).unwrap_or_else(|| "convergence.svg".to_owned());
    plot(&rows, &file)?;
    println!("\nwrote {file}");
    Ok(())
}
