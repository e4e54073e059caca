//! Which of a process's pages are in RAM or in swap: from `smaps` and `pagemap`, or as far as a dump tells.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::live::parse_mapping;
use super::{BLOCK, Dump, Live, Mapping, Memory, Pagemap, Target, access};
use crate::base::host::Status;
use crate::{Addr, Budget, Result};

/// Snapshots store this, so members can only be added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    /// One for each mapping, in address order.
    pub regions: Vec<Region>,
    /// Within anonymous mappings: starts and ends, in order.
    resident: Vec<(u64, u64)>,
    swapped: Vec<(u64, u64)>,
    /// The kernel tells only how much of each mapping is resident, and not which pages.
    lacks_pages: bool,
    pub kernel_resident: Option<u64>,
    pub is_estimate: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Region {
    start: u64,
    end: u64,
    pub is_accessible: bool,
    pub path: Option<String>,
    pub resident: u64,
    /// With each page divided by how often it is mapped.
    pub proportional: u64,
    pub swapped: u64,
}

/// Bytes of some memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amount {
    pub committed: u64,
    pub resident: u64,
    pub swapped: u64,
}

impl Amount {
    pub fn plus(self, other: Self) -> Self {
        self.with(other, u64::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.with(other, u64::saturating_sub)
    }

    pub fn with(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            committed: combine(self.committed, other.committed),
            resident: combine(self.resident, other.resident),
            swapped: combine(self.swapped, other.swapped),
        }
    }
}

impl Region {
    fn of(mapping: &Mapping) -> Self {
        Self {
            start: mapping.start.0,
            end: mapping.end.0,
            is_accessible: mapping.is_readable,
            path: mapping.path.as_ref().map(|path| path.to_string_lossy().into_owned()),
            ..Self::default()
        }
    }

    pub fn range(&self) -> Range<Addr> {
        Addr(self.start)..Addr(self.end)
    }

    pub fn is_anonymous(&self) -> bool {
        self.path.as_ref().is_none_or(|name| ["[heap]", "[stack", "[anon:"].iter().any(|it| name.starts_with(it)))
    }

    pub fn amount(&self) -> Amount {
        let committed = if self.is_accessible { self.end.saturating_sub(self.start) } else { 0 };
        Amount { committed, resident: self.resident, swapped: self.swapped }
    }
}

impl Target {
    pub fn footprint(&self, budget: &Budget) -> Result<Footprint> {
        match self {
            Self::Live(live) => Footprint::of_live(live, budget),
            Self::Dump(dump) => dump.footprint.clone().map_or_else(|| Footprint::estimate(dump, budget), Ok),
        }
    }
}

impl Footprint {
    fn of_live(live: &Live, budget: &Budget) -> Result<Self> {
        let text = std::fs::read(live.proc_path("smaps")).map_err(|error| access::lost(live.pid(), &error))?;
        let kernel_resident = Status::of(live.pid()).ok().and_then(|status| status.bytes("VmRSS"));
        let (mut this, pagemap) = (Self { kernel_resident, ..Self::default() }, Pagemap::open(live));
        let regions = parse_smaps(&text);
        for region in regions.iter().filter(|region| region.is_anonymous()) {
            budget.check()?;
            let range = region.range();
            let mut pages = |bytes: u64, scan: &dyn Fn() -> Option<Vec<Range<Addr>>>| match bytes {
                0 => Vec::new(),
                _ if bytes == range.end.since(range.start) => vec![(region.start, region.end)],
                _ => {
                    scan().map(|runs| runs.iter().map(|run| (run.start.0, run.end.0)).collect()).unwrap_or_else(|| {
                        this.lacks_pages = true;
                        vec![(region.start, region.start + bytes)]
                    })
                }
            };
            let resident = pages(region.resident, &|| pagemap.resident(&range));
            let swapped = pages(region.swapped, &|| pagemap.swapped(&range));
            this.resident.extend(resident);
            this.swapped.extend(swapped);
        }
        Ok(Self { regions, ..this })
    }

