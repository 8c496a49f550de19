//! What the benchmark asks of the operating system. Only Linux offers all of it.
#![allow(unsafe_code)]

use std::process::Command;

pub use system::{OneCore, cpu_seconds};

/// The processor, the system and the compiler, in one sentence.
pub fn describe() -> String {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        let mut pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let cpu = match (field("model name"), field("cpu family"), field("model")) {
        (Some(name), Some(family), Some(model)) => format!("{name} (family {family}, model {model})"),
        _ => format!("an {} processor", std::env::consts::ARCH),
    };
    let rustc = Command::new("rustc").arg("--version").output().map(|output| output.stdout);
    let rustc = String::from_utf8_lossy(&rustc.unwrap_or_default()).into_owned();
    let build = match (cfg!(debug_assertions), cfg!(target_feature = "avx2")) {
        (true, _) => "a debug build",
        (false, true) => "a release build with extra target features",
        (false, false) => "a default release build",
    };
    format!(
        "Measured on {cpu} with {} cores and `{}` vectors, under {}, in {build} by Rust {}.",
        cores(),
        aad_backends::isa::Isa::best().name(),
        std::env::consts::OS,
        rustc.split(' ').nth(1).unwrap_or("of unknown version"),
    )
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[cfg(target_os = "linux")]
mod system {
    use std::io::Error;

    /// Until it is dropped, holds this thread, and the threads and processes that it starts, on one core.
    pub struct OneCore {
        before: libc::cpu_set_t,
    }

    impl OneCore {
        pub fn pin() -> Result<Self, Error> {
            // SAFETY: a `cpu_set_t` is plain integers, and all zeros is the empty set.
            let [mut before, mut one]: [libc::cpu_set_t; 2] = unsafe { std::mem::zeroed() };
            // SAFETY: the pointer is to a live set of the size given.
            checked(unsafe { libc::sched_getaffinity(0, size_of_val(&before), &mut before) })?;
            // SAFETY: the call has no preconditions.
            let core = checked(unsafe { libc::sched_getcpu() })?;
            // SAFETY: `sched_getaffinity` succeeded, so the set has a bit for every core.
            unsafe { libc::CPU_SET(core as usize, &mut one) };
            allow(&one).map(|_| Self { before })
        }
    }

    impl Drop for OneCore {
        fn drop(&mut self) {
            allow(&self.before).expect("the thread had these cores before");
        }
    }

    /// The processor time that this process has used.
    pub fn cpu_seconds() -> Option<f64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a live `timespec`.
        checked(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) }).ok()?;
        Some(time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9)
    }

    fn allow(cores: &libc::cpu_set_t) -> Result<i32, Error> {
        // SAFETY: the pointer is to a live set of the size given.
        checked(unsafe { libc::sched_setaffinity(0, size_of_val(cores), cores) })
    }

    fn checked(result: i32) -> Result<i32, Error> {
        if result < 0 { Err(Error::last_os_error()) } else { Ok(result) }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    /// Here the system chooses the cores.
    pub struct OneCore;

    impl OneCore {
        pub fn pin() -> std::io::Result<Self> {
            Ok(Self)
        }
    }

    pub fn cpu_seconds() -> Option<f64> {
        None
    }
}
