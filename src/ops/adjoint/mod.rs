//! What `name::adjoint` runs on, to differentiate an op or a formula at one point.
//!
//! Where it can, the macro writes the adjoint as Rust, with the help of [`generated`] and [`fallbacks`]. For any other
//! body, this file records a graph, differentiates it once for each shape of arguments, and interprets the result.
//! A formula is compiled as a pricer's draw-free work is.

pub(crate) mod fallbacks;
pub(crate) mod generated;

use std::sync::Arc;

use aad_backends::{Backend, Prologue, Target};
use aad_core::inputs::{self, Shape, checked_words};
use aad_core::ir::eval::{Path, evaluate};
use aad_core::ir::{Graph, Type, Word};
use aad_core::pipeline::{self, Plan};
use aad_core::trace::Results;
use aad_core::trace::custom::{self, Slot};

use super::call::{Mode, record};
use super::definition::{Definition, FnKind, GraphCache, Layout, Packed, catch_panic, invalid};
use crate::{Error, Estimate, Greeks, Inputs, Payoff, Rng};

/// An op's results, and then its inputs' adjoints for these seeds.
pub fn adjoint(
    op: &Arc<Definition>,
    args: &Packed<Word>,
    seeds: &Packed<Word>,
) -> Result<Packed<Word>, Error> {
    let (inputs, attributes) = op.arguments(args);
    let (inputs, attributes) = (Layout::of(&inputs), Layout::of(&attributes));
    let types = [&inputs.types[..], &attributes.types].concat();
    let active: Vec<bool> = (0..types.len()).map(|k| inputs.types.get(k) == Some(&Type::Real)).collect();
    let constants = active.iter().zip(&args.scalars).map(|(&active, &word)| (!active).then_some(word));
    let key = (args.meta.clone(), constants.collect::<Vec<_>>());
    let reverse = || {
        let graph = custom::graph_of(op.site, &types, |scalars| {
            let scalar = |k: usize| key.1[k].map_or(scalars[k], |word| Slot::known(types[k], word));
            Mode::Unbatched.enter(|| record(op, &args.like((0..types.len()).map(scalar)))).scalars
        })?;
        Ok((key.clone(), pipeline::adjoint(&pipeline::simplify_recording(&graph), &active)?))
    };
    let graph = op.adjoints.get_or_insert(|known| *known == key, reverse)?;
    let reals: Vec<f64> = seeds.scalars.iter().copied().map(f64::from_bits).collect();
    let adjoints = input_adjoints(&graph, &args.scalars, &reals)?;

    // The results come from the plain function, which gives their lengths, and the same bits as a direct call.
    let results = op.run(FnKind::Value, args)?;
    if results.meta.lengths != seeds.meta.lengths {
        let (got, wanted) = (&seeds.meta.lengths, &results.meta.lengths);
        let cause =
            format!("the seeds have the lengths {got:?}, but the results of `{}` have {wanted:?}", op.name());
        return Err(invalid(cause));
    }
    let scalars = adjoints[..inputs.types.len()].iter().map(|adjoint| adjoint.to_bits()).collect();
    Ok(Packed::joined(&[&results, &Packed { scalars, meta: inputs.meta }]))
}

fn check_seeds(outputs: usize, seeds: &[f64]) -> Result<(), Error> {
    if seeds.len() != outputs {
        let cause = format!("there are {outputs} results, but {} seeds were given", seeds.len());
        return Err(invalid(cause).help("give one seed for each"));
    }
    Ok(())
}

fn input_adjoints(graph: &Graph, inputs: &[Word], seeds: &[f64]) -> Result<Vec<f64>, Error> {
    check_seeds(graph.signature().outputs as usize, seeds)?;
    let evaluation = evaluate(graph, Path { inputs, seeds, draws: &[] });
    evaluation.failure.map_or(Ok(evaluation.sums), Err)
}

/// One formula's compiled code, by the shape of its market.
pub struct FormulaCache(GraphCache<Shape, Prologue>);

impl FormulaCache {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(GraphCache::new())
    }

    /// The formula's value, and the market's adjoints for this seed.
    pub fn adjoint<M: Inputs, O: Results>(
        &self,
        formula: Payoff<M, O>,
        market: &M,
        seed: O,
    ) -> Result<(O, Greeks<M>), Error> {
        let words = checked_words(&formula.named(market))?;
        let differentiable = market.to_vec().len();
        let compile = || {
            let graph =
                formula.record_inside(market, Default::default(), |run| Mode::Unbatched.enter(run))?;
            let plan = Plan::sharing(
                &pipeline::strip_marks(&pipeline::into_simplified(graph).into()),
                differentiable,
                usize::MAX,
            )?;
            Ok((Shape::of(market), Prologue::new(&plan, Target::new(Backend::Auto)?)))
        };
        let compiled = self.0.get_or_insert(|shape| shape.check(market).is_ok(), compile)?;
        let mut run = compiled.at(&words).map_err(|error| formula.retold(error, market, &[]))?;
        check_seeds(run.outputs().len(), seed.values())?;
        let sums = run.gradient(seed.values().iter().copied().enumerate())?;
        let adjoints = Vec::from_iter(sums[..differentiable].iter().map(|&sum| Estimate::new(sum, 0.0)));
        Ok((formula.call(market, &mut Rng::from_draws(&[])), inputs::greeks(market, &adjoints)))
    }
}

/// Unwraps the result of `try_adjoint` for `adjoint`, so that an error is a panic at the user's line.
#[track_caller]
pub fn expect<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// Runs a generated adjoint for `try_adjoint`, and turns a panic in it into an error.
pub fn catching<R>(name: &str, adjoint: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    catch_panic(|| format!("`{name}`"), adjoint)?
}
