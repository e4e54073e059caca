//! Making a recording, and moving about in one.

use std::any::Any;
use std::fs::File;
use std::time::Instant;

use crate::base::time::rfc3339;
use crate::export::recording::Ring;
use crate::model::recording::{Entry, RecordOptions, Report, Stored};
use crate::report::{Finding, GaugeSample, Period, Recorded, TimedNote, Timeline};
use crate::sources::hotspot::monitor;
use crate::sources::recording::{Recording, When};
use crate::{Budget, Error, Inspector, Reading, Result};

impl Inspector {
    /// Records a running JVM into an empty file, until it ends, the duration is over or the budget is cancelled.
    ///
    /// `observe` is given each sample of the gauges with the latest findings, and what it returns is noted in the
    /// recording. The whole JVM is never stopped; with a pause limit of zero, no thread is.
    pub fn record(
        &self,
        file: &File,
        options: &RecordOptions,
        observe: &mut dyn FnMut(&GaugeSample, &[Finding]) -> Vec<String>,
        budget: &Budget,
    ) -> Result<Reading<Recorded>> {
        let needs_a_process = || Error::Unsupported("record measures over time, so it needs a live JVM".into());
        let (live, vm) = (self.target().and_then(|it| it.live()).ok_or_else(needs_a_process)?, self.hotspot()?);
        options.check()?;
        let (mut ring, mut findings, mut samples) = (Ring::new(file, options), Vec::new(), 0);
        let start = Instant::now();
        let mut reading = monitor::run(vm, live, options, budget, &mut |entry| {
            ring.append(entry);
            match &entry.report {
                Report::Diagnosis(diagnosis) => findings.clone_from(&diagnosis.findings),
                Report::Tick(tick) => {
                    samples += 1;
                    for text in observe(&tick.gauges, &findings) {
                        budget.announce(text.clone());
                        let report = TimedNote { time: rfc3339(entry.time), text }.into();
                        ring.append(&Entry { time: entry.time, warnings: Vec::new(), report });
                    }
                }
                _ => {}
            }
        })?;
        reading
            .warnings
            .extend(ring.lost.take().map(|(count, why)| format!("{count} entries could not be written: {why}")));
        let duration_seconds = start.elapsed().as_secs_f64();
        Ok(reading.map(|ending| Recorded { duration_seconds, samples, bytes: ring.written, ending }))
    }

    /// What a recording covers. Any other target has none.
    pub fn period(&self) -> Option<Period> {
        self.recording().map(Recording::period)
    }

    /// The same recording at another time. What measures over time takes in a range, or the minute before a moment.
    pub fn at(&self, when: When) -> Result<Self> {
        self.only_a_recording("--at")?.at(when).map(Self::of)
    }

    /// A recording's gauges and findings over time.
    pub fn timeline(&self, budget: &Budget) -> Result<Reading<Timeline>> {
        self.only_a_recording("timeline")?.timeline(budget)
    }

    fn only_a_recording(&self, what: &str) -> Result<&Recording> {
        self.recording()
            .ok_or_else(|| Error::Unsupported(format!("{what} needs a recording, which `rsa record` makes")))
    }

    pub(super) fn recording(&self) -> Option<&Recording> {
        (&*self.source as &dyn Any).downcast_ref()
    }

    /// A recording's entry, and of any other target what `read` gives.
    pub(super) fn recorded_or<T: Stored>(&self, read: impl FnOnce() -> Result<Reading<T>>) -> Result<Reading<T>> {
        self.recording().map_or_else(read, Recording::latest)
    }
}
