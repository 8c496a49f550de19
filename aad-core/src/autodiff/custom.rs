//! Applies the rules of `Custom` nodes, in either mode, and drops the nodes once no derivative is left to take.
//!
//! Invariant: a mode that has no rule of its own calls the other one on unit seeds, and never the op's body.
//! Invariant: a zero seed contributes nothing, whatever the rule makes of it.

use std::borrow::Cow;
use std::sync::Arc;

use super::rules::add_term;
use crate::ir::{Algebra, Builder, Graph, Op, Prim, Rule, Scalar, Type, ValueId};
use crate::passes::{bypass, inline};
use crate::{Error, ErrorKind};

/// The same values, with each custom node replaced by the results that it passes on.
pub fn without_rules(graph: &Graph) -> Cow<'_, Graph> {
    if !graph.ids().any(|id| matches!(graph.op(id), Op::Custom(_))) {
        return Cow::Borrowed(graph);
    }
    Cow::Owned(bypass(graph, |id| graph.result_behind(id)))
}

/// For each input of a custom node, whether it is active. An active attribute is an error.
pub(super) fn active_inputs(graph: &Graph, id: ValueId, active: &[bool]) -> Result<Vec<bool>, Error> {
    let node = graph.custom(id).expect("the node is custom");
    let Some(position) = node.attributes.iter().position(|attribute| active[attribute.index()]) else {
        return Ok(node.inputs.iter().map(|input| active[input.index()]).collect());
    };
    let (attribute, op) = (node.rule.attribute_name(position), node.rule.name());
    let cause = format!(
        "the attribute `{attribute}` of `{op}` depends on an input, but the op's rule gives no derivative in it"
    );
    let help = "make it an input of the op, or mark the fields that it comes from `#[aad(data)]`";
    Err(Error::new(ErrorKind::Unsupported, cause).help(help).at(graph.site(id)))
}

/// One use of an op, in the graph that is being built. A missing seed, tangent or adjoint is zero.
pub(super) struct RuleCall<'a> {
    pub rule: &'a Arc<dyn Rule>,
    pub live: ValueId,
    /// The inputs and then the attributes.
    pub args: Vec<ValueId>,
}

/// Tangents or adjoints.
type Derivatives = Vec<Option<ValueId>>;

impl RuleCall<'_> {
    /// The adjoint of each `wanted` input.
    pub fn pull_back(
        &self,
        ir: &mut Builder,
        results: &[ValueId],
        seeds: &[Option<ValueId>],
        wanted: &[bool],
    ) -> Result<Derivatives, Error> {
        if let Some(pullback) = self.rule.pullback() {
            return Ok(self.apply(ir, pullback?, results, seeds, wanted));
        }
        let pushforward = self.rule.pushforward().expect("a rule has one of the two modes")?;
        Ok(self.apply_transposed(ir, pushforward, &[], seeds, wanted))
    }

    /// The tangent of each real result.
    pub fn push_forward(
        &self,
        ir: &mut Builder,
        results: &[ValueId],
        tangents: &[Option<ValueId>],
    ) -> Result<Derivatives, Error> {
        let wanted: Vec<bool> = results.iter().map(|&result| ir.graph().ty(result) == Type::Real).collect();
        if let Some(pushforward) = self.rule.pushforward() {
            return Ok(self.apply(ir, pushforward?, &[], tangents, &wanted));
        }
        let pullback = self.rule.pullback().expect("a rule has one of the two modes")?;
        Ok(self.apply_transposed(ir, pullback, results, tangents, &wanted))
    }

    /// Inlines the rule for this mode, on the seeds or the tangents themselves.
    fn apply(
        &self,
        ir: &mut Builder,
        rule: &Graph,
        results: &[ValueId],
        derivatives: &[Option<ValueId>],
        wanted: &[bool],
    ) -> Derivatives {
        let zero = ir.real(0.0);
        let mut any_nonzero = ir.mask(false);
        for &derivative in derivatives.iter().flatten() {
            let is_nonzero = ir.with_real(Prim::Ne, derivative, 0.0);
            any_nonzero = ir.or(any_nonzero, is_nonzero);
        }
        let derivatives: Vec<ValueId> =
            derivatives.iter().map(|derivative| derivative.unwrap_or(zero)).collect();
        let terms = inline(ir, rule, self.live, &[&self.args, results, &derivatives].concat());
        let guard = |(term, &wanted): (ValueId, &bool)| {
            wanted.then(|| {
                // A term that is zero already is kept, with the slope that a second derivative needs.
                let is_zero = ir.with_real(Prim::Eq, term, 0.0);
                let is_harmless = ir.and(self.live, is_zero);
                let is_kept = ir.or(any_nonzero, is_harmless);
                ir.select(is_kept, term, zero)
            })
        };
        terms.into_iter().zip(wanted).map(guard).collect()
    }

    /// Inlines the other mode's rule on a unit vector for each wanted place, which gives that place's partials.
    fn apply_transposed(
        &self,
        ir: &mut Builder,
        rule: &Graph,
        results: &[ValueId],
        derivatives: &[Option<ValueId>],
        wanted: &[bool],
    ) -> Derivatives {
        let mut total_at = |place: usize| {
            let unit: Vec<ValueId> = (0..wanted.len()).map(|k| ir.real(f64::from(k == place))).collect();
            let partials = inline(ir, rule, self.live, &[&self.args, results, &unit].concat());
            let mut total = None;
            for (derivative, partial) in derivatives.iter().zip(partials) {
                let is_zero = ir.graph().as_const(partial).is_some_and(|bits| f64::from_word(bits) == 0.0);
                if let Some(derivative) = derivative.filter(|_| !is_zero) {
                    let term = ir.chain(derivative, partial);
                    add_term(ir, &mut total, term);
                }
            }
            total
        };
        (0..wanted.len()).map(|place| wanted[place].then(|| total_at(place)).flatten()).collect()
    }
}
