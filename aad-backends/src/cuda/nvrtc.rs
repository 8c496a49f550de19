//! Compiles CUDA C with NVRTC, which needs no GPU, and keeps the latest results.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use aad_core::{Error, ErrorKind, lock};
use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use super::Unavailable;
use crate::source::CudaSource;

/// cudarc panics at the first call to a function that the library lacks, so all are looked up beforehand.
const SYMBOLS: [&str; 11] = [
    "nvrtcGetNumSupportedArchs",
    "nvrtcGetSupportedArchs",
    "nvrtcCreateProgram",
    "nvrtcCompileProgram",
    "nvrtcDestroyProgram",
    "nvrtcGetProgramLogSize",
    "nvrtcGetProgramLog",
    "nvrtcGetCUBINSize",
    "nvrtcGetCUBIN",
    "nvrtcGetPTXSize",
    "nvrtcGetPTX",
];

/// How many compiled texts are kept.
const KEPT_IMAGES: usize = 64;

/// The latest results, with the least recently used first.
static IMAGES: Mutex<Vec<Arc<Image>>> = Mutex::new(Vec::new());

/// What to compile for. Each holds ten times a major compute capability, plus the minor one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// Machine code, which a driver loads even if it is a few releases older than NVRTC.
    Real(i32),
    /// PTX, which the driver translates for a GPU that is newer than NVRTC.
    Virtual(i32),
}

/// Compiled kernels.
pub struct Image {
    text: String,
    architecture: Architecture,
    /// The bytes and a final 0, in words so that a cubin's headers are aligned.
    words: Vec<u64>,
    log: String,
}

struct Compilation(nvrtcProgram);

impl Architecture {
    /// The best that NVRTC has for a device.
    pub(super) fn for_device(capability: i32) -> Result<Self, Unavailable> {
        match supported()?.iter().copied().filter(|&known| known <= capability).max() {
            Some(known) if known == capability => Ok(Self::Real(known)),
            Some(known) => Ok(Self::Virtual(known)),
            None => Err(Unavailable::new(format!(
                "this NVRTC cannot compile for a GPU as old as sm_{capability}; install an older one"
            ))),
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(capability) => write!(f, "sm_{capability}"),
            Self::Virtual(capability) => write!(f, "compute_{capability}"),
        }
    }
}

/// The compute capabilities that NVRTC knows.
///
/// # Errors
/// Why NVRTC cannot be used.
pub fn supported() -> Result<&'static [i32], Unavailable> {
    static SUPPORTED: OnceLock<Result<Vec<i32>, Unavailable>> = OnceLock::new();
    let failed = |NvrtcError(code)| Unavailable::new(format!("NVRTC does not start: {code:?}"));
    let ask = || load_library().and_then(|()| list_architectures().map_err(failed));
    SUPPORTED.get_or_init(ask).as_deref().map_err(Clone::clone)
}

fn load_library() -> Result<(), Unavailable> {
    // SAFETY: loading NVRTC runs its initialisers, which is what asking for this back end means.
    if !unsafe { sys::is_culib_present() } {
        return Err(Unavailable::new(
            "NVRTC (libnvrtc) was not found; install the CUDA toolkit or PyPI's `nvidia-cuda-nvrtc`, and put \
             its folder on the library path",
        ));
    }
    // SAFETY: the library is present, and a symbol is only looked up, never called.
    let lacks = |symbol: &&str| unsafe { sys::culib().get::<*const c_void>(symbol.as_bytes()).is_err() };
    match SYMBOLS.into_iter().find(lacks) {
        Some(symbol) => Err(Unavailable::new(format!("NVRTC lacks {symbol}; install a newer one"))),
        None => Ok(()),
    }
}

fn list_architectures() -> Result<Vec<c_int>, NvrtcError> {
    let mut count = 0;
    // SAFETY: the call writes to a local.
    unsafe { sys::nvrtcGetNumSupportedArchs(&raw mut count) }.result()?;
    let mut capabilities = vec![0; count as usize];
    // SAFETY: the call writes as many integers as the last one counted.
    unsafe { sys::nvrtcGetSupportedArchs(capabilities.as_mut_ptr()) }.result()?;
    Ok(capabilities)
}

