//! Lets a narrow program call a function that takes a word for each lane.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use super::Call;
use crate::ir::{Argument, Function, Type, Word};
use crate::precision::{self, Half};

/// A function whose words each hold two lanes of single precision.
pub(super) struct InHalves {
    function: Arc<dyn Function>,
    /// Of the mask, and then of each argument.
    types: Vec<Type>,
}

impl InHalves {
    pub fn of(call: &Call) -> Self {
        Self { function: call.function.clone(), types: call.types.clone() }
    }
}

impl Function for InHalves {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn results(&self) -> &[Type] {
        self.function.results()
    }

    fn call(&self, live: Argument<'_>, args: &[Argument<'_>], results: &mut [Word]) -> Result<(), String> {
        let results: &mut [Half] = cast_slice_mut(results);
        let lanes = results.len() / self.results().len();
        let mut words = vec![0; self.types.len() * lanes + results.len()];
        let (rows, wide_results) = words.split_at_mut(self.types.len() * lanes);
        let narrow_args = std::iter::once(&live).chain(args).zip(&self.types);
        let args: Vec<Argument<'_>> = narrow_args
            .zip(rows.chunks_exact_mut(lanes))
            .map(|((arg, &ty), row)| widen(*arg, ty, row))
            .collect();
        self.function.call_f32(args[0], &args[1..], wide_results)?;

        let rows = results.chunks_exact_mut(lanes).zip(wide_results.chunks_exact(lanes));
        for ((halves, words), &ty) in rows.zip(self.results()) {
            if ty == Type::Int && !words.iter().all(|&word| precision::fits(word)) {
                return Err(format!("`{}` gave an integer too large for single precision", self.name()));
            }
            halves.iter_mut().zip(words).for_each(|(half, &word)| *half = precision::narrow(ty, word));
        }
        Ok(())
    }
}

fn widen<'a>(arg: Argument<'_>, ty: Type, row: &'a mut [Word]) -> Argument<'a> {
    match arg {
        Argument::Same(pair) => Argument::Same(precision::widen(ty, pair as Half)),
        Argument::PerPath(pairs) => {
            let halves: &[Half] = cast_slice(pairs);
            row.iter_mut().zip(halves).for_each(|(word, &half)| *word = precision::widen(ty, half));
            Argument::PerPath(row)
        }
    }
}
