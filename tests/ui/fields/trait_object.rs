use aad::prelude::*;

trait Model {}

#[derive(Inputs)]
struct Market {
    spot: f64,
    model: Box<dyn Model>,
}

fn main() {}
