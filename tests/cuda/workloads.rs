//! The six workloads against their reference answers.

use aad::prelude::*;

use crate::{has_device, reference};

fn check(precision: Precision, tolerance: impl Fn(&str) -> f64) {
    for workload in reference::all().take_while(|_| has_device()) {
        let draws = Draws::new(&workload.normals, workload.draws_per_path).unwrap();
        let error = workload.error(&(workload.build)(Backend::Cuda, precision).run(Run::draws(&draws)));
        println!("{} in {precision:?}: {error:.1e}", workload.name);
        assert!(error <= tolerance(workload.name), "{}: {error:e}", workload.name);
    }
}

#[test]
fn double_precision_matches_the_reference() {
    check(Precision::F64, |_| 1e-12);
}

/// docs/accuracy.md explains the tolerances, which are those of every back end.
#[test]
fn single_precision_matches_the_reference() {
    check(Precision::F32, |name| if matches!(name, "heston" | "localvol") { 1e-3 } else { 1e-5 });
}
