//! A [`Risk`] as CSV, and through serde.

use std::fmt::Write;

use crate::{Estimate, Inputs, Risk};

impl<M: Inputs> Risk<M> {
    /// The table as CSV, with the columns `kind`, `name`, `mean`, `std_error` and `paths`.
    ///
    /// There is a row for the value, for each Greek, for each second derivative and for each warning. Numbers
    /// read back to the same bits, and an error of NaN is left empty. A Greek's name starts with `d/d `, so that
    /// no spreadsheet takes `mar25` for a date or `0.1` for a number.
    pub fn to_csv(&self) -> String {
        let mut csv = "kind,name,mean,std_error,paths\r\n".to_owned();
        let mut row = |kind: &str, name: String, estimate: Option<Estimate>| {
            let [mean, error] = estimate.map_or([f64::NAN; 2], |e| [e.mean, e.std_error]).map(number);
            write!(csv, "{kind},{},{mean},{error},{}\r\n", quoted(name), self.paths())
                .expect("a string takes any text");
        };
        self.lines().for_each(|(kind, name, estimate)| row(kind, name, Some(estimate)));
        self.warnings().iter().for_each(|warning| row("warning", format!("warning: {warning}"), None));
        // Without the mark, Excel reads UTF-8 in the machine's old code page.
        if csv.is_ascii() { csv } else { format!("\u{feff}{csv}") }
    }
}

fn number(value: f64) -> String {
    if value.is_nan() { String::new() } else { format!("{value:?}") }
}

/// Quotes a field where CSV needs it. Semicolons and tabs are quoted too, since some spreadsheets split on them.
fn quoted(text: String) -> String {
    if text.contains(['"', ',', ';', '\t', '\r', '\n']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}

#[cfg(feature = "serde")]
mod record {
    use serde::{Serialize, Serializer};

    use crate::{Inputs, Risk, Stop};

    /// The format's version. A new field keeps it, and any other change takes the next.
    const FORMAT: u32 = 1;

    #[derive(Serialize)]
    #[serde(rename = "Risk")]
    struct Record<'a> {
        aad_risk_format: u32,
        value: Numbers,
        greeks: Vec<Greek<'a>>,
        second: Vec<Second<'a>>,
        paths: u64,
        stopped: Option<&'static str>,
        warnings: Vec<String>,
    }

    #[derive(Serialize)]
    struct Numbers {
        mean: f64,
        std_error: Option<f64>,
    }

    #[derive(Serialize)]
    struct Greek<'a> {
        name: &'a str,
        mean: f64,
        std_error: Option<f64>,
    }

    #[derive(Serialize)]
    struct Second<'a> {
        names: [&'a str; 2],
        mean: f64,
        std_error: Option<f64>,
    }

    /// A record of `aad_risk_format`, `value`, `greeks`, `second`, `paths`, `stopped` and `warnings`. An error of NaN
    /// is `None`.
    impl<M: Inputs> Serialize for Risk<M> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let shown = self.shown();
            let error_of = |estimate| Some(shown(estimate).std_error).filter(|error| !error.is_nan());
            let greeks = self.names().iter().zip(&self.answer.outcome.gradient);
            let record = Record {
                aad_risk_format: FORMAT,
                value: Numbers { mean: self.value.mean, std_error: error_of(self.value) },
                greeks: greeks
                    .map(|(name, &e)| Greek { name, mean: e.mean, std_error: error_of(e) })
                    .collect(),
                second: self
                    .seconds()
                    .map(|(names, e)| Second { names, mean: e.mean, std_error: error_of(e) })
                    .collect(),
                paths: self.paths(),
                stopped: self.stopped().map(|stop| match stop {
                    Stop::TargetError => "target_error",
                    Stop::Deadline => "deadline",
                    Stop::Cancelled => "cancelled",
                }),
                warnings: self.warnings(),
            };
            record.serialize(serializer)
        }
    }
}
