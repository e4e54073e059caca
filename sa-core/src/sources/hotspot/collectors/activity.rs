//! What the collector has been doing: from its performance counters, and from a short watch.

use std::time::{Duration, Instant};

use super::survey::Collector;
use crate::Result;
use crate::analysis::doctor::{GcActivity, THRASHING_PERCENT, Watch};
use crate::sources::hotspot::counters::perfdata::PerfData;
use crate::sources::hotspot::{Probe, clock};

const GLANCE: Duration = Duration::from_millis(50);
const CLOSER_LOOK: Duration = Duration::from_millis(600);

pub fn read(probe: &Probe<'_>) -> Result<GcActivity> {
    let counters = probe.reread(|| PerfData::read(probe)).unwrap_or_default();
    let is_busy = !probe.is_still() && watch(probe, GLANCE)?.paused_percent >= THRASHING_PERCENT / 2;
    let of_collector = |index: u8, name: &str| counters.number(&format!("sun.gc.collector.{index}.{name}"));
    let (end_of_full, (collections, paused_seconds)) = (of_collector(1, "lastExitTime"), totals(probe, &counters)?);
    Ok(GcActivity {
        collections,
        paused_seconds,
        uptime_seconds: clock::uptime_seconds(probe),
        recent: super::watch::remembered(probe, &counters)?,
        old_max: counters.number("sun.gc.generation.1.maxCapacity").map(|bytes| bytes as u64),
        was_last_collection_full: end_of_full > Some(0) && end_of_full >= of_collector(0, "lastEntryTime"),
        watched: is_busy.then(|| watch(probe, CLOSER_LOOK)).transpose()?,
    })
}

/// The collections since the JVM started, and the seconds of their pauses.
pub fn totals(probe: &Probe<'_>, counters: &PerfData) -> Result<(u64, f64)> {
    // The young, the full and the concurrent collector's pauses.
    let names = |name: &'static str| (0..3).map(move |index| format!("sun.gc.collector.{index}.{name}"));
    let collections = names("invocations").filter_map(|name| counters.number(&name)).fold(0, i64::saturating_add);
    // Shenandoah's counters are of whole phases, most of which run beside the application.
    let paused = if Collector::of(probe)?.must_be_traced() {
        counters.seconds("sun.rt.safepointTime").unwrap_or(0.0)
    } else {
        names("time").filter_map(|name| counters.seconds(&name)).sum()
    };
    Ok((collections.max(0) as u64, paused))
}

fn watch(probe: &Probe<'_>, length: Duration) -> Result<Watch> {
    let (start, first) = (Instant::now(), probe.gc_epoch()?);
    let (mut looks, mut collecting, mut last) = (0, 0, first);
    while start.elapsed() < length {
        probe.budget.check()?;
        std::thread::sleep(Duration::from_millis(1));
        last = probe.gc_epoch()?;
        (looks, collecting) = (looks + 1, collecting + u64::from(last.is_collecting));
    }
    let collections = last.collections.saturating_sub(first.collections);
    Ok(Watch { length, paused_percent: collecting * 100 / u64::max(looks, 1), collections })
}
