//! Finds interpolations on an even grid: a cast picks a cell, and what is made of it is continuous all the same.
//!
//! Continuity is tested at every knot, with made-up numbers for all that the cast does not reach. The arithmetic is
//! rational and exact, so what holds for those numbers holds at every market.

use rustc_hash::{FxHashMap, FxHashSet};

use super::residue;
use crate::ir::{Graph, Op, Prim, Scalar, Type, ValueId, Word};
use crate::passes::live_nodes;

/// A larger grid is left to the general blend.
const MOST_KNOTS: f64 = 256.0;
/// How many nodes after the cast the interpolation must end in.
const REACH: usize = 256;

/// One unrolled interpolation.
pub(super) struct Grid {
    /// What is rounded down to find the cell.
    pub position: ValueId,
    /// The constants that the position is clamped between.
    pub limits: [f64; 2],
    /// In the graph's order.
    pub nodes: Vec<(ValueId, Member)>,
}

/// What a node is to an interpolation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Member {
    /// A rounding of the position.
    Cell,
    /// It jumps at the knots, and only the interpolation reads it.
    Inner,
    /// It is continuous, though an operand is not.
    Result,
}

/// The interpolations whose cells reach an output through nothing else.
pub(super) fn grids(graph: &Graph) -> Vec<Grid> {
    // A check of an index may jump as it likes.
    let counts = live_nodes(graph, |op| matches!(op, Op::Output(_)));
    let mut reads = vec![0; graph.len()];
    graph
        .ids()
        .filter(|id| counts[id.index()])
        .flat_map(|id| graph.args(id))
        .for_each(|arg| reads[arg.index()] += 1);
    let (mut found, mut tried) = (Vec::new(), FxHashSet::default());
    for segment in graph.segments() {
        let mut rest = segment.filter(|id| counts[id.index()]);
        while let Some(id) = rest.next() {
            if let Some((position, limits)) = rounded_down(graph, id).filter(|found| tried.insert(found.0)) {
                let ids = std::iter::once(id).chain(rest.clone().take(REACH));
                let nodes = Trial::new(graph, position, limits).follow(ids, &reads);
                found.extend(nodes.map(|nodes| Grid { position, limits, nodes }));
            }
        }
    }
    found
}

/// The operand of a node that rounds down a clamped value of the path, and its limits.
fn rounded_down(graph: &Graph, id: ValueId) -> Option<(ValueId, [f64; 2])> {
    let Op::Prim(prim @ (Prim::Floor | Prim::Trunc | Prim::ToInt)) = graph.op(id) else { return None };
    let position = graph.args(id)[0];
    let (inner, outer) = limit(graph, position)?;
    let limits = match (outer, limit(graph, inner)?.1) {
        (Limit::Low(low), Limit::High(high)) | (Limit::High(high), Limit::Low(low)) => [low, high],
        _ => return None,
    };
    let is_usable =
        (0.0..=MOST_KNOTS).contains(&(limits[1] - limits[0])) && limits[0].abs() < f64::from(i16::MAX);
    let is_floor = prim == Prim::Floor || limits[0] >= 0.0;
    (is_usable && is_floor && graph.varies(id) && !graph.origin(id).is_ramp).then_some((position, limits))
}

enum Limit {
    Low(f64),
    High(f64),
}

/// What a node limits, and the constant that it limits it to.
fn limit(graph: &Graph, id: ValueId) -> Option<(ValueId, Limit)> {
    let (Op::Prim(prim), &[value, limit]) = (graph.op(id), graph.args(id)) else { return None };
    let limit = f64::from_word(graph.as_const(limit)?);
    match prim {
        Prim::Max | Prim::AtLeast => Some((value, Limit::Low(limit))),
        Prim::Min | Prim::AtMost => Some((value, Limit::High(limit))),
        _ => None,
    }
}

/// A run of what follows a cast, with a pair of lanes at each knot: one in the cell on each side.
struct Trial<'a> {
    graph: &'a Graph,
    position: ValueId,
    knots: Vec<i64>,
    /// The lanes of each node that jumps. A real is a residue.
    jumping: FxHashMap<ValueId, Vec<Word>>,
}

impl<'a> Trial<'a> {
    fn new(graph: &'a Graph, position: ValueId, [low, high]: [f64; 2]) -> Self {
        let knots = (low.floor() as i64 + 1..=high.floor() as i64).collect();
        Self { graph, position, knots, jumping: FxHashMap::default() }
    }

