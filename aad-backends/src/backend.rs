//! Names the back ends, says which can run here, and compiles a program for one.

use aad_core::program::Program;
use aad_core::{Error, ErrorKind};

use crate::Compiled;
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
    /// Generated AVX-512 or AVX2 code.
    X86,
}

impl Backend {
    /// Slowest first.
    const ALL: [Self; 3] = [Self::Interpreter, Self::Simd, Self::X86];

    /// The back ends that run on this machine, slowest first, without [`Backend::Auto`].
    pub fn available() -> Vec<Self> {
        Self::ALL.into_iter().filter(|backend| backend.obstacle(Isa::best()).is_none()).collect()
    }

    /// Why it cannot run here with this instruction set, if it cannot.
    fn obstacle(self, isa: Isa) -> Option<String> {
        match self {
            Self::Auto | Self::Interpreter | Self::Simd => None,
            #[cfg(target_arch = "x86_64")]
            Self::X86 => X86::obstacle(isa),
            #[cfg(not(target_arch = "x86_64"))]
            Self::X86 => Some(format!("this is no x86-64 processor, and has only {} vectors", isa.name())),
        }
    }
}

/// A back end that runs here, with the instruction set that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    backend: Backend,
    isa: Isa,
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
                Ok(Self { backend: Backend::available().pop().unwrap_or(Backend::Simd), isa })
            }
            (_, None) => Ok(Self { backend, isa }),
            (_, Some(why)) => error(
                format!("`Backend::{backend:?}` cannot run here: {why}"),
                "use `Backend::Auto`, or one of `Backend::available()`",
            ),
        }
    }

    /// Every back end that runs here, on every instruction set that changes its code.
    pub fn all() -> Vec<Self> {
        let on_each = |backend| Isa::available().map(move |isa| Self { backend, isa });
        let differs = |target: &Self| target.backend != Backend::Interpreter || target.isa == Isa::best();
        let runs = |target: &Self| target.backend.obstacle(target.isa).is_none();
        Backend::ALL.into_iter().flat_map(on_each).filter(differs).filter(runs).collect()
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
