//! The conformance suite. Every test runs hand-built graphs on every back end and instruction set that this
//! machine has, and compares them with the graph evaluator. A back end joins by appearing in `Target::all`.

mod accuracy;
mod calls;
mod exits;
mod harness;
mod precise;
mod primitives;
mod programs;
mod scopes;
mod single;

use aad_backends::isa::Isa;
use aad_backends::{Backend, Target};

#[test]
fn the_suite_covers_every_available_back_end_and_auto_is_the_last_on_the_cpu() {
    let targets = Target::all();
    for backend in Backend::available() {
        assert!(targets.contains(&Target::new(backend).unwrap()), "{backend:?}");
    }
    let fastest = Backend::available().into_iter().rfind(|&backend| backend != Backend::Cuda);
    assert_eq!(Some(Target::new(Backend::Auto).unwrap().backend()), fastest);
    if let Some(why) = aad_backends::cuda::obstacle() {
        assert!(std::env::var_os("AAD_REQUIRE_CUDA").is_none(), "{why}");
        eprintln!("skipped: the CUDA back end, because {why}");
    }
    if Isa::best() < Isa::Avx512 {
        eprintln!("skipped: instruction sets above {}, which this machine lacks", Isa::best().name());
    }
}
