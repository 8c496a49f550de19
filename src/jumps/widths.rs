//! The widths of the ramps: taken afresh for each market, reported, and pinned on request.

use std::sync::{Arc, Mutex};

use aad_core::ir::{Scalar, Word};
use aad_core::lock;

use super::Analysis;
use crate::{Error, ErrorKind, Inputs, Output, Pricer, Risk};

/// The ramp that stands in for one unrolled comparison.
///
/// It is measured in the units of the values that are compared, from the point at which they are equal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Width {
    /// The comparison's source file.
    pub file: &'static str,
    /// Its line.
    pub line: u32,
    /// Its column.
    pub column: u32,
    /// 1 if the ramp serves first derivatives, and 2 if it serves second ones.
    pub order: u8,
    /// How far the ramp reaches to the side on which the comparison is false.
    pub below: f64,
    /// How far it reaches to the other side. The two differ only if an even ramp would cover a value that
    /// many paths share.
    pub above: f64,
}

/// The ramps of a pricer at one market, in the order in which a path meets them. It reads as a slice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Widths(Vec<Width>);

impl Widths {
    /// Ramps half as wide. If [pinning](Pricer::pin_widths) these moves a Greek by no more than its error,
    /// the bias of smoothing is below that error too.
    #[must_use]
    pub fn halved(&self) -> Self {
        let halve = |width: &Width| Width { below: width.below / 2.0, above: width.above / 2.0, ..*width };
        Self(self.0.iter().map(halve).collect())
    }

    fn new(analysis: &Analysis, words: &[Word]) -> Self {
        let sites = analysis.stages().flat_map(|(stage, order)| {
            stage.edges().map(move |edge| (stage.pilot.graph().site(edge.node), order))
        });
        let width = |((site, order), ends): ((aad_core::Site, u8), &[Word])| {
            let [below, above] = [0, 1].map(|end| f64::from_word(ends[end]).abs());
            Width { file: site.file(), line: site.line(), column: site.column(), order, below, above }
        };
        Self(sites.zip(words.chunks_exact(2)).map(width).collect())
    }

    /// Whether they belong to the comparisons that this analysis smooths.
    pub(crate) fn fit(&self, analysis: &Analysis) -> bool {
        let words = self.words();
        words.len() == analysis.ramp_words() && Self::new(analysis, &words) == *self
    }

    pub(crate) fn words(&self) -> Vec<Word> {
        self.0.iter().flat_map(|width| [-width.below, width.above]).map(f64::to_word).collect()
    }
}

impl std::ops::Deref for Widths {
    type Target = [Width];

    fn deref(&self) -> &[Width] {
        &self.0
    }
}

/// Where a pricer's runs get their widths, unless it has pinned them.
#[derive(Default)]
pub(crate) struct Ramps {
    /// The inputs of the latest run, with its widths. Many runs at one market need one pilot.
    latest: Mutex<Option<Arc<[Word]>>>,
}

impl Ramps {
    /// Appends the widths to a market's inputs.
    pub fn append(&self, analysis: &Analysis, inputs: &mut Vec<Word>) -> Result<(), Error> {
        if analysis.ramp_words() == 0 {
            return Ok(());
        }
        let latest = || lock(&self.latest);
        let known = latest().clone().filter(|known| known.starts_with(inputs));
        match known {
            Some(known) => inputs.extend(&known[inputs.len()..]),
            None => {
                inputs.extend(analysis.widths(inputs)?);
                *latest() = Some(inputs[..].into());
            }
        }
        Ok(())
    }
}

impl<M: Inputs, O: Output> Pricer<M, O> {
    /// The ramps that a run at this market would use.
    ///
    /// # Errors
    /// The market has another shape or a NaN, or a `#[aad(width = ..)]` is negative or not finite.
    pub fn widths(&self, market: &M) -> Result<Widths, Error> {
        let analysis = &self.model.analysis;
        Ok(Widths::new(analysis, &self.inputs_of(market)?[analysis.market_words()..]))
    }

    /// Makes every later run use these widths, whatever its market.
    ///
    /// That saves the pilot that each new market needs, and makes Greeks at nearby markets comparable.
    ///
    /// # Errors
    /// The widths belong to other comparisons than this pricer smooths.
    pub fn pin_widths(&mut self, widths: &Widths) -> Result<(), Error> {
        if !widths.fit(&self.model.analysis) {
            let cause = "these widths belong to other comparisons than this pricer smooths";
            let fix = "take them from `pricer.widths(&market)` or `risk.widths()` of this same pricer";
            return Err(Error::new(ErrorKind::InvalidInput, cause).help(fix));
        }
        self.pinned = Some(widths.clone());
        Ok(())
    }

    /// Goes back to taking the widths afresh for each market.
    pub fn unpin_widths(&mut self) {
        self.pinned = None;
    }
}

impl<M: Inputs> Risk<M> {
    /// The ramps that this run's Greeks were taken through.
    pub fn widths(&self) -> Widths {
        self.report.context().map_or_else(Widths::default, |context| {
            Widths::new(&context.analysis, &context.inputs[context.analysis.market_words()..])
        })
    }
}
