//! Who waits for whom in a thread dump, by the locks that its frames name.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::jstack::initialisation_of;
use super::{Dump, Entry};
use crate::report::{FrameLock, JavaThread, LockRelation, LockedObject, ThreadState, Wait, WaitKind};

/// What a thread is parked for while it waits for a `ReentrantLock` or a `ReentrantReadWriteLock`.
const LOCKS: [&str; 2] = ["Lock$NonfairSync", "Lock$FairSync"];
/// By the starts of their classes' names, those whose owner no dump names.
const OWNERLESS: [(&str, WaitKind); 4] = [
    ("java.util.concurrent.CountDownLatch$", WaitKind::Latch),
    ("java.util.concurrent.Semaphore$", WaitKind::Semaphore),
    ("java.util.concurrent.locks.StampedLock", WaitKind::StampedLock),
    ("java.util.concurrent.FutureTask", WaitKind::Future),
];

fn locks(thread: &JavaThread) -> impl Iterator<Item = &FrameLock> {
    thread.carried_frames.iter().chain(&thread.frames).flat_map(|frame| &frame.locks)
}

/// What a thread waits for, or in.
fn awaited(thread: &JavaThread) -> Option<&FrameLock> {
    locks(thread).find(|it| ![LockRelation::Locked, LockRelation::Eliminated].contains(&it.relation))
}

/// What each of the Java threads waits for, and the index of its owner.
pub fn link(dump: &Dump, entries: &[&Entry]) -> Vec<Option<(Wait, Option<usize>)>> {
    let mut holders = FxHashMap::<(WaitKind, &LockedObject), usize>::default();
    let mut initialisers = FxHashMap::<&str, usize>::default();
    let (mut by_id, mut by_name) = (FxHashMap::default(), FxHashMap::<&str, Option<usize>>::default());
    for (index, Entry { thread, .. }) in entries.iter().enumerate() {
        // `Object.wait` lets go of a monitor that an older frame still lists.
        let given_up = awaited(thread).filter(|it| it.relation != LockRelation::ParkingFor).map(|it| &it.lock);
        let held = locks(thread).filter(|it| it.relation == LockRelation::Locked && Some(&it.lock) != given_up);
        for FrameLock { lock, .. } in held.filter(|it| it.lock.object.is_some()) {
            // A thread that is only entering a monitor may list it too, and is then blocked.
            let holder = holders.entry((WaitKind::Monitor, lock)).or_insert(index);
            *holder = if thread.state == ThreadState::Blocked { *holder } else { index };
        }
        holders.extend(thread.synchronizers.iter().map(|lock| ((WaitKind::Synchronizer, lock), index)));
        initialisers.extend(thread.frames.iter().filter_map(|it| Some((it.method.strip_suffix("::<clinit>")?, index))));
        by_id.extend(thread.id.map(|id| (id, index)));
        // A name identifies a thread only if no other has it.
        by_name.entry(&thread.name).and_modify(|known| *known = None).or_insert(Some(index));
    }
    let claim = |entry: &Entry| {
        if let Some(class) = &entry.awaited_class {
            let owner = initialisers.get(&**class).copied();
            return Some((WaitKind::ClassInitialization, initialisation_of(Arc::clone(class)), owner));
        }
        let FrameLock { relation, lock } = awaited(&entry.thread)?;
        if *relation == LockRelation::ParkingFor {
            if let Some((_, kind)) = OWNERLESS.iter().find(|(class, _)| lock.class.starts_with(class)) {
                return Some((*kind, lock.clone(), None));
            }
            let named = || *by_name.get(dump.named_owners.get(&lock.object?)?.as_str())?;
            let listed = holders.get(&(WaitKind::Synchronizer, lock)).or_else(|| by_id.get(&entry.blocker_owner?));
            let owner = listed.copied().or_else(named);
            let is_lock =
                owner.is_some() || !dump.names_owners && LOCKS.iter().any(|class| lock.class.ends_with(class));
            return is_lock.then(|| (WaitKind::Synchronizer, lock.clone(), owner));
        }
        let is_entering = *relation != LockRelation::WaitingOn || entry.thread.state == ThreadState::Blocked;
        is_entering.then(|| (WaitKind::Monitor, lock.clone(), holders.get(&(WaitKind::Monitor, lock)).copied()))
    };
    let wait = |(kind, lock, index): (_, _, Option<usize>)| {
        let owner = index.and_then(|index| entries.get(index)).map(|owner| owner.thread.reference());
        (Wait::new(kind, lock, owner), index)
    };
    entries.iter().map(|entry| claim(entry).map(wait)).collect()
}
