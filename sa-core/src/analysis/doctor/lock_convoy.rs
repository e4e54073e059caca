//! Many threads wait for one lock, and still did a moment later.

use super::{Evidence, MOST_OF_A_KIND, has_stood_still, whereabouts};
use crate::report::{ContendedLock, Finding, FindingKind, ThreadDump, ThreadName, WaitKind};

const SHORTEST_CONVOY: usize = 8;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some((earlier, dump)) = evidence.both_looks() else { return Vec::new() };
    let has_lasted = |lock: &&ContendedLock| convoys(earlier).any(|it| it.wanted.lock.class == lock.wanted.lock.class);
    // A semaphore is meant to make threads queue, so there they must also get no further.
    let is_stuck = |lock: &&ContendedLock| {
        let waiters = dump.threads.iter().filter(|thread| lock.waiters.contains(&thread.reference()));
        lock.wanted.kind != WaitKind::Semaphore
            || waiters.filter(|it| has_stood_still(earlier, it)).count() >= SHORTEST_CONVOY
    };
    convoys(dump).filter(has_lasted).filter(is_stuck).take(MOST_OF_A_KIND).map(|lock| describe(dump, lock)).collect()
}

/// Threads that queue behind a deadlock, or an owner that has ended, are its symptom, and no finding of their own.
pub fn convoys(dump: &ThreadDump) -> impl Iterator<Item = &ContendedLock> {
    let is_deadlocked =
        |owner: &ThreadName| dump.deadlocks.iter().any(|it| owner.id.is_some_and(|id| it.ids.contains(&id)));
    let long = dump.locks.iter().filter(|lock| lock.waiters.len() >= SHORTEST_CONVOY);
    let long = long.filter(|lock| lock.wanted.kind.is_lock() && !lock.wanted.owner_ended);
    long.filter(move |lock| !lock.wanted.owner.as_ref().is_some_and(is_deadlocked))
}

fn describe(dump: &ThreadDump, lock: &ContendedLock) -> Finding {
    let holder = lock.wanted.owner.iter().map(|owner| format!("held by {}", whereabouts(dump, owner)));
    let waiters =
        lock.waiters.iter().take(MOST_OF_A_KIND).map(|waiter| format!("wanted by {}", whereabouts(dump, waiter)));
    let summary = format!("{} threads queue for one {}", lock.waiters.len(), lock.wanted.lock.class);
    Finding::new(FindingKind::LockConvoy, summary, holder.chain(waiters).collect(), "threads --locks")
}
