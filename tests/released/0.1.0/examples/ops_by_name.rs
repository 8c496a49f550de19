//! Declared interfaces: signatures, attributes, shapes and calls, all by name.
//!
//!     cargo run --release --example ops_by_name

use std::ops::Add;

use aad::ops::{Shape, Value};
use aad::{custom_op, registry};

#[custom_op(types(f32, f64, i32, i64))]
fn add_one<T: Add<Output = T>>(input: T, #[attr(default = 1)] increment_by: T) -> T {
    input + increment_by
}

#[custom_op(shape = returns_shape)]
fn returns(prices: &[f64], #[attr(default = 1, check = lag > 0)] lag: usize) -> Vec<f64> {
    prices.iter().zip(&prices[lag..]).map(|(before, after)| after / before - 1.0).collect()
}

fn returns_shape(prices: Shape<'_>, lag: usize) -> Result<Vec<usize>, String> {
    let [count] = prices.dims()?;
    count.checked_sub(lag).map(|count| vec![count]).ok_or_else(|| format!("{count} prices have no lag {lag}"))
}

fn main() -> Result<(), aad::Error> {
    let add_one = registry::op("add_one")?;
    println!("{add_one}\n");
    println!("{}", add_one.call(&[Value::new(&[2, 2], &[1, 2, 3, 4])?])?[0]);
    println!("{}\n", add_one.with("increment_by", 10)?.call(&[0.5_f32.into()])?[0]);

    let returns = registry::op("returns")?.with("lag", 2)?;
    println!("{returns}");
    println!("252 prices give {:?}", returns.infer_shapes(&[&[252]])?);
    println!("{}\n", returns.call(&[[100.0, 80.0, 125.0, 120.0].into()])?[0]);

    let mistakes =
        [returns.call(&[100.0.into()]).err(), returns.with("lag", 0).err(), registry::op("addone").err()];
    mistakes.iter().flatten().for_each(|error| println!("error: {error}"));
    Ok(())
}
