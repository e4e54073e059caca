//! Memory that holds nothing, or nothing new, by the field that holds it.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::containers::Containers;
use super::kept::Graphs;
use super::owners::Owners;
use crate::Result;
use crate::analysis::is_of_the_jdk;
use crate::analysis::library::is_box;
use crate::base::allowance::require_rows;
use crate::base::bits::Bits;
use crate::base::budget::lock;
use crate::model::graph::{Graph, STEPS_BETWEEN_CHECKS};
use crate::model::{HeapReader, Object, ObjectReader, Scope, Strength, last_result};
use crate::report::{Waste, WasteKind, Wasted};

/// A collection is sparse if its array has at least so many slots, of which no more than a quarter are used.
const FEWEST_SLOTS: u64 = 8;
/// An array is read so many elements at a time.
const PIECE: u64 = 1 << 16;

struct Ledger<'a> {
    graph: &'a Graph,
    owners: &'a Owners,
    /// The objects, their bytes, and the first of them.
    rows: FxHashMap<(WasteKind, u32), (u64, u64, u32)>,
}

impl Ledger<'_> {
    fn add(&mut self, kind: WasteKind, id: u32, bytes: u64) {
        if let Some(owner) = self.owners.of(id) {
            let row = self.rows.entry((kind, owner)).or_insert((0, 0, id));
            *row = (row.0 + 1, row.1 + bytes, row.2);
        }
    }

    fn collection(
        &mut self,
        reader: &dyn ObjectReader,
        containers: &Containers,
        id: u32,
        seen: &mut Bits,
    ) -> Result<()> {
        let (graph, mut used, mut bytes, mut is_known, mut array) = (self.graph, 0u64, 0, false, None);
        // Empty collections share one array, which is no one's inside.
        let inside = |part: u32| {
            is_known |= containers.is_bare_collection(graph, part);
            if part == id || self.owners.is_inside.contains(part) {
                bytes += graph.size(part);
                array = array.or(Some(part).filter(|_| graph.class_name(part).starts_with('[')));
            }
        };
        containers.walk(graph, id, seen, inside, |_| used += 1);
        let is_own = |(_, target, _): (u32, u32, Strength)| {
            !containers.is_collection(graph, target) || self.owners.is_inside.contains(target)
        };
        match array {
            // It is a view of a collection that something else holds.
            _ if !is_known
                || !containers.is_bare_collection(graph, id)
                    && !graph.edges_from(id, 0).filter(|it| it.1 != id).all(is_own) => {}
            _ if used == 0 => self.add(WasteKind::EmptyCollection, id, bytes),
            Some(array) if graph.size(array) >= used * 16 => {
                let object = Object(graph.address(array));
                let slots = reader.row("array", object.0, || object.elements(reader))?.map_or(0, |it| it.length);
                if slots >= FEWEST_SLOTS && used * 4 <= slots {
                    self.add(WasteKind::SparseCollection, id, graph.size(array) / slots * (slots - used));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn read(graphs: Graphs<'_>, top: Option<usize>) -> Result<Waste> {
    graphs.heap.require_values()?;
    last_result(|| find(Graphs { reuse: false, ..graphs }, top), |read| graphs.heap.at_one_instant(true, read))
}

fn find(graphs: Graphs<'_>, top: Option<usize>) -> Result<Waste> {
    let (heap, (kept, _)) = (graphs.heap, graphs.with(None)?);
    let (graph, containers, reader): (_, _, &dyn ObjectReader) = (&*kept.graph, kept.containers(heap), heap);
    heap.budget().begin("Finding waste", graph.len().into());
    let owners = Owners::find(heap, graph, containers)?;
    let mut ledger = Ledger { graph, owners: &owners, rows: FxHashMap::default() };
    let kinds: Vec<_> = graph
        .classes
        .iter()
        .map(|it| (is_box(&it.name) && !it.name.contains("Atomic"), it.name.len() == 2 && it.name.starts_with('[')))
        .collect();
    let (mut seen, mut arrays, mut reachable_bytes) = (Bits::new(graph.len()), Vec::new(), 0);
    for id in (0..graph.len()).filter(|id| owners.of(*id).is_some()) {
        reachable_bytes += graph.size(id);
        match kinds.get(graph.class_id(id) as usize) {
            _ if owners.is_inside.contains(id) => {}
            Some((true, _)) => ledger.add(WasteKind::Box, id, graph.size(id)),
            Some((_, true)) => {
                match reader.row("array", graph.address(id), || digest(reader, Object(graph.address(id))))?.flatten() {
                    Some((_, true)) => ledger.add(WasteKind::ZeroArray, id, graph.size(id)),
                    Some((hash, false)) => arrays.push((hash, graph.class_id(id), id)),
                    None => {}
                }
            }
            _ if containers.is_collection(graph, id) => ledger.collection(reader, containers, id, &mut seen)?,
            _ => {}
        }
        if id.is_multiple_of(STEPS_BETWEEN_CHECKS) {
            heap.budget().reach(id.into())?;
        }
    }
    arrays.sort_unstable();
    for copies in arrays.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        copies.iter().skip(1).for_each(|(.., id)| ledger.add(WasteKind::EqualArray, *id, graph.size(*id)));
    }
    drop(arrays);
    equal_strings(heap, &mut ledger)?;

    let row = |((kind, owner), (objects, bytes, id)): ((WasteKind, u32), (u64, u64, u32))| Wasted {
        kind,
        holder: owners.name(graph, owner),
        bytes,
        objects,
        example: graph.summary(id),
    };
    // The JDK keeps the small numbers boxed on purpose.
    let is_waste =
        |row: &Wasted| row.kind != WasteKind::Box || !(is_of_the_jdk(&row.holder) && row.holder.contains("Cache."));
    let mut waste: Vec<_> = ledger.rows.into_iter().map(row).filter(is_waste).collect();
    waste.sort_by(|a, b| (Reverse(a.bytes), &a.holder, a.kind).cmp(&(Reverse(b.bytes), &b.holder, b.kind)));
    let bytes = waste.iter().map(|row| row.bytes).sum();
    waste.truncate(top.unwrap_or(usize::MAX));
    Ok(Waste { reachable_bytes, bytes, inferred_layout: heap.inferred_layout(), waste })
}

/// The hash of an array of primitives, and whether it holds only zeros. `None` if it has no elements.
fn digest(reader: &dyn ObjectReader, array: Object) -> Result<Option<(u64, bool)>> {
    let (elements, mut hasher, mut is_zero) = (array.elements(reader)?, DefaultHasher::new(), true);
    for first in (0..elements.length).step_by(PIECE as usize) {
        let bytes = reader.text_bytes(&elements, first, PIECE.min(elements.length - first), false)?;
        is_zero &= bytes.iter().all(|byte| *byte == 0);
        hasher.write(&bytes);
    }
    Ok((elements.length > 0).then(|| (hasher.finish(), is_zero)))
}

/// All copies of a text but the first are waste, and so are their arrays, unless they share one.
fn equal_strings(heap: &dyn HeapReader, ledger: &mut Ledger<'_>) -> Result<()> {
    let (graph, owners, all) = (ledger.graph, ledger.owners, Mutex::new(Vec::new()));
    heap.texts(Scope::All, &|count| require_rows(count as usize, "strings", 32), &|batch| {
        let mut found = Vec::new();
        batch(&mut |text| {
            let ids = graph.objects.id_of(text.array).zip(graph.objects.id_of(text.string));
            if let Some((array, string)) = ids.filter(|(_, string)| owners.of(*string).is_some()) {
                let mut hasher = DefaultHasher::new();
                hasher.write(text.bytes);
                hasher.write_u8(text.is_utf16.into());
                found.push((hasher.finish(), array, string));
            }
        });
        lock(&all).append(&mut found);
    })?;
    let mut all = std::mem::take(&mut *lock(&all));
    all.sort_unstable();
    for pair in all.windows(2) {
        if let [(hash, earlier_array, _), (same, array, string)] = *pair
            && hash == same
        {
            let bytes = graph.size(string) + if array == earlier_array { 0 } else { graph.size(array) };
            ledger.add(WasteKind::EqualString, string, bytes);
        }
    }
    Ok(())
}
