//! Turns a walked stack into a thread of the report: its frames, their locks, and what it waits for.

use std::ops::Range;
use std::sync::Arc;

use super::JavaThread;
use super::clues::Clues;
use super::monitor::{Monitor, Owner};
use super::thread::OsThread;
use crate::Result;
use crate::analysis::library::synchronizers;
use crate::analysis::threads::idle::is_idle;
use crate::model::Object;
use crate::process::arch::Registers;
use crate::report::{self, FrameKind, FrameLock, LockRelation, LockedObject, StackFrame, ThreadState, Wait, WaitKind};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::z_stacks::StackColours;
use crate::sources::hotspot::memos;
use crate::sources::hotspot::meta::Klass;
use crate::sources::hotspot::stack::frame_names::FrameNames;
use crate::sources::hotspot::stack::values::Entered;
use crate::sources::hotspot::stack::walk::Tables;
use crate::sources::hotspot::stack::{
    Activation, RawFrame, Sample, Stack, Trace, Values, continuation, locals, native_frames,
};

/// A thread of the report, and what is needed to find the owner of what it waits for.
pub struct Described {
    pub thread: report::JavaThread,
    pub owner: Owner,
    /// Its `JavaThread`, or its carrier's.
    pub header: Option<Box<JavaThread>>,
    pub mounted: Option<Box<Described>>,
}

impl Described {
    /// A copy with only the frames that hold locks.
    pub fn for_finding_owners(&self) -> Self {
        let report::JavaThread { name, id, is_virtual, waits_for, frames, .. } = &self.thread;
        let frames = frames.iter().filter(|frame| !frame.locks.is_empty()).cloned().collect();
        let thread = report::JavaThread {
            name: name.clone(),
            id: *id,
            is_virtual: *is_virtual,
            waits_for: waits_for.clone(),
            frames,
            ..Default::default()
        };
        Self { thread, owner: self.owner, header: self.header.clone(), mounted: None }
    }
}

/// What a thread's objects say of it. For a running thread, read this while it is held.
pub struct Identity {
    thread: report::JavaThread,
    blocker: Option<Object>,
    mounted: Option<Box<Identity>>,
}

impl Identity {
    pub fn of_platform(probe: &Probe<'_>, header: &JavaThread) -> Result<Self> {
        Self::with_os_thread(probe, header, OsThread::of(probe, header)?)
    }

    pub fn with_os_thread(probe: &Probe<'_>, header: &JavaThread, os_thread: OsThread) -> Result<Self> {
        // It is cached from here on, and so belongs to the same moment as the copy of the stack.
        StackColours::of(probe, header.addr)?;
        let attaching = || report::JavaThread { name: "<attaching>".into(), ..Default::default() };
        let mut identity = match header.object(probe)? {
            Some(object) => Self::of_object(probe, object)?,
            None => Self { thread: attaching(), blocker: None, mounted: None },
        };
        let thread = &mut identity.thread;
        (thread.tid, thread.os_state) = (Some(os_thread.tid), os_thread.state);
        (thread.address, thread.vm_state) = (Some(header.addr), Some(header.state));
        thread.last_java_sp = header.anchor.sp.non_null();
        if let Some(object) = continuation::carried_by(probe, header)? {
            let mut mounted = Self::of_virtual(probe, object)?;
            (mounted.thread.state, mounted.thread.state_detail) = (thread.state, thread.state_detail);
            mounted.thread.carrier = Some(Box::new(thread.reference()));
            thread.carrying = Some(Box::new(mounted.thread.reference()));
            identity.mounted = Some(Box::new(mounted));
        }
        Ok(identity)
    }

    pub fn of_virtual(probe: &Probe<'_>, object: Object) -> Result<Self> {
        let mut identity = Self::of_object(probe, object)?;
        identity.thread.is_virtual = true;
        (identity.thread.state, identity.thread.state_detail) = continuation::state(probe, object)?.unwrap_or_default();
        Ok(identity)
    }

    fn of_object(probe: &Probe<'_>, object: Object) -> Result<Self> {
        let class = probe.thread_class()?;
        let (thread, blocker) = (class.read(probe, object)?, class.park_blocker(probe, object)?);
        Ok(Self { thread, blocker, mounted: None })
    }

    pub fn thread(&self) -> &report::JavaThread {
        &self.thread
    }

    /// The thread, and the virtual thread that it carries.
    pub fn threads(&self) -> impl Iterator<Item = &report::JavaThread> {
        std::iter::once(&self.thread).chain(self.mounted.as_ref().map(|mounted| &mounted.thread))
    }

