//! Readings of classes, loaders and counters.

use std::path::Path;

use crate::model::Scope;
use crate::report::{
    Cds, ClassDefinitions, ClassFiles, Classes, Counters, Loaders, Methods, NativeMemory, Specializations, Uses,
};
use crate::sources::hotspot::classes::{list, listing, uses};
use crate::sources::hotspot::counters::groups;
use crate::sources::hotspot::heap::visit::UNLIMITED;
use crate::sources::hotspot::memory;
use crate::sources::hotspot::meta::find_classes;
use crate::sources::hotspot::truffle::specializations;
use crate::{Budget, Inspector, Reading, Result, export};

impl Inspector {
    /// The loaded classes whose name matches `class`, in which `*` matches anything.
    ///
    /// `loader` narrows them to those of the loaders with that name or id; after a `!`, to those of all others.
    pub fn classes(&self, class: &str, loader: Option<&str>, budget: &Budget) -> Result<Reading<Classes>> {
        self.source.classes(class, loader, budget)
    }

    /// All that the VM keeps of the classes that [`classes`](Self::classes) would list.
    pub fn class_definitions(
        &self,
        class: &str,
        loader: Option<&str>,
        budget: &Budget,
    ) -> Result<Reading<ClassDefinitions>> {
        self.read(budget, |probe| {
            let classes = list::select_with_sources(probe, class, loader)?;
            Ok(ClassDefinitions { classes: listing::classes(probe, classes)? })
        })
    }

    /// Writes a class file under `directory` for each class that [`classes`](Self::classes) would list, arrays aside.
    ///
    /// A path that ends in `.jar` becomes an archive of them.
    pub fn write_classes(
        &self,
        class: &str,
        loader: Option<&str>,
        directory: &Path,
        budget: &Budget,
    ) -> Result<Reading<ClassFiles>> {
        let is_jar = directory.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar"));
        let write = if is_jar { export::classfile::jar::write } else { export::classfile::write_all };
        self.read(budget, |probe| write(probe, list::select(probe, class, loader)?, directory))
    }

    /// The bytecode and tables of the methods that match `method`, as in `Shop::price` or `Shop::price(I)J`.
    pub fn methods(&self, method: &str, budget: &Budget) -> Result<Reading<Methods>> {
        self.read(budget, |probe| listing::method::matching(probe, method))
    }

    /// The instructions in all loaded code that allocate a class, read or write a field, or call a method.
    ///
    /// `subject` is `Class`, `Class.field` or `Class::method`.
    pub fn uses(&self, subject: &str, budget: &Budget) -> Result<Reading<Uses>> {
        self.read(budget, |probe| uses::read(probe, subject))
    }

    /// The class loaders, and the classes that more than one of them defines.
    pub fn loaders(&self, budget: &Budget) -> Result<Reading<Loaders>> {
        self.source.loaders(budget)
    }

    /// The archives of class data sharing, and the classes that came from them.
    pub fn cds(&self, budget: &Budget) -> Result<Reading<Cds>> {
        self.source.cds(budget)
    }

    /// Native memory by category, where the JVM runs with `-XX:NativeMemoryTracking`.
    pub fn native_memory(&self, budget: &Budget) -> Result<Reading<NativeMemory>> {
        self.read(budget, memory::tracking::read)
    }

    /// PerfData and Graal's benchmark counters. For rates, read them twice and use [`Counters::compare_with`].
    pub fn counters(&self, budget: &Budget) -> Result<Reading<Counters>> {
        self.read(budget, groups::read)
    }

    /// The nodes of a Truffle interpreter by state, and Truffle's histogram where it keeps one. This walks the heap.
    ///
    /// `class` narrows it to some node classes. With `live`, the JVM stands still while the heap is traced.
    pub fn specializations(
        &self,
        class: Option<&str>,
        live: bool,
        budget: &Budget,
    ) -> Result<Reading<Specializations>> {
        self.hotspot()?.read_within(budget, Some(UNLIMITED), |probe| {
            let only = class.map(|class| find_classes(probe, class)).transpose()?;
            specializations::read(probe, Scope::new(live), only.as_deref())
        })
    }
}
