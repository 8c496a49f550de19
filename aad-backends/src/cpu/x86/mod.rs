//! Generates AVX-512 or AVX2 code: a loop for each template, chained by a route that is data.
//!
//! `select` and `prims` choose instructions, `schedule` orders them, `pins` and `allocate` give them registers,
//! and `assembler` encodes them.
#![allow(unsafe_code)]

mod allocate;
mod assembler;
mod code;
mod executable;
mod layout;
mod masks;
mod opcode;
mod pins;
mod prims;
mod schedule;
mod select;

use aad_core::program::{Carried, Program, Space, Template};
use aad_core::{Error, ErrorKind};

use self::assembler::{Arguments, Assembler};
use self::code::{Area, Class};
use self::executable::Executable;
use self::layout::{Constants, Layout, MAX_VECTORS};
use self::opcode::{Vectors, Width};
use self::pins::Pins;
use crate::block::kernel::{Guards, Kernel, Memory};
use crate::vector::isa::Isa;
use crate::{Group, Precision};

/// A block has four groups, or eight if their tape is this small a share of a typical L2 cache.
const WIDE_TAPE_BYTES: usize = 192 << 10;

/// An instruction's displacement has 31 bits. A block has fewer groups if its tape would pass that.
const REACH: usize = (1 << 31) - 4096;

/// The code address and the count of each run, and then the exit.
type Route = Vec<[usize; 2]>;

pub(crate) struct X86 {
    program: Program,
    layout: Layout,
    code: Executable,
    entry: usize,
    constants: Vec<Group>,
    /// The program's table, in bytes.
    table: Vec<u32>,
    /// For each stage, with guards and without.
    routes: Vec<[Route; 2]>,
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

    pub fn new(program: Program, isa: Isa, precision: Precision) -> Result<Self, Error> {
        assert!(isa != Isa::Portable && isa.is_supported(), "the CPU has the instruction set");
        let layout = choose_layout(&program, isa, precision);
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
        let route = |stage, version: usize| {
            let runs = program.runs(stage).iter();
            let runs = runs.map(|run| [address(starts[run.template as usize][version]), run.count as usize]);
            runs.chain([[address(exit), 0]]).collect()
        };
        let routes = (0..program.stages.len()).map(|stage| [route(stage, 0), route(stage, 1)]).collect();
        let (table, scratch) =
            (table_in_bytes(&program, layout), generator.scratch.div_ceil(size_of::<Group>()));
        Ok(Self {
            program,
            layout,
            code,
            entry,
            constants: generator.constants.groups,
            table,
            routes,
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
            route: self.routes[stage][usize::from(guards == Guards::Optional)].as_ptr(),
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
        let (is_quick, carried) = (program.quick_templates(), program.carried());
        let versions =
            program.templates.iter().zip(is_quick).zip(&carried).map(|((template, is_quick), carried)| {
                let guarded = self.template(template, carried, Guards::On);
                [guarded, if is_quick { self.template(template, carried, Guards::Optional) } else { guarded }]
            });
        versions.collect()
    }

    fn template(&mut self, template: &Template, carried: &[Carried], guards: Guards) -> usize {
        let assembler = &mut self.assembler;
        let mut body = select::select(template, assembler.layout, guards, &mut self.constants);
        schedule::schedule(&mut body, assembler.vectors());
        let pins = Pins::choose(template, carried, assembler);
        let mut registers = [Class::Vector, Class::Mask].map(|class| assembler.registers(class));
        registers[0].retain(|&register| !pins.holds(register));

        // The table moves on at the top of the loop, so that it is still at the last instance afterwards.
        let (entry, columns) = (assembler.label(), template.columns.cast_signed());
        pins.enter(assembler);
        assembler.advance(-columns);
        let top = assembler.label();
        assembler.advance(columns);
        self.scratch = self.scratch.max(allocate::assemble(&body, registers, &pins, assembler));
        assembler.repeat(top);
        pins.leave(assembler);
        assembler.advance(columns);
        assembler.dispatch();
        entry
    }
}

fn choose_layout(program: &Program, isa: Isa, precision: Precision) -> Layout {
    let width = if isa == Isa::Avx512 { Width::Bits512 } else { Width::Bits256 };
    let wide = Layout { vectors: Vectors { width, precision }, groups: 8 };
    let fits = wide.vector_count() <= MAX_VECTORS
        && program.sizes.rows * wide.place_bytes(Area::Tape) <= WIDE_TAPE_BYTES;
    let is_in_reach = |layout: &Layout| program.sizes.rows * layout.place_bytes(Area::Tape) <= REACH;
    let narrower = [4, 2].map(|groups| Layout { groups, ..wide }).into_iter().find(is_in_reach);
    if fits { wide } else { narrower.unwrap_or(Layout { groups: 1, ..wide }) }
}

fn check_reach(program: &Program, layout: Layout) -> Result<(), Error> {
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
