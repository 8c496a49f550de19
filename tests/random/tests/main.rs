//! Random payoffs, which `generator` writes and the real macros compile. Each is held to its plain function.

mod check;
mod helpers;

#[allow(unused, clippy::all, reason = "nobody chose what these programs say")]
mod programs {
    use aad::prelude::*;

    use crate::check::check;
    use crate::helpers::*;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}
