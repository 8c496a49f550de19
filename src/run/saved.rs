//! The saved form of a [`Part`].
//!
//! Every float and hash is 16 hexadecimal digits of text, which no format or tool rounds. A change to what is
//! saved takes a new [`FORMAT`], and the old ones must still open.

use std::fmt::Write;

use aad_backends::Digest;
use aad_backends::engine::RangeSums;
use aad_core::Estimate;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::driver::Sums;
use super::part::{Origin, Part};

const FORMAT: u32 = 1;
const DIGITS: usize = 16;

#[derive(Serialize, Deserialize)]
#[serde(rename = "Part", expecting = "a saved `aad::Part`")]
struct Saved {
    /// This field is first in name too, so that formats that sort their keys meet it before anything that may change.
    #[serde(deserialize_with = "known_format")]
    aad_part_format: u32,
    version: String,
    backend: String,
    program: String,
    market: String,
    settings: String,
    start: u64,
    end: u64,
    sums: Vec<String>,
    /// For each output, each line's name and then its mean and its error. Unlike the sums, they mean the same to
    /// every version.
    estimates: Vec<Vec<[String; 2]>>,
    checksum: String,
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        FORMAT => Ok(FORMAT),
        0 => Err(D::Error::custom("it is damaged: there is no format 0")),
        newer => Err(D::Error::custom(format!(
            "it has format {newer}, and this version of aad-compiler reads only up to {FORMAT}; upgrade to open it"
        ))),
    }
}

impl Saved {
    fn checksum(&self) -> String {
        let texts = [&self.version, &self.backend, &self.program, &self.market, &self.settings]
            .into_iter()
            .chain(&self.sums);
        let texts = texts.chain(self.estimates.iter().flatten().flatten());
        let numbers = Digest::default().words([self.aad_part_format.into(), self.start, self.end]);
        to_hex(&[texts.fold(numbers, |digest, text| digest.words([text.len() as u64]).text(text)).0])
    }

    fn open(self) -> Option<Part> {
        if self.checksum != self.checksum() || self.sums.is_empty() {
            return None;
        }
        let digest = |text: &str| u64::from_str_radix(text, 16).ok().map(Digest);
        let of_simulation = |text: &String| RangeSums::from_words(self.start..self.end, &from_hex(text)?);
        let sums = Sums(self.sums.iter().map(of_simulation).collect::<Option<_>>()?);
        let (program, market) = (digest(&self.program)?, digest(&self.market)?);
        let Self { version, backend, settings, estimates, .. } = self;
        let table = |lines: Vec<_>| lines.into_iter().map(read_line).collect();
        let estimates = estimates.into_iter().map(table).collect::<Option<_>>()?;
        Some(Part { origin: Origin { version, backend, program, market, settings }, sums, estimates })
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Origin { version, backend, program, market, settings } = self.origin.clone();
        let saved = Saved {
            aad_part_format: FORMAT,
            version,
            backend,
            program: to_hex(&[program.0]),
            market: to_hex(&[market.0]),
            settings,
            start: self.paths().start,
            end: self.paths().end,
            sums: self.sums.0.iter().map(|sums| to_hex(&sums.to_words())).collect(),
            estimates: self.estimates.iter().map(|lines| lines.iter().map(write_line).collect()).collect(),
            checksum: String::new(),
        };
        Saved { checksum: saved.checksum(), ..saved }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let unreadable = |cause: String| D::Error::custom(format!("a saved part cannot be read: {cause}"));
        let saved = Saved::deserialize(deserializer).map_err(|cause| unreadable(cause.to_string()))?;
        let damaged = "it is damaged, for its contents do not match its checksum; run its paths again";
        saved.open().ok_or_else(|| unreadable(damaged.to_owned()))
    }
}

fn write_line((name, estimate): &(String, Estimate)) -> [String; 2] {
    [name.clone(), to_hex(&[estimate.mean, estimate.std_error].map(f64::to_bits))]
}

fn read_line([name, numbers]: [String; 2]) -> Option<(String, Estimate)> {
    let [mean, std_error] = <[u64; 2]>::try_from(from_hex(&numbers)?).ok()?.map(f64::from_bits);
    Some((name, Estimate::new(mean, std_error)))
}

fn to_hex(words: &[u64]) -> String {
    let mut text = String::with_capacity(words.len() * DIGITS);
    words.iter().for_each(|word| write!(text, "{word:0DIGITS$x}").expect("a string takes any text"));
    text
}

fn from_hex(text: &str) -> Option<Vec<u64>> {
    let word = |start| u64::from_str_radix(text.get(start..start + DIGITS)?, 16).ok();
    (0..text.len()).step_by(DIGITS).map(word).collect()
}
