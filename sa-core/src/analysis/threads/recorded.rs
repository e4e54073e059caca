//! Threads that a file has recorded, listed as the options ask.

use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::Groups;
use super::waits;
use crate::base::pattern::Pattern;
use crate::report::{DumpTime, JavaThread, OtherThread, ThreadDump, ThreadOptions, VmInfo};
use crate::{Error, Result};

pub struct Recorded {
    pub vm: VmInfo,
    pub time: Option<DumpTime>,
    pub threads: Vec<JavaThread>,
    /// For each thread, the index of the one that it waits for. Not every file gives its threads ids.
    pub owners: Vec<Option<usize>>,
    pub other_threads: Vec<OtherThread>,
    /// The index of the thread whose `OutOfMemoryError` caused the file. It is listed first.
    pub out_of_memory: Option<usize>,
}

impl Recorded {
    pub fn list(self, options: &ThreadOptions) -> Result<ThreadDump> {
        let Self { vm, time, mut threads, owners, mut other_threads, out_of_memory } = self;
        threads.iter_mut().for_each(|thread| thread.idle = super::idle::is_idle(thread));
        let cycles = waits::cycles_of(&owners);
        let deadlock = |members: &Vec<usize>| waits::deadlock(members.iter().filter_map(|it| threads.get(*it)));
        let (deadlocks, locks) = (cycles.iter().map(deadlock).collect(), waits::contended_locks(&threads));
        let failed = out_of_memory.and_then(|index| threads.get(index)).map(JavaThread::reference);
        let troubled: FxHashSet<usize> = cycles.into_iter().flatten().chain(out_of_memory).collect();

        let pattern = options.name.as_deref().map(Pattern::new);
        let names: Vec<_> = threads.iter().filter(|_| pattern.is_some()).map(|thread| thread.name.clone()).collect();
        let is_filtered = pattern.is_some() || options.id.is_some();
        let is_java_id = threads.iter().any(|thread| thread.id == options.id);
        let (mut listed, mut groups, mut found) = (Vec::new(), Groups::default(), 0);
        for (index, thread) in threads.into_iter().enumerate() {
            let is_troubled = troubled.contains(&index);
            let id = if is_java_id { thread.id } else { thread.tid.map(i64::from) };
            let is_wanted = pattern.as_ref().is_none_or(|pattern| pattern.matches(&thread.name))
                && options.id.is_none_or(|wanted| id == Some(wanted))
                && (!thread.is_virtual || options.virtual_threads || is_troubled || is_filtered);
            found += usize::from(is_wanted);
            match is_wanted {
                true if options.group && !is_troubled => groups.add(&thread),
                true if Some(index) == out_of_memory => listed.insert(0, thread),
                true => listed.push(thread),
                false => {}
            }
        }
        match (found, &pattern, options.id) {
            (0, Some(pattern), _) => return Err(pattern.no_match("thread", names)),
            (0, _, Some(id)) => return Err(Error::NoMatch(format!("no thread has the id {id}"))),
            _ => other_threads.retain(|_| !is_filtered),
        }
        Ok(ThreadDump {
            vm,
            time,
            threads: listed,
            groups: groups.finish(),
            other_threads,
            deadlocks,
            locks,
            blocking_collection: Vec::new(),
            unexamined_virtual_threads: None,
            safepoint: None,
            crash: None,
            out_of_memory: failed,
        })
    }
}

/// Leaves, of a whole dump, what the options ask for.
pub fn narrow(dump: &mut ThreadDump, options: &ThreadOptions) -> Result<()> {
    let (threads, other_threads) = (std::mem::take(&mut dump.threads), std::mem::take(&mut dump.other_threads));
    let indexes: FxHashMap<_, _> = threads.iter().enumerate().map(|(index, thread)| (thread.id, index)).collect();
    let deadlocked: FxHashSet<_> = dump.deadlocks.iter().flat_map(|deadlock| &deadlock.ids).collect();
    // Only the cycles that were confirmed count.
    let owner = |thread: &JavaThread| {
        let wait = thread.waits_for.as_ref().filter(|_| thread.id.is_some_and(|id| deadlocked.contains(&id)))?;
        indexes.get(&wait.owner.as_ref()?.id).copied()
    };
    let owners = threads.iter().map(owner).collect();
    let whole = Recorded { vm: dump.vm.clone(), time: None, threads, owners, other_threads, out_of_memory: None };
    let listed = whole.list(&ThreadOptions { virtual_threads: true, ..options.clone() })?;
    (dump.threads, dump.groups, dump.other_threads) = (listed.threads, listed.groups, listed.other_threads);
    Ok(())
}
