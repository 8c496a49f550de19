//! The methods of the integer types.
#![allow(missing_docs, reason = "each method is the twin of the one that std has under its name")]

use super::int::bounds;
use super::{Int, Integer, Opt, Order, binary, cast, select};
use crate::ir::Prim;
use crate::trace::record::{Mask, frames, here, traps};

/// Declares methods whose arguments have the type `Self`, but for a shift or an exponent after a `;`.
macro_rules! methods {
    ($($name:ident($this:ident $(, $arg:ident)* $(; $count:ident)?) -> $result:ty = $body:expr;)+) => {$(
        #[track_caller]
        pub fn $name(self $(, $arg: Self)* $(, $count: Int<u32>)?) -> $result {
            here();
            let $this = self;
            $body
        }
    )+};
}

impl<T: Integer> Int<T> {
    methods! {
        aad_max(a, b) -> Self = a.trapping(Prim::IntMax, b);
        aad_min(a, b) -> Self = a.trapping(Prim::IntMin, b);
        aad_clamp(a, low, high) -> Self = {
            traps::trap(high.is_below(low), "`clamp` needs min <= max", &[]);
            a.aad_max(low).aad_min(high)
        };
        aad_abs(a) -> Self = a.aad_max(-a);
        aad_unsigned_abs(a) -> Int<T::Unsigned> = a.aad_abs_diff(Self::small(0));
        aad_abs_diff(a, b) -> Int<T::Unsigned> = {
            let (high, low) = (a.aad_max(b), a.aad_min(b));
            match (high.known(), low.known()) {
                (Some(_), Some(_)) => cast(high.aad_wrapping_sub(low)),
                _ => Int::saturate(binary(Prim::IntSub, high.exact(), low.exact())),
            }
        };
        aad_signum(a) -> Self = a.aad_max(Self::small(-1)).aad_min(Self::small(1));
        aad_is_negative(a) -> Mask = a.is_below(Self::small(0));
        aad_is_positive(a) -> Mask = Self::small(0).is_below(a);
        aad_is_multiple_of(a, b) -> Mask = {
            let zero = Self::small(0);
            select(b.equals(zero), a, a.overflowing(Prim::IntRem, b).0).equals(zero)
        };
        aad_rem_euclid(a, b) -> Self = {
            let rest = a % b;
            // The least value has no `abs`, but can be subtracted from a negative remainder.
            rest.replaced(rest.aad_is_negative(), || rest + b.aad_max(Self::small(0)) - b.aad_min(Self::small(0)))
        };
        aad_div_euclid(a, b) -> Self = (a / b).replaced((a % b).aad_is_negative(), || a / b - b.aad_signum());
        aad_div_ceil(a, b) -> Self = (a / b).replaced((a % b).aad_is_positive(), || a / b + Self::small(1));
        aad_midpoint(a, b) -> Self = {
            // The sum may overflow, so its half is rounded down from the bits, and then towards zero.
            let one = Self::small(1);
            let odd = a ^ b;
            let below = (a & b) + (odd >> one);
            below.replaced(below.aad_is_negative(), || below + (odd & one))
        };

        aad_checked_add(a, b) -> Opt<Self> = a.if_it_fits(Prim::IntAdd, b);
        aad_checked_sub(a, b) -> Opt<Self> = a.if_it_fits(Prim::IntSub, b);
        aad_checked_mul(a, b) -> Opt<Self> = a.if_it_fits(Prim::IntMul, b);
        aad_checked_div(a, b) -> Opt<Self> = a.if_it_fits(Prim::IntDiv, b);
        aad_checked_rem(a, b) -> Opt<Self> = a.if_it_fits(Prim::IntRem, b);
        aad_checked_div_euclid(a, b) -> Opt<Self> = a.aad_checked_div(b).aad_map(|_| a.aad_div_euclid(b));
        aad_checked_rem_euclid(a, b) -> Opt<Self> = a.aad_checked_rem(b).aad_map(|_| a.aad_rem_euclid(b));
        aad_checked_neg(a) -> Opt<Self> = Self::small(0).aad_checked_sub(a);
        aad_checked_abs(a) -> Opt<Self> = a.aad_checked_neg().aad_map(|negated| a.aad_max(negated));
        aad_saturating_add(a, b) -> Self = a.saturating(Prim::IntAdd, b, b.aad_is_negative());
        aad_saturating_sub(a, b) -> Self = a.saturating(Prim::IntSub, b, b.aad_is_positive());
        aad_saturating_mul(a, b) -> Self = a.saturating(Prim::IntMul, b, a.aad_is_negative() ^ b.aad_is_negative());
        aad_saturating_div(a, b) -> Self = a.divided(b, Self::greatest());
        aad_saturating_neg(a) -> Self = Self::small(0).aad_saturating_sub(a);
        aad_saturating_abs(a) -> Self = a.aad_max(a.aad_saturating_neg());
        aad_wrapping_add(a, b) -> Self = a.wrapping(Prim::IntAdd, b);
        aad_wrapping_sub(a, b) -> Self = a.wrapping(Prim::IntSub, b);
        aad_wrapping_mul(a, b) -> Self = a.wrapping(Prim::IntMul, b);
        aad_wrapping_div(a, b) -> Self = a.divided(b, a);
        aad_wrapping_rem(a, b) -> Self = Self::small(0).replaced(!a.overflows_when_divided(b), || a % b);
        aad_wrapping_neg(a) -> Self = Self::small(0).aad_wrapping_sub(a);
        aad_wrapping_abs(a) -> Self = a.aad_max(a.aad_wrapping_neg());
        aad_wrapping_shl(a; count) -> Self = a << (count % Int::new(T::BITS));
        aad_wrapping_shr(a; count) -> Self = a >> (count % Int::new(T::BITS));

        aad_pow(a; exponent) -> Self = {
            let (power, overflows) = a.power(exponent);
            traps::trap(overflows, "attempt to multiply with overflow", &[]);
            power
        };
        aad_checked_pow(a; exponent) -> Opt<Self> = {
            let (power, overflows) = a.power(exponent);
            (!overflows).aad_then_some(power)
        };
        aad_saturating_pow(a; exponent) -> Self = {
            let (power, overflows) = a.power(exponent);
            let is_negative = a.aad_is_negative() & (exponent % Int::new(2)).aad_is_positive();
            power.replaced(overflows, || select(is_negative, Self::least(), Self::greatest()))
        };
    }

