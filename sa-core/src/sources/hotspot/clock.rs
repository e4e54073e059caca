//! When the target was as it is read.

use super::Probe;
use super::counters::perfdata::PerfData;
use crate::base::time::RecordedTime;

/// A core has no time of its own, and copying changes its file's, so the VM's counters come first.
pub fn time_of_state(probe: &Probe<'_>) -> Option<RecordedTime> {
    let Some(dump) = probe.target().dump() else { return RecordedTime::now() };
    let by_counters = || {
        let counters = PerfData::read(probe).ok()?;
        let started = counters.number("sun.rt.createVmBeginTime").filter(|ms| *ms > 0)? as f64 / 1e3;
        // The VM sets its counter of ticks every 50 ms; from JDK 25 on it has none.
        let ticked = counters.seconds("sun.os.hrt.ticks").filter(|seconds| *seconds > 0.0);
        let uptime = dump.uptime.map(|uptime| uptime.as_secs_f64()).or(ticked)?;
        Some(RecordedTime { unix_seconds: started + uptime, is_file_time: false })
    };
    dump.time.or_else(by_counters).or_else(|| RecordedTime::of_file(&dump.path))
}
