//! ZGC's load barrier (`gc/z/zBarrier.hpp`, `gc/z/zForwarding.hpp`). References stay stale from one cycle to the next,
//! so they are looked up even when no cycle runs.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use types_db::layout::heap::{ZForwarding, ZGenerational, ZPageForwarding, ZSingle, ZSingleForwarding};

use super::survey::Collector;
use super::z_pages::{GRANULE_SHIFT, GranuleMap, ZHeap};
use crate::process::arch::Arch;
use crate::process::reader::Reader;
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

/// Of a generational pointer's 16 bits of colour, one of these four says when it was last remapped.
const REMAP_SHIFT: u32 = 12;
/// Both are set in a pointer from which nothing young was reached.
const REMEMBERED: u64 = 0x30;
const MAX_ENTRIES: u64 = 1 << 24;
/// A table is at most half full, so its runs of used entries are short.
const LONGEST_PROBE: u64 = 4096;
const YOUNG: usize = 0;
const OLD: usize = 1;

#[derive(Clone)]
enum Colours {
    Single {
        stale: u64,
    },
    /// `good` has one of four bits set.
    Generational {
        good: u64,
        /// AArch64 stores those four bits inverted, and the address always above all 16.
        is_inverted: bool,
    },
}

#[derive(Clone)]
enum Tables {
    InPages(ZPageForwarding),
    /// A map of granules for each generation.
    Maps(Vec<GranuleMap>, ZForwarding),
}

#[derive(Clone)]
pub struct ZBarrier {
    heap: Arc<ZHeap>,
    colours: Colours,
    tables: Tables,
}

/// The hash table of the objects that have left one page.
#[derive(Clone, Copy)]
struct Table {
    page_start: u64,
    alignment_shift: u64,
    entries: Addr,
    length: u64,
}

/// The tables of the granules that were last asked for.
pub struct RecentTables([Cell<(u64, Option<Table>)>; 256]);

impl Default for RecentTables {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Cell::new((u64::MAX, None))))
    }
}

struct GenerationMaps(Vec<GranuleMap>);

impl ZBarrier {
    pub fn read(probe: &Probe<'_>) -> Result<Self> {
        let heap = ZHeap::of(probe)?;
        let mask = colour_in_force(probe)?;
        if Collector::of(probe)? == Collector::GenerationalZ {
            let layout = probe.layout::<ZGenerational>()?;
            let maps = probe.vm.constant(|| generation_maps(probe, &layout, &heap))?.0.clone();
            let is_inverted = probe.target().arch() == Arch::AArch64;
            let colours = Colours::Generational { good: remap_bits(mask, is_inverted), is_inverted };
            return Ok(Self { heap, colours, tables: Tables::Maps(maps, layout.forwarding.clone()) });
        }
        let tables = match &probe.layout::<ZSingle>()?.forwarding {
            ZSingleForwarding::InPage(layout) => Tables::InPages(layout.clone()),
            ZSingleForwarding::Table { map, forwarding } => {
                Tables::Maps(vec![GranuleMap::read(probe, heap.address, *map, heap.offset_mask)?], forwarding.clone())
            }
        };
        Ok(Self { heap, colours: Colours::Single { stale: mask }, tables })
    }

    pub fn is_generational(&self) -> bool {
        matches!(self.colours, Colours::Generational { .. })
    }

    /// Whether its object may have moved since the pointer was stored.
    pub fn is_stale(&self, pointer: u64) -> bool {
        match self.colours {
            _ if pointer >> 16 == 0 => false,
            Colours::Single { stale } => pointer & stale != 0,
            Colours::Generational { good, is_inverted } => {
                pointer >> 1 >= self.heap.view && remap_bits(pointer, is_inverted) != good
            }
        }
    }

    /// Null for a null, which may have a colour.
    #[inline]
    pub fn resolve(&self, reader: &Reader<'_>, recent: &RecentTables, pointer: u64) -> Result<Addr> {
        let ZHeap { view, offset_mask, .. } = *self.heap;
        let (offset, generation) = match self.colours {
            _ if pointer >> 16 == 0 => return Ok(Addr::NULL),
            Colours::Single { .. } if pointer & !offset_mask == 0 || pointer >> 4 > offset_mask => {
                return Ok(Addr(pointer));
            }
            Colours::Single { stale } => (pointer & offset_mask, (pointer & stale != 0).then_some(0)),
            // Stacks and local handles hold plain addresses.
            Colours::Generational { .. } if pointer >> 1 < view => return Ok(Addr(pointer)),
            Colours::Generational { good, is_inverted } => {
                let remapped = remap_bits(pointer, is_inverted);
                let address = pointer >> address_shift(pointer, is_inverted);
                if address & !offset_mask != view || !remapped.is_power_of_two() {
                    return Ok(Addr(pointer));
                }
                let offset = address & offset_mask;
                // One bit of the colour's number flips with each young relocation, and the other with each old one.
                let generation = match remapped.trailing_zeros() ^ good.trailing_zeros() {
                    0 => None,
                    1 => Some(YOUNG),
                    2 => Some(OLD),
                    _ if pointer & REMEMBERED == REMEMBERED => Some(OLD),
                    _ => Some(if self.table(reader, recent, YOUNG, offset)?.is_some() { YOUNG } else { OLD }),
                };
                (offset, generation)
            }
        };
        let moved = generation.map(|generation| self.forward(reader, recent, generation, offset)).transpose()?;
        Ok(Addr(view | moved.flatten().unwrap_or(offset)))
    }

