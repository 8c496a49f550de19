//! Hoists the draw-free partial derivatives that differentiating a body has added to it.

use super::Hoisted;
use super::rewrite::Rewrite;
use crate::ir::{Graph, Op, ValueId};

/// Takes a prologue and a graph that reads its outputs. Both keep what they have, and gain further outputs and
/// inputs.
pub fn rehoist(prologue: &Graph, body: &Graph) -> Hoisted {
    let mut shared = Rewrite::new(prologue, prologue.signature().clone());
    let mut outputs = vec![None; prologue.signature().outputs as usize];
    for id in prologue.ids() {
        shared.copy(id);
        if let Op::Output(index) = prologue.op(id) {
            outputs[index as usize] = Some(shared.value(prologue.args(id)[0]));
        }
    }

    // Calls and traps index the body's signature, so only primitives move.
    let mut moved = vec![false; body.len()];
    let mut shared = shared.continue_with(body);
    let mut rest = Rewrite::new(body, body.signature().clone());
    rest.each(|rest, id| {
        let is_shared = |arg: &ValueId| shared.find(*arg).is_some();
        match body.op(id) {
            Op::Input(index) => shared.set(id, outputs[index as usize].expect("each output is set")),
            Op::Const(_) => shared.copy(id),
            Op::Prim(_) if body.args(id).iter().all(is_shared) => {
                moved[id.index()] = true;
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
    Hoisted { prologue: super::simplify(&shared.new.finish()), body: rest.new.finish() }
}
