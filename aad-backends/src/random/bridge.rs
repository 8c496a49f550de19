//! The Brownian bridge: an orthogonal map that lets the first normals decide a path's broad shape.
//!
//! It works in place on increments. The first slot of a span of steps holds the span's sum, and the first
//! slot of its second half holds a fresh normal. A split turns those two into the sums of the halves.
//!
//! Four steps with normals `[a, b, c, d]` start as `[2a, b, c, d]`, where `2a` is the sum of all four. Splitting
//! slots 0 and 2 gives `[a + c, b, a - c, d]`, and splitting 0 and 1, then 2 and 3, gives the increments.

use std::collections::VecDeque;

use crate::Group;
use crate::vector::F64Vector;

/// A bridge over steps of equal length, each with one slot for each factor.
#[derive(Clone, Debug)]
pub struct BrownianBridge {
    factors: usize,
    scale: f64,
    splits: Vec<Split>,
}

/// Divides a span's sum between its halves.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    /// The first slot of the first half.
    pub left: u32,
    /// The first slot of the second half.
    pub right: u32,
    /// The first half's expected share of the sum.
    pub share: f64,
    /// The standard deviation of the first half's sum, given the whole.
    pub spread: f64,
}

impl BrownianBridge {
    pub(super) fn new(steps: usize, factors: usize) -> Self {
        let mut splits = Vec::with_capacity(steps);
        let mut spans = VecDeque::from([(0, steps)]);
        while let Some((start, end)) = spans.pop_front() {
            if end - start > 1 {
                let middle = start.midpoint(end);
                let share = (middle - start) as f64 / (end - start) as f64;
                let (left, right) = ((start * factors) as u32, (middle * factors) as u32);
                splits.push(Split { left, right, share, spread: (share * (end - middle) as f64).sqrt() });
                spans.extend([(start, middle), (middle, end)]);
            }
        }
        Self { factors, scale: (steps as f64).sqrt(), splits }
    }

    /// How many slots a step has.
    pub fn factors(&self) -> usize {
        self.factors
    }

    /// The factor that turns the first step's normals into the sums over all steps, before any split.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The splits in the order in which they apply, which is the widest span first.
    pub fn splits(&self) -> &[Split] {
        &self.splits
    }

    /// Every slot, starting with the one whose normal matters most.
    pub(super) fn slots_by_rank(&self) -> impl Iterator<Item = usize> {
        let firsts = std::iter::once(0).chain(self.splits.iter().map(|split| split.right as usize));
        firsts.flat_map(|first| first..first + self.factors)
    }

    /// Turns the normals of eight paths into their increments.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn apply<V: F64Vector>(&self, slots: &mut [Group]) {
        for factor in 0..self.factors {
            let slots = &mut slots[factor..];
            for normal in &mut slots[0].0 {
                *normal *= self.scale;
            }
            for &Split { left, right, share, spread } in &self.splits {
                for lane in (0..Group::LANES).step_by(V::WIDTH) {
                    let total = V::load(&slots[left as usize].0[lane..]);
                    let normal = V::load(&slots[right as usize].0[lane..]);
                    let part = total.mul_add(V::real(share), normal.mul(V::real(spread)));
                    part.store(&mut slots[left as usize].0[lane..]);
                    total.sub(part).store(&mut slots[right as usize].0[lane..]);
                }
            }
        }
    }
}
