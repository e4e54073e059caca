//! Reads the objects that views other than the heap's need, so that the tap records them.
//!
//! What fails here would fail in the view too, and is reported there.

use super::plan::Ranges;
use crate::Result;
use crate::analysis::library::{buffers, properties};
use crate::analysis::threads::pools;
use crate::report::ThreadOptions;
use crate::sources::hotspot::collectors::survey::Survey;
use crate::sources::hotspot::meta::{Klass, all_classes};
use crate::sources::hotspot::threads::dump::dump;
use crate::sources::hotspot::{Probe, classes, code};

/// Those that change rarely, and so can be read while the JVM runs.
pub fn read_lasting(probe: &Probe<'_>) -> Result<()> {
    quietly(probe, || properties::read(probe))?;
    quietly(probe, || classes::read_objects(probe))?;
    quietly(probe, || read_statics(probe))?;
    quietly(probe, || buffers::direct(probe))?;
    quietly(probe, || code::constants::read_embedded_objects(probe))
}

fn read_statics(probe: &Probe<'_>) -> Result<()> {
    let read = |klass: Klass| {
        let Some(mirror) = klass.mirror(probe)? else { return Ok(()) };
        let fields = klass.fields(probe)?;
        let mut statics = fields.iter().filter(|field| field.is_static);
        statics.try_for_each(|field| mirror.read(probe, field)?.summary(probe).map(drop))
    };
    all_classes(probe)?.into_iter().try_for_each(|klass| quietly(probe, || read(klass)))
}

/// Those that threads and their frames refer to, and their pools.
pub fn read_for_threads(probe: &Probe<'_>) -> Result<()> {
    let options = ThreadOptions { locals: true, waits: true, borrowers: true, ..ThreadOptions::default() };
    quietly(probe, || buffers::awaiting_finalization(probe))?;
    quietly(probe, || pools::read(probe, &dump(probe, &options)?))
}

/// The parts of the heap that hold objects.
pub fn used_heap(probe: &Probe<'_>) -> Result<Ranges> {
    Ok(Survey::take(probe)?.extents().0)
}

fn quietly<T>(probe: &Probe<'_>, read: impl FnOnce() -> Result<T>) -> Result<()> {
    probe.tentatively(|| read().err().filter(|error| error.is_fatal()).map_or(Ok(None::<()>), Err)).map(drop)
}
