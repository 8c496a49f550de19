//! Sobol points under 16 independent scramblings, as normals through a Brownian bridge.
//!
//! Path `k` of chunk `c` is point `32 (c / 2) + k / 8` of scrambling `8 (c mod 2) + k mod 8`, in Gray-code
//! order. So a vector holds one point under eight scramblings, and each batch holds one scrambling.
//!
//! A scrambling is Matoušek's: a random lower-triangular matrix on the digits, and then a random digital
//! shift. It is linear, so it is applied once to the direction numbers and costs nothing on a path.

use std::array::from_fn;
use std::fmt;

use aad_core::{Error, ErrorKind};
use bytemuck::{cast_slice, cast_slice_mut};

use super::batch::Batch;
use super::bridge::BrownianBridge;
use super::generator::Task;
use super::joe_kuo::{self, BITS, DIMENSIONS};
use super::philox::RoundKeys;
use super::quantile;
use crate::Group;
use crate::group::MAX_LANES;
use crate::vector::{F64Vector, Portable};

const SCRAMBLINGS: usize = 16;
/// How many binary digits a scrambled point has.
const DIGITS: usize = 52;
/// The most paths that the sequence has points for.
const MAX_PATHS: u64 = (SCRAMBLINGS as u64) << BITS;

/// One word under each scrambling.
type ScrambledWords = [u64; SCRAMBLINGS];

/// The scrambled direction numbers for the paths of one run.
pub struct Sobol {
    table: Vec<Group>,
    slots: usize,
    bridge: BrownianBridge,
}

impl Sobol {
    /// Points for paths `0..paths`, which have `slots` draws each, taken `factors` at a step.
    ///
    /// # Errors
    /// The draws make no whole number of steps, or the sequence has too few dimensions or points.
    pub fn new(seed: u64, slots: usize, factors: usize, paths: u64) -> Result<Self, Error> {
        check(slots, factors, paths)?;
        let keys = RoundKeys::new(seed);
        Ok(Self::from_levels(slots, factors, paths, |dimension, m| scramble(&keys, dimension, m)))
    }

    /// Builds the table. `levels` turns a dimension and its odd numbers `m[k]` into its entries on each level.
    fn from_levels(
        slots: usize,
        factors: usize,
        paths: u64,
        levels: impl Fn(usize, &[u64]) -> Vec<ScrambledWords>,
    ) -> Self {
        let points = paths.div_ceil(2 * MAX_LANES as u64) * (MAX_LANES / Group::LANES) as u64;
        let bits = points.next_power_of_two().ilog2() as usize;
        let bridge = BrownianBridge::new(slots / factors, factors);
        let mut table = vec![Group::default(); (1 + bits) * 2 * slots];
        for (dimension, (slot, m)) in bridge.slots_by_rank().zip(joe_kuo::dimensions()).enumerate() {
            for (level, words) in levels(dimension, &m[..bits]).iter().enumerate() {
                for (half, words) in words.chunks_exact(Group::LANES).enumerate() {
                    table[(level * 2 + half) * slots + slot].0.copy_from_slice(cast_slice(words));
                }
            }
        }
        Self { table, slots, bridge }
    }

    /// Words laid out as `[level][scrambling / 8][slot][scrambling % 8]`. A point is the exclusive or of
    /// level 0 and of level `1 + b` for each bit `b` of its Gray code.
    pub fn table(&self) -> &[u64] {
        cast_slice(&self.table)
    }

    /// How many levels the table has.
    pub fn levels(&self) -> usize {
        self.table.len() / (2 * self.slots)
    }

    /// The bridge that turns a point's normals into a path's draws.
    pub fn bridge(&self) -> &BrownianBridge {
        &self.bridge
    }

    /// How many draws a path has.
    pub fn slots(&self) -> usize {
        self.slots
    }

    #[cfg_attr(optimised, inline(always))]
    fn row(&self, level: usize, half: usize) -> &[u64] {
        cast_slice(&self.table[(level * 2 + half) * self.slots..][..self.slots])
    }

    /// Writes the digits of whole groups of paths, which lie in one chunk.
    #[cfg_attr(optimised, inline(always))]
    fn write_points(&self, first_path: u64, out: &mut [u64]) {
        let (chunk, in_chunk) = (first_path / MAX_LANES as u64, first_path % MAX_LANES as u64);
        let first = (chunk / 2 * MAX_LANES as u64 + in_chunk) / Group::LANES as u64;
        let half = (chunk % 2) as usize;
        let (mut previous, rest) = out.split_at_mut(self.slots * Group::LANES);
        previous.copy_from_slice(self.row(0, half));
        let mut gray = first ^ first >> 1;
        while gray != 0 {
            for (word, step) in previous.iter_mut().zip(self.row(1 + gray.trailing_zeros() as usize, half)) {
                *word ^= step;
            }
            gray &= gray - 1;
        }
        for (point, words) in (first + 1..).zip(rest.chunks_exact_mut(self.slots * Group::LANES)) {
            let steps = self.row(1 + point.trailing_zeros() as usize, half);
            for ((word, before), step) in words.iter_mut().zip(&*previous).zip(steps) {
                *word = before ^ step;
            }
            previous = words;
        }
    }
}

