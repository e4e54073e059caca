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
    if let Some(returns_oop) = db.constant("PcDesc::PCDESC_return_oop") {
        db.infer_constant("PcDesc::PCDESC_rethrow_exception", returns_oop << 1);
    }
    // `code/relocInfo.hpp`. A type for entry guards came before it until JDK 28.
    if db.release.is_at_least(21) {
        db.infer_constant("relocInfo::barrier_type", if db.release.is_at_least(28) { 17 } else { 18 });
    }
    // Builds with JVMCI have two more tables after the null checks.
    if let (Some(last), Some(end)) =
        (offset(db, "nmethod::_nul_chk_table_offset"), offset(db, "nmethod::_nmethod_end_offset"))
        && end > last.saturating_add(4)
    {
        db.infer_at("nmethod::_speculations_offset", "int", last + 4);
    }
}

/// From JDK 27 on the tables have only the size of a `MethodData`, and its `_method` (`oops/methodData.hpp`).
fn profile_header(db: &mut TypeDb) {
    let (Some(method), Some(Size(size))) = (offset(db, "MethodData::_method"), Size::lookup(db, "MethodData")) else {
        return;
    };
    // The size and a hint follow the method, then a pointer to a lock, then the compilers' counters.
    let counters = method + 24;
    db.infer_at("MethodData::_size", "int", method + 8);
    let counts = [("_nof_decompiles", 0), ("_nof_overflow_recompiles", 4), ("_nof_overflow_traps", 8)];
    for (name, distance) in counts {
        db.infer_at(&format!("MethodData::_compiler_counters.{name}"), "uint", counters + distance);
    }
    db.infer_at("MethodData::_compiler_counters._trap_hist._array[0]", "u1", counters + 16);
    // The table of traps has a byte for each reason, so what follows it is counted from the end.
    let records = size.saturating_sub(8);
    db.infer_at("MethodData::_data[0]", "intptr_t", records);
    let before_records = [("_tenure_traps", 32), ("_invoke_mask", 28), ("_data_size", 12)];
    db.infer_members("MethodData", "int", &before_records.map(|(name, gap)| (name, records.saturating_sub(gap))));

    db.infer_members("DataLayout", "u1", &[("_header._struct._tag", 0), ("_header._struct._flags", 1)]);
    db.infer_at("DataLayout::_header._struct._bci", "u2", 2);
    db.infer_at("DataLayout::_header._struct._traps", "u4", 4);
    db.infer_at("DataLayout::_cells[0]", "intptr_t", 8);
}

fn profiles(db: &mut TypeDb) {
    if db.release.is_at_least(27) {
        profile_header(db);
    }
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
        // A flag lies in between up to JDK 25, and another time from JDK 27.
        let distance = if db.release.is_in(26..=26) { 8 } else { 16 };
        db.infer_beside("CompileTask::_time_queued", "jlong", "CompileTask::_prev", distance);
        db.infer_beside("CompileTask::_time_started", "jlong", "CompileTask::_prev", distance + 8);
    }
    if db.constant("JVM_ACC_QUEUED").is_none() {
        db.infer_beside("Method::_flags._status", "u4", "Method::_intrinsic_id", -4);
        // `oops/methodFlags.hpp`
        let bits = [
            ("queued_for_compilation", 7),
            ("is_not_c2_compilable", 8),
            ("is_not_c1_compilable", 9),
            ("is_not_c2_osr_compilable", 10),
            ("dont_inline", 12),
        ];
        bits.into_iter().for_each(|(name, bit)| db.infer_constant(&format!("MethodFlags::_misc_{name}"), 1 << bit));
    }
}
