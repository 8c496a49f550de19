//! Arcs of draws, and the draws at any point of one.
//!
//! A point is named by the tangent `t` of half its angle, which gives its sine and cosine by arithmetic alone. An arc's
//! middle is at `t = 0`.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::Group;
use crate::executor::CHUNK;
use crate::random::{Draws, Generator, Moments, Sobol};
use crate::vector::{F64Vector, each};

/// Some arcs, which turn about one centre.
#[derive(Default)]
pub(super) struct Arcs {
    /// For each arc in turn, the way from the centre to its middle, and then its direction there.
    axes: Vec<Group>,
    centre: Vec<f64>,
    /// The arcs that count. The others fill a group.
    pub real: Vec<u32>,
}

impl Arcs {
    /// Makes `count` arcs, a multiple of 8, from the generator's paths from `first` on. Their draws are normal, with
    /// these moments and with deviations that are `spread` times as large.
    pub fn generate(
        &mut self,
        generator: &mut Generator,
        (seed, first): (u64, u64),
        (count, slots): (usize, usize),
        (moments, spread): (Option<&Moments>, f64),
    ) {
        // The draws are independent, so they may be read in another order than the generator's.
        self.axes.resize(count / Group::LANES * 2 * slots, Group::default());
        generator.fill(seed, first, 2 * slots, &mut self.axes);
        self.real = (0..count as u32).collect();
        self.centre = moments.map_or_else(|| vec![0.0; slots], |moments| moments.means[..slots].to_vec());
        if moments.is_some() || spread != 1.0 {
            for (draw, slot) in cast_slice_mut::<_, f64>(&mut self.axes).iter_mut().zip((0..slots).cycle()) {
                *draw *= spread * moments.map_or(1.0, |moments| moments.deviations[slot]);
            }
        }
    }

    /// Replaces the axes with Sobol points in twice the slots, from this point on, under one half of the scramblings.
    pub fn take_from(&mut self, sobol: &Sobol, generator: &mut Generator, [first, half]: [u64; 2]) {
        let (slots, factors) = (self.centre.len(), sobol.bridge().factors() / 2);
        let (mut rows, per_chunk) = (vec![Group::default(); 2 * slots], CHUNK / Group::LANES as u64);
        for (point, axes) in (first..).zip(self.axes.chunks_exact_mut(2 * slots)) {
            let path = (2 * (point / per_chunk) + half) * CHUNK + point % per_chunk * Group::LANES as u64;
            generator.fill_sobol(sobol, path, &mut rows);
            // Each time step has the factors of the middle and then those of the direction.
            for (index, row) in rows.iter().enumerate() {
                let place = index / factors % 2 * slots + index / (2 * factors) * factors + index % factors;
                let places = cast_slice_mut::<_, f64>(axes)[place..].iter_mut().step_by(2 * slots);
                places.zip(row.0).for_each(|(place, draw)| *place = draw);
            }
        }
    }

    /// Moves the middle of each eight arcs to the supplied paths that start at one of `firsts`.
    pub fn pass_through(&mut self, draws: &Draws, firsts: &[u64], paths: u64) {
        let first = |arc: usize| (firsts[arc / Group::LANES], arc % Group::LANES);
        for (arc, axes) in cast_slice_mut(&mut self.axes).chunks_exact_mut(2 * self.centre.len()).enumerate()
        {
            let (first, lane) = first(arc);
            for ((middle, own), centre) in axes.iter_mut().zip(draws.groups_from(first)).zip(&self.centre) {
                *middle = own.0[lane] - centre;
            }
        }
        self.real.retain(|&arc| first(arc as usize).0 + (first(arc as usize).1 as u64) < paths);
    }

    /// Writes four points of each of two arcs, with a row for each slot.
    #[inline(always)]
    pub fn write_halves<V: F64Vector>(&self, halves: [(u32, &[f64]); 2], rows: &mut [Group]) {
        // Each arc's factors are 0 on the lanes of the other, so one sum serves the whole row.
        let mut factors = [[0.0; Group::LANES]; 4];
        for (half, (_, points)) in halves.into_iter().enumerate() {
            for (lane, &point) in (4 * half..).zip(&points[..4]) {
                (factors[2 * half][lane], factors[2 * half + 1][lane]) = cosine_and_sine(point);
            }
        }
        for lane in (0..Group::LANES).step_by(V::WIDTH) {
            let factors = each!(k < 4, V::load(&factors[k][lane..]));
            for ((row, low), high) in
                rows.iter_mut().zip(self.axes_of(halves[0].0)).zip(self.axes_of(halves[1].0))
            {
                let mut sum = V::real(low.0);
                if lane < 4 {
                    sum = V::real(low.2).mul_add(factors[1], V::real(low.1).mul_add(factors[0], sum));
                }
                if lane + V::WIDTH > 4 {
                    sum = V::real(high.2).mul_add(factors[3], V::real(high.1).mul_add(factors[2], sum));
                }
                sum.store(&mut row.0[lane..]);
            }
        }
    }

    /// The draws at one point of an arc.
    #[inline(always)]
    pub fn draws_at(&self, arc: u32, point: f64) -> impl Iterator<Item = f64> {
        let (cosine, sine) = cosine_and_sine(point);
        self.axes_of(arc).map(move |(centre, middle, direction)| centre + middle * cosine + direction * sine)
    }

    /// For each slot, the centre, the way from there to the arc's middle, and the arc's direction there.
    #[inline(always)]
    fn axes_of(&self, arc: u32) -> impl Iterator<Item = (f64, f64, f64)> {
        let slots = self.centre.len();
        let axes: &[f64] = &cast_slice(&self.axes)[arc as usize * 2 * slots..][..2 * slots];
        let axes = self.centre.iter().zip(&axes[..slots]).zip(&axes[slots..]);
        axes.map(|((&centre, &middle), &direction)| (centre, middle, direction))
    }
}

#[inline(always)]
fn cosine_and_sine(t: f64) -> (f64, f64) {
    let scale = 1.0 / (1.0 + t * t);
    ((1.0 - t * t) * scale, 2.0 * t * scale)
}
