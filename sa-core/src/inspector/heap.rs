//! Readings of the heap.

use std::io::Write;

use crate::analysis::heap::kept::Graphs;
use crate::analysis::heap::{histogram, inspect, objects, paths, retained, strings};
use crate::base::allowance::memory_allowance;
use crate::export::hprof;
use crate::model::{HeapReader, Scope};
use crate::report::{
    Duplicates, Heap, HeapDump, Histogram, Holder, Inspection, Objects, Referrers, Retained, RootPath, Rows, Strings,
    Whereabouts,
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
        self.read_objects(Span::EveryObject, budget, |heap| histogram::read(heap, Scope::new(live)))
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

    /// Writes a heap dump in the HPROF format. The JVM stands still while its heap is copied, and not while `out` is written.
    pub fn hprof(&self, out: &mut (dyn Write + Send), gzip: bool, budget: &Budget) -> Result<Reading<HeapDump>> {
        // It is of one instant anyway, so a freeze would only hold the JVM while the file is written.
        self.read(&budget.clone().with_freeze(false), |probe| hprof::write(probe, out, gzip))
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

    fn read_graph<T>(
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
