//! The stack of open functions, loops and arms, which says on which paths the current code is live.
//!
//! Each frame has a mask of its own, and code is live where all of them hold. An exit narrows the mask of
//! the frame that it leaves.
//!
//! Invariant: a write is masked only by the frames opened after its variable was declared. A path that is
//! dead in an older frame never reads that variable again.

use rustc_hash::FxHashMap;

use super::recorder::{self, here, refuse};
use super::scalar::{Raw, VARIES};
use super::{Mask, limits};
use crate::Site;
use crate::ir::{Graph, Op, Prim, ValueId};

/// How many choices or conjunctions are looked through in search of a constant.
const SEARCH_DEPTH: u32 = 8;

/// Which frames mask a write: those opened after the one that declared the variable.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Owner(u64);

impl Owner {
    /// Memory behind a reference, which may be older than any frame.
    pub const UNKNOWN: Self = Self(0);
    /// A value that no later code can see.
    pub const TEMPORARY: Self = Self(u64::MAX);

    /// Whether no frame was opened between the two.
    pub(super) fn follows(self, earlier: Self) -> bool {
        self.0 == earlier.0 + 1
    }

    /// The owner that is safe for a write to the places of both.
    pub fn older(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
}

struct Entry {
    serial: Owner,
    own: Mask,
    /// Masks whose value is implied by `own`.
    facts: FxHashMap<ValueId, bool>,
    is_iteration: bool,
    /// Present if the frame is the body of a function or a closure.
    call: Option<Call>,
    /// The state of the frame below, to restore.
    outer: Ambient,
}

/// The call that opened a frame.
#[derive(Clone, Copy)]
struct Call {
    /// The caller's line, which is the current one again when the call returns.
    site: Site,
    is_function: bool,
}

/// What a call is told on the side. A new frame starts afresh.
#[derive(Clone, Copy)]
pub(super) struct Ambient {
    /// The owner of the place that is being written.
    writing_to: Owner,
    /// Present while an iterator is asked for an item: where the item exists.
    pub item: Option<Mask>,
    /// Whether the loop that asks has a `max_iter`.
    pub bounded: bool,
}

impl Ambient {
    const FRESH: Self = Self { writing_to: Owner::UNKNOWN, item: None, bounded: false };
}

pub(super) struct Frames {
    stack: Vec<Entry>,
    opened: u64,
    /// The positions of the frames whose mask is not plainly true, ascending.
    masked: Vec<usize>,
    /// How many of the frames are calls of functions.
    calls: usize,
    /// Whether closure calls go unmarked for now.
    unmarked: bool,
    /// Whether the innermost request for an item is one that std makes with `next`, and not within a fold.
    stepping: bool,
    pub ambient: Ambient,
    /// How many tests had a known result, which is how a loop can come to an end by itself.
    pub known_tests: u64,
}

impl Frames {
    pub fn new() -> Self {
        Self {
            stack: Vec::new(),
            opened: 0,
            masked: Vec::new(),
            calls: 0,
            unmarked: false,
            stepping: false,
            ambient: Ambient::FRESH,
            known_tests: 0,
        }
    }

    /// The constant that a chain of choices comes to on the live paths.
    pub fn constant_on_live_paths(&self, graph: &Graph, mut id: ValueId) -> Option<Raw> {
        if self.masked.is_empty() {
            return None;
        }
        for _ in 0..SEARCH_DEPTH {
            match (graph.op(id), graph.args(id)) {
                (Op::Const(word), _) => return Some(Raw::Known(graph.ty(id), word)),
                (Op::Prim(Prim::Select), &[mask, yes, no]) => {
                    id = if self.implied(graph, mask, SEARCH_DEPTH)? { yes } else { no };
                }
                _ => return None,
            }
        }
        None
    }

    fn implied(&self, graph: &Graph, mask: ValueId, depth: u32) -> Option<bool> {
        let stated = self.masked.iter().find_map(|&position| self.stack[position].facts.get(&mask).copied());
        stated.or_else(|| match (graph.op(mask), graph.args(mask)) {
            (Op::Prim(Prim::And), &[a, b]) if depth > 0 => {
                (self.implied(graph, b, depth - 1)? && self.implied(graph, a, depth - 1)?).then_some(true)
            }
            _ => None,
        })
    }

