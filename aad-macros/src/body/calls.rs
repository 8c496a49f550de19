//! Paths and calls. A macro cannot know whether a function is annotated, so it lets rustc find out.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Expr, ExprCall, ExprPath, Path};

use super::expressions::lifted;
use super::forms::is_std_variant;
use super::method_names::DEFERRED;
use super::{Body, code, syntax};
use crate::arities;
use crate::names::twin_method;
use crate::types::INTEGERS;

/// The most arguments that a function without a twin may be given.
const MOST_ARGUMENTS: usize = 16;
/// The functions of std that have a twin, and that may have been imported by name.
const IMPORTED: [&str; 10] =
    ["max", "min", "swap", "replace", "take", "zip", "once", "repeat", "repeat_with", "successors"];
/// The types of std whose associated functions work on twins as they are.
const WRAPPERS: [&str; 12] = [
    "Vec",
    "VecDeque",
    "Box",
    "Rc",
    "Arc",
    "Cell",
    "RefCell",
    "Default",
    "Clone",
    "From",
    "Into",
    "IntoIterator",
];

const KEYED: [&str; 5] = ["HashMap", "BTreeMap", "HashSet", "BTreeSet", "BinaryHeap"];

/// Rust's own attributes that a function might be named like. No macro may hide them.
#[rustfmt::skip]
const ATTRIBUTES: [&str; 18] = [
    "path", "inline", "cold", "used", "link", "expect", "allow", "warn", "deny", "forbid", "ignore", "deprecated",
    "feature", "doc", "repr", "optimize", "coverage", "marker",
];

/// What a path that ends in a function's name stands for.
enum Callee {
    /// Its twin is known.
    Twin(TokenStream),
    /// `Type::function`, which may have a twin.
    Associated,
    /// `module::function`, which may have a twin.
    Free,
}

