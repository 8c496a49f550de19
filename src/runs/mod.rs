//! The ways to run a pricer beyond one plain run, and the ways in which results leave it.

mod batches;
mod export;
mod ladder;
mod limits;
#[cfg(feature = "mpi")]
mod mpi;
mod part;
mod replay;
#[cfg(feature = "serde")]
mod saved;
mod setup;
mod targets;
mod watch;
mod waves;
mod weighted;

pub use aad_backends::engine::Stop;

pub use self::batches::RiskBatch;
pub(crate) use self::limits::Limits;
pub use self::part::Part;
pub(crate) use self::setup::{Results, Setup};
pub use self::watch::Progress;
pub(crate) use self::watch::Watch;
pub(crate) use self::weighted::terms;
use crate::{Error, ErrorKind};

/// The place of an input among the names of all of them.
fn index_of(names: &[String], name: &str) -> Result<usize, Error> {
    names.iter().position(|other| other == name).ok_or_else(|| {
        let some = names.iter().take(8).map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        Error::new(ErrorKind::InvalidInput, format!("the market has no input named `{name}`"))
            .help(format!("use one of `market.names()`, such as {some}"))
    })
}
