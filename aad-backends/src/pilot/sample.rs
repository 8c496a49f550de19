//! The pilot's paths.

use std::sync::Arc;

use super::Pilot;
use crate::Group;
use crate::random::Generator;
use crate::vector::isa::Isa;

/// No run is likely to have it, so that a pilot's paths are not the run's own.
const SEED: u64 = 0x70_69_6c_6f_74;

/// The draw in each slot of a path.
pub(super) type Draws = Arc<[f64]>;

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
}
