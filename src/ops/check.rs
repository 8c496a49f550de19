//! Compares an op's rules with its body: values directly, and derivatives with bumps.

use std::sync::Arc;

use aad_core::ir::{Type, Word};

use super::Element;
use super::batch::{Column, Lanes};
use super::callee::wrong_lengths;
use super::definition::{Definition, Role};
use super::packed::{Form, Packed};
use super::record::Layout;
use super::signature::{Sized, sized};
use crate::{Error, ErrorKind};

/// A bump, relative to its input or to a least scale. A rule must agree with one: the first suits an input on a
/// small scale, and the last one that happens to be near 0.
const BUMPS: [(f64, f64); 2] = [(1e-5, 0.0), (1e-5, 1.0)];
/// How closely a slope must agree with a bump, which leaves room for a solver's tolerance.
const SLOPES: f64 = 1e-4;
/// How closely a rule's value must agree with the body's.
const VALUES: f64 = 1e-10;
/// A seed that is not 1 shows up a rule that forgets to multiply by it.
const SEED: f64 = -0.5;

/// Checks each sync rule at each point.
///
/// # Errors
/// The first disagreement, or a panic in the op or a rule.
pub fn check_rules(op: &Arc<Definition>, points: &[Packed<Word>]) -> Result<(), Error> {
    let points = points.iter().map(|args| Point::new(op, args)).collect::<Result<Vec<_>, _>>()?;
    points.iter().try_for_each(Point::check_derivatives)?;
    check_batch(op, &points)
}

struct Point<'a> {
    op: &'a Definition,
    args: &'a Packed<Word>,
    results: Packed<Word>,
    inputs: Layout,
    outputs: Layout,
}

impl<'a> Point<'a> {
    fn new(op: &'a Definition, args: &'a Packed<Word>) -> Result<Self, Error> {
        if op.signature.inputs.iter().any(|port| port.element == f32::TYPE) {
            let error = Error::new(ErrorKind::InvalidInput, "rules are checked in double precision");
            return Err(error.help("give the points as `f64`s"));
        }
        let results = op.run(Role::Value, args)?;
        let (inputs, outputs) =
            (Layout::of(&op.arguments(args).0), Layout::of(&sized(&op.signature.outputs, &results.form)));
        Ok(Self { op, args, results, inputs, outputs })
    }

    fn check_derivatives(&self) -> Result<(), Error> {
        let has = |role| self.op.forms(role).plain.is_some();
        let reals = |layout: &Layout| {
            (0..layout.types.len()).filter(|&k| layout.types[k] == Type::Real).collect::<Vec<_>>()
        };
        let (inputs, outputs) = (reals(&self.inputs), reals(&self.outputs));
        let slope = |word: Word| f64::from_bits(word) / SEED;
        for &output in outputs.iter().filter(|_| has(Role::Pullback)) {
            let args = Packed::joined(&[self.args, &self.results, &seed_at(&self.outputs, output)]);
            let adjoints = self.run(Role::Pullback, &args, &self.inputs.form)?;
            inputs
                .iter()
                .try_for_each(|&input| self.compare(Role::Pullback, output, input, slope(adjoints[input])))?;
        }
        for &input in inputs.iter().filter(|_| has(Role::Pushforward)) {
            let args = Packed::joined(&[self.args, &seed_at(&self.inputs, input)]);
            let both = self.run(Role::Pushforward, &args, &self.outputs.twice().form)?;
            let (values, tangents) = both.split_at(self.outputs.types.len());
            self.compare_values(&self.op.describe(Role::Pushforward), values)?;
            outputs.iter().try_for_each(|&output| {
                self.compare(Role::Pushforward, output, input, slope(tangents[output]))
            })?;
        }
        Ok(())
    }

    fn run(&self, role: Role, args: &Packed<Word>, form: &Form) -> Result<Vec<Word>, Error> {
        let returned = self.op.run(role, args)?;
        if returned.form.lengths != form.lengths {
            return Err(self.mismatch(&wrong_lengths(self.op, role, &returned.form, form)));
        }
        Ok(returned.leaves)
    }

