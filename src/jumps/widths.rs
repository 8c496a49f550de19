//! The widths of the ramps, as users see them and pin them.

use aad_core::ir::{Scalar, Word};

use super::{Analysis, RampEnds};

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
    /// Ramps half as wide. If [pinning](crate::Pricer::pin_widths) these moves a Greek by no more than its error,
    /// the bias of smoothing is below that error too.
    #[must_use]
    pub fn halved(&self) -> Self {
        let halve = |width: &Width| Width { below: width.below / 2.0, above: width.above / 2.0, ..*width };
        Self(self.0.iter().map(halve).collect())
    }

    pub(crate) fn new(analysis: &Analysis, RampEnds { first, jumps, kinks }: &RampEnds) -> Self {
        let sites = analysis.smoothings().flat_map(|(smoothing, order)| {
            smoothing.edges().map(move |edge| (smoothing.pilot.graph().site(edge.node), order))
        });
        let width = |((site, order), ends): ((aad_core::Site, u8), &[Word; 2])| {
            let [below, above] = ends.map(|end| f64::from_word(end).abs());
            Width { file: site.file(), line: site.line(), column: site.column(), order, below, above }
        };
        let ends = [first, jumps, kinks].into_iter().flat_map(|ends| ends.as_chunks().0);
        Self(sites.zip(ends).map(width).collect())
    }

    /// Whether these widths belong to the comparisons that an analysis smooths.
    pub(crate) fn fit(&self, analysis: &Analysis) -> bool {
        Self::new(analysis, &self.ends(analysis)) == *self
    }

    /// The ends of the ramps, for an analysis that these widths fit.
    pub(crate) fn ends(&self, analysis: &Analysis) -> RampEnds {
        let mut ends = analysis.closed_ramps();
        let places = ends.first.iter_mut().chain(&mut ends.jumps).chain(&mut ends.kinks);
        let values = self.0.iter().flat_map(|width| [-width.below, width.above]);
        places.zip(values).for_each(|(place, value)| *place = value.to_word());
        ends
    }
}

impl std::ops::Deref for Widths {
    type Target = [Width];

    fn deref(&self) -> &[Width] {
        &self.0
    }
}
