//! A mean and its standard error, from the sums of up to 64 batches of unequal size.
//!
//! With `n[b]` of the `N` paths in batch `b`, `sum(n[b] * (mean[b] - mean)^2) / (B - 1)` over the `B` batches
//! that have paths is an unbiased estimate of one path's variance. Deviations are taken before they are
//! squared, so a large mean costs no accuracy.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use aad_core::Estimate;
use bytemuck::cast_slice;

use crate::Group;
use crate::executor::{CHUNK, COLUMNS, Source};

/// The most batches that a run has.
pub(super) const MOST_BATCHES: usize = COLUMNS as usize * Group::LANES;

/// Which paths depend on one another, and so must share a batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dependence {
    /// There are no draws.
    Exact,
    Independent,
    /// Neighbouring lanes are antithetic.
    Pairs,
    /// Every second column has the same eight scramblings.
    Scramblings,
}

impl Dependence {
    pub fn of(source: Source<'_>, slots: usize) -> Self {
        match source {
            _ if slots == 0 => Self::Exact,
            Source::Seed(_) | Source::Supplied(_) => Self::Independent,
            Source::Antithetic(_) => Self::Pairs,
            Source::Sobol(_) => Self::Scramblings,
        }
    }

    /// The columns that are added up for each set of eight batches.
    pub fn sets(self) -> impl Iterator<Item = impl Iterator<Item = u64>> {
        let sets = if self == Self::Scramblings { 2 } else { COLUMNS };
        (0..sets).map(move |first| (first..COLUMNS).step_by(sets as usize))
    }

    /// Moves each lane's sum to its batch's lane.
    pub fn gather(self, sums: Group) -> Group {
        let [a, b, c, d, e, f, g, h] = sums.0;
        if self == Self::Pairs { Group([a + b, 0.0, c + d, 0.0, e + f, 0.0, g + h, 0.0]) } else { sums }
    }
}

/// How a run's paths are dealt into batches. Only the sets that have paths count.
#[derive(Debug)]
pub(super) struct Batches {
    paths: f64,
    sizes: Vec<[f64; Group::LANES]>,
    /// What turns a batch's excess over its share of the total into its part of the standard error.
    weights: Vec<[f64; Group::LANES]>,
    /// The standard error, if there is no spread to take it from.
    fixed_error: Option<f64>,
}

/// One outcome's sums in each batch.
#[derive(Clone, Debug)]
pub(super) struct BatchSums {
    pub(super) batches: Arc<Batches>,
    /// For the value and then each input, a group for each set.
    pub(super) sums: Vec<Group>,
}

impl BatchSums {
    /// A row as [`Outcome::batch_row`](super::Outcome::batch_row) gives it.
    pub(super) fn row(&self, row: usize) -> Vec<f64> {
        let sets = self.batches.sets();
        self.batches.with_equal_weights(&self.sums[row * sets..][..sets])
    }

    /// The estimate of a row, unless it is not finite.
    pub(super) fn estimate(&self, row: usize) -> Option<Estimate> {
        let sets = self.batches.sets();
        self.batches.estimate(&self.sums[row * sets..][..sets])
    }

    /// Adds to one set of a row a multiple of some sums, which stand for these numbers of paths.
    pub(super) fn add(&mut self, row: usize, set: usize, factor: f64, [sums, paths]: [Group; 2]) {
        let (own, sizes) = (&mut self.sums[row * self.batches.sets() + set], self.batches.sizes[set]);
        for lane in (0..Group::LANES).filter(|&lane| sizes[lane] > 0.0) {
            own.0[lane] += factor * sums.0[lane] * (sizes[lane] / paths.0[lane]);
        }
    }
}

impl Batches {
    pub fn new(paths: &Range<u64>, dependence: Dependence) -> Self {
        let in_batch = |column, lane| {
            (batch_size(paths.end, column, lane) - batch_size(paths.start, column, lane)) as f64
        };
        let sets = dependence.sets().map(|columns| {
            columns
                .fold([0.0; Group::LANES], |sizes, column| from_fn(|k| sizes[k] + in_batch(column, k as u64)))
        });
        let sizes: Vec<_> =
            sets.filter(|set| set[0] > 0.0).map(|set| dependence.gather(Group(set)).0).collect();
        let batches = sizes.as_flattened().iter().filter(|&&size| size > 0.0).count() as f64;
        let paths = (paths.end - paths.start) as f64;
        let weight =
            |size: f64| if size > 0.0 { (size * (batches - 1.0) * paths).sqrt().recip() } else { 0.0 };
        let fixed_error =
            if dependence == Dependence::Exact { Some(0.0) } else { (batches == 1.0).then_some(f64::NAN) };
        Self { paths, weights: sizes.iter().map(|set| set.map(weight)).collect(), sizes, fixed_error }
    }