    /// A page that was never touched is dumped as zeros, and few others hold nothing else.
    fn estimate(dump: &Dump, budget: &Budget) -> Result<Self> {
        let (mut this, mut scratch) = (Self { is_estimate: true, ..Self::default() }, Vec::new());
        let held = dump.segments.iter().filter(|it| it.file_offset.is_some_and(|at| at < dump.bytes.len() as u64));
        budget.begin("Finding the pages in use", dump.bytes.len() as u64);
        // Damaged headers can claim the same bytes many times.
        let pages =
            held.flat_map(|it| (it.start.0..it.end.0).step_by(BLOCK as usize).take(dump.bytes.len() / BLOCK as usize));
        for page in pages.take(2 * dump.bytes.len() / BLOCK as usize + dump.segments.len()) {
            budget.advance(BLOCK)?;
            if dump.lend(Addr(page), BLOCK as usize, &mut scratch).is_ok_and(|bytes| *bytes != [0; BLOCK as usize]) {
                match this.resident.last_mut().filter(|last| last.1 == page) {
                    Some(last) => last.1 = page.saturating_add(BLOCK),
                    None => this.resident.push((page, page.saturating_add(BLOCK))),
                }
            }
        }
        let region = |mapping: &Mapping| {
            // gdb dumps reserved address space as readable, and a file whole once any of it has changed.
            let is_own = mapping.is_writable || mapping.path.is_some();
            let resident = if mapping.is_writable { overlap(&this.resident, &(mapping.start..mapping.end)) } else { 0 };
            Region {
                resident,
                proportional: resident,
                is_accessible: mapping.is_readable && is_own,
                ..Region::of(mapping)
            }
        };
        Ok(Self { regions: dump.mappings.iter().map(region).collect(), ..this })
    }

    /// Of anonymous memory that is accessible.
    pub fn amount(&self, range: &Range<Addr>) -> Amount {
        Amount {
            committed: range.end.since(range.start),
            resident: overlap(&self.resident, range),
            swapped: overlap(&self.swapped, range),
        }
    }

    /// Whether anonymous memory can be read without the kernel having to bring it in.
    pub fn is_in_ram(&self, addr: Addr) -> bool {
        self.lacks_pages || overlap(&self.resident, &(addr..addr.plus(1))) > 0
    }

    pub fn is_swapped(&self, addr: Addr) -> bool {
        !self.lacks_pages && overlap(&self.swapped, &(addr..addr.plus(1))) > 0
    }

    pub fn resident_runs(&self, range: &Range<Addr>) -> impl Iterator<Item = Range<Addr>> {
        clipped(&self.resident, range.clone())
    }

    pub fn region_at(&self, addr: Addr) -> Option<&Region> {
        self.regions.get(self.regions.partition_point(|region| region.end <= addr.0)).filter(|it| it.start <= addr.0)
    }
}

fn clipped(runs: &[(u64, u64)], Range { start, end }: Range<Addr>) -> impl Iterator<Item = Range<Addr>> {
    let from_start = runs.iter().skip(runs.partition_point(|run| run.1 <= start.0));
    from_start.take_while(move |run| run.0 < end.0).map(move |run| Addr(run.0).max(start)..Addr(run.1).min(end))
}

fn overlap(runs: &[(u64, u64)], range: &Range<Addr>) -> u64 {
    clipped(runs, range.clone()).map(|run| run.end.since(run.start)).fold(0, u64::saturating_add)
}

fn parse_smaps(text: &[u8]) -> Vec<Region> {
    let mut regions = Vec::<Region>::new();
    for line in text.split(|byte| *byte == b'\n') {
        // A mapping starts with a hexadecimal address, and each of its figures with a capital.
        if !line.first().is_some_and(u8::is_ascii_uppercase) {
            regions.extend(parse_mapping(line).as_ref().map(Region::of));
            continue;
        }
        let figure =
            |key: &[u8]| str::from_utf8(line.strip_prefix(key)?).ok()?.trim().strip_suffix(" kB")?.parse::<u64>().ok();
        let bytes = |key| figure(key).map_or(0, |kibibytes| kibibytes << 10);
        if let Some(region) = regions.last_mut() {
            // Pages of hugetlbfs have lines of their own.
            let huge = bytes(b"Private_Hugetlb:") + bytes(b"Shared_Hugetlb:");
            region.resident += bytes(b"Rss:") + huge;
            region.proportional += bytes(b"Pss:") + huge;
            region.swapped += bytes(b"Swap:");
        }
    }
    regions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_written_pages_are_resident() {
        let page = procfs::page_size() as usize;
        let mut map = memmap2::MmapMut::map_anon(8 * page).unwrap();
        map.advise(memmap2::Advice::NoHugePage).ok();
        (map[page], map[2 * page], map[6 * page]) = (1, 1, 1);
        std::hint::black_box(map[4 * page]);
        let footprint =
            Footprint::of_live(&Live::open(std::process::id() as i32).unwrap(), &Budget::default()).unwrap();
        let at = |pages: usize| Addr((map.as_ptr() as usize + pages * page) as u64);
        assert_eq!(Vec::from_iter(footprint.resident_runs(&(at(0)..at(8)))), [at(1)..at(3), at(6)..at(7)]);
    }

    #[test]
    fn swap_and_huge_pages_are_read() {
        let text = b"1000-9000 rw-p 00000000 00:00 0 \nRss:  8 kB\nPss:  4 kB\nSwap: 12 kB\nSwapPss: 1 kB\nPrivate_Hugetlb: 2 kB\n";
        let [region] = &parse_smaps(text)[..] else { panic!() };
        assert_eq!([region.resident, region.proportional, region.swapped], [10 << 10, 6 << 10, 12 << 10]);
    }
}
