//! Gives registers to the steps of each routine, and encodes them.
//!
//! When registers run out, the value whose next use is furthest away leaves, as in Belady's rule.

use aad_core::ir::Word;
use aad_core::serial::{Routine, Slot};
use iced_x86::{Code as X, Encoder, Register};
use rustc_hash::FxHashMap;

use super::select::{ADD, Action, Encodings, Home, Step, Value, library};
use crate::cpu::x86::assembler::{Operand, instruction, memory};

/// The entry point loads these from its argument, in order. The cursor's fields are first, and are stored again on exit.
/// Calls keep all but the last, which is reloaded from the stack.
const ARGUMENTS: [Register; 7] = [PIECE, COLUMN, SLOT, VALUES, DERIVATIVES, SCRATCH, LITERALS];
const CURSOR_FIELDS: usize = 3;
const PIECE: Register = Register::R15;
const COLUMN: Register = Register::R13;
const SLOT: Register = Register::R14;
const VALUES: Register = Register::RBX;
const DERIVATIVES: Register = Register::R12;
const SCRATCH: Register = Register::RBP;
/// The address of each routine's code, and then the constants.
const LITERALS: Register = Register::RSI;

/// How many vector registers hold values.
const REGISTERS: usize = 15;
/// The remaining vector register, which is free for the work of a single step.
const SPARE: usize = REGISTERS;
/// The bytes at the start of scratch that gather the masks of the traps. Spilled values follow them.
const TRAP_BYTES: usize = 32;

const MOVE: Encodings = [X::VEX_Vmovapd_xmm_xmmm128, X::VEX_Vmovapd_ymm_ymmm256];
const LOAD: Encodings = [X::VEX_Vmovsd_xmm_m64, X::VEX_Vmovupd_ymm_ymmm256];
const LOAD_TO_ALL: Encodings = [X::VEX_Vmovsd_xmm_m64, X::VEX_Vbroadcastsd_ymm_m64];
const STORE: Encodings = [X::VEX_Vmovsd_m64_xmm, X::VEX_Vmovupd_ymmm256_ymm];

fn indexed(base: Register, index: Register, scale: u32, offset: i64) -> Operand {
    Operand::Memory { base, index, scale, offset }
}

pub(super) struct Emitter {
    encoder: Encoder,
    pub position: usize,
    lanes: usize,
    /// A place for each routine's address, and then the constants.
    pub literals: Vec<Word>,
    constants: FxHashMap<Word, usize>,
    /// The most bytes of scratch that any routine uses.
    pub scratch: usize,
}

/// Where the values of one routine are.
struct Allocation {
    held: [Option<Value>; REGISTERS],
    homes: Vec<Option<Home>>,
    /// For each value, the steps that have yet to read it, the latest first.
    uses: Vec<smallvec::SmallVec<[u32; 4]>>,
    scratch: usize,
}

impl Allocation {
    fn next_use(&self, value: Value) -> Option<u32> {
        self.uses[value as usize].last().copied()
    }

    fn register_of(&self, value: Value) -> Option<usize> {
        self.held.iter().position(|&held| held == Some(value))
    }
}

impl Emitter {
    /// Starts with the entry point, which is at position 0.
    pub fn new(lanes: usize, routines: usize) -> Self {
        let (literals, constants) = (vec![0; routines], FxHashMap::default());
        let mut emitter =
            Self { encoder: Encoder::new(64), position: 0, lanes, literals, constants, scratch: TRAP_BYTES };
        ARGUMENTS[..ARGUMENTS.len() - 1].iter().for_each(|&saved| emitter.emit(X::Push_r64, &[saved.into()]));
        // With the return address, seven words leave the stack aligned for calls.
        emitter.emit(X::Push_r64, &[Register::RDI.into()]);
        for (field, register) in ARGUMENTS.into_iter().enumerate() {
            emitter.emit(X::Mov_r64_rm64, &[register.into(), memory(Register::RDI, 8 * field)]);
        }
        emitter.dispatch();
        emitter
    }

    pub fn code(&mut self) -> Vec<u8> {
        self.encoder.take_buffer()
    }

