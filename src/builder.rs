//! The options of a pricer, and the steps that build one.

use std::fmt;

use aad_backends::Target;
use aad_core::inputs::Shape;

use crate::model::Model;
use crate::pricer::{checked_words, plain_on};
use crate::{Backend, Error, Inputs, Output, Payoff, Precision, Pricer, check};

/// [`Pricer::new`] with options, from [`Pricer::builder`].
#[must_use]
pub struct PricerBuilder<M, O = f64> {
    payoff: Payoff<M, O>,
    backend: Backend,
    target: Option<Target>,
    precision: Precision,
    checked: bool,
}

impl<M: Inputs, O: Output> PricerBuilder<M, O> {
    pub(crate) fn new(payoff: Payoff<M, O>) -> Self {
        Self { payoff, backend: Backend::Auto, target: None, precision: Precision::F64, checked: true }
    }

    /// Chooses what runs the paths. The default is [`Backend::Auto`].
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, target: None, ..self }
    }

    /// Chooses the instruction set as well as the back end, so that one process can test them all.
    #[doc(hidden)]
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Chooses the width of the reals on each path. The default is [`Precision::F64`].
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Skips the check against the plain function, which [`build`](Self::build) then never calls.
    pub fn unchecked(self) -> Self {
        Self { checked: false, ..self }
    }

    /// Records, differentiates and compiles the payoff for markets of this one's shape, and checks the
    /// recording against the plain function on a few paths.
    ///
    /// # Errors
    /// An input is NaN, the back end cannot run here, the payoff does something that cannot be compiled, or
    /// the check fails.
    pub fn build(self, market: &M) -> Result<Pricer<M, O>, Error> {
        let Self { payoff, backend, target, precision, checked } = self;
        let target = target.map_or_else(|| Target::new(backend), Ok)?.with_precision(precision);
        let inputs = checked_words(market)?;
        let model = Model::new(&payoff.record(market)?, market.names(), target)?;
        if checked {
            check::recording(&model, &inputs, &plain_on(payoff, market), "")?;
        }
        Ok(Pricer { payoff, shape: Shape::of(market), model })
    }
}

impl<M, O> Clone for PricerBuilder<M, O> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<M, O> fmt::Debug for PricerBuilder<M, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("PricerBuilder");
        fields
            .field("payoff", &self.payoff)
            .field("backend", &self.backend)
            .field("checked", &self.checked)
            .finish()
    }
}
