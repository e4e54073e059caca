//! The graph of a portable heap dump, which is all that one holds.

use rustc_hash::FxHashMap;

use super::format::{Header, Kind, Record, References};
use crate::base::allowance::{memory_allowance, require_memory};
use crate::base::text::class_name;
use crate::model::adjacency::{Adjacency, Joined, MAX_CLASSES};
use crate::model::graph::{ClassNode, FurtherSlots, Graph, Mirror, NONE, STEPS_BETWEEN_CHECKS};
use crate::model::object_set::{BYTES_PER_CHUNK, CHUNK_SHIFT, Marks, ObjectSet, Spread};
use crate::model::{Class, primitive_size, type_code};
use crate::report::{GcRoot, RootKind};
use crate::{Addr, Budget, Error, Result};

const ALIGNMENT: u64 = 8;
/// The number of the model's first primitive type.
const BOOLEAN: u8 = 4;

pub struct DumpedClass {
    pub address: Addr,
    pub name: String,
    pub superclass: Addr,
    pub instance_size: u64,
    /// False for a class that objects name, and that has no record of its own.
    pub is_recorded: bool,
}

#[derive(Default)]
pub struct Classes {
    pub all: Vec<DumpedClass>,
    pub by_address: FxHashMap<Addr, u32>,
    by_name: FxHashMap<String, u32>,
    /// The class of arrays, by that of their elements.
    arrays: FxHashMap<Addr, u32>,
}

pub struct Contents {
    pub graph: Graph,
    pub classes: Classes,
    /// How many of the file's last bytes could not be read, if it has no proper end.
    pub unread: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Entry<'a> {
    address: Addr,
    class: u32,
    size: u64,
    references: References<'a>,
}

pub fn read(header: &Header, file: &[u8], budget: &Budget) -> Result<Contents> {
    let (mut classes, mut address_bits, mut chunks) = (Classes::default(), 0, rustc_hash::FxHashSet::default());
    let unread = each_record(header, file, "Reading classes", budget, |record| {
        address_bits |= record.address.0;
        chunks.insert(record.address.0 >> (CHUNK_SHIFT - 1));
        if let Kind::Class { name, superclass, instance_size } = record.kind {
            let (address, instance_size) = (record.address, u64::from(instance_size).next_multiple_of(ALIGNMENT));
            classes.add(DumpedClass { address, name: class_name(&name), superclass, instance_size, is_recorded: true });
        }
    })?;
    let (allowance, spread, mut marks) = (memory_allowance(), Spread::of(address_bits)?, Marks::default());
    require_memory("numbering the objects", chunks.len() as u64 * BYTES_PER_CHUNK, allowance)?;
    each_record(header, file, "Finding objects", budget, |record| marks.add(spread.apply(record.address)))?;
    let objects = ObjectSet::join([marks.take()])?.spread_by(spread);

    // The file is in no order, so the records are first put into that of their ids.
    let count = objects.len();
    require_memory(format_args!("a list of {count} objects"), u64::from(count) * size_of::<Entry>() as u64, allowance)?;
    let mut entries = vec![Entry::default(); count as usize];
    each_record(header, file, "Reading objects", budget, |record| {
        let (class, size) = classes.class_and_size(header, &record);
        if let Some(entry) = objects.id_of(record.address).and_then(|id| entries.get_mut(id as usize)) {
            *entry = Entry { address: record.address, class, size, references: record.references };
        }
    })?;
    if classes.all.len() >= MAX_CLASSES as usize {
        return Err(Error::Unsupported(format!("the dump has more than {MAX_CLASSES} classes")));
    }
    let (mut all, mut block) = (Joined::new(count, memory_allowance())?, Adjacency::default());
    for entries in entries.chunks(STEPS_BETWEEN_CHECKS as usize) {
        for entry in entries {
            let targets = header.targets(entry.address, entry.references).filter_map(|target| objects.id_of(target));
            targets.for_each(|id| block.add_slot(Some(id)));
            block.end_object(entry.class, entry.size);
        }
        all.append(&mut block).and(budget.check())?;
    }
    drop(entries);

    let recorded = || classes.all.iter().filter_map(|class| Some((objects.id_of(class.address)?, class)));
    let mirror = |class: &DumpedClass| Mirror {
        class: Class(class.address),
        name: class.name.clone(),
        loader: Addr::NULL,
        statics: Vec::new(),
    };
    let mirrors = recorded().map(|(id, class)| (id, mirror(class))).collect();
    let root = GcRoot { kind: RootKind::Class, thread: None, method: None, conservative: false };
    let roots = recorded().map(|(id, _)| (id, root.clone())).collect();
    let mut graph = Graph::new(objects, all.finish(), classes.all.iter().map(node).collect(), mirrors, roots);
    graph.assume_roots(budget)?;
    Ok(Contents { graph, classes, unread })
}

