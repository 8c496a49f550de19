//! Chooses the stretches that a block may skip: arms of branches, and the rest of a loop that its paths have left.
//!
//! No hint from the source is needed. Each mask that guards something is assumed to have settled, and the nodes that are
//! then idle are gathered into stretches. How often a mask does settle is never estimated, so that a program does not
//! depend on the market that it was built at.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assumption::{Assumption, Literal};
use super::chains::{self, DEEPEST_NEST, Link};
use super::{Stretch, segment_starts};
use crate::ir::{DRAW_COST, Graph, Op, Prim, Type, ValueId};

/// A test that fails, with the trips through the tape around its stretch, costs about a tenth of this.
const LEAST_SAVING: usize = 64;
/// The least saving for a mask that is the same on every path, whose test is never wasted on both arms.
const LEAST_SAVING_ON_DATA: usize = 28;
/// The most work that is not idle between two nodes of a stretch, and in a whole stretch. Its remainder repeats that work.
const LARGEST_GAP: usize = 16;
const LARGEST_REMAINDER: usize = 96;
/// A stretch grows to the end of a segment across this much work, which would otherwise be a template of its own.
const LARGEST_MARGIN: usize = 6;
/// All assumptions together may touch each node this many times. After that, each may touch only [`SMALL_EFFORT`] nodes.
const EFFORT_PER_NODE: usize = 48;
const SMALL_EFFORT: usize = 256;
/// A scope has a bit for each of its masks.
const MOST_MASKS: usize = u32::BITS as usize;
/// Past this depth, a stretch must be a good deal smaller than the one around it.
const FREE_DEPTH: usize = 16;

/// The stretches that are worth a test. They nest, and outer ones come first.
pub(super) fn find(graph: &Graph, opposite_inputs: &[[ValueId; 2]]) -> Vec<Stretch> {
    let links = chains::links(graph);
    if links.is_empty() {
        return Vec::new();
    }
    let mut literals: Vec<Literal> = links.keys().copied().collect();
    literals.sort_unstable_by_key(|literal| (literal.mask, literal.value));
    let mut finder = Finder::new(graph, &links, opposite_inputs);
    literals.into_iter().for_each(|literal| finder.try_literal(literal));
    nested(graph, finder.found)
}

/// A stretch, with the work that skipping it saves.
struct Candidate {
    stretch: Stretch,
    saving: usize,
    /// The first few masks that are computed inside it and are settled. They come from outside if it loses its start.
    early_masks: Vec<Literal>,
}

impl Candidate {
    fn start_at(&mut self, start: usize) {
        let Stretch { nodes, unneeded, settled } = &mut self.stretch;
        nodes.start = start;
        unneeded.retain(|id| id.index() >= start);
        let room = MOST_MASKS - settled.len();
        settled.extend(self.early_masks.extract_if(.., |early| early.mask.index() < start).take(room));
    }
}

/// What the earlier links of a loop's chain have found.
#[derive(Clone, Copy)]
struct Progress {
    /// The work before the first link, and before the last one whose assumption was followed to the end of the loop.
    first: usize,
    latest: usize,
    /// Where that link's stretches end.
    covered: usize,
}

struct Finder<'a> {
    graph: &'a Graph,
    links: &'a FxHashMap<Literal, Link>,
    opposites: FxHashMap<ValueId, ValueId>,
    assumption: Assumption<'a>,
    /// The work before each position.
    work: Vec<usize>,
    /// Where each segment starts, and the last one ends.
    cuts: Vec<usize>,
    effort_left: usize,
    /// The progress of each loop's chain, by its next link.
    loops: FxHashMap<Literal, Progress>,
    found: Vec<Candidate>,
}

impl<'a> Finder<'a> {
    fn new(graph: &'a Graph, links: &'a FxHashMap<Literal, Link>, opposite_inputs: &[[ValueId; 2]]) -> Self {
        let mut work = vec![0];
        graph.ids().for_each(|id| work.push(work[id.index()] + graph.op(id).cost()));
        Self {
            graph,
            links,
            opposites: opposite_inputs.iter().flat_map(|&[a, b]| [(a, b), (b, a)]).collect(),
            assumption: Assumption::new(graph),
            work,
            cuts: segment_starts(graph).chain([graph.len()]).collect(),
            effort_left: EFFORT_PER_NODE * graph.len(),
            loops: FxHashMap::default(),
            found: Vec::new(),
        }
    }

