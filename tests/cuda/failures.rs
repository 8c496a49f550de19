//! The launch code against the stand-in libraries. A process loads its libraries once, so each case runs
//! `scenario` in a process of its own.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aad::prelude::*;
use aad::{Error, ErrorKind};

use crate::payoffs::{Market, market, numbers, on_gpu, walk};
use crate::skip;

const IS_CHILD: &str = "AAD_CUDA_SCENARIO";
const BOTH: &[&str] = &["driver", "nvrtc"];

/// Builds a pricer twice, and runs the second at two markets.
fn price() -> Result<Vec<f64>, Error> {
    let _first = on_gpu(walk::PAYOFF, &market())?;
    let pricer = on_gpu(walk::PAYOFF, &market())?;
    pricer.run(&Market { spot: 1.1, ..market() }, Run::paths(10))?;
    Ok(numbers(&pricer.run(&market(), Run::paths(5_000))?))
}

/// Whatever becomes of the GPU, the CPU goes on working and is what `Auto` takes.
#[test]
fn scenario() {
    if std::env::var_os(IS_CHILD).is_some() {
        match price() {
            Ok(numbers) => println!("<<priced {numbers:?}>>"),
            Err(error) if error.kind() == ErrorKind::Backend => println!("<<{error}>>"),
            Err(error) => panic!("{error}"),
        }
    }
    let pricer = Pricer::new(walk::PAYOFF, &market()).unwrap();
    assert_ne!(pricer.backend(), Backend::Cuda);
    assert_eq!(pricer.run(&market(), Run::paths(1)).unwrap()[2].value.mean, market().strike);
}

struct StandIn(PathBuf);

/// What a scenario printed, and each call to a stand-in that succeeded.
struct Report {
    text: String,
    log: String,
}

impl StandIn {
    fn find() -> Option<Self> {
        let folder = std::env::var_os("AAD_CUDA_STAND_IN");
        if folder.is_none() {
            skip("the launch code's failures", "AAD_CUDA_STAND_IN is not set; `.ci/cuda` sets it");
        }
        folder.map(|folder| Self(folder.into()))
    }

    fn run(&self, libraries: &[&str], settings: &[(&str, &str)]) -> Report {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let log = self.0.join(format!("calls-{}-{}", std::process::id(), RUNS.fetch_add(1, Relaxed)));
        let library_path = std::env::join_paths(libraries.iter().map(|name| self.0.join(name))).unwrap();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "failures::scenario", "--nocapture"]).envs(settings.iter().copied());
        let output = command
            .env(IS_CHILD, "1")
            .env("LD_LIBRARY_PATH", library_path)
            .env("STAND_IN_LOG", &log)
            .output();
        let output = output.unwrap();
        assert!(output.status.success(), "{settings:?}: {}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        let text = printed.split_once("<<").and_then(|(_, rest)| rest.rsplit_once(">>")).unwrap().0;
        let report = Report { text: text.to_owned(), log: std::fs::read_to_string(&log).unwrap_or_default() };
        _ = std::fs::remove_file(log);
        report
    }
}

impl Report {
    fn calls(&self) -> HashMap<&str, usize> {
        let mut calls = HashMap::new();
        self.log
            .lines()
            .filter_map(|line| line.split(' ').next())
            .for_each(|name| *calls.entry(name).or_default() += 1);
        calls
    }

    #[track_caller]
    fn assert_says(&self, words: &str) {
        assert!(self.text.contains(words), "no `{words}` in: {}", self.text);
    }

    #[track_caller]
    fn assert_tidy(&self) {
        let calls = self.calls();
        for (takes, returns) in [
            ("cuMemAlloc_v2", "cuMemFree_v2"),
            ("cuModuleLoadData", "cuModuleUnload"),
            ("cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2"),
        ] {
            assert_eq!(calls.get(takes), calls.get(returns), "{takes}, after: {}", self.text);
        }
    }
}

