//! Spaces and regions of every collector but ZGC.

use crate::{Const, Field, Layout, Missing, Resolve, Size, Static, TypeDb, layout};

layout! {
    FullCollections {
        count: Field = "CollectedHeap::_total_full_collections",
    }

    Tlab {
        in_thread: Field = "Thread::_tlab",
        size: Size = "ThreadLocalAllocBuffer",
        start: Field = "ThreadLocalAllocBuffer::_start",
        top: Field = "ThreadLocalAllocBuffer::_top",
        /// Heap sampling lowers `_end`.
        end: Field = "ThreadLocalAllocBuffer::_allocation_end" | "ThreadLocalAllocBuffer::_end",
        prefetch_words: Option<Static> = "ThreadLocalAllocBuffer::_reserve_for_allocation_prefetch"
            | "Abstract_VM_Version::_reserve_for_allocation_prefetch" in (..=26),
        filler: TlabFiller,
    }

    AllocatedBytes {
        /// Without what lies in the thread's current buffer.
        of_thread: Field = "Thread::_allocated_bytes",
        usual_buffer_words: Field = "ThreadLocalAllocBuffer::_desired_size",
        requests: AllocationRequests,
    }

    ContiguousSpace {
        bottom: Field = "ContiguousSpace::_bottom",
        top: Field = "ContiguousSpace::_top",
        end: Field = "ContiguousSpace::_end",
    }

    /// Serial, and the young generation of CMS.
    Generations {
        young: Field = "SerialHeap::_young_gen" | "GenCollectedHeap::_young_gen" | "GenCollectedHeap::_gens",
        /// Where this is absent, the pointer follows `young`.
        old: Option<Field> = "SerialHeap::_old_gen" | "GenCollectedHeap::_old_gen" in (11..),
        eden: Field = "DefNewGeneration::_eden_space",
        from: Field = "DefNewGeneration::_from_space",
        to: Field = "DefNewGeneration::_to_space",
        tenured: Field = "TenuredGeneration::_the_space",
        space: ContiguousSpace,
    }

    Cms {
        space: Field = "ConcurrentMarkSweepGeneration::_cmsSpace",
        free_lists: Field = "CompactibleFreeListSpace::_indexedFreeList[0]",
        list_stride: Size = "AdaptiveFreeList<FreeChunk>",
        list_length: Field = "AdaptiveFreeList<FreeChunk>::_count",

        dictionary: Field = "CompactibleFreeListSpace::_dictionary",
        dictionary_words: Field = "AFLBinaryTreeDictionary::_total_size",
        linear_block: Field = "CompactibleFreeListSpace::_smallLinearAllocBlock",
        linear_block_words: Field = "LinearAllocBlock::_word_size",
        smallest_chunk: Size = "FreeChunk",
    }

    Parallel {
        young: HeapMember = "ParallelScavengeHeap::_young_gen",
        old: HeapMember = "ParallelScavengeHeap::_old_gen",
        eden: Field = "PSYoungGen::_eden_space",
        from: Field = "PSYoungGen::_from_space",
        to: Field = "PSYoungGen::_to_space",
        tenured: Field = "PSOldGen::_object_space",
        bottom: Field = "MutableSpace::_bottom",
        top: Field = "MutableSpace::_top",
        end: Field = "MutableSpace::_end",
    }

    Epsilon {
        the_space: Field = "EpsilonHeap::_space",
        space: ContiguousSpace,
    }

    G1 {
        heap_size: Size = "G1CollectedHeap",
        manager: Field = "G1CollectedHeap::_hrm",
        table: Field = "G1HeapRegionManager::_regions" | "HeapRegionManager::_regions",
        table_base: Field = "G1HeapRegionTable::_base",
        table_length: Field = "G1HeapRegionTable::_length",
        region_bytes: Static = "G1HeapRegion::GrainBytes" | "HeapRegion::GrainBytes",
        region_size: Size = "G1HeapRegion" | "HeapRegion",
        bottom: Field = "G1HeapRegion::_bottom" | "HeapRegion::_bottom",
        top: Field = "G1HeapRegion::_top" | "HeapRegion::_top",
        tag: Field = "G1HeapRegion::_type" | "HeapRegion::_type",
        archive_mask: Option<Const> = "HeapRegionType::ArchiveMask" in (11..=17),
        /// Below this, only marked objects are sound.
        marked_limit: Field =
            "G1HeapRegion::_parsable_bottom" | "HeapRegion::_parsable_bottom" | "HeapRegion::_prev_top_at_mark_start",
        marking: G1Marking,
        monitoring: Field = "G1CollectedHeap::_monitoring_support" | "G1CollectedHeap::_g1mm",
        eden_committed: Field = "G1MonitoringSupport::_eden_space_committed" | "G1MonitoringSupport::_eden_committed",
        survivor_committed: Field =
            "G1MonitoringSupport::_survivor_space_committed" | "G1MonitoringSupport::_survivor_committed",
        old_committed: Field = "G1MonitoringSupport::_old_gen_committed" | "G1MonitoringSupport::_old_committed",
    }

    G1Total {
        used: Option<Field> = "G1CollectedHeap::_summary_bytes_used" in (11..),
    }

    ShenandoahRecycling {
        /// When a region was last emptied, in seconds since the VM started.
        emptied_at: Field = "ShenandoahHeapRegion::_empty_time",
    }

    Shenandoah {
        count: Field = "ShenandoahHeap::_num_regions",
        regions: Field = "ShenandoahHeap::_regions",
        committed: Field = "ShenandoahHeap::_committed",
        region_bytes: Static = "ShenandoahHeapRegion::RegionSizeBytes",
        region_size: Size = "ShenandoahHeapRegion",
        bottom: Field = "ShenandoahHeapRegion::_bottom",
        top: Field = "ShenandoahHeapRegion::_top",
        state: Field = "ShenandoahHeapRegion::_state",
        uncommitted: Const = "ShenandoahHeapRegion::_empty_uncommitted",
        empty: Const = "ShenandoahHeapRegion::_empty_committed",
        trash: Const = "ShenandoahHeapRegion::_trash",
        humongous: Const = "ShenandoahHeapRegion::_humongous_start",
        pinned_humongous: Const = "ShenandoahHeapRegion::_pinned_humongous_start",
        continued: Const = "ShenandoahHeapRegion::_humongous_cont",
        collected: Const = "ShenandoahHeapRegion::_cset",
        pinned_collected: Const = "ShenandoahHeapRegion::_pinned_cset",
    }
}

