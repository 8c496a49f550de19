//! Chooses which inputs are bumped together, and by how much each of them moves.

use super::Subject;

/// Up to this many inputs are bumped one by one. More are dealt into about this many groups.
const GROUPS: usize = 32;

/// The derivative that one line of the table checks.
#[derive(Clone)]
pub(super) struct Group {
    /// The inputs that move together, in order.
    pub inputs: Vec<usize>,
    /// For a second derivative, the other input.
    pub row: Option<usize>,
}

impl Group {
    /// Groups that hold every Greek, and then every second derivative, once.
    pub fn all(subject: &Subject) -> Vec<Self> {
        let mut groups = Vec::new();
        for row in std::iter::once(None).chain(subject.rows().into_iter().map(Some)) {
            let is_reported =
                |&input: &usize| row.is_none_or(|row| subject.outputs[0].seconds.contains_key(&[row, input]));
            let inputs: Vec<usize> = (0..subject.inputs.len()).filter(is_reported).collect();
            // A spot should have a line of its own, and not be lost among the first points of a surface.
            let field = |input: usize| subject.names[input].split('[').next();
            let mut fields: Vec<&[usize]> = inputs.chunk_by(|&a, &b| field(a) == field(b)).collect();
            if fields.len() > GROUPS {
                fields = vec![&inputs];
            }
            let chunks = fields.into_iter().flat_map(|field| field.chunks(inputs.len().div_ceil(GROUPS)));
            groups.extend(chunks.map(|chunk| Self { inputs: chunk.to_vec(), row }));
        }
        groups
    }

    pub fn is_single(&self) -> bool {
        self.inputs.len() == 1
    }

    pub fn halves(&self) -> [Self; 2] {
        let (low, high) = self.inputs.split_at(self.inputs.len() / 2);
        [low, high].map(|half| Self { inputs: half.to_vec(), row: self.row })
    }

    /// Each input, with how far a bump of size 1 moves it.
    pub fn direction(&self, subject: &Subject) -> Vec<(usize, f64)> {
        let weight = |input| if self.is_single() { 1.0 } else { uneven_weight(input) };
        self.inputs.iter().map(|&input| (input, weight(input) * subject.scale(input))).collect()
    }

    /// The name of the line, in the style of a `Risk`'s table.
    pub fn name(&self, names: &[String]) -> String {
        let inputs = match self.inputs[..] {
            [first, .., last] => format!("{} to {}", names[first], names[last]),
            _ => names[self.inputs[0]].clone(),
        };
        match self.row {
            None => format!("d/d {inputs}"),
            Some(row) => format!("d2/d {} d {inputs}", names[row]),
        }
    }
}

/// A weight of either sign, between 1/2 and 1 in size.
///
/// With equal weights, a Greek that is booked to its neighbour would not show. With weights in any regular pattern,
/// nor would errors such as 1, -2, 1. So these come from a hash, which is the last step of SplitMix64.
fn uneven_weight(input: usize) -> f64 {
    let mut bits = (input as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^= bits >> 31;
    let size = 0.5 + 0.5 * (bits >> 32) as f64 / 2_f64.powi(32);
    if bits & 1 == 0 { size } else { -size }
}
