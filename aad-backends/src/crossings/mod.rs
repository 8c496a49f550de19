//! What pathwise derivatives leave out at a jump, from the points at which arcs of draws cross it.
//!
//! Let `f` be the payoff at inputs `x` and standard normals `z`, and `g` the position of one of its edges. Every point
//! of an arc `z cos a + w sin a` between two independent sets of draws is standard normal too. By Rice's formula, the
//! gradient of the mean of `f` is the pathwise one plus
//!
//! ```text
//! E[ sum over crossings of (f above - f below) * (dg/dx) / |dg/dz| ] / (length of the arc * sqrt(2 / pi))
//! ```
//!
//! Only the exact payoff is run, on real paths, so the result does not depend on how the payoff is written.
//!
//! For a digital, a *scan* runs the payoff at eight points of an arc, 0.3 radians apart. Say that `s - strike` is -2.1 at
//! the third and 3.4 at the fourth. The next *try* runs four points: those two, and a narrow *bracket* about the
//! interpolated root. The comparison changes inside that bracket and nowhere else, so the payoff's change across it is the
//! jump. A reverse sweep at the root then gives both slopes of `g`.
//!
//! | Module | Job |
//! |---|---|
//! | `arcs` | The draws at any point of an arc |
//! | `search`, `bracket`, `sight`, `closing` | Finding the crossings on some arcs |
//! | `slopes` | Adding each crossing's term to the sums |
//! | `pool` | The arcs that go with a run's paths |
//! | `trial`, `tiers`, `effort`, `costs` | The pilot, which shares out the work and leaves no edge without some |
//! | `survey` | What the same search says of each edge, for warnings |
//! | `nearby` | The markets at which the search runs |
//!
//! Invariant: a pilot has its own fixed draws, so its answers depend on the graph and the market alone.

mod arcs;
mod bracket;
mod closing;
mod costs;
mod effort;
mod nearby;
mod pool;
mod search;
mod sight;
mod slopes;
mod survey;
mod tiers;
mod trial;

use std::sync::{Arc, Mutex, OnceLock};

use aad_core::ir::eval::{Path, evaluate};
use aad_core::ir::{Graph, Word};
use aad_core::jumps::{Circuit, Edge, Role, Step};
use aad_core::{Error, lock, pipeline};

pub use self::effort::Effort;
pub use self::nearby::bumped;
pub use self::pool::Tally;
pub(crate) use self::pool::{PoolRunner, Pools, tally_of};
use self::search::Workspace;
use self::slopes::Slopes;
pub use self::survey::{Finding, Verdict};
use crate::pilot::Pilot;
use crate::random::Moments;
use crate::{Compiled, Target, Uniforms};

/// A payoff, compiled for the search for its crossings. It serves any number of threads at once.
pub struct Crossings {
    pilot: Arc<Pilot>,
    circuit: Circuit,
    /// The inputs that have rows of the Hessian, if this search is for those. Its graph then has the payoff's tangents
    /// as further outputs, and a direction as further inputs.
    rows: Option<Vec<usize>>,
    target: Target,
    prologue: Graph,
    probe: Compiled,
    /// They are compiled on first use, since a payoff that is only checked for jumps may have none.
    slopes: OnceLock<Result<Slopes, Error>>,
    costs: costs::Costs,
    idle: Mutex<Vec<Workspace>>,
}

/// A search at one market.
pub(crate) struct BoundCrossings<'a> {
    of: &'a Crossings,
    inputs: Vec<Word>,
    uniforms: Uniforms,
    /// The distribution of the draws, unless they are standard.
    moments: Option<&'a Moments>,
}

impl Crossings {
    /// Compiles the search for a pilot's edges. `rows` are given if its graph is that of [`Pilot::for_rows`].
    ///
    /// # Errors
    /// The target cannot hold the program.
    pub fn new(pilot: Arc<Pilot>, rows: Option<Vec<usize>>, target: Target) -> Result<Self, Error> {
        let target = target.for_search();
        let (circuit, probe) = Circuit::of(pilot.graph(), pilot.edges());
        let costs = costs::Costs::of(&probe, &circuit, rows.is_some());
        let (prologue, program) = pipeline::forward_program(&pipeline::strip_marks(&Arc::new(probe)));
        let (probe, slopes, idle) = (target.compile(program)?, OnceLock::new(), Mutex::default());
        Ok(Self { pilot, circuit, rows, target, prologue, probe, slopes, costs, idle })
    }

    /// Compiles all that a run needs.
    ///
    /// # Errors
    /// The slope of a boundary must pass through an op that gives none.
    pub fn prepare(&self) -> Result<(), Error> {
        self.slopes().map(|_| ())
    }

    /// How many bytes each thread's tapes and draws take.
    pub fn tape_bytes(&self) -> u64 {
        let bytes =
            |code: &Compiled| (code.program().sizes.rows + self.slots()) * code.lanes() * size_of::<f64>();
        let of_slopes = self.slopes().map_or(0, |slopes| slopes.sides() * bytes(&slopes.code));
        (search::blocks_per_round(&self.probe) * bytes(&self.probe) + of_slopes) as u64
    }

    /// The search at these values of its graph's inputs.
    pub(crate) fn bind<'a>(
        &'a self,
        inputs: &[Word],
        moments: Option<&'a Moments>,
    ) -> Result<BoundCrossings<'a>, Error> {
        let uniforms = uniforms(&self.prologue, &self.probe, inputs)?;
        Ok(BoundCrossings { of: self, inputs: inputs.to_vec(), uniforms, moments })
    }

    fn slopes(&self) -> Result<&Slopes, Error> {
        self.slopes.get_or_init(|| Slopes::new(self)).as_ref().map_err(Error::clone)
    }

    fn edges(&self) -> &[Edge] {
        &self.pilot.edges().all
    }

    fn slots(&self) -> usize {
        self.pilot.graph().signature().draws as usize
    }

    /// How many outputs are watched for jumps: the payoff's, and then any tangents.
    fn watched(&self) -> usize {
        self.circuit.outputs.len()
    }

    /// How many outputs the payoff has.
    pub(crate) fn outputs(&self) -> usize {
        self.watched() / if self.rows.is_some() { 2 } else { 1 }
    }

    /// Does some work in memory that earlier work has left.
    fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let idle = lock(&self.idle).pop();
        let mut workspace = idle.unwrap_or_else(|| Workspace::new(self));
        let result = work(&mut workspace);
        lock(&self.idle).push(workspace);
        result
    }
}

/// Whether an edge has a position that both the draws and the inputs move, and so can have a term.
fn has_term(edge: &Edge) -> bool {
    edge.role == Role::Boundary && !matches!(edge.step, Step::Opaque(_))
}

/// Evaluates a program's prologue, and lays its results out for that program.
fn uniforms(prologue: &Graph, code: &Compiled, inputs: &[Word]) -> Result<Uniforms, Error> {
    let evaluation = evaluate(prologue, Path { inputs, ..Path::default() });
    evaluation.failure.map_or_else(|| Ok(code.uniforms(&evaluation.outputs)), Err)
}
