//! A pricer's value and adjoint as source text, for people to read and to check.

use aad_backends::source::{CudaSource, Names, rust_source};
use aad_core::ir::{Graph, Op};

use crate::{Error, Pricer};

impl<M, O> Pricer<M, O> {
    /// The CUDA C that [`Backend::Cuda`](crate::Backend::Cuda) compiles for the value and the Greeks, at this
    /// pricer's precision. It needs neither a GPU nor the `cuda` feature. Its form may change between versions.
    ///
    /// # Errors
    /// The payoff runs an op that has no CUDA leg on each path.
    pub fn cuda_source(&self) -> Result<String, Error> {
        let engine = &self.model.engine;
        let names = uniform_names(&engine.plan().prologue, &self.model.names);
        Ok(CudaSource::new(&engine.plan().whole_program(true), engine.target().precision(), &names)?.text)
    }

    /// A Rust module that needs only std, with the value and the gradient of one path in `f64`:
    ///
    /// ```text
    /// pub static INPUTS: [&str; N]
    /// pub const DRAWS: usize
    /// pub fn value_and_gradient(inputs: &[f64; N], draws: &[f64; DRAWS]) -> (f64, Vec<f64>)
    /// ```
    ///
    /// With several outputs the result is a `Vec` of such pairs, and `#[aad(data)]` fields are one more
    /// argument, which the text describes. The rest of its form may change between versions.
    ///
    /// # Errors
    /// The payoff uses an op that is not traced, such as a native one.
    pub fn rust_source(&self) -> Result<String, Error> {
        let model = &self.model;
        let data: Vec<String> =
            (model.names.len()..model.graph.signature().inputs.len()).map(|k| format!("data[{k}]")).collect();
        rust_source(&model.graph, Names { payoff: self.payoff.name(), inputs: &model.names, data: &data })
    }
}

/// The name of each of the prologue's outputs that is just one of its inputs.
fn uniform_names<'a>(prologue: &Graph, inputs: &'a [String]) -> Vec<Option<&'a str>> {
    let mut names = vec![None; prologue.signature().outputs as usize];
    for id in prologue.ids() {
        if let Op::Output(output) = prologue.op(id)
            && let Op::Input(input) = prologue.op(prologue.args(id)[0])
        {
            names[output as usize] = inputs.get(input as usize).map(String::as_str);
        }
    }
    names
}
