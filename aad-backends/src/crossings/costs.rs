//! A model of what the parts of a run cost, by which a pilot shares out the work.

use aad_core::ir::{Graph, Op, Prim};
use aad_core::jumps::Circuit;

/// What the parts of a run take, in additions on one path. The model knows no back end, so that all choose alike.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    /// One path with its draws and its gradient.
    pub path: f64,
    /// The draws of one arc.
    pub arc: f64,
    pub each_try: f64,
    /// The sweeps for one crossing that has a term.
    pub term: f64,
}

impl Costs {
    pub fn of(probe: &Graph, circuit: &Circuit, is_for_rows: bool) -> Self {
        use Prim::*;
        let cost = |id| match probe.op(id) {
            Op::Prim(Div | Sqrt) | Op::Gather => 6.0,
            Op::Prim(Exp | Ln) => 14.0,
            Op::Prim(prim) if (Exp as usize..=Softplus as usize).contains(&(prim as usize)) => 40.0,
            Op::Prim(_) => 1.0,
            Op::Call(_) => 100.0,
            _ => 0.0,
        };
        let (tests, gates) = (circuit.tests.len() as f64, circuit.gates.len() as f64);
        let draws = f64::from(probe.signature().draws);
        let sweep: f64 = probe.ids().filter(|&id| probe.varies(id)).map(cost).sum();
        let (payoff, sides) = ((sweep - 3.0 * tests).max(1.0), if is_for_rows { 2.0 } else { 1.0 });
        Self {
            path: 20.0 + 22.0 * draws + 1.6 * payoff / sides,
            arc: 44.0 * draws,
            each_try: 650.0 + 8.0 * (sweep + 4.0 * draws + 8.0 * tests + gates),
            term: sides * (600.0 + 30.0 * draws + 3.5 * payoff),
        }
    }
}
