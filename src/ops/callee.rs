//! What a `Call` node runs for an op: plain code on each live lane, or a rule on all of them at once.
//!
//! Invariant: the user's code sees only live lanes, and a panic in it ends here.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use aad_core::ir::{Argument, DeviceCode, Function, Scalar, Type, Word};
use aad_core::trace::custom::Slot;

use super::batch::{Column, Lanes};
use super::bridge::Bridge;
use super::definition::{Code, Definition, Role, Rows};
use super::mode::Mode;
use super::packed::{Form, Packed, Reader};
use super::record::Layout;
use super::signature::Sized;

pub(super) struct Callee {
    op: Arc<Definition>,
    role: Role,
    name: String,
    /// Present if the function is awaited.
    bridge: Option<Arc<Bridge>>,
    form: Form,
    /// Which of the arguments belong to attributes.
    attributes: Range<usize>,
    results: Layout,
}

impl Callee {
    pub fn new(op: &Arc<Definition>, role: Role, mode: &Mode, args: &Packed<Slot>, results: Layout) -> Self {
        let (inputs, attributes) = op.arguments(args);
        let [inputs, attributes] =
            [inputs, attributes].map(|part| part.iter().map(Sized::len).sum::<usize>());
        let suffix = match role {
            Role::Value => "",
            Role::Pullback => "::pullback",
            Role::Pushforward => "::pushforward",
        };
        // Printed IR identifies a program, so the name tells apart the calls that have the same scalars.
        let Form { lengths, texts } = &args.form;
        let form: Vec<String> = lengths
            .iter()
            .map(usize::to_string)
            .chain(texts.iter().map(|text| format!("{text:?}")))
            .collect();
        let form = if form.is_empty() { String::new() } else { format!("[{}]", form.join(", ")) };
        Self {
            op: op.clone(),
            role,
            name: format!("{}{suffix}{form}", op.name()),
            bridge: mode.bridge().filter(|_| op.is_awaited(role, mode)).cloned(),
            form: args.form.clone(),
            attributes: inputs..inputs + attributes,
            results,
        }
    }

    pub fn takes_blocks(&self) -> bool {
        self.bridge.is_some() || (self.role == Role::Value && self.op.batch.is_some())
    }

    fn run(
        &self,
        is_single: bool,
        live: Argument<'_>,
        args: &[Argument<'_>],
        results: &mut [Word],
    ) -> Result<(), String> {
        let width = results.len() / self.results.types.len();
        let live = (0..width).filter(|&lane| bool::from_word(live.lane(lane)));
        self.op.catching(self.role, || {
            if self.takes_blocks() {
                return self.all_at_once(&live.collect::<Vec<_>>(), args, results);
            }
            let single = self.op.single.as_ref().filter(|_| is_single && self.role == Role::Value);
            let code = single.or(self.op.forms(self.role).plain.as_ref());
            self.one_by_one(code.expect("a function that is called has a plain form"), live, args, results)
        })?
    }

    fn one_by_one(
        &self,
        code: &Code<Word>,
        live: impl Iterator<Item = usize>,
        args: &[Argument<'_>],
        results: &mut [Word],
    ) -> Result<(), String> {
        let width = results.len() / self.results.types.len();
        let (mut leaves, mut returned) = (vec![0; args.len()], Packed::default());
        for lane in live {
            leaves.iter_mut().zip(args).for_each(|(leaf, arg)| *leaf = arg.lane(lane));
            returned.clear();
            code(&mut Reader::new(&leaves, &self.form), &mut returned);
            if !returned.form.lengths.iter().eq(&self.results.form.lengths) {
                return Err(wrong_lengths(&self.op, self.role, &returned.form, &self.results.form));
            }
            for (position, &word) in returned.leaves.iter().enumerate() {
                results[position * width + lane] = word;
            }
        }
        Ok(())
    }

    fn all_at_once(&self, live: &[usize], args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        let Some(&first) = live.first() else { return Ok(()) };
        let column = |arg: &Argument<'_>| match *arg {
            Argument::Same(word) => Column::Same(word),
            Argument::PerPath(words) => Column::PerPath(live.iter().map(|&lane| words[lane]).collect()),
        };
        let others = args[..self.attributes.start].iter().chain(&args[self.attributes.end..]);
        let columns: Vec<Column<Word>> = others.map(column).collect();
        // Such a rule's other arguments are scalars, so the whole form is the attributes'.
        let leaves = args[self.attributes.clone()].iter().map(|arg| arg.lane(first)).collect();
        let attributes = Packed { leaves, form: self.form.clone() };
        let rows = self.ask(Lanes { count: live.len(), columns: columns.into_iter(), attributes })?;

        let wanted = self.results.types.len();
        if rows.len() != wanted || rows.iter().any(|row| row.len() != live.len()) {
            let (what, lengths) =
                (self.op.describe(self.role), rows.iter().map(Vec::len).collect::<Vec<_>>());
            return Err(format!(
                "{what} must give {wanted} rows of {}, but gave rows of {lengths:?}",
                live.len()
            ));
        }
        for (row, places) in rows.iter().zip(results.chunks_mut(results.len() / wanted)) {
            live.iter().zip(row).for_each(|(&lane, &word)| places[lane] = word);
        }
        Ok(())
    }

    fn ask(&self, lanes: Lanes) -> Result<Rows, String> {
        match (&self.bridge, &self.op.forms(self.role).awaited, &self.op.batch) {
            (Some(bridge), Some(rule), _) => bridge.ask(self.op.describe(self.role), rule, lanes),
            (_, _, Some(rule)) => Ok(rule(lanes)),
            _ => unreachable!("the op has a rule for blocks"),
        }
    }
}

pub(super) fn wrong_lengths(op: &Definition, role: Role, got: &Form, wanted: &Form) -> String {
    format!(
        "{} returns lists of lengths {:?} where {:?} are needed",
        op.describe(role),
        got.lengths,
        wanted.lengths
    )
}

impl Function for Callee {
    fn name(&self) -> &str {
        &self.name
    }

    fn results(&self) -> &[Type] {
        &self.results.types
    }

    fn call(&self, live: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        self.run(false, live, args, results)
    }

    fn call_f32(
        &self,
        live: Argument<'_>,
        args: &[Argument<'_>],
        results: &mut [Word],
    ) -> Result<(), String> {
        self.run(true, live, args, results)
    }

    fn device_code(&self, single: bool) -> Option<DeviceCode> {
        let Definition { signature, cuda, cuda_f32, .. } = &*self.op;
        let narrow = cuda_f32.filter(|_| single);
        let expression = narrow.or(*cuda).filter(|_| self.role == Role::Value)?.to_owned();
        let ports = signature.inputs.iter().chain(&signature.attributes);
        let parameters =
            ports.map(|port| Some((port.name.clone(), port.element.ir()?))).collect::<Option<_>>()?;
        Some(DeviceCode { parameters, expression, is_single: narrow.is_some() })
    }

    fn is_remote(&self) -> bool {
        self.bridge.is_some()
    }

    fn equals(&self, other: &dyn Function) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| {
            Arc::ptr_eq(&self.op, &other.op)
                && (self.role, &self.form, &self.results) == (other.role, &other.form, &other.results)
        })
    }
}
