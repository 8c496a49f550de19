//! Builds the error message for a failed run. It evaluates the failing path again, and follows
//! the fault back to its line.

use aad_backends::engine::Fault;
use aad_core::ir::eval::{Evaluation, Path, evaluate};
use aad_core::ir::{Graph, Op, Prim, Scalar, Type, ValueId};
use aad_core::{Error, ErrorKind, pipeline};

/// The graph and the names that an error message refers to.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub graph: &'a Graph,
    /// The names of the inputs that have Greeks.
    pub names: &'a [String],
}

impl Subject<'_> {
    /// Names a value or a Greek.
    pub fn result(self, output: usize, input: Option<usize>) -> String {
        let of_output = match self.graph.signature().outputs as usize {
            outputs if output >= outputs => " of the weighted sum".to_owned(),
            1 => String::new(),
            _ => format!(" of output {output}"),
        };
        match input {
            Some(input) => format!("the Greek{of_output} for `{}`", self.names[input]),
            None => format!("the value{of_output}"),
        }
    }

    /// The error for a fault on the path with this number. Its seeds are the weights, if the run has any.
    pub fn fault_on_path(self, fault: Fault, number: u64, path: Path<'_>) -> Error {
        let evaluation = evaluate(self.graph, Path { seeds: &[], ..path });
        let found = evaluation.failure.clone().or_else(|| {
            let Fault::NotFinite { output, input } = fault else { return None };
            let what = self.result(output, input);
            match input {
                None => self.bad_value(&evaluation, output, &what),
                Some(input) => self.bad_greek(path, output, input, &what),
            }
        });
        let replay = format!(
            "`pricer.draws_of(&market, &run, {number})` gives the draws with which `Rng::from_draws` \
             replays this path in the plain function"
        );
        let error = match found {
            Some(error) if self.graph.signature().draws == 0 => {
                error.help("call the plain function on this market to see it happen")
            }
            Some(error) => error.help(replay),
            None => self.fault_of_many(fault),
        };
        error.on_path(number)
    }

    /// The error for a fault in the row of second derivatives for the input `row`, if that row's graph shows it.
    pub fn fault_in_row(self, fault: &Fault, row: &str, path: Path<'_>) -> Option<Error> {
        let Fault::NotFinite { output, input } = *fault else { return None };
        let error = if let Some(input) = input {
            let what = format!("the second derivative in `{row}` and `{}`", self.names[input]);
            self.bad_greek(path, output, input, &what)?
        } else {
            let what = format!("the derivative in `{row}`, from which second ones are taken,");
            self.bad_value(&evaluate(self.graph, path), output, &what)?
        };
        Some(error.help(format!(
            "move the market off the edge of this line's domain, or leave `{row}` out of `second_order`"
        )))
    }

    /// Says what a node computed on a path, as in `this line computes sqrt(-1.0) = NaN`.
    pub fn computation(self, evaluation: &Evaluation, id: ValueId) -> String {
        if id.index() >= evaluation.values.len() {
            return "this line computes a NaN".to_owned();
        }
        Trail { graph: self.graph, evaluation, names: self.names }.describe(id)
    }

    /// The error for a fault that no path shows when its graph is evaluated alone.
    pub fn fault_of_many(self, fault: Fault) -> Error {
        match fault {
            Fault::Panic(Some(cause)) => Error::new(ErrorKind::Panic, cause),
            Fault::Panic(None) => {
                Error::new(ErrorKind::Panic, "the payoff fails a check by a rounding error").help(
                    "`exp`, `ln` and their kin may differ from std's in the last bit on a path; leave a \
                     margin in the assertion or index, or use `Backend::Interpreter`",
                )
            }
            Fault::NotFinite { output, input } => {
                let cause = format!("the sum over paths of {} is not finite", self.result(output, input));
                Error::new(ErrorKind::NotFinite, cause).help(
                    "scale the payoff down if it is near `f64::MAX`; otherwise look for an argument \
                     within a rounding error of the edge of its function's domain",
                )
            }
        }
    }

    fn bad_value(self, evaluation: &Evaluation, output: usize, what: &str) -> Option<Error> {
        let trail = Trail { graph: self.graph, evaluation, names: self.names };
        trail.error(Op::Output(output as u32), what)
    }

    fn bad_greek(self, path: Path<'_>, output: usize, input: usize, what: &str) -> Option<Error> {
        let signature = self.graph.signature();
        let active: Vec<bool> = (0..signature.inputs.len()).map(|k| k == input).collect();
        let seed = |k: usize| path.seeds.get(k).copied().unwrap_or(f64::from(k == output));
        let seeds: Vec<f64> = (0..signature.outputs as usize).map(seed).collect();
        let graph = &pipeline::adjoint(self.graph, &active).ok()?;
        let evaluation = &evaluate(graph, Path { seeds: &seeds, ..path });
        let trail = Trail { graph, evaluation, names: self.names };
        evaluation.failure.clone().or_else(|| trail.error(Op::Accumulate(input as u32), what))
    }
}