impl Body {
    /// A path that is used for its value.
    pub(super) fn path(&mut self, path: &ExprPath) -> TokenStream {
        let name = syntax::last_name(&path.path);
        let span = name.span();
        if let Some(variable) = path.path.get_ident().and_then(|name| self.variable(name)).cloned() {
            return self.mention(name, &variable);
        }
        if is_std_variant(&path.path) {
            return std_variant(name);
        }
        if syntax::is_variant(&path.path) && self.types.lacks_arguments(&syntax::parent(&path.path)) {
            return self.constructor(&path.path);
        }
        if syntax::is_capitalised(name) {
            return lifted(path.to_token_stream(), span);
        }
        match self.callee(path, 1) {
            Callee::Twin(twin) => twin,
            Callee::Associated => renamed(&path.path).into_token_stream(),
            Callee::Free => either(
                &path.path,
                code!(span, rt => #rt::callees::Plain0),
                checked(
                    &path.path,
                    quote_spanned!(span=> {
                        use #path as __plain;
                        __Callee::__KIND.value(__Callee::__call, __plain)
                    }),
                ),
            ),
        }
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> TokenStream {
        let path = match syntax::bare(&call.func) {
            Expr::Path(path) if self.as_variable(&call.func).is_none() => path,
            other => {
                let (callee, args) =
                    (self.place(other, super::places::Access::Either), self.values(&call.args));
                let span = call.paren_token.span.join();
                let mut code = quote_spanned!(span=> (#callee)(#(#args),*));
                if self.as_variable(other).is_some_and(|variable| variable.probe.is_some()) {
                    code = code!(span, rt => #rt::Calling::start().done(#code));
                }
                return self.lending(syntax::borrowed_mutably(&call.args), code, span);
            }
        };
        let name = syntax::last_name(&path.path);
        let (span, args) = (name.span(), self.values(&call.args));
        if syntax::is_constructor(&path.path) {
            return self.construct(&path.path, &args);
        }
        if syntax::parent_name(&path.path).is_some_and(|parent| KEYED.iter().any(|known| parent == known)) {
            let help = "use a `Vec` and index it, or make this a field of the market";
            return self.refuse(span, "a payoff can read a map or a set, but cannot build one", help);
        }
        let count = match call.args.first() {
            Some(Expr::Closure(closure)) if name == "from_fn" => closure.inputs.len(),
            _ => args.len(),
        };
        let is_plain =
            args.len() <= MOST_ARGUMENTS && !call.args.iter().any(|arg| matches!(arg, Expr::Closure(_)));
        let is_like_std = IMPORTED.iter().any(|known| name == known);
        let code = match self.callee(path, count) {
            Callee::Twin(twin) => quote_spanned!(span=> #twin(#(#args),*)),
            Callee::Free if is_like_std && path.path.segments.len() == 1 => {
                let twin = either(
                    &path.path,
                    code!(span, rt => #rt::callees::#name),
                    quote_spanned!(span=>
                        __Callee::__KIND.check(#path);
                        __Callee::__call
                    ),
                );
                quote_spanned!(span=> #twin(#(#args),*))
            }
            Callee::Free => free_call(&path.path, &args),
            Callee::Associated if is_plain => associated_call(&path.path, &args),
            Callee::Associated => {
                let twin = renamed(&path.path);
                quote_spanned!(span=> #twin(#(#args),*))
            }
        };
        if !is_like_std && !DEFERRED.has(name) {
            return self.lending(syntax::borrowed_mutably(&call.args), code, span);
        }
        let owners = call.args.iter().take(if name == "swap" { 2 } else { 1 }).map(|arg| match arg {
            Expr::Reference(_) => self.owner(arg, span),
            _ => code!(span, rt => #rt::Owner::UNKNOWN),
        });
        writing(code!(span, rt => #rt::Owner::TEMPORARY #(.older(#owners))*), settled(code, span), span)
    }

    /// A tuple struct or a variant.
    fn construct(&self, path: &Path, args: &[TokenStream]) -> TokenStream {
        let name = syntax::last_name(path);
        if is_std_variant(path) {
            let twin = std_variant(name);
            return quote_spanned!(name.span()=> #twin(#(#args),*));
        }
        if name == "Reverse" && !arities::is_defined(name) {
            return quote_spanned!(name.span()=> #path(#(#args),*));
        }
        let (twin, members) = (self.literal_constructor(path), (0..args.len()).map(syn::Index::from));
        quote_spanned!(name.span()=> (#twin { #(#members: #args),* }))
    }

    /// `count` is the number of arguments, or for `from_fn` that of its closure.
    fn callee(&self, path: &ExprPath, count: usize) -> Callee {
        let last = path.path.segments.last().expect("a path has a segment");
        let (name, span) = (&last.ident, last.ident.span());
        let twin_path = self.types.twin_arguments(&path.path);
        let turbofish = &twin_path.segments.last().expect("a path has a segment").arguments;
        let is_conversion = ["default", "from", "clone", "into"].iter().any(|known| name == known);
        let member = if is_conversion { name.clone() } else { twin_method(name) };
        if let Some(qself) = &path.qself {
            let (ty, bound) = (
                self.types.twin(&qself.ty),
                (qself.position > 0).then(|| syntax::parent(&twin_path)).into_iter(),
            );
            return Callee::Twin(quote_spanned!(span=> <#ty #(as #bound)*>::#member #turbofish));
        }
        let parent = syntax::parent_name(&path.path).map(Ident::to_string).unwrap_or_default();
        let function = |name: &str| {
            let name = Ident::new(name, span);
            Callee::Twin(code!(span, rt => #rt::functions::#name #turbofish))
        };
        let is_number = parent == "f64" || parent == "bool" || INTEGERS.contains(&&*parent);
        let owner = || self.types.twin_path(&syntax::parent(&path.path));
        match (&*parent, &*name.to_string()) {
            ("", "drop") if arities::is_function(name) => Callee::Free,
            ("", "drop") | ("mem", "drop") | ("" | "hint", "black_box") => {
                Callee::Twin(path.to_token_stream())
            }
            ("" | "array", "from_fn") if count == 1 => function("array_from_fn"),
            ("" | "iter", name @ ("from_fn" | "repeat_n")) | ("iter", name @ "empty") => function(name),
            ("mem" | "cmp" | "iter", name) if IMPORTED.contains(&name) => function(name),
            ("Vec", "with_capacity") => function("vec_with_capacity"),
            ("VecDeque", "with_capacity") => function("deque_with_capacity"),
            ("Vec" | "VecDeque", "from_iter") => {
                let collection = syntax::parent_name(&path.path);
                Callee::Twin(code!(span, rt => #rt::functions::from_iter::<#collection<_>, _>))
            }
            ("Box" | "Vec", "leak") => Callee::Twin(code!(span, rt => #rt::functions::leaking(#twin_path))),
            (parent, _) if WRAPPERS.contains(&parent) && !arities::is_defined(&Ident::new(parent, span)) => {
                Callee::Twin(twin_path.into_token_stream())
            }
            (_, "try_from") if is_number => {
                let target = syntax::parent(&path.path);
                Callee::Twin(code!(span, rt => #rt::functions::try_from::<#target, _>))
            }
            _ if parent.starts_with(char::is_uppercase) || is_number => {
                let first = &path.path.segments[0];
                let is_exact = is_number
                    || self.types.is_parameter(&first.ident)
                    || name == "from"
                    || arities::has_member(&Ident::new(&parent, span), name);
                if is_exact || path.path.segments.iter().any(|segment| !segment.arguments.is_none()) {
                    let owner = owner();
                    Callee::Twin(quote_spanned!(span=> <#owner>::#member #turbofish))
                } else {
                    Callee::Associated
                }
            }
            _ if turbofish.is_none() => Callee::Free,
            _ => {
                let mut callee = path.path.clone();
                callee.segments.last_mut().expect("a path has a segment").arguments =
                    syn::PathArguments::None;
                Callee::Twin(quote_spanned!(span=> #callee::__call #turbofish))
            }
        }
    }
}

fn std_variant(name: &Ident) -> TokenStream {
    let span = name.span();
    match &*name.to_string() {
        "Some" => code!(span, rt => #rt::Opt::some),
        "None" => code!(span, rt => #rt::Opt::NONE),
        "Ok" => code!(span, rt => #rt::Outcome::success),
        _ => code!(span, rt => #rt::Outcome::failure),
    }
}

fn renamed(path: &Path) -> Path {
    let mut twin = path.clone();
    let last = twin.segments.last_mut().expect("a path has a segment");
    last.ident = format_ident!("aad_{}", last.ident, span = last.ident.span());
    twin
}

/// Evaluates `code` where `__Callee` is the type that `#[differentiable]` names after a function. A function
/// that is not annotated brings no type with it, so the import leaves `fallback` in sight.
fn either(path: &Path, fallback: TokenStream, code: TokenStream) -> TokenStream {
    // A macro of the same name lets the import succeed, so that rustc reports a misspelt name only once.
    let name = path.get_ident().filter(|name| !ATTRIBUTES.iter().any(|known| name == known)).into_iter();
    code!(syntax::last_name(path).span(), rt => ({
        #(use #rt::nothing as #name;)*
        use #fallback as __Callee;
        { use #path as __Callee; #code }
    }))
}

/// `code`, once it is known that the twin is this function's. A function with no attribute that hides a glob
/// import leaves the imported twin in sight. A generic function's type cannot be inferred here, so a variant
/// stands in for it.
fn checked(path: &Path, code: TokenStream) -> TokenStream {
    code!(syntax::last_name(path).span(), rt =>
        use #path as __itself;
        { use __Callee::*; #rt::require_own_twin::<__Callee, _>(__itself); }
        #code
    )
}

/// The stand-in for a callee that has no twin.
fn plain_callee(count: usize, span: Span) -> TokenStream {
    let name = format_ident!("Plain{}", count.min(MOST_ARGUMENTS), span = span);
    code!(span, rt => #rt::callees::#name)
}

fn free_call(path: &Path, args: &[TokenStream]) -> TokenStream {
    let span = syntax::last_name(path).span();
    let twin =
        either(path, plain_callee(args.len(), span), checked(path, quote_spanned!(span=> __Callee::__call)));
    let call = quote_spanned!(span=> #twin(#(#args),*));
    if args.len() > MOST_ARGUMENTS {
        return call;
    }
    // An annotated function has a variant named `__plain`, which hides the function from the call that never runs.
    let callee = either(
        path,
        plain_callee(0, span),
        quote_spanned!(span=> use #path as __plain; { use __Callee::*; __plain }),
    );
    let names = arguments(args.len(), span);
    let plain = plain_call(callee, args, span);
    code!(span, rt => #rt::Value::of(#call).finish(|(#(#names,)* ..)| #plain))
}

fn associated_call(path: &Path, args: &[TokenStream]) -> TokenStream {
    let span = syntax::last_name(path).span();
    let (twin, names, ignored) = (renamed(path), arguments(args.len(), span), plain_callee(args.len(), span));
    let (name, plain) = (syntax::last_name(&twin), plain_call(quote_spanned!(span=> __function), args, span));
    // The type's own function, if its `impl` is annotated, comes before the trait's.
    let twin = code!(span, rt => ({
        trait __Plain {
            fn #name<#(#names),*>(#(#names: #names),*) -> #rt::Pending<(#(#names,)*)> {
                #rt::Pending((#(#names,)*))
            }
        }
        impl<T: ?Sized> __Plain for T {}
        #twin
    }));
    code!(span, rt =>
        #rt::Value::of(#twin(#(#args),*)).finish_with(#path, #ignored::IGNORE, |__function, (#(#names,)* ..)| #plain)
    )
}

pub(super) fn arguments(count: usize, span: Span) -> Vec<Ident> {
    (0..count).map(|position| format_ident!("__argument{position}", span = span)).collect()
}

/// Calls plain code on twins that must be constants.
pub(super) fn plain_call(callee: TokenStream, args: &[TokenStream], span: Span) -> TokenStream {
    // A bare `None` has no type to lower.
    let is_none = |arg: &TokenStream| matches!(arg.clone().into_iter().last(), Some(TokenTree::Ident(last)) if last == "NONE");
    let methods = args.iter().map(|arg| Ident::new(if is_none(arg) { "lower_none" } else { "lower" }, span));
    let names = arguments(args.len(), span);
    let result = lifted(code!(span, rt => #callee(#(#rt::Value::of(#names).#methods()),*)), span);
    code!(span, rt => #rt::Value::of(#result).lift_items())
}

pub(super) fn settled(call: TokenStream, span: Span) -> TokenStream {
    code!(span, rt => #rt::Value::of(#call).settle())
}

/// Makes a call that writes to a place of this owner.
pub(super) fn writing(owner: TokenStream, call: TokenStream, span: Span) -> TokenStream {
    let start = code!(span, rt => #rt::Writing::to(#owner));
    let done = quote_spanned!(span=> .done(#call));
    quote!(#start #done)
}
