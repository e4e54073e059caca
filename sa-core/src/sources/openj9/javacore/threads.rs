//! The THREADS section of a javacore.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Javacore, address_after, frame, leading_hex, quoted, waits};
use crate::analysis::threads::recorded::Recorded;
use crate::base::text::{after, leading_number};
use crate::report::{
    FrameLock, JavaThread, LockRelation, OtherThread, StackFrame, ThreadDump, ThreadOptions, ThreadState,
};
use crate::{Addr, Result};

/// Bits of `vm thread flags`.
const SLEEPING: u64 = 0x400;
const TIMED: u64 = 0x8_0000;

/// The lines of one thread.
#[derive(Default)]
pub(super) struct Entry<'a> {
    pub thread: JavaThread,
    pub is_current: bool,
    is_anonymous: bool,
    /// `R`, `CW`, `P`, `B`, `S` or `Z`. An unmounted thread has none.
    letters: Option<&'a str>,
    /// Before Java 7 a javacore has none.
    flags: Option<u64>,
    blocker: Option<&'a str>,
    /// Of a carrier: the virtual thread's object.
    carries: Option<Addr>,
    native_frames: Vec<Arc<StackFrame>>,
}

impl<'a> Entry<'a> {
    /// From `"name" J9VMThread:0x1, omrthread_t:0x2, java/lang/Thread:0x3, state:R, prio=5`.
    fn new(text: &'a str, is_current: bool) -> Self {
        let tail = text.rsplit('"').next().unwrap_or_default();
        let thread = JavaThread {
            name: quoted(text).unwrap_or_default().to_owned(),
            address: address_after(tail, "J9VMThread:").or(address_after(tail, "TID:")),
            object: address_after(tail, "java/lang/Thread:"),
            priority: after(tail, "prio=").and_then(leading_number).map_or(0, |priority| priority as i32),
            ..JavaThread::default()
        };
        let letters = after(tail, "state:").and_then(|state| state.split(',').next());
        Self { thread, is_current, is_anonymous: !text.starts_with('"'), letters, ..Self::default() }
    }

    fn add(&mut self, tag: &str, text: &'a str) {
        let thread = &mut self.thread;
        let hex = |key| after(text, key).and_then(leading_hex);
        match tag {
            "3XMJAVALTHREAD" => {
                thread.id = hex("getId:").map(u64::cast_signed);
                thread.daemon = text.contains("isDaemon:true");
            }
            "3XMTHREADINFO1" => {
                thread.tid = hex("native thread ID:").and_then(|tid| tid.try_into().ok());
                self.flags = hex("vm thread flags:");
            }
            "3XMCPUTIME" => {
                let seconds = after(text, "total:").and_then(|it| it.split_whitespace().next()?.parse::<f64>().ok());
                thread.cpu_ms = seconds.filter(|seconds| seconds.is_finite()).map(|seconds| seconds * 1000.0);
            }
            "3XMTHREADBLOCK" => self.blocker = Some(text),
            "3XMTHREADINFO4" | "3XMVTHDINFO1" => {
                thread.is_virtual = text.starts_with("Type: Virtual");
                self.carries = address_after(text, "java/lang/VirtualThread:");
            }
            "3XMTHREADINFO3" if text.contains("without taking locks") => thread.cut = Some(text.to_owned()),
            "4XESTACKERR" | "1INTERNAL" => thread.cut = Some(text.to_owned()),
            "4XESTACKTRACE" => thread.frames.push(frame::java(text).into()),
            "5XESTACKTRACE" => {
                let lock = after(text, "entered lock: ").and_then(frame::object);
                if let Some((frame, lock)) = thread.frames.last_mut().zip(lock) {
                    Arc::make_mut(frame).locks.push(FrameLock { relation: LockRelation::Locked, lock });
                }
            }
            "4XENATIVESTACK" => self.native_frames.extend(frame::native(text).map(Arc::new)),
            _ => {}
        }
    }

