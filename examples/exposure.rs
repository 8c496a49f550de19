//! The exposure profile of two netted swaps, and the gradient of their CVA from one weighted run.
//!
//!     cargo run --release --example exposure [plot.svg]
#![allow(missing_docs, reason = "items are public only for the tests")]

use std::error::Error;

use aad::prelude::*;
use plotters::prelude::*;

pub const QUARTERS: usize = 40;
pub const PILLARS: [f64; 5] = [1.0, 3.0, 5.0, 7.0, 10.0];

#[differentiable]
#[derive(Clone, Debug, PartialEq)]
pub struct Swap {
    /// The notional is positive if we pay the fixed rate.
    pub notional: f64,
    pub fixed_rate: f64,
    pub quarters: usize,
}

#[derive(Inputs, Clone)]
pub struct Market {
    /// The continuously compounded zero rates at [`PILLARS`].
    pub zero_rates: [f64; 5],
    pub reversion: f64,
    pub vol: f64,
    #[aad(fixed)]
    pub swaps: Vec<Swap>,
}

/// For each quarter, the netted exposure divided by the numeraire, and the numeraire. The model is Hull-White
/// in its linear Gauss-Markov form, which has no stepping error.
#[differentiable]
fn simulate(m: &Market, rng: &mut Rng) -> Vec<(f64, f64)> {
    let variance_at = |t: f64| m.vol * m.vol * (2.0 * m.reversion * t).exp_m1() / (2.0 * m.reversion);
    let mut x = 0.0;
    let mut profile = Vec::new();
    for now in 1..QUARTERS {
        let variance = variance_at(0.25 * now as f64);
        x += (variance - variance_at(0.25 * (now - 1) as f64)).sqrt() * rng.normal();
        let deflated_bond = |quarter: usize| {
            let t = 0.25 * quarter as f64;
            let h = -(-m.reversion * t).exp_m1() / m.reversion;
            (-aad::math::interpolate(&PILLARS, &m.zero_rates, t) * t - 0.5 * h * h * variance - h * x).exp()
        };
        let bonds: Vec<f64> = (now..=QUARTERS).map(deflated_bond).collect();
        let mut value = 0.0;
        for swap in m.swaps.iter().filter(|swap| swap.quarters > now) {
            let left = swap.quarters - now;
            let annuity = 0.25 * bonds[1..=left].iter().sum::<f64>();
            value += swap.notional * (bonds[0] - bonds[left] - swap.fixed_rate * annuity);
        }
        profile.push((f64::max(value, 0.0), 1.0 / bonds[0]));
    }
    profile
}

#[payoff]
pub fn exposures(m: &Market, rng: &mut Rng) -> Vec<f64> {
    simulate(m, rng).iter().map(|(deflated, numeraire)| deflated * numeraire).collect()
}

#[payoff]
pub fn discounted_exposures(m: &Market, rng: &mut Rng) -> Vec<f64> {
    simulate(m, rng).iter().map(|&(deflated, _)| deflated).collect()
}

/// For each quarter: the time, the expected exposure and the 97.5% potential future exposure.
pub fn profile(market: &Market, run: &Run) -> Result<Vec<[f64; 3]>, aad::Error> {
    let risks = Pricer::new(exposures::PAYOFF, market)?.run(market, run.clone().value_only().keep_paths())?;
    let row = |(quarter, risk): (usize, &Risk<Market>)| {
        let mut values = risk.path_values().expect("the run keeps its paths").to_vec();
        let rank = values.len() * 975 / 1000;
        [0.25 * quarter as f64, risk.value.mean, *values.select_nth_unstable_by(rank, f64::total_cmp).1]
    };
    Ok((1..).zip(&risks).map(row).collect())
}

/// The share of each quarter's exposure that we expect to lose: a hazard rate of 2% and a recovery of 40%.
pub fn loss_weights() -> Vec<f64> {
    let survival = |quarter: usize| (-0.02 * 0.25 * quarter as f64).exp();
    (1..QUARTERS).map(|quarter| 0.6 * (survival(quarter - 1) - survival(quarter))).collect()
}

pub fn market() -> Market {
    let swaps = vec![
        Swap { notional: 100.0, fixed_rate: 0.034, quarters: 40 },
        Swap { notional: -80.0, fixed_rate: 0.031, quarters: 16 },
    ];
    Market { zero_rates: [0.028, 0.030, 0.032, 0.033, 0.035], reversion: 0.05, vol: 0.01, swaps }
}

pub fn plot(profile: &[[f64; 3]], file: &str) -> Result<(), Box<dyn Error>> {
    let canvas = SVGBackend::new(file, (760, 440)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let top = profile.iter().map(|row| row[2]).fold(0.0, f64::max);
    let mut chart = ChartBuilder::on(&canvas)
        .caption("Exposure of a 10-year payer swap netted with a 4-year receiver", ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(0.0..10.0, 0.0..1.1 * top)?;
    let mut mesh = chart.configure_mesh();
    mesh.x_desc("years")
        .y_desc("per 100 of notional")
        .label_style(("sans-serif", 16))
        .max_light_lines(0)
        .draw()?;
    for (column, name, colour) in
        [(2, "97.5% PFE", RGBColor(213, 94, 0)), (1, "expected", RGBColor(0, 114, 178))]
    {
        let points = profile.iter().map(|row| (row[0], row[column]));
        let area = AreaSeries::new(points, 0.0, colour.mix(0.15)).border_style(colour.stroke_width(2));
        let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2));
        chart.draw_series(area)?.label(name).legend(key);
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperRight)
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .draw()?;
    Ok(canvas.present()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (market, run) = (market(), Run::paths(65_536).seed(1));
    let profile = profile(&market, &run)?;
    println!("{:>5}{:>10}{:>11}", "year", "expected", "97.5% PFE");
    for [year, expected, pfe] in profile.iter().skip(3).step_by(4) {
        println!("{year:>5}{expected:>10.3}{pfe:>11.3}");
    }

    let pricer = Pricer::new(discounted_exposures::PAYOFF, &market)?;
    let (_, cva) = pricer.run_weighted(&market, &loss_weights(), run)?;
    println!("\nCVA\n{cva}");

    let file = std::env::args().nth(1).unwrap_or_else(|| "exposure.svg".to_owned());
    plot(&profile, &file)?;
    println!("\nwrote {file}");
    Ok(())
}