    /// On a kink, any slope between those on its two sides passes.
    fn compare(&self, role: Role, output: usize, input: usize, slope: f64) -> Result<(), Error> {
        let (x, y) = (f64::from_bits(self.args.leaves[input]), f64::from_bits(self.results.leaves[output]));
        let mut found = f64::NAN;
        for (relative, least) in BUMPS {
            let step = relative * x.abs().max(least);
            let side = |step: f64| {
                let mut moved = self.args.clone();
                moved.leaves[input] = (x + step).to_bits();
                let value = self
                    .op
                    .run(Role::Value, &moved)
                    .ok()
                    .and_then(|results| results.leaves.get(output).copied());
                value.map_or(f64::NAN, |value| (f64::from_bits(value) - y) / ((x + step) - x))
            };
            let (left, right) = (side(-step), side(step));
            let (low, high) = (left.min(right), left.max(right));
            let tolerance = SLOPES * low.abs().min(high.abs()) + 8.0 * f64::EPSILON * y.abs() / step;
            if low - tolerance <= slope && slope <= high + tolerance {
                return Ok(());
            }
            found = if found.is_nan() { low.midpoint(high) + 0.0 } else { found };
        }
        let (rule, input) = (self.op.describe(role), &names(&self.op.arguments(self.args).0)[input]);
        Err(self.mismatch(&format!(
            "{rule} gives `{}` the slope {slope:?} in `{input}`, but bumping the body gives {found:?}",
            self.output_name(output)
        )))
    }

    fn compare_values(&self, rule: &str, values: &[Word]) -> Result<(), Error> {
        for (output, (&ty, (&got, &wanted))) in
            self.outputs.types.iter().zip(values.iter().zip(&self.results.leaves)).enumerate()
        {
            let (a, b) = (f64::from_bits(got), f64::from_bits(wanted));
            let is_close =
                a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= VALUES * a.abs().min(b.abs());
            if got != wanted && !(ty == Type::Real && is_close) {
                let (name, got, wanted) = (self.output_name(output), ty.show(got), ty.show(wanted));
                return Err(
                    self.mismatch(&format!("{rule} gives {got} for `{name}`, but the body gives {wanted}"))
                );
            }
        }
        Ok(())
    }

    fn output_name(&self, output: usize) -> String {
        names(&sized(&self.op.signature.outputs, &self.results.form)).swap_remove(output)
    }

    fn mismatch(&self, cause: &str) -> Error {
        let (inputs, attributes) = self.op.arguments(self.args);
        let all: Vec<Sized<'_>> = inputs.into_iter().chain(attributes).collect();
        let values =
            Layout::of(&all).types.into_iter().zip(&self.args.leaves).map(|(ty, &word)| ty.show(word));
        let place: Vec<String> =
            names(&all).iter().zip(values).map(|(name, value)| format!("{name} = {value}")).collect();
        Error::new(ErrorKind::Mismatch, format!("at {}, {cause}", place.join(", ")))
    }
}

fn names(values: &[Sized<'_>]) -> Vec<String> {
    values.iter().flat_map(Sized::names).collect()
}

fn seed_at(layout: &Layout, position: usize) -> Packed<Word> {
    let leaves = (0..layout.types.len()).map(|k| if k == position { SEED.to_bits() } else { 0 }).collect();
    Packed { leaves, form: layout.form.clone() }
}

/// Gives the rule all the points at once, and then each alone with every input in turn as `Same`.
fn check_batch(op: &Definition, points: &[Point<'_>]) -> Result<(), Error> {
    let Some(rule) = &op.batch else { return Ok(()) };
    let inputs = op.signature.inputs.len();
    let check = |points: &[Point<'_>], is_same: &dyn Fn(usize) -> bool| {
        let Some(first) = points.first() else { return Ok(()) };
        let column = |k: usize| match is_same(k) {
            true => Column::Same(first.args.leaves[k]),
            false => Column::PerPath(points.iter().map(|point| point.args.leaves[k]).collect()),
        };
        let columns = (0..inputs).map(column).collect::<Vec<_>>().into_iter();
        let attributes = first.args.like(first.args.leaves[inputs..].iter().copied());
        let rows = op.catching(Role::Value, || rule(Lanes { count: points.len(), columns, attributes }));
        let rows = rows.map_err(|cause| Error::new(ErrorKind::Panic, cause))?;
        points.iter().enumerate().try_for_each(|(lane, point)| {
            let values: Vec<Word> = rows.iter().map(|row| row[lane]).collect();
            point.compare_values(&format!("the batch rule of `{}`", op.name()), &values)
        })
    };
    check(points, &|_| false)?;
    for point in points.chunks(1) {
        (0..inputs).try_for_each(|same| check(point, &|k| k == same))?;
        check(point, &|_| true)?;
    }
    Ok(())
}
