//! Prints the coefficients of the normal quantile, so that generated source shares them with the host.

use aad_core::ir::special::as241;

use super::language::Language;
use super::text::Text;

pub(super) fn print(text: &mut Text, language: Language) {
    text.line("// The coefficients of M. J. Wichura's algorithm AS 241 (Applied Statistics 37, 1988).");
    text.line(language.real_constant("CENTRE_EDGE", as241::CENTRE_EDGE));
    text.line(language.real_constant("CENTRE_EDGE_SQUARED", as241::CENTRE_EDGE_SQUARED));
    text.line(language.real_constant("TAIL_ORIGIN", as241::TAIL_ORIGIN));
    text.line(language.real_constant("FAR_TAIL_ORIGIN", as241::FAR_TAIL_ORIGIN));
    for (name, ratio) in [("CENTRE", as241::CENTRE), ("TAIL", as241::TAIL), ("FAR_TAIL", as241::FAR_TAIL)] {
        language.coefficients(text, &format!("{name}_ABOVE"), &ratio.above);
        language.coefficients(text, &format!("{name}_BELOW"), &ratio.below);
    }
    text.blank();
}
