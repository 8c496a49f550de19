//! Derivatives by bumping, to which Greeks are held.

use aad::Inputs;

/// The central difference of `value` in each input.
pub fn bumped<M: Inputs + Clone>(market: &M, bump: f64, value: impl Fn(&M) -> f64) -> Vec<f64> {
    let at = |input: usize, bump: f64| {
        let (mut moved, mut inputs) = (market.clone(), market.to_vec());
        inputs[input] += bump;
        moved.set_from(&inputs).unwrap();
        value(&moved)
    };
    (0..market.to_vec().len()).map(|input| (at(input, bump) - at(input, -bump)) / (2.0 * bump)).collect()
}

/// Each number must be within `tolerance` of the expected one, relative to the largest.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let largest = expected.iter().fold(0.0, |largest, number| number.abs().max(largest));
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * largest);
    assert!(found.len() == expected.len() && is_close, "{found:?}, not {expected:?}");
}
