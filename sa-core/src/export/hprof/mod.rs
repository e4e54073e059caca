//! Writes the heap in the HPROF format, version 1.0.2, with addresses as ids.
//!
//! A running JVM stands still only while its heap is copied. The copy is then encoded block by block on several threads,
//! and each block is compressed by itself, as the JVM's own gzipped dumps are.

mod classes;
mod objects;
mod records;
mod threads;

use std::io::Write;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::classes::ClassTable;
use self::objects::Encoder;
use self::records::{Output, Records, Tag};
use crate::base::workers::pipeline;
use crate::model::object_set::Chunk;
use crate::process::Memory;
use crate::report::HeapDump;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::cds::SharedSpace;
use crate::sources::hotspot::clock::time_of_state;
use crate::sources::hotspot::collectors::barrier::Barrier;
use crate::sources::hotspot::heap::census::warn_of_damage;
use crate::sources::hotspot::heap::classes::Classes;
use crate::sources::hotspot::heap::copy;
use crate::sources::hotspot::heap::estimate::scout;
use crate::sources::hotspot::heap::image::{Image, Store};
use crate::sources::hotspot::heap::starts::find_objects;
use crate::sources::hotspot::heap::visit::StillHeap;
use crate::sources::hotspot::heap::walk::Scene;
use crate::sources::hotspot::meta::Klass;
use crate::sources::hprof::Hprof;
use crate::{Budget, Reading, Result};

/// How a heap dump is written.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct HprofOptions {
    /// Compress it, as the JVM does with `-gz`.
    pub gzip: bool,
    /// Zero every primitive value, so that no text or number of the program is left. Objects, their sizes and references,
    /// and the names of classes, fields and methods stay.
    pub redact: bool,
}

/// Copies a heap dump that was opened, compressing or redacting it on the way.
pub fn copy(
    dump: &Hprof,
    out: &mut (dyn Write + Send),
    options: HprofOptions,
    budget: &Budget,
) -> Result<Reading<HeapDump>> {
    const FLUSH_BYTES: usize = 1 << 20;
    let (mut output, mut records) = (Output::new(out, options.gzip), Records::default());
    let mut write =
        |bytes: &[u8]| if records.raw(bytes).bytes.len() < FLUSH_BYTES { Ok(()) } else { output.flush(&mut records) };
    let reading = dump.write_copy(&mut write, options.redact, budget)?;
    output.flush(&mut records)?;
    Ok(reading.map(|report| HeapDump { bytes: output.bytes, ..report }))
}

pub fn write(probe: &Probe<'_>, out: &mut (dyn Write + Send), options: HprofOptions) -> Result<HeapDump> {
    let HprofOptions { gzip, redact } = options;
    probe.require_heap()?;
    let (heap, image) = capture(probe)?;
    let time = time_of_state(probe).map_or(0.0, |time| time.unix_seconds);
    let memory = image.as_ref().map_or(probe.memory(), |image| image as &dyn Memory);
    let classes = Classes::new(probe)?;
    let scene = Scene { memory, extents: &heap.extents, classes: &classes, budget: probe.budget };
    let (objects, damage) = find_objects(probe, scene, &heap)?;
    warn_of_damage(probe, &damage);

    let (mut output, mut records) = (Output::new(out, gzip), Records::with_header(time));
    let (table, class_bodies) = ClassTable::write(probe, scene, (&heap, &objects), redact, &mut records, &mut output)?;
    threads::write_traces(probe, &heap.roots, &table, &mut records)?;
    let segment = records.open(Tag::Segment, 0);
    threads::write_roots(&heap.roots, &objects, records.raw(&class_bodies.bytes));
    records.close(segment);
    output.flush(&mut records)?;

    let (budget, mut totals) = (probe.budget, objects::Totals::default());
    budget.begin("Writing the dump", objects.len().into());
    let heap = &*heap;
    let encoder = || Encoder::new(scene, heap, &objects, &table, options);
    // The file's pages can take the place of the copy's, unless a barrier may look back at what is written.
    let spent = image.as_ref().filter(|_| matches!(heap.barrier, Barrier::None));
    let finish = |encoder: &mut Encoder<'_>, block: &&[Chunk]| {
        if let Some((image, first)) = spent.zip(block.first().and_then(|chunk| chunk.objects().next())) {
            image.release_below(first);
        }
        encoder.finish(&mut output, &mut totals)
    };
    pipeline(&objects.blocks(), encoder, |encoder, block| encoder.block(block), finish)?;
    records.end();
    output.flush(&mut records)?;

    if totals.unreadable > 0 {
        probe.warn("heap", format_args!("{} objects could not be read, and are left out", totals.unreadable));
    }
    if totals.with_flat_values > 0 {
        let holders = totals.with_flat_values;
        probe.warn("heap", format_args!("{holders} objects hold value objects in place, which are written as null"));
    }
    warn_of_unlisted(probe, totals.unlisted)?;
    if totals.zeroed > 0 {
        probe.warn("heap", format_args!("{} arrays could not be read whole, and hold zeros instead", totals.zeroed));
    }
    if totals.truncated > 0 {
        probe.warn(
            "heap",
            format_args!("{} of the arrays had to be cut short, since a record holds at most 4 GiB", totals.truncated),
        );
    }
    Ok(HeapDump { objects: totals.objects, classes: table.len() as u64, bytes: output.bytes })
}

/// An archive brings objects whose classes are never loaded, and which nothing can reach. Any other is a loss.
fn warn_of_unlisted(probe: &Probe<'_>, unlisted: FxHashMap<Klass, u64>) -> Result<()> {
    let mut lost = 0;
    for (klass, count) in unlisted {
        let is_dormant = SharedSpace::read(probe)?.holds(klass.0) && matches!(klass.mirror(probe), Ok(None));
        lost += if is_dormant { 0 } else { count };
    }
    if lost > 0 {
        probe.warn("heap", format_args!("{lost} objects are left out, since no class loader lists their classes"));
    }
    Ok(())
}

/// A target that cannot change needs no copy.
fn capture(probe: &Probe<'_>) -> Result<(Rc<StillHeap>, Option<Image>)> {
    if probe.is_still() {
        return Ok((StillHeap::read(probe)?, None));
    }
    let (copied, image) = copy::take(probe, Store::prepare(scout(probe).1.bytes(), probe.budget)?, "")?;
    Ok((copied.heap, Some(image)))
}
