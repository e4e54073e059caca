//! The ways in: visit every object, or the live ones, whatever the collector.

use std::rc::Rc;
use std::time::Duration;

use super::census::{Census, walk_all, warn_of_collection};
use super::classes::Classes;
use super::copy;
use super::estimate::Work;
use super::roots::Roots;
use super::trace::{Dangling, trace};
use super::walk::{Scene, Visitor};
use crate::Result;
use crate::model::Scope;
use crate::model::Strength;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::barrier::{Barrier, Resolver};
use crate::sources::hotspot::collectors::survey::{Collector, Extents, Survey};

/// The limit of a pause that takes in the whole heap, unless the user sets one.
pub const UNLIMITED: Duration = Duration::from_secs(365 * 24 * 3600);

impl Scope {
    pub fn is_traced(self, probe: &Probe<'_>) -> Result<bool> {
        Ok(self == Self::Live || Collector::of(probe)?.must_be_traced())
    }
}

/// Tracing needs a stop; walking rarely does. Objects may have moved by the time that this returns: see [`with_objects_in_place`].
pub fn visit_objects<V: Visitor>(
    probe: &Probe<'_>,
    scope: Scope,
    visitor: impl Fn() -> V + Sync,
) -> Result<Census<V::Part>> {
    probe.require_heap()?;
    if !scope.is_traced(probe)? {
        return walk_all(probe, visitor);
    }
    at_one_instant(probe, Work::Trace, || {
        let (heap, classes) = (StillHeap::read(probe)?, Classes::new(probe)?);
        let scene = Scene { memory: probe.memory(), extents: &heap.extents, classes: &classes, budget: probe.budget };
        let weakest = if scope == Scope::Live { Strength::Soft } else { Strength::Weak };
        let traced = trace(scene, (&heap.barrier, &heap.roots), weakest, &visitor)?;
        warn_of_dangling(probe, &traced.dangling);
        Ok(Census { parts: traced.parts, classes: classes.all(), bytes: traced.bytes, skipped_bytes: 0 })
    })
}

/// Runs `read`, which visits the heap and then reads some objects, so that none moves in between.
pub fn with_objects_in_place<T>(probe: &Probe<'_>, scope: Scope, mut read: impl FnMut() -> Result<T>) -> Result<T> {
    probe.require_heap()?;
    if !scope.is_traced(probe)? && !probe.is_still() {
        let before = probe.await_collection_end()?;
        probe.refresh();
        if let Some(value) = probe.if_undisturbed_since(before, &mut read)? {
            return Ok(value);
        }
    }
    at_one_instant(probe, if scope.is_traced(probe)? { Work::Trace } else { Work::Walk }, read)
}

/// Runs `read` on the whole heap of one instant: on a copy where memory allows, else while the JVM is held.
pub fn at_one_instant<T>(probe: &Probe<'_>, work: Work, read: impl FnMut() -> Result<T>) -> Result<T> {
    let had_copy = probe.copied().is_some();
    let result = keeping_the_copy(probe, work, read);
    if !had_copy && probe.copied().is_some() {
        probe.work_on(None);
    }
    result
}

/// As [`at_one_instant`], and the rest of the reading goes on with the copy, if one was made.
pub fn keeping_the_copy<T>(probe: &Probe<'_>, work: Work, mut read: impl FnMut() -> Result<T>) -> Result<T> {
    if probe.is_still() {
        return read();
    }
    let may_copy = probe.can_copy() && !probe.budget.less_memory;
    if let Some(store) = may_copy.then(|| work.room_for_a_copy(probe)).transpose()?.flatten() {
        probe.work_on(Some(copy::take(probe, store, "; --less-memory makes no copy, and stops it for longer")?));
        return read();
    }
    probe.await_long_collection()?;
    work.announce(probe, if may_copy { ", since a copy does not fit in memory" } else { ", with no copy" })?;
    probe.frozen_for(UNLIMITED, read)
}

/// All that following references needs, read at one instant.
pub struct StillHeap {
    pub survey: Survey,
    pub extents: Extents,
    pub barrier: Barrier,
    pub roots: Roots,
    /// Whether a running JVM was stopped while a thread may have been in the middle of an allocation.
    pub may_have_gaps: bool,
}

impl StillHeap {
    /// The JVM must stand still.
    pub fn read(probe: &Probe<'_>) -> Result<Rc<Self>> {
        if let Some(copied) = probe.copied() {
            return Ok(copied.heap.clone());
        }
        if probe.gc_epoch()?.is_collecting {
            warn_of_collection(probe);
        }
        let survey = Survey::parsable(probe)?;
        let (extents, barrier) = (survey.extents(), Barrier::read(probe, Some(&survey))?);
        let format = crate::sources::hotspot::oop::ObjectFormat::of(probe)?;
        let roots = Roots::find(probe, &Resolver::new(&barrier, format, probe.memory()), &extents)?;
        let pause = probe.frozen().filter(|_| probe.target().live().is_some());
        let may_have_gaps = pause
            .map_or(Ok(false), |pause| crate::sources::hotspot::collectors::in_flight::may_be_caught(probe, &pause))?;
        Ok(Rc::new(Self { survey, extents, barrier, roots, may_have_gaps }))
    }
}

pub fn warn_of_dangling(probe: &Probe<'_>, dangling: &Dangling) {
    if dangling.count > 0 {
        let first = dangling.first.as_ref().map(|first| format!("; the first because {first}")).unwrap_or_default();
        probe.warn("heap", format_args!("{} references lead to no object{first}", dangling.count));
    }
}
