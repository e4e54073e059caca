//! Puts a thread dump together.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::critical;
use super::describe::Described;
use super::gather::Gatherer;
use super::list::java_threads;
use super::unmounted::Tracked;
use super::{crash, other_threads, owners, safepoint, unmounted, waiting};
use crate::analysis::library::virtual_threads::Registry;
use crate::analysis::threads::groups::Groups;
use crate::analysis::threads::pools;
use crate::analysis::threads::waits;
use crate::base::pattern::Pattern;
use crate::process::Tid;
use crate::report::WaitKind;
use crate::report::{
    Deadlock, DumpTime, JavaThread, Safepoint, SafepointState, ThreadCounts, ThreadDump, ThreadOptions, ThreadState,
};
use crate::sources::hotspot::stack::native_frames;
use crate::sources::hotspot::{Probe, clock, info};
use crate::{Addr, Error, Result};

pub fn counts(probe: &Probe<'_>) -> Result<ThreadCounts> {
    probe.between_collections(|| {
        let mut counts = ThreadCounts::default();
        for header in waiting::headers(probe, &java_threads(probe)?)?.into_iter().flatten() {
            // A thread that cannot be read is starting or ending.
            let state =
                header.object(probe).ok().flatten().and_then(|it| probe.thread_class().ok()?.state(probe, it).ok());
            counts.total += 1;
            match state {
                Some(ThreadState::Runnable) => counts.runnable += 1,
                Some(ThreadState::Blocked) => counts.blocked += 1,
                Some(ThreadState::Waiting) => counts.waiting += 1,
                Some(ThreadState::TimedWaiting) => counts.timed_waiting += 1,
                _ => {}
            }
        }
        Ok(counts)
    })
}

/// Which threads were asked for.
struct Choice {
    name: Option<Pattern>,
    id: Option<i64>,
}

impl Choice {
    fn is_all(&self) -> bool {
        self.name.is_none() && self.id.is_none()
    }

    fn takes(&self, name: &str, id: Option<i64>, tid: Option<Tid>) -> bool {
        self.name.as_ref().is_none_or(|pattern| pattern.matches(name))
            && (self.id.is_none() || self.id == id || self.id == tid.map(i64::from))
    }

    fn takes_thread(&self, thread: &JavaThread) -> bool {
        self.takes(&thread.name, thread.id, thread.tid)
    }
}

/// One reading of the Java threads, with each wait's owner found.
#[derive(Default)]
struct RollCall {
    threads: Vec<Described>,
    /// Virtual threads that have no part in any wait are only counted, so that a million fit in memory.
    groups: Groups,
    unexamined: u64,
}

impl RollCall {
    fn take(probe: &Probe<'_>, options: &ThreadOptions, choice: &Choice, addrs: &[Addr]) -> Result<Self> {
        let is_wanted = |thread: &JavaThread| choice.takes_thread(thread);
        let gatherer = Gatherer { options, is_wanted: &is_wanted, is_collection_stuck: false.into() };
        let mut threads = gatherer.read(probe, addrs)?;
        let mounted: Vec<_> = threads.iter_mut().filter_map(|carrier| carrier.mounted.take()).map(|it| *it).collect();
        let mut unmounted = Self::default();
        if options.virtual_threads {
            let add = |roll: &mut Self, described: Described| {
                let thread = &described.thread;
                let has_part = thread.waits_for.is_some() || owners::held(thread).next().is_some();
                match (has_part, is_wanted(thread)) {
                    (false, false) => {}
                    (false, true) if options.group && !options.native => roll.groups.add(thread),
                    _ => roll.threads.push(described),
                }
            };
            let ids = mounted.iter().filter_map(|it| it.thread.id).collect();
            let found = unmounted::virtual_threads(probe, options, &ids, add);
            unmounted = softly(probe, "virtual threads without a carrier", found)?;
        }
        let has_virtual_threads = probe.layout::<types_db::layout::threads::JavaThread>()?.virtual_thread.is_some();
        let has_to_track = options.waits && !options.virtual_threads && has_virtual_threads;
        unmounted.threads.extend(mounted);
        if has_to_track {
            let platform = threads.len();
            threads.append(&mut unmounted.threads);
            let tracked =
                Registry::find(probe).and_then(|registry| Tracked::read(probe, &registry, &threads, false)).map(Some);
            unmounted.threads = threads.split_off(platform);
            if let Some(tracked) = softly(probe, "virtual threads without a carrier", tracked)? {
                unmounted.threads.extend(tracked.threads);
                unmounted.unexamined = tracked.unexamined;
            }
        }
        unmounted.threads.sort_by_cached_key(|described| described.thread.id);
        threads.append(&mut unmounted.threads);
        owners::resolve(probe, &mut threads)?;
        Ok(Self { threads, ..unmounted })
    }

