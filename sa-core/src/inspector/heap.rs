//! Readings of the heap.

use std::any::Any;
use std::io::Write;

use super::merge_warnings;
use crate::analysis::heap::kept::Graphs;
use crate::analysis::heap::{
    expression, histogram, holders, inspect, objects, paths, retained, stale, strings, suspects, waste,
};
use crate::analysis::query;
use crate::base::allowance::memory_allowance;
use crate::export::hprof::{self, HprofOptions};
use crate::model::{HeapReader, Scope};
use crate::report::{
    Duplicates, Heap, HeapDump, Histogram, Holder, Holders, Inspection, Objects, QueryResult, Referrers, Retained,
    RootPath, Rows, StaleLoaders, Strings, Suspects, Waste, Whereabouts,
};
use crate::sources::Span;
use crate::sources::hotspot::{vm_struct, whatis};
use crate::{Addr, Budget, Error, Inspector, Reading, Result};

/// Which objects a reading of the whole heap takes in, and how many it lists.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct HeapOptions {
    /// Only those that a full collection would keep. Finding them stops the JVM.
    ///
    /// Under ZGC and Shenandoah the JVM is stopped either way, and dead objects are never found.
    pub live: bool,
    /// For [`Inspector::objects`]: only those that start from the first address on, and below the second.
    pub within: Option<(Addr, Addr)>,
    /// For [`Inspector::objects`]: those of subclasses too.
    pub subtypes: bool,
    /// The most rows to list.
    pub top: Option<usize>,
}

/// How a reading of the object graph is made. Building the graph stops the JVM.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct GraphOptions {
    /// Answer from the last graph that this inspector built, if there is one. Addresses are then those of that graph.
    pub reuse: bool,
    /// Let a path lead through soft, weak, final and phantom references.
    pub weak: bool,
    /// The most rows to list.
    pub top: Option<usize>,
}

/// The bytes that this process can still take without starving a JVM that shares its limits: three quarters of what the
/// machine, its cgroups and its resource limits have left. A reading that would need more is refused.
pub fn spare_memory() -> u64 {
    memory_allowance()
}

impl Inspector {
    /// The heap's spaces and regions. The JVM is not stopped.
    pub fn heap(&self, budget: &Budget) -> Result<Reading<Heap>> {
        self.source.heap(budget)
    }

    /// Objects by class: all of them, or with `live` those that the roots lead to.
    ///
    /// Finding the live ones stops the JVM, and is the only way under ZGC and Shenandoah.
    pub fn histogram(&self, live: bool, budget: &Budget) -> Result<Reading<Histogram>> {
        let read = || self.read_objects(Span::EveryObject, budget, |heap| histogram::read(heap, Scope::new(live)));
        if live { read() } else { self.recorded_or(read) }
    }

    /// The instances of the classes that match `class`, without those of their subclasses. An abstract class or an
    /// interface has none of its own, and stands for its subtypes.
    pub fn objects(&self, class: &str, options: &HeapOptions, budget: &Budget) -> Result<Reading<Objects>> {
        self.read_objects(Span::EveryObject, budget, |heap| {
            let classes = objects::classes(heap, class, options.subtypes)?;
            objects::read(heap, classes, Scope::new(options.live), options.within, options.top)
        })
    }

    /// The strings in which the regular expression `pattern` finds a match.
    pub fn strings(&self, pattern: &str, options: &HeapOptions, budget: &Budget) -> Result<Reading<Strings>> {
        self.read_objects(Span::EveryObject, budget, |heap| {
            strings::search(heap, pattern, Scope::new(options.live), options.top)
        })
    }

    /// The texts that more than one string has.
    pub fn duplicates(&self, options: &HeapOptions, budget: &Budget) -> Result<Reading<Duplicates>> {
        self.read_objects(Span::EveryObject, budget, |heap| {
            strings::duplicates(heap, Scope::new(options.live), options.top)
        })
    }

    /// An object with up to `elements` of its elements, a class's static fields, or a structure of the VM.
    ///
    /// `subject` is a report's `handle`, an address, `Class@address` or `Class.staticField`, then any number of
    /// `.field` and `[index]`.
    pub fn inspect(&self, subject: &str, elements: usize, budget: &Budget) -> Result<Reading<Inspection>> {
        match self.hotspot() {
            Ok(vm) => vm.read(budget, |probe| vm_struct::or_object(probe, subject, elements)),
            Err(_) => self.read_objects(Span::FewObjects, budget, |heap| inspect::read(heap, subject, elements)),
        }
    }

    /// `count` words of raw memory.
    pub fn words(&self, start: Addr, count: u64, budget: &Budget) -> Result<Reading<Inspection>> {
        self.read(budget, |probe| vm_struct::words(probe, start, count))
    }

    /// What an address belongs to.
    pub fn whatis(&self, address: Addr, budget: &Budget) -> Result<Reading<Whereabouts>> {
        self.read(budget, |probe| whatis::read(probe, address))
    }

    /// What refers to an object, which is named as for [`inspect`](Self::inspect).
    pub fn referrers(&self, object: &str, options: &GraphOptions, budget: &Budget) -> Result<Reading<Referrers>> {
        self.read_graph(options, budget, |graphs| paths::referrers(graphs, object))
    }

