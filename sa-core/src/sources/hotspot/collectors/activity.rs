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
    // The young, the full and the concurrent collector's pauses.
    let of_collector = |index: u8, name: &str| counters.number(&format!("sun.gc.collector.{index}.{name}"));
    let total = |name| (0..3).filter_map(|index| of_collector(index, name)).fold(0, i64::saturating_add).max(0) as u64;
    let end_of_full = of_collector(1, "lastExitTime");
    Ok(GcActivity {
        collections: total("invocations"),
        // Shenandoah's counters are of whole phases, most of which run beside the application.
        paused_seconds: if Collector::of(probe)?.must_be_traced() {
            counters.seconds("sun.rt.safepointTime").unwrap_or(0.0)
        } else {
            (0..3).filter_map(|index| counters.seconds(&format!("sun.gc.collector.{index}.time"))).sum()
        },
        uptime_seconds: clock::uptime_seconds(probe),
        recent: super::watch::remembered(probe, &counters)?,
        old_max: counters.number("sun.gc.generation.1.maxCapacity").map(|bytes| bytes as u64),
        was_last_collection_full: end_of_full > Some(0) && end_of_full >= of_collector(0, "lastEntryTime"),
        watched: is_busy.then(|| watch(probe, CLOSER_LOOK)).transpose()?,
    })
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
