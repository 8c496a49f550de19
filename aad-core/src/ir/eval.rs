//! The one definition of what a graph means: each node, computed with std's functions.
//!
//! [`Evaluator`] computes a node on any number of paths side by side, and leaves the storage of values to its
//! caller. [`evaluate`] runs one path and keeps every value. Pilots run blocks of paths, and reuse rows.

use std::array;

use rustc_hash::FxHashMap;

use crate::ir::{Argument, Graph, Op, Prim, PrimVisitor, Scalar, ValueId, Word};
use crate::{Error, ErrorKind};

/// Everything that one path computed.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// The value of each node that was reached.
    pub values: Vec<Word>,
    /// The path's outputs.
    pub outputs: Vec<Word>,
    /// What the path adds to each sum.
    pub sums: Vec<f64>,
    /// The slots of the draws that the plain function does not take, ascending.
    pub skipped_draws: Vec<u32>,
    /// The first trap or failed call. Nothing after it was computed.
    pub failure: Option<Error>,
}

/// What a graph's leaves stand for on one path. Each slice is at least as long as the signature asks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Path<'a> {
    /// The inputs' bits.
    pub inputs: &'a [Word],
    /// The normal in each slot.
    pub draws: &'a [f64],
    /// The seed of each output.
    pub seeds: &'a [f64],
}

/// Runs the graph on one path, until its end or its first failure.
pub fn evaluate(graph: &Graph, path: Path<'_>) -> Evaluation {
    let mut evaluator = Evaluator::<1>::new(graph, path.inputs, path.seeds);
    let mut values = Vec::with_capacity(graph.len());
    let mut failed_node = None;
    for id in graph.ids() {
        let earlier: &[[Word; 1]] = &values;
        let row = move |arg: ValueId| &earlier[arg.index()];
        // Most nodes are primitives, which cannot fail. Skipping the check for failure after them speeds up small
        // runs, whose time goes on evaluating the prologue.
        if let Op::Prim(prim) = graph.op(id) {
            let value = apply(prim, graph.args(id), row);
            values.push(value);
            continue;
        }
        let value = evaluator.compute(id, row, |_, slot| path.draws[slot]);
        if bool::from_word(evaluator.failed[0]) {
            failed_node = Some(id);
            break;
        }
        values.push(value);
    }
    let values = values.into_flattened();
    let Evaluator { outputs, sums, skipped_draws, call_error, .. } = evaluator;
    let failure = failed_node.map(|id| {
        let cause = call_error.unwrap_or_else(|| trap_message(graph, id, &values));
        Error::new(ErrorKind::Panic, cause).at(graph.site(id))
    });
    Evaluation {
        values,
        outputs: outputs.into_flattened(),
        sums: sums.into_flattened(),
        skipped_draws,
        failure,
    }
}

fn trap_message(graph: &Graph, trap: ValueId, values: &[Word]) -> String {
    let Op::Trap(message) = graph.op(trap) else { unreachable!("only calls and traps fail") };
    let template = graph.signature().messages[message as usize].to_string();
    let shown = graph.args(trap)[1..].iter().map(|&arg| graph.ty(arg).show(values[arg.index()]));
    shown.fold(template, |text, value| text.replacen("{}", &value, 1))
}

/// Computes the nodes of a graph on `LANES` paths, and holds what their effects have done.
pub struct Evaluator<'a, const LANES: usize> {
    graph: &'a Graph,
    inputs: &'a [Word],
    seeds: &'a [f64],
    /// Each output on each lane.
    pub outputs: Vec<[Word; LANES]>,
    /// The mask of the lanes on which a trap has fired or a call has failed. Calls skip those lanes.
    pub failed: [Word; LANES],
    sums: Vec<[f64; LANES]>,
    /// The draws that the path skips, if there is only one lane.
    skipped_draws: Vec<u32>,
    /// What a failed call said, if there is only one lane.
    call_error: Option<String>,
    /// For each call with several results, their rows end to end.
    call_results: FxHashMap<ValueId, Vec<Word>>,
}

impl<'a, const LANES: usize> Evaluator<'a, LANES> {
    /// Prepares to compute a graph whose inputs and seeds are the same on every lane.
    pub fn new(graph: &'a Graph, inputs: &'a [Word], seeds: &'a [f64]) -> Self {
        Self {
            graph,
            inputs,
            seeds,
            outputs: vec![[0; LANES]; graph.signature().outputs as usize],
            failed: [0; LANES],
            sums: vec![[0.0; LANES]; graph.signature().sums as usize],
            skipped_draws: Vec::new(),
            call_error: None,
            call_results: FxHashMap::default(),
        }
    }

