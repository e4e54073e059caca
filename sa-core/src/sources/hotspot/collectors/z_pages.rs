//! ZGC's pages, in both designs (`gc/z/zPageTable.hpp`). A table has one entry for each granule of the address space.

use types_db::layout::heap::{ZGenerational, ZPages, ZSingle};
use types_db::layout::vm::CollectedHeap;

use super::survey::{Collector, Form, LARGEST_HEAP, Span, Survey, read_structures};
use crate::process::reader::Reader;
use crate::report::{FlagValue, HeapRegion};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::oop::ObjectFormat;
use crate::{Absence, Addr, Error, Result};

pub const GRANULE_SHIFT: u32 = 21;
const SIZES: [&str; 3] = ["small", "medium", "large"];
const BY_GENERATION: [[&str; 3]; 2] =
    [["young small", "young medium", "young large"], ["old small", "old medium", "old large"]];

pub fn is_generational(probe: &Probe<'_>) -> Result<bool> {
    // JDK 21 to 23 have both designs, and a flag.
    Ok(match probe.flag("ZGenerational")? {
        Some(FlagValue::Bool(is_on)) if probe.vm.db.type_info("XHeap").is_some() => is_on,
        _ => probe.vm.db.has_field("ZGlobalsForVMStructs::_ZPointerLoadGoodMask"),
    })
}

/// What never changes about the heap.
pub struct ZHeap {
    pub layout: ZPages,
    pub address: Addr,
    pub page_map: GranuleMap,
    pub offset_mask: u64,
    /// Added to an offset, this makes an address. Of the older design's three views it is always the remapped one, so
    /// that an object's address does not change with the phase.
    pub view: u64,
    pub small_alignment_shift: u64,
}

impl ZHeap {
    pub fn of(probe: &Probe<'_>) -> Result<std::sync::Arc<Self>> {
        probe.vm.constant(|| {
            let variable = |globals, field| probe.u64(probe.get_ptr(probe.global_ptr(globals)?, field)?);
            let (layout, offset_mask, view_shift) = if Collector::of(probe)? == Collector::GenerationalZ {
                let z = probe.layout::<ZGenerational>()?;
                (z.pages.clone(), variable(z.globals, z.offset_mask)?, 0)
            } else {
                let z = probe.layout::<ZSingle>()?;
                let mask =
                    z.offset_mask.map_or(Ok(z.fixed_offset_mask.0 as u64), |field| variable(z.globals, field))?;
                (z.pages.0.clone(), mask, 2)
            };
            let address = probe.global_ptr(probe.layout::<CollectedHeap>()?.instance)?.plus(layout.heap.offset);
            if offset_mask >= LARGEST_HEAP || !(offset_mask + 1).is_power_of_two() {
                return Err(Error::corrupt("ZGC's heap", address));
            }
            let page_map = GranuleMap::read(probe, address.plus(layout.table.offset), layout.map, offset_mask)?;
            let small_alignment_shift = ObjectFormat::of(probe)?.alignment.trailing_zeros().into();
            Ok(Self {
                layout,
                address,
                page_map,
                offset_mask,
                view: (offset_mask + 1) << view_shift,
                small_alignment_shift,
            })
        })
    }
}

/// A pointer for each granule.
#[derive(Clone, Copy)]
pub struct GranuleMap {
    pub start: Addr,
    pub length: u64,
}

impl GranuleMap {
    /// Where there is room before the pointer to the entries, their number stands there.
    pub fn read(probe: &Probe<'_>, map: Addr, entries: types_db::Field, offset_mask: u64) -> Result<Self> {
        let most = (offset_mask + 1) >> GRANULE_SHIFT;
        let length = if entries.offset >= 8 { probe.u64(map.plus(entries.offset - 8))?.min(most) } else { most };
        Ok(Self { start: probe.get_ptr(map, entries)?, length })
    }

    pub fn get(self, reader: &Reader<'_>, granule: u64) -> Result<Option<Addr>> {
        match (granule < self.length).then(|| reader.u64(self.start.index(granule, 8))).transpose() {
            Err(_) if self.was_never_written(reader) => Ok(None),
            word => Ok(without_flag(word?.unwrap_or(0)).non_null()),
        }
    }

    /// The kernel leaves such a mapping out of a core, whole. A generation that has moved nothing has one.
    /// The core's loader cannot take it for zeros: what `coredump_filter` leaves out looks the same.
    fn was_never_written(self, reader: &Reader<'_>) -> bool {
        let is_left_out = |granule| {
            matches!(reader.u64(self.start.index(granule, 8)), Err(Error::Fault { why: Absence::NotDumped, .. }))
        };
        is_left_out(0) && is_left_out(self.length.saturating_sub(1))
    }

