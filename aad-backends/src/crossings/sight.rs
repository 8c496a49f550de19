//! Decides, for 256 steps at once, which tests change in each step, and which of those changes can matter.
//!
//! The circuit is run on one bit for each step. The forward pass finds the values that are *known*, because they are
//! true, false or 0 all through the step, and those that are *broken*, because a test before them may make them jump.
//! The backward pass finds the values that can reach an output. A test is a *lead* if it changes, matters, and has
//! unbroken operands, since its position then passes through its step, and a root finder can follow it.
//!
//! Take a barrier whose tenth and twelfth dates are crossed in one step. If the fifth date is beyond the barrier all
//! through that step, the conjunction that keeps the option alive is known to be false, and neither crossing matters.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use aad_core::ir::Prim;
use aad_core::jumps::{Circuit, Gate, Reading};

use crate::Group;
use crate::vector::F64Vector;

/// How many groups of lanes are looked at together.
pub(super) const GROUPS: usize = 32;

/// The first step of each group, and the last.
const FIRST_STEPS: u64 = 0x0101_0101_0101_0101;
const LAST_STEPS: u64 = FIRST_STEPS << 6;

/// A bit for each lane, or for the step from that lane to the next.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Bits([u64; GROUPS / 8]);

impl Bits {
    const NONE: Self = Self([0; GROUPS / 8]);
    const ALL: Self = Self([u64::MAX; GROUPS / 8]);

    /// The bits from this lane to the end of its group.
    #[inline(always)]
    pub fn at(&self, lane: usize) -> u8 {
        (self.0[lane / 64] >> (lane % 64 / 8 * 8)) as u8 >> (lane % 8)
    }

    /// Adds the bits from this lane on.
    #[inline(always)]
    pub fn add(&mut self, lane: usize, bits: u8) {
        self.0[lane / 64] |= u64::from(bits) << (lane % 64);
    }

    /// Sets the bits of `LANES` lanes, which lie in one word.
    #[inline(always)]
    fn set<const LANES: usize>(&mut self, first: usize, bits: u64) {
        let (word, kept) = (&mut self.0[first / 64], !(u64::MAX >> (64 - LANES) << (first % 64)));
        *word = *word & kept | bits << (first % 64);
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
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

macro_rules! bitwise {
    ($($trait:ident $method:ident),+) => {$(
        impl $trait for Bits {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|k| self.0[k].$method(other.0[k])))
            }
        }
    )+};
}
bitwise!(BitAnd bitand, BitOr bitor);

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
    /// Whether a loose bracket is enough for its crossings.
    pub is_steady: bool,
}

/// What one test's row of the probe shows.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// The lanes on which it is false.
    is_false: Bits,
    /// The steps in which its outcome changes.
    changes: Bits,
    /// The steps of a scan in which its position, if it went on as it came, would cross from either end. A kink beside
    /// the step can hide that from one of them.
    nears: Bits,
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
    /// Like `changes`, but only for the tests that are not broken, whose change no earlier jump can have caused.
    pub unbroken: [Bits; 2],
    /// For each bracket, the first test that matters and changes.
    pub first_change: [u32; GROUPS * Group::LANES],
    /// For each test, the steps in which it matters and changes, and those in which it is a lead.
    pub by_test: Vec<[Bits; 2]>,
}

