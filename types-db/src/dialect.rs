//! Encodings that every subsystem shares. Those of one subsystem stand beside its layouts.

use crate::{Layout, Missing, TypeDb};

/// HotSpot's UNSIGNED5 variable-length integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Varint {
    Plain,
    /// Every byte is one higher, so that zero can end a stream (JDK-8292758, JDK 20).
    WithoutZeroBytes,
}

impl Layout for Varint {
    fn resolve(db: &TypeDb) -> Result<Self, Missing> {
        Ok(if db.release.is_at_least(20) { Self::WithoutZeroBytes } else { Self::Plain })
    }
}
