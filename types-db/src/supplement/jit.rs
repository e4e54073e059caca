//! Unexported fields of compilers, profiles and compiled code.

use crate::{Field, Resolve, Size, TypeDb};

pub(super) fn apply(db: &mut TypeDb) {
    code_heaps(db);
    code(db);
    profiles(db);
    compilers(db);
}

fn offset(db: &TypeDb, path: &str) -> Option<u64> {
    Field::lookup(db, path).map(|field| field.offset)
}

fn code_heaps(db: &mut TypeDb) {
    db.infer_beside("CodeHeap::_next_segment", "size_t", "CodeHeap::_log2_segment_size", 8);
    db.infer_beside("CodeHeap::_freelist", "FreeBlock*", "CodeHeap::_log2_segment_size", 16);
    if let Some(Size(header)) = Size::lookup(db, "HeapBlock") {
        db.infer_at("FreeBlock::_link", "FreeBlock*", header);
    }
    if let Some(Size(size @ 32..)) = Size::lookup(db, "CodeHeap").filter(|_| db.has_field("CodeCache::_heaps")) {
        db.infer_at("CodeHeap::_name", "const char*", size - 32);
        db.infer_at("CodeHeap::_full_count", "int", size - 8);
    }
}

fn code(db: &mut TypeDb) {
    let index_size = if db.release.is_at_least(9) { 0 } else { 8 };
    db.infer_at("StubCodeDesc::_next", "StubCodeDesc*", 0);
    db.infer_at("StubCodeDesc::_name", "const char*", 16);
    db.infer_at("StubCodeDesc::_begin", "address", 24 + index_size);
    db.infer_at("StubCodeDesc::_end", "address", 32 + index_size);
    db.infer_beside("CodeBlob::_relocation_end", "address", "CodeBlob::_data_end", 16);
    // Builds with JVMCI have two more tables after the null checks.
    if let (Some(last), Some(end)) =
        (offset(db, "nmethod::_nul_chk_table_offset"), offset(db, "nmethod::_nmethod_end_offset"))
        && end > last.saturating_add(4)
    {
        db.infer_at("nmethod::_speculations_offset", "int", last + 4);
    }
}

fn profiles(db: &mut TypeDb) {
    let (neighbour, distance) = if db.has_field("MethodData::_tenure_traps") {
        ("MethodData::_tenure_traps", -16)
    } else {
        ("MethodData::_arg_returned", 12)
    };
    db.infer_beside("MethodData::_invocation_counter", "InvocationCounter", neighbour, distance);
    db.infer_beside("MethodData::_backedge_counter", "InvocationCounter", neighbour, distance + 4);
}

fn compilers(db: &mut TypeDb) {
    db.infer_beside("CompilerThread::_task", "CompileTask*", "CompilerThread::_env", 16);
    db.infer_beside("CompilerThread::_queue", "CompileQueue*", "CompilerThread::_env", 24);
    let lock_size = if db.release.is_at_least(9) { 0 } else { 8 };
    db.infer_at("CompileQueue::_name", "const char*", 0);
    db.infer_at("CompileQueue::_first", "CompileTask*", 8 + lock_size);
    db.infer_at("CompileQueue::_last", "CompileTask*", 16 + lock_size);
    db.infer_at("CompileQueue::_size", "int", 32 + lock_size);
    if db.release.is_at_least(11) {
        db.infer_beside("CompileTask::_time_queued", "jlong", "CompileTask::_prev", 16);
        db.infer_beside("CompileTask::_time_started", "jlong", "CompileTask::_prev", 24);
    }
    if db.constant("JVM_ACC_QUEUED").is_none() {
        db.infer_beside("Method::_flags._status", "u4", "Method::_intrinsic_id", -4);
    }
}
