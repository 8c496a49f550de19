//! The expanded functions over their whole ranges, against std or, where that is too coarse, a better reference.

use std::f64::consts::FRAC_PI_2;

use aad_backends::{Backend, Precision, Target};
use aad_core::ir::{Algebra, Prim, Scalar};

use crate::harness::{Dice, cpu_targets, graph_of, outputs, ulps};
use crate::precise;

/// How many `f64`s a back end's result may be from the scalar function's, which has an error of its own.
pub fn bound(backend: Backend, prim: Prim) -> u64 {
    use Prim::*;
    match prim {
        // CUDA has a math library of its own, with errors of a few ulp.
        Exp | Ln if backend == Backend::Cuda => 3,
        Exp2 | ExpM1 | Ln1p | Log2 | Log10 | Powf | Cbrt | Hypot | Sin | Cos | Tan | Asin | Acos | Atan
        | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Erf | Erfc | NormPdf | NormCdf
        | InvNormCdf
            if backend == Backend::Cuda =>
        {
            6
        }
        Exp | Ln | Powf => 2,
        NormPdf | Sigmoid | Softplus => 4,
        Erfc | NormCdf => 6,
        // The interpreter calls the scalar functions themselves.
        _ if backend == Backend::Interpreter => 0,
        InvNormCdf => 4,
        _ if prim.is_transcendental() => 2,
        _ => 0,
    }
}

fn check(prim: Prim, mut operands: impl FnMut(&mut Dice) -> Vec<f64>) {
    let mut dice = Dice::new(prim as u64);
    check_paths(prim, &Vec::from_iter((0..20_000).map(|_| operands(&mut dice))));
}

fn check_paths(prim: Prim, paths: &[Vec<f64>]) {
    let graph = graph_of(paths[0].len(), |ir, draws| vec![ir.apply(prim, draws)]);
    let scalar = |path: &Vec<f64>| {
        f64::from_word(prim.eval(std::array::from_fn(|k| path.get(k).map_or(0, |x| x.to_word()))))
    };
    let scalars: Vec<f64> = paths.iter().map(scalar).collect();
    let best: Vec<f64> = paths
        .iter()
        .zip(&scalars)
        .map(|(path, &scalar)| precise::value(prim, path[0]).unwrap_or(scalar))
        .collect();
    for target in Target::all() {
        let wanted = if target.backend() == Backend::Interpreter { &scalars } else { &best };
        for ((got, &want), path) in outputs(target, &graph, &[], paths).iter().zip(wanted).zip(paths) {
            let got = f64::from_word(got[0]);
            let is_close = ulps(got, want) <= bound(target.backend(), prim);
            assert!(
                is_close && same_kind(got, want),
                "{target:?}: {prim:?} on {path:?} gives {got:e} for {want:e}"
            );
        }
    }
}

/// Whether two results agree in what no rounding excuses: a NaN, an overflow and the sign, even of a zero.
fn same_kind(a: f64, b: f64) -> bool {
    let kind = |x: f64| (!x.is_nan()).then_some((x.is_infinite(), x.is_sign_negative()));
    kind(a) == kind(b)
}

/// The primitives that are swept with [`whole_range`]. The others need operands of their own.
pub const SWEPT: [Prim; 23] = {
    use Prim::*;
    [
        Exp2, ExpM1, Ln1p, Log2, Log10, Cbrt, Hypot, Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh,
        Tanh, Asinh, Acosh, Atanh, Erf, InvNormCdf, Rem,
    ]
};

/// Operands for a primitive: every edge or pair of edges, and then `count` random ones.
pub fn whole_range(prim: Prim, precision: Precision, count: usize) -> Vec<Vec<f64>> {
    let (edges, mut dice) = (edges(precision), Dice::new(prim as u64));
    if prim.operands().len() == 1 {
        return edges
            .into_iter()
            .chain((0..count).map(|_| any_real(&mut dice, precision)))
            .map(|x| vec![x])
            .collect();
    }
    let random = (0..count).map(|_| {
        let (b, other) = (any_real(&mut dice, precision), any_real(&mut dice, precision));
        // Unrelated operands would seldom be alike in size, or be multiples of each other.
        vec![dice.pick(&[other, b * other, b * (other * 100.0).round()]), b]
    });
    edges.iter().flat_map(|&a| edges.iter().map(move |&b| vec![a, b])).chain(random).collect()
}

/// The special values, and the points at which a function overflows, underflows or changes its method, each with its
/// two neighbours and in both signs.
fn edges(precision: Precision) -> Vec<f64> {
    let shared = [0.0, 0.5, 0.625, 1.0, 2.0, 4.0, 6.0, f64::INFINITY, f64::NAN];
    let sizes: Vec<f64> = if precision == Precision::F32 {
        let own =
            [f32::MIN_POSITIVE, 88.722_84, 89.415_985, 128.0, 149.0, 4096.0, 33_554_432.0, f32::MAX / 2.0];
        let sizes = shared.map(|x| x as f32).into_iter().chain(own);
        sizes.flat_map(|x| [x.next_down(), x, x.next_up()]).map(f64::from).collect()
    } else {
        let [exp_limit, cosh_limit] = [709.782_712_893_384, 710.475_860_073_943_9];
        let own = [
            f64::MIN_POSITIVE,
            exp_limit,
            cosh_limit,
            1024.0,
            1074.0,
            1_048_576.0,
            2_f64.powi(54),
            f64::MAX / 2.0,
        ];
        shared.into_iter().chain(own).flat_map(|x| [x.next_down(), x, x.next_up()]).collect()
    };
    sizes.into_iter().flat_map(|size| [size, -size]).collect()
}

