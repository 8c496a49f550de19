//! Single precision: its functions, its integers, and the blocks that it hands back to double precision.

use aad_backends::engine::Failure;
use aad_backends::{Backend, Precision, Target};
use aad_core::ir::{Algebra, Prim, Scalar, Type, ValueId, Word};

use crate::accuracy::{SWEPT, any_scale, bound, whole_range};
use crate::harness::{Dice, graph_of, means, outputs, reference, run};
use crate::programs::{INPUTS, RandomGraph};

fn targets() -> impl Iterator<Item = Target> {
    Target::all().into_iter().map(|target| target.with_precision(Precision::F32))
}

/// Checks a primitive against double precision, rounded. The outputs stay finite, or the block would be run
/// again in double precision and prove nothing.
fn check(prim: Prim, paths: &[Vec<f64>]) {
    const FOR_NAN: f64 = 12345.0;
    // The sign of a zero `chain` is not defined.
    let keeps_signs = prim != Prim::Chain;
    let graph = graph_of(prim.operands().len(), |ir, draws| {
        let result = ir.apply(prim, draws);
        if prim.result() == Some(Type::Mask) {
            let (one, zero) = (ir.real(1.0), ir.real(0.0));
            return vec![ir.select(result, one, zero)];
        }
        let (is_number, for_nan) = (ir.apply(Prim::Eq, &[result, result]), ir.real(FOR_NAN));
        let number = ir.select(is_number, result, for_nan);
        let number = ir.with_real(Prim::AtLeast, number, f32::MIN.into());
        vec![ir.with_real(Prim::AtMost, number, f32::MAX.into())]
    });
    let rounded = |path: &Vec<f64>| path.iter().map(|&x| f64::from(x as f32)).collect();
    let paths: Vec<Vec<f64>> = paths.iter().map(rounded).collect();
    let rank = |x: f32| i64::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 };
    let wanted: Vec<f64> =
        paths.iter().map(|path| f64::from_word(reference(&graph, &[], path).outputs[0])).collect();
    for target in targets() {
        for ((got, &want), path) in outputs(target, &graph, &[], &paths).iter().zip(&wanted).zip(&paths) {
            let got = f64::from_word(got[0]);
            assert_eq!(got, f64::from(got as f32), "{target:?}: {prim:?} ran in double precision");
            let distance = rank(got as f32).abs_diff(rank(want as f32));
            // The reference rounds a fused sum twice.
            let allowed = bound(target.backend(), prim) + u64::from(prim == Prim::Fma);
            let has_sign = !keeps_signs || got.is_sign_negative() == want.is_sign_negative();
            assert!(
                distance <= allowed && has_sign,
                "{target:?}: {prim:?} on {path:?} gives {got} for {want}"
            );
        }
    }
}

#[test]
fn every_real_primitive_agrees_on_awkward_operands() {
    let sizes = [0.0, 1e-45, 1e-40, 0.3, 0.499_999_97, 0.5, 1.0, 2.5, 3.0, 88.5, 8_388_609.0, 3e38];
    let sizes = sizes.into_iter().chain([f64::INFINITY, f64::NAN]);
    let values: Vec<f64> = sizes.flat_map(|size| [size, -size]).collect();
    let value = |k: usize| values[k % values.len()];
    let paths: Vec<Vec<f64>> =
        (0..values.len().pow(2)).map(|k| vec![value(k), value(k / values.len()), value(k / 3)]).collect();
    let takes_reals = |prim: &&Prim| prim.operands().iter().all(|&ty| ty == Some(Type::Real));
    for &prim in Prim::ALL.iter().filter(takes_reals).filter(|prim| prim.result() != Some(Type::Int)) {
        check(prim, &paths[..if prim.operands().len() == 1 { values.len() } else { paths.len() }]);
    }
}

#[test]
fn the_expanded_functions_hold_the_same_bounds_in_ulp() {
    let mut dice = Dice::new(32);
    let mut sample =
        |operands: &dyn Fn(&mut Dice) -> Vec<f64>| (0..8000).map(|_| operands(&mut dice)).collect::<Vec<_>>();
    check(Prim::Exp, &sample(&|dice| vec![any_scale(dice, 105.0)]));
    check(Prim::Ln, &sample(&|dice| vec![any_scale(dice, 103.0).exp()]));
    check(Prim::Erfc, &sample(&|dice| vec![any_scale(dice, 11.0)]));
    check(Prim::NormCdf, &sample(&|dice| vec![any_scale(dice, 15.0)]));
    check(Prim::NormPdf, &sample(&|dice| vec![any_scale(dice, 15.0)]));
    let power = |dice: &mut Dice| {
        let base = any_scale(dice, 85.0).exp();
        vec![base, any_scale(dice, 105.0) / base.ln()]
    };
    check(Prim::Powf, &sample(&power));
}

#[test]
fn the_other_functions_hold_the_same_bounds_over_their_whole_ranges() {
    for prim in SWEPT {
        check(prim, &whole_range(prim, Precision::F32, 20_000));
    }
}

