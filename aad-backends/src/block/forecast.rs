//! Chooses the draws of skippable scopes that are made at the start of a block.
//!
//! A few draws on their own cost about twice as much as in a long list, so making them on demand pays only where most blocks
//! skip their scope. That depends on the market, so each thread counts as it goes. A draw is a function of its path and its
//! slot alone, and when it is made changes no bit.

use aad_core::program::{Draw, Program, Stage};

/// Making a list of draws has a fixed cost, which is about that of this many more draws.
const COST_OF_A_LIST: usize = 3;
/// How many blocks are counted before the first forecast, and at most between two. Each period is twice the last.
const FIRST_PERIOD: usize = 4;
const LONGEST_PERIOD: usize = 256;

#[derive(Default)]
pub(super) struct Forecast {
    /// A count for each forward stage. It is empty if the program has no draws that could be made early.
    stages: Vec<StageCount>,
    /// The program's first draws together with those that are made early, or `None` if none is.
    first_draws: Option<Vec<Draw>>,
    blocks: usize,
    period: usize,
}

#[derive(Clone, Copy, Default)]
struct StageCount {
    visits: usize,
    is_early: bool,
}

impl Forecast {
    pub fn new(program: &Program) -> Self {
        let stages = &program.stages[program.forward()];
        // With checkpoints, windows reuse each other's places for draws, so a window's draws cannot be made before it starts.
        let has_choice = program.sizes.draw_places == program.sizes.draws
            && stages.iter().any(|stage| matches!(stage, Stage::Draws(_)));
        let counts = vec![StageCount::default(); if has_choice { stages.len() } else { 0 }];
        Self { stages: counts, period: FIRST_PERIOD, ..Self::default() }
    }

    /// Starts a block, and returns the draws to make first.
    pub fn start_block<'a>(&'a mut self, program: &'a Program) -> &'a [Draw] {
        if self.blocks == self.period {
            self.renew(program);
        }
        self.blocks += 1;
        self.first_draws.as_ref().unwrap_or(&program.first_draws)
    }

    /// Counts a visit to a stage of draws, and says whether they are still to be made.
    pub fn visit(&mut self, stage: usize) -> bool {
        self.stages.get_mut(stage).is_none_or(|count| {
            count.visits += 1;
            !count.is_early
        })
    }

    fn renew(&mut self, program: &Program) {
        let mut early = Vec::new();
        for (count, stage) in self.stages.iter_mut().zip(&program.stages) {
            let Stage::Draws(draws) = stage else { continue };
            let on_demand = std::mem::take(&mut count.visits) * (draws.len() + COST_OF_A_LIST);
            count.is_early = on_demand > self.blocks * draws.len();
            early.extend(draws.iter().filter(|_| count.is_early));
        }
        self.first_draws = (!early.is_empty()).then(|| {
            early.extend(&program.first_draws);
            early.sort_by_key(|draw: &Draw| draw.slot);
            early
        });
        (self.blocks, self.period) = (0, LONGEST_PERIOD.min(2 * self.period));
    }
}
