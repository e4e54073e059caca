//! G1's regions (`gc/g1/g1HeapRegion.hpp`).

use std::sync::Arc;

use types_db::layout::heap::{G1, G1Marking, G1Total};

use super::g1_bitmap::MarkBitmap;
use super::survey::{Form, MAX_REGIONS, Span, Survey, read_structures};
use crate::report::HeapRegion;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

// These bits of a region's tag mean the same in every release. Any other tag but 0 is an old region's.
const YOUNG: u64 = 2;
const HUMONGOUS: u64 = 4;
/// Survivor rather than eden; continuing a humongous object rather than starting it; a closed archive.
const SECOND_KIND: u64 = 1;
const LARGEST_TAG: u64 = 63;

struct Region {
    bottom: Addr,
    top: Addr,
    tag: u64,
    marked_limit: Addr,
    /// Live or dead bytes, as the release counts them.
    marking: u64,
}

pub fn survey(probe: &Probe<'_>, heap: Addr, survey: &mut Survey) -> Result<()> {
    let (layout, regions) =
        probe.with_checked(|layout: &Arc<G1>| Ok((layout.clone(), regions(probe, layout, heap)?)))?;
    let capacity = probe.global(layout.region_bytes)?;
    if probe.target().live().is_none() && !probe.gc_epoch()?.is_collecting {
        check_against_total(probe, heap, &regions)?;
    }
    let archive_mask = layout.archive_mask.map_or(0, |mask| mask.0 as u64);
    for region in &regions {
        let (start, end, is_second) = (region.bottom, region.top, region.tag & SECOND_KIND != 0);
        let kind = match region.tag {
            0 => "free",
            tag if tag & YOUNG != 0 => {
                survey.spans.push(Span { start, end, form: Form::Packed, stamp: None });
                if is_second { "survivor" } else { "eden" }
            }
            tag if tag & HUMONGOUS != 0 => {
                match survey.spans.last_mut().filter(|span| span.form == Form::Single) {
                    Some(object) if is_second => object.end = object.end.max(end),
                    None if is_second => {}
                    // Any collection may free it.
                    _ => survey.spans.push(Span { start, end, form: Form::Single, stamp: None }),
                }
                "humongous"
            }
            tag => {
                add_old(probe, &layout, heap, region, tag & archive_mask != 0, survey)?;
                if tag & archive_mask != 0 { "archive" } else { "old" }
            }
        };
        let used = if region.tag == 0 { 0 } else { end.since(start).min(capacity) };
        survey.regions.push(HeapRegion { start, kind, used, capacity });
    }

    let monitoring = probe.get_ptr(heap, layout.monitoring)?;
    let committed = |field| probe.get(monitoring, field).map(|bytes| bytes.min(capacity * regions.len() as u64));
    let (eden, survivor) = (committed(layout.eden_committed)?, committed(layout.survivor_committed)?);
    let total = (eden + survivor + committed(layout.old_committed)?).min(capacity * regions.len() as u64);
    // G1 plans its young spaces by the bytes in use, so a plan can take in regions that humongous objects hold.
    let mut unclaimed = total.saturating_sub(capacity * regions.iter().filter(|region| region.tag != 0).count() as u64);
    let mut claim = |kind, planned: u64| {
        let (used, capacity) = survey.total_of(kind);
        let more = planned.saturating_sub(capacity).min(unclaimed);
        unclaimed -= more;
        (kind, used, capacity + more)
    };
    let claims = [("eden", eden), ("survivor", survivor), ("old", 0), ("humongous", 0), ("archive", 0)];
    for (kind, used, capacity) in claims.map(|(kind, planned)| claim(kind, planned)) {
        // As in the JVM's own accounts, committed regions that nothing has claimed count as old.
        if kind != "archive" || capacity > 0 {
            survey.add_space(kind, used, capacity + if kind == "old" { unclaimed } else { 0 }, None);
        }
    }
    Ok(())
}

