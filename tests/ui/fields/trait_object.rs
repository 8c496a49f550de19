use aad::prelude::*;

trait Model {}

#[derive(Inputs)]
struct Market {
    spot: f64,
    model: Box<dyn Model>,
}

#[differentiable(inputs)]
trait Leg {}

#[differentiable]
struct Coupon;

#[differentiable]
impl Leg for Coupon {}

fn main() {}
