//! One tick: the figures that are cheap to read, and the latest of those that are not.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::Monitor;
use crate::base::budget::lock;
use crate::base::host::Status;
use crate::base::time::rfc3339;
use crate::model::recording::Tick;
use crate::report::{
    CodeHeap, Collection, GaugeSample, MemoryKind, Pool, PoolKind, PoolLoad, ResidentMemory, ThreadCounts,
};
use crate::sources::hotspot::code::usage;
use crate::sources::hotspot::collectors::{activity, history, spaces, watch};
use crate::sources::hotspot::compiler::events::Follower;
use crate::sources::hotspot::compiler::{queue, status};
use crate::sources::hotspot::counters::perfdata::PerfData;
use crate::sources::hotspot::threads::{allocation, dump};
use crate::sources::hotspot::{Probe, clock};
use crate::{Addr, Result};

const MOST_POOLS: usize = 32;
const THREADS_EACH_TICK: u64 = 500;

/// Totals, whose growth gives the rates.
#[derive(Clone, Copy)]
struct Totals {
    at: Instant,
    cpu: Duration,
    /// A cgroup's periods, and those that were throttled.
    periods: Option<(u64, u64)>,
    paused_seconds: Option<f64>,
    allocated: Option<u64>,
}

#[derive(Default)]
pub struct Gauger {
    before: Option<Totals>,
    /// Each thread's count at the last tick, and the sum of their growth.
    counts: FxHashMap<Addr, u64>,
    allocated: u64,
    states: Option<ThreadCounts>,
    ticks_without_states: u64,
    logs: Option<Follower>,
    last_collection: Option<Collection>,
    heap_after_gc: Option<u64>,
}

impl Gauger {
    /// With its time. A figure that cannot be read is left unknown.
    pub fn tick(&mut self, probe: &Probe<'_>, monitor: &Monitor<'_>) -> Result<(i64, Tick)> {
        let (time, at, cpu) = (monitor.clock.now_ms(), Instant::now(), monitor.live.total_cpu_time());
        let mut it = GaugeSample { time: rfc3339(time), unix_seconds: time as f64 / 1e3, ..GaugeSample::default() };
        let counters = probe.reread(|| PerfData::read(probe)).unwrap_or_default();
        let periods = limits(&mut it, probe, monitor);
        levels(&mut it, probe, &counters);
        let (collections, too_fast) = self.new_collections(probe, &counters).unwrap_or_default();
        self.heap_after_gc = collections.iter().rev().find_map(|it| it.heap_after).or(self.heap_after_gc);
        it.heap_after_gc = self.heap_after_gc;
        let counted = activity::totals(probe, &counters).ok().filter(|_| !counters.counters.is_empty());
        it.collections = counted.map(|(count, _)| count).or(it.collections);

        self.states(&mut it, probe);
        let now = Totals { at, cpu, periods, paused_seconds: counted.map(|it| it.1), allocated: self.allocated(probe) };
        let Some(before) = self.before.replace(now) else {
            return Ok((time, Tick { gauges: it, collections: Vec::new(), too_fast: false }));
        };
        let (seconds, pauses) = ((at - before.at).as_secs_f64(), collections.iter().filter_map(|it| it.pause_ms));
        let paused = now.paused_seconds.zip(before.paused_seconds).map(|(now, before)| now - before);
        it.cpu = Some(rounded(cpu.saturating_sub(before.cpu).as_secs_f64() / seconds));
        it.paused = Some(rounded((paused.unwrap_or(pauses.clone().sum::<f64>() / 1e3) / seconds).clamp(0.0, 1.0)));
        it.longest_pause = Some(rounded(pauses.fold(0.0, f64::max) / 1e3));
        it.allocation_rate =
            now.allocated.zip(before.allocated).map(|(a, b)| (a.saturating_sub(b) as f64 / seconds) as u64);
        it.throttled = periods.zip(before.periods).map(|(now, before)| {
            rounded(now.1.saturating_sub(before.1) as f64 / now.0.saturating_sub(before.0).max(1) as f64)
        });
        Ok((time, Tick { gauges: it, collections, too_fast }))
    }

    fn allocated(&mut self, probe: &Probe<'_>) -> Option<u64> {
        let (threads, before) = (allocation::of_all_threads(probe).ok()?, std::mem::take(&mut self.counts));
        for now in threads {
            // A torn look can be short by a buffer. A count that is lower still is a new thread's, at the old one's address.
            let known = before.get(&now.thread).copied().filter(|known| *known <= now.bytes.saturating_add(now.buffer));
            self.allocated = self.allocated.saturating_add(now.bytes.saturating_sub(known.unwrap_or(0)));
            self.counts.insert(now.thread, now.bytes.max(known.unwrap_or(0)));
        }
        Some(self.allocated)
    }

    /// They take a read of each thread's object, so many threads are counted less often.
    fn states(&mut self, it: &mut GaugeSample, probe: &Probe<'_>) {
        self.ticks_without_states += 1;
        if self.states.as_ref().is_none_or(|last| self.ticks_without_states > last.total / THREADS_EACH_TICK) {
            (self.states, self.ticks_without_states) = (dump::counts(probe).ok(), 0);
        }
        if let Some(counts) = &self.states {
            (it.threads, it.threads_runnable) = (Some(counts.total), Some(counts.runnable));
            (it.threads_blocked, it.threads_waiting) =
                (Some(counts.blocked), Some(counts.waiting + counts.timed_waiting));
        }
    }

