//! Unexported fields of threads and locks.

use crate::TypeDb;

pub(super) fn apply(db: &mut TypeDb) {
    // Deferred updates and the target of a call lie in between.
    if !db.has_field("JavaThread::_vm_result") {
        db.infer_beside("JavaThread::_vm_result_oop", "oop", "JavaThread::_vframe_array_last", 24);
    }
    // It follows the handler's pc, and up to JDK 25 an `int` that says whether that is for a method handle.
    let distance = if db.has_field("JavaThread::_is_method_handle_return") { 20 } else { 16 };
    db.infer_beside("JavaThread::_jni_active_critical", "jint", "JavaThread::_exception_pc", distance);
    if db.has_field("JavaThread::_vthread") {
        db.infer_beside("JavaThread::_cont_entry", "ContinuationEntry*", "JavaThread::_is_method_handle_return", 32);
        db.infer_size("ContinuationEntry", 64);
        // JVMCI's tables have it, up to JDK 26.
        db.infer_constant("ConstMethodFlags::_misc_is_hidden", 1 << 12);
    }
}
