//! Class loaders (`classfile/classLoaderData.hpp`). Each has one `ClassLoaderData`, and one more for each hidden class
//! that can be unloaded alone.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{list, metaspace};
use crate::analysis::classes::{duplicates, in_tree_order, mark_replaced};
use crate::analysis::library::loader;
use crate::model::Object;
use crate::report::{Loader, Loaders};
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::meta::{find_classes, loader_data_list};
use crate::{Addr, Result};

#[derive(Default)]
pub struct LoaderIndex {
    /// Oldest first.
    loaders: Vec<Loader>,
    by_data: FxHashMap<Addr, usize>,
    by_object: FxHashMap<Option<Object>, usize>,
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

    fn add(&mut self, probe: &Probe<'_>, object: Option<Object>, id: Addr) -> Result<usize> {
        if let Some(position) = self.by_object.get(&object) {
            return Ok(*position);
        }
        let loader = loader::describe(probe, object, id)?;
        self.by_object.insert(object, self.loaders.len());
        self.loaders.push(Loader { metaspace_used: Some(0), metaspace_committed: Some(0), ..loader });
        Ok(self.loaders.len() - 1)
    }

    /// Adds the parents that the VM has no record of, and then theirs.
    fn link_parents(&mut self, probe: &Probe<'_>) -> Result<()> {
        let mut position = 0;
        while let Some(&Loader { id, object, .. }) = self.loaders.get(position) {
            if let Some(object) = object.map(Object) {
                let parent = probe.row("loader", id, || {
                    let parent = loader::parent(probe, object)?;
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

pub fn read(probe: &Probe<'_>) -> Result<Loaders> {
    let (mut classes, LoaderIndex { mut loaders, by_data, .. }) = list::describe(probe, &find_classes(probe, "*")?)?;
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
    let kinds: FxHashSet<_> = loaders.iter().filter_map(|loader| loader.class.as_deref()).collect();
    let of_loaders = classes.iter_mut().filter(|class| class.state.is_some() && kinds.contains(&*class.name));
    list::add_sources(probe, duplicates.iter_mut().flat_map(|duplicate| &mut duplicate.copies).chain(of_loaders))?;
    mark_replaced(&mut loaders, &classes, &duplicates);
    Ok(Loaders { loaders: in_tree_order(loaders), duplicates })
}