    /// Following every link of a loop to its end would be quadratic, and testing each one would slow the paths. So the gaps
    /// between those that are followed grow, and a link between them gets a stretch only if none covers its iteration.
    fn try_literal(&mut self, literal: Literal) {
        let Link { next, following } = self.links[&literal];
        let progress = self.loops.remove(&literal);
        let Some(next) = next.filter(|_| progress.is_some() || following > DEEPEST_NEST) else {
            return self.add_stretches(literal, None, usize::MAX);
        };
        let (now, end) = (self.work[literal.mask.index()], next.mask.index());
        let is_due =
            |Progress { first, latest, .. }| now - latest >= LEAST_SAVING.max((latest - first) * 2 / 3);
        let progress = match progress {
            Some(progress) if !is_input(self.graph, literal.mask) && !is_due(progress) => {
                if progress.covered <= end {
                    self.add_stretches(literal, Some(next), end);
                }
                progress
            }
            _ => {
                let before = self.found.len();
                self.add_stretches(literal, None, end);
                let covered = self.found[before..].last().map_or(0, |last| last.stretch.nodes.end);
                Progress { first: progress.map_or(now, |progress| progress.first), latest: now, covered }
            }
        };
        self.loops.insert(next, progress);
    }

    /// Adds a literal's stretches that start no later than `last_start`. Its consequences stop short of the link `barrier`.
    fn add_stretches(&mut self, literal: Literal, barrier: Option<Literal>, last_start: usize) {
        let Self { graph, links, .. } = *self;
        let is_data = is_input(graph, literal.mask);
        let start = if is_data { 0 } else { literal.mask.index() + 1 };
        let opposite = self.opposites.get(&literal.mask).map(|&mask| Literal { mask, value: !literal.value });
        // An iteration's own condition settles the rest of the loop too, but the link that it feeds does that better.
        let settles = |mask, result| {
            let is_in_loop = || links.get(&result).is_some_and(|link| link.following > DEEPEST_NEST);
            Some(result) != barrier && (chains::guarding_operand(graph, result.mask) == mask || !is_in_loop())
        };
        let literals: SmallVec<[Literal; 2]> = std::iter::once(literal).chain(opposite).collect();
        let idle = self.assumption.assume(&literals, start, self.effort_left.max(SMALL_EFFORT), settles);
        self.effort_left = self.effort_left.saturating_sub(self.assumption.effort());

        let mut rest = idle.as_deref().unwrap_or_default();
        while rest.first().is_some_and(|first| is_data || first.index() <= last_start) {
            let (count, saving) = self.leading_stretch(rest);
            let members = rest.split_off(..count).expect("the stretch is among the idle nodes");
            if saving >= if is_data { LEAST_SAVING_ON_DATA } else { LEAST_SAVING } {
                let stretch = self.stretch(literal, members, start);
                let settled = |&mask: &ValueId| Some(Literal { mask, value: self.assumption.settled(mask)? });
                let early_masks = members.iter().filter_map(settled).take(MOST_MASKS / 4).collect();
                self.found.push(Candidate { stretch, saving, early_masks });
            }
        }
    }

    /// How many of the idle nodes lie close enough together to make one stretch, and what skipping them saves.
    fn leading_stretch(&self, idle: &[ValueId]) -> (usize, usize) {
        let (mut saving, mut remainder, mut end) = (0, 0, idle[0].index());
        for (count, id) in idle.iter().enumerate() {
            let gap = self.work[id.index()] - self.work[end];
            remainder += gap;
            if gap > LARGEST_GAP || remainder > LARGEST_REMAINDER.min(saving / 4 + LARGEST_MARGIN) {
                return (count, saving);
            }
            let op = self.graph.op(*id);
            saving += if matches!(op, Op::Draw(_)) { DRAW_COST } else { op.cost() };
            end = id.index() + 1;
        }
        (idle.len(), saving)
    }

