//! Samples by inversion, each from one standard normal draw `z`, so that they are differentiable in their parameters.
//!
//! A uniform number is `N(z)`, where `N` is the normal distribution function. An upper tail is taken as `N(-z)`, which
//! keeps its precision where `1 - N(z)` would not.

use crate::ir::Prim;
use crate::trace::record::{Mask, le, path, refuse, traps};
use crate::trace::values::{Int, Integer, Lower, Real, RealMethods, cast};

/// A Poisson count is unrolled until the chance of a greater one is below this.
const NEGLIGIBLE: f64 = 1e-15;
/// The greatest mean that a Poisson count is unrolled for.
const MOST_EVENTS: f64 = 20_000.0;
/// Up to this mean, `exp(-mean)` is far from underflow.
const SMALL_MEAN: f64 = 500.0;
/// The mean that is planned for where the recorder cannot estimate it.
const UNKNOWN_MEAN: f64 = 10.0;
/// Every integer below this size is an `f64`.
pub(super) const EXACT_INTEGERS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
pub(super) const TOO_WIDE: &str = "a payoff can draw an integer only from a range within 2^53 of 0";

pub(super) fn normal() -> Real {
    Real(path::draw_for_sampler())
}

pub(super) fn uniform() -> Real {
    normal().unary(Prim::NormCdf)
}

fn upper_tail() -> Real {
    (-normal()).unary(Prim::NormCdf)
}

/// An exponential number of mean 1.
pub(super) fn exponential() -> Real {
    -upper_tail().aad_ln()
}

pub(super) fn bernoulli(chance: Real) -> Mask {
    uniform().lt(chance)
}

/// A Poisson count: the number of the tails `P(count > k)` that the draw's own upper tail lies below.
///
/// If the mean depends on no draw, neither do those tails, and a path only compares its draw with each.
pub(super) fn poisson(mean: Real) -> Real {
    let planned = planned_mean(mean);
    let most = most_events(planned);
    let tail = upper_tail();
    let mut count = Int::new(0_u32);
    let mut chance = (-mean).aad_exp();
    let mut beyond = 1.0 - chance;
    for events in (1..=most).map(f64::from) {
        count = count + cast::<Int<u32>, _>(tail.lt(beyond));
        chance = if planned <= SMALL_MEAN {
            chance * mean / events
        } else {
            (events * mean.aad_ln() - mean - libm::lgamma(events + 1.0)).aad_exp()
        };
        beyond = beyond - chance;
    }
    let message = format!(
        "a Poisson count of mean {{}} is above {most}, the most that this pricer was built for; build one at a market \
         with a greater mean"
    );
    // The tails carry the rounding errors of their sum, so one that small is no sign of a greater count.
    traps::trap(
        tail.lt(beyond) & beyond.gt(f64::from(most) * NEGLIGIBLE * planned.max(1.0)),
        &message,
        &[mean.0],
    );
    cast(count)
}

/// The greatest mean to unroll a count for. It leaves room for other markets, and more for a mean that paths move.
fn planned_mean(mean: Real) -> f64 {
    let planned = match path::typical(mean.0) {
        (fixed, _) if mean.known().is_some() => fixed,
        (typical, _) if !typical.is_finite() => UNKNOWN_MEAN,
        (typical, true) => 8.0 * typical.abs() + 1.0,
        (typical, false) => 2.0 * typical.abs() + 0.01,
    };
    if planned > MOST_EVENTS {
        refuse(
            format!(
                "this Poisson count would be unrolled for a mean of {planned:.0}, and the limit is {MOST_EVENTS}"
            ),
            "for so many events, use the normal approximation `mean + mean.sqrt() * z`",
        );
    }
    planned
}

/// The count that a Poisson number of this mean almost never exceeds.
fn most_events(mean: f64) -> u32 {
    let chance = |events: f64| (events * mean.ln() - mean - libm::lgamma(events + 1.0)).exp();
    // Past the mean, the chances fall faster than a geometric series of this ratio.
    let beyond = |events: f64| chance(events + 1.0) / (1.0 - mean / (events + 2.0));
    (mean.ceil() as u32..).find(|&events| beyond(events.into()) < NEGLIGIBLE).expect("the chances fall to 0")
}

/// The twin of a number that can be drawn evenly from a range.
#[diagnostic::on_unimplemented(message = "a payoff can draw only an `f64` or an integer from a range")]
pub trait Evenly: Lower + PartialOrd + Copy {
    /// The parameters of the range: its least value, and its width or its number of integers.
    fn span(low: Self, high: Self, is_closed: bool) -> [Real; 2];
    /// A sample of the range with these parameters.
    fn draw(span: [Real; 2]) -> Self;
    /// The range's ends, both included.
    fn ends(span: [Real; 2]) -> [Self; 2];
}

impl Evenly for Real {
    fn span(low: Real, high: Real, _: bool) -> [Real; 2] {
        [low, high - low]
    }

    fn draw([low, width]: [Real; 2]) -> Real {
        low + width * uniform()
    }

    fn ends([low, width]: [Real; 2]) -> [Real; 2] {
        [low, low + width]
    }
}

impl<T: Integer> Evenly for Int<T> {
    fn span(low: Self, high: Self, is_closed: bool) -> [Real; 2] {
        let [low, high] = [low, high].map(cast::<Real, _>);
        let too_wide = low.aad_abs().aad_max(high.aad_abs()).ge(EXACT_INTEGERS);
        traps::trap(too_wide, TOO_WIDE, &[]);
        [low, high - low + f64::from(u8::from(is_closed))]
    }

    fn draw([low, count]: [Real; 2]) -> Self {
        let [least, greatest] = Self::ends([low, count]);
        cast::<Self, _>(low + (count * uniform()).aad_floor()).aad_max(least).aad_min(greatest)
    }

    fn ends([low, count]: [Real; 2]) -> [Self; 2] {
        [low, low + count - 1.0].map(cast)
    }
}

/// Where a range has something to draw.
pub(super) fn has_items<N: Evenly>(low: N, high: N, is_closed: bool) -> Mask {
    if is_closed { le(&low, &high) } else { crate::trace::record::lt(&low, &high) }
}

/// The twin of a type that `random` can give.
#[diagnostic::on_unimplemented(
    message = "a payoff can draw only an `f64` or a `bool` in this way",
    note = "draw an integer from a range; in place of `f32`, write `f64` and use `Precision::F32`"
)]
pub trait Standard {
    /// A sample.
    fn draw() -> Self;
}

impl Standard for Real {
    fn draw() -> Self {
        uniform()
    }
}

impl Standard for Mask {
    fn draw() -> Self {
        normal().lt(0.0)
    }
}

impl<T: Standard, const N: usize> Standard for [T; N] {
    fn draw() -> Self {
        std::array::from_fn(|_| T::draw())
    }
}

impl<A: Standard, B: Standard> Standard for (A, B) {
    fn draw() -> Self {
        (A::draw(), B::draw())
    }
}
