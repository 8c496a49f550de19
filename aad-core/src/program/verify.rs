//! Proves what generated code takes on trust.
//!
//! It checks that templates are well typed SSA, that every address of every instance is in bounds, that a
//! tape row is written before it is read, and the two invariants of [`Program`]'s module. Where a block skips or
//! replays stages it proves only the bounds, which is all that memory safety needs, since rows start as zeros.

use std::fmt;

use super::{
    Address, Call, Draw, Instr, Local, Place, Program, Skip, Space, Stage, Template, TemplateRun, Term,
};
use crate::ir::{Type, require};

/// The first broken invariant of a program, which is a bug in whatever built the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramError {
    /// Where the fault is.
    pub part: ProgramPart,
    /// What is wrong there.
    pub fault: &'static str,
}

/// The whole of a program, or one of its templates or stages by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ProgramPart {
    Whole,
    Template(usize),
    Stage(usize),
}

impl fmt::Display for ProgramError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part {
            ProgramPart::Whole => f.write_str(self.fault),
            ProgramPart::Template(number) => write!(f, "template {number}: {}", self.fault),
            ProgramPart::Stage(number) => write!(f, "stage {number}: {}", self.fault),
        }
    }
}

impl Program {
    /// Checks every template and every instance.
    ///
    /// # Errors
    /// An invariant is broken.
    pub fn verify(&self) -> Result<(), ProgramError> {
        let within = |part| move |fault| ProgramError { part, fault };
        let ensure = |holds, fault| require(holds, fault).map_err(within(ProgramPart::Whole));
        ensure(self.sizes.seeds + self.sizes.outputs <= self.sizes.rows, "the tape lacks rows")?;
        ensure(self.reverse().end <= self.stages.len(), "the sweeps have too many stages")?;
        ensure(self.draws().all(|&draw| self.has_room_for(draw)), "a draw is out of bounds")?;
        let mut conditions = self.conditions.iter().zip(0..);
        let masks = self.len_of(Space::Uniform);
        let are_sound = conditions.all(|(own, number)| (own.mask as usize) < masks && own.or < Some(number));
        ensure(are_sound, "a draw's condition is out of bounds")?;
        let has_slots = !self.reads_draws_in_place || self.sizes.draw_places <= self.sizes.draws;
        ensure(has_slots, "a draw that is read in place is out of bounds")?;
        for (number, template) in self.templates.iter().enumerate() {
            template.verify().map_err(within(ProgramPart::Template(number)))?;
        }
        let mut checker = Checker::new(self);
        for (number, stage) in self.stages.iter().enumerate() {
            if number == self.forward_stages {
                checker.start_reverse();
            }
            if number == self.reverse().end {
                checker.last_forward = None;
            }
            let checked = match stage {
                Stage::Runs(runs) => runs.iter().try_for_each(|&run| checker.run(run)),
                Stage::Call(call) => checker.call(call),
                Stage::Draws(_) => Ok(()),
                Stage::Skip(skip) => checker.skip(number, *skip),
                Stage::Replay(stages) => {
                    require(stages.end <= self.forward_stages.min(number), "a replay is of no forward stages")
                }
            };
            checked.map_err(within(ProgramPart::Stage(number)))?;
        }
        let outputs = &checker.rows[self.sizes.seeds..][..self.sizes.outputs];
        ensure(outputs.iter().all(|row| row.written > 0), "an output is never set")
    }

    fn has_room_for(&self, Draw { slot, place, unless, .. }: Draw) -> bool {
        (slot as usize) < self.sizes.draws
            && (place as usize) < self.sizes.draw_places
            && unless.is_none_or(|condition| (condition as usize) < self.conditions.len())
    }
}

impl Template {
    fn verify(&self) -> Result<(), &'static str> {
        require(self.types.len() == self.instrs.len(), "an instruction has no type")?;
        for (position, &instr) in self.instrs.iter().enumerate() {
            let defined =
                |local: &Local| (*local as usize) < position && !self.instrs[*local as usize].is_effect();
            require(instr.operands().iter().all(defined), "an operand is not a value defined earlier")?;
            require(self.fits(instr, self.types[position]), "an instruction has the wrong types or space")?;
            if let Some((address, len)) = instr.address() {
                let column_exists = !matches!(address.place, Place::Column(k) if k as usize >= self.columns);
                require(column_exists && len > 0, "an address is malformed")?;
            }
        }
        // A back end may scale a column by the size of its space's places.
        let spaces = self.column_spaces();
        let is_in_its_space = |(address, _): (Address, u32)| match address.place {
            Place::Column(column) => spaces[column as usize] == address.space,
            Place::Fixed(_) => true,
        };
        let mut addresses = self.instrs.iter().filter_map(|instr| instr.address());
        require(addresses.all(is_in_its_space), "a column has two spaces")
    }

    fn fits(&self, instr: Instr, ty: Type) -> bool {
        let is = |local: Local, ty| self.types[local as usize] == ty;
        let is_real = |term: Term| is(term.value, Type::Real) && term.times.is_none_or(|x| is(x, Type::Real));
        match instr {
            Instr::Const(_) => true,
            Instr::Load(address) => address.space != Space::Sum,
            Instr::Prim(prim, _) => {
                prim.has_types(instr.operands().iter().map(|&k| self.types[k as usize]), ty)
            }
            Instr::AddTerm(addend, term) => ty == Type::Real && is(addend, ty) && is_real(term),
            Instr::Lookup { first, index, .. } => first.space == Space::Uniform && is(index, Type::Int),
            Instr::Store(address, value) => address.space == Space::Tape && is(value, ty),
            Instr::Accumulate(address, term) => address.space == Space::Sum && is_real(term),
            Instr::Scatter { first, index, value, .. } => {
                first.space == Space::Sum && is(index, Type::Int) && is(value, Type::Real)
            }
        }
    }
}

