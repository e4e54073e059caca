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

/// Seconds since the VM started, on the clock of its logs.
pub fn uptime_seconds(probe: &Probe<'_>) -> Option<f64> {
    uptime_by(probe, &PerfData::read(probe).unwrap_or_default())
}

pub fn uptime_by(probe: &Probe<'_>, counters: &PerfData) -> Option<f64> {
    let started = counters.number("sun.rt.createVmBeginTime").filter(|ms| *ms > 0);
    let now = time_of_state(probe).filter(|time| !time.is_file_time);
    let by_counter = started.zip(now).map(|(started, now)| now.unix_seconds - started as f64 / 1e3);
    // The VM is no older than its process, however the time of day has been set since.
    let of_process = probe.target().uptime().map(|uptime| uptime.as_secs_f64());
    by_counter.into_iter().chain(of_process).filter(|seconds| *seconds > 0.0).reduce(f64::min)
}
