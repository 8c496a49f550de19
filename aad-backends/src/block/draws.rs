//! Gives a block's program its draws, when its stages ask for them.

use aad_core::ir::{Prim, Scalar};
use aad_core::math::OneLane;
use aad_core::precision::Precision;
use aad_core::program::{Draw, Program};

use crate::Group;
use crate::random::{Generator, Stream, repeat_last_path};
use crate::vector::BASELINE_HAS_FMA;
use crate::vector::isa::{Isa, VectorType};

/// The standard normals of a block's paths.
#[derive(Clone, Copy)]
pub enum Normals<'a> {
    /// They exist already.
    Ready {
        /// Slot `s` of the block's group `g` is `groups[g * stride + s]`.
        groups: &'a [Group],
        /// The distance between the groups of one slot, which is at least the program's number of draws.
        stride: usize,
        /// The same draws in `f32`, if they exist, with sixteen paths to a group and the same stride.
        rounded: Option<&'a [Group]>,
    },
    /// Each is generated if the program comes to need it.
    Generated {
        /// The generator at the block's first path.
        stream: Stream,
        /// How many of the block's paths are real, which is at least 1. Its other lanes repeat the last one.
        paths: usize,
    },
}

impl<'a> Normals<'a> {
    /// Normals that exist in `f64`.
    pub fn ready(groups: &'a [Group], stride: usize) -> Self {
        Self::Ready { groups, stride, rounded: None }
    }

    /// The normals from one of the block's groups on.
    pub(super) fn starting_at(self, group: usize) -> Self {
        match self {
            Self::Ready { groups, stride, .. } => Self::ready(&groups[group * stride..], stride),
            Self::Generated { stream, paths } => {
                // A group that is all padding repeats the last real one.
                let skipped = group.min((paths - 1) / Group::LANES) * Group::LANES;
                let first_path = stream.first_path + skipped as u64;
                Self::Generated { stream: Stream { first_path, ..stream }, paths: paths - skipped }
            }
        }
    }

    /// The groups and their stride, if a program can read them where they lie.
    pub(super) fn in_place(self, program: &Program, vectors: VectorType) -> Option<(&'a [Group], usize)> {
        match self {
            Self::Ready { groups, stride, rounded } if program.reads_draws_in_place => {
                Some((if vectors.is_f32() { rounded? } else { groups }, stride))
            }
            _ => None,
        }
    }
}

/// The draws that have been made for a block. It takes memory only once it is used.
#[derive(Default)]
pub(super) struct DrawBuffer {
    /// Place `p` of group `g` is `groups[g * places + p]`.
    pub groups: Vec<Group>,
    /// For a program in `f32`, its draws before they are rounded.
    unrounded: Vec<Group>,
    generator: Option<Generator>,
    /// Room for the draws of a stage that are needed.
    needed: Vec<Draw>,
}

impl DrawBuffer {
    /// Makes room for a block of this many groups, each with this many places.
    pub fn reserve(&mut self, groups: usize, places: usize, precision: Precision) {
        self.groups.resize(groups * places, Group::default());
        if precision == Precision::F32 {
            self.unrounded.resize(2 * groups * places, Group::default());
        }
    }

    /// Makes some draws for every lane of the block. `holds` says which of the program's conditions hold.
    pub fn make(
        &mut self,
        normals: Normals<'_>,
        draws: &[Draw],
        holds: &[bool],
        places: usize,
        vectors: VectorType,
    ) {
        if holds.is_empty() {
            return self.make_all(normals, draws, places, vectors);
        }
        let mut needed = std::mem::take(&mut self.needed);
        needed.clear();
        needed.extend(
            draws.iter().filter(|draw| draw.unless.is_none_or(|condition| !holds[condition as usize])),
        );
        self.make_all(normals, &needed, places, vectors);
        self.needed = needed;
    }

    fn make_all(&mut self, normals: Normals<'_>, draws: &[Draw], places: usize, vectors: VectorType) {
        if draws.is_empty() {
            return;
        }
        let out = if vectors.is_f32() { &mut self.unrounded } else { &mut self.groups };
        match normals {
            Normals::Ready { groups, stride, .. } => {
                for (group, to) in out.chunks_exact_mut(places).enumerate() {
                    copy(&groups[group * stride..], draws, to, vectors.isa);
                }
            }
            Normals::Generated { stream, paths } => {
                let generator = self.generator.get_or_insert_with(|| Generator::new(vectors.isa));
                let lanes = out.len() / places * Group::LANES;
                let paths = paths.min(lanes);
                generator.make(stream, draws, places, &mut out[..paths.div_ceil(Group::LANES) * places]);
                if paths < lanes {
                    repeat_last_path(out, places, draws.iter().map(|draw| draw.place as usize), paths);
                }
            }
        }
        if vectors.is_f32() {
            vectors.isa.vectorised(
                #[inline(always)]
                || self.round(draws, places),
            );
        }
    }

    #[inline(always)]
    fn round(&mut self, draws: &[Draw], places: usize) {
        for (to, pair) in self.groups.chunks_exact_mut(places).zip(self.unrounded.chunks_exact(2 * places)) {
            for place in draws.iter().map(|draw| draw.place as usize) {
                to[place] = Group::in_f32(&pair[place], &pair[places + place]);
            }
        }
    }
}

/// Takes one group's draws from its normals.
fn copy(normals: &[Group], draws: &[Draw], to: &mut [Group], isa: Isa) {
    #[inline(always)]
    fn with(machine: OneLane<u64>, normals: &[Group], draws: &[Draw], to: &mut [Group]) {
        for &Draw { slot, place, is_uniform, .. } in draws {
            let mut group = normals[slot as usize];
            if is_uniform {
                for lane in &mut group.0 {
                    *lane = f64::from_word(machine.eval(Prim::NormCdf, [lane.to_word(); 3]));
                }
            }
            to[place as usize] = group;
        }
    }
    match isa {
        Isa::Portable => with(OneLane::new(BASELINE_HAS_FMA), normals, draws, to),
        _ => isa.vectorised(
            #[inline(always)]
            || with(OneLane::new(true), normals, draws, to),
        ),
    }
}