/// Compiles the source, unless this process has lately compiled the same text.
///
/// # Errors
/// There is no NVRTC, or it refuses the text. If an op's leg is at fault, the error names the op.
pub fn compile(source: &CudaSource, architecture: Architecture) -> Result<Arc<Image>, Error> {
    supported()?;
    let images = || lock(&IMAGES);
    let is_same = |image: &Arc<Image>| image.architecture == architecture && image.text == source.text;
    let known = images().iter().find(|image| is_same(image)).cloned();
    let image = match known {
        Some(image) => image,
        None => {
            Arc::new(Image::new(&source.text, architecture).map_err(|log| blame(source, architecture, &log))?)
        }
    };
    let mut images = images();
    images.retain(|other| !is_same(other));
    if images.len() == KEPT_IMAGES {
        images.remove(0);
    }
    images.push(image.clone());
    Ok(image)
}

/// The error for a text that does not compile. One op's bad CUDA leg can upset all that follows it, so each leg is
/// tried alone.
fn blame(source: &CudaSource, architecture: Architecture, log: &str) -> Error {
    let fault_of = |(op, text): &(String, String)| Some((op.clone(), Image::new(text, architecture).err()?));
    // An NVRTC that can compile nothing says nothing about a leg.
    let fault = source.legs.iter().find_map(fault_of).filter(|_| Image::new("", architecture).is_ok());
    match fault {
        Some((op, log)) => Error::new(
            ErrorKind::Unsupported,
            format!("the CUDA leg of the op `{op}` does not compile:\n{log}"),
        )
        .help("a leg is one CUDA C expression in the op's parameters"),
        None => Error::new(
            ErrorKind::Backend,
            format!("NVRTC did not compile the kernels for {architecture}:\n{log}"),
        )
        .help("check that libnvrtc-builtins is on the library path; `pricer.cuda_source()` gives the text"),
    }
}

impl Image {
    /// What NVRTC said, which for machine code includes each kernel's registers and spills.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The cubin or the PTX, followed by at least one 0.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// Compiles a text. The error is NVRTC's own log.
    fn new(text: &str, architecture: Architecture) -> Result<Self, String> {
        let failed = |NvrtcError(code)| format!("{code:?}");
        let terminated = CString::new(text).map_err(|_| "the text holds a NUL character".to_owned())?;
        let compilation =
            Compilation(result::create_program(&terminated, Some(c"payoff.cu")).map_err(failed)?);
        // The payoff's own products and sums must each round, as they do in Rust.
        let mut options = vec![format!("--gpu-architecture={architecture}"), "--fmad=false".to_owned()];
        let (size, copy): (SizeOf, CopyOf) = match architecture {
            Architecture::Real(_) => {
                options.push("--ptxas-options=-v".to_owned());
                (sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)
            }
            Architecture::Virtual(_) => (sys::nvrtcGetPTXSize, sys::nvrtcGetPTX),
        };
        // SAFETY: the program has not been destroyed, and no option holds a 0.
        let compiled = unsafe { result::compile_program(compilation.0, &options) };
        let log = compilation.read(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog).map_err(failed)?;
        let log =
            String::from_utf8_lossy(bytemuck::cast_slice(&log)).trim_end_matches(['\0', '\n']).to_owned();
        compiled.map_err(|code| if log.is_empty() { failed(code) } else { log.clone() })?;
        let words = compilation.read(size, copy).map_err(failed)?;
        Ok(Self { text: text.to_owned(), architecture, words, log })
    }
}

type SizeOf = unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult;
type CopyOf = unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult;

impl Compilation {
    /// Copies out the log or the code, followed by at least one 0.
    fn read(&self, size: SizeOf, copy: CopyOf) -> Result<Vec<u64>, NvrtcError> {
        let mut len = 0;
        // SAFETY: the program has not been destroyed, and the call writes to a local.
        unsafe { size(self.0, &raw mut len) }.result()?;
        let mut words = vec![0_u64; len / 8 + 1];
        // SAFETY: every caller passes the pair of functions for one of those, so this one writes `len` bytes.
        unsafe { copy(self.0, words.as_mut_ptr().cast()) }.result()?;
        Ok(words)
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        // SAFETY: NVRTC made the program, and it is never used again.
        _ = unsafe { sys::nvrtcDestroyProgram(&raw mut self.0) };
    }
}
