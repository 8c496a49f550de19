//! Runs at many markets of one shape, on common draws.

use aad_backends::engine::Markets;

use super::Pricer;
use crate::risk::Rows;
use crate::run::{Derivatives, Query, Results};
use crate::{Error, Inputs, Output, Risks, Run};

/// How many markets are prepared at a time, which bounds the memory that their draw-free work holds.
const MOST_PREPARED: usize = 8;

impl<M: Inputs> Pricer<M> {
    /// The value and the gradient at each of some markets: a book of trades, a grid of scenarios, or a history.
    ///
    /// A formula takes a market in each vector lane, so its results agree with those of [`run`](Self::run) to rounding.
    /// A simulation gives exactly those results, and shares each draw among up to eight markets.
    ///
    /// ```
    /// use aad::prelude::*;
    ///
    /// #[payoff]
    /// fn present_value(amount: f64, rate: f64) -> f64 {
    ///     amount / (1.0 + rate)
    /// }
    ///
    /// let book = [(100.0, 0.25), (50.0, 1.0)];
    /// let risks = Pricer::new(present_value::PAYOFF, &book[0])?.run_many(&book, Run::paths(1))?;
    /// assert_eq!((risks.value(1).mean, risks.gradient(1)), (25.0, &[0.5, -12.5][..]));
    /// # Ok::<(), aad::Error>(())
    /// ```
    ///
    /// # Errors
    /// That of [`run`](Self::run) at the first market that has one. Its message starts with that market's index.
    pub fn run_many(&self, markets: &[M], run: Run) -> Result<Risks, Error> {
        if let Some(rows) = self.formula_rows(markets, &run)? {
            return Ok(Risks(rows));
        }
        let in_market = |(index, error): (usize, Error)| {
            let message = format!("in market {index}, {}", error.message());
            error.with_message(&message)
        };
        Ok(Risks(Rows::of_runs(&self.compiled, self.results_at_each(markets, &run).map_err(in_market)?)))
    }

    /// The results of a formula that fails at none of the markets.
    fn formula_rows(&self, markets: &[M], run: &Run) -> Result<Option<Rows>, Error> {
        let compiled = &self.compiled;
        if compiled.slots() > 0 || !run.greeks || !run.is_simple() {
            return Ok(None);
        }
        let width = compiled.spec.market.len();
        let mut words = vec![0; markets.len() * width];
        if !markets
            .iter()
            .enumerate()
            .all(|(index, market)| self.load(market, &mut words[index * width..][..width]))
        {
            return Ok(None);
        }
        let (mut values, mut slopes) =
            (vec![0.0; markets.len()], vec![0.0; markets.len() * compiled.names.len()]);
        let room = Markets { words: &words, values: &mut values, slopes: &mut slopes };
        compiled.engine.run_markets(compiled.pathwise(), room, run.threads)?;
        Ok((!values.iter().any(|value| value.is_nan()))
            .then(|| Rows::of_formula(compiled, words, values, slopes)))
    }
}

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// The results of a run at each market, or the first error with its market's index.
    fn results_at_each(&self, markets: &[M], run: &Run) -> Result<Vec<Results>, (usize, Error)> {
        let derivatives = Derivatives::OfEachOutput;
        let mut all = Vec::with_capacity(markets.len());
        for group in markets.chunks(MOST_PREPARED) {
            let (query, first) = (|market| self.query(market, run, derivatives).ok(), all.len());
            // A formula has no draws to share.
            if self.compiled.slots() > 0
                && let Some(queries) = group.iter().map(query).collect::<Option<Vec<_>>>()
            {
                let retold = |(place, error)| (first + place, self.retold(error, &group[place], run));
                all.extend(Query::run_each(&queries).map_err(retold)?);
                continue;
            }
            for market in group {
                all.push(self.results(market, run, derivatives).map_err(|error| (all.len(), error))?);
            }
        }
        Ok(all)
    }
}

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
        let mut inputs = market.to_vec();
        let rung = |&value: &f64| {
            let mut moved = market.clone();
            inputs[index] = value;
            moved.set_from(&inputs).map(|()| moved)
        };
        let rungs: Vec<M> = values.iter().map(rung).collect::<Result<_, _>>()?;
        let all = self
            .results_at_each(&rungs, &run)
            .map_err(|(rung, error)| on_rung(error, input, values[rung]))?;
        Ok(all.into_iter().map(|results| O::collect(self.risks(market, results))).collect())
    }
}

/// Names the rung in an error's advice, which is otherwise about a market that the caller never made.
fn on_rung(error: Error, input: &str, value: f64) -> Error {
    let advice = error.advice().map_or_else(String::new, |advice| format!("; {advice}"));
    error.help(format!("this is the rung at which `{input}` is {value}{advice}"))
}
