//! Maps a user's type to the type of its twin.
//!
//! | Plain type | Twin |
//! |---|---|
//! | `f64`, `Vec<bool>`, `Option<usize>` | `Real`, `Vec<Mask>`, `Opt<Int<usize>>`, found from the spelling |
//! | A type parameter `T` | `T`, which stands for a twin already |
//! | `Leg<T>`, which mentions a parameter | `FamilyOf<Leg<T>>` |
//! | Any other name, such as `Curve` | `TwinOf<Curve, _>`, which is `Curve` itself if that has no `Lift` |
//! | An alias of `Result` | `TracedResult`, of the twins that its parts have |

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{AngleBracketedGenericArguments, Expr, GenericArgument, Generics, Lifetime, Type, TypePath};

use crate::known_items;
use crate::names::{code, twin_associated_type};
use crate::syntax::{self, INTEGERS, Names, has_arguments, is_constant_name, last_arguments, may_be_std};

/// The types of std that are their own twins, apart from what they hold.
const CONTAINERS: Names = Names(
    "Vec VecDeque Box Rc Arc Cell RefCell PhantomData Iter IterMut IntoIter Windows Chunks ChunksExact Reverse",
);

/// Maps types where some generic parameters are in scope.
#[derive(Clone, Default)]
pub struct TypeMap {
    parameters: Vec<Ident>,
    constants: Vec<Ident>,
    arities: Arities,
    /// The type whose `impl` this is, if it is a plain name.
    plain_self: Option<Type>,
}

impl TypeMap {
    /// The map with these generic parameters in scope too.
    pub fn with(&self, generics: &Generics) -> Self {
        let mut wider = self.clone();
        wider.parameters.extend(generics.type_params().map(|parameter| parameter.ident.clone()));
        wider.constants.extend(generics.const_params().map(|parameter| parameter.ident.clone()));
        wider
    }

    /// The map for the members of an `impl` for this type.
    pub fn inside(mut self, ty: &Type) -> Self {
        let is_name = matches!(ty, Type::Path(path) if !has_arguments(&path.path));
        self.plain_self = is_name.then(|| ty.clone());
        self.arities.visit_type(ty);
        self
    }

    /// The map for the signature and the body of this function.
    pub fn within(&self, signature: &syn::Signature, block: &syn::Block) -> Self {
        let mut inner = self.with(&signature.generics);
        inner.arities.visit_signature(signature);
        inner.arities.visit_block(block);
        inner
    }

    /// Whether the path names a generic type, and leaves out its arguments.
    pub fn lacks_arguments(&self, path: &syn::Path) -> bool {
        path.segments.last().is_some_and(|last| last.arguments.is_none() && self.arities.of(&last.ident) > 0)
    }

    /// The type whose `impl` this is, if its name can stand for `Self` anywhere.
    pub fn plain_self(&self) -> Option<&Type> {
        self.plain_self.as_ref()
    }

    /// The syntax with that name in place of `Self`, if there is one.
    pub fn with_plain_self(&self, syntax: &impl ToTokens) -> TokenStream {
        self.plain_self().map_or_else(|| syntax.to_token_stream(), |ty| syntax::replace_self(syntax, ty))
    }

    /// Whether any type or const parameter is in scope.
    pub fn has_parameters(&self) -> bool {
        !self.parameters.is_empty() || !self.constants.is_empty()
    }

    /// Whether the type is one that `#[differentiable]` could be on.
    pub fn is_user_defined(&self, ty: &TypePath) -> bool {
        !self.keeps_its_name(ty) && self.std_twin(ty).is_none()
    }

