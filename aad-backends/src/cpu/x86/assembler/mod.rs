//! Encodes instructions, and owns the general registers: the pointers, the addressing and the control flow.
//!
//! Generated code is threaded: each routine does one [`Leg`] of a route, and then jumps to the next leg's routine.

mod control;
mod patch;

use aad_core::program::Place;
use iced_x86::{Code, Encoder, Instruction, OpKind, Register};

pub(super) use self::control::{Controls, Leg};
use super::code::{Area, Class, Location, Scatter};
use super::layout::Layout;
use super::opcode::Opcode;
use crate::vector::isa::VectorType;

/// The entry point loads each field into the register at the same position in [`ARGUMENTS`].
#[repr(C)]
pub(super) struct Arguments {
    pub uniforms: *const u8,
    pub draws: *const u8,
    pub draw_stride: usize,
    pub triple_draw_stride: usize,
    pub tape: *mut u8,
    pub sums: *mut u8,
    pub scratch: *mut u8,
    pub constants: *const u8,
    pub route: *const Leg,
}

const UNIFORMS: Register = Register::RBX;
const DRAWS: Register = Register::R8;
const DRAW_STRIDE: Register = Register::R9;
const TRIPLE_DRAW_STRIDE: Register = Register::R10;
const TAPE: Register = Register::R11;
const SUMS: Register = Register::R12;
const SCRATCH: Register = Register::R13;
const CONSTANTS: Register = Register::RBP;
const TABLE: Register = Register::R14;
const ROUTE: Register = Register::R15;
const ARGUMENTS: [Register; 9] =
    [UNIFORMS, DRAWS, DRAW_STRIDE, TRIPLE_DRAW_STRIDE, TAPE, SUMS, SCRATCH, CONSTANTS, ROUTE];
const CALLEE_SAVED: [Register; 6] = [UNIFORMS, SUMS, SCRATCH, CONSTANTS, TABLE, ROUTE];
const COUNT: Register = Register::RDI;
/// These hold the addresses of the columns that were used last, and serve a scatter as its index.
const POINTERS: [Register; 4] = [Register::RAX, Register::RCX, Register::RDX, Register::RSI];

/// The first bytes of scratch, through which a gather reads its indices.
pub(super) const GATHER_SCRATCH: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Register(Register),
    Memory { base: Register, index: Register, scale: u32, offset: i64 },
    Byte(u8),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

pub(super) fn memory(base: Register, offset: usize) -> Operand {
    Operand::Memory { base, index: Register::None, scale: 1, offset: offset as i64 }
}

/// Which lanes an AVX-512 instruction writes.
#[derive(Clone, Copy)]
pub(super) enum Masking {
    All,
    Merging(Register),
    Zeroing(Register),
}

/// What a pointer register holds: the sum of these parts.
#[derive(Clone, Copy, Default, PartialEq)]
struct Pointer {
    start: Option<Register>,
    column: Option<u32>,
    /// Whether it skips the first four groups of draws.
    later_draws: bool,
}

pub(super) struct Assembler {
    pub layout: Layout,
    encoder: Encoder,
    position: usize,
    /// The position of the routine that every patch calls, once one has needed it.
    patch_routine: Option<usize>,
    /// Each pointer register and what it holds, the least recently used first.
    pointers: [(Register, Pointer); POINTERS.len()],
}

impl Assembler {
    pub fn new(layout: Layout) -> Self {
        let pointers = POINTERS.map(|register| (register, Pointer::default()));
        Self { layout, encoder: Encoder::new(64), position: 0, patch_routine: None, pointers }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.encoder.take_buffer()
    }

    pub fn vectors(&self) -> VectorType {
        self.layout.vectors
    }

    /// The registers that values of a class may take. Mask register 0 cannot mask an instruction.
    pub fn registers(&self, class: Class) -> Vec<Register> {
        let (first, count) = match class {
            Class::Vector if self.vectors().has_avx512() => (Register::ZMM0, 32),
            Class::Vector => (Register::YMM0, 16),
            Class::Mask => (Register::K1, 7),
        };
        (0..count).map(|number: u32| first + number).collect()
    }

    /// Returns the position for a jump to land at, and forgets what the pointer registers hold.
    pub fn label(&mut self) -> usize {
        self.pointers = POINTERS.map(|register| (register, Pointer::default()));
        self.position
    }

    /// Moves the table by this many columns.
    pub fn advance(&mut self, columns: isize) {
        let offset = columns as i64 * size_of::<u32>() as i64;
        let moved = Operand::Memory { base: TABLE, index: Register::None, scale: 1, offset };
        self.general(Code::Lea_r64_m, &[TABLE.into(), moved]);
    }

