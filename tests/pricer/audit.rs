//! `Pricer::audit` passes right Greeks, fails wrong ones by name, and says when it cannot tell.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use aad::math::{norm_cdf, norm_pdf};
use aad::prelude::*;
use aad::{Audit, ErrorKind, Output, Payoff};

use crate::payoffs::{Market, One, asian, growth, market};

const PATHS: u64 = 1 << 15;

#[payoff]
fn digital(m: &Market, rng: &mut Rng) -> f64 {
    if m.spot * growth(m, rng.normal()) > m.strike { (-m.rate * m.expiry).exp() } else { 0.0 }
}

#[payoff]
fn barrier(m: &Market, rng: &mut Rng) -> f64 {
    let mut s = m.spot;
    for _ in 0..m.fixings {
        s *= growth(m, rng.normal());
        if s > 130.0 {
            return 0.0;
        }
    }
    (-m.rate * m.expiry).exp() * (s - m.strike).max(0.0)
}

#[payoff]
fn black_scholes(m: &Market) -> f64 {
    let deviation = m.vol * m.expiry.sqrt();
    let d1 = ((m.spot / m.strike).ln() + m.rate * m.expiry) / deviation + 0.5 * deviation;
    m.spot * norm_cdf(d1) - m.strike * (-m.rate * m.expiry).exp() * norm_cdf(d1 - deviation)
}

/// A square whose slope is `factor` times the right one.
#[custom_op(pullback = square_pullback)]
fn square(x: f64, #[attr] factor: f64) -> f64 {
    let _ = factor;
    x * x
}

#[differentiable]
fn square_pullback(x: f64, factor: f64, _output: f64, seed: f64) -> (f64,) {
    (2.0 * factor * x * seed,)
}

#[derive(Inputs, Clone)]
struct Basket {
    strike: f64,
    roots: Vec<f64>,
    /// What the slope of each square is multiplied by.
    #[aad(fixed)]
    factors: Vec<f64>,
}

/// A basket in which these inputs have their slopes multiplied by these factors.
fn basket(len: usize, wrong: &[(usize, f64)]) -> Basket {
    let mut factors = vec![1.0; len];
    wrong.iter().for_each(|&(input, factor)| factors[input] = factor);
    Basket { strike: 1.0, roots: vec![1.0; len], factors }
}

#[differentiable]
fn level(m: &Basket, z: f64) -> f64 {
    let mut sum = 0.0;
    for k in 0..m.roots.len() {
        sum += square(m.roots[k], m.factors[k]);
    }
    sum / m.roots.len() as f64 * (0.2 * z).exp()
}

#[payoff]
fn basket_call(m: &Basket, rng: &mut Rng) -> f64 {
    (level(m, rng.normal()) - m.strike).max(0.0)
}

#[payoff]
fn basket_digital(m: &Basket, rng: &mut Rng) -> f64 {
    if level(m, rng.normal()) > m.strike { 1.0 } else { 0.0 }
}

fn audit<M: Inputs + Clone, O: Output>(payoff: Payoff<M, O>, m: &M, run: Run) -> Audit {
    let audit = Pricer::new(payoff, m).unwrap().audit(m, run).unwrap();
    println!("{audit}\n");
    audit
}

fn smoothed<M: Inputs>(payoff: Payoff<M>, m: &M) -> Pricer<M> {
    Pricer::builder(payoff).smooth_jumps().build(m).unwrap()
}

/// The cells of each line of the table.
fn rows(audit: &Audit) -> Vec<Vec<String>> {
    let cells = |line: &str| {
        line.split("  ").map(|cell| cell.trim().to_owned()).filter(|cell| !cell.is_empty()).collect()
    };
    audit.to_string().lines().skip(1).take_while(|line| !line.starts_with("the audit")).map(cells).collect()
}

#[track_caller]
fn row(audit: &Audit, name: &str) -> Vec<String> {
    rows(audit).into_iter().find(|row| row[0] == name).unwrap_or_else(|| panic!("no `{name}` in\n{audit}"))
}

#[track_caller]
fn verdict(audit: &Audit, name: &str) -> String {
    row(audit, name).pop().unwrap()
}

