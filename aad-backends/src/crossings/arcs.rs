//! Arcs of draws, and the draws at any point of one.
//!
//! A point is named by the tangent `t` of half its angle, which gives its sine and cosine by arithmetic alone. An arc's
//! middle is at `t = 0`.

use bytemuck::cast_slice_mut;

use crate::Group;
use crate::random::{Draws, Generator};

/// The mean and the standard deviation of each slot of some supplied draws.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    means: Vec<f64>,
    pub(super) deviations: Vec<f64>,
}

impl Moments {
    pub(crate) fn of(draws: &Draws) -> Self {
        let mean_of = |term: &dyn Fn(usize, f64) -> f64| {
            let mut sums = vec![0.0; draws.per_path()];
            for first in (0..draws.paths()).step_by(Group::LANES) {
                let lanes = Group::LANES.min(draws.paths() - first);
                for (slot, (sum, row)) in sums.iter_mut().zip(draws.groups_from(first as u64)).enumerate() {
                    *sum += row.0[..lanes].iter().map(|&draw| term(slot, draw)).sum::<f64>();
                }
            }
            sums.into_iter().map(|sum| sum / draws.paths() as f64)
        };
        let means: Vec<f64> = mean_of(&|_, draw| draw).collect();
        let deviations = mean_of(&|slot, draw| (draw - means[slot]).powi(2)).map(f64::sqrt).collect();
        Self { means, deviations }
    }
}

/// Some arcs, which turn about one centre.
#[derive(Default)]
pub(super) struct Arcs {
    slots: usize,
    /// For each eight arcs, a row for each slot of their middles, and then of their directions there.
    axes: Vec<Group>,
    centre: Vec<f64>,
    /// The arcs that count. The others fill a group.
    pub real: Vec<u32>,
}

impl Arcs {
    /// Makes `count` arcs, a multiple of 8, from the generator's paths from `first` on. Their draws are normal, with
    /// these moments and with deviations that are `spread` times as large.
    pub fn generate(
        &mut self,
        generator: &mut Generator,
        (seed, first): (u64, u64),
        (count, slots): (usize, usize),
        (moments, spread): (Option<&Moments>, f64),
    ) {
        self.slots = slots;
        self.axes.resize(count / Group::LANES * 2 * slots, Group::default());
        generator.fill(seed, first, 2 * slots, &mut self.axes);
        self.real.clear();
        self.real.extend(0..count as u32);
        self.centre.clear();
        self.centre.extend((0..slots).map(|slot| moments.map_or(0.0, |moments| moments.means[slot])));
        if moments.is_some() || spread != 1.0 {
            for (row, slot) in self.axes.iter_mut().zip((0..slots).cycle()) {
                let scale = spread * moments.map_or(1.0, |moments| moments.deviations[slot]);
                row.0 = row.0.map(|draw| scale * draw);
            }
        }
    }

    /// Moves the middle of each eight arcs to the supplied paths that start at one of `firsts`.
    pub fn pass_through(&mut self, draws: &Draws, firsts: &[u64], paths: u64) {
        for (axes, &first) in self.axes.chunks_exact_mut(2 * self.slots).zip(firsts) {
            for ((middle, own), centre) in axes.iter_mut().zip(draws.groups_from(first)).zip(&self.centre) {
                middle.0 = own.0.map(|draw| draw - centre);
            }
        }
        let lanes = Group::LANES as u32;
        self.real.retain(|&arc| firsts[(arc / lanes) as usize] + u64::from(arc % lanes) < paths);
    }

    /// Writes eight points of one arc, with a row for each slot.
    #[inline(always)]
    pub fn write_points(&self, arc: u32, points: &[f64; Group::LANES], rows: &mut [Group]) {
        let (mut cosines, mut sines) = ([0.0; Group::LANES], [0.0; Group::LANES]);
        for lane in 0..Group::LANES {
            (cosines[lane], sines[lane]) = cosine_and_sine(points[lane]);
        }
        for (row, (centre, middle, direction)) in rows.iter_mut().zip(self.axes_of(arc)) {
            for lane in 0..Group::LANES {
                row.0[lane] = centre + middle * cosines[lane] + direction * sines[lane];
            }
        }
    }

    /// Writes one point of an arc to the lane that the arc has in its group.
    #[inline(always)]
    pub fn write_point(&self, arc: u32, point: f64, rows: &mut [Group]) {
        let (cosine, sine) = cosine_and_sine(point);
        let places = cast_slice_mut::<_, f64>(rows)[arc as usize % Group::LANES..].iter_mut();
        for (place, (centre, middle, direction)) in places.step_by(Group::LANES).zip(self.axes_of(arc)) {
            *place = centre + middle * cosine + direction * sine;
        }
    }

    /// For each slot, the centre, the way from there to the arc's middle, and the arc's direction there.
    #[inline(always)]
    fn axes_of(&self, arc: u32) -> impl Iterator<Item = (f64, f64, f64)> {
        let (group, lane) = (arc as usize / Group::LANES, arc as usize % Group::LANES);
        let (middles, directions) =
            self.axes[group * 2 * self.slots..][..2 * self.slots].split_at(self.slots);
        let axes = self.centre.iter().zip(middles).zip(directions);
        axes.map(move |((&centre, middle), direction)| (centre, middle.0[lane], direction.0[lane]))
    }
}

#[inline(always)]
fn cosine_and_sine(t: f64) -> (f64, f64) {
    let scale = 1.0 / (1.0 + t * t);
    ((1.0 - t * t) * scale, 2.0 * t * scale)
}
