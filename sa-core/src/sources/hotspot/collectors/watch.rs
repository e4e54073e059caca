//! Watches collections and allocation. The VM's logs and counters are read while it runs, and nothing is stopped.

use std::time::{Duration, Instant};

use super::history::{self, History};
use super::spaces;
use super::survey::Collector;
use crate::Result;
use crate::analysis::pauses::{TOO_FAST, live_bytes, percentiles, trend};
use crate::report::{Collection, Gc, Heap, HeapSample, ThreadAllocation};
use crate::sources::hotspot::compiler::events::Follower;
use crate::sources::hotspot::counters::perfdata::PerfData;
use crate::sources::hotspot::threads::rates::Allocators;
use crate::sources::hotspot::{Probe, clock};

/// The VM remembers five collections or more, so this tells apart some thousands a second.
const BETWEEN_LOOKS: Duration = Duration::from_millis(2);
const BETWEEN_SAMPLES: Duration = Duration::from_millis(100);
const MOST_SAMPLES: u32 = 600;

/// The VM's totals of safepoints: how many, and the seconds to reach them and in them.
#[derive(Clone, Copy, Default)]
struct Safepoints {
    count: f64,
    reaching: f64,
    paused: f64,
}

impl Safepoints {
    fn of(counters: &PerfData) -> Option<Self> {
        let (reaching, paused) =
            (counters.seconds("sun.rt.safepointSyncTime")?, counters.seconds("sun.rt.safepointTime")?);
        Some(Self { count: counters.number("sun.rt.safepoints")? as f64, reaching, paused })
    }

    fn mean_ms_since(self, earlier: Self) -> Option<f64> {
        // A safepoint is counted as it begins, and its time only once it is reached, which a look may come between.
        let (count, seconds) = (self.count - earlier.count, self.reaching - earlier.reaching);
        (count > 0.0 || seconds > 0.0).then(|| seconds * 1e3 / count.max(1.0))
    }
}

struct Watcher {
    logs: Option<Follower>,
    history: History,
    safepoints: Option<Safepoints>,
    longest_to_safepoint: Option<f64>,
}

impl Watcher {
    fn look(&mut self, probe: &Probe<'_>, is_last: bool) -> Result<()> {
        probe.refresh();
        let events = self.logs.as_mut().map(|logs| logs.look(probe, is_last)).transpose()?.unwrap_or_default();
        if !events.is_empty() || is_last {
            // JDK 8 leaves them out of its core.
            let counters = match probe.reread(|| PerfData::read(probe)) {
                Err(error) if !error.is_fatal() => {
                    probe.account.doubt(format!("causes and safepoints are unknown: {error}"));
                    PerfData::default()
                }
                counters => counters?,
            };
            self.history.add(&events, &counters);
            let (now, before) = (Safepoints::of(&counters), self.safepoints);
            let mean = now.zip(before).and_then(|(now, before)| now.mean_ms_since(before));
            (self.safepoints, self.longest_to_safepoint) =
                (now, mean.into_iter().chain(self.longest_to_safepoint).reduce(f64::max));
        }
        Ok(())
    }
}

/// The collections that the VM still remembers.
pub fn remembered(probe: &Probe<'_>, counters: &PerfData) -> Result<Vec<Collection>> {
    let (mut history, mut logs) = (History::default(), history::follow(probe)?);
    history.add(&logs.look(probe, true)?, counters);
    Ok(history.collections(Collector::of(probe)?, logs.has_forgotten).0)
}

