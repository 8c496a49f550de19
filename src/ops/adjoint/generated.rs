//! What generated adjoints call. Every derivative comes from the table in `aad_core::autodiff::rules`.
//!
//! An operand's *share* is what one use adds to its adjoint: the result's seed times the partial derivative. A
//! *guarded* share is 0 where the seed is 0, even if the partial is not finite. Unguarded shares differ only by making
//! a NaN, so an adjoint runs without guards first, and again with them if it gives a NaN. A body whose values show
//! beforehand that no guard is needed is *clear*, and picks its reverse sweep [`by_cases`] instead, which spares it
//! the tests and the call.
#![allow(clippy::needless_range_loop, reason = "an index leaves the optimiser nothing to inline")]

use aad_core::autodiff::rules::{self, Slope};
use aad_core::ir::{Algebra, Numbers, Prim, Type, Word};

use crate::ops::definition::{Regular, for_each_tuple};

/// Replaces a value that no derivative should read, so that the adjoint is NaN if one does.
pub const UNREAD: f64 = f64::NAN;

/// The part of `seed` that reaches one operand of `y = prim(args)`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn share<const N: usize>(
    guarded: bool,
    prim: Prim,
    operand: usize,
    args: [f64; N],
    y: f64,
    seed: f64,
) -> f64 {
    FloatAlgebra { guarded, is_powi: false }.carry(prim, operand, args, y, seed)
}

/// [`share`] for the base of `powi`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn share_of_powi(guarded: bool, [x, n]: [f64; 2], y: f64, seed: f64) -> f64 {
    FloatAlgebra { guarded, is_powi: true }.carry(Prim::Powf, 0, [x, n], y, seed)
}

/// `scale` times the [`share`] of the operand of `sqrt`. In a clear sweep, the root is not 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn share_of_root(guarded: bool, is_clear: bool, [x]: [f64; 1], y: f64, seed: f64, scale: f64) -> f64 {
    let (operand, root) = (Fraction::whole(x.to_bits()), Fraction::whole(y.to_bits()));
    if is_clear && let Slope::Times(slope) = rules::slope(&mut AwayFromZero, Prim::Sqrt, &[operand], root, 0)
    {
        return seed * (scale * f64::from_bits(slope.numerator)) / slope.denominator.unwrap_or(1.0);
    }
    scale * share(guarded, Prim::Sqrt, 0, [x], y, seed)
}

/// [`share`] for each operand of `clamp`, which is two primitives.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn shares_of_clamp(guarded: bool, [x, low, high]: [f64; 3], y: f64, seed: f64) -> [f64; 3] {
    let raised = if x < low { low } else { x };
    let inner = share(guarded, Prim::AtMost, 0, [raised, high], y, seed);
    [
        share(guarded, Prim::AtLeast, 0, [x, low], raised, inner),
        share(guarded, Prim::AtLeast, 1, [x, low], raised, inner),
        share(guarded, Prim::AtMost, 1, [raised, high], y, seed),
    ]
}

/// The algebra in which the table's rules compute on plain numbers.
struct FloatAlgebra {
    guarded: bool,
    is_powi: bool,
}

impl FloatAlgebra {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn carry<const N: usize>(mut self, prim: Prim, operand: usize, args: [f64; N], y: f64, seed: f64) -> f64 {
        let words = [args[0].to_bits(), args[1 % N].to_bits(), args[2 % N].to_bits()];
        let slope = rules::slope(&mut self, prim, &words[..N], y.to_bits(), operand);
        slope.carry(&mut self, seed.to_bits()).map_or(f64::ZERO, f64::from_bits)
    }
}

impl Algebra for FloatAlgebra {
    type Value = Word;

    #[inline(always)]
    fn constant(&mut self, _: Type, bits: Word) -> Word {
        bits
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(&mut self, prim: Prim, args: &[Word]) -> Word {
        let real = |k: usize| f64::from_bits(args[k]);
        match prim {
            // A guard on the product would let the optimiser move it out of the plain sweep's vectors.
            Prim::Chain => (real(0) * if self.guarded && real(0) == 0.0 { 0.0 } else { real(1) }).to_bits(),
            Prim::Powf if self.is_powi => real(0).powi(real(1) as i32).to_bits(),
            _ => Numbers.apply(prim, args),
        }
    }
}

/// A value whose last division is put off, so that a seed and constants can join its numerator.
#[derive(Clone, Copy)]
struct Fraction {
    numerator: Word,
    denominator: Option<f64>,
}

impl Fraction {
    #[inline(always)]
    fn whole(numerator: Word) -> Self {
        Self { numerator, denominator: None }
    }

