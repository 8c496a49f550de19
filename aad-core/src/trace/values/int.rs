//! The twin of every integer type, with its operators. Its methods are in `int_methods`.
//!
//! A known integer is computed in its own type. A node is an `i64`, and a result outside its type is a trap,
//! as in a debug build. In a type wider than that, `i64::MAX` stands for the type's greatest value: it can be
//! compared and chosen, which is all that a sentinel or a saturated cast needs, and arithmetic on it traps.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use super::macros::{formats, operator, unary_operator};
use super::{Integer, not_plain};
use crate::ir::{IntRange, Prim};
use crate::trace::record::{Mask, Node, Raw, VARIES, here, not_known, recorder, refuse, traps};

/// An integer of type `T` that may differ between paths or runs.
#[derive(Clone, Copy)]
pub struct Int<T>(Repr<T>);

#[derive(Clone, Copy)]
enum Repr<T> {
    Known(T),
    Node(Node),
}

not_plain!([T] Int<T>);

/// The bounds that a value keeps on every path.
pub(super) fn bounds(value: Raw) -> IntRange {
    match value.as_known() {
        Some(known) => IntRange { low: known, high: known },
        None => {
            let id = value.id();
            recorder::with(|recorder| recorder.builder.int_range(id))
        }
    }
}

pub(crate) fn binary(prim: Prim, a: Raw, b: Raw) -> Raw {
    Raw::apply(prim, &[a, b])
}

pub(crate) fn constant(value: i64) -> Raw {
    Raw::known(value)
}

pub(super) fn less(a: Raw, b: Raw) -> Mask {
    Mask(binary(Prim::IntLt, a, b))
}

pub(super) fn equal(a: Raw, b: Raw) -> Mask {
    Mask(binary(Prim::IntEq, a, b))
}

impl<T: Integer> Int<T> {
    /// A constant.
    pub const fn new(value: T) -> Self {
        Self(Repr::Known(value))
    }

    pub(super) fn small(value: i64) -> Self {
        Self::new(T::from_bits(i128::from(value).cast_unsigned()))
    }

    /// The nearest value of type `T`, which gives a node bounds that later checks can use.
    pub(crate) fn saturate(value: Raw) -> Self {
        Self::from_raw(binary(Prim::IntMin, binary(Prim::IntMax, value, constant(T::LOW)), constant(T::HIGH)))
    }

    pub(super) fn from_raw(value: Raw) -> Self {
        match value {
            Raw::Node(node) => Self(Repr::Node(node)),
            Raw::Known(_, word) if T::WIDE && word.cast_signed() == i64::MAX => Self::greatest(),
            Raw::Known(_, word) => Self::small(word.cast_signed()),
        }
    }

    pub(super) fn greatest() -> Self {
        Self::new(T::from_real(f64::INFINITY))
    }

    pub(super) fn least() -> Self {
        Self::new(T::from_real(f64::NEG_INFINITY))
    }

    /// Its value on every path, live or not.
    pub(crate) fn raw(self) -> Raw {
        let value = match self.0 {
            Repr::Node(node) => return Raw::Node(node),
            Repr::Known(value) => value,
        };
        let narrow = constant(value.saturated());
        if Self::from_raw(narrow).known() != Some(value) {
            refuse(
                format!("{value} is too large to combine with an integer that {VARIES}"),
                "keep such integers within the range of `i64`",
            );
        }
        narrow
    }

    /// Its value on the live paths.
    pub(super) fn live(self) -> Raw {
        self.raw().on_live_paths()
    }

    /// Its value on the live paths, as an operand of arithmetic. It traps where `i64::MAX` may stand for more.
    pub(super) fn exact(self) -> Raw {
        let value = self.live();
        if T::WIDE {
            let message = "an integer of 2^63 - 1 or more cannot be used in arithmetic on a path";
            traps::trap(equal(value, constant(i64::MAX)), message, &[]);
        }
        value
    }

    pub(crate) fn known(self) -> Option<T> {
        match self.0 {
            Repr::Known(value) => Some(value),
            Repr::Node(node) => Self::from_raw(Raw::Node(node).on_live_paths()).constant(),
        }
    }

