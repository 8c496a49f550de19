//! Turns crossings into terms. One reverse sweep gives the length of a boundary's normal, and one more for each output
//! adds the term to the sums.
//!
//! For a row of the Hessian the term is that of the pathwise gradient's jump: the gradient on one side less that on the
//! other, times the speed at which the row's input moves the boundary. At a kink that is all that is missing.

use aad_core::Error;
use aad_core::ir::{Scalar, Word};
use aad_core::jumps::{Edge, positions, with_speeds};
use aad_core::pipeline::{self, Plan};
use bytemuck::{cast_slice, cast_slice_mut};

use super::closing::{Crossing, Kind};
use super::search::Workspace;
use super::{BoundCrossings, Crossings, has_term};
use crate::executor::Totals;
use crate::{Block, CallFailed, Compiled, Group, Normals, Prologue, PrologueRun, Sweep, Tape, Uniforms};

/// The program for the slopes of every edge that can have a term.
///
/// Its outputs are the payoff's, if it serves rows of the Hessian; the edges' positions; for rows again, their speeds;
/// and the adjoint of each draw.
pub(super) struct Slopes {
    pub code: Compiled,
    prologue: Prologue,
    /// For each edge that has a position among the outputs, which output that is.
    places: Vec<usize>,
    /// How many of the payoff's outputs come first, and how many positions follow.
    counts: [usize; 2],
}

/// The program for the slopes, at one market.
pub(super) struct SlopeRunner<'a> {
    bound: &'a BoundCrossings<'a>,
    slopes: &'a Slopes,
    inputs: Vec<Word>,
    uniforms: Uniforms,
}

/// How a boundary lies at one crossing.
#[derive(Clone, Copy, Default)]
pub(super) struct Normal {
    /// The length of the position's gradient in the draws, in units of their standard deviations.
    pub length: f64,
    /// For a row of the Hessian, the position's slope in the row's input.
    pub speed: f64,
}

impl Slopes {
    pub fn new(of: &Crossings) -> Result<Self, Error> {
        let edges: Vec<Edge> = of.edges().iter().copied().filter(has_term).collect();
        let kept = if of.rows.is_some() { of.outputs() } else { 0 };
        let mut graph = positions(of.pilot.graph(), &edges, kept as u32);
        if let Some(rows) = &of.rows {
            graph = with_speeds(&pipeline::tangents_in(&graph, rows)?, kept as u32);
        }
        let graph = pipeline::strip_marks(&graph.into());
        let (plan, program) = Plan::with_draw_adjoints(&graph, of.pilot.differentiable())?;
        let place =
            |next: &mut usize, edge| Some(std::mem::replace(next, *next + usize::from(has_term(edge))));
        Ok(Self {
            code: of.target.compile(program)?,
            prologue: Prologue::new(&plan, of.target),
            places: of.edges().iter().scan(kept, place).collect(),
            counts: [kept, edges.len()],
        })
    }

    /// On how many sides of a crossing the program runs.
    pub fn sides(&self) -> usize {
        if self.counts[0] > 0 { 2 } else { 1 }
    }
}

impl<'a> SlopeRunner<'a> {
    pub fn new(bound: &'a BoundCrossings<'a>) -> Result<Self, Error> {
        let (slopes, mut inputs) = (bound.of.slopes()?, bound.inputs.clone());
        if bound.of.rows.is_some() {
            // The speeds take the same direction as the payoff's tangent does, and that direction itself stays still.
            let count = inputs.len();
            inputs.extend_from_within(count / 2..);
            inputs.resize(2 * count, 0.0.to_word());
        }
        let uniforms = slopes.code.uniforms(&Vec::from_iter(slopes.prologue.at(&inputs)?.outputs()));
        Ok(Self { bound, slopes, inputs, uniforms })
    }

    /// How many sums each sweep adds to.
    pub fn sums(&self) -> usize {
        self.slopes.code.program().sizes.sums
    }

