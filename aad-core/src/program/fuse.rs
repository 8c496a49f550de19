//! Folds each `chain` that only feeds a sum into that sum, so that a back end can use one multiply-add.
//!
//! Invariant: only `chain` is fused. The user's own products and sums keep both roundings.

use super::{Instr, Local, Template, Term};
use crate::ir::Prim;

pub(super) fn fuse(template: &Template) -> Template {
    let uses = template.use_counts();
    let term_of = |local: Local| term(template, &uses, local);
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

/// A value as a term, reaching through a negation and a `chain` that nothing else reads.
fn term(template: &Template, uses: &[u32], local: Local) -> Term {
    let private = |local: Local| (uses[local as usize] == 1).then(|| template.instrs[local as usize]);
    let positive = |local| match private(local) {
        Some(Instr::Prim(Prim::Chain, [seed, partial, _])) => Term { times: Some(partial), ..seed.into() },
        _ => local.into(),
    };
    match private(local) {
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
