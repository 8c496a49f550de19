//! An op with its types erased. The macro and the registry each fill one in, and everything else reads it.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe, Location};
use std::pin::Pin;
use std::sync::{Arc, Mutex};

use aad_core::ir::Word;
use aad_core::trace::custom::Slot;
use aad_core::trace::panic_text;
use aad_core::{Site, lock};

use super::batch::Lanes;
use super::mode::Mode;
use super::packed::{Packed, Reader};
use super::reversed::Reversals;
use super::signature::{Declared, Port, Signature, Sized, sized};
use super::{Shape, Value};
use crate::{Error, ErrorKind};

/// A function from packed arguments to packed results.
pub type Code<L> = Arc<dyn Fn(&mut Reader<'_, L>, &mut Packed<L>) + Send + Sync>;
/// For each result, its value on each path.
pub type Rows = Vec<Vec<Word>>;
pub(crate) type Answer = Pin<Box<dyn Future<Output = Result<Rows, String>> + Send>>;
pub(crate) type Awaited = Arc<dyn Fn(Lanes) -> Answer + Send + Sync>;
type BatchRule = Arc<dyn Fn(Lanes) -> Rows + Send + Sync>;
type ShapeFunction = fn(&[Shape<'_>], &mut Reader<'_, Word>) -> Result<Vec<Vec<usize>>, String>;
type Check = fn(&mut Reader<'_, Word>) -> Result<(), String>;

/// Which of an op's three functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// From the inputs and attributes to the outputs.
    Value,
    /// From those, the outputs and their seeds, to the inputs' adjoints.
    Pullback,
    /// From the inputs, the attributes and the inputs' tangents, to the outputs and their tangents.
    Pushforward,
}

/// The forms in which one of the three functions exists.
#[derive(Default)]
pub struct Forms {
    /// For one path.
    pub plain: Option<Code<Word>>,
    /// For a recording.
    pub traced: Option<Code<Slot>>,
    /// For a block of paths of an async run.
    pub(crate) awaited: Option<Awaited>,
}

/// One op, on one choice of types.
pub struct Definition {
    pub(crate) signature: Signature,
    pub(crate) site: Site,
    forms: [Forms; 3],
    /// The value in single precision.
    pub single: Option<Code<Word>>,
    pub(crate) batch: Option<BatchRule>,
    /// The value as CUDA C, on `double`s.
    pub cuda: Option<&'static str>,
    /// The value as CUDA C, on `float`s.
    pub cuda_f32: Option<&'static str>,
    /// Gives the outputs' shapes.
    pub shape: Option<ShapeFunction>,
    /// Tests the attributes.
    pub check: Option<Check>,
    pub(crate) reversals: Reversals,
}

impl Definition {
    /// An op with no ports and no code yet.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        let (inputs, attributes, outputs) = Default::default();
        Self {
            signature: Signature { name: name.to_owned(), inputs, attributes, outputs },
            site: Location::caller(),
            forms: Default::default(),
            single: None,
            batch: None,
            cuda: None,
            cuda_f32: None,
            shape: None,
            check: None,
            reversals: Reversals::default(),
        }
    }

    /// The definition that `define` makes, which is run once for each type of closure.
    pub fn once<F: FnOnce() -> Self + 'static>(define: F) -> Arc<Self> {
        static KNOWN: Mutex<BTreeMap<TypeId, Arc<Definition>>> = Mutex::new(BTreeMap::new());
        let known = lock(&KNOWN).get(&TypeId::of::<F>()).cloned();
        known.unwrap_or_else(|| {
            // A default may call another op, so the lock is free meanwhile.
            let defined = Arc::new(define());
            lock(&KNOWN).entry(TypeId::of::<F>()).or_insert(defined).clone()
        })
    }

    /// Declares the next input.
    pub fn input<T: Declared>(&mut self, name: &str) {
        T::add_ports(name, &mut self.signature.inputs);
    }

    /// Declares the next attribute.
    pub fn attribute<T: Declared>(
        &mut self,
        name: &str,
        default: Option<Packed<Word>>,
        check: Option<&'static str>,
    ) {
        let mut ports: Vec<Port> = Vec::new();
        T::add_ports(name, &mut ports);
        let defaults = default.map_or_else(Vec::new, |default| Value::unpack(&ports, &default));
        ports.iter_mut().zip(defaults).for_each(|(port, default)| port.default = Some(default));
        ports[0].check = check.map(str::to_owned);
        self.signature.attributes.extend(ports);
    }

    /// Declares the next output.
    pub fn output<T: Declared>(&mut self, name: &str) {
        T::add_ports(name, &mut self.signature.outputs);
    }

    /// Sets a function's plain form.
    pub fn set_plain(
        &mut self,
        role: Role,
        code: impl Fn(&mut Reader<'_, Word>, &mut Packed<Word>) + Send + Sync + 'static,
    ) {
        self.forms[role as usize].plain = Some(Arc::new(code));
    }

    /// Sets a function's traced form.
    pub fn set_traced(
        &mut self,
        role: Role,
        code: impl Fn(&mut Reader<'_, Slot>, &mut Packed<Slot>) + Send + Sync + 'static,
    ) {
        self.forms[role as usize].traced = Some(Arc::new(code));
    }

    /// Sets a function's async form.
    pub fn set_awaited<F>(&mut self, role: Role, code: impl Fn(Lanes) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<Rows, String>> + Send + 'static,
    {
        self.forms[role as usize].awaited = Some(Arc::new(move |lanes| Box::pin(code(lanes))));
    }

    /// Sets the batch rule.
    pub fn set_batch(&mut self, code: impl Fn(Lanes) -> Rows + Send + Sync + 'static) {
        self.batch = Some(Arc::new(code));
    }

    /// Takes the value in single precision from the op's `f32` instance.
    pub fn set_single(&mut self, instance: &Self) {
        self.single.clone_from(&instance.forms(Role::Value).plain);
    }

    pub(crate) fn name(&self) -> &str {
        &self.signature.name
    }

    pub(crate) fn forms(&self, role: Role) -> &Forms {
        &self.forms[role as usize]
    }

    /// Whether a run in this mode awaits the role's async form.
    pub(crate) fn is_awaited(&self, role: Role, mode: &Mode) -> bool {
        mode.bridge().is_some() && self.forms(role).awaited.is_some()
    }

    /// The shapes of the inputs and of the attributes in some arguments.
    pub(crate) fn arguments<L>(&self, args: &Packed<L>) -> (Vec<Sized<'_>>, Vec<Sized<'_>>) {
        let Signature { inputs, attributes, .. } = &self.signature;
        let mut all = sized(inputs.iter().chain(attributes), &args.form);
        let attributes = all.split_off(inputs.len());
        (all, attributes)
    }

    /// One of its functions, as errors name it.
    pub(crate) fn describe(&self, role: Role) -> String {
        match role {
            Role::Value => format!("`{}`", self.name()),
            Role::Pullback => format!("the pullback of `{}`", self.name()),
            Role::Pushforward => format!("the pushforward of `{}`", self.name()),
        }
    }

    /// Runs a function that has a plain form.
    pub(crate) fn run(&self, role: Role, args: &Packed<Word>) -> Result<Packed<Word>, Error> {
        let code = self.forms(role).plain.as_ref().expect("the function has a plain form");
        self.catching(role, || apply(code, args)).map_err(|cause| Error::new(ErrorKind::Panic, cause))
    }

    /// Runs the user's code, so that a panic in it goes no further.
    pub(crate) fn catching<R>(&self, role: Role, work: impl FnOnce() -> R) -> Result<R, String> {
        panic::catch_unwind(AssertUnwindSafe(work))
            .map_err(|payload| format!("{} panicked: {}", self.describe(role), panic_text(&*payload)))
    }
}

pub(crate) fn apply<L: Copy>(code: &Code<L>, args: &Packed<L>) -> Packed<L> {
    let mut results = Packed::default();
    code(&mut args.reader(), &mut results);
    results
}
