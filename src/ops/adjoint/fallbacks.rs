//! Lets a generated adjoint compile, although the macro knows no types and cannot tell an op from any other function.
//!
//! Rust prefers an inherent item to a trait's, so each trait here is a fallback. For a call `f(x)` the macro writes
//! `f::__forward1(..)`, which is the op's own if it has a generated adjoint, and otherwise that of [`NotAnOp`]. Then
//! `f::__GENERATED` is false too, so the generated code never runs and the caller's adjoint goes through its graph.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::generated::{Adjoint, Differentiable, add};

/// Remembers the type of a value's adjoint, until the reverse sweep needs a zero of it.
pub struct AdjointType<A>(PhantomData<A>);

impl<A> AdjointType<A> {
    #[inline(always)]
    pub fn zero(self) -> A
    where
        A: Adjoint,
    {
        A::ZERO
    }
}

/// Borrows a value in order to find its [`AdjointType`].
pub struct Sample<'a, T>(pub &'a T);

impl<T: Differentiable> Sample<'_, T> {
    #[inline(always)]
    pub fn kind(self) -> AdjointType<T::Adjoint> {
        AdjointType(PhantomData)
    }
}

/// The fallback for [`Sample::kind`], for a constant or a plain function's result whose type has no adjoint.
pub trait OpaqueKind: Sized {
    fn kind(self) -> AdjointType<Opaque> {
        AdjointType(PhantomData)
    }
}

impl<T> OpaqueKind for Sample<'_, T> {}

/// An adjoint that nothing reads.
#[derive(Clone, Copy)]
pub struct Opaque;

impl Adjoint for Opaque {
    const ZERO: Self = Self;

    fn zip(self, _: Self, _: impl Fn(f64, f64) -> f64 + Copy) -> Self {
        Self
    }

    fn any(self, _: impl Fn(f64) -> bool + Copy) -> bool {
        false
    }
}

/// Adds a share to the adjoint of a place that was read. An item of an [`Opaque`] discards a share of any type.
#[inline(always)]
pub fn add_to<P: Place<A>, A>(place: &mut P, share: A) {
    place.receive(share);
}

/// An adjoint that takes shares of type `A`.
pub trait Place<A> {
    fn receive(&mut self, share: A);
}

impl<A> Place<A> for Ignored {
    fn receive(&mut self, _: A) {}
}

impl<A: Adjoint> Place<A> for A {
    #[inline(always)]
    fn receive(&mut self, share: A) {
        add(self, share);
    }
}

/// What indexing an [`Opaque`] gives, to any depth.
pub struct Ignored;

macro_rules! indexed {
    ($($ty:ty),+) => {$(
        impl<I> Index<I> for $ty {
            type Output = Ignored;

            fn index(&self, _: I) -> &Ignored {
                &Ignored
            }
        }

        impl<I> IndexMut<I> for $ty {
            fn index_mut(&mut self, _: I) -> &mut Ignored {
                // The type has no size, so nothing is allocated or leaked.
                Box::leak(Box::new(Ignored))
            }
        }
    )+};
}

indexed!(Opaque, Ignored);

macro_rules! not_an_op {
    ([$($arg:ident $adjoint:ident)*] $name:ident $($rest:tt)*) => {
        /// Calls the function, for a reverse sweep that never runs.
        #[allow(non_snake_case, clippy::too_many_arguments, clippy::type_complexity)]
        fn $name<R, S, $($arg, $adjoint),*>(
            function: impl FnOnce($($arg),*) -> R,
            _: bool,
            $($arg: $arg),*
        ) -> (R, fn(S, $(&mut $adjoint),*)) {
            (function($($arg),*), |_, $(_: &mut $adjoint),*| unreachable!("the adjoint is not a generated one"))
        }

        not_an_op!(@next [$($arg $adjoint)*] $($rest)*);
    };
    (@next [$($done:tt)*] $arg:ident $adjoint:ident $($rest:tt)+) => { not_an_op!([$($done)* $arg $adjoint] $($rest)+); };
    (@next [$($done:tt)*]) => {};
}

/// The fallbacks for a callee that is not an op with a generated adjoint.
pub trait NotAnOp {
    /// Whether its adjoint and those of its callees are generated.
    const __GENERATED: bool = false;

    not_an_op!([A DA] __forward1 B DB __forward2 C DC __forward3 D DD __forward4 E DE __forward5 F DF __forward6
        G DG __forward7 H DH __forward8 I DI __forward9 J DJ __forward10 K DK __forward11 L DL __forward12);
}

impl<T> NotAnOp for T {}