fn failures(audit: &Audit) -> Vec<String> {
    rows(audit).into_iter().filter(|row| row[9].starts_with("FAILS")).map(|row| row[0].clone()).collect()
}

#[track_caller]
fn assert_passes(audit: Audit) {
    assert!(audit.passed() && audit.to_string().contains("the audit passed"), "{audit}");
}

#[test]
fn right_greeks_pass_on_every_kind_of_draws() {
    let m = market(4);
    let pricer = Pricer::new(asian::PAYOFF, &m).unwrap();
    let run = Run::paths(5_003);
    let normals: Vec<f64> = (0..1_000).flat_map(|path| pricer.draws_of(&m, &run, path).unwrap()).collect();
    let supplied = Run::draws(&Draws::new(&normals, 4).unwrap());
    for run in [run.clone(), run.antithetic(), Run::paths(4_096).sobol(), supplied] {
        let audit = pricer.audit(&m, run).unwrap();
        assert!(rows(&audit).iter().all(|row| row[9] == "agrees"), "{audit}");
        assert_passes(audit);
    }
}

#[test]
fn jumps_fail_until_they_are_smoothed() {
    for (payoff, m) in [(digital::PAYOFF, market(1)), (barrier::PAYOFF, market(12))] {
        for run in [Run::paths(PATHS), Run::paths(PATHS).antithetic(), Run::paths(PATHS).sobol()] {
            let pathwise = audit(payoff, &m, run.clone());
            assert!(!pathwise.passed() && pathwise.to_string().contains("the audit failed"));
            assert_eq!(verdict(&pathwise, "d/d spot"), "FAILS");
            assert_passes(smoothed(payoff, &m).audit(&m, run).unwrap());
        }
    }
}

#[test]
fn the_bumps_of_a_digital_give_its_closed_form() {
    let cells = row(&audit(digital::PAYOFF, &market(1), Run::paths(PATHS)), "d/d spot");
    let delta = (-0.03_f64).exp() * norm_pdf(0.05) / 20.0;
    assert_eq!(cells[1], "0");
    for column in [4, 6] {
        let [bump, error] = [column, column + 1].map(|column| cells[column].parse::<f64>().unwrap());
        assert!((bump - delta).abs() < 4.0 * error && error < 0.05 * delta, "{cells:?}");
    }
}

#[test]
fn no_seed_gives_a_false_alarm_or_misses_a_jump() {
    let m = market(1);
    let right = [Pricer::new(asian::PAYOFF, &m).unwrap(), smoothed(digital::PAYOFF, &m)];
    let wrong = Pricer::new(digital::PAYOFF, &m).unwrap();
    for seed in 0..20 {
        for run in [Run::paths(2_048).seed(seed), Run::paths(2_048).seed(seed).sobol()] {
            for pricer in &right {
                let audit = pricer.audit(&m, run.clone()).unwrap();
                assert!(failures(&audit).is_empty(), "seed {seed}\n{audit}");
            }
            assert_eq!(verdict(&wrong.audit(&m, run).unwrap(), "d/d spot"), "FAILS", "seed {seed}");
        }
    }
}

#[test]
fn a_jump_that_few_paths_reach_gives_no_false_alarm() {
    for strike in [170.0, 200.0, 260.0] {
        let m = Market { strike, ..market(1) };
        let pricer = smoothed(digital::PAYOFF, &m);
        for seed in 0..5 {
            let audit = pricer.audit(&m, Run::paths(2_048).seed(seed)).unwrap();
            assert!(failures(&audit).is_empty(), "strike {strike}, seed {seed}\n{audit}");
        }
    }
}

#[test]
fn too_few_paths_are_inconclusive() {
    let m = market(1);
    for paths in [1, 2, 30] {
        let audit = smoothed(digital::PAYOFF, &m).audit(&m, Run::paths(paths)).unwrap();
        assert_eq!(verdict(&audit, "d/d spot"), "too noisy");
        assert!(!audit.passed() && audit.to_string().contains("inconclusive"), "{audit}");
    }
    let never_pays = audit(digital::PAYOFF, &Market { strike: 1e4, ..m }, Run::paths(1_000));
    assert!(!never_pays.passed() && never_pays.to_string().contains("nor the bumps moved"));
}

