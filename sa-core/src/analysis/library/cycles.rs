//! Collections whose nodes lead back to each other, as threads that share one without a lock can leave it.

use rustc_hash::FxHashSet;

use crate::Result;
use crate::model::{Object, ObjectReader};

/// The nodes that a walk has met.
#[derive(Default)]
pub struct Visited {
    seen: FxHashSet<Object>,
    met_again: Vec<Object>,
}

impl Visited {
    /// False for a node that was met before, which the walk must not follow.
    pub fn enter(&mut self, node: Object) -> bool {
        let is_new = self.seen.insert(node);
        if !is_new {
            self.met_again.push(node);
        }
        is_new
    }
}

/// Runs `walk` over the nodes of `collection`. Each cycle costs a warning that names it.
pub fn walk_once<T>(
    reader: &dyn ObjectReader,
    collection: Object,
    walk: impl Fn(&mut Visited) -> Result<T>,
) -> Result<T> {
    let mut visited = Visited::default();
    let mut result = walk(&mut visited)?;
    // Nodes that the program was moving can look the same, but not twice.
    if !visited.met_again.is_empty() && !reader.is_still() {
        reader.refresh();
        visited = Visited::default();
        result = walk(&mut visited)?;
    }
    for node in visited.met_again {
        let (class, node_class) = (collection.class_name(reader)?, node.class_name(reader)?);
        reader.account().warn(
            "cycle",
            format_args!(
                "{class}@{} has a cycle: its links lead back to {node_class}@{}, as when threads change it without a lock",
                collection.0, node.0
            ),
        );
    }
    Ok(result)
}