impl fmt::Debug for Sobol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sobol").field("slots", &self.slots).field("factors", &self.bridge.factors()).finish()
    }
}

fn check(slots: usize, factors: usize, paths: u64) -> Result<(), Error> {
    let refuse = |cause: String, fix: &str| Err(Error::new(ErrorKind::InvalidRun, cause).help(fix));
    if factors == 0 || slots == 0 || !slots.is_multiple_of(factors) {
        let cause = format!("the payoff's {slots} draws do not divide into steps of {factors} factors");
        return refuse(
            cause,
            "pass the number of draws that each time step takes, or use `.sobol()` for one",
        );
    }
    if slots > DIMENSIONS {
        let cause = format!("the payoff takes {slots} draws, and Sobol points have at most {DIMENSIONS}");
        return refuse(cause, "take fewer steps, or leave `.sobol()` out");
    }
    if paths > MAX_PATHS {
        let cause = format!("the run has {paths} paths, and the Sobol sequence ends after {MAX_PATHS}");
        return refuse(cause, "ask for fewer paths, or leave `.sobol()` out");
    }
    Ok(())
}

/// Returns one dimension's digital shifts, and then its scrambled direction numbers.
fn scramble(keys: &RoundKeys, dimension: usize, m: &[u64]) -> Vec<ScrambledWords> {
    let pairs = (0..=m.len() / 2).flat_map(|pair| random_words(keys, dimension, pair));
    let mut random: Vec<ScrambledWords> = pairs.collect();
    let shift = random[0].map(|word| word % (1 << DIGITS));
    // Column `r` of the matrix keeps digit `r` and flips the later ones at random.
    for (digit, column) in (0..DIGITS).rev().map(|place| 1 << place).zip(&mut random[1..]) {
        *column = column.map(|word| digit | word & (digit - 1));
    }
    let direction = move |(k, &m): (usize, &u64)| {
        let columns = (0..=k).filter(|r| m >> (k - r) & 1 == 1).map(|r| &random[1 + r]);
        columns.fold([0; SCRAMBLINGS], |sum: ScrambledWords, column| from_fn(|s| sum[s] ^ column[s]))
    };
    std::iter::once(shift).chain(m.iter().enumerate().map(direction)).collect()
}

/// Two random words for each scrambling. Their Philox counter's third word is 1, which no path's draws use.
fn random_words(keys: &RoundKeys, dimension: usize, pair: usize) -> [ScrambledWords; 2] {
    let words: [[Portable; 2]; SCRAMBLINGS / 2] = from_fn(|n| {
        let [dimension, pair, scrambling] = [dimension, pair, 2 * n].map(|word| word as u64);
        let counter = [[dimension; 2], [pair; 2], [1; 2], [scrambling, scrambling + 1]].map(Portable::new);
        keys.encrypt([counter]).map(|[vector]| vector)
    });
    from_fn(|k| from_fn(|s| words[s / 2][k].words()[s % 2]))
}

/// One call of [`Generator::fill_sobol`](super::Generator::fill_sobol).
pub(super) struct QuasiRandom<'a> {
    pub sobol: &'a Sobol,
    pub first_path: u64,
}