    /// Emits the way back to the caller.
    pub fn exit(&mut self) {
        self.emit(X::Pop_r64, &[Register::RDI.into()]);
        for (field, &register) in ARGUMENTS[..CURSOR_FIELDS].iter().enumerate() {
            self.emit(X::Mov_rm64_r64, &[memory(Register::RDI, 8 * field), register.into()]);
        }
        ARGUMENTS[..ARGUMENTS.len() - 1]
            .iter()
            .rev()
            .for_each(|&saved| self.emit(X::Pop_r64, &[saved.into()]));
        self.emit(X::VEX_Vzeroupper, &[]);
        self.emit(X::Retnq, &[]);
    }

    /// Emits the code that runs one piece, moves past it, and jumps to the next one's.
    pub fn routine(&mut self, routine: &Routine, steps: &[Step], is_reverse: bool) {
        let sizes = [(COLUMN, 4 * routine.columns as i64), (SLOT, routine.owned as i64)];
        if is_reverse {
            sizes.into_iter().for_each(|(register, size)| self.advance(register, -size));
        }
        let mut uses = vec![smallvec::SmallVec::new(); steps.len()];
        for (position, step) in steps.iter().enumerate().rev() {
            step.sources.iter().for_each(|&source| uses[source as usize].push(position as u32));
        }
        let mut places =
            Allocation { held: [None; REGISTERS], homes: vec![None; steps.len()], uses, scratch: TRAP_BYTES };
        (0..).zip(steps).for_each(|(value, step)| self.step(&mut places, value, step));
        self.scratch = self.scratch.max(places.scratch);
        if !is_reverse {
            sizes.into_iter().for_each(|(register, size)| self.advance(register, size));
        }
        self.advance(PIECE, if is_reverse { -4 } else { 4 });
        self.dispatch();
    }

    fn step(&mut self, places: &mut Allocation, value: Value, Step { action, sources }: &Step) {
        if let Action::Call(prim) = *action {
            return self.call(places, value, library(prim) as usize, sources);
        }
        let registers: smallvec::SmallVec<[usize; 3]> =
            sources.iter().map(|&source| self.fetch(places, source, sources)).collect();
        sources.iter().for_each(|&source| _ = places.uses[source as usize].pop());
        let mut operands: smallvec::SmallVec<[Operand; 5]> =
            registers.iter().map(|&number| self.vector(number)).collect();
        match *action {
            Action::Read(home) => places.homes[value as usize] = Some(home),
            Action::Compute(encodings, byte) => {
                let result = self.vacate(places, &[]);
                places.held[result] = Some(value);
                operands.insert(0, self.vector(result));
                operands.extend(byte.map(Operand::Byte));
                self.sized(encodings, &operands);
            }
            Action::Write(home) => {
                let address = self.address(home);
                self.sized(STORE, &[address, operands[0]]);
                places.homes[sources[0] as usize].get_or_insert(home);
            }
            Action::AddTo(home) => {
                let (address, spare) = (self.address(home), self.vector(SPARE));
                self.sized(ADD, &[spare, operands[0], address]);
                self.sized(STORE, &[address, spare]);
            }
            Action::Trap => {
                self.emit(
                    X::VEX_Vmovq_rm64_xmm,
                    &[Register::RAX.into(), (Register::XMM0 + registers[0] as u32).into()],
                );
                self.emit(X::Or_rm64_r64, &[memory(SCRATCH, 0), Register::RAX.into()]);
            }
            Action::Call(_) => unreachable!("it was handled above"),
        }
    }

    /// A call takes its operands in the first registers, and may overwrite every one.
    fn call(&mut self, places: &mut Allocation, value: Value, function: usize, sources: &[Value]) {
        let only = if let [only] = *sources { places.register_of(only) } else { None };
        if only.is_some() {
            places.uses[sources[0] as usize].pop();
        }
        (0..REGISTERS).for_each(|register| self.evict(places, register));
        match only {
            Some(0) => {}
            Some(register) => self.sized(MOVE, &[self.vector(0), self.vector(register)]),
            None => {
                for (register, &source) in sources.iter().enumerate() {
                    self.load(register, places.homes[source as usize].expect("it has been spilled"));
                    places.uses[source as usize].pop();
                }
            }
        }
        if self.lanes > 1 {
            self.emit(X::VEX_Vzeroupper, &[]);
        }
        let function = self.address(Home::Constant(function as Word));
        self.emit(X::Call_rm64, &[function]);
        self.emit(X::Mov_r64_rm64, &[LITERALS.into(), memory(Register::RSP, 0)]);
        self.emit(X::Mov_r64_rm64, &[LITERALS.into(), memory(LITERALS, 8 * (ARGUMENTS.len() - 1))]);
        if self.lanes > 1 {
            self.emit(X::VEX_Vbroadcastsd_ymm_xmm, &[Register::YMM0.into(), Register::XMM0.into()]);
        }
        places.held[0] = Some(value);
    }

