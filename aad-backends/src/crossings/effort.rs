//! Shares out the work of a search among a payoff's edges.
//!
//! Edges that are crossed often need short steps, and rare ones with large jumps need many long arcs. So there are a few
//! classes of arcs. The first is searched for the edges of the first tier, the second for those of the first two, and
//! the last for all. Every class has some arcs, so no edge is left out.

use aad_core::ir::Word;
use aad_core::jumps::Role;
use aad_core::{Error, Site};

use super::bracket::STEPS;
use super::costs::Costs;
use super::search::Care;
use super::sight::Duty;
use super::tiers::{Tier, Tiers};
use super::trial::{LONGEST_STEP, Trial};
use super::{Crossings, Moments};
use crate::Digest;

/// The longest step where a position rests on its boundary. No point there shows a pair of crossings that hides between
/// two others, and at this length about one crossing in a thousand does.
const RESTING_STEP: f64 = 0.08;
/// The longest step through supplied draws. The points of an arc have their distribution only if that is normal, and at
/// this length a third of a percent of their variance is replaced by normal noise.
pub(super) const SUPPLIED_STEP: f64 = 0.03;
/// The share of the work that goes to the last class if it is for edges at which no jump was seen.
const CONTINUOUS_SHARE: f64 = 0.08;
/// A payoff that jumps at least once a radian gets this many radians for each path, if that takes no more than
/// [`MOST_BOOST`] times the usual work. A small payoff gets up to three times as many, since they take little time,
/// and twice as many if its path costs [`SMALL_PATH`].
const LEAST_RADIANS: f64 = 0.065;
const MOST_BOOST: f64 = 4.0;
const SMALL_PATH: f64 = 500.0;
/// A class is dropped unless the next costs this many times as much for each radian.
const LEAST_SAVING: f64 = 1.3;

/// Some arcs, which are searched for the edges of one tier and of those before it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Class {
    /// The length of a step of an arc's first try, in radians.
    pub step: f64,
    /// How many arcs go with each path, if the search as a whole may take as long as the paths do.
    pub arcs_per_path: f64,
}

impl Class {
    /// How many groups of eight arcs stand for some paths, with this much work.
    pub fn groups(&self, work: f64, paths: u64) -> u64 {
        ((work * self.arcs_per_path * paths.div_ceil(8) as f64).round() as u64).max(1)
    }
}

/// How a pilot has judged one edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Judgement {
    /// The first class that searches for it, if an input moves it.
    pub class: Option<usize>,
    /// Whether values are taken to jump with it.
    pub breaks: bool,
    /// Whether a loose bracket is enough for its crossings.
    pub is_steady: bool,
    /// How far its position moves in a radian on average.
    pub speed: f64,
}

impl Judgement {
    /// Whether the arcs of this class are searched for the edge.
    pub fn is_sought_by(&self, class: usize) -> bool {
        self.class.is_some_and(|first| first <= class)
    }
}

/// How a search spends its work at one market. It serves at others near it too.
#[derive(Clone, Debug, PartialEq)]
pub struct Effort {
    pub(super) classes: Vec<Class>,
    pub(super) edges: Vec<Judgement>,
    sites: Vec<Site>,
    /// How many of the classes are for edges that may jump.
    suspects: usize,
    /// How many crossings of edges that jump the pilot saw in a radian.
    pub rate: f64,
    /// How many times the usual work it takes.
    pub boost: f64,
    /// Whether a jump often changes the outcome of later comparisons, as a transfer of collateral does.
    pub cascades: bool,
}

/// A tier, with what its class of arcs was seen to take.
struct Priced {
    tier: Tier,
    step: f64,
    /// The longest step at which its crossings were not seen to hide.
    safe_step: f64,
    /// The cost of a radian.
    cost: f64,
}

