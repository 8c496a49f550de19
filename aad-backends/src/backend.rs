//! Names the back ends, says which can run here, and compiles a program for one.

use aad_core::program::Program;
use aad_core::{Error, ErrorKind};

use crate::Compiled;
use crate::interpreter::Interpreter;
use crate::isa::{CAP_VARIABLE, Isa};

/// What runs a pricer's paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The fastest one that runs on this CPU.
    #[default]
    Auto,
    /// One path at a time, with std's functions: slow, and the reference for the others.
    Interpreter,
}

impl Backend {
    /// The back ends that run on this machine, slowest first, without [`Backend::Auto`].
    pub fn available() -> Vec<Self> {
        vec![Self::Interpreter]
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
        if let Err(text) = Isa::cap() {
            let cause = format!("{CAP_VARIABLE} is `{text}`, which is no instruction set");
            return Err(
                Error::new(ErrorKind::Backend, cause).help("use `portable`, `avx2` or `avx512`, or unset it")
            );
        }
        let backend = if backend == Backend::Auto { Backend::Interpreter } else { backend };
        Ok(Self { backend, isa: Isa::best() })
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
        program.verify().unwrap_or_else(|fault| panic!("a malformed program: {fault}"));
        Ok(Compiled::new(Interpreter(program)))
    }

    /// Compiles a program that runs a few times on eight lanes, where generating code would not pay.
    pub(crate) fn compile_for_one_group(self, program: Program) -> Compiled {
        program.verify().unwrap_or_else(|fault| panic!("a malformed program: {fault}"));
        Compiled::new(Interpreter(program))
    }
}
