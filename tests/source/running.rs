//! The printed Rust against the reference answers and against the interpreter.

use aad::math::{erf, erfc, interpolate, inv_norm_cdf, norm_cdf, norm_pdf, sigmoid};
use aad::prelude::*;

use crate::{reference, rustc};

/// Prints the means over paths of a module whose file holds its inputs and then its draws.
const AVERAGE: &str = r#"
fn average<const N: usize, const D: usize>(file: &str, path: fn(&[f64; N], &[f64; D]) -> (f64, Vec<f64>)) {
    let numbers: Vec<f64> = std::fs::read(file).unwrap().as_chunks().0.iter().map(|&b| f64::from_le_bytes(b)).collect();
    let (inputs, draws) = numbers.split_first_chunk().unwrap();
    let (paths, mut sums) = (draws.as_chunks().0, vec![0.0; 1 + N]);
    for (value, gradient) in paths.iter().map(|draws| path(inputs, draws)) {
        sums.iter_mut().zip([value].iter().chain(&gradient)).for_each(|(sum, term)| *sum += term);
    }
    sums.iter().for_each(|sum| print!("{:?} ", sum / paths.len() as f64));
    println!();
}
"#;

#[test]
fn the_workloads_match_the_reference() {
    let (mut modules, mut files, mut calls) = (Vec::new(), Vec::new(), String::new());
    let workloads: Vec<_> = reference::all().collect();
    for workload in &workloads {
        let (name, numbers) = (workload.name, workload.inputs.iter().chain(&workload.normals));
        modules.push((name, (workload.build)(Backend::Interpreter, Precision::F64).rust_source().unwrap()));
        files.push((name, numbers.flat_map(|number| number.to_le_bytes()).collect()));
        calls += &format!("average::<_, {}>({name:?}, {name}::value_and_gradient);", workload.draws_per_path);
    }
    let printed = rustc::run("workloads", &format!("{AVERAGE} fn main() {{ {calls} }}"), &modules, &files);
    assert_eq!(printed.len(), workloads.len());
    for (workload, means) in workloads.iter().zip(printed) {
        let error = workload.error(&means);
        assert!(error <= 1e-12, "{}: {error:e}", workload.name);
    }
}

#[derive(Inputs, Clone)]
struct Terms {
    level: f64,
    curve: Vec<f64>,
    #[aad(data)]
    cap: f64,
    #[aad(data)]
    count: i64,
    #[aad(data)]
    is_long: bool,
}

/// Every kind of primitive, tables of inputs and of computed values, data, a skipped draw and a panic.
#[payoff]
fn assorted(m: &Terms, rng: &mut Rng) -> [f64; 4] {
    let x = m.level * rng.normal();
    assert!(x < m.cap);
    let y = if x > 0.0 { rng.normal() } else { -0.25 };
    let u = norm_cdf(x);
    let special = erf(x) + erfc(y * x) + norm_pdf(x) + inv_norm_cdf(u * u) + sigmoid(x);
    let std = x.sin() * x.cos() + x.tan() + u.asin() - u.acos()
        + x.atan()
        + y.atan2(x)
        + x.hypot(y)
        + x.cbrt()
        + x.sinh() * x.tanh()
        + x.cosh().acosh()
        + x.asinh()
        + u.atanh()
        + x.exp2()
        + x.exp_m1()
        + u.ln_1p()
        + u.log2()
        + u.log10()
        + u.powf(x)
        + x.mul_add(y, -1.5)
        + x % 0.3
        + x.abs().copysign(y)
        + x.floor()
        + x.ceil()
        + x.round()
        + x.trunc()
        + x.round_ties_even()
        + x.clamp(-0.5, 0.5)
        + x.min(y);
    let n = (10.0 * x) as i64;
    let whole = (n * m.count - 3) / 2 + n % 3 + n.max(-2) * n.min(4) + (n & 6 | 1 ^ m.count);
    let doubled: Vec<f64> = m.curve.iter().map(|point| 2.0 * point * m.level).collect();
    let cell = (3.0 * u) as usize;
    let mut tables = m.curve[cell] * doubled[2 - cell] + interpolate(&[-1.0, 0.0, 1.0], &m.curve, x);
    for k in 0..5 {
        tables += (0.5 + k as f64) * tables.sin();
    }
    [special, std, if m.is_long != (n == 2) { whole as f64 * x } else { 0.0 }, tables]
}

#[payoff]
fn formula(m: &Terms) -> f64 {
    m.level * m.level * m.cap
}

#[test]
fn every_kind_of_operation_matches_the_interpreter() {
    let terms = Terms { level: 0.8, curve: vec![0.1, 0.4, 0.3], cap: 3.0, count: 7, is_long: true };
    let paths = [[0.3, -1.2], [-1.7, 0.4], [2.9, 0.6], [-5.0, 0.0]];
    let main = format!(
        r#"fn main() {{
            use assorted::{{DATA, INPUTS, cell, value_and_gradient}};
            assert_eq!(INPUTS, ["level", "curve[0]", "curve[1]", "curve[2]"]);
            assert_eq!(DATA, [("cap", "f64"), ("count", "i64"), ("is_long", "bool")]);
            let (inputs, data) = ({:?}, [cell(3.0), cell(7), cell(true)]);
            for (value, gradient) in {paths:?}.iter().flat_map(|draws| value_and_gradient(&inputs, &data, draws)) {{
                [value].iter().chain(&gradient).for_each(|number| print!("{{number:?}} "));
                println!();
            }}
            assert!(std::panic::catch_unwind(|| value_and_gradient(&inputs, &data, &[4.0, 0.0])).is_err());
            let data = [formula::cell(3.0), formula::cell(7), formula::cell(true)];
            assert_eq!(formula::value_and_gradient(&[2.0; 4], &data, &[]), (12.0, vec![12.0, 0.0, 0.0, 0.0]));
        }}"#,
        terms.to_vec()
    );
    let pricer = Pricer::builder(assorted::PAYOFF).backend(Backend::Interpreter).build(&terms).unwrap();
    let formula = Pricer::new(formula::PAYOFF, &terms).unwrap().rust_source().unwrap();
    let got = rustc::run(
        "assorted",
        &main,
        &[("assorted", pricer.rust_source().unwrap()), ("formula", formula)],
        &[],
    );

    let risks = paths
        .iter()
        .flat_map(|draws| pricer.run(&terms, Run::draws(&Draws::new(draws, 2).unwrap())).unwrap());
    let wanted: Vec<Vec<f64>> = risks.map(|risk| [vec![risk.value.mean], risk.gradient()].concat()).collect();
    assert_eq!(got.concat().len(), wanted.concat().len());
    for (got, want) in got.iter().zip(&wanted) {
        // The two add the same terms in different orders.
        let close = got.iter().zip(want).all(|(got, want)| (got - want).abs() <= 1e-12 * want.abs().max(1.0));
        assert!(close, "{got:?} for {want:?}");
    }
}
