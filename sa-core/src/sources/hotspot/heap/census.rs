//! Visits every object of a JVM whose spans can be parsed. [`race`](super::race) keeps that right while the JVM runs.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use super::classes::{ClassShape, Classes};
use super::estimate::{COPIED_BYTES_PER_SECOND, announce_stop};
use super::race::{self, Finish, RunningHeap};
use super::walk::{Damage, Pieces, Scene, Visitor};
use crate::process::{Memory, Pause};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::epoch::GcEpoch;
use crate::sources::hotspot::collectors::survey::{Extents, Span, Survey};
use crate::sources::hotspot::probe::DEFAULT_MAX_PAUSE;
use crate::{Budget, Result};

pub struct Census<P> {
    pub parts: Vec<P>,
    pub classes: Vec<Arc<ClassShape>>,
    /// The bytes that the walk covered.
    pub bytes: u64,
    pub skipped_bytes: u64,
}

struct Walk<'p, 'vm, F> {
    probe: &'p Probe<'vm>,
    classes: RefCell<Classes<'vm>>,
    visitor: F,
}

/// Dead objects that no collection has found yet are visited too.
pub fn walk_all<V: Visitor>(probe: &Probe<'_>, visitor: impl Fn() -> V + Sync) -> Result<Census<V::Part>> {
    let walk = Walk { probe, classes: Classes::new(probe)?.into(), visitor };
    let Finish { parts, bytes, damage, is_sound } = race::run(&walk)?;
    if !is_sound {
        warn_of_collection(probe);
    }
    warn_of_damage(probe, &damage);
    Ok(Census { parts, classes: walk.classes.into_inner().all(), bytes, skipped_bytes: damage.bytes })
}

impl<'vm, V: Visitor, F: Fn() -> V + Sync> RunningHeap for Walk<'_, 'vm, F> {
    type Part = V::Part;
    type Pause = Rc<Pause<'vm>>;

    fn budget(&self) -> &Budget {
        self.probe.budget
    }

    fn memory(&self) -> &dyn Memory {
        self.probe.memory()
    }

    fn is_still(&self) -> bool {
        self.probe.is_still()
    }

    fn gc_epoch(&self) -> Result<GcEpoch> {
        self.probe.gc_epoch()
    }

    fn await_collection_end(&self) -> Result<GcEpoch> {
        self.probe.await_collection_end()
    }

    fn await_long_collection(&self) -> Result<GcEpoch> {
        self.probe.await_long_collection()
    }

    fn await_next_collection(&self) -> Result<()> {
        self.probe.await_next_collection()
    }

    fn survey(&self) -> Result<Survey> {
        Survey::take(self.probe)
    }

    fn parsable_survey(&self) -> Result<Survey> {
        Survey::parsable(self.probe)
    }

    fn pause(&self) -> Result<Self::Pause> {
        self.probe.pause_between_collections(DEFAULT_MAX_PAUSE)
    }

    fn walk(&self, memory: &dyn Memory, extents: &Extents, spans: &[Span], done: &mut Pieces<V::Part>) -> Result<()> {
        Scene { memory, extents, classes: &self.classes.borrow(), budget: self.probe.budget }.walk(
            spans,
            &self.visitor,
            done,
        )
    }

    fn forget_classes(&self) -> Result<()> {
        Classes::new(self.probe).map(|classes| *self.classes.borrow_mut() = classes)
    }

    fn announce_stop(&self, bytes: u64, purpose: fmt::Arguments<'_>) {
        announce_stop(self.probe, bytes as f64 / COPIED_BYTES_PER_SECOND, purpose);
    }
}

pub fn warn_of_collection(probe: &Probe<'_>) {
    probe.warn("collection", "a garbage collection was moving objects, so some may be missing or counted twice");
}

pub fn warn_of_damage(probe: &Probe<'_>, damage: &Damage) {
    if let Some(first) = &damage.first {
        probe.warn("heap", format_args!("{} bytes of the heap were skipped; the first because {first}", damage.bytes));
    }
}
