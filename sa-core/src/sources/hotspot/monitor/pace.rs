//! Keeps a chore within its share of a CPU, by doing it less often on a JVM where it costs more.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use nix::time::ClockId;

use super::Monitor;
use crate::Result;
use crate::base::workers::worker_count;

const CANCEL_LATENCY: Duration = Duration::from_millis(250);
/// Whoever watches would rather have fresh figures than a light footprint.
const ALLOWANCE_WHILE_WATCHED: f64 = 5.0;

pub struct Pace {
    due: Instant,
    fewest_intervals: u32,
    most_intervals: u32,
    /// CPU time for each interval.
    allowance_ms: f64,
    last_cost_ms: f64,
}

impl Pace {
    /// `intervals` bounds the time from one turn to the next. A JVM in trouble is costly to read, and must be read still.
    pub fn new(intervals: RangeInclusive<u32>, allowance_ms: f64) -> Self {
        let (fewest_intervals, most_intervals) = intervals.into_inner();
        Self { due: Instant::now(), fewest_intervals, most_intervals, allowance_ms, last_cost_ms: 0.0 }
    }

    pub fn if_due(&mut self, monitor: &Monitor<'_>, chore: impl FnOnce() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        if start < self.due {
            return Ok(());
        }
        let clocks = [ClockId::CLOCK_THREAD_CPUTIME_ID, ClockId::CLOCK_PROCESS_CPUTIME_ID];
        let read = || clocks.map(|clock| clock.now().map_or(0.0, |time| Duration::from(time).as_secs_f64() * 1e3));
        let [thread_before, process_before] = read();
        chore()?;
        let [thread, process] = read();
        // Its helpers' time shows only in the process's, with that of other chores.
        let cost_ms = (process - process_before).min((thread - thread_before) * worker_count() as f64);
        let allowance_ms = self.allowance_ms * if monitor.options.is_watched { ALLOWANCE_WHILE_WATCHED } else { 1.0 };
        // The first turn fills caches, and any may meet a collection, so only what costs twice in a row counts.
        let cost_ms = cost_ms.min(std::mem::replace(&mut self.last_cost_ms, cost_ms));
        let intervals = (cost_ms / allowance_ms).clamp(self.fewest_intervals.into(), self.most_intervals.into());
        self.due = start + monitor.options.interval.mul_f64(intervals);
        Ok(())
    }

    pub fn await_any<const N: usize>(paces: [&Self; N], monitor: &Monitor<'_>) -> Result<()> {
        let due = paces.iter().map(|pace| pace.due).min();
        while let Some(left) = due.and_then(|due| due.checked_duration_since(Instant::now())) {
            monitor.budget.check()?;
            std::thread::sleep(left.min(CANCEL_LATENCY));
        }
        monitor.budget.check()
    }
}
