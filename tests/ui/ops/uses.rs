use aad::prelude::*;

#[custom_op(types(f64, i32))]
fn twice<T: std::ops::Add<Output = T>>(x: T) -> T {
    x + x
}

#[custom_op]
fn trace(diagonal: [f64; 3]) -> f64 {
    diagonal[0] + diagonal[1] + diagonal[2]
}

fn type_outside_the_list() {
    twice(1.0_f32);
}

fn integer_derivative() {
    twice::adjoint(1_i32, 1);
}

fn wrong_shape() {
    trace([1.0, 2.0]);
}

fn main() {}
