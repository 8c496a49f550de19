//! A contender in a process of its own, which takes its turns like any other.
//!
//! It first prints one line of JSON with its answer. Then, for each line that it reads, it runs once and
//! prints the seconds that a path took. It leaves when its input ends.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::harness::Result;

/// After a pause, Dr.Jit takes about five short runs to regain its speed.
const WARM_UP: Duration = Duration::from_millis(40);

pub struct External {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl External {
    /// Starts the process, and reads the answer on its first line.
    pub fn start(command: &mut Command) -> Result<(Self, Value)> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().expect("its output is piped"));
        let mut external = Self { child, output };
        let first = serde_json::from_str(&external.line()?)?;
        Ok((external, first))
    }

    /// Gives the best time of the runs that fit in [`WARM_UP`].
    pub fn time(&mut self) -> Result<f64> {
        let start = Instant::now();
        let mut best = self.time_once()?;
        while start.elapsed() < WARM_UP {
            best = best.min(self.time_once()?);
        }
        Ok(best)
    }

    fn time_once(&mut self) -> Result<f64> {
        writeln!(self.child.stdin.as_mut().expect("its input is piped"))?;
        Ok(self.line()?.trim().parse()?)
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        if self.output.read_line(&mut line)? == 0 {
            return Err(format!("its process ended early ({})", self.child.wait()?).into());
        }
        Ok(line)
    }
}

impl Drop for External {
    fn drop(&mut self) {
        // `wait` closes its input first. By now its status changes nothing.
        let _ = self.child.wait();
    }
}