    fn deadlocks(&self) -> Vec<Deadlock> {
        let members = |cycle: Vec<usize>| {
            waits::deadlock(cycle.iter().filter_map(|index| self.threads.get(*index)).map(|it| &it.thread))
        };
        waits::cycles(self.threads.iter().map(|it| &it.thread)).into_iter().map(members).collect()
    }

    /// Threads were read one after another, so a cycle counts only if its locks differ and it is there a second time.
    fn confirmed_deadlocks(&self, probe: &Probe<'_>, options: &ThreadOptions) -> Result<Vec<Deadlock>> {
        let mut deadlocks = self.deadlocks();
        deadlocks.retain(waits::has_distinct_locks);
        if deadlocks.is_empty() || probe.is_still() {
            return Ok(deadlocks);
        }
        let ids: FxHashSet<_> = deadlocks.iter().flat_map(|deadlock| &deadlock.ids).collect();
        let members = || self.threads.iter().filter(|it| it.thread.id.is_some_and(|id| ids.contains(&id)));
        let addrs: Vec<_> = members().filter_map(|member| Some(member.header.as_ref()?.addr)).collect();
        let has_unmounted = members().any(|member| member.header.is_none());
        let (virtual_threads, waits) = (has_unmounted && options.virtual_threads, has_unmounted);
        let again =
            ThreadOptions { virtual_threads, waits, group: true, never_stop: options.never_stop, ..Default::default() };
        let mut second = Vec::new();
        // Of the other threads this reading knows too little for its warnings to count.
        probe.tentatively(|| {
            second = Self::take(probe, &again, &Choice { name: None, id: None }, &addrs)?.deadlocks();
            Ok(None::<()>)
        })?;
        let edges = |it: &Deadlock| it.ids.iter().zip(&it.waits).map(|(id, wait)| (*id, wait.monitor)).collect();
        let again: FxHashSet<BTreeMap<_, _>> =
            second.iter().filter(|it| waits::has_distinct_locks(it)).map(edges).collect();
        deadlocks.retain(|deadlock| again.contains(&edges(deadlock)));
        Ok(deadlocks)
    }
}

/// The dump stands without an extra that cannot be had.
fn softly<T: Default>(probe: &Probe<'_>, what: &'static str, result: Result<T>) -> Result<T> {
    match result {
        Err(error) if !error.is_fatal() => {
            probe.warn(what, format_args!("{what}: {error}"));
            Ok(T::default())
        }
        result => result,
    }
}

/// What needs no Java thread, and so is read beside them.
#[derive(Default)]
struct Surroundings {
    time: Option<DumpTime>,
    tids: Vec<Tid>,
    safepoint: Option<Safepoint>,
    failed_thread: Option<Tid>,
    is_collection_waiting: bool,
    allocated: BTreeMap<Addr, u64>,
}

impl Surroundings {
    fn read(probe: &Probe<'_>) -> Self {
        Self {
            time: clock::time_of_state(probe).and_then(DumpTime::new),
            tids: probe.target().tids().unwrap_or_default(),
            safepoint: safepoint::read(probe).ok().flatten(),
            is_collection_waiting: critical::is_collection_waiting(probe),
            failed_thread: crash::failed_thread(probe),
            allocated: super::allocation::of_all_threads(probe)
                .into_iter()
                .flatten()
                .map(|it| (it.thread, it.bytes))
                .collect(),
        }
    }
}