    fn finish(&mut self) {
        let is_in = |name| self.thread.frames.iter().take(6).any(|frame| frame.method.ends_with(name));
        let waiting = |is_timed| if is_timed { ThreadState::TimedWaiting } else { ThreadState::Waiting };
        let is_on_top = |name| self.thread.frames.first().is_some_and(|top| top.method.contains(name));
        let is_timed = self.flags.map_or_else(|| is_in("::parkNanos") || is_in("::parkUntil"), |it| it & TIMED != 0);
        let is_sleeping = self.flags.map_or_else(|| is_on_top("java.lang.Thread::sleep"), |it| it & SLEEPING != 0);
        (self.thread.state, self.thread.state_detail) = match self.letters {
            Some("B") => (ThreadState::Blocked, Some("on object monitor")),
            Some("P") => (waiting(is_timed), Some("parking")),
            Some("CW") if is_on_top("Unsafe::park") => (waiting(is_timed), Some("parking")),
            Some("CW") if is_sleeping => (ThreadState::TimedWaiting, Some("sleeping")),
            Some("CW") => (waiting(is_timed), self.blocker.map(|_| "on object monitor")),
            Some("Z") => (ThreadState::Terminated, None),
            None if self.carries.is_some() => (ThreadState::Waiting, None),
            None if is_in("::parkNanos") || is_in("::park") => (waiting(is_in("::parkNanos")), Some("parking")),
            _ => (ThreadState::Runnable, None),
        };
        let Some((verb, rest)) = self.blocker.and_then(|blocker| blocker.split_once(" on: ")) else { return };
        let relation = match verb {
            "Blocked" => LockRelation::WaitingToLock,
            "Parked" => LockRelation::ParkingFor,
            _ => LockRelation::WaitingOn,
        };
        if let Some((top, lock)) = self.thread.frames.first_mut().zip(frame::object(rest)) {
            Arc::make_mut(top).locks.insert(0, FrameLock { relation, lock });
        }
    }
}

impl Javacore {
    pub(super) fn entries(&self) -> Vec<Entry<'_>> {
        let (mut entries, mut is_open, mut is_current) = (Vec::<Entry>::new(), false, false);
        for (tag, text) in self.records() {
            match (tag, entries.last_mut()) {
                ("3XMTHREADINFO" | "3XMVTHDINFO", _) => {
                    entries.push(Entry::new(text, std::mem::take(&mut is_current)));
                    is_open = true;
                }
                _ if tag.starts_with("1X") || tag == "0SECTION" => {
                    (is_open, is_current) = (false, tag == "1XMCURTHDINFO")
                }
                (_, Some(entry)) if is_open => entry.add(tag, text),
                _ => {}
            }
        }
        // Older releases list the current thread a second time.
        let mut seen = FxHashSet::default();
        entries.retain(|entry| entry.thread.address.is_none_or(|address| seen.insert(address)));
        entries.iter_mut().for_each(Entry::finish);
        entries
    }

    pub fn threads(&self, options: &ThreadOptions) -> Result<ThreadDump> {
        self.require("3XMTHREADINFO", "THREADS")?;
        let mut entries = self.entries();
        let crash = self.crash(entries.iter().find(|entry| entry.is_current));
        let others = entries.extract_if(.., |entry| entry.is_anonymous).map(|entry| OtherThread {
            tid: entry.thread.tid.unwrap_or_default(),
            frames: if options.native { entry.native_frames } else { Vec::new() },
            ..OtherThread::default()
        });
        let other_threads: Vec<_> = others.collect();
        entries.sort_by_key(|entry| (entry.thread.is_virtual, entry.thread.id.is_none(), entry.thread.id));
        mount(&mut entries, options.virtual_threads);
        let claims = entries.iter().map(|entry| entry.blocker.and_then(waits::claim)).collect();
        let mut threads: Vec<_> = entries.into_iter().map(|entry| with_frames(entry, options.native)).collect();
        let owners = waits::link(self, &mut threads, claims);
        let recorded =
            Recorded { vm: self.vm(), time: self.time(), threads, owners, other_threads, out_of_memory: None };
        Ok(ThreadDump { crash, ..recorded.list(options)? })
    }
}

/// A javacore has the two stacks apart, so the native one goes on top whole.
fn with_frames(mut entry: Entry<'_>, with_native: bool) -> JavaThread {
    if with_native {
        entry.thread.frames.splice(..0, entry.native_frames);
    }
    entry.thread
}

/// Joins each mounted virtual thread, which a javacore lists in its carrier's place, to that carrier.
fn mount(entries: &mut [Entry<'_>], lists_virtual: bool) {
    let objects = entries.iter().enumerate().filter_map(|(index, entry)| Some((entry.thread.object?, index)));
    let by_object: FxHashMap<_, _> = objects.collect();
    for carrier in 0..entries.len() {
        let mounted = entries.get(carrier).and_then(|entry| by_object.get(&entry.carries?));
        let Some(Ok([carrier, mounted])) = mounted.map(|&mounted| entries.get_disjoint_mut([carrier, mounted])) else {
            continue;
        };
        mounted.thread.carrier = Some(carrier.thread.reference().into());
        carrier.thread.carrying = Some(mounted.thread.reference().into());
        (carrier.thread.tid, carrier.thread.cpu_ms) = (mounted.thread.tid, mounted.thread.cpu_ms.take());
        if !lists_virtual {
            carrier.thread.carried_frames.clone_from(&mounted.thread.frames);
        }
    }
}
