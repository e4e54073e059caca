//! Class loaders. Each has one `ClassLoaderData`, and one more for each hidden class that can be unloaded alone.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{list, metaspace};
use crate::hotspot::Probe;
use crate::hotspot::meta::{Klass, find_classes, loader_data_list};
use crate::hotspot::oop::Oop;
use crate::report::{DuplicateClass, LoadedClass, Loader, Loaders};
use crate::{Addr, Error, Result};

const LONGEST_NAME: u64 = 256;

#[derive(Default)]
pub struct LoaderIndex {
    /// Oldest first.
    loaders: Vec<Loader>,
    by_data: FxHashMap<Addr, usize>,
    by_object: FxHashMap<Option<Oop>, usize>,
}

impl LoaderIndex {
    pub fn read(probe: &Probe<'_>) -> Result<Self> {
        probe.between_collections(|| {
            let mut index = Self::default();
            // A loader's own data is older than that of its hidden classes.
            for data in loader_data_list(probe)?.into_iter().rev() {
                let add = || index.add(probe, probe.root(data, probe.meta()?.loader_data.loader)?, data);
                if let Some(position) = probe.loader_row("loader", data, data, add)? {
                    index.by_data.insert(data, position);
                }
            }
            index.link_parents(probe)?;
            Ok(index)
        })
    }

    pub fn owning(&self, data: Addr) -> Option<&Loader> {
        self.loaders.get(*self.by_data.get(&data)?)
    }

    fn add(&mut self, probe: &Probe<'_>, object: Option<Oop>, id: Addr) -> Result<usize> {
        if let Some(position) = self.by_object.get(&object) {
            return Ok(*position);
        }
        let class = object.map(|object| object.klass(probe)?.name(probe)).transpose()?;
        let name = object.map(|object| field(probe, object, "name")).transpose()?.flatten();
        let name = name.map(|name| name.string_prefix(probe, LONGEST_NAME)).transpose()?.map(Arc::from);
        self.by_object.insert(object, self.loaders.len());
        self.loaders.push(Loader {
            name: name.or(class.clone()).unwrap_or_else(|| "bootstrap".into()),
            id,
            parent: None,
            depth: 0,
            class,
            object: object.map(|object| object.0),
            classes: 0,
            hidden_classes: 0,
            metaspace_used: Some(0),
            metaspace_committed: Some(0),
        });
        Ok(self.loaders.len() - 1)
    }

    /// Adds the parents that the VM has no record of, and then theirs.
    fn link_parents(&mut self, probe: &Probe<'_>) -> Result<()> {
        let mut position = 0;
        while let Some(&Loader { id, object, .. }) = self.loaders.get(position) {
            if let Some(object) = object.map(Oop) {
                let parent = probe.row("loader", id, || {
                    let parent = field(probe, object, "parent")?;
                    let position = self.add(probe, parent, parent.map_or(Addr::NULL, |parent| parent.0))?;
                    Ok(self.loaders.get(position).map(|parent| parent.id))
                })?;
                self.loaders.get_mut(position).into_iter().for_each(|loader| loader.parent = parent.flatten());
            }
            position += 1;
        }
        Ok(())
    }
}

/// A field of `ClassLoader` itself: subclasses often have their own `parent` and `name`.
fn field(probe: &Probe<'_>, loader: Oop, name: &'static str) -> Result<Option<Oop>> {
    if !loader.klass(probe)?.extends(probe, "java.lang.ClassLoader")? {
        return Err(Error::corrupt("a class loader", loader.0));
    }
    match Klass::well_known(probe, "java.lang.ClassLoader")?.field(probe, name)? {
        Some(field) => Ok(loader.read(probe, &field)?.as_oop()),
        None => Ok(None),
    }
}

pub fn read(probe: &Probe<'_>) -> Result<Loaders> {
    let (classes, LoaderIndex { mut loaders, by_data, .. }) = list::describe(probe, &find_classes(probe, "*")?)?;
    for class in &classes {
        if let Some(loader) = by_data.get(&class.loader_id).and_then(|position| loaders.get_mut(*position)) {
            loader.classes += 1;
            loader.hidden_classes += u64::from(class.hidden);
        }
    }
    for (data, position) in by_data {
        let Some(loader) = loaders.get_mut(position) else { continue };
        let usage = probe.loader_row("metaspace of", &loader.name, data, || metaspace::usage(probe, data))?;
        let add = |total: Option<u64>, more: Option<u64>| Some(total?.saturating_add(more?));
        loader.metaspace_used = add(loader.metaspace_used, usage.map(|usage| usage.used));
        loader.metaspace_committed = add(loader.metaspace_committed, usage.map(|usage| usage.committed));
    }
    let mut duplicates = duplicates(&classes);
    list::add_sources(probe, duplicates.iter_mut().flat_map(|duplicate| &mut duplicate.copies))?;
    Ok(Loaders { loaders: in_tree_order(loaders), duplicates })
}

pub fn duplicates(sorted: &[LoadedClass]) -> Vec<DuplicateClass> {
    let named: Vec<_> = sorted.iter().filter(|class| !class.hidden && class.state.is_some()).collect();
    let duplicate = |copies: &[&LoadedClass]| {
        Some(DuplicateClass { name: copies.get(1)?.name.clone(), copies: copies.iter().copied().cloned().collect() })
    };
    let mut duplicates: Vec<_> = named.chunk_by(|a, b| a.name == b.name).filter_map(duplicate).collect();
    duplicates.sort_by_key(|duplicate| std::cmp::Reverse(duplicate.copies.len()));
    duplicates
}

/// Preorder. Loaders whose parents form a cycle, as reflection can arrange, come last as further roots.
pub fn in_tree_order(loaders: Vec<Loader>) -> Vec<Loader> {
    let mut children: FxHashMap<Option<Addr>, Vec<Loader>> = FxHashMap::default();
    let mut roots: Vec<_> = loaders.iter().map(|loader| loader.parent).collect();
    roots.sort_by_key(Option::is_some);
    for loader in loaders.into_iter().rev() {
        children.entry(loader.parent).or_default().push(loader);
    }
    let mut ordered = Vec::new();
    for root in roots {
        let mut pending = children.remove(&root).unwrap_or_default();
        while let Some(loader) = pending.pop() {
            let own = children.remove(&Some(loader.id)).into_iter().flatten();
            pending.extend(own.map(|child| Loader { depth: loader.depth + 1, ..child }));
            ordered.push(loader);
        }
    }
    ordered
}
