//! Shares out the work of a search among a payoff's edges.
//!
//! Edges that are crossed often need short steps, and rare ones long arcs. So the edges are dealt into a few classes,
//! each with arcs of its own. Every edge that an input moves is in some class, and every class has some arcs, so these
//! choices change the noise and never the mean.

use aad_core::ir::{Graph, Op, Prim, Word};
use aad_core::jumps::{Circuit, Role};
use aad_core::{Error, Site};

use super::bracket::STEPS;
use super::search::Kind;
use super::sight::Duty;
use super::trial::{CROSSINGS_PER_STEP, LONGEST_STEP, Record, Trial};
use super::{Crossings, Moments};
use crate::Digest;

/// The longest step where a position rests on its boundary. No point there shows a pair of crossings that hides between
/// two others, and at this length about one crossing in a thousand does.
const RESTING_STEP: f64 = 0.05;
/// The longest step through supplied draws. The points of an arc have their distribution only if that is normal, and at
/// this length a third of a percent of their variance is replaced by normal noise.
pub(super) const SUPPLIED_STEP: f64 = 0.03;
const MOST_CLASSES: usize = 4;
/// The share of the work that goes to the edges at which no jump was seen, and the least for any other class.
const LEAST_SHARE: f64 = 0.1;
/// The variance that is put down to a group that was hardly crossed, as a share of that of all the jumps that were seen.
const UNSEEN_VARIANCE: f64 = 0.02;

/// What the parts of a run take, in additions on one path. The model knows no back end, so that all choose alike.
pub(super) struct Costs {
    /// One path with its draws and its gradient.
    path: f64,
    /// The draws of one arc.
    arc: f64,
    pub each_try: f64,
    /// The sweeps for one crossing that has a term.
    term: f64,
}

impl Costs {
    pub fn of(probe: &Graph, circuit: &Circuit, is_for_rows: bool) -> Self {
        use Prim::*;
        let cost = |id| match probe.op(id) {
            Op::Prim(Div | Sqrt) | Op::Gather => 6.0,
            Op::Prim(Exp | Ln) => 14.0,
            Op::Prim(prim) if (Exp as usize..=Softplus as usize).contains(&(prim as usize)) => 40.0,
            Op::Prim(_) => 1.0,
            Op::Call(_) => 100.0,
            _ => 0.0,
        };
        let (tests, gates) = (circuit.tests.len() as f64, circuit.gates.len() as f64);
        let draws = f64::from(probe.signature().draws);
        let sweep: f64 = probe.ids().filter(|&id| probe.varies(id)).map(cost).sum();
        let (payoff, sides) = ((sweep - 3.0 * tests).max(1.0), if is_for_rows { 2.0 } else { 1.0 });
        Self {
            path: 20.0 + 22.0 * draws + 1.6 * payoff / sides,
            arc: 44.0 * draws,
            each_try: 500.0 + 8.0 * (sweep + 4.0 * draws + 8.0 * tests + gates),
            term: sides * (600.0 + 30.0 * draws + 3.5 * payoff),
        }
    }
}

/// Some edges that share their arcs.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Class {
    /// The length of a step of an arc's first try, in radians.
    pub step: f64,
    /// How many arcs go with each path, if the search as a whole may take as long as the paths do.
    pub arcs_per_path: f64,
}

/// How a search spends its work at one market. It serves at any other too, with more noise.
#[derive(Clone, Debug, PartialEq)]
pub struct Effort {
    pub(super) classes: Vec<Class>,
    /// For each edge, its class if an input moves it.
    pub(super) owners: Vec<Option<usize>>,
    /// For each edge, whether values are taken to jump with it.
    breaks: Vec<bool>,
    /// For each edge, its line and how far its position moves in a radian on average.
    speeds: Vec<(Site, f64)>,
    /// How many of the classes have edges that may jump. Any other comes last.
    suspects: usize,
    has_jumps: bool,
}

/// A candidate for a class.
#[derive(Clone, Default)]
struct Lot {
    edges: Vec<usize>,
    /// How many crossings it has in a radian, and the variance that they add.
    rate: f64,
    variance: f64,
    rests: bool,
}

impl Lot {
    fn and(&self, other: &Self) -> Self {
        let edges = [&self.edges[..], &other.edges].concat();
        let (rate, variance) = (self.rate + other.rate, self.variance + other.variance);
        Self { edges, rate, variance, rests: self.rests || other.rests }
    }

