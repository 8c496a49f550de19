//! Finds the bodies whose result shows whether the adjoint needs guards, which spares a test of every adjoint.
//!
//! A guard matters only where a zero seed meets a slope that is not finite. With sums, products, `sqrt` and `exp`
//! alone, that takes a value that is not finite. If every value is used, such a one shows in the result or as
//! an `exp` of 0.

use quote::ToTokens;

/// What a body's adjoint may skip.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    /// Nothing.
    Opaque,
    /// Every scalar input's adjoint is written to, so none is left at the `-0.0` that it starts from.
    UsesAll,
    /// Besides, guards are needed only where the result is not finite, or an `exp` or a `sqrt` is 0.
    Transparent,
}

/// What is known of a body so far.
#[derive(Default)]
pub struct Transparency {
    can_drop: bool,
    can_hide: bool,
    /// The adjoints of the variables that nothing has read yet.
    unread: Vec<String>,
    /// The same for scalar inputs, which have no slope of their own to spoil an adjoint with.
    unread_inputs: Vec<String>,
}

impl Transparency {
    /// Notes something that can drop a value, such as a branch, an assignment or a call.
    pub fn lose(&mut self) {
        self.can_drop = true;
    }

    pub fn apply(&mut self, prim: &str) {
        self.can_hide |= !["Add", "Sub", "Mul", "Neg", "Sqrt", "Exp"].contains(&prim);
    }

    pub fn input(&mut self, adjoint: &impl ToTokens) {
        self.unread_inputs.push(adjoint.to_token_stream().to_string());
    }

    pub fn write(&mut self, adjoint: &impl ToTokens) {
        self.unread.push(adjoint.to_token_stream().to_string());
    }

    pub fn read(&mut self, adjoint: &impl ToTokens) {
        let adjoint = adjoint.to_token_stream().to_string();
        self.unread.retain(|other| *other != adjoint);
        self.unread_inputs.retain(|other| *other != adjoint);
    }

    /// Gives what [`Self::leave_loop`] takes.
    pub fn enter_loop(&self) -> Vec<String> {
        self.unread.clone()
    }

    /// A loop may not run at all, so a value that only it reads may be dropped.
    pub fn leave_loop(&mut self, unread_before: Vec<String>) {
        self.unread.extend(unread_before);
    }

    pub fn verdict(&self, has_one_result: bool) -> Verdict {
        let can_hide = self.can_hide || !self.unread.is_empty() || !has_one_result;
        match (self.can_drop || !self.unread_inputs.is_empty(), can_hide) {
            (true, _) => Verdict::Opaque,
            (false, true) => Verdict::UsesAll,
            (false, false) => Verdict::Transparent,
        }
    }
}
