//! The reference back end: one path and one instruction at a time, with std's functions and nothing fused.

use aad_core::ir::{Prim, Span, Word};
use aad_core::math::Lane;
use aad_core::precision::{Precision, Word32};
use aad_core::program::{Address, Instr, Local, Program, Space, Template, Term};
use bytemuck::{cast_slice, cast_slice_mut};

use crate::Group;
use crate::block::kernel::{Guards, Kernel, Memory, run_one_stage};

pub(crate) struct Interpreter {
    pub program: Program,
    pub precision: Precision,
}

impl Kernel for Interpreter {
    fn program(&self) -> &Program {
        &self.program
    }

    fn groups(&self) -> usize {
        1
    }

    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) -> usize {
        run_one_stage(self, stage, guards, memory, Self::run_loops)
    }
}

impl Interpreter {
    fn run_loops(&self, stage: usize, _: Guards, memory: &mut Memory<'_>) {
        match self.precision {
            Precision::F32 => run_stage::<Word32>(&self.program, stage, memory),
            _ => run_stage::<Word>(&self.program, stage, memory),
        }
    }
}

fn run_stage<L: Lane>(program: &Program, stage: usize, memory: &mut Memory<'_>) {
    let mut values = Vec::<L>::new();
    for lane in 0..size_of::<Group>() / size_of::<L>() {
        for &run in program.runs(stage) {
            for columns in program.instances(run) {
                run_instance(&program.templates[run.template as usize], columns, lane, memory, &mut values);
            }
        }
    }
}

fn run_instance<L: Lane>(
    template: &Template,
    columns: &[u32],
    lane: usize,
    memory: &mut Memory<'_>,
    values: &mut Vec<L>,
) {
    values.clear();
    for (&instr, &ty) in template.instrs.iter().zip(&template.types) {
        let get = |local: Local| values[local as usize];
        let add_term = |sum: L, Term { value, times, negated }: Term| {
            let size = times.map_or(get(value), |times| L::eval(Prim::Chain, [get(value), get(times), sum]));
            L::eval(if negated { Prim::Sub } else { Prim::Add }, [sum, size, sum])
        };
        let element = |first: Address, len, index| {
            Span { first: first.resolve(columns) as u32, len }.at(get(index).into())
        };

        let mut value = L::zeroed();
        match instr {
            Instr::Const(bits) => value = L::constant(ty, bits),
            Instr::Load(address) => value = load(memory, address.space, address.resolve(columns), lane),
            Instr::Prim(prim, operands) => value = L::eval(prim, operands.map(get)),
            Instr::AddTerm(addend, term) => value = add_term(get(addend), term),
            Instr::Lookup { first, len, index } => {
                value = load(memory, Space::Uniform, element(first, len, index), lane)
            }
            Instr::Store(address, stored) => {
                *lane_mut(&mut memory.tape[address.resolve(columns)], lane) = get(stored)
            }
            Instr::Accumulate(address, term) => {
                let sum = lane_mut(&mut memory.sums[address.resolve(columns)], lane);
                *sum = add_term(*sum, term);
            }
            Instr::Scatter { first, len, index, value } => {
                let sum = lane_mut(&mut memory.sums[element(first, len, index)], lane);
                *sum = add_term(*sum, value.into());
            }
        }
        values.push(value);
    }
}

fn load<L: Lane>(memory: &Memory<'_>, space: Space, place: usize, lane: usize) -> L {
    let group = match space {
        Space::Uniform => return L::of_uniform(memory.uniforms[place]),
        Space::Draw => &memory.draws[place],
        Space::Tape => &memory.tape[place],
        Space::Sum => &memory.sums[place],
    };
    cast_slice(&group.0)[lane]
}

fn lane_mut<L: Lane>(group: &mut Group, lane: usize) -> &mut L {
    &mut cast_slice_mut(&mut group.0)[lane]
}
