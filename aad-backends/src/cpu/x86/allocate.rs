//! Gives values registers, and assembles each operation as soon as it has them.
//!
//! When registers run out, the value that is needed last is evicted (Belady's rule). One with a home in
//! memory is just dropped; any other is spilled to scratch.

use iced_x86::Register;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assembler::{Assembler, Masking, Operand};
use super::code::{Action, Area, Body, Class, Home, Location, MachineOp, Step, Value, ValueInfo};
use super::opcode::Opcode;
use super::pins::{Pin, Pins};
use crate::Group;

/// Assembles a body with these registers of each class. Returns the bytes of scratch that it uses.
pub(super) fn assemble(
    body: &Body,
    registers: [Vec<Register>; 2],
    pins: &Pins,
    assembler: &mut Assembler,
) -> usize {
    let unassigned = |&ValueInfo { class, home }| ValueState {
        class,
        home,
        register: None,
        pin: None,
        uses: SmallVec::new(),
    };
    let mut states: Vec<ValueState> = body.values.iter().map(unassigned).collect();
    for (position, Step { op, .. }) in body.steps.iter().enumerate().rev() {
        for value in op.reads() {
            let uses = &mut states[value as usize].uses;
            if uses.last() != Some(&(position as u32)) {
                uses.push(position as u32);
            }
        }
    }
    let banks = registers.map(|bank| bank.into_iter().map(|register| (register, None)).collect());
    let pinned_values = (body.values.iter().zip(0..)).filter_map(|(info, value)| match info.home {
        Some(Home::Whole(location)) => pins.get(location).map(|pin| (pin.register, value)),
        _ => None,
    });
    let pinned: FxHashMap<Register, Value> = pinned_values.collect();
    for (&register, &value) in &pinned {
        states[value as usize].pin = Some(register);
    }
    let free_spills = Vec::new();
    let mut allocator =
        Allocator { assembler, pins, pinned, states, banks, position: 0, free_spills, scratch: body.scratch };
    for Step { op, result, .. } in &body.steps {
        allocator.operation(op, *result);
        allocator.position += 1;
    }
    body.scatters.iter().for_each(|&scatter| allocator.assembler.scatter(scatter));
    allocator.scratch
}

struct ValueState {
    class: Class,
    home: Option<Home>,
    register: Option<Register>,
    /// The pinned register that the value arrives in, until the value for the next instance takes it.
    pin: Option<Register>,
    /// The positions of the operations that have yet to read the value, with the next one last.
    uses: SmallVec<[u32; 4]>,
}

struct Allocator<'a> {
    assembler: &'a mut Assembler,
    pins: &'a Pins,
    /// The value that each pinned register has at the start of the instance.
    pinned: FxHashMap<Register, Value>,
    states: Vec<ValueState>,
    /// For each class, its registers and what they hold.
    banks: [Vec<(Register, Option<Value>)>; 2],
    position: u32,
    free_spills: Vec<Location>,
    scratch: usize,
}

