//! Gathers something of chosen objects, in bounded memory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashSet;

use super::visit::visit_objects;
use super::walk::{Visited, Visitor};
use crate::Result;
use crate::base::allowance::{memory_allowance, require_memory};
use crate::model::{Instance, Object, Scope};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::Klass;

const BATCH: usize = 4096;

/// The objects whose class is exactly one of `classes`, in address order. Call it, and read them, inside `with_objects_in_place`.
pub fn instances_of(probe: &Probe<'_>, scope: Scope, classes: &[Klass]) -> Result<Vec<Instance>> {
    let wanted: FxHashSet<_> = classes.iter().copied().collect();
    select(probe, scope, |Visited { address, class, size, is_doubtful, .. }| {
        wanted.contains(&class.klass).then_some(Instance {
            object: Object(address),
            class: class.klass.into(),
            size,
            is_doubtful,
        })
    })
}

/// What `pick` gives for any object, sorted.
pub fn select<T: Send + Ord>(
    probe: &Probe<'_>,
    scope: Scope,
    pick: impl Fn(Visited<'_>) -> Option<T> + Sync,
) -> Result<Vec<T>> {
    // The parts and the joined list are in memory together.
    let (allowance, item_bytes) = (memory_allowance(), 2 * size_of::<T>() as u64);
    let held = AtomicU64::new(0);
    let selector = || Selector { pick: &pick, held: &held, room: allowance / item_bytes, part: Part::new(&held) };
    let parts = visit_objects(probe, scope, selector)?.parts;
    let count: u64 = parts.iter().map(|part| part.picked).sum();
    let needed = if parts.iter().any(|part| part.picked > part.items.len() as u64) { allowance + 1 } else { 0 };
    require_memory(format_args!("a list of {count} objects"), needed.max(count * item_bytes), allowance)?;
    let mut all = Vec::with_capacity(count as usize);
    parts.into_iter().for_each(|mut part| all.append(&mut part.items));
    all.sort_unstable();
    Ok(all)
}

struct Part<'a, T> {
    items: Vec<T>,
    /// Past the limit, objects are only counted.
    picked: u64,
    reserved: u64,
    held: &'a AtomicU64,
}

impl<'a, T> Part<'a, T> {
    fn new(held: &'a AtomicU64) -> Self {
        Self { items: Vec::new(), picked: 0, reserved: 0, held }
    }
}

impl<T> Drop for Part<'_, T> {
    fn drop(&mut self) {
        self.held.fetch_sub(self.reserved, Relaxed);
    }
}

struct Selector<'a, T, F> {
    pick: &'a F,
    held: &'a AtomicU64,
    room: u64,
    part: Part<'a, T>,
}

impl<'a, T: Send, F: Fn(Visited<'_>) -> Option<T>> Visitor for Selector<'a, T, F> {
    type Part = Part<'a, T>;

    #[inline]
    fn visit(&mut self, object: Visited<'_>) {
        let (Some(item), part) = ((self.pick)(object), &mut self.part) else { return };
        part.picked += 1;
        if part.items.len() as u64 == part.reserved {
            if self.held.load(Relaxed) > self.room {
                return;
            }
            let more = part.items.len().clamp(16, BATCH) as u64;
            part.reserved += more;
            self.held.fetch_add(more, Relaxed);
        }
        part.items.push(item);
    }

    fn take(&mut self) -> Self::Part {
        self.part.items.shrink_to_fit();
        std::mem::replace(&mut self.part, Part::new(self.held))
    }
}
