//! Compares one derivative with bumps of a given size and of half that size.
//!
//! The smaller bump should differ from the derivative by no more than a tolerance, which is the sum of these parts:
//!
//! | Part | Taken from |
//! |---|---|
//! | Noise | The spread over the batches of the bump less the Greek, which common draws make small |
//! | Truncation | The difference between the two sizes |
//! | Rounding | The precision, the size of the output and the size of the bump |
//! | Jumps that too few paths cross | The range of the payoff and the number of paths |
//! | What does not matter | A share of the derivative |
//!
//! Every number here is per unit of a bump's size, and so is in the units of the output.

use super::bumps::{Bumps, CENTRAL, Side, Sides};
use super::groups::Group;
use super::{Batches, Subject};
use crate::math::inv_norm_cdf;
use crate::{Error, Estimate};

/// The chance that noise fails an audit of right Greeks, however many lines it has.
const FALSE_ALARMS: f64 = 1e-3;
/// About how many independent chances to fail a line has, since it is compared at several sizes.
const CHANCES_PER_LINE: f64 = 4.0;
/// How many standard errors make the audit look closer. No line fails on this evidence.
const HINT: f64 = 3.0;
/// The rounding error of a value, in units of the last place of its magnitude.
const ULPS: f64 = 64.0;
/// The smaller bump's bias, as a multiple of the difference between the sizes. In theory it is 1/3 for a central
/// bump and 1 for a bump on one side. The margin is for values with fewer derivatives, such as `x^1.5` at 0.
const CENTRAL_TRUNCATION: f64 = 1.5;
const ONE_SIDED_TRUNCATION: f64 = 3.0;
/// A derivative may be off by this share, which leaves room for a solver's tolerance.
const SHARE: f64 = 1e-4;
/// In `f32`, docs/accuracy.md promises no more than this share.
const F32_SHARE: f64 = 1e-3;
/// A second derivative on paths may be off by this share, since one through a jump has a bias.
const SECOND_SHARE: f64 = 0.05;

/// A reported derivative along a group's direction, and what is needed to judge it.
pub(super) struct Claim<'a> {
    pub subject: &'a Subject,
    pub output: usize,
    pub estimate: Estimate,
    /// The derivative in each batch. A run keeps none for second derivatives.
    batches: Option<Batches>,
    /// The root of the sum of the squares of the group's terms. Their sum may be near 0 by chance.
    norm: f64,
    magnitude: f64,
    /// How many standard errors noise may reach.
    errors: f64,
}

/// A claim beside its bumps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Comparison {
    pub sides: Sides,
    /// The size of the larger bump.
    pub size: f64,
    pub large: Estimate,
    pub small: Estimate,
    /// How far the smaller bump is from the claim.
    pub gap: f64,
    pub tolerance: f64,
    /// The size of the derivative, by the claim or by the smaller bump, whichever is more.
    pub norm: f64,
    /// The difference between the two bumps, if it is more than noise and rounding, and otherwise 0.
    pub curvature: f64,
    /// Whether the smaller bump moved no batch.
    pub is_flat: bool,
    rounding: f64,
}

impl Comparison {
    pub fn fails(&self) -> bool {
        self.gap > self.tolerance
    }
}

impl<'a> Claim<'a> {
    /// The claim for one of an audit's `lines` lines.
    pub fn new(subject: &'a Subject, group: &Group, output: usize, lines: usize) -> Self {
        let reported = &subject.outputs[output];
        let direction = group.direction(subject);
        let (terms, estimate, batches) = if let Some(row) = group.row {
            let each = direction.iter().map(|&(input, distance)| {
                let (second, factor) = (reported.seconds[&[row, input]], distance * subject.scale(row));
                (factor * second.mean, factor.abs() * second.std_error)
            });
            // Without batches their correlation is unknown, so the errors add up as they would at worst.
            let (terms, errors): (Vec<f64>, Vec<f64>) = each.unzip();
            let estimate = Estimate::new(terms.iter().sum(), errors.iter().sum());
            (terms, estimate, None)
        } else {
            let terms_of = |gradient: &[f64]| -> Vec<f64> {
                direction.iter().map(|&(input, distance)| distance * gradient[input]).collect()
            };
            let batches: Batches =
                reported.batches.iter().map(|batch| terms_of(&batch.gradient).iter().sum()).collect();
            (terms_of(&reported.gradient), Estimate::from_batches(batches.clone()), Some(batches))
        };
        let chance = FALSE_ALARMS / (CHANCES_PER_LINE * lines as f64);
        Self {
            subject,
            output,
            estimate,
            batches,
            norm: terms.into_iter().fold(0.0, f64::hypot),
            magnitude: subject.magnitude(output),
            errors: student_bound(chance, reported.batches.len()),
        }
    }

    pub fn is_second(&self) -> bool {
        self.batches.is_none()
    }

    /// Whether the claim is a mean of derivatives on paths, which bumps of any small size must then reproduce.
    pub fn is_pathwise(&self) -> bool {
        !self.subject.has_draws || !(self.subject.counts_jumps || self.is_second())
    }