    /// The line that has made the most of the open calls, of which there is at least one.
    pub fn most_repeated_call(&self) -> Site {
        let sites = || self.stack.iter().filter_map(|entry| Some(entry.call?.site));
        let mut counts = FxHashMap::<Site, usize>::default();
        sites().for_each(|site| *counts.entry(site).or_default() += 1);
        sites().rev().max_by_key(|site| counts[site]).expect("a call is open")
    }

    fn position(&self, frame: Owner) -> usize {
        self.stack.iter().rposition(|entry| entry.serial == frame).expect("an exit leaves an open frame")
    }
}

fn set_own(position: usize, own: Mask) {
    recorder::with(|recorder| {
        let id = own.known().is_none().then(|| own.0.id_in(recorder));
        let (graph, frames) = (recorder.builder.graph(), &mut recorder.frames);
        if let Err(place) = frames.masked.binary_search(&position) {
            frames.masked.insert(place, position);
        }
        let entry = &mut frames.stack[position];
        entry.own = own;
        let mut pending = Vec::from_iter(id.map(|id| (id, true)));
        while let Some((id, value)) = pending.pop() {
            if entry.facts.insert(id, value).is_none() {
                match (graph.op(id), value) {
                    (Op::Prim(Prim::Not), _) => pending.push((graph.args(id)[0], !value)),
                    (Op::Prim(Prim::And), true) | (Op::Prim(Prim::Or), false) => {
                        pending.extend(graph.args(id).iter().map(|&arg| (arg, value)));
                    }
                    _ => {}
                }
            }
        }
    });
}

/// An open frame. Dropping it closes the frame.
pub struct Frame(Owner);

impl Frame {
    pub(super) fn open(own: Mask, is_iteration: bool) -> Self {
        let (serial, position) = recorder::with(|recorder| {
            let is_iteration = is_iteration && !recorder.frames.unmarked;
            if is_iteration {
                recorder.builder.open_iteration(recorder::site());
            }
            let frames = &mut recorder.frames;
            frames.opened += 1;
            let (serial, facts) = (Owner(frames.opened), FxHashMap::default());
            let outer = std::mem::replace(&mut frames.ambient, Ambient::FRESH);
            frames.stack.push(Entry { serial, own: Mask::TRUE, facts, is_iteration, call: None, outer });
            (serial, frames.stack.len() - 1)
        });
        let frame = Self(serial);
        if !own.is_true() {
            set_own(position, own);
        }
        frame
    }

    /// Opens the body of a function.
    #[track_caller]
    pub fn function() -> Self {
        Self::call(true)
    }

    /// Opens one call of a closure, which is often an iteration of some adaptor's loop.
    #[track_caller]
    pub fn closure() -> Self {
        Self::call(false)
    }

    #[track_caller]
    fn call(is_function: bool) -> Self {
        let call = Call { site: recorder::site(), is_function };
        here();
        let frame = Self::open(Mask::TRUE, !is_function);
        limits::check_call(recorder::with(|recorder| {
            let frames = &mut recorder.frames;
            frames.stack.last_mut().expect("it was just opened").call = Some(call);
            frames.calls += usize::from(is_function);
            frames.calls
        }));
        frame
    }

    /// Opens a labelled block.
    pub fn block() -> Self {
        Self::open(Mask::TRUE, false)
    }

    /// Opens the code that runs where `condition` holds, unless it holds nowhere.
    pub fn arm(condition: Mask) -> Option<Self> {
        (!condition.is_false()).then(|| Self::open(condition, false))
    }

