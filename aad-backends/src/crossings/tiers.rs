//! Sorts a payoff's edges into tiers, by the size of the jumps that a pilot saw at them.

use aad_core::jumps::Role;

use super::closing::Kind;
use super::trial::{Record, Trial};

/// The most tiers of edges that jump. Each is at least [`TIER_RATIO`] times as much variance for each crossing as the
/// next.
const MOST_TIERS: usize = 3;
const TIER_RATIO: f64 = 8.0;
/// The variance that is put down to the groups whose jumps could not be measured, as a share of that of all the jumps seen.
const UNSEEN_VARIANCE: f64 = 0.02;

/// Some edges that get the same arcs.
#[derive(Clone, Default)]
pub(super) struct Tier {
    pub edges: Vec<usize>,
    /// How many crossings they have in a radian, and the variance that those add if they are independent.
    pub rate: f64,
    pub variance: f64,
    /// Whether the position of any rests on its boundary.
    pub rests: bool,
}

impl Tier {
    pub fn take_in(&mut self, other: Self) {
        self.edges.extend(other.edges);
        (self.rate, self.variance) = (self.rate + other.rate, self.variance + other.variance);
        self.rests |= other.rests;
    }
}

/// Every edge that an input moves.
pub(super) struct Tiers {
    /// Those that jump or were hardly crossed, with the largest jumps first.
    pub suspects: Vec<Tier>,
    /// Those that were crossed often, and never with a jump.
    pub continuous: Tier,
    /// For each watched output, the variance of all its jumps. Every output counts alike, whatever its units.
    pub units: Vec<f64>,
}

impl Tiers {
    pub fn of(trial: &Trial<'_>) -> Self {
        let of = trial.bound.of;
        let groups =
            of.pilot.edges().groups.iter().enumerate().filter(|(_, group)| group.role == Role::Boundary);
        let (mut jumping, mut unseen, mut continuous) = (Vec::new(), Tier::default(), Tier::default());
        for (number, group) in groups {
            let (all, radians, outputs) =
                (trial.record_of(number), trial.radians[number], trial.jumping_outputs(number));
            let tier = |edges, rate| Tier { edges, rate, variance: 0.0, rests: all.rests };
            if !outputs.contains(&true) {
                let is_seen = all.count(Kind::Continuous).max(all.sighted / 8.0) >= 8.0;
                if is_seen { &mut continuous } else { &mut unseen }.take_in(tier(group.edges.clone(), 0.0));
                continue;
            }
            let sizes = all.sizes.iter().zip(outputs);
            let variances: Vec<f64> =
                sizes.map(|(sizes, counts)| f64::from(counts) * sizes[1] / radians).collect();
            // A few copies that jump whenever they are crossed are parted from many that never do.
            let (with, without): (Vec<usize>, Vec<usize>) =
                group.edges.iter().partition(|&&edge| trial.records[edge].jumps() > 0.0);
            let of_those = Record::sum(with.iter().map(|&edge| &trial.records[edge]));
            let stand_out = of_those.jumps() >= (2.0 * with.len() as f64).max(0.8 * of_those.crossings());
            if stand_out && all.jumps() < 0.1 * all.crossings() {
                continuous.take_in(tier(without, 0.0));
                jumping.push((tier(with, of_those.crossings() / radians), variances));
            } else {
                jumping.push((tier(group.edges.clone(), all.crossings() / radians), variances));
            }
        }
        let total = |output: usize| jumping.iter().map(|(_, variances)| variances[output]).sum::<f64>();
        let units: Vec<f64> = (0..of.watched()).map(|output| total(output).max(f64::MIN_POSITIVE)).collect();
        let weighed = |(tier, variances): (Tier, Vec<f64>)| {
            let variance: f64 = variances.iter().zip(&units).map(|(own, unit)| own / unit).sum();
            Tier { variance: if variance.is_normal() { variance } else { UNSEEN_VARIANCE }, ..tier }
        };
        let mut suspects = by_size(jumping.into_iter().map(weighed).collect());
        if !unseen.edges.is_empty() {
            suspects.insert(0, Tier { variance: UNSEEN_VARIANCE, ..unseen });
        }
        Self { suspects, continuous, units }
    }
}

/// Joins the groups whose jumps are of like size.
fn by_size(mut groups: Vec<Tier>) -> Vec<Tier> {
    let size = |tier: &Tier| tier.variance / tier.rate;
    groups.sort_by(|a, b| size(b).total_cmp(&size(a)));
    let mut tiers: Vec<Tier> = Vec::new();
    for group in groups {
        let is_full = tiers.len() == MOST_TIERS;
        match tiers.last_mut() {
            Some(last) if is_full || size(last) < TIER_RATIO * size(&group) => last.take_in(group),
            _ => tiers.push(group),
        }
    }
    tiers
}
