//! Divides the fixed tree of sums among threads.
//!
//! Invariant: a range of a column's rows splits at the greatest power of two below its length, whether one thread
//! takes both halves or two do. So every subtree is aligned on its size.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::worker::{BoundProgram, PerProgram, Worker};
use super::{CHUNK, COLUMNS, CpuExecutor, Fault, Request, Subtree, Threads, Totals};

/// The most chunks in one task, which bounds the work that is redone or goes on after a fault.
const LARGEST_TASK: u64 = 64;
/// Enough tasks that threads finish at nearly the same time.
const TASKS_PER_THREAD: u64 = 32;

/// For each of some programs, the totals of each subtree. Their requests have the same paths and the same source.
pub(crate) fn sum_on_common_draws<'a>(
    programs: impl IntoIterator<Item = (&'a CpuExecutor, Request<'a>)>,
    subtrees: &[Subtree],
    threads: &Threads,
) -> Result<Vec<Vec<Totals>>, Fault> {
    let programs: PerProgram<_> =
        programs.into_iter().map(|(executor, request)| BoundProgram::new(executor, request)).collect();
    let chunks: u64 = subtrees.iter().map(Subtree::chunks).sum();
    let parallel = chunks > 1 && threads.count() > 1;
    let task = if parallel { chunks / (threads.count() as u64 * TASKS_PER_THREAD) } else { LARGEST_TASK };
    let schedule =
        Schedule { programs: &programs, parallel, task: task.clamp(1, LARGEST_TASK), fault: OnceLock::new() };
    let totals = |subtree: &Subtree| schedule.divide(subtree.column, subtree.rows.clone());
    let by_subtree: Result<Vec<PerProgram<Totals>>, Fault> = if parallel {
        threads.install(|| subtrees.par_iter().with_max_len(1).map(totals).collect())
    } else {
        subtrees.iter().map(totals).collect()
    };
    let mut by_program = vec![Vec::new(); programs.len()];
    for of_subtree in by_subtree? {
        by_program.iter_mut().zip(of_subtree).for_each(|(of_program, totals)| of_program.push(totals));
    }
    Ok(by_program)
}

struct Schedule<'a> {
    programs: &'a [BoundProgram<'a>],
    parallel: bool,
    /// The most chunks that one worker takes at a time.
    task: u64,
    /// The first fault that any task met, which stops the others.
    fault: OnceLock<Fault>,
}

impl Schedule<'_> {
    /// Halves some rows of a column until they are one task.
    fn divide(&self, column: u64, rows: Range<u64>) -> Result<PerProgram<Totals>, Fault> {
        if let Some(fault) = self.fault.get() {
            return Err(fault.clone());
        }
        if rows.end - rows.start <= self.task {
            let totals = Worker::run(self.programs, |worker| self.add_up(worker, column, rows.clone()));
            return totals.map_err(|fault| self.fault.get_or_init(|| fault).clone());
        }
        let (left, right) = halves(rows);
        let (left, right) = (|| self.divide(column, left), || self.divide(column, right));
        let (left, right) = if self.parallel { rayon::join(left, right) } else { (left(), right()) };
        let (mut left, right) = (left?, right?);
        for ((program, left), mut right) in self.programs.iter().zip(&mut left).zip(right) {
            left.take_from(&mut right);
            program.executor.recycle([right]);
        }
        Ok(left)
    }

    /// Sums one task's rows on one thread, in the same tree.
    fn add_up(
        &self,
        worker: &mut Worker,
        column: u64,
        rows: Range<u64>,
    ) -> Result<PerProgram<Totals>, Fault> {
        if rows.end - rows.start == 1 {
            let first = (rows.start * COLUMNS + column) * CHUNK;
            return worker.chunk(first..first + CHUNK.min(self.programs[0].request.paths - first));
        }
        let (left, right) = halves(rows);
        let (mut left, right) = (self.add_up(worker, column, left)?, self.add_up(worker, column, right)?);
        worker.add(&mut left, right);
        Ok(left)
    }
}

fn halves(rows: Range<u64>) -> (Range<u64>, Range<u64>) {
    let middle = rows.start + (1 << (rows.end - rows.start - 1).ilog2());
    (rows.start..middle, middle..rows.end)
}
