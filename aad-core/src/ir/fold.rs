//! Local simplification, applied as each node is added.
//!
//! Invariant: a fold keeps every result on every operand, NaN, infinities and `-0.0` included. So `x * 0.0`,
//! `x + 0.0` and `x - x` stay. Adjoints, which no user wrote, may round differently or lose the sign of a zero.

use super::{Algebra, Builder, Numbers, Op, Prim, Scalar, Type, ValueId};

impl Builder {
    /// A simpler value that equals `op(args)`, if there is one.
    pub(super) fn fold(&mut self, op: Op, args: &[ValueId]) -> Option<ValueId> {
        match op {
            Op::Prim(prim) => self.fold_constants(prim, args).or_else(|| self.fold_prim(prim, args)),
            Op::Gather => self.fold_gather(args[0], args[1]),
            Op::StopGradient => self.graph().as_const(args[0]).map(|_| args[0]),
            _ => None,
        }
    }

    fn fold_constants(&mut self, prim: Prim, args: &[ValueId]) -> Option<ValueId> {
        let mut words = [0; 3];
        for (word, &arg) in words.iter_mut().zip(args) {
            *word = self.graph().as_const(arg)?;
        }
        let ty = prim.result()?;
        Some(self.constant(ty, Numbers.apply(prim, &words)))
    }

    fn fold_prim(&mut self, prim: Prim, args: &[ValueId]) -> Option<ValueId> {
        use Prim::*;
        match (prim, args) {
            (Add | Mul | And | Or | Xor | IntAdd | IntMul | IntMax | IntMin | BitAnd, &[a, b])
                if self.graph().as_const(a).is_some() =>
            {
                Some(self.apply(prim, &[b, a]))
            }
            (Neg | Not, &[a]) => self.operands_of(prim, a).map(|[inner]| inner),
            (Abs, &[a]) => self.operands_of(Neg, a).map(|[inner]| self.apply(Abs, &[inner])),
            (Add | Sub | Mul | Div, &[a, b]) => self.fold_arithmetic(prim, a, b),
            (Chain, &[seed, partial]) => self.fold_chain(seed, partial),
            (Gate, &[seed, by]) => self.fold_gate(seed, by),
            (And | Or | Xor, &[a, b]) => self.fold_logic(prim, a, b),
            (Select, &[mask, yes, no]) => self.fold_select(mask, yes, no),
            (IntAdd | IntSub | IntMul | IntDiv, &[a, b]) => self.fold_int_arithmetic(prim, a, b),
            (IntMax | IntMin | IntLt | IntEq, &[a, b]) => self.fold_by_range(prim, a, b),
            _ => None,
        }
    }

    fn fold_arithmetic(&mut self, prim: Prim, a: ValueId, b: ValueId) -> Option<ValueId> {
        let constant = self.constant_as::<f64>(b);
        let is = |value: f64| constant.is_some_and(|c| c.to_bits() == value.to_bits());
        match prim {
            Prim::Add if is(-0.0) => Some(a),
            Prim::Sub if is(0.0) => Some(a),
            Prim::Mul | Prim::Div if is(1.0) => Some(a),
            Prim::Div => constant.and_then(exact_reciprocal).map(|c| self.with_real(Prim::Mul, a, c)),
            Prim::Add => match (self.operands_of(Prim::Neg, a), self.operands_of(Prim::Neg, b)) {
                (Some([a]), Some([b])) if self.graph().is_adjoint(a) => {
                    let sum = self.add(a, b);
                    Some(self.neg(sum))
                }
                (_, Some([b])) => Some(self.sub(a, b)),
                (Some([a]), None) => Some(self.sub(b, a)),
                (None, None) => None,
            },
            Prim::Sub => self.operands_of(Prim::Neg, b).map(|[b]| self.add(a, b)),
            _ => None,
        }
    }

