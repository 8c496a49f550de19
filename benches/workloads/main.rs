//! The benchmark. It checks each contender's answer, then times it in turn with the rest.
//!
//! `cargo bench` runs every section and updates docs/performance.md. `cargo bench -- help` lists the words
//! that pick a part, as in `cargo bench -- speed asian x86 quick`. On the terminal, the project's target follows
//! a figure in brackets, and the misses are listed at the end.

mod contenders;
mod harness;
mod sections;

use std::process::ExitCode;

use harness::options::Options;
use harness::report::Report;
use harness::{Result, machine, memory, page};

#[global_allocator]
static ALLOCATOR: memory::Counting = memory::Counting;

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --benches` runs this too, unoptimised and without the flag.
    if !words.iter().any(|word| word == "--bench") {
        return ExitCode::SUCCESS;
    }
    if words.iter().any(|word| word == "help" || word == "--help") {
        println!("{}", Options::usage());
        return ExitCode::SUCCESS;
    }
    match run(&words) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(words: &[String]) -> Result<()> {
    // Cargo starts this program in `benches`, but every path, the one in `AAD_BENCH_PYTHON` too, is from the root.
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    let options = Options::parse(words)?;
    let setting = machine::describe();
    println!("{setting}\n");
    let mut misses = Vec::new();
    for section in sections::ALL.iter().filter(|section| options.has_section(section.name)) {
        println!("## {}: {}\n", section.name, section.about);
        let mut report = Report::default();
        (section.run)(&options, &mut report).map_err(|error| format!("{}: {error}", section.name))?;
        if options.writes_page() {
            page::update(section.name, &report)?;
        }
        misses.extend(report.misses.iter().map(|miss| format!("{}: {miss}", section.name)));
    }
    if options.writes_page() {
        page::replace("machine", &setting)?;
        println!("Updated {}.", page::PATH);
    }
    println!("Targets missed: {}", misses.len());
    misses.iter().for_each(|miss| println!("  {miss}"));
    Ok(())
}