    /// The register that holds a value, which is loaded without displacing any of `kept`.
    fn fetch(&mut self, places: &mut Allocation, value: Value, kept: &[Value]) -> usize {
        places.register_of(value).unwrap_or_else(|| {
            let register = self.vacate(places, kept);
            self.load(register, places.homes[value as usize].expect("a value is in a register or in memory"));
            places.held[register] = Some(value);
            register
        })
    }

    /// Empties a register that holds none of `kept`.
    fn vacate(&mut self, places: &mut Allocation, kept: &[Value]) -> usize {
        let distance = |&register: &usize| match places.held[register] {
            Some(value) if kept.contains(&value) => 0,
            held => {
                held.and_then(|value| places.next_use(value)).map_or(u64::MAX, |step| 1 + u64::from(step))
            }
        };
        let register = (0..REGISTERS).max_by_key(distance).expect("there are registers");
        self.evict(places, register);
        register
    }

    fn evict(&mut self, places: &mut Allocation, register: usize) {
        let Some(value) = places.held[register].take() else { return };
        if places.next_use(value).is_some() && places.homes[value as usize].is_none() {
            self.sized(STORE, &[memory(SCRATCH, places.scratch), self.vector(register)]);
            places.homes[value as usize] = Some(Home::Spilled(places.scratch));
            places.scratch += 8 * self.lanes;
        }
    }

    fn load(&mut self, register: usize, home: Home) {
        let address = self.address(home);
        let is_whole = matches!(home, Home::Derivative(_) | Home::Spilled(_));
        self.sized(if is_whole { LOAD } else { LOAD_TO_ALL }, &[self.vector(register), address]);
    }

    /// The operand for a place. It stays valid until the next one is asked for.
    fn address(&mut self, home: Home) -> Operand {
        let (base, slot, lanes) = match home {
            Home::Spilled(offset) => return memory(SCRATCH, offset),
            Home::Constant(bits) => {
                let place = *self.constants.entry(bits).or_insert(self.literals.len());
                self.literals.extend((place == self.literals.len()).then_some(bits));
                return memory(LITERALS, 8 * place);
            }
            Home::Value(slot) => (VALUES, slot, 1),
            Home::Derivative(slot) => (DERIVATIVES, slot, self.lanes),
        };
        let (mut index, offset) = match slot {
            Slot::Own(own) => (SLOT, 8 * lanes * own as usize),
            Slot::Column(column) => {
                self.emit(X::Mov_r32_rm32, &[Register::EAX.into(), memory(COLUMN, 4 * column as usize)]);
                (Register::RAX, 0)
            }
        };
        if lanes > 1 {
            self.emit(X::Lea_r64_m, &[Register::RAX.into(), indexed(Register::None, index, lanes as u32, 0)]);
            index = Register::RAX;
        }
        indexed(base, index, 8, offset as i64)
    }

    fn advance(&mut self, register: Register, by: i64) {
        self.emit(X::Lea_r64_m, &[register.into(), indexed(register, Register::None, 1, by)]);
    }

    fn dispatch(&mut self) {
        self.emit(X::Mov_r32_rm32, &[Register::EAX.into(), memory(PIECE, 0)]);
        self.emit(X::Jmp_rm64, &[indexed(LITERALS, Register::RAX, 8, 0)]);
    }

    fn vector(&self, number: usize) -> Operand {
        (if self.lanes == 1 { Register::XMM0 } else { Register::YMM0 } + number as u32).into()
    }

    fn sized(&mut self, encodings: Encodings, operands: &[Operand]) {
        self.emit(encodings[usize::from(self.lanes > 1)], operands);
    }

    fn emit(&mut self, code: X, operands: &[Operand]) {
        let encoded = self.encoder.encode(&instruction(code, operands), self.position as u64);
        self.position += encoded.unwrap_or_else(|fault| panic!("{code:?} has no encoding: {fault}"));
    }
}
