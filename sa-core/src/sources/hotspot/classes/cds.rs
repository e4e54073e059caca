//! Class data sharing: the mapped archives, and the classes that came from them (`cds/filemap.hpp`).

use std::ops::Range;

use rustc_hash::FxHashSet;
use types_db::layout::classes::cds::{Archives, SharedRange};

use super::list;
use crate::report::{Cds, CdsArchive, CdsRegion, FlagValue, SharedClass};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Klass, find_classes};
use crate::{Addr, Error, Result};

const STATIC_MAGIC: u64 = 0xf00b_aba2;
const DYNAMIC_MAGIC: u64 = 0xf00b_aba8;
/// Offsets within an archive have 32 bits.
const LARGEST_REGION: u64 = 4 << 30;

/// The addresses of shared metadata.
#[derive(Default)]
pub struct SharedSpace(Vec<Range<Addr>>);

impl SharedSpace {
    pub fn read(probe: &Probe<'_>) -> Result<Self> {
        Ok(match exported_range(probe)? {
            Some(range) => Self(vec![range]),
            None => static_archive(probe)?.as_ref().map(Self::of).unwrap_or_default(),
        })
    }

    fn of(archive: &CdsArchive) -> Self {
        Self(archive.regions.iter().filter_map(|it| Some(it.address?..it.address?.plus(it.size))).collect())
    }

    pub fn holds(&self, address: Addr) -> bool {
        self.0.iter().any(|range| range.contains(&address))
    }
}

/// `None` before JDK 17, whose tables do not say.
pub fn exported_range(probe: &Probe<'_>) -> Result<Option<Range<Addr>>> {
    let layout = probe.layout::<SharedRange>()?;
    layout.base.zip(layout.top).map(|(base, top)| Ok(probe.global_ptr(base)?..probe.global_ptr(top)?)).transpose()
}

fn static_archive(probe: &Probe<'_>) -> Result<Option<CdsArchive>> {
    let is_off = match exported_range(probe)? {
        Some(range) => range.is_empty(),
        None => probe.flag("UseSharedSpaces")? != Some(FlagValue::Bool(true)),
    };
    if is_off {
        return Ok(None);
    }
    let slot = match probe.layout::<Archives>()?.current {
        Some(current) => Addr(current.address),
        None => probe.local_symbol("_ZN11FileMapInfo13_current_infoE")?,
    };
    archive(probe, slot, "static", STATIC_MAGIC)
}

fn archive(probe: &Probe<'_>, slot: Addr, kind: &'static str, magic: u64) -> Result<Option<CdsArchive>> {
    let layout = probe.layout::<Archives>()?;
    let Some(info) = probe.pointer(slot)?.non_null() else { return Ok(None) };
    let header = probe.get_ptr(info, layout.header)?;
    let damaged = Error::corrupt("the header of a shared archive", header);
    if probe.get(header, layout.magic)? != magic {
        return Err(damaged);
    }
    let mut regions = Vec::new();
    for (index, name) in (0..).zip(layout.names.0) {
        let region = header.plus(layout.regions.offset).index(index, layout.region_size.0);
        let (contents, is_metadata) = contents(name);
        let address = probe.get_ptr(region, layout.base)?.non_null().filter(|_| is_metadata);
        match probe.get(region, layout.used)? {
            0 => {}
            LARGEST_REGION.. => return Err(damaged),
            size => regions.push(CdsRegion { name, contents, address, size }),
        }
    }
    let size = regions.iter().map(|region| region.size).sum();
    Ok(Some(CdsArchive { kind, path: None, size, archived_classes: None, loaded_classes: 0, regions }))
}

/// What a region holds, and whether that is mapped as metadata.
fn contents(region: &str) -> (&'static str, bool) {
    match region {
        "rw" => ("read-write metadata", true),
        "ro" => ("read-only metadata", true),
        "mc" => ("method entry code", true),
        "md" => ("miscellaneous data", true),
        "bm" => ("relocation bitmaps", false),
        "ac" => ("compiled code", false),
        _ => ("heap objects", false),
    }
}

pub fn read(probe: &Probe<'_>) -> Result<Cds> {
    let mut loaded = list::describe(probe, &find_classes(probe, "*")?)?.0;
    loaded.retain(|class| class.state.is_some());
    let mut archives = Vec::from_iter(static_archive(probe)?);
    let base = archives.first().map(SharedSpace::of).unwrap_or_default();
    if base.0.iter().map(|range| range.end).max().zip(exported_range(probe)?).is_some_and(|(end, all)| end < all.end) {
        // The range may only be rounded up, so a missing symbol matters only if a class lies beyond the static archive.
        let is_needed = loaded.iter().any(|class| class.shared && !base.holds(class.address));
        let slot = probe.local_symbol("_ZN11FileMapInfo21_dynamic_archive_infoE");
        if is_needed || slot.is_ok() {
            let dynamic = || archive(probe, slot.clone()?, "dynamic", DYNAMIC_MAGIC);
            archives.extend(probe.row("archive", "on top of the static one", dynamic)?.flatten());
        }
    }
    let vtables =
        loaded.iter().filter(|class| class.shared).filter_map(|class| probe.u64(class.address).ok()).collect();
    let (mappings, mut classes) = (probe.target().mappings()?, Vec::new());
    for archive in &mut archives {
        let (space, kind) = (SharedSpace::of(archive), archive.kind);
        let mut mapped = mappings.iter().filter(|mapping| space.holds(mapping.start));
        archive.path = mapped.find_map(|mapping| mapping.path.as_deref()).map(Into::into);
        archive.archived_classes = probe.row("archive", kind, || count_classes(probe, archive, &vtables))?;
        for class in loaded.iter().filter(|class| space.holds(class.address)) {
            archive.loaded_classes += 1;
            classes.push(SharedClass { name: class.name.clone(), loader: class.loader.clone(), archive: kind });
        }
    }
    Ok(Cds {
        archives,
        unshared_classes: loaded.iter().filter(|class| !class.shared).count() as u64,
        classes,
        shared_cache: None,
    })
}

/// An archived class starts with the vtable pointer that the loaded ones have, and its pool points back at it.
fn count_classes(probe: &Probe<'_>, archive: &CdsArchive, vtables: &FxHashSet<u64>) -> Result<u64> {
    const WORDS_PER_READ: u64 = 32 << 10;
    let writable = archive.regions.iter().find(|region| region.name == "rw");
    let Some((start, words)) = writable.and_then(|it| Some((it.address?, it.size / 8))) else { return Ok(0) };
    let mut count = 0;
    for first in (0..words).step_by(WORDS_PER_READ as usize) {
        probe.budget.check()?;
        let piece = probe.pointers(start.index(first, 8), WORDS_PER_READ.min(words - first))?;
        let candidates = (first..).zip(piece).filter(|(_, word)| vtables.contains(&word.0));
        let is_class = |klass: &Klass| klass.pool(probe).and_then(|pool| pool.holder(probe)).ok() == Some(*klass);
        count += candidates.map(|(index, _)| Klass(start.index(index, 8))).filter(is_class).count() as u64;
    }
    Ok(count)
}
