//! The CUDA back end: compiles the text from `source` with NVRTC, and runs it on the first visible GPU.
//!
//! A block is a chunk and a thread is a path. The device folds each chunk into its eight lanes, and the host
//! adds the chunks up in the executors' fixed tree.
//!
//! Invariant: how many chunks a launch takes depends on the free memory, and no result depends on it.
//! Invariant: nothing here falls back to the CPU, and a missing library or a driver's failure is an `Error`.

#[cfg(feature = "cuda")]
mod driver;
#[cfg(feature = "cuda")]
mod kernels;
#[cfg(feature = "cuda")]
mod launch;
#[cfg(feature = "cuda")]
mod merge;
#[cfg(feature = "cuda")]
pub mod nvrtc;

use std::fmt;

use aad_core::program::Program;
use aad_core::{Error, ErrorKind};

#[cfg(feature = "cuda")]
pub use self::kernels::Kernels;
use crate::Precision;
use crate::executor::Executor;

#[cfg(not(feature = "cuda"))]
const NO_FEATURE: &str = "aad-compiler was built without its `cuda` feature";

/// Why the back end cannot run here: a feature, a library or a device is missing.
#[derive(Clone, Debug)]
pub struct Unavailable(String);

/// Why the back end cannot run here, if it cannot.
pub fn obstacle() -> Option<String> {
    describe().err().map(|why| why.0)
}

/// The GPU that would run the paths.
///
/// # Errors
/// Why there is none.
pub fn describe() -> Result<String, Unavailable> {
    #[cfg(feature = "cuda")]
    {
        let gpu = driver::Gpu::find()?;
        Ok(format!("{} ({})", gpu.name, nvrtc::Architecture::for_device(gpu.capability)?))
    }
    #[cfg(not(feature = "cuda"))]
    Err(Unavailable::new(NO_FEATURE))
}

/// Compiles a program in which no primitive is outlined.
#[cfg(feature = "cuda")]
pub(crate) fn load(program: &Program, precision: Precision) -> Result<Box<dyn Executor>, Error> {
    Ok(Box::new(Kernels::new(program, precision)?))
}

#[cfg(not(feature = "cuda"))]
pub(crate) fn load(_: &Program, _: Precision) -> Result<Box<dyn Executor>, Error> {
    Err(Unavailable::new(NO_FEATURE).into())
}

impl Unavailable {
    fn new(why: impl Into<String>) -> Self {
        Self(why.into())
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<Unavailable> for Error {
    fn from(why: Unavailable) -> Self {
        Self::new(ErrorKind::Backend, format!("`Backend::Cuda` cannot run here: {why}"))
    }
}
