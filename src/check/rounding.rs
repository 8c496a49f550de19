//! How far rounding alone could move one path's outputs, so that a check can tell a fault from noise.
//!
//! Each operation is given a few made-up rounding errors of random sign, which the derivative rules carry
//! forward. Unlike a worst-case bound, these do not grow exponentially along a time-stepping loop.

use aad_core::autodiff::rules;
use aad_core::ir::eval::Evaluation;
use aad_core::ir::{Graph, Numbers, Op, Prim, Scalar, Type, ValueId, Word};
use aad_core::jumps::Step;

use crate::Precision;

/// How many sets of errors are tried.
const TRIALS: u64 = 4;
/// The size of each error, relative to its result: well above the 2 ulp that a back end may be off by, since
/// errors that cancel in a trial need not in fact.
const ERROR_IN_ULP: f64 = 32.0;
/// The same margin over the relative error of statrs's `erf` and `erfc`, which is up to 1.1e-10.
const ROUGH_ERF_ERROR: f64 = 16.0 * 1.1e-10;

/// What rounding can do on one path.
pub(crate) struct Rounding {
    /// How far each output may move while every branch stays as it is.
    pub outputs: Vec<f64>,
    /// Whether a comparison or a rounding to a whole number, of a simulated value, could go the other way.
    pub may_branch_otherwise: bool,
    /// The nodes that compare or round reals and could go the other way, ascending.
    pub close_calls: Vec<ValueId>,
}

impl Rounding {
    /// Estimates the effect of rounding on a path that was evaluated to its end.
    pub fn of(graph: &Graph, evaluation: &Evaluation, precision: Precision) -> Self {
        let outputs = vec![0.0; evaluation.outputs.len()];
        let mut rounding = Self { outputs, may_branch_otherwise: false, close_calls: Vec::new() };
        for state in 0..TRIALS {
            let mut trial = Trial { graph, values: &evaluation.values, precision, errors: Vec::new(), state };
            for id in graph.ids() {
                let error = trial.error(id);
                trial.errors.push(error);
                match graph.op(id) {
                    Op::Output(index) => {
                        let reach = &mut rounding.outputs[index as usize];
                        *reach = reach.max(trial.errors[graph.args(id)[0].index()].abs());
                    }
                    Op::Prim(prim) if graph.varies(id) && trial.flips(id, prim) => {
                        rounding.may_branch_otherwise = true;
                        rounding.close_calls.extend(prim.has_steps().then_some(id));
                    }
                    _ => {}
                }
            }
        }
        rounding.close_calls.sort_unstable();
        rounding.close_calls.dedup();
        rounding
    }
}

/// One set of made-up rounding errors, carried through the graph.
struct Trial<'a> {
    graph: &'a Graph,
    values: &'a [Word],
    precision: Precision,
    errors: Vec<f64>,
    state: u64,
}

impl Trial<'_> {
    fn error(&mut self, id: ValueId) -> f64 {
        let args = self.graph.args(id);
        let value = self.values[id.index()];
        let error = match self.graph.op(id) {
            _ if self.graph.ty(id) != Type::Real => 0.0,
            Op::Prim(prim) if rules::has_slope(prim) => {
                let own = if is_exact(prim) { self.error_of_limit(id, prim) } else { self.own_error(value) };
                let own = own + self.error_of_plain_function(prim, value);
                let operands = self.operands(id, 0.0);
                let inherited = args.iter().enumerate().filter_map(|(k, arg)| {
                    let slope = rules::slope(&mut Numbers, prim, &operands[..args.len()], value, k);
                    slope.carry(&mut Numbers, self.errors[arg.index()].to_word()).map(f64::from_word)
                });
                own + inherited.sum::<f64>()
            }
            Op::Const(_) | Op::Input(_) | Op::Draw(_) if self.precision == Precision::F32 => {
                self.own_error(value)
            }
            Op::Gather => self.errors[self.graph.entry_at(args[0], self.values[args[1].index()]).index()],
            _ => 0.0,
        };
        if error.is_finite() { error } else { 0.0 }
    }

    /// How far off a maximum or a minimum is if rounding could make it choose its other operand.
    fn error_of_limit(&mut self, id: ValueId, prim: Prim) -> f64 {
        let (true, &[a, b]) = (prim.is_limit(), self.graph.args(id)) else { return 0.0 };
        let gap = f64::from_word(self.values[a.index()]) - f64::from_word(self.values[b.index()]);
        let reach = (self.errors[a.index()] - self.errors[b.index()]).abs();
        if gap.abs() < reach { self.next_sign() * reach } else { 0.0 }
    }

    /// How far off a primitive is in a plain function that takes it from statrs.
    fn error_of_plain_function(&mut self, prim: Prim, value: Word) -> f64 {
        let is_rough =
            self.graph.signature().has_rough_erf && matches!(prim, Prim::Erf | Prim::Erfc | Prim::NormCdf);
        if is_rough { self.next_sign() * ROUGH_ERF_ERROR * f64::from_word(value) } else { 0.0 }
    }

    fn own_error(&mut self, value: Word) -> f64 {
        self.next_sign() * ERROR_IN_ULP * epsilon(self.precision) * f64::from_word(value)
    }

    /// Whether a primitive that moves in steps would take one, were its operands off by their errors.
    fn flips(&self, id: ValueId, prim: Prim) -> bool {
        // `copysign` and `%` have slopes between their steps, so their results move with any error.
        let level = |multiple| {
            let operands @ [a, b, _] = self.operands(id, multiple);
            match Step::of(prim) {
                _ if !rules::has_slope(prim) => prim.eval(operands),
                Some(step) => step.level(step.position_on([a, b], 0)).to_word(),
                None => 0,
            }
        };
        level(1.0) != level(0.0) || level(-1.0) != level(0.0)
    }

    /// A primitive's operands, each moved by this multiple of its error.
    fn operands(&self, id: ValueId, multiple: f64) -> [Word; 3] {
        let mut operands = [0; 3];
        for (operand, arg) in operands.iter_mut().zip(self.graph.args(id)) {
            let value = self.values[arg.index()];
            let shift = multiple * self.errors[arg.index()];
            *operand = if shift == 0.0 { value } else { (f64::from_word(value) + shift).to_word() };
        }
        operands
    }

    /// A number of either sign, between 1/2 and 1 in size, from Knuth's linear congruential generator.
    fn next_sign(&mut self) -> f64 {
        self.state =
            self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let uniform = (self.state >> 11) as f64 / (1_u64 << 53) as f64;
        if uniform < 0.5 { uniform - 1.0 } else { uniform }
    }
}

/// The gap between 1 and the next number in this precision.
pub(super) fn epsilon(precision: Precision) -> f64 {
    if precision == Precision::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// Whether the primitive only chooses an operand or its sign.
fn is_exact(prim: Prim) -> bool {
    use Prim::*;
    matches!(prim, Select | Neg | Abs | Copysign | Max | Min | AtLeast | AtMost)
}
