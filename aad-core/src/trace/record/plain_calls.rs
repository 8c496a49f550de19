//! The call of plain code that is being made, and what to tell a user whose varying value it would need.

use super::{VARIES, errors, recorder, refuse};

/// The advice when a value that varies is passed to plain code.
pub(super) const ANNOTATE_RECEIVER: &str =
    "put `#[differentiable]` on the function, the `impl` block or the type that receives it";

/// The crates that have twins here, by the start of their types' paths, with the feature for each.
const FEATURES: [(&str, &str); 7] = [
    ("nalgebra::", "`nalgebra`"),
    ("ndarray::", "`ndarray`"),
    ("num_complex::", "`num`"),
    ("num_traits::", "`num`"),
    ("rand::", "`rand`, `rand_0_9` or `rand_0_8`"),
    ("rand_distr::", "`rand`, `rand_0_9` or `rand_0_8`"),
    ("statrs::", "`statrs`"),
];

/// The name of a plain function's type, or that of a receiver's type with the method's.
#[derive(Clone, Copy)]
pub(super) struct CalleeName {
    path: &'static str,
    method: &'static str,
}

/// While it lives, plain code is being given its arguments, or is running.
pub(crate) struct PlainCall(Option<CalleeName>);

impl PlainCall {
    pub fn start() -> Self {
        errors::check_call();
        Self(recorder::with(|recorder| {
            recorder.builder.note_plain_call();
            recorder.callee.take()
        }))
    }

    pub fn name(path: &'static str, method: &'static str) {
        recorder::with(|recorder| recorder.callee = Some(CalleeName { path, method }));
    }
}

impl Drop for PlainCall {
    fn drop(&mut self) {
        recorder::with(|recorder| recorder.callee = self.0);
    }
}

impl CalleeName {
    fn path(self) -> &'static str {
        self.path.trim_start_matches('&').trim_start_matches("mut ")
    }

    /// The name without modules or arguments, as in `norm_cdf` and `Gamma::new`.
    fn short(self) -> String {
        let mut depth = 0;
        let is_outside = |c: &char| {
            depth += i32::from(*c == '<') - i32::from(*c == '>');
            depth == 0 && *c != '>'
        };
        let bare: String = self.path().chars().filter(is_outside).collect();
        let segments: Vec<&str> =
            bare.split("::").chain([self.method]).filter(|name| !name.is_empty()).collect();
        match segments[..] {
            [.., owner, name] if owner.starts_with(char::is_uppercase) => format!("{owner}::{name}"),
            [.., name] => name.to_owned(),
            [] => self.path.to_owned(),
        }
    }

    fn advice(self) -> Option<String> {
        let name = self.short().to_lowercase();
        if self.path().starts_with(env!("CARGO_CRATE_NAME")) {
            return Some(
                "read the elements one by one, as in `a[[i, j]]`, whose indices may vary".to_owned(),
            );
        }
        let is_cdf = ["cdf", "erf", "ppf", "pnorm", "qnorm"]
            .iter()
            .any(|part| name.split(['_', ':']).any(|word| word.starts_with(part) || word.ends_with(part)));
        let math =
            is_cdf.then_some("`aad::math` has `norm_cdf`, `norm_pdf`, `inv_norm_cdf`, `erf` and `erfc`");
        let feature = FEATURES.iter().find(|(start, _)| self.path().starts_with(start)).map(|(_, feature)| {
            format!("that crate needs the feature {feature} of aad-compiler, and docs/other-crates.md lists the versions and the functions that it covers")
        });
        let advice: Vec<String> = feature.into_iter().chain(math.map(str::to_owned)).collect();
        (!advice.is_empty()).then(|| advice.join("; "))
    }
}

/// The short name of the plain code that is being called, if any is.
#[cfg(feature = "sampling")]
pub(crate) fn callee() -> Option<String> {
    recorder::with(|recorder| recorder.callee).map(CalleeName::short)
}

/// Ends the recording because code that was not translated needs the value of a node. Within the description of an
/// error, `stand_in` serves instead.
pub(crate) fn not_known<T>(what: &str, stand_in: T) -> T {
    if errors::allows_stand_in() {
        return stand_in;
    }
    let callee = recorder::with(|recorder| recorder.callee);
    let cause = format!("{what} that {VARIES} is passed to code that is not `#[differentiable]`");
    refuse(
        callee.map_or(cause.clone(), |callee| format!("{cause}: `{}`", callee.short())),
        callee.and_then(CalleeName::advice).map_or(ANNOTATE_RECEIVER.to_owned(), |advice| {
            format!("{advice}. If it is your own, {ANNOTATE_RECEIVER}")
        }),
    )
}
