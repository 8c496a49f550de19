//! The `Call` node of an op, and what it runs: plain code on each live lane, or a batch rule on all of them at once.
//!
//! Invariant: the user's code sees only live lanes, and a panic in it ends here.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use aad_core::ir::{Argument, DeviceCode, Function, Scalar, Type, Word};
use aad_core::trace::custom::{self, Slot};

use super::{Mode, RuleQueue};
use crate::ops::definition::{
    BatchArgs, Column, Definition, FnKind, Layout, Metadata, Packed, PackedFn, Reader, ShapedPort,
    catch_panic,
};
use crate::{Error, ErrorKind};

/// Records a call of one of the op's functions.
pub(super) fn record_call(
    op: &Arc<Definition>,
    kind: FnKind,
    mode: &Mode,
    args: &Packed<Slot>,
    results: Layout,
) -> Packed<Slot> {
    let meta = results.meta.clone();
    if results.types.is_empty() {
        return Packed { scalars: Vec::new(), meta };
    }
    let function = OpFunction::new(op, kind, mode, args, results);
    if function.is_batched() {
        refuse_varying_attributes(op, args);
    }
    Packed { scalars: custom::call(&(Arc::new(function) as Arc<dyn Function>), &args.scalars), meta }
}

/// The scalars of the attributes among the arguments, each with its attribute's name.
pub(super) fn attribute_scalars<'a>(op: &'a Definition, args: &Packed<Slot>) -> Vec<(&'a str, Slot)> {
    let (inputs, attributes) = op.arguments(args);
    let names = attributes.iter().flat_map(|shaped| std::iter::repeat_n(&*shaped.port.name, shaped.len()));
    names.zip(args.scalars.iter().copied().skip(inputs.iter().map(ShapedPort::len).sum())).collect()
}

pub(super) fn refuse_varying_attributes(op: &Definition, args: &Packed<Slot>) {
    if let Some((name, _)) = attribute_scalars(op, args).into_iter().find(|(_, scalar)| scalar.varies()) {
        let cause = format!(
            "the attribute `{name}` of `{}` differs between paths, but a rule for a block of paths takes one value",
            op.name()
        );
        custom::fail(Error::new(ErrorKind::Unsupported, cause).help("make it an input of the op"));
    }
}

/// One function of an op, for arguments of one shape.
struct OpFunction {
    op: Arc<Definition>,
    kind: FnKind,
    name: String,
    /// The queue that takes the calls, if the function is an async rule.
    queue: Option<Arc<RuleQueue>>,
    /// The lengths and texts among the arguments.
    meta: Metadata,
    /// The positions of the attributes' scalars among the arguments.
    attributes: Range<usize>,
    results: Layout,
}

impl OpFunction {
    fn new(op: &Arc<Definition>, kind: FnKind, mode: &Mode, args: &Packed<Slot>, results: Layout) -> Self {
        let (inputs, attributes) = op.arguments(args);
        let start = inputs.iter().map(ShapedPort::len).sum();
        let attributes = start..start + attributes.iter().map(ShapedPort::len).sum::<usize>();
        let suffix = match kind {
            FnKind::Value => "",
            FnKind::Pullback => "::pullback",
            FnKind::Pushforward => "::pushforward",
        };
        // Printed IR identifies a program, so the name must tell apart calls that differ only in their metadata.
        let meta = args.meta.clone();
        let texts = meta.texts.iter().map(|text| format!("{text:?}"));
        let items: Vec<String> = meta.lengths.iter().map(usize::to_string).chain(texts).collect();
        let items = if items.is_empty() { String::new() } else { format!("[{}]", items.join(", ")) };
        let name = format!("{}{suffix}{items}", op.name());
        let queue = match mode {
            Mode::Async(queue) if mode.awaits(op, kind) => Some(queue.clone()),
            _ => None,
        };
        Self { op: op.clone(), kind, name, queue, meta, attributes, results }
    }

    fn is_batched(&self) -> bool {
        self.queue.is_some() || (self.kind == FnKind::Value && self.op.batch.is_some())
    }

    fn run(
        &self,
        is_f32: bool,
        live: Argument,
        args: &[Argument],
        results: &mut [Word],
    ) -> Result<(), Error> {
        let width = results.len() / self.results.types.len();
        let live = (0..width).filter(|&lane| bool::from_word(live.lane(lane)));
        let run = || {
            if self.is_batched() {
                return self.run_batch(&live.collect::<Vec<_>>(), args, results);
            }
            let plain_f32 = self.op.plain_f32.as_ref().filter(|_| is_f32 && self.kind == FnKind::Value);
            let code = plain_f32.or(self.op.code(self.kind).plain.as_ref());
            self.run_each(code.expect("a called function has a plain implementation"), live, args, results)
        };
        catch_panic(|| self.op.describe(self.kind), run)?
    }

