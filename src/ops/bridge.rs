//! Lets an engine on another thread wait for async rules, which the run's own future polls.
//!
//! It needs nothing of an executor but a waker. Invariant: once a rule has failed or the future is gone, every
//! question is refused at once, so the engine winds down and no service is asked again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use aad_core::lock;
use aad_core::trace::panic_text;

use super::batch::Lanes;
use super::definition::{Answer, Awaited, Rows};
use crate::{Error, ErrorKind};

const STOPPED: &str = "the async run has stopped";

/// The engine's end.
#[derive(Default)]
pub(crate) struct Bridge(Mutex<State>);

#[derive(Default)]
struct State {
    questions: Vec<Question>,
    waker: Option<Waker>,
    is_closed: bool,
}

struct Question {
    asker: String,
    answer: Answer,
    reply: SyncSender<Rows>,
}

impl Bridge {
    /// Blocks until the rule has answered.
    pub fn ask(&self, asker: String, rule: &Awaited, lanes: Lanes) -> Result<Rows, String> {
        let (rule, (reply, replied)) = (rule.clone(), sync_channel(1));
        // Even the call that makes the rule's future belongs on the executor.
        let answer = Box::pin(async move { rule(lanes).await });
        {
            let mut state = lock(&self.0);
            if state.is_closed {
                return Err(STOPPED.to_owned());
            }
            state.questions.push(Question { asker, answer, reply });
        }
        self.wake();
        replied.recv().map_err(|_| STOPPED.to_owned())
    }

    pub fn wake(&self) {
        let waker = lock(&self.0).waker.take();
        waker.into_iter().for_each(Waker::wake);
    }
}

/// The future's end. Dropping it cancels the rules in flight.
#[derive(Default)]
pub(crate) struct Desk {
    pub bridge: Arc<Bridge>,
    open: Vec<Question>,
}

impl Desk {
    /// Polls every rule that the engine waits for, and arranges to be woken by the next question.
    pub fn serve(&mut self, context: &mut Context<'_>) -> Result<(), Error> {
        {
            let mut state = lock(&self.bridge.0);
            state.waker = Some(context.waker().clone());
            self.open.append(&mut state.questions);
        }
        for mut question in std::mem::take(&mut self.open) {
            let Question { asker, answer, reply } = &mut question;
            let (kind, cause) = match catch_unwind(AssertUnwindSafe(|| answer.as_mut().poll(context))) {
                Ok(Poll::Pending) => {
                    self.open.push(question);
                    continue;
                }
                Ok(Poll::Ready(Ok(rows))) => {
                    // The engine waits for this, so it cannot have gone.
                    _ = reply.send(rows);
                    continue;
                }
                Ok(Poll::Ready(Err(cause))) => (ErrorKind::RuleFailed, format!("failed: {cause}")),
                Err(payload) => (ErrorKind::Panic, format!("panicked: {}", panic_text(&*payload))),
            };
            return Err(Error::new(kind, format!("the async rule for {asker} {cause}")));
        }
        Ok(())
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        let closed = State { is_closed: true, ..State::default() };
        let _unanswered = std::mem::replace(&mut *lock(&self.bridge.0), closed);
    }
}
