//! Every name of the fixed interface, spelled as outside programs spell it. A change that breaks this file
//! breaks them.

use std::collections::HashMap;
use std::sync::Arc;

use aad::math::{erf, erfc, interpolate, inv_norm_cdf, norm_cdf, norm_pdf, relu, sigmoid, softplus};
use aad::prelude::*;
use aad::smooth::{between, gt, ramp, step};

#[derive(Inputs, Clone)]
struct Curve {
    rates: [f64; 2],
}

#[derive(Inputs, Clone)]
enum Model {
    Lognormal { vol: f64 },
    Still,
}

#[derive(Inputs, Clone)]
struct Market {
    spot: f64,
    model: Box<Model>,
    curves: HashMap<String, Arc<Curve>>,
    #[aad(data)]
    strike: f64,
    #[aad(fixed)]
    label: char,
    #[aad(skip)]
    _note: std::time::Duration,
    op: UnaryOp,
    tries: usize,
}

fn market() -> Market {
    Market {
        spot: 1.0,
        model: Box::new(Model::Lognormal { vol: 0.2 }),
        curves: [("USD".to_owned(), Arc::new(Curve { rates: [0.0, 0.01] }))].into(),
        strike: 1.0,
        label: 'a',
        _note: std::time::Duration::ZERO,
        op: aad::registry::unary("relu").unwrap(),
        tries: 4,
    }
}

#[differentiable]
fn terminal(m: &Market, rng: &mut Rng) -> f64 {
    let vol = match *m.model {
        Model::Lognormal { vol } => vol,
        Model::Still => 0.0,
    };
    m.spot * (vol * (rng.normal() - 0.5 * vol) + m.curves["USD"].rates[0]).exp()
}

#[payoff]
fn call(m: &Market, rng: &mut Rng) -> f64 {
    m.op.apply(terminal(m, rng) - m.strike)
}

#[payoff]
fn digital_and_halvings(m: &Market, rng: &mut Rng) -> [f64; 2] {
    let digital = if terminal(m, rng) > m.strike { 1.0 } else { 0.0 };
    let mut left = rng.uniform();
    #[aad(max_iter = m.tries)]
    while left > 0.25 {
        left *= 0.5;
    }
    [digital, left]
}

#[payoff]
fn library(m: &Market) -> Vec<f64> {
    let x = m.spot - 1.0;
    let halves = [sigmoid(x), norm_cdf(x), step(x, 0.1), gt(x, 0.0, 0.1), between(x, 0.0, 9.0, 0.1)];
    let zeros = [erf(x), erfc(x) - 1.0, inv_norm_cdf(0.5 + x), relu(x), softplus(x, 0.1) - ramp(x, 0.1)];
    let line = interpolate(&[-1.0, 1.0], &[0.0, 4.0], x);
    vec![halves.iter().sum(), zeros.iter().sum(), line, norm_pdf(x)]
}

