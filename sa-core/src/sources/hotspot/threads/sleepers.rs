//! Pauses that leave native code asleep in the calls that a stop would make fail with EINTR.
//!
//! Nothing keeps such a thread from waking. So what was read counts only if it has not run, and is otherwise read again
//! with the thread stopped. A library's own thread may run, as long as it does not attach to the VM.

use rustc_hash::FxHashSet;

use super::list::java_threads;
use super::{JavaThread, waiting};
use crate::Result;
use crate::process::{Pause, Selection, Sleeper, Tid, Vigil, read_prefix};
use crate::report::VmState;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::counters::perfdata::PerfData;
use crate::sources::hotspot::stack::top::Beyond;
use crate::sources::hotspot::stack::{Sample, Stack, Trace, Walker};

/// The JDK's own I/O repeats a call after EINTR. Its threads wake often, so sparing them would only void pauses.
const REPEATING_CLASSES: [&str; 6] =
    ["sun.nio.", "sun.net.", "java.io.", "java.net.", "java.lang.Process", "java.lang.UNIXProcess"];
/// After so many readings were void, all sleepers are stopped.
const MOST_VOID_READINGS: u32 = 2;
/// How much of a stack is unwound to see whether its thread has to be stopped.
const UNWOUND_BYTES: usize = 64 << 10;

impl Probe<'_> {
    /// The threads that a pause of the whole JVM should leave asleep.
    pub fn sleepers_to_spare(&self) -> Vec<Sleeper> {
        let Some(live) = self.target().live().filter(|_| self.frozen().is_none()) else { return Vec::new() };
        let mut sleepers = live.sleepers();
        if !sleepers.is_empty() {
            let probe = &Probe::new(self.vm, self.budget);
            let threads = java_threads(probe).and_then(|addrs| waiting::headers(probe, &addrs)).unwrap_or_default();
            let repeating = threads.iter().flatten().filter(|thread| repeats_its_call(probe, thread).unwrap_or(false));
            let tids: FxHashSet<_> = repeating.filter_map(|thread| thread.tid(probe).ok()).collect();
            sleepers.retain(|sleeper| !tids.contains(&sleeper.tid));
        }
        sleepers
    }

    /// Runs `read` under `pause`, and again for as long as one of its sleepers has run meanwhile.
    pub fn until_no_sleeper_ran<T>(&self, pause: &Pause<'_>, mut read: impl FnMut() -> Result<T>) -> Result<T> {
        let mut void_readings = 0;
        let mut started_before = excuse_strangers(self, pause);
        loop {
            pause.mind_sleepers(if void_readings < MOST_VOID_READINGS { Vigil::Begin } else { Vigil::StopAll });
            self.budget.take_disturbance();
            self.refresh();
            let outcome = self.tentatively(|| {
                let result = read();
                let has_attached = started_before.take_if(|count| threads_started(self) != Some(*count)).is_some();
                pause.mind_sleepers(if has_attached { Vigil::StopAll } else { Vigil::End });
                Ok((!self.budget.take_disturbance()).then_some(result))
            })?;
            match outcome {
                Some(result) => return result,
                None => void_readings += 1,
            }
        }
    }

    /// For work under a freeze that cannot be done twice. If there were sleepers it fails, and the reading starts again.
    pub fn stop_sleepers(&self) -> Result<()> {
        self.frozen().inspect(|pause| pause.mind_sleepers(Vigil::StopAll));
        self.budget.check()
    }
}

/// Lets the sleepers run that the VM does not know, and gives the count that would show one of them attaching.
fn excuse_strangers(probe: &Probe<'_>, pause: &Pause<'_>) -> Option<i64> {
    // The VM's own threads, which are not Java's either, may block while they write a log.
    let mut strangers: Vec<_> = pause.sleepers().iter().filter(|it| !it.is_in_file_call).map(|it| it.tid).collect();
    let started = (!strangers.is_empty()).then(|| threads_started(probe))??;
    // One that is attaching just now may be counted already, and not yet listed.
    strangers.retain(|tid| probe.target().live().and_then(|live| live.sleeper(*tid)).is_some());
    let probe = &Probe::new(probe.vm, probe.budget);
    for thread in waiting::headers(probe, &java_threads(probe).ok()?).ok()? {
        let tid = thread?.tid(probe).ok()?;
        strangers.retain(|stranger| *stranger != tid);
    }
    pause.excuse(&strangers);
    (!strangers.is_empty()).then_some(started)
}

fn threads_started(probe: &Probe<'_>) -> Option<i64> {
    PerfData::read(&Probe::new(probe.vm, probe.budget)).ok()?.number("java.threads.started")
}

fn repeats_its_call(probe: &Probe<'_>, thread: &JavaThread) -> Result<bool> {
    if thread.state != VmState::Native {
        return Ok(false);
    }
    let trace = Sample::of_held(probe, thread.addr, None)?.trace(probe, false)?;
    let Some(top) = trace.frames.iter().flat_map(|frame| frame.java_frames()).next() else { return Ok(false) };
    let name = top.method.name(probe)?;
    Ok(REPEATING_CLASSES.iter().any(|start| name.qualified.starts_with(start)))
}

/// Runs `copy` while the threads `tids` stand still. A sleeper is stopped only if its C frames need more registers.
pub fn while_held<T>(probe: &Probe<'_>, tids: &[Tid], mut copy: impl FnMut(&Pause<'_>) -> Result<T>) -> Result<T> {
    let live = probe.target().live().filter(|_| probe.frozen().is_none());
    let found = tids.iter().filter_map(|tid| live?.sleeper(*tid));
    let sleepers: Vec<_> = found.filter(|sleeper| can_be_unwound(probe, sleeper).unwrap_or(false)).collect();
    if !sleepers.is_empty() {
        let result = copy(&*probe.pause_sparing(Selection::Only(tids), &sleepers, None)?);
        if !sleepers.iter().any(Sleeper::has_run) {
            return result;
        }
    }
    copy(&*probe.pause(Selection::Only(tids))?)
}

fn can_be_unwound(probe: &Probe<'_>, sleeper: &Sleeper) -> Result<bool> {
    let (sp, mut bytes) = (sleeper.registers.sp, vec![0; UNWOUND_BYTES]);
    let length = read_prefix(probe.memory(), sp, &mut bytes)?;
    bytes.truncate(length);
    let (stack, mut trace) = (Stack::new(sp, bytes), Trace::default());
    let end = Walker::new(probe, &stack, None)?.foreign_frames(sleeper.registers, false, &mut trace);
    // On AArch64, an unknown link register makes the first frame look like the outermost.
    Ok(!matches!(end, Beyond::Lost) && trace.frames.len() > 1)
}
