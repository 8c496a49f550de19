//! Runs chunks of paths on one thread, for one program or for several that share their draws.

use std::ops::Range;

use aad_core::ir::Word;
use aad_core::program::Unguarded;
use bytemuck::cast_slice;
use smallvec::SmallVec;

use super::cpu::Workspace;
use super::seeds::Seeded;
use super::{CHUNK, CpuExecutor, Executor, Fault, Request, Totals};
use crate::{Block, CallFailed, Group, Normals, Sweep, Tape, Uniforms};

/// One item for each of the programs that run together.
pub(super) type PerProgram<T> = SmallVec<[T; 2]>;

/// A program with a request, and with the request's uniforms laid out for its back end.
pub(super) struct BoundProgram<'a> {
    pub executor: &'a CpuExecutor,
    pub request: Request<'a>,
    uniforms: Uniforms,
    sweeps: usize,
}

/// One thread's work on some programs over the same paths.
pub(super) struct Worker<'a> {
    programs: &'a [BoundProgram<'a>],
    workspaces: PerProgram<Workspace>,
    skips_guards: PerProgram<bool>,
}

impl<'a> Worker<'a> {
    /// Gives the totals that `work` makes. It is called again, with guards, if leaving them out may have made a NaN.
    pub fn run(
        programs: &'a [BoundProgram<'a>],
        work: impl Fn(&mut Self) -> Result<PerProgram<Totals>, Fault>,
    ) -> Result<PerProgram<Totals>, Fault> {
        let executors = || programs.iter().map(|program| program.executor);
        let mut worker = Self {
            programs,
            workspaces: executors().map(CpuExecutor::take_workspace).collect(),
            skips_guards: executors().map(CpuExecutor::may_skip_guards).collect(),
        };
        let mut result = work(&mut worker);
        while worker.add_guards(&result) {
            executors().zip(result.into_iter().flatten()).for_each(|(owner, totals)| owner.recycle([totals]));
            result = work(&mut worker);
        }
        executors().zip(worker.workspaces).for_each(|(owner, workspace)| owner.put_back(workspace));
        result
    }

    /// Turns the guards on for each program whose result may be NaN for want of them, and says if there was one.
    fn add_guards(&mut self, result: &Result<PerProgram<Totals>, Fault>) -> bool {
        let mut has_added = false;
        for (number, (program, skips)) in self.programs.iter().zip(&mut self.skips_guards).enumerate() {
            let is_suspect = || match result {
                Ok(totals) => totals[number].has_nan(),
                Err(Fault::NotFinite { .. }) => program.executor.program().unguarded == Unguarded::Both,
                Err(Fault::Panic(_)) => false,
            };
            if *skips && is_suspect() {
                program.executor.insist_on_guards();
                *skips = false;
                has_added = true;
            }
        }
        has_added
    }

    /// The totals of the leading paths of one chunk.
    pub fn chunk(&mut self, paths: Range<u64>) -> Result<PerProgram<Totals>, Fault> {
        let (mut feed, mut tapes, mut all) = (None, PerProgram::new(), PerProgram::new());
        for (program, workspace) in self.programs.iter().zip(&mut self.workspaces) {
            all.push(program.executor.cleared_totals(workspace.spare.pop(), program.sweeps));
            tapes.push((&mut workspace.tape, &mut workspace.seeded));
            feed.get_or_insert(&mut workspace.feed);
        }
        let feed = feed.expect("there is a program");
        // Several programs take turns a chunk at a time, so that each finds its tape in the cache for most blocks.
        let lanes = if let [only] = self.programs { only.lanes() } else { CHUNK as usize };
        for shared in blocks(paths, lanes) {
            let source = self.programs[0].request.source;
            let on_demand = source.on_demand(&shared).filter(|_| self.programs.len() == 1);
            let (draws, stride) =
                if on_demand.is_some() { (&[][..], 0) } else { feed.block(source, &shared, lanes) };
            for (number, (program, (tape, seeded))) in self.programs.iter().zip(&mut tapes).enumerate() {
                for paths in blocks(shared.clone(), program.lanes()) {
                    let groups = &draws[(paths.start - shared.start) as usize / Group::LANES * stride..];
                    let normals = on_demand.unwrap_or_else(|| Normals::Ready {
                        groups,
                        stride,
                        rounded: program.rounded(&paths),
                    });
                    program.block(
                        paths,
                        normals,
                        tape,
                        seeded,
                        self.skips_guards[number],
                        &mut all[number],
                    )?;
                }
            }
        }
        self.programs.iter().zip(&all).try_for_each(|(program, totals)| program.check_finite(totals))?;
        Ok(all)
    }

    /// Adds the right totals to the left ones, and keeps their memory.
    pub fn add(&mut self, left: &mut [Totals], right: PerProgram<Totals>) {
        for (number, (left, mut right)) in left.iter_mut().zip(right).enumerate() {
            self.programs[number].executor.isa.vectorised(
                #[inline(always)]
                || left.take_from(&mut right),
            );
            self.workspaces[number].spare.push(right);
        }
    }
}

