//! The cold code that calls Rust for the lanes that are beyond the reach of an expansion.
//!
//! Each place that needs it puts three vectors and a request on the stack, and calls one shared routine. That routine
//! keeps every register, so the allocator and the cache of pointers need not know of the call.

use aad_core::ir::{Prim, Word};
use iced_x86::Register::{RAX, RBP, RCX, RDI, RDX, RSI, RSP};
use iced_x86::{Code, Instruction, Register};

use super::{Assembler, Operand, memory};
use crate::cpu::patch::{Request, patch};
use crate::cpu::x86::code::Class;
use crate::cpu::x86::opcode::Opcode;

/// The general registers that a System V function may overwrite.
const CALLER_SAVED: [Register; 9] =
    [RAX, RCX, RDX, RSI, RDI, Register::R8, Register::R9, Register::R10, Register::R11];

/// # Safety
/// `rows` points to `len` words that nothing else is using.
unsafe extern "sysv64" fn patch_in_system_v(rows: *mut Word, len: usize, request: u32) {
    // SAFETY: as the caller ensures.
    patch(unsafe { std::slice::from_raw_parts_mut(rows, len) }, request);
}

impl Assembler {
    /// Gives the first of `rows` the scalar result for the other two, on the lanes of `mask`.
    pub fn patch(&mut self, prim: Prim, rows: [Register; 3], mask: Register) {
        let vectors = self.vectors();
        let test =
            if vectors.has_avx512() { Code::VEX_Kortestw_kr_kr } else { Code::VEX_Vtestps_ymm_ymmm256 };
        self.general(test, &[mask.into(); 2]);
        self.skipping(Code::Je_rel32_64, |this| {
            let routine =
                this.patch_routine.unwrap_or_else(|| this.skipping(Code::Jmp_rel32_64, Self::routine));
            this.patch_routine = Some(routine);
            let rows_bytes = (rows.len() * vectors.bytes()) as i64;
            this.move_stack(RSP, -rows_bytes);
            for (k, row) in rows.into_iter().enumerate() {
                this.op(Opcode::Store, &[memory(RSP, k * vectors.bytes()), row.into()]);
            }
            let request = Request { prim, precision: vectors.precision, fuses: true }.to_bits();
            this.encode(
                &Instruction::with1(Code::Pushq_imm32, request.cast_signed()).expect("a push takes a number"),
            );
            this.branch(Code::Call_rel32_64, routine);
            this.op(Opcode::Move, &[rows[0].into(), memory(RSP, 8)]);
            this.move_stack(RSP, 8 + rows_bytes);
        });
    }

    /// Emits the shared routine. Above its return address are the request and then the rows.
    fn routine(&mut self) {
        let bytes = self.vectors().bytes();
        let mut saved: Vec<_> = self
            .registers(Class::Vector)
            .into_iter()
            .map(|vector| (vector, Opcode::Store, Opcode::Move))
            .collect();
        if self.vectors().has_avx512() {
            saved.extend(
                self.registers(Class::Mask)
                    .into_iter()
                    .map(|mask| (mask, Opcode::MaskStore, Opcode::MaskMove)),
            );
        }
        self.general(Code::Push_r64, &[RBP.into()]);
        self.general(Code::Mov_r64_rm64, &[RBP.into(), RSP.into()]);
        for register in CALLER_SAVED {
            self.general(Code::Push_r64, &[register.into()]);
        }
        // The frame is smaller than a page, so it cannot step over the stack's guard.
        self.move_stack(RSP, -((saved.len() * bytes) as i64));
        self.with_immediate(Code::And_rm64_imm32, RSP, -(bytes as i64));
        for (k, &(register, store, _)) in saved.iter().enumerate() {
            self.op(store, &[memory(RSP, k * bytes), register.into()]);
        }

        self.general(Code::VEX_Vzeroupper, &[]);
        self.general(Code::Lea_r64_m, &[RDI.into(), memory(RBP, 24)]);
        self.with_immediate(Code::Mov_r64_imm64, RSI, (3 * bytes / size_of::<Word>()) as i64);
        self.general(Code::Mov_r64_rm64, &[RDX.into(), memory(RBP, 16)]);
        self.with_immediate(
            Code::Mov_r64_imm64,
            RAX,
            (patch_in_system_v as *const ()).expose_provenance() as i64,
        );
        self.general(Code::Call_rm64, &[RAX.into()]);

        for (k, &(register, _, load)) in saved.iter().enumerate() {
            self.op(load, &[register.into(), memory(RSP, k * bytes)]);
        }
        self.move_stack(RBP, -8 * CALLER_SAVED.len() as i64);
        for register in CALLER_SAVED.into_iter().rev().chain([RBP]) {
            self.general(Code::Pop_r64, &[register.into()]);
        }
        self.general(Code::Retnq, &[]);
    }

    /// Emits a jump with a 32-bit distance, and then the code that it passes over. Returns where that code starts.
    fn skipping(&mut self, jump: Code, skipped: impl FnOnce(&mut Self)) -> usize {
        self.branch(jump, self.position);
        let start = self.position;
        skipped(self);
        let mut code = self.encoder.take_buffer();
        code[start - 4..start].copy_from_slice(&((self.position - start) as u32).to_le_bytes());
        self.encoder.set_buffer(code);
        start
    }

    /// Sets the stack pointer to `base + offset`.
    fn move_stack(&mut self, base: Register, offset: i64) {
        self.general(
            Code::Lea_r64_m,
            &[RSP.into(), Operand::Memory { base, index: Register::None, scale: 1, offset }],
        );
    }

    fn with_immediate(&mut self, code: Code, register: Register, immediate: i64) {
        self.encode(
            &Instruction::with2(code, register, immediate).expect("the immediate fits the instruction"),
        );
    }
}
