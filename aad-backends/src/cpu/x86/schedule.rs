//! Orders a body's operations for a core that has two vector ports and one divider.
//!
//! The core reorders only within a short window, so a burst of divisions or a long chain leaves ports idle.
//! This simulates it cycle by cycle. With AVX-512, the first vector of the block goes as far as it can, and later ones fill
//! its stalls. That staggers the vectors, and keeps no more of them in registers than the ports need. A body that is one
//! long chain runs its vectors in step instead, and spills what it must.
//!
//! Cores that have only AVX2 look less far ahead, so there the first few vectors go in step, and the others fill their stalls.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use smallvec::SmallVec;

use super::code::{Action, Body, Class, Step};
use super::opcode::Opcode;
use crate::vector::isa::VectorType;

const PORTS: u32 = 2;
/// How many computed values may be live, for each class. Loads, constants and pins need registers too, and
/// where there are just 16, a spill costs less than a stall.
const LIVE_VALUES: [isize; 2] = [16, 7];
/// How many ready operations are looked at for one that needs no further register.
const LOOK_AHEAD: usize = 24;

/// How many vectors in step hide the latency of a multiply-add.
const IN_STEP: usize = 4;

/// With more operations than this for each vector, the core's window does not reach from one vector to the next.
const WINDOW: usize = 128;

/// The cycles until the result is ready, and the cycles for which the divider is busy.
fn timing(action: Action, vectors: VectorType) -> (u32, u32) {
    let halves = if vectors.has_avx512() { 2 } else { 1 };
    match action {
        Action::Plain(Opcode::Div | Opcode::Sqrt, _) if vectors.is_f32() => (6 + 6 * halves, 6 * halves),
        Action::Plain(Opcode::Div, _) => (6 + 8 * halves, 8 * halves),
        Action::Plain(Opcode::Sqrt, _) => (8 + 12 * halves, 12 * halves),
        Action::Plain(Opcode::Round | Opcode::IntMul, _) => (8, 0),
        Action::Plain(opcode, _) if opcode.takes_one_cycle() => (1, 0),
        Action::Patch(_) => (1, 0),
        Action::Gather(_) => (25, 0),
        Action::Plain(..) | Action::Overwrite(_) | Action::MulAdd { .. } => (4, 0),
        Action::Fresh(_) | Action::Store(_) | Action::AddTo { .. } => (0, 0),
    }
}

pub(super) fn schedule(body: &mut Body, vectors: VectorType) {
    // A stable sort keeps each definition ahead of its uses: a step reads its own vector or an earlier one.
    if vectors.has_avx512() && is_long_chain(body, vectors) {
        return body.steps.sort_by_key(|step| step.vector / IN_STEP);
    }
    let in_step = if vectors.has_avx512() { 1 } else { IN_STEP };
    body.steps.sort_by_key(|step| step.vector / in_step);
    let mut scheduler = ListScheduler::new(body, vectors);
    let order: Vec<usize> = std::iter::from_fn(|| scheduler.next()).collect();
    body.steps = order.into_iter().map(|position| body.steps[position].clone()).collect();
}

/// Whether a vector alone would run less than one operation in a cycle, for longer than the core looks ahead.
fn is_long_chain(body: &Body, vectors: VectorType) -> bool {
    let mut ready_at = vec![0; body.values.len()];
    for Step { op, result, .. } in &body.steps {
        let start = op.reads().map(|value| ready_at[value as usize]).max().unwrap_or(0);
        result.iter().for_each(|&result| ready_at[result as usize] = start + timing(op.action, vectors).0);
    }
    let length = body.steps.iter().filter(|step| step.vector == 0).count();
    length > WINDOW && ready_at.into_iter().any(|cycles| cycles as usize > length)
}

struct ListScheduler<'a> {
    body: &'a Body,
    vectors: VectorType,
    /// For each step, the steps that wait for it.
    followers: Vec<SmallVec<[usize; 4]>>,
    /// For each step, how many it still waits for, and the first cycle at which their results are there.
    waits: Vec<(u32, u32)>,
    /// For each computed value, how many reads are still to come.
    reads_left: Vec<u32>,
    /// The free registers of each class, which is negative once values spill.
    free_registers: [isize; 2],
    /// The steps whose operands have all been issued, each after the time at which they will be ready.
    pending: BinaryHeap<Reverse<(u32, usize)>>,
    ready: BTreeSet<usize>,
    ready_to_divide: BTreeSet<usize>,
    /// The time in issue slots, of which a cycle has `PORTS`.
    clock: u32,
    divider_free: u32,
}

