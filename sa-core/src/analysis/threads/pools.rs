//! The pools that threads work for or wait for, with no walk of the heap.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::library::executors::{self, Figures};
use crate::analysis::library::peek::Peek;
use crate::analysis::library::thread::ThreadClass;
use crate::analysis::library::{connection_pools, queues};
use crate::model::{Object, ObjectReader, last_result};
use crate::report::{
    JavaThread, Occupation, Pool, PoolKind, Pools, QueuedTasks, SubjectKind, ThreadDump, ThreadName, WaitKind,
};
use crate::{Addr, Result};

/// So many threads are followed to their pools between two collections.
const BATCH: usize = 128;
const MOST_TASK_KINDS: usize = 5;

/// A pool that was met in one batch, and where it then was.
struct Met {
    address: Addr,
    /// What tells it from others after it has moved.
    identity: Option<i64>,
    pool: Pool,
}

pub fn read(reader: &dyn ObjectReader, dump: &ThreadDump) -> Result<Pools> {
    let mut met = Vec::<Met>::new();
    let wanted = dump
        .threads
        .iter()
        .filter_map(|thread| thread.waits_for.as_ref().filter(|wait| wait.kind == WaitKind::Pool)?.lock.object);
    let wanted: FxHashSet<_> = wanted.collect();
    for (index, handles) in reader.thread_handles()?.chunks(BATCH).enumerate() {
        let others = wanted.iter().copied().filter(|_| index == 0);
        let batch =
            last_result(|| meet(reader, handles, others.clone()), |read| reader.until_nothing_moved(false, read))?;
        for new in batch {
            let is_same = |known: &&mut Met| {
                known.pool.class == new.pool.class
                    && (known.address == new.address
                        || known.identity.is_some() && known.identity == new.identity
                        || known.pool.kind == PoolKind::Connections && known.pool.name == new.pool.name)
            };
            match met.iter_mut().find(is_same) {
                Some(known) => known.pool.threads.extend(new.pool.threads),
                None => met.push(new),
            }
        }
    }
    let by_id: FxHashMap<_, _> = dump.threads.iter().map(|thread| (thread.id, thread)).collect();
    let mut pools: Vec<_> = met.into_iter().map(|it| completed(it.pool, dump, &by_id)).collect();
    pools.sort_by_cached_key(|it| {
        (!it.is_saturated(), Reverse(it.active), it.kind == PoolKind::Scheduled, it.name.clone())
    });
    Ok(Pools { pools })
}

/// A warning for each pool whose figures are unknown.
pub fn unread(pools: &Pools) -> impl Iterator<Item = String> {
    pools.pools.iter().filter_map(|it| Some(format!("pool {}: {}", it.name, it.unread.as_ref()?)))
}

fn meet(reader: &dyn ObjectReader, handles: &[Addr], wanted: impl Iterator<Item = Addr>) -> Result<Vec<Met>> {
    let (class, mut met) = (ThreadClass::find(reader)?, BTreeMap::<Addr, Met>::new());
    // An address in the dump may be out of date.
    let mut lenders: Vec<_> =
        wanted.map(|addr| Object(addr).peek(reader)).filter(|it| connection_pools::is_pool(*it)).collect();
    for handle in handles {
        let Some(thread) =
            reader.row("thread", handle, || reader.thread_object(*handle))?.flatten().map(|it| it.peek(reader))
        else {
            continue;
        };
        let Some((pool, kind)) = executors::of_thread(thread) else {
            lenders
                .extend(thread.is("java.util.TimerThread").then(|| executors::kept_by(thread)).into_iter().flatten());
            continue;
        };
        if let Entry::Vacant(new) = met.entry(pool.object.0) {
            lenders.extend((kind == PoolKind::Scheduled).then(|| executors::kept_by(pool)).into_iter().flatten());
            new.insert(describe(pool, kind, &class)?);
        }
        let name = reader.row("thread", handle, || class.reference(reader, thread.object))?;
        met.entry(pool.object.0).and_modify(|it| it.pool.threads.extend(name));
    }
    for pool in lenders {
        if let Entry::Vacant(new) = met.entry(pool.object.0) {
            new.insert(describe(pool, PoolKind::Connections, &class)?);
        }
    }
    Ok(met.into_values().collect())
}

