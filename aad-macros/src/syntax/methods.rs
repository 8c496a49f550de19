//! What the macros know about a method from its name alone.

use proc_macro2::Ident;

use self::Derivative::{Composite, Primitive, Zero};
use super::Names;

/// Where a generated adjoint gets the derivative of a method of `f64`.
#[derive(Clone, Copy, PartialEq)]
pub enum Derivative {
    /// From the rule of this primitive of the IR. The count of operands includes the receiver.
    Primitive(&'static str, usize),
    /// The result is piecewise constant.
    Zero,
    /// From the recorded graph alone.
    Composite,
}

/// The methods of `f64`. The `constant` ones may run at compile time, when an attribute's default is checked.
#[rustfmt::skip]
const F64_METHODS: &[F64Method] = &[
    unary("abs", "Abs").constant(), unary("sqrt", "Sqrt"), unary("cbrt", "Cbrt"), unary("recip", "Div"),
    unary("exp", "Exp"), unary("exp2", "Exp2"), unary("exp_m1", "ExpM1"),
    unary("ln", "Ln"), unary("ln_1p", "Ln1p"), unary("log2", "Log2"), unary("log10", "Log10"),
    unary("floor", "Floor"), unary("ceil", "Ceil"), unary("trunc", "Trunc"),
    unary("round", "Round"), unary("round_ties_even", "RoundEven"),
    unary("sin", "Sin"), unary("cos", "Cos"), unary("tan", "Tan"),
    unary("asin", "Asin"), unary("acos", "Acos"), unary("atan", "Atan"),
    unary("sinh", "Sinh"), unary("cosh", "Cosh"), unary("tanh", "Tanh"),
    unary("asinh", "Asinh"), unary("acosh", "Acosh"), unary("atanh", "Atanh"),
    binary("max", "Max"), binary("min", "Min"), binary("powf", "Powf"), binary("powi", "Powf"),
    binary("hypot", "Hypot"), binary("atan2", "Atan2"), binary("copysign", "Copysign"),
    methods("mul_add", Primitive("Fma", 3)), methods("clamp", Primitive("AtMost", 3)),
    methods("is_nan is_finite is_sign_positive is_sign_negative", Zero).constant(),
    methods("is_infinite is_normal signum total_cmp", Zero),
    methods("log fract sin_cos to_degrees to_radians div_euclid rem_euclid abs_sub midpoint", Composite),
    methods("next_up next_down is_subnormal", Composite),
];

/// The methods that integers have besides those of `f64`.
const INTEGER_METHODS: Names = Names(
    "pow div_ceil unsigned_abs abs_diff is_negative is_positive is_multiple_of checked_add checked_sub checked_mul \
     checked_div checked_rem saturating_add saturating_sub saturating_mul wrapping_add wrapping_sub wrapping_mul",
);

pub struct F64Method {
    names: Names,
    pub derivative: Derivative,
    pub is_const: bool,
}

impl F64Method {
    pub fn named(name: &Ident) -> Option<&'static Self> {
        F64_METHODS.iter().find(|method| method.names.has(name))
    }

    const fn constant(self) -> Self {
        Self { is_const: true, ..self }
    }
}

const fn methods(names: &'static str, derivative: Derivative) -> F64Method {
    F64Method { names: Names(names), derivative, is_const: false }
}

const fn unary(name: &'static str, primitive: &'static str) -> F64Method {
    methods(name, Primitive(primitive, 1))
}

const fn binary(name: &'static str, primitive: &'static str) -> F64Method {
    methods(name, Primitive(primitive, 2))
}

/// Whether numbers have this method, so that its receiver is `Copy`.
pub fn is_numeric_method(name: &Ident) -> bool {
    F64Method::named(name).is_some() || INTEGER_METHODS.has(name)
}

/// Methods that are their own twins: std's code can run on traced values, because it tests and changes nothing.
pub const OWN_TWINS: Names = Names(
    "clone to_owned copied cloned rev chain cycle fuse into into_iter iter_mut as_ref as_mut as_deref as_mut_slice \
     as_str borrow borrow_mut concat each_ref each_mut into_boxed_slice into_vec into_inner as_flattened",
);

/// Methods that only read their receiver.
pub const READING: Names = Names(
    "clone to_owned as_ref as_deref as_slice concat each_ref iter len is_empty to_vec first last split_first \
     split_last split_at get contains windows chunks rchunks chunks_exact partition_point binary_search \
     binary_search_by is_some is_none is_ok is_err cmp partial_cmp front back is_sorted repeat",
);

/// Methods that take their receiver by value.
pub const CONSUMING: Names = Names(
    "into_iter into try_into unwrap expect unwrap_or unwrap_or_else unwrap_or_default map map_or map_or_else \
     map_err is_ok_and and and_then or or_else is_some_and is_none_or ok_or ok_or_else then then_some filter filter_map \
     inspect take_while map_while skip_while scan enumerate flatten flat_map zip step_by peekable skip for_each \
     sum product rfold collect unzip partition fold reduce max_by min_by max_by_key min_by_key",
);

/// Methods that write to their receiver.
pub const WRITING: Names = Names(
    "push pop insert remove swap_remove clear truncate split_off resize extend extend_from_slice drain retain dedup \
     append reserve push_back push_front pop_back pop_front take replace get_or_insert get_or_insert_with swap \
     reverse rotate_left rotate_right fill copy_from_slice clone_from_slice sort sort_by sort_by_key sort_unstable \
     sort_unstable_by sort_unstable_by_key set by_ref peek next_if first_mut last_mut get_mut chunks_mut chunks_exact_mut \
     split_at_mut split_first_mut split_last_mut copy_within",
);

/// Methods that advance an iterator, and leave it to be used again.
pub const SEARCHING: Names =
    Names("any all position rposition find find_map next next_back nth rfind try_fold try_for_each");

/// Methods of iterators whose names a schedule or a calendar may well use too.
pub const QUERYING: Names = Names("count sum product max min find position next nth");

/// Functions and methods whose result holds what it was made from, and is no reference.
pub const ADAPTING: Names = Names(
    "map filter filter_map inspect take_while map_while skip_while scan enumerate flatten flat_map zip step_by \
     peekable skip take rev chain cycle fuse copied cloned iter iter_mut into_iter windows chunks chunks_exact \
     repeat_with from_fn successors",
);

/// Methods whose twin merges values, and so does its work only once `settle` has found how their type merges.
pub const DEFERRED: Names = Names(
    "unwrap_or unwrap_or_else unwrap_or_default map_or map_or_else and_then or or_else take replace get_or_insert \
     get_or_insert_with get set partition_point binary_search binary_search_by swap reverse rotate_left \
     rotate_right fill copy_from_slice clone_from_slice sort sort_by sort_by_key sort_unstable sort_unstable_by \
     sort_unstable_by_key fold reduce last max_by min_by max_by_key min_by_key find find_map next next_back nth \
     rfold rfind copy_within",
);
