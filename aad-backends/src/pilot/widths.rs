//! Chooses where each ramp starts and ends, from how the pilot's paths lie around its step.

use aad_core::ir::{Scalar, Word};
use aad_core::jumps::{Edge, Role, Step};
use aad_core::{Error, ErrorKind};
use rustc_hash::FxHashMap;

use super::machine::LANES;
use super::{Pilot, deviation};

/// A ramp's half-width is at most this share of how far its position moves from one date to the next. Wider
/// ramps overlap along a path, and a barrier's bias then grows with the number of its dates.
const SHARE_OF_A_STEP: f64 = 0.25;
/// Two copies whose positions differ by less than this share of their spread are not two dates.
const SAME_DATE: f64 = 0.02;
/// The standard deviation of the draws of a further block, which looks for values that paths pile up on.
const WIDE: f64 = 3.0;
/// That of the last block, which looks for the ends of each position's range.
const WIDEST: f64 = 8.0;
/// A ramp is sized as if the nearer end were at least this many standard deviations away. So a ramp holds a small
/// part of the paths of a rare event, as it does of a common one.
const NEAREST_END: f64 = 0.5;

/// A ramp's half-width, as a share of the standard deviation of its position.
#[derive(Clone, Copy, Debug)]
pub struct Bandwidth(pub f64);

impl Pilot {
    /// For each of the `ramps`, the gaps at which it starts and ends.
    ///
    /// # Errors
    /// A width that the user gave differs between paths, or is negative or not finite.
    pub fn widths(
        &self,
        inputs: &[Word],
        ramps: &[usize],
        share: impl Fn(&Edge) -> Bandwidth,
    ) -> Result<Vec<[f64; 2]>, Error> {
        if ramps.is_empty() {
            return Ok(Vec::new());
        }
        let ordinary = self.affordable(2 * LANES, 8 * LANES);
        let draws = [self.draws(ordinary, 1.0), self.draws(LANES, WIDE), self.draws(LANES, WIDEST)].concat();
        let mut is_given = vec![false; self.graph.len()];
        ramps
            .iter()
            .filter_map(|&edge| self.edges.all[edge].width)
            .for_each(|id| is_given[id.index()] = true);
        let mut given = FxHashMap::default();
        let sample = self.sample(inputs, draws, ramps, |node| {
            if is_given[node.id.index()] {
                given.insert(node.id, f64::from_word(node.result[0]));
            }
        });

        let mut latest: Vec<Option<&[f64]>> = vec![None; self.edges.groups.len()];
        let edges = || ramps.iter().map(|&edge| &self.edges.all[edge]).zip(&sample.positions);
        let half = |(edge, positions): (&Edge, _)| {
            let positions: &[f64] = Vec::as_slice(positions);
            let earlier = latest[edge.group].replace(positions);
            if edge.width.is_some() || edge.role == Role::Stepwise {
                return 0.0;
            }
            let share = share(edge);
            let half = half_width(edge.step, &positions[..ordinary + LANES], earlier, ordinary, share);
            if has_two_sides(edge.step) {
                half.min(share.0 * room(positions, ordinary) / NEAREST_END)
            } else {
                half
            }
        };
        let mut halves: Vec<f64> = edges().map(half).collect();
        self.separate(inputs, ramps, (&sample, ordinary), &mut halves);

        let mut ends = Vec::with_capacity(ramps.len());
        for ((edge, positions), half) in edges().zip(halves) {
            let gaps = positions[..ordinary + LANES].iter().map(|&position| edge.step.gap(position));
            let gaps: Vec<f64> = gaps.filter(|gap| gap.is_finite()).collect();
            ends.push(match edge.width {
                Some(id) => {
                    let site = self.graph.site(edge.node);
                    let width = checked(given[&id], self.graph.varies(id)).map_err(|error| error.at(site))?;
                    [-width, width]
                }
                None if edge.role == Role::Stepwise => between_values(edge.step, &gaps),
                None => clear_of_piles(edge.step, gaps, half),
            });
        }
        Ok(ends)
    }
}

fn checked(width: f64, varies: bool) -> Result<f64, Error> {
    if varies {
        let error = Error::new(ErrorKind::Unsupported, "the `width` of this condition depends on a draw");
        return Err(error.help("give it a constant, or an expression in the market's fields"));
    }
    if !(width >= 0.0 && width.is_finite()) {
        let error = Error::new(ErrorKind::InvalidInput, format!("the `width` of this condition is {width}"));
        return Err(error.help("give it a positive half-width, in the units of the values that it compares"));
    }
    Ok(width)
}

