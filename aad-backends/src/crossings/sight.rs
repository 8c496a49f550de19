//! Decides, for 256 steps at once, which tests change in each step, and which of those changes can matter.
//!
//! The circuit is run on one bit for each step. The forward pass finds the values that are *known*, because they are
//! true, false or 0 all through the step, and those that are *broken*, because a test before them may make them jump.
//! The backward pass finds the values that can reach an output. A test is a *lead* if it changes, matters, and has
//! unbroken operands, since its position then passes through its step, and a root finder can follow it.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use aad_core::ir::Prim;
use aad_core::jumps::{Circuit, Gate, Reading};
use bytemuck::{cast, cast_mut};

use crate::Group;
use crate::vector::F64Vector;

/// How many groups of lanes are looked at together.
pub(super) const GROUPS: usize = 32;

/// A bit for each lane, or for the step from that lane to the next.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Bits([u64; GROUPS / 8]);

impl Bits {
    const NONE: Self = Self([0; GROUPS / 8]);
    const ALL: Self = Self([u64::MAX; GROUPS / 8]);

    #[inline(always)]
    pub fn group(self, group: usize) -> u8 {
        cast::<_, [u8; GROUPS]>(self.0.map(u64::to_le))[group]
    }

    #[inline(always)]
    pub fn set_group(&mut self, group: usize, bits: u8) {
        let place = if cfg!(target_endian = "big") { group ^ 7 } else { group };
        cast_mut::<_, [u8; GROUPS]>(&mut self.0)[place] = bits;
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// The bit of the next lane.
    #[inline(always)]
    fn next(self) -> Self {
        Self(self.0.map(|word| word >> 1))
    }

    #[inline(always)]
    fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(usize)) {
        for (index, mut word) in self.0.into_iter().enumerate() {
            while word != 0 {
                visit(64 * index + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}

impl BitAnd for Bits {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|k| self.0[k] & other.0[k]))
    }
}

impl BitOr for Bits {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|k| self.0[k] | other.0[k]))
    }
}

impl BitOrAssign for Bits {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Not for Bits {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

/// What a search does about a test.
#[derive(Clone, Copy, Default)]
pub(super) struct Duty {
    /// Whether its crossings are this search's to count.
    pub is_owned: bool,
    /// Whether values are taken to jump with it. If so, its crossings must be parted from those of later tests.
    pub breaks: bool,
}

/// What one test's row of the probe shows.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// The lanes on which it is false, or for a rounding the steps in which it changes.
    outcomes: Bits,
    /// The lanes from which its position, if it went on as it came, would cross in the next step.
    heads_on: Bits,
    /// The same for the way back.
    heads_back: Bits,
}

#[derive(Clone, Copy, Default)]
struct State {
    is_true: Bits,
    is_false: Bits,
    is_broken: Bits,
}

#[derive(Clone, Copy, Default)]
struct Demand {
    /// The steps in which it can reach an output.
    matters: Bits,
    /// The steps in which it breaks the operand of an owned test that matters.
    obstructs: Bits,
}

/// What some groups of lanes show.
pub(super) struct Sight {
    seen: Vec<Seen>,
    states: Vec<State>,
    demands: Vec<Demand>,
    /// The steps that have at least one lead, two and three.
    pub leads: [Bits; 3],
    /// For each of those steps, the first lead.
    pub first_lead: [u32; GROUPS * Group::LANES],
    /// The steps in which a lead may cross and come back.
    pub may_hide_pairs: Bits,
    /// The steps in which at least one test that matters changes, and two, leaving aside derived ones.
    pub changes: [Bits; 2],
    /// For each closed bracket, the first test that matters and changes.
    pub first_change: [u32; GROUPS * Group::LANES],
    /// For each test, the steps in which it matters, and those in which it is a lead.
    pub by_test: Vec<[Bits; 2]>,
}

/// The steps that a round asks about.
#[derive(Clone, Copy, Default)]
pub(super) struct Asked {
    pub steps: Bits,
    pub closed: Bits,
    pub seek_pairs: Bits,
}

impl Sight {
    pub fn new(circuit: &Circuit) -> Self {
        Self {
            seen: vec![Seen::default(); circuit.tests.len()],
            states: vec![State::default(); circuit.gates.len()],
            demands: vec![Demand::default(); circuit.gates.len()],
            leads: [Bits::NONE; 3],
            first_lead: [0; _],
            may_hide_pairs: Bits::NONE,
            changes: [Bits::NONE; 2],
            first_change: [0; _],
            by_test: vec![[Bits::NONE; 2]; circuit.tests.len()],
        }
    }

