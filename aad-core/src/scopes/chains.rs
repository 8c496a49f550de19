//! Finds the masks that guard other work, and the chains that a loop makes of them.
//!
//! A loop that paths can leave carries `running = running && stays`. Each such mask is a *link* of a *chain*: once one is
//! false on every path, so are all the later ones. The same goes for `has_hit = has_hit || hits` and true.

use rustc_hash::FxHashMap;

use super::assumption::Literal;
use crate::ir::{Graph, Op, Prim, ValueId};

/// Nested branches make chains too. One with more links than this is taken for a loop's.
pub(super) const DEEPEST_NEST: u32 = 4;

/// A mask that guards something.
#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    /// The next link of its longest chain.
    pub next: Option<Literal>,
    /// How many links follow it in that chain.
    pub following: u32,
}

/// Each literal that would make a select, a call or the later operand of a logical operation idle.
pub(super) fn links(graph: &Graph) -> FxHashMap<Literal, Link> {
    let mut links = FxHashMap::<Literal, Link>::default();
    for id in graph.ids().rev() {
        match (graph.op(id), graph.args(id)) {
            (Op::Prim(Prim::Select), &[mask, ..]) => {
                for value in [false, true] {
                    links.entry(Literal::new(graph, mask, value)).or_default();
                }
            }
            (Op::Call(_), &[mask, ..]) if graph.as_const(mask).is_none() => {
                links.entry(Literal::new(graph, mask, false)).or_default();
            }
            (Op::Prim(prim @ (Prim::And | Prim::Or)), _) => {
                let next = Literal { mask: id, value: prim == Prim::Or };
                let following = 1 + links.get(&next).map_or(0, |link| link.following);
                for &input in graph.args(id).iter().filter(|&&arg| !graph.varies(arg)) {
                    links.entry(Literal::new(graph, input, next.value)).or_default();
                }
                let link = links.entry(previous(graph, next)).or_default();
                if following > link.following {
                    *link = Link { next: Some(next), following };
                }
            }
            _ => {}
        }
    }
    links
}

/// The link before a conjunction that is false or a disjunction that is true.
pub(super) fn previous(graph: &Graph, link: Literal) -> Literal {
    Literal::new(graph, guarding_operand(graph, link.mask), link.value)
}

/// The operand of a logical operation that is computed earlier. An input counts as earlier than any but a possible link.
pub(super) fn guarding_operand(graph: &Graph, id: ValueId) -> ValueId {
    let [a, b] = [0, 1].map(|k| graph.args(id)[k]);
    let (input, other) = match (graph.varies(a), graph.varies(b)) {
        (false, _) => (a, b),
        (_, false) => (b, a),
        _ => return std::cmp::min_by_key(a, b, |&arg| Literal::new(graph, arg, true).mask),
    };
    if graph.op(other) == graph.op(id) { other } else { input }
}
