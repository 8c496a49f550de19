//! How a call finds its twin, or else runs the plain function on constants.
//!
//! A twin calls `x.aad_f(args)` or `f::__call(args)`. If the callee is annotated,
//! that is its twin. If not, it is a fallback that only returns the arguments, as [`Pending`]. Then `finish`
//! hands them to a closure, written at the call, that lowers them, calls the plain function and lifts the
//! result. For an annotated callee that closure is given [`Absent`] arguments, and never runs.

use std::any::type_name;
use std::marker::PhantomData;

use super::{Probe, Value};
use crate::trace::record::{Frame, Owner, PlainCall, frames, here, refuse};
use crate::trace::values::{Lift, Lower, Opt, for_each_tuple, type_names};

/// The arguments of a call whose callee has no twin.
pub struct Pending<A>(pub A);

/// An argument of a call that never runs. It lowers to a `T`.
pub struct Absent<T = Unused>(PhantomData<T>);

/// What an [`Absent`] argument lowers to when any type will do.
pub struct Unused;

impl<T> Lower for Absent<T> {
    type Plain = T;

    fn lower(&self) -> T {
        unreachable!("the plain call of an annotated function never runs")
    }
}

impl Value<Opt<()>> {
    /// The argument `None`, of whatever type a plain function wants.
    pub fn lower_none<T>(self) -> Option<T> {
        None
    }
}

impl Value<Absent> {
    /// The argument `None` in a call that never runs.
    pub fn lower_none(self) -> Unused {
        Unused
    }
}

/// As many absent arguments as a call can have.
#[rustfmt::skip]
pub(super) type NoArguments<First = Absent> = (
    First, Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent,
    Absent, Absent, Absent, Absent, Absent, Absent, Absent, Absent,
);

impl<A> Value<Pending<A>> {
    /// Calls the plain function.
    #[track_caller]
    pub fn finish<R>(mut self, plain: impl FnOnce(A) -> R) -> R {
        here();
        refuse_effects::<A>(false);
        let _call = PlainCall::start();
        plain(self.take().0)
    }

    /// Calls the plain method.
    #[track_caller]
    pub fn finish_on<I, R>(mut self, _ignore: I, plain: impl FnOnce(A) -> R) -> R {
        here();
        refuse_effects::<A>(typeid::of::<R>() == typeid::of::<()>());
        let _call = PlainCall::start();
        plain(self.take().0)
    }
}

/// The arguments of a call of a function of the type `T` that has no twin.
pub struct PendingOn<T: ?Sized, A>(pub(super) A, pub(super) Probe<T>);

impl<T: ?Sized, A> Value<PendingOn<T, A>> {
    /// Calls the plain function, which is an associated one.
    #[track_caller]
    pub fn finish_with<F, I, R>(
        mut self,
        function: F,
        _ignore: I,
        plain: impl FnOnce(F, Probe<T>, A) -> R,
    ) -> R {
        here();
        refuse_effects::<A>(false);
        let _call = PlainCall::start();
        let PendingOn(arguments, owner) = self.take();
        plain(calling(function), owner, arguments)
    }
}

/// Notes which plain function is about to be called, so that a refusal of its arguments can name it.
pub fn calling<F>(function: F) -> F {
    PlainCall::name(type_name::<F>(), "");
    function
}

/// As [`calling`], for a method of this receiver.
pub fn calling_on<R>(receiver: R, method: &'static str) -> R {
    PlainCall::name(type_name::<R>(), method);
    receiver
}

/// Refuses plain code that may change something through a `&` under a condition, since it runs once for all paths.
fn refuse_effects<Arguments>(is_only_for_effect: bool) {
    if frames::is_masked() && (is_only_for_effect || type_names::holds_shared_state::<Arguments>()) {
        frames::require_all(
            frames::live(),
            "code that is not `#[differentiable]` may change a value",
            "keep the state in ordinary variables or a `#[differentiable]` type, or make the call before the condition",
        );
    }
}

