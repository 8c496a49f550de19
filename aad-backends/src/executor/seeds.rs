//! Sets the seeds on a tape, and remembers them, so that most blocks set none.

use bytemuck::cast_slice_mut;

use crate::{Compiled, Tape};

/// What the seeds on a tape are. Only the leading `lanes` of any seed are not 0.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seeded {
    /// One output's seed is 1, and the others are 0.
    Output { output: usize, lanes: usize },
    /// The seeds are the weights of the current request.
    Weights { lanes: usize },
    /// The tape is new, or has the weights of an earlier request.
    Unknown,
}

impl Seeded {
    /// Forgets any weights, since the next request may have others.
    pub fn forget_weights(&mut self) {
        if let Self::Weights { .. } = self {
            *self = Self::Unknown;
        }
    }

    pub fn set_output(&mut self, compiled: &Compiled, tape: &mut Tape, output: usize, lanes: usize) {
        match std::mem::replace(self, Self::Output { output, lanes }) {
            before if before == *self => return,
            Self::Output { output, .. } => set_seed(compiled, tape, output, 0.0, 0),
            _ => (0..compiled.program().sizes.seeds).for_each(|seed| set_seed(compiled, tape, seed, 0.0, 0)),
        }
        set_seed(compiled, tape, output, 1.0, lanes);
    }

    pub fn set_weights(&mut self, compiled: &Compiled, tape: &mut Tape, weights: &[f64], lanes: usize) {
        if std::mem::replace(self, Self::Weights { lanes }) != *self {
            for (seed, &weight) in weights.iter().enumerate() {
                set_seed(compiled, tape, seed, weight, lanes);
            }
        }
    }
}

/// Sets a seed on the leading lanes, and to 0 on the padding.
fn set_seed(compiled: &Compiled, tape: &mut Tape, seed: usize, value: f64, lanes: usize) {
    let (real, padding) = cast_slice_mut(compiled.seed(tape, seed)).split_at_mut(lanes);
    real.fill(value);
    padding.fill(0.0);
}