    /// How many sets of eight batches have paths.
    pub fn sets(&self) -> usize {
        self.sizes.len()
    }

    /// Numbers of equal weight with the same mean and standard error as these sums.
    ///
    /// The batches' deviations, each over the root of its size, are orthogonal to the vector of those roots.
    /// A reflection takes that vector to the diagonal, and so makes them add up to 0 at the same length.
    fn with_equal_weights(&self, sums: &[Group]) -> Vec<f64> {
        let mean = self.mean(sums);
        if let Some(error) = self.fixed_error {
            // A formula has as many batches as any run that it may be combined with.
            return vec![mean; if error == 0.0 { MOST_BATCHES } else { 1 }];
        }
        let batches = sums.iter().flat_map(|set| set.0).zip(self.sizes.as_flattened());
        let (roots, deviations): (Vec<f64>, Vec<f64>) = batches
            .filter(|&(_, &size)| size > 0.0)
            .map(|(sum, size)| ((size / self.paths).sqrt(), (sum - size * mean) / (size * self.paths).sqrt()))
            .unzip();
        let root_count = (roots.len() as f64).sqrt();
        let excess = deviations.iter().sum::<f64>() / (root_count + roots.iter().sum::<f64>());
        let level = |(deviation, root): (f64, f64)| mean + root_count * (deviation - root * excess) - excess;
        deviations.into_iter().zip(roots).map(level).collect()
    }

    #[inline(always)]
    fn mean(&self, sets: &[Group]) -> f64 {
        let mut lanes = [0.0; Group::LANES];
        for set in sets {
            (0..Group::LANES).for_each(|k| lanes[k] += set.0[k]);
        }
        sum_of_lanes(lanes) / self.paths
    }

    /// The estimate from the sums of each set, unless it is not finite.
    #[inline(always)]
    pub fn estimate(&self, sets: &[Group]) -> Option<Estimate> {
        // No path of a short run reaches most of a large surface.
        if cast_slice::<_, u64>(sets).iter().fold(0, |any, bits| any | bits) == 0 {
            return Some(Estimate::new(0.0, self.fixed_error.unwrap_or(0.0)));
        }
        let mean = self.mean(sets);
        let std_error = match self.fixed_error {
            Some(fixed) => fixed,
            None => self.std_error(sets, mean),
        };
        (mean.is_finite() && !std_error.is_infinite()).then(|| Estimate::new(mean, std_error))
    }

    #[inline(always)]
    fn std_error(&self, sets: &[Group], mean: f64) -> f64 {
        let mut squares = [0.0; Group::LANES];
        for ((sums, sizes), weights) in sets.iter().zip(&self.sizes).zip(&self.weights) {
            for k in 0..Group::LANES {
                let part = (sums.0[k] - sizes[k] * mean) * weights[k];
                squares[k] += part * part;
            }
        }
        let variance = sum_of_lanes(squares);
        if (1e-280..f64::INFINITY).contains(&variance) {
            variance.sqrt()
        } else {
            self.error_without_squares(sets, mean)
        }
    }

    /// The slow way, for when the squares have left the range of an `f64` though the error itself may be inside it.
    #[cold]
    fn error_without_squares(&self, sets: &[Group], mean: f64) -> f64 {
        let batches = sets.iter().flat_map(|set| set.0).zip(self.sizes.as_flattened());
        let excesses = batches.map(|(sum, size)| sum - size * mean);
        excesses
            .zip(self.weights.as_flattened())
            .map(|(excess, weight)| excess * weight)
            .filter(|&part| part != 0.0)
            .fold(0.0, f64::hypot)
    }
}

/// How many of the first `paths` paths are in a batch.
fn batch_size(paths: u64, column: u64, lane: u64) -> u64 {
    let lanes = Group::LANES as u64;
    let (rounds, rest) = (paths / (COLUMNS * CHUNK), paths % (COLUMNS * CHUNK));
    let in_last_chunk = rest.saturating_sub(column * CHUNK).min(CHUNK);
    rounds * (CHUNK / lanes) + in_last_chunk.saturating_sub(lane).div_ceil(lanes)
}

#[inline(always)]
fn sum_of_lanes([a, b, c, d, e, f, g, h]: [f64; Group::LANES]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_count_the_paths_of_each_batch() {
        for paths in [1, 7, 8, 9, 255, 256, 257, 2_047, 2_048, 2_049, 5_003] {
            for (column, lane) in (0..COLUMNS).flat_map(|column| (0..8).map(move |lane| (column, lane))) {
                let counted =
                    (0..paths).filter(|path| path / CHUNK % COLUMNS == column && path % 8 == lane).count();
                assert_eq!(
                    batch_size(paths, column, lane),
                    counted as u64,
                    "{paths} paths, batch ({column}, {lane})"
                );
            }
        }
    }
}
