//! The command line: a list of words, in any order, each of which narrows the run.

use aad_backends::Target;

use super::Result;
use crate::contenders::workload::{self, Workload};
use crate::sections;

const BACKENDS: [&str; 4] = ["x86", "simd", "cranelift", "interpreter"];
const INSTRUCTION_SETS: [&str; 3] = ["avx512", "avx2", "portable"];

/// What the words chose. An empty list of sections, workloads, back ends or instruction sets allows them all.
#[derive(Default)]
pub struct Options {
    sections: Vec<String>,
    workloads: Vec<String>,
    backends: Vec<String>,
    instruction_sets: Vec<String>,
    write: bool,
    /// Whether to run fewer rounds, which suits tuning.
    pub quick: bool,
    /// Overrides how many paths of supplied draws the cached runs have.
    pub paths: Option<usize>,
}

impl Options {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut options = Self::default();
        for word in words {
            match word.as_str() {
                "--bench" => {}
                "quick" => options.quick = true,
                "write" => options.write = true,
                name if sections::ALL.iter().any(|section| section.name == name) => {
                    options.sections.push(word.clone());
                }
                name if workload_names().contains(&name) => options.workloads.push(word.clone()),
                name if BACKENDS.contains(&name) => options.backends.push(word.clone()),
                name if INSTRUCTION_SETS.contains(&name) => options.instruction_sets.push(word.clone()),
                other => {
                    let paths = other.strip_prefix("paths=").and_then(|count| count.parse().ok());
                    let unknown = || format!("cannot use `{other}`\n\n{}", Self::usage());
                    options.paths = Some(paths.filter(|&paths| paths > 0).ok_or_else(unknown)?);
                }
            }
        }
        if options.write && options.is_narrowed() {
            return Err("`write` goes with section names only, since the page holds whole tables".into());
        }
        if options.targets().is_empty() {
            return Err("no back end of that name and instruction set runs here".into());
        }
        Ok(options)
    }

    pub fn usage() -> String {
        let sections: String = sections::ALL
            .iter()
            .map(|section| format!("\n  {:<10} {}", section.name, section.about))
            .collect();
        format!(
            "usage: cargo bench -- [WORD]...\n\nSections:{sections}\n\n\
             Workloads: {}\nBack ends: {}\nInstruction sets: {}\n\n\
             quick      fewer rounds\n\
             paths=N    paths of supplied draws in `speed` and `precision`\n\
             write      update the page with the chosen sections; a run with no words always does",
            workload_names().join(" "),
            BACKENDS.join(" "),
            INSTRUCTION_SETS.join(" "),
        )
    }

    pub fn has_section(&self, name: &str) -> bool {
        allows(&self.sections, name)
    }

    pub fn workloads(&self) -> Vec<Box<dyn Workload>> {
        workload::all().into_iter().filter(|workload| allows(&self.workloads, workload.name())).collect()
    }

    /// The chosen CPU back ends, with the widest vectors and the most specialised first.
    pub fn targets(&self) -> Vec<Target> {
        let chosen = |target: &Target| {
            let backend = format!("{:?}", target.backend()).to_lowercase();
            BACKENDS.contains(&backend.as_str())
                && allows(&self.backends, &backend)
                && allows(&self.instruction_sets, target.isa().name())
        };
        Target::all().into_iter().rev().filter(chosen).collect()
    }

    pub fn writes_page(&self) -> bool {
        self.write || (self.sections.is_empty() && !self.is_narrowed())
    }

    fn is_narrowed(&self) -> bool {
        let lists = [&self.workloads, &self.backends, &self.instruction_sets];
        self.quick || self.paths.is_some() || lists.iter().any(|list| !list.is_empty())
    }
}

fn allows(list: &[String], name: &str) -> bool {
    list.is_empty() || list.iter().any(|word| word == name)
}

fn workload_names() -> Vec<&'static str> {
    workload::all().iter().map(|workload| workload.name()).collect()
}
