//! What lets a generated adjoint compile though the macro knows no types, and cannot tell an op from any other
//! function. A callee that has no generated adjoint gets a stand-in, which compiles and never runs.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::generated::{Adjoint, Differentiable, add};

/// Stands for the adjoints' type, until the reverse sweep needs a zero of it.
pub struct Kind<A>(PhantomData<A>);

impl<A> Kind<A> {
    /// A zero adjoint.
    #[inline(always)]
    pub fn zero(self) -> A
    where
        A: Adjoint,
    {
        A::ZERO
    }
}

/// Asks for a value's [`Kind`].
pub struct Sample<'a, T>(pub &'a T);

impl<T: Differentiable> Sample<'_, T> {
    /// The kind of its adjoints.
    #[inline(always)]
    pub fn kind(self) -> Kind<T::Adjoint> {
        Kind(PhantomData)
    }
}

/// The last choice for [`Sample::kind`].
pub trait OpaqueKind: Sized {
    /// A constant or the result of a function that is no op, whose adjoint nothing reads.
    fn kind(self) -> Kind<Opaque> {
        Kind(PhantomData)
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

/// Adds a share to the adjoint of a place that was read. An item of an opaque value takes any.
#[inline(always)]
pub fn add_to<P: Place<A>, A>(place: &mut P, share: A) {
    place.receive(share);
}

/// An adjoint that takes shares of type `A`.
pub trait Place<A> {
    /// Adds the share.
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

/// An item of an opaque value.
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
                // A box of nothing allocates nothing.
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

/// What a callee has unless it is an op with a generated adjoint, whose own items of these names come first.
pub trait NotAnOp {
    /// Whether its adjoint and those of its callees are generated.
    const __GENERATED: bool = false;

    not_an_op!([A DA] __forward1 B DB __forward2 C DC __forward3 D DD __forward4 E DE __forward5 F DF __forward6
        G DG __forward7 H DH __forward8 I DI __forward9 J DJ __forward10 K DK __forward11 L DL __forward12);
}

impl<T> NotAnOp for T {}
