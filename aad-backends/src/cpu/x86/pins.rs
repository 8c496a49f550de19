//! Keeps a loop's carried values, its sums and its invariant rows in registers for as long as the loop runs.
//!
//! A trip through memory adds ten cycles to every link of a chain, which is as long as a short instance takes.
//!
//! Invariant: a pin changes no result, so the bits do not depend on where a program's loops are cut.

use aad_core::program::{Address, Carried, Instr, Place, Space, Template};
use iced_x86::Register;
use rustc_hash::FxHashMap;

use super::assembler::Assembler;
use super::code::{Class, Location};
use super::opcode::Opcode;

/// A register that stands for a location while a loop runs.
#[derive(Clone, Copy)]
pub(super) struct Pin {
    pub register: Register,
    /// Whether a store to the location must reach memory too.
    pub writes_through: bool,
}

#[derive(Default)]
pub(super) struct Pins {
    pins: FxHashMap<Location, Pin>,
    loads: Vec<(Register, Location)>,
    stores: Vec<(Register, Location)>,
}

impl Pins {
    /// Pins what fits in half of the registers, which are taken from the top. A long template gets nothing: it
    /// hides the wait, and needs its registers.
    pub fn choose(template: &Template, carried: &[Carried], sums: &[u32], assembler: &Assembler) -> Self {
        let layout = assembler.layout;
        let mut registers = assembler.registers(Class::Vector);
        let mut chosen = Self::default();
        if carried.is_empty() || template.cost() > registers.len() * 3 / 4 {
            return chosen;
        }
        let mut free = registers.split_off(registers.len() / 2);
        let tape = |column| Address { space: Space::Tape, place: Place::Column(column) };
        for pair in carried.iter().take(free.len() / layout.vectors_per_block()) {
            for vector in 0..layout.vectors_per_block() {
                let register = free.pop().expect("the pairs were counted to fit");
                let [load, store] = [pair.load, pair.store].map(|column| layout.locate(tape(column), vector));
                chosen.pins.insert(load, Pin { register, writes_through: false });
                chosen.pins.insert(store, Pin { register, writes_through: !pair.private });
                chosen.loads.push((register, load));
                chosen.stores.extend(pair.private.then_some((register, store)));
            }
        }
        for &sum in sums {
            let sum = Address { space: Space::Sum, place: Place::Fixed(sum) };
            for location in (0..layout.vectors_per_group()).map(|part| layout.locate(sum, part)) {
                let Some(register) = free.pop() else { break };
                chosen.pins.insert(location, Pin { register, writes_through: false });
                chosen.loads.push((register, location));
                chosen.stores.push((register, location));
            }
        }
        // No instance stores a row that it loads, so one that all of them load never changes.
        for instr in &template.instrs {
            let Instr::Load(row @ Address { space: Space::Tape, place: Place::Fixed(_) }) = *instr else {
                continue;
            };
            let Some(spare) = free.len().checked_sub(layout.vectors_per_block()) else { break };
            for (vector, register) in free.drain(spare..).enumerate() {
                chosen.pins.insert(layout.locate(row, vector), Pin { register, writes_through: false });
                chosen.loads.push((register, layout.locate(row, vector)));
            }
        }
        chosen
    }

    pub fn holds(&self, register: Register) -> bool {
        self.loads.iter().any(|&(pinned, _)| pinned == register)
    }

    pub fn get(&self, location: Location) -> Option<Pin> {
        self.pins.get(&location).copied()
    }

    /// Fills the registers before the loop.
    pub fn enter(&self, assembler: &mut Assembler) {
        for &(register, location) in &self.loads {
            assembler.load(Opcode::Move, register, location);
        }
    }

    /// Writes the registers back after the loop, while the table still points at the last instance.
    pub fn leave(&self, assembler: &mut Assembler) {
        for &(register, location) in &self.stores {
            assembler.store(Opcode::Store, location, register);
        }
    }
}
