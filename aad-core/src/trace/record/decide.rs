//! Comparisons, for any type that Rust can compare.
//!
//! The native operator runs once for each way in which the masks that it asks about can fall. Two reals ask
//! about one mask, and tuples, options and sequences about several, so one mechanism serves them all, in
//! generic code too.
//!
//! For `(a, b) == (c, d)`, the first run asks about `a == c`, which has no answer yet. So the test runs again with
//! `true`, where it goes on to ask about `b == d`, and with `false`, where it fails. The result is
//! `select(a == c, b == d, false)`.

use std::cell::RefCell;

use super::{Mask, VARIES, frames, here, not_known, recorder, recursion, refuse};

/// How often one comparison may be run.
const MOST_RUNS: usize = 4096;
/// After this many questions in one run, optional ones are left out, since each may double the runs.
const MOST_OPTIONAL: usize = 6;

/// The answers given in the current run of a comparison.
#[derive(Default)]
pub(super) struct Oracle {
    answers: Vec<(Mask, bool)>,
    /// The first question of this run that had no answer yet. It was told `false`, as were later ones.
    open: Option<Mask>,
    /// How many questions this run has asked.
    asked: usize,
}

/// The answer for a mask in this run.
pub(super) fn ask(mask: Mask) -> bool {
    let answer = recorder::with(|recorder| {
        let oracle = recorder.oracle.as_mut()?;
        oracle.asked += 1;
        let given = oracle.answers.iter().find(|(asked, _)| asked.0 == mask.0).map(|&(_, answer)| answer);
        Some(given.unwrap_or_else(|| {
            oracle.open.get_or_insert(mask);
            false
        }))
    });
    answer.unwrap_or_else(|| not_known("a condition", false))
}

/// Whether a question can be asked now, and would not multiply the runs too far.
pub(crate) fn has_room() -> bool {
    recorder::with(|recorder| recorder.oracle.as_ref().is_some_and(|oracle| oracle.asked < MOST_OPTIONAL))
}

/// Each distinct result that `work` can have, with the paths that have it. It must have no effects.
pub(super) fn possible_results<T: PartialEq>(work: impl Fn() -> T) -> Vec<(Mask, T)> {
    let seen = RefCell::new(Vec::new());
    explore_all(&|| {
        let result = work();
        let mut seen = seen.borrow_mut();
        if !seen.contains(&result) {
            seen.push(result);
        }
        false
    });
    match seen.into_inner() {
        only if only.len() == 1 => only.into_iter().map(|result| (Mask::TRUE, result)).collect(),
        several => several.into_iter().map(|result| (explore_all(&|| work() == result), result)).collect(),
    }
}

/// Where a test holds. It must have no effects, because it runs several times.
pub(crate) fn decide(test: impl Fn() -> bool) -> Mask {
    let holds = explore_all(&test);
    if holds.known().is_some() {
        frames::note_known_test();
    }
    holds
}

/// As [`decide`], for a test that is none of the user's and so cannot end a loop.
pub(crate) fn explore_all(test: &dyn Fn() -> bool) -> Mask {
    let outer = recorder::with(|recorder| recorder.oracle.take());
    let holds = explore(test, &mut Vec::new(), &mut 0);
    recorder::with(|recorder| recorder.oracle = outer);
    holds
}

fn explore(test: &dyn Fn() -> bool, answers: &mut Vec<(Mask, bool)>, runs: &mut usize) -> Mask {
    *runs += 1;
    if *runs > MOST_RUNS {
        refuse(
            format!("this compares too many values at once, each of which {VARIES}"),
            "compare them one by one, as in `a.iter().zip(&b).all(|(x, y)| x == y)`",
        );
    }
    let oracle = Oracle { answers: std::mem::take(answers), open: None, asked: 0 };
    recorder::with(|recorder| recorder.oracle = Some(oracle));
    let result = test();
    let oracle = recorder::with(|recorder| recorder.oracle.take()).expect("the oracle stays in place");
    *answers = oracle.answers;
    let Some(question) = oracle.open else { return Mask::new(result) };
    let [yes, no] = [true, false].map(|answer| {
        answers.push((question, answer));
        let holds = explore(test, answers, runs);
        answers.pop();
        holds
    });
    match (yes.known(), no.known()) {
        (Some(true), Some(false)) => question,
        _ => Mask(question.choose(yes.0, no.0)),
    }
}

macro_rules! comparisons {
    ($($name:ident $op:tt $bound:ident),+) => {$(
        #[doc = concat!("The twin of `a ", stringify!($op), " b`.")]
        #[track_caller]
        pub fn $name<A: $bound<B> + ?Sized, B: ?Sized>(a: &A, b: &B) -> Mask {
            here();
            recursion::settled(decide(|| *a $op *b))
        }
    )+};
}

comparisons!(
    eq == PartialEq,
    ne != PartialEq,
    lt < PartialOrd,
    le <= PartialOrd,
    gt > PartialOrd,
    ge >= PartialOrd
);