impl Task for QuasiRandom<'_> {
    #[cfg_attr(optimised, inline(always))]
    fn run<V: F64Vector, const N: usize>(self, batch: &mut Batch, out: &mut [Group]) {
        self.sobol.write_points(self.first_path, cast_slice_mut(out));
        let mut count = 0;
        for place in 0..out.len() {
            if count == Batch::CAPACITY {
                batch.write_centres::<V>(std::mem::take(&mut count), out);
            }
            let to = batch.push(&mut count, place);
            for lane in (0..Group::LANES).step_by(V::WIDTH) {
                quantile::uniform(V::load(&out[place].0[lane..])).store(&mut to.0[lane..]);
            }
        }
        batch.finish::<V>(count, out);
        for group in out.chunks_exact_mut(self.sobol.slots) {
            self.sobol.bridge.apply::<V>(group);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Generator;
    use crate::vector::isa::Isa;

    /// The digits of each slot of a point under each scrambling, made along with the group before it.
    fn point(sobol: &Sobol, index: u64) -> Vec<ScrambledWords> {
        let halves = [0, 1].map(|half| {
            let groups = 1 + index as usize % 2;
            let mut words = vec![0; groups * sobol.slots * Group::LANES];
            sobol.write_points(index / 32 * 512 + half * 256 + index % 32 / 2 * 16, &mut words);
            words.split_off((groups - 1) * sobol.slots * Group::LANES)
        });
        (0..sobol.slots).map(|slot| from_fn(|s| halves[s / 8][slot * 8 + s % 8])).collect()
    }

    #[test]
    fn unscrambled_points_are_the_known_ones() {
        let plain = |_, m: &[u64]| {
            let directions = m.iter().enumerate().map(|(k, m)| m << (DIGITS - 1 - k));
            std::iter::once(0).chain(directions).map(|word| [word; SCRAMBLINGS]).collect()
        };
        // With one step, each slot is the dimension of its own number.
        let sobol = Sobol::from_levels(DIMENSIONS, DIMENSIONS, 16 * 1_024, plain);
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/sequences.json");
        let known: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        let cases = known["sobol"].as_array().unwrap();
        assert_eq!(cases.len(), 25);
        for case in cases {
            let [index, dimension] = ["index", "dimension"].map(|field| case[field].as_u64().unwrap());
            let want = (case["value"].as_f64().unwrap() * (1_u64 << DIGITS) as f64) as u64;
            assert_eq!(point(&sobol, index)[dimension as usize], [want; SCRAMBLINGS], "{case}");
        }
    }

    #[test]
    fn each_scrambling_is_a_net_of_its_own() {
        let sobol = Sobol::new(5, 40, 40, 16 * 256).unwrap();
        let points: Vec<_> = (0..256).map(|index| point(&sobol, index)).collect();
        let count = |cell: &dyn Fn(&Vec<ScrambledWords>) -> u64| {
            points.iter().map(cell).collect::<std::collections::HashSet<u64>>().len()
        };
        for s in 0..SCRAMBLINGS {
            (0..40).for_each(|slot| assert_eq!(count(&|point| point[slot][s] >> (DIGITS - 8)), 256));
            assert_eq!(count(&|point| point[0][s] >> (DIGITS - 4) << 4 | point[1][s] >> (DIGITS - 4)), 256);
            assert!(!points[0][0][..s].contains(&points[0][0][s]));
        }
    }

    #[test]
    fn the_bridge_is_orthogonal_and_puts_the_whole_sum_first() {
        for (steps, factors) in [(1, 3), (2, 1), (7, 2), (12, 1)] {
            let (bridge, slots) = (BrownianBridge::new(steps, factors), steps * factors);
            let image = |slot: usize| {
                let mut groups: Vec<Group> = (0..slots).map(|k| Group([f64::from(k == slot); 8])).collect();
                bridge.apply::<Portable>(&mut groups);
                groups.iter().map(|group| group.0[7]).collect::<Vec<f64>>()
            };
            let images: Vec<Vec<f64>> = bridge.slots_by_rank().map(image).collect();
            assert_eq!(images.len(), slots);
            for (i, a) in images.iter().enumerate() {
                for (j, b) in images.iter().enumerate() {
                    let product: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
                    assert!((product - f64::from(i == j)).abs() < 1e-14, "{steps} x {factors}: {i}, {j}");
                }
                let sum: f64 = a.iter().skip(i % factors).step_by(factors).sum();
                assert!((sum - f64::from(i < factors) * (steps as f64).sqrt()).abs() < 1e-14);
            }
        }
    }

    #[test]
    fn a_path_is_the_same_in_any_block_and_on_any_instruction_set() {
        let sobol = Sobol::new(1, 37, 1, MAX_PATHS).unwrap();
        let filled = |isa, first, groups: usize| {
            let mut out = vec![Group::default(); groups * 37];
            Generator::new(isa).fill_sobol(&sobol, first, &mut out);
            out
        };
        for first in [0, 768, MAX_PATHS - 256] {
            let portable = filled(Isa::Portable, first, 32);
            for isa in Isa::available() {
                let chunk = filled(isa, first, 32);
                assert_eq!(filled(isa, first + 40, 3), chunk[5 * 37..8 * 37], "{isa:?}");
                let pairs = cast_slice::<_, f64>(&chunk).iter().zip(cast_slice::<_, f64>(&portable));
                pairs.for_each(|(a, b)| assert!((a - b).abs() < 1e-13, "{isa:?}: {a} != {b}"));
            }
        }
    }
}
