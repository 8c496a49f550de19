//! Questions about a type that a macro cannot answer, asked of rustc at the place where the type is known.
//!
//! Method lookup tries an inherent method, then a trait's method on the value, then one on a reference to
//! it, and skips any whose bounds fail. So one call can mean different things for different types.

use std::marker::PhantomData;
use std::panic::UnwindSafe;

use super::frames::{self, Owner};
use super::{Mask, Merge, Merger, here};

/// Has no implementation.
pub trait Never {}

/// Stands for the type `T`.
pub struct Probe<T: ?Sized>(PhantomData<fn() -> Box<T>>);

impl<T: ?Sized> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Probe<T> {}

impl<T: ?Sized> Probe<T> {
    /// For a type that can be named.
    pub const NEW: Self = Self(PhantomData);

    /// For the type of a value.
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

/// The last choice for [`Probe::merger`].
pub trait MergerOther<T> {
    /// Refuses to merge.
    fn merger(&self) -> Merger<T> {
        Merger::refusing()
    }
}

impl<T> MergerOther<T> for Probe<T> {}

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

impl<T> Merger<T> {
    /// The twin of `*place = value`.
    #[track_caller]
    pub fn assign(self, owner: Owner, place: &mut T, value: T) {
        here();
        self.store(frames::since(owner), place, value);
    }

    /// What the paths that are not live keep of a variable, before an assignment whose right side may move it.
    #[track_caller]
    pub fn kept(self, owner: Owner, old: &T) -> Kept<T> {
        here();
        let live = frames::since(owner);
        Kept { live, old: (!live.is_true()).then(|| self.copy(live, old)), merger: self }
    }
}

/// The first half of an assignment.
pub struct Kept<T> {
    live: Mask,
    old: Option<T>,
    merger: Merger<T>,
}

impl<T> Kept<T> {
    /// What the variable holds afterwards.
    #[track_caller]
    pub fn unless_live(self, value: T) -> T {
        here();
        match self.old {
            Some(old) => self.merger.select(self.live, value, old),
            None => value,
        }
    }
}

/// Carries a value to a method that depends on its type. The last choice takes it through `&mut self`.
pub struct Value<T>(Option<T>);

impl<T> Value<T> {
    /// Wraps a value.
    pub fn of(value: T) -> Self {
        Self(Some(value))
    }

    pub(super) fn take(&mut self) -> T {
        self.0.take().expect("a value is taken once")
    }

    pub(super) fn get(&self) -> &T {
        self.0.as_ref().expect("a value is taken once")
    }
}

/// Gives a value to a generic function as it would be given to any other: a `&mut` is reborrowed.
pub trait Pass: Sized {
    /// The value itself.
    fn aad_pass(self) -> Self {
        self
    }
}

impl<T> Pass for T {}

/// The first step of [`Probe::reuse`].
pub trait Hold {
    /// A shared reference: to the variable, or the one that the variable holds.
    fn aad_hold(&self) -> &Self {
        self
    }
}

impl<T: ?Sized> Hold for T {}

/// The first step of [`Probe::reuse`] for a `&mut`.
pub trait HoldUnique: Sized {
    /// The reborrowed reference.
    fn aad_hold(self) -> Self {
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
