//! How `Type::function(..)` finds its twin, when the type may be another crate's and its arguments are left out.
//!
//! The twin names `Type::aad_function`. That is the twin itself if the user's `impl` is annotated, and otherwise a
//! constant [`Class`] that the call site declares for every type. `Callee::of(..).aad_function()` then picks the twin that
//! this library has for the class, if any, and [`Callee::function`] gives whatever there is to call.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use super::call::PendingOn;
use super::{Probe, Signed, Value};
use crate::trace::values::Lift;

/// Stands for a function of the type `T`. `Arity` is the one of the `callees` that takes as many arguments.
pub struct Class<T: ?Sized, Arity>(PhantomData<Arity>, PhantomData<fn() -> Box<T>>);

impl<T: ?Sized, Arity> Class<T, Arity> {
    /// The one value.
    pub const NEW: Self = Self(PhantomData, PhantomData);
}

/// A function or a [`Class`], on the way to being called.
///
/// It is invariant in `F`. Otherwise rustc would lose the bounds from which it infers the types of a closure argument.
pub struct Callee<F>(F, PhantomData<fn(F) -> F>);

impl<F> Callee<F> {
    /// Wraps a function or a class.
    pub fn of(callee: F) -> Self {
        Self(callee, PhantomData)
    }
}

/// The last choice for [`Callee::function`] and [`Callee::twin`].
pub trait FoundTwin<F> {
    /// The twin that was found.
    fn function(self) -> F;
    /// The twin that was found, for a call that has a closure and so cannot fall back on plain code.
    fn twin(self) -> F;
}

impl<F> FoundTwin<F> for Callee<F> {
    fn function(self) -> F {
        self.0
    }

    fn twin(self) -> F {
        self.0
    }
}

/// A trait with no implementation, which carries the error for a closure that is given to plain code.
#[diagnostic::on_unimplemented(
    message = "this function of `{Self}` cannot be given a closure in a payoff",
    label = "it is not differentiable",
    note = "if it is your own, put `#[differentiable]` on its `impl` block",
    note = "ndarray and nalgebra each need the feature of aad-compiler that has their name"
)]
pub trait TakesClosures {}

macro_rules! without_twins {
    ($($arity:ident($($arg:ident)*))+) => {$(
        impl<T: ?Sized> Callee<Class<T, super::callees::$arity>> {
            /// A stand-in that hands its arguments back, to be given to the plain function.
            #[allow(clippy::type_complexity, non_snake_case)]
            pub fn function<$($arg),*>(self) -> fn($($arg),*) -> PendingOn<T, ($($arg,)*)> {
                |$($arg),*| PendingOn(($($arg,)*), Probe::NEW)
            }

            /// A call of this fails to compile, with the message of `TakesClosures`.
            #[allow(clippy::type_complexity)]
            pub fn twin<R, $($arg),*>(self) -> fn($($arg),*) -> R
            where
                T: TakesClosures,
            {
                unreachable!("the bound never holds")
            }
        }
    )+};
}

without_twins! {
    Plain0() Plain1(A) Plain2(A B) Plain3(A B C) Plain4(A B C D) Plain5(A B C D E) Plain6(A B C D E F)
    Plain7(A B C D E F G) Plain8(A B C D E F G H) Plain9(A B C D E F G H I) Plain10(A B C D E F G H I J)
    Plain11(A B C D E F G H I J K) Plain12(A B C D E F G H I J K L) Plain13(A B C D E F G H I J K L M)
    Plain14(A B C D E F G H I J K L M N) Plain15(A B C D E F G H I J K L M N O)
    Plain16(A B C D E F G H I J K L M N O P)
}

/// A plain function's result, with the type `T` whose function it is.
///
/// The call names that type twice, and only the plain function's mention shows rustc its arguments. If the result is
/// such a value, as a constructor's is, then `returned` ties the two together.
pub struct Made<T: ?Sized, R>(Option<R>, Probe<T>);

impl<T: ?Sized, R> Made<T, R> {
    /// Wraps a result.
    pub fn by(owner: Probe<T>, result: R) -> Self {
        Self(Some(result), owner)
    }

    fn take(&mut self) -> R {
        self.0.take().expect("a result is taken once")
    }
}

/// The first choice for `returned`.
pub trait Constructed<R> {
    /// The result.
    fn returned(self) -> R;
}

macro_rules! constructed {
    ($([$($generics:tt)*] $result:ty),+) => {$(
        impl<$($generics)*> Constructed<$result> for Made<T, $result> {
            fn returned(mut self) -> $result {
                self.take()
            }
        }
    )+};
}

constructed!([T] T, [T] Option<T>, [T, E] Result<T, E>);

/// The last choice for `returned`.
pub trait Unrelated<R> {
    /// The result.
    fn returned(&mut self) -> R;
}

impl<T: ?Sized, R> Unrelated<R> for Made<T, R> {
    fn returned(&mut self) -> R {
        self.take()
    }
}

/// Gives std's containers their own `new`, for a crate in which one of the user's types has the same name.
macro_rules! containers {
    ($($container:ident($($item:ident)?)),+) => {$(
        impl<Arity> Callee<Class<$container<()>, Arity>> {
            /// The container's constructor, which works on twins as it is.
            #[allow(clippy::type_complexity)]
            pub fn aad_new<T>(self) -> Callee<fn($($item)?) -> Signed<$container<T>, fn($(containers!(@unit $item))?) -> $container<()>>> {
                #[allow(non_snake_case)]
                Callee::<fn($($item)?) -> _>::of(|$($item)?| Signed::new($container::new($($item)?)))
            }
        }
    )+};
    (@unit $item:ident) => { () };
}

containers!(Arc(T), Box(T), Cell(T), Rc(T), RefCell(T), Vec(), VecDeque());

/// The second choice for the twin of `Type::from`.
pub trait FromOnTwin<T: Lift>: Sized {
    /// The `from` of the type's twin.
    fn aad_from<A>(self) -> Callee<fn(A) -> T::Twin>
    where
        T::Twin: From<A>,
    {
        Callee::<fn(A) -> T::Twin>::of(From::from)
    }
}

impl<T: Lift, Arity> FromOnTwin<T> for Callee<Class<T, Arity>> {}

/// The last choice for the twin of `Type::from`.
pub trait FromOnPlain<T> {
    /// The `from` of a type that has no twin.
    fn aad_from<A>(&self) -> Callee<fn(A) -> T>
    where
        T: From<A>,
    {
        Callee::<fn(A) -> T>::of(T::from)
    }
}

impl<T, Arity> FromOnPlain<T> for Callee<Class<T, Arity>> {}

impl<T, F> Value<Signed<T, F>> {
    /// The twin's result, where the call site does not name the plain function.
    pub fn unsigned(mut self) -> T {
        self.take().0
    }
}
