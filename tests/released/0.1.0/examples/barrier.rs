//! A barrier's Greeks before and after smoothing, and a plot of its delta beside the true curve.
//!
//!     cargo run --release --example barrier [plot.svg]

use std::error::Error;

use aad::math::norm_pdf;
use aad::prelude::*;
use plotters::prelude::*;

/// An up-and-out call over one year, under Black-Scholes.
#[derive(Inputs, Clone)]
pub(crate) struct Market {
    pub spot: f64,
    pub strike: f64,
    pub barrier: f64,
    pub vol: f64,
    pub rate: f64,
    pub dates: usize,
}

pub(crate) const MARKET: Market =
    Market { spot: 100.0, strike: 100.0, barrier: 130.0, vol: 0.2, rate: 0.03, dates: 52 };

#[payoff]
fn up_and_out(m: &Market, rng: &mut Rng) -> f64 {
    let dt = 1.0 / m.dates as f64;
    let mut s = m.spot;
    for _ in 0..m.dates {
        s *= ((m.rate - 0.5 * m.vol * m.vol) * dt + m.vol * dt.sqrt() * rng.normal()).exp();
        if s > m.barrier {
            return 0.0;
        }
    }
    (-m.rate).exp() * (s - m.strike).max(0.0)
}

/// Delta as a function of the spot, by backward induction on a grid of log spots that ends at the barrier.
pub(crate) fn true_delta(m: &Market) -> impl Fn(f64) -> f64 + use<> {
    let dt = 1.0 / m.dates as f64;
    let (drift, stdev) = ((m.rate - 0.5 * m.vol * m.vol) * dt, m.vol * dt.sqrt());
    // The strike and the barrier both lie between two cells.
    let cell = (m.barrier / m.strike).ln() / 100.0;
    let grid: Vec<f64> = (0..500).map(|k| m.barrier.ln() - (f64::from(k) + 0.5) * cell).collect();
    let mut values: Vec<f64> = grid.iter().map(|x| (-m.rate).exp() * (x.exp() - m.strike).max(0.0)).collect();
    let step_back = move |grid: &[f64], values: &[f64], x: f64| {
        let moves = grid.iter().map(|next| (next - x - drift) / stdev).zip(values);
        moves.filter(|(z, _)| z.abs() < 7.0).map(|(z, value)| value * norm_pdf(z) * cell / stdev).sum::<f64>()
    };
    for _ in 1..m.dates {
        values = grid.iter().map(|&x| step_back(&grid, &values, x)).collect();
    }
    move |spot| {
        let [up, down] = [spot + 0.01, spot - 0.01].map(|spot| step_back(&grid, &values, spot.ln()));
        (up - down) / 0.02
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let pathwise = Pricer::new(up_and_out::PAYOFF, &MARKET)?;
    let smoothed = Pricer::builder(up_and_out::PAYOFF).smooth_jumps().build(&MARKET)?;
    let run = Run::paths(1_000_000);
    println!("Pathwise:\n{}\n", pathwise.run(&MARKET, run.clone())?);
    println!("With .smooth_jumps():\n{}\n", smoothed.run(&MARKET, run.clone())?);
    println!("The true delta is {:.6}.", true_delta(&MARKET)(MARKET.spot));

    let deltas = |pricer: &Pricer<Market>| {
        let point = |spot| Ok((spot, pricer.run(&Market { spot, ..MARKET }, run.clone())?.greeks.spot.mean));
        (0..25).map(|k| point(68.0 + 2.5 * f64::from(k))).collect::<Result<Vec<_>, aad::Error>>()
    };
    let file = std::env::args().nth(1).unwrap_or_else(|| "barrier-delta.svg".to_owned());
    plot(&file, &deltas(&pathwise)?, &deltas(&smoothed)?)?;
    println!("Delta against spot is in {file}.");
    Ok(())
}

fn plot(file: &str, pathwise: &[(f64, f64)], smoothed: &[(f64, f64)]) -> Result<(), Box<dyn Error>> {
    let (orange, blue) = (RGBColor(213, 94, 0), RGBColor(0, 114, 178));
    let page = SVGBackend::new(file, (720, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption("Up-and-out call: strike 100, barrier 130, 52 dates", ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(66.0..130.0, -0.3..0.4)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(RGBColor(225, 225, 225))
        .label_style(("sans-serif", 16))
        .x_label_formatter(&|spot| format!("{spot:.0}"))
        .y_label_formatter(&|delta| format!("{:.1}", delta + 1e-9))
        .x_desc("spot")
        .y_desc("delta")
        .draw()?;

    let delta = true_delta(&MARKET);
    chart
        .draw_series(LineSeries::new((66..=130).map(f64::from).map(|spot| (spot, delta(spot))), BLACK))?
        .label("true, by quadrature")
        .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], BLACK));
    chart
        .draw_series(pathwise.iter().map(|&point| Cross::new(point, 4, orange.stroke_width(2))))?
        .label("pathwise")
        .legend(move |(x, y)| Cross::new((x + 10, y), 4, orange.stroke_width(2)));
    chart
        .draw_series(smoothed.iter().map(|&point| Circle::new(point, 4, blue.filled())))?
        .label("with .smooth_jumps()")
        .legend(move |(x, y)| Circle::new((x + 10, y), 4, blue.filled()));
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerLeft)
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .draw()?;
    Ok(page.present()?)
}
