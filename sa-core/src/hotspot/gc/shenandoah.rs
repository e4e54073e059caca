//! Shenandoah's regions.

use types_db::layout::heap::Shenandoah;

use super::survey::{Form, MAX_REGIONS, Span, Survey, read_structures};
use crate::hotspot::Probe;
use crate::report::HeapRegion;
use crate::{Addr, Error, Result};

/// The kind of the regions whose objects are being copied out.
pub const COLLECTION_SET: &str = "collection set";

pub fn survey(probe: &Probe<'_>, heap: Addr, survey: &mut Survey) -> Result<()> {
    let layout = probe.layout::<Shenandoah>()?;
    let (count, capacity) = (probe.get(heap, layout.count)?, probe.global(layout.region_bytes)?);
    if count > MAX_REGIONS || !capacity.is_power_of_two() || capacity > 1 << 31 {
        return Err(Error::corrupt("Shenandoah's table of regions", heap));
    }
    let addresses = probe.pointers(probe.get_ptr(heap, layout.regions)?, count)?;
    for (at, bytes) in addresses.iter().zip(read_structures(probe, &addresses, layout.region_size.0)?) {
        let fields = layout.bottom.read(&bytes).zip(layout.top.read(&bytes)).zip(layout.state.read(&bytes));
        let sound = fields.filter(|((bottom, top), _)| top.wrapping_sub(*bottom) <= capacity);
        let ((bottom, top), state) = sound.ok_or(Error::corrupt("a Shenandoah region", *at))?;
        let is_any = |states: &[types_db::Const]| states.iter().any(|known| known.0 == i64::from(state as u32));
        let (kind, is_used) = match () {
            () if is_any(&[layout.uncommitted]) => ("uncommitted", false),
            () if is_any(&[layout.empty, layout.trash]) => ("free", false),
            () if is_any(&[layout.humongous, layout.pinned_humongous, layout.continued]) => ("humongous", true),
            () if is_any(&[layout.collected, layout.pinned_collected]) => (COLLECTION_SET, true),
            () => ("regular", true),
        };
        let (start, end) = (Addr(bottom), Addr(if is_used { top } else { bottom }));
        survey.spans.push(Span { start, end, form: Form::Opaque, stamp: None });
        survey.regions.push(HeapRegion { start, kind, used: end.since(start), capacity });
    }
    let others = ["humongous", COLLECTION_SET].map(|kind| (kind, survey.total_of(kind)));
    let committed = probe.get(heap, layout.committed)?.min(count * capacity);
    let regular = committed.saturating_sub(others.iter().map(|(_, (_, capacity))| capacity).sum());
    survey.add_space("regular", survey.total_of("regular").0, regular, None);
    for (kind, (used, capacity)) in others {
        survey.add_space(kind, used, capacity, None);
    }
    Ok(())
}