    /// And whether the VM has forgotten some.
    fn new_collections(&mut self, probe: &Probe<'_>, counters: &PerfData) -> Result<(Vec<Collection>, bool)> {
        let logs = match &mut self.logs {
            Some(logs) => logs,
            none => none.insert(history::follow(probe)?),
        };
        if logs.look(probe, false)?.is_empty() {
            return Ok((Vec::new(), false));
        }
        let known_until = self.last_collection.as_ref().map(history::end);
        let (mut new, has_missed) = (watch::remembered(probe, counters)?, std::mem::take(&mut logs.has_missed));
        let remembered = new.len();
        new.retain(|it| Some(history::end(it)) > known_until);
        new.iter_mut().for_each(|it| it.watched = true);
        let last = new.iter().max_by(|a, b| history::end(a).total_cmp(&history::end(b)));
        self.last_collection = last.cloned().or(self.last_collection.take());
        let too_fast = has_missed && remembered > 1 && new.len() == remembered;
        Ok((new, too_fast))
    }
}

/// More digits would only take room.
fn rounded(value: f64) -> f64 {
    (value * 1e5).round() / 1e5
}

/// Gives the cgroup's periods.
fn limits(it: &mut GaugeSample, probe: &Probe<'_>, monitor: &Monitor<'_>) -> Option<(u64, u64)> {
    let limits = probe.target().limits().unwrap_or_default();
    it.cpu_limit = limits.cpu.as_ref().map(|cpu| cpu.quota).or_else(|| monitor.live.allowed_cpus());
    it.memory_limit = limits.memory.as_ref().and_then(|memory| memory.limit);
    it.memory_charged = limits.memory.filter(|it| it.limit.is_some()).map(|it| it.used.saturating_sub(it.cache));
    it.descriptors = limits.descriptors.map(|descriptors| descriptors.open);
    it.resident = Status::of(monitor.live.pid()).ok().and_then(|status| status.bytes("VmRSS"));
    let latest = lock(&monitor.latest);
    latest.memory.iter().for_each(|memory| parts(it, memory));
    latest.pools.iter().for_each(|pools| loads(it, pools));
    limits.cpu.map(|cpu| (cpu.periods, cpu.throttled_periods))
}

fn parts(it: &mut GaugeSample, memory: &ResidentMemory) {
    use MemoryKind::*;
    let of = |kind| memory.part(kind).map(|part| part.resident);
    [it.memory_heap, it.memory_gc, it.memory_metaspace, it.memory_code] = [Heap, Gc, Metaspace, Code].map(of);
    [it.memory_stacks, it.memory_direct, it.memory_files] = [Stacks, Direct, Files].map(of);
    [it.memory_malloc, it.memory_malloc_free] = [Malloc, MallocFree].map(of);
    it.memory_other = [Other, Unknown].map(of).into_iter().sum();
    let counted_again = memory.kernel_resident.map_or(0, |kernel| kernel.saturating_sub(memory.resident));
    it.resident = it.resident.map(|resident| resident.saturating_sub(counted_again));
}

fn loads(it: &mut GaugeSample, pools: &[Pool]) {
    let queued = |pool: &Pool| pool.queued.filter(|_| pool.kind != PoolKind::Scheduled);
    it.pool_active = Some(pools.iter().filter_map(|pool| pool.active).fold(0, u64::saturating_add));
    it.pool_queued = Some(pools.iter().filter_map(queued).fold(0, u64::saturating_add));
    let load =
        |it: &Pool| PoolLoad { name: it.name.clone(), active: it.active, maximum: it.maximum, queued: queued(it) };
    it.pools = pools.iter().take(MOST_POOLS).map(load).collect();
}

fn levels(it: &mut GaugeSample, probe: &Probe<'_>, counters: &PerfData) {
    it.uptime = clock::uptime_by(probe, counters).map(rounded);
    if let Ok(heap) = spaces::read(probe) {
        (it.heap_used, it.heap_committed) = (Some(heap.used), Some(heap.capacity));
        (it.heap_max, it.collections) = (heap.max, heap.collections);
    }
    if let Ok(heaps) = usage::heaps(probe) {
        let sum = |of: fn(&CodeHeap) -> u64| heaps.iter().map(of).reduce(u64::saturating_add);
        (it.code_used, it.code_reserved) = (sum(|heap| heap.used), sum(|heap| heap.reserved));
    }
    it.compile_queue = queue::read(probe).ok().map(|all| all.queues.iter().map(|queue| queue.tasks.len() as u64).sum());
    it.traps = status::all_traps(probe).ok().flatten().map(|traps| traps.iter().map(|trap| trap.count).sum());
    let counter = |name| counters.number(name).and_then(|count| u64::try_from(count).ok());
    it.compilations = counter("sun.ci.totalCompiles");
    let classes = |own, shared| Some(counter(own)?.saturating_add(counter(shared).unwrap_or(0)));
    let unloaded = classes("java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses").unwrap_or(0);
    it.classes =
        classes("java.cls.loadedClasses", "java.cls.sharedLoadedClasses").map(|it| it.saturating_sub(unloaded));
}
