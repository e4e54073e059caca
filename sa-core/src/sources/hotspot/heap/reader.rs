//! A JVM's whole heap, as the model asks for it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::class_counts::{ClassCounts, Total};
use super::estimate::Work;
use super::select::instances_of;
use super::visit::{at_one_instant, visit_objects, with_objects_in_place};
use super::{graph, texts};
use crate::model::graph::Graph;
use crate::model::{Census, Class, ClassTotals, HeapReader, Instance, Scope, TextBatch};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{Klass, Shape};
use crate::sources::hotspot::oop::ObjectFormat;
use crate::{Error, Result};

impl HeapReader for Probe<'_> {
    fn require_heap(&self) -> Result<()> {
        Probe::require_heap(self)
    }

    fn census(&self, scope: Scope) -> Result<Census> {
        let alignment = ObjectFormat::of(self)?.alignment;
        let census = visit_objects(self, scope, || ClassCounts::new(alignment))?;
        let mut totals = FxHashMap::<u64, Total>::default();
        for (word, total) in census.parts.into_iter().flatten() {
            totals.entry(word).or_default().add(total);
        }
        let mut classes = Vec::new();
        for class in &census.classes {
            if let Some(Total { instances, bytes }) = totals.remove(&class.word).filter(|total| total.instances > 0) {
                classes.push(ClassTotals { name: class.name(self)?, instances, bytes });
            }
        }
        let is_live = scope.is_traced(self)?;
        Ok(Census { classes, is_live, walked_bytes: census.bytes, skipped_bytes: census.skipped_bytes })
    }

    fn keeping_objects_in_place(&self, scope: Scope, read: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        with_objects_in_place(self, scope, read)
    }

    fn instances(&self, scope: Scope, classes: &[Class]) -> Result<Vec<Instance>> {
        instances_of(self, scope, &classes.iter().copied().map(Klass::from).collect::<Vec<_>>())
    }

    fn instance_size(&self, class: Class) -> Result<u64> {
        match Klass::from(class).shape(self)? {
            Shape::Instance { bytes } => Ok(bytes.into()),
            Shape::Array { .. } => Err(Error::corrupt("a class", class.0)),
        }
    }

    fn texts(
        &self,
        scope: Scope,
        expect: &dyn Fn(u64) -> Result<()>,
        each: &(dyn Fn(TextBatch<'_>) + Sync),
    ) -> Result<u64> {
        texts::read(self, scope, expect, each)
    }

    fn graph(&self, meanwhile: &mut dyn FnMut() -> Result<()>) -> Result<Arc<Graph>> {
        graph::build(self, meanwhile).map(Arc::new)
    }

    fn at_one_instant(&self, with_graph: bool, read: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        self.require_heap()?;
        at_one_instant(self, if with_graph { Work::ReadReferences } else { Work::Walk }, read)
    }

    fn is_of_a_process(&self) -> bool {
        self.target().live().is_some()
    }
}
