//! Rolls a graph back into loops: pieces with the same instructions become instances of one template.
//!
//! Each piece is first written with a column for every address. The steps `s1 = s0 * draw[0] * vol` and
//! `s2 = s1 * draw[1] * vol` both read `tape[c3] = tape[c0] * draw[c1] * uniform[c2]`, so they share a template.
//! Then each column that never varies, here `c2`, becomes a fixed place, and the others go into the table.
//!
//! Segments are only a hint of where to cut. Two pieces share a template only if they are equal instruction
//! by instruction, so a poor hint costs speed and never a result.

use rustc_hash::FxHashMap;

use super::fuse::fuse;
use super::rows::{Layout, Piece, lay_out};
use super::shortcut::find_exits;
use super::splice::add_shortcut;
use super::{
    Address, Call, Instr, Local, Place, Program, Sizes, Space, Stage, Template, TemplateRun, Unguarded,
};
use crate::ir::{Graph, Op, Span, ValueId, Word};

/// The program of a graph that has been through [`crate::passes::outline`].
pub fn reroll(graph: &Graph) -> Program {
    let layout = lay_out(graph);
    let exits = find_exits(graph, &layout);
    let stops: Vec<usize> = exits.iter().flat_map(|exit| [exit.before, exit.resume]).collect();
    let (mut program, stages) = roll(graph, &layout, &stops);
    let alone = |remainder: &Graph| roll(remainder, &lay_out(remainder), &[]).0;
    for exit in exits {
        let (forward, reverse) = (alone(&exit.forward.graph), alone(&exit.reverse.graph));
        add_shortcut(&mut program, &exit, [stages[exit.before], stages[exit.resume]], [forward, reverse]);
    }
    program
}

/// [`reroll`] with no early exits, for a graph whose every part sets outputs.
pub fn reroll_without_exits(graph: &Graph) -> Program {
    roll(graph, &lay_out(graph), &[]).0
}

/// Starts a new stage at each piece in `stops`. Also gives how many stages come before each piece, and the end.
fn roll(graph: &Graph, layout: &Layout, stops: &[usize]) -> (Program, Vec<usize>) {
    let mut roller = Roller::new(graph, layout);
    let mut stages_before = Vec::with_capacity(layout.pieces.len() + 1);
    for (number, piece) in layout.pieces.iter().enumerate() {
        if number == layout.forward_pieces {
            roller.draft_ids.clear();
        }
        if number == layout.forward_pieces || stops.contains(&number) {
            roller.closed_stages = roller.stages.len();
        }
        stages_before.push(roller.stages.len());
        roller.add(piece);
    }
    stages_before.push(roller.stages.len());
    let forward_stages = stages_before[layout.forward_pieces];
    let reverse_stages = roller.stages.len() - forward_stages;

    let signature = graph.signature();
    let sizes = Sizes {
        inputs: signature.inputs.len(),
        draws: signature.draws as usize,
        seeds: signature.seeds as usize,
        outputs: signature.outputs as usize,
        rows: layout.row_count as usize,
        sums: signature.sums as usize,
    };
    let unguarded = Unguarded::of(graph, layout);
    let program = Program { forward_stages, reverse_stages, sizes, unguarded, ..Program::default() };
    (roller.finish(program), stages_before)
}

/// A template with a column for every address, and the places of all its instances, end to end.
#[derive(Default)]
struct Draft {
    template: Template,
    places: Vec<u32>,
}

struct Roller<'a> {
    graph: &'a Graph,
    layout: &'a Layout,
    drafts: Vec<Draft>,
    /// The drafts of the current sweep. The sweeps share none, because perhaps only one of them may skip guards.
    draft_ids: FxHashMap<Template, u32>,
    /// Each run's `table_start` is still a position in its draft's places.
    stages: Vec<Stage>,
    /// How many of the stages take no more runs.
    closed_stages: usize,
    constants: Vec<Word>,
    constant_places: FxHashMap<Word, u32>,
    /// The piece in which each node last had a local, and that local.
    locals: Vec<(u32, Local)>,
    piece_number: u32,
    piece: Draft,
}

impl<'a> Roller<'a> {
    fn new(graph: &'a Graph, layout: &'a Layout) -> Self {
        Self {
            graph,
            layout,
            drafts: Vec::new(),
            draft_ids: FxHashMap::default(),
            stages: Vec::new(),
            closed_stages: 0,
            constants: Vec::new(),
            constant_places: FxHashMap::default(),
            locals: vec![(0, 0); graph.len()],
            piece_number: 0,
            piece: Draft::default(),
        }
    }

