//! What a parked thread waits for, by its blocker: the locks, semaphores, latches and futures of `java.util.concurrent`.

use super::peek::Peek;
use super::thread::{OWNABLE_SYNCHRONIZER, ThreadClass};
use crate::Result;
use crate::model::Object;
use crate::report::{ThreadState, Wait, WaitKind};

pub const READ_WRITE_LOCK: &str = "java.util.concurrent.locks.ReentrantReadWriteLock$Sync";
const LONG_SYNCHRONIZER: &str = "java.util.concurrent.locks.AbstractQueuedLongSynchronizer";
/// A thread's map of locals is searched only so far from where a key belongs.
const MOST_COLLISIONS: u64 = 64;
/// A `StampedLock` counts its readers in the bits below this one, which stands for its writer.
const STAMPED_WRITER: i64 = 128;

/// `None` for a blocker that is nobody's to give, such as a condition.
pub fn wait_for(blocker: Peek<'_>, threads: &ThreadClass) -> Result<Option<Wait>> {
    let wait = |kind, detail| Ok(Some(Wait { detail, ..Wait::new(kind, blocker.as_lock()?, None) }));
    match () {
        () if blocker.is("java.util.concurrent.Semaphore$Sync") => {
            wait(WaitKind::Semaphore, Some(format!("{} free", blocker.number("state")?)))
        }
        () if blocker.is("java.util.concurrent.CountDownLatch$Sync") => {
            wait(WaitKind::Latch, Some(format!("{} to go", blocker.number("state")?)))
        }
        () if blocker.is("java.util.concurrent.locks.StampedLock") => {
            let state = blocker.number("state")?;
            let holders = if state & STAMPED_WRITER == 0 {
                format!("read by {}", state % STAMPED_WRITER)
            } else {
                "being written".to_owned()
            };
            wait(WaitKind::StampedLock, Some(holders))
        }
        () if blocker.is("java.util.concurrent.FutureTask") => {
            owned(WaitKind::Future, blocker, blocker.nullable("runner")?, threads).map(Some)
        }
        () if blocker.is(OWNABLE_SYNCHRONIZER) => match blocker.nullable("exclusiveOwnerThread")? {
            None if blocker.is(READ_WRITE_LOCK) => read_lock(blocker, threads).map(Some),
            owner => owned(WaitKind::Synchronizer, blocker, owner, threads).map(Some),
        },
        () => Ok(None),
    }
}

/// Whether a blocker is something that threads take turns at, or a future.
pub fn is_lock(blocker: Peek<'_>) -> bool {
    let is_owned = blocker.is(OWNABLE_SYNCHRONIZER) && !blocker.is("java.util.concurrent.CountDownLatch$Sync");
    is_owned || blocker.is("java.util.concurrent.locks.StampedLock") || blocker.is("java.util.concurrent.FutureTask")
}

pub fn owned(kind: WaitKind, lock: Peek<'_>, owner: Option<Peek<'_>>, threads: &ThreadClass) -> Result<Wait> {
    let name = owner.map(|owner| threads.reference(lock.reader, owner.object)).transpose()?;
    let owner_ended = kind.is_lock() && owner.map_or(Ok(false), |owner| threads.has_ended(owner))?;
    Ok(Wait { owner_ended, ..Wait::new(kind, lock.as_lock()?, name) })
}

/// The lock knows its first reader. Each other one has its count among its own thread's locals.
fn read_lock(lock: Peek<'_>, threads: &ThreadClass) -> Result<Wait> {
    let state = lock.number("state")?;
    let holds = if lock.is(LONG_SYNCHRONIZER) { state as u64 >> 32 } else { u64::from(state as u32 >> 16) };
    if holds == 0 {
        return owned(WaitKind::Synchronizer, lock, None, threads);
    }
    let first = lock.nullable("firstReader")?;
    let mut readers = Vec::from_iter(first.map(|it| it.object));
    let first_holds = first.map_or(Ok(0), |_| lock.count("firstReaderHoldCount"))?;
    if holds > first_holds {
        let key = lock.at("readHolds")?;
        let all = lock.reader.thread_handles()?.into_iter().filter_map(|it| lock.reader.thread_object(it).ok()?);
        let is_reader = |thread: &Object| {
            local_value(thread.peek(lock.reader), key).is_some_and(|it| it.count("count").unwrap_or(0) > 0)
        };
        readers.extend(all.filter(is_reader));
    }
    let mut names = readers.iter().map(|reader| threads.reference(lock.reader, *reader)).collect::<Result<Vec<_>>>()?;
    // The last reader may be a virtual thread, which only its id leads to.
    let last = lock
        .nullable("cachedHoldCounter")?
        .filter(|it| it.count("count").unwrap_or(0) > 0)
        .map(|it| it.number("tid"))
        .transpose()?;
    names.extend(
        last.filter(|id| !names.iter().any(|it| it.id == Some(*id)))
            .map(|id| crate::report::ThreadName::new("", Some(id))),
    );
    let wait = owned(WaitKind::ReadLock, lock, first, threads)?;
    Ok(Wait {
        owner: wait.owner.clone().or(names.first().cloned()),
        readers: names,
        detail: Some(format!("{holds} read holds")),
        ..wait
    })
}

fn local_value<'a>(thread: Peek<'a>, key: Peek<'a>) -> Option<Peek<'a>> {
    let table = thread.maybe("threadLocals.table")?.object.elements(thread.reader).ok()?;
    let start = key.number("threadLocalHashCode").ok()? as u64;
    let entry =
        |step: u64| table.get(thread.reader, start.wrapping_add(step).checked_rem(table.length)?).ok()?.as_object();
    let mut entries = (0..MOST_COLLISIONS).map_while(entry).map(|entry| entry.peek(thread.reader));
    entries.find(|entry| entry.maybe("referent").is_some_and(|it| it.object == key.object))?.maybe("value")
}

impl ThreadClass {
    fn has_ended(&self, thread: Peek<'_>) -> Result<bool> {
        if thread.is("java.lang.VirtualThread") {
            let terminated = thread.object.class(thread.reader)?.static_value(thread.reader, "TERMINATED")?;
            return Ok(terminated.as_integer() == Some(thread.number("state")?));
        }
        Ok(self.state(thread.reader, thread.object)? == ThreadState::Terminated)
    }
}
