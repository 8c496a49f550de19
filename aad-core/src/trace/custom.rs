//! What custom ops need of the recorder: scalars of any type, calls, rules, and recordings of their own.

use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Arc;

use super::scalar::Raw;
use super::{Int, Integer, Mask, Real, frames, recorder};
use crate::ir::{Builder, Function, Graph, Rule, Signature, Type, ValueId, Word};
use crate::{Error, Site};

/// A traced real, integer or mask.
#[derive(Clone, Copy)]
pub struct Slot(Raw);

impl Slot {
    /// A constant.
    pub fn known(ty: Type, word: Word) -> Self {
        Self(Raw::Known(ty, word))
    }

    /// Its bits, if it is a constant.
    pub fn as_known(self) -> Option<Word> {
        self.0.on_live_paths().as_known()
    }

    /// Its type.
    pub fn ty(self) -> Type {
        match self.0 {
            Raw::Known(ty, _) => ty,
            node => inspect(node, Graph::ty),
        }
    }

    /// Whether it depends on a draw.
    pub fn varies(self) -> bool {
        self.as_known().is_none() && inspect(self.0, Graph::varies)
    }

    /// The real that it is.
    pub fn real(self) -> Real {
        Real(self.0)
    }

    /// The mask that it is.
    pub fn mask(self) -> Mask {
        Mask(self.0)
    }

    /// The integer that it is.
    pub fn int<T: Integer>(self) -> Int<T> {
        Int::saturate(self.0)
    }
}

impl From<Real> for Slot {
    fn from(real: Real) -> Self {
        Self(real.0)
    }
}

impl From<Mask> for Slot {
    fn from(mask: Mask) -> Self {
        Self(mask.0)
    }
}

impl<T: Integer> From<Int<T>> for Slot {
    fn from(int: Int<T>) -> Self {
        Self(int.raw())
    }
}

fn inspect<R>(value: Raw, property: impl FnOnce(&Graph, ValueId) -> R) -> R {
    let id = value.id();
    recorder::with(|recorder| property(recorder.builder.graph(), id))
}

/// Calls a function on the live paths.
pub fn call(function: &Arc<dyn Function>, args: &[Slot]) -> Vec<Slot> {
    add(args, |builder, live, args| builder.call(function, live, args))
}

/// [`Builder::custom`] on the live paths.
pub fn with_rule(rule: &Arc<dyn Rule>, args: &[Slot]) -> Vec<Slot> {
    add(args, |builder, live, args| builder.custom(rule, live, args))
}

fn add(args: &[Slot], build: impl FnOnce(&mut Builder, ValueId, &[ValueId]) -> Vec<ValueId>) -> Vec<Slot> {
    let live = frames::live().id();
    let args: Vec<ValueId> = args.iter().map(|arg| arg.0.on_live_paths().id()).collect();
    recorder::with(|recorder| {
        let results = build(&mut recorder.builder, live, &args);
        results.into_iter().map(|id| Slot(Raw::from_id(recorder, id))).collect()
    })
}

/// Records a function of inputs of these types as a graph of its own.
///
/// # Errors
/// The function panics, or does something that cannot be compiled.
pub fn graph_of(
    site: Site,
    inputs: &[Type],
    body: impl FnOnce(Vec<Slot>) -> Vec<Slot>,
) -> Result<Graph, Error> {
    recorder::record(Signature { inputs: inputs.to_vec(), ..Signature::default() }, site, || {
        let input = |index| Slot(Raw::Node(recorder::Node::input(index)));
        for output in body((0..inputs.len() as u32).map(input).collect()) {
            let id = output.0.id();
            recorder::with(|recorder| recorder.builder.new_output(id));
        }
    })
}

/// Runs a twin as though all of it were on the caller's line, which is where its user looks for a fault.
#[track_caller]
pub fn at_caller<R>(twin: impl FnOnce() -> R) -> R {
    recorder::here();
    let site = recorder::site();
    let was_pinned = recorder::with(|recorder| recorder.builder.pin_site(true));
    let outcome = panic::catch_unwind(AssertUnwindSafe(twin));
    recorder::at(site);
    recorder::with(|recorder| recorder.builder.pin_site(was_pinned));
    outcome.unwrap_or_else(|payload| match payload.downcast::<Error>() {
        Ok(error) => fail(*error),
        Err(payload) => panic::resume_unwind(payload),
    })
}

/// Runs a twin, and then goes back to the line that was being recorded.
pub fn keeping_site<R>(twin: impl FnOnce() -> R) -> R {
    let site = recorder::site();
    let result = twin();
    recorder::at(site);
    result
}

/// The line that is being recorded.
pub fn site() -> &'static Location<'static> {
    recorder::site()
}

/// Ends the recording with an error at the current line.
pub fn fail(error: Error) -> ! {
    recorder::fail(error)
}

/// `yes` where the mask holds, and `no` elsewhere.
pub(crate) fn select(mask: Mask, yes: Real, no: Real) -> Real {
    Real(mask.choose(yes.0, no.0))
}

/// A comparison of two reals.
pub(crate) fn compare(prim: crate::ir::Prim, a: Real, b: Real) -> Mask {
    a.test(prim, b)
}