impl Allocator<'_> {
    fn operation(&mut self, op: &MachineOp, result: Option<Value>) {
        let defined = || result.expect("this action defines a value");
        match op.action {
            Action::Plain(opcode, immediate) => self.plain(op, opcode, immediate, defined()),
            Action::Overwrite(opcode) => {
                self.overwrite(op, opcode, [op.sources[0], op.sources[1], op.sources[2]], defined())
            }
            Action::MulAdd { negated } => self.mul_add(op, negated, defined()),
            Action::Fresh(opcode) => {
                let register = self.define(defined()).into();
                self.assembler.op(opcode, &[register; 3]);
            }
            Action::Store(location) => self.store(op.sources[0], location),
            Action::Gather(table) => {
                let (indices, all) = (self.load(op.sources[1]), self.load(op.sources[2]));
                let register = self.take_over(op.sources[0], defined());
                self.assembler.gather(register, table, indices, all);
            }
            Action::Patch(prim) => {
                let [a, b, mask] = [1, 2, 3].map(|k| self.load(op.sources[k]));
                let register = self.take_over(op.sources[0], defined());
                self.assembler.patch(prim, [register, a, b], mask);
            }
            Action::AddTo { sum, negated } => self.add_to(sum, negated, op.sources[0], defined()),
        }
        self.finish_reading(op);
        if let Some(result) = result.filter(|&result| self.state(result).uses.is_empty()) {
            self.release(result);
        }
    }

    fn plain(&mut self, op: &MachineOp, opcode: Opcode, immediate: Option<u8>, result: Value) {
        let mut sources = op.sources.clone();
        if opcode.commutes() && self.stays_in_memory(sources[0]) {
            sources.swap(0, 1);
        }
        let masking = self.masking(op, opcode);
        let (&last, others) = sources.split_last().expect("a plain instruction has a source");
        let mut operands: SmallVec<[Operand; 5]> =
            others.iter().map(|&source| self.load(source).into()).collect();
        let in_memory = opcode.reads_memory(self.assembler.vectors()) && self.stays_in_memory(last);
        let last_register = (!in_memory).then(|| self.load(last));
        // The result may take the register of a source that dies here.
        op.reads().for_each(|source| self.release_register_if_dying(source));
        operands.insert(0, self.define(result).into());
        operands.push(last_register.map_or_else(|| self.memory(last), Operand::from));
        operands.extend(immediate.map(Operand::Byte));
        self.assembler.masked_op(opcode, &operands, masking);
    }

    /// Each form of the instruction overwrites one source and may read another from memory.
    fn mul_add(&mut self, op: &MachineOp, negated: bool, result: Value) {
        use Opcode::{Fma132, Fma213, Fma231, Fnma132, Fnma213, Fnma231};
        let [into_addend, into_factor, into_factor_times_memory] =
            if negated { [Fnma231, Fnma213, Fnma132] } else { [Fma231, Fma213, Fma132] };
        let (mut a, mut b, c) = (op.sources[0], op.sources[1], op.sources[2]);
        if self.cost_of_overwriting(b) < self.cost_of_overwriting(a) {
            (a, b) = (b, a);
        }
        let (opcode, sources) = if self.cost_of_overwriting(c) <= self.cost_of_overwriting(a) {
            (into_addend, if self.stays_in_memory(a) { [c, b, a] } else { [c, a, b] })
        } else if self.stays_in_memory(b) {
            (into_factor_times_memory, [a, c, b])
        } else {
            (into_factor, [a, b, c])
        };
        self.overwrite(op, opcode, sources, result);
    }

    fn cost_of_overwriting(&self, value: Value) -> u8 {
        match (self.is_dying(value), self.state(value).register) {
            (true, Some(_)) => 0,
            (true, None) => 1,
            (false, _) => 2,
        }
    }

    fn overwrite(
        &mut self,
        op: &MachineOp,
        opcode: Opcode,
        [first, second, third]: [Value; 3],
        result: Value,
    ) {
        let masking = self.masking(op, opcode);
        let second = self.load(second);
        let third_register = (first == third || !self.stays_in_memory(third)).then(|| self.load(third));
        let register = self.take_over(first, result);
        let third = third_register.map_or_else(|| self.memory(third), Operand::from);
        self.assembler.masked_op(opcode, &[register.into(), second.into(), third], masking);
    }

    fn store(&mut self, value: Value, location: Location) {
        let pin = self.pins.get(location);
        if let Some(pin) = pin {
            self.unpin(pin.register);
            let register = self.load(value);
            self.assembler.op(Opcode::Move, &[pin.register.into(), register.into()]);
        }
        if pin.is_some_and(|pin| !pin.writes_through) {
            return;
        }
        let register = self.load(value);
        self.assembler.store(Opcode::Store, location, register);
        if location.area == Area::Tape {
            self.states[value as usize].home.get_or_insert(Home::Whole(location));
        }
    }

    /// Moves the value that arrived in a pinned register out of it, if it is still needed.
    fn unpin(&mut self, pin: Register) {
        let Some(value) = self.pinned.remove(&pin).filter(|&value| !self.state(value).uses.is_empty()) else {
            return;
        };
        // The row that it came from may never have been written.
        (self.states[value as usize].pin, self.states[value as usize].home) = (None, None);
        let register = self.define(value);
        self.assembler.op(Opcode::Move, &[register.into(), pin.into()]);
    }

    fn add_to(&mut self, sum: Location, negated: bool, value: Value, spare: Value) {
        let opcode = if negated { Opcode::Sub } else { Opcode::Add };
        if let Some(Pin { register, .. }) = self.pins.get(sum) {
            let value = self.load(value);
            return self.assembler.op(opcode, &[register.into(), register.into(), value.into()]);
        }
        let (value, spare) = (self.load(value).into(), self.define(spare).into());
        let address = self.assembler.address(sum);
        self.assembler.op(Opcode::Move, &[spare, address]);
        self.assembler.op(opcode, &[spare, spare, value]);
        self.assembler.op(Opcode::Store, &[address, spare]);
    }

    fn masking(&mut self, op: &MachineOp, opcode: Opcode) -> Masking {
        match op.mask.map(|mask| self.load(mask)) {
            None => Masking::All,
            Some(mask) if opcode == Opcode::Blend => Masking::Merging(mask),
            Some(mask) => Masking::Zeroing(mask),
        }
    }

    /// Returns a register for `result` that holds `source`, which is the source's own register if it dies here.
    fn take_over(&mut self, source: Value, result: Value) -> Register {
        let from = self.load(source);
        self.release_register_if_dying(source);
        if self.state(source).register.or(self.state(source).pin).is_none() {
            self.assign(result, from);
            return from;
        }
        let register = self.define(result);
        self.assembler.op(Opcode::Move, &[register.into(), from.into()]);
        register
    }

    fn state(&self, value: Value) -> &ValueState {
        &self.states[value as usize]
    }

    fn is_dying(&self, value: Value) -> bool {
        self.state(value).uses.len() == 1
    }

    /// Whether to read a value straight from memory: a register would not be used again, or none is free.
    fn stays_in_memory(&self, value: Value) -> bool {
        let state = self.state(value);
        let is_there = state.class == Class::Vector
            && state.register.or(state.pin).is_none()
            && matches!(state.home, Some(Home::Whole(_)));
        is_there
            && (self.is_dying(value)
                || self.banks[Class::Vector as usize].iter().all(|(_, held)| held.is_some()))
    }

    fn memory(&mut self, value: Value) -> Operand {
        let (Home::Whole(location) | Home::Lane(location)) =
            self.state(value).home.expect("a value outside the registers has a home");
        self.assembler.address(location)
    }

    fn load(&mut self, value: Value) -> Register {
        if let Some(register) = self.state(value).register.or(self.state(value).pin) {
            return register;
        }
        let opcode = match (self.state(value).class, self.state(value).home) {
            (Class::Mask, _) => Opcode::MaskMove,
            (Class::Vector, Some(Home::Lane(_))) => Opcode::Broadcast,
            (Class::Vector, _) => Opcode::Move,
        };
        let register = self.define(value);
        let memory = self.memory(value);
        self.assembler.op(opcode, &[register.into(), memory]);
        register
    }

    /// Finds a register for a value. The current sources have the nearest use, so they are never evicted.
    fn define(&mut self, value: Value) -> Register {
        let bank = &self.banks[self.state(value).class as usize];
        let next_use = |held: Option<Value>| {
            held.map_or(u32::MAX, |held| self.state(held).uses.last().copied().unwrap_or(0))
        };
        let free = bank.iter().find(|(_, held)| held.is_none());
        let &(register, held) = free
            .or_else(|| bank.iter().max_by_key(|&&(_, held)| next_use(held)))
            .expect("a class has registers");
        if let Some(held) = held {
            self.spill(held, register);
        }
        self.assign(value, register);
        register
    }

    fn assign(&mut self, value: Value, register: Register) {
        self.states[value as usize].register = Some(register);
        *self.holder(self.state(value).class, register) = Some(value);
    }

    fn holder(&mut self, class: Class, register: Register) -> &mut Option<Value> {
        let bank = &mut self.banks[class as usize];
        let first = bank[0].0 as usize;
        &mut bank[register as usize - first].1
    }

    fn spill(&mut self, value: Value, register: Register) {
        self.states[value as usize].register = None;
        if self.state(value).home.is_some() {
            return;
        }
        let location = self.free_spills.pop().unwrap_or_else(|| {
            self.scratch += size_of::<Group>();
            Location::at(Area::Scratch, self.scratch - size_of::<Group>())
        });
        let opcode = if self.state(value).class == Class::Mask { Opcode::MaskStore } else { Opcode::Store };
        self.assembler.store(opcode, location, register);
        self.states[value as usize].home = Some(Home::Whole(location));
    }

    fn release_register_if_dying(&mut self, value: Value) {
        if self.is_dying(value) {
            self.release_register(value);
        }
    }

    fn release_register(&mut self, value: Value) {
        if let Some(register) = self.states[value as usize].register.take() {
            *self.holder(self.state(value).class, register) = None;
        }
    }

    fn release(&mut self, value: Value) {
        self.release_register(value);
        if let Some(Home::Whole(location @ Location { area: Area::Scratch, .. })) =
            self.states[value as usize].home.take()
        {
            self.free_spills.push(location);
        }
    }

    fn finish_reading(&mut self, op: &MachineOp) {
        for value in op.reads() {
            let uses = &mut self.states[value as usize].uses;
            if uses.last() == Some(&self.position) {
                uses.pop();
                if uses.is_empty() {
                    self.release(value);
                }
            }
        }
    }
}
