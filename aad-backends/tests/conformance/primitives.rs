//! Every primitive on awkward operands, each operand in turn varying by path, an input, and a constant.

use aad_backends::{Backend, Prologue, Target};
use aad_core::ir::{Algebra, Builder, Graph, Numbers, Prim, Scalar, Type, ValueId, Word};
use aad_core::pipeline::Plan;

use crate::accuracy::bound;
use crate::harness::{cpu_targets, opaque_draw, outputs, reference, ulps};

fn awkward(ty: Type) -> Vec<Word> {
    const UP_TO_ONE: [f64; 8] = [0.0, 5e-324, 1e-310, 1e-20, 0.3, 0.49999999999999994, 0.5, 1.0];
    const ABOVE_ONE: [f64; 9] = [1.5, 2.0, 2.5, 3.0, 709.5, 745.0, 4503599627370497.0, 9.3e18, 1e300];
    const INTEGERS: [i64; 11] = [0, 1, -1, 7, -13, 63, 64, 1 << 32, (1 << 53) + 1, i64::MAX, i64::MIN];
    let sizes = UP_TO_ONE.into_iter().chain(ABOVE_ONE).chain([f64::INFINITY, f64::NAN]);
    match ty {
        Type::Real => sizes.flat_map(|size| [size.to_word(), (-size).to_word()]).collect(),
        Type::Int => INTEGERS.map(Scalar::to_word).to_vec(),
        Type::Mask => [true, false].map(Scalar::to_word).to_vec(),
    }
}

/// A value of any type that varies by path: the bits of a draw.
fn varying(ir: &mut Builder, ty: Type, slot: usize) -> ValueId {
    let draw = opaque_draw(ir, slot as u32);
    let bits = ir.apply(Prim::ToBits, &[draw]);
    match ty {
        Type::Real => draw,
        Type::Int => bits,
        Type::Mask => ir.with_int(Prim::IntLt, bits, 0),
    }
}

/// The primitive with every operand varying, and with each one fixed at each awkward value.
fn graph_and_inputs(prim: Prim, types: &[Type]) -> (Graph, Vec<Word>) {
    let (mut ir, mut inputs) = (Builder::default(), Vec::new());
    let operands: Vec<ValueId> =
        types.iter().enumerate().map(|(slot, &ty)| varying(&mut ir, ty, slot)).collect();
    let mut cases = vec![operands.clone()];
    for (position, &ty) in types.iter().enumerate().filter(|_| types.len() > 1) {
        for (k, bits) in awkward(ty).into_iter().enumerate() {
            let mut case = operands.clone();
            case[position] = if k % 3 == 2 {
                inputs.push(bits);
                ir.new_input(ty)
            } else {
                ir.constant(ty, bits)
            };
            cases.push(case);
        }
    }
    for case in cases {
        let result = ir.apply(prim, &case);
        ir.new_output(result);
    }
    (ir.finish(), inputs)
}

/// Every pair of awkward values for the first two operands, with the third cycling.
fn paths_of(types: &[Type]) -> Vec<Vec<f64>> {
    let values: Vec<Vec<Word>> = types.iter().map(|&ty| awkward(ty)).collect();
    let count = values.iter().take(2).map(Vec::len).product();
    let path = |k: usize| {
        let choices = [k, k / values[0].len(), k / 3];
        values
            .iter()
            .zip(choices)
            .map(|(values, choice)| f64::from_bits(values[choice % values.len()]))
            .collect()
    };
    (0..count).map(path).collect()
}

fn agrees(backend: Backend, prim: Prim, ty: Type, got: Word, want: Word) -> bool {
    let (x, y) = (f64::from_word(got), f64::from_word(want));
    match ty {
        // The sign of a zero `chain` is not defined, and may change between back ends.
        Type::Real if prim == Prim::Chain && y == 0.0 => x == 0.0,
        Type::Real if y == 0.0 || y.is_infinite() => {
            got == want || (bound(backend, prim) > 0 && x.abs() == 5e-324)
        }
        Type::Real => ulps(x, y) <= bound(backend, prim),
        Type::Int | Type::Mask => got == want,
    }
}

