use aad::prelude::*;

#[custom_op(pulback = rule)]
fn unknown_option(x: f64) -> f64 {
    x
}

#[custom_op]
fn unknown_attribute_option(x: f64, #[attr(min = 0.0)] width: f64) -> f64 {
    x * width
}

#[custom_op]
fn attribute_first(#[attr] width: f64, x: f64) -> f64 {
    x * width
}

#[custom_op(cuda = "x")]
fn leg_without_native(x: f64) -> f64 {
    x
}

#[custom_op(types(f64, u8))]
fn unsupported_type<T>(x: T) -> T {
    x
}

#[custom_op(outputs(low, high))]
fn miscounted(x: f64) -> f64 {
    x
}

fn main() {}