    /// The stretch around some idle nodes, which starts no earlier than `earliest`.
    fn stretch(&self, literal: Literal, members: &[ValueId], earliest: usize) -> Stretch {
        let Self { graph, assumption, .. } = self;
        let nodes = self.widened(members[0], members[members.len() - 1], earliest);
        let mut stretch = Stretch { settled: SmallVec::from_elem(literal, 1), ..Stretch::default() };
        for &id in members {
            for &mask in
                graph.args(id).iter().filter(|&&arg| arg.index() < nodes.start || is_input(graph, arg))
            {
                let known = assumption.settled(mask).map(|value| Literal { mask, value });
                if stretch.settled.len() < MOST_MASKS {
                    stretch.settled.extend(known.filter(|known| !stretch.settled.contains(known)));
                }
            }
            let is_read_later = assumption.readers(id).last().is_some_and(|last| last.index() >= nodes.end);
            if is_read_later
                && assumption.is_dead(id)
                && graph.ty(id) != Type::Mask
                && !graph.op(id).is_leaf()
            {
                stretch.unneeded.push(id);
            }
        }
        Stretch { nodes, ..stretch }
    }

    /// The nodes from `first` to `last`, with the further results of a call at their end, and the edges of segments nearby.
    fn widened(&self, first: ValueId, last: ValueId, earliest: usize) -> Range<usize> {
        let extras = self.graph.ids_after(last).take_while(|&id| matches!(self.graph.op(id), Op::Extra(_)));
        let (start, end) = (first.index(), last.index() + 1 + extras.count());
        let below = self.cuts[self.cuts.partition_point(|&cut| cut <= start) - 1];
        let above = self.cuts[self.cuts.partition_point(|&cut| cut < end)];
        let is_near = |from: usize, to: usize| self.work[to] - self.work[from] <= LARGEST_MARGIN;
        let start = if below >= earliest && is_near(below, start) { below } else { start };
        start..if is_near(end, above) { above } else { end }
    }
}

/// An input is known from the start, wherever its node stands.
fn is_input(graph: &Graph, id: ValueId) -> bool {
    matches!(graph.op(id), Op::Input(_))
}

/// Makes the candidates nest, and drops those that add little to another.
fn nested(graph: &Graph, mut candidates: Vec<Candidate>) -> Vec<Stretch> {
    let outer_first =
        |number: usize, nodes: &Range<usize>| (Reverse(nodes.start), nodes.end, Reverse(number));
    let mut waiting: BinaryHeap<_> = candidates
        .iter()
        .enumerate()
        .map(|(number, candidate)| outer_first(number, &candidate.stretch.nodes))
        .collect();
    let (mut kept, mut open) = (Vec::new(), Vec::<(usize, usize)>::new());
    while let Some((Reverse(start), end, Reverse(number))) = waiting.pop() {
        while open.pop_if(|(outer, _)| candidates[*outer].stretch.nodes.end <= start).is_some() {}
        if let Some(&(around, place)) = open.last() {
            let (outer, inner) = (&candidates[around], &candidates[number]);
            // The selects between the two arms of a branch are idle whichever is skipped, and stay with the first.
            if end > outer.stretch.nodes.end {
                let start = outer.stretch.nodes.end;
                candidates[number].start_at(start);
                waiting.push(outer_first(number, &(start..end)));
                continue;
            }
            let is_too_deep = open.len() >= FREE_DEPTH && 3 * inner.saving > 2 * outer.saving;
            let is_repeat = outer.stretch.nodes == (start..end)
                && outer.stretch.settled.contains(&inner.stretch.settled[0]);
            if is_too_deep || is_repeat {
                continue;
            }
            // In `if a && b`, the test of both passes whenever that of `a` does.
            if outer.saving < inner.saving + LEAST_SAVING / 4 && follows(graph, outer, inner) {
                kept[place] = None;
                open.pop();
            }
        }
        open.push((number, kept.len()));
        kept.push(Some(number));
    }
    kept.into_iter().flatten().map(|number| std::mem::take(&mut candidates[number].stretch)).collect()
}

/// Whether the inner candidate's literal is the link after the outer one's.
fn follows(graph: &Graph, outer: &Candidate, inner: &Candidate) -> bool {
    let link = inner.stretch.settled[0];
    graph.op(link.mask) == Op::Prim(if link.value { Prim::Or } else { Prim::And })
        && chains::previous(graph, link) == outer.stretch.settled[0]
}
