//! An attribute's check, in the three places that it runs: on the default while compiling, in the body, and
//! when the attribute is set by name.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, RangeLimits, Result, Stmt, Type, parse_quote_spanned};

use super::locals::READER;
use super::op::{Interface, Op, Parameter, as_argument, owned_type};
use crate::syntax::{F64Method, bare_type, mentions, text_of};

/// The attributes that have a check, each with its check.
fn checked(interface: &Interface) -> impl Iterator<Item = (&Parameter, &Expr)> {
    interface
        .attributes()
        .filter_map(|parameter| Some((parameter, parameter.attribute.as_ref()?.check.as_ref()?)))
}

/// An expression as it was probably written. Printed tokens have spaces that no person would put.
pub fn text(expression: &Expr) -> String {
    let tidied =
        [(" .. ", ".."), (" ..= ", "..="), ("(& ", "(&"), ("(- ", "(-"), ("! ", "!"), (" :: ", "::")];
    let printed = tidied.iter().fold(text_of(expression), |text, (loose, tight)| text.replace(loose, tight));
    printed.strip_prefix("- ").map_or_else(|| printed.clone(), |rest| format!("-{rest}"))
}

fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// A format string that takes the attribute's value.
fn failure(op: &Ident, attribute: &Ident, check: &Expr) -> String {
    format!("the attribute `{attribute}` of `{op}` must satisfy `{}`, but is {{:?}}", escaped(&text(check)))
}

/// The assertions that the op's body starts with.
pub fn assertions(op: &Ident, interface: &Interface) -> Vec<Stmt> {
    let assertion = |(Parameter { name, .. }, check): (&Parameter, &Expr)| {
        let message = failure(op, name, check);
        // The message takes a copy, so that the attribute itself can stay in a register.
        parse_quote_spanned!(check.span()=> assert!(#check, #message, { #name });)
    };
    checked(interface).map(assertion).collect()
}

/// A closure that tests attributes which were set by name, through the registry.
pub fn by_name(op: &Op, interface: &Interface, ty: Option<&Ident>) -> Result<TokenStream> {
    let reads = interface.attributes().map(|Parameter { name, ty, .. }| {
        let owned = owned_type(ty);
        let lent = as_argument(ty, name);
        quote!(let #name: #owned = #READER.read(); let #name: #ty = #lent;)
    });
    let test = |(Parameter { name, .. }, check): (&Parameter, &Expr)| {
        let message = failure(op.name(), name, check);
        let check = op.instance(check, ty)?;
        Ok(quote!(if !(#check) { return ::core::result::Result::Err(::std::format!(#message, #name)); }))
    };
    let tests = checked(interface).map(test).collect::<Result<Vec<_>>>()?;
    Ok(quote!(|#READER| { #(#reads)* #(#tests)* ::core::result::Result::Ok(()) }))
}

/// An attribute's default, for one choice of type. A whole number serves for any of them.
pub fn default(op: &Op, position: usize, ty: Option<&Ident>) -> Result<Option<TokenStream>> {
    let parameter = &op.interface.parameters[position];
    let Some(default) = parameter.default() else { return Ok(None) };
    let is_element =
        matches!(bare_type(&parameter.ty), Type::Path(path) if path.path.get_ident() == op.element.as_ref());
    let is_whole = text(default).parse::<i64>().is_ok();
    let default = op.instance(default, ty)?;
    Ok(Some(match ty {
        Some(ty) if is_element && is_whole => quote_spanned!(default.span()=> (#default) as #ty),
        _ => default.into_token_stream(),
    }))
}

/// Constants that fail to evaluate if a default fails its check. A check that no constant can run is left to
/// the first use.
pub fn on_defaults(op: &Op, interface: &Interface, ty: Option<&Ident>) -> Result<TokenStream> {
    let mut constants = TokenStream::new();
    'checks: for (parameter, check) in checked(interface) {
        let Some(test) = as_constant(check).filter(|_| !op.mentions_const_parameter(check)) else { continue };
        let (mut bindings, mut shown) = (Vec::new(), Vec::new());
        let mentioned = interface.parameters.iter().enumerate().filter(|(_, it)| mentions(check, &it.name));
        for (position, read @ Parameter { name, ty: own, .. }) in mentioned {
            let written = read.default().filter(|written| as_constant(written).is_some());
            let Some(written) = written.filter(|it| !op.mentions_const_parameter(&quote!(#own #it))) else {
                continue 'checks;
            };
            let value = default(op, position, ty)?;
            bindings.push(quote!(let #name: #own = #value;));
            shown.push(format!("`{name} = {}`", text(written)));
        }
        let message =
            escaped(&format!("the default {} fails its check `{}`", shown.join(" with "), text(check)));
        let test = op.instance(&test, ty)?;
        let span = parameter.default().unwrap_or(check).span();
        constants.extend(quote_spanned!(span=> const _: () = { #(#bindings)* assert!(#test, #message); };));
    }
    Ok(constants)
}

/// The expression in a form that is sure to be valid in a constant, if it has one.
fn as_constant(expression: &Expr) -> Option<Expr> {
    let mut constant = expression.clone();
    let parts: Vec<&mut Expr> = match &mut constant {
        Expr::Lit(literal) if !matches!(literal.lit, Lit::Str(_)) => Vec::new(),
        Expr::Path(_) => Vec::new(),
        Expr::Binary(binary) => vec![&mut binary.left, &mut binary.right],
        Expr::Unary(unary) => vec![&mut unary.expr],
        Expr::Paren(paren) => vec![&mut paren.expr],
        Expr::Group(group) => vec![&mut group.expr],
        Expr::Cast(cast) => vec![&mut cast.expr],
        Expr::Index(index) => vec![&mut index.expr, &mut index.index],
        Expr::Array(array) => array.elems.iter_mut().collect(),
        Expr::MethodCall(call) if is_const_method(&call.method) => vec![&mut call.receiver],
        Expr::MethodCall(call) if call.method == "contains" => {
            let (Expr::Paren(paren), Some(Expr::Reference(item))) = (&*call.receiver, call.args.first())
            else {
                return None;
            };
            let Expr::Range(range) = &*paren.expr else { return None };
            let (low, item, high) = (range.start.as_ref()?, &item.expr, range.end.as_ref()?);
            let below = if let RangeLimits::Closed(_) = range.limits { quote!(<=) } else { quote!(<) };
            return as_constant(&syn::parse2(quote!(((#low) <= (#item) && (#item) #below (#high)))).ok()?);
        }
        _ => return None,
    };
    for part in parts {
        *part = as_constant(part)?;
    }
    Some(constant)
}

fn is_const_method(name: &Ident) -> bool {
    name == "len" || name == "is_empty" || F64Method::named(name).is_some_and(|method| method.is_const)
}
