//! An op that was found by name: its attributes can be set, its shapes inferred, and it can be called.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use aad_core::ir::{Type, Word};

use super::definition::{Definition, Role};
use super::packed::Packed;
use super::signature::{Port, Signature, Sized, sized};
use super::{ElementType, Value, check};
use crate::registry::nearest;
use crate::{Error, ErrorKind};

/// An op from the [`registry`](crate::registry), with its attributes. It prints as its signatures.
///
/// ```
/// let op = aad::registry::op("softplus")?;
/// assert_eq!(op.to_string(), "softplus(x: f64; width: f64 = 0.05) -> (output: f64) where width > 0.0");
/// let outputs = op.with("width", 1.0)?.call(&[[0.0, 800.0].into()])?;
/// assert_eq!(outputs[0].to_vec::<f64>()?, [2.0_f64.ln(), 800.0]);
/// # Ok::<(), aad::Error>(())
/// ```
#[derive(Clone)]
pub struct Op {
    /// One for each of its types, with `f64` first.
    pub(super) instances: Arc<[Arc<Definition>]>,
    /// Those that differ from their defaults.
    attributes: Vec<Option<Value>>,
}

// Its only mutable state is caches, which a panic leaves whole.
impl UnwindSafe for Op {}
impl RefUnwindSafe for Op {}

/// The arguments of the calls that one call by name makes.
struct Calls<'a> {
    op: &'a Arc<Definition>,
    inputs: Vec<Value>,
    attributes: Packed<Word>,
    /// The shape that a scalar op maps over.
    mapped: Option<Vec<usize>>,
}

impl Op {
    pub(crate) fn new(instances: Vec<Arc<Definition>>) -> Self {
        Self { attributes: vec![None; instances[0].signature.attributes.len()], instances: instances.into() }
    }

    /// Its name, without its module.
    pub fn name(&self) -> &str {
        self.instances[0].name()
    }

    /// Its interface. For an op of several types, this is the first of [`Op::signatures`].
    pub fn signature(&self) -> &Signature {
        &self.instances[0].signature
    }

    /// Its interface for each of its types, with `f64` first.
    pub fn signatures(&self) -> impl ExactSizeIterator<Item = &Signature> {
        self.instances.iter().map(|instance| &instance.signature)
    }

    /// The same op with another value of one attribute. An integer may stand for a real.
    ///
    /// # Errors
    /// There is no such attribute, or the value has the wrong type or shape, or fails the attribute's check.
    pub fn with(&self, attribute: &str, value: impl Into<Value>) -> Result<Self, Error> {
        let ports = &self.signature().attributes;
        let Some(position) = ports.iter().position(|port| port.name == attribute) else {
            let suggestion = nearest(attribute, ports.iter().map(|port| &*port.name));
            let error = invalid(format!("`{}` has no attribute `{attribute}`", self.name()));
            return Err(error.help(format!("{suggestion}its signature is {}", self.signature())));
        };
        let (mut changed, value) = (self.clone(), value.into());
        changed.attributes[position] = Some(value.clone());
        let is_complete =
            ports.iter().zip(&changed.attributes).all(|(port, set)| port.default.is_some() || set.is_some());
        let test = |op: &Arc<Definition>| {
            attribute_for(op, &op.signature.attributes[position], &value)?;
            if is_complete { changed.attributes_for(op).map(drop) } else { Ok(()) }
        };
        if self.instances.iter().all(|op| test(op).is_err()) {
            test(&self.instances[0])?;
        }
        Ok(changed)
    }

    /// The shape of each output for inputs of these shapes. The op does not run.
    ///
    /// # Errors
    /// The inputs have the wrong number, rank or shape, or the op has neither fixed shapes nor a shape function.
    pub fn infer_shapes(&self, inputs: &[&[usize]]) -> Result<Vec<Vec<usize>>, Error> {
        let op = &self.instances[0];
        match mapped_shape(op, inputs)? {
            Some(shape) => Ok(vec![shape; op.signature.outputs.len()]),
            None => {
                let attributes =
                    if op.shape.is_some() { self.attributes_for(op)? } else { Packed::default() };
                Ok(op
                    .infer(&with_ports(op, inputs), &attributes)?
                    .into_iter()
                    .map(|output| output.shape)
                    .collect())
            }
        }
    }

