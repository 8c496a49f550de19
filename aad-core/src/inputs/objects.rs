//! Fields behind pointers, which may be trait objects.
//!
//! `#[differentiable(inputs)]` gives a trait [`Object`] as a supertrait, and makes its `dyn` type a [`Pointee`]. A walk
//! then reaches the concrete type's fields through a visitor whose own type is erased.

use std::any::{Any, type_name};
use std::fmt::{self, Debug};
use std::rc::Rc;
use std::sync::Arc;

use super::visitor::Unquoted;
use super::{Aspect, Cursor, Field, Fixed, Source, Step, Visitor, flat};
use crate::Estimate;
use crate::ir::{Type, Word};

/// What a pointer in a market may point to: a field, or a trait object. The methods are those of [`Field`].
#[allow(missing_docs)]
#[diagnostic::on_unimplemented(
    message = "a market cannot hold a pointer to `{Self}`",
    label = "the inputs behind this cannot be seen",
    note = "for a trait object, write `#[differentiable(inputs)]` on the trait; if the type adds `Send` or `Sync`, the \
            trait needs both as supertraits",
    note = "for a struct or an enum, put `#[derive(Inputs)]` on it"
)]
pub trait Pointee {
    type Greeks: Clone + Debug;
    type Traced: ?Sized;

    fn visit_pointee<V: Visitor>(&self, visitor: &mut V);
    fn set_pointee(&mut self, values: &mut Cursor<'_, f64>);
    fn pointee_greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks;
    fn traced_pointee(&self, source: &mut Source) -> Box<Self::Traced>;
}

/// What a shared pointer in a market may point to. Setting its inputs copies it first, so other owners keep theirs.
#[diagnostic::on_unimplemented(
    message = "a market cannot hold a shared pointer to `{Self}`",
    label = "the inputs behind this cannot be seen, or cannot be copied",
    note = "for a trait object, write `#[differentiable(inputs)]` on the trait; if the type adds `Send` or `Sync`, the \
            trait needs both as supertraits",
    note = "for a struct or an enum, put `#[derive(Inputs, Clone)]` on it"
)]
pub trait SharedPointee: Pointee {
    /// A copy, unless this is a trait object whose type is not `Clone`.
    fn copy_pointee(&self) -> Option<Box<Self>>;
}

#[diagnostic::do_not_recommend]
impl<T: Field> Pointee for T {
    type Greeks = T::Greeks;
    type Traced = T::Traced;

    fn visit_pointee<V: Visitor>(&self, visitor: &mut V) {
        self.visit(visitor);
    }

    fn set_pointee(&mut self, values: &mut Cursor<'_, f64>) {
        self.set(values);
    }

    fn pointee_greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> T::Greeks {
        self.greeks(estimates)
    }

