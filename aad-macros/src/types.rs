//! From a user's type to its twin's.
//!
//! A type parameter stands for a twin already. A named type that mentions none is looked up through `Lift`,
//! and stays as it is if it has no twin. One that mentions some is looked up through `Family`.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, GenericArgument, GenericParam, Generics, Lifetime, PathArguments, Type, TypePath};

use crate::arities::Arities;
use crate::names::{private, twin_associated_type};

/// Rust's integer types.
pub const INTEGERS: [&str; 12] =
    ["usize", "isize", "u8", "u16", "u32", "u64", "u128", "i8", "i16", "i32", "i64", "i128"];

/// The types of std that are their own twins, apart from what they hold.
#[rustfmt::skip]
const CONTAINERS: [&str; 15] = [
    "Vec", "VecDeque", "Box", "Rc", "Arc", "Cell", "RefCell", "PhantomData", "Iter", "IterMut", "IntoIter",
    "Windows", "Chunks", "ChunksExact", "Reverse",
];

/// Maps types where some generic parameters are in scope.
#[derive(Clone, Default)]
pub struct Types {
    parameters: Vec<Ident>,
    constants: Vec<Ident>,
    arities: Arities,
    /// The type whose `impl` this is, if it is a plain name.
    plain_self: Option<Type>,
}

impl Types {
    /// The same, with these parameters in scope too.
    pub fn with(&self, generics: &Generics) -> Self {
        let mut wider = self.clone();
        for parameter in &generics.params {
            match parameter {
                GenericParam::Type(parameter) => wider.parameters.push(parameter.ident.clone()),
                GenericParam::Const(parameter) => wider.constants.push(parameter.ident.clone()),
                GenericParam::Lifetime(_) => {}
            }
        }
        wider
    }

    /// The same, inside an `impl` for this type.
    pub fn inside(mut self, ty: &Type) -> Self {
        let is_name =
            matches!(ty, Type::Path(path) if path.path.segments.iter().all(|part| part.arguments.is_none()));
        self.plain_self = is_name.then(|| ty.clone());
        self.arities.visit_type(ty);
        self
    }

    /// The same, inside this function.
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

    /// Whether any type or const parameter is in scope.
    pub fn has_parameters(&self) -> bool {
        !self.parameters.is_empty() || !self.constants.is_empty()
    }

    /// Whether the type is one that `#[differentiable]` could be on.
    pub fn is_users(&self, ty: &TypePath) -> bool {
        let twin = self.named(ty).map(|twin| twin.to_string()).unwrap_or_default();
        ["TwinOf", "FamilyOf"]
            .iter()
            .any(|alias| twin.split('<').next().is_some_and(|head| head.contains(alias)))
    }

