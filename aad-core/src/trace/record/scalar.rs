//! What reals, integers and masks share: each is a known constant or a node.

use std::fmt;

use smallvec::SmallVec;

use super::recorder::Recorder;
use super::{Node, errors, recorder, refuse};
use crate::ir::{Algebra, Prim, Scalar, Type, ValueId, Word};

/// How every message says that a value is not known while recording.
pub(crate) const VARIES: &str = "depends on inputs, data or draws";

/// A value of the IR, before it is given a Rust type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Raw {
    Known(Type, Word),
    Node(Node),
}

impl Raw {
    pub fn known<T: Scalar>(value: T) -> Self {
        Self::Known(T::TYPE.expect("a scalar has a type"), value.to_word())
    }

    pub fn as_known<T: Scalar>(self) -> Option<T> {
        match self {
            Self::Known(_, word) => Some(T::from_word(word)),
            Self::Node(_) => None,
        }
    }

    pub fn id(self) -> ValueId {
        recorder::with(|recorder| self.id_in(recorder))
    }

    pub fn id_in(self, recorder: &mut Recorder) -> ValueId {
        match self {
            Self::Known(ty, word) => recorder.builder.constant(ty, word),
            Self::Node(node) => recorder.id(node),
        }
    }

    pub fn from_id(recorder: &Recorder, id: ValueId) -> Self {
        let graph = recorder.builder.graph();
        graph.as_const(id).map_or(Self::Node(recorder.node(id)), |word| Self::Known(graph.ty(id), word))
    }

    /// The constant that this is on all live paths, or else itself.
    ///
    /// After `if hit { break; } i += 1;` the counter is a select, but the paths still in the loop agree on it.
    pub fn on_live_paths(self) -> Self {
        let Self::Node(node) = self else { return self };
        recorder::with(|recorder| {
            let (graph, id) = (recorder.builder.graph(), recorder.id(node));
            recorder.frames.constant_on_live_paths(graph, id).unwrap_or(self)
        })
    }

    /// Applies a primitive whose result matters on every path, live or not.
    pub fn apply(prim: Prim, args: &[Self]) -> Self {
        if let Some(ty) = prim.result()
            && args.iter().all(|arg| matches!(arg, Self::Known(..)))
        {
            let word = |k: usize| args.get(k).and_then(|arg| arg.as_known()).unwrap_or(0);
            return Self::Known(ty, prim.eval([word(0), word(1), word(2)]));
        }
        recorder::with(|recorder| {
            let ids: SmallVec<[ValueId; 3]> = args.iter().map(|arg| arg.id_in(recorder)).collect();
            let id = recorder.builder.apply(prim, &ids);
            recorder.budget.check_size(recorder.size());
            Self::from_id(recorder, id)
        })
    }

    /// Applies a primitive of the user's, whose result matters only on the live paths.
    pub fn compute<const N: usize>(prim: Prim, args: [Self; N]) -> Self {
        let args = args.map(Self::on_live_paths);
        let result = Self::apply(prim, &args);
        follow_nan(prim, &args, result);
        result
    }

    /// The value at `index` on each path.
    pub fn gather(index: Self, values: &[Self]) -> Self {
        recorder::with(|recorder| {
            let ids: Vec<_> = values.iter().map(|value| value.id_in(recorder)).collect();
            let index = index.id_in(recorder);
            let first_new = recorder.builder.graph().len();
            let id = recorder.builder.gather(ids.len(), index, |_, k| ids[k]);
            if id.index() >= first_new {
                recorder.expansion += recorder.builder.graph().expansion_of(id);
            }
            recorder.budget.check_size(recorder.size());
            Self::from_id(recorder, id)
        })
    }

    fn is_known_to_be(self, test: fn(f64) -> bool) -> bool {
        matches!(self, Self::Known(Type::Real, word) if test(f64::from_word(word)))
    }

    /// Writes the value's place in a panic message, which a failing path fills in.
    pub fn show(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.id();
        if recorder::with(|recorder| recorder.shown.as_mut().map(|shown| shown.push(id))).is_none() {
            if errors::allows_stand_in() {
                return f.write_str("_");
            }
            refuse(
                format!("this formats a value that {VARIES}"),
                "format it only inside `Err(..)` or a panic; or return it from the payoff, and format it outside",
            );
        }
        f.write_str("{}")
    }
}

/// Notes a NaN that constants make and that is then dropped, which no run could see. One that is written as `f64::NAN`
/// is meant, and so is the test of `is_nan` or `is_finite`, in which the other operand is not finite either.
fn follow_nan(prim: Prim, args: &[Raw], result: Raw) {
    let count = |test| args.iter().filter(|arg| arg.is_known_to_be(test)).count();
    match count(f64::is_nan) {
        0 if result.is_known_to_be(f64::is_nan) => {
            recorder::if_recording(|recorder| recorder.last_nan = Some(recorder::site()));
        }
        1 if prim.drops_nan() && count(f64::is_infinite) == 0 => recorder::if_recording(|recorder| {
            if let Some(origin) = recorder.last_nan {
                recorder.builder.note_dropped_nan(origin);
            }
        }),
        _ => {}
    }
}
