//! Turns pieces into instances of templates: those with the same instructions share one.
//!
//! Each piece is first written with a column for every address. The steps `s1 = s0 * draw[0] * vol` and
//! `s2 = s1 * draw[1] * vol` both read `tape[c3] = tape[c0] * draw[c1] * uniform[c2]`, so they share a template.
//! Then each column that never varies, here `c2`, becomes a fixed place, and the others go into the table.
//!
//! Segments are only a hint of where to cut. Two pieces share a template only if they are equal instruction
//! by instruction, so a poor hint costs speed and never a result.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fuse::fuse;
use super::pieces::Piece;
use super::remainders::{Operand, Remainder};
use super::rows::Rows;
use super::{Address, Call, Instr, Local, Place, Program, Space, Stage, Template, TemplateRun};
use crate::ir::{Graph, Op, Span, Type, ValueId, Word};

/// A remainder's plain copies go this many to an instance, so that those of a wide state roll into a loop.
const COPIES_PER_INSTANCE: usize = 8;

/// A template with a column for every address, and the places of all its instances, end to end.
#[derive(Default)]
struct Draft {
    template: Template,
    places: Vec<u32>,
}

/// The templates so far. In the runs that it makes, each `table_start` is still a position in the draft's own places.
pub(super) struct Drafts<'a> {
    graph: &'a Graph,
    rows: &'a Rows,
    draw_places: &'a [u32],
    drafts: Vec<Draft>,
    /// The drafts that the next instance may share.
    draft_ids: FxHashMap<Template, u32>,
    constants: Vec<Word>,
    constant_places: FxHashMap<Word, u32>,
    /// The instance in which each node last had a local, and that local.
    locals: Vec<(u32, Local)>,
    instance_number: u32,
    instance: Draft,
}

impl<'a> Drafts<'a> {
    pub fn new(graph: &'a Graph, rows: &'a Rows, draw_places: &'a [u32]) -> Self {
        Self {
            graph,
            rows,
            draw_places,
            drafts: Vec::new(),
            draft_ids: FxHashMap::default(),
            constants: Vec::new(),
            constant_places: FxHashMap::default(),
            locals: vec![(0, 0); graph.len()],
            instance_number: 1,
            instance: Draft::default(),
        }
    }

    /// Shares no template with the instances so far. The sweeps share none, because perhaps only one may skip guards.
    pub fn start_sweep(&mut self) {
        self.draft_ids.clear();
    }

    /// Appends a piece that is not a call to some runs.
    pub fn add_piece(&mut self, piece: &Piece, runs: &mut Vec<TemplateRun>) {
        for &id in piece {
            if self.graph.args(id).first().is_some_and(|&value| self.is_in_place(id, Operand::Node(value))) {
                continue;
            }
            let local = self.translate(id, self.graph.args(id).iter().map(|&arg| Operand::Node(arg)));
            if let Some(row) = self.rows.of_nodes[id.index()] {
                self.store(row, local);
            }
        }
        self.end_instance(runs);
    }

    /// The runs of a remainder: one instance for all that it computes, and then its plain copies.
    pub fn remainder(&mut self, remainder: &Remainder) -> Vec<TemplateRun> {
        let mut writes: Vec<(u32, Operand)> =
            remainder.results.iter().map(|&(id, value)| (self.row(id), value)).collect();
        let mut written: FxHashSet<u32> = writes.iter().map(|&(row, _)| row).collect();
        for (id, operands) in &remainder.nodes {
            if let Op::Output(index) = self.graph.op(*id) {
                let row = self.graph.signature().seeds + index;
                let is_there = !self.is_computed(operands[0]) && self.is_in_place(*id, operands[0]);
                writes.extend((!is_there && written.insert(row)).then_some((row, operands[0])));
            } else {
                self.translate(*id, operands.iter().copied());
            }
        }
        let (computed, copied): (Vec<_>, Vec<_>) =
            writes.into_iter().partition(|&(_, value)| self.is_computed(value));
        let mut runs = Vec::new();
        let mut copies = copied.chunks(COPIES_PER_INSTANCE);
        let first = [&computed[..], copies.next().unwrap_or_default()].concat();
        for writes in std::iter::once(&first[..]).chain(copies) {
            for &(row, value) in writes {
                let local = self.local(value);
                self.store(row, local);
            }
            self.end_instance(&mut runs);
        }
        runs
    }

