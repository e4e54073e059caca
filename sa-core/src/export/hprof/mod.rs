//! Writes the heap in the HPROF format, version 1.0.2, with addresses as ids.
//!
//! A running JVM stands still only while its heap is copied. The copy is then encoded block by block on several threads,
//! and each block is compressed by itself, as the JVM's own gzipped dumps are.

mod classes;
mod objects;
mod records;
mod threads;

use std::io::Write;

use rustc_hash::FxHashMap;

use self::classes::ClassTable;
use self::objects::Encoder;
use self::records::{Output, Records, Tag};
use crate::Result;
use crate::base::workers::pipeline;
use crate::model::object_set::Chunk;
use crate::process::Memory;
use crate::report::HeapDump;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::classes::cds::SharedSpace;
use crate::sources::hotspot::clock::time_of_state;
use crate::sources::hotspot::collectors::barrier::Barrier;
use crate::sources::hotspot::collectors::survey::{Form, Survey};
use crate::sources::hotspot::heap::census::warn_of_damage;
use crate::sources::hotspot::heap::classes::Classes;
use crate::sources::hotspot::heap::estimate::Work;
use crate::sources::hotspot::heap::image::{Image, Store};
use crate::sources::hotspot::heap::starts::find_objects;
use crate::sources::hotspot::heap::visit::{StillHeap, under_pause};
use crate::sources::hotspot::heap::walk::Scene;
use crate::sources::hotspot::meta::Klass;
use crate::sources::hotspot::oop::ObjectFormat;

pub fn write(probe: &Probe<'_>, out: &mut (dyn Write + Send), gzip: bool) -> Result<HeapDump> {
    probe.require_heap()?;
    let (heap, image) = capture(probe)?;
    let time = time_of_state(probe).map_or(0.0, |time| time.unix_seconds);
    let memory = image.as_ref().map_or(probe.memory(), |image| image as &dyn Memory);
    let classes = Classes::new(probe)?;
    let scene = Scene { memory, extents: &heap.extents, classes: &classes, budget: probe.budget };
    let (objects, damage) = find_objects(probe, scene, &heap)?;
    warn_of_damage(probe, &damage);

    let (mut output, mut records) = (Output::new(out, gzip), Records::with_header(time));
    let (table, class_bodies) = ClassTable::write(probe, scene, (&heap, &objects), &mut records, &mut output)?;
    threads::write_traces(probe, &heap.roots, &table, &mut records)?;
    let segment = records.open(Tag::Segment, 0);
    threads::write_roots(&heap.roots, &objects, records.raw(&class_bodies.bytes));
    records.close(segment);
    output.flush(&mut records)?;

    let (budget, mut totals) = (probe.budget, objects::Totals::default());
    budget.begin("Writing the dump", objects.len().into());
    let encoder = || Encoder::new(scene, &heap, &objects, &table, gzip);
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
fn capture(probe: &Probe<'_>) -> Result<(StillHeap, Option<Image>)> {
    if probe.is_still() {
        return Ok((StillHeap::read(probe)?, None));
    }
    let estimate = Survey::take(probe).or_else(|_| probe.await_collection_end().and_then(|_| Survey::take(probe)));
    let store = Store::prepare(estimate.map_or(0, |survey| survey.bytes()), probe.budget)?;
    let (work, mut unused, mut image) = (Work::Copy { bytes_per_second: store.bytes_per_second() }, Some(store), None);
    let heap = under_pause(probe, work, || {
        let (heap, alignment) = (StillHeap::read(probe)?, ObjectFormat::of(probe)?.alignment);
        let bitmaps = heap.survey.spans.iter().filter_map(|span| match span.form {
            Form::Marked { bitmap, .. } => Some(bitmap.covering(span.start..span.end, alignment)),
            _ => None,
        });
        let ranges = heap.extents.0.iter().cloned().chain(bitmaps).chain(heap.barrier.tables(probe)?);
        // The pause may ask for a second copy.
        let store = unused.take().or_else(|| image.take().map(Image::into_store));
        let store = store.map_or_else(|| Store::prepare(0, probe.budget), Ok)?;
        image = Some(Image::copy(store, probe.memory(), ranges, probe.budget)?);
        Ok(heap)
    })?;
    Ok((heap, image))
}