#[test]
fn every_primitive_agrees_with_std_on_awkward_operands() {
    let signatures = Prim::ALL.iter().flat_map(|&prim| {
        let choices: &[Type] =
            if prim.result().is_some() { &[Type::Real] } else { &[Type::Real, Type::Int, Type::Mask] };
        choices.iter().map(move |&any| (prim, any))
    });
    for (prim, any) in signatures {
        let types: Vec<Type> = prim.operands().iter().map(|ty| ty.unwrap_or(any)).collect();
        let ((graph, inputs), paths) = (graph_and_inputs(prim, &types), paths_of(&types));
        // Divisions of integers run std's own code on every back end, so a sample of their many pairs will do.
        let paths =
            if aad_core::math::is_inline(prim) { paths } else { paths.into_iter().take(80).collect() };
        let wanted: Vec<Vec<Word>> =
            paths.iter().map(|path| reference(&graph, &inputs, path).outputs).collect();
        let ty = prim.result().unwrap_or(any);
        for target in Target::all() {
            for ((got, want), path) in
                outputs(target, &graph, &inputs, &paths).iter().zip(&wanted).zip(&paths)
            {
                if let Some(case) =
                    (0..got.len()).find(|&k| !agrees(target.backend(), prim, ty, got[k], want[k]))
                {
                    let (got, want) = (ty.show(got[case]), ty.show(want[case]));
                    panic!("{target:?}: {prim:?} on {path:?}, case {case}, gives {got} for {want}");
                }
            }
        }
    }
}

#[test]
fn folding_keeps_every_result() {
    for &prim in Prim::ALL.iter().filter(|prim| prim.operands().len() == 2) {
        let types: Vec<Type> = prim.operands().iter().map(|ty| ty.unwrap()).collect();
        for (position, bits) in
            (0..2).flat_map(|position| awkward(types[position]).into_iter().map(move |bits| (position, bits)))
        {
            let mut ir = Builder::default();
            let mut operands = [ir.new_input(types[1 - position]); 2];
            operands[position] = ir.constant(types[position], bits);
            let result = ir.apply(prim, &operands);
            ir.new_output(result);
            let graph = ir.finish();
            for other in awkward(types[1 - position]) {
                let mut operands = [other; 3];
                operands[position] = bits;
                let (got, want) = (reference(&graph, &[other], &[]).outputs[0], prim.eval(operands));
                assert!(
                    agrees(Backend::Interpreter, prim, prim.result().unwrap(), got, want),
                    "{prim:?} on {operands:x?}"
                );
            }
        }
    }
}

#[test]
fn a_lookup_stays_in_its_table_whatever_the_index() {
    for len in [2, 8, 9, 16, 17, 32, 33, 100] {
        let mut ir = Builder::default();
        let entries: Vec<ValueId> = (0..len).map(|_| ir.new_input(Type::Real)).collect();
        let index = varying(&mut ir, Type::Int, 0);
        let entry = ir.gather(len, index, |_, k| entries[k]);
        ir.new_output(entry);
        let graph = ir.finish();
        let inputs: Vec<Word> = (0..len).map(|k| (k as f64).to_word()).collect();
        let indices: Vec<Word> = (0..len as Word + 2).chain(awkward(Type::Int)).collect();
        let paths: Vec<Vec<f64>> = indices.iter().map(|&index| vec![f64::from_bits(index)]).collect();
        let wanted: Vec<Vec<Word>> =
            indices.iter().map(|&index| vec![inputs[index.min(len as Word - 1) as usize]]).collect();
        for target in Target::all() {
            assert_eq!(outputs(target, &graph, &inputs, &paths), wanted, "{target:?}, {len} entries");
        }
    }
}

#[test]
fn draw_free_code_has_the_bits_of_std_on_awkward_operands() {
    for &prim in Prim::ALL {
        let types: Vec<Type> = prim.operands().iter().map(|ty| ty.unwrap_or(Type::Real)).collect();
        let mut ir = Builder::default();
        let operands: Vec<ValueId> = types.iter().map(|&ty| ir.new_input(ty)).collect();
        let result = ir.apply(prim, &operands);
        ir.new_output(result);
        let (ty, plan) = (ir.graph().ty(result), Plan::sharing(&ir.finish().into(), 0, usize::MAX).unwrap());
        let cases = types.iter().fold(vec![Vec::new()], |cases, &ty| {
            let longer = |case: &Vec<Word>| {
                Vec::from_iter(awkward(ty).into_iter().map(|bits| [&case[..], &[bits]].concat()))
            };
            cases.iter().flat_map(longer).collect()
        });
        for prologue in cpu_targets().into_iter().map(|target| Prologue::new(&plan, target)) {
            for case in &cases {
                let (got, want) = (prologue.at(case).unwrap().output(0), Numbers.apply(prim, case));
                let are_nan =
                    ty == Type::Real && [got, want].iter().all(|&word| f64::from_word(word).is_nan());
                assert!(got == want || are_nan, "{prim:?} of {case:x?} is {got:x}, not {want:x}");
            }
        }
    }
}
