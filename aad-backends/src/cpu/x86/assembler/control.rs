//! The routines that enter a route, leave it and jump within it.

use aad_core::program::Space;
use iced_x86::{Code, Register};

use super::{ARGUMENTS, Assembler, CALLEE_SAVED, COUNT, Operand, ROUTE, TABLE, TAPE, UNIFORMS, memory};

/// One entry of a route: the address of a routine, and the two words that it is given.
///
/// | Routine | `count` | `table` |
/// |---|---|---|
/// | A template's loop | The number of instances | The address of their columns |
/// | A skip | The mask's offset in bytes | The distance in bytes from the next leg, if it is taken |
/// | The jump | Nothing | The distance in bytes from the next leg |
/// | The exit | The value to return | Nothing |
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Leg {
    pub routine: usize,
    pub count: usize,
    pub table: usize,
}

/// The positions of the routines that every program has.
pub struct Controls {
    /// The function that takes [`Arguments`](super::Arguments), in the System V convention.
    pub entry: usize,
    pub exit: usize,
    pub jump: usize,
    /// The skips that are taken for a mask that is false, and for one that is true.
    pub uniform_skips: [usize; 2],
    pub tape_skips: [usize; 2],
}

impl Assembler {
    pub fn controls(&mut self) -> Controls {
        Controls {
            entry: self.entry(),
            exit: self.exit(),
            jump: self.jump(),
            uniform_skips: [false, true].map(|when| self.skip(Space::Uniform, when)),
            tape_skips: [false, true].map(|when| self.skip(Space::Tape, when)),
        }
    }

    /// Jumps to the next leg of the route.
    pub fn dispatch(&mut self) {
        for (field, register) in [Register::RAX, COUNT, TABLE].into_iter().enumerate() {
            self.general(Code::Mov_r64_rm64, &[register.into(), memory(ROUTE, 8 * field)]);
        }
        self.general(Code::Lea_r64_m, &[ROUTE.into(), memory(ROUTE, size_of::<Leg>())]);
        self.general(Code::Jmp_rm64, &[Register::RAX.into()]);
    }

    fn entry(&mut self) -> usize {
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

    fn exit(&mut self) -> usize {
        let start = self.position;
        self.general(Code::Mov_r64_rm64, &[Register::RAX.into(), COUNT.into()]);
        for register in CALLEE_SAVED.into_iter().rev() {
            self.general(Code::Pop_r64, &[register.into()]);
        }
        self.general(Code::VEX_Vzeroupper, &[]);
        self.general(Code::Retnq, &[]);
        start
    }

    fn jump(&mut self) -> usize {
        let start = self.position;
        self.general(Code::Add_r64_rm64, &[ROUTE.into(), TABLE.into()]);
        self.dispatch();
        start
    }

    /// A true mask has every bit set. The test uses 256 bits at a time, which serves AVX-512 as well.
    fn skip(&mut self, space: Space, when: bool) -> usize {
        const YMM_BYTES: usize = 32;
        let start = self.position;
        let [lanes, ones] = [Register::YMM0, Register::YMM1].map(Operand::from);
        let base = if space == Space::Uniform { UNIFORMS } else { TAPE };
        let mask = |offset: usize| Operand::Memory { base, index: COUNT, scale: 1, offset: offset as i64 };
        if space == Space::Uniform {
            self.general(Code::VEX_Vpbroadcastq_ymm_xmmm64, &[lanes, mask(0)]);
        } else {
            let combine = if when { Code::VEX_Vpand_ymm_ymm_ymmm256 } else { Code::VEX_Vpor_ymm_ymm_ymmm256 };
            self.general(Code::VEX_Vmovdqu_ymm_ymmm256, &[lanes, mask(0)]);
            for offset in (YMM_BYTES..self.layout.space_bytes(space)).step_by(YMM_BYTES) {
                self.general(combine, &[lanes, lanes, mask(offset)]);
            }
        }
        self.general(Code::Add_r64_rm64, &[TABLE.into(), ROUTE.into()]);
        // Against all ones, the test sets the zero flag if no bit is set, and the carry flag if none is clear.
        self.general(Code::VEX_Vpcmpeqd_ymm_ymm_ymmm256, &[ones, ones, ones]);
        self.general(Code::VEX_Vptest_ymm_ymmm256, &[lanes, ones]);
        self.general(
            if when { Code::Cmovb_r64_rm64 } else { Code::Cmove_r64_rm64 },
            &[ROUTE.into(), TABLE.into()],
        );
        self.dispatch();
        start
    }
}
