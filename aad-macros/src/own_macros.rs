//! `#[differentiable]` on a `macro_rules!`, whose calls an annotated item may then hold.
//!
//! Only rustc can expand a macro. So each rule gains a second form, which is given a whole item with a hole in it, and
//! puts the attribute back on that item with the rule's expansion among its options. `passes` fills the hole, and
//! repeats this until no call is left. The item is then rewritten as though the code had been written out.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ItemMacro, Result, Stmt, Token};

use crate::known_items;
use crate::names::AAD;
use crate::syntax::{self, mentions, refilled};

/// The name of the macro whose call marks the hole. It keeps the arguments of the call that it replaces.
const HOLE: &str = "__hole";

/// The definition, with the second form of each rule.
pub fn with_expanding_rules(mut definition: ItemMacro) -> Result<TokenStream> {
    let rules = |input: ParseStream<'_>| {
        let mut rules = TokenStream::new();
        while !input.is_empty() {
            let matcher = input.parse::<Group>()?.stream();
            input.parse::<Token![=>]>()?;
            let expansion = input.parse::<Group>()?.stream();
            input.parse::<Option<Token![;]>>()?;
            rules.extend(quote! {
                (@__expand $__attribute:ident [$($__options:tt)*] [$($__item:tt)*] (#matcher)) => {
                    #[#AAD::$__attribute(__expansion { #expansion } $($__options)*)]
                    $($__item)*
                };
            });
        }
        Ok(rules)
    };
    definition.ident.iter().for_each(known_items::note_macro);
    let original = &definition.mac.tokens;
    let added = rules.parse2(original.clone())?;
    definition.mac.tokens = quote!(#added #original);
    Ok(definition.into_token_stream())
}

/// A call of the macro that the item calls first, which will expand it. There is none if the item calls no such macro.
pub fn expand_first_call(
    attribute: &Ident,
    options: &TokenStream,
    item: &TokenStream,
) -> Option<TokenStream> {
    let mut found = None;
    let item = replace_call(item.clone(), &known_items::is_macro, &mut |path, arguments| {
        found = Some((path, arguments.stream()));
        let hole = Ident::new(HOLE, arguments.span());
        quote!(#hole ! #arguments)
    });
    found.map(|(path, arguments)| quote!(#path! { @__expand #attribute [#options] [#item] (#arguments) }))
}

/// The item with an expansion in its hole.
pub fn fill_hole(item: TokenStream, expansion: &TokenStream) -> TokenStream {
    replace_call(item.clone(), &|name| name == HOLE, &mut |_, arguments| {
        let Ok(statements) = Block::parse_within.parse2(expansion.clone()) else { return expansion.clone() };
        let mut block = Block { brace_token: Default::default(), stmts: statements };
        rename_own_variables(&mut block, &arguments.stream(), &item);
        match syntax::only_expression(&block) {
            Some(value) if arguments.delimiter() != Delimiter::Brace || !matches!(value, Expr::Block(_)) => {
                let mut group = Group::new(Delimiter::Parenthesis, value.to_token_stream());
                // A span of the macro's keeps lints about needless parentheses quiet.
                group.set_span(proc_macro2::Span::call_site().located_at(arguments.span()));
                group.into_token_stream()
            }
            _ => block.stmts.iter().map(ToTokens::to_token_stream).collect(),
        }
    })
}

/// Replaces the first call of a macro whose name is wanted. `replacement` is given its path and its arguments.
fn replace_call(
    tokens: TokenStream,
    is_wanted: &dyn Fn(&Ident) -> bool,
    replacement: &mut dyn FnMut(TokenStream, &Group) -> TokenStream,
) -> TokenStream {
    fn search(
        tokens: TokenStream,
        is_wanted: &dyn Fn(&Ident) -> bool,
        replacement: &mut dyn FnMut(TokenStream, &Group) -> TokenStream,
    ) -> Option<TokenStream> {
        let mut tokens = Vec::from_iter(tokens);
        for position in 0..tokens.len() {
            match &tokens[position..] {
                [TokenTree::Ident(name), bang, TokenTree::Group(arguments), rest @ ..]
                    if is_mark(bang, '!') && is_wanted(name) =>
                {
                    let mut start = position;
                    while matches!(&tokens[..start], [.., TokenTree::Ident(_), a, b] if is_mark(a, ':') && is_mark(b, ':'))
                    {
                        start -= 3;
                    }
                    let new = Vec::from_iter(replacement(
                        tokens[start..=position].iter().cloned().collect(),
                        arguments,
                    ));
                    let new = with_attributes_on_each(&tokens[..start], new);
                    let has_spare_semicolon =
                        rest.first().into_iter().chain(new.last()).filter(|it| is_mark(it, ';')).count() == 2;
                    tokens.splice(start..position + 3 + usize::from(has_spare_semicolon), new);
                }
                [TokenTree::Group(_), ..] if matches!(&tokens[..position], [.., TokenTree::Ident(name), _] if name == "stringify") =>
                {
                    continue;
                }
                [TokenTree::Group(group), ..] => match search(group.stream(), is_wanted, replacement) {
                    Some(inner) => tokens[position] = refilled(group, inner),
                    None => continue,
                },
                _ => continue,
            }
            return Some(tokens.into_iter().collect());
        }
        None
    }
    search(tokens.clone(), is_wanted, replacement).unwrap_or(tokens)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == mark)
}

/// Repeats the attributes that end `before`, such as a `cfg`, on each statement of an expansion after the first.
fn with_attributes_on_each(before: &[TokenTree], expansion: Vec<TokenTree>) -> Vec<TokenTree> {
    let mut start = before.len();
    while matches!(&before[..start], [.., hash, TokenTree::Group(_)] if is_mark(hash, '#')) {
        start -= 2;
    }
    let attributes = &before[start..];
    match Block::parse_within.parse2(expansion.iter().cloned().collect()) {
        Ok(statements) if !attributes.is_empty() => {
            let attributes = quote!(#(#attributes)*);
            // An attribute covers a block whole, but only the left side of an assignment.
            let whole = statements.iter().map(|statement| match statement {
                Stmt::Expr(_, Some(_)) => quote!({ #statement }),
                _ => quote!(#statement),
            });
            let whole = whole.reduce(|earlier, next| quote!(#earlier #attributes #next));
            whole.unwrap_or_else(|| quote!({})).into_iter().collect()
        }
        _ => expansion,
    }
}

/// Renames each variable or label that the macro itself declares, if the item has that name too.
///
/// rustc keeps the two apart by hygiene, which the rewriting of a body cannot see. A name is the macro's own unless it
/// stands where one of the arguments' names does.
fn rename_own_variables(expansion: &mut Block, arguments: &TokenStream, item: &TokenStream) {
    struct Declared(Vec<Ident>);
    impl Visit<'_> for Declared {
        fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
            self.0.push(binding.ident.clone());
            visit::visit_pat_ident(self, binding);
        }

        fn visit_label(&mut self, label: &syn::Label) {
            self.0.push(label.name.ident.clone());
        }
    }

    struct Renamer<F>(F);
    impl<F: Fn(&Ident) -> Option<Ident>> Renamer<F> {
        fn rename(&self, name: &mut Ident) {
            *name = self.0(name).unwrap_or_else(|| name.clone());
        }
    }
    impl<F: Fn(&Ident) -> Option<Ident>> VisitMut for Renamer<F> {
        fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
            self.rename(&mut binding.ident);
            visit_mut::visit_pat_ident_mut(self, binding);
        }

        fn visit_lifetime_mut(&mut self, label: &mut syn::Lifetime) {
            self.rename(&mut label.ident);
        }

        fn visit_expr_path_mut(&mut self, path: &mut syn::ExprPath) {
            if path.path.get_ident().is_some() {
                self.rename(&mut path.path.segments[0].ident);
            }
        }

        // The short form of a field would take the variable's new name.
        fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
            field.colon_token.get_or_insert_default();
            visit_mut::visit_field_value_mut(self, field);
        }

        fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
            field.colon_token.get_or_insert_default();
            visit_mut::visit_field_pat_mut(self, field);
        }

        fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
            call.tokens = syntax::replace_names(&call.tokens, &|name, _| self.0(name));
        }
    }

    let place = |name: &Ident| {
        (name.span().unwrap().file(), name.span().unwrap().line(), name.span().unwrap().column())
    };
    let given: Vec<_> = syntax::names_in(arguments).iter().map(place).collect();
    let is_own = |name: &Ident| !given.contains(&place(name));
    let mut declared = Declared(Vec::new());
    declared.visit_block(expansion);
    declared.0.retain(|name| is_own(name) && !syntax::is_capitalised(name) && mentions(item, name));
    let renamed = |name: &Ident| {
        let unused =
            (0_u32..).map(|count| format_ident!("{}_{count}", name)).filter(|new| !mentions(item, new));
        (declared.0.contains(name) && is_own(name)).then(|| unused.into_iter().next()).flatten()
    };
    Renamer(renamed).visit_block_mut(expansion);
}
