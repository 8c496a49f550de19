//! An op that was found by name: its attributes can be set, its shapes inferred, and it can be called.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use aad_core::ir::{Type, Word};

use super::{check, did_you_mean};
use crate::ops::definition::{
    Definition, ElementType, FnKind, Packed, Port, ShapedPort, Signature, Value, invalid, shaped_ports,
};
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
    /// A definition for each of the op's types, with `f64` first.
    pub(super) instances: Arc<[Arc<Definition>]>,
    /// The value of each attribute that [`Op::with`] has set.
    attributes: Vec<Option<Value>>,
}

// An op's only mutable state is its caches, which a panic leaves whole.
impl UnwindSafe for Op {}
impl RefUnwindSafe for Op {}

/// A call by name whose arguments have been checked against one instance.
struct BoundCall<'a> {
    op: &'a Arc<Definition>,
    inputs: Vec<Value>,
    attributes: Packed<Word>,
    /// The shape that an op on scalars maps over. The op then runs once for each element.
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
            let suggestion = did_you_mean(attribute, ports.iter().map(|port| &*port.name));
            let error = invalid(format!("`{}` has no attribute `{attribute}`", self.name()));
            return Err(error.help(format!("{suggestion}its signature is {}", self.signature())));
        };
        let value = value.into();
        let mut changed = self.clone();
        changed.attributes[position] = Some(value.clone());
        let is_complete =
            ports.iter().zip(&changed.attributes).all(|(port, set)| port.default.is_some() || set.is_some());
        let test = |op: &Arc<Definition>| {
            attribute_for(op, &op.signature.attributes[position], &value)?;
            if is_complete { changed.attributes_for(op).map(drop) } else { Ok(()) }
        };
        // The inputs will pick the instance, so it is enough that one of them takes the value.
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
        if let Some(shape) = mapped_shape(op, inputs)? {
            return Ok(vec![shape; op.signature.outputs.len()]);
        }
        let attributes = if op.shape.is_some() { self.attributes_for(op)? } else { Packed::default() };
        let outputs = op.output_shapes(&with_ports(op, inputs), &attributes)?;
        Ok(outputs.into_iter().map(|output| output.shape).collect())
    }

    /// Computes the outputs. An op on scalars maps over inputs of any one shape, and repeats a scalar input.
    ///
    /// # Errors
    /// An input or an attribute is wrong or missing, or the op panics.
    pub fn call(&self, inputs: &[Value]) -> Result<Vec<Value>, Error> {
        let call = self.bind(inputs)?;
        let op = call.op;
        let ports = &op.signature.outputs;
        if let Some(shape) = &call.mapped {
            let results = call.all_arguments().map(|args| op.run(FnKind::Value, &args));
            let results = results.collect::<Result<Vec<_>, _>>()?;
            let output = |(k, port): (usize, &Port)| {
                let words = results.iter().map(|result| result.scalars[k]).collect();
                Value::from_words(port.element, shape.clone(), words)
            };
            return Ok(ports.iter().enumerate().map(output).collect());
        }
        let shapes: Vec<&[usize]> = inputs.iter().map(Value::shape).collect();
        let inferred =
            op.shape.map(|_| op.output_shapes(&with_ports(op, &shapes), &call.attributes)).transpose()?;
        let results = op.run(FnKind::Value, &call.arguments(None))?;
        for (inferred, got) in inferred.into_iter().flatten().zip(shaped_ports(ports, &results.meta)) {
            let (wanted, shape) = (inferred.shape, got.shape);
            if shape != wanted {
                let name = format!("`{}` of `{}`", got.port.name, op.name());
                let cause =
                    format!("{name} has the shape {shape:?}, but the shape function gives {wanted:?}");
                return Err(Error::new(ErrorKind::Mismatch, cause));
            }
        }
        Ok(Value::unpack(ports, &results))
    }

    /// Compares the op's sync rules with its body and with bumps, at the inputs that [`Op::call`] would take.
    /// For an op on scalars, each element is a point to check.
    ///
    /// # Errors
    /// The first disagreement, with its rule, its input and its point.
    pub fn check_rules(&self, inputs: &[Value]) -> Result<(), Error> {
        let call = self.bind(inputs)?;
        check::check_rules(call.op, &call.all_arguments().collect::<Vec<_>>())
    }

    /// Picks the instance that takes these inputs, or for the error message the first one that takes the most of them.
    fn bind(&self, inputs: &[Value]) -> Result<BoundCall<'_>, Error> {
        let mapped = mapped_shape(&self.instances[0], &inputs.iter().map(Value::shape).collect::<Vec<_>>())?;
        let is_generic = self.instances.len() > 1;
        let fit = |(port, input): (&Port, &Value)| {
            let are_integers = [port.element, input.element].map(ElementType::ir) == [Some(Type::Int); 2];
            let is_allowed = port.element == input.element || (are_integers && !is_generic);
            input.converted(port.element).filter(|_| is_allowed)
        };
        let fitting =
            |op: &Definition| op.signature.inputs.iter().zip(inputs).map_while(fit).collect::<Vec<_>>();
        let each = self.instances.iter().rev().map(|op| (op, fitting(op)));
        let (op, fitted) = each.max_by_key(|(_, fitted)| fitted.len()).expect("an op has an instance");
        let Some((port, input)) = op.signature.inputs.iter().zip(inputs).nth(fitted.len()) else {
            return Ok(BoundCall { op, inputs: fitted, attributes: self.attributes_for(op)?, mapped });
        };
        let name = format!("the input `{}` of `{}`", port.name, op.name());
        let cause = format!("{name} must hold `{}`, but holds `{}`", port.element, input.element);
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

    /// Each attribute's name and present value, in its declared type where that can hold it.
    fn settings(&self) -> impl Iterator<Item = (&str, Option<Value>)> {
        self.signature().attributes.iter().zip(&self.attributes).map(|(port, set)| {
            let value = set.as_ref().or(port.default.as_ref());
            (&*port.name, value.map(|value| value.converted(port.element).unwrap_or_else(|| value.clone())))
        })
    }
}