#[test]
fn a_wrong_pullback_is_named() {
    let run = Run::paths(2_048);
    assert_eq!(
        failures(&audit(basket_call::PAYOFF, &basket(3, &[(1, 1.01)]), run.clone())),
        ["d/d roots[1]"]
    );
    assert_eq!(failures(&audit(basket_call::PAYOFF, &basket(500, &[(317, 1.01)]), run)), ["d/d roots[317]"]);
}

#[test]
fn opposite_errors_in_one_group_do_not_cancel() {
    let audit = audit(basket_call::PAYOFF, &basket(500, &[(4, 1.5), (5, 0.5)]), Run::paths(2_048));
    assert_eq!(failures(&audit), ["d/d roots[4]", "d/d roots[5]"]);
}

#[test]
fn hundreds_of_right_greeks_pass_in_few_lines() {
    let m = basket(500, &[]);
    let audit = audit(basket_call::PAYOFF, &m, Run::paths(2_048));
    assert_eq!((rows(&audit).len(), verdict(&audit, "d/d strike")), (33, "agrees".to_owned()));
    assert_passes(audit);
    assert_passes(smoothed(basket_digital::PAYOFF, &m).audit(&m, Run::paths(8_192)).unwrap());
}

#[test]
fn a_jump_that_spoils_hundreds_of_greeks_is_narrowed_down_only_so_far() {
    let audit = audit(basket_digital::PAYOFF, &basket(500, &[]), Run::paths(PATHS));
    let failures = failures(&audit);
    assert!(failures.len() > 16 && rows(&audit).len() < 100, "{failures:?}");
}

#[test]
fn each_output_has_its_own_lines() {
    #[payoff]
    fn three(m: &Market, rng: &mut Rng) -> [f64; 3] {
        let s = m.spot * growth(m, rng.normal());
        [(s - m.strike).max(0.0), if s > m.strike { 1.0 } else { 0.0 }, m.rate]
    }
    let audit = audit(three::PAYOFF, &market(1), Run::paths(8_192));
    let verdicts = [0, 1, 2].map(|output| verdict(&audit, &format!("output {output}: d/d spot")));
    assert_eq!(verdicts, ["agrees", "FAILS", "no effect"]);
    assert!(failures(&audit).iter().all(|name| name.starts_with("output 1")));
}

#[test]
fn a_formula_is_held_to_a_fraction_of_a_percent() {
    #[payoff]
    fn slightly_wrong(m: &One) -> f64 {
        square(m.x, 1.001)
    }
    for rate in [0.03, 1e-12, 0.0, -0.01] {
        let audit = audit(black_scholes::PAYOFF, &Market { rate, ..market(1) }, Run::paths(1));
        assert!(rows(&audit).iter().all(|row| row[9] == "agrees"));
    }
    for x in [1e-7, 3.0, 1e9] {
        assert_eq!(failures(&audit(slightly_wrong::PAYOFF, &One { x }, Run::paths(1))), ["d/d x"]);
    }
}

#[test]
fn awkward_points_of_formulas_pass() {
    #[payoff]
    fn awkward(m: &One) -> [f64; 7] {
        let x = m.x;
        let kink = if x > 0.0 { x } else { 0.0 };
        let jump = if x > 0.0 { 1.0 + x } else { 2.0 * x };
        [x * x, x * x * x, x.abs(), kink, jump, (1e6 + x) - 1e6, (1e4 * x).sin()]
    }
    for x in [0.0, 1e-13, 1e-9, -3e-7, 1e-6] {
        assert_passes(audit(awkward::PAYOFF, &One { x }, Run::paths(1)));
    }
}

#[test]
fn a_kink_in_the_inputs_near_the_market_is_no_failure() {
    #[payoff]
    fn floored(m: &One, rng: &mut Rng) -> f64 {
        (if m.x > 1.0 { m.x } else { 1.0 } + rng.normal()).max(0.0)
    }
    for x in [1.0, 1.000_001, 0.999, 1.005] {
        assert_passes(audit(floored::PAYOFF, &One { x }, Run::paths(4_096)));
    }
}

