//! The adjoint of an op or of a formula whose body has no generated one: its graph, reversed once and kept.

use std::sync::{Arc, Mutex};

use aad_core::inputs::{self, Shape};
use aad_core::ir::eval::{Evaluation, Path, evaluate};
use aad_core::ir::{Graph, Type, Word};
use aad_core::trace::custom::{self, Slot};
use aad_core::{autodiff, lock, passes};

use super::definition::{Definition, Role};
use super::mode::Mode;
use super::packed::{Form, Packed};
use super::record::{Layout, record};
use crate::pricer::checked_words;
use crate::{Error, ErrorKind, Estimate, Greeks, Inputs, Output, Payoff};

/// How many shapes of one function are kept.
const KEPT: usize = 16;

/// Reversed graphs, each with what it took for granted. The most recently made is last.
pub(crate) struct Kept<K>(Mutex<Vec<(K, Arc<Graph>)>>);

impl<K> Default for Kept<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K> Kept<K> {
    fn get(
        &self,
        fits: impl Fn(&K) -> bool,
        make: impl FnOnce() -> Result<(K, Graph), Error>,
    ) -> Result<Arc<Graph>, Error> {
        if let Some((_, graph)) = lock(&self.0).iter().rfind(|(key, _)| fits(key)) {
            return Ok(graph.clone());
        }
        let (key, graph) = make()?;
        let (graph, mut kept) = (Arc::new(graph), lock(&self.0));
        if kept.len() == KEPT {
            kept.remove(0);
        }
        kept.push((key, graph.clone()));
        Ok(graph)
    }
}

/// By the arguments' form, and those of them that are no real inputs.
pub(crate) type Reversals = Kept<(Form, Vec<Option<Word>>)>;

/// An op's results, and then its inputs' adjoints for these seeds.
///
/// # Errors
/// The op panics here, or cannot be traced or differentiated.
pub fn adjoint(
    op: &Arc<Definition>,
    args: &Packed<Word>,
    seeds: &Packed<Word>,
) -> Result<Packed<Word>, Error> {
    let (inputs, attributes) = op.arguments(args);
    let (inputs, attributes) = (Layout::of(&inputs), Layout::of(&attributes));
    let types = [&inputs.types[..], &attributes.types].concat();
    let active: Vec<bool> = (0..types.len()).map(|k| inputs.types.get(k) == Some(&Type::Real)).collect();
    let constants = active.iter().zip(&args.leaves).map(|(&active, &word)| (!active).then_some(word));
    let key = (args.form.clone(), constants.collect::<Vec<_>>());
    let reverse = || {
        let graph = custom::graph_of(op.site, &types, |leaves| {
            let leaf = |k: usize| key.1[k].map_or(leaves[k], |word| Slot::known(types[k], word));
            Mode::Unbatched.enter(|| record(op, &args.like((0..types.len()).map(leaf)))).leaves
        })?;
        Ok((key.clone(), autodiff::reverse(&passes::simplify(&graph), &active)?))
    };
    let graph = op.reversals.get(|known| *known == key, reverse)?;
    let reals: Vec<f64> = seeds.leaves.iter().copied().map(f64::from_bits).collect();
    let swept = sweep(&graph, &args.leaves, &reals)?;

    // The plain function gives the results their form, and the very bits of a direct call.
    let results = op.run(Role::Value, args)?;
    if results.form.lengths != seeds.form.lengths {
        let (got, wanted) = (&seeds.form.lengths, &results.form.lengths);
        let cause =
            format!("the seeds have the lengths {got:?}, but the results of `{}` have {wanted:?}", op.name());
        return Err(Error::new(ErrorKind::InvalidInput, cause));
    }
    let leaves = swept.sums[..inputs.types.len()].iter().map(|sum| sum.to_bits()).collect();
    Ok(Packed::joined(&[&results, &Packed { leaves, form: inputs.form }]))
}

fn sweep(graph: &Graph, inputs: &[Word], seeds: &[f64]) -> Result<Evaluation, Error> {
    let outputs = graph.signature().outputs as usize;
    if seeds.len() != outputs {
        let cause = format!("there are {outputs} results, but {} seeds were given", seeds.len());
        return Err(Error::new(ErrorKind::InvalidInput, cause).help("give one seed for each"));
    }
    let mut swept = evaluate(graph, Path { inputs, seeds, draws: &[] });
    swept.failure.take().map_or(Ok(swept), Err)
}

/// The reversed graphs of one formula.
pub struct FormulaCache(Kept<Shape>);

impl FormulaCache {
    /// An empty one, for a static.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(Kept(Mutex::new(Vec::new())))
    }

    /// The formula's value, and the market's adjoints for this seed.
    ///
    /// # Errors
    /// An input is NaN, or the formula panics here or cannot be compiled.
    pub fn adjoint<M: Inputs, O: Output>(
        &self,
        formula: Payoff<M, O>,
        market: &M,
        seed: O,
    ) -> Result<(O, Greeks<M>), Error> {
        let (words, differentiable) = (checked_words(market)?, market.to_vec().len());
        let reverse = || {
            let graph = passes::simplify(
                &formula.record_inside(market, Default::default(), |record| Mode::Unbatched.enter(record))?,
            );
            let active: Vec<bool> = (0..words.len()).map(|k| k < differentiable).collect();
            Ok((Shape::of(market), autodiff::reverse(&graph, &active)?))
        };
        let graph = self.0.get(|shape| shape.check(market).is_ok(), reverse)?;
        let sums = sweep(&graph, &words, seed.values())?.sums;
        let adjoints: Vec<Estimate> =
            sums[..differentiable].iter().map(|&sum| Estimate::new(sum, 0.0)).collect();
        Ok((formula.call(market, &mut crate::Rng::from_draws(&[])), inputs::greeks(market, &adjoints)))
    }
}

/// The result of `try_adjoint`, for `adjoint`.
#[track_caller]
pub fn expect<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