    /// The twin of a type that is named in an expression or a pattern, where its arguments may be left out.
    pub fn twin_path(&self, path: &syn::Path) -> TokenStream {
        let last = path.segments.last().filter(|_| self.lacks_arguments(path));
        let blanks =
            last.map(|last| vec![quote_spanned!(last.ident.span()=> _); self.arities.of(&last.ident)]);
        let blanks = blanks.map(|blanks| quote::quote!(<#(#blanks),*>));
        self.twin(&syn::parse_quote!(#path #blanks)).into_token_stream()
    }

    pub fn twin_signature(&self, signature: &syn::Signature) -> syn::Signature {
        syn::Signature { constness: None, abi: None, ..self.mapped(signature, Mapper::visit_signature_mut) }
    }

    pub fn twin_bound(&self, bound: &syn::TypeParamBound) -> syn::TypeParamBound {
        self.mapped(bound, Mapper::visit_type_param_bound_mut)
    }

    pub fn twin_turbofish(&self, list: &AngleBracketedGenericArguments) -> AngleBracketedGenericArguments {
        self.mapped(list, Mapper::visit_angle_bracketed_generic_arguments_mut)
    }

    pub fn twin(&self, ty: &Type) -> Type {
        self.mapped(ty, Mapper::visit_type_mut)
    }

    /// The same parameters, with twins in their bounds, as in `F: Fn(Real) -> Real`.
    pub fn twin_generics(&self, generics: &Generics) -> Generics {
        self.mapped(generics, Mapper::visit_generics_mut)
    }

    /// The same path, with twins for its generic arguments.
    pub fn twin_arguments(&self, path: &syn::Path) -> syn::Path {
        self.mapped(path, Mapper::visit_path_mut)
    }

    fn mapped<'a, T: Clone>(&'a self, syntax: &T, visit: fn(&mut Mapper<'a>, &mut T)) -> T {
        let mut twin = syntax.clone();
        visit(&mut Mapper(self), &mut twin);
        twin
    }

    /// Whether the name is `Self` or a type parameter.
    pub fn is_parameter(&self, name: &Ident) -> bool {
        name == "Self" || self.parameters.contains(name)
    }

    /// Whether the syntax mentions a parameter, `Self`, `impl Trait` or `_`.
    pub fn is_generic(&self, syntax: &impl ToTokens) -> bool {
        let mut in_lifetime = false;
        syntax.to_token_stream().into_iter().any(|token| {
            let is_quote = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
            match (std::mem::replace(&mut in_lifetime, is_quote), token) {
                (false, TokenTree::Ident(name)) => {
                    self.is_parameter(&name)
                        || self.constants.contains(&name)
                        || name == "_"
                        || name == "impl"
                }
                (_, TokenTree::Group(group)) => self.is_generic(&group.stream()),
                _ => false,
            }
        })
    }

    /// Whether the twin is spelled as the type is, apart from its arguments.
    fn keeps_its_name(&self, TypePath { qself, path, .. }: &TypePath) -> bool {
        let (first, last) = (&path.segments[0], &path.segments[path.segments.len() - 1]);
        qself.is_some()
            || self.is_parameter(&first.ident)
            || self.constants.contains(&first.ident)
            || (may_be_std(path) && CONTAINERS.has(&last.ident) && !last.arguments.is_none())
            || (path.segments.len() == 1 && Names("String str char").has(&last.ident))
    }

    /// The runtime's type that stands for one of std's.
    fn std_twin(&self, ty: &TypePath) -> Option<TokenStream> {
        let name = syntax::last_name(&ty.path);
        let span = name.span();
        Some(match (&*name.to_string(), &last_arguments(&self.twin_arguments(&ty.path))[..]) {
            ("f64", []) => code!(span, rt => #rt::Real),
            ("bool", []) => code!(span, rt => #rt::Mask),
            (name, []) if INTEGERS.has(name) => code!(span, rt => #rt::Int<#ty>),
            _ if !may_be_std(&ty.path) => return None,
            ("Option", [item]) => code!(span, rt => #rt::Opt<#item>),
            ("Result", [ok, error]) => code!(span, rt => #rt::TracedResult<#ok, #error>),
            ("Range" | "RangeInclusive" | "RangeFrom", [item]) => code!(span, rt => #rt::Range<#item>),
            ("HashMap" | "BTreeMap", [_, item, ..]) => {
                let key = last_arguments(&ty.path)[0];
                code!(span, rt => #rt::Foreign<::std::collections::BTreeMap<#key, #item>>)
            }
            _ => return None,
        })
    }

    /// An alias through which rustc finds the twin of any other type.
    fn alias_of_twin(&self, ty: &TypePath) -> TokenStream {
        let name = syntax::last_name(&ty.path);
        let span = name.span();
        // A name that no annotated type has may be an alias of `Result`, whose error type only a constant can probe.
        let may_be_alias = !known_items::is_type(name);
        let spelled = syn::parse2(self.with_plain_self(ty)).ok().filter(|_| may_be_alias);
        let plain: &TypePath = spelled.as_ref().unwrap_or(ty);
        if self.is_generic(plain) {
            let applied = self.twin_arguments(&ty.path);
            let ([value], true) = (&last_arguments(&applied)[..], may_be_alias && name == "Result") else {
                return code!(span, rt => #rt::FamilyOf::<#applied>);
            };
            let alias = syntax::without_arguments(&ty.path);
            let error = probed_twin(
                &syn::parse2(code!(span, rt => #rt::ErrorOf<#alias<()>>)).expect("it is a path"),
                false,
            );
            return code!(span, rt => #rt::TracedResult<#value, #error>);
        }
        probed_twin(plain, may_be_alias)
    }
}

/// The twin of a type that mentions no parameter.
fn probed_twin(ty: &TypePath, may_be_result: bool) -> TokenStream {
    let span = syntax::last_name(&ty.path).span();
    let mut probed = ty.clone();
    EraseLifetimes.visit_type_path_mut(&mut probed);
    let probe = code!(span, rt => <#rt::Probe<#probed>>);
    let constant =
        |value: TokenStream| code!(span, rt => { #[allow(unused_imports)] use #rt::NoLift as _; #value });
    let lifts = constant(quote_spanned!(span=> #probe::LIFTS));
    let parts = quote_spanned!(span=> #probe::IS_RESULT + #probe::VALUE_LIFTS + #probe::ERROR_LIFTS);
    let parts = may_be_result.then(|| constant(parts));
    code!(span, rt => #rt::TwinOf::<#ty, #lifts, #parts>)
}

/// The number of type and const arguments with which one item names each generic type.
///
/// `Leg { model }` leaves its arguments out, but the path to its twin has to give a `_` for each. A count that is
/// missing or wrong is a compile error, which `Leg::<_> { model }` mends.
#[derive(Clone, Default)]
struct Arities(HashMap<Ident, usize>);

impl Arities {
    fn of(&self, name: &Ident) -> usize {
        self.0.get(name).copied().or_else(|| known_items::arity(name)).unwrap_or(0)
    }
}

impl Visit<'_> for Arities {
    fn visit_path_segment(&mut self, segment: &syn::PathSegment) {
        if let syn::PathArguments::AngleBracketed(list) = &segment.arguments {
            let counted =
                list.args.iter().filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
            self.0.insert(segment.ident.clone(), counted.count());
        }
        visit::visit_path_segment(self, segment);
    }
}

struct Mapper<'a>(&'a TypeMap);

impl VisitMut for Mapper<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path) if !self.0.keeps_its_name(path) => {
                *ty = Type::Verbatim(self.0.std_twin(path).unwrap_or_else(|| self.0.alias_of_twin(path)));
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_type_path_mut(&mut self, ty: &mut TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        let is_associated = ty.qself.is_some()
            || (ty.path.segments.len() > 1 && self.0.is_parameter(&ty.path.segments[0].ident));
        if let (true, Some(last)) = (is_associated, ty.path.segments.last_mut()) {
            last.ident = twin_associated_type(&last.ident);
        }
    }

    // `Model<State = f64>` binds the plain associated type and its twin.
    fn visit_angle_bracketed_generic_arguments_mut(&mut self, list: &mut AngleBracketedGenericArguments) {
        let mut plain = Vec::new();
        for argument in &mut list.args {
            if let GenericArgument::AssocType(binding) = argument
                && twin_associated_type(&binding.ident) != binding.ident
            {
                plain.push(GenericArgument::AssocType(binding.clone()));
                binding.ident = twin_associated_type(&binding.ident);
            }
            self.visit_generic_argument_mut(argument);
        }
        list.args.extend(plain);
    }

    // rand_distr's types are well formed only where a bound such as `StandardNormal: Distribution<T>` holds of the plain
    // type, and the twin names those types to find theirs. So such a bound stays beside its twin.
    fn visit_where_clause_mut(&mut self, clause: &mut syn::WhereClause) {
        let is_kept = |predicate: &&syn::WherePredicate| {
            matches!(predicate, syn::WherePredicate::Type(bound)
                if !self.0.is_generic(&bound.bounded_ty) && syntax::mentions(&bound.bounds, "Distribution"))
        };
        let kept: Vec<_> = clause.predicates.iter().filter(is_kept).cloned().collect();
        visit_mut::visit_where_clause_mut(self, clause);
        clause.predicates.extend(kept.into_iter().filter(|_| !known_items::is_trait("Distribution")));
    }

    fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}

    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        // A named constant parses as a type.
        let is_constant = matches!(argument, GenericArgument::Type(Type::Path(ty))
            if ty.path.segments.last().is_some_and(|last| is_constant_name(&last.ident) && last.ident.to_string().len() > 1));
        if !is_constant {
            visit_mut::visit_generic_argument_mut(self, argument);
        }
    }

    // Lengths and const arguments stay plain, as does the type of a const parameter.
    fn visit_expr_mut(&mut self, _: &mut Expr) {}

    fn visit_const_param_mut(&mut self, _: &mut syn::ConstParam) {}
}

/// A constant expression may not name a lifetime parameter.
struct EraseLifetimes;

impl VisitMut for EraseLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.span());
    }
}
