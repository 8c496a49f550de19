//! The three types of value, and the 64 bits that hold any of them.

use std::fmt;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// An `f64`. Only reals have derivatives.
    Real,
    /// An `i64`.
    Int,
    /// A `bool`, held as all ones or all zeros.
    Mask,
}

/// The bits of one value on one path. Whoever holds it knows its [`Type`].
pub type Word = u64;

/// A Rust type that a [`Word`] can hold.
pub trait Scalar: Copy {
    /// `None` for `Word` itself, which stands for any type.
    const TYPE: Option<Type>;
    /// Reads the bits as this type.
    fn from_word(word: Word) -> Self;
    /// The bits of this value.
    fn to_word(self) -> Word;
}

macro_rules! scalar {
    ($rust:ty, $ty:expr, |$word:ident| $from:expr, |$value:ident| $to:expr) => {
        impl Scalar for $rust {
            const TYPE: Option<Type> = $ty;

            #[inline(always)]
            fn from_word($word: Word) -> Self {
                $from
            }

            #[inline(always)]
            fn to_word(self) -> Word {
                let $value = self;
                $to
            }
        }
    };
}

scalar!(f64, Some(Type::Real), |word| f64::from_bits(word), |x| x.to_bits());
scalar!(i64, Some(Type::Int), |word| word.cast_signed(), |n| n.cast_unsigned());
scalar!(bool, Some(Type::Mask), |word| word.cast_signed() < 0, |b| if b { Word::MAX } else { 0 });
scalar!(Word, None, |word| word, |word| word);

impl Type {
    /// Writes a word as the Rust literal of this type.
    pub fn show(self, word: Word) -> String {
        match self {
            Self::Real => format!("{:?}", f64::from_word(word)),
            Self::Int => i64::from_word(word).to_string(),
            Self::Mask => bool::from_word(word).to_string(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Real => "real",
            Self::Int => "int",
            Self::Mask => "mask",
        })
    }
}
