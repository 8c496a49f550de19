//! Records one use of an op in a payoff's graph.
//!
//! The value is the op's body, inlined, or else a `Call` node that runs the user's code. If the op has derivative
//! rules, a `Custom` node then ties the value to the arguments, and the passes differentiate that node by those rules:
//!
//! | The op has | `y = op(x)` is recorded as |
//! |---|---|
//! | a body | `y = body(x)` |
//! | a body and rules | `y = custom(rules; x, body(x))` |
//! | a native function and rules | `y = custom(rules; x, call(x))` |
//! | a body and a batch rule | `y = custom(identity; body(x), call(x))`: the call's value, the body's derivatives |

mod function;
mod mode;
mod queue;
mod rules;

use std::sync::Arc;

use aad_core::ir::{Rule, Type, Word};
use aad_core::trace::custom::{self, Slot};

use self::function::{attribute_scalars, record_call, refuse_varying_attributes};
pub(crate) use self::mode::Mode;
pub(crate) use self::queue::{RulePoller, RuleQueue};
use self::rules::{BodyDerivative, UserRules};
use super::definition::{Definition, FnKind, Layout, Metadata, Packed, constants};
use crate::{Error, ErrorKind};

/// Applies an op to traced inputs and attributes.
pub fn record(op: &Arc<Definition>, args: &Packed<Slot>) -> Packed<Slot> {
    let mode = Mode::current();
    let site = custom::site();
    let body = op.code(FnKind::Value).traced.as_ref();
    let is_awaited = mode.awaits(op, FnKind::Value);
    let is_batched = is_awaited || (op.batch.is_some() && !matches!(mode, Mode::Unbatched));
    let known: Option<Vec<Word>> = args.scalars.iter().map(|scalar| scalar.as_known()).collect();
    let derivatives = [FnKind::Pullback, FnKind::Pushforward];
    let needs_rules = known.is_none() && derivatives.iter().any(|&kind| mode.can_run(op, kind));

    // A native op on constants is folded. If it panics it is called at run time, since perhaps no path reaches it.
    if let Some(known) = known.filter(|_| body.is_none() && !is_awaited)
        && let Ok(results) = op.run(FnKind::Value, &args.like(known))
    {
        return constants(&op.signature.outputs, &results);
    }
    let results = match body.map(|body| custom::keeping_site(|| args.apply(body))) {
        Some(traced) if !is_batched || traced.scalars.is_empty() => traced,
        Some(traced) => {
            let called = record_call(op, FnKind::Value, &mode, args, Layout::traced(&traced));
            with_rule(BodyDerivative::new(op, Layout::traced(&traced).types), &traced, &called)
        }
        None => record_call(op, FnKind::Value, &mode, args, native_results(op, args)),
    };
    if !needs_rules || results.scalars.is_empty() {
        return results;
    }
    if derivatives.iter().any(|&kind| mode.awaits(op, kind)) {
        refuse_varying_attributes(op, args);
    }
    with_rule(UserRules::new(op, mode, site, args, Layout::traced(&results)), args, &results)
}

/// Records a `Custom` node, which has the values of `results` and takes its derivatives in `args` from the rule.
fn with_rule(rule: impl Rule, args: &Packed<Slot>, results: &Packed<Slot>) -> Packed<Slot> {
    let rule: Arc<dyn Rule> = Arc::new(rule);
    results.like(custom::with_rule(&rule, &[&args.scalars[..], &results.scalars].concat()))
}

/// The layout of a native op's results, which the graph needs before the op has run.
fn native_results(op: &Definition, args: &Packed<Slot>) -> Layout {
    let inputs = op.arguments(args).0;
    let input_meta = Layout::of(&inputs).meta;
    let word = |(name, scalar): (&str, Slot)| match scalar.as_known() {
        Some(word) => word,
        // If a shape does depend on a real attribute, the call fails when the op returns another shape.
        None if scalar.ty() == Type::Real || op.shape.is_none() => f64::NAN.to_bits(),
        None => {
            let cause = format!("the shape function of `{}` reads `{name}`, which is not shape", op.name());
            custom::fail(Error::new(ErrorKind::Unsupported, cause).help("pass a constant or a shape field"))
        }
    };
    let attributes = Packed {
        scalars: attribute_scalars(op, args).into_iter().map(word).collect(),
        meta: Metadata {
            lengths: args.meta.lengths[input_meta.lengths.len()..].to_vec(),
            texts: args.meta.texts[input_meta.texts.len()..].to_vec(),
        },
    };
    Layout::of(&op.output_shapes(&inputs, &attributes).unwrap_or_else(|error| custom::fail(error)))
}
