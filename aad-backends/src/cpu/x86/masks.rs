//! Folds an AVX-512 choice between a value and zero into the instruction that makes the value.

use super::code::{Action, Body, Class, MachineOp};
use super::opcode::Opcode;

pub(super) fn fold_masks(body: &mut Body) {
    let mut uses = vec![0; body.values.len()];
    body.steps.iter().flat_map(|step| step.op.reads()).for_each(|value| uses[value as usize] += 1);
    let mut definitions: Vec<Option<usize>> = vec![None; body.values.len()];
    let mut folded = vec![false; body.steps.len()];
    for position in 0..body.steps.len() {
        let step = &body.steps[position];
        step.result.into_iter().for_each(|result| definitions[result as usize] = Some(position));
        if let MachineOp { action: Action::Plain(Opcode::Move, _), sources, mask: mask @ Some(_) } = &step.op
            && uses[sources[0] as usize] == 1
            && body.values[sources[0] as usize].class == Class::Vector
            && let Some(maker) = definitions[sources[0] as usize]
            && let op @ MachineOp { action: Action::Plain(..), mask: None, .. } = &body.steps[maker].op
        {
            body.steps[position].op = MachineOp { mask: *mask, ..op.clone() };
            folded[maker] = true;
        }
    }
    let mut folded = folded.into_iter();
    body.steps.retain(|_| folded.next() == Some(false));
}
