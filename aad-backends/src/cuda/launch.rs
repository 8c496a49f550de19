//! Lays a run out in the device's workspace, and launches its kernels on as many chunks as fit there.
#![allow(unsafe_code)]

use std::ffi::CStr;

use aad_core::ir::{Type, Word};
use aad_core::precision::uniform_to_f32;
use aad_core::{Error, ErrorKind};
use bytemuck::{Pod, Zeroable};

use super::Kernels;
use super::driver::DeviceLock;
use crate::executor::{CHUNK, Request, Source};
use crate::{Group, Precision};

/// Several times what fills the largest GPU, and still a launch of well under a second as a rule.
const MOST_CHUNKS: usize = 4096;
/// The most bytes that a launch sends back to the host, unless one chunk needs more.
const MOST_RESULTS: usize = 64 << 20;
/// Every region starts on a boundary at which a warp's access is one transaction.
const ALIGNMENT: usize = 256;
/// How many totals an output has: its sum, its least value and its greatest.
pub(super) const TOTALS_PER_OUTPUT: usize = 3;

/// The kernels' argument. `source/frames/launch.cu` has the same fields, and says what they hold.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Launch {
    uniforms: u64,
    weights: u64,
    directions: u64,
    splits: u64,
    staging: u64,
    draws: u64,
    tape: u64,
    values: u64,
    sums: u64,
    totals: u64,
    first_path: u64,
    paths: u64,
    totals_per_chunk: u64,
    sweep: u64,
    seed: u64,
    antithetic: u64,
    staged_slots: u64,
    split_count: u64,
    factors: u64,
    scale: f64,
}

// SAFETY: all zeros are a value of each field.
unsafe impl Zeroable for Launch {}
// SAFETY: any bits are a value of each field, and fields of one size leave no padding.
unsafe impl Pod for Launch {}

/// A run that holds the device's lock, and has uploaded its constant data.
pub(super) struct Launcher<'a> {
    device: DeviceLock,
    kernels: &'a Kernels,
    source: Source<'a>,
    sweeps: usize,
    launch: Launch,
    /// The most chunks in one launch.
    pub capacity: usize,
}

impl<'a> Launcher<'a> {
    /// Makes room for up to `chunks` chunks at a time.
    pub fn new(
        kernels: &'a Kernels,
        request: &Request<'a>,
        sweeps: usize,
        chunks: u64,
    ) -> Result<Self, Error> {
        let sizes = kernels.program.sizes;
        assert!(request.uniforms.len() == sizes.inputs, "a request has a value for each input");
        let is_f32 = kernels.precision == Precision::F32;
        let rounded = |word| if is_f32 { uniform_to_f32(Type::Real, word).into() } else { word };
        let uniforms = request.uniforms.iter().chain(&kernels.program.constants);
        let uniforms: Vec<Word> = uniforms.flat_map(|&word| [word, rounded(word)]).collect();
        let weights: &[Word] = bytemuck::cast_slice(request.weights.unwrap_or_default());
        let (mut launch, directions, splits) = describe_draws(request.source, sizes.draws);
        let totals = TOTALS_PER_OUTPUT * sizes.outputs + sweeps * sizes.sums;
        launch.totals_per_chunk = totals as u64;

        let shared = [&uniforms[..], weights, directions, &splits];
        let rows = |rows: usize, size: usize| rows * size * CHUNK as usize;
        let (values, totals) = (rows(sizes.outputs, size_of::<Word>()), totals * size_of::<Group>());
        let per_chunk = [
            rows(launch.staged_slots as usize, size_of::<f64>()),
            rows(sizes.draws, if is_f32 { size_of::<f32>() } else { size_of::<f64>() }),
            rows(sizes.rows, kernels.cell_size),
            values,
            rows(if sweeps > 0 { sizes.sums } else { 0 }, size_of::<f64>()),
            totals,
        ];
        let results = totals + if request.kept.is_some() { values } else { 0 };
        let wanted = chunks.min(MOST_CHUNKS.min(MOST_RESULTS / results).max(1) as u64) as usize;
        let lens = |chunks: usize| {
            let lens = shared.map(size_of_val).into_iter().chain(per_chunk.map(|len| len * chunks));
            lens.map(|len| len.next_multiple_of(ALIGNMENT))
        };

        let mut device = DeviceLock::acquire()?;
        let (mut address, capacity) = reserve(&mut device, wanted, |chunks| lens(chunks).sum())?;
        let Launch {
            uniforms, weights, directions, splits, staging, draws, tape, values, sums, totals, ..
        } = &mut launch;
        let regions = [uniforms, weights, directions, splits, staging, draws, tape, values, sums, totals];
        for (number, (region, len)) in regions.into_iter().zip(lens(capacity)).enumerate() {
            // An empty region is a null pointer, which is how a kernel sees that there are no weights.
            *region = if len > 0 { address } else { 0 };
            device.upload(address, shared.get(number).copied().unwrap_or_default())?;
            address += len as u64;
        }
        Ok(Self { device, kernels, source: request.source, sweeps, launch, capacity })
    }

