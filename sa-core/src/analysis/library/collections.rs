//! The JDK's common lists, sets and maps, read as what they hold.

use super::cycles::walk_once;
use super::hash_table::Entry;
use crate::model::{Object, ObjectReader, Value};
use crate::{Error, Result};

/// How a collection keeps its elements. The names are those of fields.
#[derive(Clone, Copy)]
enum Structure {
    /// The first `size` elements of an array, or all of them.
    Array {
        array: &'static str,
        size: Option<&'static str>,
    },
    Ring,
    Chain {
        first: &'static str,
        next: &'static str,
    },
    Hashed {
        size: &'static str,
    },
    InsertionOrder,
    Tree,
    /// An array of keys and values in turn, with gaps.
    Pairs,
    /// The keys of the map in this field.
    Keys(&'static str),
}

const KNOWN: [(&str, Structure); 16] = [
    ("java.util.ArrayList", Structure::Array { array: "elementData", size: Some("size") }),
    ("java.util.Vector", Structure::Array { array: "elementData", size: Some("elementCount") }),
    ("java.util.PriorityQueue", Structure::Array { array: "queue", size: Some("size") }),
    ("java.util.Arrays$ArrayList", Structure::Array { array: "a", size: None }),
    ("java.util.ImmutableCollections$ListN", Structure::Array { array: "elements", size: None }),
    ("java.util.concurrent.CopyOnWriteArrayList", Structure::Array { array: "array", size: None }),
    ("java.util.ArrayDeque", Structure::Ring),
    ("java.util.LinkedList", Structure::Chain { first: "first", next: "next" }),
    ("java.util.LinkedHashMap", Structure::InsertionOrder),
    ("java.util.HashMap", Structure::Hashed { size: "size" }),
    ("java.util.Hashtable", Structure::Hashed { size: "count" }),
    ("java.util.concurrent.ConcurrentHashMap", Structure::Hashed { size: "baseCount" }),
    ("java.util.TreeMap", Structure::Tree),
    ("java.util.ImmutableCollections$MapN", Structure::Pairs),
    ("java.util.HashSet", Structure::Keys("map")),
    ("java.util.TreeSet", Structure::Keys("m")),
];

pub enum Contents {
    Elements(Vec<Option<Object>>),
    Entries(Vec<Entry>),
}

/// An object, with the JDK class that it is or extends.
struct Collection<'a> {
    reader: &'a dyn ObjectReader,
    object: Object,
    class: &'static str,
    structure: Structure,
}

impl Object {
    /// `None` unless it is a collection of a known kind.
    pub fn collection_size(self, reader: &dyn ObjectReader) -> Result<Option<u64>> {
        Collection::readable(reader, self)?.map(|collection| collection.size()).transpose()
    }

    /// The first `limit` elements or entries, in the order of its iterator.
    pub fn contents(self, reader: &dyn ObjectReader, limit: usize) -> Result<Option<Contents>> {
        Collection::readable(reader, self)?.map(|collection| collection.contents(limit)).transpose()
    }
}

impl<'a> Collection<'a> {
    /// A set that is a view of an unknown map, as `TreeSet.headSet` gives, is unknown too.
    fn readable(reader: &'a dyn ObjectReader, object: Object) -> Result<Option<Self>> {
        let Some(found) = Self::of(reader, object)? else { return Ok(None) };
        let is_view = matches!(found.structure, Structure::Keys(field) if found.map(field)?.is_none());
        Ok((!is_view).then_some(found))
    }

    fn of(reader: &'a dyn ObjectReader, object: Object) -> Result<Option<Self>> {
        for class in reader.lineage(object.class(reader)?)? {
            let name = class.name(reader)?;
            // From JDK 9 on, a `Properties` leaves the table that it inherits empty.
            if *name == *"java.util.Properties"
                && let Some(map) =
                    object.declared(reader, &name, "map")?.and_then(Value::as_object).filter(|map| *map != object)
                && !map.is_instance_of(reader, "java.util.Properties")?
            {
                return Self::of(reader, map);
            }
            if let Some((class, structure)) = KNOWN.into_iter().find(|(class, _)| *name == **class) {
                return Ok(Some(Self { reader, object, class, structure }));
            }
        }
        Ok(None)
    }

    fn damaged(&self) -> Error {
        Error::corrupt("a collection", self.object.0)
    }

    fn field(&self, name: &'static str) -> Result<Value> {
        self.object.declared(self.reader, self.class, name)?.ok_or_else(|| self.damaged())
    }

    fn number(&self, name: &'static str) -> Result<i64> {
        self.field(name)?.as_integer().ok_or_else(|| self.damaged())
    }

    fn length(&self, array: &'static str) -> Result<i64> {
        self.field(array)?.as_object().map_or(Ok(0), |array| Ok(array.elements(self.reader)?.length as i64))
    }