/// A number of either sign: of any exponent, of an everyday size, near 1, or near a multiple of `pi / 2`.
fn any_real(dice: &mut Dice, precision: Precision) -> f64 {
    let (least, greatest, digits) =
        if precision == Precision::F32 { (-149.0, 128.0, 24.0) } else { (-1074.0, 1024.0, 53.0) };
    let size = match dice.below(8) {
        0 | 1 => dice.between(least, greatest).exp2(),
        2 => dice.between(-digits, digits).exp2(),
        3 => 1.0 + dice.pick(&[-1.0, 1.0]) * dice.between(-digits, 0.0).exp2(),
        4 => dice.between(0.0, 21.0).exp2().round() * FRAC_PI_2,
        _ => dice.between(0.0, 1.0) * dice.pick(&[1.0, 1.0, 4.0, 40.0, -least]),
    };
    size * dice.pick(&[-1.0, 1.0])
}

/// A random number up to `reach` in size, with every scale down to 1e-9 of it well covered.
pub fn any_scale(dice: &mut Dice, reach: f64) -> f64 {
    dice.between(-reach, reach) * dice.pick(&[1.0, 1.0, 0.1, 0.01, 1e-3, 1e-9])
}

#[test]
fn exp_holds_its_bound() {
    check(Prim::Exp, |dice| vec![any_scale(dice, 750.0)]);
}

#[test]
fn ln_holds_its_bound() {
    check(Prim::Ln, |dice| vec![any_scale(dice, 745.0).exp()]);
}

#[test]
fn powf_holds_its_bound_for_any_size_of_result() {
    check(Prim::Powf, |dice| {
        let base = any_scale(dice, 700.0).exp();
        vec![base, any_scale(dice, 750.0) / base.ln()]
    });
    check(Prim::Powf, |dice| vec![dice.between(-3.0, 3.0), dice.between(-900.0, 900.0).round()]);
}

#[test]
fn the_normal_functions_hold_their_bounds() {
    check(Prim::Erfc, |dice| vec![any_scale(dice, 28.0)]);
    check(Prim::NormCdf, |dice| vec![any_scale(dice, 39.0)]);
    check(Prim::NormPdf, |dice| vec![any_scale(dice, 39.0)]);
}

#[test]
fn the_other_functions_hold_their_bounds_over_their_whole_ranges() {
    for prim in SWEPT {
        check_paths(prim, &whole_range(prim, Precision::F64, 20_000));
    }
}

#[test]
fn whole_powers_and_roots_are_exact() {
    let powers_of_two = (-1022..1024).map(|n| (f64::from(n), 2_f64.powi(n)));
    let cases: [(Prim, Vec<(f64, f64)>); 4] = [
        (Prim::Exp2, powers_of_two.clone().collect()),
        (Prim::Log2, powers_of_two.map(|(n, power)| (power, n)).collect()),
        (Prim::Log10, (-300..=300).map(|n| (format!("1e{n}").parse().unwrap(), f64::from(n))).collect()),
        (Prim::Cbrt, (-1000..1000).map(|n| (f64::from(n * n * n), f64::from(n))).collect()),
    ];
    for (prim, pairs) in cases {
        let graph = graph_of(1, |ir, draws| vec![ir.apply(prim, draws)]);
        let paths: Vec<Vec<f64>> = pairs.iter().map(|&(x, _)| vec![x]).collect();
        for target in cpu_targets() {
            for (got, (x, want)) in outputs(target, &graph, &[], &paths).iter().zip(&pairs) {
                assert_eq!(f64::from_word(got[0]), *want, "{target:?}: {prim:?} of {x:e}");
            }
        }
    }
}

/// A huge angle calls Rust from the middle of a template. Many values are live across that call, in every register.
#[test]
fn a_huge_angle_changes_neither_its_neighbours_nor_other_values() {
    let graph = graph_of(2, |ir, draws| {
        let others: Vec<_> =
            (1..20).map(|k| ir.with_real(Prim::Div, draws[1], f64::from(2 * k + 1))).collect();
        let masks: Vec<_> = others.iter().map(|&other| ir.with_real(Prim::Lt, other, 0.03)).collect();
        let sine = ir.apply(Prim::Sin, &draws[..1]);
        let is_sine = ir.with_real(Prim::Le, sine, 1.0);
        let kept = others.iter().zip(masks).map(|(&other, mask)| {
            let chosen = ir.and(is_sine, mask);
            ir.select(chosen, other, draws[1])
        });
        [sine].into_iter().chain(kept).collect()
    });
    let mut dice = Dice::new(1);
    let ordinary: Vec<Vec<f64>> = (0..500).map(|_| dice.reals(2)).collect();
    let mut mixed = ordinary.clone();
    mixed.iter_mut().step_by(7).for_each(|path| path[0] *= 1e30);
    for target in cpu_targets().into_iter().flat_map(|target| [target, target.with_precision(Precision::F32)])
    {
        let [before, after] = [&ordinary, &mixed].map(|paths| outputs(target, &graph, &[], paths));
        for (path, (before, after)) in before.iter().zip(&after).enumerate() {
            let first = usize::from(path % 7 == 0);
            assert_eq!(before[first..], after[first..], "{target:?}, path {path}");
        }
    }
}
