//! Tests that need a process of their own.

use std::process::Command;

const ALONE: &str = "AAD_TEST_RUNS_ALONE";

/// Runs the calling test in a new process, where it neither disturbs the others nor is disturbed.
pub fn alone(test: fn()) {
    if std::env::var_os(ALONE).is_some() {
        return test();
    }
    let name = std::thread::current().name().expect("a test's thread has its name").to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", &name]).env(ALONE, "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
}
