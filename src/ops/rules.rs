//! Turns an op's rules into the graphs that the passes ask for.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use aad_core::ir::{Algebra, Builder, Graph, Rule, Type, Word};
use aad_core::trace::custom::{self, Slot};
use aad_core::trace::functions::unshared;
use aad_core::{Site, jumps, passes};

use super::callee::wrong_lengths;
use super::definition::{Definition, Role, apply};
use super::mode::Mode;
use super::packed::{Form, Packed};
use super::record::{Layout, call};
use crate::{Error, ErrorKind};

/// What a rule's graph depends on.
#[derive(PartialEq)]
struct Use {
    args: Layout,
    inputs: Layout,
    /// For each argument, its value if the rule may take that for granted, as in the length of a loop.
    constants: Vec<Option<Word>>,
    results: Layout,
}

/// The user's rules, for the uses of an op that have one shape.
pub(super) struct Rules {
    op: Arc<Definition>,
    mode: Mode,
    site: Site,
    used: Use,
    attribute_names: Vec<String>,
    pullback: OnceLock<Result<Graph, Error>>,
    pushforward: OnceLock<Result<Graph, Error>>,
}

impl Rules {
    /// Whether the op has a derivative rule that applies in this mode.
    pub fn exist(op: &Definition, mode: &Mode) -> bool {
        has(op, Role::Pullback, mode) || has(op, Role::Pushforward, mode)
    }

    pub fn new(op: &Arc<Definition>, mode: Mode, site: Site, args: &Packed<Slot>, results: Layout) -> Self {
        let (inputs, attributes) = op.arguments(args);
        let inputs = Layout::of(&inputs);
        let constant = |(position, leaf): (usize, &Slot)| {
            leaf.as_known().filter(|_| inputs.types.get(position) != Some(&Type::Real))
        };
        let constants = args.leaves.iter().enumerate().map(constant).collect();
        Self {
            op: op.clone(),
            mode,
            site,
            used: Use { args: Layout::traced(args), inputs, constants, results },
            attribute_names: attributes.iter().flat_map(super::signature::Sized::names).collect(),
            pullback: OnceLock::new(),
            pushforward: OnceLock::new(),
        }
    }

    fn graph<'a>(
        &self,
        role: Role,
        kept: &'a OnceLock<Result<Graph, Error>>,
    ) -> Option<Result<&'a Graph, Error>> {
        let record = || {
            self.mode
                .enter(|| self.record(role))
                .map(|graph| jumps::without_marks(&graph).unwrap_or_else(|| passes::simplify(&graph)))
        };
        has(&self.op, role, &self.mode).then(|| kept.get_or_init(record).as_ref().map_err(Error::clone))
    }

    fn record(&self, role: Role) -> Result<Graph, Error> {
        let Use { args, inputs, constants, results } = &self.used;
        let nothing = Layout { types: Vec::new(), form: Form::default() };
        // What follows the arguments, what the changes are shaped like, and what the rule returns.
        let (given, changed, returned) = match role {
            Role::Pullback => (results, results, inputs.clone()),
            _ => (&nothing, inputs, results.twice()),
        };
        let types = [&args.types[..], &given.types, &vec![Type::Real; changed.types.len()]].concat();
        custom::graph_of(self.site, &types, |leaves| {
            let mut leaves = unshared(leaves);
            for ((leaf, &ty), constant) in leaves.iter_mut().zip(&types).zip(constants) {
                *leaf = constant.map_or(*leaf, |word| Slot::known(ty, word));
            }
            for (leaf, &ty) in leaves[args.types.len() + given.types.len()..].iter_mut().zip(&changed.types) {
                *leaf = if ty == Type::Real { *leaf } else { Slot::known(ty, 0) };
            }
            let packed = Packed { leaves, form: Form::joined(&[&args.form, &given.form, &changed.form]) };
            let shares = self.apply(role, &packed, returned).leaves;
            // A pushforward's own value is dropped: the op's is the one that the plain function has.
            let skipped = if role == Role::Pullback { 0 } else { results.types.len() };
            let real =
                |share: Slot| if share.ty() == Type::Real { share } else { Slot::known(Type::Real, 0) };
            shares.into_iter().skip(skipped).map(real).collect()
        })
    }

    fn apply(&self, role: Role, args: &Packed<Slot>, returned: Layout) -> Packed<Slot> {
        let forms = self.op.forms(role);
        let is_awaited = self.op.is_awaited(role, &self.mode);
        let Some(traced) = forms.traced.as_ref().filter(|_| !is_awaited) else {
            return call(&self.op, role, &self.mode, args, returned);
        };
        let shares = custom::keeping_site(|| apply(traced, args));
        if shares.form.lengths != returned.form.lengths {
            let cause = wrong_lengths(&self.op, role, &shares.form, &returned.form);
            custom::fail(Error::new(ErrorKind::Unsupported, cause));
        }
        shares
    }
}

fn has(op: &Definition, role: Role, mode: &Mode) -> bool {
    op.forms(role).plain.is_some() || op.is_awaited(role, mode)
}

impl Rule for Rules {
    fn name(&self) -> &str {
        self.op.name()
    }

    fn inputs(&self) -> usize {
        self.used.inputs.types.len()
    }

    fn attributes(&self) -> usize {
        self.attribute_names.len()
    }

    fn attribute_name(&self, position: usize) -> &str {
        &self.attribute_names[position]
    }

    fn pullback(&self) -> Option<Result<&Graph, Error>> {
        self.graph(Role::Pullback, &self.pullback)
    }

    fn pushforward(&self) -> Option<Result<&Graph, Error>> {
        self.graph(Role::Pushforward, &self.pushforward)
    }

    fn equals(&self, other: &dyn Rule) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| Arc::ptr_eq(&self.op, &other.op) && self.used == other.used)
    }
}

/// Gives the results of a batch rule the derivatives of the body's results, which are this rule's inputs.
pub(super) struct ThroughBody {
    op: Arc<Definition>,
    types: Vec<Type>,
    identity: OnceLock<Graph>,
}

impl ThroughBody {
    pub fn new(op: &Arc<Definition>, types: Vec<Type>) -> Self {
        Self { op: op.clone(), types, identity: OnceLock::new() }
    }
}

impl Rule for ThroughBody {
    fn name(&self) -> &str {
        self.op.name()
    }

    fn inputs(&self) -> usize {
        self.types.len()
    }

    fn pullback(&self) -> Option<Result<&Graph, Error>> {
        None
    }

    fn pushforward(&self) -> Option<Result<&Graph, Error>> {
        Some(Ok(self.identity.get_or_init(|| {
            let mut ir = Builder::default();
            self.types.iter().for_each(|&ty| _ = ir.new_input(ty));
            for &ty in &self.types {
                let tangent = ir.new_input(Type::Real);
                let tangent = if ty == Type::Real { tangent } else { ir.real(0.0) };
                ir.new_output(tangent);
            }
            ir.finish()
        })))
    }

    fn equals(&self, other: &dyn Rule) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| Arc::ptr_eq(&self.op, &other.op) && self.types == other.types)
    }
}