    pub fn call(&mut self, function: u32, piece: &Piece) -> Call {
        let graph = self.graph;
        let result = |&id: &ValueId| {
            let which = if let Op::Extra(which) = graph.op(id) { which } else { 0 };
            Some((which, self.rows.of_nodes[id.index()]?))
        };
        let results = piece.iter().filter_map(result).collect();
        let args = graph.args(piece[0]).iter().map(|&arg| self.home(arg)).collect();
        let types = graph.args(piece[0]).iter().map(|&arg| graph.ty(arg)).collect();
        Call { function: graph.signature().functions[function as usize].clone(), args, types, results }
    }

    /// The place that holds a value from outside the instance.
    pub fn home(&mut self, id: ValueId) -> (Space, u32) {
        match self.graph.op(id) {
            Op::Const(bits) => (Space::Uniform, self.constant_place(bits)),
            Op::Input(index) => (Space::Uniform, index),
            Op::Draw(slot) => (Space::Draw, self.draw_places[slot as usize]),
            Op::Seed(index) => (Space::Tape, index),
            _ => (Space::Tape, self.row(id)),
        }
    }

    fn row(&self, id: ValueId) -> u32 {
        self.rows.of_nodes[id.index()].expect("a value that crosses pieces has a row")
    }

    /// Whether a node is an output, and its value has that output's row for its own.
    fn is_in_place(&self, id: ValueId, value: Operand) -> bool {
        let (Op::Output(index), Operand::Node(value)) = (self.graph.op(id), value) else { return false };
        self.rows.of_nodes[value.index()] == Some(self.graph.signature().seeds + index)
    }

    /// Whether the current instance computes a value, and does not merely load it.
    fn is_computed(&self, value: Operand) -> bool {
        let Operand::Node(id) = value else { return false };
        let (instance, local) = self.locals[id.index()];
        instance == self.instance_number
            && !matches!(self.instance.template.instrs[local as usize], Instr::Load(_))
    }

    fn end_instance(&mut self, runs: &mut Vec<TemplateRun>) {
        let Draft { template, places } = &mut self.instance;
        template.columns = places.len();
        if !places.is_empty() {
            let id = self.draft_ids.get(template).copied().unwrap_or_else(|| {
                self.draft_ids.insert(template.clone(), self.drafts.len() as u32);
                self.drafts.push(Draft { template: template.clone(), places: Vec::new() });
                self.drafts.len() as u32 - 1
            });
            let all_places = &mut self.drafts[id as usize].places;
            match runs.last_mut() {
                Some(last) if last.template == id => last.count += 1,
                _ => runs.push(TemplateRun { template: id, count: 1, table_start: all_places.len() as u32 }),
            }
            all_places.append(places);
        }
        template.instrs.clear();
        template.types.clear();
        self.instance_number += 1;
    }

    fn translate(&mut self, id: ValueId, operands: impl Iterator<Item = Operand>) -> Local {
        let mut args = [0; 3];
        for (local, operand) in args.iter_mut().zip(operands) {
            *local = self.local(operand);
        }
        let instr = match self.graph.op(id) {
            Op::Prim(prim) => Instr::Prim(prim, args),
            Op::Lookup(Span { first, len }) => {
                Instr::Lookup { first: self.column(Space::Uniform, first), len, index: args[0] }
            }
            Op::Output(index) => {
                Instr::Store(self.column(Space::Tape, self.graph.signature().seeds + index), args[0])
            }
            Op::Accumulate(index) => Instr::Accumulate(self.column(Space::Sum, index), args[0].into()),
            Op::Scatter(span) => {
                let first = self.column(Space::Sum, span.first);
                Instr::Scatter { first, len: span.len, index: args[0], value: args[1] }
            }
            other => panic!("{other:?} is left in a graph that should be hoisted and outlined"),
        };
        self.define(id, instr)
    }

