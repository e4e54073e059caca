//! Whole classes, their loaders, and the archives that they are shared from.

pub mod cds;
pub mod definition;
pub mod list;
pub mod listing;
pub mod loaders;
mod metaspace;
pub mod uses;

use super::Probe;
use super::counters::graal;
use crate::Result;

/// Reads the objects that name loaders, sources and counters, so that a snapshot records them.
pub fn read_objects(probe: &Probe<'_>) -> Result<()> {
    list::add_sources(probe, &mut list::select(probe, "*", None)?)?;
    graal::counters(probe).map(drop)
}
