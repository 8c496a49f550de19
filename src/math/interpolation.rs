//! The parts of `math::interpolate`. The macro cannot generate an adjoint for slices, whose length it does not know, so
//! this one is put together from the generated adjoint of a single linear piece.

use super::interpolate;
use crate::ops::private::{Opaque, catching};
use crate::{Error, custom_op, differentiable};

/// Checks the points, and finds the index of the piece that covers `x`. A single point has no piece.
#[differentiable]
pub(crate) fn piece_at(xs: &[f64], ys: &[f64], x: f64) -> Option<usize> {
    assert!(!xs.is_empty(), "`interpolate` needs at least one point");
    assert!(xs.len() == ys.len(), "`interpolate` has {} knots but {} values", xs.len(), ys.len());
    let ascends = xs.windows(2).fold(true, |ascends, pair| ascends & (pair[0] < pair[1]));
    assert!(ascends, "the knots of `interpolate` must strictly ascend");
    if xs.len() == 1 { None } else { Some(xs[1..xs.len() - 1].partition_point(|&knot| knot <= x)) }
}

/// One linear piece. `knots` holds the first knot of all, the piece's own two, and the last of all, which clamp `x`.
#[custom_op(__unlisted)]
pub(crate) fn piece(knots: [f64; 4], values: [f64; 2], x: f64) -> f64 {
    let weight = (x.clamp(knots[0], knots[3]) - knots[1]) / (knots[2] - knots[1]);
    (1.0 - weight) * values[0] + weight * values[1]
}

/// What `interpolate::adjoint` takes its points in. An array's adjoint is an array, and any other's a `Vec`.
pub trait Knots: AsRef<[f64]> + sealed::Sealed {
    /// The adjoint's type.
    type Adjoint: AsMut<[f64]>;

    #[doc(hidden)]
    fn zeros(&self) -> Self::Adjoint;
}

mod sealed {
    pub trait Sealed {}
}

impl<const N: usize> sealed::Sealed for [f64; N] {}

impl<const N: usize> Knots for [f64; N] {
    type Adjoint = Self;

    fn zeros(&self) -> Self {
        [0.0; N]
    }
}

macro_rules! lists {
    ($($ty:ty),+) => {$(
        impl sealed::Sealed for $ty {}

        impl Knots for $ty {
            type Adjoint = Vec<f64>;

            fn zeros(&self) -> Vec<f64> {
                vec![0.0; self.len()]
            }
        }
    )+};
}

lists!([f64], Vec<f64>, &[f64]);

/// The adjoint of a list, as a generated caller passes it. That of a constant list is [`Opaque`], and discards
/// whatever is added to it.
#[doc(hidden)]
pub trait ListAdjoint {
    fn add(&mut self, position: usize, share: f64);
}

impl<const N: usize> ListAdjoint for [f64; N] {
    fn add(&mut self, position: usize, share: f64) {
        self[position] += share;
    }
}

impl ListAdjoint for [f64] {
    fn add(&mut self, position: usize, share: f64) {
        self[position] += share;
    }
}

impl ListAdjoint for Opaque {
    fn add(&mut self, _: usize, _: f64) {}
}

type Adjoints<X, Y> = (<X as Knots>::Adjoint, <Y as Knots>::Adjoint, f64);

impl interpolate {
    #[doc(hidden)]
    pub const __GENERATED: bool = true;

    /// The value and a closure for the reverse sweep, as the generated adjoint of a caller expects of an op.
    #[doc(hidden)]
    #[inline]
    pub fn __forward3<
        F: FnOnce(&[f64], &[f64], f64) -> f64,
        X: ListAdjoint + ?Sized,
        Y: ListAdjoint + ?Sized,
    >(
        _: F,
        guarded: bool,
        xs: &[f64],
        ys: &[f64],
        x: f64,
    ) -> (f64, impl FnOnce(f64, &mut X, &mut Y, &mut f64) + use<F, X, Y>) {
        let forward = piece_at(xs, ys, x).map(|k| {
            let (knots, values) = ([0, k, k + 1, xs.len() - 1], [k, k + 1]);
            (knots, values, piece::__forward3(piece, guarded, knots.map(|k| xs[k]), values.map(|k| ys[k]), x))
        });
        let value = forward.as_ref().map_or(ys[0], |(_, _, (value, _))| *value);
        (value, move |seed, by_knot: &mut X, by_value: &mut Y, by_x: &mut f64| {
            let Some((knots, values, (_, back))) = forward else { return by_value.add(0, seed) };
            let (mut knot_shares, mut value_shares) = ([0.0; 4], [0.0; 2]);
            back(seed, &mut knot_shares, &mut value_shares, by_x);
            knots.into_iter().zip(knot_shares).for_each(|(k, share)| by_knot.add(k, share));
            values.into_iter().zip(value_shares).for_each(|(k, share)| by_value.add(k, share));
        })
    }

    /// The value, and the adjoints of the knots, of their values and of `x` for this seed.
    ///
    /// # Panics
    /// Where [`interpolate()`] does.
    pub fn adjoint<X: Knots + ?Sized, Y: Knots + ?Sized>(
        xs: &X,
        ys: &Y,
        x: f64,
        seed: f64,
    ) -> (f64, Adjoints<X, Y>) {
        let (value, back) = Self::__forward3(interpolate, true, xs.as_ref(), ys.as_ref(), x);
        let (mut by_knot, mut by_value, mut by_x) = (xs.zeros(), ys.zeros(), 0.0);
        back(seed, by_knot.as_mut(), by_value.as_mut(), &mut by_x);
        (value, (by_knot, by_value, by_x))
    }

    /// [`Self::adjoint`], with a panic as an error.
    ///
    /// # Errors
    /// [`interpolate()`] panics here.
    pub fn try_adjoint<X: Knots + ?Sized, Y: Knots + ?Sized>(
        xs: &X,
        ys: &Y,
        x: f64,
        seed: f64,
    ) -> Result<(f64, Adjoints<X, Y>), Error> {
        catching("interpolate", || Ok(Self::adjoint(xs, ys, x, seed)))
    }
}
