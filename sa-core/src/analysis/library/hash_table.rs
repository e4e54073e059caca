//! The entries of the JDK's chained hash tables: `HashMap`, `Hashtable` and `ConcurrentHashMap`.

use rustc_hash::FxHashSet;

use super::cycles::{Visited, walk_once};
use crate::model::{Object, ObjectReader};
use crate::{Error, Result};

pub type Entry = (Option<Object>, Option<Object>);

impl Object {
    /// At most `limit` keys with their values, in table order.
    pub fn hash_entries(self, reader: &dyn ObjectReader, limit: usize) -> Result<Vec<Entry>> {
        walk_once(reader, self, |visited| self.walk_buckets(reader, limit, visited))
    }

    fn walk_buckets(self, reader: &dyn ObjectReader, limit: usize, visited: &mut Visited) -> Result<Vec<Entry>> {
        let (mut entries, mut seen) = (Vec::new(), FxHashSet::default());
        // The JDK's own field: a subclass may have one of the same name.
        let mut from_root = reader.lineage(self.class(reader)?)?.into_iter().rev();
        let field = from_root.find_map(|class| reader.field(class, "table").transpose());
        let field = field.ok_or(Error::corrupt("a hash table", self.0))??;
        let mut tables = Vec::from_iter(self.read(reader, &field)?.as_object());
        while let Some(table) = tables.pop() {
            if !seen.insert(table) {
                continue;
            }
            for bucket in table.references(reader)? {
                reader.budget().check()?;
                let mut next = bucket?;
                while let Some(node) = next {
                    if entries.len() >= limit {
                        return Ok(entries);
                    }
                    next = if node.has_field(reader, "nextTable")? {
                        // The bucket has moved to a larger table.
                        tables.extend(node.reference(reader, "nextTable")?);
                        None
                    } else if !visited.enter(node) {
                        None
                    } else if node.has_field(reader, "first")? {
                        node.reference(reader, "first")?
                    } else {
                        let value = if node.has_field(reader, "val")? { "val" } else { "value" };
                        entries.push((node.reference(reader, "key")?, node.reference(reader, value)?));
                        node.reference(reader, "next")?
                    };
                }
            }
        }
        Ok(entries)
    }
}
