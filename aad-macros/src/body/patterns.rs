//! Patterns. Rust matches the structure, and whatever may differ between paths becomes a mask.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Pat, Path, RangeLimits, Token};

use super::expressions::{constant, lifted, reused};
use super::forms::{Form, borrows_mutably, is_std_variant, kind};
use super::places::Access;
use super::scopes::lift_fields;
use super::{Body, code, syntax};

/// What patterns are matched against. Its tokens can be evaluated any number of times.
pub(super) enum Subject {
    Variable(TokenStream),
    Place(TokenStream),
    /// A tuple that is written out, whose items are matched one by one.
    Tuple(Vec<Subject>),
}

impl ToTokens for Subject {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Variable(code) | Self::Place(code) => code.to_tokens(tokens),
            Self::Tuple(items) => tokens.extend(quote!((#(#items,)*))),
        }
    }
}

/// The code that matches one pattern.
struct Steps {
    /// Whether the pattern's variables are declared, or only its test is wanted.
    binds: bool,
    /// What to do if the structure does not match.
    stop: TokenStream,
    statements: TokenStream,
    masks: Vec<TokenStream>,
    /// Parts that have been given a name, and are still to be matched.
    parts: Vec<(Pat, Ident)>,
}

impl Body {
    /// The subject of these patterns, and the values that must be given a name first.
    pub(super) fn subject(&mut self, expr: &Expr, patterns: &[&Pat]) -> (Subject, Vec<(Ident, TokenStream)>) {
        let span = expr.span();
        match syntax::bare(expr) {
            Expr::Tuple(tuple) if !tuple.elems.is_empty() => {
                let held: Vec<_> =
                    tuple.elems.iter().map(|item| (self.fresh("item", span), self.value(item))).collect();
                (
                    Subject::Tuple(held.iter().map(|(name, _)| Subject::Variable(quote!(#name))).collect()),
                    held,
                )
            }
            place if self.as_variable(place).is_some() => {
                (Subject::Variable(self.place(place, Access::Either)), Vec::new())
            }
            place if syntax::is_simple_place(place) && self.is_read_only(place) => {
                (Subject::Place(self.shared(place)), Vec::new())
            }
            place if syntax::is_simple_place(place) => {
                (Subject::Place(self.place(place, Access::Either)), Vec::new())
            }
            place if syntax::is_place(place) && !matches!(place, Expr::Path(_)) => {
                let name = self.fresh("subject", span);
                let borrowed = match patterns.iter().any(|pattern| borrows_mutably(pattern)) {
                    true => [quote!(&mut), self.place(place, Access::Either)],
                    false => [quote!(&), self.place(place, Access::Shared)],
                };
                (
                    Subject::Place(quote_spanned!(span=> (*#name))),
                    vec![(name, borrowed.into_iter().collect())],
                )
            }
            value => {
                let name = self.fresh("subject", span);
                (Subject::Variable(quote!(#name)), vec![(name, self.value(value))])
            }
        }
    }

    /// The statements that declare a pattern's variables, and the mask of the paths that match it.
    pub(super) fn bind(
        &mut self,
        pattern: &Pat,
        subject: &Subject,
        stop: TokenStream,
    ) -> (TokenStream, TokenStream) {
        let (mut statements, mask) = self.steps(pattern, subject, true, stop);
        statements.extend(lift_fields(pattern));
        for binding in syntax::refutable_bindings(pattern) {
            statements.extend(
                self.declare_name(&binding.ident, binding.mutability.is_some() && binding.by_ref.is_none()),
            );
        }
        (statements, mask)
    }

    /// The mask of the paths that match a pattern.
    pub(super) fn matches(&mut self, pattern: &Pat, subject: &Subject) -> TokenStream {
        let span = pattern.span();
        let label = syn::Lifetime::new(&format!("'{}", self.fresh("test", span)), span);
        let (statements, mask) =
            self.steps(pattern, subject, false, code!(span, rt => break #label #rt::Mask::FALSE));
        quote_spanned!(span=> (#label: { #statements #mask }))
    }

    fn steps(
        &mut self,
        pattern: &Pat,
        subject: &Subject,
        binds: bool,
        stop: TokenStream,
    ) -> (TokenStream, TokenStream) {
        let mut steps =
            Steps { binds, stop, statements: TokenStream::new(), masks: Vec::new(), parts: Vec::new() };
        self.destructure(pattern, subject, &mut steps);
        let masks = steps.masks;
        (steps.statements, code!(pattern.span(), rt => (#rt::Mask::TRUE #(& #masks)*)))
    }

    fn destructure(&mut self, pattern: &Pat, subject: &Subject, steps: &mut Steps) {
        let span = pattern.span();
        let mask = match (pattern, subject) {
            (Pat::Wild(_), _) => return,
            (Pat::Paren(inner), _) => return self.destructure(&inner.pat, subject, steps),
            (Pat::Type(typed), _) => return self.destructure(&typed.pat, subject, steps),
            (Pat::Reference(borrow), _) => {
                return self.destructure(
                    &borrow.pat,
                    &Subject::Place(quote_spanned!(span=> (*#subject))),
                    steps,
                );
            }
            (Pat::Tuple(tuple), Subject::Tuple(items))
                if !tuple.elems.iter().any(|item| matches!(item, Pat::Rest(_))) =>
            {
                return tuple
                    .elems
                    .iter()
                    .zip(items)
                    .for_each(|(part, item)| self.destructure(part, item, steps));
            }
            (Pat::Ident(binding), _) if binding.subpat.is_some() => {
                let mut binding = binding.clone();
                let (_, inner) = binding.subpat.take().expect("it has a subpattern");
                self.destructure(&inner, subject, steps);
                return self.destructure(&Pat::Ident(binding), subject, steps);
            }
            (Pat::Or(either), _) => {
                if steps.binds && !syntax::refutable_bindings(pattern).is_empty() {
                    self.refuse(
                        span,
                        "alternatives that declare variables need a `match`",
                        "write a `match` with this pattern as an arm",
                    );
                }
                let masks: Vec<_> = either.cases.iter().map(|case| self.matches(case, subject)).collect();
                quote_spanned!(span=> (#(#masks)|*))
            }
            _ => match kind(pattern) {
                Form::Compared => self.comparison(pattern, subject),
                Form::Imported => {
                    code!(span, rt => #rt::Value::of(&#subject).unit_variant(|__variant| ::core::matches!(__variant, #pattern)))
                }
                Form::Variant(path) => return self.variant(pattern, path, subject, steps),
                Form::Structure => return self.structure(pattern, subject.to_token_stream(), steps),
            },
        };
        let name = self.fresh("matches", span);
        steps.statements.extend(quote_spanned!(span=> let #name = #mask;));
        steps.masks.push(name.into_token_stream());
    }

    fn comparison(&mut self, pattern: &Pat, subject: &Subject) -> TokenStream {
        let span = pattern.span();
        let value = lifted(quote_spanned!(span=> #subject.aad_value()), span);
        let compared = |op: &str, bound: TokenStream| {
            let op = Ident::new(op, span);
            code!(span, rt => #rt::#op(&#value, &#bound))
        };
        match pattern {
            Pat::Lit(literal) => compared("eq", constant(&literal.lit, None)),
            Pat::Range(range) => {
                let below = if matches!(range.limits, RangeLimits::Closed(_)) { "le" } else { "lt" };
                let ends = [("ge", &range.start), (below, &range.end)];
                let tests =
                    ends.into_iter().filter_map(|(op, end)| Some(compared(op, self.operand(end.as_ref()?))));
                quote_spanned!(span=> (#(#tests)&*))
            }
            named => compared("eq", lifted(named.to_token_stream(), span)),
        }
    }

    /// Picks out the alternative that has the pattern's variant, and matches its fields.
    fn variant(&mut self, pattern: &Pat, path: &Path, subject: &Subject, steps: &mut Steps) {
        let span = syntax::last_name(path).span();
        let bindings = if steps.binds { syntax::refutable_bindings(pattern) } else { Vec::new() };
        let (mask, name, path) =
            (self.fresh("matches", span), self.fresh("variant", span), self.constructor(path));
        let (handle, alternative) = match subject {
            _ if steps.binds && borrows_mutably(pattern) => {
                (quote_spanned!(span=> &mut #subject), quote_spanned!(span=> *#name))
            }
            Subject::Variable(variable)
                if !bindings.is_empty() && bindings.iter().all(|binding| binding.by_ref.is_none()) =>
            {
                (reused(variable, span), quote!(#name))
            }
            _ => (quote_spanned!(span=> &#subject), quote_spanned!(span=> *#name)),
        };
        steps.statements.extend(code!(span, rt =>
            let (#mask, #name) = #rt::Value::of(#handle).variant(|__twin| ::core::matches!(__twin, #path { .. }));
        ));
        steps.masks.push(mask.into_token_stream());
        self.structure(pattern, alternative, steps);
    }

    fn structure(&mut self, pattern: &Pat, subject: TokenStream, steps: &mut Steps) {
        let (native, stop) = (self.fields(pattern, steps), &steps.stop);
        steps.statements.extend(quote_spanned!(pattern.span()=> let (#native) = #subject else { #stop };));
        for (part, name) in std::mem::take(&mut steps.parts) {
            self.destructure(&part, &Subject::Variable(name.into_token_stream()), steps);
        }
    }

    /// A pattern within another: as Rust's own, or as a name whose value is matched afterwards.
    fn part(&mut self, pattern: &Pat, steps: &mut Steps) -> TokenStream {
        let is_guarded = matches!(pattern, Pat::Ident(binding)
            if binding.subpat.as_ref().is_some_and(|(_, inner)| !matches!(**inner, Pat::Rest(_))));
        if matches!(kind(pattern), Form::Structure) && !matches!(pattern, Pat::Or(_)) && !is_guarded {
            return self.fields(pattern, steps);
        }
        if borrows_mutably(pattern) {
            self.refuse(
                pattern.span(),
                "`ref mut` cannot be used this deep in a pattern",
                "match on `&mut value`, without `ref mut`",
            );
        }
        let name = self.fresh("part", pattern.span());
        steps.parts.push((pattern.clone(), name.clone()));
        name.into_token_stream()
    }

    fn parts(&mut self, patterns: &Punctuated<Pat, Token![,]>, steps: &mut Steps) -> Vec<TokenStream> {
        patterns.iter().map(|pattern| self.part(pattern, steps)).collect()
    }

    /// The twin of a pattern's outermost structure.
    fn fields(&mut self, pattern: &Pat, steps: &mut Steps) -> TokenStream {
        let span = pattern.span();
        match pattern {
            Pat::Ident(binding) if binding.ident == "None" => self.option(None, steps, span),
            Pat::Path(path) if syntax::last_name(&path.path) == "None" => self.option(None, steps, span),
            Pat::Path(path) => {
                let path = self.constructor(&path.path);
                quote_spanned!(span=> #path {})
            }
            Pat::Ident(binding) if !steps.binds => {
                if binding.subpat.is_some() {
                    quote!(..)
                } else {
                    quote!(_)
                }
            }
            Pat::Paren(inner) => self.part(&inner.pat, steps),
            Pat::Type(typed) => {
                let (inner, ty) = (self.part(&typed.pat, steps), self.types.twin(&typed.ty));
                quote_spanned!(span=> #inner: #ty)
            }
            Pat::Reference(borrow) => {
                let (mutability, inner) = (borrow.mutability, self.part(&borrow.pat, steps));
                quote_spanned!(span=> &#mutability (#inner))
            }
            Pat::Tuple(tuple) => {
                let parts = self.parts(&tuple.elems, steps);
                quote_spanned!(span=> (#(#parts,)*))
            }
            Pat::Slice(slice) => {
                let parts = self.parts(&slice.elems, steps);
                quote_spanned!(span=> [#(#parts),*])
            }
            Pat::Struct(record) => {
                let (path, rest) = (self.constructor(&record.path), &record.rest);
                let members = record.fields.iter().map(|field| &field.member);
                let parts: Vec<_> = record.fields.iter().map(|field| self.part(&field.pat, steps)).collect();
                quote_spanned!(span=> #path { #(#members: #parts,)* #rest })
            }
            Pat::TupleStruct(record) => self.positional(&record.path, &record.elems, steps),
            Pat::Macro(_) => {
                self.refuse(span, "a macro cannot be a pattern in a payoff", "write the pattern out")
            }
            _ => pattern.to_token_stream(),
        }
    }

    fn positional(
        &mut self,
        path: &Path,
        patterns: &Punctuated<Pat, Token![,]>,
        steps: &mut Steps,
    ) -> TokenStream {
        let (name, span) = (syntax::last_name(path), path.span());
        if is_std_variant(path) {
            let option = self.option(patterns.first(), steps, span);
            let side = Ident::new(&name.to_string().to_lowercase(), span);
            return if name == "Some" {
                option
            } else {
                code!(span, rt => #rt::Outcome { #side: #option, .. })
            };
        }
        let (twin, parts) = (self.constructor(path), self.parts(patterns, steps));
        if syntax::is_variant(path) {
            return quote_spanned!(span=> #twin(#(#parts),*));
        }
        // A tuple struct is reached through an alias, which only braces can follow.
        let known =
            patterns.iter().position(|pattern| matches!(pattern, Pat::Rest(_))).unwrap_or(parts.len());
        if known + 1 < parts.len() {
            self.refuse(
                span,
                "`..` must come last in this pattern",
                "write `_` for each field that it stands for",
            );
        }
        let (members, parts) = ((0..known).map(syn::Index::from), &parts[..known]);
        quote_spanned!(span=> #twin { #(#members: #parts,)* .. })
    }

    /// The twin of `Some(inner)`, or of `None`.
    fn option(&mut self, inner: Option<&Pat>, steps: &mut Steps, span: Span) -> TokenStream {
        let some = self.fresh("some", span);
        let negation = inner.is_none().then(|| quote_spanned!(span=> !));
        steps.masks.push(quote_spanned!(span=> #negation #some.aad_value()));
        let value = inner.map(|inner| self.part(inner, steps)).into_iter();
        code!(span, rt => #rt::Opt { some: #some, #(value: ::core::option::Option::Some(#value),)* .. })
    }

    /// The twin of a pattern that cannot fail. Every name in it is a variable.
    pub(super) fn irrefutable(&mut self, pattern: &Pat) -> TokenStream {
        struct Twins<'a>(&'a mut Body);
        impl VisitMut for Twins<'_> {
            fn visit_pat_mut(&mut self, pattern: &mut Pat) {
                visit_mut::visit_pat_mut(self, pattern);
                if matches!(pattern, Pat::Struct(_) | Pat::TupleStruct(_)) {
                    let mut shallow = pattern.clone();
                    match &mut shallow {
                        Pat::Struct(record) => {
                            record.fields.iter_mut().for_each(|field| seal(&mut field.pat))
                        }
                        Pat::TupleStruct(record) => record.elems.iter_mut().for_each(seal),
                        _ => {}
                    }
                    let none = TokenStream::new;
                    let mut steps = Steps {
                        binds: true,
                        stop: none(),
                        statements: none(),
                        masks: Vec::new(),
                        parts: Vec::new(),
                    };
                    *pattern = Pat::Verbatim(self.0.fields(&shallow, &mut steps));
                }
            }

            fn visit_type_mut(&mut self, ty: &mut syn::Type) {
                *ty = self.0.types.twin(ty);
            }

            fn visit_path_mut(&mut self, _: &mut Path) {}
        }
        fn seal(pattern: &mut Pat) {
            if !matches!(pattern, Pat::Rest(_)) {
                *pattern = Pat::Verbatim(pattern.to_token_stream());
            }
        }
        let mut twin = pattern.clone();
        Twins(self).visit_pat_mut(&mut twin);
        twin.into_token_stream()
    }
}
