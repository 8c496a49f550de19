//! The executor for a GPU: one program's kernels, and what reads their sums back.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use aad_core::Error;
use aad_core::ir::Word;
use aad_core::program::Program;

use super::driver::{Gpu, Module};
use super::launch::{Launcher, TOTALS_PER_OUTPUT};
use super::merge::SubtreeSums;
use super::nvrtc::{self, Architecture};
use crate::executor::{
    CHUNK, Executor, Failure, Fault, PathValues, Request, Source, Subtree, Threads, Totals,
};
use crate::random::Draws;
use crate::source::CudaSource;
use crate::{Group, Precision};

/// A program's kernels, loaded on the GPU.
pub struct Kernels {
    pub(super) module: Module,
    pub(super) program: Program,
    pub(super) precision: Precision,
    /// The bytes of a value on the tape.
    pub(super) cell_size: usize,
    /// The same program in `f64`, which runs a chunk again if it fails in `f32`. It is compiled on first use.
    in_f64: OnceLock<Box<Self>>,
}

impl Kernels {
    /// Compiles and loads a program in which no primitive is outlined.
    ///
    /// # Errors
    /// An op has no CUDA leg that compiles, or there is no usable GPU.
    pub fn new(program: &Program, precision: Precision) -> Result<Self, Error> {
        program.verify().unwrap_or_else(|fault| panic!("a malformed program: {fault}"));
        let source = CudaSource::new(program, precision)?;
        let image = nvrtc::compile(&source, Architecture::for_device(Gpu::find()?.capability)?)?;
        Ok(Self {
            module: Module::load(&image)?,
            program: program.clone(),
            precision,
            cell_size: source.cell_size,
            in_f64: OnceLock::new(),
        })
    }

    /// The bits of the payoff's outputs on each path. This is for the conformance suite, whose draws may hold
    /// any bits and whose outputs may have any type.
    ///
    /// # Errors
    /// The device fails.
    pub fn outputs(&self, uniforms: &[Word], paths: &[Vec<f64>]) -> Result<Vec<Vec<Word>>, Error> {
        let slots = self.program.sizes.draws.max(1);
        let outputs = self.program.sizes.payoff_outputs();
        let chunk = CHUNK as usize;
        let shape = Draws::new(&vec![0.0; slots], slots)?;
        let (uniforms, source) = (&uniforms[..self.program.sizes.inputs], Source::Supplied(&shape));
        let request = Request { uniforms, source, paths: paths.len() as u64, weights: None, kept: None };
        let (mut launcher, mut results) = (Launcher::new(self, &request, 0, 1)?, Vec::new());
        for paths in paths.chunks(chunk) {
            let mut draws = vec![Group::default(); paths.len().div_ceil(Group::LANES) * slots];
            for (k, path) in paths.iter().enumerate() {
                let groups = &mut draws[k / Group::LANES * slots..][..slots];
                groups.iter_mut().zip(path).for_each(|(group, &draw)| group.0[k % Group::LANES] = draw);
            }
            launcher.run_on(0, paths.len() as u64, &draws)?;
            let values = launcher.values()?;
            results
                .extend((0..paths.len()).map(|k| (0..outputs).map(|row| values[row * chunk + k]).collect()));
        }
        Ok(results)
    }

    /// Runs as many of the chunks as fit in one launch. Gives how many that is, and their totals end to end.
    fn launch(&self, request: &Request<'_>, chunks: Range<u64>) -> Result<(usize, Vec<Group>), Error> {
        let mut launcher =
            Launcher::new(self, request, request.sweeps(&self.program), chunks.end - chunks.start)?;
        let first_path = chunks.start * CHUNK;
        let paths = (request.paths - first_path).min(launcher.capacity as u64 * CHUNK);
        launcher.run(first_path, paths)?;
        if let Some(kept) = request.kept {
            self.keep(&launcher.values()?, first_path, paths, kept);
        }
        Ok((launcher.capacity, launcher.totals()?))
    }

    /// Fills cleared totals from those that the device made for a chunk. Gives whether a path traps.
    fn read_chunk(&self, folded: &[Group], totals: &mut Totals) -> bool {
        let (outputs, adjoints) = folded.split_at(TOTALS_PER_OUTPUT * self.program.sizes.outputs);
        let [outputs @ .., [traps, ..]] = outputs.as_chunks::<TOTALS_PER_OUTPUT>().0 else {
            unreachable!("a program's last output is its traps")
        };
        for (output, [sum, least, greatest]) in outputs.iter().enumerate() {
            totals.values_mut()[output] = *sum;
            let least = least.0.into_iter().fold(f64::INFINITY, f64::min);
            totals.note_values(output, least, greatest.0.into_iter().fold(f64::NEG_INFINITY, f64::max));
        }
        for (sweep, sums) in adjoints.chunks(self.program.sizes.sums.max(1)).enumerate() {
            totals.adjoints_mut(sweep).copy_from_slice(sums);
        }
        *traps != Group::default()
    }

    /// Whether no path of a chunk traps, and all of its sums are finite.
    fn is_sound(&self, folded: &[Group]) -> bool {
        let (outputs, adjoints) = folded.split_at(TOTALS_PER_OUTPUT * self.program.sizes.outputs);
        let mut sums = outputs.iter().step_by(TOTALS_PER_OUTPUT);
        sums.next_back() == Some(&Group::default())
            && sums.chain(adjoints).all(|group| group.0.iter().all(|sum| sum.is_finite()))
    }

    fn in_f64(&self) -> Result<&Self, Error> {
        if let Some(kernels) = self.in_f64.get() {
            return Ok(kernels);
        }
        let kernels = Box::new(Self::new(&self.program, Precision::F64)?);
        Ok(self.in_f64.get_or_init(|| kernels))
    }

    fn keep(&self, values: &[Word], first_path: u64, paths: u64, kept: &PathValues) {
        let sizes = self.program.sizes;
        let chunks = bytemuck::cast_slice::<_, f64>(values).chunks(sizes.outputs * CHUNK as usize);
        for (rows, start) in chunks.zip((0..paths).step_by(CHUNK as usize)) {
            for (output, row) in rows.chunks(CHUNK as usize).take(sizes.payoff_outputs()).enumerate() {
                kept.write(output, first_path + start, &row[..CHUNK.min(paths - start) as usize]);
            }
        }
    }
}

impl Executor for Kernels {
    fn program(&self) -> &Program {
        &self.program
    }

    fn sum(&self, request: &Request<'_>, subtrees: &[Subtree], _: &Threads) -> Result<Vec<Totals>, Failure> {
        let (sizes, sweeps) = (self.program.sizes, request.sweeps(&self.program));
        let mut sums = SubtreeSums::new(subtrees);
        let mut chunks = sums.chunks();
        while !chunks.is_empty() {
            let (count, all) = self.launch(request, chunks.clone())?;
            for (folded, chunk) in all.chunks(all.len() / count).zip(&mut chunks) {
                let mut folded = Cow::Borrowed(folded);
                // What overflows or traps only in single precision is no fault of the payoff's.
                if self.precision == Precision::F32 && !self.is_sound(&folded) {
                    folded = Cow::Owned(self.in_f64()?.launch(request, chunk..chunk + 1)?.1);
                }
                let mut totals = sums
                    .spare
                    .pop()
                    .unwrap_or_else(|| Totals::new(sizes.payoff_outputs(), sweeps, sizes.sums));
                if self.read_chunk(&folded, &mut totals) {
                    return Err(Fault::Panic(None).into());
                }
                sums.add(chunk, totals);
            }
        }
        Ok(sums.finish())
    }
}
