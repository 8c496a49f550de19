//! Encodes instructions, and owns the general registers: the pointers, the addressing and the control flow.
//!
//! Generated code is threaded. A schedule lists pairs of an address and a count; each template's loop runs
//! that many instances and then jumps to the next pair's address. The last pair's address is the exit.

use aad_core::program::Place;
use iced_x86::{Code, Encoder, Instruction, OpKind, Register};

use super::code::{Area, Class, Location};
use super::layout::Layout;
use super::opcode::{Element, Opcode, Vectors, Width};

/// What the entry point is called with. It loads each field into the register of the same position below.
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
    pub table: *const u32,
    pub schedule: *const [usize; 2],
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
const SCHEDULE: Register = Register::R15;
const ARGUMENTS: [Register; 10] =
    [UNIFORMS, DRAWS, DRAW_STRIDE, TRIPLE_DRAW_STRIDE, TAPE, SUMS, SCRATCH, CONSTANTS, TABLE, SCHEDULE];
const CALLEE_SAVED: [Register; 6] = [UNIFORMS, SUMS, SCRATCH, CONSTANTS, TABLE, SCHEDULE];
const COUNT: Register = Register::RDI;
/// These hold the addresses of the columns that were used last, and lend themselves to a scatter.
const POINTERS: [Register; 4] = [Register::RAX, Register::RCX, Register::RDX, Register::RSI];

/// The scratch bytes through which a scatter reads the lanes of its two vectors. Spills follow them.
pub(super) const SCATTER_BYTES: usize = 128;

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

fn memory(base: Register, offset: usize) -> Operand {
    Operand::Memory { base, index: Register::None, scale: 1, offset: offset as i64 }
}

/// Which lanes an AVX-512 instruction writes.
#[derive(Clone, Copy)]
pub(super) enum Masking {
    All,
    Merging(Register),
    Zeroing(Register),
}

pub(super) struct Assembler {
    pub layout: Layout,
    encoder: Encoder,
    position: usize,
    /// Each pointer register and the column whose address it holds, the least recently used first.
    pointers: [(Register, Option<u32>); POINTERS.len()],
}