    fn traced_pointee(&self, source: &mut Source) -> Box<T::Traced> {
        Box::new(self.traced(source))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Field + Clone> SharedPointee for T {
    fn copy_pointee(&self) -> Option<Box<T>> {
        Some(Box::new(self.clone()))
    }
}

/// A pointer adds nothing to names. `$unique` gives what it points to for writing, if it can.
macro_rules! pointer {
    ($pointer:ident: $bound:ident, |$this:ident| $unique:expr) => {
        impl<T: $bound + ?Sized> Field for $pointer<T> {
            type Greeks = Box<T::Greeks>;
            type Traced = $pointer<T::Traced>;

            fn visit<V: Visitor>(&self, visitor: &mut V) {
                T::visit_pointee(self, visitor);
            }

            fn set(&mut self, values: &mut Cursor<'_, f64>) {
                let $this = self;
                match $unique {
                    Some(pointee) => T::set_pointee(pointee, values),
                    None => values.pass_over(flat::values($this).len()),
                }
            }

            fn greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Self::Greeks {
                Box::new(T::pointee_greeks(self, estimates))
            }

            fn traced(&self, source: &mut Source) -> Self::Traced {
                T::traced_pointee(self, source).into()
            }
        }
    };
    ($pointer:ident) => {
        pointer!($pointer: SharedPointee, |shared| {
            if $pointer::get_mut(shared).is_none()
                && let Some(copy) = T::copy_pointee(shared)
            {
                *shared = copy.into();
            }
            $pointer::get_mut(shared)
        });
    };
}

pointer!(Box: Pointee, |boxed| Some(&mut **boxed));
pointer!(Arc);
pointer!(Rc);

/// The walks of [`Field`] that name no other type, in a form that a trait object can have.
#[allow(missing_docs)]
pub trait Object {
    fn aad_visit_object(&self, visitor: &mut dyn ObjectVisitor);
    fn aad_set_object(&mut self, values: &mut Cursor<'_, f64>);
    /// The Greek of each input, in order, since the object's type is not known.
    fn aad_object_greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Vec<Estimate>;
}

impl<T: Field> Object for T {
    fn aad_visit_object(&self, visitor: &mut dyn ObjectVisitor) {
        let mut erased = Erased(visitor);
        erased.shape(Aspect::Type, &Concrete(Unquoted(type_name::<T>()), typeid::of::<T>()));
        self.visit(&mut erased);
    }

    fn aad_set_object(&mut self, values: &mut Cursor<'_, f64>) {
        self.set(values);
    }

    fn aad_object_greeks(&self, estimates: &mut Cursor<'_, Estimate>) -> Vec<Estimate> {
        flat::values(self).iter().map(|_| estimates.take()).collect()
    }
}

/// An object's type. Its name is what is shown, but two types may share one.
#[derive(Clone, PartialEq)]
struct Concrete(Unquoted, std::any::TypeId);

impl Debug for Concrete {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One of the calls that a [`Visitor`] receives.
pub enum Visit<'a> {
    Input(f64),
    Datum(Type, Word),
    Oversized,
    Shape(Aspect, AnyFixed),
    Enter(Step<'a>),
    Leave,
}

/// A [`Visitor`], in a form that a trait object can have.
pub trait ObjectVisitor {
    /// [`Visitor::in_data`].
    fn is_in_data(&mut self) -> &mut bool;
    /// Makes the call.
    fn receive(&mut self, visit: Visit<'_>);
}

impl<V: Visitor> ObjectVisitor for V {
    fn is_in_data(&mut self) -> &mut bool {
        self.in_data()
    }

    fn receive(&mut self, visit: Visit<'_>) {
        match visit {
            Visit::Input(value) => self.input(value),
            Visit::Datum(ty, word) => self.datum(ty, word),
            Visit::Oversized => self.oversized(),
            Visit::Shape(aspect, value) => self.shape(aspect, &value),
            Visit::Enter(step) => self.enter(step),
            Visit::Leave => self.leave(),
        }
    }
}

struct Erased<'a>(&'a mut dyn ObjectVisitor);

impl Visitor for Erased<'_> {
    fn in_data(&mut self) -> &mut bool {
        self.0.is_in_data()
    }

    fn input(&mut self, value: f64) {
        self.0.receive(Visit::Input(value));
    }

    fn datum(&mut self, ty: Type, word: Word) {
        self.0.receive(Visit::Datum(ty, word));
    }

    fn oversized(&mut self) {
        self.0.receive(Visit::Oversized);
    }

    fn shape<T: Fixed>(&mut self, aspect: Aspect, value: &T) {
        self.0.receive(Visit::Shape(aspect, AnyFixed(Arc::new(value.clone()))));
    }

    fn enter(&mut self, step: Step<'_>) {
        self.0.receive(Visit::Enter(step));
    }

    fn leave(&mut self) {
        self.0.receive(Visit::Leave);
    }
}

/// A piece of shape whose type is erased.
#[derive(Clone)]
pub struct AnyFixed(Arc<dyn Comparable>);

trait Comparable: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Fixed> Comparable for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl PartialEq for AnyFixed {
    fn eq(&self, other: &Self) -> bool {
        (*self.0).equals(&*other.0)
    }
}

impl Debug for AnyFixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
