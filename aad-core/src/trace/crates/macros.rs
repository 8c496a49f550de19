//! Declares the twins of the functions that are called on a type's name, as `glue/associated.rs` describes.

/// Lets `Plain::f(..)` find `Twin::aad_f`.
///
/// After each `=>` stands the type that the plain function has there. The call site names that function too, and rustc
/// can infer its generic parameters from nothing else.
macro_rules! forwarded {
    (impl[$($generics:tt)*] $plain:ty => $twin:ty $(where [$($bounds:tt)*])? {$(
        fn $name:ident $([$($own:tt)*])? ($($arg:ident: $ty:ty => $plain_ty:ty),*) -> $result:ty => $plain_result:ty;
    )+}) => {
        #[allow(clippy::type_complexity, missing_docs)]
        impl<$($generics)* Arity> $crate::trace::glue::Callee<$crate::trace::glue::Class<$plain, Arity>>
        where $($($bounds)*)? {$(
            pub fn $name<$($($own)*)?>(self) -> $crate::trace::glue::Callee<
                fn($($ty),*) -> $crate::trace::glue::Signed<$result, fn($($plain_ty),*) -> $plain_result>,
            > {
                $crate::trace::glue::Callee::<fn($($ty),*) -> _>::of(|$($arg),*| $crate::trace::glue::Signed::new(<$twin>::$name($($arg),*)))
            }
        )+}
    };
}

/// As `forwarded!`, and defines each function on the twin too.
#[cfg(any(feature = "dense", feature = "sampling", feature = "statrs"))]
macro_rules! associated {
    (impl[$($generics:tt)*] $plain:ty => $twin:ty {$(
        fn $name:ident $([$($own:tt)*])? ($($arg:ident: $ty:ty => $plain_ty:ty),*) -> $result:ty => $plain_result:ty
        $body:block
    )+}) => {
        #[allow(clippy::too_many_arguments, clippy::type_complexity, missing_docs)]
        impl<$($generics)*> $twin {$(
            #[track_caller]
            pub fn $name<$($($own)*)?>($($arg: $ty),*) -> $result {
                $crate::trace::record::here();
                $body
            }
        )+}

        $crate::trace::crates::macros::forwarded!(impl[$($generics)*] $plain => $twin {$(
            fn $name $([$($own)*])? ($($arg: $ty => $plain_ty),*) -> $result => $plain_result;
        )+});
    };
}

#[cfg(any(feature = "dense", feature = "sampling", feature = "statrs"))]
pub(super) use associated;
pub(super) use forwarded;
