//! The macros of `aad-compiler`. This crate is internal: depend on `aad-compiler` instead.
//!
//! Each macro keeps the *plain* item as written, and adds a *twin*: a copy that runs on traced values and so records
//! a graph. To *lift* a plain value is to make its twin, and to *lower* a twin is to get the plain value back, which
//! works only for a constant. No macro knows any calculus.
//!
//! `payoff`, `differentiable`, `custom_op` and `inputs` expand one macro each. They build on `twin`, which rewrites
//! code and maps types. `passes` defers them until all items are noted and `own_macros` has expanded the user's macros.
//! All of them build on `names`, `known_items`, `error` and `syntax`.

mod custom_op;
mod differentiable;
mod error;
mod inputs;
mod known_items;
mod names;
mod own_macros;
mod passes;
mod payoff;
mod syntax;
mod twin;

use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::{DeriveInput, Expr, parse_macro_input};

use crate::syntax::without_helper_attributes;

/// Marks a function as an entry point that a `Pricer` can compile.
///
/// The function takes a market that derives `Inputs`, or several arguments whose tuple is the market, and a
/// generator unless it is a formula. It returns `f64`, `[f64; N]` or `Vec<f64>`, or a `Result` of one. It stays as
/// written, and `name::PAYOFF` is what `Pricer::new` takes. A method of a `#[differentiable]` block gives
/// `Type::NAME_PAYOFF`.
///
/// Branches, loops and indices may depend on inputs and draws. A loop whose end depends on them carries
/// `#[aad(max_iter = N)]`. An `if` that carries `#[aad(no_smooth)]` has its jump left out of the Greeks.
/// `#[aad(width = w)]` is accepted and has no effect. `docs/writing-payoffs.md` lists what works and
/// what is refused.
#[proc_macro_attribute]
pub fn payoff(options: TokenStream, item: TokenStream) -> TokenStream {
    if options.to_string() == payoff::IS_EXPANDED {
        return item;
    }
    expand("payoff", options, item, payoff::expand)
}

/// Marks a function, a struct, an enum, a trait, an `impl` block, a `macro_rules!` or an inline module that a payoff
/// uses.
///
/// Whatever receives or holds a value that depends on inputs or draws needs it. Code without it can still be
/// called on fixed data, and then runs only when the pricer is built. The item stays as written, and may be
/// generic. `#[aad(skip)]` leaves a method out.
///
/// | Option | On | Meaning |
/// |---|---|---|
/// | `inputs` | A trait | A market may hold its objects. Each type that implements it derives `Inputs` |
/// | `twin_of = path` | A function | Plain code calls the function at `path`, and payoffs run this body in its place |
#[proc_macro_attribute]
pub fn differentiable(options: TokenStream, item: TokenStream) -> TokenStream {
    expand("differentiable", options, item, differentiable::expand)
}

/// Defines a new operation. The function stays as it is, payoffs can call it, the registry finds it by name, and it
/// gains `name::adjoint(inputs.., attributes.., seed)` and `name::try_adjoint`.
///
/// A parameter marked `#[attr]`, or `#[attr(default = 0.05, check = width > 0.0)]`, is an attribute, with no adjoint.
///
/// | Option | Meaning |
/// |---|---|
/// | `pullback = f` | `fn(inputs.., attributes.., output, seed) -> (an adjoint for each input,)` |
/// | `pushforward = f` | `fn(inputs.., attributes.., a tangent for each input) -> (output, tangent)` |
/// | `batch = f` | `fn(inputs as Batch<T>.., attributes.., out: &mut [T])` |
/// | `async_pullback`, `async_pushforward`, `async_batch` | Rules for a block of paths, which `run_async` awaits |
/// | `native` | The body is called and not traced, so it may be any Rust |
/// | `f32 = f`, `cuda = "1 / tan(x)"`, `cuda_f32 = ".."` | A native op's other legs |
/// | `types(f32, f64, i32, i64)` | The choices for a generic op's type parameter |
/// | `outputs(a, b)`, `shape = f`, `alias = "name"` | Its outputs' names, their shapes, and a second name |
/// | `traced_adjoint` | Takes the adjoint from the recorded graph, and generates none |
///
/// An op with a sync rule also has `name::check_rules`. `docs/custom-ops.md` has a recipe for each kind.
#[proc_macro_attribute]
pub fn custom_op(options: TokenStream, item: TokenStream) -> TokenStream {
    expand("custom_op", options, item, custom_op::expand)
}

/// Makes a struct or an enum a market: the inputs of a payoff.
///
/// | Field | Has a Greek | May change between runs |
/// |---|---|---|
/// | `f64`, and containers and nested `Inputs` of it | yes | yes |
/// | Marked `#[aad(data)]`: reals, integers, `bool` and containers of them | no | yes |
/// | Integers, `bool`, strings, variants, lengths and map keys; any value marked `#[aad(fixed)]` | no | no |
/// | Marked `#[aad(skip)]`, which a payoff cannot read | no | yes |
#[proc_macro_derive(Inputs, attributes(aad))]
pub fn derive_inputs(item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as DeriveInput);
    inputs::expand(item).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Expands an attribute. The item is kept beside an error, so that its users raise no further ones.
fn expand(
    attribute: &str,
    options: TokenStream,
    item: TokenStream,
    expansion: fn(
        proc_macro2::TokenStream,
        proc_macro2::TokenStream,
    ) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let [options, item] = [options, item].map(|tokens| with_visible_groups(tokens).into());
    let or_original = |options, item: proc_macro2::TokenStream| {
        expansion(options, item.clone()).unwrap_or_else(|error| {
            payoff::with_inert_marks(without_helper_attributes(&item))
                .into_iter()
                .chain(error.into_compile_error())
                .collect()
        })
    };
    passes::run(attribute, options, item, or_original).into()
}

/// Puts parentheses around each `$x:expr` that needs them. rustc ignores the invisible ones in a macro's output,
/// so `2.0 * $x` would change its meaning.
fn with_visible_groups(tokens: TokenStream) -> TokenStream {
    let visible = tokens.into_iter().map(|token| {
        let TokenTree::Group(group) = token else { return token };
        let inner = with_visible_groups(group.stream());
        let needs_parentheses = group.delimiter() == Delimiter::None
            && matches!(
                syn::parse(inner.clone()),
                Ok(Expr::Binary(_)
                    | Expr::Unary(_)
                    | Expr::Cast(_)
                    | Expr::Range(_)
                    | Expr::Reference(_)
                    | Expr::Closure(_))
            );
        let mut rebuilt =
            Group::new(if needs_parentheses { Delimiter::Parenthesis } else { group.delimiter() }, inner);
        // A span of the macro's keeps lints about needless parentheses quiet.
        rebuilt.set_span(if needs_parentheses {
            Span::call_site().located_at(group.span())
        } else {
            group.span()
        });
        rebuilt.into()
    });
    visible.collect()
}
