//! Runs draw-free work: once for its values, and then any number of times for derivatives.
//!
//! A sweep carries one derivative, or [`WIDE`] side by side: the adjoints of that many batches of paths, or the tangents
//! in that many inputs.

mod interpreter;
mod sweep;

use std::sync::{Arc, Mutex, OnceLock};

use aad_core::ir::eval::{Path, evaluate};
use aad_core::ir::{Graph, Scalar, Word};
use aad_core::pipeline::Plan;
use aad_core::serial::{Mode, Serial};
use aad_core::{Error, Site, lock};
use crossbeam_utils::atomic::AtomicCell;

use self::sweep::{Memory, Sweep};
use crate::{Backend, Group, Target};

/// How many derivatives a wide sweep carries.
pub const WIDE: usize = 4;

/// The compiled draw-free work of a payoff. It serves any number of threads at once.
pub struct Prologue {
    graph: Arc<Graph>,
    serial: Arc<Serial>,
    generates_code: bool,
    values: Sweep<1>,
    /// The other sweeps are compiled on first use, since a payoff seldom needs them all.
    reverse: OnceLock<Sweep<1>>,
    wide_reverse: OnceLock<Sweep<WIDE>>,
    tangents: OnceLock<Option<Sweep<WIDE>>>,
    /// The memory that the latest run gave back. Taking it needs no lock, which would be a visible share of a closed form's time.
    latest: AtomicCell<Option<Box<Workspace>>>,
    /// The rest of the memory that no run is using.
    spare: Mutex<Vec<Option<Box<Workspace>>>>,
}

/// The memory of one run. Each array of derivatives is made when it is first needed.
#[derive(Default)]
struct Workspace {
    values: Vec<Word>,
    adjoints: Vec<Word>,
    wide_adjoints: Vec<Word>,
    tangents: Vec<Word>,
    scratch: Vec<Word>,
    /// The results of the reverse sweep's calls that depend on no seed, which later sweeps at this market reuse.
    partials: Vec<Word>,
    sums: Vec<Group>,
    infinite_slopes: Vec<Site>,
}

/// A prologue at one market.
pub struct PrologueRun<'a> {
    of: &'a Prologue,
    /// It is missing only once the run has been dropped.
    memory: Option<Box<Workspace>>,
}

impl Prologue {
    /// Compiles a plan's prologue to go with a target's programs. It runs on the CPU in `f64`, whatever the target is.
    pub fn new(plan: &Plan, target: Target) -> Self {
        let generates_code = target.for_search().backend() == Backend::X86;
        let serial = plan.serial.clone();
        let values = Sweep::new(&serial, Mode::Value, generates_code).expect("every routine has values");
        let (reverse, wide_reverse, tangents, latest, spare) = Default::default();
        Self {
            graph: plan.prologue.clone(),
            serial,
            generates_code,
            values,
            reverse,
            wide_reverse,
            tangents,
            latest,
            spare,
        }
    }

    /// Compiles the reverse sweep for one derivative and makes its memory, so that a first run has neither to do.
    pub fn prepare(&self) {
        let sweep = self.reverse.get_or_init(|| self.reverse());
        let mut run = self.start();
        let Workspace { adjoints, scratch, .. } = run.memory();
        (*adjoints, *scratch) = (vec![0; self.serial.slots], vec![0; sweep.scratch.max(self.values.scratch)]);
    }

    /// A run whose inputs have yet to be set.
    #[inline]
    pub fn start(&self) -> PrologueRun<'_> {
        let memory = self.latest.take().or_else(|| lock(&self.spare).pop()?).or_else(|| {
            let mut values = vec![0; self.serial.slots];
            values[self.serial.inputs..][..self.serial.constants.len()]
                .copy_from_slice(&self.serial.constants);
            Some(Box::new(Workspace { values, ..Workspace::default() }))
        });
        PrologueRun { of: self, memory }
    }

    /// Computes the values at these inputs.
    ///
    /// # Errors
    /// The work panics.
    pub fn at(&self, inputs: &[Word]) -> Result<PrologueRun<'_>, Error> {
        let mut run = self.start();
        run.inputs().copy_from_slice(&inputs[..self.serial.inputs]);
        run.evaluate().map(|()| run)
    }

    fn reverse<const LANES: usize>(&self) -> Sweep<LANES> {
        Sweep::new(&self.serial, Mode::Reverse, self.generates_code).expect("every routine has a reverse")
    }
}