    fn longest_step(&self) -> f64 {
        if self.rests { RESTING_STEP } else { LONGEST_STEP }
    }

    /// The root of its variance times its cost. The best share of the work is in proportion to that, and the square of
    /// its sum over all classes is then the variance of the whole for a given time.
    fn burden(&self, costs: &Costs) -> f64 {
        let radians = STEPS as f64 * self.longest_step().min(CROSSINGS_PER_STEP / self.rate);
        let cost = (costs.arc + costs.each_try) / radians + self.rate * (2.0 * costs.each_try + costs.term);
        (self.variance * cost).sqrt()
    }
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
            let (lots, continuous) = self.lots(&trial);
            let has_jumps = lots.iter().any(|lot| lot.rate > 0.0);
            let lots = self.merged(lots);
            let total: f64 = lots.iter().map(|lot| lot.burden(&self.costs)).sum();
            let shares: Vec<f64> =
                lots.iter().map(|lot| (lot.burden(&self.costs) / total).max(LEAST_SHARE)).collect();
            let rest = Some((&continuous, LEAST_SHARE)).filter(|(lot, _)| !lot.edges.is_empty());
            let whole = (shares.iter().sum::<f64>() + rest.map_or(0.0, |(_, share)| share)).max(1.0);

            let (mut classes, mut owners) = (Vec::new(), vec![None; self.edges().len()]);
            for (lot, share) in lots.iter().zip(shares).chain(rest) {
                lot.edges.iter().for_each(|&edge| owners[edge] = Some(classes.len()));
                let duties = trial.duties(|edge| owners[edge] == Some(classes.len()));
                let longest = if moments.is_some() { SUPPLIED_STEP } else { lot.longest_step() };
                let step = trial.step_for(&duties).min(longest);
                let arcs = trial.search(&duties, step, 128, true);
                let found = &trial.workspace.found;
                let terms = found.crossings.iter().filter(|crossing| crossing.kind.has_term()).count() as f64;
                let Costs { path, arc, each_try, term } = self.costs;
                let cost = arc + (found.tries as f64 * each_try + terms * term) / arcs;
                classes.push(Class { step, arcs_per_path: share / whole * path / cost });
            }
            let sites = self.edges().iter().map(|edge| self.pilot.graph().site(edge.node));
            Effort {
                classes,
                owners,
                speeds: sites.zip(trial.speeds).collect(),
                breaks: trial.breaks,
                suspects: lots.len(),
                has_jumps,
            }
        }))
    }

    /// A lot for each group that jumps or was hardly crossed, and one for all the others.
    fn lots(&self, trial: &Trial<'_>) -> (Vec<Lot>, Lot) {
        let groups =
            self.pilot.edges().groups.iter().enumerate().filter(|(_, group)| group.role == Role::Boundary);
        let (mut jumping, mut unseen, mut continuous) = (Vec::new(), Lot::default(), Lot::default());
        for (number, group) in groups {
            let (all, radians) = (trial.record_of(number), trial.radians[number]);
            let (with, without): (Vec<usize>, Vec<usize>) =
                group.edges.iter().partition(|&&edge| trial.records[edge].jumps() > 0.0);
            let of_those = Record::sum(with.iter().map(|&edge| &trial.records[edge]));
            let lot = |edges, of: &Record| Lot {
                edges,
                rate: of.crossings() / radians,
                variance: 0.0,
                rests: all.rests,
            };
            let outputs = trial.jumping_outputs(number);
            if !outputs.contains(&true) {
                let is_seen = all.count(Kind::Continuous).max(all.sighted / 8.0) >= 8.0;
                let rest = if is_seen { &mut continuous } else { &mut unseen };
                *rest = rest.and(&Lot { rate: 0.0, ..lot(group.edges.clone(), &all) });
                continue;
            }
            let variances = of_those
                .sizes
                .iter()
                .zip(outputs)
                .map(|(sizes, counts)| f64::from(counts) * sizes[1] / radians);
            let variances: Vec<f64> = variances.collect();
            // A few copies that jump whenever they are crossed, among many that never do, are a lot of their own.
            let stands_out = of_those.jumps() >= (2.0 * with.len() as f64).max(0.8 * of_those.crossings());
            if stands_out && all.jumps() < 0.1 * all.crossings() {
                continuous = continuous.and(&lot(without, &all));
                jumping.push((lot(with, &of_those), variances));
            } else {
                jumping.push((lot(group.edges.clone(), &all), variances));
            }
        }
        // Every output counts alike, whatever its units.
        let total = |output: usize| jumping.iter().map(|(_, variances)| variances[output]).sum::<f64>();
        let totals: Vec<f64> =
            (0..self.watched()).map(|output| total(output).max(f64::MIN_POSITIVE)).collect();
        let weighed = |(lot, variances): (Lot, Vec<f64>)| {
            let variance: f64 = variances.iter().zip(&totals).map(|(own, total)| own / total).sum();
            Lot { variance: if variance.is_normal() { variance } else { UNSEEN_VARIANCE }, ..lot }
        };
        let unseen = Some(Lot { variance: UNSEEN_VARIANCE, ..unseen }).filter(|lot| !lot.edges.is_empty());
        (jumping.into_iter().map(weighed).chain(unseen).collect(), continuous)
    }

    /// Joins lots whose jumps are of like size, while that lessens their burden or there are too many.
    fn merged(&self, mut lots: Vec<Lot>) -> Vec<Lot> {
        lots.sort_by(|a, b| (a.variance / a.rate).total_cmp(&(b.variance / b.rate)));
        loop {
            let burden = |lot: &Lot| lot.burden(&self.costs);
            let losses = lots
                .windows(2)
                .map(|pair| burden(&pair[0].and(&pair[1])) - burden(&pair[0]) - burden(&pair[1]));
            match losses.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((place, loss)) if loss < 0.0 || lots.len() >= MOST_CLASSES => {
                    let next = lots.remove(place + 1);
                    lots[place] = lots[place].and(&next);
                }
                _ => return lots,
            }
        }
    }
}

