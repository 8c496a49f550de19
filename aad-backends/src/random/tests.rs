use std::collections::HashSet;
use std::f64::consts::FRAC_1_SQRT_2;

use aad_core::ir::special::{erf, inv_norm_cdf, norm_cdf, norm_pdf};

use super::philox::RoundKeys;
use super::{Generator, quantile};
use crate::Group;
use crate::vector::isa::Isa;
use crate::vector::{Portable, Vector};

fn first_lane(lanes: Portable) -> f64 {
    f64::from_bits(lanes.words()[0])
}

fn philox(counter: [u64; 4], seed: u64) -> [u64; 2] {
    RoundKeys::new(seed).encrypt([counter.map(Portable::splat)]).map(|[word]| first_lane(word).to_bits())
}

/// The documented algorithm, one draw at a time, with std's `ln`.
fn reference_normal(seed: u64, path: u64, slot: usize) -> f64 {
    let word = philox([path & 0xFFFF_FFFF, slot as u64 / 2, 0, path >> 32], seed)[slot % 2];
    inv_norm_cdf(((word % (1 << 52)) as f64 + 0.5) / (1_u64 << 52) as f64)
}

fn filled(isa: Isa, seed: u64, first_path: u64, groups: usize, slots: usize) -> Vec<Group> {
    let mut out = vec![Group::default(); groups * slots];
    Generator::new(isa).fill(seed, first_path, slots, &mut out);
    out
}

#[test]
fn philox_gives_the_known_answers() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/sequences.json");
    let known: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let cases = known["philox4x32_10"].as_array().unwrap();
    assert_eq!(cases.len(), 3);
    for case in cases {
        let word = |field: &str, k: usize| case[field][k].as_u64().unwrap();
        let got = philox(std::array::from_fn(|k| word("counter", k)), word("key", 1) << 32 | word("key", 0));
        assert_eq!(got, [0, 2].map(|k| word("output", k) << 32 | word("output", k + 1)));
    }
}

#[test]
fn every_instruction_set_matches_the_scalar_reference() {
    // The second range crosses into the high half of the path number.
    for (seed, first_path) in [(0, 0), (u64::MAX - 5, (1 << 32) - 16)] {
        for (groups, slots) in [(1, 1), (3, 2), (4, 65), (8, 131)] {
            for isa in Isa::available() {
                for (index, group) in filled(isa, seed, first_path, groups, slots).iter().enumerate() {
                    for (lane, &got) in group.0.iter().enumerate() {
                        let path = first_path + (index / slots * Group::LANES + lane) as u64;
                        let want = reference_normal(seed, path, index % slots);
                        // Each side is good to 1e-15.
                        assert!((got / want - 1.0).abs() < 2e-15, "{isa:?}, path {path}: {got} != {want}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_path_is_the_same_whatever_is_made_with_it() {
    for isa in Isa::available() {
        let together = filled(isa, 7, 64, 4, 70);
        for k in 0..32 {
            let want: Vec<f64> = (0..33).map(|slot| together[k / 8 * 70 + slot].0[k % 8]).collect();
            let alone: Vec<f64> = filled(isa, 7, 64 + k as u64, 1, 33).iter().map(|row| row.0[0]).collect();
            assert_eq!(alone, want, "{isa:?}, path {k}");
        }
    }
}

#[test]
fn instruction_sets_with_fma_give_the_same_bits() {
    // A stored digest compares CPUs that never share a process, and shows if a change moves users' results.
    for isa in Isa::available().filter(|&isa| isa != Isa::Portable || cfg!(target_arch = "aarch64")) {
        let draws = filled(isa, 3, 0, 32, 200).into_iter().flat_map(|group| group.0);
        let digest = draws.fold(0_u64, |digest, draw| digest.wrapping_mul(31).wrapping_add(draw.to_bits()));
        assert_eq!(digest, 9_013_520_302_744_670_133, "{isa:?}");
    }
}

#[test]
fn the_extreme_bits_give_finite_mirror_images() {
    let normal = |bits| first_lane(quantile::tail([quantile::uniform(Portable::splat(bits))])[0]);
    // The quantile of 2^-53, from mpmath.
    assert!((normal(0) / -8.209_536_151_601_387 - 1.0).abs() < 1e-15);
    assert_eq!(normal(u64::MAX), -normal(0));
}

#[test]
fn the_tail_inverts_the_distribution_function() {
    for step in 0..4_000 {
        let bits = (0.075 * 2_f64.powf(52.0 - 0.012 * f64::from(step))) as u64;
        let uniform = quantile::uniform(Portable::splat(bits));
        let z = first_lane(quantile::tail([uniform])[0]);
        // One Newton step says how far z is from the true quantile.
        let error = (norm_cdf(z) - first_lane(uniform)) / norm_pdf(z);
        assert!((error / z).abs() < 1e-15, "{z} is off by {error}");
    }
}

#[test]
fn the_centre_inverts_the_distribution_function() {
    for isa in Isa::available() {
        for (path, z) in (0..).zip(filled(isa, 9, 0, 1 << 14, 1).iter().flat_map(|group| group.0)) {
            let offset = first_lane(quantile::uniform(Portable::splat(philox([path, 0, 0, 0], 9)[0]))) - 0.5;
            // `erf` keeps its relative accuracy near 0, and `norm_cdf` in the lower tail.
            let excess = match offset.abs() {
                ..0.25 => 0.5 * erf(z.abs() * FRAC_1_SQRT_2) - offset.abs(),
                _ => (0.5 - offset.abs()) - norm_cdf(-z.abs()),
            };
            assert!((excess / norm_pdf(z) / z).abs() < 1e-15, "{isa:?}: {z} for the offset {offset}");
            assert_eq!(z.signum(), offset.signum());
        }
    }
}

#[test]
fn neighbouring_seeds_share_no_path_at_any_shift() {
    let draws = [1, 2].map(|seed| filled(Isa::best(), seed, 0, 1_250, 1));
    let distinct: HashSet<u64> = draws.iter().flatten().flat_map(|group| group.0).map(f64::to_bits).collect();
    assert_eq!(distinct.len(), 20_000);
}
