//! The expanded functions against std and libm, over their whole ranges.

use aad_backends::{Backend, Target};
use aad_core::ir::{Algebra, Prim, Scalar};

use crate::harness::{Dice, graph_of, outputs, ulps};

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
        _ => 0,
    }
}

fn check(prim: Prim, mut operands: impl FnMut(&mut Dice) -> Vec<f64>) {
    let mut dice = Dice::new(prim as u64);
    let paths: Vec<Vec<f64>> = (0..20_000).map(|_| operands(&mut dice)).collect();
    let graph = graph_of(paths[0].len(), |ir, draws| vec![ir.apply(prim, draws)]);
    for target in Target::all() {
        for (got, path) in outputs(target, &graph, &[], &paths).iter().zip(&paths) {
            let want = prim.eval(std::array::from_fn(|k| path.get(k).map_or(0, |x| x.to_word())));
            let distance = ulps(f64::from_word(got[0]), f64::from_word(want));
            assert!(
                distance <= bound(target.backend(), prim),
                "{target:?}: {prim:?} on {path:?} is {distance} ulp off"
            );
        }
    }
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
