//! The names of a market's leaves, spelled as Rust would reach them.

use super::visitor::walk;
use super::{Aspect, Field, Fixed, Step, Visitor};
use crate::ir::{Type, Word};

/// The name of each of the market's [`words`](super::words).
pub fn word_names<M: Field + ?Sized>(market: &M) -> Vec<String> {
    let Names { mut inputs, data, .. } = walk(market);
    inputs.extend(data);
    inputs
}

pub(super) fn input_names<M: Field + ?Sized>(market: &M) -> Vec<String> {
    walk::<Names>(market).inputs
}

/// For each piece of the market's shape, in order: its field, its aspect and its value as text.
pub(super) fn shape_pieces<M: Field + ?Sized>(market: &M) -> Vec<(String, Aspect, String)> {
    let mut names = Names { shape: Some(Vec::new()), ..Names::default() };
    market.visit(&mut names);
    names.shape.unwrap_or_default()
}

#[derive(Default)]
struct Names {
    path: String,
    inputs: Vec<String>,
    data: Vec<String>,
    /// Filled only on request, since fixed fields can be large.
    shape: Option<Vec<(String, Aspect, String)>>,
    in_data: bool,
}

impl Visitor for Names {
    fn in_data(&mut self) -> &mut bool {
        &mut self.in_data
    }

    fn input(&mut self, _: f64) {
        self.inputs.push(self.path.clone());
    }

    fn datum(&mut self, _: Type, _: Word) {
        self.data.push(self.path.clone());
    }

    fn shape<T: Fixed>(&mut self, aspect: Aspect, value: &T) {
        if let Some(shape) = &mut self.shape {
            shape.push((self.path.clone(), aspect, format!("{value:?}")));
        }
    }

    fn within(&mut self, step: Step<'_>, visit: impl FnOnce(&mut Self)) {
        let outer = self.path.len();
        self.path += &match step {
            Step::Field(name) if outer == 0 => name.to_owned(),
            Step::Field(name) => format!(".{name}"),
            Step::Index(index) => format!("[{index}]"),
            Step::Key(key) => format!("[{key:?}]"),
        };
        visit(self);
        self.path.truncate(outer);
    }
}
