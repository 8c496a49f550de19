//! Runs that await their ops' async rules.
//!
//! The engine runs on a thread of its own and parks at each async rule, which the run's future polls. So the
//! executor is never blocked for long, and need be of no particular kind.
//!
//! With its async rules a payoff has another graph, so the first async run records and compiles it again. The calls in
//! that model go to one queue, from whichever thread makes them. A run therefore takes the model out of the pricer's
//! cache, polls its queue, and puts it back for the next. Only a run that overlaps others may have to build another.

use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::{panic, thread};

use aad_backends::Target;
use aad_core::ir::Word;
use aad_core::lock;

use super::forward::{along, tangents_of};
use super::{Directional, Forward};
use crate::model::Model;
use crate::ops::call::{Mode, RulePoller, RuleQueue};
use crate::run::refuse;
use crate::runs::Results;
use crate::{Backend, Error, ErrorKind, Inputs, Output, Pricer, Run};

/// The most models that a pricer keeps, so that a burst of overlapping runs does not hold its memory for good.
const MOST_IDLE: usize = 16;

/// The async models that no run is using. Clones of a pricer share them.
#[derive(Clone, Default)]
pub(crate) struct AsyncCache(Arc<Mutex<Vec<AsyncModel>>>);

/// The payoff, compiled with its async rules.
struct AsyncModel {
    queue: Arc<RuleQueue>,
    model: Model,
    /// The model for forward mode, once a run has needed it.
    tangents: Option<Model>,
}

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// [`Pricer::run`], with the async rules of the payoff's ops. Each is awaited once for each block of paths
    /// that reaches it, and the sync rule or the body serves where an op has none.
    ///
    /// It works on any executor, and runs on [`Backend::Simd`] whatever the pricer's own back end. One block is
    /// in flight at a time, unless [`Run::threads`] asks for more. Dropping the future drops the rules in flight
    /// and asks no more. `examples/op_service.rs` has a whole program.
    ///
    /// The first async run compiles the payoff with its async rules, and later ones reuse that. A run may compile it
    /// again if it overlaps another, or follows one that failed or was dropped.
    ///
    /// # Errors
    /// A rule fails or panics, or any error of [`Pricer::run`].
    pub async fn run_async(&self, market: &M, run: Run) -> Result<O::Risks<M>, Error> {
        let work = |built: &mut AsyncModel, inputs, run| built.model.results(inputs, &run, None);
        let results = self.awaiting(market, run, work).await?;
        Ok(O::collect(self.risks(market, results, None)))
    }

    async fn awaiting(
        &self,
        market: &M,
        run: Run,
        work: impl FnOnce(&mut AsyncModel, Vec<Word>, Run) -> Result<Results, Error> + Send + 'static,
    ) -> Result<Results, Error> {
        let own_inputs = self.inputs_of(market)?;
        let recipe = self.model.recipe.clone();
        let words = own_inputs[..recipe.market.len()].to_vec();
        let target = Target::new(Backend::Simd)?.with_precision(self.model.engine.target().precision());
        let idle = lock(&self.async_cache.0).pop();
        let queue = idle.as_ref().map_or_else(Arc::default, |idle| idle.queue.clone());
        // Recording needs the market, and so happens here. Compiling may call the rules, and so must not.
        let build: Box<dyn FnOnce() -> Result<AsyncModel, Error> + Send> = match idle {
            Some(idle) => Box::new(|| Ok(idle)),
            None => {
                let mode = Mode::Async(queue.clone());
                let graph =
                    self.payoff.record_inside(market, recipe.limits.recording, |run| mode.enter(run))?;
                let queue = queue.clone();
                Box::new(move || {
                    Ok(AsyncModel { queue, model: recipe.build(&graph, target)?, tangents: None })
                })
            }
        };
        // A thread that waits for a service must not be one of the pool that the rest of the program uses.
        let run = if run.threads.is_none() { run.threads(1) } else { run };
        let pinned = self.pinned.clone();
        let job = move || {
            let mut built = build()?;
            if pinned.as_ref().is_some_and(|widths| !widths.fit(&built.model.analysis)) {
                let cause =
                    "the pinned widths do not fit: with its async rules the payoff has other jumps to smooth";
                return refuse(cause, "call `unpin_widths` before an async run of this pricer");
            }
            let inputs = built.model.with_widths(words, pinned.as_ref())?;
            Ok((work(&mut built, inputs, run)?, built))
        };
        // Only a run that succeeds gives its model back. The search for jumps and the choice of widths ignore paths
        // on which a call fails, so after a failed or cancelled rule the model may hold wrong ones.
        let (results, built) = run_on_thread(queue, job).await?;
        let mut idle = lock(&self.async_cache.0);
        if idle.len() < MOST_IDLE {
            idle.push(built);
        }
        // A result looks for jumps after the run, and so with the sync rules.
        Ok(Results { inputs: own_inputs, ..results })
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
        let work = move |built: &mut AsyncModel, inputs, run| {
            let AsyncModel { model, tangents, .. } = built;
            let compiled = tangents.take().map_or_else(|| tangents_of(model, model.engine.target()), Ok)?;
            along(tangents.insert(compiled), inputs, &direction, run)
        };
        Ok(self.results(market, self.pricer.awaiting(market, run, work).await?))
    }
}

/// Runs a job on a new thread, and polls the rules that it puts on the queue until it ends.
async fn run_on_thread<T: Send + 'static>(
    queue: Arc<RuleQueue>,
    job: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let mut poller = RulePoller::open(queue.clone());
    let (finish, finished) = channel();
    let run = move || {
        // Nobody listens if the future was dropped.
        _ = finish.send(panic::catch_unwind(panic::AssertUnwindSafe(job)));
        queue.wake();
    };
    thread::Builder::new().name("aad-async".to_owned()).spawn(run).map_err(|cause| {
        Error::new(ErrorKind::InvalidRun, format!("the thread of an async run could not be started: {cause}"))
    })?;
    std::future::poll_fn(move |context| {
        poller.poll_rules(context)?;
        let Ok(ended) = finished.try_recv() else { return Poll::Pending };
        Poll::Ready(ended.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
    .await
}
