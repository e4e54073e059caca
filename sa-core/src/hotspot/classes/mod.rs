//! Whole classes and their loaders, shared archives, native memory and counters.

pub mod cds;
pub mod counters;
pub mod definition;
mod graal;
pub mod list;
pub mod listing;
pub mod loaders;
mod metaspace;
pub mod native_memory;
