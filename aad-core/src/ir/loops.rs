//! Decides where loop iterations cut a graph into segments.
//!
//! A cut costs a trip through memory for every value that crosses it, and buys a shared template. So a loop
//! of a few small iterations stays inside the segment around it.

use smallvec::SmallVec;

use crate::Site;

/// A loop of at most this many iterations, each of at most `SMALL_ITERATION` varying nodes, is not cut.
const FEW_ITERATIONS: usize = 4;
const SMALL_ITERATION: u32 = 64;

/// A point in the recording.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub nodes: u32,
    /// Only nodes that differ between paths count towards an iteration's size.
    pub varying_nodes: u32,
}

/// The iterations of one loop, or the calls of one closure, inside one enclosing iteration.
struct Loop {
    site: Site,
    starts: Vec<u32>,
    end: u32,
    largest: u32,
}

struct Iteration {
    site: Site,
    start: Position,
    inner: Vec<Loop>,
}

/// The iterations that are open, and the cuts that closed ones have left.
#[derive(Default)]
pub(super) struct Loops {
    open: SmallVec<[Iteration; 4]>,
    outermost: Vec<Loop>,
    cuts: Vec<u32>,
}

impl Loops {
    pub fn open(&mut self, site: Site, start: Position) {
        self.open.push(Iteration { site, start, inner: Vec::new() });
    }

    pub fn close(&mut self, end: Position) {
        let Iteration { site, start, inner } = self.open.pop().expect("an iteration is open");
        self.cut(inner);
        let size = end.varying_nodes - start.varying_nodes;
        if size == 0 {
            return;
        }
        let siblings = self.open.last_mut().map_or(&mut self.outermost, |parent| &mut parent.inner);
        match siblings.iter_mut().rfind(|known| known.site == site) {
            Some(known) => {
                known.starts.push(start.nodes);
                known.end = end.nodes;
                known.largest = known.largest.max(size);
            }
            None => siblings.push(Loop { site, starts: vec![start.nodes], end: end.nodes, largest: size }),
        }
    }

    /// The cuts, in no order.
    pub fn finish(mut self) -> Vec<u32> {
        let outermost = std::mem::take(&mut self.outermost);
        self.cut(outermost);
        self.cuts
    }

    /// Cuts run from the start of an iteration to that of the next, because an adaptor such as `sum` does its
    /// work between two calls of a closure.
    fn cut(&mut self, loops: Vec<Loop>) {
        let mut covered = 0;
        for Loop { starts, end, largest, .. } in loops {
            let small = largest <= SMALL_ITERATION;
            // The later closures of a chain such as `map(f).map(g)` belong to the first one's iterations.
            let interleaved = starts[0] < covered;
            if small && (starts.len() <= FEW_ITERATIONS || interleaved) {
                continue;
            }
            covered = covered.max(starts[starts.len() - 1]);
            self.cuts.extend(starts);
            self.cuts.push(end);
        }
    }
}