    /// Reads a block of `groups` groups, which become those from `first` on. `rows` has a row for each test, and one
    /// more number at either end.
    #[inline(always)]
    pub fn read<V: F64Vector>(
        &mut self,
        circuit: &Circuit,
        rows: &[f64],
        (first, groups): (usize, usize),
        seeks_pairs: bool,
    ) {
        let (zero, one, sign) = (V::real(0.0), V::real(1.0), V::real(-0.0));
        for (number, (seen, test)) in self.seen.iter_mut().zip(&circuit.tests).enumerate() {
            let is_level = matches!(test.reading, Reading::Floor | Reading::Integer);
            let seeks_pairs = seeks_pairs && matches!(test.reading, Reading::Sign | Reading::Floor);
            for group in 0..groups {
                let around = &rows[(number * groups + group) * Group::LANES..][..Group::LANES + 2];
                let [mut outcomes, mut heads_on, mut heads_back] = [0; 3];
                for lane in (0..Group::LANES).step_by(V::WIDTH) {
                    let (before, here) = (V::load(&around[lane..]), V::load(&around[lane + 1..]));
                    let after = V::load(&around[lane + 2..]);
                    let (on, back) = (here.add(here).sub(before), here.add(here).sub(after));
                    if is_level {
                        outcomes |= other_level(here, after) << lane;
                        heads_on |= other_level(here, on) << lane;
                        heads_back |= other_level(here, back) << lane;
                    } else {
                        outcomes |= zero.exceeds(here.and(sign).or(one)) << lane;
                        if seeks_pairs {
                            heads_on |= zero.exceeds(here.mul(on)) << lane;
                            heads_back |= zero.exceeds(here.mul(back)) << lane;
                        }
                    }
                }
                seen.outcomes.set_group(first + group, outcomes);
                if seeks_pairs {
                    // A point at the end of its group has no neighbour to go by, so the other end of the step decides.
                    seen.heads_on.set_group(first + group, heads_on | 1);
                    seen.heads_back.set_group(first + group, heads_back | 1 << (Group::LANES - 1));
                }
            }
        }
    }

    /// Runs the circuit on all that has been read.
    #[inline(always)]
    pub fn deduce(&mut self, circuit: &Circuit, duties: &[Duty], asked: Asked) {
        for (number, &gate) in circuit.gates.iter().enumerate() {
            self.states[number] = self.forward(circuit, duties, gate, asked);
        }
        self.demands.fill(Demand::default());
        circuit.outputs.iter().for_each(|&gate| self.demands[gate as usize].matters = Bits::ALL);
        (self.leads, self.changes, self.may_hide_pairs) = Default::default();
        for (number, &gate) in circuit.gates.iter().enumerate().rev() {
            let (State { is_true, is_false, is_broken }, demand) =
                (self.states[number], self.demands[number]);
            let open = Demand {
                matters: demand.matters & !(is_true | is_false),
                obstructs: demand.obstructs & is_broken,
            };
            match gate {
                Gate::Fixed(_) => {}
                Gate::Not(a) => self.demand(a, open, Bits::ALL),
                Gate::Join(a, b) | Gate::And(a, b) | Gate::Or(a, b) => {
                    self.demand(a, open, Bits::ALL);
                    self.demand(b, open, Bits::ALL);
                }
                Gate::Select { mask, yes, no } => {
                    let State { is_true, is_false, .. } = self.states[mask as usize];
                    self.demand(mask, open, Bits::ALL);
                    self.demand(yes, open, !is_false);
                    self.demand(no, open, !is_true);
                }
                Gate::Test { test, operand, .. } => {
                    let Duty { is_owned, breaks } = duties[test as usize];
                    let owned = demand.matters.when(is_owned);
                    self.demand(operand, Demand { obstructs: open.obstructs | owned, ..open }, Bits::ALL);
                    let followed =
                        (owned | open.obstructs.when(breaks)) & !self.states[operand as usize].is_broken;
                    self.note(circuit, test, [demand.matters, followed & asked.steps], asked);
                }
            }
        }
    }