fn half_width(step: Step, all: &[f64], earlier: Option<&[f64]>, ordinary: usize, share: Bandwidth) -> f64 {
    let positions = &all[..ordinary];
    let spread = deviation(positions.iter().copied());
    let mut half = share.0 * if spread > 0.0 { spread } else { deviation(all.iter().copied()) / WIDE };
    if matches!(step, Step::Stairs(_)) {
        return half.min(0.5);
    }
    let moves = earlier.map(|earlier| deviation(positions.iter().zip(earlier).map(|(now, then)| now - then)));
    if let Some(moves) = moves.filter(|&moves| moves > SAME_DATE * spread) {
        half = half.min(SHARE_OF_A_STEP * moves);
    }
    // A heavy tail inflates the deviation. No ramp may hold many more paths than it would of a normal.
    let mut distances: Vec<f64> = positions.iter().map(|gap| gap.abs()).filter(|&gap| gap > 0.0).collect();
    distances.sort_unstable_by(f64::total_cmp);
    // A value that many paths share counts once, or the tolerance in `x.max(0.0) > 1e-9` would set the width.
    distances.dedup();
    let most = ((0.03 + 1.2 * share.0) * ordinary as f64) as usize;
    half = distances.get(most).map_or(half, |&distance| half.min(distance));
    if half.is_finite() { half } else { 0.0 }
}

/// Whether it is one step, which paths cross.
pub(super) fn has_two_sides(step: Step) -> bool {
    matches!(step, Step::Single(_)) && !step.is_equality()
}

/// How far the step is from the nearer end of the positions' range. In `uniform < 0.001` a ramp of the usual
/// width would lie mostly where no path can be. An end that paths pile up on is left to [`clear_of_piles`].
fn room(positions: &[f64], ordinary: usize) -> f64 {
    let finite = || positions.iter().copied().filter(|position| position.is_finite());
    let is_pile = |end: f64| {
        end == 0.0 || (positions[..ordinary].contains(&end) && finite().filter(|&at| at == end).count() > 1)
    };
    let ends = [finite().reduce(f64::min), finite().reduce(f64::max)].into_iter().flatten();
    ends.filter(|&end| !is_pile(end)).map(f64::abs).fold(f64::INFINITY, f64::min)
}

fn is_above(step: Step, gap: f64) -> bool {
    gap > 0.0 || (gap == 0.0 && step.ties_go_up())
}

/// The gaps nearest to the step, below it and above it. They are infinite if a side has none.
fn nearest(step: Step, gaps: impl Iterator<Item = f64>) -> [f64; 2] {
    gaps.fold([f64::NEG_INFINITY, f64::INFINITY], |[below, above], gap| {
        if is_above(step, gap) { [below, above.min(gap)] } else { [below.max(gap), above] }
    })
}

/// A ramp with no value on it that many paths share, such as the 0 of `max(x, 0.0)`: it would count them as
/// partly on the wrong side. It is even if that leaves it a useful width.
fn clear_of_piles(step: Step, mut gaps: Vec<f64>, half: f64) -> [f64; 2] {
    gaps.retain(|&gap| gap.abs() < half && !(gap == 0.0 && step.tolerates_ties()));
    gaps.sort_unstable_by(f64::total_cmp);
    let piles = gaps.chunk_by(|a, b| a == b).filter(|run| run.len() > 1 || run[0] == 0.0).map(|run| run[0]);
    let [below, above] = nearest(step, piles.chain(step.is_equality().then_some(0.0)));
    let even = half.min(-below).min(above);
    // A lopsided ramp has more bias for its width, so it is narrower.
    if even >= half / 4.0 { [-even, even] } else { [below.max(-half / 2.0), above.min(half / 2.0)] }
}

/// For a position that takes separate values, a ramp from the one just below the step to the one just above.
fn between_values(step: Step, gaps: &[f64]) -> [f64; 2] {
    let [below, above] = nearest(step, gaps.iter().copied());
    if below.is_finite() && above.is_finite() {
        return [below, above];
    }
    // Where the values on one side are unknown, only a short ramp is sure to lie between two.
    let nearest = gaps.iter().map(|gap| gap.abs()).filter(|&gap| gap > 0.0).fold(1.0, f64::min);
    if step.ties_go_up() { [-nearest / 4.0, 0.0] } else { [0.0, nearest / 4.0] }
}
