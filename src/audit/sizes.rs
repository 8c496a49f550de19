//! Finds the size of bump at which a claim is judged.
//!
//! No one size suits every input. A bump must be wide for enough paths to cross a jump, and narrow for the value to be
//! nearly straight across it. So a search starts at a likely size, narrows while the two bumps clearly differ, and
//! otherwise widens while noise or rounding is large.
//!
//! Invariant: a search never narrows to be rid of noise. At some size no path crosses a jump, and the bumps then agree
//! exactly with a Greek that leaves the jump out.
//!
//! A size is a share of an input's scale. Sizes are powers of two, so that neighbouring sizes share their markets.

use super::bumps::{Bumps, CENTRAL, Side, Sides};
use super::compare::{Claim, Comparison};
use crate::Error;

/// Where a search starts, and how far it may widen.
#[derive(Clone, Copy)]
struct Span {
    first: f64,
    widest: f64,
}

/// Bumps that paths cross jumps in.
const WIDE: Span = Span { first: 1.0 / 64.0, widest: 1.0 / 4.0 };
/// Bumps that give the slope of a formula or of each path.
const FINE: Span = Span { first: 1.0 / 8192.0, widest: 1.0 / 128.0 };
const NARROWEST: f64 = 1e-10;
/// A search narrows while the two bumps differ by more than this share of the derivative.
const STRAIGHT: f64 = 1e-3;
/// A search widens while the tolerance is more than this share of the derivative.
const SHARP: f64 = 0.02;

/// The comparison that decides a claim, or `None` if the payoff fails at every bump.
pub(super) fn deciding(claim: &Claim<'_>, bumps: &mut Bumps<'_>) -> Result<Option<Comparison>, Error> {
    let mut search = Search { claim, bumps };
    if !claim.subject.has_draws {
        return search.fine();
    }
    let wide = search.on_best_side(WIDE)?;
    if !claim.is_pathwise() || claim.subject.is_f32 || wide.is_none_or(|wide| wide.fails()) {
        return Ok(wide);
    }
    // Fine bumps have almost no noise, so they find a small error in one input of a large group. They cannot see a
    // jump, so they may fail a claim but never pass it.
    Ok(search.fine()?.filter(Comparison::fails).or(wide))
}

struct Search<'s, 'a> {
    claim: &'s Claim<'s>,
    bumps: &'s mut Bumps<'a>,
}

impl Search<'_, '_> {
    fn fine(&mut self) -> Result<Option<Comparison>, Error> {
        let found = self.on_best_side(FINE)?;
        let Some(failed) = found.filter(Comparison::fails) else { return Ok(found) };
        // A wrong derivative is as wrong at any size. A gap that fades came from a solver's roughness in the value.
        for factor in [8.0, 64.0] {
            let wider = self.compare(failed.sides, factor * failed.size)?;
            if wider.is_some_and(|wider| !wider.fails() && wider.gap < failed.gap / 2.0) {
                return Ok(wider);
            }
        }
        Ok(found)
    }

    /// Searches with central bumps, unless the market is at the edge of the payoff's domain or on a kink.
    fn on_best_side(&mut self, span: Span) -> Result<Option<Comparison>, Error> {
        let Some(start) = self.start(span)? else { return Ok(None) };
        let found = self.settle(start, span)?;
        let is_suspect = found.fails() && found.sides == CENTRAL && !self.claim.is_second();
        if is_suspect && self.claim.is_at_kink(self.bumps, &found)? {
            // The value has a slope on each side, and the payoff's comparisons say which of them the Greek is.
            let mut sides = Vec::new();
            for side in [Side::Above, Side::Below] {
                if let Some(start) = self.compare([side, Side::Both], start.size)? {
                    sides.push(self.settle(start, span)?);
                }
            }
            let best = sides
                .into_iter()
                .filter(|side| !side.fails())
                .min_by(|a, b| a.tolerance.total_cmp(&b.tolerance));
            return Ok(best.or(Some(found)));
        }
        Ok(Some(found))
    }

    /// The first comparison for which the payoff can be run.
    fn start(&mut self, span: Span) -> Result<Option<Comparison>, Error> {
        for size in [span.first, span.first / 16.0, span.first / 4096.0] {
            for sides in self.bumps.choices() {
                if let Some(start) = self.compare(sides, size)? {
                    return Ok(Some(start));
                }
            }
        }
        Ok(None)
    }

    fn settle(&mut self, start: Comparison, span: Span) -> Result<Comparison, Error> {
        if is_bent(&start) { self.narrow(start) } else { self.widen(start, span.widest) }
    }

    fn narrow(&mut self, mut found: Comparison) -> Result<Comparison, Error> {
        while is_bent(&found) && found.size > NARROWEST {
            let Some(next) = self.compare(found.sides, found.size / 4.0)? else { break };
            found = next;
        }
        Ok(found)
    }

    fn widen(&mut self, mut best: Comparison, widest: f64) -> Result<Comparison, Error> {
        let mut size = best.size;
        while size < widest && !best.fails() && self.is_blunt(&best) {
            size *= 2.0;
            let Some(next) = self.compare(best.sides, size)? else { break };
            // A bump that moves nothing has a small tolerance only because it has seen nothing.
            let sees_more = best.is_flat && !next.is_flat && !is_bent(&next);
            if next.tolerance < best.tolerance || sees_more || (next.fails() && !is_bent(&next)) {
                best = next;
            } else if is_bent(&next) {
                break;
            }
        }
        Ok(best)
    }

    /// Whether a wider bump might tell more.
    fn is_blunt(&self, found: &Comparison) -> bool {
        if found.is_flat && found.norm == 0.0 {
            self.claim.subject.has_draws
        } else {
            found.tolerance > SHARP * found.norm
        }
    }

    fn compare(&mut self, sides: Sides, size: f64) -> Result<Option<Comparison>, Error> {
        self.claim.compare(self.bumps, sides, size)
    }
}

fn is_bent(found: &Comparison) -> bool {
    found.curvature > STRAIGHT * found.norm
}