    /// Its value, if it is the same constant on dead paths too.
    pub(super) fn constant(self) -> Option<T> {
        match self.0 {
            Repr::Known(value) => Some(value),
            Repr::Node(_) => None,
        }
    }

    /// The plain value, for code that was not translated.
    pub(super) fn plain(self) -> T {
        self.known().unwrap_or_else(|| not_known("an integer", T::from_bits(1)))
    }

    /// The wrapped result of a binary primitive, and where it overflowed or divided by zero.
    pub(super) fn overflowing(self, prim: Prim, other: Self) -> (Self, Mask) {
        if let (Some(a), Some(b)) = (self.known(), other.known()) {
            let (result, overflows) = a.overflowing(prim, b);
            return (Self::new(result), Mask::new(overflows));
        }
        if matches!(prim, Prim::IntMax | Prim::IntMin) {
            return (Self::from_raw(binary(prim, self.live(), other.live())), Mask::FALSE);
        }
        let (a, b) = (self.exact(), other.exact());
        let result = binary(prim, a, b);
        let overflows = match prim {
            Prim::IntDiv | Prim::IntRem => {
                equal(b, constant(0)).or(equal(a, constant(T::LOW)).and(equal(b, constant(-1))))
            }
            // Sums of operands inside a narrow type cannot wrap an `i64`, and a wrapped unsigned one is negative.
            Prim::IntAdd | Prim::IntSub if T::BITS < 64 || T::LOW == 0 => Self::is_outside(result),
            Prim::IntAdd | Prim::IntSub | Prim::IntMul if bounds(result) == IntRange::ANY => {
                wraps(prim, a, b, result).or(Self::is_outside(result))
            }
            Prim::IntAdd | Prim::IntSub | Prim::IntMul => Self::is_outside(result),
            _ => Mask::FALSE,
        };
        (Self::from_raw(result), overflows)
    }

    pub(super) fn trapping(self, prim: Prim, other: Self) -> Self {
        let (result, overflows) = self.overflowing(prim, other);
        let message = match prim {
            Prim::IntAdd => "attempt to add with overflow",
            Prim::IntSub => "attempt to subtract with overflow",
            Prim::IntMul => "attempt to multiply with overflow",
            _ => "attempt to divide by zero or with overflow",
        };
        traps::trap(overflows, message, &[]);
        result
    }

    pub(super) fn is_below(self, other: Self) -> Mask {
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => Mask::new(a < b),
            _ => less(self.live(), other.live()),
        }
    }

    pub(super) fn equals(self, other: Self) -> Mask {
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => Mask::new(a == b),
            _ => equal(self.live(), other.live()),
        }
    }

    /// Where a value does not fit in the type `T`.
    pub(super) fn is_outside(value: Raw) -> Mask {
        less(value, constant(T::LOW)).or(less(constant(T::HIGH), value))
    }

    /// The value of type `T` that has the same low bits.
    pub(super) fn wrap(value: Raw) -> Self {
        let IntRange { low, high } = bounds(value);
        if T::LOW <= low && high <= T::HIGH {
            return Self::from_raw(value);
        }
        if T::BITS >= 64 {
            let message = "{} wraps to an unsigned integer too large for a path";
            traps::trap(less(value, constant(T::LOW)), message, &[value]);
            return Self::from_raw(value);
        }
        let bits =
            binary(Prim::BitAnd, binary(Prim::IntSub, value, constant(T::LOW)), constant(T::HIGH - T::LOW));
        Self::from_raw(binary(Prim::IntAdd, bits, constant(T::LOW)))
    }

    fn shift<U: Integer>(self, prim: Prim, count: Int<U>) -> Self {
        let count = count.live();
        let too_far = less(count, constant(0)).or(less(constant(i64::from(T::BITS) - 1), count));
        traps::trap(too_far, "attempt to shift with overflow", &[]);
        if let (Some(value), Some(count)) = (self.known(), count.as_known::<i64>()) {
            let count = count as u32 % T::BITS;
            let left = T::from_bits(value.to_bits() << count);
            return Self::new(if prim == Prim::Shl { left } else { value.shifted_right(count) });
        }
        let value = self.exact();
        if prim == Prim::Shl {
            return Self::wrap(binary(prim, value, count));
        }
        // The primitive shifts zeros in, so a negative value is complemented on the way in and out.
        let sign = less(value, constant(0)).choose(constant(-1), constant(0));
        Self::from_raw(binary(Prim::BitXor, binary(prim, binary(Prim::BitXor, value, sign), count), sign))
    }

    fn complement(self) -> Self {
        match self.known() {
            Some(value) => Self::new(T::from_bits(!value.to_bits())),
            None => Self::wrap(binary(Prim::IntSub, constant(-1), self.exact())),
        }
    }
}

