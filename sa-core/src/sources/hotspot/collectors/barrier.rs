//! Turns the bits of a reference into the address of its object, as the collector's load barrier would
//! (`gc/shenandoah/shenandoahForwarding.hpp`).

use std::ops::Range;

use super::shenandoah::COLLECTION_SET;
use super::survey::{Collector, Extents, Survey};
use super::z_barrier::{RecentTables, ZBarrier};
use crate::process::Memory;
use crate::process::reader::Reader;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::heap::classes::{u32_at, u64_at};
use crate::sources::hotspot::oop::{ObjectFormat, Packing};
use crate::{Addr, Result};

/// The low bits of a mark word that holds the address of its object's new copy.
pub const FORWARDED: u64 = 3;

#[derive(Clone)]
pub enum Barrier {
    None,
    /// An object in the collection set may have been copied. Without a survey, any may.
    Shenandoah(Option<Extents>),
    Z(ZBarrier),
}

impl Barrier {
    pub fn read(probe: &Probe<'_>, survey: Option<&Survey>) -> Result<Self> {
        if let Some(copied) = probe.copied() {
            return Ok(copied.heap.barrier.clone());
        }
        let collection_set = |survey: &Survey| {
            let regions = survey.regions.iter().filter(|region| region.kind == COLLECTION_SET);
            Extents::new(regions.map(|region| region.start..region.start.plus(region.used)))
        };
        Ok(match Collector::of(probe)? {
            Collector::Shenandoah => match survey.map(collection_set) {
                Some(set) if set.0.is_empty() => Self::None,
                set => Self::Shenandoah(set),
            },
            Collector::Z | Collector::GenerationalZ => Self::Z(ZBarrier::read(probe)?),
            _ => Self::None,
        })
    }

    #[inline]
    pub fn resolve(&self, reader: &Reader<'_>, recent: &RecentTables, reference: u64) -> Result<Addr> {
        match self {
            Self::None => Ok(Addr(reference)),
            Self::Z(z) => z.resolve(reader, recent, reference),
            Self::Shenandoah(set) => {
                let object = Addr(reference);
                let may_have_moved = !object.is_null() && set.as_ref().is_none_or(|set| set.around(object).is_some());
                // A reference that leads nowhere fails when its object is read.
                let mark = if may_have_moved { reader.u64(object).unwrap_or(0) } else { 0 };
                Ok(if mark & FORWARDED == FORWARDED && mark > 7 { Addr(mark & !7) } else { object })
            }
        }
    }

    /// The memory outside the heap that resolving may read.
    pub fn tables(&self, probe: &Probe<'_>) -> Result<Vec<Range<Addr>>> {
        if let Self::Z(z) = self { z.tables(probe) } else { Ok(Vec::new()) }
    }
}

/// One worker's way to decode references in bulk.
pub struct Resolver<'a> {
    barrier: &'a Barrier,
    narrow: Option<Packing>,
    reader: Reader<'a>,
    recent: RecentTables,
}

impl<'a> Resolver<'a> {
    pub fn new(barrier: &'a Barrier, format: ObjectFormat, memory: &'a dyn Memory) -> Self {
        Self { barrier, narrow: format.narrow_oops, reader: Reader::new(memory), recent: RecentTables::default() }
    }

    /// The reference at `offset` in a copy of an object. One that cannot be resolved is left as it is, to fail later.
    #[inline]
    pub fn at(&self, bytes: &[u8], offset: usize) -> Addr {
        match self.narrow {
            Some(_) => self.narrow(u32_at(bytes, offset).unwrap_or(0)),
            None => self.wide(u64_at(bytes, offset).unwrap_or(0)),
        }
    }

    #[inline]
    pub fn narrow(&self, reference: u32) -> Addr {
        self.narrow
            .filter(|_| reference != 0)
            .map_or(Addr::NULL, |packing| self.wide(packing.unpack(reference.into()).0))
    }

    #[inline]
    pub fn wide(&self, reference: u64) -> Addr {
        if matches!(self.barrier, Barrier::None) { Addr(reference) } else { self.through_barrier(reference) }
    }

    #[inline(never)]
    fn through_barrier(&self, reference: u64) -> Addr {
        self.barrier.resolve(&self.reader, &self.recent, reference).unwrap_or(Addr(reference))
    }

    /// As [`wide`](Self::wide), for what may be a plain address that generational ZGC would give this colour.
    pub fn in_colour(&self, reference: u64, colour: Option<u64>) -> Addr {
        match (self.barrier, colour) {
            (Barrier::Z(z), Some(colour)) => self.wide(z.coloured(reference, colour)),
            _ => self.wide(reference),
        }
    }

    pub fn is_generational_z(&self) -> bool {
        matches!(self.barrier, Barrier::Z(z) if z.is_generational())
    }

    /// What a word of unknown type may refer to.
    pub fn candidates(&self, word: u64, colour: Option<u64>) -> impl Iterator<Item = Addr> + use<> {
        let halves = [self.narrow(word as u32), self.narrow((word >> 32) as u32)];
        self.wide_candidates(word, colour).chain(halves.into_iter().filter(|address| !address.is_null()))
    }

    /// Without its colour, a plain address may be that of an object, or the one that an object had before it moved.
    pub fn wide_candidates(&self, word: u64, colour: Option<u64>) -> impl Iterator<Item = Addr> + use<> {
        let (moved, is_vacated) = match (self.barrier, colour) {
            (Barrier::Z(z), None) => {
                let moved = z.successor(&self.reader, &self.recent, Addr(word)).ok().flatten();
                (moved, moved.is_some() && z.is_vacated(&self.reader, Addr(word)).unwrap_or(false))
            }
            _ => (None, false),
        };
        self.in_colour(word, colour).non_null().filter(|_| !is_vacated).into_iter().chain(moved)
    }

    /// Keeps the cache of forwarding tables small.
    pub fn forget(&self) {
        self.reader.forget();
    }
}