impl PrologueRun<'_> {
    #[inline]
    fn memory(&mut self) -> &mut Workspace {
        self.memory.as_mut().expect("a run has its memory")
    }

    /// The place for the inputs.
    #[inline]
    pub fn inputs(&mut self) -> &mut [Word] {
        let inputs = self.of.serial.inputs;
        &mut self.memory().values[..inputs]
    }

    /// Computes the values at the inputs that have been set.
    ///
    /// # Errors
    /// The work panics.
    pub fn evaluate(&mut self) -> Result<(), Error> {
        let (of, Workspace { values, scratch, partials, .. }) = (self.of, self.memory());
        partials.clear();
        let swept =
            of.values.run(&of.serial, Memory { values, derivatives: &mut [], scratch, partials: None });
        // Only the graph has the values that a trap's message shows.
        let explained = || evaluate(&of.graph, Path { inputs: values, ..Path::default() }).failure;
        swept.map_err(|error| error.or_else(explained).expect("the graph fails where its program does"))
    }

    /// The value of each output.
    #[inline]
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Word> {
        (0..self.of.serial.outputs.len()).map(|output| self.output(output))
    }

    /// The value of one output.
    #[inline]
    pub fn output(&self, output: usize) -> Word {
        self.memory.as_ref().expect("a run has its memory").values[self.of.serial.outputs[output].0 as usize]
    }

    /// Each input's adjoint, given some outputs with their seeds.
    ///
    /// # Errors
    /// A derivative rule failed.
    pub fn gradient(&mut self, seeds: impl IntoIterator<Item = (usize, f64)>) -> Result<&[f64], Error> {
        let sweep = self.of.reverse.get_or_init(|| self.of.reverse());
        Ok(self.pull_back(sweep, seeds.into_iter().map(|(output, seed)| (output, [seed])))?.as_flattened())
    }

    /// Takes the outputs' adjoints in eight batches, one in each lane, and gives the inputs'.
    ///
    /// # Errors
    /// A derivative rule failed.
    pub fn sweep(&mut self, sums: &[Group]) -> Result<&[Group], Error> {
        let mut adjoints = std::mem::take(&mut self.memory().sums);
        adjoints.clear();
        adjoints.resize(self.of.serial.inputs, Group::default());
        let sweep = self.of.wide_reverse.get_or_init(|| self.of.reverse());
        for part in 0..Group::LANES / WIDE {
            let seeds = sums.iter().map(|sum| sum.0.as_chunks().0[part]);
            if seeds.clone().any(|seed| seed != [0.0; WIDE]) {
                let swept = self.pull_back(sweep, seeds.enumerate())?;
                adjoints
                    .iter_mut()
                    .zip(swept)
                    .for_each(|(all, lanes)| all.0.as_chunks_mut().0[part] = *lanes);
            }
        }
        self.memory().sums = adjoints;
        Ok(&self.memory().sums)
    }

    fn pull_back<const LANES: usize>(
        &mut self,
        sweep: &Sweep<LANES>,
        seeds: impl Iterator<Item = (usize, [f64; LANES])>,
    ) -> Result<&[[f64; LANES]], Error> {
        let serial = &*self.of.serial;
        let Workspace { values, adjoints, wide_adjoints, scratch, partials, infinite_slopes, .. } =
            self.memory();
        let words = if LANES == 1 { adjoints } else { wide_adjoints };
        if words.is_empty() {
            *words = vec![0; serial.slots * LANES];
        }
        let lanes = bytemuck::cast_slice_mut::<Word, f64>(words).as_chunks_mut::<LANES>().0;
        lanes[..serial.inputs].fill([0.0; LANES]);
        for (output, seed) in seeds {
            if let (slot, true) = serial.outputs[output] {
                lanes[slot as usize].iter_mut().zip(seed).for_each(|(adjoint, seed)| *adjoint += seed);
            }
        }
        if let Err(error) =
            sweep.run(serial, Memory { values, derivatives: words, scratch, partials: Some(partials) })
        {
            words.clear();
            return Err(error.expect("a rule's failure has a message"));
        }
        let lanes = bytemuck::cast_slice_mut::<Word, f64>(words).as_chunks_mut::<LANES>().0;
        for (lost, site) in lanes[serial.infinite_slope_slots()].iter_mut().zip(&serial.infinite_slopes) {
            if std::mem::replace(lost, [0.0; LANES]) != [0.0; LANES] && !infinite_slopes.contains(site) {
                infinite_slopes.push(*site);
            }
        }
        Ok(&lanes[..serial.inputs])
    }

    /// The lines at which the sweeps since the last call took an infinite slope as 0 and so lost a seed.
    #[inline]
    pub fn take_infinite_slopes(&mut self) -> Vec<Site> {
        std::mem::take(&mut self.memory().infinite_slopes)
    }

    /// Forward mode in `WIDE` inputs from `first` on. It gives a function from an output to its derivatives in them,
    /// unless an op's rule fails or has no forward mode.
    pub fn tangents(&mut self, first: usize) -> Option<impl Fn(usize) -> [f64; WIDE]> {
        let Prologue { serial, generates_code, tangents, .. } = self.of;
        let sweep = tangents.get_or_init(|| Sweep::new(serial, Mode::Tangent, *generates_code)).as_ref()?;
        let Workspace { values, tangents, scratch, .. } = self.memory();
        tangents.resize(serial.slots * WIDE, 0);
        tangents[..serial.inputs * WIDE].fill(0);
        (first..serial.inputs)
            .zip(0..WIDE)
            .for_each(|(input, lane)| tangents[input * WIDE + lane] = 1.0.to_word());
        sweep.run(serial, Memory { values, derivatives: tangents, scratch, partials: None }).ok()?;
        let lanes = bytemuck::cast_slice::<Word, f64>(tangents).as_chunks::<WIDE>().0;
        Some(move |output: usize| match serial.outputs[output] {
            (slot, true) => lanes[slot as usize],
            _ => [0.0; WIDE],
        })
    }
}

impl Drop for PrologueRun<'_> {
    #[inline]
    fn drop(&mut self) {
        // A sweep that a panic has cut short leaves adjoints behind.
        if !std::thread::panicking() {
            self.memory().infinite_slopes.clear();
            if let earlier @ Some(_) = self.of.latest.swap(self.memory.take()) {
                lock(&self.of.spare).push(earlier);
            }
        }
    }
}