    /// Jumps back to `start` if the run has another instance.
    pub fn repeat(&mut self, start: usize) {
        self.general(Code::Dec_rm64, &[COUNT.into()]);
        self.branch(Code::Jne_rel32_64, start);
    }

    /// Emits a vector instruction on all lanes.
    pub fn op(&mut self, opcode: Opcode, operands: &[Operand]) {
        self.masked_op(opcode, operands, Masking::All);
    }

    pub fn load(&mut self, opcode: Opcode, to: Register, from: Location) {
        let address = self.address(from);
        self.op(opcode, &[to.into(), address]);
    }

    pub fn store(&mut self, opcode: Opcode, to: Location, from: Register) {
        let address = self.address(to);
        self.op(opcode, &[address, from.into()]);
    }

    pub fn masked_op(&mut self, opcode: Opcode, operands: &[Operand], masking: Masking) {
        let mut instruction = instruction(opcode.code(self.vectors()), operands);
        if let Masking::Merging(mask) | Masking::Zeroing(mask) = masking {
            instruction.set_op_mask(mask);
        }
        instruction.set_zeroing_masking(matches!(masking, Masking::Zeroing(_)));
        self.encode(&instruction);
    }

    /// The operand for a location. It stays valid until its pointer register is reused, a few requests later.
    pub fn address(&mut self, location: Location) -> Operand {
        if let (Place::Column(column), false) = (location.place, matches!(location.area, Area::Draws(_))) {
            let index = self.pointer(Pointer { column: Some(column), ..Pointer::default() });
            let base = start_of(location.area);
            return Operand::Memory { base, index, scale: 1, offset: location.offset.into() };
        }
        let (base, offset) = self.base_of(location);
        let (index, scale) = match location.area {
            Area::Draws(1 | 5) => (DRAW_STRIDE, 1),
            Area::Draws(2 | 6) => (DRAW_STRIDE, 2),
            Area::Draws(3 | 7) => (TRIPLE_DRAW_STRIDE, 1),
            _ => (Register::None, 1),
        };
        Operand::Memory { base, index, scale, offset: offset as i64 }
    }

    /// Reads each lane of `result` from `table` at its index. `all` has every lane set, and is destroyed.
    pub fn gather(&mut self, result: Register, table: Location, indices: Register, all: Register) {
        let (base, offset) = self.base_of(table);
        let scale = self.layout.place_bytes(table.area) as u32;
        let entries = |index| Operand::Memory { base, index, scale, offset: offset as i64 };
        match self.vectors() {
            vectors if vectors.has_avx512() => {
                self.masked_op(Opcode::Gather, &[result.into(), entries(indices)], Masking::Merging(all))
            }
            vectors if vectors.is_f32() => {
                self.op(Opcode::Gather, &[result.into(), entries(indices), all.into()])
            }
            // Four plain loads are as fast on the best processors, and several times faster on the rest.
            _ => {
                self.op(Opcode::Store, &[memory(SCRATCH, 0), indices.into()]);
                let index = self.take_pointer(Pointer::default());
                let [low, high] = [result, all]
                    .map(|vector| Operand::from(renumbered(vector, Register::YMM0, Register::XMM0)));
                for (half, lane) in [(low, 0), (high, 2)] {
                    self.general(Code::Mov_r64_rm64, &[index.into(), memory(SCRATCH, 8 * lane)]);
                    self.general(Code::VEX_Vmovsd_xmm_m64, &[half, entries(index)]);
                    self.general(Code::Mov_r64_rm64, &[index.into(), memory(SCRATCH, 8 * lane + 8)]);
                    self.general(Code::VEX_Vmovhpd_xmm_xmm_m64, &[half, half, entries(index)]);
                }
                let operands = [result.into(), result.into(), high, Operand::Byte(1)];
                self.general(Code::VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, &operands);
            }
        }
    }

    /// Adds lane by lane, which beats a gather and a scatter instruction, and which AVX2 can do too.
    /// It overwrites a vector register.
    pub fn scatter(&mut self, Scatter { sums, offsets, values, .. }: Scatter) {
        let vectors = self.vectors();
        let (base, offset) = self.base_of(sums);
        let index = self.take_pointer(Pointer::default());
        let spare = Operand::from(Register::XMM0);
        let [load, add, store] = if vectors.is_f32() {
            [Code::VEX_Vmovss_xmm_m32, Code::VEX_Vaddss_xmm_xmm_xmmm32, Code::VEX_Vmovss_m32_xmm]
        } else {
            [Code::VEX_Vmovsd_xmm_m64, Code::VEX_Vaddsd_xmm_xmm_xmmm64, Code::VEX_Vmovsd_m64_xmm]
        };
        for lane in (0..vectors.bytes()).step_by(vectors.lane_bytes()) {
            let sum = Operand::Memory { base, index, scale: 1, offset: (offset + lane) as i64 };
            self.general(Code::Mov_r32_rm32, &[low_32_bits(index), memory(SCRATCH, offsets + lane)]);
            self.general(load, &[spare, memory(SCRATCH, values + lane)]);
            self.general(add, &[spare, spare, sum]);
            self.general(store, &[sum, spare]);
        }
    }

