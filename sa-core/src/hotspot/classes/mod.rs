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

use crate::Result;
use crate::hotspot::Probe;

/// Reads the objects that name loaders, sources and counters, so that a snapshot records them.
pub fn read_objects(probe: &Probe<'_>) -> Result<()> {
    list::add_sources(probe, &mut list::select(probe, "*", None)?)?;
    graal::counters(probe).map(drop)
}
