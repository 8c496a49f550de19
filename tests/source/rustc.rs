//! Builds and runs a program around generated modules.

use std::path::Path;
use std::process::Command;

/// Compiles `main` with each module beside it, and gives the numbers on each line that it prints. It runs in
/// a folder that holds `files`.
pub fn run(name: &str, main: &str, modules: &[(&str, String)], files: &[(&str, Vec<u8>)]) -> Vec<Vec<f64>> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("source-{name}-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let mut root = String::from("#![deny(warnings)]\n");
    for (module, source) in modules {
        std::fs::write(folder.join(format!("{module}.rs")), source).unwrap();
        root += &format!("pub mod {module};\n");
    }
    std::fs::write(folder.join("main.rs"), root + main).unwrap();
    files.iter().for_each(|(file, bytes)| std::fs::write(folder.join(file), bytes).unwrap());

    // Found beside cargo, so that it is this toolchain's whatever the folder.
    let beside_cargo = Path::new(env!("CARGO")).with_file_name("rustc");
    let rustc = if beside_cargo.exists() { beside_cargo } else { "rustc".into() };
    output_of(Command::new(rustc).args(["--edition", "2024", "main.rs"]).current_dir(&folder));
    let printed = output_of(Command::new(folder.join("main")).current_dir(&folder));
    std::fs::remove_dir_all(folder).unwrap();
    printed
        .lines()
        .map(|line| line.split_whitespace().map(|number| number.parse().unwrap()).collect())
        .collect()
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
