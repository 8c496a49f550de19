//! Compares an op's rules with its body: values directly, and derivatives with bumps.

use std::sync::Arc;

use aad_core::ir::{Type, Word};

use crate::ops::definition::{
    BatchArgs, Column, Definition, Element, FnKind, Layout, Metadata, Packed, ShapedPort, catch_panic,
    invalid, shaped_ports,
};
use crate::{Error, ErrorKind};

/// The sizes of bump, as `(relative, least)` for a step of `relative * x.abs().max(least)`. A rule must agree with one
/// of them: the first suits an input whose scale is small, and the second an input that happens to be near 0.
const BUMPS: [(f64, f64); 2] = [(1e-5, 0.0), (1e-5, 1.0)];
/// How closely a slope must agree with a bump, which leaves room for a solver's tolerance.
const SLOPE_TOLERANCE: f64 = 1e-4;
/// How closely a rule's value must agree with the body's.
const VALUE_TOLERANCE: f64 = 1e-10;
/// A seed that is not 1 shows up a rule that forgets to multiply by it.
const SEED: f64 = -0.5;

/// Checks each sync rule at each point, and fails at the first disagreement or panic.
pub fn check_rules(op: &Arc<Definition>, points: &[Packed<Word>]) -> Result<(), Error> {
    let points = points.iter().map(|args| Point::new(op, args)).collect::<Result<Vec<_>, _>>()?;
    points.iter().try_for_each(Point::check_derivatives)?;
    check_batch(op, &points)
}

