//! Lists the nodes at which an output can change abruptly, and what each depends on and reaches.

use rustc_hash::FxHashMap;

use super::Step;
use crate::Site;
use crate::ir::{Graph, Op, Prim, Scalar, Type, ValueId};

/// One unrolled comparison or rounding that reaches an output.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// Its node.
    pub node: ValueId,
    /// Its geometry.
    pub step: Step,
    /// What moves it.
    pub role: Role,
    /// Its place in [`Edges::groups`].
    pub group: usize,
}

/// What moves an edge's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Both draws and inputs, by slopes. If the payoff jumps here, pathwise Greeks miss it.
    Boundary,
    /// Draws by slopes, and inputs only through other edges.
    Fixed,
    /// Draws only through other edges, so it takes separate values, as a count does.
    Stepwise,
    /// Inputs by slopes, and no draws.
    DrawFree,
}

/// The unrolled copies of one place in the source. They are judged together.
#[derive(Clone, Debug)]
pub struct EdgeGroup {
    /// The place.
    pub site: Site,
    /// The geometry that each copy has.
    pub step: Step,
    /// What moves each copy.
    pub role: Role,
    /// Places in [`Edges::all`], ascending.
    pub edges: Vec<usize>,
}

/// The edges of a graph.
#[derive(Clone, Debug, Default)]
pub struct Edges {
    /// In the graph's order.
    pub all: Vec<Edge>,
    /// In the order of their first edges.
    pub groups: Vec<EdgeGroup>,
}

/// Whether [`Edges::of`] could find any. It is far quicker.
pub fn has_edges(graph: &Graph) -> bool {
    graph.ids().any(|id| match graph.op(id) {
        Op::Prim(prim) => Step::of(prim).is_some() || prim == Prim::ToBits,
        Op::Call(_) | Op::Extra(_) => graph.ty(id) != Type::Real,
        op => op == Op::NoSmooth,
    })
}

/// The arguments whose jumps are jumps of a node. The user answers for a marked condition, and for the body
/// of an op that has a rule.
pub fn feeds(graph: &Graph, id: ValueId) -> &[ValueId] {
    if let Some(custom) = graph.custom(id) {
        return custom.inputs;
    }
    let args = graph.args(id);
    match graph.op(id) {
        Op::NoSmooth => &[],
        Op::Call(_) => &args[1..],
        _ => args,
    }
}

/// The arguments that a node follows continuously. The bits of a real follow it too.
fn slopes(graph: &Graph, id: ValueId) -> &[ValueId] {
    match (graph.op(id), graph.ty(id)) {
        (_, Type::Mask) | (Op::Call(_) | Op::Extra(_), Type::Int) => &[],
        (Op::Extra(_), _) if graph.custom(id).is_none() => feeds(graph, graph.args(id)[0]),
        (Op::Prim(Prim::Copysign), _) => &graph.args(id)[..1],
        (Op::Prim(prim), _) if prim != Prim::Rem && Step::of(prim).is_some() => &[],
        _ => feeds(graph, id),
    }
}

/// The arguments that an edge's position is made of.
fn operands(graph: &Graph, id: ValueId) -> &[ValueId] {
    match graph.op(id) {
        Op::Prim(Prim::Copysign) => &graph.args(id)[1..],
        Op::Extra(_) => feeds(graph, graph.args(id)[0]),
        _ => feeds(graph, id),
    }
}

/// The roots, and the nodes that depend on one by way of the arguments that `through` gives.
fn downstream(
    graph: &Graph,
    is_root: impl Fn(ValueId) -> bool,
    through: fn(&Graph, ValueId) -> &[ValueId],
) -> Vec<bool> {
    let mut found = Vec::with_capacity(graph.len());
    for id in graph.ids() {
        found.push(is_root(id) || through(graph, id).iter().any(|arg| found[arg.index()]));
    }
    found
}

/// Adds to `found` the nodes that it depends on by way of the arguments that `through` gives.
pub(super) fn spread_upstream(graph: &Graph, found: &mut [bool], through: fn(&Graph, ValueId) -> &[ValueId]) {
    for id in graph.ids().rev() {
        if found[id.index()] {
            through(graph, id).iter().for_each(|arg| found[arg.index()] = true);
        }
    }
}

/// For each node, whether its jumps can be jumps of an output.
pub(super) fn reaching_outputs(graph: &Graph) -> Vec<bool> {
    let mut reaches: Vec<bool> = graph.ids().map(|id| matches!(graph.op(id), Op::Output(_))).collect();
    spread_upstream(graph, &mut reaches, feeds);
    reaches
}

