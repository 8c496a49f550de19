//! Chooses the threads of a run. Pools of a requested size are kept, since starting one costs more than a
//! short run.
//!
//! Invariant: no work goes to a pool that was started by another process. A forked child has its parent's pools, but
//! none of their threads.

use std::error::Error as _;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use std::time::Duration;

use aad_core::{Error, ErrorKind, lock};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::CHUNK;

/// How many pools are kept.
const KEPT_POOLS: usize = 4;
/// A request above this and above the number of cores could only exhaust the system, and is cut down.
const ALWAYS_GRANTED: usize = 64;
/// How long the first run of a process waits to hear from a global pool that something else has started.
const ANSWER_TIME: Duration = Duration::from_millis(50);

static POOLS: Mutex<Pools> = Mutex::new(Pools { process: 0, global: None, own: Vec::new() });

/// The pools of one process.
struct Pools {
    process: u32,
    /// Whether rayon's global pool is known to have threads here. It is missing until a run has wanted that pool.
    global: Option<Arc<AtomicBool>>,
    /// The pools of a requested size, with the least recently used first.
    own: Vec<Arc<ThreadPool>>,
}

pub(crate) enum Threads {
    /// The calling thread alone.
    Caller,
    /// The pool that the caller is in, or else rayon's global one.
    Current,
    Own(Arc<ThreadPool>),
}

impl Threads {
    pub fn new(wanted: Option<usize>, paths: u64) -> Result<Self, Error> {
        match wanted {
            _ if paths <= CHUNK => Ok(Self::Caller),
            None if rayon::current_thread_index().is_some() => Ok(Self::Current),
            None => Ok(Pools::of_this_process().default_threads()),
            Some(1) => Ok(Self::Caller),
            Some(count @ ..=ALWAYS_GRANTED) => Pools::of_this_process().of_size(count).map(Self::Own),
            Some(count) => {
                Pools::of_this_process().of_size(count.min(cores().max(ALWAYS_GRANTED))).map(Self::Own)
            }
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Caller => 1,
            Self::Current => rayon::current_num_threads(),
            Self::Own(pool) => pool.current_num_threads(),
        }
    }

    /// Runs `work` where rayon's calls use these threads. With just one, `work` must make no such call.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match self {
            Self::Caller | Self::Current => work(),
            Self::Own(pool) if rayon::current_thread_index() == pool.current_thread_index() => {
                pool.install(work)
            }
            Self::Own(pool) => install_from_another_pool(pool, work),
        }
    }
}

/// While a thread of one rayon pool waits for another pool, it takes more of its own pool's jobs onto its stack. If
/// each of them is such a run, the stack overflows. So the waiting is left to a thread that belongs to no pool.
fn install_from_another_pool<T: Send>(pool: &ThreadPool, work: impl FnOnce() -> T + Send) -> T {
    let mut work = Some(work);
    let mut install = || pool.install(work.take().expect("the work is done once"));
    let waited =
        thread::scope(|scope| Some(thread::Builder::new().spawn_scoped(scope, &mut install).ok()?.join()));
    // If no more threads can start, this one does the waiting after all.
    waited.map_or_else(install, |ended| ended.unwrap_or_else(|panic| resume_unwind(panic)))
}

impl Pools {
    fn of_this_process() -> MutexGuard<'static, Self> {
        let (mut pools, process) = (lock(&POOLS), std::process::id());
        if pools.process != process {
            // Dropping a pool would signal threads that do not exist here.
            std::mem::forget(std::mem::take(&mut pools.own));
            pools.process = process;
            pools.global = pools.global.take().map(|_| Arc::default());
        }
        pools
    }

    /// Rayon's global pool if it works, or else a pool of the same default size, or else the caller alone. All give the
    /// same result.
    fn default_threads(&mut self) -> Threads {
        if self.global.get_or_insert_with(try_global_pool).load(Relaxed) {
            return Threads::Current;
        }
        let configured = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
        self.of_size(configured.filter(|&count| count > 0).unwrap_or_else(cores))
            .map_or(Threads::Caller, Threads::Own)
    }

    fn of_size(&mut self, count: usize) -> Result<Arc<ThreadPool>, Error> {
        let pool = match self.own.iter().position(|pool| pool.current_num_threads() == count) {
            Some(index) => self.own.remove(index),
            None => Arc::new(start_pool(count)?),
        };
        if self.own.len() == KEPT_POOLS {
            self.own.remove(0);
        }
        self.own.push(pool.clone());
        Ok(pool)
    }
}

/// Starts rayon's global pool, and gives a flag that is set once that pool is known to have threads.
fn try_global_pool() -> Arc<AtomicBool> {
    let started = ThreadPoolBuilder::new().build_global();
    let has_threads = Arc::new(AtomicBool::new(started.is_ok()));
    // An error with no source means that the pool was there already, perhaps from before a fork. Only a job can tell,
    // and if the pool is merely busy, that job sets the flag for a later run.
    if started.is_err_and(|error| error.source().is_none()) {
        let ((answer, answered), flag) = (mpsc::channel(), has_threads.clone());
        let ask = || {
            rayon::spawn(move || {
                flag.store(true, Relaxed);
                _ = answer.send(());
            });
        };
        // Rayon panics if that earlier start had failed.
        if catch_unwind(AssertUnwindSafe(ask)).is_ok() {
            _ = answered.recv_timeout(ANSWER_TIME);
        }
    }
    has_threads
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

fn start_pool(count: usize) -> Result<ThreadPool, Error> {
    ThreadPoolBuilder::new().num_threads(count).thread_name(|k| format!("aad-{k}")).build().map_err(|cause| {
        Error::new(ErrorKind::InvalidRun, format!("{count} threads could not be started: {cause}"))
            .help("ask for fewer; `.threads(1)` starts none")
    })
}
