//! Where a run's draws come from.

use crate::Group;
use crate::isa::Isa;
use crate::random::{Draws, Generator};

/// Where a run's draws come from.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// The generator, with this seed.
    Seed(u64),
    /// The user.
    Supplied(&'a Draws),
}

impl Source<'_> {
    /// The first `slots` draws of one path, as an engine for this instruction set sees them.
    pub fn path(self, isa: Isa, path: u64, slots: usize) -> Vec<f64> {
        match self {
            Self::Seed(seed) => Generator::new(isa).path(seed, path, slots),
            Self::Supplied(draws) => {
                let lane = path as usize % Group::LANES;
                draws.groups_from(path)[..slots].iter().map(|group| group.0[lane]).collect()
            }
        }
    }
}

/// One thread's supply of draws, a block at a time.
pub(super) struct Feed {
    generator: Generator,
    slots: usize,
    lanes: usize,
    /// Empty until it is needed, which on supplied draws may be never.
    block: Vec<Group>,
}

impl Feed {
    pub fn new(isa: Isa, slots: usize, lanes: usize) -> Self {
        Self { generator: Generator::new(isa), slots, lanes, block: Vec::new() }
    }

    /// The draws of a block that has `paths` real paths from `first` on, and their stride. The other lanes
    /// repeat the last real one.
    pub fn block<'a>(&'a mut self, source: Source<'a>, first: u64, paths: usize) -> (&'a [Group], usize) {
        let (slots, groups) = (self.slots, paths.div_ceil(Group::LANES));
        if let Source::Supplied(draws) = source
            && (paths == self.lanes || first + paths as u64 == draws.paths() as u64)
        {
            return (draws.groups_from(first), draws.per_path());
        }
        self.block.resize(self.lanes / Group::LANES * slots, Group::default());
        let real = &mut self.block[..groups * slots];
        match source {
            Source::Seed(seed) => self.generator.fill(seed, first, slots, real),
            Source::Supplied(draws) => {
                let supplied =
                    draws.groups_from(first).chunks(draws.per_path()).flat_map(|group| &group[..slots]);
                real.iter_mut().zip(supplied).for_each(|(to, from)| *to = *from);
            }
        }
        if paths < self.lanes {
            crate::random::repeat_last_path(&mut self.block, slots, paths);
        }
        (&self.block, slots)
    }
}
