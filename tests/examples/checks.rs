//! One or two claims for each example.

use aad::prelude::*;

use crate::examples::{
    bermudan, book, calibration, convergence, exposure, historical_var, par_quotes, svi, vega_surface,
};
use crate::{assert_close, assert_near, bumped, drawn, reference};

/// A bump of 1e-7 on common draws moves few paths across a kink, and each by less than the bump.
const BUMP: f64 = 1e-7;
const BUMP_TOLERANCE: f64 = 1e-4;

fn estimate(batches: &[f64]) -> Estimate {
    Estimate::from_batches(batches.iter().copied())
}

#[test]
fn the_book_has_right_greeks_and_errors_and_rolls_on_the_same_draws() {
    let mut market = book::market();
    let mut trades = book::book(&market, 30);
    let pricers = book::pricers(&market, &trades[0].terms).unwrap();
    let totals = |market: &_, trades: &[_], run: &Run| book::totals(&pricers, market, trades, run).unwrap();
    let run = Run::paths(4096).seed(1).threads(1);
    let today = totals(&market, &trades, &run);

    let gradient: Vec<f64> = today[1..].iter().map(|row| estimate(row).mean).collect();
    let value = |market: &_| estimate(&totals(market, &trades, &run.clone().value_only())[0]).mean;
    assert_close(&gradient, &bumped(&market, BUMP, value), BUMP_TOLERANCE);

    // A spread measured on 40 seeds is itself uncertain by 11%.
    let seeds: Vec<_> = (0..40).map(|seed| totals(&market, &trades, &run.clone().seed(seed))).collect();
    for (row, batches) in today.iter().enumerate() {
        let means = seeds.iter().map(|totals| estimate(&totals[row]).mean);
        let spread = Estimate::from_batches(means).std_error * 40_f64.sqrt();
        assert!((0.6..1.6).contains(&(estimate(batches).std_error / spread)), "row {row}");
    }

    // Independent draws would give the difference a larger error than the value has.
    assert!(trades.iter().any(|trade| trade.terms.days.contains(&1)), "a fixing falls on the new day");
    book::roll(&mut market, &mut trades);
    let tomorrow = totals(&market, &trades, &run);
    let profit =
        Estimate::from_batches(tomorrow[0].iter().zip(&today[0]).map(|(after, before)| after - before));
    assert!(profit.mean != 0.0 && profit.std_error < 0.1 * estimate(&today[0]).std_error, "{profit}");

    // Terms that no build has seen: the reference call, and the put that parity gives.
    let call = reference("european_call")["value"].as_f64().unwrap();
    for (side, expected) in
        [(book::Side::Call, call), (book::Side::Put, call - 100.0 + 100.0 * (-0.03_f64).exp())]
    {
        let days = std::array::from_fn(|fixing| 36 + 30 * fixing as i32);
        let terms = book::Terms { asset: 0, side, strike: 100.0, days, ..trades[0].terms };
        let found =
            totals(&market, &[book::Trade { product: 0, quantity: 1.0, terms }], &Run::paths(1 << 18));
        assert_near(estimate(&found[0]), expected, 0.0, "the European");
    }
}

#[test]
fn risk_to_quotes_matches_bumping_and_solving_again() {
    let market = par_quotes::market();
    let forwards = par_quotes::bootstrap(&market.quotes);
    let discount = |year: usize| (-forwards[..year].iter().sum::<f64>()).exp();
    for (quote, years) in market.quotes.into_iter().zip(par_quotes::YEARS) {
        let par = (1.0 - discount(years)) / (1..=years).map(discount).sum::<f64>();
        assert!((par - quote).abs() < 1e-15, "the {years}-year swap has par rate {par}");
    }

    let (pricer, run) = (Pricer::new(par_quotes::ratchet_cap::PAYOFF, &market).unwrap(), Run::paths(200));
    let draws: Vec<_> = (0..200).map(|path| pricer.draws_of(&market, &run, path).unwrap()).collect();
    let plain = |market: &_| {
        draws.iter().map(|draws| par_quotes::ratchet_cap(market, &mut Rng::from_draws(draws))).sum::<f64>()
            / 200.0
    };
    // None of these paths is within a bump of a kink, which leaves rounding.
    assert_close(&pricer.run(&market, run).unwrap().gradient(), &bumped(&market, BUMP, plain), 1e-7);
}

