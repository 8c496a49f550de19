//! rayon's parallel iterators, as the serial ones that give the same items in order.
//!
//! A pricer already spreads paths over threads, so one path has no use for more.

use syn::{Expr, ExprMethodCall, Ident, parse_quote_spanned};

use crate::syntax::{self, Names};

const SOURCES: Names = Names(
    "par_iter par_iter_mut into_par_iter par_chunks par_chunks_mut par_chunks_exact par_chunks_exact_mut par_windows",
);

/// The serial form of a chain of calls, if it starts a parallel iterator.
pub fn serial_form(call: &ExprMethodCall) -> Option<Expr> {
    serial_chain(call).map(|(chain, _)| chain)
}

/// The serial form, and whether the result would still be a parallel iterator.
fn serial_chain(call: &ExprMethodCall) -> Option<(Expr, bool)> {
    let ExprMethodCall { method, args, .. } = call;
    let span = method.span();
    if SOURCES.has(method) {
        let method = Ident::new(&method.to_string().replace("par_", ""), span);
        return Some((Expr::MethodCall(ExprMethodCall { method, ..call.clone() }), true));
    }
    let Expr::MethodCall(before) = syntax::bare(&call.receiver) else { return None };
    let (items, is_parallel) = serial_chain(before)?;
    let name = if is_parallel { method.to_string() } else { String::new() };
    let chain = match (&*name, &Vec::from_iter(args)[..]) {
        ("with_min_len" | "with_max_len", [_]) => items,
        ("reduce", [identity, step]) => parse_quote_spanned!(span=> #items.fold((#identity)(), #step)),
        ("reduce_with", [step]) => parse_quote_spanned!(span=> #items.reduce(#step)),
        // rayon's `fold` gives one total for each piece of the work, and here there is one piece.
        ("fold", [identity, step]) => {
            parse_quote_spanned!(span=> ::core::iter::once(#items.fold((#identity)(), #step)))
        }
        ("find_any" | "find_first", [test]) => parse_quote_spanned!(span=> #items.find(#test)),
        ("flat_map_iter", [change]) => parse_quote_spanned!(span=> #items.flat_map(#change)),
        _ => Expr::MethodCall(ExprMethodCall { receiver: Box::new(items), ..call.clone() }),
    };
    Some((chain, is_parallel && !Names("collect reduce unzip").has(method)))
}
