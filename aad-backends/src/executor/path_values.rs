//! Collects each path's outputs from any number of threads.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use aad_core::{Error, ErrorKind};

/// A place for each output on each path of a range.
#[derive(Debug)]
pub struct PathValues {
    first: u64,
    outputs: Vec<Vec<AtomicU64>>,
}

impl PathValues {
    pub(crate) fn new(paths: &Range<u64>, outputs: usize) -> Result<Self, Error> {
        let count = paths.end - paths.start;
        let places = |_| {
            let (mut places, len) = (Vec::new(), usize::try_from(count).ok()?);
            places.try_reserve_exact(len).ok()?;
            places.resize_with(len, AtomicU64::default);
            Some(places)
        };
        let outputs = (0..outputs).map(places).collect::<Option<_>>().ok_or_else(|| {
            let cause = format!("there is no memory to keep the values of {count} paths");
            Error::new(ErrorKind::InvalidRun, cause).help("ask for fewer paths, or leave `.keep_paths()` out")
        })?;
        Ok(Self { first: paths.start, outputs })
    }

    /// Keeps an output's values on consecutive paths.
    pub fn write(&self, output: usize, first_path: u64, values: &[f64]) {
        let places = &self.outputs[output][(first_path - self.first) as usize..][..values.len()];
        places.iter().zip(values).for_each(|(place, value)| place.store(value.to_bits(), Relaxed));
    }

    pub(super) fn into_values(self) -> Vec<Vec<f64>> {
        let real = |place: AtomicU64| f64::from_bits(place.into_inner());
        self.outputs.into_iter().map(|places| places.into_iter().map(real).collect()).collect()
    }
}
