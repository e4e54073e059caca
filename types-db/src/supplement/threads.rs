//! Unexported fields of threads and locks.

use crate::TypeDb;

pub(super) fn apply(db: &mut TypeDb) {
    if db.has_field("JavaThread::_vthread") {
        db.infer_beside("JavaThread::_cont_entry", "ContinuationEntry*", "JavaThread::_is_method_handle_return", 32);
    }
}
