//! Blocks, `let`s and closures.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Block, Expr, ExprClosure, Local, Pat, ReturnType, Stmt, Type};

use super::pattern_forms::{alternatives, refutable_bindings, variable_mutability};
use super::places::Access;
use super::scopes::ScopeKind;
use super::{Rewriter, options, unshared};
use crate::names::code;
use crate::syntax::{self, ADAPTING, attributes_named, cfg_attributes, leading_attributes, untyped};
use crate::twin::nested_items::with_differentiable;

impl Rewriter {
    pub fn block(&mut self, block: &Block) -> TokenStream {
        let outer = self.variables.len();
        let mut statements = TokenStream::new();
        for (position, statement) in block.stmts.iter().enumerate() {
            let is_last = position + 1 == block.stmts.len();
            let code = match statement {
                Stmt::Item(item) => {
                    with_differentiable(item.clone(), false).to_tokens(&mut statements);
                    continue;
                }
                Stmt::Expr(expr, None) if is_last => self.value(expr),
                Stmt::Macro(call) if is_last && call.semi_token.is_none() => self.macro_call(&call.mac),
                Stmt::Local(local) => self.local(local).into_iter().chain(quote!(;)).collect(),
                Stmt::Expr(expr, _) => {
                    let attributes = leading_attributes(expr);
                    if !matches!(expr, Expr::If(_) | Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_)) {
                        self.refuse_options(&attributes);
                    }
                    discarded(&attributes, &self.value(expr))
                }
                Stmt::Macro(call) => discarded(&call.attrs, &self.macro_call(&call.mac)),
            };
            statements.extend([mark_line(statement), code]);
        }
        self.variables.truncate(outer);
        quote_spanned!(block.brace_token.span.join()=> ({ #statements }))
    }

    fn refuse_options(&mut self, attributes: &[Attribute]) {
        if let Some(option) = attributes_named(attributes, "aad").next() {
            self.refuse(option.path().span(), "this attribute has no meaning here", options::USAGE);
        }
    }

    fn local(&mut self, local: &Local) -> TokenStream {
        let span = local.let_token.span;
        let Some(init) = &local.init else { return self.let_without_value(&local.pat, None, span) };
        // Options on a `let` are for its value.
        let mut value = (*init.expr).clone();
        match options::attributes_mut(&mut value) {
            Some(attributes) => attributes.extend(local.attrs.iter().cloned()),
            None => self.refuse_options(&local.attrs),
        }
        if alternatives(untyped(&local.pat)).len() > 1 {
            return self.local(&as_match(local, init));
        }
        if let Some((_, otherwise)) = &init.diverge {
            return self.let_else(&local.pat, &value, otherwise, span);
        }
        let is_name = matches!(untyped(&local.pat), Pat::Ident(name) if name.by_ref.is_none());
        let code = match syntax::bare(&value) {
            Expr::Closure(closure) => self.closure(closure, true),
            // A pattern may borrow from a place, or copy parts of it.
            place if !is_name && syntax::is_simple_place(place) && self.as_variable(place).is_none() => {
                self.place(place, Access::MaybeMutable)
            }
            _ => self.initialiser(&local.pat, &value),
        };
        let cfg = cfg_attributes(&local.attrs);
        let pattern = self.irrefutable(&local.pat);
        let declared = self.declare_typed(&local.pat, None);
        self.note_initialiser(&local.pat, &value);
        let cfg_again = (!declared.is_empty()).then_some(&cfg);
        quote_spanned!(span=> #cfg let #pattern = #code; #cfg_again #declared)
    }

    /// Notes what a value's syntax shows about the variables that were just declared with it.
    fn note_initialiser(&mut self, pattern: &Pat, value: &Expr) {
        let name = match (untyped(pattern), syntax::bare(value)) {
            (Pat::Tuple(names), Expr::Tuple(values)) if names.elems.len() == values.elems.len() => {
                let pairs = names.elems.iter().zip(&values.elems);
                return pairs.for_each(|(name, value)| self.note_initialiser(name, value));
            }
            (Pat::Ident(name), _) if name.by_ref.is_none() => &name.ident,
            _ => return,
        };
        if let Some(variable) = self.variables.iter_mut().rfind(|variable| variable.name == *name) {
            variable.is_owned_collection = makes_owned_collection(value) && !is_reference(pattern);
            variable.is_vector = makes_vector(value);
            variable.is_shared |= matches!(value, Expr::Reference(borrow) if borrow.mutability.is_none());
            variable.is_untyped |= !matches!(pattern, Pat::Type(_)) && takes_any_type(value);
        }
    }

    fn let_without_value(&mut self, pattern: &Pat, ty: Option<&Type>, span: Span) -> TokenStream {
        match (pattern, ty) {
            (Pat::Type(typed), _) => self.let_without_value(&typed.pat, Some(&typed.ty), span),
            (Pat::Tuple(tuple), _) => {
                let part = |k| if let Some(Type::Tuple(ty)) = ty { ty.elems.iter().nth(k) } else { None };
                let patterns = tuple.elems.iter().enumerate();
                patterns.map(|(k, pattern)| self.let_without_value(pattern, part(k), span)).collect()
            }
            (Pat::Ident(binding), _) => {
                let name = &binding.ident;
                let ty = ty.map_or(quote!(_), |ty| self.types.twin(ty).into_token_stream());
                self.declare_name(name, false);
                self.variables.last_mut().expect("it was just declared").is_late = true;
                code!(span, rt => let mut #name = #rt::Late::<#ty>::default();)
            }
            _ => {
                let help = "declare each variable with a `let` of its own";
                self.refuse(span, "this pattern needs a value", help)
            }
        }
    }

    /// Rewrites a closure. One that `is_stored` in a variable has no callee to give its parameters their types.
    pub fn closure(&mut self, closure: &ExprClosure, is_stored: bool) -> TokenStream {
        let span = closure.inputs_begin.span;
        if let Some(keyword) = closure.asyncness {
            return self.refuse_async(keyword.span);
        }
        let lacks_types = is_stored && closure.inputs.iter().any(|input| !matches!(input, Pat::Type(_)));
        self.open(ScopeKind::Closure, span).is_untyped |= lacks_types;
        let (inputs, bindings): (Vec<_>, Vec<_>) =
            closure.inputs.iter().map(|input| self.closure_parameter(input)).unzip();
        let mut declared: TokenStream = bindings.into_iter().collect();
        declared.extend(closure.inputs.last().filter(|_| !is_stored).map(Self::lift_key));
        declared.extend(closure.inputs.iter().map(|input| self.declare_typed(input, None)));
        let value = self.value(&closure.body);
        let statements = self.close_function(declared, value, false);
        let output = match &closure.output {
            ReturnType::Type(arrow, ty) => ReturnType::Type(*arrow, Box::new(self.types.twin(ty))),
            ReturnType::Default => ReturnType::Default,
        };
        let ExprClosure { lifetimes, capture, .. } = closure;
        quote_spanned!(span=> (#lifetimes #capture |#(#inputs),*| #output { #statements }))
    }

    /// A parameter that only names its argument, and the statement that then binds the user's pattern to a copy.
    fn closure_parameter(&mut self, input: &Pat) -> (TokenStream, TokenStream) {
        let span = input.span();
        let argument = self.fresh("argument", span);
        let pattern = self.irrefutable(untyped(input));
        let ty =
            if let Pat::Type(typed) = input { Some(self.types.twin(&typed.ty)) } else { None }.into_iter();
        let value = unshared(&argument);
        (quote!(#argument #(: #ty)*), quote_spanned!(span=> let #pattern = #value;))
    }
}

/// A statement that evaluates `value`, under the `cfg` attributes among these.
fn discarded(attributes: &[Attribute], value: &TokenStream) -> TokenStream {
    let cfg = cfg_attributes(attributes);
    quote!(#cfg { #value; };)
}

/// Makes this code's first line the current one, so that no refusal in it can name a line that came before.
pub fn mark_line(code: &impl ToTokens) -> TokenStream {
    let span = code.to_token_stream().into_iter().next().map_or_else(Span::call_site, |first| first.span());
    code!(span, rt => #rt::here();)
}

/// A `let` whose pattern has alternatives, as a `let` of a `match`.
fn as_match(local: &Local, init: &syn::LocalInit) -> Local {
    let pattern = untyped(&local.pat);
    let value = &init.expr;
    let bindings = refutable_bindings(&local.pat);
    let names: Vec<_> = bindings.iter().map(|binding| &binding.ident).collect();
    let marks = bindings.iter().map(variable_mutability);
    let otherwise = init.diverge.iter().map(|(_, otherwise)| otherwise);
    let statement = syn::parse_quote_spanned! {local.let_token.span=>
        let (#(#marks #names,)*) = match #value { #pattern => (#(#names,)*), #(_ => #otherwise)* };
    };
    let Stmt::Local(local) = statement else { unreachable!("it starts with `let`") };
    local
}

fn is_reference(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Type(typed) if matches!(*typed.ty, Type::Reference(_)))
}

fn makes_vector(value: &Expr) -> bool {
    match syntax::bare(value) {
        Expr::Macro(call) => syntax::last_name(&call.mac.path) == "vec",
        Expr::Call(call) => matches!(&*call.func, Expr::Path(callee)
            if syntax::parent_name(&callee.path).is_some_and(|ty| ty == "Vec")
                && ["new", "with_capacity"].iter().any(|name| syntax::last_name(&callee.path) == name)),
        _ => false,
    }
}

fn makes_owned_collection(value: &Expr) -> bool {
    match syntax::bare(value) {
        Expr::Macro(call) => syntax::last_name(&call.mac.path) == "vec",
        Expr::MethodCall(call) => ADAPTING.has(&call.method),
        Expr::Call(call) => matches!(&*call.func, Expr::Path(callee)
            if syntax::parent_name(&callee.path).is_some_and(|ty| ty == "Vec" || ty == "VecDeque")
                || ADAPTING.has(syntax::last_name(&callee.path))),
        _ => false,
    }
}

/// Whether the value's type comes from its later uses.
fn takes_any_type(value: &Expr) -> bool {
    match syntax::bare(value) {
        Expr::MethodCall(call) => {
            call.turbofish.is_none()
                && ["sum", "product", "collect", "into"].iter().any(|name| call.method == name)
        }
        Expr::Call(call) => {
            matches!(&*call.func, Expr::Path(callee) if syntax::parent_name(&callee.path).is_some_and(|ty| ty == "Default"))
        }
        _ => false,
    }
}
