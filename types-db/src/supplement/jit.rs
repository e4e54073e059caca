//! Unexported fields of compilers, profiles and compiled code.

use crate::TypeDb;

pub(super) fn apply(_db: &mut TypeDb) {}