fn describe(it: Peek<'_>, kind: PoolKind, threads: &ThreadClass) -> Result<Met> {
    let name =
        if kind == PoolKind::Connections { connection_pools::name(it) } else { it.maybe("_name").and_then(Peek::text) };
    let mut pool = Pool {
        name: name.unwrap_or_default(),
        class: it.class_name()?,
        kind,
        size: None,
        active: None,
        maximum: None,
        queued: None,
        queued_tasks: Vec::new(),
        threads: Vec::new(),
        waiters: Vec::new(),
        doing: Vec::new(),
        unread: None,
        queued_futures: Vec::new(),
    };
    match last_result(|| executors::figures(it, kind), |read| it.reader.read_twice_if_torn(read)) {
        Err(error) if error.is_fatal() => return Err(error),
        Err(error) => pool.unread = Some(error.to_string()),
        Ok(Figures { size, active, maximum, queue }) => {
            (pool.size, pool.active, pool.maximum, pool.queued) = (size, active, Some(maximum), Some(queue.length));
            pool.queued_futures = queue.first.iter().map(|task| task.maybe("dep").unwrap_or(*task).object.0).collect();
            pool.queued_tasks = commonest(queue.first);
        }
    }
    let identity =
        executors::threads(it).into_iter().filter_map(|thread| threads.id(it.reader, thread.object).ok()).min();
    Ok(Met { address: it.object.0, identity, pool })
}

fn commonest(tasks: Vec<Peek<'_>>) -> Vec<QueuedTasks> {
    let mut by_class = BTreeMap::<_, (Peek<'_>, u64)>::new();
    for task in tasks.into_iter().map(queues::unwrapped) {
        task.object.class(task.reader).into_iter().for_each(|class| by_class.entry(class).or_insert((task, 0)).1 += 1);
    }
    let mut kinds: Vec<_> = by_class
        .into_values()
        .filter_map(|(task, count)| Some(QueuedTasks { class: task.code_name().ok()?, count }))
        .collect();
    kinds.sort_by_key(|it| (Reverse(it.count), it.class.clone()));
    kinds.truncate(MOST_TASK_KINDS);
    kinds
}

/// Adds what the threads tell.
fn completed(mut pool: Pool, dump: &ThreadDump, by_id: &FxHashMap<Option<i64>, &JavaThread>) -> Pool {
    if pool.name.is_empty() {
        pool.name = common_name(&pool.threads).unwrap_or_else(|| pool.class.to_string());
    }
    let is_borrower = |thread: &&JavaThread| {
        thread.waits_on.iter().any(|it| it.kind == SubjectKind::Connection && it.text == pool.name)
    };
    let busy: Vec<_> = match pool.kind {
        PoolKind::Connections => dump.threads.iter().filter(is_borrower).collect(),
        _ => {
            pool.threads.iter().filter_map(|name| by_id.get(&name.id).copied()).filter(|thread| !thread.idle).collect()
        }
    };
    if pool.unread.is_none() {
        (pool.size, pool.active) =
            (pool.size.or(Some(pool.threads.len() as u64)), pool.active.or(Some(busy.len() as u64)));
    }
    let queued: FxHashSet<_> = pool.queued_futures.iter().collect();
    let waits = |thread: &&JavaThread| {
        thread.waits_for.as_ref().is_some_and(|wait| match wait.kind {
            WaitKind::Pool => wait.detail.as_ref() == Some(&pool.name),
            kind => kind == WaitKind::Future && wait.lock.object.is_some_and(|future| queued.contains(&future)),
        })
    };
    pool.waiters = dump.threads.iter().filter(waits).map(JavaThread::reference).collect();
    let mut doing = BTreeMap::<_, Vec<_>>::new();
    busy.into_iter().for_each(|thread| doing.entry(occupation(thread)).or_default().push(thread.reference()));
    pool.doing = doing.into_iter().map(|(what, threads)| Occupation { what, threads }).collect();
    pool.doing.sort_by_key(|it| Reverse(it.threads.len()));
    pool
}

/// `http-exec` for `http-exec-1` and `http-exec-2`.
fn common_name(threads: &[ThreadName]) -> Option<String> {
    let mut stems = threads
        .iter()
        .map(|it| it.name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches(['-', '_', ' ', '#']));
    let first = stems.next()?;
    let shared = stems.map(|stem| stem.chars().zip(first.chars()).take_while(|(a, b)| a == b).count()).min();
    Some(first.chars().take(shared.unwrap_or(usize::MAX)).collect::<String>()).filter(|name| !name.is_empty())
}

/// Where a thread is, and what it waits for or on. Requests differ too much to group by.
pub fn occupation(thread: &JavaThread) -> String {
    let place = thread.own_frame().map_or_else(
        || if thread.carrying.is_some() { "a virtual thread" } else { "code that was running" }.to_owned(),
        |it| it.place(),
    );
    let wait = thread.waits_for.as_ref().map(|wait| match (wait.kind, &wait.detail) {
        (WaitKind::Pool, Some(pool)) => format!("waiting for a connection of {pool}"),
        _ => format!("waiting for a {}", wait.lock.class),
    });
    let subjects =
        thread.waits_on.iter().filter(|it| ![SubjectKind::Request, SubjectKind::Connection].contains(&it.kind));
    [place]
        .into_iter()
        .chain(wait)
        .chain(subjects.map(|it| format!("{} {}", it.kind, it.text)))
        .collect::<Vec<_>>()
        .join(", ")
}