#[test]
fn inputs_pricers_runs_and_risks() -> Result<(), aad::Error> {
    let mut m = market();
    assert_eq!(m.names()[2..], [r#"curves["USD"].rates[0]"#, r#"curves["USD"].rates[1]"#]);
    m.set_from(&m.to_vec())?;

    let pricer = Pricer::builder(call::PAYOFF).backend(Backend::Auto).second_order(&["spot"]).build(&m)?;
    pricer.verify(&m)?;
    let named = [Backend::Interpreter, Backend::Simd, Backend::Cranelift, Backend::X86, Backend::Cuda];
    assert!(named.contains(&pricer.backend()) && Backend::available().contains(&pricer.backend()));
    assert!(pricer.nodes() > 0 && pricer.draws_per_path() == 1 && pricer.ir().contains("exp"));

    let run = Run::paths(4_096).seed(1).threads(2).sobol().keep_paths();
    let risk: Risk<Market> = pricer.run(&m, run.clone())?;
    let greeks: &aad::Greeks<Market> = &risk.greeks;
    let Estimate { mean, std_error, .. } = greeks.spot;
    assert!((mean - norm_cdf(0.1)).abs() < 5.0 * std_error, "{risk}");
    assert_eq!(
        (risk.gradient()[0], risk.named_greeks().next()),
        (mean, Some(("spot".to_owned(), greeks.spot)))
    );
    assert!((risk.second("spot", "spot").unwrap().mean / (norm_pdf(0.1) / 0.2) - 1.0).abs() < 0.1);
    assert!(
        (Estimate::from_batches(risk.batches().iter().map(|b| b.value)).mean - risk.value.mean).abs() < 1e-12
    );
    let replayed = call(&m, &mut Rng::from_draws(&pricer.draws_of(&m, &run, 7)?));
    assert!((risk.path_values().unwrap()[7] - replayed).abs() < 1e-12);

    let single = Pricer::builder(call::PAYOFF).precision(Precision::F32).unchecked().build(&m)?;
    let value = single.run(&m, Run::draws(&Draws::new(&[1.1], 1)?).value_only())?.value.mean;
    assert!((value - 0.2_f64.exp_m1()).abs() < 1e-6);

    let still = Market { model: Box::new(Model::Still), ..m };
    let error: Box<dyn std::error::Error + Send + Sync> = Box::new(pricer.run(&still, run).unwrap_err());
    assert!(error.to_string().contains("model"), "{error}");
    Ok(())
}

#[test]
fn several_outputs_jumps_and_the_library() -> Result<(), aad::Error> {
    let (m, run) = (market(), Run::paths(4_096).antithetic());
    let [digital, _] = Pricer::new(digital_and_halvings::PAYOFF, &m)?.run(&m, run.clone())?;
    assert!(digital.jumps()[0].file.ends_with("interface.rs") && digital.jumps()[0].line > 0);

    let smooth = Pricer::builder(digital_and_halvings::PAYOFF).smooth_jumps().build(&m)?;
    let (each, total) = smooth.run_weighted(&m, &[2.0, 0.0], run)?;
    assert!(each[0].mean == digital.value.mean && total.greeks.spot.mean > 2.0);

    let risks: Vec<Risk<Market>> = Pricer::new(library::PAYOFF, &m)?.run(&m, Run::paths(1))?;
    assert_eq!(risks.iter().map(|risk| risk.value.mean).collect::<Vec<_>>(), [2.5, 0.0, 2.0, norm_pdf(0.0)]);
    Ok(())
}

#[custom_op]
fn softclamp(x: f64, #[attr(default = 0.05, check = width > 0.0)] width: f64) -> f64 {
    ramp(x + 1.0, width) - ramp(x - 1.0, width) - 1.0
}

#[custom_op(pullback = straight_through)]
fn quantise(x: f64) -> f64 {
    x.round()
}

#[differentiable]
fn straight_through(_x: f64, _output: f64, seed: f64) -> (f64,) {
    (seed,)
}

#[custom_op(native, cuda = "1 / tan(x)", pushforward = cot_pushforward, batch = cot_batch)]
fn cot(x: f64) -> f64 {
    libm::tan(x).recip()
}

#[differentiable]
fn cot_pushforward(x: f64, tangent: f64) -> (f64, f64) {
    let y = cot(x);
    (y, -(1.0 + y * y) * tangent)
}

fn cot_batch(x: Batch<f64>, out: &mut [f64]) {
    match x {
        Batch::Same(x) => out.fill(cot(x)),
        Batch::PerPath(xs) => out.iter_mut().zip(xs).for_each(|(y, &x)| *y = cot(x)),
    }
}

#[payoff]
fn with_ops(m: &Market, rng: &mut Rng) -> f64 {
    let x = m.spot * rng.normal();
    quantise(x) + cot(x) + m.op.apply(x)
}

#[test]
fn custom_ops_and_the_registry() -> Result<(), aad::Error> {
    let (y, (dx,)) = softclamp::adjoint(1.0, 0.05, 1.0);
    assert!((y - softclamp(1.0, 0.05)).abs() < 1e-15 && (dx - 0.5).abs() < 1e-15);
    assert_eq!(aad::registry::unary("softclamp")?.apply(1.0), softclamp(1.0, 0.05));

    aad::registry::register_unary("house_kink", |x: aad::Real| x.max(0.0) * x)?;
    aad::registry::register_unary("inside", |x: aad::Real| (x.gt(0.0) & x.lt(2.0)).select(x, 0.0))?;
    assert_eq!(aad::registry::unary("inside")?.apply(3.0), 0.0);
    let m = Market { op: aad::registry::unary("house_kink")?, ..market() };
    let risk = Pricer::new(with_ops::PAYOFF, &m)?.run(&m, crate::on_draws(&[1.0]))?;
    assert!((risk.greeks.spot.mean - (2.0 - cot(1.0).powi(2))).abs() < 1e-14, "{risk}");
    Ok(())
}