/// The result of a generic associated function's twin, with the plain function's type `F`.
pub struct Signed<T, F>(pub(super) T, PhantomData<F>);

impl<T, F> Signed<T, F> {
    /// Wraps the result.
    pub fn new(result: T) -> Self {
        Self(result, PhantomData)
    }
}

impl<T, F> Value<Signed<T, F>> {
    /// The twin's result.
    pub fn finish_with<I, R>(
        mut self,
        _: F,
        _ignore: I,
        _: impl FnOnce(I, Probe<()>, NoArguments) -> R,
    ) -> T {
        self.take().0
    }
}

/// Refuses a function that is not the one which `Callee` was declared beside. Those two have one path.
#[track_caller]
pub fn require_own_twin<Callee, Function>(_: Function) {
    here();
    if !type_names::have_one_path::<Function, Callee>() {
        let [function, callee] = [type_name::<Function>(), type_name::<Callee>()];
        refuse(
            format!("`{function}` has no attribute, and hides the imported `{callee}`"),
            "put `#[differentiable]` on it, and import the others by name and not with `*`",
        );
    }
}

/// Watches the call of a closure that may change what it captures.
pub struct Calling(Owner);

impl Calling {
    /// Notes the latest frame before the call.
    pub fn start() -> Self {
        Self(Frame::block().owner())
    }

    /// Passes on the call's result. A closure that opened no frame came from plain code.
    #[track_caller]
    pub fn done<R>(self, result: R) -> R {
        here();
        refuse_effects::<()>(Frame::block().owner().follows(self.0));
        result
    }
}

/// Picks the twin when an annotated function is used as a value.
pub struct Annotated;

impl Annotated {
    /// The twin.
    pub fn value<T, P>(self, twin: T, _: P) -> T {
        twin
    }

    /// An annotated function may have any name.
    pub fn check<P>(self, _: P) {}
}

/// Stands for a function of std that was imported by name, and that can be called on arguments of types `A`.
pub struct StdFunction<A>(PhantomData<A>);

impl<A> StdFunction<A> {
    /// Refuses a function that only shares the name.
    #[track_caller]
    pub fn check<P: CalledLikeStd<A>>(self, _: P) {
        here();
        if !type_names::is_in_core::<P>() {
            refuse(
                "this function has the name of one of std's",
                "put `#[differentiable]` on it, or rename it",
            );
        }
    }
}

/// A function that takes the arguments `A`, from which a generic one infers its parameters.
#[diagnostic::on_unimplemented(
    message = "a function with the name of one of std's must be differentiable",
    note = "put `#[differentiable]` on it, or rename it"
)]
pub trait CalledLikeStd<A> {}

#[diagnostic::do_not_recommend]
impl<A, R, P: FnOnce(A) -> R> CalledLikeStd<(A,)> for P {}
#[diagnostic::do_not_recommend]
impl<A, B, R, P: FnOnce(A, B) -> R> CalledLikeStd<(A, B)> for P {}

/// Wraps a plain function that is used as a value.
pub struct Unannotated;

impl Unannotated {
    /// A closure that lowers its arguments, calls the function and lifts the result.
    #[track_caller]
    pub fn value<T, A, P: PlainFn<A>>(self, _: T, plain: P) -> P::Twin {
        here();
        plain.twin()
    }
}

/// A plain function whose arguments `A` and result all have twins.
#[diagnostic::on_unimplemented(
    message = "this function cannot be used as a value in a payoff",
    note = "put `#[differentiable]` on it, or call it from a closure"
)]
pub trait PlainFn<A> {
    /// The wrapping closure.
    type Twin;
    /// Wraps the function.
    fn twin(self) -> Self::Twin;
}