    /// The pointer that a plain address would be in the heap, had it been stored while `colour` was in force.
    pub fn coloured(&self, address: u64, colour: u64) -> u64 {
        match self.colours {
            Colours::Generational { is_inverted, .. } if address & !self.heap.offset_mask == self.heap.view => {
                address << address_shift(colour, is_inverted) | colour & 0xffff
            }
            _ => address,
        }
    }

    /// Where the object that was at a plain address has gone. The address may since have been given to another.
    pub fn successor(&self, reader: &Reader<'_>, recent: &RecentTables, address: Addr) -> Result<Option<Addr>> {
        let ZHeap { view, offset_mask, .. } = *self.heap;
        if !self.is_generational() || address.0 & !offset_mask != view {
            return Ok(None);
        }
        let forward = |generation| self.forward(reader, recent, generation, address.0 & offset_mask);
        Ok(forward(YOUNG)?.or(forward(OLD)?).map(|offset| Addr(view | offset)))
    }

    /// Whether a plain address lies in a page that is gone, or is being emptied.
    pub fn is_vacated(&self, reader: &Reader<'_>, address: Addr) -> Result<bool> {
        let Tables::Maps(maps, layout) = &self.tables else { return Ok(false) };
        let entry = |map: GranuleMap| map.get(reader, (address.0 & self.heap.offset_mask) >> GRANULE_SHIFT);
        maps.iter().try_fold(entry(self.heap.page_map)?.is_none(), |is_vacated, map| {
            Ok(is_vacated || entry(*map)?.map_or(Ok(0), |forwarding| reader.get(forwarding, layout.users))? != 0)
        })
    }

    /// All that [`resolve`](Self::resolve) may read, but for entries that are null.
    pub fn tables(&self, probe: &Probe<'_>) -> Result<Vec<Range<Addr>>> {
        let (maps, size) = match &self.tables {
            Tables::InPages(_) => (vec![self.heap.page_map], self.heap.layout.size.0),
            Tables::Maps(maps, layout) => (maps.clone(), layout.size.0),
        };
        let (mut ranges, recent) = (Vec::new(), RecentTables::default());
        for (generation, map) in maps.into_iter().enumerate() {
            ranges.push(map.start..map.start.index(map.length, 8));
            for (granule, owner) in map.entries(probe)? {
                ranges.push(owner..owner.plus(size));
                let table = self.table(probe, &recent, generation, granule << GRANULE_SHIFT)?;
                ranges.extend(table.map(|table| table.entries..table.entries.index(table.length, 8)));
            }
        }
        Ok(ranges)
    }

    #[inline]
    fn table(
        &self,
        reader: &Reader<'_>,
        recent: &RecentTables,
        generation: usize,
        offset: u64,
    ) -> Result<Option<Table>> {
        let key = (offset >> GRANULE_SHIFT) * 2 + generation as u64;
        let Some(slot) = recent.0.get(usize::from(key as u8)) else { return Ok(None) };
        if slot.get().0 != key {
            slot.set((key, self.read_table(reader, generation, offset >> GRANULE_SHIFT)?));
        }
        Ok(slot.get().1)
    }

    fn read_table(&self, reader: &Reader<'_>, generation: usize, granule: u64) -> Result<Option<Table>> {
        let table = match &self.tables {
            Tables::InPages(layout) => {
                let Some(page) = self.heap.page_map.get(reader, granule)? else {
                    return Ok(None);
                };
                let is_small = reader.get(page, self.heap.layout.kind)? == 0;
                Table {
                    page_start: reader.u64(page.plus(self.heap.layout.range.offset))?,
                    alignment_shift: if is_small { self.heap.small_alignment_shift } else { 12 },
                    entries: reader.get_ptr(page, layout.in_page.then(layout.entries))?,
                    length: reader.get(page, layout.in_page.then(layout.length))?,
                }
            }
            Tables::Maps(maps, layout) => {
                let entry = maps.get(generation).map_or(Ok(None), |map| map.get(reader, granule))?;
                let Some(forwarding) = entry else { return Ok(None) };
                Table {
                    page_start: reader.u64(forwarding.plus(layout.range.offset))?,
                    alignment_shift: reader.get(forwarding, layout.alignment_shift)? & 63,
                    entries: forwarding.plus(layout.size.0),
                    length: reader.u64(forwarding.plus(layout.length.offset))?,
                }
            }
        };
        match table.length {
            _ if table.entries.is_null() => Ok(None),
            length if length.is_power_of_two() && length <= MAX_ENTRIES => Ok(Some(table)),
            _ => Err(Error::corrupt("a ZGC forwarding table", table.entries)),
        }
    }

