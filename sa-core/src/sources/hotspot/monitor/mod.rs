//! Follows a running JVM for a recorder. The gauges keep the beat on the calling thread, and all that may take long has
//! a thread of its own. The whole JVM is never stopped.

mod chores;
mod gauges;
mod pace;
mod profile;

use std::sync::Mutex;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use self::gauges::Gauger;
use super::{Vm, info};
use crate::analysis::doctor::Evidence;
use crate::base::budget::lock;
use crate::base::time::{Clock, rfc3339};
use crate::model::recording::{Entry, RecordOptions, Report};
use crate::process::Live;
use crate::process::ending::Deathwatch;
use crate::report::{Ending, Pool, ResidentMemory};
use crate::{Budget, Error, Reading, Result};

/// A process's status can be read only until its parent collects it.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
const MOST_WAITING_ENTRIES: usize = 8;

/// What the threads share.
struct Monitor<'a> {
    vm: &'a Vm,
    live: &'a Live,
    options: &'a RecordOptions,
    /// Cancelled at the end. It allows no pause.
    budget: Budget,
    /// The same for stacks, which may cost a running thread a short stop.
    stacks: Budget,
    clock: Clock,
    latest: Mutex<Latest>,
}

#[derive(Default)]
struct Latest {
    memory: Option<ResidentMemory>,
    pools: Option<Vec<Pool>>,
    /// What the slow chores have found since the last diagnosis.
    metadata: Option<Evidence>,
    /// What the recording lacks as a whole.
    warnings: Vec<String>,
    /// The short stops of single threads, in all.
    pause_ms: f64,
}

type Chore = fn(&Monitor<'_>, &Outbox) -> Result<()>;

struct Outbox(SyncSender<Entry>, Clock);

impl Outbox {
    fn send(&self, report: impl Into<Report>, warnings: Vec<String>) {
        // Nobody listens only if the recording has failed.
        let _ = self.0.send(Entry { time: self.1.now_ms(), warnings, report: report.into() });
    }
}

impl Monitor<'_> {
    fn may_stop_a_thread(&self) -> bool {
        !self.options.is_watched && self.stacks.max_pause != Some(Duration::ZERO)
    }

    /// Hands on entries as they come, with a tick at each interval. A recording that is timed has a diagnosis at least.
    fn keep_time(
        &self,
        inbox: &mpsc::Receiver<Entry>,
        budget: &Budget,
        is_examining: impl Fn() -> bool,
        sink: &mut dyn FnMut(&Entry),
    ) -> Result<Ending> {
        let (mut gauger, mut deathwatch) = (Gauger::default(), Deathwatch::start(self.live));
        let (mut due, mut has_diagnosis) = (Instant::now(), false);
        loop {
            if !self.live.is_alive() {
                return Ok(deathwatch.ending());
            }
            let is_over = self.options.duration.is_some_and(|duration| self.clock.started.elapsed() >= duration);
            if budget.is_cancelled() || is_over && (has_diagnosis || !is_examining()) {
                return Ok(Ending::default());
            }
            if Instant::now() >= due {
                deathwatch.look();
                match self.vm.read(&self.budget, |probe| gauger.tick(probe, self)) {
                    Ok(tick) => {
                        sink(&Entry { time: tick.report.0, warnings: tick.warnings, report: tick.report.1.into() })
                    }
                    Err(Error::Exited) => continue,
                    Err(error) => return Err(error),
                }
                due = (due + self.options.interval).max(Instant::now() + self.options.interval / 2);
            }
            let wait = due.saturating_duration_since(Instant::now()).min(BETWEEN_LOOKS);
            match inbox.recv_timeout(wait) {
                Ok(entry) => {
                    has_diagnosis |= matches!(entry.report, Report::Diagnosis(_));
                    sink(&entry);
                }
                Err(mpsc::RecvTimeoutError::Disconnected) => std::thread::sleep(wait),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
            }
        }
    }
}

/// Ends the chores however the beat ends, since they are waited for.
struct Dismissal<'a>(&'a Budget);

impl Drop for Dismissal<'_> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Gives how it ended, which is also the last entry, and what could not be recorded.
pub fn run(
    vm: &Vm,
    live: &Live,
    options: &RecordOptions,
    budget: &Budget,
    sink: &mut dyn FnMut(&Entry),
) -> Result<Reading<Ending>> {
    let mut stacks = Budget::default().with_max_pause(budget.max_pause.unwrap_or(Duration::MAX));
    stacks.small_cache = true;
    let (own, clock) = (stacks.clone().with_max_pause(Duration::ZERO), Clock::start());
    let monitor = &Monitor { vm, live, options, budget: own, stacks, clock, latest: Mutex::default() };
    let info = vm.read(&monitor.budget, info::read)?;
    sink(&Entry { time: clock.now_ms(), warnings: info.warnings, report: info.report.into() });
    let ending = std::thread::scope(|scope| {
        let (sender, inbox) = mpsc::sync_channel(MOST_WAITING_ENTRIES);
        let dismissal = Dismissal(&monitor.budget);
        let chores: [(&str, Chore); 3] = [
            ("threads and findings", chores::examine),
            ("compilers and histograms", chores::take_stock),
            ("samples", profile::sample),
        ];
        let [examining, ..] = chores.map(|(subject, chore)| {
            let outbox = Outbox(sender.clone(), clock);
            scope.spawn(move || {
                // It should end only with the JVM, or when it is dismissed.
                let failure = chore(monitor, &outbox).err().filter(|error| !error.is_fatal());
                lock(&monitor.latest)
                    .warnings
                    .extend(failure.map(|error| format!("{subject} are missing, or end early: {error}")));
            })
        });
        drop(sender);
        let ending = monitor.keep_time(&inbox, budget, || !examining.is_finished(), sink);
        let time = clock.now_ms();
        drop(dismissal);
        inbox.iter().for_each(|entry| sink(&Entry { time: entry.time.min(time), ..entry }));
        ending.map(|ending| (time, Ending { time: rfc3339(time), ..ending }))
    });
    let (time, ending) = ending?;
    sink(&Entry { time, warnings: Vec::new(), report: ending.clone().into() });
    let latest = std::mem::take(&mut *lock(&monitor.latest));
    Ok(Reading::new(ending, latest.warnings, Some(latest.pause_ms)))
}