    #[inline(always)]
    fn word(self) -> Word {
        match self.denominator {
            Some(denominator) => (f64::from_bits(self.numerator) / denominator).to_bits(),
            None => self.numerator,
        }
    }
}

/// An algebra in which no two values are equal, so that the rule for `sqrt` drops its special case at 0.
struct AwayFromZero;

impl Algebra for AwayFromZero {
    type Value = Fraction;

    #[inline(always)]
    fn constant(&mut self, _: Type, bits: Word) -> Fraction {
        Fraction::whole(bits)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(&mut self, prim: Prim, args: &[Fraction]) -> Fraction {
        let words = [args[0].word(), args[1 % args.len()].word(), args[2 % args.len()].word()];
        match prim {
            Prim::Eq | Prim::Ne => self.mask(prim == Prim::Ne),
            Prim::Select => args[if words[0] != 0 { 1 } else { 2 }],
            Prim::Div => Fraction { numerator: words[0], denominator: Some(f64::from_bits(words[1])) },
            _ => Fraction::whole(Numbers.apply(prim, &words)),
        }
    }
}

/// Compares the bits as an integer, since the floating-point units are the busy ones. A NaN may give either answer.
#[inline(always)]
pub fn is_above_zero(value: f64) -> bool {
    value.to_bits().cast_signed() > 0
}

/// Inlines a reverse sweep once for each case. A call in the rare case would make the common one spill its registers.
#[inline(always)]
pub fn by_cases(is_clear: bool, sweep: impl FnOnce(bool)) {
    if is_clear {
        sweep(true);
    } else {
        std::hint::cold_path();
        sweep(false);
    }
}

/// An operand of a primitive.
#[diagnostic::on_unimplemented(
    message = "a generated adjoint cannot compute with `{Self}`",
    note = "`#[custom_op(traced_adjoint)]` takes the adjoint from the op's recorded graph instead"
)]
pub trait Operand {
    fn real(&self) -> f64;
}

impl<T: Operand> Operand for &T {
    #[inline(always)]
    fn real(&self) -> f64 {
        (**self).real()
    }
}

/// The adjoint of some value: `f64`s in its shape.
pub trait Adjoint: Copy {
    /// Adding to `-0.0` changes nothing, so the optimiser drops the first addition.
    const ZERO: Self;
    fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64 + Copy) -> Self;
    fn any(self, test: impl Fn(f64) -> bool + Copy) -> bool;
}

/// A type whose values have adjoints.
pub trait Differentiable {
    type Adjoint: Adjoint;
}

/// A value that can be handed out as an adjoint, or taken as a seed.
pub trait Gradient: Differentiable + Copy {
    /// Fills an array before its items are known.
    const BLANK: Self;
    fn to_adjoint(&self) -> Self::Adjoint;
    fn from_adjoint(adjoint: Self::Adjoint) -> Self;
}

/// A type that an op of several types can be differentiated at.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no derivative: only `f32` and `f64` can be differentiated"
)]
pub trait Float: Operand + Gradient<Adjoint = f64> + Regular {}

#[diagnostic::do_not_recommend]
impl Float for f64 {}
#[diagnostic::do_not_recommend]
impl Float for f32 {}

macro_rules! scalars {
    ($($ty:ty),+ = $blank:expr, |$x:ident| $real:expr, |$adjoint:pat_param| $from:expr) => {$(
        #[allow(clippy::unnecessary_cast, clippy::cast_lossless)]
        impl Operand for $ty {
            #[inline(always)]
            fn real(&self) -> f64 {
                let $x = *self;
                $real
            }
        }

        impl Differentiable for $ty {
            type Adjoint = f64;
        }

        impl Gradient for $ty {
            const BLANK: Self = $blank;

            #[inline(always)]
            fn to_adjoint(&self) -> f64 {
                self.real()
            }

            #[inline(always)]
            fn from_adjoint($adjoint: f64) -> Self {
                $from
            }
        }
    )+};
}

scalars!(f64, f32 = 0.0, |x| x as f64, |adjoint| adjoint as Self);
scalars!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize = 0, |n| n as f64, |_| 0);
scalars!(bool = false, |flag| f64::from(flag), |_| false);

impl Adjoint for f64 {
    const ZERO: Self = -0.0;

    #[inline(always)]
    fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64 + Copy) -> Self {
        combine(self, other)
    }

    #[inline(always)]
    fn any(self, test: impl Fn(f64) -> bool + Copy) -> bool {
        test(self)
    }
}

impl<T: Differentiable> Differentiable for &T {
    type Adjoint = T::Adjoint;
}

