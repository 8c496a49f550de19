//! Finds ops by name, and takes new ones at run time. Any thread may use it.
//!
//! It holds every `#[custom_op]` in the program, every closure registered so far, and `relu`, `softplus`,
//! `sigmoid` and `norm_cdf` (also found as `normCdf`). The rest of [`math`](crate::math) and
//! [`smooth`](crate::smooth) is found with its module, as in `smooth::ramp`. A crate whose ops are used only by
//! name must be linked, with `use that_crate as _;`.
//!
//! ```
//! use aad::{Real, registry};
//!
//! registry::register_unary("house_kink", |x: Real| x.max(0.0) * x)?;
//! let op = registry::unary("house_kink")?;
//! assert_eq!(op.apply(3.0), 9.0);
//! assert_eq!(op.adjoint(3.0, 1.0)?, (9.0, (6.0,)));
//! # Ok::<(), aad::Error>(())
//! ```

pub(crate) mod check;
mod define;
pub(crate) mod listed;
mod op;
pub(crate) mod scalar;
pub(crate) mod sweep;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use aad_core::lock;

pub use self::define::{OpBuilder, define};
use self::listed::{AAD_CUSTOM_OPS, Listed};
pub use self::op::Op;
pub use self::scalar::{BinaryOp, NaryOp, UnaryOp};
use crate::ops::definition::Definition;
use crate::{Error, ErrorKind, Real};

static REGISTERED: Mutex<BTreeMap<String, Arc<Definition>>> = Mutex::new(BTreeMap::new());

/// The op with this name, or with this `module::name`, with its attributes at their defaults.
///
/// # Errors
/// No op has the name, or several have.
pub fn op(name: &str) -> Result<Op, Error> {
    if let Some(registered) = lock(&REGISTERED).get(name) {
        return Ok(Op::new(vec![registered.clone()]));
    }
    match &listed::named(name)[..] {
        [listed] => listed.op(),
        [] => {
            let names = names();
            let suggestion = did_you_mean(name, names.iter().map(String::as_str));
            let error = Error::new(ErrorKind::OpName, format!("no op is named `{name}`"));
            Err(error.help(format!("{suggestion}the registry holds {}", names.join(", "))))
        }
        several => {
            let paths: Vec<String> = several.iter().map(|listed| listed.to_string()).collect();
            let cause = format!("several ops are named `{name}`: {}", paths.join(" and "));
            Err(Error::new(ErrorKind::OpName, cause).help("put the module before the name"))
        }
    }
}

/// The op with this name, as a function of one `f64`.
///
/// # Errors
/// Those of [`op`] and [`Op::unary`].
pub fn unary(name: &str) -> Result<UnaryOp, Error> {
    op(name)?.unary()
}

/// The op with this name, as a function of two `f64`s.
///
/// # Errors
/// Those of [`op`] and [`Op::binary`].
pub fn binary(name: &str) -> Result<BinaryOp, Error> {
    op(name)?.binary()
}

/// The op with this name, as a function of a slice of `f64`s.
///
/// # Errors
/// Those of [`op`] and [`Op::nary`].
pub fn nary(name: &str) -> Result<NaryOp, Error> {
    op(name)?.nary()
}

/// A name for each op, sorted. It includes the module where the op's bare name would not find it.
pub fn names() -> Vec<String> {
    let mut names: Vec<String> = AAD_CUSTOM_OPS.iter().flat_map(Listed::names).collect();
    names.extend(lock(&REGISTERED).keys().cloned());
    names.sort();
    names.dedup();
    names
}

/// Registers a function of one real. To give it rules, use [`define`].
///
/// # Errors
/// The name is taken.
#[track_caller]
pub fn register_unary(name: &str, body: impl Fn(Real) -> Real + Send + Sync + 'static) -> Result<(), Error> {
    register_nary(name, 1, move |inputs| body(inputs[0]))
}

/// Registers a function of two reals.
///
/// # Errors
/// The name is taken.
#[track_caller]
pub fn register_binary(
    name: &str,
    body: impl Fn(Real, Real) -> Real + Send + Sync + 'static,
) -> Result<(), Error> {
    register_nary(name, 2, move |inputs| body(inputs[0], inputs[1]))
}

/// Registers a function of a fixed number of reals.
///
/// # Errors
/// The name is taken.
#[track_caller]
pub fn register_nary(
    name: &str,
    inputs: usize,
    body: impl Fn(&[Real]) -> Real + Send + Sync + 'static,
) -> Result<(), Error> {
    define(name, inputs, body).register()
}

fn register(definition: Definition) -> Result<(), Error> {
    let name = definition.name().to_owned();
    let refuse = |cause| Err(Error::new(ErrorKind::OpName, cause).help("choose another name"));
    if name.is_empty() || name.contains("::") {
        return refuse(format!("an op cannot be named {name:?}: a name is not empty, and has no `::`"));
    }
    let mut registered = lock(&REGISTERED);
    let holder = listed::named(&name).first().map(ToString::to_string);
    match holder.or_else(|| Some(format!("the op registered at {}", registered.get(&name)?.site))) {
        Some(holder) => refuse(format!("the name `{name}` is taken by {holder}")),
        None => {
            registered.insert(name, Arc::new(definition));
            Ok(())
        }
    }
}

/// The start of a help line that suggests the nearest name, if there is any.
fn did_you_mean<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> String {
    let bare = |name: &str| name.rsplit("::").next().unwrap_or(name).to_lowercase();
    let found = names.min_by_key(|name| edit_distance(&bare(wanted), &bare(name)));
    found.map_or_else(String::new, |name| format!("did you mean `{name}`? If not, "))
}

/// The Levenshtein distance, by dynamic programming on one row.
fn edit_distance(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.chars().count()).collect();
    for (i, from) in a.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, to) in b.chars().enumerate() {
            let least = (diagonal + usize::from(from != to)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], least);
        }
    }
    row[row.len() - 1]
}
