//! Folds each `chain` that only feeds sums into those sums, so that a back end can use one multiply-add.
//!
//! Invariant: only `chain` is fused. The user's own products and sums keep both roundings.

use super::{Instr, Local, Template, Term};
use crate::ir::Prim;

pub(super) fn fuse(template: &Template) -> Template {
    let summed = only_summed(template);
    let term_of = |local: Local| term(template, &summed, local);
    let is_product = |local| term_of(local).times.is_some();
    let fused = template.instrs.iter().map(|&instr| match instr {
        Instr::Prim(Prim::Add, [a, b, _]) if is_product(b) => Instr::AddTerm(a, term_of(b)),
        Instr::Prim(Prim::Add, [a, b, _]) if is_product(a) => Instr::AddTerm(b, term_of(a)),
        Instr::Prim(Prim::Sub, [a, b, _]) if is_product(b) => Instr::AddTerm(a, negated(term_of(b))),
        Instr::Accumulate(address, Term { value, .. }) => Instr::Accumulate(address, term_of(value)),
        other => other,
    });
    without_dead_code(fused.collect(), template)
}

/// For each value, whether every instruction that reads it adds it to something.
fn only_summed(template: &Template) -> Vec<bool> {
    let mut summed = vec![true; template.instrs.len()];
    for (position, &instr) in template.instrs.iter().enumerate().rev() {
        match instr {
            Instr::Prim(Prim::Add, _) | Instr::Accumulate(..) => {}
            Instr::Prim(Prim::Neg, _) if summed[position] => {}
            Instr::Prim(Prim::Sub, [minuend, ..]) => summed[minuend as usize] = false,
            _ => instr.operands().into_iter().for_each(|operand| summed[operand as usize] = false),
        }
    }
    summed
}

/// A value as a term, reaching through a negation and a `chain` that are only ever summed.
fn term(template: &Template, summed: &[bool], local: Local) -> Term {
    let foldable = |local: Local| summed[local as usize].then(|| template.instrs[local as usize]);
    let positive = |local| match foldable(local) {
        Some(Instr::Prim(Prim::Chain, [seed, partial, _])) => Term { times: Some(partial), ..seed.into() },
        _ => local.into(),
    };
    match foldable(local) {
        Some(Instr::Prim(Prim::Neg, [inner, ..])) => negated(positive(inner)),
        _ => positive(local),
    }
}

fn negated(term: Term) -> Term {
    Term { negated: !term.negated, ..term }
}

fn without_dead_code(instrs: Vec<Instr>, old: &Template) -> Template {
    let mut live: Vec<bool> = instrs.iter().map(|instr| instr.is_effect()).collect();
    for (position, instr) in instrs.iter().enumerate().rev() {
        if live[position] {
            instr.operands().into_iter().for_each(|operand| live[operand as usize] = true);
        }
    }
    let mut template = Template { columns: old.columns, ..Template::default() };
    let mut moved = vec![0; instrs.len()];
    for (position, mut instr) in instrs.into_iter().enumerate().filter(|&(position, _)| live[position]) {
        instr.operands_mut().into_iter().for_each(|operand| *operand = moved[*operand as usize]);
        moved[position] = template.push(instr, old.types[position]);
    }
    template
}
