//! Blocks that stop early, once all of their paths have returned.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use aad_backends::Precision;
use aad_core::ir::{Algebra, Argument, Builder, DeviceCode, Function, Graph, Op, Prim, Type, Word};

use crate::harness::{Dice, assert_matches_forward_mode, cpu_targets, run};

const STEPS: u32 = 200;

/// Counts how often it runs.
#[derive(Default)]
struct Counter(AtomicUsize);

impl Function for Counter {
    fn name(&self) -> &str {
        "counter"
    }

    fn results(&self) -> &[Type] {
        &[Type::Real]
    }

    fn call(&self, _: Argument<'_>, _: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        self.0.fetch_add(1, Relaxed);
        results.fill(0);
        Ok(())
    }

    fn device_code(&self, _: bool) -> Option<DeviceCode> {
        let parameters = vec![("draw".to_owned(), Type::Real)];
        Some(DeviceCode { parameters, expression: "0.0".to_owned(), is_f32: false })
    }
}

/// A walk with a drift that pays its running sum on first passing 1. The inputs are the drift and the step's
/// size. The second output goes on from the first, so an early exit has work left in both sweeps.
fn first_passage(counter: Arc<Counter>) -> Graph {
    let mut ir = Builder::default();
    let [drift, size] = [(); 2].map(|()| ir.new_input(Type::Real));
    let (mut level, mut sum, mut paid, mut running) = (drift, size, ir.real(0.0), ir.mask(true));
    for slot in 0..STEPS {
        ir.start_segment();
        let draw = ir.node(Op::Draw(slot), &[]);
        let shock = ir.apply(Prim::Fma, &[size, draw, drift]);
        level = ir.add(level, shock);
        let capped = ir.with_real(Prim::Min, level, 0.9);
        sum = ir.sub(sum, capped);
        let passed = ir.real_with(Prim::Lt, 1.0, level);
        let (returns, stays) = (ir.and(running, passed), ir.not(passed));
        paid = ir.select(returns, sum, paid);
        running = ir.and(running, stays);
    }
    ir.start_segment();
    let draw = ir.node(Op::Draw(0), &[]);
    let late = ir.call(&(counter as Arc<dyn Function>), running, &[draw])[0];
    let unpaid = ir.add(level, late);
    let value = ir.select(running, unpaid, paid);
    let wave = ir.apply(Prim::Sin, &[value]);
    [value, ir.mul(wave, size)].into_iter().for_each(|output| ir.new_output(output));
    ir.finish()
}

#[test]
fn a_block_gives_the_same_results_wherever_it_stops() {
    let graph = first_passage(Arc::default());
    let paths = Dice::new(7).paths(&graph, 40);
    for drift in [0.5, 0.05, 0.02, 0.011, 0.007, 0.001] {
        assert_matches_forward_mode(&graph, &[drift, 0.02], &paths, &format!("drift {drift}"));
    }
}

#[test]
fn a_block_that_stops_early_stays_in_single_precision() {
    let graph = first_passage(Arc::default());
    let paths = Dice::new(7).paths(&graph, 40);
    for target in cpu_targets() {
        let [in_f64, in_f32] = [target, target.with_precision(Precision::F32)]
            .map(|target| run(target, &graph, &[0.05, 0.02], &paths).unwrap()[1].gradient[0].mean);
        assert!((1e-12..1e-4).contains(&(in_f32 / in_f64 - 1.0).abs()), "{target:?}: {in_f32} for {in_f64}");
    }
}

#[test]
fn outputs_may_come_from_before_the_stop_and_repeat() {
    let mut ir = Builder::default();
    let drift = ir.new_input(Type::Real);
    let (mut level, mut running, mut levels) = (drift, ir.mask(true), Vec::new());
    for slot in 0..STEPS {
        ir.start_segment();
        let draw = ir.node(Op::Draw(slot), &[]);
        let shock = ir.apply(Prim::Fma, &[drift, draw, drift]);
        let moved = ir.add(level, shock);
        level = ir.select(running, moved, level);
        let stays = ir.with_real(Prim::Lt, level, 1.0);
        running = ir.and(running, stays);
        levels.push(level);
    }
    ir.start_segment();
    [0, 0, 30, 199, 199].into_iter().for_each(|step| ir.new_output(levels[step]));
    let graph = ir.finish();
    for drift in [0.3, 0.02, 0.001] {
        let paths = Dice::new(3).paths(&graph, 20);
        assert_matches_forward_mode(&graph, &[drift], &paths, &format!("drift {drift}"));
    }
}

#[test]
fn the_rest_of_a_block_is_skipped_only_if_every_path_has_returned() {
    let counter = Arc::new(Counter::default());
    let graph = first_passage(counter.clone());
    for target in cpu_targets().into_iter().flat_map(|target| [target, target.with_precision(Precision::F32)])
    {
        let mut paths = vec![vec![1.0; STEPS as usize]; 8];
        run(target, &graph, &[0.0, 0.1], &paths).unwrap();
        assert_eq!(counter.0.swap(0, Relaxed), 0, "{target:?}");
        paths[5].fill(0.0);
        run(target, &graph, &[0.0, 0.1], &paths).unwrap();
        assert_eq!(counter.0.swap(0, Relaxed), 1, "{target:?}");
    }
}
