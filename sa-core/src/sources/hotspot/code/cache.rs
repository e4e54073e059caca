//! `CodeHeap`: a run of blocks, and a map with one byte for each segment that leads back to its block's start
//! (`memory/heap.hpp`).

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use types_db::layout::jit::{Code, CodeHeapAccounts};
use types_db::layout::vm::GrowableArray;

use super::{Blob, Span};
use crate::sources::hotspot::Probe;
use crate::{Addr, Error, Result};

const MAX_HEAPS: u64 = 16;
const UNUSED_SEGMENT: u8 = 0xff;
/// The VM refuses a larger code cache.
const LARGEST_HEAP: u64 = 4 << 30;

pub struct CodeCache {
    pub layout: Arc<Code>,
    pub heaps: Vec<CodeHeap>,
    /// The template interpreter's code. It lies inside a blob.
    pub interpreter: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct CodeHeap {
    pub addr: Addr,
    pub committed: Span,
    pub reserved: Span,
    segment_map: Addr,
    log2_segment: u32,
}

/// One allocation, or one hole, of a heap.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub span: Span,
    /// Where its blob starts; `None` if it is free.
    pub blob: Option<Addr>,
}

impl Probe<'_> {
    pub fn code_cache(&self) -> Result<Rc<CodeCache>> {
        self.shared(|| CodeCache::read(self))
    }

    /// The blob that holds `pc`, in its code or in its data.
    pub fn blob_at(&self, pc: Addr) -> Result<Option<Rc<Blob>>> {
        self.code_cache()?.blob_at(self, pc)
    }
}

impl CodeCache {
    fn read(probe: &Probe<'_>) -> Result<Self> {
        let layout = probe.layout::<Code>()?;
        let addresses = match (layout.heap.list, layout.heap.only) {
            (Some(list), _) => {
                let (array, list) = (probe.layout::<GrowableArray>()?, probe.global_ptr(list)?);
                let count = Some(probe.get(list, array.length)?).filter(|count| *count <= MAX_HEAPS);
                let count = count.ok_or(Error::corrupt("the list of code heaps", list))?;
                probe.pointers(probe.get_ptr(list, array.data)?, count)?
            }
            (None, only) => vec![probe.global_ptr(only.ok_or(Error::Missing("CodeCache::_heaps"))?)?],
        };
        let heaps: Vec<_> =
            addresses.into_iter().map(|addr| CodeHeap::read(probe, &layout, addr)).collect::<Result<_>>()?;
        let queue = probe.global_ptr(layout.interpreter.queue)?;
        let start = probe.get_ptr(queue, layout.interpreter.buffer)?;
        let interpreter = Span::new(start, start.plus(probe.get(queue, layout.interpreter.limit)?));
        // A list or a heap that is damaged can look empty.
        if !heaps.iter().any(|heap| heap.committed.contains(start)) {
            return Err(Error::corrupt("the code heap of the interpreter", start));
        }
        Ok(Self { layout, heaps, interpreter })
    }

    /// Whether `pc` lies in memory that is reserved for code. This reads nothing.
    pub fn contains(&self, pc: Addr) -> bool {
        self.heaps.iter().any(|heap| heap.reserved.contains(pc))
    }

    pub fn blob_at(&self, probe: &Probe<'_>, pc: Addr) -> Result<Option<Rc<Blob>>> {
        let Some(heap) = self.heaps.iter().find(|heap| heap.committed.contains(pc)) else { return Ok(None) };
        let Some(segment) = heap.first_segment(probe, pc.since(heap.committed.start) >> heap.log2_segment)? else {
            return Ok(None);
        };
        let Some(addr) = heap.block_at(probe, &self.layout, heap.segment_start(segment))?.blob else { return Ok(None) };
        Ok(Some(Blob::at(probe, addr)?).filter(|blob| blob.span().contains(pc)))
    }
}

impl CodeHeap {
    pub fn segment_map_range(&self) -> std::ops::Range<Addr> {
        let segments = self.reserved.end.since(self.reserved.start) >> self.log2_segment;
        self.segment_map..self.segment_map.plus(segments.next_multiple_of(crate::process::BLOCK))
    }

