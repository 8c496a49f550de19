//! A program as text: its templates, then its stages.

use std::fmt;

use super::{Address, Draw, Instr, Local, Place, Program, Sizes, Skip, Space, Stage, Template, Term};

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let uniforms = self.len_of(Space::Uniform);
        let Sizes { draws, rows, sums, .. } = self.sizes;
        writeln!(f, "program: {uniforms} uniforms, {draws} draws, {rows} tape rows, {sums} sums")?;
        for (number, template) in self.templates.iter().enumerate() {
            write!(f, "template {number}:\n{template}")?;
        }
        if !self.reads_draws_in_place {
            writeln!(f, "first make {}", draws_text(&self.first_draws))?;
        }
        let remainders = self.reverse().end..self.stages.len();
        let has_jumps = self.stages.iter().any(|stage| matches!(stage, Stage::Skip(_) | Stage::Replay(_)));
        for (name, stages) in
            [("forward", self.forward()), ("reverse", self.reverse()), ("remainders", remainders)]
        {
            if !stages.is_empty() || name != "remainders" {
                writeln!(f, "{name}:")?;
            }
            for stage in stages {
                if has_jumps {
                    writeln!(f, " stage {stage}:")?;
                }
                self.write_stage(f, &self.stages[stage])?;
            }
        }
        Ok(())
    }
}

impl Program {
    fn write_stage(&self, f: &mut fmt::Formatter<'_>, stage: &Stage) -> fmt::Result {
        match stage {
            Stage::Runs(runs) => runs.iter().try_for_each(|&run| {
                let first = self.instances(run).next().unwrap_or_default();
                writeln!(f, "  template {} x {}, from {first:?}", run.template, run.count)
            }),
            Stage::Call(call) => {
                let results = call.results.iter().map(|(_, row)| format!("tape[{row}]"));
                let args = call.args.iter().map(|(space, place)| format!("{space}[{place}]"));
                writeln!(f, "  {} = call {} {}", list(results), call.function.name(), list(args))
            }
            Stage::Draws(draws) => writeln!(f, "  make {}", draws_text(draws)),
            Stage::Skip(Skip { mask: (space, place), when, to, remainder }) => {
                writeln!(
                    f,
                    "  if all of {space}[{place}] is {when}, run stage {remainder} and go to stage {to}"
                )
            }
            Stage::Replay(stages) => writeln!(f, "  run stages {stages:?} again"),
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (&instr, local) in self.instrs.iter().zip(0..) {
            let text = match instr {
                Instr::Const(_) | Instr::Load(_) => continue,
                Instr::Prim(prim, _) => {
                    let operands = instr.operands().into_iter().map(|local| self.operand(local));
                    format!("{} {}", prim.name(), list(operands))
                }
                Instr::AddTerm(addend, term) => format!("{} {}", self.operand(addend), self.term(term, "")),
                Instr::Lookup { first, len, index } => format!("{first}[{} of {len}]", self.operand(index)),
                Instr::Store(address, value) => format!("{address} = {}", self.operand(value)),
                Instr::Accumulate(address, term) => format!("{address} {}", self.term(term, "=")),
                Instr::Scatter { first, len, index, value } => {
                    format!("{first}[{} of {len}] += {}", self.operand(index), self.operand(value))
                }
            };
            if instr.is_effect() { writeln!(f, "  {text}") } else { writeln!(f, "  t{local} = {text}") }?;
        }
        Ok(())
    }
}

impl Template {
    fn operand(&self, local: Local) -> String {
        match self.instrs[local as usize] {
            Instr::Const(bits) => self.types[local as usize].show(bits),
            Instr::Load(address) => address.to_string(),
            _ => format!("t{local}"),
        }
    }

    fn term(&self, term: Term, assign: &str) -> String {
        let sign = if term.negated { '-' } else { '+' };
        let value = self.operand(term.value);
        match term.times {
            Some(times) => format!("{sign}{assign} chain {value}, {}", self.operand(times)),
            None => format!("{sign}{assign} {value}"),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Fixed(place) => write!(f, "{}[{place}]", self.space),
            Place::Column(column) => write!(f, "{}[c{column}]", self.space),
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Uniform => "uniform",
            Self::Draw => "draw",
            Self::Tape => "tape",
            Self::Sum => "sum",
        })
    }
}

fn draws_text(draws: &[Draw]) -> String {
    let kind = |draw: &Draw| if draw.is_uniform { "uniform" } else { "normal" };
    list(draws.iter().map(|draw| format!("draw[{}] = {} {}", draw.place, kind(draw), draw.slot)))
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
