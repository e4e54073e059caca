//! The entries of the JDK's chained hash tables: `HashMap`, `Hashtable` and `ConcurrentHashMap`.

use rustc_hash::FxHashSet;

use super::Oop;
use super::cycles::{Visited, walk_once};
use crate::hotspot::Probe;
use crate::{Error, Result};

pub type Entry = (Option<Oop>, Option<Oop>);

impl Oop {
    /// At most `limit` keys with their values, in table order.
    pub fn hash_entries(self, probe: &Probe<'_>, limit: usize) -> Result<Vec<Entry>> {
        walk_once(probe, self, |visited| self.walk_buckets(probe, limit, visited))
    }

    fn walk_buckets(self, probe: &Probe<'_>, limit: usize, visited: &mut Visited) -> Result<Vec<Entry>> {
        let (mut entries, mut seen) = (Vec::new(), FxHashSet::default());
        // The JDK's own field: a subclass may have one of the same name.
        let mut from_root = self.klass(probe)?.lineage(probe)?.into_iter().rev();
        let field = from_root.find_map(|klass| klass.field(probe, "table").transpose());
        let field = field.ok_or(Error::corrupt("a hash table", self.0))??;
        let mut tables = Vec::from_iter(self.read(probe, &field)?.as_oop());
        while let Some(table) = tables.pop() {
            if !seen.insert(table) {
                continue;
            }
            for bucket in table.references(probe)? {
                probe.budget.check()?;
                let mut next = bucket?;
                while let Some(node) = next {
                    if entries.len() >= limit {
                        return Ok(entries);
                    }
                    next = if node.has_field(probe, "nextTable")? {
                        // The bucket has moved to a larger table.
                        tables.extend(node.reference(probe, "nextTable")?);
                        None
                    } else if !visited.enter(node) {
                        None
                    } else if node.has_field(probe, "first")? {
                        node.reference(probe, "first")?
                    } else {
                        let value = if node.has_field(probe, "val")? { "val" } else { "value" };
                        entries.push((node.reference(probe, "key")?, node.reference(probe, value)?));
                        node.reference(probe, "next")?
                    };
                }
            }
        }
        Ok(entries)
    }
}
