use aad::prelude::*;

#[custom_op]
fn scaled(x: f64, #[attr(default = -0.05, check = width > 0.0)] width: f64) -> f64 {
    x / width
}

fn main() {}
