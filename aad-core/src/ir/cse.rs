//! Finds a node that is already in a graph, for common subexpression elimination.
//!
//! One hash table over a whole graph outgrows the processor's caches, and a build's time then grows faster than the
//! graph. Nearly every node is instead found from its newest argument, which was touched a moment ago.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Graph, Op, Type, ValueId, Word};

/// How many readers are listed under one node. Further ones go to a hash table.
const MOST_LISTED: usize = 4;

/// Finds nodes by their operation, type and arguments.
pub(super) type NodeTable = FxHashMap<(Op, Type, SmallVec<[ValueId; 4]>), ValueId>;

/// The node in a table that equals `op(args)`. If there is none, `next` is entered and returned.
pub(super) fn find_or_enter(
    table: &mut NodeTable,
    op: Op,
    ty: Type,
    args: &[ValueId],
    next: ValueId,
) -> ValueId {
    *table.entry((op, ty, SmallVec::from_slice(args))).or_insert(next)
}

/// The draw-free nodes and the leaves, which are reused anywhere in a graph.
#[derive(Default)]
pub(super) struct GlobalTable {
    inputs: Vec<Option<ValueId>>,
    seeds: Vec<Option<ValueId>>,
    constants: FxHashMap<(Type, Word), ValueId>,
    /// For each node, its place in the lists.
    links: Vec<Links>,
    others: NodeTable,
}

/// Each node heads a list of the nodes whose newest argument it is.
#[derive(Clone, Copy, Default)]
struct Links {
    latest_reader: Option<ValueId>,
    /// The next node in the list that this one is on.
    earlier_reader: Option<ValueId>,
}

impl GlobalTable {
    /// The node that equals `op(args)`. If there is none, this is the graph's next id, which the caller adds.
    pub fn find_or_enter(&mut self, graph: &Graph, op: Op, ty: Type, args: &[ValueId]) -> ValueId {
        let next = ValueId(graph.len() as u32);
        match (op, args.iter().max()) {
            (Op::Const(bits), _) => *self.constants.entry((ty, bits)).or_insert(next),
            (Op::Input(index), _) => *slot(&mut self.inputs, index).get_or_insert(next),
            (Op::Seed(index), _) => *slot(&mut self.seeds, index).get_or_insert(next),
            (_, None) => find_or_enter(&mut self.others, op, ty, args, next),
            (_, Some(newest)) => {
                self.links.resize(next.index() + 1, Links::default());
                let latest_reader = self.links[newest.index()].latest_reader;
                let mut listed = 0;
                for reader in std::iter::successors(latest_reader, |id| self.links[id.index()].earlier_reader)
                {
                    if graph.op(reader) == op && graph.ty(reader) == ty && graph.args(reader) == args {
                        return reader;
                    }
                    listed += 1;
                }
                if listed == MOST_LISTED {
                    return find_or_enter(&mut self.others, op, ty, args, next);
                }
                self.links[next.index()].earlier_reader = latest_reader;
                self.links[newest.index()].latest_reader = Some(next);
                next
            }
        }
    }
}

/// The entry at an index of a list, which grows to hold it.
fn slot(nodes: &mut Vec<Option<ValueId>>, index: u32) -> &mut Option<ValueId> {
    let index = index as usize;
    nodes.resize(nodes.len().max(index + 1), None);
    &mut nodes[index]
}
