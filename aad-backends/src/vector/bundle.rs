//! Runs the expansions of [`aad_core::math`] on several vectors in step, so that their latencies overlap.

use std::marker::PhantomData;

use aad_core::ir::{Algebra, Prim, Type, Word};
use aad_core::math::{Lane, Machine};
use aad_core::precision::{Precision, splat};

use super::Vector;

/// Enough vectors to keep the CPU busy on a long chain of dependent instructions.
pub(crate) type Bundle<V> = [V; BUNDLE];
pub(crate) const BUNDLE: usize = 4;

/// The [`Machine`] whose values are bundles.
pub(super) struct Interleaved<V>(pub PhantomData<V>);

impl<V: Vector> Algebra for Interleaved<V> {
    type Value = Bundle<V>;

    #[inline(always)]
    fn constant(&mut self, ty: Type, bits: Word) -> Bundle<V> {
        [V::splat(splat(V::Lane::PRECISION, ty, bits)); BUNDLE]
    }

    #[inline(always)]
    fn apply(&mut self, prim: Prim, args: &[Bundle<V>]) -> Bundle<V> {
        let results = super::apply(prim, &args[0], &args[args.len() / 2], &args[args.len() - 1]);
        // A negation merges into the multiply-add that reads it, unless a barrier comes between them.
        if matches!(prim, Prim::Neg) {
            return results;
        }
        let [a, b, c, d] = results;
        [a.barrier(), b.barrier(), c.barrier(), d.barrier()]
    }
}

impl<V: Vector> Machine for Interleaved<V> {
    /// Portable multiply-adds may round twice, which `exp` allows.
    #[inline(always)]
    fn fuses(&self) -> bool {
        true
    }

    #[inline(always)]
    fn precision(&self) -> Precision {
        V::Lane::PRECISION
    }
}
