//! Second derivatives through interpolation in a table.

use aad::prelude::*;

use crate::support::*;
use crate::workloads::{LocalVol, localvol};

const FIRST: f64 = 70.0;
const SPACING: f64 = 20.0;

#[derive(Inputs, Clone)]
struct Table {
    market: Market,
    levels: [f64; 5],
}

const TABLE: Table = Table { market: MARKET, levels: [1.0, 4.0, 2.0, 7.0, 3.0] };

#[differentiable]
fn position(t: &Table, rng: &mut Rng) -> f64 {
    ((terminal(&t.market, rng) - FIRST) / SPACING).clamp(0.0, 4.0)
}

#[payoff]
fn by_cast(t: &Table, rng: &mut Rng) -> f64 {
    let x = position(t, rng);
    let i = (x as usize).min(3);
    t.levels[i] + (x - i as f64) * (t.levels[i + 1] - t.levels[i])
}

#[payoff]
fn by_floor(t: &Table, rng: &mut Rng) -> f64 {
    let x = position(t, rng);
    let (i, w) = (x.floor() as usize, x - x.floor());
    (1.0 - w) * t.levels[i] + w * t.levels[(i + 1).min(4)]
}

#[payoff]
fn by_knots(t: &Table, rng: &mut Rng) -> f64 {
    aad::math::interpolate(&[70.0, 90.0, 110.0, 130.0, 150.0], &t.levels, terminal(&t.market, rng))
}

/// The first level, plus a call spread for each cell.
fn price(t: &Table) -> f64 {
    let call = |knot: usize| call_price(&t.market, FIRST + SPACING * knot as f64);
    let spread = |i: usize| (t.levels[i + 1] - t.levels[i]) * (call(i) - call(i + 1)) / SPACING;
    t.levels[0] + (0..4).map(spread).sum::<f64>()
}

fn exact(t: &Table, a: &str, b: &str) -> f64 {
    let corner = |x: f64, y: f64| x * y * price(&bumped(&bumped(t, a, 1e-3 * x), b, 1e-3 * y));
    (corner(1.0, 1.0) + corner(1.0, -1.0) + corner(-1.0, 1.0) + corner(-1.0, -1.0)) / 4e-6
}

#[test]
fn an_interpolation_has_the_second_derivatives_of_its_call_spreads() {
    let flat = Table { levels: [2.0; 5], ..TABLE };
    // The last is built where nothing is kinked, and must be right where something is.
    for (payoff, built_at) in
        [(by_cast::PAYOFF, &TABLE), (by_floor::PAYOFF, &TABLE), (by_knots::PAYOFF, &flat)]
    {
        let rows = ["market.spot", "market.vol"];
        let pricer = Pricer::builder(payoff).second_order(&rows).build(built_at).unwrap();
        // The knots' terms nearly cancel in gamma, which therefore needs many paths.
        let risk = pricer.run(&TABLE, Run::paths(1 << 23).sobol()).unwrap();
        for (a, b) in [(rows[0], rows[0]), (rows[0], rows[1]), (rows[1], rows[1]), (rows[0], "levels[3]")] {
            assert_near(&format!("{a}, {b}"), risk.second(a, b).unwrap(), exact(&TABLE, a, b), 0.01, 3.0);
            assert_sharp(b, risk.second(a, b).unwrap(), exact(&TABLE, a, b), 0.02);
        }
        assert_jumps(risk.jumps(), &[]);
    }
}

#[test]
fn an_interpolation_in_a_flat_or_a_large_table_is_no_jump() {
    #[derive(Inputs)]
    struct Curve {
        market: Market,
        knots: Vec<f64>,
        levels: Vec<f64>,
    }
    #[payoff]
    fn looked_up(c: &Curve, rng: &mut Rng) -> f64 {
        aad::math::interpolate(&c.knots, &c.levels, terminal(&c.market, rng))
    }
    for (count, roughness) in [(5, 0.0), (2_000, 0.0), (2_000, 1.0)] {
        let knots: Vec<f64> = (0..count).map(|k| 1.0 + 600.0 * f64::from(k) / f64::from(count)).collect();
        let levels = knots.iter().map(|knot| 0.2 + roughness * knot.sin()).collect();
        assert_jumps(pathwise(looked_up::PAYOFF, &Curve { market: MARKET, knots, levels }).jumps(), &[]);
    }
}