#[test]
fn integers_are_exact_whatever_their_size() {
    use Prim::*;
    let small = [0.0, 1.0, -1.0, 7.9, -13.0, 20_000.0, f64::NAN];
    let large = [5.0, 70_000.0, 536_870_912.0, -2_147_483_648.0, 4_294_967_296.0, f64::INFINITY];
    let prims = [
        IntAdd, IntSub, IntMul, IntDiv, IntRem, IntMax, IntMin, IntLt, IntEq, BitAnd, BitOr, BitXor, Shl, Shr,
    ];
    for (prim, constant) in
        prims.into_iter().flat_map(|prim| [None, Some(3), Some(i64::MAX)].map(|n| (prim, n)))
    {
        let graph = graph_of(2, |ir, draws| {
            let [a, b] = [0, 1].map(|k| ir.apply(ToInt, &[draws[k]]));
            let b = constant.map_or(b, |n| ir.int(n));
            vec![ir.apply(prim, &[a, b])]
        });
        // Large values run one path at a time, so that none is hidden by another's overflow.
        let pairs = |values: &[f64]| -> Vec<Vec<f64>> {
            values.iter().flat_map(|&a| values.iter().map(move |&b| vec![a, b])).collect()
        };
        let mut runs = vec![pairs(&small)];
        runs.extend(large.map(|size| vec![vec![size, size]]));
        for (target, paths) in targets().flat_map(|target| runs.iter().map(move |paths| (target, paths))) {
            let wanted: Vec<Vec<Word>> =
                paths.iter().map(|path| reference(&graph, &[], path).outputs).collect();
            assert_eq!(outputs(target, &graph, &[], paths), wanted, "{target:?}: {prim:?}, {constant:?}");
        }
    }
}

#[test]
fn a_large_integer_input_stays_exact() {
    let graph = graph_of(1, |ir, draws| {
        let (input, whole) = (ir.new_input(Type::Int), ir.apply(Prim::ToInt, draws));
        vec![ir.apply(Prim::IntMax, &[input, whole])]
    });
    for (target, input) in targets().flat_map(|target| [9, 1 << 40].map(|input| (target, input))) {
        assert_eq!(outputs(target, &graph, &[input], &[vec![2.0]]), [[input]], "{target:?}");
    }
}

#[test]
fn a_lookup_finds_every_entry() {
    for len in [2, 16, 17, 32, 33] {
        let graph = graph_of(1, |ir, draws| {
            let entries: Vec<ValueId> = (0..len).map(|_| ir.new_input(Type::Real)).collect();
            let index = ir.apply(Prim::ToInt, draws);
            vec![ir.gather(len, index, |_, k| entries[k])]
        });
        let inputs: Vec<Word> = (0..len).map(|k| (k as f64 + 0.1).to_word()).collect();
        let paths: Vec<Vec<f64>> = (-1..len as i32 + 2).map(|index| vec![index.into()]).collect();
        let entry =
            |path: &Vec<f64>| f64::from(f64::from_word(reference(&graph, &inputs, path).outputs[0]) as f32);
        let wanted: Vec<Vec<Word>> = paths.iter().map(|path| vec![entry(path).to_word()]).collect();
        for target in targets() {
            assert_eq!(outputs(target, &graph, &inputs, &paths), wanted, "{target:?}, {len} entries");
        }
    }
}

#[test]
fn random_graphs_match_double_precision() {
    for seed in 0..24 {
        let (graph, mut dice) = (RandomGraph::graph(seed), Dice::new(!seed));
        let (inputs, paths) = (dice.reals(INPUTS), dice.paths(&graph, [1, 17, 150][seed as usize % 3]));
        let wanted = run(Target::new(Backend::Simd).unwrap(), &graph, &inputs, &paths).unwrap();
        for target in targets() {
            for (got, want) in run(target, &graph, &inputs, &paths).unwrap().iter().zip(&wanted) {
                let (got, want) = (means(got), means(want));
                // A few hundred roundings of 6e-8, on numbers near 1.
                let close =
                    got.iter().zip(&want).all(|(got, want)| (got - want).abs() <= 2e-5 * want.abs().max(1.0));
                assert!(close, "{target:?}, seed {seed}: {got:?} for {want:?}");
            }
        }
    }
}

#[test]
fn what_overflows_only_in_single_precision_is_no_error() {
    let of_product = |prim| {
        graph_of(1, |ir, draws| {
            let input = ir.new_input(Type::Real);
            let product = ir.mul(input, draws[0]);
            vec![ir.apply(prim, &[product])]
        })
    };
    for target in targets() {
        let value = means(&run(target, &of_product(Prim::Exp), &[1.0], &[vec![100.0]]).unwrap()[0]);
        assert!((value[1] / (100.0 * 100.0_f64.exp()) - 1.0).abs() < 1e-14, "{target:?}: {value:?}");
        let slope = means(&run(target, &of_product(Prim::Ln), &[1e-40], &[vec![2.0]]).unwrap()[0])[1];
        assert!((slope / 1e40 - 1.0).abs() < 1e-14, "{target:?}: {slope}");
        let failure = run(target, &of_product(Prim::Ln), &[1.0], &[vec![1.0], vec![-1.0]]).unwrap_err();
        assert!(matches!(failure, Failure::Paths(_, Some(1))), "{target:?}: {failure:?}");
    }
}
