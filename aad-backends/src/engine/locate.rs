//! Finds the lowest path that fails, once a range is known to fail somewhere.
//!
//! The search starts again from the range's first path, so its answer does not depend on which thread met a
//! fault first. It uses the run's own back end, which may round a close comparison the other way from the
//! graph.

use std::ops::Range;

use aad_core::Error;

use super::Simulation;
use crate::executor::{CHUNK, Failure, Fault, RangeSums, Subtree};

/// A fault and the lowest path that has one, if there is any, unless the search itself fails.
type Found = Result<Option<(Fault, u64)>, Error>;

impl Simulation<'_> {
    /// Adds the lowest failing path to `seen`, the failure that ended the work on these paths.
    pub(super) fn locate(&self, paths: &Range<u64>, seen: Failure) -> Failure {
        if let Failure::Other(_) = seen {
            return seen;
        }
        // Each stretch is twice the one before, so the work is in proportion to the answer.
        let (mut start, mut len) = (paths.start, CHUNK);
        while start < paths.end {
            let end = paths.end.min(start.saturating_add(len));
            match self.search(start..end) {
                Ok(None) => (start, len) = (end, len.saturating_mul(2)),
                Ok(Some((fault, path))) => return Failure::Paths(fault, Some(path)),
                Err(error) => return Failure::Other(error),
            }
        }
        seen
    }

    /// Bisects a range. Both halves of one that fails may pass, if only their sum overflows.
    fn search(&self, paths: Range<u64>) -> Found {
        let Some(fault) = self.fault_in(paths.clone())? else { return Ok(None) };
        let chunks = (paths.end - paths.start).div_ceil(CHUNK);
        if chunks == 1 {
            return self.search_chunk(paths, fault);
        }
        let middle = paths.start + chunks / 2 * CHUNK;
        match self.search(paths.start..middle)? {
            None => self.search(middle..paths.end),
            found => Ok(found),
        }
    }

    fn search_chunk(&self, paths: Range<u64>, mut fault: Fault) -> Found {
        // The chunk's paths before `sound` pass together, and those before `unsound` do not.
        let (mut sound, mut unsound) = (paths.start, paths.end);
        while unsound - sound > 1 {
            let middle = sound.midpoint(unsound);
            match self.fault_in(paths.start..middle)? {
                Some(found) => (fault, unsound) = (found, middle),
                None => sound = middle,
            }
        }
        Ok(Some((fault, sound)))
    }

    fn fault_in(&self, paths: Range<u64>) -> Result<Option<Fault>, Error> {
        let subtrees = Subtree::covering(&paths);
        match self.executor.sum(&self.request(paths.end, None), &subtrees, &self.threads) {
            Ok(totals) => {
                let sums = RangeSums::new(&paths, subtrees, totals, None);
                let fault = self.estimate(&sums).err();
                self.recycle(sums);
                Ok(fault)
            }
            Err(Failure::Paths(fault, _)) => Ok(Some(fault)),
            Err(Failure::Other(error)) => Err(error),
        }
    }
}
