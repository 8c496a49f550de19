//! `Call` nodes, and traps.

use std::sync::Arc;

use aad_backends::Precision::{F32, F64};
use aad_backends::Target;
use aad_backends::engine::{Failure, Fault};
use aad_core::ir::{
    Algebra, Argument, Builder, DeviceCode, Function, Graph, Op, Prim, Scalar, Type, ValueId, Word,
};

use crate::harness::{cpu_targets, run};

/// `(x / y).floor()` and whether that is even. It fails on a zero divisor.
struct Quotient;

impl Function for Quotient {
    fn name(&self) -> &str {
        "quotient"
    }

    fn results(&self) -> &[Type] {
        &[Type::Real, Type::Mask]
    }

    fn call(&self, live: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        let (quotients, parities) = results.split_at_mut(results.len() / 2);
        for lane in (0..quotients.len()).filter(|&lane| bool::from_word(live.lane(lane))) {
            let [x, y] = [0, 1].map(|k| f64::from_word(args[k].lane(lane)));
            if y == 0.0 {
                return Err("no quotient".to_owned());
            }
            let quotient = (x / y).floor();
            (quotients[lane], parities[lane]) = (quotient.to_word(), (quotient % 2.0 == 0.0).to_word());
        }
        Ok(())
    }
}

/// The input times the even quotients of `dividend` by the draw, on the paths where the draw is at least `least`.
fn even_quotients(least: f64, dividend: impl Fn(&mut Builder, ValueId) -> ValueId) -> Graph {
    let mut ir = Builder::default();
    let (input, draw) = (ir.new_input(Type::Real), ir.node(Op::Draw(0), &[]));
    let (live, dividend) = (ir.real_with(Prim::Le, least, draw), dividend(&mut ir, input));
    let results = ir.call(&(Arc::new(Quotient) as Arc<dyn Function>), live, &[dividend, draw]);
    let (counted, zero) = (ir.and(live, results[1]), ir.real(0.0));
    let product = ir.mul(results[0], input);
    let value = ir.select(counted, product, zero);
    ir.new_output(value);
    ir.finish()
}

fn paths() -> Vec<Vec<f64>> {
    [5.0, 4.0, 0.0, 3.0, 2.0].map(|draw| vec![draw]).to_vec()
}

#[test]
fn a_call_gives_each_result_on_its_live_lanes_alone() {
    let graph = even_quotients(1.0, |ir, _| ir.real(12.0));
    for target in cpu_targets() {
        let outcome = &run(target, &graph, &[10.0], &paths()).unwrap()[0];
        // The quotients are 2, 3, none, 4 and 6.
        assert_eq!((outcome.value.mean, outcome.gradient[0].mean), (120.0 / 5.0, 12.0 / 5.0), "{target:?}");
    }
}

/// `x` times a whole number if a flag is set, which a GPU can compute too.
struct Multiple;

impl Function for Multiple {
    fn name(&self) -> &str {
        "multiple"
    }

    fn results(&self) -> &[Type] {
        &[Type::Real]
    }

    fn call(&self, _: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        for (lane, result) in results.iter_mut().enumerate() {
            let times =
                if bool::from_word(args[2].lane(lane)) { i64::from_word(args[1].lane(lane)) } else { 1 };
            *result = (f64::from_word(args[0].lane(lane)) * times as f64).to_word();
        }
        Ok(())
    }

    fn device_code(&self, _: bool) -> Option<DeviceCode> {
        let parameters = [("x", Type::Real), ("times", Type::Int), ("flag", Type::Mask)];
        let parameters = parameters.map(|(name, ty)| (name.to_owned(), ty)).to_vec();
        Some(DeviceCode { parameters, expression: "flag ? x * times : x".to_owned(), is_f32: false })
    }
}

#[test]
fn a_call_in_a_loop_takes_arguments_of_every_type_and_from_every_space() {
    let (mut ir, function) = (Builder::default(), Arc::new(Multiple) as Arc<dyn Function>);
    let (input, mut total) = (ir.new_input(Type::Real), ir.real(0.0));
    for slot in 0..4 {
        ir.start_segment();
        let (draw, times, live) = (ir.node(Op::Draw(slot), &[]), ir.int(i64::from(slot) + 2), ir.mask(true));
        let positive = ir.real_with(Prim::Lt, 0.0, draw);
        let multiple = ir.call(&function, live, &[draw, times, positive])[0];
        total = ir.apply(Prim::Fma, &[multiple, input, total]);
    }
    ir.new_output(total);
    let graph = ir.finish();
    for (target, precision) in Target::all().into_iter().flat_map(|target| [(target, F64), (target, F32)]) {
        let paths = [vec![1.0, -1.0, 2.0, 3.0], vec![-4.0, 2.0, -1.0, -1.0]];
        let outcome = &run(target.with_precision(precision), &graph, &[10.0], &paths).unwrap()[0];
        // The paths' sums are 2 - 1 + 8 + 15 and -4 + 6 - 1 - 1.
        assert_eq!(
            (outcome.value.mean, outcome.gradient[0].mean),
            (120.0, 12.0),
            "{target:?}, {precision:?}"
        );
    }
}

#[test]
fn a_failed_call_names_its_path() {
    let graph = even_quotients(0.0, |ir, _| ir.real(12.0));
    for target in cpu_targets() {
        let failure = run(target, &graph, &[10.0], &paths()).unwrap_err();
        assert!(
            matches!(&failure, Failure::Paths(Fault::Panic(Some(why)), Some(2)) if why == "no quotient"),
            "{failure:?}"
        );
    }
}

#[test]
fn a_derivative_through_a_call_is_refused_by_name() {
    let graph = even_quotients(1.0, |_, input| input);
    let failure = run(Target::all()[0], &graph, &[10.0], &paths()).unwrap_err();
    assert!(
        matches!(&failure, Failure::Other(error) if error.to_string().contains("quotient")),
        "{failure:?}"
    );
}

#[test]
fn a_trap_in_any_iteration_names_the_lowest_path() {
    let mut ir = Builder::default();
    let mut total = ir.new_input(Type::Real);
    for slot in 0..6 {
        ir.start_segment();
        let draw = ir.node(Op::Draw(slot), &[]);
        let negative = ir.with_real(Prim::Lt, draw, 0.0);
        ir.trap(negative, "negative", &[]);
        total = ir.add(total, draw);
    }
    ir.new_output(total);
    let graph = ir.finish();
    for (target, slot) in Target::all().into_iter().flat_map(|target| [0, 3, 5].map(|slot| (target, slot))) {
        let mut paths = vec![vec![1.0; 6]; 300];
        assert_eq!(run(target, &graph, &[1.0], &paths).unwrap()[0].value.mean, 7.0);
        (paths[77][slot], paths[290][0]) = (-1.0, -1.0);
        let failure = run(target, &graph, &[1.0], &paths).unwrap_err();
        assert!(matches!(failure, Failure::Paths(Fault::Panic(None), Some(77))), "{target:?}: {failure:?}");
    }
}