    fn read(probe: &Probe<'_>, code: &Code, addr: Addr) -> Result<Self> {
        let layout = &code.heap;
        let bound = |field| probe.get_ptr(addr, layout.memory.then(field));
        let low = bound(layout.low)?;
        let (committed, reserved) = (Span::new(low, bound(layout.high)?), Span::new(low, bound(layout.limit)?));
        let log2_segment = probe.get(addr, layout.log2_segment)? as u32;
        if !(4..=16).contains(&log2_segment) || committed.end > reserved.end || reserved.len() > LARGEST_HEAP {
            return Err(Error::corrupt("a code heap", addr));
        }
        let segment_map = probe.get_ptr(addr, layout.segment_map.then(layout.low))?;
        Ok(Self { addr, committed, reserved, segment_map, log2_segment })
    }

    pub(super) fn segment_start(&self, segment: u64) -> Addr {
        self.committed.start.index(segment, 1 << self.log2_segment)
    }

    /// The first segment of the block that `segment` belongs to, if any does.
    fn first_segment(&self, probe: &Probe<'_>, mut segment: u64) -> Result<Option<u64>> {
        loop {
            match probe.u8(self.segment_map.plus(segment))? {
                UNUSED_SEGMENT => return Ok(None),
                0 => return Ok(Some(segment)),
                hop => segment = segment.checked_sub(hop.into()).ok_or(Error::corrupt("a code heap", self.addr))?,
            }
        }
    }

    pub(super) fn block_at(&self, probe: &Probe<'_>, code: &Code, start: Addr) -> Result<Block> {
        let damaged = || Error::corrupt("a block of the code cache", start);
        let segments = probe.get(start, code.heap.block_segments)?;
        if segments == 0 || segments > self.reserved.end.since(start) >> self.log2_segment {
            return Err(damaged());
        }
        // Else a damaged length could swallow the next blocks, or end the walk as if the heap did.
        let first = start.since(self.committed.start) >> self.log2_segment;
        if self.first_segment(probe, first + segments - 1)? != Some(first) {
            return Err(damaged());
        }
        let is_used = probe.get(start, code.heap.block_is_used)? != 0;
        let span = Span::new(start, start.plus(segments << self.log2_segment));
        Ok(Block { span, blob: is_used.then(|| start.plus(code.heap.block.0)) })
    }

    /// Visits every block up to the part that was never used. After a damaged one, the map finds the next.
    pub(super) fn each_block(
        &self,
        probe: &Probe<'_>,
        code: &Code,
        mut visit: impl FnMut(Block) -> Result<()>,
    ) -> Result<()> {
        let accounts = probe.layout::<CodeHeapAccounts>()?;
        // A heap only grows, so all that it had at the start must be met.
        let (committed, used) =
            (self.committed.len() >> self.log2_segment, probe.get(self.addr, accounts.first_unused_segment)?);
        let (mut segment, mut holes, mut unowned) = (0, FxHashSet::default(), None);
        while segment < committed {
            let mark = || probe.u8(self.segment_map.plus(segment));
            let start = self.segment_start(segment);
            // Blocks may have been merged since the last one was read, and then none starts here.
            let read = || (mark()? == 0).then(|| self.block_at(probe, code, start)).transpose();
            if segment >= used && mark()? == UNUSED_SEGMENT {
                break;
            }
            let block = probe.row("block", start, read)?.flatten();
            unowned = unowned.or(block.is_none().then_some(start));
            holes.extend(block.filter(|block| block.blob.is_none()).map(|block| block.span.start));
            segment += block.map_or(1, |block| block.span.len() >> self.log2_segment);
            block.map(&mut visit).transpose()?;
        }
        if probe.target().live().is_none() {
            // In a dump, each segment is in a block, and each free block is in the list of holes.
            let first_hole = probe.get_ptr(self.addr, accounts.free_list)?;
            for hole in probe.list("a code heap's holes", first_hole, accounts.next_free).flatten() {
                holes.remove(&hole);
            }
            if let Some(start) = unowned.or(holes.into_iter().min()) {
                probe.warn("block", format_args!("code may be missing: {}", Error::corrupt("the code cache", start)));
            }
        }
        Ok(())
    }
}

impl Block {
    /// Asked past the cache.
    pub(super) fn was_freed(self, probe: &Probe<'_>, code: &Code) -> Result<bool> {
        Ok(probe.get_fresh(self.span.start, code.heap.block_is_used)? == 0)
    }
}
