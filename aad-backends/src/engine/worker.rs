//! Runs chunks of paths on one thread, for one pass or for several that share their draws.

use std::ops::Range;

use aad_core::ir::Word;
use aad_core::program::Quick;
use bytemuck::cast_slice;
use smallvec::SmallVec;

use super::runner::{Memory, Pass, Workspace};
use super::source::Feed;
use super::totals::Totals;
use super::{CHUNK, Fault};
use crate::{Block, CallFailed, Group, Sweep, Tape};

/// One item for each of the passes that run together.
pub(super) type Each<T> = SmallVec<[T; 2]>;

/// Passes over the same paths, on one thread.
pub(super) struct Crew<'a> {
    feed: &'a mut Feed,
    workers: Each<Worker<'a>>,
}

/// One pass, on one thread.
struct Worker<'a> {
    pass: &'a Pass<'a>,
    memory: &'a mut Memory,
    is_quick: bool,
}

/// Gives the totals that `work` makes with a crew. It is called again if a quick sweep falls short.
pub(super) fn with_crew(
    passes: &[Pass<'_>],
    work: impl Fn(&mut Crew<'_>) -> Result<Each<Totals>, Fault>,
) -> Result<Each<Totals>, Fault> {
    let mut workspaces: Each<Workspace> = passes.iter().map(|pass| pass.runner.take_workspace()).collect();
    let result = Crew::new(passes, &mut workspaces).finish(work);
    passes.iter().zip(workspaces).for_each(|(pass, workspace)| pass.runner.put_back(workspace));
    result
}

impl<'a> Crew<'a> {
    fn new(passes: &'a [Pass<'a>], workspaces: &'a mut [Workspace]) -> Self {
        let mut first_feed = None;
        let worker = |(pass, Workspace { feed, memory, .. }): (&'a Pass<'a>, &'a mut Workspace)| {
            first_feed.get_or_insert(feed);
            Worker { pass, memory, is_quick: pass.runner.may_skip_guards() }
        };
        let workers = passes.iter().zip(workspaces).map(worker).collect();
        Self { feed: first_feed.expect("there is a pass"), workers }
    }

    fn finish(
        mut self,
        work: impl Fn(&mut Self) -> Result<Each<Totals>, Fault>,
    ) -> Result<Each<Totals>, Fault> {
        loop {
            let (result, mut must_repeat) = (work(&mut self), false);
            for (number, worker) in self.workers.iter_mut().enumerate() {
                if worker.fell_short(result.as_ref().map(|all| &all[number])) {
                    worker.pass.runner.insist_on_guards();
                    (worker.is_quick, must_repeat) = (false, true);
                }
            }
            if !must_repeat {
                return result;
            }
            for (worker, totals) in self.workers.iter().zip(result.into_iter().flatten()) {
                worker.pass.runner.recycle([totals]);
            }
        }
    }

    /// The totals of the leading paths of one chunk.
    pub fn chunk(&mut self, paths: Range<u64>) -> Result<Each<Totals>, Fault> {
        let mut all: Each<Totals> = self.workers.iter_mut().map(Worker::cleared_totals).collect();
        let source = self.workers[0].pass.request.source;
        // Several take turns a chunk at a time, so that each finds its tape in the cache for most of its blocks.
        let lanes = if let [only] = &self.workers[..] { only.lanes() } else { CHUNK as usize };
        for (first, paths) in blocks(paths, lanes) {
            let (draws, stride) = self.feed.block(source, first, paths, lanes);
            for (worker, totals) in self.workers.iter_mut().zip(&mut all) {
                for (start, paths) in blocks(first..first + paths as u64, worker.lanes()) {
                    let draws = &draws[(start - first) as usize / Group::LANES * stride..];
                    worker.block(start, paths, (draws, stride), totals)?;
                }
            }
        }
        self.workers.iter().zip(&all).try_for_each(|(worker, totals)| worker.check(totals))?;
        Ok(all)
    }

    pub fn merge(&mut self, mut left: Each<Totals>, right: Each<Totals>) -> Each<Totals> {
        for ((worker, left), mut right) in self.workers.iter_mut().zip(&mut left).zip(right) {
            worker.pass.runner.isa.compile(
                #[inline(always)]
                || left.take_from(&mut right),
            );
            worker.memory.spare.push(right);
        }
        left
    }
}

/// The first path of each block, and how many real ones it has.
fn blocks(paths: Range<u64>, lanes: usize) -> impl Iterator<Item = (u64, usize)> {
    paths.clone().step_by(lanes).map(move |first| (first, (paths.end - first).min(lanes as u64) as usize))
}

impl Worker<'_> {
    fn lanes(&self) -> usize {
        self.pass.runner.compiled.lanes()
    }

    fn cleared_totals(&mut self) -> Totals {
        self.pass.runner.cleared_totals(self.memory.spare.pop(), self.pass.sweeps)
    }

    /// Whether guards that it skipped may be the cause of a NaN in what it gave.
    fn fell_short(&self, result: Result<&Totals, &Fault>) -> bool {
        let outputs_may_suffer = self.pass.runner.compiled.program().quick == Quick::Both;
        let is_suspect = |fault: &Fault| outputs_may_suffer && matches!(fault, Fault::NotFinite { .. });
        self.is_quick && result.map_or_else(is_suspect, Totals::has_nan)
    }

    fn check(&self, totals: &Totals) -> Result<(), Fault> {
        let output = self.pass.runner.isa.compile(
            #[inline(always)]
            || totals.first_not_finite(),
        );
        output.map_or(Ok(()), |output| Err(Fault::NotFinite { output, input: None }))
    }

    fn block(
        &mut self,
        first: u64,
        paths: usize,
        (draws, draw_stride): (&[Group], usize),
        totals: &mut Totals,
    ) -> Result<(), Fault> {
        let Pass { runner, request, uniforms, sweeps } = self.pass;
        let Memory { tape, seeded, .. } = self.memory;
        let (compiled, outputs) = (&runner.compiled, runner.outputs());
        let (forward, reverse) = match self.is_quick {
            true => (Sweep::QuickForward, Sweep::QuickReverse),
            false => (Sweep::Forward, Sweep::Reverse),
        };
        let run = |sweep, tape: &mut Tape, sums: &mut [_]| {
            let rounded =
                || Some(request.source.in_place(first, paths, compiled.lanes())?.rounded_from(first));
            let swept = compiled.run_with_rounded(
                sweep,
                &mut Block { uniforms, draws, draw_stride, tape, sums },
                rounded,
            );
            swept.map_err(|CallFailed(cause)| Fault::Panic(Some(cause)))
        };

        // The forward sweep adds to no sum, so any sweep's will do.
        run(forward, tape, totals.adjoints_mut(0))?;
        let (rows, groups) = (compiled.outputs(tape), compiled.groups());
        runner.isa.compile(
            #[inline(always)]
            || totals.add_values(rows, groups, paths),
        );
        if let Some(kept) = request.kept {
            for (output, row) in rows.chunks_exact(groups).take(outputs).enumerate() {
                kept.write(output, first, &cast_slice(row)[..paths]);
            }
        }
        for sweep in 0..*sweeps {
            match request.weights {
                None => seeded.set_output(compiled, tape, sweep, paths),
                Some(weights) => seeded.set_weights(compiled, tape, weights, sweep, paths),
            }
            run(reverse, tape, totals.adjoints_mut(sweep))?;
        }
        let traps: &[Word] = &cast_slice(compiled.output(tape, outputs))[..paths];
        if traps.iter().fold(0, |any, trap| any | trap) == 0 { Ok(()) } else { Err(Fault::Panic(None)) }
    }
}
