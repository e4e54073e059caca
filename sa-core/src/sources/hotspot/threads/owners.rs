//! Finds the thread that has what another waits for, under every locking scheme.

use std::cell::LazyCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use types_db::layout::threads::{self as layouts, ClassInitialization};

use super::JavaThread;
use super::describe::{Described, locked_object};
use super::monitor::{self, Monitor, Owner};
use crate::analysis::threads::waits;
use crate::report::{self, FrameLock, LockRelation, LockedObject, ThreadState, VmState, Wait, WaitKind};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Klass, Shape, all_classes};
use crate::sources::hotspot::oop::ObjectFormat;
use crate::{Addr, Result};

/// Completes each thread's `waits_for`, and adds to each owner the locks that its frames did not show.
pub fn resolve(probe: &Probe<'_>, threads: &mut [Described]) -> Result<()> {
    if threads.iter().any(is_initializing) {
        probe.row("threads", "waiting for classes", || find_class_waits(probe, threads))?;
    }
    waits::choose_readers(threads.iter_mut().map(|it| &mut it.thread));
    let completing: FxHashMap<_, _> =
        threads.iter().filter_map(|it| Some((it.thread.completes?, it.thread.reference()))).collect();
    for wait in
        threads.iter_mut().filter_map(|it| it.thread.waits_for.as_mut()).filter(|it| it.kind == WaitKind::Future)
    {
        wait.owner = wait.owner.take().or_else(|| completing.get(&wait.lock.object?).cloned());
    }
    let mut recorded = FxHashSet::default();
    for (waiter, owner) in find_owners(probe, threads) {
        let name = threads.get(owner).map(|owner| owner.thread.reference());
        let Some(wait) = threads.get_mut(waiter).and_then(|it| it.thread.waits_for.as_mut()) else { continue };
        wait.owner = name;
        let (kind, lock) = (wait.kind, wait.lock.clone());
        if let Some(owner) = threads.get_mut(owner).filter(|_| recorded.insert((owner, kind, lock.object))) {
            record(&mut owner.thread, kind, &lock);
        }
    }
    Ok(())
}

fn record(owner: &mut report::JavaThread, kind: WaitKind, lock: &LockedObject) {
    match kind {
        WaitKind::Synchronizer => owner.synchronizers.push(lock.clone()),
        // Between two safepoints, compiled code does not say what it holds.
        WaitKind::Monitor if !held(owner).any(|object| Some(object) == lock.object) => {
            if let Some(top) = owner.frames.iter_mut().find(|frame| frame.approximate) {
                Arc::make_mut(top).locks.push(FrameLock { relation: LockRelation::Locked, lock: lock.clone() });
            }
        }
        _ => {}
    }
}

/// The monitors that a thread's frames have entered, less the one that it has let go in `Object.wait`.
pub fn held(thread: &report::JavaThread) -> impl Iterator<Item = Addr> {
    let locks = || thread.frames.iter().flat_map(|frame| &frame.locks);
    let is_wait = |it: &&FrameLock| matches!(it.relation, LockRelation::WaitingOn | LockRelation::WaitingToRelock);
    let released = locks().next().filter(is_wait).and_then(|it| it.lock.object);
    let locked = locks().filter(|it| it.relation == LockRelation::Locked).filter_map(|it| it.lock.object);
    locked.filter(move |object| Some(*object) != released)
}

