//! Turns uniform numbers into normals, a few hundred at a time.
//!
//! Every lane takes the quantile's central formula. The few that lie in a tail are queued, and are computed later a full
//! vector at a time.

use super::quantile;
use crate::Group;
use crate::vector::{F64Vector, each};

/// How many vectors are worked on in step.
const INTERLEAVED: usize = 4;
/// The most lanes that those vectors have.
const WIDEST_STEP: usize = INTERLEAVED * Group::LANES;
/// The tails are computed once this many wait.
const ENOUGH_TAILS: usize = 96;
const TAIL_CAPACITY: usize = ENOUGH_TAILS + (Batch::CAPACITY + INTERLEAVED) * Group::LANES;

/// Groups of uniform numbers that wait to become normals. The caller keeps their count, so that it can stay in a register.
pub(super) struct Batch {
    uniforms: [Group; Self::CAPACITY],
    /// The group of the output that each becomes.
    places: [usize; Self::CAPACITY],
    /// The uniform numbers that lie in a tail, with room for padding, and the lane of the output that each becomes.
    tails: [f64; TAIL_CAPACITY],
    tail_places: [usize; TAIL_CAPACITY],
    tail_count: usize,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            uniforms: [Group::default(); _],
            places: [0; _],
            tails: [0.0; _],
            tail_places: [0; _],
            tail_count: 0,
        }
    }
}

impl Batch {
    pub const CAPACITY: usize = 64;

    /// Room for the group after the first `count`, whose normals are to go to this place.
    #[cfg_attr(optimised, inline(always))]
    pub fn push(&mut self, count: &mut usize, place: usize) -> &mut Group {
        let next = *count % Self::CAPACITY;
        *count += 1;
        self.places[next] = place;
        &mut self.uniforms[next]
    }

    /// Writes the normals of the first `count` groups, and of every tail that waits.
    #[cfg_attr(optimised, inline(always))]
    pub fn finish<V: F64Vector>(&mut self, count: usize, out: &mut [Group]) {
        self.write_centres::<V>(count, out);
        self.write_tails::<V>(out);
    }

    /// Writes the normals of the first `count` groups, but for some lanes in a tail.
    #[cfg_attr(optimised, inline(always))]
    pub fn write_centres<V: F64Vector>(&mut self, count: usize, out: &mut [Group]) {
        let (per_group, per_word) = (Group::LANES / V::WIDTH, u64::BITS as usize / Group::LANES);
        let step = (INTERLEAVED / per_group).max(1);
        // The padding repeats the last group, and so writes its normals once more.
        for padding in count..count.next_multiple_of(step) {
            (self.uniforms[padding], self.places[padding]) =
                (self.uniforms[count - 1], self.places[count - 1]);
        }
        let mut in_tails = [0_u64; Self::CAPACITY * Group::LANES / u64::BITS as usize];
        for first in (0..count).step_by(step) {
            let (uniforms, places) = (&self.uniforms[first..][..step], &self.places[first..][..step]);
            let vectors =
                each!(n < INTERLEAVED, V::load(&uniforms[n / per_group].0[n % per_group * V::WIDTH..]));
            let (normals, lanes) = quantile::centre(vectors);
            let mut in_tail = 0;
            for n in 0..INTERLEAVED {
                normals[n].store(&mut out[places[n / per_group]].0[n % per_group * V::WIDTH..]);
                in_tail |= u64::from(lanes[n]) << (n * V::WIDTH);
            }
            in_tails[first / per_word] |= in_tail << (first % per_word * Group::LANES);
        }
        self.queue_tails(&in_tails[..count.div_ceil(per_word)]);
        if self.tail_count >= ENOUGH_TAILS {
            self.write_tails::<V>(out);
        }
    }

    /// Queues the lanes whose bits are set.
    #[cfg_attr(optimised, inline(always))]
    fn queue_tails(&mut self, words: &[u64]) {
        // Which lanes they are is random, so a branch on each would be mispredicted. The first few of a word are always
        // written, and count only if they exist.
        const ALWAYS: usize = 3;
        let mut count = self.tail_count;
        for (word, mut bits) in words.iter().copied().enumerate() {
            loop {
                for _ in 0..ALWAYS {
                    let lane = word * u64::BITS as usize + (bits | 1 << 63).trailing_zeros() as usize;
                    let (group, lane) = (lane / Group::LANES % Self::CAPACITY, lane % Group::LANES);
                    self.tails[count] = self.uniforms[group].0[lane];
                    self.tail_places[count] = self.places[group] * Group::LANES + lane;
                    count += usize::from(bits != 0);
                    bits &= bits.wrapping_sub(1);
                }
                if bits == 0 {
                    break;
                }
            }
        }
        self.tail_count = count;
    }

    #[cfg_attr(optimised, inline(always))]
    fn write_tails<V: F64Vector>(&mut self, out: &mut [Group]) {
        let (count, step) = (std::mem::take(&mut self.tail_count), INTERLEAVED * V::WIDTH);
        // Stale numbers as padding could take the slow path for the far tail.
        self.tails[count..][..WIDEST_STEP].fill(0.05);
        for part in self.tails[..count.next_multiple_of(step)].chunks_exact_mut(step) {
            let normals = quantile::tail(each!(n < INTERLEAVED, V::load(&part[n * V::WIDTH..])));
            for (normal, to) in normals.into_iter().zip(part.chunks_exact_mut(V::WIDTH)) {
                normal.store(to);
            }
        }
        let out: &mut [f64] = bytemuck::cast_slice_mut(out);
        for (&place, &normal) in self.tail_places[..count].iter().zip(&self.tails) {
            out[place] = normal;
        }
    }
}
