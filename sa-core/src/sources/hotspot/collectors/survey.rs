//! What a collector says of its heap at one moment: spaces and regions for people, and spans for the walker.

use std::ops::Range;

use types_db::layout::heap::FullCollections;
use types_db::layout::vm::{AbsentFlags, CollectedHeap};

use super::g1_bitmap::MarkBitmap;
use super::{contiguous, g1, shenandoah, tlab, z_pages};
use crate::process::coalesce;
use crate::report::{HeapRegion, HeapSpace};
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

/// More regions or pages than any collector makes.
pub const MAX_REGIONS: u64 = 1 << 23;
/// No collector takes a larger heap.
pub const LARGEST_HEAP: u64 = 1 << 44;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collector {
    Serial,
    Parallel,
    Cms,
    G1,
    Shenandoah,
    Z,
    GenerationalZ,
    Epsilon,
}

impl Collector {
    pub fn of(probe: &Probe<'_>) -> Result<Self> {
        const BY_FLAG: [(&str, Collector); 8] = [
            ("UseG1GC", Collector::G1),
            ("UseParallelGC", Collector::Parallel),
            ("UseConcMarkSweepGC", Collector::Cms),
            ("UseShenandoahGC", Collector::Shenandoah),
            ("UseZGC", Collector::Z),
            ("UseEpsilonGC", Collector::Epsilon),
            ("UseSerialGC", Collector::Serial),
            ("UseParNewGC", Collector::Serial),
        ];
        let identify = || {
            for (flag, collector) in BY_FLAG {
                if probe.is_flag_on(flag)? {
                    let is_generational = collector == Self::Z && z_pages::is_generational(probe)?;
                    return Ok(if is_generational { Self::GenerationalZ } else { collector });
                }
            }
            let unknown = || Error::Unsupported("this JVM runs a collector that rsa does not know".into());
            probe.layout::<AbsentFlags>()?.is_serial_implied.then_some(Self::Serial).ok_or_else(unknown)
        };
        probe.vm.constant(identify).map(|collector| *collector)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Serial => "Serial",
            Self::Parallel => "Parallel",
            Self::Cms => "CMS",
            Self::G1 => "G1",
            Self::Shenandoah => "Shenandoah",
            Self::Z => "ZGC",
            Self::GenerationalZ => "Generational ZGC",
            Self::Epsilon => "Epsilon",
        }
    }

    /// Whether its objects can only be found from the roots, since what lies between them cannot be parsed.
    pub fn must_be_traced(self) -> bool {
        matches!(self, Self::Shenandoah | Self::Z | Self::GenerationalZ)
    }
}

/// How the objects of a span are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Each follows the one before.
    Packed,
    /// As `Packed`, and the last may be still without a header. In a JVM that runs, that explains any failure.
    Buffer { is_live: bool },
    /// There is one, at the start.
    Single,
    /// Each has its bit set. Between them lie dead objects, whose classes may be gone.
    Marked { bitmap: MarkBitmap, at_least_bytes: u64 },
    /// As `Packed`, with CMS's free chunks in between. No block is smaller than `smallest`.
    FreeList { smallest: u64 },
    /// Only references lead to them.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: Addr,
    pub end: Addr,
    pub form: Form,
    /// Young collections leave the span alone for as long as this stays the same. `None` if any may empty it.
    pub stamp: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Survey {
    pub spaces: Vec<HeapSpace>,
    pub regions: Vec<HeapRegion>,
    /// In address order.
    pub spans: Vec<Span>,
    pub full_collections: u64,
}

