//! Paths and calls. A macro cannot know whether a function is annotated, so it lets rustc find out.
//!
//! `#[differentiable] fn f` declares a type `f` too. A call of `f` imports a fallback as `__Callee`, and then, in an
//! inner block, `f` under the same name. That hides the fallback only if the type exists. So `__Callee::__call` is
//! either the twin, or a stand-in that hands its arguments back, to be lowered and given to the plain function.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::{Expr, ExprCall, ExprPath, Path};

use super::expressions::lifted;
use super::pattern_forms::is_std_variant;
use super::places::Access;
use super::{Rewriter, generators};
use crate::known_items;
use crate::names::{code, prefixed, twin_method};
use crate::syntax::{self, DEFERRED, INTEGERS, Names, has_arguments};

/// The most arguments that a function without a twin may be given.
const MOST_ARGUMENTS: usize = 16;
/// The functions of std that have a twin, and that may have been imported by name.
const STD_FUNCTIONS: Names = Names("max min swap replace take zip once repeat repeat_with successors");
/// The types and traits of std whose associated functions work on twins as they are.
const WRAPPERS: Names = Names("Vec VecDeque Box Rc Arc Cell RefCell Default Clone From Into IntoIterator");
/// The collections whose layout depends on their keys' values, which may differ between paths.
const KEYED_COLLECTIONS: Names = Names("HashMap BTreeMap HashSet BTreeSet BinaryHeap");
/// Rust's own attributes that a function might be named like. No macro may hide them.
const BUILT_IN_ATTRIBUTES: Names = Names(
    "path inline cold used link expect allow warn deny forbid ignore deprecated feature doc repr optimize coverage \
     marker",
);

/// What a path that ends in a function's name stands for.
enum Callee {
    /// Its twin is known.
    Twin(TokenStream),
    /// `Type::function`, which may have a twin.
    Associated,
    /// `module::function`, which may have a twin.
    Free,
}

