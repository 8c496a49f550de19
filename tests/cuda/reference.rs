//! The six workloads behind one type, with their reference answers.

#[path = "../support/workloads.rs"]
mod workloads;

use aad::prelude::*;
use aad::{Error, Payoff};
use serde_json::Value;

use self::workloads::*;

/// A workload's pricer, at its default market.
#[allow(dead_code)]
pub trait Priced {
    /// The value, and then the gradient.
    fn run(&self, run: Run) -> Vec<f64>;
    fn cuda_source(&self) -> Result<String, Error>;
    fn rust_source(&self) -> Result<String, Error>;
}

impl<M: Inputs + Default> Priced for Pricer<M> {
    fn run(&self, run: Run) -> Vec<f64> {
        let risk = Pricer::run(self, &M::default(), run).unwrap();
        [vec![risk.value.mean], risk.gradient()].concat()
    }

    fn cuda_source(&self) -> Result<String, Error> {
        Pricer::cuda_source(self)
    }

    fn rust_source(&self) -> Result<String, Error> {
        Pricer::rust_source(self)
    }
}

pub struct Workload {
    pub name: &'static str,
    pub build: Box<dyn Fn(Backend, Precision) -> Box<dyn Priced>>,
    /// The reference paths' normals, end to end.
    pub normals: Vec<f64>,
    pub draws_per_path: usize,
    #[allow(dead_code)]
    pub inputs: Vec<f64>,
    names: Vec<String>,
    answers: Value,
}

pub fn all() -> impl Iterator<Item = Workload> {
    let answers: Value = serde_json::from_str(include_str!("../data/workloads.json")).unwrap();
    let makers: [fn(&Value) -> Workload; 6] = [
        |answers| Workload::new(asian::PAYOFF, answers),
        |answers| Workload::new(heston::PAYOFF, answers),
        |answers| Workload::new(lmm::PAYOFF, answers),
        |answers| Workload::new(cva::PAYOFF, answers),
        |answers| Workload::new(localvol::PAYOFF, answers),
        |answers| Workload::new(autocall::PAYOFF, answers),
    ];
    makers.into_iter().map(move |make| make(&answers))
}

impl Workload {
    fn new<M: Inputs + Default + 'static>(payoff: Payoff<M, f64>, answers: &Value) -> Self {
        let (name, market) = (payoff.name(), M::default());
        let [paths, draws_per_path] =
            ["paths", "draws_per_path"].map(|key| answers[name][key].as_u64().unwrap() as usize);
        let build = move |backend, precision| -> Box<dyn Priced> {
            let builder = Pricer::builder(payoff).backend(backend).precision(precision).unchecked();
            Box::new(builder.build(&M::default()).unwrap())
        };
        Self {
            name,
            build: Box::new(build),
            normals: supplied_draws(paths * draws_per_path),
            draws_per_path,
            inputs: market.to_vec(),
            names: market.names(),
            answers: answers[name].clone(),
        }
    }

    /// The largest error in a value and a gradient on the reference paths. The value's is relative to itself,
    /// and a Greek's to the largest Greek of the same field of the market.
    pub fn error(&self, got: &[f64]) -> f64 {
        assert!(
            got.len() == 1 + self.names.len() && got.iter().all(|x| x.is_finite()),
            "{}: {got:?}",
            self.name
        );
        let error = |(name, got): (&String, &f64)| {
            let (field, index) = name.trim_end_matches(']').split_once('[').unwrap_or((name, "0"));
            let answer = &self.answers["gradient"][field];
            let greeks = answer.as_array().map_or(std::slice::from_ref(answer), Vec::as_slice);
            let largest =
                greeks.iter().map(|greek| greek.as_f64().unwrap().abs()).fold(f64::MIN_POSITIVE, f64::max);
            (got - greeks[index.parse::<usize>().unwrap()].as_f64().unwrap()).abs() / largest
        };
        let of_value = (got[0] / self.answers["value"].as_f64().unwrap() - 1.0).abs();
        self.names.iter().zip(&got[1..]).map(error).fold(of_value, f64::max)
    }
}
