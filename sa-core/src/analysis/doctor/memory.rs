//! Findings about memory: a full heap, a collector that does little else, and class loaders that pile up.

use std::time::{Duration, Instant};

use super::{MOST_OF_A_KIND, megabytes, percent};
use crate::Result;
use crate::hotspot::Probe;
use crate::hotspot::perfdata::PerfData;
use crate::report::{Finding, FindingKind, Heap, Loaders};

const FULL_PERCENT: u64 = 85;
/// ZGC and Shenandoah let garbage fill most of a healthy heap.
const CONCURRENT_FULL_PERCENT: u64 = 95;
const GLANCE: Duration = Duration::from_millis(50);
const CLOSER_LOOK: Duration = Duration::from_millis(600);
const THRASHING_PERCENT: u64 = 50;
const LIFETIME_THRASHING_PERCENT: u64 = 33;
const FEWEST_LIFETIME_COLLECTIONS: i64 = 20;
const FEWEST_LEAKED_COPIES: usize = 50;

/// What the collector has been doing.
#[derive(Default)]
pub struct GcActivity {
    counters: PerfData,
    /// Of a running JVM: the share of a short watch that was spent in pauses, and the collections that began in it.
    watched: Option<(u64, u64)>,
}

impl GcActivity {
    pub fn read(probe: &Probe<'_>) -> Result<Self> {
        let counters = probe.reread(|| PerfData::read(probe)).unwrap_or_default();
        let is_busy = !probe.is_still() && watch(probe, GLANCE)?.0 >= THRASHING_PERCENT / 2;
        Ok(Self { counters, watched: is_busy.then(|| watch(probe, CLOSER_LOOK)).transpose()? })
    }

    /// The sum over the young, the full and the concurrent collector's pauses.
    fn total(&self, counter: &str) -> i64 {
        (0..3)
            .filter_map(|index| self.counters.number(&format!("sun.gc.collector.{index}.{counter}")))
            .fold(0, i64::saturating_add)
    }

    /// Only then is the old generation known to hold no garbage.
    fn was_last_collection_full(&self) -> bool {
        let ended = |index| self.counters.number(&format!("sun.gc.collector.{index}.lastExitTime"));
        ended(1) > Some(0) && ended(1) >= self.counters.number("sun.gc.collector.0.lastEntryTime")
    }
}

fn watch(probe: &Probe<'_>, duration: Duration) -> Result<(u64, u64)> {
    let (start, first) = (Instant::now(), probe.gc_epoch()?);
    let (mut looks, mut collecting, mut last) = (0, 0, first);
    while start.elapsed() < duration {
        probe.budget.check()?;
        std::thread::sleep(Duration::from_millis(1));
        last = probe.gc_epoch()?;
        (looks, collecting) = (looks + 1, collecting + u64::from(last.is_collecting));
    }
    Ok((percent(collecting, looks), last.collections.saturating_sub(first.collections)))
}

pub fn findings(heap: &Heap, activity: &GcActivity) -> Vec<Finding> {
    let full = nearly_full(heap, activity);
    let thrash = thrash(activity, full.is_some());
    full.into_iter().chain(thrash).collect()
}

/// Use that is mostly garbage says nothing, so each collector is judged by what it has failed to free.
fn nearly_full(heap: &Heap, activity: &GcActivity) -> Option<Finding> {
    let used_in = |name: &str| {
        heap.spaces.iter().filter(|space| space.name.contains(name)).fold(0u64, |sum, it| sum.saturating_add(it.used))
    };
    let max = heap.max?;
    let old_max = activity.counters.number("sun.gc.generation.1.maxCapacity").map(|bytes| bytes as u64);
    let (what, used, room, limit) = match (heap.collector.as_str(), old_max) {
        ("Serial" | "Parallel" | "CMS", Some(old_max)) if activity.was_last_collection_full() => {
            ("after a full collection, the old generation", used_in("old"), old_max, FULL_PERCENT)
        }
        ("G1", _) => ("outside eden, the heap", heap.used.saturating_sub(used_in("eden")), max, FULL_PERCENT),
        ("Epsilon", _) => ("the heap", heap.used, max, FULL_PERCENT),
        _ => ("the heap", heap.used, max, CONCURRENT_FULL_PERCENT),
    };
    let evidence = vec![format!("{what} holds {} of at most {}", megabytes(used), megabytes(room))];
    // Objects die between collections, and large ones may have met none yet. Epsilon frees nothing.
    let (doubt, next) =
        if heap.collector == "Epsilon" { ("", "histo") } else { (", though some may be garbage", "histo --live") };
    let summary = format!("The heap is nearly full: {} of {} are in use{doubt}", megabytes(heap.used), megabytes(max));
    (percent(used, room) >= limit).then(|| Finding::new(FindingKind::HeapNearlyFull, summary, evidence, next))
}

fn thrash(activity: &GcActivity, is_full: bool) -> Option<Finding> {
    // One long pause can fill the whole watch of a healthy JVM.
    let now =
        activity.watched.filter(|(share, collections)| *share >= THRASHING_PERCENT && (*collections >= 3 || is_full));
    let now = now.map(|(share, count)| (share, format!("{count} collections began in {} ms", CLOSER_LOOK.as_millis())));
    let (collections, ticks) =
        (activity.total("invocations"), activity.counters.number("sun.os.hrt.ticks").unwrap_or(0));
    let share = percent(activity.total("time") as u64, ticks as u64).min(100);
    let is_chronic = collections >= FEWEST_LIFETIME_COLLECTIONS && share >= LIFETIME_THRASHING_PERCENT;
    let (share, evidence) =
        now.or(is_chronic.then(|| (share, format!("{collections} collections since the JVM started"))))?;
    let summary = format!("Garbage collection holds the application still for {share}% of the time");
    Some(Finding::new(FindingKind::GcThrash, summary, vec![evidence], "heap"))
}

pub fn loader_leak(loaders: &Loaders) -> Option<Finding> {
    let leaked = || loaders.duplicates.iter().filter(|class| class.copies.len() >= FEWEST_LEAKED_COPIES);
    let worst = leaked().next()?;
    let evidence =
        leaked().take(MOST_OF_A_KIND).map(|class| format!("{} is loaded {} times", class.name, class.copies.len()));
    let summary = format!("Class loaders pile up: {} of them define {}", worst.copies.len(), worst.name);
    Some(Finding::new(FindingKind::LoaderLeak, summary, evidence.collect(), "loaders"))
}