impl Assembler {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            encoder: Encoder::new(64),
            position: 0,
            pointers: POINTERS.map(|register| (register, None)),
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.encoder.take_buffer()
    }

    pub fn vectors(&self) -> Vectors {
        self.layout.vectors
    }

    /// The registers that values of a class may take. Mask register 0 cannot mask an instruction.
    pub fn registers(&self, class: Class) -> Vec<Register> {
        let (first, count) = match (class, self.vectors().width) {
            (Class::Vector, Width::Bits512) => (Register::ZMM0, 32),
            (Class::Vector, Width::Bits256) => (Register::YMM0, 16),
            (Class::Mask, _) => (Register::K1, 7),
        };
        (0..count).map(|number: u32| first + number).collect()
    }

    /// The function that takes [`Arguments`], in the System V convention. Gives its position.
    pub fn entry(&mut self) -> usize {
        let start = self.position;
        for register in CALLEE_SAVED {
            self.general(Code::Push_r64, &[register.into()]);
        }
        for (field, register) in ARGUMENTS.into_iter().enumerate() {
            self.general(Code::Mov_r64_rm64, &[register.into(), memory(Register::RDI, 8 * field)]);
        }
        self.dispatch();
        start
    }

    /// Where every schedule ends. Gives its position.
    pub fn exit(&mut self) -> usize {
        let start = self.position;
        for register in CALLEE_SAVED.into_iter().rev() {
            self.general(Code::Pop_r64, &[register.into()]);
        }
        self.general(Code::VEX_Vzeroupper, &[]);
        self.general(Code::Retnq, &[]);
        start
    }

    /// A place that code jumps to. Gives its position.
    pub fn label(&mut self) -> usize {
        self.pointers = POINTERS.map(|register| (register, None));
        self.position
    }

    /// Moves on to the next instance, and jumps back to `start` if the run has one.
    pub fn repeat(&mut self, start: usize, columns: usize) {
        self.general(Code::Lea_r64_m, &[TABLE.into(), memory(TABLE, columns * size_of::<u32>())]);
        self.general(Code::Dec_rm64, &[COUNT.into()]);
        self.encode(&Instruction::with_branch(Code::Jne_rel32_64, start as u64).expect("this is a branch"));
    }

    /// Jumps to the next run of the schedule.
    pub fn dispatch(&mut self) {
        self.general(Code::Mov_r64_rm64, &[Register::RAX.into(), memory(SCHEDULE, 0)]);
        self.general(Code::Mov_r64_rm64, &[COUNT.into(), memory(SCHEDULE, 8)]);
        self.general(Code::Lea_r64_m, &[SCHEDULE.into(), memory(SCHEDULE, 16)]);
        self.general(Code::Jmp_rm64, &[Register::RAX.into()]);
    }

    /// A vector instruction.
    pub fn op(&mut self, opcode: Opcode, operands: &[Operand], masking: Masking) {
        let mut instruction = instruction(opcode.code(self.vectors()), operands);
        if let Masking::Merging(mask) | Masking::Zeroing(mask) = masking {
            instruction.set_op_mask(mask);
        }
        instruction.set_zeroing_masking(matches!(masking, Masking::Zeroing(_)));
        self.encode(&instruction);
    }

    /// The operand for a location. It is good until the next few are asked for.
    pub fn address(&mut self, location: Location) -> Operand {
        let (base, offset) = self.base_of(location);
        let (index, scale) = match location.area {
            Area::Draws(1) => (DRAW_STRIDE, 1),
            Area::Draws(2) => (DRAW_STRIDE, 2),
            Area::Draws(3) => (TRIPLE_DRAW_STRIDE, 1),
            _ => (Register::None, 1),
        };
        Operand::Memory { base, index, scale, offset: offset as i64 }
    }

    /// Reads each lane of `result` from `table` at its index. `all` has every lane set, and is destroyed.
    pub fn gather(&mut self, result: Register, table: Location, indices: Register, all: Register) {
        let (base, offset) = self.base_of(table);
        let scale = self.layout.place_bytes(table.area) as u32;
        let entries = Operand::Memory { base, index: indices, scale, offset: offset as i64 };
        match self.vectors().width {
            Width::Bits512 => self.op(Opcode::Gather, &[result.into(), entries], Masking::Merging(all)),
            Width::Bits256 => self.op(Opcode::Gather, &[result.into(), entries, all.into()], Masking::All),
        }
    }

    /// Adds lane by lane, which beats a gather and a scatter instruction, and which AVX2 can do too.
    pub fn scatter(&mut self, sums: Location, offsets: Register, values: Register, spare: Register) {
        let vectors = self.vectors();
        let (offsets_at, values_at) = (0, SCATTER_BYTES / 2);
        self.op(Opcode::Store, &[memory(SCRATCH, offsets_at), offsets.into()], Masking::All);
        self.op(Opcode::Store, &[memory(SCRATCH, values_at), values.into()], Masking::All);
        let (base, offset) = self.base_of(sums);
        let index = self.take_pointer(None);
        let spare = Operand::from(Register::XMM0 + spare.number() as u32);
        let [load, add, store] = scalar_codes(vectors);
        for lane in (0..vectors.bytes()).step_by(vectors.lane_bytes()) {
            let sum = Operand::Memory { base, index, scale: 1, offset: (offset + lane) as i64 };
            self.general(
                Code::Mov_r32_rm32,
                &[index.full_register32().into(), memory(SCRATCH, offsets_at + lane)],
            );
            self.general(load, &[spare, memory(SCRATCH, values_at + lane)]);
            self.general(add, &[spare, spare, sum]);
            self.general(store, &[sum, spare]);
        }
    }

    fn base_of(&mut self, Location { area, place, offset }: Location) -> (Register, usize) {
        let start = match area {
            Area::Uniforms => UNIFORMS,
            Area::Draws(_) => DRAWS,
            Area::Tape => TAPE,
            Area::Sums => SUMS,
            Area::Scratch => SCRATCH,
            Area::Constants => CONSTANTS,
        };
        match place {
            Place::Fixed(place) => (start, place as usize * self.layout.place_bytes(area) + offset as usize),
            Place::Column(column) => (self.column_pointer(start, column), offset as usize),
        }
    }

    /// The table holds offsets in bytes.
    fn column_pointer(&mut self, start: Register, column: u32) -> Register {
        if let Some(slot) = self.pointers.iter().position(|&(_, held)| held == Some(column)) {
            self.pointers[slot..].rotate_left(1);
            return self.pointers[POINTERS.len() - 1].0;
        }
        let pointer = self.take_pointer(Some(column));
        let entry = memory(TABLE, column as usize * size_of::<u32>());
        self.general(Code::Mov_r32_rm32, &[pointer.full_register32().into(), entry]);
        self.general(Code::Add_r64_rm64, &[pointer.into(), start.into()]);
        pointer
    }

    fn take_pointer(&mut self, column: Option<u32>) -> Register {
        self.pointers[0].1 = column;
        self.pointers.rotate_left(1);
        self.pointers[POINTERS.len() - 1].0
    }

    fn general(&mut self, code: Code, operands: &[Operand]) {
        self.encode(&instruction(code, operands));
    }

    fn encode(&mut self, instruction: &Instruction) {
        let encoded = self.encoder.encode(instruction, self.position as u64);
        self.position +=
            encoded.unwrap_or_else(|fault| panic!("{:?} has no encoding: {fault}", instruction.code()));
    }
}

/// The load, add and store of one lane.
fn scalar_codes(vectors: Vectors) -> [Code; 3] {
    use Code::*;
    match (vectors.width, vectors.element) {
        (Width::Bits512, Element::F64) => {
            [EVEX_Vmovsd_xmm_k1z_m64, EVEX_Vaddsd_xmm_k1z_xmm_xmmm64_er, EVEX_Vmovsd_m64_k1_xmm]
        }
        (Width::Bits512, Element::F32) => {
            [EVEX_Vmovss_xmm_k1z_m32, EVEX_Vaddss_xmm_k1z_xmm_xmmm32_er, EVEX_Vmovss_m32_k1_xmm]
        }
        (Width::Bits256, Element::F64) => [VEX_Vmovsd_xmm_m64, VEX_Vaddsd_xmm_xmm_xmmm64, VEX_Vmovsd_m64_xmm],
        (Width::Bits256, Element::F32) => [VEX_Vmovss_xmm_m32, VEX_Vaddss_xmm_xmm_xmmm32, VEX_Vmovss_m32_xmm],
    }
}

fn instruction(code: Code, operands: &[Operand]) -> Instruction {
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
                instruction.set_memory_displ_size(1);
            }
            Operand::Byte(byte) => {
                instruction.set_op_kind(position, OpKind::Immediate8);
                instruction.set_immediate8(byte);
            }
        }
    }
    instruction
}
