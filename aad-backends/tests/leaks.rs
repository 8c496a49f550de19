//! Generated code is unmapped with its kernel. This test has a process to itself, because it reads the
//! process's own count of executable memory.
#![cfg(target_os = "linux")]

use aad_backends::{Backend, Target};
use aad_core::ir::{Algebra, Builder, Op, Prim};
use aad_core::pipeline::Plan;

fn executable_bytes() -> usize {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let size = |line: &str| {
        let (range, permissions) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).unwrap());
        permissions[..4].contains('x').then_some(end - start)
    };
    maps.lines().filter_map(size).sum()
}

#[test]
fn dropping_a_kernel_frees_its_code() {
    let mut ir = Builder::default();
    let draw = ir.node(Op::Draw(0), &[]);
    let root = ir.apply(Prim::Sqrt, &[draw]);
    ir.new_output(root);
    let plan = Plan::new(&ir.finish(), 0).unwrap();

    let before = executable_bytes();
    for target in Target::all() {
        let kernel = target.compile(plan.value_program()).unwrap();
        let generates = matches!(target.backend(), Backend::Cranelift | Backend::X86);
        assert_eq!(executable_bytes() > before, generates, "{target:?}");
        drop(kernel);
        assert_eq!(executable_bytes(), before, "{target:?}");
    }
}
