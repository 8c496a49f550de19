//! Carries calls of async rules from the engine's threads, which block, to the run's future, which polls them.
//!
//! It needs nothing of an executor but a waker. Invariant: once a rule has failed or the future is dropped, every
//! call is refused at once, so the engine winds down and no service is asked again.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use aad_core::lock;

use crate::ops::definition::{AsyncRule, BatchArgs, Rows, RuleFuture, catch_panic};
use crate::{Error, ErrorKind};

/// The engine's end. It takes calls only while it has a [`RulePoller`], and so serves one run at a time.
#[derive(Default)]
pub(crate) struct RuleQueue(Mutex<State>);

#[derive(Default)]
struct State {
    is_open: bool,
    requests: Vec<Request>,
    waker: Option<Waker>,
}

struct Request {
    /// Names the op's function in an error message.
    name: String,
    future: RuleFuture,
    reply: SyncSender<Rows>,
}

impl RuleQueue {
    /// Blocks until the rule has answered, or the run has stopped.
    pub(super) fn call(&self, name: String, rule: &AsyncRule, args: BatchArgs) -> Result<Rows, Error> {
        let stopped = || Error::new(ErrorKind::InvalidRun, "the async run has stopped");
        let (reply, answer) = sync_channel(1);
        // Even the call that makes the rule's future may need the executor's context, so it is put off too.
        let rule = rule.clone();
        let future = Box::pin(async move { rule(args).await });
        match &mut *lock(&self.0) {
            State { is_open: true, requests, .. } => requests.push(Request { name, future, reply }),
            _ => return Err(stopped()),
        }
        self.wake();
        answer.recv().map_err(|_| stopped())
    }

    /// Has the executor poll the run's future again.
    pub fn wake(&self) {
        let waker = lock(&self.0).waker.take();
        waker.into_iter().for_each(Waker::wake);
    }
}

/// The future's end. Dropping it closes the queue and cancels the rules in flight.
pub(crate) struct RulePoller {
    queue: Arc<RuleQueue>,
    in_flight: Vec<Request>,
}

impl RulePoller {
    pub fn open(queue: Arc<RuleQueue>) -> Self {
        lock(&queue.0).is_open = true;
        Self { queue, in_flight: Vec::new() }
    }

    /// Polls every rule that the engine waits for, and arranges to be woken by the next call.
    pub fn poll_rules(&mut self, context: &mut Context<'_>) -> Result<(), Error> {
        {
            let mut state = lock(&self.queue.0);
            state.waker = Some(context.waker().clone());
            self.in_flight.append(&mut state.requests);
        }
        for mut request in std::mem::take(&mut self.in_flight) {
            let name = || format!("the async rule for {}", request.name);
            match catch_panic(name, || request.future.as_mut().poll(context))? {
                Poll::Pending => self.in_flight.push(request),
                // The engine's thread is blocked on this reply, so sending cannot fail.
                Poll::Ready(Ok(rows)) => _ = request.reply.send(rows),
                Poll::Ready(Err(cause)) => {
                    return Err(Error::new(ErrorKind::RuleFailed, format!("{} failed: {cause}", name())));
                }
            }
        }
        Ok(())
    }
}

impl Drop for RulePoller {
    fn drop(&mut self) {
        // Dropping a request wakes the thread that waits for it. The binding puts that off until the lock is free.
        let _unanswered = std::mem::take(&mut *lock(&self.queue.0));
    }
}
