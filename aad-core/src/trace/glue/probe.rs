//! Questions about a type that a macro cannot answer, asked of rustc at the place where the type is known.
//!
//! Method lookup tries an inherent method, then a trait's method on the value, then one on a reference to
//! it, and skips any whose bounds fail. So one call can mean different things for different types.
//!
//! For example, `Probe::of(&x).merger()` is the inherent method if `x` is [`Merge`]. If it is not, the *second choice*
//! is [`MergerIfEqual`], which takes `self`. A later one takes `&self`, and the *last choice* is that of [`LastProbe`].

use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::UnwindSafe;

use crate::trace::record::Owner;
use crate::trace::values::{Merge, Merger, TracedResult, always_copy};

/// Stands for the type `T`.
pub struct Probe<T: ?Sized>(PhantomData<fn() -> Box<T>>);

always_copy!([T: ?Sized] Probe<T>);

impl<T: ?Sized> Probe<T> {
    /// The probe of a type that can be named.
    pub const NEW: Self = Self(PhantomData);

    /// The probe of a value's type.
    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

impl<T> Probe<T> {
    /// Coerces a value to `T`.
    pub fn typed(self, value: T) -> T {
        value
    }

    /// Never runs. In a branch that is not taken, it tells rustc that `T` is the type expected there.
    pub fn expected(self) -> T {
        unreachable!("this only guides type inference")
    }

    /// A variable's value, which leaves the variable usable: a copy, a clone or a reborrow.
    ///
    /// Both arms of an `if` may run, so neither can move what the other needs.
    pub fn reuse<H>(self, held: H) -> <Self as Reuse<H>>::Value
    where
        Self: Reuse<H>,
    {
        Self::again(held)
    }
}

impl<T: Merge> Probe<T> {
    /// How to merge a `T`.
    pub fn merger(self) -> Merger<T> {
        Merger::of()
    }
}

/// The second choice for [`Probe::merger`].
pub trait MergerIfEqual<T: Clone + PartialEq>: Sized {
    /// Merges values that are the same.
    fn merger(self) -> Merger<T> {
        Merger::if_equal()
    }
}

impl<T: Clone + PartialEq> MergerIfEqual<T> for Probe<T> {}

/// The second choice for [`Probe::merger`], for a result whose error cannot be merged or even copied.
pub trait MergerOfResult<T> {
    /// Merges the values, and lets one error stand for the others.
    fn merger(self) -> Merger<T>;
}

impl<T: Merge, E> MergerOfResult<TracedResult<T, E>> for Probe<TracedResult<T, E>> {
    fn merger(self) -> Merger<TracedResult<T, E>> {
        Merger::of_owned(|mask, yes, no| {
            TracedResult::select(Merger::of(), Merger::refusing(), mask, yes, no)
        })
    }
}

/// The third choice for [`Probe::merger`], for a result whose value cannot be merged.
pub trait MergerOfOtherResult<T> {
    /// Merges results of which at most one has a value.
    fn merger(&self) -> Merger<T>;
}

impl<T, E> MergerOfOtherResult<TracedResult<T, E>> for Probe<TracedResult<T, E>> {
    fn merger(&self) -> Merger<TracedResult<T, E>> {
        Merger::of_owned(|mask, yes, no| {
            TracedResult::select(Merger::refusing(), Merger::refusing(), mask, yes, no)
        })
    }
}

/// What a [`Probe`] dereferences to, which gives method lookup one more step.
pub struct LastProbe<T: ?Sized>(PhantomData<fn() -> Box<T>>);

impl<T: ?Sized> Deref for Probe<T> {
    type Target = LastProbe<T>;

    fn deref(&self) -> &LastProbe<T> {
        &LastProbe(PhantomData)
    }
}

impl<T> LastProbe<T> {
    /// The last choice for [`Probe::merger`], which refuses to merge.
    pub fn merger(&self) -> Merger<T> {
        Merger::refusing()
    }
}

// `UnwindSafe` is the auto trait that is lost by holding a `&mut`, or a shared pointer to a cell.
impl<T: UnwindSafe + ?Sized> Probe<T> {
    /// The owner of the parts of a variable that the frame `declared` holds.
    pub fn owner(self, declared: Owner) -> Owner {
        declared
    }
}

/// The last choice for [`Probe::owner`].
pub trait OwnerOther: Sized {
    /// The variable may lead to older memory.
    fn owner(self, _: Owner) -> Owner {
        Owner::UNKNOWN
    }
}

impl<T: ?Sized> OwnerOther for Probe<T> {}

/// Gives a value to a generic function as it would be given to any other: a `&mut` is reborrowed.
pub trait PassArgument: Sized {
    /// The value itself.
    fn __pass(self) -> Self {
        self
    }
}

impl<T> PassArgument for T {}

/// The first step of [`Probe::reuse`].
pub trait Hold {
    /// A shared reference: to the variable, or the one that the variable holds.
    fn __hold(&self) -> &Self {
        self
    }
}

impl<T: ?Sized> Hold for T {}

/// The first step of [`Probe::reuse`] for a `&mut`.
pub trait HoldUnique: Sized {
    /// The reborrowed reference.
    fn __hold(self) -> Self {
        self
    }
}

impl<T: ?Sized> HoldUnique for &mut T {}

/// The second step of [`Probe::reuse`].
#[diagnostic::on_unimplemented(
    message = "this value is moved in code that only some paths run, and it cannot be cloned",
    note = "a compiled payoff runs every arm of a branch, so pass a reference, or derive `Clone` for the type"
)]
pub trait Reuse<H> {
    /// The variable's type, with a shorter borrow if it is a `&mut`.
    type Value;
    /// The variable's value.
    fn again(held: H) -> Self::Value;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Reuse<&T> for Probe<T> {
    type Value = T;

    fn again(held: &T) -> T {
        held.clone()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: ?Sized> Reuse<&'a T> for Probe<&T> {
    type Value = &'a T;

    fn again(held: &'a T) -> &'a T {
        held
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: ?Sized> Reuse<&'a mut T> for Probe<&mut T> {
    type Value = &'a mut T;

    fn again(held: &'a mut T) -> &'a mut T {
        held
    }
}

/// A type that is itself an error when its constant fails to compile, which silences the errors that follow.
pub struct Gate<const CHECKED: usize>;

/// Passes a type through a [`Gate`].
pub trait Through<T> {
    /// `T`.
    type Same;
}

impl<T, const CHECKED: usize> Through<T> for Gate<CHECKED> {
    type Same = T;
}