    /// The thread without its stack.
    pub fn without_stack(self, header: Option<&JavaThread>, why: &dyn std::fmt::Display) -> Described {
        let mounted = self.mounted.map(|mounted| Box::new(mounted.without_stack(header, why)));
        let thread = report::JavaThread { cut: Some(why.to_string()), ..self.thread };
        Described { thread, owner: Owner::Nobody, header: header.copied().map(Box::new), mounted }
    }

    /// A thread that may not be stopped has no frames, but its structures still say what it waits for.
    pub fn unstopped(self, probe: &Probe<'_>, header: &JavaThread) -> Described {
        let blocker = self.mounted.as_deref().unwrap_or(&self).parked_on();
        let wait = || match header.pending_monitor.map(Monitor) {
            Some(monitor) => monitor.object(probe)?.map(|it| monitor_wait(probe, it, Some(monitor))).transpose(),
            None => Ok(blocker.map_or(Ok(None), |it| synchronizer_wait(probe, it))?.map(|it| (it, Owner::Nobody))),
        };
        let mut described = self.without_stack(Some(header), &"the thread was not stopped");
        if let Ok(Some((wait, owner))) = wait() {
            let top = if let Some(mounted) = described.mounted.as_deref_mut() { mounted } else { &mut described };
            (top.thread.waits_for, top.owner) = (Some(Box::new(wait)), owner);
        }
        described
    }

    fn parked_on(&self) -> Option<Object> {
        self.blocker.filter(|_| matches!(self.thread.state, ThreadState::Waiting | ThreadState::TimedWaiting))
    }
}

/// A walked stack, or the part of it that is one thread's.
#[derive(Clone)]
pub struct Walked<'a> {
    pub stack: &'a Stack<'a>,
    pub trace: &'a Trace,
    pub frames: Range<usize>,
    pub registers: Option<&'a Registers>,
    /// Present if the top of these frames is the top of this thread.
    pub header: Option<&'a JavaThread>,
}

#[derive(Default)]
pub struct Describer {
    names: FrameNames,
    clues: Clues,
    pub with_locals: bool,
    pub with_native: bool,
    /// There will be no other attempt, so a lock that cannot be read costs a warning and not the stack.
    pub is_last_attempt: bool,
}

impl Describer {
    pub fn new(options: &report::ThreadOptions) -> Self {
        Self {
            with_locals: options.locals,
            with_native: options.native,
            clues: Clues::new(options.borrowers),
            ..Self::default()
        }
    }

    fn or_none<T: Default>(&self, probe: &Probe<'_>, thread: &report::JavaThread, locks: Result<T>) -> Result<T> {
        match locks {
            Err(error) if self.is_last_attempt && !error.is_fatal() => {
                probe.warn("lock", format_args!("a lock of thread \"{}\": {error}", thread.reference().name));
                Ok(T::default())
            }
            locks => locks,
        }
    }

    pub fn platform(
        &mut self,
        probe: &Probe<'_>,
        mut identity: Identity,
        sample: &Sample<'_>,
        trace: &Trace,
    ) -> Result<Described> {
        let (header, registers) = (Some(&sample.thread), sample.registers.as_ref());
        let mut walked = Walked { stack: &sample.stack, trace, frames: 0..trace.frames.len(), registers, header };
        let mut mounted = None;
        if let Some(identity) = identity.mounted.take() {
            // A walk that was cut before the carrier's frames has only the virtual thread's.
            let end =
                if trace.virtual_frames == 0 && trace.cut.is_some() { walked.frames.end } else { trace.virtual_frames };
            let own = Walked { frames: 0..end, ..walked.clone() };
            mounted = Some(Box::new(self.thread(probe, *identity, &own)?));
            walked = Walked { frames: end..walked.frames.end, header: None, ..walked };
        }
        let described = self.thread(probe, identity, &walked)?;
        Ok(Described { mounted, header: Some(Box::new(sample.thread)), ..described })
    }

