//! The scalars that ops take and give.

use std::fmt;

use aad_core::ir::{Scalar, Type, Word};

/// The type of the scalars in an op's input, attribute or output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ElementType {
    name: &'static str,
    kind: ScalarKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum ScalarKind {
    Real,
    Integer { low: i128, high: i128 },
    Flag,
    Text,
}

impl ElementType {
    pub(crate) const TEXT: Self = Self { name: "&str", kind: ScalarKind::Text };

    /// Its name in Rust, such as `f64`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The type that holds it in a graph, or `None` for text, which never enters one.
    pub(crate) fn ir(self) -> Option<Type> {
        match self.kind {
            ScalarKind::Real => Some(Type::Real),
            ScalarKind::Integer { .. } => Some(Type::Int),
            ScalarKind::Flag => Some(Type::Mask),
            ScalarKind::Text => None,
        }
    }

    /// Converts a scalar to another type. An integer becomes a real, or any integer type that has room for it.
    /// Reals of both precisions have the same words.
    pub(crate) fn convert(self, word: Word, to: Self) -> Option<Word> {
        let integer = |low| if low < 0 { i128::from(word.cast_signed()) } else { i128::from(word) };
        match (self.kind, to.kind) {
            (ScalarKind::Integer { low, .. }, ScalarKind::Real) => Some((integer(low) as f64).to_bits()),
            (ScalarKind::Integer { low: own, .. }, ScalarKind::Integer { low, high }) => {
                (low..=high).contains(&integer(own)).then_some(word)
            }
            (from, to) => (from == to).then_some(word),
        }
    }

    pub(crate) fn show(self, word: Word) -> String {
        self.ir().map_or_else(String::new, |ty| ty.show(word))
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

mod sealed {
    pub trait Sealed {}
}

/// `f64`, `f32`, `bool`, or an integer of up to 64 bits.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number or a flag")]
pub trait Element: sealed::Sealed + Copy + Default + Send + Sync + 'static {
    /// The type, as a value.
    const TYPE: ElementType;

    #[doc(hidden)]
    fn pack(self) -> Word;

    #[doc(hidden)]
    fn unpack(word: Word) -> Self;
}

macro_rules! element {
    ($ty:ident, $kind:expr, |$value:ident| $pack:expr, |$word:ident| $unpack:expr) => {
        impl sealed::Sealed for $ty {}

        #[allow(clippy::unnecessary_cast)]
        impl Element for $ty {
            const TYPE: ElementType = ElementType { name: stringify!($ty), kind: $kind };

            #[inline]
            fn pack(self) -> Word {
                let $value = self;
                $pack
            }

            #[inline]
            fn unpack($word: Word) -> Self {
                $unpack
            }
        }
    };
    ($($ty:ident)+) => {$(
        element!($ty, ScalarKind::Integer { low: $ty::MIN as i128, high: $ty::MAX as i128 }, |n| n as Word, |word| word as $ty);
    )+};
}

element!(f64, ScalarKind::Real, |x| x.to_bits(), |word| f64::from_bits(word));
element!(f32, ScalarKind::Real, |x| f64::from(x).to_bits(), |word| f64::from_bits(word) as f32);
element!(bool, ScalarKind::Flag, |flag| flag.to_word(), |word| bool::from_word(word));
element!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
