//! Threads that run no Java code: the VM's own, the launcher's, and those of native libraries
//! (`runtime/nonJavaThread.hpp`).

use std::sync::Arc;

use rustc_hash::FxHashSet;
use types_db::layout::threads as layouts;

use super::sleepers;
use crate::process::arch::Registers;
use crate::process::{Tid, read_prefix};
use crate::report::{OtherThread, StackFrame};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::stack::{Stack, Trace, Walker, native_frames};
use crate::{Addr, Error, Result};

/// How far above its stack pointer a thread's own structure is looked for.
const WORDS_SEARCHED: i64 = 1024;
const LARGEST_COPY: u64 = 8 << 20;
const WATCHER: &str = "VM Periodic Task Thread";

/// Each that passes `with_frames`, by its name and id, is stopped for a moment. Its frames are still to be named.
pub fn read(probe: &Probe<'_>, tids: &[Tid], with_frames: impl Fn(&str, Tid) -> bool) -> Result<Vec<OtherThread>> {
    let layout = probe.layout::<layouts::JavaThread>()?;
    let mut threads = Vec::new();
    for tid in tids.iter().copied() {
        let Some(task) = probe.target().task(tid) else { continue };
        let sp = task.registers.map(|registers| registers.sp).or_else(|| sleeping_sp(probe, tid));
        let address = sp.and_then(|sp| structure(probe, &layout, tid, sp));
        let name = address.and_then(|address| name(probe, &layout, address, task.name.as_deref()));
        // A thread that is running has only the kernel's name, which is cut at 15 bytes.
        let name = name.or(task
            .name
            .map(|short| if WATCHER.get(..15) == Some(short.as_str()) { WATCHER.to_owned() } else { short }));
        let with_frames = with_frames(name.as_deref().unwrap_or_default(), tid);
        let frames = with_frames.then(|| probe.row("thread", tid, || Ok(frames(&trace(probe, tid)?.1)))).transpose()?;
        let (cpu_ms, frames) = (probe.target().cpu_ms(tid), frames.flatten().unwrap_or_default());
        let os_priority = probe.target().live().and_then(|live| live.nice(tid));
        threads.push(OtherThread { name, tid, address, os_priority, cpu_ms, cpu_share: None, frames });
    }
    Ok(threads)
}

/// The kernel tells where a thread in a system call stands, with no stop.
fn sleeping_sp(probe: &Probe<'_>, tid: Tid) -> Option<Addr> {
    let live = probe.target().live()?;
    let call = std::fs::read_to_string(live.proc_path(format_args!("task/{}/syscall", live.host_tid(tid)?))).ok()?;
    call.split_whitespace().rev().nth(1)?.parse().ok()
}

/// No table lists the VM's own threads, but each has a pointer to its structure on its stack.
fn structure(probe: &Probe<'_>, layout: &layouts::JavaThread, tid: Tid, sp: Addr) -> Option<Addr> {
    let mut seen = FxHashSet::default();
    let words = (0..WORDS_SEARCHED).map_while(|index| probe.pointer(sp.words(index)).ok());
    let is_pointer = |word: &Addr| word.0.is_multiple_of(8) && (1 << 16..1 << 56).contains(&word.0);
    let stack = |thread| {
        let [base, size] = [layout.stack_base, layout.stack_size].map(|field| probe.get_fresh(thread, field).ok());
        Some(Addr(base?.checked_sub(size?)?)..Addr(base?))
    };
    words.filter(|word| is_pointer(word) && seen.insert(*word)).find(|candidate| {
        let os_thread = probe.get_fresh(*candidate, layout.os_thread).map(Addr).ok().filter(is_pointer);
        os_thread.is_some_and(|it| probe.get_fresh(it, layout.tid).is_ok_and(|found| found == tid as u64))
            && stack(*candidate).is_some_and(|stack| stack.contains(&sp) && !stack.contains(candidate))
    })
}

fn name(probe: &Probe<'_>, layout: &layouts::JavaThread, thread: Addr, short: Option<&str>) -> Option<String> {
    let stored = probe.get_ptr(thread, layout.name_of_vm_thread).and_then(|name| probe.c_string(name)).ok();
    let is_name = |name: &String| (2..100).contains(&name.len()) && name.bytes().all(|it| (b' '..=b'~').contains(&it));
    let is_watcher = || {
        let watcher = || probe.pointer(probe.local_symbol("_ZN13WatcherThread15_watcher_threadE")?);
        short.is_some_and(|short| WATCHER.starts_with(short)) || watcher().is_ok_and(|watcher| watcher == thread)
    };
    stored.filter(is_name).or_else(|| is_watcher().then(|| WATCHER.to_owned()))
}

/// Copies and unwinds a thread whose stack the VM may know nothing of.
pub fn trace(probe: &Probe<'_>, tid: Tid) -> Result<(Stack<'static>, Trace)> {
    let mappings = probe.shared(|| probe.target().mappings())?;
    let copy = sleepers::while_held(probe, &[tid], |pause| {
        let Some(registers @ Registers { sp, .. }) = pause.registers(tid) else { return Ok(None) };
        let mapping =
            mappings.iter().find(|it| (it.start..it.end).contains(&sp)).ok_or(Error::corrupt("a stack", sp))?;
        let mut bytes = vec![0; mapping.end.since(sp).min(LARGEST_COPY) as usize];
        let length = read_prefix(probe.memory(), sp, &mut bytes)?;
        if length == 0 {
            return Err(Error::corrupt("a stack", sp));
        }
        bytes.truncate(length);
        pause.check().map(|()| Some((registers, Stack::new(sp, bytes))))
    })?;
    let Some((registers, stack)) = copy else { return Ok(Default::default()) };
    let trace = Walker::new(probe, &stack, None)?.mixed(true).trace(Some(&registers));
    Ok((stack, trace))
}

pub fn frames(trace: &Trace) -> Vec<Arc<StackFrame>> {
    trace.frames.iter().filter_map(native_frames::unnamed).collect()
}
