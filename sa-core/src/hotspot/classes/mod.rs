//! Whole classes and their loaders, shared archives, native memory and counters.

pub mod cds;
pub mod definition;
pub mod list;
pub mod listing;
pub mod loaders;
mod metaspace;
