//! Names the back ends, says which can run here, and compiles a program for one.

use aad_core::program::Program;
use aad_core::{Error, ErrorKind};

use crate::Compiled;
#[cfg(feature = "cranelift")]
use crate::cranelift::Cranelift;
use crate::interpreter::Interpreter;
use crate::isa::{CAP_VARIABLE, Isa};
use crate::simd::Simd;
#[cfg(target_arch = "x86_64")]
use crate::x86::X86;

/// What runs a pricer's paths. All of them give the same results, to rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The fastest one that runs on this CPU.
    #[default]
    Auto,
    /// One path at a time, with std's functions: slow, and the reference for the others.
    Interpreter,
    /// A vector interpreter for any CPU. It needs no executable memory.
    Simd,
    /// Generated code with 128-bit vectors, for x86-64 and AArch64. It needs the `cranelift` feature.
    Cranelift,
    /// Generated AVX-512 or AVX2 code.
    X86,
}

impl Backend {
    /// The back ends that run on this machine, slowest first, without [`Backend::Auto`].
    pub fn available() -> Vec<Self> {
        Self::running(Isa::best()).collect()
    }

    /// Those that run with this instruction set, slowest first.
    fn running(isa: Isa) -> impl DoubleEndedIterator<Item = Self> {
        // Cranelift's vectors have 128 bits whatever the CPU, so the interpreter overtakes it on wider ones.
        let ranked = match isa {
            Isa::Portable | Isa::Avx2 => [Self::Interpreter, Self::Simd, Self::Cranelift, Self::X86],
            Isa::Avx512 => [Self::Interpreter, Self::Cranelift, Self::Simd, Self::X86],
        };
        ranked.into_iter().filter(move |backend| backend.obstacle(isa).is_none())
    }

    /// Why it cannot run here with this instruction set, if it cannot.
    fn obstacle(self, isa: Isa) -> Option<String> {
        match self {
            Self::Auto | Self::Interpreter | Self::Simd => None,
            #[cfg(feature = "cranelift")]
            Self::Cranelift => Cranelift::obstacle(),
            #[cfg(not(feature = "cranelift"))]
            Self::Cranelift => Some("aad-compiler was built without its `cranelift` feature".to_owned()),
            #[cfg(target_arch = "x86_64")]
            Self::X86 => X86::obstacle(isa),
            #[cfg(not(target_arch = "x86_64"))]
            Self::X86 => Some(format!("this is no x86-64 processor, and has only {} vectors", isa.name())),
        }
    }
}

/// The width of the reals on each path. Draw-free work and the sums over paths are always in `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// What the plain function uses.
    #[default]
    F64,
    /// Twice as many paths in a vector, with about seven digits on each.
    F32,
}

/// A back end that runs here, with the instruction set that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    backend: Backend,
    isa: Isa,
    precision: Precision,
}

impl Target {
    /// The back end on the best instruction set that is allowed.
    ///
    /// # Errors
    /// It cannot run here, or the environment names no instruction set.
    pub fn new(backend: Backend) -> Result<Self, Error> {
        let error = |cause, help| Err(Error::new(ErrorKind::Backend, cause).help(help));
        if let Err(text) = Isa::cap() {
            let cause = format!("{CAP_VARIABLE} is `{text}`, which is no instruction set");
            return error(cause, "use `portable`, `avx2` or `avx512`, or unset it");
        }
        let isa = Isa::best();
        match (backend, backend.obstacle(isa)) {
            (Backend::Auto, _) => {
                Ok(Self::on(Backend::running(isa).next_back().unwrap_or(Backend::Simd), isa))
            }
            (_, None) => Ok(Self::on(backend, isa)),
            (_, Some(why)) => error(
                format!("`Backend::{backend:?}` cannot run here: {why}"),
                "use `Backend::Auto`, or one of `Backend::available()`",
            ),
        }
    }

    fn on(backend: Backend, isa: Isa) -> Self {
        Self { backend, isa, precision: Precision::F64 }
    }

    /// The same back end, with reals of this width on each path.
    #[must_use]
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The width of the reals on each path.
    pub fn precision(self) -> Precision {
        self.precision
    }

    /// Every back end that runs here, on every instruction set that changes its code.
    pub fn all() -> Vec<Self> {
        let on = |isa| Backend::running(isa).map(move |backend| Self::on(backend, isa));
        let differs = |target: &Self| match target.backend {
            Backend::Interpreter => target.isa == Isa::best(),
            // Its vectors never widen: AVX2 gives it FMA, and AVX-512 next to nothing more.
            Backend::Cranelift => target.isa == Isa::best() || target.isa == Isa::Portable,
            _ => true,
        };
        let mut all: Vec<Self> = Isa::available().flat_map(on).filter(differs).collect();
        all.sort_by_key(|target| target.backend as u8);
        all
    }

    /// Which back end it is; never [`Backend::Auto`].
    pub fn backend(self) -> Backend {
        self.backend
    }

    /// The instruction set for its code and its random numbers.
    pub fn isa(self) -> Isa {
        self.isa
    }

    /// Compiles a program, after proving that it stays inside its memory.
    ///
    /// # Errors
    /// The back end cannot hold or run this program.
    pub fn compile(self, program: Program) -> Result<Compiled, Error> {
        let program = verified(program);
        Ok(match self.backend {
            Backend::Interpreter => Compiled::new(Interpreter(program)),
            #[cfg(feature = "cranelift")]
            Backend::Cranelift => Compiled::new(Cranelift::new(program, self.isa)?),
            #[cfg(target_arch = "x86_64")]
            Backend::X86 => Compiled::new(X86::new(program, self.isa)?),
            _ => Compiled::new(Simd::new(program, self.isa)),
        })
    }

    /// Compiles a program that runs a few times on eight lanes, where generating code would not pay.
    pub(crate) fn compile_for_one_group(self, program: Program) -> Compiled {
        let program = verified(program);
        match self.backend {
            Backend::Interpreter => Compiled::new(Interpreter(program)),
            _ => Compiled::new(Simd::with_groups(program, self.isa, 1)),
        }
    }
}

fn verified(program: Program) -> Program {
    program.verify().unwrap_or_else(|fault| panic!("a malformed program: {fault}"));
    program
}
