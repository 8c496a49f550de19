//! Positions of types within a signature, by which an `impl` of a method is compared with the trait's declaration.

use syn::visit_mut::{self, VisitMut};
use syn::{Signature, Type};

/// The way from a signature to a type in it: which of the types directly inside to take at each level.
pub type TypePlace = Vec<usize>;

/// Shows each type among the inputs and the output to `look`, outer ones first. It may replace them.
pub fn visit_places(signature: &mut Signature, look: impl FnMut(&TypePlace, &mut Type)) {
    struct Walker<F>(TypePlace, F);
    impl<F: FnMut(&TypePlace, &mut Type)> VisitMut for Walker<F> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            self.1(&self.0, ty);
            self.0.push(0);
            visit_mut::visit_type_mut(self, ty);
            self.0.pop();
            *self.0.last_mut().expect("the signature is a level") += 1;
        }

        fn visit_receiver_mut(&mut self, _: &mut syn::Receiver) {}
    }
    let mut walker = Walker(vec![0], look);
    signature.inputs.iter_mut().for_each(|input| walker.visit_fn_arg_mut(input));
    walker.visit_return_type_mut(&mut signature.output);
}