/// Pairs of a waiter's index and its owner's.
fn find_owners(probe: &Probe<'_>, threads: &[Described]) -> Vec<(usize, usize)> {
    let all = || threads.iter().enumerate();
    let platform =
        || all().filter(|(_, it)| !it.thread.is_virtual).filter_map(|(at, it)| Some((at, it.header.as_deref()?)));
    let by_id = LazyCell::new(|| all().filter_map(|(at, it)| Some((it.thread.id?, at))).collect::<FxHashMap<_, _>>());
    let by_address = LazyCell::new(|| platform().map(|(at, it)| (it.addr, at)).collect::<FxHashMap<_, _>>());
    let by_stack = LazyCell::new(|| {
        platform().map(|(at, it)| (it.stack_base, (it.stack_end, at))).collect::<std::collections::BTreeMap<_, _>>()
    });
    let by_frames = LazyCell::new(|| {
        all().flat_map(|(at, it)| held(&it.thread).map(move |object| (object, at))).collect::<FxHashMap<_, _>>()
    });
    let by_lock_stack = LazyCell::new(|| {
        let of = |(at, thread): (usize, &JavaThread)| {
            let objects = probe.row("the lock stack of", thread.addr, || monitor::lock_stack(probe, thread.addr));
            objects.into_iter().flatten().flatten().map(move |object| (object.0, at))
        };
        platform().flat_map(of).collect::<FxHashMap<_, _>>()
    });
    // What the VM records for a carrier belongs to its virtual thread, unless the carrier's own frames have it.
    let on_top = |at: usize, object: Option<Addr>| {
        let thread = &threads.get(at)?.thread;
        let carried = thread.carrying.as_ref().filter(|_| !held(thread).any(|it| Some(it) == object));
        carried.map_or(Some(at), |carried| by_id.get(&carried.id?).copied())
    };
    let owner = |described: &Described| {
        let wait = described.thread.waits_for.as_deref()?;
        let object = wait.lock.object;
        match (wait.owner.as_ref(), described.owner) {
            (Some(owner), _) => by_id.get(&owner.id?).copied(),
            (_, Owner::Nobody) => None,
            (_, Owner::Id(id)) => by_id.get(&id).copied(),
            (_, Owner::Address(addr)) => {
                let on_stack =
                    || by_stack.range(addr..).next().filter(|(_, (end, _))| *end <= addr).map(|(_, it)| it.1);
                on_top(by_address.get(&addr).copied().or_else(on_stack)?, object)
            }
            (_, Owner::Holder) => {
                by_frames.get(&object?).copied().or_else(|| on_top(*by_lock_stack.get(&object?)?, object))
            }
        }
    };
    // A thread that owns the monitor which it waited for has only just got it.
    let is_other = |(waiter, owner): &(usize, usize)| {
        waiter != owner || threads.get(*waiter).is_some_and(|it| it.owner == Owner::Nobody)
    };
    all().filter_map(|(at, described)| Some((at, owner(described)?))).filter(is_other).collect()
}

fn is_initializing(described: &Described) -> bool {
    described.thread.frames.iter().any(|frame| frame.method.ends_with("::<clinit>"))
}

/// Java calls such a thread runnable, though it waits inside the VM.
fn may_wait_for_class(described: &Described) -> Option<JavaThread> {
    let thread = &described.thread;
    let is_candidate = thread.state == ThreadState::Runnable && thread.carrying.is_none() && !thread.frames.is_empty();
    described.header.as_deref().copied().filter(|header| is_candidate && header.state == VmState::Blocked)
}

fn find_class_waits(probe: &Probe<'_>, threads: &mut [Described]) -> Result<()> {
    let layout = probe.layout::<ClassInitialization>()?;
    let state = probe.meta()?.klass.init_state.offset;
    let mut unfinished = Vec::new();
    for klass in all_classes(probe)? {
        if !klass.is_array(probe)? && i64::from(probe.u8(klass.0.plus(state))?) == layout.in_progress.0 {
            unfinished.push((klass, probe.get_ptr(klass.0, layout.thread)?));
        }
    }
    for described in threads {
        let Some(header) = may_wait_for_class(described) else { continue };
        for (klass, initializer) in unfinished.iter().filter(|(_, initializer)| *initializer != header.addr) {
            if let Some(mirror) = klass.mirror(probe)?.filter(|_| waits_for(probe, &header, *klass).unwrap_or(false)) {
                let (kind, lock) = (WaitKind::ClassInitialization, locked_object(probe, mirror)?);
                described.thread.waits_for = Some(Box::new(Wait::new(kind, lock, None)));
                described.owner = Owner::Address(*initializer);
            }
        }
    }
    Ok(())
}

/// No table exports either link. Old VMs wait on an object that the class's mirror refers to, and newer ones also note
/// the class near the end of the thread's structure.
fn waits_for(probe: &Probe<'_>, thread: &JavaThread, klass: Klass) -> Result<bool> {
    if let Some((monitor, mirror)) = thread.waiting_monitor.zip(klass.mirror(probe)?)
        && let Some(lock) = Monitor(monitor).object(probe)?
        && let Shape::Instance { bytes } = mirror.klass(probe)?.shape(probe)?
    {
        let mut offsets = (8..bytes.into()).step_by(ObjectFormat::of(probe)?.reference_size() as usize);
        return Ok(offsets.any(|offset| probe.heap_reference(mirror.0.plus(offset)).is_ok_and(|it| it == Some(lock))));
    }
    let layout = probe.layout::<layouts::JavaThread>()?;
    let start = layout.exception_pc.offset;
    Ok(probe.pointers(thread.addr.plus(start), layout.size.0.saturating_sub(start) / 8)?.contains(&klass.0))
}
