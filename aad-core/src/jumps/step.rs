//! The geometry of each operation that has steps.
//!
//! Each has a real *position*. A comparison has one step, where its position is 0. A rounding has a step at
//! every whole position, and its *level* is the position's floor.

use crate::ir::{Algebra, Numbers, Prim, Scalar, Type, Word};

/// An operation whose result changes abruptly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A comparison of reals, or the sign that `copysign` reads.
    Single(Prim),
    /// A rounding, a cast to an integer or a remainder.
    Stairs(Prim),
    /// A mask or an integer that comes from reals by a way that has no position: a call, or their bits.
    Opaque(Type),
}

impl Step {
    /// The geometry of a primitive, if it has steps.
    pub fn of(prim: Prim) -> Option<Self> {
        use Prim::*;
        match prim {
            Lt | Le | Eq | Ne | Copysign => Some(Self::Single(prim)),
            _ => prim.has_steps().then_some(Self::Stairs(prim)),
        }
    }

    /// Whether it tests for equality, and so changes only where paths pile up on one value.
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Single(Prim::Eq | Prim::Ne))
    }

    /// Whether a position exactly on a step counts as above it.
    fn ties_go_up(self) -> bool {
        !matches!(self, Self::Single(Prim::Lt | Prim::Ne))
    }

    /// The position for these operands, of which a unary step ignores the second. A mask is true above 0.
    #[inline]
    pub(super) fn position<A: Algebra>(self, ir: &mut A, [a, b]: [A::Value; 2]) -> A::Value {
        let (Self::Single(prim) | Self::Stairs(prim)) = self else { panic!("{self:?} has no position") };
        let signed = match prim {
            Prim::Lt | Prim::Le => return ir.sub(b, a),
            Prim::Copysign => return b,
            Prim::Floor => return a,
            Prim::Ceil => return ir.neg(a),
            Prim::Eq | Prim::Ne => ir.sub(b, a),
            Prim::Rem => ir.div(a, b),
            _ => a,
        };
        let size = ir.apply(Prim::Abs, &[signed]);
        match prim {
            Prim::Eq => ir.neg(size),
            Prim::Round | Prim::RoundEven => ir.with_real(Prim::Add, size, 0.5),
            _ => size,
        }
    }

    /// The position of the nearest step of a rounding.
    #[inline]
    fn nearest<A: Algebra>(self, ir: &mut A, position: A::Value) -> A::Value {
        let nearest = ir.apply(Prim::RoundEven, &[position]);
        match self {
            Self::Stairs(Prim::Floor | Prim::Ceil) => nearest,
            // The others are odd functions, which are flat through 0.
            _ => ir.with_real(Prim::Max, nearest, 1.0),
        }
    }

    /// A rounding's result at a level. It is a real even for a cast.
    #[inline]
    fn at_level<A: Algebra>(self, ir: &mut A, [a, b]: [A::Value; 2], level: A::Value) -> A::Value {
        match self {
            Self::Stairs(Prim::Floor) => level,
            Self::Stairs(Prim::Ceil) => ir.neg(level),
            Self::Stairs(Prim::Rem) => {
                let divisor = ir.apply(Prim::Copysign, &[b, a]);
                let whole = ir.mul(level, divisor);
                ir.sub(a, whole)
            }
            _ => ir.apply(Prim::Copysign, &[level, a]),
        }
    }

    /// The position on one path. An opaque step's result stands in for it.
    #[inline]
    pub fn position_on(self, operands: [Word; 2], result: Word) -> f64 {
        match self {
            Self::Opaque(_) => i64::from_word(result) as f64,
            _ => f64::from_word(self.position(&mut Numbers, operands)),
        }
    }

    /// How far a position is above the nearest step.
    #[inline]
    pub fn gap(self, position: f64) -> f64 {
        match self {
            Self::Single(_) => position,
            Self::Stairs(_) => position - f64::from_word(self.nearest(&mut Numbers, position.to_word())),
            Self::Opaque(_) => 0.0,
        }
    }

    /// A number that differs between two positions if a step lies between them.
    #[inline]
    pub fn level(self, position: f64) -> f64 {
        match self {
            Self::Single(_) => f64::from(position > 0.0 || (position == 0.0 && self.ties_go_up())),
            Self::Stairs(_) | Self::Opaque(_) => position.floor(),
        }
    }

    /// The result from the other side of the nearest step.
    pub fn flipped(self, operands: [Word; 2], result: Word) -> Word {
        match self {
            Self::Single(Prim::Copysign) => Numbers.neg(result),
            Self::Single(_) | Self::Opaque(Type::Mask) => Numbers.not(result),
            Self::Opaque(_) => result.wrapping_add(1),
            Self::Stairs(prim) => {
                let position = self.position_on(operands, result);
                let level = position.floor() + if self.gap(position) < 0.0 { 1.0 } else { -1.0 };
                let real = self.at_level(&mut Numbers, operands, level.to_word());
                if prim == Prim::ToInt { Numbers.apply(prim, &[real]) } else { real }
            }
        }
    }
}