impl BoundCall<'_> {
    fn all_arguments(&self) -> impl Iterator<Item = Packed<Word>> {
        let count = self.mapped.as_ref().map_or(1, |shape| shape.iter().product());
        (0..count).map(|element| self.arguments(self.mapped.is_some().then_some(element)))
    }

    fn arguments(&self, element: Option<usize>) -> Packed<Word> {
        let mut inputs = Packed::default();
        for (port, input) in self.op.signature.inputs.iter().zip(&self.inputs) {
            match element {
                Some(element) if !input.shape.is_empty() => inputs.scalars.push(input.words[element]),
                _ => input.pack_as(port, &mut inputs),
            }
        }
        Packed::joined(&[&inputs, &self.attributes])
    }
}

fn attribute_for(op: &Definition, port: &Port, value: &Value) -> Result<Value, Error> {
    value.converted(port.element).filter(|value| port.fits(&value.shape)).ok_or_else(|| {
        let (name, wanted) = (&port.name, port.type_name());
        invalid(format!("the attribute `{name}` of `{}` must be `{wanted}`, but is {value:?}", op.name()))
    })
}

fn with_ports<'a>(op: &'a Definition, shapes: &[&[usize]]) -> Vec<ShapedPort<'a>> {
    let ports = op.signature.inputs.iter();
    ports.zip(shapes).map(|(port, shape)| ShapedPort { port, shape: shape.to_vec() }).collect()
}

/// Checks the inputs' number and shapes, and gives the shape that an op on scalars maps over.
fn mapped_shape(op: &Definition, shapes: &[&[usize]]) -> Result<Option<Vec<usize>>, Error> {
    let Signature { name, inputs, outputs, .. } = &op.signature;
    let refuse = |cause| Err(invalid(cause).help(format!("its signature is {}", op.signature)));
    if shapes.len() != inputs.len() {
        let plural = if inputs.len() == 1 { "" } else { "s" };
        let given = shapes.len();
        return refuse(format!("`{name}` takes {} input{plural}, but was given {given}", inputs.len()));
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