    /// A node's value on each lane, which is 0 for a table or an effect. `row` gives the values of an earlier node,
    /// and `draw` the normal for a lane and a slot.
    #[inline(always)]
    pub fn compute<'r>(
        &mut self,
        id: ValueId,
        row: impl Fn(ValueId) -> &'r [Word; LANES],
        draw: impl Fn(usize, usize) -> f64,
    ) -> [Word; LANES] {
        let graph = self.graph;
        let args = graph.args(id);
        let real = |k: usize, lane: usize| f64::from_word(row(args[k])[lane]);
        match graph.op(id) {
            Op::Prim(prim) => return apply(prim, args, row),
            Op::Const(bits) => return [bits; LANES],
            Op::Input(index) => return [self.inputs[index as usize]; LANES],
            Op::Draw(slot) => return array::from_fn(|lane| draw(lane, slot as usize).to_word()),
            Op::Seed(index) => return [self.seeds[index as usize].to_word(); LANES],
            Op::Lookup(span) => return row(args[0]).map(|index| self.inputs[span.at(index)]),
            Op::Gather => {
                let indices = row(args[1]);
                return array::from_fn(|lane| row(graph.entry_at(args[0], indices[lane]))[lane]);
            }
            Op::NoSmooth | Op::StopGradient => return *row(args[0]),
            Op::Call(function) => return self.call(id, function, row),
            Op::Extra(k) if graph.custom(id).is_none() => {
                return self.call_results[&args[0]].as_chunks().0[k as usize];
            }
            Op::Custom(_) | Op::Extra(_) => {
                return *row(graph.result_behind(id).expect("the node is custom"));
            }
            Op::Output(index) => self.outputs[index as usize] = *row(args[0]),
            Op::Accumulate(index) => (0..LANES).for_each(|k| self.sums[index as usize][k] += real(0, k)),
            Op::Scatter(span) => {
                (0..LANES).for_each(|k| self.sums[span.at(row(args[0])[k])][k] += real(1, k))
            }
            Op::Trap(_) => {
                self.failed.iter_mut().zip(row(args[0])).for_each(|(failed, fires)| *failed |= fires)
            }
            Op::SkipDraw(slot) if LANES == 1 && bool::from_word(row(args[0])[0]) => {
                self.skipped_draws.push(slot)
            }
            Op::Table | Op::SkipDraw(_) | Op::Enter(_) | Op::Leave(_) => {}
        }
        [0; LANES]
    }

    fn call<'r>(
        &mut self,
        id: ValueId,
        function: u32,
        row: impl Fn(ValueId) -> &'r [Word; LANES],
    ) -> [Word; LANES] {
        let graph = self.graph;
        let function = &graph.signature().functions[function as usize];
        let live: [Word; LANES] = array::from_fn(|lane| row(graph.args(id)[0])[lane] & !self.failed[lane]);
        let args: Vec<_> =
            graph.args(id)[1..].iter().map(|&arg| argument(row(arg), graph.varies(arg))).collect();
        let mut results = vec![0; function.results().len() * LANES];
        match function.call(argument(&live, true), &args, &mut results) {
            Ok(()) => {}
            Err(cause) if LANES == 1 => {
                self.failed.fill(true.to_word());
                self.call_error = Some(cause);
            }
            // The error does not say which lane is at fault, so each is tried alone.
            Err(_) => {
                for lane in (0..LANES).filter(|&lane| live[lane] != 0) {
                    let args: Vec<_> = args.iter().map(|arg| Argument::Same(arg.lane(lane))).collect();
                    let mut alone = vec![0; function.results().len()];
                    self.failed[lane] =
                        function.call(Argument::Same(live[lane]), &args, &mut alone).is_err().to_word();
                    results[lane..].iter_mut().step_by(LANES).zip(alone).for_each(|(to, from)| *to = from);
                }
            }
        }
        let first = results.as_chunks().0[0];
        if results.len() > LANES {
            self.call_results.insert(id, results);
        }
        first
    }
}

/// A primitive's value on each lane. `row` gives the values of its arguments.
#[inline(always)]
fn apply<'r, const LANES: usize>(
    prim: Prim,
    args: &[ValueId],
    row: impl Fn(ValueId) -> &'r [Word; LANES],
) -> [Word; LANES] {
    let operand = |k: usize| args.get(k).map_or(&[0; LANES], |&arg| row(arg));
    match LANES {
        1 => [prim.eval([operand(0)[0], operand(1)[0], operand(2)[0]]); LANES],
        _ => prim.dispatch(EachLane([operand(0), operand(1), operand(2)])),
    }
}

/// A row as an argument of a call. A draw-free row may differ between lanes, since pilots bump inputs.
fn argument(row: &[Word], varies: bool) -> Argument<'_> {
    let is_same = row.len() == 1 || (!varies && row.iter().all(|&word| word == row[0]));
    if is_same { Argument::Same(row[0]) } else { Argument::PerPath(row) }
}

/// Applies a primitive to rows of operands, in a loop that is compiled for that primitive alone.
struct EachLane<'a, const LANES: usize>([&'a [Word; LANES]; 3]);

impl<const LANES: usize> PrimVisitor for EachLane<'_, LANES> {
    type Output = [Word; LANES];

    fn visit<const INDEX: usize>(self) -> [Word; LANES] {
        let [a, b, c] = self.0;
        array::from_fn(|lane| Prim::ALL[INDEX].eval([a[lane], b[lane], c[lane]]))
    }
}