impl Crossings {
    /// The effort that a pilot chooses at these values of the graph's inputs, for draws with these moments.
    ///
    /// # Errors
    /// The draw-free work fails there.
    pub fn effort(&self, inputs: &[Word], moments: Option<&Moments>) -> Result<Effort, Error> {
        let bound = self.bind(inputs, moments)?;
        Ok(self.with_workspace(|workspace| {
            let mut trial = Trial::new(&bound, workspace);
            trial.try_all();
            trial.trust_steady_edges();
            let Tiers { suspects, continuous, units } = Tiers::of(&trial);
            let (rate, mut priced) = (suspects.iter().map(|tier| tier.rate).sum::<f64>(), Vec::new());
            for tier in suspects {
                priced.push(self.price(&mut trial, tier, &priced, &units));
                merge_last(&mut priced);
            }
            let found = &trial.workspace.found;
            let cascades = 3 * found.carrying > found.crossings.len();
            let share = if continuous.edges.is_empty() { 1.0 } else { 1.0 - CONTINUOUS_SHARE };
            let mut radians = radians_per_path(&priced, share * self.costs.path);
            let smallness = SMALL_PATH / (SMALL_PATH + self.costs.path);
            let least = LEAST_RADIANS * rate.min(1.0) * (1.0 + 2.0 * smallness);
            // Every row of the Hessian pays for the search for kinks, so only a small payoff's is boosted.
            let most = if self.rows.is_none() { MOST_BOOST } else { MOST_BOOST.powf(smallness) };
            let boost = (least / radians.iter().sum::<f64>()).max(1.0).min(most);
            radians.iter_mut().for_each(|radians| *radians *= boost);
            if !continuous.edges.is_empty() {
                let last = self.price(&mut trial, continuous, &priced, &units);
                radians.push(CONTINUOUS_SHARE * self.costs.path / last.cost);
                priced.push(last);
            }

            let mut edges = trial.edges;
            for (class, priced) in priced.iter().enumerate() {
                priced.tier.edges.iter().for_each(|&edge| edges[edge].class = Some(class));
            }
            let class = |(priced, radians): (&Priced, f64)| Class {
                step: priced.step,
                arcs_per_path: radians / (STEPS as f64 * priced.step),
            };
            let sites = self.edges().iter().map(|edge| self.pilot.graph().site(edge.node)).collect();
            let suspects = priced.iter().filter(|priced| priced.tier.variance > 0.0).count();
            Effort {
                classes: priced.iter().zip(radians).map(class).collect(),
                edges,
                sites,
                suspects,
                rate,
                boost,
                cascades,
            }
        }))
    }

    /// Chooses the step of the class for a tier that follows these, and measures its cost.
    fn price(&self, trial: &mut Trial<'_>, mut tier: Tier, earlier: &[Priced], units: &[f64]) -> Priced {
        let tiers = || earlier.iter().map(|priced| &priced.tier).chain([&tier]);
        let mut is_owned = vec![false; self.edges().len()];
        tiers().flat_map(|tier| &tier.edges).for_each(|&edge| is_owned[edge] = true);
        let duties = trial.duties(|edge| is_owned[edge]);
        let longest = match trial.bound.moments {
            Some(_) => SUPPLIED_STEP,
            None if tiers().any(|tier| tier.rests) => RESTING_STEP,
            None => LONGEST_STEP,
        };
        // These arcs are searched for the earlier tiers too.
        let longest = earlier.last().map_or(longest, |before| before.safe_step.min(longest));
        let roomy = trial.step_for(&duties).min(longest);
        let step = if tier.variance > 0.0 { trial.safe_step(&duties, roomy) } else { roomy };
        let safe_step = if step < roomy { step } else { longest };
        let arcs = trial.search(&duties, step, 128, Care::Usual);
        let (found, Costs { arc, each_try, term, .. }) = (&trial.workspace.found, self.costs);
        let terms = found.crossings.iter().filter(|crossing| crossing.has_term).count() as f64;
        let (to_start, to_follow) =
            (arc + each_try, ((found.tries() - arcs) * each_try + terms * term) / arcs);

        // The crossings of one arc are those of nearly one path. Where paths differ much, shorter arcs are worth their
        // starts. An arc's variance has a part in proportion to its length, and one in proportion to the square.
        let (mut sums, mut independent) = (vec![0.0; arcs as usize], 0.0);
        let all = found.crossings.iter().zip(found.jumps.chunks(self.watched()));
        tier.edges.sort_unstable();
        for (crossing, jumps) in all.filter(|(crossing, _)| tier.edges.binary_search(&crossing.edge).is_ok())
        {
            let square: f64 = jumps.iter().zip(units).map(|(jump, unit)| jump * jump / unit).sum();
            sums[crossing.arc as usize] += square.sqrt();
            independent += square / arcs;
        }
        let shared = crate::pilot::deviation(sums.into_iter()).powi(2) - independent;
        let best = (independent * to_start / (shared * to_follow)).sqrt();
        let share = if best < 1.0 { best.max(0.05) } else { 1.0 };
        tier.variance *= 1.0 + (share * shared / independent).max(0.0);
        Priced {
            tier,
            step: share * step,
            safe_step,
            cost: (to_start / share + to_follow) / (STEPS as f64 * step),
        }
    }
}

