//! Finds the bodies whose result shows whether the adjoint needs guards, which spares a NaN test of every adjoint.
//!
//! A guard matters only where a zero seed meets a partial derivative that is not finite. With sums, products, `sqrt`
//! and `exp` alone, that takes a value that is not finite. If every value is used, such a value shows in the result,
//! or as an `exp` that is 0. So `(x * y).exp()` qualifies, and `x.max(y)`, which can drop an infinite `y`, does not.

use quote::ToTokens;

use crate::syntax::text_of;

/// What a body's adjoint may skip.
#[derive(Clone, Copy, PartialEq)]
pub enum Shortcut {
    /// The adjoints are tested for NaN, and each `-0.0` among them is made 0.
    None,
    /// Every scalar input's adjoint is written to, so none is left at the `-0.0` that it starts from.
    SkipTidying,
    /// All inputs are used, and guards are needed only where the result is not finite, or an `exp` or a `sqrt` is 0.
    SkipNanTest,
}

/// What is known of a body so far.
#[derive(Default)]
pub struct ShortcutAnalysis {
    may_drop_a_value: bool,
    /// Whether a primitive may give a finite result for an operand that is not finite.
    may_hide_infinity: bool,
    /// The adjoints of the variables that nothing has read yet.
    unread: Vec<String>,
    /// The adjoints of the scalar inputs that nothing has read yet.
    unread_inputs: Vec<String>,
}

impl ShortcutAnalysis {
    /// Notes something that can drop a value, such as a branch, an assignment or a call.
    pub fn note_possible_drop(&mut self) {
        self.may_drop_a_value = true;
    }

    pub fn apply(&mut self, prim: &str) {
        self.may_hide_infinity |= !["Add", "Sub", "Mul", "Neg", "Sqrt", "Exp"].contains(&prim);
    }

    pub fn input(&mut self, adjoint: &impl ToTokens) {
        self.unread_inputs.push(text_of(&adjoint));
    }

    pub fn write(&mut self, adjoint: &impl ToTokens) {
        self.unread.push(text_of(&adjoint));
    }

    pub fn read(&mut self, adjoint: &impl ToTokens) {
        let adjoint = text_of(&adjoint);
        self.unread.retain(|other| *other != adjoint);
        self.unread_inputs.retain(|other| *other != adjoint);
    }

    /// The unread variables, to be given back to [`Self::leave_loop`].
    pub fn enter_loop(&self) -> Vec<String> {
        self.unread.clone()
    }

    /// A loop may not run at all, so a value that only it reads may be dropped.
    pub fn leave_loop(&mut self, unread_before: Vec<String>) {
        self.unread.extend(unread_before);
    }

    pub fn shortcut(&self, has_one_result: bool) -> Shortcut {
        let may_hide_infinity = self.may_hide_infinity || !self.unread.is_empty() || !has_one_result;
        match (self.may_drop_a_value || !self.unread_inputs.is_empty(), may_hide_infinity) {
            (true, _) => Shortcut::None,
            (false, true) => Shortcut::SkipTidying,
            (false, false) => Shortcut::SkipNanTest,
        }
    }
}
