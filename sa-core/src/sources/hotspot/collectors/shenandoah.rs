//! Shenandoah's regions (`gc/shenandoah/shenandoahHeapRegion.hpp`).

use types_db::layout::heap::{Shenandoah, ShenandoahRecycling};

use super::survey::{Form, MAX_REGIONS, Span, Survey, read_structures};
use crate::report::HeapRegion;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

/// The kind of the regions whose objects are being copied out.
pub const COLLECTION_SET: &str = "collection set";

/// Changes whenever a region is emptied for new objects, read past the cache. Until then the old copies in it, and the
/// addresses that they are forwarded to, are intact.
pub fn recycling_stamp(probe: &Probe<'_>, heap: Addr) -> Result<u64> {
    /// The regions' structures lie in one array, each padded to whole cache lines.
    const LARGEST_STRIDE: u64 = 512;
    let layout = probe.layout::<Shenandoah>()?;
    let count = probe.get(heap, layout.count)?.min(MAX_REGIONS);
    let table = probe.get_ptr(heap, layout.regions)?;
    let (first, last) = (probe.pointer(table)?, probe.pointer(table.index(count.saturating_sub(1), 8))?);
    let stride = last.since(first).checked_div(count.saturating_sub(1)).filter(|it| (8..=LARGEST_STRIDE).contains(it));
    let stride = stride.ok_or(Error::corrupt("Shenandoah's table of regions", heap))? as usize;
    let mut bytes = vec![0; count as usize * stride];
    probe.memory().read(first, &mut bytes)?;
    let emptied_at = probe.layout::<ShenandoahRecycling>()?.emptied_at;
    let is_time = |bits: &u64| *bits == 0 || (1e-6..1e10).contains(&f64::from_bits(*bits));
    let add = |stamp: u64, region: &[u8]| Some(stamp.wrapping_add(emptied_at.read(region).filter(is_time)?));
    bytes.chunks(stride).try_fold(0, add).ok_or(Error::corrupt("a Shenandoah region", first))
}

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