impl Rewriter {
    /// A path that is used for its value.
    pub fn path(&mut self, path: &ExprPath) -> TokenStream {
        let name = syntax::last_name(&path.path);
        let span = name.span();
        if let Some(variable) = path.path.get_ident().and_then(|name| self.variable(name)).cloned() {
            return self.use_variable(name, &variable);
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
            Callee::Associated if name == "from" => {
                let owner = self.types.twin_path(&syntax::parent(&path.path));
                quote_spanned!(span=> <#owner>::#name)
            }
            Callee::Associated => syntax::renamed_last(&path.path, prefixed).into_token_stream(),
            Callee::Free => {
                let value = quote_spanned!(span=> {
                    use #path as __plain;
                    __Callee::__KIND.value(__Callee::__call, __plain)
                });
                with_callee(&path.path, plain_callee(0, span), with_own_twin(&path.path, value))
            }
        }
    }

    pub fn call(&mut self, call: &ExprCall) -> TokenStream {
        let path = match syntax::bare(&call.func) {
            Expr::Path(path) if self.as_variable(&call.func).is_none() => path,
            other => {
                let callee = self.place(other, Access::MaybeMutable);
                let args = self.values(&call.args);
                let span = call.paren_token.span.join();
                let mut code = quote_spanned!(span=> (#callee)(#(#args),*));
                if self.as_variable(other).is_some_and(|variable| variable.probe.is_some()) {
                    code = code!(span, rt => #rt::Calling::start().done(#code));
                }
                return self.lending(syntax::borrowed_mutably(&call.args), code, span);
            }
        };
        let name = syntax::last_name(&path.path);
        let span = name.span();
        if is_std_variant(&path.path) && name == "Err" && call.args.len() == 1 {
            return self.failure(&call.args[0], span, |body| body.value(&call.args[0]));
        }
        // A method of another crate's trait has its twin in a trait of ours.
        if let Some(receiver) = call.args.first()
            && let Some(parent) =
                syntax::parent_name(&path.path).filter(|parent| !known_items::is_type(parent))
            && ((parent == "Float" && syntax::is_numeric_method(name))
                || (parent == "Distribution" && name == "sample"))
        {
            let rest = call.args.iter().skip(1);
            return self.value(&syn::parse_quote_spanned!(span=> (#receiver).#name(#(#rest),*)));
        }
        let args = self.values(&call.args);
        // num-traits gives constants as functions, as in `T::PI()`. A type parameter has no variants.
        if self.is_on_parameter(&path.path) && syntax::is_constant_name(name) && args.is_empty() {
            return quote_spanned!(span=> #path());
        }
        if generators::is_made_by(&path.path, self.draws) {
            return self.refuse(span, generators::MADE_INSIDE, generators::TAKE_ONE);
        }
        if is_constructor(&path.path) {
            return self.construct(&path.path, &args);
        }
        if syntax::parent_name(&path.path).is_some_and(|parent| KEYED_COLLECTIONS.has(parent)) {
            let help = "use a `Vec` and index it, or make this a field of the market";
            return self.refuse(span, "a payoff can read a map or a set, but cannot build one", help);
        }
        let count = match call.args.first() {
            Some(Expr::Closure(closure)) if name == "from_fn" => closure.inputs.len(),
            _ => args.len(),
        };
        let has_closure = call.args.iter().any(|arg| matches!(arg, Expr::Closure(_)));
        let may_be_plain = name != "from" && !has_closure;
        let is_like_std = STD_FUNCTIONS.has(name);
        let called = |twin: &dyn ToTokens| quote_spanned!(span=> #twin(#(#args),*));
        let code = match self.callee(path, count) {
            // A type parameter's `from` may be that of num-traits, which gives a plain `Option`.
            Callee::Twin(twin) if name == "from" && self.is_on_parameter(&path.path) => {
                lifted(called(&twin), span)
            }
            Callee::Twin(twin) => called(&twin),
            Callee::Free if is_like_std && path.path.segments.len() == 1 => {
                let twin = quote_spanned!(span=> __Callee::__KIND.check(#path); __Callee::__call);
                called(&with_callee(&path.path, code!(span, rt => #rt::callees::#name), twin))
            }
            Callee::Free => free_call(&path.path, &args, has_closure),
            Callee::Associated if args.len() <= MOST_ARGUMENTS => {
                associated_call(&path.path, &args, may_be_plain)
            }
            Callee::Associated => called(&syntax::renamed_last(&path.path, prefixed)),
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

    /// Whether the path is that of a function of a type parameter, as `T::zero` is.
    fn is_on_parameter(&self, path: &Path) -> bool {
        syntax::parent_name(path).is_some_and(|parent| parent != "Self" && self.types.is_parameter(parent))
    }

    /// A call of the constructor of a tuple struct or a variant.
    fn construct(&self, path: &Path, args: &[TokenStream]) -> TokenStream {
        let name = syntax::last_name(path);
        if is_std_variant(path) {
            let twin = std_variant(name);
            return quote_spanned!(name.span()=> #twin(#(#args),*));
        }
        if name == "Reverse" && !known_items::hides_std(name) {
            return quote_spanned!(name.span()=> #path(#(#args),*));
        }
        let twin = self.literal_constructor(path);
        let members = (0..args.len()).map(syn::Index::from);
        quote_spanned!(name.span()=> (#twin { #(#members: #args),* }))
    }

    /// Resolves a function's path. `count` is the number of arguments, or for `from_fn` that of its closure.
    fn callee(&self, path: &ExprPath, count: usize) -> Callee {
        let name = syntax::last_name(&path.path);
        let span = name.span();
        let twin_path = self.types.twin_arguments(&path.path);
        let turbofish = &twin_path.segments.last().expect("a path has a segment").arguments;
        let is_conversion = ["default", "from", "clone", "into"].iter().any(|known| name == known);
        let member = if is_conversion { name.clone() } else { twin_method(name) };
        if let Some(qself) = &path.qself {
            let ty = self.types.twin(&qself.ty);
            let bound = (qself.position > 0).then(|| syntax::parent(&twin_path)).into_iter();
            return Callee::Twin(quote_spanned!(span=> <#ty #(as #bound)*>::#member #turbofish));
        }
        let parent = syntax::parent_name(&path.path).map(Ident::to_string).unwrap_or_default();
        let function = |name: &str| {
            let name = Ident::new(name, span);
            Callee::Twin(code!(span, rt => #rt::functions::#name #turbofish))
        };
        let is_number = parent == "f64" || parent == "bool" || INTEGERS.has(&parent);
        match (&*parent, &*name.to_string()) {
            ("", "drop") if known_items::hides_std(name) => Callee::Free,
            ("" | "mem", "drop") | ("" | "hint", "black_box") => Callee::Twin(path.to_token_stream()),
            ("" | "array", "from_fn") if count == 1 => function("array_from_fn"),
            ("" | "iter", name @ ("from_fn" | "repeat_n")) | ("iter", name @ "empty") => function(name),
            ("mem" | "cmp" | "iter", name) if STD_FUNCTIONS.has(name) => function(name),
            ("Vec", "with_capacity") => function("vec_with_capacity"),
            ("VecDeque", "with_capacity") => function("deque_with_capacity"),
            ("Vec" | "VecDeque", "from_iter") => {
                let collection = syntax::parent_name(&path.path);
                Callee::Twin(code!(span, rt => #rt::functions::from_iter::<#collection<_>, _>))
            }
            ("Box" | "Vec", "leak") => Callee::Twin(code!(span, rt => #rt::functions::leaking(#twin_path))),
            // Where the crate has a type of the same name too, rustc tells which this is.
            (parent, "new")
                if WRAPPERS.has(parent)
                    && known_items::has_member(&Ident::new(parent, span), name)
                    && !has_arguments(&path.path) =>
            {
                Callee::Associated
            }
            (parent, _) if WRAPPERS.has(parent) && !known_items::hides_std(&Ident::new(parent, span)) => {
                Callee::Twin(twin_path.into_token_stream())
            }
            (parent, _)
                if known_items::is_trait(parent) && !known_items::is_type(&Ident::new(parent, span)) =>
            {
                Callee::Twin(syntax::renamed_last(&twin_path, twin_method).into_token_stream())
            }
            (_, "try_from") if is_number => {
                let target = syntax::parent(&path.path);
                Callee::Twin(code!(span, rt => #rt::functions::try_from::<#target, _>))
            }
            _ if parent.starts_with(char::is_uppercase) || is_number => {
                let parent = Ident::new(&parent, span);
                let is_exact = is_number
                    || self.types.is_parameter(&path.path.segments[0].ident)
                    || (name == "from" && (known_items::is_type(&parent) || parent == "String"))
                    || known_items::has_member(&parent, name);
                if is_exact || has_arguments(&path.path) {
                    let owner = self.types.twin_path(&syntax::parent(&path.path));
                    let twin = quote_spanned!(span=> <#owner>::#member #turbofish);
                    Callee::Twin(match is_number || self.is_on_parameter(&path.path) {
                        true => code!(span, rt => ({ use #rt::parameter_functions::*; #twin })),
                        false => twin,
                    })
                } else {
                    Callee::Associated
                }
            }
            _ if turbofish.is_none() => Callee::Free,
            _ => {
                let callee = syntax::without_arguments(&path.path);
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
        "Ok" => code!(span, rt => #rt::TracedResult::success),
        _ => code!(span, rt => #rt::TracedResult::failure),
    }
}

/// Evaluates `code` where `__Callee` is the type that stands beside an annotated function, or else `fallback`.
fn with_callee(path: &Path, fallback: TokenStream, code: TokenStream) -> TokenStream {
    // A macro of the same name lets the import succeed, so that rustc reports a misspelt name only once.
    let name = path.get_ident().filter(|name| !BUILT_IN_ATTRIBUTES.has(*name)).into_iter();
    code!(syntax::last_name(path).span(), rt => ({
        #(use #rt::nothing as #name;)*
        use #fallback as __Callee;
        { use #path as __Callee; #code }
    }))
}

/// Runs `code` after checking that `__Callee` belongs to this function: one with no attribute that hides a glob import
/// leaves the imported twin in sight. A generic function's type cannot be inferred here, so a variant stands in for it.
fn with_own_twin(path: &Path, code: TokenStream) -> TokenStream {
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

fn free_call(path: &Path, args: &[TokenStream], has_closure: bool) -> TokenStream {
    let span = syntax::last_name(path).span();
    let found = |code| with_callee(path, plain_callee(args.len(), span), with_own_twin(path, code));
    // As the value of a block, a bare function would lose the bounds that give a closure's parameters their types.
    let twin = if has_closure {
        let callee = found(code!(span, rt => #rt::Callee::of(__Callee::__call)));
        quote_spanned!(span=> #callee.function())
    } else {
        found(quote_spanned!(span=> __Callee::__call))
    };
    let call = quote_spanned!(span=> #twin(#(#args),*));
    if args.len() > MOST_ARGUMENTS {
        return call;
    }
    // An annotated function has a variant named `__plain`, which hides the function from the call that never runs.
    let hidden = quote_spanned!(span=> use #path as __plain; { use __Callee::*; __plain });
    let function = with_callee(path, plain_callee(0, span), hidden);
    let mut plain = plain_call(quote_spanned!(span=> __function), args, span);
    let names = argument_names(args.len(), span);
    if let [argument] = &names[..] {
        plain = code!(span, rt => match #rt::unary_twin(&__function, &#argument) {
            ::core::option::Option::Some(__result) => __result,
            ::core::option::Option::None => #plain,
        });
    }
    code!(span, rt => #rt::Value::of(#call).finish(|(#(#names,)* ..)| { let __function = #rt::calling(#function); #plain }))
}

fn associated_call(path: &Path, args: &[TokenStream], may_be_plain: bool) -> TokenStream {
    let name = syntax::last_name(path);
    let span = name.span();
    let twin_path = syntax::renamed_last(path, prefixed);
    let twin_name = syntax::last_name(&twin_path);
    let arity = plain_callee(args.len(), span);
    // The runtime has the choices for `from`, which every twin has under that name.
    let last_choice = (name != "from").then(|| {
        code!(span, rt =>
            trait __Found: Sized { fn #twin_name(self) -> Self { self } }
            impl<F> __Found for #rt::Callee<F> {}
        )
    });
    // The type's own function, if its `impl` is annotated, comes before the trait's constant.
    let callee = code!(span, rt => ({
        trait __Plain { const #twin_name: #rt::Class<Self, #arity> = #rt::Class::NEW; }
        impl<T: ?Sized> __Plain for T {}
        #last_choice
        #rt::Callee::of(#twin_path).#twin_name()
    }));
    if !may_be_plain {
        return code!(span, rt => #rt::Value::of(#callee.twin()(#(#args),*)).unsigned());
    }
    let names = argument_names(args.len(), span);
    let plain = lowered_call(quote_spanned!(span=> __function), args, span);
    let plain = lifted_result(code!(span, rt => #rt::Made::by(__owner, #plain).returned()), span);
    code!(span, rt =>
        #rt::Value::of(#callee.function()(#(#args),*))
            .finish_with(#path, #arity::IGNORE, |__function, __owner, (#(#names,)* ..)| #plain)
    )
}

pub fn argument_names(count: usize, span: Span) -> Vec<Ident> {
    (0..count).map(|position| format_ident!("__argument{position}", span = span)).collect()
}

/// Calls plain code on twins that must be constants.
pub fn plain_call(callee: TokenStream, args: &[TokenStream], span: Span) -> TokenStream {
    lifted_result(lowered_call(callee, args, span), span)
}

fn lowered_call(callee: TokenStream, args: &[TokenStream], span: Span) -> TokenStream {
    // A bare `None` has no type to lower.
    let is_none = |arg: &TokenStream| matches!(arg.clone().into_iter().last(), Some(TokenTree::Ident(last)) if last == "NONE");
    let methods = args.iter().map(|arg| Ident::new(if is_none(arg) { "lower_none" } else { "lower" }, span));
    let names = argument_names(args.len(), span);
    code!(span, rt => #callee(#(#rt::Value::of(#names).#methods()),*))
}

fn lifted_result(result: TokenStream, span: Span) -> TokenStream {
    let result = lifted(result, span);
    code!(span, rt => #rt::Value::of(#rt::Value::of(#result).lift_value()).lift_items())
}

/// Completes the call of a twin that may be one of the [`DEFERRED`] methods.
pub fn settled(call: TokenStream, span: Span) -> TokenStream {
    code!(span, rt => #rt::Value::of(#call).settle())
}

/// Makes a call during which writes are masked as those to a place of this owner.
pub fn writing(owner: TokenStream, call: TokenStream, span: Span) -> TokenStream {
    code!(span, rt => #rt::Writing::to(#owner).done(#call))
}

/// Whether a path that is called names a tuple struct or a variant, and not a function.
pub fn is_constructor(path: &Path) -> bool {
    let name = syntax::last_name(path);
    let is_function = (syntax::is_math_symbol(name) || known_items::is_function(name))
        && !known_items::is_type(name)
        && !syntax::is_variant(path);
    syntax::is_capitalised(name) && !is_function
}
