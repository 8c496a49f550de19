//! Caps on memory and time, for tests that would otherwise take the machine down when they fail.

/// Runs the calling test again with at most this much address space and CPU time, where a shell can see to it.
pub fn under_caps(mebibytes: u64, seconds: u64, body: impl FnOnce()) {
    const MARK: &str = "AAD_TEST_IS_CAPPED";
    if !cfg!(target_os = "linux") || std::env::var_os(MARK).is_some() {
        return body();
    }
    let script = format!("ulimit -v {} && ulimit -t {seconds} && exec \"$@\"", mebibytes * 1_024);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, "sh"]).arg(std::env::current_exe().unwrap());
    shell.args(["--exact", std::thread::current().name().unwrap()]);
    // Each thread reserves address space, so their number must not depend on the machine.
    let output = shell.env(MARK, "1").env("RAYON_NUM_THREADS", "2").output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "{}: {text}", output.status);
}
