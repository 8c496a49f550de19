//! The result of a run.

mod batches;
mod calibration;
mod directional;
mod export;
mod output;
mod rows;
mod table;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use self::batches::RiskBatch;
pub(crate) use self::calibration::implied_by_fit;
pub use self::directional::Directional;
pub use self::output::Output;
use self::rows::Diagnosed;
pub(crate) use self::rows::Rows;
pub use self::rows::{Jacobian, Risks};
use crate::compiled::CompiledPayoff;
use crate::diagnose::{Diagnosis, add_jumps};
use crate::run::{Answer, Results};
use crate::{Estimate, Greeks, Inputs, Jump, Warning, Widths};

/// A value and its derivative in every input, each with a standard error.
///
/// It prints as a table, with any warnings under it. `{risk:.3}` sets the decimals.
pub struct Risk<M: Inputs> {
    /// The payoff's mean over the paths.
    pub value: Estimate,
    /// The market's own fields, with the value's derivative per unit of each input. After
    /// [`Run::value_only`](crate::Run::value_only) they are NaN.
    pub greeks: Greeks<M>,
    answer: Answer,
    /// The place of that answer among those of its run.
    number: usize,
    diagnosis: Arc<Diagnosis>,
    jumps: OnceLock<Vec<Jump>>,
}

impl<M: Inputs> Risk<M> {
    /// A risk for each answer of a run.
    #[inline]
    pub(crate) fn each(
        market: &M,
        compiled: &Arc<CompiledPayoff>,
        results: Results,
    ) -> impl Iterator<Item = Self> {
        let Diagnosed(answers, diagnosis) = Diagnosed::new(compiled, results);
        // Atomic operations and copies are a visible share of a closed form's run. So `repeat_n` gives the last risk the
        // `Arc` itself and not a clone, and each answer is read in place, since `zip` and `enumerate` would each copy it.
        let (mut diagnoses, mut answers) =
            (std::iter::repeat_n(diagnosis, answers.len()), answers.into_iter());
        (0..answers.len()).map(move |number| {
            let outcome = &answers.as_slice()[0].outcome;
            Self {
                value: outcome.value,
                greeks: match &outcome.gradient[..] {
                    [] => aad_core::inputs::greeks(market, &vec![not_computed(); compiled.names.len()]),
                    gradient => aad_core::inputs::greeks(market, gradient),
                },
                number,
                diagnosis: diagnoses.next().expect("there is one for each answer"),
                jumps: OnceLock::new(),
                answer: answers.next().expect("it has just been read"),
            }
        })
    }

    /// The Greek in the input with this name, which is one of [`Inputs::names`], such as `"vols[3]"`.
    pub fn greek(&self, input: &str) -> Option<Estimate> {
        self.index_of(input).map(|index| self.greek_at(index))
    }

    /// Each Greek with its input's name, in the order of [`Inputs::names`].
    pub fn named_greeks(&self) -> impl ExactSizeIterator<Item = (String, Estimate)> + DoubleEndedIterator {
        self.names().iter().enumerate().map(|(index, name)| (name.clone(), self.greek_at(index)))
    }

    /// The mean of each Greek, in the order of [`Inputs::to_vec`].
    pub fn gradient(&self) -> Vec<f64> {
        (0..self.names().len()).map(|index| self.greek_at(index).mean).collect()
    }

    /// The value's second derivative in two inputs, per unit of each: `second("spot", "spot")` is gamma.
    ///
    /// It is `None` unless both are among [`Inputs::names`], one of them was given to
    /// [`second_order`](crate::PricerBuilder::second_order), and the run computed Greeks. The order of the
    /// two makes no difference.
    pub fn second(&self, first: &str, second: &str) -> Option<Estimate> {
        self.answer.second(self.index_of(first)?, self.index_of(second)?)
    }