    /// The nodes of the interpolation, unless something that jumps is read by anything else.
    fn follow(
        mut self,
        ids: impl Iterator<Item = ValueId>,
        reads: &[usize],
    ) -> Option<Vec<(ValueId, Member)>> {
        let (mut nodes, mut reads_to_come) = (Vec::new(), 0);
        for id in ids {
            let jumping_args =
                self.graph.args(id).iter().filter(|arg| self.jumping.contains_key(arg)).count();
            let is_cell = self.is_cell(id);
            if jumping_args == 0 && !is_cell {
                continue;
            }
            let lanes = (0..2 * self.knots.len()).map(|lane| self.compute(id, lane, is_cell));
            let lanes: Vec<Word> = lanes.collect::<Option<_>>()?;
            reads_to_come -= jumping_args;
            if !is_cell && self.graph.ty(id) == Type::Real && is_continuous(&lanes) {
                nodes.push((id, Member::Result));
            } else {
                nodes.push((id, if is_cell { Member::Cell } else { Member::Inner }));
                reads_to_come += reads[id.index()];
                self.jumping.insert(id, lanes);
            }
        }
        (reads_to_come == 0 && !self.knots.is_empty()).then_some(nodes)
    }

    fn compute(&self, id: ValueId, lane: usize, is_cell: bool) -> Option<Word> {
        use Prim::*;
        let cell = self.knots[lane / 2] - i64::from(lane.is_multiple_of(2));
        match (self.graph.op(id), self.graph.args(id)) {
            (Op::Prim(Floor | Trunc), _) if is_cell => Some(residue::of_int(cell)),
            (Op::Prim(ToInt), _) if is_cell => Some(cell.to_word()),
            (Op::Prim(ToInt), &[of]) => Some((cell + self.distance_from_cell(of)?).to_word()),
            (Op::Prim(ToReal), &[a]) => Some(residue::of_int(i64::from_word(self.value(a, lane)?))),
            (Op::Prim(prim @ (IntAdd | IntSub | IntMul | IntMax | IntMin)), &[a, b]) => {
                Some(prim.eval([self.value(a, lane)?, self.value(b, lane)?, 0]))
            }
            (Op::Prim(prim), &[a, b] | &[a @ b]) => {
                residue::apply(prim, self.value(a, lane)?, self.value(b, lane)?)
            }
            (Op::Gather, &[table, index]) => {
                let entry = self.graph.entry_at(table, self.value(index, lane)?);
                // An entry is taken to have no slope in the position.
                self.value(entry, lane).filter(|_| entry != self.position)
            }
            _ => None,
        }
    }

    fn is_cell(&self, id: ValueId) -> bool {
        rounded_down(self.graph, id).is_some_and(|(position, _)| position == self.position)
    }

    /// The whole number that a real adds to the cell, as in `(x.floor() + 4.0) as usize`.
    fn distance_from_cell(&self, id: ValueId) -> Option<i64> {
        let (cell, distance) = match (self.graph.op(id), self.graph.args(id)) {
            (Op::Prim(prim @ (Prim::Add | Prim::Sub)), &[cell, constant]) => {
                let constant = f64::from_word(self.graph.as_const(constant)?);
                (cell, if prim == Prim::Add { constant } else { -constant })
            }
            _ => (id, 0.0),
        };
        (self.is_cell(cell) && f64::from(distance as i16) == distance).then_some((distance as i16).into())
    }

    /// An integer cannot be made up, since a single value would say nothing of the others.
    fn value(&self, id: ValueId, lane: usize) -> Option<Word> {
        match (self.jumping.get(&id), self.graph.ty(id), self.graph.as_const(id)) {
            (Some(lanes), ..) => Some(lanes[lane]),
            _ if id == self.position => Some(residue::of_int(self.knots[lane / 2])),
            (_, Type::Real, Some(bits)) => residue::of_real(f64::from_word(bits)),
            (_, Type::Real, None) => Some(residue::made_up(id.index())),
            (.., constant) => constant,
        }
    }
}

/// A product with 0 counts as jumping. As a result it would get a made-up value, which would hide what follows.
fn is_continuous(lanes: &[Word]) -> bool {
    lanes.iter().any(|&lane| lane != 0) && lanes.as_chunks().0.iter().all(|[below, above]| below == above)
}
