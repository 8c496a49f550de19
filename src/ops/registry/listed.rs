//! The `#[custom_op]`s of the whole program, which the linker gathers.
#![allow(unsafe_code, reason = "`linkme` puts the list in a linker section of its own")]

use std::fmt;
use std::sync::Arc;

use super::Op;
use crate::ops::definition::Definition;
use crate::{Error, ErrorKind};

/// Every op that the macro has declared.
#[linkme::distributed_slice]
pub static AAD_CUSTOM_OPS: [Listed];

/// The entry that `#[custom_op]` adds to `AAD_CUSTOM_OPS`.
pub struct Listed {
    /// Its name, and then any alias.
    pub names: &'static [&'static str],
    /// The path of its module.
    pub module: &'static str,
    /// The file and the line of its declaration.
    pub line: (&'static str, u32),
    /// Whether it leaves its bare name free for users' ops.
    pub needs_module: bool,
    /// A definition for each of its types. An op with a const parameter has none.
    pub instances: fn() -> Vec<Arc<Definition>>,
}

impl Listed {
    pub(super) fn op(&self) -> Result<Op, Error> {
        let instances = (self.instances)();
        if instances.is_empty() {
            let cause = format!("{self} is generic over a length, so it cannot be called by name");
            return Err(
                Error::new(ErrorKind::Unsupported, cause).help("call it directly, or let it take slices")
            );
        }
        Ok(Op::new(instances))
    }

    /// Its names, each with the module if the bare name would not find this op alone.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.names.iter().map(|&name| match &named(name)[..] {
            [only] if std::ptr::eq(*only, self) => name.to_owned(),
            _ => format!("{}::{name}", self.module),
        })
    }
}

/// The ops that a name stands for. It may start with the end of a module's path, or with all of it from `crate`.
/// An op whose module matches in full hides the others.
pub(super) fn named(path: &str) -> Vec<&'static Listed> {
    let (module, name) = path.rsplit_once("::").map_or((None, path), |(module, name)| (Some(module), name));
    let is_in_module = |listed: &Listed| match module {
        Some(module) => {
            let below_crate = listed.module.find("::").map_or("", |start| &listed.module[start..]);
            let is_suffix = listed
                .module
                .strip_suffix(module)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with("::"));
            is_suffix || module.strip_prefix("crate") == Some(below_crate)
        }
        None => !listed.needs_module,
    };
    let mut found: Vec<&Listed> =
        AAD_CUSTOM_OPS.iter().filter(|listed| listed.names.contains(&name) && is_in_module(listed)).collect();
    if found.iter().any(|listed| Some(listed.module) == module) {
        found.retain(|listed| Some(listed.module) == module);
    }
    found.sort_by_key(|listed| (listed.module, listed.line));
    found
}

impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}::{}` ({}:{})", self.module, self.names[0], self.line.0, self.line.1)
    }
}
