//! Writes one random payoff for each seed, as source text that the test includes.
//!
//! `AAD_PROGRAMS=100..400 cargo test -p aad-random-programs` tries other seeds.
//!
//! Invariant: a program never panics, and uses only arithmetic that every back end rounds as Rust does, so
//! its value must match to the last bit.

mod expressions;
mod statements;

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const DEFAULT_SEEDS: &str = "0..24";

/// How many statements a program has, at any depth, before it stops nesting them.
const STATEMENTS: usize = 14;

/// What every program starts with: variables of each kind, which its statements then change.
const OPENING: &str = "let (mut x, mut y) = (m.a + rng.normal(), m.b * rng.normal());
let mut z = 0.0;
z += m.c;
let mut v = [m.a, x, y, m.c];
let mut n = 0;
let mut flag = m.flag;
let mut last = Some(y).filter(|t| *t > 0.0);
let mut state = State { level: m.b, hits: 0 };
let mut regime = Regime::Calm;
let mut states = [State { level: x, hits: 1 }, state, state, State { level: y, hits: 2 }];
let mut grid = vec![vec![m.c, x], vec![y, 0.5]];
n += m.slot;";

/// Every variable reaches the result, so no wrong write goes unseen.
const CLOSING: &str =
    "let last = last.unwrap_or(0.25) + grid.concat().iter().fold(0.0, |sum, t| 0.5 * sum + t);
let z = states.iter().fold(z, |sum, state| 0.75 * sum + state.total());
digest([x, y, z, last, state.total(), regime.rate(), n as f64], v, flag)";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=generator");
    println!("cargo::rerun-if-env-changed=AAD_PROGRAMS");
    let seeds = env::var("AAD_PROGRAMS").unwrap_or_else(|_| DEFAULT_SEEDS.to_owned());
    let (first, end) = seeds.split_once("..").ok_or("AAD_PROGRAMS must be a range, such as 100..400")?;
    let mut source = String::new();
    for seed in first.parse()?..end.parse::<u64>()? {
        let body = Writer { state: seed, budget: STATEMENTS, names: 0 }.program();
        writeln!(source, "#[payoff]\nfn program_{seed}(m: &Market, rng: &mut Rng) -> f64 {{\n{body}\n}}\n")?;
        writeln!(
            source,
            "#[test]\nfn seed_{seed}() {{\ncheck(program_{seed}::PAYOFF, program_{seed});\n}}\n"
        )?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("programs.rs"), indented(&source))?)
}

fn indented(source: &str) -> String {
    let mut depth = 0;
    let lines = source.lines().map(|line| {
        let margin = "    ".repeat(depth - usize::from(line.starts_with('}')));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        format!("{margin}{line}\n")
    });
    lines.collect()
}

/// Writes one program.
struct Writer {
    state: u64,
    budget: usize,
    names: usize,
}

/// What the code at some place may use.
#[derive(Clone)]
struct Scope {
    /// Reals that may be read.
    reals: Vec<String>,
    /// Reals that may be written too.
    places: Vec<String>,
    /// Counters of enclosing loops, all below 4.
    indices: Vec<String>,
    /// The labels of the loops that may be left, innermost last.
    loops: Vec<String>,
    /// False while a loop borrows `v`.
    has_array: bool,
}

impl Scope {
    fn with_real(&self, name: &str) -> Self {
        Self { reals: [&self.reals[..], &[name.to_owned()]].concat(), ..self.clone() }
    }

    fn with_place(&self, name: &str) -> Self {
        Self { places: [&self.places[..], &[name.to_owned()]].concat(), ..self.with_real(name) }
    }

    fn with_index(&self, name: &str) -> Self {
        Self { indices: [&self.indices[..], &[name.to_owned()]].concat(), ..self.clone() }
    }

    fn in_loop(&self, label: &str) -> Self {
        Self { loops: [&self.loops[..], &[label.to_owned()]].concat(), ..self.clone() }
    }

    fn in_closure(&self, parameter: &str) -> Self {
        Self { loops: Vec::new(), ..self.with_real(parameter) }
    }
}

impl Writer {
    fn program(&mut self) -> String {
        let places = ["x", "y", "z", "state.level"].map(String::from).to_vec();
        let reals = [&places[..], &places[..], &["m.a", "m.b", "m.level"].map(String::from)].concat();
        let scope = Scope { reals, places, indices: Vec::new(), loops: Vec::new(), has_array: true };
        let mut lines = vec![OPENING.to_owned()];
        while self.budget > 0 {
            lines.push(self.statement(&scope, 3));
        }
        lines.push(CLOSING.to_owned());
        lines.join("\n")
    }

    /// A number below `count`, by SplitMix64.
    fn below(&mut self, count: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % count as u64) as usize
    }

    fn pick(&mut self, choices: &[impl AsRef<str>]) -> String {
        choices[self.below(choices.len())].as_ref().to_owned()
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Replaces each `$` and the letter after it by a random piece of code. The pieces are `R` for a real,
    /// `C` for a condition, `I` for an index below 4, `L` for a literal and `P` for a place.
    fn fill(&mut self, template: &str, scope: &Scope, depth: usize) -> String {
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            text += &match hole {
                "R" => self.real(scope, depth),
                "C" => self.condition(scope, depth),
                "I" => self.index(scope, depth),
                "L" => self.pick(&["0.3", "0.7", "-0.4", "1.1", "-0.9"]),
                "P" => self.pick(&scope.places),
                _ => unreachable!("`${hole}` is not a kind of hole"),
            };
            text += rest;
        }
        text
    }
}