/// The instances, counted from 1, that last wrote and read a tape row; 0 for none.
#[derive(Clone, Copy, Default)]
struct Row {
    written: usize,
    read: usize,
    /// The reverse sweep has read what the forward one left here.
    kept: bool,
}

/// An address that a template touches, how many places from there on, and whether it writes.
type Access = (Address, u32, bool);

struct Checker<'a> {
    program: &'a Program,
    accesses: Vec<Vec<Access>>,
    rows: Vec<Row>,
    table_end: usize,
    instance: usize,
    last_forward: Option<usize>,
}

impl<'a> Checker<'a> {
    fn new(program: &'a Program) -> Self {
        let access = |instr: &Instr| instr.address().map(|(address, len)| (address, len, instr.is_effect()));
        let accesses =
            program.templates.iter().map(|t| t.instrs.iter().filter_map(access).collect()).collect();
        let rows = vec![Row::default(); program.sizes.rows];
        Self { program, accesses, rows, table_end: 0, instance: 1, last_forward: None }
    }

    fn start_reverse(&mut self) {
        self.last_forward = Some(self.instance);
        self.rows[..self.program.sizes.seeds].iter_mut().for_each(|row| row.written = 1);
    }

    fn skip(&mut self, stage: usize, skip: Skip) -> Result<(), &'static str> {
        let Skip { mask: (space, place), to, remainder, .. } = skip;
        let program = self.program;
        let end = if stage < program.forward_stages { program.forward_stages } else { program.reverse().end };
        require(stage < to && to <= end, "a skip leaves its sweep")?;
        let is_remainder = remainder >= program.reverse().end
            && matches!(program.stages.get(remainder), Some(Stage::Runs(_)));
        require(is_remainder, "a skip has no remainder")?;
        require(matches!(space, Space::Uniform | Space::Tape), "a skip tests no mask")?;
        self.instance += 1;
        self.touch(space, place as usize, 1, false)
    }

    fn run(&mut self, run: TemplateRun) -> Result<(), &'static str> {
        let program = self.program;
        let template = program.templates.get(run.template as usize).ok_or("a run has no template")?;
        let table_end = run.table_start as usize + run.count as usize * template.columns;
        require(run.count > 0 && table_end <= program.table.len(), "a run is empty or outside the table")?;
        require(run.table_start as usize == self.table_end, "a run does not follow the last in the table")?;
        self.table_end = table_end;
        for columns in program.instances(run) {
            self.instance += 1;
            for position in 0..self.accesses[run.template as usize].len() {
                let (address, len, writes) = self.accesses[run.template as usize][position];
                self.touch(address.space, address.resolve(columns), len as usize, writes)?;
            }
        }
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Result<(), &'static str> {
        self.instance += 1;
        require(!call.args.is_empty(), "a call has no mask")?;
        for &(space, place) in &call.args {
            require(space != Space::Sum, "a call reads a sum")?;
            self.touch(space, place as usize, 1, false)?;
        }
        for &(which, row) in &call.results {
            require((which as usize) < call.function.results().len(), "a call has no such result")?;
            self.touch(Space::Tape, row as usize, 1, true)?;
        }
        Ok(())
    }

    fn touch(&mut self, space: Space, place: usize, len: usize, writes: bool) -> Result<(), &'static str> {
        require(place + len <= self.program.len_of(space), "an address is out of bounds")?;
        if space != Space::Tape {
            return Ok(());
        }
        let row = &mut self.rows[place];
        require(row.written != self.instance, "an instance touches a row that it has written")?;
        if writes {
            row.written = self.instance;
            require(row.read != self.instance, "an instance writes a row that it has read")?;
            let is_reverse = self.last_forward.is_some();
            return require(
                !(row.kept && is_reverse),
                "the reverse sweep overwrites what it read from the forward one",
            );
        }
        row.read = self.instance;
        row.kept |= self.last_forward.is_some_and(|last| row.written <= last);
        require(row.written > 0, "a row is read before it is written")
    }
}