    /// Computes the outputs. An op on scalars maps over inputs of any one shape, and repeats a scalar input.
    ///
    /// # Errors
    /// An input or an attribute is wrong or missing, or the op panics.
    pub fn call(&self, inputs: &[Value]) -> Result<Vec<Value>, Error> {
        let calls = self.calls(inputs)?;
        let (op, ports) = (calls.op, &calls.op.signature.outputs);
        if let Some(shape) = &calls.mapped {
            let results =
                calls.each().map(|args| op.run(Role::Value, &args)).collect::<Result<Vec<_>, _>>()?;
            let output = |(k, port): (usize, &Port)| {
                Value::from_words(
                    port.element,
                    shape.clone(),
                    results.iter().map(|result| result.leaves[k]).collect(),
                )
            };
            return Ok(ports.iter().enumerate().map(output).collect());
        }
        let shapes: Vec<&[usize]> = inputs.iter().map(Value::shape).collect();
        let inferred = op.shape.map(|_| op.infer(&with_ports(op, &shapes), &calls.attributes)).transpose()?;
        let results = op.run(Role::Value, &calls.at(None))?;
        let pairs = inferred.into_iter().flatten().zip(sized(ports, &results.form));
        if let Some((inferred, got)) = pairs.into_iter().find(|(inferred, got)| inferred.shape != got.shape) {
            let cause = format!(
                "`{}` of `{}` has the shape {:?}, but the shape function gives {:?}",
                got.port.name,
                op.name(),
                got.shape,
                inferred.shape
            );
            return Err(Error::new(ErrorKind::Mismatch, cause));
        }
        Ok(Value::unpack(ports, &results))
    }

    /// Compares the op's sync rules with its body and with bumps, at the inputs that [`Op::call`] would take.
    /// For an op on scalars, each element is a point to check.
    ///
    /// # Errors
    /// The first disagreement, with its rule, its input and its point.
    pub fn check_rules(&self, inputs: &[Value]) -> Result<(), Error> {
        let calls = self.calls(inputs)?;
        check::check_rules(calls.op, &calls.each().collect::<Vec<_>>())
    }

    fn calls(&self, inputs: &[Value]) -> Result<Calls<'_>, Error> {
        let mapped = mapped_shape(&self.instances[0], &inputs.iter().map(Value::shape).collect::<Vec<_>>())?;
        let is_generic = self.instances.len() > 1;
        let fit = |(port, input): (&Port, &Value)| {
            let are_integers = [port.element, input.element].map(ElementType::ir) == [Some(Type::Int); 2];
            input
                .converted(port.element)
                .filter(|_| port.element == input.element || (are_integers && !is_generic))
        };
        let fitting =
            |op: &Definition| op.signature.inputs.iter().zip(inputs).map_while(fit).collect::<Vec<_>>();
        let each = self.instances.iter().rev().map(|op| (op, fitting(op)));
        let (op, fitted) = each.max_by_key(|(_, fitted)| fitted.len()).expect("an op has an instance");
        let Some((port, input)) = op.signature.inputs.iter().zip(inputs).nth(fitted.len()) else {
            return Ok(Calls { op, inputs: fitted, attributes: self.attributes_for(op)?, mapped });
        };
        let cause = format!(
            "the input `{}` of `{}` must hold `{}`, but holds `{}`",
            port.name,
            op.name(),
            port.element,
            input.element
        );
        Err(invalid(cause).help(format!("the op is declared as {}", self.to_string().replace('\n', " or "))))
    }

    /// The attributes as one instance takes them, if they pass their checks.
    pub(super) fn attributes_for(&self, op: &Definition) -> Result<Packed<Word>, Error> {
        let mut packed = Packed::default();
        for (port, set) in op.signature.attributes.iter().zip(&self.attributes) {
            let value = set.as_ref().or(port.default.as_ref()).ok_or_else(|| {
                invalid(format!("the attribute `{}` of `{}` has no default", port.name, op.name()))
                    .help(format!("set it with `registry::op({:?})?.with({:?}, ..)`", op.name(), port.name))
            })?;
            attribute_for(op, port, value)?.pack_as(port, &mut packed);
        }
        op.check.map_or(Ok(()), |check| check(&mut packed.reader())).map_err(invalid)?;
        Ok(packed)
    }
}

