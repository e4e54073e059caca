//! The heap's spaces, from a survey that no collection has torn.

use super::survey::{Collector, Survey};
use crate::Result;
use crate::report::Heap;
use crate::sources::hotspot::Probe;

const ATTEMPTS: u32 = 8;

pub fn read(probe: &Probe<'_>) -> Result<Heap> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        let epoch = probe.gc_epoch()?;
        let survey = Survey::take(probe);
        // The figures of a collection that is under way are still true, so it is waited for only if they make no sense.
        if attempts < ATTEMPTS && survey.as_ref().is_err_and(crate::Error::may_be_torn) && !probe.is_still() {
            probe.await_collection_end()?;
            continue;
        }
        let Survey { spaces, regions, .. } = survey?;
        return Ok(Heap {
            collector: Collector::of(probe)?.name().to_owned(),
            used: spaces.iter().map(|space| space.used).fold(0, u64::saturating_add),
            capacity: spaces.iter().map(|space| space.capacity).fold(0, u64::saturating_add),
            max: probe.flag_number("MaxHeapSize")?.map(|bytes| bytes as u64),
            collections: Some(epoch.collections),
            openj9: None,
            collecting: epoch.is_collecting,
            spaces,
            regions,
        });
    }
}