    /// Stands for this frame as the owner of its variables and as the target of an exit.
    pub fn owner(&self) -> Owner {
        self.0
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        recorder::with(|recorder| {
            let frames = &mut recorder.frames;
            let entry = frames.stack.pop().expect("a frame is closed once");
            frames.masked.pop_if(|position| *position == frames.stack.len());
            frames.ambient = entry.outer;
            if let Some(call) = entry.call {
                frames.calls -= usize::from(call.is_function);
                // A panic of plain code is reported at the last line that ran, so unwinding leaves it alone.
                if !std::thread::panicking() {
                    recorder::at(call.site);
                }
            }
            if entry.is_iteration {
                recorder.builder.close_iteration();
            }
        });
    }
}

/// Where every frame that was opened after `owner` is live.
pub(super) fn since(owner: Owner) -> Mask {
    let owns: Vec<Mask> = recorder::with(|recorder| {
        let Frames { stack, masked, .. } = &recorder.frames;
        masked
            .iter()
            .map(|&k| &stack[k])
            .filter(|entry| entry.serial > owner)
            .map(|entry| entry.own)
            .collect()
    });
    owns.into_iter().fold(Mask::TRUE, Mask::and)
}

/// Where the current code is live.
pub(super) fn live() -> Mask {
    since(Owner::UNKNOWN)
}

/// The masks of the frames that are not plainly live. It adds no nodes, unlike [`live`].
pub(super) fn masks() -> Vec<Raw> {
    recorder::with(|recorder| {
        recorder.frames.masked.iter().map(|&k| recorder.frames.stack[k].own.0).collect()
    })
}

/// Whether every path has left some open frame.
pub fn all_left() -> bool {
    recorder::with(|recorder| recorder.frames.masked.iter().any(|&k| recorder.frames.stack[k].own.is_false()))
}

/// Where the current code is live, among the paths that entered `frame`.
pub(super) fn inside(frame: Owner) -> Mask {
    own(frame).and(since(frame))
}

fn own(frame: Owner) -> Mask {
    recorder::with(|recorder| recorder.frames.stack[recorder.frames.position(frame)].own)
}

/// The live paths leave `frame`: the twin of `return`, `break` and `continue`.
#[track_caller]
pub fn leave(frame: Owner) {
    here();
    let staying = own(frame).and(!since(frame));
    set_own(recorder::with(|recorder| recorder.frames.position(frame)), staying);
}

/// Notes that every live path has panicked. That is what ends `while knots[i] < x { i += 1; }`.
pub(super) fn end_live_paths() {
    if let Some(position) = recorder::with(|recorder| recorder.frames.masked.last().copied()) {
        set_own(position, Mask::FALSE);
    }
}

/// Runs `body` where `mask` holds, unless it holds nowhere.
pub(super) fn under<R>(mask: Mask, body: impl FnOnce() -> R) -> Option<R> {
    let _frame = Frame::arm(mask)?;
    Some(body())
}

/// Runs a search whose few small steps belong to the iteration around them, and make no loop of their own.
pub(super) fn unmarked<R>(search: impl FnOnce() -> R) -> R {
    let outer = recorder::with(|recorder| std::mem::replace(&mut recorder.frames.unmarked, true));
    let found = search();
    recorder::with(|recorder| recorder.frames.unmarked = outer);
    found
}

pub(super) fn is_stepping() -> bool {
    recorder::with(|recorder| recorder.frames.stepping)
}

pub(super) fn stepping<R>(is_stepping: bool, request: impl FnOnce() -> R) -> R {
    let outer = recorder::with(|recorder| std::mem::replace(&mut recorder.frames.stepping, is_stepping));
    let item = request();
    recorder::with(|recorder| recorder.frames.stepping = outer);
    item
}

pub(super) fn ambient<R>(action: impl FnOnce(&mut Ambient) -> R) -> R {
    recorder::with(|recorder| action(&mut recorder.frames.ambient))
}

pub(super) fn note_known_test() {
    recorder::with(|recorder| recorder.frames.known_tests += 1);
}

/// While it lives, writes in the current frame go to a place of the given owner.
pub struct Writing(Owner);

impl Writing {
    /// Names the owner.
    #[track_caller]
    pub fn to(owner: Owner) -> Self {
        here();
        Self(ambient(|ambient| std::mem::replace(&mut ambient.writing_to, owner)))
    }

    /// Ends the write, and passes on its result.
    pub fn done<R>(self, result: R) -> R {
        result
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        ambient(|ambient| ambient.writing_to = self.0);
    }
}

/// The owner of the place that is being written.
pub(super) fn writing_to() -> Owner {
    ambient(|ambient| ambient.writing_to)
}

/// Where the current write takes effect.
pub(super) fn writing() -> Mask {
    since(writing_to())
}

/// Refuses a change that cannot be undone on the paths that do not make it.
pub(super) fn require_all(mask: Mask, what: &str, help: &str) {
    if !mask.is_true() {
        refuse(format!("{what} under a condition that {VARIES}"), help);
    }
}
