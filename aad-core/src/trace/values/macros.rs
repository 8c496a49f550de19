//! Macros that the twin types share.

/// Calls a macro once for each size of tuple, with a type name and a position for each item.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $implement!(A 0);
        $implement!(A 0, B 1);
        $implement!(A 0, B 1, C 2);
        $implement!(A 0, B 1, C 2, D 3);
        $implement!(A 0, B 1, C 2, D 3, E 4);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
    };
}

/// Says that a type is not [`Plain`](super::Plain), and so that nothing which holds it is.
///
/// Any written impl of an auto trait turns off the automatic one, and this one never applies.
macro_rules! not_plain {
    ([$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> std::panic::RefUnwindSafe for $ty where for<'never> &'never (): $crate::trace::values::Never {}
    };
}

/// A binary operator on values and references, with its assigning form, from a function of two values.
macro_rules! operator {
    ([$($generics:tt)*] $ty:ty: $op:ident $method:ident, $assign:ident $assign_method:ident, $function:expr) => {
        operator!([$($generics)*] $ty, $ty: $op $method, $assign $assign_method, $function);
    };
    ([$($generics:tt)*] $ty:ty, $right:ty: $op:ident $method:ident, $assign:ident $assign_method:ident, $function:expr) => {
        operator!([$($generics)*] $ty, $right => $ty: $op $method, $function);
        operator!(@assign [$($generics)*] $ty, $right: $op $method, $assign $assign_method);
        operator!(@assign [$($generics)*] $ty, &$right: $op $method, $assign $assign_method);
    };
    ([$($generics:tt)*] $left:ty, $right:ty => $result:ty: $op:ident $method:ident, $function:expr) => {
        operator!(@one [$($generics)*] $left, $right => $result: $op $method, |a, b| $function(a, b));
        operator!(@one [$($generics)*] &$left, $right => $result: $op $method, |a, b| $function(*a, b));
        operator!(@one [$($generics)*] $left, &$right => $result: $op $method, |a, b| $function(a, *b));
        operator!(@one [$($generics)*] &$left, &$right => $result: $op $method, |a, b| $function(*a, *b));
    };
    (@one [$($generics:tt)*] $left:ty, $right:ty => $result:ty: $op:ident $method:ident, |$a:ident, $b:ident| $body:expr) => {
        impl<$($generics)*> $op<$right> for $left {
            type Output = $result;

            #[track_caller]
            fn $method(self, $b: $right) -> $result {
                $crate::trace::record::here();
                let $a = self;
                $body
            }
        }
    };
    (@assign [$($generics:tt)*] $ty:ty, $right:ty: $op:ident $method:ident, $assign:ident $assign_method:ident) => {
        impl<$($generics)*> std::ops::$assign<$right> for $ty {
            #[track_caller]
            fn $assign_method(&mut self, other: $right) {
                let new = $op::$method(*self, other);
                *self = $crate::trace::values::select($crate::trace::record::frames::writing(), new, *self);
            }
        }
    };
}

/// A unary operator on a value and on a reference.
macro_rules! unary_operator {
    ([$($generics:tt)*] $ty:ty: $op:ident $method:ident, $function:expr) => {
        impl<$($generics)*> $op for $ty {
            type Output = $ty;

            #[track_caller]
            fn $method(self) -> $ty {
                $crate::trace::record::here();
                $function(self)
            }
        }

        impl<$($generics)*> $op for &$ty {
            type Output = $ty;

            #[track_caller]
            fn $method(self) -> $ty {
                $op::$method(*self)
            }
        }
    };
}

/// Formatting traits for a scalar twin. A constant prints with its own trait `$plain`, and a node as `Raw::show` says.
macro_rules! formats {
    ($generics:tt $ty:ty, |$this:ident| $raw:expr; $($format:ident as $plain:ident),+) => {
        $(formats!(@one $generics $ty, $this, $raw, $format, $plain);)+
    };
    (@one [$($generics:tt)*] $ty:ty, $this:ident, $raw:expr, $format:ident, $plain:ident) => {
        impl<$($generics)*> std::fmt::$format for $ty {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                match self.known() {
                    Some(value) => std::fmt::$plain::fmt(&value, f),
                    None => $raw.show(f),
                }
            }
        }
    };
}

/// `Clone` and `Copy` for a generic type, without the bounds on its parameters that a derive would add.
macro_rules! always_copy {
    ([$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> Clone for $ty {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($generics)*> Copy for $ty {}
    };
}

pub(crate) use {always_copy, for_each_tuple, formats, not_plain, operator, unary_operator};
