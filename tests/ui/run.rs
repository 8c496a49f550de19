//! The compile errors that users see. After changing one, run with `TRYBUILD=overwrite` and read the diff.

use std::process::Command;

/// The compiler whose wording the `.stderr` files have.
const COMPILER: &str = concat!("rustc ", env!("CARGO_PKG_RUST_VERSION"), ".");

#[test]
fn each_mistake_gets_its_error() {
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let version =
        Command::new(rustc).arg("--version").output().map(|output| output.stdout).unwrap_or_default();
    if version.starts_with(COMPILER.as_bytes()) {
        trybuild::TestCases::new().compile_fail("*/*.rs");
    } else {
        eprintln!(
            "skipped: the expected errors are those of {COMPILER}x, and other versions word them differently"
        );
    }
}
