//! Says how long the JVM is about to stand still.
//!
//! The rates are those that `docs/performance.md` shows. What depends on the application is measured while it runs.

use std::fmt::Display;
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::classes::{Classes, Lookup};
use super::image::Store;
use super::visit::StillHeap;
use crate::Result;
use crate::base::workers::worker_count;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::survey::Survey;

/// For the kernel to stop one thread and to let it go.
const SECONDS_PER_THREAD: f64 = 55e-6;
pub const COPIED_BYTES_PER_SECOND: f64 = 7e9;
/// On one core. More than four are of little help, as they share the memory bus.
const SECONDS_PER_FOLLOWED_OBJECT: f64 = 90e-9;
const SECONDS_PER_WALKED_OBJECT: f64 = 15e-9;
const MOST_USEFUL_CORES: usize = 4;
/// With its dominators, and with some references.
const GRAPH_BYTES_PER_OBJECT: f64 = 56.0;
const SAMPLED_PLACES: u64 = 64;
const SAMPLED_BYTES: u64 = 16 << 10;

/// What is done to the whole heap under a pause.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    Trace,
    Walk,
    ReadReferences,
    Copy { bytes_per_second: f64 },
}

impl Work {
    /// Memory for a copy of the heap, if enough is left beside it for this work.
    pub fn room_for_a_copy(self, probe: &Probe<'_>) -> Result<Option<Store>> {
        let (scout, survey) = scout(probe);
        let objects =
            if matches!(self, Self::ReadReferences) { estimate_objects(&scout, &survey).unwrap_or(0.0) } else { 0.0 };
        Store::in_memory(survey.bytes(), (objects * GRAPH_BYTES_PER_OBJECT) as u64, probe.budget)
    }

    /// `remark` ends the sentence.
    pub fn announce(self, probe: &Probe<'_>, remark: &str) -> Result<()> {
        let (scout, survey) = scout(probe);
        let objects =
            || estimate_objects(&scout, &survey).unwrap_or(0.0) / worker_count().min(MOST_USEFUL_CORES) as f64;
        let followed = || objects() * SECONDS_PER_FOLLOWED_OBJECT + time_of_roots(&scout);
        let (verb, seconds) = match self {
            Self::Trace => ("trace", followed()),
            Self::ReadReferences => ("read the references in", followed()),
            Self::Walk => ("read", objects() * SECONDS_PER_WALKED_OBJECT),
            Self::Copy { bytes_per_second } => {
                ("copy", survey.bytes() as f64 / bytes_per_second + time_of_roots(&scout))
            }
        };
        announce_stop(probe, seconds, format_args!("{verb} {} MiB of heap{remark}", survey.bytes().div_ceil(1 << 20)));
        probe.budget.check()
    }
}

/// A probe of its own, so that what a running JVM makes it misread is forgotten, and a survey that is roughly right.
pub fn scout<'vm>(probe: &Probe<'vm>) -> (Probe<'vm>, Survey) {
    let scout = Probe::new(probe.vm, probe.budget);
    // A collection makes a survey fail.
    let survey = Survey::take(&scout).or_else(|_| scout.await_long_collection().and_then(|_| Survey::take(&scout)));
    (scout, survey.unwrap_or_default())
}

/// `seconds` is the time of the work, without that of stopping the threads.
pub fn announce_stop(probe: &Probe<'_>, seconds: f64, purpose: impl Display) {
    let threads = probe.target().live().and_then(|live| live.host_tids().ok()).map_or(0, |tids| tids.len());
    let seconds = (seconds + threads as f64 * SECONDS_PER_THREAD).max(0.01);
    let digits = if seconds < 0.3 { 2 } else { 1 };
    probe.budget.announce(format!("stopping the JVM for about {seconds:.digits$} s, to {purpose}"));
}

/// Finds the roots once for a trial: no count of threads and classes would tell how deep the stacks are.
fn time_of_roots(scout: &Probe<'_>) -> f64 {
    timed(|| StillHeap::read(scout)).1
}

/// The result of `work`, and the seconds that it would take if the JVM were not competing for the CPUs.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let cpu_seconds = || {
        let usage = getrusage(UsageWho::RUSAGE_SELF).ok()?;
        Some((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
    };
    let (start, before) = (Instant::now(), cpu_seconds());
    let result = work();
    let cpu = cpu_seconds().zip(before).map(|(after, before)| after - before);
    (result, start.elapsed().as_secs_f64().min(cpu.unwrap_or(f64::MAX)))
}

/// From how densely they lie at places spread over the heap. A heap of large arrays has few for its size.
fn estimate_objects(scout: &Probe<'_>, survey: &Survey) -> Result<f64> {
    let (classes, mut scratch) = (Classes::new(scout)?, Vec::new());
    let mut lookup = Lookup::new(&classes);
    let step = (survey.bytes() / SAMPLED_PLACES).max(SAMPLED_BYTES).next_multiple_of(SAMPLED_BYTES);
    let (mut objects, mut sampled, mut offset) = (0, 0, 0);
    for range in survey.extents().0 {
        let length = range.end.since(range.start);
        while offset < length {
            let size = (length - offset).min(SAMPLED_BYTES);
            let bytes = scout.memory().lend(range.start.plus(offset), size as usize, &mut scratch).unwrap_or_default();
            let mut at = lookup.guess_start(bytes, bytes.len(), u64::MAX).unwrap_or(usize::MAX);
            while let Some((_, size)) = bytes.get(at..).and_then(|head| lookup.identify(head)) {
                (objects, at) = (objects + 1, at.saturating_add(size.max(1) as usize));
            }
            (sampled, offset) = (sampled + size, offset + step);
        }
        offset -= length;
    }
    Ok(f64::from(objects) * survey.bytes() as f64 / sampled.max(1) as f64)
}
