//! Patterns. Rust matches the structure, and whatever may differ between paths becomes a mask.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Pat, Path, RangeLimits, Token};

use super::Rewriter;
use super::expressions::{lifted, literal_twin, reused};
use super::pattern_forms::{
    Form, borrows_mutably, form_of, is_std_variant, refutable_bindings, variable_mutability,
};
use super::places::Access;
use super::scopes::lift_fields;
use crate::names::code;
use crate::syntax;

/// What patterns are matched against. Its tokens can be evaluated any number of times.
pub enum Scrutinee {
    Variable(TokenStream),
    Place(TokenStream),
    /// A tuple that is written out, whose items are matched one by one.
    Tuple(Vec<Scrutinee>),
}

impl ToTokens for Scrutinee {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Variable(code) | Self::Place(code) => code.to_tokens(tokens),
            Self::Tuple(items) => tokens.extend(quote!((#(#items,)*))),
        }
    }
}

impl Scrutinee {
    /// A copy for a pattern to take apart, if that would move what a later pattern looks at.
    ///
    /// In plain Rust only the arm that is taken moves anything. Here every arm runs.
    pub fn copy_for(&self, pattern: &Pat, later: &[&Pat]) -> Option<Self> {
        let (Self::Variable(variable), Pat::TupleStruct(record)) = (self, pattern) else { return None };
        let bindings = refutable_bindings(pattern);
        let moves =
            !bindings.is_empty() || record.elems.iter().any(|part| !matches!(form_of(part), Form::Structure));
        let is_needed = later.iter().any(|other| syntax::mentions(other, syntax::last_name(&record.path)));
        // The copy of a `Result` for its `Ok` would need an error that can be cloned, and anyhow's cannot.
        let may_be_copy = is_std_variant(&record.path)
            && syntax::last_name(&record.path) != "Ok"
            && bindings.iter().all(|binding| binding.by_ref.is_none());
        (moves && is_needed && may_be_copy).then(|| Self::Variable(reused(variable, pattern.span())))
    }
}

/// The code that matches one pattern, while it is being built.
#[derive(Default)]
struct Matcher {
    /// Whether the pattern's variables are declared, or only its test is wanted.
    binds: bool,
    /// What to do if the structure does not match.
    stop: TokenStream,
    statements: TokenStream,
    masks: Vec<TokenStream>,
    /// Parts that have been given a name, and are still to be matched.
    parts: Vec<(Pat, Ident)>,
}

/// The statements that match a pattern, and the mask of the paths that it fits.
type Matched = (TokenStream, TokenStream);

impl Rewriter {
    /// The scrutinee of these patterns, and the values that must be given a name first.
    pub fn scrutinee(&mut self, expr: &Expr, patterns: &[&Pat]) -> (Scrutinee, Vec<(Ident, TokenStream)>) {
        let span = expr.span();
        match syntax::bare(expr) {
            Expr::Tuple(tuple) if !tuple.elems.is_empty() => {
                let held: Vec<_> =
                    tuple.elems.iter().map(|item| (self.fresh("item", span), self.value(item))).collect();
                let items = held.iter().map(|(name, _)| Scrutinee::Variable(quote!(#name)));
                (Scrutinee::Tuple(items.collect()), held)
            }
            place if self.as_variable(place).is_some() => {
                (Scrutinee::Variable(self.place(place, Access::MaybeMutable)), Vec::new())
            }
            place if syntax::is_simple_place(place) && self.is_read_only(place) => {
                (Scrutinee::Place(self.shared(place)), Vec::new())
            }
            place if syntax::is_simple_place(place) => {
                (Scrutinee::Place(self.place(place, Access::MaybeMutable)), Vec::new())
            }
            place if syntax::is_place(place) && !matches!(place, Expr::Path(_)) => {
                let name = self.fresh("subject", span);
                let is_mutable = patterns.iter().any(|pattern| borrows_mutably(pattern));
                let place = self.place(place, if is_mutable { Access::MaybeMutable } else { Access::Shared });
                let borrowed = if is_mutable { quote!(&mut #place) } else { quote!(&#place) };
                (Scrutinee::Place(quote_spanned!(span=> (*#name))), vec![(name, borrowed)])
            }
            value => {
                let name = self.fresh("subject", span);
                (Scrutinee::Variable(quote!(#name)), vec![(name, self.value(value))])
            }
        }
    }

    /// Matches a pattern and declares its variables. `stop` runs if the structure does not match.
    pub fn bind(&mut self, pattern: &Pat, scrutinee: &Scrutinee, stop: TokenStream) -> Matched {
        let matcher = Matcher { binds: true, stop, ..Matcher::default() };
        let (mut statements, mask) = self.run_matcher(pattern, scrutinee, matcher);
        statements.extend(lift_fields(pattern));
        for binding in refutable_bindings(pattern) {
            statements.extend(self.declare_name(&binding.ident, variable_mutability(&binding).is_some()));
        }
        (statements, mask)
    }

    /// The mask of the paths that match a pattern.
    pub fn matches(&mut self, pattern: &Pat, scrutinee: &Scrutinee) -> TokenStream {
        let span = pattern.span();
        let label = syn::Lifetime::new(&format!("'{}", self.fresh("test", span)), span);
        let stop = code!(span, rt => break #label #rt::Mask::FALSE);
        let (statements, mask) = self.run_matcher(pattern, scrutinee, Matcher { stop, ..Matcher::default() });
        quote_spanned!(span=> (#label: { #statements #mask }))
    }

    fn run_matcher(&mut self, pattern: &Pat, scrutinee: &Scrutinee, mut matcher: Matcher) -> Matched {
        self.destructure(pattern, scrutinee, &mut matcher);
        let masks = matcher.masks;
        (matcher.statements, code!(pattern.span(), rt => (#rt::Mask::TRUE #(& #masks)*)))
    }

    fn destructure(&mut self, pattern: &Pat, scrutinee: &Scrutinee, matcher: &mut Matcher) {
        let span = pattern.span();
        let mask = match (pattern, scrutinee) {
            (Pat::Wild(_), _) => return,
            (Pat::Paren(inner), _) => return self.destructure(&inner.pat, scrutinee, matcher),
            (Pat::Type(typed), _) => return self.destructure(&typed.pat, scrutinee, matcher),
            (Pat::Reference(borrow), _) => {
                let referent = Scrutinee::Place(quote_spanned!(span=> (*#scrutinee)));
                return self.destructure(&borrow.pat, &referent, matcher);
            }
            (Pat::Tuple(tuple), Scrutinee::Tuple(items))
                if !tuple.elems.iter().any(|item| matches!(item, Pat::Rest(_))) =>
            {
                let pairs = tuple.elems.iter().zip(items);
                return pairs.for_each(|(part, item)| self.destructure(part, item, matcher));
            }
            (Pat::Ident(binding), _) if binding.subpat.is_some() => {
                let mut binding = binding.clone();
                let (_, inner) = binding.subpat.take().expect("it has a subpattern");
                self.destructure(&inner, scrutinee, matcher);
                return self.destructure(&Pat::Ident(binding), scrutinee, matcher);
            }
            (Pat::Or(either), _) => {
                if matcher.binds && !refutable_bindings(pattern).is_empty() {
                    let help = "write a `match` with this pattern as an arm";
                    self.refuse(span, "alternatives that declare variables need a `match`", help);
                }
                let masks: Vec<_> = either.cases.iter().map(|case| self.matches(case, scrutinee)).collect();
                quote_spanned!(span=> (#(#masks)|*))
            }
            _ => match form_of(pattern) {
                Form::Compared => self.comparison(pattern, scrutinee),
                Form::ImportedVariant => {
                    code!(span, rt => #rt::Value::of(&#scrutinee).unit_variant(|__variant| ::core::matches!(__variant, #pattern)))
                }
                Form::VariantOrConstant(path) if self.has_plain_path(path) => {
                    let value = lifted(quote_spanned!(span=> &#scrutinee), span);
                    let path = self.types.with_plain_self(path);
                    code!(span, rt => #rt::Value::of(#path).matched_by(#value, |__named| ::core::matches!(*__named, #path)))
                }
                Form::Variant(path) | Form::VariantOrConstant(path) => {
                    return self.variant(pattern, path, scrutinee, matcher);
                }
                Form::Structure => return self.structure(pattern, scrutinee.to_token_stream(), matcher),
            },
        };
        let name = self.fresh("matches", span);
        matcher.statements.extend(quote_spanned!(span=> let #name = #mask;));
        matcher.masks.push(name.into_token_stream());
    }

    /// Whether the plain value of a variant or a constant can be named, with a type that rustc need not infer.
    fn has_plain_path(&self, path: &Path) -> bool {
        let plain = self.types.with_plain_self(path);
        !self.types.is_generic(&plain) && !self.types.lacks_arguments(&syntax::parent(path))
    }

    fn comparison(&mut self, pattern: &Pat, scrutinee: &Scrutinee) -> TokenStream {
        let span = pattern.span();
        let value = lifted(quote_spanned!(span=> #scrutinee.__compared()), span);
        let compared = |op: &str, bound: TokenStream| {
            let op = Ident::new(op, span);
            code!(span, rt => #rt::#op(&#value, &#bound))
        };
        match pattern {
            Pat::Lit(literal) => compared("eq", literal_twin(&literal.lit, None)),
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
    fn variant(&mut self, pattern: &Pat, path: &Path, scrutinee: &Scrutinee, matcher: &mut Matcher) {
        let span = syntax::last_name(path).span();
        let bindings = if matcher.binds { refutable_bindings(pattern) } else { Vec::new() };
        let mask = self.fresh("matches", span);
        let name = self.fresh("variant", span);
        let path = self.constructor(path);
        let (handle, alternative) = match scrutinee {
            _ if matcher.binds && borrows_mutably(pattern) => {
                (quote_spanned!(span=> &mut #scrutinee), quote_spanned!(span=> *#name))
            }
            Scrutinee::Variable(variable)
                if !bindings.is_empty() && bindings.iter().all(|binding| binding.by_ref.is_none()) =>
            {
                (reused(variable, span), quote!(#name))
            }
            _ => (quote_spanned!(span=> &#scrutinee), quote_spanned!(span=> *#name)),
        };
        matcher.statements.extend(code!(span, rt =>
            let (#mask, #name) = #rt::Value::of(#handle).variant(|__twin| ::core::matches!(__twin, #path { .. }));
        ));
        matcher.masks.push(mask.into_token_stream());
        self.structure(pattern, alternative, matcher);
    }

    fn structure(&mut self, pattern: &Pat, scrutinee: TokenStream, matcher: &mut Matcher) {
        let native = self.fields(pattern, matcher);
        let Matcher { stop, statements, .. } = matcher;
        statements.extend(quote_spanned!(pattern.span()=> let (#native) = #scrutinee else { #stop };));
        for (part, name) in std::mem::take(&mut matcher.parts) {
            self.destructure(&part, &Scrutinee::Variable(name.into_token_stream()), matcher);
        }
    }

    /// Rewrites a nested pattern: into one that Rust can match, or into a name whose value is matched afterwards.
    fn part(&mut self, pattern: &Pat, matcher: &mut Matcher) -> TokenStream {
        let is_guarded = matches!(pattern, Pat::Ident(binding)
            if binding.subpat.as_ref().is_some_and(|(_, inner)| !matches!(**inner, Pat::Rest(_))));
        if matches!(form_of(pattern), Form::Structure) && !matches!(pattern, Pat::Or(_)) && !is_guarded {
            return self.fields(pattern, matcher);
        }
        if borrows_mutably(pattern) {
            let help = "match on `&mut value`, without `ref mut`";
            self.refuse(pattern.span(), "`ref mut` cannot be used this deep in a pattern", help);
        }
        let name = self.fresh("part", pattern.span());
        matcher.parts.push((pattern.clone(), name.clone()));
        name.into_token_stream()
    }

    fn parts(&mut self, patterns: &Punctuated<Pat, Token![,]>, matcher: &mut Matcher) -> Vec<TokenStream> {
        patterns.iter().map(|pattern| self.part(pattern, matcher)).collect()
    }

    /// The twin of a pattern's outermost structure.
    fn fields(&mut self, pattern: &Pat, matcher: &mut Matcher) -> TokenStream {
        let span = pattern.span();
        match pattern {
            Pat::Ident(binding) if binding.ident == "None" => self.option(None, matcher, span),
            Pat::Path(path) if syntax::last_name(&path.path) == "None" => self.option(None, matcher, span),
            Pat::Path(path) => {
                let path = self.constructor(&path.path);
                quote_spanned!(span=> #path {})
            }
            Pat::Ident(binding) if !matcher.binds && binding.subpat.is_some() => quote!(..),
            Pat::Ident(_) if !matcher.binds => quote!(_),
            Pat::Paren(inner) => self.part(&inner.pat, matcher),
            Pat::Type(typed) => {
                let inner = self.part(&typed.pat, matcher);
                let ty = self.types.twin(&typed.ty);
                quote_spanned!(span=> #inner: #ty)
            }
            Pat::Reference(syn::PatReference { mutability, pat, .. }) => {
                let inner = self.part(pat, matcher);
                quote_spanned!(span=> &#mutability (#inner))
            }
            Pat::Tuple(tuple) => {
                let parts = self.parts(&tuple.elems, matcher);
                quote_spanned!(span=> (#(#parts,)*))
            }
            Pat::Slice(slice) => {
                let parts = self.parts(&slice.elems, matcher);
                quote_spanned!(span=> [#(#parts),*])
            }
            Pat::Struct(syn::PatStruct { path, fields, rest, .. }) => {
                let path = self.constructor(path);
                let members = fields.iter().map(|field| &field.member);
                let parts: Vec<_> = fields.iter().map(|field| self.part(&field.pat, matcher)).collect();
                quote_spanned!(span=> #path { #(#members: #parts,)* #rest })
            }
            Pat::TupleStruct(record) => self.tuple_struct(record, matcher),
            Pat::Macro(_) => {
                self.refuse(span, "a macro cannot be a pattern in a payoff", "write the pattern out")
            }
            _ => pattern.to_token_stream(),
        }
    }

    fn tuple_struct(&mut self, record: &syn::PatTupleStruct, matcher: &mut Matcher) -> TokenStream {
        let syn::PatTupleStruct { path, elems: patterns, .. } = record;
        let name = syntax::last_name(path);
        let span = path.span();
        if is_std_variant(path) {
            let option = self.option(patterns.first(), matcher, span);
            return match patterns.first() {
                Some(error) if name == "Err" => {
                    let exactness = self.fresh("exactness", span);
                    let usage = Ident::new(if self.only_forwards(error) { "forward" } else { "read" }, span);
                    matcher.masks.push(quote_spanned!(span=> #exactness.#usage()));
                    code!(span, rt => #rt::TracedResult { err: #option, exactness: #exactness, .. })
                }
                _ if name == "Ok" => code!(span, rt => #rt::TracedResult { ok: #option, .. }),
                _ => option,
            };
        }
        let twin = self.constructor(path);
        let parts = self.parts(patterns, matcher);
        if syntax::is_variant(path) {
            return quote_spanned!(span=> #twin(#(#parts),*));
        }
        // A tuple struct is reached through an alias, which only braces can follow.
        let known =
            patterns.iter().position(|pattern| matches!(pattern, Pat::Rest(_))).unwrap_or(parts.len());
        if known + 1 < parts.len() {
            let help = "write `_` for each field that it stands for";
            self.refuse(span, "`..` must come last in this pattern", help);
        }
        let (members, parts) = ((0..known).map(syn::Index::from), &parts[..known]);
        quote_spanned!(span=> #twin { #(#members: #parts,)* .. })
    }

    /// The twin of `Some(inner)`, or of `None`.
    fn option(&mut self, inner: Option<&Pat>, matcher: &mut Matcher, span: Span) -> TokenStream {
        let some = self.fresh("some", span);
        let negation = inner.is_none().then(|| quote_spanned!(span=> !));
        matcher.masks.push(quote_spanned!(span=> #negation #some.__compared()));
        let value = inner.map(|inner| self.part(inner, matcher)).into_iter();
        code!(span, rt => #rt::Opt { some: #some, #(value: ::core::option::Option::Some(#value),)* .. })
    }

    /// The twin of a pattern that cannot fail. Every name in it is a variable.
    pub fn irrefutable(&mut self, pattern: &Pat) -> TokenStream {
        struct Twins<'a>(&'a mut Rewriter);
        impl VisitMut for Twins<'_> {
            fn visit_pat_mut(&mut self, pattern: &mut Pat) {
                visit_mut::visit_pat_mut(self, pattern);
                match pattern {
                    Pat::Struct(record) => record.fields.iter_mut().for_each(|field| seal(&mut field.pat)),
                    Pat::TupleStruct(record) => record.elems.iter_mut().for_each(seal),
                    Pat::Path(_) => {}
                    _ => return,
                }
                let mut matcher = Matcher { binds: true, ..Matcher::default() };
                *pattern = Pat::Verbatim(self.0.fields(pattern, &mut matcher));
            }

            fn visit_type_mut(&mut self, ty: &mut syn::Type) {
                *ty = self.0.types.twin(ty);
            }

            fn visit_path_mut(&mut self, _: &mut Path) {}
        }
        /// Keeps a part that is already rewritten from being rewritten again.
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