/// Drops the class before the last, and gives its edges to that one, while it would save little or get no arcs.
fn merge_last(priced: &mut Vec<Priced>) {
    while let [.., before, last] = &priced[..] {
        let [of_before, of_last] = [2, 1].map(|back| want(priced, priced.len() - back));
        if last.cost > LEAST_SAVING * before.cost && of_before > of_last {
            return;
        }
        let before = priced.remove(priced.len() - 2);
        priced.last_mut().expect("there were two").tier.take_in(before.tier);
    }
}

/// The radians that are best for a tier, up to a factor. As in multilevel Monte Carlo, that is the root of its variance
/// over the cost that it adds.
fn want(priced: &[Priced], tier: usize) -> f64 {
    let before = tier.checked_sub(1).map_or(0.0, |before| priced[before].cost);
    (priced[tier].tier.variance / (priced[tier].cost - before)).sqrt()
}

/// The radians of each class for this much work. A tier also has those of the classes after its own.
fn radians_per_path(priced: &[Priced], work: f64) -> Vec<f64> {
    let own =
        |tier: usize| want(priced, tier) - if tier + 1 < priced.len() { want(priced, tier + 1) } else { 0.0 };
    let total: f64 = priced.iter().enumerate().map(|(tier, priced)| own(tier) * priced.cost).sum();
    (0..priced.len()).map(|tier| own(tier) * work / total).collect()
}

impl Effort {
    /// For each edge that may jump, its line and about how far its position moves in one step.
    pub fn reaches(&self) -> impl Iterator<Item = (Site, f64)> {
        let reach =
            |edge: &Judgement| Some(edge.speed * self.classes[..self.suspects].get(edge.class?)?.step);
        self.sites.iter().zip(&self.edges).filter_map(move |(&site, edge)| Some((site, reach(edge)?)))
    }

    /// How many radians of arcs go with each path for this edge, if the search may take as long as the paths do.
    pub fn radians_per_path(&self, edge: usize) -> f64 {
        let classes = self.classes.iter().skip(self.edges[edge].class.unwrap_or(usize::MAX));
        classes.map(|class| class.arcs_per_path * STEPS as f64 * class.step).sum()
    }

    /// The same effort with steps half as long.
    #[must_use]
    pub fn halved(&self) -> Self {
        let classes = self.classes.iter().map(|class| Class { step: class.step / 2.0, ..*class }).collect();
        Self { classes, ..self.clone() }
    }

    /// Whether it was chosen for the same edges as this search has.
    pub fn fits(&self, search: &Crossings) -> bool {
        let own = self.sites.iter().zip(&self.edges).map(|(&site, edge)| (site, edge.class.is_some()));
        let graph = search.pilot.graph();
        own.eq(search.edges().iter().map(|edge| (graph.site(edge.node), edge.role == Role::Boundary)))
    }

    /// The hash of all that decides which crossings are found.
    pub fn digest(&self) -> Digest {
        let classes =
            self.classes.iter().flat_map(|class| [class.step, class.arcs_per_path].map(f64::to_bits));
        let edges = self.edges.iter().flat_map(|edge| {
            [edge.class.map_or(u64::MAX, |class| class as u64), edge.breaks.into(), edge.is_steady.into()]
        });
        Digest::default().words(classes.chain(edges))
    }

    pub(super) fn duties(&self, of: &Crossings, class: usize) -> Vec<Duty> {
        duties(of, &self.edges, |edge| self.edges[edge].is_sought_by(class))
    }
}

/// A duty for each test, from what is known of the edges.
pub(super) fn duties(of: &Crossings, edges: &[Judgement], is_owned: impl Fn(usize) -> bool) -> Vec<Duty> {
    let duty = |edge: Option<usize>, is_derived: bool| Duty {
        is_owned: edge.is_some_and(&is_owned),
        breaks: edge.map_or(!is_derived, |edge| edges[edge].breaks),
        is_steady: edge.is_some_and(|edge| edges[edge].is_steady),
    };
    of.circuit.tests.iter().map(|test| duty(test.edge, test.is_derived)).collect()
}