pub fn read(probe: &Probe<'_>, duration: Duration) -> Result<Gc> {
    let (collector, duration) = (Collector::of(probe)?, if probe.is_still() { Duration::ZERO } else { duration });
    if !probe.is_flag_on("LogEvents")? {
        probe.warn("collections", "collections are not listed: the JVM runs with -XX:-LogEvents");
    }
    let logs = probe.account.or_warning("log of", "collections", history::follow(probe))?;
    let mut watcher = Watcher { logs, history: History::default(), safepoints: None, longest_to_safepoint: None };
    let (mut allocators, mut heaps) = (Allocators::default(), Vec::new());
    let mut sample = |watcher: &Watcher, allocators: &mut Allocators| {
        allocators.look(probe)?;
        let (at, heap) = (Instant::now(), spaces::read(probe)?);
        let totals = Heap { regions: Vec::new(), ..heap.clone() };
        heaps.push((at, totals, watcher.history.newest()));
        Ok::<_, crate::Error>(heap)
    };
    watcher.look(probe, true)?;
    let (first_safepoints, remembered_until, mut heap) =
        (watcher.safepoints, watcher.history.newest(), sample(&watcher, &mut allocators)?);
    let (start, step, mut sampled) = (Instant::now(), BETWEEN_SAMPLES.max(duration / MOST_SAMPLES), Duration::ZERO);
    probe.budget.begin("Watching", duration.as_millis() as u64);
    while sampled < duration {
        std::thread::sleep(BETWEEN_LOOKS);
        let elapsed = start.elapsed();
        probe.budget.reach(elapsed.as_millis() as u64)?;
        watcher.look(probe, elapsed >= duration)?;
        if elapsed >= (sampled + step).min(duration) {
            (heap, sampled) = (sample(&watcher, &mut allocators)?, elapsed);
        }
    }

    let (mut collections, pauses) =
        watcher.history.collections(collector, watcher.logs.as_ref().is_some_and(|logs| logs.has_forgotten));
    collections
        .iter_mut()
        .for_each(|it| it.watched = !duration.is_zero() && history::end(it) > remembered_until + 1e-9);
    let since_start = |at: Instant| heaps.first().map_or(0.0, |(first, ..)| (at - *first).as_secs_f64());
    let watched = heaps.last().map(|(at, ..)| since_start(*at)).filter(|_| !duration.is_zero());
    let (uptime, too_fast) = (clock::uptime_seconds(probe), watcher.logs.as_ref().is_some_and(|logs| logs.has_missed));
    if too_fast {
        probe.warn("collections", TOO_FAST);
    }
    let pauses_between = |after: f64, until: f64| {
        pauses.iter().filter(move |(end, _)| *end > after + 1e-9 && *end <= until + 1e-9).map(|(_, ms)| *ms)
    };
    let counted =
        watcher.safepoints.zip(first_safepoints).filter(|_| too_fast).map(|(last, first)| last.paused - first.paused);
    let paused =
        counted.unwrap_or_else(|| pauses_between(remembered_until, f64::MAX).fold(0.0, |sum, ms| sum + ms / 1e3));
    let old = |heap: &Heap| heap.spaces.iter().find(|space| space.name == "old").map(|space| space.used);
    let promoted = heaps
        .array_windows()
        .filter_map(|[(_, a, _), (_, b, _)]| Some(old(b)?.saturating_sub(old(a)?)))
        .reduce(u64::saturating_add);
    let threads = threads(&allocators, watched, uptime);
    let samples = heaps.array_windows().map(|[(.., after), (at, heap, until)]| HeapSample {
        time: since_start(*at),
        used: heap.used,
        pause_ms: pauses_between(*after, *until).fold(0.0, f64::max),
    });
    let humongous =
        heap.regions.iter().filter(|region| region.kind.contains("humongous") || region.kind.contains("large"));
    let last = watcher.safepoints.unwrap_or_default();
    Ok(Gc {
        collector: collector.name().to_owned(),
        duration_seconds: watched.unwrap_or(0.0),
        uptime_seconds: uptime,
        too_fast,
        paused_share: watched.map(|seconds| (paused / seconds).min(1.0)),
        lifetime_paused_share: watcher.safepoints.zip(uptime).map(|(it, uptime)| (it.paused / uptime).min(1.0)),
        pauses: percentiles(pauses.iter().map(|(_, ms)| *ms).collect()),
        allocation_rate: watched
            .or(uptime)
            .map(|_| threads.iter().filter_map(|it| it.allocation_rate).fold(0.0, |a, b| a + b)),
        promotion_rate: promoted.zip(watched).map(|(bytes, seconds)| bytes as f64 / seconds),
        live_bytes: live_bytes(&collections),
        live_trend: trend(&collections),
        humongous_bytes: (!heap.regions.is_empty())
            .then(|| humongous.map(|region| region.used).fold(0, u64::saturating_add)),
        time_to_safepoint_ms: first_safepoints
            .and_then(|first| last.mean_ms_since(first).or(last.mean_ms_since(Safepoints::default()))),
        longest_time_to_safepoint_ms: watcher.longest_to_safepoint,
        samples: samples.collect(),
        collections,
        threads,
    })
}

fn threads(allocators: &Allocators, watched: Option<f64>, uptime: Option<f64>) -> Vec<ThreadAllocation> {
    let rows = allocators.all().filter(|it| it.latest.bytes > 0).map(|it| {
        let lifetime = uptime.map(|seconds| it.latest.bytes as f64 / seconds);
        let allocation_rate = watched.map(|seconds| it.bytes() as f64 / seconds).or(lifetime);
        ThreadAllocation { name: it.name.clone(), id: it.id, allocation_rate, allocated: it.latest.bytes }
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|it| (std::cmp::Reverse((it.allocation_rate.unwrap_or(0.0) as u64, it.allocated)), it.id));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_safepoint_that_is_reached_after_it_was_counted_has_its_time() {
        let begun = Safepoints { count: 5.0, reaching: 1.0, paused: 0.0 };
        assert_eq!(Safepoints { reaching: 1.25, ..begun }.mean_ms_since(begun), Some(250.0));
        assert_eq!(begun.mean_ms_since(begun), None);
    }
}
