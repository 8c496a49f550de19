//! Expands functions into what a vector unit has.

use crate::ir::Prim;

/// Whether vector code computes a primitive itself. The rest are rare, and become calls to std.
pub fn is_inline(prim: Prim) -> bool {
    use Prim::*;
    !matches!(
        prim,
        Rem | Exp2 | ExpM1 | Ln1p | Log2 | Log10 | Cbrt | Hypot | Erf | InvNormCdf | IntDiv | IntRem
    ) && !matches!(
        prim,
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh
    )
}
