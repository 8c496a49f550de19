use aad::prelude::*;

#[differentiable]
struct Pays<'a>(&'a mut f64);

impl Drop for Pays<'_> {
    fn drop(&mut self) {
        *self.0 += 1.0;
    }
}

#[differentiable]
struct Logs(f64);

#[differentiable]
impl Drop for Logs {
    fn drop(&mut self) {}
}

fn main() {}