/// A member of the one heap, which older releases make static.
#[derive(Clone, Copy, Debug)]
pub enum HeapMember {
    Static(Static),
    Field(Field),
}

impl HeapMember {
    pub fn address(self, heap: u64) -> u64 {
        match self {
            Self::Static(member) => member.address,
            Self::Field(member) => heap.wrapping_add(member.offset),
        }
    }
}

impl Resolve for HeapMember {
    fn lookup(db: &TypeDb, name: &str) -> Option<Self> {
        Static::lookup(db, name).map(Self::Static).or_else(|| Field::lookup(db, name).map(Self::Field))
    }
}

/// Where the VM keeps the class and the size of the object that it is allocating.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationRequests {
    InRegisters,
    /// In a `MemAllocator` (JDK-8205683, JDK 11).
    OnTheStack,
}

impl Layout for AllocationRequests {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(if db.release.is_at_least(11) { Self::OnTheStack } else { Self::InRegisters })
    }
}

/// What a TLAB keeps room for at its end.
#[derive(Clone, Copy, Debug)]
pub enum TlabFiller {
    ArrayHeader,
    /// The smallest object, unless every gap can hold one (JDK 12).
    SmallestObject,
    Words(Static),
}

impl Layout for TlabFiller {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(match Static::lookup(db, "CollectedHeap::_lab_alignment_reserve") {
            Some(words) => Self::Words(words),
            None if db.release.is_at_least(12) => Self::SmallestObject,
            None => Self::ArrayHeader,
        })
    }
}

/// What a G1 region remembers of the last marking.
#[derive(Clone, Copy, Debug)]
pub enum G1Marking {
    /// The bytes marked below the limit. Two bitmaps take turns.
    LiveBytes(Field),
    GarbageBytes(Field),
}

impl Layout for G1Marking {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Field::any_of(db, &["HeapRegion::_prev_marked_bytes"]).map(Self::LiveBytes).or_else(|_| {
            Field::any_of(db, &["G1HeapRegion::_garbage_bytes", "HeapRegion::_garbage_bytes"]).map(Self::GarbageBytes)
        })
    }
}