impl Calls<'_> {
    fn each(&self) -> impl Iterator<Item = Packed<Word>> {
        let count = self.mapped.as_ref().map_or(1, |shape| shape.iter().product());
        (0..count).map(|element| self.at(self.mapped.is_some().then_some(element)))
    }

    fn at(&self, element: Option<usize>) -> Packed<Word> {
        let mut inputs = Packed::default();
        for (port, input) in self.op.signature.inputs.iter().zip(&self.inputs) {
            match element {
                Some(element) if !input.shape.is_empty() => inputs.leaves.push(input.words[element]),
                _ => input.pack_as(port, &mut inputs),
            }
        }
        Packed::joined(&[&inputs, &self.attributes])
    }
}

fn invalid(cause: String) -> Error {
    Error::new(ErrorKind::InvalidInput, cause)
}

fn attribute_for(op: &Definition, port: &Port, value: &Value) -> Result<Value, Error> {
    value.converted(port.element).filter(|value| port.fits(&value.shape)).ok_or_else(|| {
        let (name, wanted) = (&port.name, port.type_name());
        invalid(format!("the attribute `{name}` of `{}` must be `{wanted}`, but is {value:?}", op.name()))
    })
}

fn with_ports<'a>(op: &'a Definition, shapes: &[&[usize]]) -> Vec<Sized<'a>> {
    op.signature
        .inputs
        .iter()
        .zip(shapes)
        .map(|(port, shape)| Sized { port, shape: shape.to_vec() })
        .collect()
}

/// Checks the inputs' number and shapes, and gives the shape that an op on scalars maps over.
fn mapped_shape(op: &Definition, shapes: &[&[usize]]) -> Result<Option<Vec<usize>>, Error> {
    let Signature { name, inputs, outputs, .. } = &op.signature;
    let refuse = |cause| Err(invalid(cause).help(format!("its signature is {}", op.signature)));
    if shapes.len() != inputs.len() {
        let plural = if inputs.len() == 1 { "" } else { "s" };
        return refuse(format!(
            "`{name}` takes {} input{plural}, but was given {}",
            inputs.len(),
            shapes.len()
        ));
    }
    let maps = inputs.iter().chain(outputs).all(|port| port.is_scalar() && port.element.ir().is_some());
    let mapped = shapes.iter().copied().find(|shape| maps && !shape.is_empty());
    for (port, &shape) in inputs.iter().zip(shapes) {
        let wanted = match (mapped, port.rank()) {
            (Some(mapped), _) if shape.is_empty() || shape == mapped => continue,
            (Some(mapped), _) => format!("be a scalar or have the shape {mapped:?} of an earlier input"),
            _ if port.fits(shape) => continue,
            (_, Some(rank)) if rank != shape.len() => format!("have rank {rank}"),
            _ => format!("be `{}`", port.type_name()),
        };
        let (input, rank) = (&port.name, shape.len());
        return refuse(format!(
            "the input `{input}` of `{name}` must {wanted}, but has rank {rank} and shape {shape:?}"
        ));
    }
    Ok(mapped.map(<[usize]>::to_vec))
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.signatures().map(Signature::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl Op {
    fn settings(&self) -> impl Iterator<Item = (&str, Option<Value>)> {
        self.signature().attributes.iter().zip(&self.attributes).map(|(port, set)| {
            let value = set.as_ref().or(port.default.as_ref());
            (&*port.name, value.map(|value| value.converted(port.element).unwrap_or_else(|| value.clone())))
        })
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(self.name());
        for (name, value) in self.settings() {
            value.iter().for_each(|value| _ = fields.field(name, &format_args!("{value}")));
        }
        fields.finish()
    }
}

impl PartialEq for Op {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.instances[0], &other.instances[0]) && self.settings().eq(other.settings())
    }
}