impl<'a> ListScheduler<'a> {
    fn new(body: &'a Body, vectors: VectorType) -> Self {
        let mut definitions = vec![None; body.values.len()];
        let mut followers = vec![SmallVec::new(); body.steps.len()];
        let mut waits = vec![(0, 0); body.steps.len()];
        let mut reads_left = vec![0; body.values.len()];
        let mut last_addition = None;
        for (position, step) in body.steps.iter().enumerate() {
            let mut wait_for = |earlier: usize| {
                followers[earlier].push(position);
                waits[position].0 += 1;
            };
            for value in step.op.reads() {
                if let Some(definition) = definitions[value as usize] {
                    wait_for(definition);
                    reads_left[value as usize] += 1;
                }
            }
            // Two addresses may name one sum, whose bits must not depend on the schedule.
            if matches!(step.op.action, Action::AddTo { .. }) {
                last_addition.replace(position).into_iter().for_each(wait_for);
            }
            step.result.into_iter().for_each(|result| definitions[result as usize] = Some(position));
        }
        let pending =
            (0..waits.len()).filter(|&step| waits[step].0 == 0).map(|step| Reverse((0, step))).collect();
        let (ready, ready_to_divide) = Default::default();
        Self {
            body,
            vectors,
            followers,
            waits,
            reads_left,
            free_registers: LIVE_VALUES,
            pending,
            ready,
            ready_to_divide,
            clock: 0,
            divider_free: 0,
        }
    }

    fn next(&mut self) -> Option<usize> {
        loop {
            self.admit();
            let divisions = self.ready_to_divide.first().filter(|_| self.divider_free <= self.clock);
            let mut candidates = divisions.into_iter().chain(self.ready.iter().take(LOOK_AHEAD)).copied();
            let chosen =
                candidates.find(|&step| self.fits(step)).or_else(|| self.earliest_despite_pressure());
            match chosen {
                Some(step) => return Some(self.issue(step)),
                None if self.pending.is_empty() && self.ready_to_divide.is_empty() => return None,
                None => self.clock += 1,
            }
        }
    }

    /// With the registers full, only the earliest step may go: that is the way to values that free some.
    fn earliest_despite_pressure(&self) -> Option<usize> {
        let first = self.ready.first().into_iter().chain(self.ready_to_divide.first()).min().copied()?;
        let waits_for_divider = self.ready_to_divide.contains(&first) && self.divider_free > self.clock;
        let is_earliest = self.pending.iter().all(|&Reverse((_, step))| step > first);
        (is_earliest && !waits_for_divider).then_some(first)
    }

    fn admit(&mut self) {
        while let Some(&Reverse((_, step))) =
            self.pending.peek().filter(|Reverse((time, _))| *time <= self.clock)
        {
            self.pending.pop();
            let divides = timing(self.body.steps[step].op.action, self.vectors).1 > 0;
            if divides { &mut self.ready_to_divide } else { &mut self.ready }.insert(step);
        }
    }

    fn class_of(&self, value: u32) -> Class {
        self.body.values[value as usize].class
    }

    /// Whether a step's result finds a register: a free one, or that of a value that it reads last.
    fn fits(&self, step: usize) -> bool {
        let Step { op, result, .. } = &self.body.steps[step];
        result.is_none_or(|result| {
            let class = self.class_of(result);
            let frees = |value: u32| self.reads_left[value as usize] == 1 && self.class_of(value) == class;
            self.free_registers[class as usize] > 0 || op.reads().any(frees)
        })
    }

    fn issue(&mut self, position: usize) -> usize {
        let Step { op, result, .. } = &self.body.steps[position];
        let (latency, divider) = timing(op.action, self.vectors);
        self.ready.remove(&position);
        self.ready_to_divide.remove(&position);
        for value in op.reads() {
            let reads_left = &mut self.reads_left[value as usize];
            self.free_registers[self.body.values[value as usize].class as usize] +=
                isize::from(*reads_left == 1);
            *reads_left = reads_left.saturating_sub(1);
        }
        if let Some(result) = result.filter(|&result| self.reads_left[result as usize] > 0) {
            self.free_registers[self.class_of(result) as usize] -= 1;
        }
        for &follower in &self.followers[position] {
            let (count, time) = &mut self.waits[follower];
            (*count, *time) = (*count - 1, (*time).max(self.clock + PORTS * latency));
            if *count == 0 {
                self.pending.push(Reverse((*time, follower)));
            }
        }
        if divider > 0 {
            self.divider_free = self.clock + PORTS * divider;
        }
        self.clock += u32::from(latency > 0);
        position
    }
}
