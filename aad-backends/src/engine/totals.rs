//! What a set of paths adds up to, lane by lane.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::Group;

/// For each output, the sum of its values and then the sums that its reverse sweep adds to.
pub(super) struct Totals {
    sums: Vec<Group>,
    per_output: usize,
    seen: Vec<Seen>,
}

/// Which values an output has taken.
#[derive(Clone, Copy, PartialEq)]
enum Seen {
    None,
    Only(f64),
    Several,
}

impl Seen {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, seen) | (seen, Self::None) => seen,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

impl Totals {
    /// The totals of no paths.
    pub fn new(outputs: usize, adjoints: usize) -> Self {
        let per_output = 1 + adjoints;
        Self {
            sums: vec![Group::default(); outputs * per_output],
            per_output,
            seen: vec![Seen::None; outputs],
        }
    }

    pub fn clear(&mut self) {
        self.sums.fill(Group::default());
        self.seen.fill(Seen::None);
    }

    pub fn value(&self, output: usize) -> Group {
        self.sums[output * self.per_output]
    }

    pub fn adjoints(&self, output: usize) -> &[Group] {
        &self.sums[output * self.per_output..][1..self.per_output]
    }

    pub fn adjoints_mut(&mut self, output: usize) -> &mut [Group] {
        &mut self.sums[output * self.per_output..][1..self.per_output]
    }

    /// Adds an output's values on consecutive paths, the first of which is in lane 0.
    pub fn add_values(&mut self, output: usize, values: &[f64]) {
        let sum = &mut self.sums[output * self.per_output].0;
        let (groups, rest) = values.as_chunks::<{ Group::LANES }>();
        groups.iter().for_each(|group| add(sum, group));
        add(sum, rest);
        let seen = &mut self.seen[output];
        if *seen != Seen::Several {
            let same = values.iter().fold(true, |same, &value| same & (value == values[0]));
            *seen = seen.and(if same { Seen::Only(values[0]) } else { Seen::Several });
        }
    }

    /// Adds the other totals and leaves them cleared, in one pass over memory.
    pub fn take_from(&mut self, other: &mut Self) {
        let others: &mut [f64] = cast_slice_mut(&mut other.sums);
        for (sum, other) in cast_slice_mut::<_, f64>(&mut self.sums).iter_mut().zip(others) {
            *sum += std::mem::take(other);
        }
        for (seen, other) in self.seen.iter_mut().zip(&mut other.seen) {
            *seen = seen.and(std::mem::replace(other, Seen::None));
        }
    }

    pub fn has_nan(&self) -> bool {
        // With no early exit, the loop is vectorised.
        cast_slice::<_, f64>(&self.sums).iter().fold(false, |found, sum| found | sum.is_nan())
    }

    /// The first output whose values do not have a finite sum.
    pub fn first_not_finite(&self) -> Option<usize> {
        (0..self.seen.len()).find(|&output| !self.value(output).0.iter().all(|sum| sum.is_finite()))
    }

    /// The value that an output has on every path of all these totals, if there is just one.
    pub fn only_value(all: &[Self], output: usize) -> Option<f64> {
        match all.iter().fold(Seen::None, |seen, totals| seen.and(totals.seen[output])) {
            Seen::Only(value) => Some(value),
            Seen::None | Seen::Several => None,
        }
    }
}

#[inline]
fn add(sums: &mut [f64; Group::LANES], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