/// The steps that a round asks about.
#[derive(Clone, Copy, Default)]
pub(super) struct Asked {
    pub steps: Bits,
    pub brackets: Bits,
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
            unbroken: [Bits::NONE; 2],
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
        has_scans: bool,
    ) {
        let (first, lanes) = (first * Group::LANES, groups * Group::LANES);
        match lanes {
            8 => self.read_by::<V, 8>(circuit, rows, [first, lanes], has_scans),
            16 => self.read_by::<V, 16>(circuit, rows, [first, lanes], has_scans),
            32 => self.read_by::<V, 32>(circuit, rows, [first, lanes], has_scans),
            _ => self.read_by::<V, 64>(circuit, rows, [first, lanes], has_scans),
        }
    }

    /// [`Sight::read`], `LANES` lanes at a time.
    #[inline(always)]
    fn read_by<V: F64Vector, const LANES: usize>(
        &mut self,
        circuit: &Circuit,
        rows: &[f64],
        [first, lanes]: [usize; 2],
        has_scans: bool,
    ) {
        let (zero, one, sign) = (V::real(0.0), V::real(1.0), V::real(-0.0));
        for (number, (seen, test)) in self.seen.iter_mut().zip(&circuit.tests).enumerate() {
            for start in (0..lanes).step_by(LANES) {
                let around = &rows[number * lanes + start..][..LANES + 2];
                // A bit for each lane, from its position and those on the lanes before and after it.
                macro_rules! bits {
                    (|$before:pat_param, $here:pat_param, $after:pat_param| $bits:expr) => {{
                        let mut word = 0;
                        for vector in 0..LANES / V::WIDTH {
                            let lane = vector * V::WIDTH;
                            let ($before, $here) = (V::load(&around[lane..]), V::load(&around[lane + 1..]));
                            let $after = V::load(&around[lane + 2..]);
                            word |= u64::from($bits) << lane;
                        }
                        word
                    }};
                }
                let (is_false, changes) = match test.reading {
                    Reading::Floor | Reading::Integer => {
                        (0, bits!(|_, here, after| other_level(here, after)))
                    }
                    _ => {
                        let is_false = bits!(|_, here, _| zero.exceeds(here.and(sign).or(one)));
                        (is_false, is_false ^ is_false >> 1)
                    }
                };
                let (on, back) = match test.reading {
                    Reading::Floor if has_scans => (
                        bits!(|before, here, _| other_level(here, here.add(here).sub(before))),
                        bits!(|_, here, after| other_level(here, here.add(here).sub(after))),
                    ),
                    Reading::Sign | Reading::Equality if has_scans => (
                        bits!(|before, here, _| zero.exceeds(here.mul(here.add(here).sub(before)))),
                        bits!(|_, here, after| zero.exceeds(here.mul(here.add(here).sub(after)))),
                    ),
                    _ => (0, 0),
                };
                seen.is_false.set::<LANES>(first + start, is_false);
                seen.changes.set::<LANES>(first + start, changes);
                // A point at the end of its group has no neighbour to go by.
                seen.nears.set::<LANES>(first + start, (on & !FIRST_STEPS) | (back >> 1 & !LAST_STEPS));
            }
        }
    }

    /// Runs the circuit on all that has been read.
    #[inline(always)]
    pub fn deduce(&mut self, circuit: &Circuit, duties: &[Duty], asked: Asked) {
        for (number, &gate) in circuit.gates.iter().enumerate() {
            self.states[number] = self.forward(duties, gate, asked);
        }
        self.demands.fill(Demand::default());
        circuit.outputs.iter().for_each(|&gate| self.demands[gate as usize].matters = Bits::ALL);
        (self.leads, self.changes, self.unbroken, self.may_hide_pairs) = Default::default();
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
                    let Duty { is_owned, breaks, .. } = duties[test as usize];
                    let owned = demand.matters.when(is_owned);
                    self.demand(operand, Demand { obstructs: open.obstructs | owned, ..open }, Bits::ALL);
                    let is_whole = !self.states[operand as usize].is_broken;
                    let followed = (owned | open.obstructs.when(breaks)) & is_whole & asked.steps;
                    self.note(circuit, test, [demand.matters, followed, is_whole], asked);
                }
            }
        }
    }

    #[inline(always)]
    fn forward(&self, duties: &[Duty], gate: Gate, asked: Asked) -> State {
        let of = |gate: u32| self.states[gate as usize];
        let (is_true, is_false, is_broken) = match gate {
            Gate::Fixed(value) => {
                (Bits::ALL.when(value == Some(true)), Bits::ALL.when(value == Some(false)), Bits::NONE)
            }
            Gate::Test { test, operand, has_value } => {
                let Seen { is_false, changes, nears, .. } = self.seen[test as usize];
                let (moves, is_broken) = (changes | (nears & asked.seek_pairs), of(operand).is_broken);
                let stays = (!(moves | is_broken)).when(has_value);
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

    #[inline(always)]
    fn demand(&mut self, gate: u32, demand: Demand, steps: Bits) {
        let own = &mut self.demands[gate as usize];
        own.matters |= demand.matters & steps;
        own.obstructs |= demand.obstructs & steps;
    }

    /// Adds a test to the results. Tests come last first, so an earlier one overwrites a later one.
    #[inline(always)]
    fn note(&mut self, circuit: &Circuit, test: u32, [matters, followed, is_whole]: [Bits; 3], asked: Asked) {
        let Seen { changes, nears, .. } = self.seen[test as usize];
        self.may_hide_pairs |= nears & !changes & asked.seek_pairs & followed;
        let (leads, changes) = (changes & followed, changes & matters);
        self.by_test[test as usize] = [changes, leads];
        count(&mut self.leads, leads);
        if !circuit.tests[test as usize].is_derived {
            count(&mut self.changes, changes);
            count(&mut self.unbroken, changes & is_whole);
        }
        let bracketed = changes & asked.brackets;
        if leads | bracketed != Bits::NONE {
            leads.for_each(|step| self.first_lead[step] = test);
            bracketed.for_each(|step| self.first_change[step] = test);
        }
    }
}

/// Adds one to the count of each of these steps. `at_least[k]` has the steps whose count is above `k`.
#[inline(always)]
fn count<const N: usize>(at_least: &mut [Bits; N], steps: Bits) {
    for k in (1..N).rev() {
        at_least[k] |= at_least[k - 1] & steps;
    }
    at_least[0] |= steps;
}

/// A bit for each lane on which two numbers have different floors.
#[inline(always)]
fn other_level<V: F64Vector>(a: V, b: V) -> u8 {
    let (a, b) = (floor(a), floor(b));
    a.exceeds(b) | b.exceeds(a)
}

/// The floor of each lane, which is exact below 2^51. Stairs beyond that are too fine to matter.
#[inline(always)]
fn floor<V: F64Vector>(x: V) -> V {
    let shift = V::real(1.5 * (1_u64 << 52) as f64);
    let nearest = x.add(shift).sub(shift);
    nearest.sub(x.with(Prim::Lt, nearest).and(V::real(1.0)))
}
