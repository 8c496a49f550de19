//! Copies a rule's graph into the graph that a pass is building.

use crate::ir::{Algebra, Builder, Graph, Op, ValueId};

/// Gives the outputs of `graph`, which must be reals, with `args` for its inputs. Its traps, calls and custom
/// nodes act only where `live` is true. Where a trap fires every output is NaN, because a reverse sweep has no
/// other way to fail.
pub(crate) fn inline(ir: &mut Builder, graph: &Graph, live: ValueId, args: &[ValueId]) -> Vec<ValueId> {
    let signature = graph.signature();
    let mut moved: Vec<ValueId> = Vec::with_capacity(graph.len());
    let mut outputs = vec![live; signature.outputs as usize];
    let mut failed = ir.mask(false);
    for id in graph.ids() {
        ir.at(graph.site(id));
        let mut operands: Vec<ValueId> = graph.args(id).iter().map(|arg| moved[arg.index()]).collect();
        if let Op::Call(_) | Op::Custom(_) | Op::Trap(_) = graph.op(id) {
            operands[0] = ir.and(live, operands[0]);
        }
        let value = match graph.op(id) {
            Op::Input(index) => Some(args[index as usize]),
            Op::Table => None,
            // The graph may be past the pass that lays out tables.
            Op::Gather => {
                let entries = graph.args(graph.args(id)[0]).iter().map(|entry| moved[entry.index()]);
                Some(ir.select_among(&entries.collect::<Vec<_>>(), operands[1]))
            }
            Op::Trap(_) => {
                ir.import(graph, id, &operands);
                failed = ir.or(failed, operands[0]);
                None
            }
            Op::Output(index) => {
                outputs[index as usize] = operands[0];
                None
            }
            _ => ir.import(graph, id, &operands),
        };
        // Nothing reads the place of a node that has no value.
        moved.push(value.unwrap_or(live));
    }
    let nan = ir.real(f64::NAN);
    outputs.into_iter().map(|output| ir.select(failed, nan, output)).collect()
}