#[test]
fn the_calibration_recovers_the_parameters_that_made_its_prices() {
    let (fitted, _) = calibration::calibrate(&Run::paths(4096).seed(1).antithetic()).unwrap();
    for (found, truth) in fitted.to_vec().into_iter().zip(calibration::TRUTH.to_vec()) {
        assert!((found / truth - 1.0).abs() < 1e-6, "{found}, not {truth}");
    }
}

#[test]
fn heston_agrees_with_the_analytic_value_and_greeks() {
    let model = calibration::Heston { theta: 0.04, ..calibration::TRUTH };
    let (strikes, months) = (vec![100.0], vec![12]);
    let market = calibration::Market { model, spot: 100.0, rate: 0.03, strikes, months, steps_per_month: 16 };
    let pricer = Pricer::new(calibration::calls::PAYOFF, &market).unwrap();
    let risk = pricer.run(&market, Run::paths(1 << 19).seed(1).antithetic()).unwrap().remove(0);
    let call = reference("heston_call");
    // Euler's error is of the order of its step, which is 1/192 of a year.
    let check = |found, expected: f64, what: &str| assert_near(found, expected, expected.abs() / 192.0, what);
    check(risk.value, call["value"].as_f64().unwrap(), "value");
    for (name, greek) in risk.named_greeks() {
        let key = name.trim_start_matches("model.").trim_end_matches("s[0]");
        check(greek, call["gradient"][key].as_f64().unwrap(), &name);
    }
}

#[test]
fn the_cva_has_the_gradient_that_bumps_give() {
    let (market, weights, run) = (exposure::market(), exposure::loss_weights(), Run::paths(2048).seed(1));
    let pricer = Pricer::new(exposure::discounted_exposures::PAYOFF, &market).unwrap();
    let cva = |market: &_| {
        let risks = pricer.run(market, run.clone().value_only()).unwrap();
        risks.iter().zip(&weights).map(|(risk, weight)| weight * risk.value.mean).sum()
    };
    let (_, risk) = pricer.run_weighted(&market, &weights, run.clone()).unwrap();
    assert_close(&risk.gradient(), &bumped(&market, BUMP, cva), BUMP_TOLERANCE);
}

#[test]
fn the_last_exposure_is_that_of_one_lognormal_bond() {
    let market = exposure::Market { zero_rates: [0.03; 5], ..exposure::market() };
    let profile = exposure::profile(&market, &Run::paths(1 << 15).seed(1).sobol()).unwrap();
    let loading = |t: f64| (1.0 - (-0.05 * t).exp()) / 0.05;
    let (early, late, variance) = (loading(9.75), loading(10.0), 1e-4 * 0.975_f64.exp_m1() / 0.1);
    let drift = -0.03 * 0.25 - 0.5 * (late * late - early * early) * variance;
    let (repaid, deviation) = ((1.0 + 0.25 * 0.034) * drift.exp(), (late - early) * variance.sqrt());
    let d = -repaid.ln() / deviation;
    let expected = aad::math::norm_cdf(d)
        - repaid * (0.5 * deviation * deviation).exp() * aad::math::norm_cdf(d - deviation);
    let pfe = 1.0 - repaid * (-1.959_964 * deviation).exp();
    // The last date is the bridge's first coordinate, on which Sobol points are all but a regular grid.
    let [time, found_expected, found_pfe] = profile[38];
    assert_eq!(time, 9.75);
    assert!((found_expected / (100.0 * expected) - 1.0).abs() < 2e-3, "{found_expected}");
    assert!((found_pfe / (100.0 * pfe) - 1.0).abs() < 2e-3, "{found_pfe}");
    assert!(drawn("exposure", |file| exposure::plot(&profile, file).unwrap()).contains("97.5% PFE"));
}

