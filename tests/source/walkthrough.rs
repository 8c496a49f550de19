//! The payoff that docs/architecture.md follows through the compiler. The macros' own tests check its twin.

use aad::prelude::*;
use aad_core::passes::hoist;
use aad_core::pipeline::{self, Plan};

#[derive(Inputs)]
struct Market {
    spot: f64,
    variance: f64,
    steps: usize,
}

#[payoff]
fn terminal(m: &Market, rng: &mut Rng) -> f64 {
    let mut s = m.spot;
    for _ in 0..m.steps {
        s *= (m.variance.sqrt() * rng.normal()).exp();
    }
    s
}

#[test]
fn the_architecture_page_has_the_real_text_of_each_stage() {
    let page = include_str!("../../docs/architecture.md").replace('\r', "");
    let source = page.split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(include_str!("walkthrough.rs").replace('\r', "").contains(source));

    let graph_of = |steps| {
        let recorded = terminal::PAYOFF.record(&Market { spot: 100.0, variance: 0.01, steps }).unwrap();
        pipeline::simplify_recording(&recorded)
    };
    let graph = graph_of(2);
    let hoisted = hoist(&graph);
    let adjoint = pipeline::adjoint(&hoisted.body, &[true, true]).unwrap();
    let program = Plan::new(&graph_of(252), 2).unwrap().risk_program();
    let stages = [graph.to_string(), hoisted.prologue.to_string(), adjoint.to_string(), program.to_string()];
    let blocks = stages.map(|text| format!("```text\n{text}```"));
    assert!(blocks.iter().all(|block| page.contains(block)), "the page should have:\n{}", blocks.join("\n"));
}
