//! Prints a listing's routines, its tables, and the functions `forward` and `reverse` that run them.

use std::fmt::Display;

use aad_core::program::{Call, Space};

use super::language::Language;
use super::listing::{Body, Listing, Step};
use super::routine::TemplatePrinter;
use super::text::Text;

pub(super) struct Printer<'a> {
    pub language: Language,
    pub listing: &'a Listing<'a>,
    /// The names of the first uniforms, and so of their sums.
    pub names: &'a [&'a str],
}

impl Printer<'_> {
    /// Prints the whole listing, with `call` printing the body of each routine that is a call.
    pub fn print(&self, text: &mut Text, mut call: impl FnMut(&mut Text, &Call)) {
        let Self { language, listing, names } = *self;
        for (number, routine) in listing.routines.iter().enumerate() {
            text.open(language.function(&format!("routine_{number}"), routine.columns > 0, routine.loops));
            match &routine.body {
                Body::Template(template, carried) => {
                    TemplatePrinter::new(language, template, carried, names, routine.loops).print(text);
                }
                Body::Call(body) => call(text, body),
            }
            text.close();
            text.blank();
        }
        if !listing.places.is_empty() {
            text.line(
                "// For each instance of a routine in turn, the places that differ between its instances.",
            );
            language.places(text, "PLACES", &listing.places);
            text.blank();
        }
        let Listing { forward, reverse, .. } = listing;
        self.sweep(text, "forward", "Computes the outputs, and keeps what `reverse` needs.", forward);
        self.sweep(text, "reverse", "Carries the seeds back, and adds each adjoint to its sum.", reverse);
    }

    /// The uniforms that follow the inputs, as literals.
    pub fn constants(&self) -> impl Iterator<Item = String> {
        let program = self.listing.program;
        let types = self.listing.types(Space::Uniform, program.sizes.inputs..program.len_of(Space::Uniform));
        types.into_iter().zip(&program.constants).map(|(ty, &word)| self.language.literal(ty, word))
    }

    fn sweep(&self, text: &mut Text, name: &str, about: &str, steps: &[Step]) {
        let mut routines: Vec<u32> = steps.iter().map(|step| step.routine).collect();
        routines.sort_unstable();
        routines.dedup();
        // A compiler inlines each call, so a routine that runs in several steps is reached through a table.
        let table = (routines.len() < steps.len()).then(|| format!("{}_STEPS", name.to_uppercase()));
        if let Some(table) = &table {
            text.line(
                "// For each step: its routine, where its places start, and how many instances it has.",
            );
            let entries: Vec<u32> =
                steps.iter().flat_map(|step| [step.routine, step.start, step.count]).collect();
            self.language.places(text, table, &entries);
            text.blank();
        }
        text.line(format_args!("// {about}"));
        text.open(self.language.function(name, false, false));
        match table {
            Some(table) => self.dispatch(text, &table, steps.len(), &routines),
            None => {
                steps.iter().for_each(|step| text.line(self.call(step.routine, step.start, step.count) + ";"))
            }
        }
        text.close();
        text.blank();
    }

    fn dispatch(&self, text: &mut Text, table: &str, steps: usize, routines: &[u32]) {
        let language = self.language;
        if language != Language::Rust {
            text.line("#pragma unroll 1");
        }
        text.open(language.for_loop(steps));
        text.line(language.columns(table, "k * 3"));
        text.open(language.pick("switch (c[0])", "match c[0]"));
        for &routine in routines {
            let call = self.call(routine, "c[1]", "c[2]");
            text.line(
                language.pick(format!("case {routine}: {call}; break;"), format!("{routine} => {call},")),
            );
        }
        if language == Language::Rust {
            text.line("_ => unreachable!(),");
        }
        text.close();
        text.close();
    }

    fn call(&self, number: u32, start: impl Display, count: impl Display) -> String {
        let routine = &self.listing.routines[number as usize];
        let places = (routine.columns > 0).then(|| format!(", {}", self.language.rest("PLACES", start)));
        let count = routine.loops.then(|| format!(", {count}"));
        format!("routine_{number}(p{}{})", places.unwrap_or_default(), count.unwrap_or_default())
    }
}