    /// Those that are not null, each once, with the first granule of each.
    pub fn entries(self, probe: &Probe<'_>) -> Result<Vec<(u64, Addr)>> {
        const AT_ONCE: u64 = 1 << 15;
        let (Self { start: map, length: granules }, mut scratch) = (self, Vec::new());
        let mut entries: Vec<(u64, Addr)> = Vec::new();
        if self.was_never_written(probe) {
            return Ok(entries);
        }
        for first in (0..granules).step_by(AT_ONCE as usize) {
            let bytes =
                probe.memory().lend(map.index(first, 8), (granules - first).min(AT_ONCE) as usize * 8, &mut scratch)?;
            let words = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
            entries
                .extend((first..).zip(words).filter(|(_, word)| *word != 0).map(|(at, word)| (at, without_flag(word))));
        }
        entries.dedup_by_key(|(_, entry)| *entry);
        Ok(entries)
    }
}

/// JDK 11 keeps a flag in an entry's lowest bit.
fn without_flag(entry: u64) -> Addr {
    Addr(entry & !1)
}

pub fn survey(probe: &Probe<'_>, survey: &mut Survey) -> Result<()> {
    let heap = ZHeap::of(probe)?;
    let is_generational = Collector::of(probe)? == Collector::GenerationalZ;
    let (granules, pages): (Vec<_>, Vec<_>) = heap.page_map.entries(probe)?.into_iter().unzip();
    let layout = &heap.layout;
    let ends = granules.iter().skip(1).copied().chain([u64::MAX >> GRANULE_SHIFT]);
    for ((granule, next), bytes) in granules.iter().zip(ends).zip(read_structures(probe, &pages, layout.size.0)?) {
        let decode = || {
            let word = |offset| types_db::Field { offset, ..layout.top }.read(&bytes);
            let (start, second) = (word(layout.range.offset)?, word(layout.range.offset + 8)?);
            let capacity = if layout.range_size.is_some() { second } else { second.checked_sub(start)? };
            let used = layout.top.read(&bytes)?.checked_sub(start)?;
            // The generation follows the type.
            let [size, generation] = *bytes.get(layout.kind.offset as usize..)?.first_chunk()?;
            let kinds = if is_generational { BY_GENERATION.get(usize::from(generation))? } else { &SIZES };
            let fits = start == granule << GRANULE_SHIFT && used <= capacity && capacity <= LARGEST_HEAP;
            let region =
                HeapRegion { start: Addr(heap.view | start), kind: kinds.get(usize::from(size))?, used, capacity };
            (fits && start + used <= next << GRANULE_SHIFT).then_some(region)
        };
        // Pages come and go outside any pause, so on a running JVM an entry may be already freed.
        match decode() {
            Some(region) => survey.regions.push(region),
            None if probe.is_still() => {
                probe.warn("page", format_args!("the ZGC page of granule {granule} is damaged"))
            }
            None => {}
        }
    }
    let span = |page: &HeapRegion| Span {
        start: page.start,
        end: page.start.plus(page.used),
        form: Form::Opaque,
        stamp: None,
    };
    survey.spans = survey.regions.iter().map(span).collect();
    let generations = [("young", BY_GENERATION[0]), ("old", BY_GENERATION[1])];
    for (name, kinds) in if is_generational { generations.to_vec() } else { vec![("heap", SIZES)] } {
        let totals = kinds.map(|kind| survey.total_of(kind));
        survey.add_space(
            name,
            totals.iter().map(|total| total.0).sum(),
            totals.iter().map(|total| total.1).sum(),
            None,
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::{BLOCK, Memory};

    /// Zeros below an address, and from there on absent for a reason.
    struct Until(u64, Absence);

    impl Memory for Until {
        fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
            buffer.fill(0);
            if addr.0 < self.0 { Ok(()) } else { Err(Error::Fault { addr, why: self.1 }) }
        }
    }

    #[test]
    fn only_a_map_that_a_dump_leaves_out_whole_is_empty() {
        let last =
            |memory: Until| GranuleMap { start: Addr(0), length: BLOCK }.get(&Reader::new(&memory), BLOCK - 1).ok();
        assert_eq!(last(Until(0, Absence::NotDumped)), Some(None));
        assert_eq!(last(Until(BLOCK, Absence::NotDumped)), None);
        assert_eq!(last(Until(0, Absence::Truncated)), None);
    }
}
