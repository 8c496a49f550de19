//! The frames that are open at a point of the source, and the variables that each declares.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, Lifetime, Pat, Receiver, ReceiverKind, Type};

use super::{Body, code, syntax};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Function,
    Closure,
    Arm,
    Loop,
    Iteration,
    Block,
}

/// A frame, with the names that generated code has for its parts.
pub(super) struct Scope {
    pub kind: Kind,
    pub span: Span,
    pub owner: Ident,
    /// Gathers the values with which paths leave.
    pub join: Ident,
    label: Lifetime,
    /// The label that the user gave it.
    pub name: Option<Ident>,
    is_labelled: bool,
    /// Whether its code may end early, with no path left in it.
    pub is_stopped: bool,
    /// Whether an exit leaves it.
    pub is_target: bool,
    /// Whether an exit leaves a frame around it.
    pub is_crossed: bool,
    /// Whether rustc may not know the types of its variables yet.
    pub is_untyped: bool,
    first_variable: usize,
}

impl Scope {
    /// The statements, in the block that [`Body::stop`] breaks out of.
    pub fn labelled(&self, statements: TokenStream) -> TokenStream {
        let label = &self.label;
        if self.is_labelled { quote!(#label: { #statements }) } else { quote!({ #statements }) }
    }
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: Ident,
    /// The position of the scope that declares it.
    pub scope: usize,
    /// Stands for its type, if it is declared `mut`.
    pub probe: Option<Ident>,
    /// Whether it is declared without a value.
    pub is_late: bool,
    /// Whether it is plainly a `Vec` or an iterator, and no reference to one. Nothing is asked about its type,
    /// which may hold a closure or items that rustc has not settled yet.
    pub is_own: bool,
    pub is_vector: bool,
    /// Whether it is plainly a shared reference.
    pub is_shared: bool,
    /// Whether rustc may not know its type yet.
    pub is_untyped: bool,
}

impl Body {
    pub(super) fn open(&mut self, kind: Kind, span: Span) -> &mut Scope {
        let scope = Scope {
            kind,
            span,
            owner: self.fresh("owner", span),
            join: self.fresh("join", span),
            label: Lifetime::new(&format!("'{}", self.fresh("frame", span)), span),
            name: None,
            is_labelled: false,
            is_stopped: false,
            is_target: false,
            is_crossed: false,
            is_untyped: self.scopes.last().is_some_and(|outer| outer.is_untyped),
            first_variable: self.variables.len(),
        };
        self.scopes.push(scope);
        self.innermost()
    }

    pub(super) fn innermost(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the function's scope is open")
    }

    pub(super) fn close(&mut self) -> Scope {
        let scope = self.scopes.pop().expect("a scope is closed once");
        self.variables.truncate(scope.first_variable);
        scope
    }

    /// Ends the innermost frame's code, because no path is left in it.
    pub(super) fn stop(&mut self) -> TokenStream {
        self.innermost().is_stopped = true;
        self.skip()
    }

    /// Ends the innermost frame's code, because no path passes an arm's test.
    pub(super) fn skip(&mut self) -> TokenStream {
        let scope = self.innermost();
        scope.is_labelled = true;
        let label = &scope.label;
        quote!(break #label)
    }

    /// The innermost function or closure.
    pub(super) fn function_scope(&self) -> usize {
        let is_function = |scope: &Scope| matches!(scope.kind, Kind::Function | Kind::Closure);
        self.scopes.iter().rposition(is_function).expect("the function's scope is open")
    }

    /// Takes the live paths out of the scope at `target`, with a value if it gathers one.
    pub(super) fn leave(&mut self, target: usize, value: Option<TokenStream>, span: Span) -> TokenStream {
        self.scopes[target].is_target = true;
        self.scopes[target + 1..].iter_mut().for_each(|scope| scope.is_crossed = true);
        let scope = &self.scopes[target];
        let (given, owner) = (value.map(|value| give(scope, value, span)), &scope.owner);
        code!(span, rt => #given #rt::leave(#owner);)
    }

    /// Closes a function's or a closure's scope, and gives its statements.
    pub(super) fn close_function(
        &mut self,
        declared: TokenStream,
        value: TokenStream,
        is_unit: bool,
    ) -> TokenStream {
        let scope = self.close();
        let (span, owner, join) = (scope.span, &scope.owner, &scope.join);
        let frame = self.fresh("frame", span);
        let open = Ident::new(if scope.kind == Kind::Closure { "closure" } else { "function" }, span);
        let start =
            code!(span, rt => let #frame = #rt::Frame::#open(); let #owner = #frame.owner(); #declared);
        if !scope.is_target && !scope.is_stopped {
            return quote!(#start #value);
        }
        let statements = scope.labelled(give(&scope, value, span));
        let missing = if is_unit { quote!(()) } else { code!(span, rt => #rt::no_value()) };
        let gathered = gathered(join, statements, missing, span);
        quote!(#start #gathered)
    }

    pub(super) fn variable(&self, name: &Ident) -> Option<&Variable> {
        self.variables.iter().rev().find(|variable| variable.name == *name)
    }

    /// The variable that an expression is, if it is one.
    pub(super) fn as_variable(&self, expr: &Expr) -> Option<&Variable> {
        self.variable(syntax::as_name(expr)?)
    }

    /// Brings a variable into scope. The result goes after its declaration.
    pub(super) fn declare_name(&mut self, name: &Ident, is_mutable: bool) -> TokenStream {
        let probe = is_mutable.then(|| self.fresh("type", name.span()));
        let code = probe.as_ref().map(|probe| code!(name.span(), rt => let #probe = #rt::Probe::of(&#name);));
        let is_untyped = self.innermost().is_untyped;
        self.variables.push(Variable {
            name: name.clone(),
            scope: self.scopes.len() - 1,
            probe,
            is_late: false,
            is_own: false,
            is_vector: false,
            is_shared: false,
            is_untyped,
        });
        code.unwrap_or_default()
    }

    /// Brings a pattern's variables into scope.
    pub(super) fn declare(&mut self, pattern: &Pat) -> TokenStream {
        let bindings = syntax::bindings(pattern);
        let is_mutable = |binding: &syn::PatIdent| binding.mutability.is_some() && binding.by_ref.is_none();
        let mut declared = lift_fields(pattern);
        declared
            .extend(bindings.iter().map(|binding| self.declare_name(&binding.ident, is_mutable(binding))));
        declared
    }

    /// The statement that lifts the key, if the pattern may be that of a map's entry. A map's keys are plain.
    pub(super) fn lift_key(pattern: &Pat) -> TokenStream {
        let Pat::Tuple(entry) = pattern else { return TokenStream::new() };
        let bindings =
            entry.elems.first().filter(|_| entry.elems.len() == 2).map(syntax::bindings).unwrap_or_default();
        let names =
            bindings.iter().filter(|binding| binding.mutability.is_none()).map(|binding| &binding.ident);
        names.map(|name| code!(name.span(), rt => let #name = #rt::Value::of(#name).lift();)).collect()
    }

    pub(super) fn declare_typed(&mut self, pattern: &Pat, ty: Option<&Type>) -> TokenStream {
        if let Pat::Type(typed) = pattern {
            return self.declare_typed(&typed.pat, Some(&typed.ty));
        }
        let first = self.variables.len();
        let declared = self.declare(pattern);
        if let (Pat::Ident(_), Some(Type::Reference(reference)), [variable]) =
            (pattern, ty, &mut self.variables[first..])
        {
            variable.is_shared = reference.mutability.is_none();
        }
        declared
    }

    pub(super) fn declare_receiver(&mut self, receiver: &Receiver) -> TokenStream {
        let name = Ident::new("self", receiver.self_token.span);
        let declared = self.declare_name(&name, receiver.mutability.is_some());
        let variable = self.variables.last_mut().expect("it was just declared");
        variable.is_shared = matches!(receiver.kind, ReceiverKind::Reference(_, _, None));
        declared
    }
}

/// The statements that lift what a pattern took from fields, which are plain if their type has no twin.
pub(super) fn lift_fields(pattern: &Pat) -> TokenStream {
    let lifts = syntax::field_bindings(pattern).into_iter().map(|binding| {
        let (name, mutability) = (&binding.ident, binding.mutability.filter(|_| binding.by_ref.is_none()));
        code!(name.span(), rt => let #mutability #name = #rt::Value::of(#name).lift();)
    });
    lifts.collect()
}

/// Adds the value with which the live paths leave a scope.
pub(super) fn give(scope: &Scope, value: TokenStream, span: Span) -> TokenStream {
    let (join, owner) = (&scope.join, &scope.owner);
    quote_spanned!(span=> match #join.probe().typed(#value) {
        __value => #join.exit(#join.probe().merger(), #owner, __value),
    })
}

/// The value that `statements` put in `join`, or else `missing`.
///
/// The arm that never runs passes on the type that is expected here, so that each value is coerced to it.
pub(super) fn gathered(
    join: &Ident,
    statements: TokenStream,
    missing: TokenStream,
    span: Span,
) -> TokenStream {
    code!(span, rt => ({
        let mut #join = #rt::Join::default();
        if false {
            #join.probe().expected()
        } else {
            #statements
            match #join.probe().merger().finish(#join) {
                ::core::option::Option::Some(__value) => __value,
                ::core::option::Option::None => #missing,
            }
        }
    }))
}
