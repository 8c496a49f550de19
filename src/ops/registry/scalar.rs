//! Ops from `f64`s to an `f64`, which a payoff can hold as shape and apply.

use std::fmt;

use aad_core::inputs::{Aspect, Cursor, Field, NoGreek, Source, Visitor};
use aad_core::ir::Word;
use aad_core::trace::{custom, here};

use super::Op;
use crate::ops::adjoint::adjoint;
use crate::ops::call::record;
use crate::ops::definition::{Definition, Element, FnKind, Packed, Port, Value, constants, invalid};
use crate::{Error, Estimate, Real};

/// What an op from the registry can be applied to: `f64`, or [`Real`] inside a run-time closure.
pub trait Number: Copy + sealed::Apply {}

impl Number for f64 {}
impl Number for Real {}

mod sealed {
    pub trait Apply: Sized {
        #[track_caller]
        fn apply(op: &super::NaryOp, inputs: &[Self]) -> Self;
    }
}

impl sealed::Apply for f64 {
    fn apply(op: &NaryOp, inputs: &[Self]) -> Self {
        op.check_arity(inputs.len()).unwrap_or_else(|error| panic!("{error}"));
        let plain = op.definition().code(FnKind::Value).plain.as_ref().expect("an op has a value");
        op.arguments(inputs).apply(plain).reader().read()
    }
}

impl sealed::Apply for Real {
    fn apply(op: &NaryOp, inputs: &[Self]) -> Self {
        here();
        op.check_arity(inputs.len()).unwrap_or_else(|error| custom::fail(error));
        let attributes = constants(&op.definition().signature.attributes, &op.attributes).scalars;
        let args = op.attributes.like(inputs.iter().map(|&input| input.into()).chain(attributes));
        record(op.definition(), &args).reader().read()
    }
}

/// An op from any fixed number of `f64`s to one. It may be a shape field of a market.
#[derive(Clone, PartialEq)]
pub struct NaryOp {
    op: Op,
    attributes: Packed<Word>,
}

/// An op from one `f64` to another. It may be a shape field of a market.
#[derive(Clone, PartialEq)]
pub struct UnaryOp(NaryOp);

/// An op from two `f64`s to one. It may be a shape field of a market.
#[derive(Clone, PartialEq)]
pub struct BinaryOp(NaryOp);

impl Op {
    /// The op as a function of one `f64`, with its attributes as they are now.
    ///
    /// # Errors
    /// It has another signature, or an attribute is missing.
    pub fn unary(&self) -> Result<UnaryOp, Error> {
        self.nary().and_then(|op| op.check_arity(1).map(|()| UnaryOp(op)))
    }

    /// The op as a function of two `f64`s, with its attributes as they are now.
    ///
    /// # Errors
    /// It has another signature, or an attribute is missing.
    pub fn binary(&self) -> Result<BinaryOp, Error> {
        self.nary().and_then(|op| op.check_arity(2).map(|()| BinaryOp(op)))
    }

    /// The op as a function of a slice of `f64`s, one for each input, with its attributes as they are now.
    ///
    /// # Errors
    /// It has another signature, or an attribute is missing.
    pub fn nary(&self) -> Result<NaryOp, Error> {
        let signature = self.signature();
        let is_real = |port: &Port| port.is_scalar() && port.element == f64::TYPE;
        if signature.outputs.len() != 1 || !signature.inputs.iter().chain(&signature.outputs).all(is_real) {
            let cause = format!("{signature} is not a function from `f64`s to one `f64`");
            return Err(invalid(cause).help("call it with `registry::op(..)?.call(..)`"));
        }
        Ok(NaryOp { op: self.clone(), attributes: self.attributes_for(&self.instances[0])? })
    }
}

impl NaryOp {
    /// Its value, in a payoff, in a run-time closure or on plain numbers.
    ///
    /// # Panics
    /// If there is not one value for each of its inputs.
    #[track_caller]
    pub fn apply<T: Number>(&self, inputs: &[T]) -> T {
        T::apply(self, inputs)
    }

    /// The twin of [`NaryOp::apply`], under the name that the macros give to a method's twin.
    #[doc(hidden)]
    #[track_caller]
    pub fn aad_apply(&self, inputs: &[Real]) -> Real {
        self.apply(inputs)
    }

