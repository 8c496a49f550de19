//! Comparisons, for any type that Rust can compare.
//!
//! The native operator runs once for each way in which the masks that it asks about can fall. Two reals ask
//! about one mask, and tuples, options and sequences about several, so one mechanism serves them all, in
//! generic code too.

use super::recorder::{self, here};
use super::scalar::{VARIES, not_known};
use super::{Mask, frames};

/// How often one comparison may be run.
const MOST_RUNS: usize = 4096;

/// The answers given in the current run of a comparison.
#[derive(Default)]
pub(super) struct Oracle {
    answers: Vec<(Mask, bool)>,
    /// The first question of this run that had no answer yet. It was told `false`, as were later ones.
    open: Option<Mask>,
}

/// The answer for a mask in this run.
pub(super) fn ask(mask: Mask) -> bool {
    let answer = recorder::with(|recorder| {
        let oracle = recorder.oracle.as_mut()?;
        let given = oracle.answers.iter().find(|(asked, _)| asked.0 == mask.0).map(|&(_, answer)| answer);
        Some(given.unwrap_or_else(|| {
            oracle.open.get_or_insert(mask);
            false
        }))
    });
    answer.unwrap_or_else(|| not_known("a condition"))
}

/// Where a test holds. It must have no effects, because it runs several times.
pub(super) fn decide(test: impl Fn() -> bool) -> Mask {
    let outer = recorder::with(|recorder| recorder.oracle.take());
    let holds = explore(&test, &mut Vec::new(), &mut 0);
    recorder::with(|recorder| recorder.oracle = outer);
    if holds.known().is_some() {
        frames::note_known_test();
    }
    holds
}

fn explore(test: &dyn Fn() -> bool, answers: &mut Vec<(Mask, bool)>, runs: &mut usize) -> Mask {
    *runs += 1;
    if *runs > MOST_RUNS {
        recorder::refuse(
            format!("this compares too many values at once, each of which {VARIES}"),
            "compare them one by one, as in `a.iter().zip(&b).all(|(x, y)| x == y)`",
        );
    }
    let oracle = Oracle { answers: std::mem::take(answers), open: None };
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
            decide(|| *a $op *b)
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
