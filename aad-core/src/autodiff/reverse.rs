//! Reverse mode: appends to a graph the sweep that carries a seed from each output back to the inputs.
//!
//! For `y = a * b + a`, the sweep visits the sum, which hands the seed `s` to the product and to `a`. The product
//! then hands `chain(s, b)` to `a` and `chain(s, a)` to `b`. The segment ends with `sum[0] += s + chain(s, b)`
//! and `sum[1] += chain(s, a)`. The sweep reads `a` and `b` from the tape, or recomputes them if that is cheap.
//!
//! Invariant: the sweep starts at the first `Seed` node, or its first scope, and has a segment for each segment of the
//! graph.
//! Invariant: a missing adjoint is zero. Formulas are in `rules`; this module only orders and sums them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::activity::{active_nodes, no_rule};
use super::recompute::recomputed_nodes;
use super::rules::{Slope, add_term};
use super::{custom, rules};
use crate::ir::{Algebra, Graph, Op, Prim, Signature, Type, ValueId};
use crate::passes::{Rewrite, simplify};
use crate::{Error, Site};

/// The graph with its outputs as they are, a seed for each, and the adjoint of input `i` added to sum `i`.
///
/// # Errors
/// A derivative must pass through a call.
pub fn reverse(graph: &Graph, active_inputs: &[bool]) -> Result<Graph, Error> {
    Ok(Reverse::new(graph, active_inputs, Kind::Inputs).run()?.graph)
}

/// [`reverse`] with a further output for each draw, which the reverse sweep sets to that draw's adjoint.
///
/// # Errors
/// A derivative must pass through a call.
pub fn reverse_to_draws(graph: &Graph, active_inputs: &[bool]) -> Result<Graph, Error> {
    Ok(Reverse::new(graph, active_inputs, Kind::InputsAndDraws).run()?.graph)
}

/// A reverse sweep alone, which also reports where it took an infinite slope as 0.
pub struct Gradient {
    /// The sweep, which has no outputs. Its first sums are the inputs' adjoints.
    pub graph: Graph,
    /// The line for each further sum, which is not 0 if a seed met such a slope there.
    pub infinite_slopes: Vec<Site>,
}

/// Like [`reverse`], for a graph whose values are known already and whose traps have passed.
///
/// # Errors
/// A derivative must pass through a call.
pub fn gradient(graph: &Graph, active_inputs: &[bool]) -> Result<Gradient, Error> {
    Reverse::new(graph, active_inputs, Kind::GradientOnly).run()
}

/// What a sweep gives.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Inputs,
    InputsAndDraws,
    /// The inputs' adjoints and the infinite slopes, without the graph's effects.
    GradientOnly,
}

struct Reverse<'a> {
    rewrite: Rewrite<'a>,
    kind: Kind,
    active: Vec<bool>,
    recomputed: Vec<bool>,
    /// How many nodes read each value.
    reads: Vec<u32>,
    adjoints: Vec<Option<ValueId>>,
    /// For a custom node, the adjoint of each further result that has one.
    extra_adjoints: FxHashMap<ValueId, Vec<(u32, ValueId)>>,
    /// The values that this segment has computed again.
    copies: FxHashMap<ValueId, ValueId>,
    /// The inputs that have gained an adjoint in this segment.
    touched_inputs: Vec<(ValueId, u32)>,
    infinite_slopes: Vec<Site>,
}

impl<'a> Reverse<'a> {
    fn new(graph: &'a Graph, active_inputs: &[bool], kind: Kind) -> Self {
        let old = graph.signature();
        assert!(old.seeds == 0 && old.sums == 0, "only outputs can be seeded");
        let outputs = match kind {
            Kind::Inputs => old.outputs,
            Kind::InputsAndDraws => old.outputs + old.draws,
            Kind::GradientOnly => 0,
        };
        let signature =
            Signature { outputs, seeds: old.outputs, sums: old.inputs.len() as u32, ..old.clone() };
        let mut reads = vec![0; graph.len()];
        graph.ids().flat_map(|id| graph.args(id)).for_each(|arg| reads[arg.index()] += 1);
        Self {
            rewrite: Rewrite::with_signature(graph, signature),
            kind,
            active: active_nodes(graph, active_inputs, kind == Kind::InputsAndDraws),
            recomputed: recomputed_nodes(graph),
            reads,
            adjoints: vec![None; graph.len()],
            extra_adjoints: FxHashMap::default(),
            copies: FxHashMap::default(),
            touched_inputs: Vec::new(),
            infinite_slopes: Vec::new(),
        }
    }