#[test]
fn a_rough_local_volatility_has_the_row_of_its_bumped_greeks() {
    let vols = (0..16).map(|k| [0.1, 0.115, 0.09, 0.11][k % 4]).collect();
    let market = LocalVol {
        spot: 71.0,
        strike: 75.0,
        barrier: 1e3,
        vols,
        spots: 8,
        times: 2,
        steps: 6,
        ..LocalVol::default()
    };
    let (pricer, run) = (Pricer::builder(localvol::PAYOFF), Run::paths(1 << 18).sobol());
    let risk =
        pricer.clone().second_order(&["spot"]).build(&market).unwrap().run(&market, run.clone()).unwrap();
    let first = pricer.build(&market).unwrap();
    let [up, down] =
        [0.2, -0.2].map(|by| first.run(&bumped(&market, "spot", by), run.clone()).unwrap().batches());
    for column in ["spot", "strike", "vols[3]", "vols[4]"] {
        let slope = |(up, down): (&aad::RiskBatch, &aad::RiskBatch)| {
            (up.greek(column).unwrap() - down.greek(column).unwrap()) / 0.4
        };
        let want = Estimate::from_batches(up.iter().zip(&down).map(slope));
        assert_agree(column, risk.second("spot", column).unwrap(), want, 0.02);
        assert_sharp(column, want, want.mean, 0.1);
    }
}

#[test]
fn a_kink_beside_an_interpolation_has_its_own_term() {
    #[payoff]
    fn capped(t: &Table, rng: &mut Rng) -> [f64; 3] {
        let x = position(t, rng);
        let i = (x as usize).min(3);
        let level = t.levels[i] + (x - i as f64) * (t.levels[i + 1] - t.levels[i]);
        let y = ((terminal(&t.market, rng) - FIRST) / SPACING).clamp(0.0, 2.0);
        [level, x.min(3.5), [y, 1.0][(y as usize).min(1)]]
    }
    let pricer = Pricer::builder(capped::PAYOFF).second_order(&["market.spot"]).build(&TABLE).unwrap();
    let risks = pricer.run(&TABLE, Run::paths(1 << 17).sobol()).unwrap();
    for (risk, cap) in risks[1..].iter().zip([3.5, 1.0]) {
        let call = |m: &Market, x: f64| call_price(m, FIRST + SPACING * x);
        let price = |m: &Market| (call(m, 0.0) - call(m, cap)) / SPACING;
        let want = slope(|m| slope(price, m, "spot"), &MARKET, "vol");
        assert_near("vanna", risk.second("market.spot", "market.vol").unwrap(), want, 0.02, 3.0);
    }
}

#[test]
fn a_step_is_found_beside_a_constant_that_dwarfs_any_made_up_number() {
    #[payoff]
    fn stairs(t: &Table, rng: &mut Rng) -> f64 {
        1e17 + t.levels[0] * position(t, rng).floor()
    }
    let risk = pathwise(stairs::PAYOFF, &Table { levels: [1e16; 5], ..TABLE });
    assert_jumps(risk.jumps(), &[(aad::JumpKind::Jump, "floor")]);
}

#[test]
fn a_step_that_a_clamp_rests_on_has_its_term() {
    #[payoff]
    fn nearest(t: &Table, rng: &mut Rng) -> f64 {
        t.levels[position(t, rng) as usize]
    }
    let price = |m: &Market| {
        let step = |i: usize| (TABLE.levels[i] - TABLE.levels[i - 1]) * above(m, FIRST + SPACING * i as f64);
        (1..5).map(step).sum::<f64>()
    };
    let pricer = Pricer::builder(nearest::PAYOFF).smooth_jumps().build(&TABLE).unwrap();
    let risk = pricer.run(&TABLE, Run::paths(1 << 17).sobol()).unwrap();
    assert_near("vega", risk.greeks.market.vol, slope(price, &MARKET, "vol"), 0.005, 3.0);
}

#[test]
fn an_infinite_entry_that_is_capped_later_is_a_jump_like_any_other() {
    #[payoff]
    fn capped(t: &Table, rng: &mut Rng) -> f64 {
        t.levels[position(t, rng) as usize].min(9.0)
    }
    let price = |m: &Market| {
        let steps = [3.0, -2.0, 5.0, 2.0].into_iter().zip(1..);
        steps.map(|(step, i)| step * above(m, FIRST + SPACING * f64::from(i))).sum::<f64>()
    };
    let risk =
        smoothed(capped::PAYOFF, &Table { levels: [1.0, 4.0, 2.0, 7.0, f64::INFINITY], ..TABLE }, MILLION);
    assert_near("delta", risk.greeks.market.spot, slope(price, &MARKET, "spot"), 0.0, 3.0);
    assert_sharp("delta", risk.greeks.market.spot, slope(price, &MARKET, "spot"), 0.02);
    assert_jumps(risk.jumps(), &[]);
}
