//! Fields that are complex numbers. Each part is an input, and has a Greek.

use num_complex::Complex;

use super::{Cursor, Field, Source, Step, Visitor};
use crate::Estimate;
use crate::trace::{Real, TracedComplex};

impl Field for Complex<f64> {
    type Greeks = Complex<Estimate>;
    type Traced = TracedComplex<Real>;

    fn visit<V: Visitor>(&self, visitor: &mut V) {
        visitor.part(Step::Field("re"), &self.re);
        visitor.part(Step::Field("im"), &self.im);
    }

    fn set(&mut self, values: &mut Cursor<'_, f64>) {
        *self = Self::new(values.take(), values.take());
    }

    fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
        Complex::new(estimates.take(), estimates.take())
    }

    fn traced(&self, source: &mut Source) -> Self::Traced {
        TracedComplex { re: self.re.traced(source), im: self.im.traced(source) }
    }
}
