//! How the time of a build follows the size of a job that is far larger than the workloads.

use aad::Payoff;
use aad::prelude::*;

use crate::harness::Result;
use crate::harness::options::Options;
use crate::harness::race::{Race, Times};
use crate::harness::report::{Goal, Report, Table};

#[derive(Inputs)]
struct Market {
    spot: f64,
    vol: f64,
    barrier: f64,
    steps: usize,
    knots: Vec<f64>,
    values: Vec<f64>,
}

#[payoff]
fn up_and_out(m: &Market, rng: &mut Rng) -> f64 {
    let (mut s, spread) = (m.spot, m.vol / (m.steps as f64).sqrt());
    for _ in 0..m.steps {
        s *= (spread * rng.normal() - 0.5 * spread * spread).exp();
        if s > m.barrier {
            return 0.0;
        }
    }
    (s - m.spot).max(0.0)
}

#[payoff]
fn tabulated(m: &Market, rng: &mut Rng) -> f64 {
    aad::math::interpolate(&m.knots, &m.values, m.spot * (m.vol * rng.normal()).exp())
}

fn market(steps: usize, knots: usize) -> Market {
    let knots: Vec<f64> = (0..knots).map(|k| 300.0 * k as f64 / knots as f64).collect();
    let values = knots.iter().map(|knot| knot.sqrt()).collect();
    Market { spot: 100.0, vol: 0.2, barrier: 130.0, steps, knots, values }
}

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    // Each build ends with its own check against the plain function.
    let measure = |payoff: Payoff<Market>, markets: [Market; 2]| -> Result<Times> {
        let mut race = Race::on_one_core(options)?;
        for (name, market) in ["small", "large"].into_iter().zip(markets) {
            race.enter(name, 1, move || Ok(Pricer::new(payoff, &market)?));
        }
        race.run()
    };
    let columns = [
        ("barrier", measure(up_and_out::PAYOFF, [10_000, 100_000].map(|steps| market(steps, 0)))?),
        ("table", measure(tabulated::PAYOFF, [10_000, 100_000].map(|knots| market(0, knots)))?),
    ];
    let mut table = Table::new("`Pricer::new`", &columns);
    table.row("10,000 steps or knots, ms", |times| Some(times.of("small")? * 1e3));
    table.row_with_goals(
        "100,000 ÷ 10,000",
        |times| times.ratio("large", "small"),
        |_| Some(Goal::AtMost(12.0)),
    );
    report.table(table);
    Ok(())
}
