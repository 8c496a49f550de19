//! An op's declared interface, as it is seen by name.

use std::ops::Add;

use aad::ops::{Shape, Value};
use aad::prelude::*;
use aad::registry;

use crate::{Point, assert_fails, assert_risk, at};

#[custom_op(types(f32, f64, i32, i64))]
fn add_one<T: Add<Output = T>>(input: T, #[attr(default = 1)] increment_by: T) -> T {
    input + increment_by
}

#[payoff]
fn incremented(m: &Point, rng: &mut Rng) -> f64 {
    let x = m.x * rng.normal();
    add_one(x, m.y) * add_one(x as i32, 2) as f64
}

#[test]
fn a_generic_op_computes_on_each_of_its_types() {
    assert_eq!((add_one(1_i32, 1), add_one(1_i64 << 60, 1), add_one(0.5_f32, 1.0)), (2, (1 << 60) + 1, 1.5));
    assert_eq!(
        (add_one::adjoint(0.5_f32, 1.0, 3.0), add_one::adjoint(0.5, 1.0, 3.0)),
        ((1.5, (3.0,)), (1.5, (3.0,)))
    );
    assert_risk(incremented::PAYOFF, &at(1.5, 4.0), 16.5, [3.0, 3.0]);

    let op = registry::op("add_one").unwrap();
    let call = |op: &registry::Op, input: Value| op.call(&[input]).map(|mut outputs| outputs.remove(0));
    assert_eq!(call(&op, [5, 4, 3].into()).unwrap(), [6, 5, 4].into());
    assert_eq!(call(&op, (1_i64 << 60).into()).unwrap(), ((1_i64 << 60) + 1).into());
    assert_eq!(call(&op.with("increment_by", 10).unwrap(), 0.5_f32.into()).unwrap(), 10.5_f32.into());
    assert_fails(
        call(&op.with("increment_by", 0.5).unwrap(), 1.into()),
        &["`increment_by`", "must be `i32`", "0.5"],
    );
    assert_fails(call(&op, 1_u8.into()), &["`input` of `add_one`", "holds `u8`", "input: i64"]);
}

#[custom_op(outputs(mean, spread))]
fn summary(
    weights: [f64; 2],
    level: f64,
    #[attr(default = 2, check = (1..4).contains(&power))] power: i32,
    #[attr] is_signed: bool,
) -> (f64, [f64; 2]) {
    let spread = (weights[0] - weights[1]).powi(power);
    (level * (weights[0] + weights[1]), [spread, if is_signed { -spread } else { spread }])
}

#[test]
fn the_signature_prints_names_types_defaults_and_checks() {
    let printed = "summary(weights: [f64; 2], level: f64; power: i32 = 2, is_signed: bool) \
                   -> (mean: f64, spread: [f64; 2]) where (1..4).contains(&power)";
    assert_eq!(registry::op("summary").unwrap().to_string(), printed);
    let op = registry::op("add_one").unwrap();
    assert_eq!(
        op.signatures().map(|signature| signature.inputs[0].element.name()).collect::<Vec<_>>(),
        ["f64", "f32", "i64", "i32"]
    );
}

#[test]
fn a_call_by_name_checks_everything_and_names_what_is_wrong() {
    let unset = registry::op("summary").unwrap();
    let op = unset.with("is_signed", true).unwrap();
    let inputs = [[3.0, 1.0].into(), 2.0.into()];
    assert_eq!(op.call(&inputs).unwrap(), [8.0.into(), [4.0, -4.0].into()]);
    assert_eq!(op.with("power", 3_usize).unwrap().call(&inputs).unwrap()[1], [8.0, -8.0].into());
    assert_eq!(unset.infer_shapes(&[&[2], &[]]).unwrap(), [vec![], vec![2]]);

    assert_fails(unset.call(&inputs), &["`is_signed`", "no default"]);
    assert_fails(op.call(&inputs[..1]), &["takes 2 inputs", "given 1"]);
    assert_fails(op.call(&[1.0.into(), 2.0.into()]), &["`weights`", "must have rank 1", "has rank 0"]);
    assert_fails(op.call(&[[1.0; 3].into(), 2.0.into()]), &["`weights`", "`[f64; 2]`", "[3]"]);
    assert_fails(op.call(&[[1.0; 2].into(), 2.into()]), &["`level`", "must hold `f64`", "holds `i32`"]);
    assert_fails(op.with("powr", 1), &["no attribute `powr`", "did you mean `power`"]);
    assert_fails(op.with("power", 1.5), &["`power`", "must be `i32`"]);
    assert_fails(op.with("power", u64::MAX), &["`power`", "must be `i32`"]);
    assert_fails(op.with("power", 4), &["`power`", "contains", "is 4"]);
    assert_fails(op.unary(), &["not a function from `f64`s"]);
}

