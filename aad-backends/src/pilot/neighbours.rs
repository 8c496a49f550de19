//! Finds comparisons of one value with levels that lie close together, such as the ends of a narrow corridor.
//!
//! A blend treats its weights as independent. Where two such ramps overlap, it gives weight to outcomes that
//! no path has, such as being below the corridor and above it at once.

use aad_core::ir::Word;
use aad_core::jumps::Edge;
use rustc_hash::FxHashMap;

use super::Pilot;
use super::machine::{LANES, Visit};
use super::sample::Sample;
use super::widths::has_two_sides;

/// Two positions whose shapes agree to this are one value, shifted and scaled.
const SAME_SHAPE: f64 = 1e-9;
/// Levels nearer than this share of a half-width are one level, as when they differ by a tolerance.
const SAME_LEVEL: f64 = 1.0 / 64.0;
/// A trial forces neither edge, each in turn, and both.
const VARIANTS: usize = 4;

/// A ramp's position, as `scale * (value - level)` for a value that does not depend on its units.
#[derive(Clone, Copy)]
struct Placed {
    ramp: usize,
    /// A number that all positions with that value share.
    shape: f64,
    scale: f64,
    level: f64,
}

impl Placed {
    fn new(ramp: usize, positions: &[f64]) -> Option<Self> {
        let mean = positions.iter().sum::<f64>() / positions.len() as f64;
        let project = |pace: f64| {
            let terms =
                positions.iter().enumerate().map(|(path, at)| (path as f64 * pace).fract() * (at - mean));
            terms.sum::<f64>()
        };
        let scale = project(0.618);
        let shape = project(0.414) / scale;
        shape.is_finite().then_some(Self { ramp, shape, scale: scale.abs(), level: -mean / scale })
    }
}

impl Pilot {
    /// Narrows the `halves` of the `ramps` until neighbours do not overlap, unless their effects just add up.
    /// Those with no half-width are left out. The first `paths` of the sample are the ordinary ones.
    pub(super) fn separate(
        &self,
        inputs: &[Word],
        ramps: &[usize],
        (sample, paths): (&Sample, usize),
        halves: &mut [f64],
    ) {
        let placed = |ramp: usize| Placed::new(ramp, &sample.positions[ramp][..paths]);
        let is_free = |&ramp: &usize| halves[ramp] > 0.0 && has_two_sides(self.edges.all[ramps[ramp]].step);
        let mut placed: Vec<Placed> = (0..ramps.len()).filter(is_free).filter_map(placed).collect();
        placed.sort_by(|a, b| a.shape.total_cmp(&b.shape));

        let edge = |placed: &Placed| &self.edges.all[ramps[placed.ramp]];
        let mut overlaps: FxHashMap<[usize; 2], Vec<[Placed; 2]>> = FxHashMap::default();
        for family in placed.chunk_by_mut(|a, b| b.shape - a.shape <= SAME_SHAPE * (1.0 + a.shape.abs())) {
            family.sort_by(|a, b| a.level.total_cmp(&b.level));
            let reach = |placed: &Placed| halves[placed.ramp] / placed.scale;
            let levels: Vec<&[Placed]> =
                family.chunk_by(|a, b| b.level - a.level < SAME_LEVEL * reach(a)).collect();
            for pair in levels.windows(2) {
                let pairs = pair[0].iter().flat_map(|&a| pair[1].iter().map(move |&b| [a, b]));
                for [a, b] in pairs.filter(|[a, b]| b.level - a.level < reach(a) + reach(b)) {
                    overlaps.entry([edge(&a).group, edge(&b).group]).or_default().push([a, b]);
                }
            }
        }

        let can_try = overlaps.len() * LANES <= self.affordable(4 * LANES, usize::MAX);
        for pairs in overlaps.values() {
            let trial = |index: usize| {
                let pair = &pairs[index * pairs.len() / (LANES / VARIANTS)];
                let positions = &sample.positions[pair[0].ramp];
                let mut nearest: Vec<usize> = (0..paths).collect();
                nearest.sort_by(|&a, &b| positions[a].abs().total_cmp(&positions[b].abs()));
                (pair.each_ref().map(edge), &*sample.draws[nearest[index]])
            };
            if !can_try || self.interact(inputs, std::array::from_fn(trial)) {
                for &[a, b] in pairs {
                    for Placed { ramp, scale, .. } in [a, b] {
                        halves[ramp] = halves[ramp].min(0.5 * scale * (b.level - a.level));
                    }
                }
            }
        }
    }

    /// Whether, on some trial's path, forcing both of its edges differs from the sum of forcing each.
    fn interact(&self, inputs: &[Word], trials: [([&Edge; 2], &[f64]); LANES / VARIANTS]) -> bool {
        let mut machine = self.machine(inputs);
        let force = |node: Visit<'_>| {
            for (trial, (edges, _)) in trials.iter().enumerate() {
                for (which, edge) in edges.iter().enumerate().filter(|(_, edge)| edge.node == node.id) {
                    for lane in [1 << which, 3].map(|variant| VARIANTS * trial + variant) {
                        node.result[lane] = edge.step.flipped(node.operands(lane), node.result[lane]);
                    }
                }
            }
        };
        machine.run(usize::MAX, |lane, slot| trials[lane / VARIANTS].1[slot], force);
        (0..LANES).step_by(VARIANTS).any(|lane| {
            let outputs = [0, 1, 2, 3].map(|variant| machine.outputs(lane + variant));
            (0..outputs[0].len()).any(|output| {
                let [free, first, second, both] = outputs.each_ref().map(|values| values[output]);
                let (mixed, each) =
                    (both - first - second + free, (first - free).abs() + (second - free).abs());
                mixed.is_nan() || mixed.abs() > 1e-6 * each + 1e-12 * free.abs()
            })
        })
    }
}
