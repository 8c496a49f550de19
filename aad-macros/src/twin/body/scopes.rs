//! The frames that are open at a point of the source, and the variables that each declares.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, Lifetime, Pat, Receiver, ReceiverKind, Type};

use super::Rewriter;
use super::pattern_forms::{bindings, field_bindings, variable_mutability};
use crate::names::code;
use crate::syntax;

#[derive(Clone, Copy, PartialEq)]
pub enum ScopeKind {
    Function,
    Closure,
    Arm,
    Loop,
    Iteration,
    Block,
}

/// A frame, with the names that generated code has for its parts.
pub struct Scope {
    pub kind: ScopeKind,
    pub span: Span,
    pub owner: Ident,
    /// The variable that collects the values with which paths leave the frame.
    pub join: Ident,
    label: Lifetime,
    /// The label that the user gave it.
    pub name: Option<Ident>,
    is_labelled: bool,
    /// Whether its code may end early, with no path left in it.
    pub is_stopped: bool,
    /// Whether an exit leaves it.
    pub is_target: bool,
    /// Whether an exit passes through it, on the way out of a frame around it.
    pub is_crossed: bool,
    /// Whether rustc may not know the types of its variables yet.
    pub is_untyped: bool,
    first_variable: usize,
}

impl Scope {
    /// The statements, in the block that [`Rewriter::stop`] breaks out of.
    pub fn labelled(&self, statements: TokenStream) -> TokenStream {
        let label = &self.label;
        if self.is_labelled { quote!(#label: { #statements }) } else { quote!({ #statements }) }
    }
}

#[derive(Clone)]
pub struct Variable {
    pub name: Ident,
    /// The position of the scope that declares it.
    pub scope: usize,
    /// A generated variable through which its type can be named, if it is declared `mut`.
    pub probe: Option<Ident>,
    /// Whether it is declared without a value, and so lives in the runtime's `Late` wrapper.
    pub is_late: bool,
    /// Whether it is plainly a `Vec` or an iterator, and no reference to one. Nothing is asked about its type,
    /// which may hold a closure or items that rustc has not settled yet.
    pub is_owned_collection: bool,
    /// Whether it is plainly a new `Vec`, whose items may have no type yet.
    pub is_vector: bool,
    /// Whether it is plainly a shared reference.
    pub is_shared: bool,
    /// Whether rustc may not know its type yet.
    pub is_untyped: bool,
}

impl Rewriter {
    pub fn open(&mut self, kind: ScopeKind, span: Span) -> &mut Scope {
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

    pub fn innermost(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the function's scope is open")
    }

    pub fn close(&mut self) -> Scope {
        let scope = self.scopes.pop().expect("a scope is closed once");
        self.variables.truncate(scope.first_variable);
        scope
    }

    /// Ends the innermost frame's code, because no path is left in it.
    pub fn stop(&mut self) -> TokenStream {
        self.innermost().is_stopped = true;
        self.skip()
    }

    /// Ends the innermost frame's code, because no path passes an arm's test. Later arms still give a value.
    pub fn skip(&mut self) -> TokenStream {
        let scope = self.innermost();
        scope.is_labelled = true;
        let label = &scope.label;
        quote!(break #label)
    }

    /// The innermost function or closure.
    pub fn function_scope(&self) -> usize {
        let is_function = |scope: &Scope| matches!(scope.kind, ScopeKind::Function | ScopeKind::Closure);
        self.scopes.iter().rposition(is_function).expect("the function's scope is open")
    }

    /// Takes the live paths out of the scope at `target`, with a value if its join takes one.
    pub fn leave(&mut self, target: usize, value: Option<TokenStream>, span: Span) -> TokenStream {
        self.scopes[target].is_target = true;
        self.scopes[target + 1..].iter_mut().for_each(|scope| scope.is_crossed = true);
        let scope = &self.scopes[target];
        let given = value.map(|value| add_to_join(scope, value, span));
        let owner = &scope.owner;
        code!(span, rt => #given #rt::leave(#owner);)
    }

    /// Closes a function's or a closure's scope, and gives its statements.
    pub fn close_function(
        &mut self,
        declared: TokenStream,
        value: TokenStream,
        is_unit: bool,
    ) -> TokenStream {
        let scope = self.close();
        let Scope { span, ref owner, ref join, .. } = scope;
        let frame = self.fresh("frame", span);
        let open = Ident::new(if scope.kind == ScopeKind::Closure { "closure" } else { "function" }, span);
        let start =
            code!(span, rt => let #frame = #rt::Frame::#open(); let #owner = #frame.owner(); #declared);
        if !scope.is_target && !scope.is_stopped {
            return quote!(#start #value);
        }
        let statements = scope.labelled(add_to_join(&scope, value, span));
        let missing = if is_unit { quote!(()) } else { code!(span, rt => #rt::no_value()) };
        let value = joined_value(join, statements, missing, span);
        quote!(#start #value)
    }

    pub fn variable(&self, name: &Ident) -> Option<&Variable> {
        self.variables.iter().rev().find(|variable| variable.name == *name)
    }

    /// The variable that an expression is, if it is one.
    pub fn as_variable(&self, expr: &Expr) -> Option<&Variable> {
        self.variable(syntax::as_name(expr)?)
    }

    /// Brings a variable into scope. The result goes after its declaration.
    pub fn declare_name(&mut self, name: &Ident, is_mutable: bool) -> TokenStream {
        let probe = is_mutable.then(|| self.fresh("type", name.span()));
        let code = probe.as_ref().map(|probe| code!(name.span(), rt => let #probe = #rt::Probe::of(&#name);));
        let is_untyped = self.innermost().is_untyped;
        self.variables.push(Variable {
            name: name.clone(),
            scope: self.scopes.len() - 1,
            probe,
            is_late: false,
            is_owned_collection: false,
            is_vector: false,
            is_shared: false,
            is_untyped,
        });
        code.unwrap_or_default()
    }

    /// Brings a pattern's variables into scope.
    pub fn declare(&mut self, pattern: &Pat) -> TokenStream {
        let mut declared = lift_fields(pattern);
        for binding in bindings(pattern) {
            declared.extend(self.declare_name(&binding.ident, variable_mutability(&binding).is_some()));
        }
        declared
    }

    /// The statement that lifts the key, if the pattern may be that of a map's entry. A map's keys are plain.
    pub fn lift_key(pattern: &Pat) -> TokenStream {
        let Pat::Tuple(entry) = pattern else { return TokenStream::new() };
        let keys = entry.elems.first().filter(|_| entry.elems.len() == 2).map(bindings).unwrap_or_default();
        let names = keys.iter().filter(|key| key.mutability.is_none()).map(|key| &key.ident);
        names.map(|name| code!(name.span(), rt => let #name = #rt::Value::of(#name).lift();)).collect()
    }

    pub fn declare_typed(&mut self, pattern: &Pat, ty: Option<&Type>) -> TokenStream {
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

    pub fn declare_receiver(&mut self, receiver: &Receiver) -> TokenStream {
        let name = Ident::new("self", receiver.self_token.span);
        let declared = self.declare_name(&name, receiver.mutability.is_some());
        let variable = self.variables.last_mut().expect("it was just declared");
        variable.is_shared = matches!(receiver.kind, ReceiverKind::Reference(_, _, None));
        declared
    }
}

/// The statements that lift what a pattern took from fields, which are plain if their type has no twin.
pub fn lift_fields(pattern: &Pat) -> TokenStream {
    let lifts = field_bindings(pattern).into_iter().map(|binding| {
        let name = &binding.ident;
        let mutability = variable_mutability(&binding);
        code!(name.span(), rt => let #mutability #name = #rt::Value::of(#name).lift();)
    });
    lifts.collect()
}

/// Adds the value with which the live paths leave a scope.
pub fn add_to_join(scope: &Scope, value: TokenStream, span: Span) -> TokenStream {
    let Scope { join, owner, .. } = scope;
    quote_spanned!(span=> match #join.probe().typed(#value) {
        __value => #join.exit(#join.probe().merger(), #owner, __value),
    })
}

/// The value that `statements` put in `join`, or else `missing`.
///
/// The arm that never runs passes on the type that is expected here, so that each value is coerced to it.
pub fn joined_value(join: &Ident, statements: TokenStream, missing: TokenStream, span: Span) -> TokenStream {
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