#[test]
fn a_scalar_op_maps_over_any_shape() {
    let op = registry::op("smooth::gt").unwrap().with("width", 1e-3).unwrap();
    let matrix = Value::new(&[2, 1, 2], &[-9.0, 0.0, 9.0, 0.0]).unwrap();
    assert_eq!(
        op.call(&[matrix.clone(), 0.0.into()]).unwrap()[0].to_string(),
        "[[[0.0, 0.5]], [[1.0, 0.5]]]"
    );
    assert_eq!(op.infer_shapes(&[&[], &[7, 0]]).unwrap(), [[7, 0]]);
    assert_fails(op.call(&[matrix, [1.0, 2.0].into()]), &["`b`", "[2, 1, 2]", "[2]"]);
    assert_fails(Value::new(&[3], &[1.0]), &["1 scalars", "[3]"]);
}

#[custom_op(shape = differences_shape)]
fn differences(xs: &[f64], #[attr(default = 1)] lag: usize) -> Vec<f64> {
    assert!(xs[0] < 100.0, "shapes are inferred without running the op");
    xs.iter().zip(&xs[lag..]).map(|(a, b)| b - a).collect()
}

fn differences_shape(xs: Shape<'_>, lag: usize) -> Result<Vec<usize>, String> {
    let [len] = xs.dims()?;
    len.checked_sub(lag).map(|len| vec![len]).ok_or_else(|| format!("{len} values have no lag {lag}"))
}

#[test]
fn a_shape_function_infers_without_running() {
    let op = registry::op("differences").unwrap();
    assert_eq!(op.with("lag", 3).unwrap().infer_shapes(&[&[1_000_000_000]]).unwrap(), [[999_999_997]]);
    assert_eq!(op.call(&[vec![1.0, 4.0, 9.0].into()]).unwrap(), [[3.0, 5.0].into()]);
    assert_fails(op.infer_shapes(&[&[2, 2]]), &["`xs`", "must have rank 1"]);
    assert_fails(op.with("lag", 3).unwrap().call(&[[1.0].into()]), &["1 values have no lag 3"]);
    assert_fails(op.call(&[[200.0, 1.0].into()]), &["`differences` panicked"]);
    assert_fails(registry::op("running_sums").unwrap().infer_shapes(&[&[2]]), &["shape = "]);
}

#[cfg(feature = "ndarray")]
mod arrays {
    use ndarray::{ArrayD, Axis, array};

    use super::*;

    #[custom_op(native, shape = row_sums_shape)]
    fn row_sums(matrix: &ArrayD<f64>) -> ArrayD<f64> {
        matrix.sum_axis(Axis(1))
    }

    fn row_sums_shape(matrix: Shape<'_>) -> Result<Vec<usize>, String> {
        let [rows, _] = matrix.dims()?;
        Ok(vec![rows])
    }

    #[test]
    fn an_op_on_arrays_of_dynamic_rank_can_demand_one() {
        let op = registry::op("row_sums").unwrap();
        let sums = op.call(&[array![[1.0, 2.0], [3.0, 4.0]].t().into()]).unwrap();
        assert_eq!(sums[0].to_array::<f64>().unwrap(), array![4.0, 6.0].into_dyn());
        assert_eq!(op.infer_shapes(&[&[5, 9]]).unwrap(), [[5]]);
        assert_fails(op.call(&[array![1.0].into()]), &["`matrix` must have rank 2", "has rank 1"]);
    }

    #[test]
    fn a_scalar_op_maps_over_an_ndarray() {
        let cube = array![[[-1.0, 2.0]], [[3.0, -4.0]]];
        assert_eq!(registry::unary("relu").unwrap().map(&cube), array![[[0.0, 2.0]], [[3.0, 0.0]]]);
        let outputs = registry::op("add_one").unwrap().call(&[array![[1, 2], [3, 4]].into()]).unwrap();
        assert_eq!(outputs[0].to_array::<i32>().unwrap(), array![[2, 3], [4, 5]].into_dyn());
    }
}
