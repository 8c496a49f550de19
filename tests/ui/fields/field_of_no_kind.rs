use aad::prelude::*;

struct Date(i32);

#[derive(Inputs)]
struct Market {
    spot: f64,
    expiry: Date,
    vols: Vec<f32>,
    #[aad(fixed)]
    start: Date,
}

fn main() {}
