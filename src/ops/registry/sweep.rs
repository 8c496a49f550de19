//! Tabulates an op's value, slope and rounding error over a range. This has nothing to do with a reverse sweep.

use std::ops::RangeInclusive;

use super::UnaryOp;
use crate::ops::definition::{Element, Value, invalid};
use crate::{Error, ErrorKind};

/// An op at evenly spaced points, from [`UnaryOp::sweep`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sweep {
    /// The points, in ascending order of `x`.
    pub points: Vec<SweepPoint>,
}

/// One point of a [`Sweep`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SweepPoint {
    /// The input, rounded to the sweep's precision.
    pub x: f64,
    /// The op's value.
    pub value: f64,
    /// Its derivative, in double precision. It is NaN for a native op with no rule.
    pub slope: f64,
    /// The distance from the reference, in units in the last place of the sweep's precision. It is infinite
    /// where just one of the two is NaN.
    pub ulps: f64,
}

impl Sweep {
    /// The point with the greatest error.
    pub fn worst(&self) -> SweepPoint {
        *self.points.iter().max_by(|a, b| a.ulps.total_cmp(&b.ulps)).expect("a sweep has points")
    }
}

impl UnaryOp {
    /// The op's value and slope at `points` points from one end of the range to the other, with its error
    /// against `reference`.
    ///
    /// # Errors
    /// The range is empty or not finite, there are fewer than two points, or the op panics.
    pub fn sweep(
        &self,
        range: RangeInclusive<f64>,
        points: usize,
        reference: impl Fn(f64) -> f64,
    ) -> Result<Sweep, Error> {
        let spacing = |y: f64| y.abs().next_up() - y.abs();
        self.sweep_as(range, points, &reference, |x| x, spacing)
    }

    /// [`UnaryOp::sweep`] for the op's `f32` form. The reference stays in double precision.
    ///
    /// # Errors
    /// Those of [`UnaryOp::sweep`], or the op has no `f32` form.
    pub fn sweep_f32(
        &self,
        range: RangeInclusive<f64>,
        points: usize,
        reference: impl Fn(f64) -> f64,
    ) -> Result<Sweep, Error> {
        let spacing = |y: f64| f64::from((y.abs() as f32).next_up() - y.abs() as f32);
        self.sweep_as(range, points, &reference, |x| x as f32, spacing)
    }

    fn sweep_as<T: Element + Into<f64>>(
        &self,
        range: RangeInclusive<f64>,
        count: usize,
        reference: &dyn Fn(f64) -> f64,
        round: fn(f64) -> T,
        spacing: fn(f64) -> f64,
    ) -> Result<Sweep, Error> {
        let (low, high) = range.into_inner();
        if count < 2 || !(low.is_finite() && high.is_finite() && low < high) {
            let cause = format!("a sweep cannot take {count} points from {low} to {high}");
            return Err(invalid(cause).help("give two or more, over a finite range that ascends"));
        }
        let at = |fraction: f64| round(low * (1.0 - fraction) + high * fraction);
        let xs: Vec<T> = (0..count).map(|k| at(k as f64 / (count - 1) as f64)).collect();
        let values = self.op().call(&[Value::from(&xs[..])])?[0].to_vec::<T>()?;
        let point = |(x, value): (T, T)| {
            let (x, value): (f64, f64) = (x.into(), value.into());
            let slope = match self.adjoint(x, 1.0) {
                Err(error) if error.kind() == ErrorKind::Unsupported => f64::NAN,
                adjoint => adjoint?.1.0,
            };
            let wanted = reference(x);
            let is_exact = value == wanted || (value.is_infinite() && value == round(wanted).into());
            let ulps = match (value - wanted).abs() / spacing(wanted) {
                _ if is_exact || (value.is_nan() && wanted.is_nan()) => 0.0,
                ulps if ulps.is_nan() => f64::INFINITY,
                ulps => ulps,
            };
            Ok(SweepPoint { x, value, slope, ulps })
        };
        Ok(Sweep { points: xs.into_iter().zip(values).map(point).collect::<Result<_, Error>>()? })
    }
}
