//! The generator that a payoff as written is called with.

use std::any::Any;

use crate::trace::values::Rng;

/// The generator for a plain function that names its type. One of rand's is seeded from ours, and kept in `slot`.
pub fn own_generator<'a, G: 'static>(rng: &'a mut Rng, slot: &'a mut Option<Box<dyn Any>>) -> &'a mut G {
    #[cfg(feature = "sampling")]
    {
        *slot = super::generators::seeded(std::any::TypeId::of::<G>(), rng);
    }
    slot.as_deref_mut().unwrap_or(rng).downcast_mut().unwrap_or_else(|| Rng::abandon_plain_call())
}
