//! What the macros know about a method from its name alone.

use proc_macro2::Ident;

/// A set of names, written with spaces between them.
pub(super) struct Names(&'static str);

impl Names {
    pub fn has(&self, name: &Ident) -> bool {
        self.0.split_whitespace().any(|known| name == known)
    }
}

/// Methods that std's own code can run on twins, because they test nothing and change nothing.
const UNCHANGED: Names = Names(
    "clone to_owned copied cloned rev chain cycle fuse into into_iter iter_mut as_ref as_mut as_deref as_mut_slice \
     as_str borrow borrow_mut concat each_ref each_mut into_boxed_slice into_vec into_inner as_flattened",
);

/// The methods of numbers, whose receiver is `Copy`.
pub(super) const NUMERIC: Names = Names(
    "abs sqrt cbrt exp exp2 exp_m1 ln ln_1p log log2 log10 floor ceil trunc round round_ties_even fract signum \
     sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sin_cos to_degrees to_radians max min clamp \
     powf powi pow hypot copysign mul_add recip div_euclid rem_euclid div_ceil abs_sub midpoint next_up next_down \
     is_nan is_finite is_infinite is_normal is_subnormal is_sign_negative is_sign_positive total_cmp \
     unsigned_abs abs_diff is_negative is_positive is_multiple_of checked_add checked_sub checked_mul checked_div \
     checked_rem saturating_add saturating_sub saturating_mul wrapping_add wrapping_sub wrapping_mul",
);

/// Methods that only read their receiver.
pub(super) const READING: Names = Names(
    "clone to_owned as_ref as_deref as_slice concat each_ref iter len is_empty to_vec first last split_first \
     split_last split_at get contains windows chunks rchunks chunks_exact partition_point binary_search \
     binary_search_by is_some is_none is_ok is_err cmp partial_cmp front back is_sorted repeat",
);

/// Methods that take their receiver by value.
pub(super) const CONSUMING: Names = Names(
    "into_iter into try_into unwrap expect unwrap_or unwrap_or_else unwrap_or_default map map_or map_or_else \
     map_err and and_then or or_else is_some_and is_none_or ok_or ok_or_else then then_some filter filter_map \
     inspect take_while map_while skip_while scan enumerate flatten flat_map zip step_by peekable skip for_each \
     sum product rfold collect unzip partition fold reduce max_by min_by max_by_key min_by_key",
);

/// Methods that write to their receiver.
pub(super) const WRITING: Names = Names(
    "push pop insert remove swap_remove clear truncate split_off resize extend extend_from_slice drain retain dedup \
     append reserve push_back push_front pop_back pop_front take replace get_or_insert get_or_insert_with swap \
     reverse rotate_left rotate_right fill copy_from_slice clone_from_slice sort sort_by sort_by_key sort_unstable \
     sort_unstable_by sort_unstable_by_key set by_ref peek next_if first_mut last_mut get_mut chunks_mut chunks_exact_mut \
     split_at_mut split_first_mut split_last_mut copy_within",
);

/// Methods that advance an iterator, and leave it to be used again.
pub(super) const SEARCHING: Names =
    Names("any all position rposition find find_map next next_back nth rfind try_fold try_for_each");

/// Methods of iterators whose names a schedule or a calendar may well use too.
pub(super) const QUERYING: Names = Names("count sum product max min find position next nth");

/// Functions and methods whose result holds what it was made from, and is no reference.
pub(super) const ADAPTING: Names = Names(
    "map filter filter_map inspect take_while map_while skip_while scan enumerate flatten flat_map zip step_by \
     peekable skip take rev chain cycle fuse copied cloned iter iter_mut into_iter windows chunks chunks_exact \
     repeat_with from_fn successors",
);

/// Methods whose twin waits to be told how to merge its values.
pub(super) const DEFERRED: Names = Names(
    "unwrap_or unwrap_or_else unwrap_or_default map_or map_or_else or or_else take replace get_or_insert \
     get_or_insert_with get set partition_point binary_search binary_search_by swap reverse rotate_left \
     rotate_right fill copy_from_slice clone_from_slice sort sort_by sort_by_key sort_unstable sort_unstable_by \
     sort_unstable_by_key fold reduce last max_by min_by max_by_key min_by_key find find_map next next_back nth \
     rfold rfind copy_within",
);

/// Whether a method's twin has the method's own name.
pub fn keeps_its_name(name: &Ident) -> bool {
    UNCHANGED.has(name)
}
