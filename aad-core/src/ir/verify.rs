//! Checks a graph's invariants: order, types, indices, and that each output is set exactly once.

use super::{Graph, Op, Prim, Span, Type, ValueId};

impl Graph {
    /// Checks every node.
    ///
    /// # Errors
    /// The first broken invariant, which is a bug in whatever built the graph.
    pub fn verify(&self) -> Result<(), String> {
        let mut times_set = vec![0; self.signature().outputs as usize];
        for id in self.ids() {
            self.verify_node(id).map_err(|fault| format!("v{} ({:?}): {fault}", id.index(), self.op(id)))?;
            if let Op::Output(index) = self.op(id) {
                times_set[index as usize] += 1;
            }
        }
        match times_set.iter().position(|&times| times != 1) {
            Some(index) => Err(format!("output {index} is set {} times", times_set[index])),
            None => Ok(()),
        }
    }

    fn verify_node(&self, id: ValueId) -> Result<(), &'static str> {
        let args = self.args(id);
        require(args.iter().all(|&arg| arg < id), "an argument is not defined yet")?;
        require(args.iter().all(|&arg| !self.op(arg).is_effect()), "an argument defines no value")?;
        let wants_table = |position| self.op(id) == Op::Gather && position == 0;
        let tables_fit =
            args.iter().enumerate().all(|(k, &arg)| (self.op(arg) == Op::Table) == wants_table(k));
        require(tables_fit, "only a gather reads a table, and it reads one")?;
        require(self.indices_fit(id), "an index is outside the signature")?;
        require(self.types_fit(id), "the arguments have the wrong number or types")
    }

    fn indices_fit(&self, id: ValueId) -> bool {
        let signature = self.signature();
        let inside = |span: Span, len: usize| span.len > 0 && span.places().end <= len;
        match self.op(id) {
            Op::Const(_) | Op::Prim(_) | Op::Table | Op::Gather | Op::Extra(_) => true,
            Op::Input(index) => (index as usize) < signature.inputs.len(),
            Op::Draw(slot) | Op::SkipDraw(slot) => slot < signature.draws,
            Op::Seed(index) => index < signature.seeds,
            Op::Lookup(span) => inside(span, signature.inputs.len()),
            Op::Call(function) => (function as usize) < signature.functions.len(),
            Op::Custom(rule) => (rule as usize) < signature.rules.len(),
            Op::Output(index) => index < signature.outputs,
            Op::Accumulate(index) => index < signature.sums,
            Op::Scatter(span) => inside(span, signature.sums as usize),
            Op::Trap(message) => (message as usize) < signature.messages.len(),
        }
    }

    fn types_fit(&self, id: ValueId) -> bool {
        let types: Vec<Type> = self.args(id).iter().map(|&arg| self.ty(arg)).collect();
        let is_own = |ty: &Type| *ty == self.ty(id);
        match self.op(id) {
            Op::Const(_) | Op::Input(_) | Op::Draw(_) | Op::Seed(_) => types.is_empty(),
            Op::Prim(prim) => prim_types_fit(prim, &types, self.ty(id)),
            Op::Table => !types.is_empty() && types.iter().all(is_own),
            Op::Gather => types == [self.ty(id), Type::Int],
            Op::Lookup(span) => {
                types == [Type::Int] && self.signature().inputs[span.places()].iter().all(is_own)
            }
            Op::Call(_) | Op::Custom(_) | Op::Trap(_) => types.first() == Some(&Type::Mask),
            Op::Extra(_) | Op::Output(_) => types.len() == 1,
            Op::Accumulate(_) => types == [Type::Real],
            Op::Scatter(_) => types == [Type::Int, Type::Real],
            Op::SkipDraw(_) => types == [Type::Mask],
        }
    }
}

fn prim_types_fit(prim: Prim, types: &[Type], result: Type) -> bool {
    let wanted = prim.operands().iter().map(|operand| operand.unwrap_or(result));
    wanted.eq(types.iter().copied()) && prim.result().is_none_or(|ty| ty == result)
}

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}