    /// The twin of a type that is named in an expression or a pattern, where its arguments may be left out.
    pub fn twin_path(&self, path: &syn::Path) -> TokenStream {
        let last = path.segments.last().filter(|_| self.lacks_arguments(path));
        let blanks =
            last.map(|last| vec![quote_spanned!(last.ident.span()=> _); self.arities.of(&last.ident)]);
        let blanks = blanks.map(|blanks| quote::quote!(<#(#blanks),*>));
        self.twin(&syn::parse_quote!(#path #blanks)).into_token_stream()
    }

    /// The same signature, with twins for its types.
    pub fn twin_signature(&self, signature: &syn::Signature) -> syn::Signature {
        let mut twin = signature.clone();
        twin.constness = None;
        twin.abi = None;
        Mapper(self).visit_signature_mut(&mut twin);
        twin
    }

    /// The same bound, with twins for its arguments.
    pub fn twin_bound(&self, bound: &syn::TypeParamBound) -> syn::TypeParamBound {
        let mut twin = bound.clone();
        Mapper(self).visit_type_param_bound_mut(&mut twin);
        twin
    }

    /// The twins of a method's generic arguments.
    pub fn twin_list(
        &self,
        list: &syn::AngleBracketedGenericArguments,
    ) -> syn::AngleBracketedGenericArguments {
        let mut twin = list.clone();
        Mapper(self).visit_angle_bracketed_generic_arguments_mut(&mut twin);
        twin
    }

    /// The twin of a type.
    pub fn twin(&self, ty: &Type) -> Type {
        let mut twin = ty.clone();
        Mapper(self).visit_type_mut(&mut twin);
        twin
    }

    /// The same parameters, with twins in their bounds, as in `F: Fn(Real) -> Real`.
    pub fn twin_generics(&self, generics: &Generics) -> Generics {
        let mut twin = generics.clone();
        Mapper(self).visit_generics_mut(&mut twin);
        twin
    }

    /// The same path, with twins for its generic arguments.
    pub fn twin_arguments(&self, path: &syn::Path) -> syn::Path {
        let mut twin = path.clone();
        Mapper(self).visit_path_mut(&mut twin);
        twin
    }

    /// Whether the name is `Self` or a type parameter.
    pub fn is_parameter(&self, name: &Ident) -> bool {
        name == "Self" || self.parameters.contains(name)
    }

    /// Whether the name is a const parameter.
    pub fn is_constant(&self, name: &Ident) -> bool {
        self.constants.contains(name)
    }

    /// Whether the tokens mention a parameter, `Self`, `impl Trait` or `_`.
    pub fn is_generic(&self, tokens: TokenStream) -> bool {
        let mut in_lifetime = false;
        tokens.into_iter().any(|token| {
            let is_quote = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '\'');
            match (std::mem::replace(&mut in_lifetime, is_quote), token) {
                (false, TokenTree::Ident(name)) => {
                    self.is_parameter(&name) || self.is_constant(&name) || name == "_" || name == "impl"
                }
                (_, TokenTree::Group(group)) => self.is_generic(group.stream()),
                _ => false,
            }
        })
    }

    fn named(&self, ty: &TypePath) -> Option<TokenStream> {
        let (first, last) = (ty.path.segments.first()?, ty.path.segments.last()?);
        let (name, span) = (last.ident.to_string(), last.ident.span());
        let is_alone = ty.path.segments.len() == 1;
        let is_std =
            is_alone || ["std", "core", "alloc", "collections"].iter().any(|root| first.ident == root);
        if ty.qself.is_some()
            || self.is_parameter(&first.ident)
            || self.is_constant(&first.ident)
            || (is_std && CONTAINERS.contains(&&*name) && !last.arguments.is_none())
            || (is_alone && ["String", "str", "char"].contains(&&*name))
        {
            return None;
        }
        let rt = private(span);
        let (given, twins) = (arguments(&ty.path), arguments(&self.twin_arguments(&ty.path)));
        Some(match (&*name, &twins[..]) {
            ("f64", []) => quote_spanned!(span=> #rt::Real),
            ("bool", []) => quote_spanned!(span=> #rt::Mask),
            (name, []) if INTEGERS.contains(&name) => quote_spanned!(span=> #rt::Int<#ty>),

            ("Option", [item]) if is_std => quote_spanned!(span=> #rt::Opt<#item>),
            ("Result", [ok, error]) if is_std => quote_spanned!(span=> #rt::Outcome<#ok, #error>),
            ("Range" | "RangeInclusive" | "RangeFrom", [item]) if is_std => {
                quote_spanned!(span=> #rt::Range<#item>)
            }
            ("HashMap" | "BTreeMap", [_, item, ..]) if is_std => {
                let key = &given[0];
                quote_spanned!(span=> #rt::Foreign<::std::collections::BTreeMap<#key, #item>>)
            }
            _ if self.is_generic(ty.to_token_stream()) => {
                let applied = self.twin_arguments(&ty.path);
                quote_spanned!(span=> #rt::FamilyOf::<#applied>)
            }
            _ => {
                let mut probed = ty.clone();
                EraseLifetimes.visit_type_path_mut(&mut probed);
                quote_spanned!(span=> #rt::TwinOf::<#ty, {
                    #[allow(unused_imports)]
                    use #rt::NoLift as _;
                    <#rt::Probe<#probed>>::LIFTS
                }>)
            }
        })
    }
}

/// The generic arguments at the end of a path.
fn arguments(path: &syn::Path) -> Vec<GenericArgument> {
    match path.segments.last().map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(list)) => list.args.iter().cloned().collect(),
        _ => Vec::new(),
    }
}

struct Mapper<'a>(&'a Types);

impl VisitMut for Mapper<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match if let Type::Path(path) = ty { self.0.named(path) } else { None } {
            Some(twin) => *ty = Type::Verbatim(twin),
            None => visit_mut::visit_type_mut(self, ty),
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
    fn visit_angle_bracketed_generic_arguments_mut(
        &mut self,
        list: &mut syn::AngleBracketedGenericArguments,
    ) {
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

/// Whether a name is written as constants are, like `N_STEPS`.
pub fn is_constant_name(name: &Ident) -> bool {
    let name = name.to_string();
    name.chars().any(char::is_uppercase) && !name.chars().any(char::is_lowercase)
}

/// A constant expression may not name a lifetime parameter.
struct EraseLifetimes;

impl VisitMut for EraseLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.span());
    }
}
