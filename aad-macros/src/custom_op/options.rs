//! Parses the options of `#[custom_op(..)]` and `#[attr(..)]`.

use proc_macro2::{Ident, TokenStream};
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, LitStr, Meta, Path, Result, Token};

use crate::error::refuse;

/// The types that an op can be declared for, in the order of its instances.
pub const TYPES: [&str; 4] = ["f64", "f32", "i64", "i32"];

const OPTIONS: &str = "`native`, `pullback`, `pushforward`, `batch`, `async_pullback`, `async_pushforward`, \
                       `async_batch`, `f32`, `cuda`, `cuda_f32`, `types`, `outputs`, `shape`, `alias` and \
                       `traced_adjoint`";

/// The options of an op.
#[derive(Default)]
pub struct OpOptions {
    pub is_native: bool,
    pub pullback: Option<Path>,
    pub pushforward: Option<Path>,
    pub batch: Option<Path>,
    pub async_pullback: Option<Path>,
    pub async_pushforward: Option<Path>,
    pub async_batch: Option<Path>,
    /// The function that a native op calls in single precision.
    pub f32_leg: Option<Path>,
    pub cuda: Option<LitStr>,
    pub cuda_f32: Option<LitStr>,
    pub types: Vec<Ident>,
    pub outputs: Vec<Ident>,
    pub shape: Option<Path>,
    pub alias: Option<LitStr>,
    pub has_traced_adjoint: bool,
    /// Whether the op is the library's own, so that its nodes belong to the caller's line. Only such ops set the rest.
    pub is_library: bool,
    /// Whether the registry finds it only with its module, which leaves the bare name to users.
    pub needs_module: bool,
    /// Whether the registry leaves it out.
    pub is_unlisted: bool,
    /// The primitive of the IR that the op is.
    pub primitive: Option<Ident>,
    /// Whether its `adjoint` is written by hand.
    pub has_own_adjoint: bool,
}

impl OpOptions {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let (mut options, mut seen) = (Self::default(), Vec::new());
        syn::meta::parser(|meta| options.set(&name_once(&meta, &mut seen)?, &meta)).parse2(tokens)?;
        if let Some(other) = options.types.iter().find(|ty| !TYPES.iter().any(|known| ty == known)) {
            let cause = format!("an op cannot be declared for `{other}`");
            return refuse(other.span(), cause, "list any of `f32`, `f64`, `i32` and `i64`");
        }
        options.types.sort_by_key(|ty| TYPES.iter().position(|known| ty == known));
        options.types.dedup();
        Ok(options)
    }

    fn set(&mut self, name: &str, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match name {
            "native" => self.is_native = true,
            "pullback" => self.pullback = value(meta)?,
            "pushforward" => self.pushforward = value(meta)?,
            "batch" => self.batch = value(meta)?,
            "async_pullback" => self.async_pullback = value(meta)?,
            "async_pushforward" => self.async_pushforward = value(meta)?,
            "async_batch" => self.async_batch = value(meta)?,
            "f32" => self.f32_leg = value(meta)?,
            "cuda" => self.cuda = value(meta)?,
            "cuda_f32" => self.cuda_f32 = value(meta)?,
            "types" => self.types = list(meta)?,
            "outputs" => self.outputs = list(meta)?,
            "shape" => self.shape = value(meta)?,
            "alias" => self.alias = value(meta)?,
            "traced_adjoint" => self.has_traced_adjoint = true,
            "__library" => self.is_library = true,
            "__needs_module" => (self.is_library, self.needs_module) = (true, true),
            "__unlisted" => (self.is_library, self.is_unlisted) = (true, true),
            "__primitive" => self.primitive = value(meta)?,
            "__own_adjoint" => self.has_own_adjoint = true,
            _ => {
                let message =
                    format!("`{name}` is not an option of `#[custom_op]`\nhelp: the options are {OPTIONS}");
                return Err(Error::new_spanned(&meta.path, message));
            }
        }
        Ok(())
    }

    /// Whether a sync rule gives its derivatives.
    pub fn has_derivative_rule(&self) -> bool {
        self.pullback.is_some() || self.pushforward.is_some()
    }

    /// The rules that take a block of paths at once.
    pub fn batch_rules(&self) -> impl Iterator<Item = &Path> {
        [&self.batch, &self.async_batch, &self.async_pullback, &self.async_pushforward].into_iter().flatten()
    }
}

/// What `#[attr(..)]` says about a parameter.
#[derive(Clone, Default)]
pub struct AttributeOptions {
    pub default: Option<Expr>,
    pub check: Option<Expr>,
}

impl AttributeOptions {
    pub fn parse(attribute: &Attribute) -> Result<Self> {
        let (mut options, mut seen) = (Self::default(), Vec::new());
        if let Meta::Path(_) = attribute.meta {
            return Ok(options);
        }
        attribute.parse_nested_meta(|meta| {
            match &*name_once(&meta, &mut seen)? {
                "default" => options.default = value(&meta)?,
                "check" => options.check = value(&meta)?,
                name => {
                    let message = format!(
                        "`{name}` is not an option of `#[attr]`\nhelp: the options are `default` and `check`"
                    );
                    return Err(Error::new_spanned(&meta.path, message));
                }
            }
            Ok(())
        })?;
        Ok(options)
    }
}

fn name_once(meta: &ParseNestedMeta<'_>, seen: &mut Vec<String>) -> Result<String> {
    let name = meta.path.require_ident()?.to_string();
    if seen.contains(&name) {
        return Err(Error::new_spanned(&meta.path, format!("`{name}` is given twice")));
    }
    seen.push(name.clone());
    Ok(name)
}

fn value<T: Parse>(meta: &ParseNestedMeta<'_>) -> Result<Option<T>> {
    meta.value()?.parse().map(Some)
}

fn list(meta: &ParseNestedMeta<'_>) -> Result<Vec<Ident>> {
    let names;
    syn::parenthesized!(names in meta.input);
    Ok(Punctuated::<Ident, Token![,]>::parse_separated_nonempty(&names)?.into_iter().collect())
}