pub fn dump(probe: &Probe<'_>, options: &ThreadOptions) -> Result<ThreadDump> {
    let choice = Choice { name: options.name.as_deref().map(Pattern::new), id: options.id };
    let take_roll = || java_threads(probe).and_then(|addrs| RollCall::take(probe, options, &choice, &addrs));
    let (roll, mut around) = probe.with_helpers(1, Surroundings::read, take_roll);
    let (roll, around) = (roll?, around.pop().unwrap_or_else(|| Surroundings::read(probe)));
    let deadlocks = roll.confirmed_deadlocks(probe, options)?;
    let mut threads: Vec<_> = roll.threads.into_iter().map(|described| described.thread).collect();
    if !options.group {
        threads
            .iter_mut()
            .for_each(|it| it.allocated = it.address.and_then(|addr| around.allocated.get(&addr).copied()));
    }

    let java_tids: FxHashSet<_> = threads.iter().filter_map(|thread| thread.tid).collect();
    let other_tids: Vec<_> = around.tids.into_iter().filter(|tid| !java_tids.contains(tid)).collect();
    let with_frames = |name: &str, tid| options.native && !options.never_stop && choice.takes(name, None, Some(tid));
    let mut dump = ThreadDump {
        vm: info::vm(probe)?,
        time: around.time,
        locks: waits::contended_locks(&threads),
        blocking_collection: match around.is_collection_waiting {
            true => softly(probe, "critical regions", critical::inside(probe, &threads))?,
            false => Vec::new(),
        },
        unexamined_virtual_threads: Some(roll.unexamined).filter(|count| *count > 0),
        other_threads: other_threads::read(probe, &other_tids, with_frames)?,
        threads,
        groups: Vec::new(),
        deadlocks,
        safepoint: around.safepoint,
        crash: None,
        out_of_memory: None,
    };
    if options.synchronizers {
        add_synchronizers(probe, &mut dump.threads)?;
    }
    if options.waits {
        let named = name_executors(probe, &mut dump);
        softly(probe, "the pools of futures", named)?;
    }
    explain_hang(probe, &mut dump);
    if let Some(tid) = around.failed_thread {
        explain_crash(probe, tid, options, &mut dump)?;
    }
    select(&mut dump, &choice, options)?;
    if options.native {
        let java = dump.threads.iter_mut().flat_map(|thread| [&mut thread.frames, &mut thread.carried_frames]);
        native_frames::name_all(probe, java.chain(dump.other_threads.iter_mut().map(|it| &mut it.frames)).collect())?;
    }
    if options.group {
        let mut groups = roll.groups;
        dump.threads.iter().for_each(|thread| groups.add(thread));
        dump.groups = groups.finish();
        let deadlocked: FxHashSet<_> = dump.deadlocks.iter().flat_map(|deadlock| &deadlock.ids).collect();
        dump.threads.retain(|thread| thread.id.is_some_and(|id| deadlocked.contains(&id)));
    }
    let is_empty = dump.threads.is_empty() && dump.groups.is_empty() && dump.other_threads.is_empty();
    match &options.id {
        Some(id) if is_empty => Err(Error::NoMatch(format!("no thread has the id {id}; it may have ended"))),
        _ => Ok(dump),
    }
}

fn add_synchronizers(probe: &Probe<'_>, threads: &mut [JavaThread]) -> Result<()> {
    let owned = softly(probe, "locks that nobody waits for", unmounted::owned_synchronizers(probe))?;
    let mut by_owner = FxHashMap::<_, Vec<_>>::default();
    owned.into_iter().for_each(|(id, lock)| by_owner.entry(id).or_default().push(lock));
    for thread in threads {
        if let Some(locks) = thread.id.and_then(|id| by_owner.remove(&id)) {
            thread.synchronizers = locks;
        }
    }
    Ok(())
}

