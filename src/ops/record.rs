//! Records one use of an op: its value as a body or a call, and its rules as a custom node around that.

use std::sync::Arc;

use aad_core::ir::{Function, Rule, Type, Word};
use aad_core::trace::custom::{self, Slot};

use super::callee::Callee;
use super::definition::{Definition, Role, apply};
use super::mode::Mode;
use super::packed::{Form, Packed};
use super::rules::{Rules, ThroughBody};
use super::signature::{Sized, form_of};
use crate::{Error, ErrorKind};

/// The types and the form of some values.
#[derive(Clone, PartialEq)]
pub(super) struct Layout {
    pub types: Vec<Type>,
    pub form: Form,
}

impl Layout {
    pub fn of(values: &[Sized<'_>]) -> Self {
        Self { types: values.iter().flat_map(Sized::types).collect(), form: form_of(values) }
    }

    pub fn traced(values: &Packed<Slot>) -> Self {
        Self { types: values.leaves.iter().map(|leaf| leaf.ty()).collect(), form: values.form.clone() }
    }

    pub fn twice(&self) -> Self {
        Self { types: self.types.repeat(2), form: Form::joined(&[&self.form, &self.form]) }
    }
}

/// Applies an op to traced inputs and attributes.
pub fn record(op: &Arc<Definition>, args: &Packed<Slot>) -> Packed<Slot> {
    let (mode, site) = (Mode::current(), custom::site());
    let body = op.forms(Role::Value).traced.as_ref();
    let is_awaited = op.is_awaited(Role::Value, &mode);
    let is_batched = is_awaited || (op.batch.is_some() && !matches!(mode, Mode::Unbatched));
    let constants: Option<Vec<Word>> = args.leaves.iter().map(|leaf| leaf.as_known()).collect();
    let rules = Rules::exist(op, &mode) && constants.is_none();

    // A panic is left for the call to find, since perhaps no path comes this way.
    if let Some(constants) = constants.filter(|_| body.is_none() && !is_awaited)
        && let Ok(results) = op.run(Role::Value, &args.like(constants))
    {
        return known(op, &results);
    }
    let traced = body.map(|body| custom::keeping_site(|| apply(body, args)));
    let results = match traced {
        Some(traced) if !is_batched || traced.leaves.is_empty() => traced,
        Some(traced) => {
            let called = call(op, Role::Value, &mode, args, Layout::traced(&traced));
            let rule: Arc<dyn Rule> = Arc::new(ThroughBody::new(op, Layout::traced(&traced).types));
            called.like(custom::with_rule(&rule, &[&traced.leaves[..], &called.leaves].concat()))
        }
        None => call(op, Role::Value, &mode, args, native_results(op, args)),
    };
    if !rules || results.leaves.is_empty() {
        return results;
    }
    if op.is_awaited(Role::Pullback, &mode) || op.is_awaited(Role::Pushforward, &mode) {
        refuse_varying_attributes(op, args);
    }
    let rule: Arc<dyn Rule> = Arc::new(Rules::new(op, mode, site, args, Layout::traced(&results)));
    results.like(custom::with_rule(&rule, &[&args.leaves[..], &results.leaves].concat()))
}

/// Records a call of one of the op's functions.
pub(super) fn call(
    op: &Arc<Definition>,
    role: Role,
    mode: &Mode,
    args: &Packed<Slot>,
    results: Layout,
) -> Packed<Slot> {
    let form = results.form.clone();
    if results.types.is_empty() {
        return Packed { leaves: Vec::new(), form };
    }
    let callee = Callee::new(op, role, mode, args, results);
    if callee.takes_blocks() {
        refuse_varying_attributes(op, args);
    }
    Packed { leaves: custom::call(&(Arc::new(callee) as Arc<dyn Function>), &args.leaves), form }
}

fn known(op: &Definition, results: &Packed<Word>) -> Packed<Slot> {
    let types = Layout::of(&super::signature::sized(&op.signature.outputs, &results.form)).types;
    results.like(types.into_iter().zip(&results.leaves).map(|(ty, &word)| Slot::known(ty, word)))
}

/// Each attribute's scalars, with its name.
fn attribute_leaves<'a>(op: &'a Definition, args: &Packed<Slot>) -> Vec<(&'a str, Slot)> {
    let (inputs, attributes) = op.arguments(args);
    let names = attributes.iter().flat_map(|sized| std::iter::repeat_n(&*sized.port.name, sized.len()));
    names.zip(args.leaves.iter().copied().skip(inputs.iter().map(Sized::len).sum())).collect()
}

fn refuse_varying_attributes(op: &Definition, args: &Packed<Slot>) {
    if let Some((name, _)) = attribute_leaves(op, args).into_iter().find(|(_, leaf)| leaf.varies()) {
        let cause = format!(
            "the attribute `{name}` of `{}` differs between paths, but a rule for a block of paths takes one value",
            op.name()
        );
        custom::fail(Error::new(ErrorKind::Unsupported, cause).help("make it an input of the op"));
    }
}

/// What a native op returns, which must be known before it runs.
fn native_results(op: &Definition, args: &Packed<Slot>) -> Layout {
    let inputs = op.arguments(args).0;
    let input_form = form_of(&inputs);
    let word = |(name, leaf): (&str, Slot)| match leaf.as_known() {
        Some(word) => word,
        // A shape that did depend on a real would be caught when the op returns another.
        None if leaf.ty() == Type::Real || op.shape.is_none() => f64::NAN.to_bits(),
        None => {
            let cause = format!("the shape function of `{}` reads `{name}`, which is not shape", op.name());
            custom::fail(Error::new(ErrorKind::Unsupported, cause).help("pass a constant or a shape field"))
        }
    };
    let attributes = Packed {
        leaves: attribute_leaves(op, args).into_iter().map(word).collect(),
        form: Form {
            lengths: args.form.lengths[input_form.lengths.len()..].to_vec(),
            texts: args.form.texts[input_form.texts.len()..].to_vec(),
        },
    };
    Layout::of(&op.infer(&inputs, &attributes).unwrap_or_else(|error| custom::fail(error)))
}