#[test]
fn what_is_missing_is_named() {
    let Some(stand_in) = StandIn::find() else { return };
    stand_in.run(BOTH, &[("STAND_IN_DEVICES", "0")]).assert_says("sees no GPU");
    stand_in.run(BOTH, &[("STAND_IN_FAIL", "cuInit 100 0")]).assert_says("sees no GPU");
    stand_in.run(BOTH, &[("STAND_IN_FAIL", "cuInit 803 0")]).assert_says("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH");
    stand_in.run(BOTH, &[("STAND_IN_CAPABILITY", "61")]).assert_says("as old as sm_61");
    stand_in.run(BOTH, &[("STAND_IN_NVRTC", "broken")]).assert_says("failed to open libnvrtc-builtins");
    let installed =
        Command::new("/sbin/ldconfig").arg("-p").output().map(|output| output.stdout).unwrap_or_default();
    for (library, other, words) in [
        ("libcuda.so", "nvrtc", "no CUDA driver"),
        ("libnvrtc.so", "driver", "NVRTC (libnvrtc) was not found"),
    ] {
        if String::from_utf8_lossy(&installed).contains(library) {
            eprintln!("skipped: the error for a missing {library}, which this machine has");
        } else {
            stand_in.run(&[other], &[]).assert_says(words);
        }
    }
}

#[test]
fn each_failed_call_is_an_error_that_names_it_and_leaks_nothing() {
    let Some(stand_in) = StandIn::find() else { return };
    // The function, the error's code, and which of its calls fails.
    for (failure, words) in [
        ("cuDeviceGetAttribute 999 2", "cuDeviceGetAttribute gave CUDA_ERROR_UNKNOWN"),
        ("cuDevicePrimaryCtxRetain 2 0", "the GPU is out of memory"),
        ("cuCtxPushCurrent_v2 709 3", "cuCtxPushCurrent failed"),
        ("cuModuleLoadData 209 2", "use an NVRTC no newer than"),
        ("cuMemGetInfo_v2 999 1", "cuMemGetInfo failed"),
        ("cuMemAlloc_v2 2 0", "the GPU is out of memory"),
        ("cuMemAlloc_v2 999 2", "cuMemAlloc failed"),
        ("cuMemcpyHtoD_v2 1 2", "cuMemcpyHtoD failed"),
        ("cuModuleGetFunction 500 4", "cuModuleGetFunction failed"),
        ("cuLaunchKernel 701 12", "cuLaunchKernel failed with CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"),
        ("cuCtxSynchronize 700 0", "a kernel failed with CUDA_ERROR_ILLEGAL_ADDRESS"),
        ("cuMemcpyDtoH_v2 214 2", "cuMemcpyDtoH failed with CUDA_ERROR_ECC_UNCORRECTABLE"),
    ] {
        let report = stand_in.run(BOTH, &[("STAND_IN_FAIL", failure)]);
        report.assert_says(words);
        report.assert_tidy();
    }
}

#[test]
fn less_memory_means_more_launches_and_the_same_bits() {
    let Some(stand_in) = StandIn::find() else { return };
    let roomy = stand_in.run(BOTH, &[]);
    roomy.assert_says("priced");
    for setting in [
        ("STAND_IN_MEMORY", "1000000"),
        ("STAND_IN_MEMORY", "200000"),
        ("STAND_IN_FAIL", "cuMemAlloc_v2 2 2"),
    ] {
        let tight = stand_in.run(BOTH, &[setting]);
        assert_eq!(tight.text, roomy.text, "{setting:?}");
        assert!(tight.calls()["cuLaunchKernel"] > roomy.calls()["cuLaunchKernel"], "{setting:?}");
        tight.assert_tidy();
    }
    stand_in.run(BOTH, &[("STAND_IN_MEMORY", "20000")]).assert_says("and 19 KiB are free");
}

#[test]
fn a_second_pricer_and_a_new_market_compile_nothing() {
    let Some(stand_in) = StandIn::find() else { return };
    let report = stand_in.run(BOTH, &[]);
    assert_eq!(report.calls()["nvrtcCompileProgram"], 1);
    assert!(report.log.contains("--gpu-architecture=sm_90"), "{}", report.log);
    report.assert_tidy();
}

#[test]
fn a_gpu_that_is_newer_than_nvrtc_gets_ptx() {
    let Some(stand_in) = StandIn::find() else { return };
    let report = stand_in.run(BOTH, &[("STAND_IN_CAPABILITY", "120")]);
    report.assert_says("priced");
    assert!(report.log.contains("--gpu-architecture=compute_90"), "{}", report.log);
}