    /// Every second derivative that the run computed, once each and in the order of the table, with the names of its
    /// two inputs.
    pub fn seconds(&self) -> impl Iterator<Item = ([&str; 2], Estimate)> {
        self.answer
            .seconds()
            .map(|(inputs, second)| (inputs.map(|input| self.names()[input].as_str()), second))
    }

    /// The comparisons and roundings whose effect this result's Greeks leave out. If there are none, the
    /// payoff is continuous or [smoothing](crate::PricerBuilder::smooth_jumps) has mended it.
    ///
    /// The first call, or the first printing of the table, runs some thousands of trial paths at this run's
    /// market.
    pub fn jumps(&self) -> &[Jump] {
        self.jumps.get_or_init(|| self.diagnosis.jumps(self.number))
    }

    /// How this run searched for jumps and kinks.
    pub fn widths(&self) -> Widths {
        self.diagnosis.widths()
    }

    /// What the table prints under itself: every reason to doubt one of its numbers. They include the
    /// [`jumps`](Self::jumps), unless the run had no Greeks.
    ///
    /// The first call, or the first printing of the table, runs a sample of the paths again.
    pub fn warnings(&self) -> Vec<String> {
        self.typed_warnings().iter().map(Warning::to_string).collect()
    }

    /// The [`warnings`](Self::warnings) in parts, for a program to act on.
    pub fn typed_warnings(&self) -> Vec<Warning> {
        warnings_of(&self.diagnosis, self.number, &self.answer, || self.jumps())
    }

    /// The lines of the table. The value is read from the public field, since a user may have changed it.
    fn lines(&self) -> impl Iterator<Item = (&'static str, String, Estimate)> {
        let shown = self.shown();
        self.answer.lines(self.value, self.names()).map(move |(kind, name, line)| (kind, name, shown(line)))
    }

    /// What an estimate is printed and exported as. The public fields are filled before any warning is known.
    fn shown(&self) -> impl Fn(Estimate) -> Estimate + use<M> {
        let is_unknown = self.diagnosis.has_unknown_errors(self.number);
        move |estimate| if is_unknown { Estimate::new(estimate.mean, f64::NAN) } else { estimate }
    }

    fn names(&self) -> &Arc<[String]> {
        &self.diagnosis.payoff.spec.names
    }

    fn index_of(&self, input: &str) -> Option<usize> {
        self.names().iter().position(|name| name == input)
    }

    fn greek_at(&self, index: usize) -> Estimate {
        self.answer.outcome.gradient.get(index).copied().unwrap_or_else(not_computed)
    }
}

/// An answer's warnings, with its jumps if it has derivatives.
fn warnings_of<J: AsRef<[Jump]>>(
    diagnosis: &Diagnosis,
    number: usize,
    answer: &Answer,
    jumps: impl FnOnce() -> J,
) -> Vec<Warning> {
    let mut warnings = diagnosis.warnings(number, answer);
    if !answer.outcome.gradient.is_empty() || answer.derivative.is_some() {
        add_jumps(&mut warnings, jumps().as_ref());
    }
    warnings
}

fn not_computed() -> Estimate {
    Estimate::new(f64::NAN, f64::NAN)
}

impl<M: Inputs> Clone for Risk<M> {
    fn clone(&self) -> Self {
        Self {
            value: self.value,
            greeks: self.greeks.clone(),
            answer: self.answer.clone(),
            diagnosis: self.diagnosis.clone(),
            jumps: self.jumps.clone(),
            number: self.number,
        }
    }
}

/// It leaves out the warnings, since finding them runs paths. `Display` has them.
impl<M: Inputs> fmt::Debug for Risk<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Risk")
            .field("value", &self.value)
            .field("greeks", &self.greeks)
            .finish_non_exhaustive()
    }
}

impl<M: Inputs> fmt::Display for Risk<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        table::write(f, self.lines().map(|(_, name, estimate)| (name, estimate)), &self.warnings())
    }
}
