//! Passes `#[differentiable]` on to the items inside a differentiable module or function.

use syn::{Attribute, Item, parse_quote};

use crate::names::AAD;

/// The item with `#[differentiable]` on it, unless it cannot have a twin or needs no attribute.
pub fn with_differentiable(mut item: Item, is_in_module: bool) -> Item {
    let option = (is_in_module && matches!(item, Item::Fn(_))).then(|| quote::quote!((__in_module)));
    let attributes = match &mut item {
        Item::Fn(item) => &mut item.attrs,
        Item::Struct(item) => &mut item.attrs,
        Item::Enum(item) => &mut item.attrs,
        Item::Impl(item) => &mut item.attrs,
        Item::Trait(item) => &mut item.attrs,
        Item::Mod(item) => &mut item.attrs,
        _ => return item,
    };
    if !attributes.iter().any(exempts_item) {
        attributes.insert(0, parse_quote!(#[#AAD::differentiable #option]));
    }
    item
}

/// Whether the attribute already makes a twin, or marks a test.
fn exempts_item(attribute: &Attribute) -> bool {
    let name = attribute.path().segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let list = attribute.meta.require_list().map(|list| list.tokens.to_string()).unwrap_or_default();
    match name.as_str() {
        "payoff" | "differentiable" | "custom_op" | "test" => true,
        "derive" => list.split([',', ':']).any(|derived| derived.trim() == "Inputs"),
        "cfg" => list == "test",
        _ => false,
    }
}