/// The plain value of a size or a position, as `vec![x; n]` and `&v[a..b]` need. It must be the same on every path.
#[track_caller]
pub fn size(count: Int<usize>) -> usize {
    here();
    count.known().unwrap_or_else(|| {
        refuse(
            format!("this size or position {VARIES}"),
            "use a size that is the same on every path, and an `if` or an index to pick what counts",
        )
    })
}

/// Where an operation on two `i64`s wrapped.
fn wraps(prim: Prim, a: Raw, b: Raw, result: Raw) -> Mask {
    match prim {
        Prim::IntAdd => less(b, constant(0)).xor(less(result, a)),
        Prim::IntSub => less(b, constant(0)).xor(less(a, result)),
        _ => {
            let [a, b] = [a, b].map(|operand| Raw::apply(Prim::ToReal, &[operand]));
            // The real product is too rough near the ends of the range, but one that wraps there changes its sign.
            let product = binary(Prim::Mul, a, b);
            let is_far =
                Mask(binary(Prim::Le, Raw::known(1.5 * i64::MAX as f64), Raw::apply(Prim::Abs, &[product])));
            is_far.or(Mask(binary(Prim::Lt, product, Raw::known(0.0))).xor(less(result, constant(0))))
        }
    }
}

macro_rules! arithmetic {
    ($($op:ident $method:ident, $assign:ident $assign_method:ident, $prim:ident;)+) => {$(
        operator!([T: Integer] Int<T>: $op $method, $assign $assign_method, |a: Int<T>, b| a.trapping(Prim::$prim, b));
    )+};
}

arithmetic! {
    Add add, AddAssign add_assign, IntAdd;
    Sub sub, SubAssign sub_assign, IntSub;
    Mul mul, MulAssign mul_assign, IntMul;
    Div div, DivAssign div_assign, IntDiv;
    Rem rem, RemAssign rem_assign, IntRem;
    BitAnd bitand, BitAndAssign bitand_assign, BitAnd;
    BitOr bitor, BitOrAssign bitor_assign, BitOr;
    BitXor bitxor, BitXorAssign bitxor_assign, BitXor;
}

operator!([T: Integer, U: Integer] Int<T>, Int<U>: Shl shl, ShlAssign shl_assign, |a: Int<T>, n| a.shift(Prim::Shl, n));
operator!([T: Integer, U: Integer] Int<T>, Int<U>: Shr shr, ShrAssign shr_assign, |a: Int<T>, n| a.shift(Prim::Shr, n));
unary_operator!([T: Integer] Int<T>: Neg neg, |a| Int::small(0).trapping(Prim::IntSub, a));
unary_operator!([T: Integer] Int<T>: Not not, Int::complement);

impl<T: Integer> Default for Int<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Integer> PartialEq for Int<T> {
    fn eq(&self, other: &Self) -> bool {
        self.equals(*other).plain()
    }
}

impl<T: Integer> Eq for Int<T> {}

impl<T: Integer> PartialOrd for Int<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    fn lt(&self, other: &Self) -> bool {
        self.is_below(*other).plain()
    }

    fn le(&self, other: &Self) -> bool {
        !other.lt(self)
    }

    fn gt(&self, other: &Self) -> bool {
        other.lt(self)
    }

    fn ge(&self, other: &Self) -> bool {
        !self.lt(other)
    }
}

impl<T: Integer> Ord for Int<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if self < other {
            Ordering::Less
        } else if self == other {
            Ordering::Equal
        } else {
            Ordering::Greater
        }
    }
}

impl<T: Integer> Hash for Int<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.plain().hash(state);
    }
}

formats!([T: Integer] Int<T>, |int| int.raw(); Display as Display, Debug as Display);