    /// A register and a displacement that add up to a location, except for the stride of draws.
    fn base_of(&mut self, Location { area, place, offset }: Location) -> (Register, usize) {
        let (column, fixed) = match place {
            Place::Fixed(place) => (None, place as usize * self.layout.place_bytes(area)),
            Place::Column(column) => (Some(column), 0),
        };
        let pointer =
            Pointer { start: Some(start_of(area)), column, later_draws: matches!(area, Area::Draws(4..)) };
        (self.pointer(pointer), fixed + offset as usize)
    }

    fn pointer(&mut self, pointer: Pointer) -> Register {
        if let Pointer { start: Some(start), column: None, later_draws: false } = pointer {
            return start;
        }
        if let Some(slot) = self.pointers.iter().position(|&(_, held)| held == pointer) {
            self.pointers[slot..].rotate_left(1);
            return self.pointers[POINTERS.len() - 1].0;
        }
        let register = self.take_pointer(pointer);
        let mut base = pointer.start.unwrap_or(register);
        if let Some(column) = pointer.column {
            // The table holds offsets in bytes.
            let entry = memory(TABLE, column as usize * size_of::<u32>());
            self.general(Code::Mov_r32_rm32, &[low_32_bits(register), entry]);
            if let Some(start) = pointer.start {
                self.general(Code::Add_r64_rm64, &[register.into(), start.into()]);
            }
            base = register;
        }
        if pointer.later_draws {
            let later = Operand::Memory { base, index: DRAW_STRIDE, scale: 4, offset: 0 };
            self.general(Code::Lea_r64_m, &[register.into(), later]);
        }
        register
    }

    fn take_pointer(&mut self, pointer: Pointer) -> Register {
        self.pointers[0].1 = pointer;
        self.pointers.rotate_left(1);
        self.pointers[POINTERS.len() - 1].0
    }

    fn general(&mut self, code: Code, operands: &[Operand]) {
        self.encode(&instruction(code, operands));
    }

    fn branch(&mut self, code: Code, target: usize) {
        self.encode(&Instruction::with_branch(code, target as u64).expect("this is a branch"));
    }

    fn encode(&mut self, instruction: &Instruction) {
        let encoded = self.encoder.encode(instruction, self.position as u64);
        self.position +=
            encoded.unwrap_or_else(|fault| panic!("{:?} has no encoding: {fault}", instruction.code()));
    }
}

/// The register that has the same number as `register`, in the bank that starts at `to` instead of `from`.
fn renumbered(register: Register, from: Register, to: Register) -> Register {
    to + (register as u32 - from as u32)
}

fn low_32_bits(register: Register) -> Operand {
    renumbered(register, Register::RAX, Register::EAX).into()
}

fn start_of(area: Area) -> Register {
    match area {
        Area::Uniforms => UNIFORMS,
        Area::Draws(_) => DRAWS,
        Area::Tape => TAPE,
        Area::Sums => SUMS,
        Area::Scratch => SCRATCH,
        Area::Constants => CONSTANTS,
    }
}

pub(super) fn instruction(code: Code, operands: &[Operand]) -> Instruction {
    let mut instruction = Instruction::new();
    instruction.set_code(code);
    for (&operand, position) in operands.iter().zip(0..) {
        match operand {
            Operand::Register(register) => {
                instruction.set_op_kind(position, OpKind::Register);
                instruction.set_op_register(position, register);
            }
            Operand::Memory { base, index, scale, offset } => {
                instruction.set_op_kind(position, OpKind::Memory);
                instruction.set_memory_base(base);
                instruction.set_memory_index(index);
                instruction.set_memory_index_scale(scale);
                instruction.set_memory_displacement64(offset.cast_unsigned());
                // The encoder widens a displacement that needs more than one byte.
                instruction.set_memory_displ_size(if base == Register::None { 8 } else { 1 });
            }
            Operand::Byte(byte) => {
                instruction.set_op_kind(position, OpKind::Immediate8);
                instruction.set_immediate8(byte);
            }
        }
    }
    instruction
}