impl Survey {
    /// Reads past the cache, so a collection at the same time makes it fail or lie: check the epoch afterwards.
    pub fn take(probe: &Probe<'_>) -> Result<Self> {
        if let Some(copied) = probe.copied() {
            return Ok(copied.heap.survey.clone());
        }
        probe.forget();
        let heap = probe.global_ptr(probe.layout::<CollectedHeap>()?.instance)?;
        let mut survey = Self::default();
        match Collector::of(probe)? {
            Collector::Serial => contiguous::serial(probe, heap, &mut survey),
            Collector::Parallel => contiguous::parallel(probe, heap, &mut survey),
            Collector::Cms => contiguous::cms(probe, heap, &mut survey),
            Collector::Epsilon => contiguous::epsilon(probe, heap, &mut survey),
            Collector::G1 => g1::survey(probe, heap, &mut survey),
            Collector::Shenandoah => shenandoah::survey(probe, heap, &mut survey),
            Collector::Z | Collector::GenerationalZ => z_pages::survey(probe, &mut survey),
        }?;
        survey.full_collections = probe.get(heap, probe.layout::<FullCollections>()?.count)?;
        survey.spans.retain(|span| span.start < span.end);
        survey.spans.sort_by_key(|span| span.start);
        let extent =
            survey.spans.last().zip(survey.spans.first()).map_or(0, |(last, first)| last.end.since(first.start));
        let is_aligned = survey.spans.iter().all(|span| (span.start.0 | span.end.0).is_multiple_of(8));
        let is_disjoint = survey.spans.iter().zip(survey.spans.iter().skip(1)).all(|(a, b)| a.end <= b.start);
        let limit = probe.flag_number("MaxHeapSize")?.map_or(LARGEST_HEAP, |max| (max as u64).saturating_mul(2));
        if extent > LARGEST_HEAP || !is_disjoint || survey.bytes() > limit || !is_aligned {
            return Err(Error::corrupt("the heap's list of spaces", heap));
        }
        Ok(survey)
    }

    /// As [`take`](Self::take), less the unused ends of the threads' allocation buffers.
    pub fn parsable(probe: &Probe<'_>) -> Result<Self> {
        let mut survey = Self::take(probe)?;
        if probe.copied().is_some() {
            return Ok(survey);
        }
        // After the tops: a buffer below a top is then either current, or has been filled up.
        survey.spans = tlab::cut_out(&survey.spans, &tlab::buffers(probe)?, probe.target().live().is_some());
        Ok(survey)
    }

    pub fn bytes(&self) -> u64 {
        self.spans.iter().map(|span| span.end.since(span.start)).sum()
    }

    /// The memory in use, with neighbouring spans joined.
    pub fn extents(&self) -> Extents {
        Extents::new(self.spans.iter().map(|span| span.start..span.end))
    }

    pub(super) fn add_space(&mut self, name: &str, used: u64, capacity: u64, start: Option<Addr>) {
        self.spaces.push(HeapSpace { name: name.to_owned(), used, capacity: capacity.max(used), start });
    }

    /// The bytes used by the regions of one kind, and their capacity.
    pub(super) fn total_of(&self, kind: &str) -> (u64, u64) {
        let regions = self.regions.iter().filter(|region| region.kind == kind);
        regions.fold((0, 0), |(used, capacity), region| (used + region.used, capacity + region.capacity))
    }
}

/// Disjoint ranges of addresses, in order.
#[derive(Clone, Debug, Default)]
pub struct Extents(pub Vec<Range<Addr>>);

impl Extents {
    pub fn new(ranges: impl IntoIterator<Item = Range<Addr>>) -> Self {
        let mut ranges = Vec::from_iter(ranges);
        coalesce(&mut ranges);
        Self(ranges)
    }

    pub fn around(&self, addr: Addr) -> Option<&Range<Addr>> {
        self.0.get(self.0.partition_point(|range| range.end <= addr)).filter(|range| range.start <= addr)
    }

    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|range| range.end.since(range.start)).sum()
    }
}

/// Copies of the structures of `size` bytes at `addresses`, in few system calls. One that is missing is all zeros.
pub(super) fn read_structures(probe: &Probe<'_>, addresses: &[Addr], size: u64) -> Result<Vec<Vec<u8>>> {
    let mut copies = vec![vec![0; size.min(4096) as usize]; addresses.len()];
    let mut requests: Vec<_> = addresses.iter().copied().zip(copies.iter_mut().map(Vec::as_mut_slice)).collect();
    if probe.memory().read_many(&mut requests).is_err() {
        for (addr, copy) in requests {
            if probe.row("structure", addr, || probe.memory().read(addr, copy))?.is_none() {
                copy.fill(0);
            }
        }
    }
    Ok(copies)
}
