//! Conversions between numbers: `as`, `from` and `try_from`.

use super::int::bounds;
use super::{Int, Integer, Lift, Real, TracedResult, constant};
use crate::ir::{Op, Prim};
use crate::trace::record::{Mask, Raw, here, recorder};

/// What `as` applies to.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be cast to a number in a payoff")]
pub trait Number: Copy {
    /// `self as f64`.
    fn to_real(self) -> Real;
    /// `self as T`.
    fn to_int<T: Integer>(self) -> Int<T>;
}

/// What `as` gives.
#[diagnostic::on_unimplemented(
    message = "a payoff cannot cast to `{Self}`",
    note = "use `f64` or an integer"
)]
pub trait FromNumber {
    /// `number as Self`.
    fn from_number(number: impl Number) -> Self;
}

/// The twin of `number as To`.
#[track_caller]
pub fn cast<To: FromNumber, N: Number>(number: N) -> To {
    here();
    To::from_number(number)
}

impl FromNumber for Real {
    fn from_number(number: impl Number) -> Self {
        number.to_real()
    }
}

impl<T: Integer> FromNumber for Int<T> {
    fn from_number(number: impl Number) -> Self {
        number.to_int()
    }
}

impl Number for Real {
    fn to_real(self) -> Real {
        self
    }

    fn to_int<T: Integer>(self) -> Int<T> {
        match self.known() {
            Some(value) if !value.is_nan() => Int::new(T::from_real(value)),
            _ => Int::saturate(
                as_count(self.0, SEARCH_DEPTH).unwrap_or_else(|| Raw::compute(Prim::ToInt, [self.0])),
            ),
        }
    }
}

/// How many selects and roundings are looked through in search of an integer.
const SEARCH_DEPTH: u32 = 3;

/// The integer that a real was made from, if it is small enough to have come through unchanged.
///
/// That keeps its bounds, which a loop over a Poisson count needs, since the count comes as an `f64`.
fn as_count(real: Raw, depth: u32) -> Option<Raw> {
    if let Some(value) = real.as_known::<f64>() {
        return (depth < SEARCH_DEPTH && value.abs() < 1e6)
            .then(|| constant(value as i64))
            .filter(|_| value.fract() == 0.0);
    }
    let id = real.id();
    let (op, args) = recorder::with(|recorder| {
        let graph = recorder.builder.graph();
        (graph.op(id), Vec::from_iter(graph.args(id).iter().map(|&arg| Raw::from_id(recorder, arg))))
    });
    let depth = depth.checked_sub(1)?;
    match (op, &args[..]) {
        (Op::Prim(Prim::ToReal), &[count]) => bounds(count).fits(f32::MANTISSA_DIGITS).then_some(count),
        (Op::Prim(Prim::Round | Prim::Floor), &[whole]) => as_count(whole, depth),
        (Op::Prim(Prim::Select), &[mask, yes, no]) => {
            Some(Mask(mask).choose(as_count(yes, depth)?, as_count(no, depth)?))
        }
        _ => None,
    }
}

impl<U: Integer> Number for Int<U> {
    fn to_real(self) -> Real {
        match self.known() {
            Some(value) => Real::new(value.to_real()),
            None => Real(Raw::apply(Prim::ToReal, &[self.exact()])),
        }
    }

    fn to_int<T: Integer>(self) -> Int<T> {
        match self.known() {
            Some(value) => Int::new(T::from_bits(value.to_bits())),
            None if T::WIDE && T::BITS == U::BITS && U::WIDE => Int::from_raw(self.raw()),
            None => Int::wrap(self.exact()),
        }
    }
}

impl Number for Mask {
    fn to_real(self) -> Real {
        Real(self.choose(Raw::known(1.0), Raw::known(0.0)))
    }

    fn to_int<T: Integer>(self) -> Int<T> {
        Int::from_raw(self.choose(constant(1), constant(0)))
    }
}

/// Plain numbers can be cast too, since one can come out of a type that has no twin.
macro_rules! plain_numbers {
    ($($ty:ty),+) => {$(
        impl Number for $ty {
            fn to_real(self) -> Real {
                self.lift().to_real()
            }

            fn to_int<T: Integer>(self) -> Int<T> {
                self.lift().to_int()
            }
        }
    )+};
}

plain_numbers!(f64, bool, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

impl Number for f32 {
    fn to_real(self) -> Real {
        Real::new(self.into())
    }

    fn to_int<T: Integer>(self) -> Int<T> {
        Number::to_int(f64::from(self))
    }
}

/// The twins of std's `From` between numbers, each of which does what `as` does.
macro_rules! conversions {
    ($([$($generics:tt)*] $from:ty => $($to:ty),+;)+) => {$(conversions!(@each [$($generics)*] $from => $($to),+);)+};
    (@each $generics:tt $from:ty => $($to:ty),+) => {$(conversions!(@one $generics $from => $to);)+};
    (@one [$($generics:tt)*] $from:ty => $to:ty) => {
        impl<$($generics)*> From<$from> for $to {
            #[track_caller]
            fn from(number: $from) -> Self {
                cast(number)
            }
        }
    };
}

conversions! {
    [] Mask => Real;
    [] f32 => Real;
    [] u8 => Real;
    [] u16 => Real;
    [] u32 => Real;
    [] i32 => Real;
    [T: Integer] Mask => Int<T>;
    [T: Integer] Int<T> => Real;
    [] Int<u8> => Int<u16>, Int<u32>, Int<u64>, Int<usize>, Int<i16>, Int<i32>, Int<i64>;
    [] Int<u16> => Int<u32>, Int<u64>, Int<usize>, Int<i32>, Int<i64>;
    [] Int<u32> => Int<u64>, Int<i64>;
    [] Int<i8> => Int<i16>, Int<i32>, Int<i64>;
    [] Int<i16> => Int<i32>, Int<i64>;
    [] Int<i32> => Int<i64>;
}

impl<U: Integer> Int<U> {
    /// The twin of `try_into` and `try_from`.
    #[track_caller]
    pub fn aad_try_into<T: Integer>(self) -> TracedResult<Int<T>, ()> {
        here();
        if let Some(value) = self.known() {
            let cast = T::from_bits(value.to_bits());
            let same =
                U::from_bits(cast.to_bits()) == value && (cast < T::default()) == (value < U::default());
            return Mask::new(same).aad_then_some(Int::new(cast)).aad_ok_or(());
        }
        let value = self.exact();
        (!Int::<T>::is_outside(value)).aad_then_some(Int::saturate(value)).aad_ok_or(())
    }
}

/// `to_string` for numbers.
pub trait ToStringMethod: ToString {
    /// The twin of `to_string`.
    #[track_caller]
    fn aad_to_string(&self) -> String {
        here();
        self.to_string()
    }
}

impl ToStringMethod for Real {}
impl ToStringMethod for Mask {}
impl<T: Integer> ToStringMethod for Int<T> {}

/// `try_into` for everything but integers, such as a slice into an array.
pub trait TryIntoMethod: Sized {
    /// The twin of `try_into`.
    fn aad_try_into<T: TryFrom<Self>>(self) -> TracedResult<T, T::Error> {
        T::try_from(self).into()
    }
}

impl<T> TryIntoMethod for &[T] {}
impl<T> TryIntoMethod for Vec<T> {}
