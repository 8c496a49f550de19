//! The reference back end: one path and one instruction at a time, with std's functions and nothing fused.

use aad_core::ir::{Prim, Scalar, Span, Word};
use aad_core::program::{Address, Instr, Local, Program, Space, Template, Term};

use crate::Group;
use crate::kernel::{Guards, Kernel, Memory};

pub(crate) struct Interpreter(pub Program);

impl Kernel for Interpreter {
    fn program(&self) -> &Program {
        &self.0
    }

    fn groups(&self) -> usize {
        1
    }

    fn scratch(&self) -> usize {
        0
    }

    fn run(&self, stage: usize, _: Guards, memory: &mut Memory<'_>) {
        let mut values = Vec::new();
        for lane in 0..Group::LANES {
            for &run in self.0.runs(stage) {
                for columns in self.0.instances(run) {
                    run_instance(
                        &self.0.templates[run.template as usize],
                        columns,
                        lane,
                        memory,
                        &mut values,
                    );
                }
            }
        }
    }
}

fn run_instance(
    template: &Template,
    columns: &[u32],
    lane: usize,
    memory: &mut Memory<'_>,
    values: &mut Vec<Word>,
) {
    values.clear();
    for &instr in &template.instrs {
        let word = |local: Local| values[local as usize];
        let real = |local: Local| f64::from_word(word(local));
        let term = |Term { value, times, negated }: Term| {
            let size = times.map_or(word(value), |times| Prim::Chain.eval([word(value), word(times), 0]));
            if negated { -f64::from_word(size) } else { f64::from_word(size) }
        };
        let element =
            |first: Address, len, index| Span { first: first.resolve(columns) as u32, len }.at(word(index));

        let mut value = 0;
        match instr {
            Instr::Const(bits) => value = bits,
            Instr::Load(address) => value = load(memory, address.space, address.resolve(columns), lane),
            Instr::Prim(prim, operands) => value = prim.eval(operands.map(word)),
            Instr::AddTerm(addend, added) => value = (real(addend) + term(added)).to_word(),
            Instr::Lookup { first, len, index } => value = memory.uniforms[element(first, len, index)],
            Instr::Store(address, stored) => memory.tape[address.resolve(columns)].0[lane] = real(stored),
            Instr::Accumulate(address, added) => memory.sums[address.resolve(columns)].0[lane] += term(added),
            Instr::Scatter { first, len, index, value } => {
                memory.sums[element(first, len, index)].0[lane] += real(value)
            }
        }
        values.push(value);
    }
}

fn load(memory: &Memory<'_>, space: Space, place: usize, lane: usize) -> Word {
    match space {
        Space::Uniform => memory.uniforms[place],
        Space::Draw => memory.draws[place].0[lane].to_word(),
        Space::Tape => memory.tape[place].0[lane].to_word(),
        Space::Sum => memory.sums[place].0[lane].to_word(),
    }
}
