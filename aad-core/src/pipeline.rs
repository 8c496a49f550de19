//! The order of the passes: from a recorded graph to the three things that a run executes.
//!
//! A run evaluates the prologue once, runs a program on every block of paths, and sweeps the epilogue over
//! each batch's sums to turn them into the inputs' adjoints.

use crate::ir::{Graph, Op};
use crate::passes::{self, Hoisted};
use crate::program::{Program, reroll};
use crate::{Error, Site, autodiff, math};

/// A payoff, split and differentiated.
pub struct Plan {
    /// The draw-free work. It has the payoff's inputs, and each program's inputs are its first outputs.
    pub prologue: Graph,
    /// The reverse of the prologue.
    pub epilogue: Epilogue,
    body: Graph,
    body_with_adjoint: Graph,
}

/// The reverse of a prologue, with a lane for each batch.
pub struct Epilogue {
    /// It has the payoff's inputs, and its outputs are the program's inputs.
    pub partials: Graph,
    /// Its seeds are the sums of [`Plan::risk_program`], and sum `i` is the adjoint of the payoff's input `i`.
    pub program: Program,
    /// For each further sum, the line at which an infinite slope was taken as 0 if that sum is not 0.
    pub flattened: Vec<Site>,
}

impl Plan {
    /// Plans the value of a simplified graph and its derivatives in the first `differentiable` inputs.
    ///
    /// # Errors
    /// A derivative must pass through a call that has no rule.
    pub fn new(graph: &Graph, differentiable: usize) -> Result<Self, Error> {
        let active: Vec<bool> = (0..graph.signature().inputs.len()).map(|k| k < differentiable).collect();
        let Hoisted { prologue, body } = passes::hoist(graph);
        let body_with_adjoint = autodiff::reverse(&body, &autodiff::active_outputs(&prologue, &active))?;
        let gradient = autodiff::gradient(&prologue, &active, &seeded_outputs(&body_with_adjoint))?;
        let Hoisted { prologue: partials, body: sweep } = passes::hoist(&gradient.graph);
        let epilogue = Epilogue { partials, program: program_of(&sweep), flattened: gradient.flattened };
        let Hoisted { prologue, body: body_with_adjoint } = passes::rehoist(prologue, &body_with_adjoint);
        Ok(Self { prologue, epilogue, body, body_with_adjoint })
    }

    /// The program for the outputs alone. One more output, the last, is a mask of the paths that trap.
    pub fn value_program(&self) -> Program {
        program_of(&self.body)
    }

    /// [`Plan::value_program`] with a reverse sweep, which adds the adjoint of its input `i` to sum `i`.
    pub fn risk_program(&self) -> Program {
        program_of(&self.body_with_adjoint)
    }

    /// Either program with every primitive left inline, for a target that has its own math library.
    pub fn whole_program(&self, greeks: bool) -> Program {
        let body = if greeks { &self.body_with_adjoint } else { &self.body };
        reroll(&passes::outline(&autodiff::without_rules(body), |_| true))
    }
}

/// One program for a whole payoff and its gradient, with the draw-free work left where the user wrote it. Its
/// uniforms are the graph's inputs, and sum `i` is the adjoint of input `i`.
///
/// # Errors
/// A derivative must pass through a call that has no rule.
pub fn standalone_program(graph: &Graph, differentiable: usize) -> Result<Program, Error> {
    let active: Vec<bool> = (0..graph.signature().inputs.len()).map(|k| k < differentiable).collect();
    let with_adjoint = autodiff::reverse(&passes::simplify(&passes::without_tables(graph)), &active)?;
    Ok(reroll(&passes::outline(&autodiff::without_rules(&with_adjoint), |_| true)))
}

/// Which of the prologue's outputs the paths give an adjoint.
fn seeded_outputs(body: &Graph) -> Vec<bool> {
    let mut seeded = vec![false; body.signature().sums as usize];
    for id in body.ids() {
        match body.op(id) {
            Op::Accumulate(sum) => seeded[sum as usize] = true,
            Op::Scatter(span) => seeded[span.places()].fill(true),
            _ => {}
        }
    }
    seeded
}

fn program_of(body: &Graph) -> Program {
    reroll(&passes::outline(&autodiff::without_rules(body), math::is_inline))
}
