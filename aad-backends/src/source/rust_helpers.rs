//! The functions that printed Rust may call. Only those that it does call are added to it.

use super::language::Language;
use super::text::Text;
use super::wichura;

/// Each helper's name and definition. A helper comes before the helpers that it calls.
const HELPERS: &[(&str, &str)] = &[
    (
        "chain",
        "// The chain rule's product: a zero seed contributes nothing, whatever the partial holds.
fn chain(seed: f64, partial: f64) -> f64 {
    if seed == 0.0 { 0.0 } else { seed * partial }
}",
    ),
    ("larger", "fn larger(a: f64, b: f64) -> f64 {\n    if a > b || b.is_nan() { a } else { b }\n}"),
    ("smaller", "fn smaller(a: f64, b: f64) -> f64 {\n    if a < b || b.is_nan() { a } else { b }\n}"),
    ("at_least", "fn at_least(x: f64, low: f64) -> f64 {\n    if x < low { low } else { x }\n}"),
    ("at_most", "fn at_most(x: f64, high: f64) -> f64 {\n    if x > high { high } else { x }\n}"),
    (
        "within",
        "// An arm that is not taken still runs, so any index must stay in its table.
fn within(index: i64, len: usize) -> usize {
    (index as u64).min(len as u64 - 1) as usize
}",
    ),
    (
        "shift_left",
        "fn shift_left(a: i64, n: i64) -> i64 {\n    if (0..64).contains(&n) { a << n } else { 0 }\n}",
    ),
    (
        "shift_right",
        "fn shift_right(a: i64, n: i64) -> i64 {\n    if (0..64).contains(&n) { (a as u64 >> n) as i64 } else { 0 }\n}",
    ),
    (
        "norm_pdf",
        "// `exp` magnifies the rounding of the square, so that is put back.
fn norm_pdf(x: f64) -> f64 {
    let x = x.clamp(-40.0, 40.0);
    let density = 0.3989422804014327 * (-0.5 * (x * x)).exp();
    density - density * (0.5 * x.mul_add(x, -(x * x)))
}",
    ),
    (
        "norm_cdf",
        "// The tail magnifies the rounding of x / sqrt(2), so that is put back.
fn norm_cdf(x: f64) -> f64 {
    use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
    let x = -x.clamp(-40.0, 40.0);
    let t = x * FRAC_1_SQRT_2;
    let rounding = x.mul_add(FRAC_1_SQRT_2, -t) - x * 4.833646656726457e-17;
    0.5 * (erfc(t) - rounding * FRAC_2_SQRT_PI * (-t * t).exp())
}",
    ),
    (
        "inv_norm_cdf",
        "fn inv_norm_cdf(p: f64) -> f64 {
    let polynomial = |terms: &[f64; 8], x: f64| terms.iter().rfold(0.0, |sum, term| sum * x + term);
    let ratio = |above, below, x| polynomial(above, x) / polynomial(below, x);
    let q = p - 0.5;
    if q.abs() <= CENTRE_EDGE {
        return q * ratio(&CENTRE_ABOVE, &CENTRE_BELOW, CENTRE_EDGE_SQUARED - q * q);
    }
    let depth = (-p.min(1.0 - p).ln()).sqrt();
    let size = match depth {
        f64::INFINITY => depth,
        ..=FAR_TAIL_ORIGIN => ratio(&TAIL_ABOVE, &TAIL_BELOW, depth - TAIL_ORIGIN),
        _ => ratio(&FAR_TAIL_ABOVE, &FAR_TAIL_BELOW, depth - FAR_TAIL_ORIGIN),
    };
    size.copysign(q)
}",
    ),
    (
        "erf",
        "// From the C library that std links.\nunsafe extern \"C\" {\n    safe fn erf(x: f64) -> f64;\n}",
    ),
    (
        "erfc",
        "// From the C library that std links.\nunsafe extern \"C\" {\n    safe fn erfc(x: f64) -> f64;\n}",
    ),
];

pub(super) fn append(source: &mut String) {
    let mut definitions = Vec::new();
    for &(name, definition) in HELPERS {
        let call = format!(" {name}(");
        if source.contains(&call)
            || definitions.iter().any(|other: &&str| other.contains(&format!("({name}(")))
        {
            definitions.push(definition);
        }
    }
    source.push_str(&definitions.join("\n\n"));
    source.push('\n');
    if source.contains("CENTRE_EDGE") {
        let mut text = Text::default();
        text.blank();
        wichura::print(&mut text, Language::Rust);
        source.push_str(&text.finish());
    }
}
