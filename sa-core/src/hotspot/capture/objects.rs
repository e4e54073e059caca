//! Reads the objects that views other than the heap's need, so that the tap records them.
//!
//! What fails here would fail in the view too, and is reported there.

use std::ops::Range;

use crate::hotspot::{Probe, properties};
use crate::{Addr, Result};

/// Those that change rarely, and so can be read while the JVM runs.
pub fn read_lasting(probe: &Probe<'_>) -> Result<()> {
    quietly(probe, || properties::read(probe))
}

/// Those that stacks refer to.
pub fn read_for_threads(_probe: &Probe<'_>) -> Result<()> {
    Ok(())
}

/// The parts of the heap that hold objects.
pub fn used_heap(_probe: &Probe<'_>, heap: &[Range<Addr>]) -> Result<Vec<Range<Addr>>> {
    Ok(heap.to_vec())
}

fn quietly<T>(probe: &Probe<'_>, read: impl FnOnce() -> Result<T>) -> Result<()> {
    probe.tentatively(|| read().err().filter(|error| error.is_fatal()).map_or(Ok(None::<()>), Err)).map(drop)
}