    fn store(&mut self, row: u32, value: Local) {
        let store = Instr::Store(self.column(Space::Tape, row), value);
        self.instance.template.push(store, self.instance.template.types[value as usize]);
    }

    fn local(&mut self, operand: Operand) -> Local {
        match operand {
            Operand::Const(ty, bits) => self.load_constant(ty, bits),
            Operand::Node(id) => match self.locals[id.index()] {
                (instance, local) if instance == self.instance_number => local,
                _ => {
                    let (space, place) = self.home(id);
                    let load = Instr::Load(self.column(space, place));
                    self.define(id, load)
                }
            },
        }
    }

    fn load_constant(&mut self, ty: Type, bits: Word) -> Local {
        let place = self.constant_place(bits);
        let load = Instr::Load(self.column(Space::Uniform, place));
        self.instance.template.push(load, ty)
    }

    fn constant_place(&mut self, bits: Word) -> u32 {
        *self.constant_places.entry(bits).or_insert_with(|| {
            self.constants.push(bits);
            (self.graph.signature().inputs.len() + self.constants.len() - 1) as u32
        })
    }

    fn define(&mut self, id: ValueId, instr: Instr) -> Local {
        let local = self.instance.template.push(instr, self.graph.ty(id));
        self.locals[id.index()] = (self.instance_number, local);
        local
    }

    fn column(&mut self, space: Space, place: u32) -> Address {
        self.instance.places.push(place);
        Address { space, place: Place::Column(self.instance.places.len() as u32 - 1) }
    }

    /// Drops the columns that never vary, and lays the rest out in the order in which they run.
    pub fn finish(self, mut program: Program) -> Program {
        program.constants = self.constants;
        let mut kept_columns = Vec::new();
        for draft in &self.drafts {
            let (template, kept) = draft.fix_columns(program.sizes.inputs, &program.constants);
            program.templates.push(fuse(&template));
            kept_columns.push(kept);
        }
        for stage in &mut program.stages {
            let Stage::Runs(runs) = stage else { continue };
            for run in runs {
                let draft = &self.drafts[run.template as usize];
                let kept = &kept_columns[run.template as usize];
                let instances = draft.instances(run.table_start as usize).take(run.count as usize);
                run.table_start = program.table.len() as u32;
                program.table.extend(instances.flat_map(|places| kept.iter().map(|&column| places[column])));
            }
        }
        program
    }
}

impl Draft {
    fn instances(&self, start: usize) -> impl Iterator<Item = &[u32]> {
        // An instance with no column is dropped.
        self.places[start..].chunks_exact(self.template.columns)
    }

    /// The template with a fixed place for each column that never varies, and the columns that remain.
    fn fix_columns(&self, inputs: usize, constants: &[Word]) -> (Template, Vec<usize>) {
        let first = &self.places[..self.template.columns];
        let mut varies = vec![false; first.len()];
        for places in self.instances(0) {
            varies.iter_mut().zip(places.iter().zip(first)).for_each(|(varies, (a, b))| *varies |= a != b);
        }
        let mut template = self.template.clone();
        let mut kept = Vec::new();
        let addressed = template.instrs.iter_mut().filter(|instr| instr.address().is_some());
        for (column, instr) in addressed.enumerate() {
            let place =
                if varies[column] { Place::Column(kept.len() as u32) } else { Place::Fixed(first[column]) };
            kept.extend(varies[column].then_some(column));
            instr.address_mut().into_iter().for_each(|address| address.place = place);
            if let Instr::Load(Address { space: Space::Uniform, place: Place::Fixed(place) }) = *instr
                && let Some(constant) = (place as usize).checked_sub(inputs)
            {
                *instr = Instr::Const(constants[constant]);
            }
        }
        template.columns = kept.len();
        (template, kept)
    }
}
