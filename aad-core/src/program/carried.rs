//! Finds what a back end can keep in registers through a loop: the values that one instance hands to the next, and sums.

use rustc_hash::FxHashMap;

use super::{Address, Instr, Place, Program, Space, Stage};

/// No back end has registers for more sums than this.
const MOST_SUMS: usize = 16;

/// A loop-carried value: in every run of a template, each instance loads from one column what the
/// one before stored to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carried {
    /// The column that is loaded.
    pub load: u32,
    /// The column that is stored.
    pub store: u32,
    /// Whether nothing else reads the row, so that only the last instance of a run needs to store it.
    pub private: bool,
}

impl Program {
    /// For each template, its loop-carried values.
    pub fn carried(&self) -> Vec<Vec<Carried>> {
        let mut carried: Vec<Option<Vec<Carried>>> = vec![None; self.templates.len()];
        let mut readers = Readers::new(self);
        // Backwards, so that the reads of a row are counted by the time that its store is met.
        let sweeps = (0..self.reverse().end).flat_map(|stage| match &self.stages[stage] {
            Stage::Replay(stages) => stages.clone(),
            _ => stage..stage + 1,
        });
        for stage in sweeps.rev() {
            let runs = match &self.stages[stage] {
                Stage::Runs(runs) => runs,
                Stage::Call(call) => {
                    call.results.iter().for_each(|&(_, row)| readers.counts[row as usize] = 0);
                    call.args.iter().for_each(|&arg| readers.count(arg));
                    continue;
                }
                // A remainder reads only rows that the stages which it stands for read too.
                Stage::Skip(skip) => {
                    readers.count(skip.mask);
                    continue;
                }
                Stage::Draws(_) | Stage::Replay(_) => continue,
            };
            for &run in runs.iter().rev() {
                let template = run.template as usize;
                let mut next = None;
                for columns in self.instances(run).rev() {
                    if let Some(next) = next {
                        let pairs =
                            carried[template].get_or_insert_with(|| readers.pairs(template, columns, next));
                        pairs.retain_mut(|pair| {
                            let row = columns[pair.store as usize];
                            pair.private &= readers.counts[row as usize] == 1;
                            row == next[pair.load as usize]
                        });
                    }
                    readers.step_back(template, columns);
                    next = Some(columns);
                }
            }
        }
        carried.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// For each template, the sums that it names as fixed places and that no instance reaches in another way.
    pub fn unshared_sums(&self) -> Vec<Vec<u32>> {
        let mut fixed = vec![Vec::new(); self.templates.len()];
        let mut others = vec![Vec::new(); self.templates.len()];
        for (number, template) in self.templates.iter().enumerate() {
            for &instr in &template.instrs {
                match (instr, instr.address()) {
                    (Instr::Accumulate(Address { place: Place::Fixed(sum), .. }, _), _)
                        if fixed[number].contains(&sum) => {}
                    (Instr::Accumulate(Address { place: Place::Fixed(sum), .. }, _), _) => {
                        fixed[number].push(sum);
                        fixed[number].truncate(MOST_SUMS);
                    }
                    (_, Some((Address { space: Space::Sum, place }, len))) => {
                        others[number].push((place, len))
                    }
                    _ => {}
                }
            }
        }
        for &run in (0..self.stages.len()).flat_map(|stage| self.runs(stage)) {
            let (sums, others) = (&mut fixed[run.template as usize], &others[run.template as usize]);
            for columns in self.instances(run) {
                for &(place, len) in others {
                    let first = place.resolve(columns) as u32;
                    sums.retain(|sum| !(first..first + len).contains(sum));
                }
            }
        }
        fixed
    }
}

/// How often each tape row is read before it is next written.
struct Readers {
    counts: Vec<u32>,
    /// For each template, its tape loads and its tape stores.
    accesses: Vec<[Vec<Place>; 2]>,
}

impl Readers {
    fn new(program: &Program) -> Self {
        let accesses = program.templates.iter().map(|template| {
            let mut accesses = [Vec::new(), Vec::new()];
            for instr in &template.instrs {
                if let Instr::Load(Address { space: Space::Tape, place })
                | Instr::Store(Address { place, .. }, _) = *instr
                {
                    accesses[usize::from(instr.is_effect())].push(place);
                }
            }
            accesses
        });
        let mut counts = vec![0; program.sizes.rows];
        // The caller reads the outputs.
        counts[program.sizes.seeds..][..program.sizes.outputs].fill(1);
        Self { counts, accesses: accesses.collect() }
    }

    fn count(&mut self, (space, place): (Space, u32)) {
        if space == Space::Tape {
            self.counts[place as usize] += 1;
        }
    }

    /// Steps backwards over one instance.
    fn step_back(&mut self, template: usize, columns: &[u32]) {
        let [loads, stores] = &self.accesses[template];
        stores.iter().for_each(|place| self.counts[place.resolve(columns)] = 0);
        loads.iter().for_each(|place| self.counts[place.resolve(columns)] += 1);
    }

    /// The pairs of columns that link two instances.
    fn pairs(&self, template: usize, columns: &[u32], next: &[u32]) -> Vec<Carried> {
        let column = |place: &Place| if let Place::Column(column) = *place { Some(column) } else { None };
        let [loads, stores] =
            self.accesses[template].each_ref().map(|places| places.iter().filter_map(column));
        let stored: FxHashMap<u32, u32> = stores.map(|store| (columns[store as usize], store)).collect();
        let pair =
            |load: u32| Some(Carried { load, store: *stored.get(&next[load as usize])?, private: true });
        loads.filter_map(pair).collect()
    }
}
