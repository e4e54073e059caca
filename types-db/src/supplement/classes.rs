//! Unexported fields of classes and their loaders.

use crate::TypeDb;

pub(super) fn apply(_db: &mut TypeDb) {}
