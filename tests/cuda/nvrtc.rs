//! The kernels through the real NVRTC, which needs no GPU.

use std::time::{Duration, Instant};

use aad::prelude::*;
use aad_backends::cuda::nvrtc::{self, Architecture};
use aad_backends::source::CudaSource;

use crate::payoffs::{Market, market, on_cpu, walk};
use crate::{ops, reference, skip};

/// A kernel whose loops had been unrolled would take minutes. The workloads take a fraction of this.
const SLOWEST: Duration = Duration::from_secs(5);

fn has_nvrtc() -> bool {
    static HAS: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    *HAS.get_or_init(|| {
        nvrtc::supported().inspect_err(|why| skip("compiling with NVRTC", &why.to_string())).is_ok()
    })
}

fn source(text: String) -> CudaSource {
    CudaSource { text, cell_size: 8, legs: Vec::new() }
}

/// The number before `unit` in what the assembler said of a kernel.
fn figure(log: &str, kernel: &str, unit: &str) -> u32 {
    let before =
        log.split_once(&format!("entry function '{kernel}'")).and_then(|(_, rest)| rest.split_once(unit));
    let number = before.and_then(|(before, _)| before.split_whitespace().next_back()?.parse().ok());
    number.unwrap_or_else(|| panic!("no {unit} of {kernel} in: {log}"))
}

/// The processor time of this thread where Linux gives it, since a busy machine stretches the clock's.
fn time<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let used = || {
        let stat = std::fs::read_to_string("/proc/thread-self/stat").ok()?;
        let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        user_and_system
            .map(|ticks| Some(Duration::from_millis(10 * ticks.parse::<u64>().ok()?)))
            .sum::<Option<Duration>>()
    };
    let (began, before, result) = (Instant::now(), used(), work());
    (result, used().zip(before).map_or(began.elapsed(), |(after, before)| after - before))
}

/// With `--nocapture` it prints the rows of the table in docs/cuda.md.
#[test]
fn every_workload_compiles_quickly_for_sm_80_and_sm_90() {
    for workload in reference::all().take_while(|_| has_nvrtc()) {
        for precision in [Precision::F64, Precision::F32] {
            let source = source((workload.build)(Backend::Interpreter, precision).cuda_source().unwrap());
            let cells = [80, 90].map(|capability| {
                let (image, elapsed) =
                    time(|| nvrtc::compile(&source, Architecture::Real(capability)).unwrap());
                let log = image.log();
                assert!(elapsed < SLOWEST, "{} took {elapsed:?} for sm_{capability}", workload.name);
                assert!(!log.contains("warning"), "{log}");
                let [forward, reverse] = ["aad_forward", "aad_reverse"]
                    .map(|kernel| ["registers", "bytes spill stores"].map(|unit| figure(log, kernel, unit)));
                let (spills, seconds) = (forward[1] + reverse[1], elapsed.as_secs_f64());
                format!("{} / {} | {spills} | {seconds:.1}", forward[0], reverse[0])
            });
            println!("| {} | {precision:?} | {} |", workload.name, cells.join(" | "));
        }
    }
}

#[payoff]
fn difference_of_squares(m: &Market, rng: &mut Rng) -> f64 {
    let (a, b) = (m.spot * rng.normal(), rng.normal());
    a * a - b * b
}

/// An instruction that names its rounding is one that the assembler may not fuse.
#[test]
fn the_payoffs_products_are_not_fused_and_nothing_is_atomic() {
    if has_nvrtc() {
        let text = on_cpu(difference_of_squares::PAYOFF, &market()).cuda_source().unwrap();
        let image = nvrtc::compile(&source(text), Architecture::Virtual(80)).unwrap();
        let ptx = String::from_utf8_lossy(image.bytes());
        let forward = ptx.split(".entry ").find(|kernel| kernel.starts_with("aad_forward")).unwrap();
        assert!(forward.contains("mul.rn.f64") && forward.contains("sub.rn.f64"), "{forward}");
        assert!(!forward.contains("fma.") && !forward.contains("mul.f64"), "{forward}");
        assert!(
            ["atom.", "\tred.", "bar.sync", "shfl."].iter().all(|instruction| !ptx.contains(instruction))
        );
    }
}

#[test]
fn gathers_integers_and_legs_compile_and_a_bad_leg_gives_nvrtcs_message() {
    if has_nvrtc() {
        let compile = |text: String| nvrtc::compile(&source(text), Architecture::Real(90)).map(drop);
        compile(on_cpu(walk::PAYOFF, &market()).cuda_source().unwrap()).unwrap();
        compile(on_cpu(ops::with_ops::PAYOFF, &market()).cuda_source().unwrap()).unwrap();
        let error =
            compile(on_cpu(ops::with_misspelt::PAYOFF, &market()).cuda_source().unwrap()).unwrap_err();
        assert!(error.to_string().contains("identifier \"no_such_function\" is undefined"), "{error}");
    }
}