    #[inline(always)]
    fn forward(&self, circuit: &Circuit, duties: &[Duty], gate: Gate, asked: Asked) -> State {
        let of = |gate: u32| self.states[gate as usize];
        let (is_true, is_false, is_broken) = match gate {
            Gate::Fixed(value) => {
                (Bits::ALL.when(value == Some(true)), Bits::ALL.when(value == Some(false)), Bits::NONE)
            }
            Gate::Test { test, operand, has_value } => {
                let [changes, hides_pair] = self.changes_of(circuit, test, asked);
                let (moves, is_broken) = (changes | hides_pair, of(operand).is_broken);
                let (stays, is_false) =
                    ((!(moves | is_broken)).when(has_value), self.seen[test as usize].outcomes);
                (stays & !is_false, stays & is_false, is_broken | moves.when(duties[test as usize].breaks))
            }
            Gate::Join(a, b) => (Bits::NONE, Bits::NONE, of(a).is_broken | of(b).is_broken),
            Gate::Not(a) => (of(a).is_false, of(a).is_true, of(a).is_broken),
            Gate::And(a, b) => {
                let (a, b) = (of(a), of(b));
                (a.is_true & b.is_true, a.is_false | b.is_false, a.is_broken | b.is_broken)
            }
            Gate::Or(a, b) => {
                let (a, b) = (of(a), of(b));
                (a.is_true | b.is_true, a.is_false & b.is_false, a.is_broken | b.is_broken)
            }
            Gate::Select { mask, yes, no } => {
                let (mask, yes, no) = (of(mask), of(yes), of(no));
                (
                    (yes.is_true | mask.is_false) & (no.is_true | mask.is_true),
                    (yes.is_false | mask.is_false) & (no.is_false | mask.is_true),
                    mask.is_broken | (yes.is_broken & !mask.is_false) | (no.is_broken & !mask.is_true),
                )
            }
        };
        State { is_true, is_false, is_broken: is_broken & !(is_true | is_false) }
    }

    /// The steps in which a test changes, and those in which its position heads for the boundary from both ends.
    #[inline(always)]
    fn changes_of(&self, circuit: &Circuit, test: u32, asked: Asked) -> [Bits; 2] {
        let Seen { outcomes, heads_on, heads_back } = self.seen[test as usize];
        let changes = match circuit.tests[test as usize].reading {
            Reading::Floor | Reading::Integer => outcomes,
            _ => (outcomes & !outcomes.next()) | (!outcomes & outcomes.next()),
        };
        [changes, heads_on & heads_back.next() & asked.seek_pairs]
    }

    #[inline(always)]
    fn demand(&mut self, gate: u32, demand: Demand, steps: Bits) {
        let own = &mut self.demands[gate as usize];
        own.matters |= demand.matters & steps;
        own.obstructs |= demand.obstructs & steps;
    }

    /// Adds a test to the results. Tests come last first, so an earlier one overwrites a later one.
    #[inline(always)]
    fn note(&mut self, circuit: &Circuit, test: u32, [matters, followed]: [Bits; 2], asked: Asked) {
        let [changes, hides_pair] = self.changes_of(circuit, test, asked);
        let (leads, changes) = (changes & followed, changes & matters);
        self.by_test[test as usize] = [matters, leads];
        self.may_hide_pairs |= hides_pair & followed;
        let [one, two, three] = self.leads;
        self.leads = [one | leads, two | (one & leads), three | (two & leads)];
        let (own, [one, two]) = (changes.when(!circuit.tests[test as usize].is_derived), self.changes);
        self.changes = [one | own, two | (one & own)];
        let closed = changes & asked.closed;
        if leads | closed != Bits::NONE {
            leads.for_each(|step| self.first_lead[step] = test);
            closed.for_each(|step| self.first_change[step] = test);
        }
    }
}

/// A bit for each lane on which two numbers have different floors.
#[inline(always)]
fn other_level<V: F64Vector>(a: V, b: V) -> u8 {
    let (a, b) = (V::apply(Prim::Floor, [a; 3]), V::apply(Prim::Floor, [b; 3]));
    a.exceeds(b) | b.exceeds(a)
}