/// G1 adds up the regions that it has filled. If ours hold less, the table has lost some.
fn check_against_total(probe: &Probe<'_>, heap: Addr, regions: &[Region]) -> Result<()> {
    let Some(total) = probe.layout::<G1Total>()?.used.map(|field| probe.get(heap, field)).transpose()? else {
        return Ok(());
    };
    let found: u64 =
        regions.iter().filter(|it| it.tag != 0).map(|it| it.top.since(it.bottom)).fold(0, u64::saturating_add);
    if found < total {
        probe
            .warn("heap", format_args!("G1's regions hold {found} bytes where it counts {total}, so some are missing"));
    }
    Ok(())
}

fn add_old(
    probe: &Probe<'_>,
    layout: &G1,
    heap: Addr,
    region: &Region,
    is_archive: bool,
    survey: &mut Survey,
) -> Result<()> {
    let below_limit = region.marked_limit.since(region.bottom);
    // Freeing a region resets both, so one that was emptied and filled again is not taken for the same.
    let stamp = Some(below_limit << 32 | region.marking);
    let is_all_sound = match layout.marking {
        G1Marking::LiveBytes(_) => {
            region.marking == below_limit || is_archive && (region.tag & SECOND_KIND != 0 || region.marking == 0)
        }
        G1Marking::GarbageBytes(_) => region.marking == 0,
    };
    let mut start = region.bottom;
    if below_limit > 0 && !is_all_sound {
        let at_least_bytes = if matches!(layout.marking, G1Marking::LiveBytes(_)) { region.marking } else { 0 };
        let form = Form::Marked { bitmap: MarkBitmap::completed(probe, layout, heap)?, at_least_bytes };
        survey.spans.push(Span { start, end: region.marked_limit, form, stamp });
        start = region.marked_limit;
    }
    survey.spans.push(Span { start, end: region.top, form: Form::Packed, stamp });
    Ok(())
}

fn regions(probe: &Probe<'_>, layout: &G1, heap: Addr) -> Result<Vec<Region>> {
    let table = heap.plus(layout.manager.offset + layout.table.offset);
    let (length, region_bytes) = (probe.get(table, layout.table_length)?, probe.global(layout.region_bytes)?);
    if length > MAX_REGIONS || !region_bytes.is_power_of_two() || region_bytes > 1 << 31 {
        return Err(Error::corrupt("G1's table of regions", table));
    }
    let mut addresses = probe.pointers(probe.get_ptr(table, layout.table_base)?, length)?;
    addresses.retain(|address| !address.is_null());
    let (G1Marking::LiveBytes(marking) | G1Marking::GarbageBytes(marking)) = layout.marking;
    let decode = |bytes: &[u8]| {
        let region = Region {
            bottom: Addr(layout.bottom.read(bytes)?),
            top: Addr(layout.top.read(bytes)?),
            tag: layout.tag.read(bytes)? & u64::from(u32::MAX),
            marked_limit: Addr(layout.marked_limit.read(bytes)?),
            marking: marking.read(bytes)?,
        };
        let is_old = region.tag != 0 && region.tag & (YOUNG | HUMONGOUS) == 0;
        let is_marking_sound =
            (region.bottom..=region.top).contains(&region.marked_limit) && region.marking <= region_bytes;
        // On JDK 8 the first region of a humongous object has the top of the whole.
        let is_top_sound = region.tag & HUMONGOUS != 0 || region.top.since(region.bottom) <= region_bytes;
        (!region.bottom.is_null() && region.tag <= LARGEST_TAG && is_top_sound && (!is_old || is_marking_sound))
            .then_some(region)
    };
    let copies = read_structures(probe, &addresses, layout.region_size.0)?;
    addresses.iter().zip(copies).map(|(at, bytes)| decode(&bytes).ok_or(Error::corrupt("a G1 region", *at))).collect()
}
