//! The objects that hold memory outside the heap, by the field that holds them.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::kept::Graphs;
use super::owners::Owners;
use crate::Result;
use crate::analysis::library::buffers::{DEFLATER_BYTES, INFLATER_BYTES, extent, is_open};
use crate::model::{Class, Object, ObjectReader, last_result};
use crate::report::{NativeOwner, OwnerKind};

/// The ends of the names of the classes whose instances, and those of their subclasses, may be of each kind.
const CLASSES: [(&str, OwnerKind); 5] = [
    ("java.nio.DirectByteBuffer", OwnerKind::DirectBuffer),
    ("java.util.zip.Deflater", OwnerKind::Deflater),
    ("java.util.zip.Inflater", OwnerKind::Inflater),
    ("netty.buffer.PoolChunk", OwnerKind::NettyPool),
    ("netty.buffer.PooledByteBuf", OwnerKind::NettyBuffer),
];

pub fn read(graphs: Graphs<'_>) -> Result<Vec<NativeOwner>> {
    last_result(|| find(Graphs { reuse: false, ..graphs }), |read| graphs.heap.at_one_instant(true, read))
}

fn find(graphs: Graphs<'_>) -> Result<Vec<NativeOwner>> {
    let (heap, (kept, _)) = (graphs.heap, graphs.with(None)?);
    let (graph, reader): (_, &dyn ObjectReader) = (&*kept.graph, heap);
    let owners = Owners::find(heap, graph, kept.containers(heap))?;
    let kinds: Vec<_> = graph.classes.iter().map(|it| kind_of(reader, it.class)).collect();
    let (mut found, mut pooled) = (Vec::new(), FxHashSet::default());
    for id in 0..graph.len() {
        let Some(Some(kind)) = kinds.get(graph.class_id(id) as usize) else { continue };
        let (object, owner) = (Object(graph.address(id)), owners.of(id));
        let held = reader.row("object", object.0, || held_by(reader, object, *kind, owner.is_some()))?.flatten();
        pooled.extend(held.filter(|(kind, ..)| *kind == OwnerKind::NettyPool).map(|(.., buffer)| buffer));
        found.extend(held.map(|(kind, bytes, _)| (kind, owner, bytes, id)));
    }
    let mut rows = FxHashMap::<_, NativeOwner>::default();
    for (kind, owner, bytes, id) in found.into_iter().filter(|(.., id)| !pooled.contains(&Object(graph.address(*id)))) {
        let holder = || owner.map_or("<garbage>".to_owned(), |owner| owners.name(graph, owner));
        let row = rows.entry((kind, owner)).or_insert_with(|| NativeOwner {
            kind,
            holder: holder(),
            bytes: 0,
            objects: 0,
            example: graph.summary(id),
        });
        (row.bytes, row.objects) = (row.bytes.saturating_add(bytes), row.objects + 1);
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by(|a, b| (Reverse(a.bytes), &a.holder, a.kind).cmp(&(Reverse(b.bytes), &b.holder, b.kind)));
    Ok(rows)
}

fn kind_of(reader: &dyn ObjectReader, class: Class) -> Option<OwnerKind> {
    let mut names = reader.lineage(class).unwrap_or_default().into_iter().filter_map(|class| class.name(reader).ok());
    names.find_map(|name| CLASSES.iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, kind)| *kind))
}

/// What an object is, how many bytes it has outside the heap, and the buffer that has them. `None` if it has none.
fn held_by(
    reader: &dyn ObjectReader,
    object: Object,
    kind: OwnerKind,
    is_reachable: bool,
) -> Result<Option<(OwnerKind, u64, Object)>> {
    let capacity = |buffer| extent(reader, buffer).map(|range| range.end.since(range.start));
    let direct_memory = || match object.reference(reader, "memory")?.filter(|_| is_reachable) {
        Some(memory) if memory.is_instance_of(reader, "java.nio.DirectByteBuffer")? => {
            Ok::<_, crate::Error>(Some(memory))
        }
        _ => Ok(None),
    };
    Ok(match kind {
        OwnerKind::Deflater => is_open(reader, object)?.then_some((kind, DEFLATER_BYTES, object)),
        OwnerKind::Inflater => is_open(reader, object)?.then_some((kind, INFLATER_BYTES, object)),
        OwnerKind::NettyPool => {
            direct_memory()?.map(|buffer| capacity(buffer).map(|it| (kind, it, buffer))).transpose()?
        }
        OwnerKind::NettyBuffer => direct_memory()?
            .map(|it| object.integer(reader, "maxLength").map(|bytes| (kind, bytes as u64, it)))
            .transpose()?,
        // A slice or a duplicate is attached to the buffer whose bytes it shows.
        _ if object.reference(reader, "att")?.is_some() => None,
        _ => {
            let is_mapped = object.reference(reader, "fd")?.is_some();
            let is_held = is_reachable || awaits_cleaning(reader, object)?;
            is_held.then_some((if is_mapped { OwnerKind::MappedBuffer } else { kind }, capacity(object)?, object))
        }
    })
}

/// Whether a dead buffer's memory is still to be freed.
fn awaits_cleaning(reader: &dyn ObjectReader, buffer: Object) -> Result<bool> {
    match buffer.reference(reader, "cleaner")? {
        // One that has run points at itself, or has left its list.
        Some(cleaner) if cleaner.has_field(reader, "thunk")? => Ok(cleaner.reference(reader, "next")? != Some(cleaner)),
        Some(cleaner) => Ok(!cleaner.has_field(reader, "node")? || cleaner.reference(reader, "node")?.is_some()),
        None => Ok(false),
    }
}
