//! Runs that await their ops' async rules.
//!
//! The engine runs on a thread of its own and parks at each async rule, which the run's future polls. So the
//! executor is never blocked for long, and need be of no particular kind.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::task::Poll;

use aad_backends::Target;
use aad_core::ir::Word;

use super::forward::{along, tangents_of};
use super::{Directional, Forward};
use crate::model::Model;
use crate::ops::call::{Mode, RulePoller, RuleQueue};
use crate::run::refuse;
use crate::runs::Results;
use crate::{Backend, Error, ErrorKind, Inputs, Output, Pricer, Run};

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// [`Pricer::run`], with the async rules of the payoff's ops. Each is awaited once for each block of paths
    /// that reaches it, and the sync rule or the body serves where an op has none.
    ///
    /// It works on any executor, and runs on [`Backend::Simd`] whatever the pricer's own back end. One block is
    /// in flight at a time, unless [`Run::threads`] asks for more. Dropping the future drops the rules in flight
    /// and asks no more. `examples/op_service.rs` has a whole program.
    ///
    /// # Errors
    /// A rule fails or panics, or any error of [`Pricer::run`].
    pub async fn run_async(&self, market: &M, run: Run) -> Result<O::Risks<M>, Error> {
        let work = |model: &Model, inputs: Vec<Word>, run: Run| model.results(inputs, &run, None);
        let results = self.awaiting(market, run, work).await?;
        Ok(O::collect(self.risks(market, results, None)))
    }

    async fn awaiting(
        &self,
        market: &M,
        run: Run,
        work: impl FnOnce(&Model, Vec<Word>, Run) -> Result<Results, Error> + Send + 'static,
    ) -> Result<Results, Error> {
        let (own_inputs, recipe, queue) =
            (self.inputs_of(market)?, self.model.recipe.clone(), Arc::<RuleQueue>::default());
        let mode = Mode::Async(queue.clone());
        let recorded =
            self.payoff.record_inside(market, recipe.limits.recording, |record| mode.enter(record))?;
        let target = Target::new(Backend::Simd)?.with_precision(self.model.engine.target().precision());
        let words = own_inputs[..recipe.market.len()].to_vec();
        // A thread that waits for a service must not be one of the pool that the rest of the program uses.
        let run = if run.threads.is_none() { run.threads(1) } else { run };
        let pinned = self.pinned.clone();
        let job = move || {
            let model = recipe.build(&recorded, target)?;
            if pinned.as_ref().is_some_and(|widths| !widths.fit(&model.analysis)) {
                let cause =
                    "the pinned widths do not fit: with its async rules the payoff has other jumps to smooth";
                return refuse(cause, "call `unpin_widths` before an async run of this pricer");
            }
            work(&model, model.with_widths(words, pinned.as_ref())?, run)
        };
        // A result looks for jumps after the run, and so with the sync rules.
        Ok(Results { inputs: own_inputs, ..serve(queue, job).await? })
    }
}

impl<M: Inputs, O: Output> Forward<'_, M, O> {
    /// [`Forward::run`], with async rules as [`Pricer::run_async`] awaits them.
    ///
    /// # Errors
    /// A rule fails or panics, or any error of [`Forward::run`].
    pub async fn run_async(
        &self,
        market: &M,
        direction: &[f64],
        run: Run,
    ) -> Result<Vec<Directional<M>>, Error> {
        self.check(direction)?;
        let direction = direction.to_vec();
        let work = move |model: &Model, inputs, run| {
            along(&tangents_of(model, model.engine.target())?, inputs, &direction, run)
        };
        Ok(self.results(market, self.pricer.awaiting(market, run, work).await?))
    }
}

/// Runs a job on a new thread, and answers its questions until it ends.
async fn serve(
    queue: Arc<RuleQueue>,
    job: impl FnOnce() -> Result<Results, Error> + Send + 'static,
) -> Result<Results, Error> {
    let mut poller = RulePoller::open(queue.clone());
    let (finish, finished) = channel();
    let run = move || {
        // Nobody listens if the future was dropped.
        _ = finish.send(catch_unwind(AssertUnwindSafe(job)));
        queue.wake();
    };
    std::thread::Builder::new().name("aad-async".to_owned()).spawn(run).map_err(|cause| {
        Error::new(ErrorKind::InvalidRun, format!("the thread of an async run could not be started: {cause}"))
    })?;
    std::future::poll_fn(move |context| {
        poller.poll_rules(context)?;
        finished
            .try_recv()
            .map_or(Poll::Pending, |ended| Poll::Ready(ended.unwrap_or_else(|panic| resume_unwind(panic))))
    })
    .await
}
