//! Unexported fields of threads and locks.

use crate::TypeDb;

pub(super) fn apply(_db: &mut TypeDb) {}
