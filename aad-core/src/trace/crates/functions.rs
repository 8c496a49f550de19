//! The twins of other crates' free functions of one real.
//!
//! A function's type cannot be named, so no trait can be implemented for it. It is recognised while recording instead.

use crate::ir::Prim;
use crate::trace::values::{Real, generic};

/// The result of a plain function's twin, if it has one here and its argument varies.
pub fn unary_twin<F, A, R>(_: &F, argument: &A) -> Option<R> {
    let x = *generic::as_twin::<A, Real>(argument).filter(|x| x.known().is_none())?;
    let twin = of_libm::<F>();
    #[cfg(feature = "statrs")]
    let twin = twin.or_else(super::statistics::function::<F>);
    generic::from_twin(twin?(x))
}

fn of_libm<F>() -> Option<fn(Real) -> Real> {
    first_of!(F: libm::erf => |x| x.unary(Prim::Erf), libm::erfc => |x| x.unary(Prim::Erfc))
}

/// The twin that is listed for the function whose type is `$wanted`.
macro_rules! first_of {
    ($wanted:ty: $($function:path => $twin:expr),+ $(,)?) => {
        None $(.or_else(|| {
            (typeid::of::<$wanted>() == std::any::Any::type_id(&$function)).then_some::<fn(Real) -> Real>($twin)
        }))+
    };
}

pub(super) use first_of;