impl Effort {
    /// Whether the pilot saw an output jump.
    pub fn has_jumps(&self) -> bool {
        self.has_jumps
    }

    /// For each edge that may jump, its line and about how far its position moves in one step.
    pub fn reaches(&self) -> impl Iterator<Item = (Site, f64)> {
        let edges = self.speeds.iter().zip(&self.owners);
        edges.filter_map(|(&(site, speed), owner)| {
            Some((site, speed * self.classes[..self.suspects].get((*owner)?)?.step))
        })
    }

    /// How many radians of arcs go with each path for this edge, if the search may take as long as the paths do.
    pub fn radians_per_path(&self, edge: usize) -> f64 {
        let class = self.owners[edge].map(|class| &self.classes[class]);
        class.map_or(0.0, |class| class.arcs_per_path * STEPS as f64 * class.step)
    }

    /// The same effort with steps half as long.
    #[must_use]
    pub fn halved(&self) -> Self {
        let classes = self.classes.iter().map(|class| Class { step: class.step / 2.0, ..*class }).collect();
        Self { classes, ..self.clone() }
    }

    /// Whether it was chosen for the same edges as this search has.
    pub fn fits(&self, search: &Crossings) -> bool {
        let own = self.speeds.iter().zip(&self.owners).map(|(&(site, _), owner)| (site, owner.is_some()));
        own.eq(search
            .edges()
            .iter()
            .map(|edge| (search.pilot.graph().site(edge.node), edge.role == Role::Boundary)))
    }

    /// The hash of all that decides which crossings are found.
    pub fn digest(&self) -> Digest {
        let classes =
            self.classes.iter().flat_map(|class| [class.step, class.arcs_per_path].map(f64::to_bits));
        let owners = self.owners.iter().map(|owner| owner.map_or(u64::MAX, |class| class as u64));
        Digest::default().words(classes.chain(owners).chain(self.breaks.iter().copied().map(u64::from)))
    }

    pub(super) fn duties(&self, of: &Crossings, class: usize) -> Vec<Duty> {
        duties(of, |edge| self.owners[edge] == Some(class), &self.breaks)
    }

    pub(super) fn breaks(&self) -> &[bool] {
        &self.breaks
    }
}

/// A duty for each test, from those of the edges.
pub(super) fn duties(of: &Crossings, is_owned: impl Fn(usize) -> bool, breaks: &[bool]) -> Vec<Duty> {
    let duty = |edge: Option<usize>, is_derived: bool| Duty {
        is_owned: edge.is_some_and(&is_owned),
        breaks: edge.map_or(!is_derived, |edge| breaks[edge]),
    };
    of.circuit.tests.iter().map(|test| duty(test.edge, test.is_derived)).collect()
}