impl<T: Differentiable, const N: usize> Differentiable for [T; N] {
    type Adjoint = [T::Adjoint; N];
}

// These use loops, since `array::from_fn` is often inlined too late for the array to stay in registers.
impl<T: Gradient, const N: usize> Gradient for [T; N] {
    const BLANK: Self = [T::BLANK; N];

    #[inline(always)]
    fn to_adjoint(&self) -> Self::Adjoint {
        let mut adjoint = Self::Adjoint::ZERO;
        for k in 0..N {
            adjoint[k] = self[k].to_adjoint();
        }
        adjoint
    }

    #[inline(always)]
    fn from_adjoint(adjoint: Self::Adjoint) -> Self {
        let mut items = Self::BLANK;
        for k in 0..N {
            items[k] = T::from_adjoint(adjoint[k]);
        }
        items
    }
}

impl<A: Adjoint, const N: usize> Adjoint for [A; N] {
    const ZERO: Self = [A::ZERO; N];

    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(f64, f64) -> f64 + Copy) -> Self {
        for k in 0..N {
            self[k] = self[k].zip(other[k], combine);
        }
        self
    }

    #[inline(always)]
    fn any(self, test: impl Fn(f64) -> bool + Copy) -> bool {
        let mut found = false;
        for k in 0..N {
            found |= self[k].any(test);
        }
        found
    }
}

macro_rules! tuple {
    ($($item:ident $position:tt)+) => {
        impl<$($item: Differentiable),+> Differentiable for ($($item,)+) {
            type Adjoint = ($($item::Adjoint,)+);
        }

        impl<$($item: Gradient),+> Gradient for ($($item,)+) {
            const BLANK: Self = ($($item::BLANK,)+);

            #[inline(always)]
            fn to_adjoint(&self) -> Self::Adjoint {
                ($(self.$position.to_adjoint(),)+)
            }

            #[inline(always)]
            fn from_adjoint(adjoint: Self::Adjoint) -> Self {
                ($($item::from_adjoint(adjoint.$position),)+)
            }
        }

        impl<$($item: Adjoint),+> Adjoint for ($($item,)+) {
            const ZERO: Self = ($($item::ZERO,)+);

            #[inline(always)]
            fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64 + Copy) -> Self {
                ($(self.$position.zip(other.$position, combine),)+)
            }

            #[inline(always)]
            fn any(self, test: impl Fn(f64) -> bool + Copy) -> bool {
                false $(| self.$position.any(test))+
            }
        }
    };
}

for_each_tuple!(tuple);

// An op may have no inputs.
impl Differentiable for () {
    type Adjoint = ();
}

impl Gradient for () {
    const BLANK: Self = ();

    fn to_adjoint(&self) {}

    fn from_adjoint((): ()) {}
}

impl Adjoint for () {
    const ZERO: Self = ();

    fn zip(self, (): (), _: impl Fn(f64, f64) -> f64 + Copy) {}

    fn any(self, _: impl Fn(f64) -> bool + Copy) -> bool {
        false
    }
}

#[inline(always)]
pub fn add<A: Adjoint>(adjoint: &mut A, share: A) {
    *adjoint = adjoint.zip(share, |a, b| a + b);
}

/// Reverses an assignment: takes the place's adjoint and leaves zero, since the overwritten value gets none of it.
#[inline(always)]
pub fn take<A: Adjoint>(adjoint: &mut A) -> A {
    std::mem::replace(adjoint, A::ZERO)
}

/// Turns an untouched `-0.0` into the 0 that people expect.
#[inline(always)]
pub fn tidy<A: Adjoint>(adjoint: A) -> A {
    adjoint.zip(A::ZERO, |a, _| a + 0.0)
}

#[inline(always)]
pub fn has_nan(adjoint: impl Adjoint) -> bool {
    adjoint.any(f64::is_nan)
}

/// Whether a user's rule must be called. It is skipped for a zero seed, of which it might make a NaN.
#[inline(always)]
pub fn is_seeded(seed: impl Adjoint) -> bool {
    seed.any(|x| x != 0.0)
}

/// Sets an adjoint that a rule cannot give to NaN. If the NaN reaches an input, the recorded graph gives the error.
#[inline(always)]
pub fn poison<A: Adjoint>(adjoint: &mut A) {
    *adjoint = adjoint.zip(A::ZERO, |_, _| f64::NAN);
}

/// Room for what each iteration of a loop leaves to the reverse sweep.
#[inline(always)]
pub fn iterations<T, const N: usize>() -> [Option<T>; N] {
    [const { None }; N]
}

/// The most iterations that a generated adjoint keeps on the stack.
pub const MOST_ITERATIONS: usize = 1024;
