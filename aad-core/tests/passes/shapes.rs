//! What the passes make of a graph's structure, and what the verifiers refuse.

use aad_core::autodiff::{gradient, reverse, tangent, without_rules};
use aad_core::ir::eval::{Path, evaluate};
use aad_core::ir::{Algebra, Builder, Op, Prim, Scalar, Signature, Type};
use aad_core::passes::{hoist, outline, simplify};
use aad_core::pipeline::Plan;
use aad_core::program::{Instr, Place, Program, Stage};

use crate::asian;

fn program(steps: usize) -> Program {
    Plan::new(&simplify(&asian(steps)), 3).unwrap().risk_program()
}

#[test]
fn every_pass_gives_a_verified_graph() {
    let graph = simplify(&asian(6));
    let hoisted = hoist(&graph);
    let adjoint = reverse(&hoisted.body, &[true; 3]).unwrap();
    let sweep = gradient(&hoisted.prologue, &[true; 3]).unwrap().graph;
    let (second, outlined) =
        (tangent(&adjoint, &[true; 3]).unwrap(), outline(&without_rules(&adjoint), |prim| prim != Prim::Exp));
    for graph in [asian(6), graph, hoisted.prologue, hoisted.body, adjoint, sweep, second, outlined] {
        graph.verify().unwrap();
    }
    program(6).verify().unwrap();
}

#[test]
fn graphs_and_programs_print_readably() {
    insta::assert_snapshot!("graph", reverse(&simplify(&asian(1)), &[true; 3]).unwrap());
    insta::assert_snapshot!("program", program(6));
}

#[test]
fn code_does_not_grow_with_the_steps() {
    assert_eq!(program(10).templates.len(), program(1000).templates.len());
}

#[test]
fn the_value_alone_needs_no_tape() {
    let rows = |steps| Plan::new(&simplify(&asian(steps)), 3).unwrap().value_program().sizes.rows;
    assert_eq!(rows(10), rows(1000));
}

#[test]
fn overlapping_tables_share_their_inputs() {
    let mut ir = Builder::default();
    let entries: Vec<_> = (0..10).map(|_| ir.new_input(Type::Real)).collect();
    let draw = ir.node(Op::Draw(0), &[]);
    let index = ir.apply(Prim::ToInt, &[draw]);
    for first in [0, 1, 0] {
        let entry = ir.gather(9, index, |_, k| entries[first + k]);
        ir.new_output(entry);
    }
    assert_eq!(hoist(&ir.finish()).body.signature().inputs.len(), 10);
}

#[test]
fn a_check_that_cannot_fail_leaves_no_trap() {
    let mut ir = Builder::default();
    let unbounded = ir.new_input(Type::Int);
    let floored = ir.with_int(Prim::IntMax, unbounded, 0);
    let cell = ir.with_int(Prim::IntMin, floored, 8);
    let next = ir.with_int(Prim::IntAdd, cell, 1);
    for len in [10, 9] {
        let inside = ir.with_int(Prim::IntLt, next, len);
        let outside = ir.not(inside);
        ir.trap(outside, &format!("index {{}} is not below {len}"), &[next]);
    }
    let graph = ir.finish();
    assert_eq!(graph.signature().messages.len(), 1);
    let failure = evaluate(&graph, Path { inputs: &[20_i64.to_word()], ..Path::default() }).failure.unwrap();
    assert!(failure.to_string().ends_with("index 9 is not below 9"), "{failure}");
}

#[test]
fn the_graph_verifier_refuses_wrong_types_and_unset_outputs() {
    let mut ir = Builder::default();
    let (real, int) = (ir.new_input(Type::Real), ir.new_input(Type::Int));
    ir.add(real, int);
    assert!(ir.finish().verify().unwrap_err().to_string().contains("types"));
    let unset = Builder::new(Signature { outputs: 1, ..Signature::default() }).finish();
    assert!(unset.verify().unwrap_err().to_string().contains("set 0 times"));
}

#[test]
fn the_program_verifier_refuses_what_would_leave_memory() {
    let fault = |damage: fn(&mut Program)| {
        let mut program = program(6);
        damage(&mut program);
        program.verify().unwrap_err().fault
    };
    assert!(fault(|program| program.table[0] = 1 << 20).contains("out of bounds"));
    assert!(fault(|program| program.sizes.draws -= 1).contains("out of bounds"));
    assert!(fault(|program| _ = program.table.pop()).contains("outside the table"));
    let shift_a_run = |program: &mut Program| {
        let Stage::Runs(runs) = &mut program.stages[0] else { panic!("the Asian has no calls") };
        runs[2].table_start += 1;
    };
    assert!(fault(shift_a_run).contains("does not follow"));
    let read_a_missing_column = |program: &mut Program| {
        let Instr::Load(address) = &mut program.templates[1].instrs[0] else {
            panic!("a template loads first")
        };
        address.place = Place::Column(99);
    };
    assert!(fault(read_a_missing_column).contains("malformed"));
}
