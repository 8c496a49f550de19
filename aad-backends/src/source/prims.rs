//! Each primitive as an expression in CUDA C and in Rust. `Prim::eval` says what they must compute.

use aad_core::ir::Prim;

use super::language::Language;

/// The expression on operands that are names or literals.
pub(super) fn expression(language: Language, prim: Prim, operands: &[String]) -> String {
    let (cuda, rust) = spellings(prim);
    let spelling = language.pick(cuda, rust);
    if !spelling.contains('$') {
        return format!("{spelling}({})", operands.join(", "));
    }
    let fill = |text: String, (k, operand): (usize, &String)| text.replace(&format!("${k}"), operand);
    operands.iter().enumerate().fold(spelling.to_owned(), fill)
}

/// A primitive's spelling in CUDA C and in Rust: a function's name, or a pattern with `$k` for each operand.
fn spellings(prim: Prim) -> (&'static str, &'static str) {
    use Prim::*;
    let both = |spelling| (spelling, spelling);
    match prim {
        Add => both("$0 + $1"),
        Sub => both("$0 - $1"),
        Mul => both("$0 * $1"),
        Div => both("$0 / $1"),
        Rem => ("fmod", "$0 % $1"),
        Fma => ("fma", "f64::mul_add"),
        Neg => ("-($0)", "-$0"),
        Abs => ("fabs", "f64::abs"),
        Copysign => ("copysign", "f64::copysign"),
        Sqrt => ("sqrt", "f64::sqrt"),
        Max => both("larger"),
        Min => both("smaller"),
        AtLeast => both("at_least"),
        AtMost => both("at_most"),
        Floor => ("floor", "f64::floor"),
        Ceil => ("ceil", "f64::ceil"),
        Trunc => ("trunc", "f64::trunc"),
        Round => ("round", "f64::round"),
        RoundEven => ("rint", "f64::round_ties_even"),
        Chain => both("chain"),
        Gate => ("$1 == 0 ? (Real)0 : $0", "if $1 == 0.0 { 0.0 } else { $0 }"),

        Exp => ("exp", "f64::exp"),
        Exp2 => ("exp2", "f64::exp2"),
        ExpM1 => ("expm1", "f64::exp_m1"),
        Ln => ("log", "f64::ln"),
        Ln1p => ("log1p", "f64::ln_1p"),
        Log2 => ("log2", "f64::log2"),
        Log10 => ("log10", "f64::log10"),
        Powf => ("pow", "f64::powf"),
        Cbrt => ("cbrt", "f64::cbrt"),
        Hypot => ("hypot", "f64::hypot"),
        Sin => ("sin", "f64::sin"),
        Cos => ("cos", "f64::cos"),
        Tan => ("tan", "f64::tan"),
        Asin => ("asin", "f64::asin"),
        Acos => ("acos", "f64::acos"),
        Atan => ("atan", "f64::atan"),
        Atan2 => ("atan2", "f64::atan2"),
        Sinh => ("sinh", "f64::sinh"),
        Cosh => ("cosh", "f64::cosh"),
        Tanh => ("tanh", "f64::tanh"),
        Asinh => ("asinh", "f64::asinh"),
        Acosh => ("acosh", "f64::acosh"),
        Atanh => ("atanh", "f64::atanh"),
        Erf => both("erf"),
        Erfc => both("erfc"),
        NormPdf => both("norm_pdf"),
        NormCdf => both("norm_cdf"),
        InvNormCdf => both("inv_norm_cdf"),
        Sigmoid | Softplus => unreachable!("`outline` expands these"),

        Lt | IntLt => both("$0 < $1"),
        Le => both("$0 <= $1"),
        Eq | IntEq => both("$0 == $1"),
        Ne | Xor => both("$0 != $1"),
        And => both("$0 && $1"),
        Or => both("$0 || $1"),
        Not => both("!$0"),
        Select => ("$0 ? $1 : $2", "if $0 { $1 } else { $2 }"),

        // Signed overflow is undefined in C.
        IntAdd => ("(Int)((u64)$0 + (u64)$1)", "i64::wrapping_add"),
        IntSub => ("(Int)((u64)$0 - (u64)$1)", "i64::wrapping_sub"),
        IntMul => ("(Int)((u64)$0 * (u64)$1)", "i64::wrapping_mul"),
        IntDiv => ("divides($0, $1) ? $0 / $1 : 0", "i64::checked_div($0, $1).unwrap_or(0)"),
        IntRem => ("divides($0, $1) ? $0 % $1 : 0", "i64::checked_rem($0, $1).unwrap_or(0)"),
        IntMax => ("$0 > $1 ? $0 : $1", "i64::max"),
        IntMin => ("$0 < $1 ? $0 : $1", "i64::min"),
        BitAnd => both("$0 & $1"),
        BitOr => both("$0 | $1"),
        BitXor => both("$0 ^ $1"),
        Shl => both("shift_left"),
        Shr => both("shift_right"),
        ToReal => ("(Real)$0", "$0 as f64"),
        ToInt => ("to_int", "$0 as i64"),
        ToBits => ("to_bits", "f64::to_bits($0) as i64"),
        FromBits => ("from_bits", "f64::from_bits($0 as u64)"),
    }
}