    fn fold_chain(&mut self, seed: ValueId, partial: ValueId) -> Option<ValueId> {
        match (self.constant_as::<f64>(seed), self.constant_as::<f64>(partial)) {
            (Some(0.0), _) | (_, Some(1.0)) => return Some(seed),
            (Some(1.0), _) => return Some(partial),
            _ => {}
        }
        // Two draw-free factors in a row are multiplied once, ahead of the paths.
        if let Some([seed, factor]) = self.operands_of(Prim::Chain, seed)
            && self.graph().is_adjoint(seed)
            && !self.graph().varies(factor)
            && !self.graph().varies(partial)
        {
            let product = self.chain(factor, partial);
            return Some(self.chain(seed, product));
        }
        // Signs move outwards, where a sum absorbs them.
        let positive = match (self.operands_of(Prim::Neg, seed), self.operands_of(Prim::Neg, partial)) {
            (Some([seed]), _) => self.chain(seed, partial),
            (None, Some([partial])) => self.chain(seed, partial),
            (None, None) => return None,
        };
        Some(self.neg(positive))
    }

    /// Moves signs out of a `gate`, as `fold_chain` does for the `chain` that it seeds.
    fn fold_gate(&mut self, seed: ValueId, by: ValueId) -> Option<ValueId> {
        match (self.constant_as::<f64>(seed).map(f64::to_bits), self.constant_as::<f64>(by)) {
            (Some(0), _) => Some(seed),
            (_, Some(by)) => Some(if by == 0.0 { self.real(0.0) } else { seed }),
            _ => match (self.operands_of(Prim::Neg, seed), self.operands_of(Prim::Neg, by)) {
                (Some([seed]), _) => {
                    let positive = self.apply(Prim::Gate, &[seed, by]);
                    Some(self.neg(positive))
                }
                (None, by) => by.map(|[by]| self.apply(Prim::Gate, &[seed, by])),
            },
        }
    }

    fn fold_logic(&mut self, prim: Prim, a: ValueId, b: ValueId) -> Option<ValueId> {
        let negates = |x, y| self.operands_of(Prim::Not, x) == Some([y]);
        let contains = |x, y| self.operands_of::<2>(prim, x).is_some_and(|operands| operands.contains(&y));
        match (prim, self.constant_as::<bool>(b)) {
            (Prim::And, Some(true)) | (Prim::Or | Prim::Xor, Some(false)) => Some(a),
            (Prim::And, Some(false)) | (Prim::Or, Some(true)) => Some(b),
            (Prim::Xor, Some(true)) => Some(self.not(a)),
            _ if negates(a, b) || negates(b, a) => Some(self.mask(prim != Prim::And)),
            (Prim::And | Prim::Or, _) if a == b || contains(a, b) => Some(a),
            (Prim::And | Prim::Or, _) if contains(b, a) => Some(b),
            _ => None,
        }
    }

    fn fold_select(&mut self, mask: ValueId, yes: ValueId, no: ValueId) -> Option<ValueId> {
        if let Some(known) = self.constant_as::<bool>(mask) {
            return Some(if known { yes } else { no });
        }
        if yes == no {
            return Some(yes);
        }
        if let Some([mask]) = self.operands_of(Prim::Not, mask) {
            return Some(self.select(mask, no, yes));
        }
        if self.graph().ty(yes) == Type::Mask {
            return Some(self.select_masks(mask, yes, no));
        }
        if let Some(negated) = self.negated_select(mask, yes, no) {
            return Some(negated);
        }
        let same_mask = |arm| self.operands_of::<3>(Prim::Select, arm).filter(|inner| inner[0] == mask);
        match (same_mask(yes), same_mask(no)) {
            (Some([_, yes, _]), _) => Some(self.select(mask, yes, no)),
            (None, Some([_, _, no])) => Some(self.select(mask, yes, no)),
            (None, None) => None,
        }
    }

