//! Reorders a template so that few values are alive at once.
//!
//! A payoff often computes all of a step's shocks and then moves each asset. Each shock would wait in a register through the
//! exponentials before it. Here a value is computed just before its first use, and used up as soon as it can be.

use aad_core::program::{Instr, Local, Template};
use smallvec::SmallVec;

/// The positions of a template's instructions, in an order that needs few registers.
pub(super) fn frugal(template: &Template) -> Vec<Local> {
    let mut order = Order::new(template);
    for (_, effect) in template.instrs.iter().zip(0..).filter(|(instr, _)| instr.is_effect()) {
        order.demand(effect);
    }
    order.issued
}

struct Order<'a> {
    template: &'a Template,
    readers: Vec<SmallVec<[Local; 2]>>,
    /// For each value, how many of its readers have not been issued.
    readers_left: Vec<usize>,
    is_issued: Vec<bool>,
    issued: Vec<Local>,
}

impl<'a> Order<'a> {
    fn new(template: &'a Template) -> Self {
        let len = template.instrs.len();
        let mut readers = vec![SmallVec::new(); len];
        for (&instr, position) in template.instrs.iter().zip(0..) {
            instr.operands().into_iter().for_each(|operand| readers[operand as usize].push(position));
        }
        let readers_left = readers.iter().map(SmallVec::len).collect();
        Self { template, readers, readers_left, is_issued: vec![false; len], issued: Vec::new() }
    }

    /// Issues an instruction after all that it needs, depth first.
    fn demand(&mut self, root: Local) {
        let mut stack = vec![root];
        while let Some(&position) = stack.last() {
            let operands = self.template.instrs[position as usize].operands();
            match operands.into_iter().filter(|&operand| !self.is_issued[operand as usize]).min() {
                Some(operand) => stack.push(operand),
                None => self.issue(stack.pop().expect("it was just seen")),
            }
        }
    }

    /// Issues an instruction, and then each that has become ready and takes no further register.
    fn issue(&mut self, first: Local) {
        let mut pending = vec![first];
        while let Some(position) = pending.pop() {
            if self.is_issued[position as usize] || (position != first && !self.is_free(position)) {
                continue;
            }
            for operand in self.template.instrs[position as usize].operands() {
                if !std::mem::replace(&mut self.is_issued[operand as usize], true) {
                    self.issued.push(operand);
                }
                self.readers_left[operand as usize] -= 1;
                if self.readers_left[operand as usize] == 1 && !self.is_in_memory(operand) {
                    pending.extend(&self.readers[operand as usize]);
                }
            }
            self.is_issued[position as usize] = true;
            self.issued.push(position);
            if !self.is_in_memory(position) {
                pending.extend(self.readers[position as usize].iter().rev());
            }
        }
    }

    /// Whether an instruction is ready, and either defines nothing or is the last to read some register.
    fn is_free(&self, position: Local) -> bool {
        let instr = self.template.instrs[position as usize];
        let operands = instr.operands();
        let is_last_use =
            |&operand: &Local| !self.is_in_memory(operand) && self.readers_left[operand as usize] == 1;
        operands.iter().all(|&operand| self.is_issued[operand as usize] || self.is_in_memory(operand))
            && (instr.is_effect() || operands.iter().any(is_last_use))
    }

    fn is_in_memory(&self, position: Local) -> bool {
        matches!(self.template.instrs[position as usize], Instr::Const(_) | Instr::Load(_))
    }
}
