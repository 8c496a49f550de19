//! Where a run's draws come from.

use std::ops::Range;

use crate::random::{Draws, Generator, Sobol, Stream};
use crate::vector::isa::Isa;
use crate::{Group, Normals};

/// Where a run's draws come from.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// The generator, with this seed.
    Seed(u64),
    /// The generator with this seed, each of whose paths is followed by its negation.
    Antithetic(u64),
    /// Scrambled Sobol points.
    Sobol(&'a Sobol),
    /// Draws that the user supplied.
    Supplied(&'a Draws),
}

impl<'a> Source<'a> {
    fn stream(self, seed: u64, first_path: u64) -> Stream {
        Stream { seed, is_antithetic: matches!(self, Self::Antithetic(_)), first_path }
    }

    /// The normals of a block with these real paths, if a program can have each one made when it needs it.
    pub(super) fn on_demand(self, paths: &Range<u64>) -> Option<Normals<'a>> {
        let (Self::Seed(seed) | Self::Antithetic(seed)) = self else { return None };
        Some(Normals::Generated {
            stream: self.stream(seed, paths.start),
            paths: (paths.end - paths.start) as usize,
        })
    }

    /// The supplied draws, if a block of `lanes` with these real paths can read them where they lie.
    pub(super) fn in_place(self, paths: &Range<u64>, lanes: usize) -> Option<&'a Draws> {
        let Self::Supplied(draws) = self else { return None };
        (paths.end - paths.start == lanes as u64 || paths.end == draws.paths() as u64).then_some(draws)
    }

    /// The first `slots` draws of one path, as an engine for this instruction set sees them.
    pub fn path(self, isa: Isa, path: u64, slots: usize) -> Vec<f64> {
        let lane = path % Group::LANES as u64;
        let mut groups = vec![Group::default(); slots];
        self.fill(&mut Generator::new(isa), path - lane, slots, &mut groups);
        groups.iter().map(|group| group.0[lane as usize]).collect()
    }

    /// Writes whole groups of paths from `first` on, each with a row for every slot.
    pub(crate) fn fill(self, generator: &mut Generator, first: u64, slots: usize, out: &mut [Group]) {
        match self {
            Self::Seed(seed) | Self::Antithetic(seed) => {
                generator.fill_stream(self.stream(seed, first), slots, out)
            }
            Self::Sobol(sobol) => {
                assert_eq!(sobol.slots(), slots, "the points were made for this payoff");
                generator.fill_sobol(sobol, first, out);
            }
            Self::Supplied(draws) => {
                let groups = draws.groups_from(first).chunks(draws.per_path());
                out.iter_mut()
                    .zip(groups.flat_map(|group| &group[..slots]))
                    .for_each(|(to, from)| *to = *from);
            }
        }
    }
}

/// One thread's supply of draws that are all made ahead of a block, as those that programs share are.
pub(super) struct Feed {
    isa: Isa,
    generator: Option<Generator>,
    slots: usize,
    /// The memory for one block. It is empty until it is needed, which on supplied draws may be never.
    block: Vec<Group>,
}

impl Feed {
    pub fn new(isa: Isa, slots: usize) -> Self {
        Self { isa, generator: None, slots, block: Vec::new() }
    }

    /// The draws of a block of `lanes` with these real paths, and their stride. Any other lanes repeat the last path.
    pub fn block<'a>(
        &'a mut self,
        source: Source<'a>,
        paths: &Range<u64>,
        lanes: usize,
    ) -> (&'a [Group], usize) {
        if let Some(draws) = source.in_place(paths, lanes) {
            return (draws.groups_from(paths.start), draws.per_path());
        }
        let slots = self.slots;
        let count = (paths.end - paths.start) as usize;
        self.block.resize(lanes / Group::LANES * slots, Group::default());
        let filled = &mut self.block[..count.div_ceil(Group::LANES) * slots];
        source.fill(
            self.generator.get_or_insert_with(|| Generator::new(self.isa)),
            paths.start,
            slots,
            filled,
        );
        if count < lanes {
            crate::random::repeat_last_path(&mut self.block, slots, 0..slots, count);
        }
        (&self.block, slots)
    }
}