    fn run(mut self) -> Result<Gradient, Error> {
        let graph = self.rewrite.old;
        self.rewrite.each(|rewrite, id| {
            if !(self.kind == Kind::GradientOnly && graph.op(id).is_effect()) {
                rewrite.copy(id);
            }
        });
        for segment in graph.segments().rev() {
            self.rewrite.new.start_segment();
            self.copies = FxHashMap::default();
            for id in segment.rev() {
                self.rewrite.new.at(graph.site(id));
                self.pull_back(id)?;
            }
            self.flush_inputs();
        }
        if self.kind == Kind::InputsAndDraws {
            self.clear_unreached_draws();
        }
        Ok(Gradient { graph: simplify(&self.rewrite.new.finish()), infinite_slopes: self.infinite_slopes })
    }

    fn pull_back(&mut self, id: ValueId) -> Result<(), Error> {
        let graph = self.rewrite.old;
        let args = graph.args(id);
        match (graph.op(id), self.adjoints[id.index()]) {
            (Op::Output(index), _) if self.active[id.index()] => {
                let seed = self.rewrite.new.node(Op::Seed(index), &[]);
                self.add(args[0], seed);
            }
            (Op::Draw(slot), Some(seed)) => {
                self.rewrite.new.effect(Op::Output(graph.signature().outputs + slot), &[seed]);
            }
            (Op::Leave(scope), _) => self.mirror(id, Op::Enter(scope)),
            (Op::Enter(scope), _) => {
                self.flush_inputs();
                self.mirror(id, Op::Leave(scope));
            }
            (Op::Prim(prim), Some(seed)) => self.pull_through_prim(id, prim, seed),
            (Op::Gather, Some(seed)) => self.pull_through_gather(args[0], args[1], seed),
            (Op::Lookup(span), Some(seed)) => {
                let index = self.primal(args[0]);
                self.rewrite.new.effect(Op::Scatter(span), &[index, seed]);
            }
            (Op::Custom(_), seed) => self.pull_through_rule(id, seed)?,
            (Op::Extra(index), Some(seed)) if graph.custom(id).is_some() => {
                self.extra_adjoints.entry(args[0]).or_default().push((index, seed));
            }
            (Op::Call(_) | Op::Extra(_), Some(_)) => return Err(no_rule(graph, id)),
            _ => {}
        }
        Ok(())
    }

    /// Adds the other end of a scope, with the forward sweep's own masks, so that both sweeps skip it or neither does.
    fn mirror(&mut self, id: ValueId, end: Op) {
        let masks = self.rewrite.args(id);
        self.rewrite.new.effect(end, &masks);
    }

    fn pull_through_prim(&mut self, id: ValueId, prim: Prim, seed: ValueId) {
        let old_args = self.rewrite.old.args(id);
        // Sums and negations are most of a graph, and their slopes read no value.
        let value = match prim {
            Prim::Add | Prim::Sub | Prim::Neg => |this: &mut Self, id| this.rewrite.value(id),
            _ => Self::primal,
        };
        let args: SmallVec<[ValueId; 3]> = old_args.iter().map(|&arg| value(self, arg)).collect();
        let result = value(self, id);
        for (operand, &arg) in old_args.iter().enumerate() {
            if !self.active[arg.index()] {
                continue;
            }
            let (target, slope) = self
                .slope_through(prim, arg, result)
                .unwrap_or_else(|| (arg, rules::slope(&mut self.rewrite.new, prim, &args, result, operand)));
            if let Some(term) = slope.carry(&mut self.rewrite.new, seed) {
                self.add(target, term);
            }
            if self.kind == Kind::GradientOnly
                && let Some(dropped) =
                    rules::where_slope_is_dropped(&mut self.rewrite.new, prim, &args, operand)
            {
                self.report_infinite_slope(id, dropped, seed);
            }
        }
    }

    /// The operand of `arg` and the slope in it, if a rule reaches through `arg` and nothing else reads it.
    fn slope_through(&self, prim: Prim, arg: ValueId, result: ValueId) -> Option<(ValueId, Slope<ValueId>)> {
        let graph = self.rewrite.old;
        let Op::Prim(inner) = graph.op(arg) else { return None };
        let slope = rules::slope_through(prim, inner, result).filter(|_| self.reads[arg.index()] == 1)?;
        Some((graph.args(arg)[0], slope))
    }