#[test]
fn an_input_at_the_edge_of_its_domain_is_bumped_on_one_side() {
    #[payoff]
    fn weighted(m: &One, rng: &mut Rng) -> f64 {
        assert!(m.x >= 0.0 && m.x <= 1.0, "a weight is between 0 and 1");
        (m.x + rng.normal()).exp()
    }
    #[payoff]
    fn pinned(m: &One) -> f64 {
        assert!(m.x == 1.0, "the weights add up to 1");
        m.x
    }
    #[payoff]
    fn shares(m: &Basket) -> f64 {
        let mut sum = 0.0;
        for k in 0..m.roots.len() {
            assert!(m.roots[k] <= 1.0);
            sum += m.roots[k].exp();
        }
        sum
    }
    for (x, want) in [(0.0, "agrees, from above"), (1.0, "agrees, from below")] {
        assert_eq!(verdict(&audit(weighted::PAYOFF, &One { x }, Run::paths(1_000)), "d/d x"), want);
    }
    assert_passes(audit(shares::PAYOFF, &basket(100, &[]), Run::paths(1)));
    let stuck = audit(pinned::PAYOFF, &One { x: 1.0 }, Run::paths(1));
    assert!(!stuck.passed() && stuck.to_string().contains("the weights add up to 1"));
}

#[test]
fn second_derivatives_are_audited() {
    let m = market(1);
    for (payoff, paths) in [(black_scholes::PAYOFF, 1), (asian::PAYOFF, PATHS)] {
        let pricer = Pricer::builder(payoff).second_order(&["spot", "vol"]).build(&m).unwrap();
        let audit = pricer.audit(&m, Run::paths(paths)).unwrap();
        // There are five Greeks, and two rows of five that share an entry.
        assert_eq!((rows(&audit).len(), verdict(&audit, "d2/d spot d spot")), (14, "agrees".to_owned()));
        assert_passes(audit);
    }
}

#[test]
fn a_rule_that_is_right_only_to_first_order_fails_in_gamma() {
    #[custom_op(pullback = cube_pullback)]
    fn cube(x: f64) -> f64 {
        x * x * x
    }
    #[differentiable]
    fn cube_pullback(x: f64, _output: f64, seed: f64) -> (f64,) {
        (3.0 * x * seed,)
    }
    #[payoff]
    fn cubed(m: &One) -> f64 {
        cube(m.x)
    }
    // At 1 the rule's `3 x` equals `3 x^2`, but its slope is 3 and not 6.
    let m = One { x: 1.0 };
    let pricer = Pricer::builder(cubed::PAYOFF).second_order(&["x"]).build(&m).unwrap();
    assert_eq!(failures(&pricer.audit(&m, Run::paths(1)).unwrap()), ["d2/d x d x"]);
}

#[test]
fn single_precision_is_allowed_its_rounding() {
    let in_f32 = |payoff, m: &Market| {
        let pricer = Pricer::builder(payoff).precision(Precision::F32).build(m).unwrap();
        pricer.audit(m, Run::paths(4_096)).unwrap()
    };
    assert_passes(in_f32(asian::PAYOFF, &market(252)));
    assert_eq!(verdict(&in_f32(digital::PAYOFF, &market(1)), "d/d spot"), "FAILS");
}

#[test]
fn a_run_that_stops_early_is_bumped_on_the_paths_that_it_took() {
    let m = market(1);
    let pricer = Pricer::new(asian::PAYOFF, &m).unwrap();
    for run in [Run::paths(1 << 20), Run::paths(1 << 20).sobol()] {
        let stopping = run.clone().target_error(0.2).target_error_of("spot", 0.01);
        let paths = pricer.run(&m, stopping.clone()).unwrap().paths();
        let audit = pricer.audit(&m, stopping).unwrap();
        assert!(
            paths < 1 << 20 && audit.to_string().ends_with(&format!("passed on {paths} paths")),
            "{audit}"
        );
    }
}

#[test]
fn a_run_without_greeks_or_a_cancelled_one_is_refused() {
    let m = market(1);
    let pricer = Pricer::new(asian::PAYOFF, &m).unwrap();
    let cancelled = Run::paths(1 << 20).cancel_on(&Arc::new(AtomicBool::new(true)));
    for (run, words) in [(Run::paths(100).value_only(), "value_only"), (cancelled, "cancelled")] {
        let error = pricer.audit(&m, run).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidRun && error.to_string().contains(words), "{error}");
    }
}
