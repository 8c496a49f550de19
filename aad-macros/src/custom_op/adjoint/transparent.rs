//! Finds the bodies whose result shows whether the adjoint needs guards, which spares a test of every adjoint.
//!
//! A guard matters only where a zero seed meets a slope that is not finite. With sums, products, `sqrt` and `exp`
//! alone, that takes a value that is not finite. If every value is used, such a one shows in the result or in
//! the operand of an `exp`.

use quote::ToTokens;

/// What a body's adjoint may skip.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// Nothing.
    Opaque,
    /// Every scalar input's adjoint is written to, so none is left at the `-0.0` that it starts from.
    UsesAll,
    /// Besides, guards are needed only where the result or the sum of the exponents is not finite.
    Transparent,
}

/// What is known of a body so far.
#[derive(Default)]
pub struct Transparency {
    can_drop: bool,
    can_hide: bool,
    /// The adjoints of the variables that nothing has read yet.
    unread: Vec<String>,
}

impl Transparency {
    /// Notes something that can drop a value, such as a branch, an assignment or a call.
    pub fn lose(&mut self) {
        self.can_drop = true;
    }

    pub fn apply(&mut self, prim: &str) {
        self.can_hide |= !["Add", "Sub", "Mul", "Neg", "Sqrt", "Exp"].contains(&prim);
    }

    pub fn write(&mut self, adjoint: &impl ToTokens) {
        self.unread.push(adjoint.to_token_stream().to_string());
    }

    pub fn read(&mut self, adjoint: &impl ToTokens) {
        let adjoint = adjoint.to_token_stream().to_string();
        self.unread.retain(|other| *other != adjoint);
    }

    pub fn verdict(&self, has_one_result: bool) -> Verdict {
        match (self.can_drop || !self.unread.is_empty(), self.can_hide || !has_one_result) {
            (true, _) => Verdict::Opaque,
            (false, true) => Verdict::UsesAll,
            (false, false) => Verdict::Transparent,
        }
    }
}
