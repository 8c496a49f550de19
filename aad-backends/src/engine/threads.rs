//! Chooses the threads of a run. Pools of a requested size are kept, since starting one costs more than a
//! short run.

use std::sync::{Arc, Mutex};

use aad_core::{Error, ErrorKind, lock};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::CHUNK;

/// How many pools are kept.
const KEPT_POOLS: usize = 4;
/// A request above this and above the number of cores could only exhaust the system, and is cut down.
const ALWAYS_GRANTED: usize = 64;

/// The least recently used is first.
static POOLS: Mutex<Vec<Arc<ThreadPool>>> = Mutex::new(Vec::new());

pub(super) enum Threads {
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
            None => Ok(Self::Current),
            Some(1) => Ok(Self::Caller),
            Some(count @ ..=ALWAYS_GRANTED) => pool_of(count).map(Self::Own),
            Some(count) => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                pool_of(count.min(cores.max(ALWAYS_GRANTED))).map(Self::Own)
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
            Self::Own(pool) => pool.install(work),
        }
    }
}

fn pool_of(count: usize) -> Result<Arc<ThreadPool>, Error> {
    let mut pools = lock(&POOLS);
    let pool = match pools.iter().position(|pool| pool.current_num_threads() == count) {
        Some(index) => pools.remove(index),
        None => Arc::new(start_pool(count)?),
    };
    if pools.len() == KEPT_POOLS {
        pools.remove(0);
    }
    pools.push(pool.clone());
    Ok(pool)
}

fn start_pool(count: usize) -> Result<ThreadPool, Error> {
    ThreadPoolBuilder::new().num_threads(count).thread_name(|k| format!("aad-{k}")).build().map_err(|cause| {
        Error::new(ErrorKind::InvalidRun, format!("{count} threads could not be started: {cause}"))
            .help("ask for fewer; `.threads(1)` starts none")
    })
}