    pub fn thread(&mut self, probe: &Probe<'_>, identity: Identity, walked: &Walked<'_>) -> Result<Described> {
        let (blocker, mut thread) = (identity.parked_on(), identity.thread);
        let tables = Tables::of(probe)?;
        let is_on_top = walked.frames.start == 0;
        let mut waiting = Waiting { probe, walked, state: thread.state, wait: None, owner: Owner::Nobody };
        let (mut is_first, mut telling) = (is_on_top, Vec::new());
        thread.frames.reserve_exact(walked.frames.len());
        for (index, frame) in walked.trace.frames.iter().enumerate().take(walked.frames.end).skip(walked.frames.start) {
            let callee = index.checked_sub(1).and_then(|index| walked.trace.frames.get(index));
            let values = Values { probe, stack: walked.stack, frame, callee, registers: walked.registers };
            thread.frames.extend(self.with_native.then(|| native_frames::unnamed(frame)).flatten());
            for (depth, java) in frame.java_frames().enumerate() {
                let monitors = self.or_none(probe, &thread, values.monitors(&tables, depth))?;
                if thread.is_virtual && monitors.is_empty() && continuation::is_hidden(probe, java.method)? {
                    continue;
                }
                let mut named = self.names.name(probe, frame, java)?;
                let mut locks: Vec<_> =
                    self.or_none(probe, &thread, monitors.into_iter().map(|it| held(probe, it)).collect())?;
                if std::mem::take(&mut is_first) {
                    self.or_none(probe, &thread, waiting.mark(values, &named, blocker, &mut locks))?;
                }
                let locals =
                    self.with_locals.then(|| locals::read(values, java, depth)).transpose()?.unwrap_or_default();
                if !locks.is_empty() || !locals.is_empty() {
                    let frame = Arc::make_mut(&mut named);
                    (frame.locks, frame.locals) = (locks, locals);
                }
                telling.extend(self.clues.of(java.method, &named.method).map(|clue| (clue, values, java, depth)));
                thread.frames.push(named);
            }
        }
        thread.waits_for = waiting.wait.map(Box::new);
        thread.cut =
            walked.trace.cut.filter(|_| walked.frames.end == walked.trace.frames.len()).map(|it| it.to_string());
        thread.idle = is_idle(&thread);
        if !thread.idle {
            super::clues::follow(probe, &mut thread, &telling);
        }
        if thread.carrier.is_some() && thread.state != ThreadState::Runnable {
            thread.pinned = Some(why_pinned(&thread));
        }
        Ok(Described { thread, owner: waiting.owner, header: walked.header.copied().map(Box::new), mounted: None })
    }
}

fn why_pinned(thread: &report::JavaThread) -> &'static str {
    let java = thread.frames.iter().filter(|frame| frame.code.is_none());
    let is_native = |frame: &Arc<StackFrame>| frame.kind == FrameKind::Native || frame.method.ends_with("::<clinit>");
    let is_monitor = |lock: &FrameLock| !matches!(lock.relation, LockRelation::ParkingFor | LockRelation::Eliminated);
    if java.clone().skip(1).any(is_native) {
        "native frame"
    } else if java.flat_map(|frame| &frame.locks).any(is_monitor) {
        "monitor"
    } else {
        "critical section"
    }
}

pub fn locked_object(probe: &Probe<'_>, object: Object) -> Result<LockedObject> {
    let class = object.klass(probe)?.name(probe)?;
    let mirrored = if &*class == "java.lang.Class" { Klass::of_mirror(probe, object)? } else { None };
    Ok(LockedObject { object: Some(object.0), class, mirror_of: mirrored.map(|it| it.name(probe)).transpose()? })
}

fn held(probe: &Probe<'_>, entered: Entered) -> Result<FrameLock> {
    Ok(match entered {
        Entered::Object { object, is_eliminated } => FrameLock {
            relation: if is_eliminated { LockRelation::Eliminated } else { LockRelation::Locked },
            lock: locked_object(probe, object)?,
        },
        Entered::ScalarReplaced(klass) => FrameLock {
            relation: LockRelation::Eliminated,
            lock: LockedObject { object: None, class: klass.name(probe)?, mirror_of: None },
        },
    })
}

/// A read lock's readers take a look at every thread, so they are found once for all who wait for it.
fn synchronizer_wait(probe: &Probe<'_>, blocker: Object) -> Result<Option<Wait>> {
    let read = || synchronizers::wait_for(blocker.peek(probe), &*probe.thread_class()?);
    match blocker.klass(probe)?.extends(probe, synchronizers::READ_WRITE_LOCK)? {
        true => probe.memo(memos::ReadLocks, (blocker, blocker.integer(probe, "state")?), read),
        false => read(),
    }
}

