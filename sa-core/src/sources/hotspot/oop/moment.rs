//! How far a JVM's collections have come, which tells whether an address still names the same object.

use crate::Result;
use crate::model::handle::{Handle, Moment};
use crate::process::Stopper;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::survey::{Collector, Survey};
use crate::sources::hotspot::counters::perfdata::PerfData;

/// Call it where the objects are read: between collections, or under the pause.
pub fn now(probe: &Probe<'_>) -> Result<Moment> {
    if let Some(copied) = probe.copied() {
        return Ok(copied.moment.clone());
    }
    let epoch = probe.gc_epoch()?;
    let pauses = if Collector::of(probe)? == Collector::Shenandoah { pauses(probe) } else { None };
    let label = match pauses.map_or((epoch.collections, epoch.phase), |pauses| (pauses, 0)) {
        (count, 0) => format!("gc{count}"),
        (count, phase) => format!("gc{count}-{phase:x}"),
    };
    let is_running = probe.target().live().is_some_and(|live| live.stopper() != Some(Stopper::Outsider));
    Ok(Moment::new(label, is_running))
}

/// Shenandoah leaves the heap's own count of collections at 0. PerfData counts its pauses, and one precedes any move.
fn pauses(probe: &Probe<'_>) -> Option<u64> {
    probe.forget();
    let counters = PerfData::read(probe).ok()?;
    let of = |collector: u8| counters.number(&format!("sun.gc.collector.{collector}.invocations"));
    Some(of(0)?.wrapping_add(of(1)?) as u64)
}

/// Whether a collection has run since, and the address lies in a space that collections empty.
pub fn has_expired(handle: &Handle<'_>, probe: &Probe<'_>, survey: &Survey) -> Result<bool> {
    let regions = survey.regions.iter().map(|region| (region.kind, region.start, region.capacity));
    let spaces = survey.spaces.iter().filter_map(|space| Some((space.name.as_str(), space.start?, space.capacity)));
    let is_young = regions.chain(spaces).any(|(kind, start, capacity)| {
        ["eden", "survivor", "from", "to"].contains(&kind) && (start..start.plus(capacity)).contains(&handle.address)
    });
    Ok(is_young && handle.is_older_than(&now(probe)?))
}