/// One set of arguments, with the results that the op's body gives for them.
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
            return Err(invalid("rules are checked in double precision").help("give the points as `f64`s"));
        }
        let results = op.run(FnKind::Value, args)?;
        let inputs = Layout::of(&op.arguments(args).0);
        let outputs = Layout::of(&shaped_ports(&op.signature.outputs, &results.meta));
        Ok(Self { op, args, results, inputs, outputs })
    }

    fn check_derivatives(&self) -> Result<(), Error> {
        let has = |kind| self.op.code(kind).plain.is_some();
        let reals = |layout: &Layout| {
            (0..layout.types.len()).filter(|&k| layout.types[k] == Type::Real).collect::<Vec<_>>()
        };
        let (inputs, outputs) = (reals(&self.inputs), reals(&self.outputs));
        let slope = |word: Word| f64::from_bits(word) / SEED;
        for &output in outputs.iter().filter(|_| has(FnKind::Pullback)) {
            let args = Packed::joined(&[self.args, &self.results, &seed_at(&self.outputs, output)]);
            let adjoints = self.run(FnKind::Pullback, &args, &self.inputs.meta)?;
            for &input in &inputs {
                self.compare_slope(FnKind::Pullback, output, input, slope(adjoints[input]))?;
            }
        }
        for &input in inputs.iter().filter(|_| has(FnKind::Pushforward)) {
            let args = Packed::joined(&[self.args, &seed_at(&self.inputs, input)]);
            let both = self.run(FnKind::Pushforward, &args, &self.outputs.with_tangents().meta)?;
            let (values, tangents) = both.split_at(self.outputs.types.len());
            self.compare_values(&self.op.describe(FnKind::Pushforward), values)?;
            for &output in &outputs {
                self.compare_slope(FnKind::Pushforward, output, input, slope(tangents[output]))?;
            }
        }
        Ok(())
    }

    fn run(&self, kind: FnKind, args: &Packed<Word>, meta: &Metadata) -> Result<Vec<Word>, Error> {
        let returned = self.op.run(kind, args)?;
        if let Some(cause) = self.op.length_mismatch(kind, &returned.meta, meta) {
            return Err(self.mismatch(&cause));
        }
        Ok(returned.scalars)
    }

    /// Compares a rule's slope with one-sided bumps. Any slope between the two passes, so that a kink does.
    fn compare_slope(&self, kind: FnKind, output: usize, input: usize, slope: f64) -> Result<(), Error> {
        let x = f64::from_bits(self.args.scalars[input]);
        let y = f64::from_bits(self.results.scalars[output]);
        let mut found = f64::NAN;
        for (relative, least) in BUMPS {
            let step = relative * x.abs().max(least);
            let side = |step: f64| {
                let mut moved = self.args.clone();
                moved.scalars[input] = (x + step).to_bits();
                let results = self.op.run(FnKind::Value, &moved).ok();
                let value = results.and_then(|results| results.scalars.get(output).copied());
                value.map_or(f64::NAN, |value| (f64::from_bits(value) - y) / ((x + step) - x))
            };
            let (left, right) = (side(-step), side(step));
            let (low, high) = (left.min(right), left.max(right));
            let tolerance = SLOPE_TOLERANCE * low.abs().min(high.abs()) + 8.0 * f64::EPSILON * y.abs() / step;
            if low - tolerance <= slope && slope <= high + tolerance {
                return Ok(());
            }
            found = if found.is_nan() { low.midpoint(high) + 0.0 } else { found };
        }
        let rule = self.op.describe(kind);
        let input = &names(&self.op.arguments(self.args).0)[input];
        Err(self.mismatch(&format!(
            "{rule} gives `{}` the slope {slope:?} in `{input}`, but bumping the body gives {found:?}",
            self.output_name(output)
        )))
    }

    fn compare_values(&self, rule: &str, values: &[Word]) -> Result<(), Error> {
        for (output, (&got, &wanted)) in values.iter().zip(&self.results.scalars).enumerate() {
            let ty = self.outputs.types[output];
            let (a, b) = (f64::from_bits(got), f64::from_bits(wanted));
            let tolerance = VALUE_TOLERANCE * a.abs().min(b.abs());
            let is_close = a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance;
            if got != wanted && !(ty == Type::Real && is_close) {
                let name = self.output_name(output);
                let [got, wanted] = [got, wanted].map(|word| ty.show(word));
                let cause = format!("{rule} gives {got} for `{name}`, but the body gives {wanted}");
                return Err(self.mismatch(&cause));
            }
        }
        Ok(())
    }

    fn output_name(&self, output: usize) -> String {
        names(&shaped_ports(&self.op.signature.outputs, &self.results.meta)).swap_remove(output)
    }

    fn mismatch(&self, cause: &str) -> Error {
        let (inputs, attributes) = self.op.arguments(self.args);
        let all: Vec<ShapedPort<'_>> = inputs.into_iter().chain(attributes).collect();
        let values =
            Layout::of(&all).types.into_iter().zip(&self.args.scalars).map(|(ty, &word)| ty.show(word));
        let place: Vec<String> =
            names(&all).iter().zip(values).map(|(name, value)| format!("{name} = {value}")).collect();
        Error::new(ErrorKind::Mismatch, format!("at {}, {cause}", place.join(", ")))
    }
}

fn names(values: &[ShapedPort<'_>]) -> Vec<String> {
    values.iter().flat_map(ShapedPort::names).collect()
}

fn seed_at(layout: &Layout, position: usize) -> Packed<Word> {
    let scalars = (0..layout.types.len()).map(|k| if k == position { SEED.to_bits() } else { 0 }).collect();
    Packed { scalars, meta: layout.meta.clone() }
}

/// Gives the rule all the points at once, and then each alone with every input in turn as `Same`.
fn check_batch(op: &Definition, points: &[Point<'_>]) -> Result<(), Error> {
    let Some(rule) = &op.batch else { return Ok(()) };
    let inputs = op.signature.inputs.len();
    let check = |points: &[Point<'_>], is_same: &dyn Fn(usize) -> bool| {
        let Some(first) = points.first() else { return Ok(()) };
        let column = |k: usize| match is_same(k) {
            true => Column::Same(first.args.scalars[k]),
            false => Column::PerPath(points.iter().map(|point| point.args.scalars[k]).collect()),
        };
        let attributes = first.args.like(first.args.scalars[inputs..].iter().copied());
        let args = BatchArgs::new(points.len(), (0..inputs).map(column), attributes);
        let rows = catch_panic(|| op.describe(FnKind::Value), || rule(args))?;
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
