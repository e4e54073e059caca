//! Objects by class.

use std::cmp::Reverse;

use crate::Result;
use crate::model::{ClassTotals, HeapReader, Scope};
use crate::report::{ClassTotal, Histogram};

pub fn read(heap: &dyn HeapReader, scope: Scope) -> Result<Histogram> {
    let census = heap.census(scope)?;
    let row = |ClassTotals { name, instances, bytes }| ClassTotal { name, instances, bytes };
    let mut classes: Vec<_> = census.classes.into_iter().map(row).collect();
    classes.sort_by(|a, b| (Reverse(a.bytes), &a.name, a.instances).cmp(&(Reverse(b.bytes), &b.name, b.instances)));
    Ok(Histogram {
        live: census.is_live,
        instances: classes.iter().map(|class| class.instances).sum(),
        bytes: classes.iter().map(|class| class.bytes).fold(0, u64::saturating_add),
        walked_bytes: census.walked_bytes,
        skipped_bytes: census.skipped_bytes,
        inferred_layout: heap.inferred_layout(),
        classes,
    })
}
