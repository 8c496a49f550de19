//! The vega of a barrier option to each of 744 local volatilities, from one run, as a heat map.
//!
//!     cargo run --release --example vega_surface [plot.svg]
#![allow(missing_docs, reason = "items are public only for the tests")]

use std::error::Error;

use aad::prelude::*;
use plotters::prelude::*;

const SPOTS: usize = 31;
const LOWEST_SPOT: f64 = 61.0;
const SPACING: f64 = 2.4;
const PERIODS: usize = 24;
const STEPS_PER_PERIOD: usize = 4;

#[derive(Inputs, Clone)]
pub struct Market {
    /// `vols[period][knot]` is flat within a period of the year, and linear between the knots of the spot.
    pub vols: Vec<[f64; SPOTS]>,
    pub spot: f64,
    pub strike: f64,
    pub barrier: f64,
    pub rate: f64,
}

/// A one-year up-and-out call. Each step keeps the chance that the barrier was not touched on the way, which
/// watches it continuously and leaves no jump for the Greeks to miss.
#[payoff]
pub fn up_and_out(m: &Market, rng: &mut Rng) -> f64 {
    let dt = 1.0 / (PERIODS * STEPS_PER_PERIOD) as f64;
    let (mut log_spot, mut alive) = (m.spot.ln(), 1.0);
    let room = |log_spot: f64| (m.barrier.ln() - log_spot).max(0.0);
    for vols in &m.vols {
        for _ in 0..STEPS_PER_PERIOD {
            let place = ((log_spot.exp() - LOWEST_SPOT) / SPACING).clamp(0.0, (SPOTS - 1) as f64);
            let knot = (place as usize).min(SPOTS - 2);
            let vol = vols[knot] + (place - knot as f64) * (vols[knot + 1] - vols[knot]);
            let next = log_spot + (m.rate - 0.5 * vol * vol) * dt + vol * dt.sqrt() * rng.normal();
            alive *= 1.0 - (-2.0 * room(log_spot) * room(next) / (vol * vol * dt)).exp();
            log_spot = next;
        }
    }
    (-m.rate).exp() * alive * (log_spot.exp() - m.strike).max(0.0)
}

pub fn market(vol_at: impl Fn(f64) -> f64) -> Market {
    let vols = vec![std::array::from_fn(|knot| vol_at(LOWEST_SPOT + SPACING * knot as f64)); PERIODS];
    Market { vols, spot: 100.0, strike: 100.0, barrier: 130.0, rate: 0.03 }
}

/// The vega to a shift of the whole surface in these periods.
pub fn vega(risk: &Risk<Market>, periods: std::ops::Range<usize>) -> Estimate {
    let inputs = periods.start * SPOTS..periods.end * SPOTS;
    Estimate::from_batches(risk.batches().iter().map(|batch| batch.gradient[inputs.clone()].iter().sum()))
}

pub fn plot(risk: &Risk<Market>, file: &str) -> Result<(), Box<dyn Error>> {
    let largest = risk.greeks.vols.iter().flatten().map(|vega| vega.mean.abs()).fold(0.0, f64::max);
    let shade = |vega: f64| {
        let full = if vega < 0.0 { [178.0, 24.0, 43.0] } else { [33.0, 102.0, 172.0] };
        let [r, g, b] = full.map(|part| (255.0 + (vega.abs() / largest).powf(0.7) * (part - 255.0)) as u8);
        RGBColor(r, g, b).filled()
    };
    let canvas = SVGBackend::new(file, (760, 480)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let title = "Local vega of a call struck at 100 and knocked out at 130";
    let (map, key) = canvas.margin(12, 0, 0, 0).titled(title, ("sans-serif", 22))?.split_horizontally(660);

    let edge = |knot: usize| LOWEST_SPOT + SPACING * (knot as f64 - 0.5);
    let time = |period: usize| period as f64 / PERIODS as f64;
    let mut chart = ChartBuilder::on(&map);
    chart.margin(16).x_label_area_size(44).y_label_area_size(56);
    let mut chart = chart.build_cartesian_2d(0.0..1.0, edge(0)..edge(SPOTS))?;
    chart.draw_series(risk.greeks.vols.iter().enumerate().flat_map(|(period, vegas)| {
        let corners = move |knot| [(time(period), edge(knot)), (time(period + 1), edge(knot + 1))];
        vegas.iter().enumerate().map(move |(knot, vega)| Rectangle::new(corners(knot), shade(vega.mean)))
    }))?;
    let mut axes = chart.configure_mesh();
    axes.y_label_formatter(&|spot| format!("{spot:.0}"));
    axes.disable_mesh().x_desc("years").y_desc("spot").label_style(("sans-serif", 16)).draw()?;

    let mut scale = ChartBuilder::on(&key);
    scale.margin(16).margin_bottom(60).y_label_area_size(48);
    let mut scale = scale.build_cartesian_2d(0.0..1.0, -largest..largest)?;
    let level = |band: i32| largest * f64::from(band) / 32.0;
    let band = |k| Rectangle::new([(0.0, level(k)), (1.0, level(k + 1))], shade(level(2 * k + 1) / 2.0));
    scale.draw_series((-32..32).map(band))?;
    scale
        .configure_mesh()
        .disable_mesh()
        .set_all_tick_mark_size(5)
        .y_labels(7)
        .label_style(("sans-serif", 16))
        .draw()?;
    Ok(canvas.present()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let market = market(|spot| 0.2 - 0.1 * (spot / 100.0).ln());
    let risk = Pricer::new(up_and_out::PAYOFF, &market)?.run(&market, Run::paths(1 << 22).seed(1))?;
    println!("{:<16}{:>18.3}\n{:<16}{:>18.3}", "value", risk.value, "delta", risk.greeks.spot);
    for quarter in 0..4 {
        let periods = quarter * PERIODS / 4..(quarter + 1) * PERIODS / 4;
        println!("vega, quarter {} {:>18.3}", quarter + 1, vega(&risk, periods));
    }
    println!("{:<16}{:>18.3}", "vega, in all", vega(&risk, 0..PERIODS));

    let file = std::env::args().nth(1).unwrap_or_else(|| "vega_surface.svg".to_owned());
    plot(&risk, &file)?;
    println!("\nwrote {file}");
    Ok(())
}