/// One evaluated path, in which values that are not finite can be followed to their source.
struct Trail<'a> {
    graph: &'a Graph,
    evaluation: &'a Evaluation,
    names: &'a [String],
}

impl Trail<'_> {
    /// The error for the first `sink` that receives a value that is not finite, if one does.
    fn error(&self, sink: Op, what: &str) -> Option<Error> {
        let graph = self.graph;
        let mut user =
            graph.ids().find(|&id| graph.op(id) == sink && self.is_not_finite(graph.args(id)[0]))?;
        let mut source = graph.args(user)[0];
        let result = self.real(source);
        while let Some(cause) = self.cause_of(source) {
            (user, source) = (source, cause);
        }
        // A leaf is shared by every line that reads it, so the line to show is the reader's.
        let site = graph.site(if graph.op(source).is_leaf() { user } else { source });
        let cause = format!("{what} is {result}, because {}", self.describe(source));
        Some(Error::new(ErrorKind::NotFinite, cause).at(site))
    }

    /// The argument that made a node's value what it is, unless the trouble starts at the node itself.
    fn cause_of(&self, id: ValueId) -> Option<ValueId> {
        let word = |id: ValueId| self.evaluation.values[id.index()];
        match (self.graph.op(id), self.graph.args(id)) {
            (Op::Prim(Prim::Select), &[mask, yes, no]) => {
                Some(if bool::from_word(word(mask)) { yes } else { no })
            }
            (Op::Prim(prim), args) if prim.is_limit() => {
                args.iter().copied().find(|&arg| word(arg) == word(id))
            }
            (Op::Gather, &[table, index]) => Some(self.graph.entry_at(table, word(index))),
            (_, args) => {
                let bad = args.iter().copied().filter(|&arg| self.is_not_finite(arg));
                bad.min_by_key(|&arg| (!self.real(arg).is_nan(), arg))
            }
        }
    }

    fn describe(&self, source: ValueId) -> String {
        let graph = self.graph;
        let value = self.real(source);
        let in_sweep = graph.ids().take(source.index()).any(|id| matches!(graph.op(id), Op::Seed(_)));
        match graph.op(source) {
            Op::Input(index) => match self.names.get(index as usize) {
                Some(name) => format!("this line reads `{name}`, which is {value}"),
                None => format!("this line reads a data field that is {value}"),
            },
            _ if in_sweep => format!("the derivative reaches {value} at this line"),
            Op::Const(_) => format!("this line uses a constant that is {value}"),
            _ => {
                let reals = graph.args(source).iter().filter(|&&arg| graph.ty(arg) == Type::Real);
                let args: Vec<String> = reals.map(|&arg| format!("{:?}", self.real(arg))).collect();
                format!("this line computes {}({}) = {value}", graph.operation(source), args.join(", "))
            }
        }
    }

    fn real(&self, id: ValueId) -> f64 {
        f64::from_word(self.evaluation.values[id.index()])
    }

    fn is_not_finite(&self, id: ValueId) -> bool {
        self.graph.ty(id) == Type::Real && !self.real(id).is_finite()
    }
}