    fn map(&self, field: &'static str) -> Result<Option<Self>> {
        let map = self.field(field)?.as_object().map_or(Ok(None), |map| Self::of(self.reader, map))?;
        Ok(map.filter(|map| !matches!(map.structure, Structure::Keys(_))))
    }

    fn size(&self) -> Result<u64> {
        let size = match self.structure {
            Structure::Array { size: Some(size), .. } => self.number(size)?,
            Structure::Array { array, size: None } => self.length(array)?,
            Structure::Ring => {
                self.number("tail")?.wrapping_sub(self.number("head")?).rem_euclid(self.length("elements")?.max(1))
            }
            Structure::Hashed { size } => self.number(size)?.wrapping_add(self.contended_count()?),
            Structure::Chain { .. } | Structure::InsertionOrder | Structure::Tree | Structure::Pairs => {
                self.number("size")?
            }
            Structure::Keys(field) => return self.map(field)?.ok_or_else(|| self.damaged())?.size(),
        };
        Ok(size.max(0) as u64)
    }

    /// Threads that collide in a `ConcurrentHashMap` count in cells of their own.
    fn contended_count(&self) -> Result<i64> {
        const MAX_CELLS: usize = 1 << 12;
        let cells = self.object.declared(self.reader, self.class, "counterCells")?.and_then(Value::as_object);
        let Some(cells) = cells else { return Ok(0) };
        cells.references(self.reader)?.take(MAX_CELLS).try_fold(0i64, |sum, cell| {
            Ok(sum.wrapping_add(cell?.map_or(Ok(0), |cell| cell.integer(self.reader, "value"))?))
        })
    }

    fn contents(&self, limit: usize) -> Result<Contents> {
        let (reader, count) = (self.reader, (self.size()? as usize).min(limit));
        let entry = |node: Object| Ok((node.reference(reader, "key")?, node.reference(reader, "value")?));
        let array = |name| self.field(name)?.as_object().ok_or_else(|| self.damaged());
        Ok(match self.structure {
            Structure::Array { array: name, .. } => {
                Contents::Elements(array(name)?.references(reader)?.take(count).collect::<Result<_>>()?)
            }
            Structure::Ring => {
                let (elements, head) = (array("elements")?.elements(reader)?, self.number("head")? as u64);
                let element = |index: u64| elements.get(reader, head.wrapping_add(index) % elements.length.max(1));
                Contents::Elements(
                    (0..count as u64).map(|index| element(index).map(Value::as_object)).collect::<Result<_>>()?,
                )
            }
            Structure::Chain { first, next } => Contents::Elements(
                self.chain(first, next, count)?
                    .iter()
                    .map(|node| node.reference(reader, "item"))
                    .collect::<Result<_>>()?,
            ),
            Structure::InsertionOrder => {
                Contents::Entries(self.chain("head", "after", count)?.into_iter().map(entry).collect::<Result<_>>()?)
            }
            Structure::Hashed { .. } => Contents::Entries(self.object.hash_entries(reader, limit)?),
            Structure::Tree => Contents::Entries(self.in_order(count)?.into_iter().map(entry).collect::<Result<_>>()?),
            Structure::Pairs => {
                // The table is twice as large as it need be.
                let mut slots = array("table")?.references(reader)?.take((self.size()? as usize).saturating_mul(4));
                let mut entries = Vec::new();
                while entries.len() < count
                    && let Some((key, value)) = slots.next().zip(slots.next())
                {
                    entries.extend(Some((key?, value?)).filter(|(key, _)| key.is_some()));
                }
                Contents::Entries(entries)
            }
            Structure::Keys(field) => match self.map(field)?.map(|map| map.contents(limit)).transpose()? {
                Some(Contents::Entries(entries)) => {
                    Contents::Elements(entries.into_iter().map(|(key, _)| key).collect())
                }
                _ => return Err(self.damaged()),
            },
        })
    }

    fn chain(&self, first: &'static str, next: &'static str, count: usize) -> Result<Vec<Object>> {
        walk_once(self.reader, self.object, |visited| {
            let (mut nodes, mut node) = (Vec::new(), self.field(first)?.as_object());
            while let Some(current) = node.filter(|node| visited.enter(*node) && nodes.len() < count) {
                nodes.push(current);
                node = current.reference(self.reader, next)?;
            }
            Ok(nodes)
        })
    }

    fn in_order(&self, count: usize) -> Result<Vec<Object>> {
        walk_once(self.reader, self.object, |visited| {
            let (mut nodes, mut above, mut node) = (Vec::new(), Vec::new(), self.field("root")?.as_object());
            loop {
                while let Some(current) = node.filter(|node| visited.enter(*node)) {
                    above.push(current);
                    node = current.reference(self.reader, "left")?;
                }
                let Some(current) = above.pop().filter(|_| nodes.len() < count) else { return Ok(nodes) };
                nodes.push(current);
                node = current.reference(self.reader, "right")?;
            }
        })
    }
}