    /// An adjoint's sign moves out of a choice between it and zero, as it does out of a `chain`.
    fn negated_select(&mut self, mask: ValueId, yes: ValueId, no: ValueId) -> Option<ValueId> {
        let is_zero = |arm| self.graph().as_const(arm) == Some(0);
        let positive = |arm| self.operands_of(Prim::Neg, arm).filter(|_| self.graph().is_adjoint(arm));
        let [yes, no] = match (positive(yes), positive(no)) {
            (Some([yes]), _) if is_zero(no) => [yes, no],
            (_, Some([no])) if is_zero(yes) => [yes, no],
            _ => return None,
        };
        let positive = self.select(mask, yes, no);
        Some(self.neg(positive))
    }

    /// Back ends choose between masks with logic alone.
    fn select_masks(&mut self, mask: ValueId, yes: ValueId, no: ValueId) -> ValueId {
        if self.constant_as(yes) == Some(true) {
            return self.or(mask, no);
        }
        let unmask = self.not(mask);
        if self.constant_as(no) == Some(true) {
            return self.or(unmask, yes);
        }
        let (yes, no) = (self.and(mask, yes), self.and(unmask, no));
        self.or(yes, no)
    }

    fn fold_int_arithmetic(&mut self, prim: Prim, a: ValueId, b: ValueId) -> Option<ValueId> {
        match (prim, self.constant_as::<i64>(b)?) {
            (Prim::IntAdd, 0) | (Prim::IntMul | Prim::IntDiv, 1) => Some(a),
            (Prim::IntMul, 0) => Some(b),
            (Prim::IntSub, offset) => Some(self.with_int(Prim::IntAdd, a, offset.wrapping_neg())),
            (Prim::IntAdd, offset) => {
                let [base, inner] = self.operands_of(Prim::IntAdd, a)?;
                let total = self.constant_as::<i64>(inner)?.wrapping_add(offset);
                Some(self.with_int(Prim::IntAdd, base, total))
            }
            _ => None,
        }
    }

    fn fold_by_range(&mut self, prim: Prim, a: ValueId, b: ValueId) -> Option<ValueId> {
        let (left, right) = (self.int_range(a), self.int_range(b));
        let (a_below, b_below) = (a == b || left.high <= right.low, a == b || right.high <= left.low);
        match prim {
            Prim::IntMax if a_below => Some(b),
            Prim::IntMax if b_below => Some(a),
            Prim::IntMin if a_below => Some(a),
            Prim::IntMin if b_below => Some(b),
            Prim::IntLt if left.high < right.low => Some(self.mask(true)),
            Prim::IntLt if b_below => Some(self.mask(false)),
            Prim::IntEq if a == b => Some(self.mask(true)),
            Prim::IntEq if left.high < right.low || right.high < left.low => Some(self.mask(false)),
            _ => None,
        }
    }

    fn fold_gather(&mut self, table: ValueId, index: ValueId) -> Option<ValueId> {
        let graph = self.graph();
        let index = if graph.args(table).len() == 1 { 0 } else { graph.as_const(index)? };
        Some(graph.entry_at(table, index))
    }

    fn constant_as<T: Scalar>(&self, id: ValueId) -> Option<T> {
        self.graph().as_const(id).map(T::from_word)
    }

    /// The operands of a node, if it is this primitive and a fold may reach through it.
    fn operands_of<const N: usize>(&self, prim: Prim, id: ValueId) -> Option<[ValueId; N]> {
        let matches = self.graph().op(id) == Op::Prim(prim) && self.is_near(id);
        matches.then(|| self.graph().args(id).try_into().ok()).flatten()
    }
}

/// `1 / divisor`, if multiplying by it always gives the quotient's bits: both are normal powers of two.
fn exact_reciprocal(divisor: f64) -> Option<f64> {
    let power_of_two = divisor.to_bits() << 12 == 0;
    (power_of_two && divisor.is_normal() && divisor.recip().is_normal()).then(|| divisor.recip())
}
