//! Readings of the heap.

use std::io::Write;

use crate::analysis::heap::{histogram, inspect, objects, paths, retained, spaces, strings, vm_struct, whatis};
use crate::export::hprof;
use crate::hotspot::Probe;
use crate::hotspot::gc::allowance::memory_allowance;
use crate::hotspot::gc::visit::{Scope, UNLIMITED};
use crate::report::{
    Duplicates, Heap, HeapDump, Histogram, Holder, Inspection, Objects, Referrers, Retained, RootPath, Rows, Strings,
    Whereabouts,
};
use crate::{Addr, Budget, Inspector, Reading, Result};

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
        self.read_either(budget, |javacore| javacore.heap(), spaces::read)
    }

    /// Objects by class: all of them, or with `live` those that the roots lead to.
    ///
    /// Finding the live ones stops the JVM, and is the only way under ZGC and Shenandoah.
    pub fn histogram(&self, live: bool, budget: &Budget) -> Result<Reading<Histogram>> {
        self.read_heap(budget, |probe| histogram::read(probe, Scope::new(live)))
    }

    /// The instances of the classes that match `class`, without those of their subclasses. An abstract class or an
    /// interface has none of its own, and stands for its subtypes.
    pub fn objects(&self, class: &str, options: &HeapOptions, budget: &Budget) -> Result<Reading<Objects>> {
        self.read_heap(budget, |probe| {
            objects::read(
                probe,
                objects::classes(probe, class, options.subtypes)?,
                Scope::new(options.live),
                options.within,
                options.top,
            )
        })
    }

    /// The strings in which the regular expression `pattern` finds a match.
    pub fn strings(&self, pattern: &str, options: &HeapOptions, budget: &Budget) -> Result<Reading<Strings>> {
        self.read_heap(budget, |probe| strings::search(probe, pattern, Scope::new(options.live), options.top))
    }

    /// The texts that more than one string has.
    pub fn duplicates(&self, options: &HeapOptions, budget: &Budget) -> Result<Reading<Duplicates>> {
        self.read_heap(budget, |probe| strings::duplicates(probe, Scope::new(options.live), options.top))
    }

    /// An object with up to `elements` of its elements, a class's static fields, or a structure of the VM.
    ///
    /// `subject` is a report's `handle`, an address, `Class@address` or `Class.staticField`, then any number of
    /// `.field` and `[index]`.
    pub fn inspect(&self, subject: &str, elements: usize, budget: &Budget) -> Result<Reading<Inspection>> {
        self.read(budget, |probe| inspect::read(probe, subject, elements))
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
        self.read_with_own_pause(budget, |probe| paths::referrers(probe, object, options.reuse))
    }

    /// The shortest way from a root to an object.
    pub fn path(&self, object: &str, options: &GraphOptions, budget: &Budget) -> Result<Reading<RootPath>> {
        self.read_with_own_pause(budget, |probe| paths::whole(paths::path(probe, object, options.weak, options.reuse)?))
    }

    /// As [`path`](Self::path), with each step made when it is asked for. The way down a linked list can have millions.
    pub fn path_by_rows(
        &self,
        object: &str,
        options: &GraphOptions,
        budget: &Budget,
    ) -> Result<Reading<RootPath<Rows<Holder>>>> {
        self.read_with_own_pause(budget, |probe| paths::path(probe, object, options.weak, options.reuse))
    }

    /// The dominator tree: of the whole heap, or below one object.
    pub fn retained(&self, object: Option<&str>, options: &GraphOptions, budget: &Budget) -> Result<Reading<Retained>> {
        self.read_with_own_pause(budget, |probe| retained::read(probe, object, options.top, options.reuse))
    }

    /// Writes a heap dump in the HPROF format. The JVM stands still while its heap is copied, and not while `out` is written.
    pub fn hprof(&self, out: &mut (dyn Write + Send), gzip: bool, budget: &Budget) -> Result<Reading<HeapDump>> {
        self.read_with_own_pause(budget, |probe| hprof::write(probe, out, gzip))
    }

    fn read_heap<T>(&self, budget: &Budget, walk: impl FnMut(&Probe<'_>) -> Result<T>) -> Result<Reading<T>> {
        self.read_within(budget, Some(UNLIMITED), walk)
    }

    /// What is read is of one instant anyway, so a freeze would only hold the JVM for the work that follows.
    fn read_with_own_pause<T>(&self, budget: &Budget, walk: impl FnMut(&Probe<'_>) -> Result<T>) -> Result<Reading<T>> {
        self.read(&budget.clone().with_freeze(false), walk)
    }
}