    fn run_each(
        &self,
        code: &PackedFn<Word>,
        live: impl Iterator<Item = usize>,
        args: &[Argument],
        results: &mut [Word],
    ) -> Result<(), Error> {
        let width = results.len() / self.results.types.len();
        let mut scalars = vec![0; args.len()];
        let mut returned = Packed::default();
        for lane in live {
            scalars.iter_mut().zip(args).for_each(|(scalar, arg)| *scalar = arg.lane(lane));
            returned.clear();
            code(&mut Reader::new(&scalars, &self.meta), &mut returned);
            if let Some(cause) = self.op.length_mismatch(self.kind, &returned.meta, &self.results.meta) {
                return Err(Error::new(ErrorKind::Mismatch, cause));
            }
            for (position, &word) in returned.scalars.iter().enumerate() {
                results[position * width + lane] = word;
            }
        }
        Ok(())
    }

    fn run_batch(&self, live: &[usize], args: &[Argument], results: &mut [Word]) -> Result<(), Error> {
        let Some(&first) = live.first() else { return Ok(()) };
        let column = |arg: &Argument| match *arg {
            Argument::Same(word) => Column::Same(word),
            Argument::PerPath(words) => Column::PerPath(live.iter().map(|&lane| words[lane]).collect()),
        };
        let others = args[..self.attributes.start].iter().chain(&args[self.attributes.end..]);
        // Attributes cannot differ between paths, but they can between the markets of a block, which then run one by one.
        if args[self.attributes.clone()]
            .iter()
            .any(|arg| live.iter().any(|&lane| arg.lane(lane) != arg.lane(first)))
        {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "an attribute of a batch rule differs between lanes",
            ));
        }
        // A batch rule's other arguments are scalars, so all of the metadata belongs to the attributes.
        let scalars = args[self.attributes.clone()].iter().map(|arg| arg.lane(first)).collect();
        let paths = live.len();
        let batch = BatchArgs::new(paths, others.map(column), Packed { scalars, meta: self.meta.clone() });
        let rows = match (&self.queue, &self.op.code(self.kind).awaited, &self.op.batch) {
            (Some(queue), Some(rule), _) => queue.call(self.op.describe(self.kind), rule, batch)?,
            (_, _, Some(rule)) => rule(batch),
            _ => unreachable!("a batched function has a batch rule or an async one"),
        };

        let wanted = self.results.types.len();
        if rows.len() != wanted || rows.iter().any(|row| row.len() != paths) {
            let name = self.op.describe(self.kind);
            let lengths: Vec<usize> = rows.iter().map(Vec::len).collect();
            let cause = format!("{name} must give {wanted} rows of {paths}, but gave rows of {lengths:?}");
            return Err(Error::new(ErrorKind::Mismatch, cause));
        }
        for (row, lanes) in rows.iter().zip(results.chunks_mut(results.len() / wanted)) {
            live.iter().zip(row).for_each(|(&lane, &word)| lanes[lane] = word);
        }
        Ok(())
    }
}

impl Function for OpFunction {
    fn name(&self) -> &str {
        &self.name
    }

    fn results(&self) -> &[Type] {
        &self.results.types
    }

    fn call(&self, live: Argument, args: &[Argument], results: &mut [Word]) -> Result<(), String> {
        self.run(false, live, args, results).map_err(|error| error.to_string())
    }

    fn call_f32(&self, live: Argument, args: &[Argument], results: &mut [Word]) -> Result<(), String> {
        self.run(true, live, args, results).map_err(|error| error.to_string())
    }

    fn device_code(&self, is_f32: bool) -> Option<DeviceCode> {
        let Definition { signature, cuda, cuda_f32, .. } = &*self.op;
        let cuda_f32 = cuda_f32.filter(|_| is_f32);
        let expression = cuda_f32.or(*cuda).filter(|_| self.kind == FnKind::Value)?.to_owned();
        let ports = signature.inputs.iter().chain(&signature.attributes);
        let parameters =
            ports.map(|port| Some((port.name.clone(), port.element.ir()?))).collect::<Option<_>>()?;
        Some(DeviceCode { parameters, expression, is_f32: cuda_f32.is_some() })
    }

    fn is_remote(&self) -> bool {
        self.queue.is_some()
    }

    fn equals(&self, other: &dyn Function) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| {
            Arc::ptr_eq(&self.op, &other.op)
                && (self.kind, &self.meta, &self.results) == (other.kind, &other.meta, &other.results)
        })
    }
}
