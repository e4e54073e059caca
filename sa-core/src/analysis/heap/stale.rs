//! Class loaders that should have been collected, and the references that pin them.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::kept::Graphs;
use super::ways::{self, Ways};
use crate::analysis::is_of_the_jdk;
use crate::model::Strength;
use crate::report::{Holder, Loader, StaleLoader, StaleLoaders};
use crate::{Addr, Result};

/// `loaders` may have been read before the graph, since each is found in it through one of its classes.
pub fn read(graphs: Graphs<'_>, loaders: &[Loader]) -> Result<StaleLoaders> {
    let mut report = StaleLoaders::default();
    let replaced: FxHashMap<_, _> =
        loaders.iter().filter(|it| it.replaced).filter_map(|it| Some((it.a_class?, it))).collect();
    if replaced.is_empty() {
        return Ok(report);
    }
    let (heap, (kept, _)) = (graphs.heap, graphs.with(None)?);
    let (graph, tree) = (&*kept.graph, kept.tree(heap)?);
    let in_graph =
        graph.mirrors.values().filter_map(|it| Some((*replaced.get(&it.class.0)?, graph.objects.id_of(it.loader)?)));
    let found: Vec<_> = in_graph.filter(|(_, id)| tree.dominator(*id).is_some()).collect();
    let ids: Vec<_> = found.iter().map(|(_, id)| *id).collect();
    let ways = Ways::search(graph, &ids, Strength::Strong, heap.budget())?;
    let retained: FxHashMap<_, _> = tree.loaders.iter().filter_map(|it| Some((it.address?, it.retained))).collect();
    for (loader, id) in found {
        let (way, address) = (ways.to(id), graph.address(id));
        if way.is_empty() {
            continue;
        }
        let path = ways::steps(heap, graph, kept.containers(heap), &way)?;
        let is_own = |id: u32| {
            graph.mirrors.get(&id).map(|it| it.loader).or(graph.class(id).map(|it| it.loader)) == Some(address)
        };
        let outside: FxHashSet<Addr> =
            way.iter().take_while(|it| **it != id && !is_own(**it)).map(|it| graph.address(*it)).collect();
        let stale = StaleLoader {
            class: graph.class_name(id).to_owned(),
            id: loader.id,
            address,
            handle: graph.handle(id),
            classes: loader.classes,
            retained: retained.get(&address).copied().unwrap_or(0).max(tree.retained(id)),
            metaspace_used: loader.metaspace_used,
            pin: pin(path.iter().filter(|step| outside.contains(&step.address))),
            thread: graph.running_loaders.get(&address).cloned(),
            root: ways::root_of(graph, &way),
            path,
        };
        if stale.thread.is_some() { &mut report.running } else { &mut report.stale }.push(stale);
    }
    for list in [&mut report.stale, &mut report.running] {
        list.sort_by_key(|loader| (Reverse(loader.retained), loader.address));
    }
    report.collectable = (replaced.len() - report.stale.len() - report.running.len()) as u64;
    Ok(report)
}

/// Of the steps before the loader's own objects, the last through a field: of a class outside the JDK, if there is one.
fn pin<'a>(steps: impl DoubleEndedIterator<Item = &'a Holder> + Clone) -> Option<String> {
    let fields =
        steps.filter_map(|step| Some((&step.class, step.field.as_ref().filter(|it| !it.starts_with(['<', '[']))?)));
    let last = fields.clone().next_back()?;
    // What a thread keeps is the thread's doing, whoever has made the thread.
    let by_thread = fields.clone().rfind(|(_, field)| {
        ["threadLocals", "inheritableThreadLocals", "contextClassLoader"].contains(&field.as_str())
    });
    let (class, field) = by_thread.or_else(|| fields.clone().rfind(|(class, _)| !is_of_the_jdk(class))).unwrap_or(last);
    Some(format!("{class}.{field}"))
}