/// Cuts paths into blocks of `lanes`, the last of which may be short.
fn blocks(paths: Range<u64>, lanes: usize) -> impl Iterator<Item = Range<u64>> {
    paths.clone().step_by(lanes).map(move |first| first..first + (paths.end - first).min(lanes as u64))
}

impl<'a> BoundProgram<'a> {
    pub fn new(executor: &'a CpuExecutor, request: Request<'a>) -> Self {
        let uniforms = executor.compiled.uniforms(request.uniforms);
        Self { executor, request, uniforms, sweeps: request.sweeps(executor.program()) }
    }

    fn lanes(&self) -> usize {
        self.executor.compiled.lanes()
    }

    /// A block's supplied draws in `f32`, if the program can use them as they lie.
    fn rounded(&self, paths: &Range<u64>) -> Option<&[Group]> {
        let compiled = &self.executor.compiled;
        let is_wanted = compiled.is_f32() && compiled.program().reads_draws_in_place;
        Some(
            self.request
                .source
                .in_place(paths, self.lanes())
                .filter(|_| is_wanted)?
                .f32_groups_from(paths.start),
        )
    }

    fn check_finite(&self, totals: &Totals) -> Result<(), Fault> {
        let output = self.executor.isa.vectorised(
            #[inline(always)]
            || totals.first_not_finite(),
        );
        output.map_or(Ok(()), |output| Err(Fault::NotFinite { output, input: None }))
    }

    /// Sweeps one block forward and then in reverse, and adds what its paths give to the totals.
    fn block(
        &self,
        paths: Range<u64>,
        normals: Normals<'_>,
        tape: &mut Tape,
        seeded: &mut Seeded,
        skips_guards: bool,
        totals: &mut Totals,
    ) -> Result<(), Fault> {
        let Self { executor: CpuExecutor { compiled, isa, .. }, request, uniforms, sweeps } = self;
        let count = (paths.end - paths.start) as usize;
        let outputs = compiled.program().sizes.payoff_outputs();
        let (forward, reverse) = match skips_guards {
            true => (Sweep::UnguardedForward, Sweep::UnguardedReverse),
            false => (Sweep::Forward, Sweep::Reverse),
        };
        let run = |sweep, tape: &mut Tape, sums: &mut [_]| {
            let swept = compiled.run(sweep, &mut Block { uniforms, normals, tape, sums });
            swept.map_err(|CallFailed(cause)| Fault::Panic(Some(cause)))
        };

        // The forward sweep adds to no sum, so it can be handed those of any reverse sweep.
        run(forward, tape, totals.adjoints_mut(0))?;
        let (rows, groups) = (compiled.outputs(tape), compiled.groups());
        isa.vectorised(
            #[inline(always)]
            || totals.add_values(rows, groups, count),
        );
        if let Some(kept) = request.kept {
            for (output, row) in rows.chunks_exact(groups).take(outputs).enumerate() {
                kept.write(output, paths.start, &cast_slice(row)[..count]);
            }
        }
        for sweep in 0..*sweeps {
            match request.weights {
                None => seeded.set_output(compiled, tape, sweep, count),
                Some(weights) => seeded.set_weights(compiled, tape, weights, count),
            }
            run(reverse, tape, totals.adjoints_mut(sweep))?;
        }
        let traps: &[Word] = &cast_slice(compiled.output(tape, outputs))[..count];
        if traps.iter().fold(0, |any, trap| any | trap) == 0 { Ok(()) } else { Err(Fault::Panic(None)) }
    }
}
