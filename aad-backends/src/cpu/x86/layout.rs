//! Computes where a block's values and the constants lie in memory, in bytes.

use aad_core::ir::Word;
use aad_core::program::{Address, Place, Space};
use rustc_hash::FxHashMap;

use super::code::{Area, Location};
use crate::Group;
use crate::vector::isa::VectorType;

/// The most vectors that a block interleaves.
pub(super) const MAX_VECTORS: usize = 8;

/// The shape of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub vectors: VectorType,
    pub groups: usize,
}

impl Layout {
    pub fn vectors_per_group(self) -> usize {
        size_of::<Group>() / self.vectors.bytes()
    }

    pub fn vectors_per_block(self) -> usize {
        self.groups * self.vectors_per_group()
    }

    /// The size of one place of an area.
    pub fn place_bytes(self, area: Area) -> usize {
        match area {
            Area::Uniforms => size_of::<Word>(),
            Area::Draws(_) | Area::Sums => size_of::<Group>(),
            Area::Tape => self.groups * size_of::<Group>(),
            Area::Scratch | Area::Constants => 1,
        }
    }

    /// Where one vector of the block finds an address.
    pub fn locate(self, address: Address, vector: usize) -> Location {
        let (group, part) = (vector / self.vectors_per_group(), vector % self.vectors_per_group());
        let (area, vectors_in) = match address.space {
            Space::Uniform => (Area::Uniforms, 0),
            Space::Draw => (Area::Draws(group as u8), part),
            Space::Tape => (Area::Tape, vector),
            Space::Sum => (Area::Sums, part),
        };
        Location { area, place: address.place, offset: (vectors_in * self.vectors.bytes()) as u32 }
    }

    /// The size of one place of a space.
    pub fn space_bytes(self, space: Space) -> usize {
        self.place_bytes(self.locate(Address { space, place: Place::Fixed(0) }, 0).area)
    }
}

/// The constants of all templates, as whole vectors, so that any instruction can read them from memory.
#[derive(Default)]
pub(super) struct Constants {
    pub groups: Vec<Group>,
    known: FxHashMap<[Word; Group::LANES], Location>,
}

impl Constants {
    pub fn locate(&mut self, lanes: [Word; Group::LANES]) -> Location {
        *self.known.entry(lanes).or_insert_with(|| {
            self.groups.push(Group(lanes.map(f64::from_bits)));
            Location::at(Area::Constants, (self.groups.len() - 1) * size_of::<Group>())
        })
    }
}
