//! An attribute's check, in the three places that it runs: on the default while compiling, in the body, and
//! when the attribute is set by name.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, RangeLimits, Result, Stmt, Type, parse_quote_spanned};

use super::local;
use super::op::{Interface, Op, Parameter, bare, lent, mentions, owned};

/// The methods that a constant may call, of those that a check is likely to.
const CONST_METHODS: [&str; 7] =
    ["abs", "is_finite", "is_nan", "is_sign_positive", "is_sign_negative", "len", "is_empty"];

fn checked(interface: &Interface) -> impl Iterator<Item = (&Parameter, &Expr)> {
    interface
        .parameters
        .iter()
        .filter_map(|parameter| Some((parameter, parameter.attribute.as_ref()?.check.as_ref()?)))
}

/// An expression as it was written, or as near as the compiler tells.
pub fn text(expression: &Expr) -> String {
    let tidied =
        [(" .. ", ".."), (" ..= ", "..="), ("(& ", "(&"), ("(- ", "(-"), ("! ", "!"), (" :: ", "::")];
    let printed = expression.to_token_stream().to_string();
    let printed = tidied.iter().fold(printed, |text, (loose, tight)| text.replace(loose, tight));
    printed.strip_prefix("- ").map_or_else(|| printed.clone(), |rest| format!("-{rest}"))
}

fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// A format string that takes the attribute's value.
fn failure(op: &Ident, attribute: &Ident, check: &Expr) -> String {
    format!("the attribute `{attribute}` of `{op}` must satisfy `{}`, but is {{:?}}", escaped(&text(check)))
}

/// What the body starts with.
pub fn assertions(op: &Ident, interface: &Interface) -> Vec<Stmt> {
    let assertion = |(Parameter { name, .. }, check): (&Parameter, &Expr)| {
        let message = failure(op, name, check);
        // The message takes a copy, so that the attribute itself can stay in a register.
        parse_quote_spanned!(check.span()=> assert!(#check, #message, { #name });)
    };
    checked(interface).map(assertion).collect()
}

/// A closure that reads the attributes and tests them.
pub fn by_name(op: &Op, interface: &Interface, ty: Option<&Ident>) -> Result<TokenStream> {
    let from = local("from");
    let reads = interface.attributes().map(|Parameter { name, ty, .. }| {
        let (owned, lent) = (owned(ty), lent(ty, name));
        quote!(let #name: #owned = #from.read(); let #name: #ty = #lent;)
    });
    let test = |(Parameter { name, .. }, check): (&Parameter, &Expr)| {
        let (message, check) = (failure(op.name(), name, check), op.instance(check, ty)?);
        Ok(quote!(if !(#check) { return ::core::result::Result::Err(::std::format!(#message, #name)); }))
    };
    let tests = checked(interface).map(test).collect::<Result<Vec<_>>>()?;
    Ok(quote!(|#from| { #(#reads)* #(#tests)* ::core::result::Result::Ok(()) }))
}

/// An attribute's default, for one choice of type. A whole number serves for any of them.
pub fn default(op: &Op, position: usize, ty: Option<&Ident>) -> Result<Option<TokenStream>> {
    let parameter = &op.interface.parameters[position];
    let Some(default) = parameter.attribute.as_ref().and_then(|options| options.default.as_ref()) else {
        return Ok(None);
    };
    let is_element =
        matches!(bare(&parameter.ty), Type::Path(path) if path.path.get_ident() == op.element.as_ref());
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
        let Some(test) = as_constant(check).filter(|_| !op.mentions_a_constant(check)) else { continue };
        let (mut bindings, mut shown) = (Vec::new(), Vec::new());
        for (position, Parameter { name, ty: own, attribute }) in interface.parameters.iter().enumerate() {
            if !mentions(check, &|other| other == name) {
                continue;
            }
            let written = attribute.as_ref().and_then(|options| options.default.as_ref());
            let Some(written) = written.filter(|&written| as_constant(written).is_some()) else {
                continue 'checks;
            };
            if op.mentions_a_constant(&quote!(#own #written)) {
                continue 'checks;
            }
            let value = default(op, position, ty)?;
            bindings.push(quote!(let #name: #own = #value;));
            shown.push(format!("`{name} = {}`", text(written)));
        }
        let message =
            escaped(&format!("the default {} fails its check `{}`", shown.join(" with "), text(check)));
        let default = parameter.attribute.as_ref().and_then(|options| options.default.as_ref());
        let (test, span) = (op.instance(&test, ty)?, default.unwrap_or(check).span());
        constants.extend(quote_spanned!(span=> const _: () = { #(#bindings)* assert!(#test, #message); };));
    }
    Ok(constants)
}

/// The same test in what a constant is sure to be able to run.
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
        Expr::MethodCall(call) if CONST_METHODS.iter().any(|known| call.method == known) => {
            vec![&mut call.receiver]
        }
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