    fn add(&mut self, piece: &Piece) {
        if let Op::Call(function) = self.graph.op(piece[0]) {
            return self.add_call(function, piece);
        }
        self.piece_number += 1;
        self.piece.places.clear();
        self.piece.template.instrs.clear();
        self.piece.template.types.clear();
        piece.iter().for_each(|&id| self.translate(id));
        self.piece.template.columns = self.piece.places.len();
        if self.piece.places.is_empty() {
            return;
        }

        let template = self.draft_ids.get(&self.piece.template).copied().unwrap_or_else(|| self.new_draft());
        let places = &mut self.drafts[template as usize].places;
        let run = TemplateRun { template, count: 1, table_start: places.len() as u32 };
        places.extend(&self.piece.places);
        match self.stages[self.closed_stages..].last_mut() {
            Some(Stage::Runs(runs)) => match runs.last_mut() {
                Some(last) if last.template == template => last.count += 1,
                _ => runs.push(run),
            },
            _ => self.stages.push(Stage::Runs(vec![run])),
        }
    }

    fn new_draft(&mut self) -> u32 {
        let id = self.drafts.len() as u32;
        self.draft_ids.insert(self.piece.template.clone(), id);
        self.drafts.push(Draft { template: self.piece.template.clone(), places: Vec::new() });
        id
    }

    fn add_call(&mut self, function: u32, piece: &Piece) {
        let graph = self.graph;
        let result = |&id: &ValueId| {
            let which = if let Op::Extra(which) = graph.op(id) { which } else { 0 };
            Some((which, self.layout.rows[id.index()]?))
        };
        let results = piece.iter().filter_map(result).collect();
        let args = graph.args(piece[0]).iter().map(|&arg| self.home(arg)).collect();
        let types = graph.args(piece[0]).iter().map(|&arg| graph.ty(arg)).collect();
        let function = graph.signature().functions[function as usize].clone();
        self.stages.push(Stage::Call(Call { function, args, types, results }));
    }

    fn translate(&mut self, id: ValueId) {
        if let Op::Output(index) = self.graph.op(id)
            && self.layout.rows[self.graph.args(id)[0].index()] == Some(self.graph.signature().seeds + index)
        {
            return;
        }
        let mut args = [0; 3];
        for (local, &arg) in args.iter_mut().zip(self.graph.args(id)) {
            *local = self.local(arg);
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
        let local = self.define(id, instr);
        if let Some(row) = self.layout.rows[id.index()] {
            let store = Instr::Store(self.column(Space::Tape, row), local);
            self.piece.template.push(store, self.graph.ty(id));
        }
    }

    fn local(&mut self, id: ValueId) -> Local {
        match self.locals[id.index()] {
            (piece, local) if piece == self.piece_number => local,
            _ => {
                let (space, place) = self.home(id);
                let load = Instr::Load(self.column(space, place));
                self.define(id, load)
            }
        }
    }

    fn define(&mut self, id: ValueId, instr: Instr) -> Local {
        let local = self.piece.template.push(instr, self.graph.ty(id));
        self.locals[id.index()] = (self.piece_number, local);
        local
    }

    fn column(&mut self, space: Space, place: u32) -> Address {
        self.piece.places.push(place);
        Address { space, place: Place::Column(self.piece.places.len() as u32 - 1) }
    }

    /// The place that holds a value from outside the piece.
    fn home(&mut self, id: ValueId) -> (Space, u32) {
        match self.graph.op(id) {
            Op::Const(bits) => {
                let next = (self.graph.signature().inputs.len() + self.constants.len()) as u32;
                let place = *self.constant_places.entry(bits).or_insert(next);
                if place == next {
                    self.constants.push(bits);
                }
                (Space::Uniform, place)
            }
            Op::Input(index) => (Space::Uniform, index),
            Op::Draw(slot) => (Space::Draw, slot),
            Op::Seed(index) => (Space::Tape, index),
            _ => (Space::Tape, self.layout.row(id)),
        }
    }

    /// Drops the columns that never vary, and lays the rest out in the order in which they run.
    fn finish(self, mut program: Program) -> Program {
        program.constants = self.constants;
        program.stages = self.stages;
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
        // A piece with no column is dropped.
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
