//! A mean and its standard error, from the sums of up to 64 batches of unequal size.
//!
//! With `n[b]` of the `N` paths in batch `b`, `sum(n[b] * (mean[b] - mean)^2) / (B - 1)` over the `B` batches
//! that have paths is an unbiased estimate of one path's variance. Deviations are taken before they are
//! squared, so a large mean costs no accuracy.

use std::array::from_fn;

use aad_core::Estimate;

use super::{CHUNK, COLUMNS};
use crate::Group;

type PerBatch = [[f64; Group::LANES]; COLUMNS as usize];

/// How a run's paths are dealt into batches.
pub(super) struct Batches {
    paths: f64,
    sizes: PerBatch,
    /// What turns a batch's excess over its share of the total into its part of the standard error.
    weights: PerBatch,
    /// The standard error, if there is no spread to take it from.
    fixed_error: Option<f64>,
}

impl Batches {
    /// `exact` says that the paths have no draws.
    pub fn new(paths: u64, exact: bool) -> Self {
        let sizes: PerBatch =
            from_fn(|column| from_fn(|lane| size(paths, column as u64, lane as u64) as f64));
        let batches = sizes.as_flattened().iter().filter(|&&size| size > 0.0).count() as f64;
        let weight =
            |size: f64| if size > 0.0 { (size * (batches - 1.0) * paths as f64).sqrt().recip() } else { 0.0 };
        let fixed_error = if exact { Some(0.0) } else { (paths == 1).then_some(f64::NAN) };
        Self { paths: paths as f64, sizes, weights: sizes.map(|column| column.map(weight)), fixed_error }
    }

    /// The estimate from the sums of each column that has paths, unless it is not finite.
    pub fn estimate(&self, columns: &[Group]) -> Option<Estimate> {
        let lanes =
            columns.iter().fold([0.0; Group::LANES], |sums, column| from_fn(|k| sums[k] + column.0[k]));
        let mean = across(lanes) / self.paths;
        let std_error = self.fixed_error.unwrap_or_else(|| self.std_error(columns, mean));
        (mean.is_finite() && !std_error.is_infinite()).then(|| Estimate::new(mean, std_error))
    }

    fn std_error(&self, columns: &[Group], mean: f64) -> f64 {
        let parts = columns.iter().zip(&self.sizes).zip(&self.weights).map(|((sums, sizes), weights)| {
            from_fn::<_, { Group::LANES }, _>(|k| (sums.0[k] - sizes[k] * mean) * weights[k])
        });
        let squares =
            parts.clone().fold([0.0; Group::LANES], |sums, part| from_fn(|k| sums[k] + part[k] * part[k]));
        let variance = across(squares);
        if (1e-280..f64::INFINITY).contains(&variance) {
            return variance.sqrt();
        }
        // The squares may have left the range of an `f64` though the error itself is inside it.
        parts.filter(|part| *part != [0.0; Group::LANES]).flatten().fold(0.0, f64::hypot)
    }
}

/// How many of the first `paths` paths are in a batch.
fn size(paths: u64, column: u64, lane: u64) -> u64 {
    let lanes = Group::LANES as u64;
    let (rounds, rest) = (paths / (COLUMNS * CHUNK), paths % (COLUMNS * CHUNK));
    let in_last_chunk = rest.saturating_sub(column * CHUNK).min(CHUNK);
    rounds * (CHUNK / lanes) + in_last_chunk.saturating_sub(lane).div_ceil(lanes)
}

fn across([a, b, c, d, e, f, g, h]: [f64; Group::LANES]) -> f64 {
    ((a + b) + (c + d)) + ((e + f) + (g + h))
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
                    size(paths, column, lane),
                    counted as u64,
                    "{paths} paths, batch ({column}, {lane})"
                );
            }
        }
    }
}
