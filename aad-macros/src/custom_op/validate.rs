//! The mistakes in an op's declaration that its syntax alone shows.

use syn::spanned::Spanned;
use syn::{Result, Type};

use super::op::{MOST_PARAMETERS, Op};
use crate::error::{forbid, refuse};
use crate::syntax::{bare_type, has_arguments};

pub fn signature(op: &Op) -> Result<()> {
    let syn::Signature { asyncness, generics, .. } = &op.function.sig;
    let parameters = &op.interface.parameters;
    let keyword = asyncness.map(|keyword| keyword.span);
    forbid(keyword, "an op cannot be `async`", "write a sync body, and give the op an `async_batch` rule")?;
    let lifetime = generics.lifetimes().next().map(Spanned::span);
    forbid(lifetime, "an op cannot have a lifetime parameter", "leave the lifetime out")?;
    let second_type = generics.type_params().nth(1).map(|second| second.ident.span());
    forbid(second_type, "an op has at most one type parameter", "use the first for all its numbers")?;
    let from_first_attribute = parameters.iter().skip_while(|parameter| parameter.attribute.is_none());
    let late_input = from_first_attribute.filter(|it| it.attribute.is_none()).map(|it| it.name.span()).next();
    forbid(late_input, "an op's inputs come before its attributes", "move this parameter up")?;
    let extra = parameters.get(MOST_PARAMETERS).map(|extra| extra.name.span());
    let cause = format!("an op has at most {MOST_PARAMETERS} parameters");
    forbid(extra, cause, "pass some of them as an array or a tuple")?;
    let unlisted = op.element.as_ref().filter(|_| op.options.types.is_empty()).map(Spanned::span);
    forbid(unlisted, "a generic op must list its types", "write `#[custom_op(types(f32, f64))]`")?;
    let needless = op.options.types.first().filter(|_| op.element.is_none()).map(Spanned::span);
    forbid(needless, "`types` is for an op with a type parameter", "write `fn name<T>(x: T) -> T`")
}

pub fn options(Op { options, interface, element, .. }: &Op) -> Result<()> {
    let cuda_leg = options.cuda.as_ref().or(options.cuda_f32.as_ref()).map(Spanned::span);
    let f32_leg = options.f32_leg.as_ref().map(Spanned::span);
    let help = "add `native`, or leave this out: a traced body runs everywhere";
    forbid(cuda_leg.or(f32_leg).filter(|_| !options.is_native), "only a native op has legs", help)?;
    let help = "list `f32` in `types`";
    forbid(f32_leg.filter(|_| element.is_some()), "a generic op is its own `f32` leg", help)?;
    let has_compound = interface.types().chain([&interface.output]).any(is_compound);
    let help = "give the op scalar parameters and one scalar result";
    forbid(cuda_leg.filter(|_| has_compound), "a CUDA leg is one expression in scalars", help)?;

    let inputs = || interface.inputs().map(|input| &input.ty);
    let outputs = interface.outputs();
    if options.batch_rules().next().is_some() {
        let compound = inputs().chain(outputs.iter().copied()).find(|ty| is_compound(ty)).map(Spanned::span);
        let help = "pass each item on its own";
        forbid(compound, "a batch or async rule needs scalar inputs and outputs", help)?;
    }
    if let Some(name) = options.outputs.first().filter(|_| options.outputs.len() != outputs.len()) {
        let cause = format!("{} outputs are named, but the op has {}", options.outputs.len(), outputs.len());
        return refuse(name.span(), cause, "name each item of the tuple that it returns");
    }
    let tuple = inputs().find(|ty| options.shape.is_some() && matches!(bare_type(ty), Type::Tuple(_)));
    forbid(
        tuple.map(Spanned::span),
        "a shape function cannot take a tuple's shape",
        "pass each item on its own",
    )
}

fn is_compound(ty: &Type) -> bool {
    !matches!(bare_type(ty), Type::Path(path) if !has_arguments(&path.path))
}
