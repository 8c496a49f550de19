use std::iter::Sum;

use aad::prelude::*;
use num_complex::{Complex, Complex64};
use num_traits::{Float, FloatConst, FromPrimitive, Zero};

use crate::harness::{cases, check};

#[differentiable]
fn density<T: Float + FloatConst>(x: T) -> T {
    let two = T::one() + T::one();
    (-x.powi(2) / two).exp() / (two * T::PI()).sqrt()
}

#[differentiable]
fn mean_excess<T>(values: &[T], level: T) -> Result<T, String>
where
    T: Float + FromPrimitive + Sum,
{
    if level.is_nan() || level > T::from(50.0).unwrap() {
        return Err("the level is too high".into());
    }
    let total: T = values.iter().filter(|value| **value > level).map(|&value| value - level).sum();
    let best = values.iter().copied().fold(T::neg_infinity(), T::max);
    Ok(total / T::from_usize(values.len()).unwrap()
        + best * T::from(values.len()).unwrap() * T::from_f64(0.5).unwrap())
}

#[differentiable]
#[derive(Clone, Copy)]
struct Walk<F: Float> {
    level: F,
    size: F,
}

#[differentiable]
impl<F: Float + std::ops::AddAssign> Walk<F> {
    fn new(size: F) -> Self {
        Self { level: F::zero(), size }
    }

    fn step(&mut self, shock: f64) {
        let shock = F::from(shock).unwrap();
        if shock > F::zero() {
            self.level += self.size * shock;
        } else if !self.level.is_zero() {
            self.level = F::max(self.level.abs().sqrt(), F::epsilon());
        }
    }
}

#[differentiable]
fn rotated<T: Float>(z: Complex<T>, angle: T) -> Complex<T> {
    z * Complex::new(T::zero(), angle).exp()
}

#[differentiable]
fn heston(u: Complex64, kappa: f64, xi: f64) -> Complex64 {
    let i = Complex64::i();
    let drift = kappa + 0.7 * xi * i * u;
    let d = (drift.powi(2) + xi * xi * (i * u + u * u)).sqrt();
    let g = (drift - d) / (drift + d);
    let decay = (-d).exp();
    ((drift - d) - 2.0 * ((1.0 - g * decay) / (Complex::from(1.0) - g)).ln()).scale(0.04 / (xi * xi)).exp()
}

cases! {
    fn generic_code_runs_at_f64(m, rng) {
        let mut walk = Walk::new(m.x);
        (0..m.n).for_each(|_| walk.step(rng.normal()));
        density(m.y) + mean_excess(&m.v, rng.normal()).unwrap() + walk.level.to_degrees()
    }

    fn a_characteristic_function_is_integrated(m, _rng) {
        let terms = (1..20).map(|k| heston(Complex::new(0.3 * k as f64, -0.5), m.x, m.y));
        let total: Complex64 = terms.sum();
        total.re + total.im * total.norm() + rotated(total, m.x).arg()
    }

    // num-complex takes shortcuts on the real axis, through which the slope in the imaginary part would be lost.
    fn functions_have_their_slopes_on_the_real_axis(m, _rng) {
        let z = Complex::new(m.x, m.y.max(0.0) - 1.3);
        (z.sqrt() + z.ln() + z.powf(1.5) + z.powc(z) + z.exp()).im
    }

    fn complex_numbers_are_written_under_conditions(m, rng) {
        let mut total = Complex::zero();
        for &v in &m.v {
            let z = Complex::from_polar(v, rng.normal());
            if z.re > 0.0 {
                total += z.sin() * z.conj().cosh();
                total *= m.x;
            } else {
                total = (total + z.tanh()).inv() - z.cos() / z.sinh();
                total.im = total.im.atan();
            }
        }
        total.norm_sqr().ln() + Complex64 { re: m.y, im: 0.2 }.tan().re
    }
}

#[derive(Inputs, Clone)]
struct Pole {
    at: Complex64,
}

#[test]
fn a_complex_field_has_a_greek_for_each_part() {
    #[payoff]
    fn square(m: &Pole) -> f64 {
        (m.at * m.at).re
    }
    let market = Pole { at: Complex::new(3.0, 2.0) };
    assert_eq!(market.names(), ["at.re", "at.im"]);
    assert_eq!(square::adjoint(&market, 1.0).1.at.im.mean, -4.0);
    check(square::PAYOFF, &[market]);
}

cases! {
    fn a_method_may_be_called_by_its_traits_name(m, rng) {
        Float::max(Float::exp(m.x * rng.normal()), 1.0)
    }

    fn zero_has_complex_powers(m, rng) {
        Complex::new((m.x * rng.normal()).max(0.0), 0.0).powc(Complex::new(2.0 + m.y, 0.5)).re
    }

    fn a_real_on_the_left_keeps_the_side_of_a_branch_cut(m, _rng) {
        let (z, below) = (Complex::new(m.x.abs(), 0.0), Complex::new(-5.0, -0.0));
        (-2.0 * z).sqrt().im + (m.y + below).arg() + (m.y - 9.0 * z).ln().im + (-2.0 / z).arg()
    }
}