    /// The draw-free work at this market, whose reverse sweep turns the paths' sums into the inputs' adjoints.
    pub fn prologue(&self) -> Result<PrologueRun<'a>, Error> {
        self.slopes.prologue.at(&self.inputs)
    }

    /// Adds the term of each crossing that was found, times the `scale` of its edge, to the lane of its arc. It does so for
    /// each output, or for their weighted sum. A crossing whose boundary has no normal becomes [`Kind::Blocked`].
    pub fn add(
        &self,
        workspace: &mut Workspace,
        weights: Option<&[f64]>,
        scale: impl Fn(usize) -> f64,
        totals: &mut Totals,
    ) -> Result<(), CallFailed> {
        let (of, code) = (self.bound.of, &self.slopes.code);
        let sweeps = if weights.is_some() { 1 } else { of.outputs() };
        self.for_each_block(workspace, |workspace, block| {
            let Workspace { found, for_slopes, .. } = workspace;
            block.retain(|&(_, number, Normal { length, speed })| {
                let is_sound = length.is_normal() && speed.is_finite();
                if !is_sound && found.crossings[number].kind.is_counted() {
                    found.crossings[number].kind = Kind::Blocked;
                }
                is_sound
            });
            for sweep in 0..sweeps {
                let terms = || {
                    let all = weights.into_iter().flat_map(|weights| weights.iter().copied().enumerate());
                    all.chain(weights.is_none().then_some((sweep, 1.0)))
                };
                for (side, (tape, draws)) in for_slopes.iter_mut().enumerate() {
                    let mut seeds = Vec::with_capacity(block.len());
                    for &(lane, number, Normal { length, speed }) in block.iter() {
                        let Crossing { edge, sign, .. } = found.crossings[number];
                        let factor = scale(edge) * sign / length;
                        if of.rows.is_some() {
                            let factor = if side == 0 { factor * speed } else { -factor * speed };
                            seeds.extend(terms().map(|(output, weight)| (output, lane, weight * factor)));
                        } else {
                            let jumps = &found.jumps[number * of.watched()..];
                            let jump: f64 = terms().map(|(output, weight)| weight * jumps[output]).sum();
                            seeds.push((self.slopes.places[edge], lane, jump * factor));
                        }
                    }
                    if seeds.iter().any(|&(.., seed)| seed != 0.0) {
                        self.sweep_back(code, (tape, draws), &seeds, totals.adjoints_mut(sweep))?;
                    }
                }
            }
            Ok(())
        })
    }

    /// The normal at each crossing that was found, in their order. It is 0 for one that has no term.
    pub fn normals(&self, workspace: &mut Workspace) -> Result<Vec<Normal>, CallFailed> {
        let mut normals = vec![Normal::default(); workspace.found.crossings.len()];
        self.for_each_block(workspace, |_, block| {
            block.iter().for_each(|&(_, number, normal)| normals[number] = normal);
            Ok(())
        })?;
        Ok(normals)
    }

    /// Sweeps forward over blocks of the crossings that have a term, and hands on each crossing's lane, its number and
    /// its normal. A crossing keeps the lane that its arc has in a group, so that batches stay independent.
    fn for_each_block(
        &self,
        workspace: &mut Workspace,
        mut visit: impl FnMut(&mut Workspace, &mut Vec<(usize, usize, Normal)>) -> Result<(), CallFailed>,
    ) -> Result<(), CallFailed> {
        let (of, code) = (self.bound.of, &self.slopes.code);
        let (slots, groups) = (of.slots(), code.groups());
        let blank = || (code.tape(), vec![Group::default(); groups * slots]);
        workspace.for_slopes.resize_with(self.slopes.sides(), blank);
        let mut queues: [Vec<usize>; Group::LANES] = Default::default();
        for (number, crossing) in workspace.found.crossings.iter().enumerate() {
            if crossing.has_term {
                queues[crossing.arc as usize % Group::LANES].push(number);
            }
        }
        let (mut block, mut unused_sums) = (Vec::new(), vec![Group::default(); self.sums()]);
        for first in (0..queues.iter().map(Vec::len).max().unwrap_or(0)).step_by(groups) {
            block.clear();
            for (lane, queue) in queues.iter().enumerate() {
                let numbers = queue.iter().skip(first).take(groups).enumerate();
                block.extend(
                    numbers.map(|(group, &number)| (group * Group::LANES + lane, number, Normal::default())),
                );
            }
            let Workspace { arcs, found, for_slopes, .. } = workspace;
            for (side, (tape, draws)) in for_slopes.iter_mut().enumerate() {
                let draws_of = |number: usize| {
                    arcs.draws_at(found.crossings[number].arc, found.crossings[number].ends[side])
                };
                // The lanes that are left over repeat a crossing, so that an op sees no draws of another search.
                for rows in draws.chunks_exact_mut(slots).filter(|_| block.len() < code.lanes()) {
                    rows.iter_mut().zip(draws_of(block[0].1)).for_each(|(row, draw)| row.0.fill(draw));
                }
                for &(lane, number, _) in &block {
                    let rows = &mut draws[lane / Group::LANES * slots..][..slots];
                    rows.iter_mut()
                        .zip(draws_of(number))
                        .for_each(|(row, draw)| row.0[lane % Group::LANES] = draw);
                }
                let (uniforms, sums) = (&self.uniforms, &mut unused_sums[..]);
                code.run(
                    Sweep::Forward,
                    &mut Block { uniforms, normals: Normals::ready(draws, slots), tape, sums },
                )?;
            }

            let place_of = |number: usize| self.slopes.places[found.crossings[number].edge];
            let seeds: Vec<_> =
                block.iter().map(|&(lane, number, _)| (place_of(number), lane, 1.0)).collect();
            let (tape, draws) = &mut for_slopes[0];
            self.sweep_back(code, (tape, draws), &seeds, &mut unused_sums)?;
            let squares = self.squared_lengths(tape);
            for (lane, number, normal) in &mut block {
                normal.length = cast_slice::<_, f64>(&squares)[*lane].sqrt();
                if of.rows.is_some() {
                    normal.speed =
                        cast_slice(code.output(tape, place_of(*number) + self.slopes.counts[1]))[*lane];
                }
            }
            visit(workspace, &mut block)?;
        }
        Ok(())
    }

    /// Runs a reverse sweep with these seeds, each an output, a lane and a number. It leaves all seeds 0 again.
    fn sweep_back(
        &self,
        code: &Compiled,
        (tape, draws): (&mut Tape, &[Group]),
        seeds: &[(usize, usize, f64)],
        sums: &mut [Group],
    ) -> Result<(), CallFailed> {
        let set = |tape: &mut Tape, is_on: bool| {
            let rows: &mut [f64] = cast_slice_mut(code.seeds(tape));
            let lanes = code.lanes();
            seeds.iter().for_each(|&(output, lane, seed)| {
                rows[output * lanes + lane] = if is_on { seed } else { 0.0 }
            });
        };
        set(tape, true);
        let (uniforms, normals) = (&self.uniforms, Normals::ready(draws, self.bound.of.slots()));
        let swept = code.run(Sweep::Reverse, &mut Block { uniforms, normals, tape, sums });
        set(tape, false);
        swept
    }

    /// On each lane, the sum of the squares of the draws' adjoints.
    fn squared_lengths(&self, tape: &Tape) -> Vec<Group> {
        let (code, of) = (&self.slopes.code, self.bound.of);
        let mut squares = vec![Group::default(); code.groups()];
        let rows = code.outputs(tape).chunks_exact(code.groups()).skip(code.program().sizes.seeds);
        of.target.isa().vectorised(
            #[inline(always)]
            || {
                for (slot, row) in rows.take(of.slots()).enumerate() {
                    let scale = self.bound.moments.map_or(1.0, |moments| moments.deviations[slot]);
                    for (square, slope) in
                        cast_slice_mut::<_, f64>(&mut squares).iter_mut().zip(cast_slice::<_, f64>(row))
                    {
                        *square += (scale * slope) * (scale * slope);
                    }
                }
            },
        );
        squares
    }
}