/// Says how many bytes are left over, unless the records have come to their proper end.
fn each_record<'a>(
    header: &'a Header,
    file: &'a [u8],
    label: &str,
    budget: &Budget,
    mut visit: impl FnMut(Record<'a>),
) -> Result<Option<usize>> {
    budget.begin(label, file.len() as u64);
    let mut records = header.records(file);
    while records.by_ref().take(STEPS_BETWEEN_CHECKS as usize).map(&mut visit).count() == STEPS_BETWEEN_CHECKS as usize
    {
        budget.reach((file.len() - records.remaining()) as u64)?;
    }
    Ok((!records.has_ended).then(|| records.remaining()))
}

fn node(class: &DumpedClass) -> ClassNode {
    ClassNode {
        class: Class(class.address),
        name: class.name.clone(),
        loader: Addr::NULL,
        fields: Vec::new(),
        referent: None,
        further: FurtherSlots::Unnamed,
        mirror: NONE,
    }
}

impl Classes {
    fn add(&mut self, class: DumpedClass) -> u32 {
        *self.by_address.entry(class.address).or_insert_with(|| {
            self.by_name.entry(class.name.clone()).or_insert(self.all.len() as u32);
            self.all.push(class);
            self.all.len() as u32 - 1
        })
    }

    fn unrecorded(&mut self, address: Addr, name: String) -> u32 {
        self.add(DumpedClass { address, name, superclass: Addr::NULL, instance_size: 0, is_recorded: false })
    }

    fn at(&mut self, address: Addr) -> u32 {
        let known = self.by_address.get(&address).copied();
        known.unwrap_or_else(|| self.unrecorded(address, format!("<class at {address}>")))
    }

    /// A class that the file leaves out gets an address that no record can have, since it is odd.
    fn named(&mut self, name: &str) -> u32 {
        let known = self.by_name.get(name).copied();
        known.unwrap_or_else(|| self.unrecorded(Addr(self.all.len() as u64 * 2 + 1), name.to_owned()))
    }

    fn of_arrays(&mut self, element: Addr) -> u32 {
        if let Some(class) = self.arrays.get(&element) {
            return *class;
        }
        let index = self.at(element);
        let name = self.all.get(index as usize).map_or("", |class| &class.name);
        let class = self.named(&if name.starts_with('[') { format!("[{name}") } else { format!("[L{name};") });
        *self.arrays.entry(element).or_insert(class)
    }

    fn class_and_size(&mut self, header: &Header, record: &Record<'_>) -> (u32, u64) {
        let word = header.word_size() as u64;
        let (class, elements) = match record.kind {
            Kind::Instance { class } => (self.at(class), None),
            Kind::Class { .. } => (self.named("java.lang.Class"), None),
            Kind::References { element, length } => (self.of_arrays(element), Some(length * word)),
            Kind::Primitives { element_type, length } => {
                let code = type_code(BOOLEAN + element_type);
                let name = [b'[', code];
                (
                    self.named(str::from_utf8(&name).unwrap_or_default()),
                    Some(length * primitive_size(code).unwrap_or(1)),
                )
            }
        };
        let estimate = elements.map(|bytes| (array_header(header) + bytes).next_multiple_of(ALIGNMENT));
        (class, record.size.or(estimate).or(self.all.get(class as usize).map(|it| it.instance_size)).unwrap_or(0))
    }
}

/// In the releases whose dumps have no sizes of arrays.
pub fn array_header(header: &Header) -> u64 {
    if header.word_size() == 4 { 16 } else { 24 }
}
