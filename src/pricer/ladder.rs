//! Runs over a range of one input, on common draws.

use super::Pricer;
use crate::{Error, Inputs, Output, Run};

impl<M: Inputs + Clone, O: Output> Pricer<M, O> {
    /// What [`run`](Self::run) gives with one input set to each of these values in turn.
    ///
    /// `input` is one of [`Inputs::names`]. Every rung has the same draws, so the ladder is smooth, and nothing
    /// is compiled again.
    ///
    /// # Errors
    /// The market has no such input, or the first error of any rung.
    pub fn ladder(
        &self,
        market: &M,
        input: &str,
        values: &[f64],
        run: Run,
    ) -> Result<Vec<O::Risks<M>>, Error> {
        self.shape.check(&self.payoff.named(market))?;
        let index = self.compiled.index_of(input)?;
        let (mut inputs, mut moved) = (market.to_vec(), market.clone());
        let rung = |&value: &f64| {
            inputs[index] = value;
            moved.set_from(&inputs)?;
            self.run(&moved, run.clone()).map_err(|error| on_rung(error, input, value))
        };
        values.iter().map(rung).collect()
    }
}

/// Names the rung in an error's advice, which is otherwise about a market that the caller never made.
fn on_rung(error: Error, input: &str, value: f64) -> Error {
    let advice = error.advice().map_or_else(String::new, |advice| format!("; {advice}"));
    error.help(format!("this is the rung at which `{input}` is {value}{advice}"))
}
