//! The derivative rules of a `Custom` node, and the view of such a node's arguments.

use std::any::Any;
use std::sync::Arc;

use super::{Graph, Op, ValueId};
use crate::Error;

/// How an op is differentiated. It has a pullback, a pushforward or both.
///
/// Each is a graph without draws, asked for only when a pass needs it, because it may use the op itself. Seeds,
/// tangents and adjoints are reals, which mean nothing for an integer or a mask.
pub trait Rule: Any + Send + Sync {
    /// The op's name in printed IR and in errors.
    fn name(&self) -> &str;

    /// How many of the node's arguments have derivatives.
    fn inputs(&self) -> usize;

    /// How many attributes follow the inputs. They have no derivatives, so no active input may reach them.
    fn attributes(&self) -> usize {
        0
    }

    /// How many inputs and attributes there are together.
    fn sources(&self) -> usize {
        self.inputs() + self.attributes()
    }

    /// The name of the attribute that has the argument at this position among the attributes.
    fn attribute_name(&self, _position: usize) -> &str {
        "_"
    }

    /// The reverse rule: from the inputs, attributes, results and a seed for each result, to each input's adjoint.
    fn pullback(&self) -> Option<Result<&Graph, Error>>;

    /// The forward rule: from the inputs, the attributes and a tangent for each input, to each result's tangent.
    fn pushforward(&self) -> Option<Result<&Graph, Error>>;

    /// Whether another object is the same rule, so that equal nodes of the two can be merged.
    fn equals(&self, _other: &dyn Rule) -> bool {
        false
    }
}

/// The parts of a `Custom` node.
#[derive(Clone, Copy)]
pub struct CustomNode<'a> {
    /// The rule that differentiates the node.
    pub rule: &'a Arc<dyn Rule>,
    /// The paths on which the op runs.
    pub live: ValueId,
    /// The arguments that have derivatives.
    pub inputs: &'a [ValueId],
    /// The arguments that the rule reads but does not differentiate.
    pub attributes: &'a [ValueId],
    /// The nodes that compute the values.
    pub results: &'a [ValueId],
}

impl Graph {
    /// The parts of a custom node, or of the one that an `Extra` is a result of.
    pub fn custom(&self, id: ValueId) -> Option<CustomNode<'_>> {
        let id = self.first_result(id);
        let Op::Custom(rule) = self.op(id) else { return None };
        let rule = &self.signature().rules[rule as usize];
        let (&live, rest) = self.args(id).split_first()?;
        let (inputs, rest) = rest.split_at(rule.inputs());
        let (attributes, results) = rest.split_at(rule.attributes());
        Some(CustomNode { rule, live, inputs, attributes, results })
    }

    /// The node whose value a result of a custom node passes on.
    pub fn result_behind(&self, id: ValueId) -> Option<ValueId> {
        let position = if let Op::Extra(position) = self.op(id) { position } else { 0 };
        Some(self.custom(id)?.results[position as usize])
    }

    /// The nodes that a node's derivative can come from: its arguments, but for a result of a call or of a
    /// custom node those of the op itself.
    #[inline]
    pub fn sources(&self, id: ValueId) -> &[ValueId] {
        let id = self.first_result(id);
        match self.op(id) {
            Op::Custom(rule) => &self.args(id)[1..][..self.signature().rules[rule as usize].sources()],
            _ => self.args(id),
        }
    }

    #[inline]
    fn first_result(&self, id: ValueId) -> ValueId {
        if let Op::Extra(_) = self.op(id) { self.args(id)[0] } else { id }
    }
}
