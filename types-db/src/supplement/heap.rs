//! Unexported fields of the collectors.

use crate::{Resolve, Size, TypeDb};

pub(super) fn apply(db: &mut TypeDb) {
    db.infer_beside("CollectedHeap::_total_full_collections", "uint", "CollectedHeap::_total_collections", 4);
    handles(db);
    db.infer_beside("Thread::_handle_area", "HandleArea*", "Thread::_resource_area", 8);
    // Newer releases do not export the resource area. Where both neighbours are known, the first inference stands.
    if db.release.is_at_least(24) {
        db.infer_beside("Thread::_handle_area", "HandleArea*", "Thread::_osthread", 16);
    }
    if db.release.is_at_least(11) {
        db.infer_beside("ThreadLocalAllocBuffer::_allocation_end", "HeapWord*", "ThreadLocalAllocBuffer::_end", 8);
    }
    g1_regions(db);
    // After the end comes the top that a full collection plans (`gc/shenandoah/shenandoahHeapRegion.hpp`).
    db.infer_beside("ShenandoahHeapRegion::_empty_time", "double", "ShenandoahHeapRegion::_end", 16);
    if db.has_field("ZPage::_forwarding") {
        db.infer_beside("ZPage::_top", "uintptr_t", "ZPage::_virtual", 16);
    }
    // `runtime/stackWatermark.hpp`: a vtable pointer, the state, the mark itself, a link, the thread and the iterator.
    if db.release.is_at_least(21) {
        db.infer_at("StackWatermark::_state", "uint32_t", 8);
        db.infer_members("StackWatermark", "void*", &[("_jt", 32), ("_iterator", 40)]);
        db.infer_at("StackWatermarkFramesIterator::_caller", "uintptr_t", 8);
    }
    // It follows a lock, whose size depends on the C library, so it is counted from the end (`gc/z/zForwarding.hpp`).
    if let Some(Size(size)) = Size::lookup(db, "ZForwarding") {
        db.infer_at("ZForwarding::_ref_count", "int", size.saturating_sub(48));
    }
}

/// `classfile/classLoaderData.hpp` and `gc/shared/oopStorage.inline.hpp`.
fn handles(db: &mut TypeDb) {
    const CHUNK_SLOTS: u64 = 32;
    const BLOCK_SLOTS: u64 = 64;
    db.infer_beside("ClassLoaderData::_handles", "void*", "ClassLoaderData::_klasses", -8);
    if !db.release.is_at_least(9) {
        return;
    }
    db.infer_at("ClassLoaderData::ChunkedHandleList::Chunk::_size", "juint", 8 * CHUNK_SLOTS);
    db.infer_at("ClassLoaderData::ChunkedHandleList::Chunk::_next", "void*", 8 * CHUNK_SLOTS + 8);
    db.infer_at("OopStorage::_active_array", "void*", 8);
    // After a list of blocks, deferred updates and two locks, and from JDK 16 a callback.
    db.infer_at("OopStorage::_allocation_count", "size_t", if db.release.is_at_least(16) { 64 } else { 56 });
    db.infer_size("OopStorage::ActiveArray", 24);
    db.infer_at("OopStorage::ActiveArray::_block_count", "size_t", 8);
    let owner = if db.release.is_at_least(14) { "_owner_address" } else { "_owner" };
    db.infer_members(
        "OopStorage::Block",
        "size_t",
        &[("_allocated_bitmask", 8 * BLOCK_SLOTS), (owner, 8 * BLOCK_SLOTS + 8)],
    );
}

/// `gc/g1/g1HeapRegion.hpp`. After the type's 4 bytes come a humongous object's first region, an index in the optional
/// collection set and two links, 8 bytes each. Next, JDK 20 to 22 have the top at the start of marking, and older
/// releases that of the previous marking and of the next.
fn g1_regions(db: &mut TypeDb) {
    const AFTER_LINKS: i64 = 4 + 4 * 8;
    if db.has_field("G1HeapRegion::_type") {
        db.infer_beside("G1HeapRegion::_parsable_bottom", "HeapWord*", "G1HeapRegion::_type", AFTER_LINKS);
        db.infer_beside("G1HeapRegion::_garbage_bytes", "size_t", "G1HeapRegion::_type", AFTER_LINKS + 8);
    } else if db.release.is_at_least(20) {
        // One mark bitmap, and dead objects are overwritten (JDK-8210708).
        db.infer_beside("HeapRegion::_parsable_bottom", "HeapWord*", "HeapRegion::_type", AFTER_LINKS + 8);
        db.infer_beside("HeapRegion::_garbage_bytes", "size_t", "HeapRegion::_type", AFTER_LINKS + 16);
    } else if db.release.is_at_least(14) {
        db.infer_beside("HeapRegion::_prev_top_at_mark_start", "HeapWord*", "HeapRegion::_type", AFTER_LINKS);
        db.infer_beside("HeapRegion::_prev_marked_bytes", "size_t", "HeapRegion::_type", AFTER_LINKS + 16);
    } else if let Some(Size(size)) = Size::lookup(db, "HeapRegion") {
        let limit = size.saturating_sub(if db.release.is_at_least(9) { 32 } else { 40 });
        db.infer_at("HeapRegion::_prev_top_at_mark_start", "HeapWord*", limit);
        db.infer_at("HeapRegion::_prev_marked_bytes", "size_t", limit.saturating_sub(48));
        if let Ok(Size(base)) = Size::any_of(db, &["G1OffsetTableContigSpace", "G1ContiguousSpace"]) {
            db.infer_at("HeapRegion::_type", "uint", base + 16);
        }
    }
}
