//! Runs a graph on one path with std's functions. This is what a graph means.

use rustc_hash::FxHashMap;

use crate::ir::{Algebra, Argument, Graph, Numbers, Op, Scalar, Span, ValueId, Word};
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

/// Runs the graph until its end or its first failure.
pub fn evaluate(graph: &Graph, path: Path<'_>) -> Evaluation {
    let done = Evaluation {
        values: Vec::with_capacity(graph.len()),
        outputs: vec![0; graph.signature().outputs as usize],
        sums: vec![0.0; graph.signature().sums as usize],
        ..Evaluation::default()
    };
    let mut evaluator = Evaluator { graph, path, done, call_results: FxHashMap::default() };
    for id in graph.ids() {
        match evaluator.node(id) {
            Ok(value) => evaluator.done.values.push(value),
            Err(cause) => {
                evaluator.done.failure = Some(Error::new(ErrorKind::Panic, cause).at(graph.site(id)));
                break;
            }
        }
    }
    evaluator.done
}

struct Evaluator<'a> {
    graph: &'a Graph,
    path: Path<'a>,
    done: Evaluation,
    call_results: FxHashMap<ValueId, Vec<Word>>,
}

impl Evaluator<'_> {
    /// A node's value, which is 0 for a table or an effect.
    #[inline]
    fn node(&mut self, id: ValueId) -> Result<Word, String> {
        let args = self.graph.args(id);
        let Evaluation { values, outputs, sums, skipped_draws, .. } = &mut self.done;
        let arg = |k: usize| args.get(k).map_or(0, |arg| values[arg.index()]);
        match self.graph.op(id) {
            Op::Const(bits) => return Ok(bits),
            Op::Input(index) => return Ok(self.path.inputs[index as usize]),
            Op::Draw(slot) => return Ok(self.path.draws[slot as usize].to_word()),
            Op::Seed(index) => return Ok(self.path.seeds[index as usize].to_word()),
            Op::Prim(prim) => return Ok(Numbers.apply(prim, &[arg(0), arg(1), arg(2)])),
            Op::Lookup(span) => return Ok(self.path.inputs[span.at(arg(0))]),
            Op::Gather => {
                let entries = self.graph.args(args[0]);
                let entry = entries[Span { first: 0, len: entries.len() as u32 }.at(arg(1))];
                return Ok(values[entry.index()]);
            }
            Op::Call(function) => return self.call(id, function),
            Op::Custom(_) | Op::Extra(_) => {
                return Ok(match (self.graph.result_behind(id), self.graph.op(id)) {
                    (Some(result), _) => values[result.index()],
                    (None, Op::Extra(index)) => self.call_results[&args[0]][index as usize],
                    (None, _) => unreachable!("a custom node has a result"),
                });
            }
            Op::Output(index) => outputs[index as usize] = arg(0),
            Op::Accumulate(index) => sums[index as usize] += f64::from_word(arg(0)),
            Op::Scatter(span) => sums[span.at(arg(0))] += f64::from_word(arg(1)),
            Op::Trap(message) if bool::from_word(arg(0)) => return Err(self.message(message, &args[1..])),
            Op::SkipDraw(slot) if bool::from_word(arg(0)) => skipped_draws.push(slot),
            Op::Table | Op::Trap(_) | Op::SkipDraw(_) => {}
        }
        Ok(0)
    }

    fn call(&mut self, id: ValueId, function: u32) -> Result<Word, String> {
        let function = &self.graph.signature().functions[function as usize];
        let argument = |arg: &ValueId| Argument::Same(self.done.values[arg.index()]);
        let args: Vec<Argument<'_>> = self.graph.args(id).iter().map(argument).collect();
        let mut results = vec![0; function.results().len()];
        function.call(args[0], &args[1..], &mut results)?;
        let first = results[0];
        self.call_results.insert(id, results);
        Ok(first)
    }

    fn message(&self, message: u32, shown: &[ValueId]) -> String {
        let template = self.graph.signature().messages[message as usize].to_string();
        shown.iter().fold(template, |text, &value| {
            text.replacen("{}", &self.graph.ty(value).show(self.done.values[value.index()]), 1)
        })
    }
}
