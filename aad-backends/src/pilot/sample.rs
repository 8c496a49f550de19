//! The pilot's paths, and where they lie relative to some edges.

use std::sync::Arc;

use aad_core::ir::Word;

use super::Pilot;
use super::machine::{LANES, Visit};
use crate::Group;
use crate::random::Generator;
use crate::vector::isa::Isa;

/// No run is likely to have it, so that ramps do not depend on the paths that they are used on.
const SEED: u64 = 0x70_69_6c_6f_74;

/// The draw in each slot of a path.
pub(super) type Draws = Arc<[f64]>;

pub(super) struct Sample {
    pub draws: Vec<Draws>,
    /// For each path, its outputs.
    pub outputs: Vec<Vec<f64>>,
    /// For each edge that was asked for, its position on each path.
    pub positions: Vec<Vec<f64>>,
}

impl Pilot {
    /// Whole blocks of paths, whose draws have this standard deviation.
    pub(super) fn draws(&self, paths: usize, spread: f64) -> Vec<Draws> {
        let slots = self.graph.signature().draws as usize;
        let mut groups = vec![Group::default(); paths / Group::LANES * slots];
        Generator::new(Isa::best()).fill(SEED ^ spread.to_bits(), 0, slots, &mut groups);
        let path = |path: usize| {
            let rows = &groups[path / Group::LANES * slots..][..slots];
            rows.iter().map(|row| spread * row.0[path % Group::LANES]).collect()
        };
        (0..paths).map(path).collect()
    }

    /// Runs the paths, and notes the positions of `edges`, which ascend. `also` sees every node.
    pub(super) fn sample(
        &self,
        inputs: &[Word],
        draws: Vec<Draws>,
        edges: &[usize],
        mut also: impl FnMut(&Visit<'_>),
    ) -> Sample {
        let mut machine = self.machine(inputs);
        let (mut outputs, mut positions) = (Vec::new(), vec![Vec::new(); edges.len()]);
        for block in draws.chunks_exact(LANES) {
            let mut pending = edges.iter().map(|&edge| &self.edges.all[edge]).zip(&mut positions).peekable();
            let visit = |node: Visit<'_>| {
                also(&node);
                if let Some((edge, positions)) = pending.next_if(|(edge, _)| edge.node == node.id) {
                    positions.extend((0..LANES).map(|lane| node.position(edge, lane)));
                }
            };
            machine.run(self.graph.len(), |lane, slot| block[lane][slot], visit);
            outputs.extend((0..LANES).map(|lane| machine.outputs(lane)));
        }
        Sample { draws, outputs, positions }
    }
}
