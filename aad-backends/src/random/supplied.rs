//! The user's own scenarios, laid out once in the order that kernels read.

use std::fmt;
use std::sync::{Arc, OnceLock};

use aad_core::{Error, ErrorKind};

use crate::Group;
use crate::digest::Digest;
use crate::group::MAX_LANES;

/// Standard normals of your own, to run on in place of generated ones. A clone shares the numbers.
#[derive(Clone)]
pub struct Draws {
    /// Padded with copies of the last path, so that a block of any size may start at any real one.
    groups: Arc<[Group]>,
    /// `groups` rounded to `f32`, made by the first run that needs them.
    rounded: Arc<OnceLock<Vec<Group>>>,
    /// The cached result of [`Draws::sample`].
    sample: Arc<OnceLock<Draws>>,
    moments: Arc<OnceLock<Moments>>,
    per_path: usize,
    paths: usize,
}

impl Draws {
    /// Path `k` takes `normals[k * per_path..(k + 1) * per_path]`, one number for each draw in the payoff.
    /// A payoff that needs fewer takes the first ones.
    ///
    /// # Errors
    /// The numbers make no paths, or no whole number of them, or one is not finite.
    pub fn new(normals: &[f64], per_path: usize) -> Result<Self, Error> {
        check(normals, per_path)?;
        Ok(Self::from_fn(normals.len() / per_path, per_path, |path, slot| normals[path * per_path + slot]))
    }

    fn from_fn(paths: usize, per_path: usize, normal: impl Fn(usize, usize) -> f64) -> Self {
        let len = paths.next_multiple_of(MAX_LANES) / Group::LANES * per_path;
        let group = |index: usize| {
            let (first, slot) = (index / per_path * Group::LANES, index % per_path);
            Group(std::array::from_fn(|lane| normal((first + lane).min(paths - 1), slot)))
        };
        Self {
            groups: (0..len).map(group).collect(),
            rounded: Arc::default(),
            sample: Arc::default(),
            moments: Arc::default(),
            per_path,
            paths,
        }
    }

    /// How many paths there are.
    pub fn paths(&self) -> usize {
        self.paths
    }

    /// How many normals each path has.
    pub fn per_path(&self) -> usize {
        self.per_path
    }

    /// At most `paths` of the paths, spread evenly so that sorted draws are sampled fairly.
    #[doc(hidden)]
    pub fn thinned(&self, paths: usize) -> Self {
        if paths >= self.paths {
            return self.clone();
        }
        Self::from_fn(paths, self.per_path, |sampled, slot| {
            let path = (sampled as u128 * self.paths as u128 / paths as u128) as u64;
            self.groups_from(path)[slot].0[path as usize % Group::LANES]
        })
    }

    /// [`Draws::thinned`], made once for all the runs on these draws. Every call must ask for the same number.
    #[doc(hidden)]
    pub fn sample(&self, paths: usize) -> Self {
        // Draws that held themselves would never be freed.
        if paths >= self.paths { self } else { self.sample.get_or_init(|| self.thinned(paths)) }.clone()
    }

    /// The mean and the standard deviation of each slot.
    #[doc(hidden)]
    pub fn moments(&self) -> &Moments {
        self.moments.get_or_init(|| Moments::of(self))
    }

    /// The hash of the numbers.
    #[doc(hidden)]
    pub fn digest(&self) -> Digest {
        Digest::default().words(bytemuck::cast_slice(&self.groups).iter().copied())
    }

    /// The groups rounded to `f32`, starting at this path, which is a multiple of 16.
    pub(crate) fn f32_groups_from(&self, path: u64) -> &[Group] {
        let rounded = self.rounded.get_or_init(|| {
            let pairs = self.groups.chunks_exact(2 * self.per_path).map(|pair| pair.split_at(self.per_path));
            pairs
                .flat_map(|(low, high)| low.iter().zip(high))
                .map(|(low, high)| Group::in_f32(low, high))
                .collect()
        });
        &rounded[path as usize / (2 * Group::LANES) * self.per_path..]
    }

    /// The groups, starting with the one that holds this path.
    pub(crate) fn groups_from(&self, path: u64) -> &[Group] {
        &self.groups[path as usize / Group::LANES * self.per_path..]
    }
}

impl fmt::Debug for Draws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draws").field("paths", &self.paths).field("per_path", &self.per_path).finish()
    }
}

fn check(normals: &[f64], per_path: usize) -> Result<(), Error> {
    let refuse = |cause: String, fix: &str| Err(Error::new(ErrorKind::InvalidRun, cause).help(fix));
    let len = normals.len();
    if per_path == 0 {
        let fix = "pass `pricer.draws_per_path()`; a payoff with no draws takes `Run::paths(1)`";
        return refuse("the draws have 0 normals per path".into(), fix);
    }
    if len == 0 {
        return refuse("the draws are empty, so there are no paths".into(), "supply at least one path");
    }
    if !len.is_multiple_of(per_path) {
        let cause = format!("{len} normals do not divide into paths of {per_path}");
        return refuse(cause, "supply the same number of normals for every path, one path after another");
    }
    match normals.iter().position(|normal| !normal.is_finite()) {
        Some(index) => {
            let (path, slot) = (index / per_path, index % per_path);
            let cause = format!("supplied draw {slot} is {} (`normals[{index}]`)", normals[index]);
            let fix = "supply finite normals; the quantile of a uniform of exactly 0 or 1 is infinite";
            refuse(cause, fix).map_err(|error| error.on_path(path as u64))
        }
        None => Ok(()),
    }
}

/// In these places of groups that lie `stride` apart, overwrites every path from number `paths` on with the one before it.
/// Such padding can fail only in a way that a real path does too.
pub(crate) fn repeat_last_path(
    groups: &mut [Group],
    stride: usize,
    places: impl Iterator<Item = usize>,
    paths: usize,
) {
    let (last_group, last_lane) = ((paths - 1) / Group::LANES, (paths - 1) % Group::LANES);
    for place in places {
        let mut column = groups[last_group * stride + place..].iter_mut().step_by(stride);
        let real = column.next().expect("the last path has a group");
        let last = real.0[last_lane];
        real.0[last_lane..].fill(last);
        column.for_each(|padding| padding.0.fill(last));
    }
}

/// The mean and the standard deviation of each slot of some supplied draws.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    pub(crate) means: Vec<f64>,
    pub(crate) deviations: Vec<f64>,
}

impl Moments {
    pub(super) fn of(draws: &Draws) -> Self {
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
