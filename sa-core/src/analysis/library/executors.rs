//! Pools of threads: the JDK's, Tomcat's, Jetty's and Netty's. Each is reached from one of its threads.

use super::connection_pools;
use super::peek::Peek;
use super::queues::{Queue, SAMPLED_TASKS};
use crate::Result;
use crate::report::PoolKind;

/// By the ends of their classes' names. Tomcat has a copy of the JDK's executor.
const KINDS: [(&str, PoolKind); 6] = [
    ("java.util.concurrent.ScheduledThreadPoolExecutor", PoolKind::Scheduled),
    ("java.util.concurrent.ThreadPoolExecutor", PoolKind::Executor),
    ("tomcat.util.threads.ThreadPoolExecutor", PoolKind::Executor),
    ("jetty.util.thread.QueuedThreadPool", PoolKind::Executor),
    ("java.util.concurrent.ForkJoinPool", PoolKind::ForkJoin),
    ("netty.util.concurrent.SingleThreadEventExecutor", PoolKind::EventLoops),
];
/// The fields by which a thread's task, or a timer's, leads to its pool.
const TO_A_POOL: [&str; 10] = [
    "this$0",
    "arg$1",
    "wrappedRunnable",
    "runnable",
    "val$command",
    "val$runnable",
    "callable",
    "task",
    "pool",
    "referent",
];
const DEEPEST_WRAPPING: usize = 4;
/// A pool of connections keeps house in one of the first tasks of its timer.
const SEARCHED_TIMER_TASKS: usize = 64;
const MOST_WORKERS: usize = 100_000;

pub struct Figures<'a> {
    /// `None` where only its threads tell.
    pub size: Option<u64>,
    pub active: Option<u64>,
    pub maximum: u64,
    pub queue: Queue<'a>,
}

fn kind(it: Peek<'_>) -> Option<PoolKind> {
    let lineage = it.reader.lineage(it.object.class(it.reader).ok()?).ok()?;
    let mut names = lineage.into_iter().filter_map(|class| class.name(it.reader).ok());
    names.find_map(|name| KINDS.iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, kind)| *kind))
}

/// The pool that a thread works for.
pub fn of_thread(thread: Peek<'_>) -> Option<(Peek<'_>, PoolKind)> {
    if thread.is("java.util.concurrent.ForkJoinWorkerThread") {
        let kind = if thread.is("jdk.internal.misc.CarrierThread") { PoolKind::Carriers } else { PoolKind::ForkJoin };
        return Some((thread.maybe("pool")?, kind));
    }
    let task = thread.maybe("holder.task").or_else(|| thread.maybe("target"))?;
    // The application's own task may refer to any pool, and is no worker of it.
    let is_worker = |name: &str| {
        ["java.util.concurrent.", "tomcat.util.", "jetty.util.", "netty.util."].iter().any(|it| name.contains(it))
    };
    let pool =
        task.class_name()
            .ok()
            .filter(|name| is_worker(name))
            .and(task.search(&TO_A_POOL, DEEPEST_WRAPPING, |it| kind(it).is_some()))?;
    let kind = kind(pool)?;
    let group =
        pool.maybe("parent").filter(|it| kind == PoolKind::EventLoops && it.is_like("MultithreadEventExecutorGroup"));
    Some((group.unwrap_or(pool), kind))
}

/// The pools of connections that a timer's thread, or a scheduled executor, keeps house for.
pub fn kept_by(keeper: Peek<'_>) -> Vec<Peek<'_>> {
    let tasks = keeper.maybe(if keeper.is("java.util.TimerThread") { "queue.queue" } else { "workQueue.queue" });
    let tasks = tasks.and_then(|it| it.elements(SEARCHED_TIMER_TASKS).ok()).unwrap_or_default();
    tasks.into_iter().filter_map(|task| task.search(&TO_A_POOL, DEEPEST_WRAPPING, connection_pools::is_pool)).collect()
}

pub fn figures(pool: Peek<'_>, kind: PoolKind) -> Result<Figures<'_>> {
    let by_threads = |maximum, queue| Ok(Figures { size: None, active: None, maximum, queue });
    match kind {
        PoolKind::Connections => connection_pools::figures(pool),
        PoolKind::ForkJoin | PoolKind::Carriers => {
            let queues = pool
                .nullable("queues|workQueues")?
                .map(|it| it.elements(MOST_WORKERS))
                .transpose()?
                .unwrap_or_default();
            let queue = queues
                .into_iter()
                .try_fold(Queue::default(), |all, it| Ok::<_, crate::Error>(all.followed_by(stealable(it)?)))?;
            // Up to JDK 18 it shares a word with flags.
            by_threads(pool.number("parallelism|mode|config")? as u64 & 0xffff, queue)
        }
        PoolKind::EventLoops => {
            let loops = if pool.is_like("MultithreadEventExecutorGroup") {
                pool.at("children")?.elements(MOST_WORKERS)?
            } else {
                vec![pool]
            };
            let queue = loops
                .iter()
                .try_fold(Queue::default(), |all, it| Queue::of(it.at("taskQueue")?).map(|own| all.followed_by(own)))?;
            by_threads(loops.len() as u64, queue)
        }
        _ if pool.is_like("QueuedThreadPool") => by_threads(pool.count("_maxThreads")?, Queue::of(pool.at("_jobs")?)?),
        _ => {
            // A worker holds its own lock while it runs a task.
            let states = pool
                .at("workers")?
                .members(MOST_WORKERS)?
                .into_iter()
                .map(|it| it.number("state"))
                .collect::<Result<Vec<_>>>()?;
            Ok(Figures {
                size: Some(states.len() as u64),
                active: Some(states.iter().filter(|state| **state != 0).count() as u64),
                maximum: pool.count(if kind == PoolKind::Scheduled { "corePoolSize" } else { "maximumPoolSize" })?,
                queue: Queue::of(pool.at("workQueue")?)?,
            })
        }
    }
}

/// The threads that a pool lists.
pub fn threads(pool: Peek<'_>) -> Vec<Peek<'_>> {
    let listed = pool.maybe("workers|_threads").and_then(|set| set.members(MOST_WORKERS).ok());
    let listed =
        listed.or_else(|| pool.maybe("queues|workQueues|children")?.elements(MOST_WORKERS).ok()).unwrap_or_default();
    listed
        .into_iter()
        .filter_map(|it| if it.is("java.lang.Thread") { Some(it) } else { it.maybe("thread|owner") })
        .collect()
}

fn stealable(queue: Peek<'_>) -> Result<Queue<'_>> {
    let length = (queue.number("top")? as i32).wrapping_sub(queue.number("base")? as i32).max(0) as u64;
    let array = queue.nullable("array")?.filter(|_| length > 0);
    Ok(Queue { length, first: array.map(|it| it.elements(64 * SAMPLED_TASKS)).transpose()?.unwrap_or_default() })
}
