//! Generates AVX-512 or AVX2 code: a loop for each template, chained by a schedule that is data.
//!
//! `select` and `prims` choose instructions, `allocate` gives them registers, and `assembler` encodes them.
#![allow(unsafe_code)]

mod allocate;
mod assembler;
mod code;
mod executable;
mod layout;
mod opcode;
mod prims;
mod select;

use aad_core::program::{Program, Space, Template};
use aad_core::{Error, ErrorKind};
pub use opcode::{Element, Vectors, Width};

use self::assembler::{Arguments, Assembler};
use self::executable::Executable;
use self::layout::{Constants, Layout, MAX_VECTORS};
use crate::Group;
use crate::isa::Isa;
use crate::kernel::{Guards, Kernel, Memory};

/// A block narrows, down to two vectors, until its tape fits this share of a typical L2 cache.
const TAPE_BUDGET: usize = 1 << 20;

/// The code address and the count of each run, and then the exit.
type Schedule = Vec<[usize; 2]>;

pub(crate) struct X86 {
    program: Program,
    layout: Layout,
    code: Executable,
    entry: usize,
    constants: Vec<Group>,
    /// The program's table, in bytes.
    table: Vec<u32>,
    /// For each stage, with guards and without.
    schedules: Vec<[Schedule; 2]>,
    scratch: usize,
}

impl X86 {
    /// Why it cannot run with this instruction set here, if it cannot.
    pub fn obstacle(isa: Isa) -> Option<String> {
        if isa == Isa::Portable {
            return Some("it needs AVX2 with FMA, or AVX-512".to_owned());
        }
        Executable::new(&[0]).err().map(|denied| format!("executable memory is denied ({denied})"))
    }

    pub fn new(program: Program, isa: Isa) -> Result<Self, Error> {
        assert!(isa != Isa::Portable && isa.is_supported(), "the CPU has the instruction set");
        let layout = choose_layout(&program, isa);
        check_reach(&program, layout)?;

        let mut generator =
            Generator { assembler: Assembler::new(layout), constants: Constants::default(), scratch: 0 };
        let (entry, exit) = (generator.assembler.entry(), generator.assembler.exit());
        let starts = generator.templates(&program);
        let code = Executable::new(&generator.assembler.finish()).map_err(|denied| {
            Error::new(ErrorKind::Backend, format!("executable memory is denied ({denied})"))
                .help("use `Backend::Simd`, which needs none")
        })?;

        let address = |position| code.address(position).expose_provenance();
        let schedule = |stage, version: usize| {
            let runs = program.runs(stage).iter();
            let runs = runs.map(|run| [address(starts[run.template as usize][version]), run.count as usize]);
            runs.chain([[address(exit), 0]]).collect()
        };
        let schedules =
            (0..program.stages.len()).map(|stage| [schedule(stage, 0), schedule(stage, 1)]).collect();
        let (table, scratch) =
            (table_in_bytes(&program, layout), generator.scratch.div_ceil(size_of::<Group>()));
        Ok(Self {
            program,
            layout,
            code,
            entry,
            constants: generator.constants.groups,
            table,
            schedules,
            scratch,
        })
    }
}

impl Kernel for X86 {
    fn program(&self) -> &Program {
        &self.program
    }

    fn groups(&self) -> usize {
        self.layout.groups
    }

    fn scratch(&self) -> usize {
        self.scratch
    }

    fn run(&self, stage: usize, guards: Guards, memory: &mut Memory<'_>) {
        let Some(first) = self.program.runs(stage).first() else { return };
        let draw_stride = memory.draw_stride.wrapping_mul(size_of::<Group>());
        let arguments = Arguments {
            uniforms: memory.uniforms.as_ptr().cast(),
            draws: memory.draws.as_ptr().cast(),
            draw_stride,
            triple_draw_stride: draw_stride.wrapping_mul(3),
            tape: memory.tape.as_mut_ptr().cast(),
            sums: memory.sums.as_mut_ptr().cast(),
            scratch: memory.scratch.as_mut_ptr().cast(),
            constants: self.constants.as_ptr().cast(),
            table: self.table[first.table_start as usize..].as_ptr(),
            schedule: self.schedules[stage][usize::from(guards == Guards::Optional)].as_ptr(),
        };
        // SAFETY: `Assembler::entry` put a function of this type there, for an instruction set that `new` has
        // checked. The verifier has proved that the stage's runs follow each other in the table and that
        // every place is inside its space, the code clamps computed indices, and `Compiled` has checked the
        // spaces' lengths.
        unsafe {
            let entry: unsafe extern "sysv64" fn(&Arguments) =
                std::mem::transmute(self.code.address(self.entry));
            entry(&arguments);
        }
    }
}

struct Generator {
    assembler: Assembler,
    constants: Constants,
    scratch: usize,
}

impl Generator {
    /// Generates every template. Gives the position of each one's loop with guards and without.
    fn templates(&mut self, program: &Program) -> Vec<[usize; 2]> {
        let mut is_quick = vec![false; program.templates.len()];
        for run in program.reverse().flat_map(|stage| program.runs(stage)) {
            is_quick[run.template as usize] = program.may_skip_guards;
        }
        let versions = program.templates.iter().zip(is_quick).map(|(template, is_quick)| {
            let guarded = self.template(template, Guards::On);
            [guarded, if is_quick { self.template(template, Guards::Optional) } else { guarded }]
        });
        versions.collect()
    }

    fn template(&mut self, template: &Template, guards: Guards) -> usize {
        let body = select::select(template, self.assembler.layout, guards, &mut self.constants);
        let start = self.assembler.label();
        self.scratch = self.scratch.max(allocate::assemble(&body, &mut self.assembler));
        self.assembler.repeat(start, template.columns);
        self.assembler.dispatch();
        start
    }
}

fn choose_layout(program: &Program, isa: Isa) -> Layout {
    let width = if isa == Isa::Avx512 { Width::Bits512 } else { Width::Bits256 };
    let mut layout = Layout { vectors: Vectors { width, element: Element::F64 }, groups: 1 };
    let fits = |groups: usize| program.sizes.rows * groups * size_of::<Group>() <= TAPE_BUDGET;
    while layout.vector_count() < 2 || (layout.vector_count() < MAX_VECTORS && fits(2 * layout.groups)) {
        layout.groups *= 2;
    }
    layout
}

/// An instruction's displacement has 31 bits.
fn check_reach(program: &Program, layout: Layout) -> Result<(), Error> {
    const REACH: usize = (1 << 31) - 4096;
    let spaces = [Space::Uniform, Space::Draw, Space::Tape, Space::Sum];
    match spaces.into_iter().find(|&space| program.len_of(space) * layout.space_bytes(space) > REACH) {
        Some(space) => {
            let cause =
                format!("the payoff's {space} memory passes the 2 GiB that generated code can address");
            Err(Error::new(ErrorKind::Backend, cause).help("use `Backend::Simd`, or take fewer steps"))
        }
        None => Ok(()),
    }
}

fn table_in_bytes(program: &Program, layout: Layout) -> Vec<u32> {
    let sizes: Vec<Vec<u32>> = (program.templates.iter())
        .map(|template| {
            template.column_spaces().into_iter().map(|space| layout.space_bytes(space) as u32).collect()
        })
        .collect();
    let mut table = program.table.clone();
    for run in (0..program.stages.len()).flat_map(|stage| program.runs(stage)) {
        let sizes = &sizes[run.template as usize];
        let places = &mut table[run.table_start as usize..][..run.count as usize * sizes.len()];
        places.iter_mut().zip(sizes.iter().cycle()).for_each(|(place, size)| *place *= size);
    }
    table
}
