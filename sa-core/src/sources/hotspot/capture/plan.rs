//! Decides which of a process's memory a snapshot holds, and how each part is obtained.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustc_hash::FxHashSet;
use types_db::layout::vm::CollectedHeap;

use crate::process::{Mapping, Pagemap, Target, coalesce};
use crate::sources::hotspot::Probe;
use crate::{Addr, Result};

pub type Ranges = Vec<Range<Addr>>;

pub fn total(ranges: &[Range<Addr>]) -> u64 {
    ranges.iter().map(|range| range.end.since(range.start)).sum()
}

/// What stays the same from one look at the process to the next.
pub struct Scope<'a> {
    pub heap: Ranges,
    pub with_heap: bool,
    /// The libraries whose files the snapshot holds, and those of which it must hold the memory.
    pub stored_libraries: FxHashSet<&'a Path>,
    pub lost_libraries: FxHashSet<&'a Path>,
    pub class_archives: Option<Range<Addr>>,
}

#[derive(Default)]
pub struct Plan {
    pub mappings: Vec<Mapping>,
    /// What the JVM writes to. Small mappings come first: they are the stacks and the VM's own structures.
    pub changing: Ranges,
    /// Pages of files that the snapshot does not hold whole.
    pub constant: Ranges,
    pub zeros: Ranges,
}

enum Backing {
    Anonymous,
    StoredFile,
    /// Private pages over a file that is not stored.
    OtherFile,
    /// Can change without a page becoming the process's own.
    Shared,
    /// The application's data, the JDK's module image, devices.
    Unneeded,
}

/// The address ranges of the Java heap, with each of ZGC's views.
pub fn heap_ranges(probe: &Probe<'_>, mappings: &[Mapping]) -> Result<Ranges> {
    let views = mappings.iter().filter(|it| it.path.as_deref().is_some_and(is_heap_file));
    let mut ranges: Ranges = views.map(|view| view.start..view.end).collect();
    let layout = probe.layout::<CollectedHeap>()?;
    let reserved = probe.global_ptr(layout.instance)?.plus(layout.reserved.offset);
    let start = probe.get_ptr(reserved, layout.region_start)?;
    // ZGC's reservation can have other mappings in its gaps.
    if ranges.is_empty() {
        ranges.push(start..start.index(probe.get(reserved, layout.region_words)?, 8));
    }
    coalesce(&mut ranges);
    Ok(ranges)
}

fn is_heap_file(path: &Path) -> bool {
    path.as_os_str().as_bytes().starts_with(b"/memfd:java_heap")
}

impl Scope<'_> {
    /// `used_heap` is needed only where the heap is a shared mapping.
    pub fn plan(&self, target: &Target, used_heap: &[Range<Addr>]) -> Result<Plan> {
        let mut plan = Plan { mappings: target.mappings()?, ..Plan::default() };
        let pagemap = target.live().map(Pagemap::open);
        let dumped: Ranges = target.dump().into_iter().flat_map(|dump| dump.stored_ranges()).collect();
        let mut changing: Vec<Ranges> = Vec::new();
        for mapping in plan.mappings.iter().filter(|mapping| mapping.is_readable) {
            let whole = mapping.start..mapping.end;
            for range in if self.with_heap { vec![whole] } else { without(whole, &self.heap) } {
                let written =
                    || pagemap.as_ref().map_or_else(|| within(&range, &dumped), |pages| pages.written(&range));
                match self.backing(mapping) {
                    Backing::Unneeded => {}
                    Backing::StoredFile if mapping.is_executable && pagemap.is_none() => {}
                    Backing::StoredFile => changing.push(written()),
                    Backing::Shared if pagemap.is_none() => changing.push(written()),
                    Backing::Shared if self.is_in_heap(mapping) => changing.push(within(&range, used_heap)),
                    Backing::Shared => changing.push(vec![range]),
                    backing => {
                        let written = written();
                        match backing {
                            Backing::OtherFile => plan.constant.extend(without(range, &written)),
                            _ if pagemap.is_some() => plan.zeros.extend(without(range, &written)),
                            _ => {}
                        }
                        changing.push(written);
                    }
                }
            }
        }
        changing.sort_by_cached_key(|ranges| total(ranges));
        plan.changing = changing.concat();
        Ok(plan)
    }

    fn is_in_heap(&self, mapping: &Mapping) -> bool {
        self.heap.iter().any(|range| range.contains(&mapping.start))
    }

    fn backing(&self, mapping: &Mapping) -> Backing {
        let Some(path) = mapping.path.as_deref() else { return Backing::Anonymous };
        let name = path.to_string_lossy();
        let is_archive = self.class_archives.as_ref().is_some_and(|range| range.contains(&mapping.start))
            || path.extension().is_some_and(|extension| extension == "jsa" || extension == "aot");
        match &*name {
            _ if self.stored_libraries.contains(path) => Backing::StoredFile,
            "[heap]" | "[stack]" | "/anon_hugepage" => Backing::Anonymous,
            _ if name.starts_with("[anon:") || name.starts_with("[stack:") => Backing::Anonymous,
            _ if is_archive || name == "[vdso]" || self.lost_libraries.contains(path) => Backing::OtherFile,
            _ if name.contains("/hsperfdata_") || self.is_in_heap(mapping) => Backing::Shared,
            _ => Backing::Unneeded,
        }
    }
}

/// The parts of `range` inside `parts`, which are sorted and apart.
fn within(range: &Range<Addr>, parts: &[Range<Addr>]) -> Ranges {
    let overlapping = parts.iter().skip(parts.partition_point(|part| part.end <= range.start));
    let clipped = overlapping
        .take_while(|part| part.start < range.end)
        .map(|it| it.start.max(range.start)..it.end.min(range.end));
    clipped.filter(|part| !part.is_empty()).collect()
}

/// The parts of `range` outside `holes`, which are sorted and apart.
fn without(range: Range<Addr>, holes: &[Range<Addr>]) -> Ranges {
    let holes = within(&range, holes);
    let starts = std::iter::once(range.start).chain(holes.iter().map(|hole| hole.end));
    let ends = holes.iter().map(|hole| hole.start).chain([range.end]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_byte_is_within_or_without(ends in (0..60u64, 0..60u64), parts in prop::collection::vec((0..60u64, 1..9u64), 0..6)) {
            let range = Addr(ends.0)..Addr(ends.0 + ends.1);
            let mut parts: Ranges = parts.into_iter().map(|(start, length)| Addr(start)..Addr(start + length)).collect();
            let holds = |ranges: &Ranges, addr| ranges.iter().any(|range| range.contains(&Addr(addr)));
            let original = parts.clone();
            coalesce(&mut parts);
            for addr in 0..130 {
                let in_range = range.contains(&Addr(addr));
                prop_assert_eq!(holds(&within(&range, &parts), addr), in_range && holds(&original, addr));
                prop_assert_eq!(holds(&without(range.clone(), &parts), addr), in_range && !holds(&original, addr));
            }
        }
    }
}
