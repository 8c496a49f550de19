//! Runs that await their ops' async rules.
//!
//! The engine runs on a thread of its own and parks at each async rule, which the run's future polls. So the
//! executor is never blocked for long, and need be of no particular kind.
//!
//! With its async rules a payoff has another graph, so the first async run records and compiles it again. The calls in
//! that graph go to one queue, from whichever thread makes them. A run therefore takes the compiled payoff out of the
//! pricer's cache, polls its queue, and puts it back for the next. Only a run that overlaps others compiles another.

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::task::Poll;
use std::{panic, thread};

use aad_backends::Target;
use aad_core::lock;

use super::{Forward, Pricer};
use crate::compiled::CompiledPayoff;
use crate::ops::call::{Mode, RulePoller, RuleQueue};
use crate::risk::Directional;
use crate::run::{Derivatives, Query, Results, refuse};
use crate::{Backend, Draws, Error, ErrorKind, Inputs, Output, Run};

/// The most compiled payoffs that a pricer keeps, so that a burst of overlapping runs does not hold memory for good.
const MOST_IDLE: usize = 16;

/// The payoff compiled with its async rules, and the queue that its calls go to.
pub(super) struct AsyncPayoff {
    queue: Arc<RuleQueue>,
    compiled: CompiledPayoff,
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
        let results = self.awaiting(market, None, run).await?;
        Ok(O::collect(self.risks(market, results)))
    }

    /// Runs in forward mode if there is a direction, and otherwise in reverse mode.
    async fn awaiting(&self, market: &M, direction: Option<Vec<f64>>, run: Run) -> Result<Results, Error> {
        let own_point = self.point(market, &run)?;
        let words = own_point.market.clone();
        let spec = self.compiled.spec.clone();
        let target = Target::new(Backend::Simd)?.with_precision(self.compiled.engine.target().precision());
        let idle = lock(&self.async_cache).pop();
        let queue = idle.as_ref().map_or_else(Arc::default, |idle| idle.queue.clone());
        // Recording needs the market, and so happens here. Compiling may call the rules, and so must not.
        let build: Box<dyn FnOnce() -> Result<AsyncPayoff, Error> + Send> = match idle {
            Some(idle) => Box::new(|| Ok(idle)),
            None => {
                let mode = Mode::Async(queue.clone());
                let graph =
                    self.payoff.record_inside(market, spec.limits.recording, |run| mode.enter(run))?;
                let queue = queue.clone();
                Box::new(move || Ok(AsyncPayoff { queue, compiled: spec.build(graph, target)? }))
            }
        };
        // A thread that waits for a service must not be one of the pool that the rest of the program uses.
        let run = if run.threads.is_none() { run.threads(1) } else { run };
        let (pinned, settings) = (self.pinned.clone(), run.unwatched(Draws::clone));
        let job = move || {
            let built = build()?;
            if pinned.as_ref().is_some_and(|widths| !built.compiled.takes(widths)) {
                let cause =
                    "the pinned widths do not fit: with its async rules the payoff has other jumps to smooth";
                return refuse(cause, "call `unpin_widths` before an async run of this pricer");
            }
            let point = built.compiled.point(words, pinned.as_ref(), built.compiled.moments_for(&run));
            let derivatives = direction.as_deref().map_or(Derivatives::OfEachOutput, Derivatives::Along);
            let results = Query::new(&built.compiled, point, &run, derivatives)?.run()?;
            Ok((results, built))
        };
        // Only a run that succeeds puts its compiled payoff back. The pilot ignores arcs on which a call fails, so after
        // a failed or cancelled rule it may hold a poor plan.
        let (results, built) =
            run_on_thread(queue, job).await.map_err(|error| self.retold(error, market, &settings))?;
        let mut idle = lock(&self.async_cache);
        if idle.len() < MOST_IDLE {
            idle.push(built);
        }
        // A result looks for jumps after the run, and so with the sync rules.
        Ok(Results { point: own_point, ..results })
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
        // A bad direction is refused before any rule is called, and so costs no compiled payoff.
        Derivatives::Along(direction).check(&self.pricer.compiled)?;
        Ok(self.directionals(market, self.pricer.awaiting(market, Some(direction.to_vec()), run).await?))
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