    fn pull_through_rule(&mut self, id: ValueId, first_seed: Option<ValueId>) -> Result<(), Error> {
        let graph = self.rewrite.old;
        let node = graph.custom(id).expect("the node is custom");
        let mut seeds = vec![None; node.results.len()];
        seeds[0] = first_seed;
        for (index, term) in self.extra_adjoints.remove(&id).unwrap_or_default() {
            add_term(&mut self.rewrite.new, &mut seeds[index as usize], term);
        }
        if seeds.iter().all(Option::is_none) {
            return Ok(());
        }
        let wanted = custom::active_inputs(graph, id, &self.active)?;
        let args = graph.sources(id).iter().map(|&arg| self.primal(arg)).collect();
        let call = custom::RuleCall { rule: node.rule, live: self.primal(node.live), args };
        let first = self.rewrite.value(id);
        let results = self.rewrite.new.results_of(first, seeds.len());
        let terms = call.pull_back(&mut self.rewrite.new, &results, &seeds, &wanted)?;
        for (&input, term) in node.inputs.iter().zip(terms) {
            if let Some(term) = term {
                self.add(input, term);
            }
        }
        Ok(())
    }

    fn pull_through_gather(&mut self, table: ValueId, index: ValueId, seed: ValueId) {
        let entries = self.rewrite.old.args(table);
        let index = self.primal(index);
        for (position, &entry) in entries.iter().enumerate() {
            if self.active[entry.index()] {
                let ir = &mut self.rewrite.new;
                let is_chosen = ir.selects(index, position, entries.len());
                let zero = ir.real(0.0);
                let term = ir.select(is_chosen, seed, zero);
                self.add(entry, term);
            }
        }
    }

    /// Adds the size of the seed to the sum for this line, where `dropped` says that an infinite slope was taken as 0.
    fn report_infinite_slope(&mut self, id: ValueId, dropped: ValueId, seed: ValueId) {
        let site = self.rewrite.old.site(id);
        let position = self.infinite_slopes.iter().position(|&known| known == site).unwrap_or_else(|| {
            self.infinite_slopes.push(site);
            self.infinite_slopes.len() - 1
        });
        let sum = self.rewrite.old.signature().inputs.len() + position;
        let ir = &mut self.rewrite.new;
        let (size, zero) = (ir.apply(Prim::Abs, &[seed]), ir.real(0.0));
        let lost = ir.select(dropped, size, zero);
        ir.effect(Op::Accumulate(sum as u32), &[lost]);
    }

    /// An old node's value, as the current segment of the sweep gets it.
    fn primal(&mut self, id: ValueId) -> ValueId {
        if !self.recomputed[id.index()] {
            return self.rewrite.value(id);
        }
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        let graph = self.rewrite.old;
        let args: SmallVec<[ValueId; 3]> = graph.args(id).iter().map(|&arg| self.primal(arg)).collect();
        let copy = self.rewrite.new.node(graph.op(id), &args);
        self.copies.insert(id, copy);
        copy
    }

    fn add(&mut self, id: ValueId, term: ValueId) {
        debug_assert_eq!(self.rewrite.old.ty(id), Type::Real);
        let adjoint = &mut self.adjoints[id.index()];
        if let (None, Op::Input(index)) = (*adjoint, self.rewrite.old.op(id)) {
            self.touched_inputs.push((id, index));
        }
        add_term(&mut self.rewrite.new, adjoint, term);
    }

    /// Sets to 0 the output of each draw that has no adjoint.
    fn clear_unreached_draws(&mut self) {
        let graph = self.rewrite.old;
        let mut is_set = vec![false; graph.signature().draws as usize];
        for id in graph.ids() {
            if let (Op::Draw(slot), Some(_)) = (graph.op(id), self.adjoints[id.index()]) {
                is_set[slot as usize] = true;
            }
        }
        let ir = &mut self.rewrite.new;
        for (output, _) in (graph.signature().outputs..).zip(is_set).filter(|(_, is_set)| !is_set) {
            // With a segment for each, the stores roll into one loop.
            ir.start_segment();
            let zero = ir.real(0.0);
            ir.effect(Op::Output(output), &[zero]);
        }
    }

    /// Adds the inputs' adjoints to their sums. Doing so in every segment keeps them off the tape.
    fn flush_inputs(&mut self) {
        for (id, index) in self.touched_inputs.drain(..) {
            let adjoint = self.adjoints[id.index()].take().expect("a touched input has an adjoint");
            let site = self.rewrite.new.graph().site(adjoint);
            self.rewrite.new.at(site).effect(Op::Accumulate(index), &[adjoint]);
        }
    }
}
