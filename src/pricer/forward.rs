//! Forward mode: the derivative of every output along one direction, with no reverse sweep.

use std::fmt;
use std::sync::Arc;

use aad_backends::Target;
use aad_core::autodiff;
use aad_core::ir::Word;

use crate::diagnose::sample_of;
use crate::jumps::Options;
use crate::model::{Model, Recipe};
use crate::runs::Results;
use crate::{Error, ErrorKind, Estimate, Inputs, Jump, Output, Pricer, Risk, Run, Stop, table};

/// A payoff compiled for directional derivatives, from [`Pricer::forward`].
pub struct Forward<'a, M, O = f64> {
    pub(super) pricer: &'a Pricer<M, O>,
    tangents: Model,
}

/// One output's value, and its derivative along a direction. It prints as a table.
pub struct Directional<M: Inputs> {
    /// The output's mean over the paths.
    pub value: Estimate,
    /// The sum of its Greeks, each times the direction's entry for that input.
    pub derivative: Estimate,
    /// It has no Greeks, but knows the jumps.
    risk: Risk<M>,
}

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// Compiles forward mode. One run of it gives the derivative of every output along one direction, so it
    /// suits a payoff with many outputs and one scenario. Ops use their `pushforward`.
    ///
    /// ```
    /// use aad::prelude::*;
    ///
    /// #[derive(Inputs)]
    /// struct Market { spot: f64, strike: f64 }
    ///
    /// #[payoff]
    /// fn ratio(m: &Market) -> f64 { m.spot / m.strike }
    ///
    /// let market = Market { spot: 6.0, strike: 2.0 };
    /// let pricer = Pricer::new(ratio::PAYOFF, &market)?;
    /// let outputs = pricer.forward()?.run(&market, &[1.0, 1.0], Run::paths(1))?;
    /// assert_eq!(outputs[0].derivative.mean, 0.5 - 1.5);
    /// # Ok::<(), aad::Error>(())
    /// ```
    ///
    /// # Errors
    /// An op's rule cannot be compiled.
    pub fn forward(&self) -> Result<Forward<'_, M, O>, Error> {
        Ok(Forward { pricer: self, tangents: tangents_of(&self.model, self.model.engine.target())? })
    }
}

impl<M: Inputs, O: Output> Forward<'_, M, O> {
    /// Each output's value and derivative. The direction has an entry for each of [`Inputs::names`].
    ///
    /// # Errors
    /// The direction has the wrong length or is not finite, or any error of [`Pricer::run`].
    pub fn run(&self, market: &M, direction: &[f64], run: Run) -> Result<Vec<Directional<M>>, Error> {
        self.check(direction)?;
        let inputs = self.pricer.inputs_of(market)?;
        Ok(self.results(market, along(&self.tangents, inputs, direction, run)?))
    }

    pub(super) fn check(&self, direction: &[f64]) -> Result<(), Error> {
        let names = &self.pricer.model.names;
        let cause = match direction.iter().position(|entry| !entry.is_finite()) {
            _ if direction.len() != names.len() => {
                format!("there are {} inputs, but the direction has {} entries", names.len(), direction.len())
            }
            Some(input) => format!("the direction is {} for `{}`", direction[input], names[input]),
            None => return Ok(()),
        };
        Err(Error::new(ErrorKind::InvalidInput, cause)
            .help("give a finite number for each of `names()`, in that order"))
    }

    pub(super) fn results(&self, market: &M, mut results: Results) -> Vec<Directional<M>> {
        let derivatives = results.outcomes.split_off(results.outcomes.len() / 2);
        let risks = self.pricer.risks(market, results, None).zip(derivatives);
        risks
            .map(|(risk, derivative)| Directional { value: risk.value, derivative: derivative.value, risk })
            .collect()
    }
}

/// A model with no Greeks, whose outputs are another's and then their tangents.
pub(super) fn tangents_of(model: &Model, target: Target) -> Result<Model, Error> {
    let graph = model.differentiated();
    let inputs = graph.signature().inputs.len();
    let active: Vec<bool> = (0..inputs).map(|input| input < model.names.len()).collect();
    let recipe = Recipe {
        names: [].into(),
        data_names: vec![String::new(); 2 * inputs].into(),
        market: vec![0; 2 * inputs].into(),
        options: Options::default(),
        limits: model.recipe.limits,
    };
    Arc::new(recipe).build(&autodiff::tangent(graph, &active)?, target)
}

/// Runs a model of tangents, at the inputs of the model that it came from.
pub(super) fn along(
    tangents: &Model,
    inputs: Vec<Word>,
    direction: &[f64],
    run: Run,
) -> Result<Results, Error> {
    let both = tangents.graph.signature().inputs.len();
    let mut all = inputs[..both / 2].to_vec();
    all.extend(direction.iter().map(|entry| entry.to_bits()));
    all.resize(both, 0);
    // The derivative is in doubt wherever Greeks would be, even if the run was told to leave those out.
    let mut sample = sample_of(&run);
    sample.greeks = true;
    let outcomes = tangents.run(&all, &run.value_only()).map_err(|error| match error.kind() {
        ErrorKind::NotFinite => {
            error.help("in forward mode, the second half of the outputs are the derivatives of the first")
        }
        _ => error,
    })?;
    Ok(Results { inputs, outcomes, rows: Vec::new(), sample })
}

impl<M: Inputs> Directional<M> {
    /// The jumps whose effect the derivative leaves out, as [`Risk::jumps`] gives them.
    pub fn jumps(&self) -> &[Jump] {
        self.risk.jumps()
    }

    /// What the table prints under itself, as [`Risk::warnings`] gives it.
    pub fn warnings(&self) -> Vec<String> {
        // A risk with no Greeks leaves its jumps out.
        self.risk.warnings().into_iter().chain(self.jumps().iter().map(Jump::to_string)).collect()
    }

    /// How many paths were run, as [`Risk::paths`] counts them.
    pub fn paths(&self) -> u64 {
        self.risk.paths()
    }

    /// Why the run ended before its last path, if it did.
    pub fn stopped(&self) -> Option<Stop> {
        self.risk.stopped()
    }
}

impl<M: Inputs> fmt::Display for Directional<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = [("value", self.value), ("derivative", self.derivative)];
        table::write(f, rows.into_iter().map(|(name, row)| (name.to_owned(), row)))?;
        self.warnings().iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

impl<M: Inputs> fmt::Debug for Directional<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Directional");
        fields
            .field("value", &self.value)
            .field("derivative", &self.derivative)
            .field("warnings", &self.warnings())
            .finish()
    }
}

impl<M: Inputs> Clone for Directional<M> {
    fn clone(&self) -> Self {
        Self { risk: self.risk.clone(), ..*self }
    }
}

impl<M, O> fmt::Debug for Forward<'_, M, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Forward").field(self.pricer).finish()
    }
}
