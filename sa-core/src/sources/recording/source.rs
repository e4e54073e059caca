//! A recording as a source.

use super::Recording;
use crate::analysis::threads::recorded;
use crate::model::recording::Tick;
use crate::report::{Ending, Heap, Info, ThreadDump, ThreadOptions};
use crate::sources::{Offer, Source};
use crate::{Budget, Reading, Result};

const VIEWS: &[&str] = &[
    "timeline", "doctor", "threads", "pools", "memory", "gc", "heap", "histo", "profile", "queue", "jit", "info",
    "flags",
];

impl Source for Recording {
    fn offer(&self) -> Option<Offer> {
        let why = format!("{} is a recording, which has no such data", self.entries.name);
        Some(Offer { why, views: VIEWS, advice: String::new() })
    }

    fn pid(&self) -> Option<i32> {
        self.latest::<Info>().ok()?.report.pid
    }

    fn info(&self, _: &Budget) -> Result<Reading<Info>> {
        let mut reading = self.latest::<Info>()?;
        let info = &mut reading.report;
        info.file = Some(self.entries.name.clone());
        info.trigger = self.latest::<Ending>().ok().map(|ending| format!("record, until {}", ending.report));
        if let Ok(Reading { report: Tick { gauges, .. }, recorded_at, .. }) = self.latest() {
            (info.uptime_seconds, info.threads, info.collections) = (gauges.uptime, gauges.threads, gauges.collections);
            reading.recorded_at = recorded_at;
        }
        reading.warnings.extend(self.entries.losses_at_the_ends());
        Ok(reading)
    }

    fn threads(&self, options: &ThreadOptions, _: &Budget) -> Result<Reading<ThreadDump>> {
        let mut reading = self.latest::<ThreadDump>()?;
        recorded::narrow(&mut reading.report, options)?;
        let lacking = [
            (options.locals, "variables"),
            (options.native, "native frames"),
            (options.virtual_threads, "virtual threads that have no part in a wait"),
            (options.synchronizers, "locks that nobody waits for"),
        ];
        let lacking = lacking.into_iter().filter(|(is_asked, _)| *is_asked);
        reading.warnings.extend(lacking.map(|(_, what)| format!("a recording has no {what}")));
        Ok(reading)
    }

    fn heap(&self, _: &Budget) -> Result<Reading<Heap>> {
        self.latest()
    }
}
