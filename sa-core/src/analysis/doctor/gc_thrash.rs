//! Collections take most of the time, or full ones follow each other.

use super::explicit_gc::is_explicit;
use super::{Evidence, GcActivity, heap_nearly_full};
use crate::report::{Collection, CollectionKind, Finding, FindingKind};

pub const THRASHING_PERCENT: u64 = 50;
const LIFETIME_THRASHING_PERCENT: u64 = 33;
const FEWEST_LIFETIME_COLLECTIONS: u64 = 20;
/// One `OutOfMemoryError` takes up to three.
const FEWEST_FULL: usize = 4;
const FULL_THRASHING_PERCENT: u64 = 10;
/// A heap that starts small has some in quick succession while it grows.
const SHORTEST_RUN_SECONDS: f64 = 2.0;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(gc) = &evidence.gc else { return Vec::new() };
    let is_full = !heap_nearly_full::check(evidence).is_empty();
    // One long pause can fill the whole watch of a healthy JVM.
    let now = gc.watched.filter(|it| it.paused_percent >= THRASHING_PERCENT && (it.collections >= 3 || is_full));
    let now = now
        .map(|it| (it.paused_percent, format!("{} collections began in {} ms", it.collections, it.length.as_millis())));
    let share = gc.uptime_seconds.map_or(0, |uptime| (gc.paused_seconds / uptime * 100.0) as u64).min(100);
    let is_chronic = gc.collections >= FEWEST_LIFETIME_COLLECTIONS && share >= LIFETIME_THRASHING_PERCENT;
    let chronic = is_chronic.then(|| (share, format!("{} collections since the JVM started", gc.collections)));
    let finding = |(share, fact)| {
        let summary = format!("Garbage collection holds the application still for {share}% of the time");
        Finding::new(FindingKind::GcThrash, summary, vec![fact], "gc")
    };
    now.or_else(|| run_of_full(gc)).or(chronic).map(finding).into_iter().collect()
}

fn run_of_full(gc: &GcActivity) -> Option<(u64, String)> {
    let is_forced =
        |it: &&Collection| matches!(it.kind, CollectionKind::Full | CollectionKind::Degenerated) && !is_explicit(it);
    let full: Vec<_> = gc.recent.iter().filter(is_forced).collect();
    let (seconds, percent) = gc.paused_since(full.first()?.time, gc.recent.iter());
    let lasted = full.last()?.time - full.first()?.time;
    let is_thrashing = full.len() >= FEWEST_FULL && percent >= FULL_THRASHING_PERCENT && lasted >= SHORTEST_RUN_SECONDS;
    is_thrashing.then(|| (percent, format!("{} full collections in the last {seconds:.0} s", full.len())))
}

impl GcActivity {
    /// The seconds since `start`, and the percentage of them that these collections have paused.
    pub(super) fn paused_since<'a>(&self, start: f64, collections: impl Iterator<Item = &'a Collection>) -> (f64, u64) {
        let last_end = self.recent.last().map_or(start, |it| it.time + it.duration_ms / 1e3);
        let seconds = self.uptime_seconds.unwrap_or(0.0).max(last_end) - start;
        let paused_ms: f64 = collections.filter(|it| it.time >= start).filter_map(|it| it.pause_ms).sum();
        (seconds, ((paused_ms / 10.0 / seconds) as u64).min(100))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Thirteen full collections in 45 s, of which the VM remembers the last five.
    fn findings(pause_ms: f64, cause: &str, uptime: f64) -> Vec<Finding> {
        let full = |number: u32| Collection {
            time: f64::from(number) * 3.4,
            kind: CollectionKind::Full,
            cause: Some(cause.to_owned()),
            pause_ms: Some(pause_ms),
            duration_ms: pause_ms,
            heap_before: None,
            heap_after: None,
            watched: false,
        };
        let gc =
            GcActivity { recent: (9..=13).map(full).collect(), uptime_seconds: Some(uptime), ..GcActivity::default() };
        check(&Evidence { gc: Some(gc), ..Evidence::default() })
    }

    #[test]
    fn full_collections_count_while_they_are_forced_long_and_recent() {
        let [finding] = &findings(590.0, "Ergonomics", 47.0)[..] else { panic!() };
        assert!(finding.summary.contains("17%"), "{finding:?}");
        for (pause_ms, cause, uptime) in
            [(50.0, "Ergonomics", 47.0), (590.0, "System.gc()", 47.0), (590.0, "Ergonomics", 600.0)]
        {
            assert!(findings(pause_ms, cause, uptime).is_empty());
        }
    }
}