    #[inline]
    fn forward(
        &self,
        reader: &Reader<'_>,
        recent: &RecentTables,
        generation: usize,
        offset: u64,
    ) -> Result<Option<u64>> {
        let Some(table) = self.table(reader, recent, generation, offset)? else { return Ok(None) };
        let moved = table.find(reader, offset, matches!(self.tables, Tables::InPages(_)))?;
        Ok(moved.map(|to| to & self.heap.offset_mask))
    }
}

impl Table {
    /// The new offset is in the result's lower bits.
    #[inline]
    fn find(self, reader: &Reader<'_>, offset: u64, is_in_page: bool) -> Result<Option<u64>> {
        let index = offset.wrapping_sub(self.page_start) >> self.alignment_shift;
        let first = u64::from(wang_hash(index as u32));
        for slot in (first..first + self.length.min(LONGEST_PROBE)).map(|slot| slot & (self.length - 1)) {
            let entry = reader.u64(self.entries.index(slot, 8))?;
            let (is_used, from, to) = if is_in_page {
                (entry != u64::MAX, entry >> 42, entry)
            } else {
                (entry & 1 != 0, entry >> 46, entry >> 1)
            };
            if !is_used || from == index {
                return Ok(is_used.then_some(to));
            }
        }
        Err(Error::corrupt("a ZGC forwarding table", self.entries))
    }
}

/// Whether it is a colour that pointers are stored with: one bit of each pair of marks, and the remap bits of one phase.
pub fn is_store_colour(colour: u64) -> bool {
    let has_one_of_pair = |shift: u32| matches!(colour >> shift & 3, 1 | 2);
    colour & !0xfff0 == 0
        && [4, 8, 10].into_iter().all(has_one_of_pair)
        && (colour >> REMAP_SHIFT).count_ones() % 2 == 1
}

fn remap_bits(pointer: u64, is_inverted: bool) -> u64 {
    (if is_inverted { !pointer } else { pointer }) >> REMAP_SHIFT & 15
}

fn address_shift(pointer: u64, is_inverted: bool) -> u32 {
    REMAP_SHIFT + 1 + if is_inverted { 3 } else { remap_bits(pointer, false).trailing_zeros().min(3) }
}

/// The mask that decides which pointers are stale, read past the cache. It changes when a phase begins.
pub fn colour_in_force(probe: &Probe<'_>) -> Result<u64> {
    let (globals, mask) = match Collector::of(probe)? {
        Collector::GenerationalZ => probe.layout::<ZGenerational>().map(|z| (z.globals, z.good_mask))?,
        Collector::Z => probe.layout::<ZSingle>().map(|z| (z.globals, z.stale_mask))?,
        _ => return Ok(0),
    };
    probe.get_fresh(probe.get_ptr(probe.global_ptr(globals)?, mask)?, globals.field)
}

/// The generations lie inside the heap, each starting with: vtable, id, page allocator, page table, and its table's
/// length and address. The page allocator is the heap's first member.
fn generation_maps(probe: &Probe<'_>, layout: &ZGenerational, heap: &ZHeap) -> Result<GenerationMaps> {
    let words = probe.pointers(heap.address, layout.heap_size.0 / 8)?;
    let (page_table, granules) =
        (heap.address.plus(layout.pages.table.offset), (heap.offset_mask + 1) >> GRANULE_SHIFT);
    let find = |wanted: u8| {
        words.windows(5).find_map(|run| match *run {
            [id, allocator, table, length, map]
                if id.0 as u8 == wanted
                    && (allocator, table) == (heap.address, page_table)
                    && (1..=granules).contains(&length.0) =>
            {
                Some(GranuleMap { start: map, length: length.0 })
            }
            _ => None,
        })
    };
    let maps = [find(0), find(1)].into_iter().collect::<Option<_>>();
    maps.map(GenerationMaps).ok_or(Error::Missing("ZGeneration::_forwarding_table"))
}

/// Thomas Wang's 32-bit integer hash, which places the entries.
fn wang_hash(mut key: u32) -> u32 {
    key = (!key).wrapping_add(key << 15);
    key ^= key >> 12;
    key = key.wrapping_mul(5);
    key ^= key >> 4;
    key = key.wrapping_mul(2057);
    key ^ key >> 16
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::reader::tests::Flat;

    #[test]
    fn a_run_of_used_entries_is_followed_only_so_far() {
        let table = Table { page_start: 0, alignment_shift: 3, entries: Addr(0), length: 4 * LONGEST_PROBE };
        let find_after = |others: u64| {
            let wanted = (u64::from(wang_hash(7)) + others) % table.length;
            let entries = (0..table.length).map(|slot| if slot == wanted { 7u64 << 46 | 1 } else { 1 });
            let memory = Flat::new(entries.flat_map(u64::to_le_bytes).collect());
            table.find(&Reader::new(&memory), 7 << 3, false)
        };
        assert!(matches!(find_after(LONGEST_PROBE - 1), Ok(Some(_))));
        assert!(matches!(find_after(LONGEST_PROBE), Err(Error::Corrupt { .. })));
    }
}
