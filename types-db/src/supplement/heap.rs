//! Unexported fields of the collectors.

use crate::TypeDb;

pub(super) fn apply(db: &mut TypeDb) {
    db.infer_beside("CollectedHeap::_total_full_collections", "uint", "CollectedHeap::_total_collections", 4);
}
