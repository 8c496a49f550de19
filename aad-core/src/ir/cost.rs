//! Rough costs, in vector instructions, for choices such as the size of a block.
//!
//! Those choices affect speed, and also the order in which sums are rounded.

use super::{Graph, Op, Prim};

/// What making one draw costs.
pub const DRAW_COST: usize = 28;

impl Prim {
    /// Roughly how many vector instructions take as long as this primitive.
    pub const fn cost(self) -> usize {
        match self {
            Self::Exp | Self::Ln | Self::Div | Self::Sqrt => 14,
            Self::Rem | Self::IntDiv | Self::IntRem => 40,
            _ if self.is_transcendental() => 40,
            _ => 1,
        }
    }
}

impl Op {
    /// Roughly what a node costs on a path. A leaf costs nothing, since a draw is made apart from the code that reads it.
    pub const fn cost(self) -> usize {
        match self {
            Self::Prim(prim) => prim.cost(),
            Self::Call(_) => 100,
            Self::Lookup(_) | Self::Scatter(_) => 8,
            Self::Output(_) | Self::Accumulate(_) | Self::Trap(_) => 1,
            _ => 0,
        }
    }
}

impl Graph {
    /// The mean cost of the segments that cost anything.
    pub fn mean_segment_cost(&self) -> usize {
        let costs = self.segments().map(|segment| segment.map(|id| self.op(id).cost()).sum::<usize>());
        let (total, count) = costs.fold((0, 0), |(total, count), cost| (total + cost, count + cost.min(1)));
        total / count.max(1)
    }
}
