//! What the hardware allows: value and gradient from hand-written AVX-512, with hand-derived adjoints.
//!
//! `cargo bench -- limit` compiles this with `-C target-cpu=native`, and runs it as `limit asian|lmm PATHS`.
// The kernels are unsafe from end to end: they use intrinsics, and index their tapes without checks.
#![allow(unsafe_op_in_unsafe_fn, unused_unsafe)]

#[cfg(not(target_feature = "avx512dq"))]
compile_error!("these kernels need AVX-512 F and DQ");

#[macro_use]
mod vector;
mod asian;
mod lmm;
mod normals;

use std::hint::black_box;
use std::time::Instant;

const SEED: u64 = 1;
const BLOCK: usize = 32;

/// One path's value in scalar code, given the inputs, the draws, and the stride between draws.
type Scalar = fn(&[f64], &[f64], usize) -> f64;
/// The value and the gradient, summed over a number of blocks.
type Kernel = unsafe fn(&[f64], usize) -> Vec<f64>;

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [name, paths] = &words[..] else { panic!("usage: limit asian|lmm PATHS") };
    let (inputs, draws, scalar, kernel): (Vec<f64>, usize, Scalar, Kernel) = match name.as_str() {
        "asian" => (asian::ASIAN_X.to_vec(), asian::NA, asian::asian_scalar, asian::asian_run),
        "lmm" => (lmm::lmm_x(), lmm::NS, lmm::lmm_scalar, lmm::lmm_run::<2>),
        _ => panic!("there is no kernel for `{name}`"),
    };
    // SAFETY: the processor has AVX-512, and the kernel gets its own inputs.
    let run = |blocks| unsafe { kernel(black_box(&inputs), blocks) };
    let sums = run(1);
    check(scalar, &inputs, draws, &sums);
    println!("{{\"value\": {}}}", sums[0] / BLOCK as f64);

    let blocks = paths.parse::<usize>().expect("a number of paths").div_ceil(BLOCK);
    for _ in std::io::stdin().lines() {
        let start = Instant::now();
        black_box(run(blocks));
        println!("{}", start.elapsed().as_secs_f64() / (blocks * BLOCK) as f64);
    }
}

/// Panics unless the first block's sums match the scalar code, and central bumps of it.
fn check(scalar: Scalar, inputs: &[f64], draws: usize, sums: &[f64]) {
    let mut block = vec![vector::sp(0.0); draws];
    // SAFETY: the processor has AVX-512.
    unsafe { normals::normals(SEED, 0, &mut block) };
    let normals = vector::flat(&block);
    let variance = normals.iter().map(|z| z * z).sum::<f64>() / normals.len() as f64;
    assert!((variance - 1.0).abs() < 0.15, "the draws have variance {variance}");

    let total = |x: &[f64]| (0..BLOCK).map(|path| scalar(x, &normals[path..], BLOCK)).sum::<f64>();
    assert!((sums[0] / total(inputs) - 1.0).abs() < 1e-12, "the value differs from the scalar code's");
    for (index, input) in inputs.iter().enumerate() {
        let (mut up, mut down, bump) = (inputs.to_vec(), inputs.to_vec(), 1e-5 * input);
        up[index] += bump;
        down[index] -= bump;
        let slope = (total(&up) - total(&down)) / (2.0 * bump);
        assert!((slope / sums[1 + index] - 1.0).abs() < 1e-5, "Greek {index} differs from its bump");
    }
}