impl Edges {
    /// The edges of a graph whose first `differentiable` inputs have Greeks.
    pub fn of(graph: &Graph, differentiable: usize) -> Self {
        Self::moved_by(graph, |input| input < differentiable)
    }

    /// The edges of a graph in which only these inputs move.
    pub fn moved_by(graph: &Graph, moves: impl Fn(usize) -> bool) -> Self {
        let drawn = downstream(graph, |id| matches!(graph.op(id), Op::Draw(_)), slopes);
        let has_greek = |id| matches!(graph.op(id), Op::Input(index) if moves(index as usize));
        let moved = downstream(graph, has_greek, slopes);
        let reaches = reaching_outputs(graph);

        let mut edges = Self::default();
        let mut places = FxHashMap::default();
        for node in graph.ids().filter(|id| reaches[id.index()]) {
            let Some(step) = step_at(graph, node) else { continue };
            let any = |flags: &[bool]| operands(graph, node).iter().any(|arg| flags[arg.index()]);
            let varies = operands(graph, node).iter().any(|&arg| graph.varies(arg));
            let role = match (varies, any(&drawn), any(&moved)) {
                (_, true, true) => Role::Boundary,
                (false, _, true) => Role::DrawFree,
                (false, _, false) => continue,
                _ if matches!(step, Step::Opaque(_)) => continue,
                (true, true, false) => Role::Fixed,
                (true, false, _) => Role::Stepwise,
            };
            let site = graph.site(node);
            let group = *places.entry((site, step, role)).or_insert_with(|| {
                edges.groups.push(EdgeGroup { site, step, role, edges: Vec::new() });
                edges.groups.len() - 1
            });
            edges.groups[group].edges.push(edges.all.len());
            edges.all.push(Edge { node, step, role, group });
        }
        edges
    }

    /// The inputs that move a group's positions by slopes, ascending.
    pub fn inputs_of(&self, graph: &Graph, group: usize) -> Vec<usize> {
        inputs_behind(graph, self.groups[group].edges.iter().map(|&edge| self.all[edge].node))
    }

    /// For each output, whether a group reaches it.
    pub fn outputs_of(&self, graph: &Graph, group: usize) -> Vec<bool> {
        let mut is_member = vec![false; graph.len()];
        self.groups[group].edges.iter().for_each(|&edge| is_member[self.all[edge].node.index()] = true);
        let found = downstream(graph, |id| is_member[id.index()], feeds);
        graph.output_nodes().iter().map(|id| found[id.index()]).collect()
    }
}

/// The inputs that move the operands of these nodes by slopes, ascending.
pub fn inputs_behind(graph: &Graph, nodes: impl IntoIterator<Item = ValueId>) -> Vec<usize> {
    let mut found = vec![false; graph.len()];
    nodes.into_iter().flat_map(|node| operands(graph, node)).for_each(|arg| found[arg.index()] = true);
    spread_upstream(graph, &mut found, slopes);
    let input = |id| if let Op::Input(index) = graph.op(id) { Some(index as usize) } else { None };
    let mut inputs: Vec<usize> = graph.ids().filter(|id| found[id.index()]).filter_map(input).collect();
    inputs.sort_unstable();
    inputs
}

/// Whether a node is a comparison that `is_nan`, `is_finite` or one of their kin makes. It has no boundary.
pub(super) fn classifies(graph: &Graph, id: ValueId) -> bool {
    let is_extreme = |&arg: &ValueId| {
        let size = graph.as_const(arg).map_or(0.0, |bits| f64::from_word(bits).abs());
        size >= f64::MAX / 2.0 || size == f64::MIN_POSITIVE
    };
    match (graph.op(id), graph.args(id)) {
        (Op::Prim(Prim::Eq | Prim::Ne), [a, b]) => a == b,
        (Op::Prim(Prim::Lt | Prim::Le), args) => args.iter().any(is_extreme),
        _ => false,
    }
}

fn step_at(graph: &Graph, id: ValueId) -> Option<Step> {
    match graph.op(id) {
        _ if classifies(graph, id) => None,
        Op::Prim(Prim::IntLt) => Some(Step::Opaque(Type::Mask)),
        Op::Prim(prim) => Step::of(prim),
        Op::Call(_) | Op::Extra(_) if graph.custom(id).is_none() => {
            Some(graph.ty(id)).filter(|&ty| ty != Type::Real).map(Step::Opaque)
        }
        _ => None,
    }
}
