//! The source of a path's randomness, for the plain function and for its twin.

use super::{Real, not_plain};
use crate::ir::Prim;
use crate::ir::special::norm_cdf;
use crate::trace::record::{frames, here, recorder};

/// The random numbers of one path.
///
/// A pricer supplies them. To call a payoff as an ordinary function, make one with [`Rng::from_draws`].
///
/// A clone hands out the same draws as the original, from the point at which it was made. A payoff cannot clone
/// its own `Rng`: to use a draw twice, keep it in a variable.
#[derive(Clone, Debug)]
pub struct Rng {
    // Owned, so that the type has no lifetime to spell out in a user's structs and signatures.
    draws: Vec<f64>,
    taken: usize,
}

impl Rng {
    /// Hands out these standard normals in order.
    pub fn from_draws(draws: &[f64]) -> Self {
        Self::from_vec(draws.into())
    }

    /// As [`Rng::from_draws`], without copying the draws.
    #[doc(hidden)]
    pub fn from_vec(draws: Vec<f64>) -> Self {
        Self { draws, taken: 0 }
    }

    /// The next standard normal.
    ///
    /// # Panics
    /// If the draws given to [`Rng::from_draws`] are used up.
    #[inline]
    #[track_caller]
    pub fn normal(&mut self) -> f64 {
        let Some(&draw) = self.draws.get(self.taken) else { self.used_up() };
        self.taken += 1;
        draw
    }

    /// The next uniform number between 0 and 1: the normal distribution function of the next draw.
    ///
    /// # Panics
    /// If the draws given to [`Rng::from_draws`] are used up.
    #[inline]
    #[track_caller]
    pub fn uniform(&mut self) -> f64 {
        norm_cdf(self.normal())
    }

    /// How many draws have been handed out.
    #[doc(hidden)]
    pub fn taken(&self) -> usize {
        self.taken
    }

    #[cold]
    #[track_caller]
    fn used_up(&self) -> ! {
        panic!("the path needs more than the {} draws given to `Rng::from_draws`", self.draws.len())
    }
}

/// The twin of [`Rng`]. Each draw takes the next slot, and notes which paths use it.
///
/// It must not be `Clone`: a clone would take new slots, where a clone of an `Rng` repeats the draws.
#[derive(Default)]
pub struct TracedRng(());

not_plain!([] TracedRng);

impl TracedRng {
    /// The twin of [`Rng::normal`].
    #[track_caller]
    pub fn aad_normal(&mut self) -> Real {
        here();
        let live = frames::live().id();
        Real::of(recorder::node(|builder| builder.new_draw(live)))
    }

    /// The twin of [`Rng::uniform`].
    #[track_caller]
    pub fn aad_uniform(&mut self) -> Real {
        self.aad_normal().unary(Prim::NormCdf)
    }
}