    /// Compares the claim with bumps of `size` and of half that, unless the payoff fails at one of them.
    pub fn compare(
        &self,
        bumps: &mut Bumps<'_>,
        sides: Sides,
        size: f64,
    ) -> Result<Option<Comparison>, Error> {
        let Some(large) = bumps.difference(self.output, sides, size)? else { return Ok(None) };
        let Some(small) = bumps.difference(self.output, sides, size / 2.0)? else { return Ok(None) };
        let bump = Estimate::from_batches(small.batches.clone());
        let gap = match &self.batches {
            Some(claimed) => combine(&[(1.0, &small.batches), (-1.0, claimed)]),
            None => {
                Estimate::new(bump.mean - self.estimate.mean, bump.std_error.hypot(self.estimate.std_error))
            }
        };
        let change = combine(&[(1.0, &large.batches), (-1.0, &small.batches)]);
        let truncation = if sides == CENTRAL { CENTRAL_TRUNCATION } else { ONE_SIDED_TRUNCATION };
        let (epsilon, share) = self.precision();
        let rounding = ULPS * epsilon * self.magnitude.max(small.largest_value) * small.gain;
        let is_flat = small.batches.iter().all(|&batch| batch == 0.0);
        let mut tolerance =
            self.errors * gap.std_error + truncation * change.mean.abs() + rounding + share * self.norm;
        // This part is a worst case, and often far the largest. A claim that does without it is confirmed more closely.
        if gap.mean.abs() > tolerance {
            tolerance += self.uncrossed(small.gain, is_flat);
        }
        let is_curved = change.mean.abs() > HINT * change.std_error + rounding;
        Ok(Some(Comparison {
            sides,
            size,
            large: Estimate::from_batches(large.batches),
            small: bump,
            gap: gap.mean.abs(),
            // One batch has no error, and so rules nothing out.
            tolerance: if tolerance.is_nan() { f64::INFINITY } else { tolerance },
            norm: self.norm.max(bump.mean.abs()),
            curvature: if is_curved { change.mean.abs() } else { 0.0 },
            is_flat,
            rounding,
        }))
    }

    /// Whether the value has a kink or a jump so near the market that it could explain a central bump's gap.
    ///
    /// Where the value is smooth, the slopes on the two sides differ in proportion to the bump. So twice that
    /// difference at the smaller size, less the same at the larger, leaves the change of slope at a kink.
    pub fn is_at_kink(&self, bumps: &mut Bumps<'_>, central: &Comparison) -> Result<bool, Error> {
        let mut terms = Vec::new();
        for (weight, size) in [(2.0, central.size / 2.0), (-1.0, central.size)] {
            for (sign, side) in [(1.0, Side::Above), (-1.0, Side::Below)] {
                let Some(slope) = bumps.difference(self.output, [side, Side::Both], size)? else {
                    return Ok(false);
                };
                terms.push((sign * weight, slope.batches));
            }
        }
        let kink = combine(&terms.iter().map(|(weight, batches)| (*weight, batches)).collect::<Vec<_>>());
        Ok(kink.mean.abs() >= central.gap.max(HINT * kink.std_error + central.rounding))
    }

    /// The relative rounding error of one operation, and the share of the claim that may be wrong.
    fn precision(&self) -> (f64, f64) {
        // Work that takes no draws is always done in `f64`.
        let (epsilon, share) = if self.subject.is_f32 && self.subject.has_draws {
            (f32::EPSILON.into(), F32_SHARE)
        } else {
            (f64::EPSILON, SHARE)
        };
        (epsilon, if self.is_second() && self.subject.has_draws { SECOND_SHARE } else { share })
    }

    /// What a bump with this gain may miss of a claim that counts jumps, because too few paths crossed one.
    ///
    /// Where `k` crossings are expected there are none with chance `exp(-k)`, and the batches then show no noise. That
    /// is as likely as `z` standard errors when `k` is `z^2 / 2`. The payoff's range stands in for the jump's height.
    fn uncrossed(&self, gain: f64, is_flat: bool) -> f64 {
        let range = self.subject.outputs[self.output].range;
        if self.is_pathwise() {
            0.0
        } else if range == 0.0 && is_flat {
            // No path has shown how high a jump could be, so any claim may be right.
            self.norm.max(self.estimate.mean.abs())
        } else {
            // One path that crosses moves half of the values in the difference.
            0.5 * self.errors.powi(2) * range * (gain / 2.0) / self.subject.paths as f64
        }
    }
}

/// A weighted sum of results on common draws, with its error.
fn combine(terms: &[(f64, &Batches)]) -> Estimate {
    let in_batch = |batch: usize| terms.iter().map(|(weight, batches)| weight * batches[batch]).sum();
    Estimate::from_batches((0..terms[0].1.len()).map(in_batch))
}

/// How many standard errors the mean of these batches is off by, either way, with this chance.
///
/// It is the quantile of Student's t by Wallace's approximation. The normal one would be far too low for the 16
/// batches of Sobol points.
fn student_bound(chance: f64, batches: usize) -> f64 {
    let freedom = batches as f64 - 1.0;
    let normal = inv_norm_cdf(chance / 2.0) * (8.0 * freedom + 3.0) / (8.0 * freedom + 1.0);
    (freedom * (normal * normal / freedom).exp_m1()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::student_bound;

    #[test]
    fn the_bound_is_students() {
        // These are from printed tables of t, and the approximation is good to 1% there.
        for (chance, batches, want) in [(0.001, 16, 4.073), (0.001, 61, 3.460), (0.05, 11, 2.228)] {
            assert!((student_bound(chance, batches) / want - 1.0).abs() < 0.01, "{batches} batches");
        }
    }
}
