//! One run across the ranks of an MPI communicator.
//!
//! The ranks share each wave of paths. Their parts are joined up a binomial tree and the result is passed
//! back down it, so all of them hold the same sums, and stop or fail after the same wave.
//!
//! Invariant: every rank takes part in the same number of exchanges. A rank that fails or panics on its own says so in
//! the next one, and a last exchange after the final wave makes sure that there is a next one.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use aad_core::trace::panic_text;
use mpi::Rank;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use serde::{Deserialize, Serialize};

use super::part::{Origin, Part};
use super::setup::{Results, Setup};
use super::waves::{Team, Wave};
use crate::{Error, ErrorKind, Inputs, Output, Pricer, Run, Stop};

/// MPI counts a message's bytes in 31 bits, so a longer one goes in pieces.
const PIECE: usize = 1 << 30;
/// The kinds of error that a run can end in.
const KINDS: [ErrorKind; 7] = [
    ErrorKind::InvalidRun,
    ErrorKind::InvalidInput,
    ErrorKind::ShapeChanged,
    ErrorKind::Backend,
    ErrorKind::Panic,
    ErrorKind::NotFinite,
    ErrorKind::Unsupported,
];

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// What [`run`](Self::run) gives, to the last bit, with the paths shared among the ranks of `world`.
    ///
    /// Every rank must call it with the same payoff, market and run, and every rank gets the result. Each uses
    /// its own threads. A rank that is cancelled or meets its deadline stops them all.
    ///
    /// # Errors
    /// The ranks disagree on what to run, or any of them fails. All of them then return that error.
    ///
    /// # Panics
    /// If a callback of the run does. The other ranks then return an error.
    pub fn run_mpi(&self, world: &impl Communicator, market: &M, run: Run) -> Result<O::Risks<M>, Error> {
        // A communicator of its own keeps these messages apart from the caller's.
        let results = run_on(&world.duplicate(), &|| self.setup(market, &run, None))?;
        Ok(O::collect(self.risks(market, results, None)))
    }
}

fn run_on<'a>(
    world: &SimpleCommunicator,
    setup: &dyn Fn() -> Result<Setup<'a>, Error>,
) -> Result<Results, Error> {
    let all_have_failed = Cell::new(false);
    let run = || {
        let setup = setup()?;
        let targets = setup.targets()?;
        let started = setup.start()?;
        let mut origin = started.origin();
        origin.settings = format!("paths({}).{}{targets}", setup.run.paths, origin.settings);
        started.run_with(&Ranks { world, origin, all_have_failed: &all_have_failed })
    };
    let tell_all = |error: Option<&Error>| {
        let message = error.map_or(Ok(None), |error| Err(Failure::of(error, world.rank())));
        exchange(world, message).map_err(Failure::into_error)
    };
    match catch_unwind(AssertUnwindSafe(run)) {
        Ok(result) if all_have_failed.get() => result,
        Ok(result) => tell_all(result.as_ref().err()).and(result),
        Err(panic) => {
            let cause = format!("it panicked: {}", panic_text(&*panic));
            _ = tell_all(Some(&Error::new(ErrorKind::Panic, cause)));
            resume_unwind(panic)
        }
    }
}

struct Ranks<'a> {
    world: &'a SimpleCommunicator,
    origin: Origin,
    /// Set when an exchange has given every rank an error.
    all_have_failed: &'a Cell<bool>,
}

/// The part of a wave that some neighbouring ranks ran.
#[derive(Serialize, Deserialize)]
struct Share {
    part: Part,
    cancelled: bool,
    late: bool,
    next: u64,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    /// Its place in [`KINDS`].
    kind: usize,
    text: String,
    path: Option<u64>,
}

/// There is no share in the last exchange of a run.
type Message = Result<Option<Share>, Failure>;

impl Team for Ranks<'_> {
    fn place(&self) -> (u64, u64) {
        (self.world.rank() as u64, self.world.size() as u64)
    }

    fn pace(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn join(&self, share: Result<Wave, Error>) -> Result<Wave, Error> {
        let own = share.map(|Wave { sums, interruption, next }| Share {
            part: Part { origin: self.origin.clone(), sums, estimates: Vec::new() },
            cancelled: interruption == Some(Stop::Cancelled),
            late: interruption == Some(Stop::Deadline),
            next,
        });
        let joined =
            exchange(self.world, own.map(Some).map_err(|error| Failure::of(&error, self.world.rank())));
        self.all_have_failed.set(joined.is_err());
        let Share { part, cancelled, late, next } =
            joined.map_err(Failure::into_error)?.expect("ranks that agree on a run agree on its waves");
        let interruption = if cancelled { Some(Stop::Cancelled) } else { late.then_some(Stop::Deadline) };
        Ok(Wave { sums: part.sums, interruption, next })
    }
}

/// Gives every rank the join of all their messages.
fn exchange(world: &SimpleCommunicator, mut message: Message) -> Message {
    let rank = world.rank();
    let children: Vec<Rank> = (0..rank.trailing_zeros().min(30))
        .map(|level| rank + (1 << level))
        .take_while(|&child| child < world.size())
        .collect();
    for &child in &children {
        message = join(message, decode(&receive(world, child), child), rank, child);
    }
    let mut bytes = serde_json::to_vec(&message).expect("a message has only text and integers");
    if rank > 0 {
        let parent = rank & (rank - 1);
        send(world, parent, &bytes);
        bytes = receive(world, parent);
        message = decode(&bytes, parent);
    }
    children.iter().rev().for_each(|&child| send(world, child, &bytes));
    message
}

/// Lower ranks have the lower paths, so their error is the one that a single process would give.
fn join(lower: Message, higher: Message, rank: Rank, higher_rank: Rank) -> Message {
    let Some((mut lower, higher)) = lower?.zip(higher?) else { return Ok(None) };
    let agreed = lower.part.origin.check(&higher.part.origin, &format!("the share of rank {higher_rank}"));
    agreed.map_err(|error| Failure::of(&error, rank))?;
    lower.part.sums.append(higher.part.sums);
    Ok(Some(Share {
        part: lower.part,
        cancelled: lower.cancelled || higher.cancelled,
        late: lower.late || higher.late,
        next: lower.next.min(higher.next),
    }))
}

fn decode(bytes: &[u8], sender: Rank) -> Message {
    serde_json::from_slice(bytes).unwrap_or_else(|cause| {
        let error = Error::new(ErrorKind::InvalidRun, format!("its message cannot be read: {cause}"));
        Err(Failure::of(&error.help("run the same program on every rank"), sender))
    })
}

fn send(world: &SimpleCommunicator, to: Rank, bytes: &[u8]) {
    for start in (0..=bytes.len()).step_by(PIECE) {
        world.process_at_rank(to).send(&bytes[start..bytes.len().min(start + PIECE)]);
    }
}

fn receive(world: &SimpleCommunicator, from: Rank) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (piece, _) = world.process_at_rank(from).receive_vec::<u8>();
        bytes.extend_from_slice(&piece);
        if piece.len() < PIECE {
            return bytes;
        }
    }
}

impl Failure {
    fn of(error: &Error, rank: Rank) -> Self {
        // The error that is made of this names the path again.
        let on_path = error.path().map_or_else(String::new, |path| format!("on path {path}, "));
        Self {
            kind: KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or(0),
            text: format!("rank {rank} failed: {}", error.to_string().replacen(&on_path, "", 1)),
            path: error.path(),
        }
    }

    fn into_error(self) -> Error {
        self.path.into_iter().fold(Error::new(KINDS[self.kind % KINDS.len()], self.text), Error::on_path)
    }
}
