//! Times contenders in turn, over many short rounds, so that a slow spell of the machine falls on them all.

use std::hint::black_box;
use std::time::{Duration, Instant};

use super::Result;
use super::machine::{OneCore, cpu_seconds};
use super::options::Options;

/// A contender repeats its call for at least this long in each round.
const TURN: Duration = Duration::from_millis(2);
/// A contender's first call refills the caches, so it makes a second, unless the first took this long.
const LONG_CALL: Duration = Duration::from_millis(30);

/// Makes one call, and gives the seconds that each of its units took.
type Timer<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

pub struct Race<'a> {
    contenders: Vec<(String, Timer<'a>)>,
    core: Option<OneCore>,
    least_rounds: usize,
    least_time: Duration,
}

impl<'a> Race<'a> {
    /// Pins the thread at once, so that a process started for this race shares its core.
    pub fn on_one_core(options: &Options) -> Result<Self> {
        Ok(Self { core: Some(OneCore::pin()?), ..Self::on_all_cores(options) })
    }

    pub fn on_all_cores(options: &Options) -> Self {
        let (least_rounds, millis) = if options.quick { (3, 400) } else { (11, 3000) };
        Self { contenders: Vec::new(), core: None, least_rounds, least_time: Duration::from_millis(millis) }
    }

    /// Runs only the least number of rounds, which is enough to choose a contender's settings.
    pub fn brief(self) -> Self {
        Self { least_time: Duration::ZERO, ..self }
    }

    /// Enters a call that does `units` of work, such as paths.
    pub fn enter<T>(&mut self, name: &str, units: usize, mut call: impl FnMut() -> Result<T> + 'a) {
        let alone = self.core.is_some();
        self.enter_self_timed(name, move || {
            let (cpu_before, start) = (cpu_seconds(), Instant::now());
            black_box(call()?);
            let elapsed = start.elapsed().as_secs_f64();
            // Processor time leaves out other processes' turns on the core, but is slow to read.
            let used = cpu_seconds().zip(cpu_before).filter(|_| alone).map(|(after, before)| after - before);
            Ok(used.map_or(elapsed, |used| used.min(elapsed)) / units as f64)
        });
    }

    /// Enters a call that gives its own seconds per unit.
    pub fn enter_self_timed(&mut self, name: &str, timer: impl FnMut() -> Result<f64> + 'a) {
        self.contenders.push((name.to_owned(), Box::new(timer)));
    }

    pub fn run(mut self) -> Result<Times> {
        let mut turns = vec![Vec::new(); self.contenders.len()];
        let start = Instant::now();
        let mut rounds = 0;
        while rounds < self.least_rounds || start.elapsed() < self.least_time {
            for ((name, timer), turns) in self.contenders.iter_mut().zip(&mut turns) {
                turns.push(best_of_turn(timer).map_err(|error| format!("{name}: {error}"))?);
            }
            rounds += 1;
        }
        Ok(Times(
            self.contenders.into_iter().map(|(name, _)| name).zip(turns.into_iter().map(decile)).collect(),
        ))
    }
}

fn best_of_turn(timer: &mut Timer<'_>) -> Result<f64> {
    let start = Instant::now();
    let mut best = timer()?;
    if start.elapsed() < LONG_CALL {
        best = best.min(timer()?);
    }
    while start.elapsed() < TURN {
        best = best.min(timer()?);
    }
    Ok(best)
}

/// Noise only adds time, so a low figure is the true one; but the very lowest may be one contender's luck.
fn decile(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 10]
}

/// Each contender's seconds per unit.
pub struct Times(Vec<(String, f64)>);

impl Times {
    /// The seconds per unit of this contender, or `None` if it did not run.
    pub fn of(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|(entered, _)| entered == name).map(|(_, seconds)| *seconds)
    }

    pub fn ratio(&self, name: &str, baseline: &str) -> Option<f64> {
        Some(self.of(name)? / self.of(baseline)?)
    }
}