    #[track_caller]
    pub fn aad_cmp(&self, other: &Self) -> Order {
        here();
        Order::new(self.is_below(*other), other.is_below(*self))
    }

    #[track_caller]
    pub fn aad_partial_cmp(&self, other: &Self) -> Opt<Order> {
        Opt::some(self.aad_cmp(other))
    }

    #[track_caller]
    pub fn aad_to_string(&self) -> String {
        here();
        self.to_string()
    }

    /// Replaces the value by `other()` where the mask holds, which is also the only place where that may trap.
    fn replaced(self, mask: Mask, other: impl FnOnce() -> Self) -> Self {
        frames::under(mask, other).map_or(self, |other| select(mask, other, self))
    }

    /// The power, which means nothing where it overflows, and the mask of those paths.
    fn power(self, exponent: Int<u32>) -> (Self, Mask) {
        // Any base but -1, 0 and 1 has overflowed by the 128th power, and those three repeat in twos.
        let limit = Int::new(128);
        let exponent = select(exponent.is_below(limit), exponent, limit + exponent % Int::new(2));
        let multiply = |(power, overflowed): (Self, Mask), done| {
            let is_needed = Int::small(done).is_below(exponent).and(!overflowed);
            match frames::under(is_needed, || power.overflowing(Prim::IntMul, self)) {
                Some((next, overflows)) => {
                    (select(is_needed, next, power), overflowed.or(is_needed.and(overflows)))
                }
                None => (power, overflowed),
            }
        };
        (0..bounds(exponent.live()).high.min(129)).fold((Self::small(1), Mask::FALSE), multiply)
    }

    /// Where a division overflows. Only that of the least value of a signed type does, when it is divided by -1.
    fn overflows_when_divided(self, divisor: Self) -> Mask {
        if T::LOW == 0 { Mask::FALSE } else { self.equals(Self::least()) & divisor.equals(Self::small(-1)) }
    }

    /// The quotient, or `on_overflow` where the type cannot hold it.
    fn divided(self, divisor: Self, on_overflow: Self) -> Self {
        on_overflow.replaced(!self.overflows_when_divided(divisor), || self / divisor)
    }

    fn if_it_fits(self, prim: Prim, other: Self) -> Opt<Self> {
        let (result, overflows) = self.overflowing(prim, other);
        (!overflows).aad_then_some(result)
    }

    fn saturating(self, prim: Prim, other: Self, downwards: Mask) -> Self {
        let (result, overflows) = self.overflowing(prim, other);
        if T::LOW == 0 && prim == Prim::IntSub && overflows.known().is_none() {
            // As a maximum, the result has the bounds that an index needs.
            return Self::saturate(result.raw());
        }
        result.replaced(overflows, || select(downwards, Self::least(), Self::greatest()))
    }

    fn wrapping(self, prim: Prim, other: Self) -> Self {
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => Self::new(a.overflowing(prim, b).0),
            _ => Self::wrap(binary(prim, self.exact(), other.exact())),
        }
    }
}
