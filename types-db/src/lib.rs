//! What a HotSpot VM's structures look like. **Internal to rsa**: nothing here is a stable interface.
//!
//! A [`TypeDb`] merges the VM's own tables, debug information and our inferences, and remembers where each fact came
//! from. Walkers never query it by string: they declare a [`layout!`], which is resolved once. This crate does no I/O,
//! and is the only one that can compare JDK releases.

#![forbid(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod db;
mod dialect;
pub mod dwarf;
mod field;
pub mod layout;
mod release;
#[cfg(test)]
mod stored;
mod supplement;
pub mod vmstructs;

pub use db::{Constant, FieldInfo, Place, Source, TypeDb, TypeInfo};
pub use dialect::Varint;
pub use field::{Const, Field, Layout, Missing, Optional, Resolve, Size, Static};
pub use release::Release;
pub use supplement::Proof;
