//! Takes a snapshot: copy while the JVM stands still, then compress and write while it runs on.

mod copy;
mod libraries;
mod objects;
pub mod plan;

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use self::copy::{Buffer, Output};
use self::plan::{Plan, Ranges, Scope, total};
use super::Probe;
use super::clock::time_of_state;
use super::collectors::survey::Collector;
use super::heap::estimate::{COPIED_BYTES_PER_SECOND, announce_stop, timed};
use super::probe::DEFAULT_MAX_PAUSE;
use crate::Result;
use crate::base::allowance::memory_allowance;
use crate::base::host::PrivateFile;
use crate::process::Task;
use crate::process::snapshot::Writer;
use crate::report::Snapshot;

/// Without the heap, no more than this is copied under the stop. What is beyond is mostly buffers and GC tables.
const LARGEST_STILL_COPY: u64 = 512 << 20;
/// For what the JVM allocates between our look at it and the stop.
const HEADROOM: u64 = 16 << 20;
/// For the estimate of the pause.
const COMPRESSED_BYTES_PER_SECOND: f64 = 4e8;
/// How often lasting objects are read while the JVM runs, before they are read under the stop.
const UNSTOPPED_ATTEMPTS: u32 = 3;

/// What was taken under the stop.
struct Taken {
    plan: Plan,
    tasks: Vec<Task>,
    /// What had no room in the buffer and is still to be written.
    postponed: Ranges,
}

pub fn write(probe: &Probe<'_>, path: &Path, with_heap: bool) -> Result<Snapshot> {
    if with_heap {
        probe.require_heap()?;
    }
    let (target, destination) = (probe.target(), PrivateFile::create(path)?);
    let failure = |error: &std::io::Error| destination.failure(error);
    let mut writer = Writer::new(destination.file(), target.arch(), target.pid()).map_err(|error| failure(&error))?;
    writer.record_use(target, probe.budget)?;
    let mut output =
        Output { writer, budget: probe.budget, failure: &failure, memory_bytes: 0, skipped: Ranges::new() };

    let mappings = target.mappings()?;
    let libraries = libraries::of(target, &mappings);
    let paths =
        |is_stored| libraries.iter().filter(|it| it.file.is_ok() == is_stored).map(|it| it.path.as_path()).collect();
    let scope = Scope {
        heap: plan::heap_ranges(probe, &mappings)?,
        with_heap,
        stored_libraries: paths(true),
        lost_libraries: paths(false),
        class_archives: super::classes::cds::exported_range(probe)?,
    };
    let mut buffer = prepare_buffer(probe, &scope)?;
    let taken = take(probe, &scope, &mut buffer, &mut output);
    let (objects, time) = (target.tap().close(), time_of_state(probe));
    let Taken { plan, tasks, postponed } = taken?;

    buffer.drain(&mut output)?;
    output.stream(probe.memory(), &postponed)?;
    output.stream(probe.memory(), &plan.constant)?;
    objects.iter().try_for_each(|(addr, bytes)| output.add(*addr, bytes))?;
    let Output { mut writer, memory_bytes, skipped, .. } = output;
    for Range { start, end } in skipped {
        probe.warn(
            "memory",
            format_args!("the snapshot lacks {start} to {end}, since the 64 GiB before it are missing"),
        );
    }
    writer.set_time(time);
    plan.zeros.iter().for_each(|range| writer.add_zeros(range));
    writer.describe(&plan.mappings, &tasks, target.dump().and_then(|dump| dump.signal), target.uptime());
    writer.mark_left_out(if with_heap { &[] } else { &scope.heap });
    for library in &libraries {
        probe.budget.check()?;
        match &library.file {
            Ok(file) => {
                writer.add_file(&library.path, &libraries::stored_parts(file)).map_err(|error| failure(&error))?
            }
            Err(error) => probe.warn("library", format_args!("the snapshot lacks the symbols of a library: {error}")),
        }
    }
    let bytes = writer.finish().and_then(|()| destination.file().metadata()).map_err(|error| failure(&error))?.len();
    destination.publish()?;
    Ok(Snapshot {
        file: path.display().to_string(),
        bytes,
        memory_bytes,
        heap: with_heap,
        libraries: scope.stored_libraries.len() as u64,
        bytes_after_pause: if target.live().is_some() { total(&postponed) } else { 0 },
    })
}

fn used_heap(probe: &Probe<'_>, scope: &Scope<'_>) -> Result<Ranges> {
    if scope.with_heap { objects::used_heap(probe) } else { Ok(Ranges::new()) }
}

/// Sizes the buffer by what the JVM has now and by what we can spare, and says how long a long stop will be.
fn prepare_buffer(probe: &Probe<'_>, scope: &Scope<'_>) -> Result<Buffer> {
    let (plan, planning) = timed(|| scope.plan(probe.target(), &used_heap(probe, scope)?));
    let plan = plan?;
    let needed = total(&plan.changing);
    probe.budget.begin("Writing the snapshot", needed + total(&plan.constant));
    if probe.is_still() {
        return Buffer::new(0);
    }
    let wanted = if scope.with_heap { needed + needed / 16 } else { needed.min(LARGEST_STILL_COPY) } + HEADROOM;
    let size = wanted.min(memory_allowance() / 3 * 2);
    if scope.with_heap {
        let copying = needed.min(size) as f64 / COPIED_BYTES_PER_SECOND;
        let compressing = needed.saturating_sub(size) as f64 / COMPRESSED_BYTES_PER_SECOND;
        announce_stop(probe, planning + copying + compressing, format_args!("copy {} MiB", needed >> 20));
    }
    Buffer::new(size)
}

fn take(probe: &Probe<'_>, scope: &Scope<'_>, buffer: &mut Buffer, output: &mut Output<'_, &File>) -> Result<Taken> {
    let target = probe.target();
    let tasks: Vec<_> = target.tids()?.into_iter().filter_map(|tid| target.task(tid)).collect();
    let limit = if scope.with_heap { Duration::MAX } else { DEFAULT_MAX_PAUSE };
    // These move objects without a pause that we could notice.
    let moves_concurrently = Collector::of(probe)?.must_be_traced();
    let mut attempts_left =
        if scope.with_heap || moves_concurrently || probe.is_still() { 0 } else { UNSTOPPED_ATTEMPTS };
    loop {
        target.tap().open(if scope.with_heap { Ranges::new() } else { scope.heap.clone() });
        let epoch = (attempts_left > 0).then(|| probe.await_collection_end()).transpose()?;
        if epoch.is_some() {
            probe.refresh();
            objects::read_lasting(probe)?;
        }
        let taken = probe.frozen_for(limit, || {
            match epoch {
                Some(epoch) if epoch != probe.gc_epoch()? => return Ok(None),
                None if !scope.with_heap => objects::read_lasting(probe)?,
                _ => {}
            }
            let plan = scope.plan(target, &used_heap(probe, scope)?)?;
            let mut postponed = buffer.fill(probe.memory(), &plan.changing)?;
            if !scope.with_heap {
                objects::read_for_threads(probe)?;
            } else if !postponed.is_empty() {
                probe.stop_sleepers()?;
                output.stream(probe.memory(), &std::mem::take(&mut postponed))?;
            }
            let pause = probe.frozen();
            let with_registers =
                |task: &Task| Task { registers: pause.as_ref().and_then(|it| it.registers(task.tid)), ..task.clone() };
            Ok(Some(Taken { plan, tasks: tasks.iter().map(with_registers).collect(), postponed }))
        })?;
        match taken {
            Some(taken) => return Ok(taken),
            None => attempts_left -= 1,
        }
    }
}
