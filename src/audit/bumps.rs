//! Finite differences of the value along one group's direction, batch by batch.
//!
//! Invariant: a bumped market is run once, however many sizes, sides and outputs use it.

use std::collections::HashMap;

use super::groups::Group;
use super::{Batches, Subject, Values};
use crate::{Error, ErrorKind};

/// Which side of the market a difference is taken on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    Both,
    Above,
    Below,
}

/// The side for a group's inputs, and then the side for its row, which a first derivative ignores.
pub(super) type Sides = [Side; 2];

pub(super) const CENTRAL: Sides = [Side::Both; 2];

/// How far a market is moved along a group's direction, and then along its row.
type Offset = [f64; 2];

/// The values at markets near the audited one.
pub(super) struct Bumps<'a> {
    subject: &'a Subject,
    values: &'a Values<'a>,
    direction: Vec<(usize, f64)>,
    row: Option<usize>,
    /// Each output's batches by the bits of an offset, or `None` where the payoff fails.
    known: HashMap<[u64; 2], Option<Vec<Batches>>>,
    /// What the payoff said at the first bumped market at which it failed.
    pub refusal: Option<Error>,
}

/// One finite difference.
pub(super) struct Difference {
    pub batches: Batches,
    /// What it multiplies an error in the values by, at most.
    pub gain: f64,
    /// The largest of the values that it was taken from.
    pub largest_value: f64,
}

impl Side {
    /// The steps of a first difference of this size, each with its weight.
    fn stencil(self, size: f64) -> Vec<(f64, f64)> {
        let (high, low) = match self {
            Self::Both => (size, -size),
            Self::Above => (size, 0.0),
            Self::Below => (0.0, -size),
        };
        vec![(high, 1.0 / (high - low)), (low, -1.0 / (high - low))]
    }
}

impl<'a> Bumps<'a> {
    pub fn new(subject: &'a Subject, values: &'a Values<'a>, group: &Group) -> Self {
        let direction = group.direction(subject);
        Self { subject, values, direction, row: group.row, known: HashMap::new(), refusal: None }
    }

    /// The sides on which a difference can be taken, with the most accurate first.
    pub fn choices(&self) -> Vec<Sides> {
        let sides = [Side::Both, Side::Above, Side::Below];
        let of_row = if self.row.is_some() { &sides[..] } else { &sides[..1] };
        of_row.iter().flat_map(|&of_row| sides.map(|side| [side, of_row])).collect()
    }

    /// An output's difference of this size, or `None` if the payoff fails at one of the markets that it needs.
    pub fn difference(
        &mut self,
        output: usize,
        sides: Sides,
        size: f64,
    ) -> Result<Option<Difference>, Error> {
        let across = if self.row.is_some() { sides[1].stencil(size) } else { vec![(0.0, 1.0)] };
        let batches = vec![0.0; self.subject.outputs[output].batches.len()];
        let mut difference = Difference { batches, gain: 0.0, largest_value: 0.0 };
        for (step, weight) in sides[0].stencil(size) {
            for &(row_step, row_weight) in &across {
                let Some(values) = self.at([step, row_step])? else { return Ok(None) };
                for (sum, value) in difference.batches.iter_mut().zip(&values[output]) {
                    *sum += weight * row_weight * value;
                    difference.largest_value = difference.largest_value.max(value.abs());
                }
                difference.gain += (weight * row_weight).abs();
            }
        }
        Ok(Some(difference))
    }

    fn at(&mut self, offset: Offset) -> Result<Option<&Vec<Batches>>, Error> {
        let key = offset.map(f64::to_bits);
        if !self.known.contains_key(&key) {
            let values = match (self.values)(&self.market_at(offset)) {
                Ok(values) => Some(values),
                Err(error) if is_outside_domain(&error) => {
                    self.refusal.get_or_insert(error);
                    None
                }
                Err(error) => return Err(error),
            };
            self.known.insert(key, values);
        }
        Ok(self.known[&key].as_ref())
    }

    fn market_at(&self, [step, row_step]: Offset) -> Vec<f64> {
        let mut inputs = self.subject.inputs.clone();
        for &(input, distance) in &self.direction {
            inputs[input] += step * distance;
        }
        if let Some(row) = self.row {
            inputs[row] += row_step * self.subject.scale(row);
        }
        inputs
    }
}

/// Whether the market is at fault. Any other error, such as a lost device, ends the audit.
fn is_outside_domain(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Panic | ErrorKind::NotFinite | ErrorKind::InvalidInput)
}