    /// Its value, and each input's adjoint for this seed.
    ///
    /// # Errors
    /// There is not one value for each input, or the op panics or has no derivative.
    pub fn adjoint(&self, inputs: &[f64], seed: f64) -> Result<(f64, Vec<f64>), Error> {
        self.check_arity(inputs.len())?;
        let results = adjoint(self.definition(), &self.arguments(inputs), &Packed::default().with(&seed))?;
        let mut reals = results.scalars.into_iter().map(f64::from_bits);
        Ok((reals.next().expect("the op has a value"), reals.collect()))
    }

    /// Its name, signature and rules.
    pub fn op(&self) -> &Op {
        &self.op
    }

    /// The same op with another value of one attribute.
    ///
    /// # Errors
    /// Those of [`Op::with`].
    pub fn with(&self, attribute: &str, value: impl Into<Value>) -> Result<Self, Error> {
        self.op.with(attribute, value)?.nary()
    }

    fn definition(&self) -> &std::sync::Arc<Definition> {
        &self.op.instances[0]
    }

    fn arguments(&self, inputs: &[f64]) -> Packed<Word> {
        let attributes = self.attributes.scalars.iter().copied();
        self.attributes.like(inputs.iter().map(|x| x.to_bits()).chain(attributes))
    }

    fn check_arity(&self, given: usize) -> Result<(), Error> {
        let signature = self.op.signature();
        if signature.inputs.len() == given {
            return Ok(());
        }
        let inputs = signature.inputs.len();
        let plural = if inputs == 1 { "" } else { "s" };
        let cause = format!("`{}` takes {inputs} input{plural}, not {given}", signature.name);
        Err(invalid(cause).help(format!("its signature is {signature}")))
    }
}

macro_rules! fixed_arity {
    ($ty:ident $convert:ident($($input:ident),+) -> ($($adjoint:ty),+)) => {
        impl $ty {
            /// Its value, in a payoff, in a run-time closure or on plain numbers.
            #[track_caller]
            pub fn apply<T: Number>(&self, $($input: T),+) -> T {
                self.0.apply(&[$($input),+])
            }

            #[doc(hidden)]
            #[track_caller]
            pub fn aad_apply(&self, $($input: Real),+) -> Real {
                self.apply($($input),+)
            }

            /// Its value, and each input's adjoint for this seed.
            ///
            /// # Errors
            /// The op panics or has no derivative.
            pub fn adjoint(&self, $($input: f64,)+ seed: f64) -> Result<(f64, ($($adjoint,)+)), Error> {
                let (value, adjoints) = self.0.adjoint(&[$($input),+], seed)?;
                let [$($input),+] = adjoints[..] else { unreachable!("each input has an adjoint") };
                Ok((value, ($($input,)+)))
            }

            /// Its name, signature and rules.
            pub fn op(&self) -> &Op {
                self.0.op()
            }

            /// The same op with another value of one attribute.
            ///
            /// # Errors
            /// Those of [`Op::with`].
            pub fn with(&self, attribute: &str, value: impl Into<Value>) -> Result<Self, Error> {
                self.op().with(attribute, value)?.$convert()
            }
        }
    };
}

fixed_arity!(UnaryOp unary(x) -> (f64));
fixed_arity!(BinaryOp binary(a, b) -> (f64, f64));

#[cfg(feature = "ndarray")]
impl UnaryOp {
    /// Its value at each element of an array of any shape.
    pub fn map<S, D>(&self, array: &ndarray::ArrayBase<S, D>) -> ndarray::Array<f64, D>
    where
        S: ndarray::Data<Elem = f64>,
        D: ndarray::Dimension,
    {
        array.mapv(|x| self.apply(x))
    }
}

macro_rules! shape_field {
    ($($ty:ident),+) => {$(
        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(self.op(), f)
            }
        }

        impl Field for $ty {
            type Greeks = NoGreek;
            type Traced = Self;

            fn visit<V: Visitor>(&self, visitor: &mut V) {
                visitor.shape(Aspect::Value, self);
            }

            fn set(&mut self, _: &mut Cursor<'_, f64>) {}

            fn greeks(&self, _: &mut Cursor<'_, Estimate>) -> NoGreek {
                NoGreek::default()
            }

            fn traced(&self, _: &mut Source) -> Self {
                self.clone()
            }
        }
    )+};
}

shape_field!(UnaryOp, BinaryOp, NaryOp);