    /// Runs `paths` paths from the start of a chunk, on the source's draws.
    pub fn run(&mut self, first_path: u64, paths: u64) -> Result<(), Error> {
        let groups = paths.div_ceil(Group::LANES as u64) as usize;
        match self.source {
            Source::Supplied(draws) => {
                self.run_on(first_path, paths, &draws.groups_from(first_path)[..groups * draws.per_path()])
            }
            _ => self.run_on(first_path, paths, &[]),
        }
    }

    /// [`Launcher::run`], with these in place of the source's supplied draws.
    pub fn run_on(&mut self, first_path: u64, paths: u64, supplied: &[Group]) -> Result<(), Error> {
        let (sizes, chunks) = (self.kernels.program.sizes, paths.div_ceil(CHUNK));
        assert!(
            first_path.is_multiple_of(CHUNK) && chunks <= self.capacity as u64,
            "a launch fits its workspace"
        );
        (self.launch.first_path, self.launch.paths) = (first_path, paths);
        self.device.upload(self.launch.staging, supplied)?;
        let make_draws = match self.source {
            Source::Seed(_) | Source::Antithetic(_) => c"aad_philox",
            Source::Sobol(_) => c"aad_sobol",
            Source::Supplied(_) => c"aad_supplied",
        };
        let lanes_of = |rows: usize| chunks * (rows * Group::LANES) as u64;
        self.queue(make_draws, if sizes.draws > 0 { paths } else { 0 })?;
        self.queue(c"aad_forward", paths)?;
        self.queue(c"aad_fold_values", lanes_of(sizes.outputs))?;
        for sweep in 0..self.sweeps {
            self.launch.sweep = sweep as u64;
            self.queue(c"aad_reverse", paths)?;
            self.queue(c"aad_fold_sums", lanes_of(sizes.sums))?;
        }
        Ok(())
    }

    /// The last launch's totals, as `[chunk][total]`.
    pub fn totals(&self) -> Result<Vec<Group>, Error> {
        let len = self.launch.paths.div_ceil(CHUNK) * self.launch.totals_per_chunk;
        let mut totals = vec![Group::default(); len as usize];
        self.device.download(self.launch.totals, &mut totals).map(|()| totals)
    }

    /// The last launch's outputs, as `[chunk][output][path]`. Past its last path they are garbage.
    pub fn values(&self) -> Result<Vec<Word>, Error> {
        let mut values =
            vec![0; self.launch.paths.next_multiple_of(CHUNK) as usize * self.kernels.program.sizes.outputs];
        self.device.download(self.launch.values, &mut values).map(|()| values)
    }

    fn queue(&self, kernel: &CStr, threads: u64) -> Result<(), Error> {
        // SAFETY: every kernel takes a `Launch`. The program was verified to stay within its sizes, `new` gave
        // each region room for `capacity` chunks of those sizes, and `run_on` checked the paths against that.
        unsafe { self.device.launch(&self.kernels.module, kernel, threads, self.launch) }
    }
}

/// The fields that say how to make draws, and the words of the Sobol directions and of the bridge's splits.
fn describe_draws(source: Source<'_>, slots: usize) -> (Launch, &[Word], Vec<Word>) {
    let mut launch = Launch::default();
    match source {
        Source::Seed(seed) => launch.seed = seed,
        Source::Antithetic(seed) => (launch.seed, launch.antithetic) = (seed, 1),
        Source::Supplied(draws) => {
            assert!(draws.per_path() >= slots, "supplied draws cover the slots");
            launch.staged_slots = draws.per_path() as u64;
        }
        Source::Sobol(sobol) => {
            assert_eq!(sobol.slots(), slots, "the points were made for this payoff");
            let bridge = sobol.bridge();
            (launch.staged_slots, launch.split_count) = (slots as u64, bridge.splits().len() as u64);
            (launch.factors, launch.scale) = (bridge.factors() as u64, bridge.scale());
            let splits = bridge.splits().iter().flat_map(|split| {
                [split.left.into(), split.right.into(), split.share.to_bits(), split.spread.to_bits()]
            });
            return (launch, sobol.table(), splits.collect());
        }
    }
    (launch, &[], Vec::new())
}

/// A workspace's address, and for how many chunks it has room. It leaves half of the memory to others.
fn reserve(
    device: &mut DeviceLock,
    wanted: usize,
    len_for: impl Fn(usize) -> usize,
) -> Result<(u64, usize), Error> {
    let mut chunks = wanted;
    if len_for(chunks) > device.held() {
        let allowed = device.held().max(device.available()? / 2);
        while chunks > 1 && len_for(chunks) > allowed {
            chunks -= chunks.div_ceil(8);
        }
    }
    // Free memory may be in pieces, or be taken by another process in the meantime.
    while chunks > 0 {
        match device.reserve(len_for(chunks))? {
            Some(address) => return Ok((address, chunks)),
            None => chunks /= 2,
        }
    }
    let (needed, free) = (len_for(1).div_ceil(1024), device.available()? / 1024);
    let cause = format!(
        "the GPU is out of memory: {CHUNK} paths need {needed} KiB in one piece, and {free} KiB are free"
    );
    Err(Error::new(ErrorKind::Backend, cause).help("free some, take fewer steps, or use a CPU back end"))
}
