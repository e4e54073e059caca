//! The graph of who waits for whom. A thread waits for one thing at most, so its cycles are disjoint.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::report::{ContendedLock, Deadlock, JavaThread, LockedObject, ThreadName, ThreadState, Wait};

/// The cycles among `threads`, each as indexes and starting at its lowest.
pub fn cycles<'a>(threads: impl Iterator<Item = &'a JavaThread> + Clone) -> Vec<Vec<usize>> {
    let waiting = threads.clone().enumerate().filter(|(_, thread)| thread.waits_for.is_some());
    let by_id: FxHashMap<i64, usize> = waiting.filter_map(|(index, thread)| Some((thread.id?, index))).collect();
    let owner = |thread: &JavaThread| by_id.get(&lasting_wait(thread)?.owner.as_ref()?.id?).copied();
    cycles_of(&threads.map(owner).collect::<Vec<_>>())
}

/// A wait for a thread or a future that has a time limit ends by itself. One for a lock counts all the same, as in jstack.
fn lasting_wait(thread: &JavaThread) -> Option<&Wait> {
    thread.waits_for.as_deref().filter(|wait| wait.kind.is_lock() || thread.state != ThreadState::TimedWaiting)
}

/// A read lock is free only when all its readers have left. As its owner stands one that waits, through others or not,
/// for that very lock, if any does.
pub fn choose_readers<'a>(threads: impl Iterator<Item = &'a mut JavaThread>) {
    let mut threads: Vec<_> = threads.filter(|thread| thread.waits_for.is_some()).collect();
    let waits: FxHashMap<_, _> = threads.iter().filter_map(|thread| Some((thread.id, lasting_wait(thread)?))).collect();
    let leads_back = |reader: &ThreadName, lock: &LockedObject| {
        let (mut pending, mut seen) = (vec![reader.id], FxHashSet::default());
        while let Some(id) = pending.pop() {
            match waits.get(&id).filter(|_| seen.insert(id)) {
                Some(wait) if wait.lock == *lock => return true,
                wait => {
                    pending.extend(wait.into_iter().flat_map(|it| it.readers.iter().chain(&it.owner)).map(|it| it.id))
                }
            }
        }
        false
    };
    let mut chosen = FxHashMap::default();
    for wait in waits.values().filter(|wait| wait.readers.len() > 1) {
        chosen
            .entry(wait.lock.clone())
            .or_insert_with(|| wait.readers.iter().find(|it| leads_back(it, &wait.lock)).cloned());
    }
    for wait in threads.iter_mut().filter_map(|thread| thread.waits_for.as_mut()) {
        if let Some(Some(reader)) = chosen.get(&wait.lock) {
            (wait.owner, wait.owner_ended) = (Some(reader.clone()), false);
        }
    }
}

/// As [`cycles`], given the index that each thread waits for.
pub fn cycles_of(next: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut is_seen = vec![false; next.len()];
    let mut cycles = Vec::new();
    for start in 0..next.len() {
        let (mut path, mut at) = (Vec::new(), Some(start));
        while let Some(node) = at.filter(|node| is_seen.get_mut(*node).is_some_and(|it| !std::mem::replace(it, true))) {
            path.push(node);
            at = next.get(node).copied().flatten();
        }
        if let Some(entry) = path.iter().position(|node| Some(*node) == at) {
            let mut cycle = path.split_off(entry);
            let lowest = cycle.iter().enumerate().min_by_key(|(_, node)| **node).map_or(0, |(place, _)| place);
            cycle.rotate_left(lowest);
            cycles.push(cycle);
        }
    }
    cycles.sort();
    cycles
}

pub fn deadlock<'a>(members: impl Iterator<Item = &'a JavaThread> + Clone) -> Deadlock {
    Deadlock {
        threads: members.clone().map(|thread| thread.reference().name).collect(),
        ids: members.clone().filter_map(|thread| thread.id).collect(),
        waits: members.filter_map(|thread| thread.waits_for.as_deref().cloned()).collect(),
    }
}

/// False for threads that were read at different moments while they passed one lock between them. Its object may have
/// moved meanwhile, and its monitor may have been replaced.
pub fn has_distinct_locks(deadlock: &Deadlock) -> bool {
    let (mut objects, mut monitors) = (FxHashSet::default(), FxHashSet::default());
    deadlock.waits.iter().all(|wait| objects.insert(&wait.lock) && wait.monitor.is_none_or(|it| monitors.insert(it)))
}

/// The most wanted first.
pub fn contended_locks(threads: &[JavaThread]) -> Vec<ContendedLock> {
    let (mut locks, mut places) = (Vec::new(), FxHashMap::default());
    for (thread, wait) in threads.iter().filter_map(|thread| Some((thread, thread.waits_for.as_deref()?))) {
        // A monitor stays where it is when its object moves.
        let key = (wait.kind, wait.monitor.or(wait.lock.object), wait.owner.as_ref().map(|owner| owner.id));
        let place = *places.entry(key).or_insert_with(|| {
            locks.push(ContendedLock { wanted: wait.clone(), waiters: Vec::new() });
            locks.len() - 1
        });
        locks.get_mut(place).into_iter().for_each(|lock| lock.waiters.push(thread.reference()));
    }
    locks.sort_by_key(|lock| std::cmp::Reverse(lock.waiters.len()));
    locks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Addr;
    use crate::report::WaitKind;

    #[test]
    fn one_lock_is_no_deadlock_even_if_it_has_moved() {
        let is_possible = |objects_and_monitors: [(u64, u64); 2]| {
            let waits = objects_and_monitors.map(|(object, monitor)| Wait {
                monitor: Addr(monitor).non_null(),
                ..Wait::new(
                    WaitKind::Monitor,
                    LockedObject { object: Some(Addr(object)), class: "Lock".into(), mirror_of: None },
                    None,
                )
            });
            has_distinct_locks(&Deadlock { threads: Vec::new(), ids: Vec::new(), waits: waits.into() })
        };
        assert!(is_possible([(8, 1), (16, 2)]) && is_possible([(8, 0), (16, 0)]));
        assert!(!is_possible([(8, 1), (16, 1)]) && !is_possible([(8, 1), (8, 2)]));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_cycles_hold_exactly_the_nodes_that_reach_themselves(
            next in prop::collection::vec(prop::option::weighted(0.8, 0..12usize), 12),
        ) {
            let returns = |start: &usize| std::iter::successors(next[*start], |at| next[*at]).take(12).any(|at| at == *start);
            let cycles = cycles_of(&next);
            let mut members = cycles.concat();
            members.sort_unstable();
            prop_assert_eq!(members, (0..12).filter(returns).collect::<Vec<_>>());
            for cycle in cycles {
                prop_assert!(cycle.iter().enumerate().all(|(at, node)| next[*node] == Some(cycle[(at + 1) % cycle.len()])));
            }
        }
    }
}