/// Finds the queue of each future that is waited for and that no thread runs.
fn name_executors(probe: &Probe<'_>, dump: &mut ThreadDump) -> Result<()> {
    if !dump.locks.iter().any(|lock| lock.wanted.kind == WaitKind::Future && lock.wanted.owner.is_none()) {
        return Ok(());
    }
    let pools = pools::read(probe, dump)?.pools;
    let names: FxHashMap<_, _> =
        pools.iter().flat_map(|pool| pool.queued_futures.iter().map(|it| (*it, &pool.name))).collect();
    let of_threads = dump.threads.iter_mut().filter_map(|thread| thread.waits_for.as_deref_mut());
    for wait in of_threads.chain(dump.locks.iter_mut().map(|lock| &mut lock.wanted)) {
        wait.executor = wait.lock.object.and_then(|future| names.get(&future)).map(|name| name.to_string());
    }
    Ok(())
}

fn explain_hang(probe: &Probe<'_>, dump: &mut ThreadDump) {
    let mut suspects: FxHashSet<_> = dump.locks.iter().filter_map(|lock| lock.wanted.owner.as_ref()?.id).collect();
    if let Some(safepoint) = dump.safepoint.as_mut().filter(|it| it.state == SafepointState::Synchronizing) {
        safepoint.waiting_for = safepoint::late_threads(probe, &dump.threads);
        suspects.extend(safepoint.waiting_for.iter().filter_map(|thread| thread.id));
    }
    for thread in dump.threads.iter_mut().filter(|thread| thread.id.is_some_and(|id| suspects.contains(&id))) {
        thread.uninterruptible = thread.tid.and_then(|tid| probe.target().task(tid)?.state) == Some('D');
    }
}

fn explain_crash(probe: &Probe<'_>, tid: Tid, options: &ThreadOptions, dump: &mut ThreadDump) -> Result<()> {
    let java = dump.threads.iter().find(|thread| thread.tid == Some(tid));
    let other = || dump.other_threads.iter().find(|thread| thread.tid == tid)?.name.clone();
    let crash = crash::read(probe, tid, java.and_then(|thread| thread.address), options).map(Some);
    let mut crash = softly(probe, "the crash", crash)?.unwrap_or_default();
    (crash.tid, crash.thread) = (tid, java.map(|thread| thread.name.clone()).or_else(other));
    dump.crash = Some(crash);
    Ok(())
}

/// Leaves the threads that were asked for. A mounted virtual thread that is not gives its frames to its carrier.
fn select(dump: &mut ThreadDump, choice: &Choice, options: &ThreadOptions) -> Result<()> {
    let deadlocked: FxHashSet<_> = dump.deadlocks.iter().flat_map(|deadlock| &deadlock.ids).collect();
    let owners: FxHashSet<_> = dump.locks.iter().filter_map(|lock| lock.wanted.owner.as_ref()?.id).collect();
    let is_listed = |thread: &JavaThread| {
        let has_part =
            options.waits && (thread.waits_for.is_some() || thread.id.is_some_and(|id| owners.contains(&id)));
        let is_special = has_part || !choice.is_all() || thread.id.is_some_and(|id| deadlocked.contains(&id));
        choice.takes_thread(thread) && (!thread.is_virtual || options.virtual_threads || is_special)
    };
    let others = || dump.other_threads.iter().filter_map(|thread| thread.name.as_ref());
    if let Some(pattern) = choice.name.as_ref().filter(|_| !options.group && choice.id.is_none())
        && !dump.threads.iter().any(is_listed)
        && !others().any(|name| pattern.matches(name))
    {
        return Err(pattern.no_match("thread", dump.threads.iter().map(|thread| &thread.name).chain(others())));
    }
    let unlisted = dump.threads.extract_if(.., |thread| !is_listed(thread));
    let mut carried: FxHashMap<_, _> = unlisted.filter_map(|it| Some((it.carrier?.id, it.frames))).collect();
    for thread in &mut dump.threads {
        thread.carried_frames = carried.remove(&thread.id).unwrap_or_default();
    }
    // A Java id goes before a kernel's id of the same number.
    if choice.id.is_some() && dump.threads.iter().any(|thread| thread.id == choice.id) {
        dump.threads.retain(|thread| thread.id == choice.id);
        dump.other_threads.clear();
    }
    dump.other_threads
        .retain(|thread| choice.takes(thread.name.as_deref().unwrap_or_default(), None, Some(thread.tid)));
    Ok(())
}
