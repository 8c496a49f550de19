//! What every section shares: the command line, the clock, the checks and the output.

pub mod answer;
pub mod chart;
pub mod machine;
pub mod memory;
pub mod options;
pub mod page;
pub mod race;
pub mod report;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