macro_rules! plain_fn {
    ($($arg:ident $position:tt),+) => {
        #[diagnostic::do_not_recommend]
        impl<P, R, $($arg),+> PlainFn<($($arg,)+ R)> for P
        where
            P: Fn($($arg),+) -> R + 'static,
            R: Lift,
            $($arg: Lift<Twin: Lower<Plain = $arg>>,)+
        {
            type Twin = Box<dyn Fn($($arg::Twin),+) -> R::Twin>;

            #[allow(non_snake_case)]
            fn twin(self) -> Self::Twin {
                Box::new(move |$($arg),+| self($($arg.lower()),+).lift())
            }
        }
    };
}

for_each_tuple!(plain_fn);

/// What a function's name stands for as a type when the function is not annotated, by number of arguments.
#[allow(missing_docs, non_snake_case, clippy::too_many_arguments, clippy::type_complexity)]
pub mod callees {
    use std::iter::{Once, Repeat, RepeatWith};
    use std::marker::PhantomData;

    use super::{Pending, StdFunction, Unannotated, Unused};
    use crate::trace::glue::functions;
    use crate::trace::values::{Opt, deferred};

    /// Declares a callee for each name that std uses, which stands for std's function unless it is annotated.
    macro_rules! standard {
        ($($name:ident $sample:ty: [$($generics:tt)*]($($arg:ident: $ty:ty),+) -> $result:ty;)+) => {$(
            #[allow(non_camel_case_types)]
            pub enum $name {}

            impl $name {
                pub const __KIND: StdFunction<$sample> = StdFunction(PhantomData);

                pub fn __call<$($generics)*>($($arg: $ty),+) -> $result {
                    functions::$name($($arg),+)
                }
            }
        )+};
    }

    standard! {
        max (u8, u8): [T: PartialOrd](a: T, b: T) -> deferred!(T => T);
        min (u8, u8): [T: PartialOrd](a: T, b: T) -> deferred!(T => T);
        swap (&'static mut u8, &'static mut u8): [T](a: &mut T, b: &mut T) -> deferred!(T);
        replace (&'static mut u8, u8): [T](place: &mut T, value: T) -> deferred!(T => T);
        take (&'static mut u8,): [T: Default](place: &mut T) -> deferred!(T => T);
        zip (Vec<u8>, Vec<u8>): [A: IntoIterator, B: IntoIterator](a: A, b: B) -> functions::Zipped<A, B>;
        once (u8,): [T](item: T) -> Once<T>;
        repeat (u8,): [T: Clone](item: T) -> Repeat<T>;
        repeat_with (fn() -> u8,): [T, F: FnMut() -> T](item: F) -> RepeatWith<F>;
        successors (Option<u8>, fn(&u8) -> Option<u8>):
            [T, F: FnMut(&T) -> Opt<T>](first: Opt<T>, next: F) -> impl Iterator<Item = T>;
    }

    macro_rules! callees {
        ([$($taken:ident)*] $name:ident $($next:ident $rest:ident)*) => {
            #[allow(non_camel_case_types)]
            pub enum $name {
                __itself,
            }

            impl $name {
                pub const __KIND: Unannotated = Unannotated;
                pub const IGNORE: fn($(callees!(@unused $taken)),*) = |$(callees!(@any $taken)),*| ();

                pub fn __call<$($taken),*>($($taken: $taken),*) -> Pending<($($taken,)*)> {
                    Pending(($($taken,)*))
                }
            }

            callees!(@next [$($taken)*] $($next $rest)*);
        };
        (@next [$($taken:ident)*] $next:ident $($rest:ident)+) => { callees!([$($taken)* $next] $($rest)+); };
        (@next [$($taken:ident)*]) => {};
        (@unused $taken:ident) => { Unused };
        (@any $taken:ident) => { _ };
    }

    callees!([] Plain0 A Plain1 B Plain2 C Plain3 D Plain4 E Plain5 F Plain6 G Plain7 H Plain8
        I Plain9 J Plain10 K Plain11 L Plain12 M Plain13 N Plain14 O Plain15 P Plain16);
}
