//! The one order in which chunks are added up, and its division among threads.
//!
//! Invariant: a range of a column's chunks splits at the greatest power of two below its length, whether
//! one thread takes both halves or two do. So every subtree is aligned on its size.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::forest::Subtree;
use super::runner::Pass;
use super::threads::Threads;
use super::totals::Totals;
use super::worker::{Crew, Each, with_crew};
use super::{CHUNK, COLUMNS, Fault};

/// The most chunks in one task, which bounds the work that is redone or goes on after a fault.
const LARGEST_TASK: u64 = 64;
/// Enough tasks that threads finish at nearly the same time.
const TASKS_PER_THREAD: u64 = 32;

/// For each of some passes over the same paths, the totals of each subtree.
pub(super) fn sum(
    passes: &[Pass<'_>],
    subtrees: &[Subtree],
    threads: &Threads,
) -> Result<Vec<Vec<Totals>>, Fault> {
    let chunks: u64 = subtrees.iter().map(Subtree::chunks).sum();
    let parallel = chunks > 1 && threads.count() > 1;
    let task = if parallel { chunks / (threads.count() as u64 * TASKS_PER_THREAD) } else { LARGEST_TASK };
    let tree = Tree { passes, parallel, task: task.clamp(1, LARGEST_TASK), fault: OnceLock::new() };
    let totals = |subtree: &Subtree| tree.share_out(subtree.column, subtree.rows.clone());
    let by_subtree: Result<Vec<Each<Totals>>, Fault> = if parallel {
        threads.install(|| subtrees.par_iter().with_max_len(1).map(totals).collect())
    } else {
        subtrees.iter().map(totals).collect()
    };
    let mut by_pass = vec![Vec::new(); passes.len()];
    for each in by_subtree? {
        by_pass.iter_mut().zip(each).for_each(|(of_pass, totals)| of_pass.push(totals));
    }
    Ok(by_pass)
}

struct Tree<'a> {
    passes: &'a [Pass<'a>],
    parallel: bool,
    /// The most chunks that one worker takes at a time.
    task: u64,
    /// The first fault that any task met, which stops the others.
    fault: OnceLock<Fault>,
}

impl Tree<'_> {
    /// Row `r` of column `c` is chunk `8 r + c`.
    fn share_out(&self, column: u64, rows: Range<u64>) -> Result<Each<Totals>, Fault> {
        if let Some(fault) = self.fault.get() {
            return Err(fault.clone());
        }
        if rows.end - rows.start <= self.task {
            let totals = with_crew(self.passes, |crew| self.add_up(crew, column, rows.clone()));
            return totals.map_err(|fault| self.fault.get_or_init(|| fault).clone());
        }
        let (left, right) = halves(rows);
        let (left, right) = (|| self.share_out(column, left), || self.share_out(column, right));
        let (left, right) = if self.parallel { rayon::join(left, right) } else { (left(), right()) };
        let (mut left, right) = (left?, right?);
        for ((pass, left), mut right) in self.passes.iter().zip(&mut left).zip(right) {
            left.take_from(&mut right);
            pass.runner.recycle([right]);
        }
        Ok(left)
    }

    fn add_up(&self, crew: &mut Crew<'_>, column: u64, rows: Range<u64>) -> Result<Each<Totals>, Fault> {
        if rows.end - rows.start == 1 {
            let first = (rows.start * COLUMNS + column) * CHUNK;
            return crew.chunk(first..first + CHUNK.min(self.passes[0].request.paths - first));
        }
        let (left, right) = halves(rows);
        let (left, right) = (self.add_up(crew, column, left)?, self.add_up(crew, column, right)?);
        Ok(crew.merge(left, right))
    }
}

fn halves(rows: Range<u64>) -> (Range<u64>, Range<u64>) {
    let middle = rows.start + (1 << (rows.end - rows.start - 1).ilog2());
    (rows.start..middle, middle..rows.end)
}