fn monitor_wait(probe: &Probe<'_>, object: Object, monitor: Option<Monitor>) -> Result<(Wait, Owner)> {
    let monitor = monitor.map_or_else(|| Monitor::of(probe, object), |monitor| Ok(Some(monitor)))?;
    let owner = monitor.map_or(Ok(Owner::Holder), |monitor| monitor.owner(probe))?;
    let (lock, monitor) = (locked_object(probe, object)?, monitor.map(|monitor| monitor.0));
    Ok((Wait { monitor, ..Wait::new(WaitKind::Monitor, lock, None) }, owner))
}

/// Finds what a thread's top frame waits for.
struct Waiting<'a, 'vm> {
    probe: &'a Probe<'vm>,
    walked: &'a Walked<'a>,
    state: ThreadState,
    wait: Option<Wait>,
    owner: Owner,
}

impl Waiting<'_, '_> {
    fn mark(
        &mut self,
        top: Values<'_, '_>,
        named: &StackFrame,
        blocker: Option<Object>,
        locks: &mut Vec<FrameLock>,
    ) -> Result<()> {
        let (probe, header) = (self.probe, self.walked.header);
        let is_in_wait = named.kind == FrameKind::Native && named.method.starts_with("java.lang.Object::wait");
        let is_blocked = self.state == ThreadState::Blocked;
        if is_in_wait {
            let monitor = header.and_then(|header| header.waiting_monitor).map(Monitor);
            let object = monitor.map_or_else(|| top.native_receiver(), |monitor| monitor.object(probe))?;
            let Some(object) = object else { return Ok(()) };
            let relation = if is_blocked { LockRelation::WaitingToRelock } else { LockRelation::WaitingOn };
            locks.insert(0, FrameLock { relation, lock: locked_object(probe, object)? });
            // Only `join` is meant to wait on a thread's object.
            if !is_blocked
                && object.klass(probe)?.extends(probe, "java.lang.Thread")?
                && self.is_in("java.lang.Thread::join")
            {
                let joined = object.peek(probe);
                self.wait = Some(synchronizers::owned(WaitKind::Join, joined, Some(joined), &*probe.thread_class()?)?);
            }
            return if is_blocked { self.for_monitor(object, monitor) } else { Ok(()) };
        }
        if let Some(blocker) = blocker {
            self.wait = synchronizer_wait(probe, blocker)?;
            let lock = self.wait.as_ref().map_or_else(|| locked_object(probe, blocker), |it| Ok(it.lock.clone()))?;
            locks.insert(0, FrameLock { relation: LockRelation::ParkingFor, lock });
            return Ok(());
        }
        let pending = header.and_then(|header| header.pending_monitor).map(Monitor);
        let wanted = match pending {
            Some(monitor) => monitor.object(probe)?,
            None if !locks.is_empty() && ((is_blocked && header.is_none()) || self.is_entering(top)) => {
                locks.first().and_then(|first| first.lock.object).map(Object)
            }
            None => None,
        };
        let Some(wanted) = wanted else { return Ok(()) };
        // A monitor that JNI code or the VM enters is in no frame.
        locks.retain(|it| it.lock.object != Some(wanted.0));
        locks.insert(0, FrameLock { relation: LockRelation::WaitingToLock, lock: locked_object(probe, wanted)? });
        self.for_monitor(wanted, pending)
    }

    fn is_in(&self, method: &str) -> bool {
        const WAITING_FRAMES: usize = 4;
        let mut top = self.walked.trace.frames.iter().flat_map(RawFrame::java_frames).take(WAITING_FRAMES);
        top.any(|frame| frame.method.name(self.probe).is_ok_and(|name| *name.qualified == *method))
    }

    /// A frame lists a monitor from the moment that it starts to spin for it, before the VM records a wait.
    fn is_entering(&self, top: Values<'_, '_>) -> bool {
        let routine = match (&top.frame.activation, top.callee) {
            (_, Some(RawFrame { activation: Activation::Stub(blob), .. })) => Some(blob.name.clone()),
            (Activation::Interpreted { bci: Some(_), .. }, _) => {
                self.probe.codelet_at(top.frame.at.pc).ok().flatten().map(|codelet| codelet.name)
            }
            _ => None,
        };
        routine
            .is_some_and(|name| ["monitorenter", "monitor_locking", "_synchronized"].iter().any(|it| name.contains(it)))
    }

    fn for_monitor(&mut self, object: Object, monitor: Option<Monitor>) -> Result<()> {
        let (wait, owner) = monitor_wait(self.probe, object, monitor)?;
        (self.wait, self.owner) = (Some(wait), owner);
        Ok(())
    }
}
