//! The MEMINFO section of a javacore.

use super::{Javacore, leading_hex};
use crate::Result;
use crate::base::text::{after, leading_number};
use crate::report::{Heap, HeapArea, HeapSpace, MemorySegments, OpenJ9Memory};
use crate::sources::openj9::arguments;

impl Javacore {
    pub fn heap(&self) -> Result<Heap> {
        self.require("1STHEAPINUSE", "MEMINFO").or_else(|_| self.require("1STHEAPALLOC", "MEMINFO"))?;
        let total = |tag| self.value(tag).and_then(amount);
        let totals = total("1STHEAPINUSE").zip(total("1STHEAPTOTAL"));
        let Some((used, capacity)) = totals.or_else(|| self.totals_of_java_6()) else {
            return Err(crate::Error::Access(format!("the heap's totals in {} are damaged", self.path.display())));
        };
        Ok(Heap {
            collector: self.policy(),
            used,
            capacity,
            max: arguments::max_heap(&self.arguments()),
            collections: self.collections(),
            collecting: false,
            // A javacore does not say how the bytes in use are shared out.
            spaces: vec![HeapSpace { name: "object memory".to_owned(), used, capacity, start: None }],
            regions: Vec::new(),
            openj9: Some(OpenJ9Memory { areas: self.areas(), segments: self.segments() }),
        })
    }

    /// The bytes in use and in all, from `Bytes of Heap Space Free: 80000` and its like, which are hexadecimal.
    fn totals_of_java_6(&self) -> Option<(u64, u64)> {
        // The number on a file's last line may have been cut off.
        let is_whole = |tag| self.records().last().is_some_and(|(last, _)| last != tag);
        let bytes = |tag| leading_hex(after(self.value(tag)?, ":")?).filter(|_| is_whole(tag));
        let capacity = bytes("1STHEAPALLOC")?;
        Some((capacity.checked_sub(bytes("1STHEAPFREE")?)?, capacity))
    }

    /// The history is newest first. A scavenge's start counts those before it.
    pub(super) fn collections(&self) -> Option<u64> {
        let greatest = |key| self.values("3STHSTTYPE").filter_map(|event| leading_number(after(event, key)?)).max();
        [greatest("globalcount="), greatest("scavengecount=")].into_iter().flatten().reduce(u64::saturating_add)
    }

    /// From `id start end size Generational/Tenured Region`.
    fn areas(&self) -> Vec<HeapArea> {
        let mut areas: Vec<HeapArea> = Vec::new();
        for region in self.values("1STHEAPREGION") {
            let Some(size) = region.split_whitespace().nth(3).and_then(leading_hex) else { continue };
            let kind = region.rsplit('/').next().unwrap_or_default().split_whitespace().next().unwrap_or_default();
            let name = if region.contains('/') { kind.to_lowercase() } else { "region".to_owned() };
            match areas.iter_mut().find(|area| area.name == name) {
                Some(area) => area.capacity = area.capacity.saturating_add(size),
                None => areas.push(HeapArea { used_after_gc: self.used_after_gc(&name), name, capacity: size }),
            }
        }
        areas
    }

    /// From `newspace=free/size oldspace=free/size`.
    fn used_after_gc(&self, area: &str) -> Option<u64> {
        let key = [("nursery", "newspace="), ("tenured", "oldspace=")].iter().find(|(name, _)| *name == area)?.1;
        let mut ends = self.values("3STHSTTYPE").filter(|event| event.contains(" end: "));
        let (free, size) = ends.find_map(|event| after(event, key))?.split_once('/')?;
        leading_number(size)?.checked_sub(leading_number(free)?)
    }

    pub(super) fn segments(&self) -> Vec<MemorySegments> {
        let mut all = Vec::new();
        for (tag, text) in self.records().filter(|(tag, _)| tag.starts_with("1STSEG")) {
            match (tag, all.last_mut()) {
                ("1STSEGTYPE", _) => {
                    all.push(MemorySegments { name: text.to_owned(), used: None, capacity: None, limit: None })
                }
                ("1STSEGINUSE", Some(MemorySegments { used: figure, .. }))
                | ("1STSEGTOTAL", Some(MemorySegments { capacity: figure, .. }))
                | ("1STSEGLIMIT", Some(MemorySegments { limit: figure, .. })) => *figure = amount(text),
                _ => {}
            }
        }
        all
    }
}

/// From `Total memory: 8388608 (0x800000)`. Without the bracket, the number may have been cut off.
fn amount(text: &str) -> Option<u64> {
    leading_number(after(text, ":")?.split_once('(')?.0)
}