#[test]
fn a_flat_surface_has_the_vega_of_the_closed_form() {
    let market = vega_surface::market(|_| 0.2);
    let pricer = Pricer::new(vega_surface::up_and_out::PAYOFF, &market).unwrap();
    let risk = pricer.run(&market, Run::paths(1 << 18).seed(1)).unwrap();
    let barrier = reference("up_and_out_call_continuous");
    let greek = |name: &str| barrier["gradient"][name].as_f64().unwrap();
    assert_near(risk.value, barrier["value"].as_f64().unwrap(), 0.0, "value");
    assert_near(risk.greeks.spot, greek("spot"), 0.0, "delta");
    assert_near(risk.greeks.barrier, greek("barrier"), 0.0, "barrier");
    assert_near(vega_surface::vega(&risk, 0..market.vols.len()), greek("vol"), 0.0, "vega");
    assert!(
        drawn("vega_surface", |file| vega_surface::plot(&risk, file).unwrap()).matches("<rect").count() > 744
    );
}

#[test]
fn every_method_gives_one_value_and_the_better_ones_a_smaller_error() {
    let exact = convergence::geometric_call(&convergence::Market { fixings: 12, ..convergence::market() });
    assert!((exact - reference("geometric_asian_call_12_fixings")["value"].as_f64().unwrap()).abs() < 1e-12);

    let market = convergence::market();
    let pricer = Pricer::new(convergence::asians::PAYOFF, &market).unwrap();
    let estimates = convergence::estimates(&pricer, &market, 1 << 16).unwrap();
    let [plain, antithetic, controlled, sobol] = estimates;
    for (name, estimate) in convergence::METHODS.into_iter().zip(estimates) {
        assert_near(estimate, sobol.mean, 4.0 * sobol.std_error, name);
    }
    assert!(antithetic.std_error < plain.std_error);
    assert!(15.0 * controlled.std_error.max(sobol.std_error) < plain.std_error);
    assert!(
        drawn("convergence", |file| convergence::plot(&[(1 << 16, estimates)], file).unwrap())
            .contains("Sobol")
    );
}

#[test]
fn the_bermudan_has_the_value_and_delta_of_a_finite_difference_grid() {
    let (risk, put) = (bermudan::price(1 << 15, 1 << 19).unwrap(), reference("bermudan_put_73_equal_dates"));
    assert!((risk.value.mean / put["value"].as_f64().unwrap() - 1.0).abs() < 0.005, "{risk}");
    assert!((risk.greeks.spot.mean / put["gradient"]["spot"].as_f64().unwrap() - 1.0).abs() < 0.03, "{risk}");
}

#[test]
fn the_smiles_vegas_match_bumping_a_quote_and_fitting_again() {
    let pricer = Pricer::new(svi::misses::PAYOFF, &svi::smile()).unwrap();
    let smile = svi::fitted(&pricer, svi::smile()).unwrap();
    assert!(svi::misses(&smile).iter().all(|miss| miss.abs() < 1e-3));
    let refitted = |(quotes,): &(Vec<f64>,)| {
        svi::call(&svi::fitted(&pricer, svi::Smile { quotes: quotes.clone(), ..smile.clone() }).unwrap().svi)
    };
    assert_close(
        &svi::vegas(&pricer, &smile).unwrap(),
        &bumped(&(smile.quotes.clone(),), 1e-5, refitted),
        1e-4,
    );
}

#[test]
fn the_value_at_risk_is_that_of_the_plain_function() {
    use historical_var::{Levels, Position, TODAY, WORSE_DAYS};
    let (book, mut scenarios) = (&historical_var::book()[..100], historical_var::scenarios());
    let total = |&levels: &Levels| {
        book.iter().map(|&terms| historical_var::value(&Position { levels, terms })).sum::<f64>()
    };
    let losses = historical_var::losses(book, &scenarios).unwrap();
    scenarios.sort_by_cached_key(|levels| (1e6 * total(levels)) as i64);
    assert!((losses[WORSE_DAYS][0] - (total(&TODAY) - total(&scenarios[WORSE_DAYS]))).abs() < 1e-8);
    assert_close(&losses[0][1..], &bumped(&scenarios[0], 1e-6, total), 1e-7);
}