    /// The shortest way from a root to an object.
    pub fn path(&self, object: &str, options: &GraphOptions, budget: &Budget) -> Result<Reading<RootPath>> {
        self.read_graph(options, budget, |graphs| paths::whole(paths::path(graphs, object, options.weak)?))
    }

    /// As [`path`](Self::path), with each step made when it is asked for. The way down a linked list can have millions.
    pub fn path_by_rows(
        &self,
        object: &str,
        options: &GraphOptions,
        budget: &Budget,
    ) -> Result<Reading<RootPath<Rows<Holder>>>> {
        self.read_graph(options, budget, |graphs| paths::path(graphs, object, options.weak))
    }

    /// The dominator tree: of the whole heap, or below one object.
    pub fn retained(&self, object: Option<&str>, options: &GraphOptions, budget: &Budget) -> Result<Reading<Retained>> {
        self.read_graph(options, budget, |graphs| retained::read(graphs, object, options.top))
    }

    /// The few objects in which most of the heap piles up, each with the way to it.
    pub fn suspects(&self, options: &GraphOptions, budget: &Budget) -> Result<Reading<Suspects>> {
        self.read_graph(options, budget, suspects::read)
    }

    /// The shortest ways to all the instances of the classes that match `class`, merged by the fields on them.
    pub fn holders(
        &self,
        class: &str,
        subtypes: bool,
        options: &GraphOptions,
        budget: &Budget,
    ) -> Result<Reading<Holders>> {
        self.read_graph(options, budget, |graphs| holders::read(graphs, class, subtypes, options.top))
    }

    /// The class loaders that a newer one has replaced and that something still holds, each with the way to it.
    pub fn stale_loaders(&self, options: &GraphOptions, budget: &Budget) -> Result<Reading<StaleLoaders>> {
        let listed = self.loaders(&budget.clone().with_freeze(false))?;
        let mut reading = self.read_graph(options, budget, |graphs| stale::read(graphs, &listed.report.loaders))?;
        merge_warnings(&mut reading.warnings, listed.warnings);
        Ok(reading)
    }

    /// Empty and sparse collections, zeroed and equal arrays, boxes and equal strings, by the field that holds them.
    pub fn waste(&self, options: &GraphOptions, budget: &Budget) -> Result<Reading<Waste>> {
        self.read_graph(options, budget, |graphs| waste::read(graphs, options.top))
    }

    /// Runs one SELECT of SQLite's dialect on the objects of one instant. A class's name is a table of its instances.
    pub fn query(&self, sql: &str, options: &HeapOptions, budget: &Budget) -> Result<Reading<QueryResult>> {
        self.read_graph(&GraphOptions::default(), budget, |graphs| {
            query::run(graphs, sql, Scope::new(options.live), options.top)
        })
    }

    /// The columns that [`query`](Self::query) has for a class.
    pub fn columns(&self, class: &str, budget: &Budget) -> Result<Reading<Vec<String>>> {
        self.read_objects(Span::FewObjects, budget, |heap| query::columns(heap, class))
    }

    /// Binds an argument that starts with a class's name to the class of one loader, which is named as for
    /// [`classes`](Self::classes). The result stands for that argument in readings of objects.
    pub fn in_loader(&self, subject: &str, loader: &str, budget: &Budget) -> Result<String> {
        expression::within(
            subject,
            &self.classes("*", Some(loader), &budget.clone().with_freeze(false))?.report.classes,
        )
    }

    /// Writes a heap dump in the HPROF format. The JVM stands still while its heap is copied, and not while `out` is written.
    pub fn hprof(&self, out: &mut (dyn Write + Send), gzip: bool, budget: &Budget) -> Result<Reading<HeapDump>> {
        self.hprof_with(out, HprofOptions { gzip, redact: false }, budget)
    }

    /// As [`hprof`](Self::hprof), with more options. Of a heap dump it writes a copy.
    pub fn hprof_with(
        &self,
        out: &mut (dyn Write + Send),
        options: HprofOptions,
        budget: &Budget,
    ) -> Result<Reading<HeapDump>> {
        match (&*self.source as &dyn Any).downcast_ref() {
            Some(dump) => hprof::copy(dump, out, options, budget),
            // It is of one instant anyway, so a freeze would only hold the JVM while the file is written.
            None => self.read(&budget.clone().with_freeze(false), |probe| hprof::write(probe, out, options)),
        }
    }

    pub(super) fn read_objects<T>(
        &self,
        span: Span,
        budget: &Budget,
        mut read: impl FnMut(&dyn HeapReader) -> Result<T>,
    ) -> Result<Reading<T>> {
        let mut last = None;
        let reading =
            self.source.read_objects(span, budget, &mut |heap| read(heap).map(|report| last = Some(report)))?;
        last.map(|report| reading.map(|()| report)).ok_or(Error::Cancelled)
    }

    pub(super) fn read_graph<T>(
        &self,
        options: &GraphOptions,
        budget: &Budget,
        read: impl Fn(Graphs<'_>) -> Result<T>,
    ) -> Result<Reading<T>> {
        self.read_objects(Span::Graph, budget, |heap| {
            read(Graphs { heap, last: &self.last_graph, reuse: options.reuse })
        })
    }
}
