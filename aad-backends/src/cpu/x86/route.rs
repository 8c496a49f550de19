//! Lays out a program's stages as threaded code, so that a block runs its loops and skips without returning to Rust.
//!
//! The legs of both sweeps come first, in order. A skip that is taken goes to its remainder, which lies after them and ends
//! with a jump back. An exit returns the number of the stage that the caller must see to.

use aad_core::program::{Program, Skip, Space, Stage};

use super::assembler::{Controls, Leg};
use super::layout::Layout;
use crate::block::kernel::Guards;

/// Where the parts of a compiled program lie.
pub(super) struct Addresses<'a> {
    pub code: &'a [u8],
    pub controls: &'a Controls,
    /// The position in the code of each template's loop, with guards and without.
    pub loops: &'a [[usize; 2]],
    pub table: &'a [u32],
}

pub(super) struct Route {
    legs: Vec<Leg>,
    /// The leg at which each stage starts.
    starts: Vec<usize>,
}

impl Route {
    pub fn new(program: &Program, layout: Layout, addresses: &Addresses<'_>, guards: Guards) -> Self {
        let Addresses { code, controls, loops, table } = *addresses;
        let leg = |position: usize, count, table| Leg {
            routine: (&raw const code[position]).expose_provenance(),
            count,
            table,
        };
        let loops_of = |stage, guards| {
            program.runs(stage).iter().map(move |run| {
                let columns = table[run.table_start as usize..].as_ptr().expose_provenance();
                leg(
                    loops[run.template as usize][usize::from(guards == Guards::Optional)],
                    run.count as usize,
                    columns,
                )
            })
        };

        let (mut legs, mut starts, mut skips) = (Vec::new(), Vec::new(), Vec::new());
        // The leg that a block comes to from an earlier stage, which is an exit where the caller's range may end.
        let mut arrivals = Vec::new();
        for (stage, is_stop) in stops(program).into_iter().enumerate() {
            arrivals.push(legs.len());
            legs.extend(is_stop.then(|| leg(controls.exit, stage, 0)));
            starts.push(legs.len());
            match program.stages[..program.reverse().end].get(stage) {
                Some(Stage::Runs(_)) => legs.extend(loops_of(stage, guards)),
                Some(&Stage::Skip(skip @ Skip { mask: (space, place), when, .. })) => {
                    let tests =
                        if space == Space::Uniform { controls.uniform_skips } else { controls.tape_skips };
                    skips.push((legs.len(), skip));
                    legs.push(leg(tests[usize::from(when)], place as usize * layout.space_bytes(space), 0));
                }
                _ => legs.push(leg(controls.exit, stage, 0)),
            }
        }
        let distance = |from: usize, to: usize| to.wrapping_sub(from + 1).wrapping_mul(size_of::<Leg>());
        for (test, Skip { remainder, to, .. }) in skips {
            legs[test].table = distance(test, legs.len());
            legs.extend(loops_of(remainder, Guards::On));
            legs.push(leg(controls.jump, 0, distance(legs.len(), arrivals[to])));
        }
        Self { legs, starts }
    }

    /// The first leg of a stage of either sweep. The pointer may be used for every leg.
    pub fn start_of(&self, stage: usize) -> *const Leg {
        self.legs.as_ptr().wrapping_add(self.starts[stage])
    }
}

/// For each stage of the sweeps and for their end, whether the forward sweep or a window ends before it.
fn stops(program: &Program) -> Vec<bool> {
    let mut stops = vec![false; program.reverse().end + 1];
    stops[program.forward().end] = true;
    for stage in &program.stages {
        if let Stage::Replay(window) = stage {
            stops[window.end] = true;
        }
    }
    stops
}
