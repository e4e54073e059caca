//! What a run of collections says of pauses and of the live set.

use crate::report::{Collection, CollectionKind, PauseTimes};

pub const TOO_FAST: &str = "collections came too fast to tell apart, so some are missing; the share paused counts them";
const COLLECTIONS_FOR_THE_LIVE_SET: usize = 5;
const FEWEST_FOR_A_TREND: usize = 3;

/// A full collection leaves only what is live, so a lower figure from before it is out of date.
pub fn live_bytes(collections: &[Collection]) -> Option<u64> {
    let last_full = collections.iter().rposition(|it| it.kind == CollectionKind::Full && it.heap_after.is_some());
    collections
        .get(last_full.unwrap_or(0)..)?
        .iter()
        .rev()
        .filter_map(|it| it.heap_after)
        .take(COLLECTIONS_FOR_THE_LIVE_SET)
        .min()
}

pub fn percentiles(mut pauses: Vec<f64>) -> Option<PauseTimes> {
    pauses.sort_by(f64::total_cmp);
    let at = |percent: usize| pauses.get((pauses.len() * percent).div_ceil(100).checked_sub(1)?).copied();
    Some(PauseTimes { count: pauses.len() as u64, p50_ms: at(50)?, p90_ms: at(90)?, p99_ms: at(99)?, max_ms: at(100)? })
}

/// The slope of the heap after collections, by least squares. Those of the whole heap leave no garbage, so they come first.
pub fn trend(collections: &[Collection]) -> Option<f64> {
    let points = |is_wanted: fn(CollectionKind) -> bool| {
        let points: Vec<_> = collections
            .iter()
            .filter(|it| is_wanted(it.kind))
            .filter_map(|it| Some((it.time, it.heap_after? as f64)))
            .collect();
        Some(points).filter(|points| points.len() >= FEWEST_FOR_A_TREND)
    };
    let points = points(|kind| matches!(kind, CollectionKind::Full | CollectionKind::Concurrent))
        .or_else(|| points(|kind| kind != CollectionKind::Marking))?;
    let mean = |of: &dyn Fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
    let (time, bytes) = (mean(&|it| it.0), mean(&|it| it.1));
    Some(mean(&|it| (it.0 - time) * (it.1 - bytes)) / mean(&|it| (it.0 - time).powi(2)))
        .filter(|slope| slope.is_finite())
}
