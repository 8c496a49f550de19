//! What a recording knows about one actual path.
//!
//! A *replay* runs a twin with constants for its inputs and draws. It then takes the branches that the plain function
//! would, and every value is known, so it gives the exact text of a failure. It also stands in for a plain function
//! that samples through another crate, whose own samplers would not repeat our draws.

use super::{Raw, frames, recorder, refuse};
use crate::ir::Word;

/// The path of a recording.
#[derive(Default)]
#[cfg_attr(not(feature = "sampling"), allow(dead_code, reason = "only samplers ask for typical values"))]
pub(crate) struct PathState {
    /// The inputs of the market that the payoff is built at.
    market: Vec<Word>,
    /// The value of each node so far at that market, on the path whose draws are all 0.
    central: Vec<[Word; 1]>,
    replay: Option<Replay>,
}

/// The draws of a replay, and what it has done with them.
#[derive(Default)]
pub(crate) struct Replay {
    draws: Vec<f64>,
    pub taken: usize,
    /// Whether it has sampled through another crate.
    pub has_sampled: bool,
}

impl PathState {
    pub fn at(market: Vec<Word>) -> Self {
        Self { market, ..Self::default() }
    }

    pub fn replaying(draws: &[f64]) -> Self {
        Self { replay: Some(Replay { draws: draws.to_vec(), ..Replay::default() }), ..Self::default() }
    }

    pub fn into_replay(self) -> Replay {
        self.replay.unwrap_or_default()
    }
}

/// Whether the twin is running on constants.
pub fn is_replaying() -> bool {
    recorder::with(|recorder| recorder.path.replay.is_some())
}

/// The next standard normal of the live paths.
pub(crate) fn draw() -> Raw {
    let replayed = recorder::with(|recorder| {
        let replay = recorder.path.replay.as_mut()?;
        replay.taken += 1;
        Some(replay.draws.get(replay.taken - 1).copied())
    });
    match replayed {
        Some(Some(draw)) => Raw::known(draw),
        Some(None) => refuse("the path needs more draws than were given", "give those of `Pricer::draws_of`"),
        None => {
            let live = frames::live().id();
            Raw::Node(recorder::node(|builder| builder.new_draw(live)))
        }
    }
}

/// As [`draw`], for the twin of another crate's sampler.
#[cfg(feature = "sampling")]
pub(crate) fn draw_for_sampler() -> Raw {
    recorder::with(|recorder| recorder.path.replay.iter_mut().for_each(|replay| replay.has_sampled = true));
    draw()
}

/// A real's value at the market that the payoff is built at, with every draw at 0, and whether it depends on draws.
///
/// It is a guide to how much to unroll, and no result may depend on it. It is NaN if it comes from a native op.
#[cfg(feature = "sampling")]
pub(crate) fn typical(real: Raw) -> (f64, bool) {
    use crate::ir::eval::Evaluator;
    use crate::ir::{Op, Scalar};

    let Raw::Node(node) = real else { return (real.as_known().expect("it is no node"), false) };
    recorder::with(|recorder| {
        let (id, graph) = (recorder.id(node), recorder.builder.graph());
        let PathState { market, central, .. } = &mut recorder.path;
        let mut evaluator = Evaluator::<1>::new(graph, market, &[]);
        for id in graph.ids().take(id.index() + 1).skip(central.len()) {
            let value = match graph.op(id) {
                Op::Call(_) | Op::Extra(_) => [f64::NAN.to_word()],
                _ => evaluator.compute(id, |arg| &central[arg.index()], |_, _| 0.0),
            };
            central.push(value);
        }
        (f64::from_word(central[id.index()][0]), graph.varies(id))
    })
}
