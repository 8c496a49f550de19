//! One vocabulary for formulas that are written once and then either emitted as IR or computed on the spot.

use super::{Prim, Scalar, Type, Word};

macro_rules! shorthands {
    ($($method:ident($($arg:ident),+) = $prim:ident;)+) => {$(
        #[doc = concat!("[`Prim::", stringify!($prim), "`].")]
        #[inline(always)]
        fn $method(&mut self, $($arg: Self::Value),+) -> Self::Value {
            self.apply(Prim::$prim, &[$($arg),+])
        }
    )+};
}

/// Something that applies primitives to values.
pub trait Algebra {
    /// A value of any [`Type`].
    type Value: Copy;

    /// The constant with these bits.
    fn constant(&mut self, ty: Type, bits: Word) -> Self::Value;

    /// Applies a primitive to as many operands as it takes.
    fn apply(&mut self, prim: Prim, args: &[Self::Value]) -> Self::Value;

    /// A real constant.
    #[inline(always)]
    fn real(&mut self, value: f64) -> Self::Value {
        self.constant(Type::Real, value.to_word())
    }

    /// An integer constant.
    #[inline(always)]
    fn int(&mut self, value: i64) -> Self::Value {
        self.constant(Type::Int, value.to_word())
    }

    /// A mask constant.
    #[inline(always)]
    fn mask(&mut self, value: bool) -> Self::Value {
        self.constant(Type::Mask, value.to_word())
    }

    /// Applies a binary primitive whose second operand is a real constant.
    #[inline(always)]
    fn with_real(&mut self, prim: Prim, a: Self::Value, b: f64) -> Self::Value {
        let b = self.real(b);
        self.apply(prim, &[a, b])
    }

    /// Applies a binary primitive whose second operand is an integer constant.
    #[inline(always)]
    fn with_int(&mut self, prim: Prim, a: Self::Value, b: i64) -> Self::Value {
        let b = self.int(b);
        self.apply(prim, &[a, b])
    }

    /// Applies a binary primitive whose first operand is a real constant.
    #[inline(always)]
    fn real_with(&mut self, prim: Prim, a: f64, b: Self::Value) -> Self::Value {
        let a = self.real(a);
        self.apply(prim, &[a, b])
    }

    shorthands! {
        add(a, b) = Add;
        sub(a, b) = Sub;
        mul(a, b) = Mul;
        div(a, b) = Div;
        neg(a) = Neg;
        chain(seed, partial) = Chain;
        and(a, b) = And;
        or(a, b) = Or;
        not(a) = Not;
        select(mask, yes, no) = Select;
    }
}

/// The algebra that computes at once, with std's functions.
#[derive(Clone, Copy, Debug)]
pub struct Numbers;

impl Algebra for Numbers {
    type Value = Word;

    #[inline(always)]
    fn constant(&mut self, _: Type, bits: Word) -> Word {
        bits
    }

    #[inline(always)]
    fn apply(&mut self, prim: Prim, args: &[Word]) -> Word {
        let arg = |k: usize| args.get(k).copied().unwrap_or(0);
        prim.eval([arg(0), arg(1), arg(2)])
    }
}
