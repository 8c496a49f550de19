//! Hoists the draw-free partial derivatives that differentiating a body has added to it.

use super::Hoisted;
use super::rewrite::Rewrite;
use crate::ir::{Builder, Graph, Op, ValueId};

/// Takes a prologue and a graph that reads its outputs. Both keep what they have, and gain further outputs and
/// inputs.
pub fn rehoist(prologue: Graph, body: &Graph) -> Hoisted {
    let mut outputs = vec![None; prologue.signature().outputs as usize];
    for id in prologue.ids() {
        if let Op::Output(index) = prologue.op(id) {
            outputs[index as usize] = Some(prologue.args(id)[0]);
        }
    }

    // Calls and traps index the body's signature, so only primitives move.
    let mut moved = vec![false; body.len()];
    let mut shared = Rewrite::onto(body, Builder::extending(prologue));
    let mut rest = Rewrite::new(body, body.signature().clone());
    rest.each(|rest, id| {
        let is_shared = |arg: &ValueId| shared.find(*arg).is_some() || body.as_const(*arg).is_some();
        match body.op(id) {
            Op::Input(index) => shared.set(id, outputs[index as usize].expect("each output is set")),
            Op::Prim(_) if body.args(id).iter().all(is_shared) => {
                moved[id.index()] = true;
                let constants = body.args(id).iter().filter(|&&arg| body.as_const(arg).is_some());
                constants.for_each(|&constant| shared.copy(constant));
                return shared.copy(id);
            }
            _ => {}
        }
        for &arg in body.args(id) {
            if moved[arg.index()] && rest.find(arg).is_none() {
                let (value, input) = (shared.value(arg), rest.new.new_input(body.ty(arg)));
                shared.new.new_output(value);
                rest.set(arg, input);
            }
        }
        rest.copy(id);
    });
    Hoisted { prologue: shared.new.finish(), body: rest.new.finish() }
}
