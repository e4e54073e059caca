//! Reads the graph of one instant, in two passes: the first numbers the objects, and the second lists their edges.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::census::warn_of_damage;
use super::classes::{ClassShape, Classes, HEAD, Kind, Lookup};
use super::estimate::Work;
use super::references::{Hold, Scanner};
use super::roots::{Root, Roots};
use super::starts::find_objects;
use super::visit::{StillHeap, keeping_the_copy};
use super::walk::Scene;
use super::window::Window;
use crate::base::allowance::{memory_allowance, require_memory};
use crate::base::workers::pipeline;
use crate::model::Strength;
use crate::model::adjacency::{Adjacency, Joined, MAX_CLASSES};
use crate::model::graph::{ClassNode, FurtherSlots, Graph, Mirror, NONE};
use crate::model::object_set::{Chunk, ObjectSet};
use crate::report::GcRoot;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::barrier::Resolver;
use crate::sources::hotspot::meta::Klass;
use crate::sources::hotspot::oop::moment;
use crate::{Addr, Error, Result};

/// `meanwhile` runs at the same instant.
pub fn build(probe: &Probe<'_>, meanwhile: &mut dyn FnMut() -> Result<()>) -> Result<Graph> {
    let earlier_warnings = probe.take_warnings();
    let (heap, objects, classes, mut adjacency, moment) = keeping_the_copy(probe, Work::ReadReferences, || {
        meanwhile()?;
        let moment = moment::now(probe)?;
        let (heap, classes, allowance) = (StillHeap::read(probe)?, Classes::new(probe)?, memory_allowance());
        require_memory("numbering the objects", heap.extents.bytes() / 32, allowance)?;
        let scene = Scene { memory: probe.memory(), extents: &heap.extents, classes: &classes, budget: probe.budget };
        let (objects, damage) = find_objects(probe, scene, &heap)?;
        // If a gap was no allocation in flight and held a live object, the check for dangling references says so.
        if !heap.may_have_gaps {
            warn_of_damage(probe, &damage);
        }
        let adjacency = read_edges(scene, &heap, &objects, allowance)?;
        Ok((heap, objects, classes.all(), adjacency, moment))
    })?;
    if adjacency.unreadable > 0 {
        probe.warn("heap", format_args!("the references in {} objects could not be read", adjacency.unreadable));
    }
    let roots = heap
        .roots
        .all
        .iter()
        .filter_map(|root| Some((objects.id_of(root.object)?, describe(probe, &heap.roots, root))));
    let roots = roots.collect();
    let classes = classes.iter().map(|class| class_node(probe, &heap.roots, &objects, class)).collect::<Result<_>>()?;
    let (mirrors, dangling) = (mirrors(probe, &heap.roots, &objects)?, std::mem::take(&mut adjacency.dangling));
    let mut graph = Graph::new(objects, adjacency, classes, mirrors, roots);
    (graph.moment, graph.running_loaders) = (moment, running_loaders(probe, &heap.roots));
    warn_of_dangling(probe, &graph, &heap.roots, &dangling)?;
    graph.warnings = earlier_warnings.into_iter().chain(probe.take_warnings()).collect();
    Ok(graph)
}

/// A dead object may refer to what is gone. What a sure root leads to may not.
fn warn_of_dangling(probe: &Probe<'_>, graph: &Graph, roots: &Roots, holders: &[u32]) -> Result<()> {
    let sure_roots = || roots.all.iter().filter(|root| !root.is_guess).map(|root| graph.objects.id_of(root.object));
    let mut count = sure_roots().filter(Option::is_none).count();
    if !holders.is_empty() {
        let reached =
            graph.reachable_from(sure_roots().flatten(), |_, strength| strength == Strength::Strong, probe.budget)?;
        count += holders.iter().filter(|id| reached.contains(**id)).count();
    }
    if count > 0 {
        probe.warn("heap", format_args!("{count} roots and live objects refer to no object of a known class"));
    }
    Ok(())
}

struct Worker<'a> {
    window: Window<'a>,
    lookup: Lookup<'a>,
    scanner: Scanner<'a>,
    block: Adjacency,
}

fn read_edges(scene: Scene<'_>, heap: &StillHeap, objects: &ObjectSet, allowance: u64) -> Result<Adjacency> {
    let mut all = Joined::new(objects.len(), allowance)?;
    let worker = || Worker {
        window: Window::new(scene.memory, scene.extents),
        lookup: Lookup::new(scene.classes),
        scanner: Scanner {
            classes: scene.classes,
            resolver: Resolver::new(&heap.barrier, scene.classes.format, scene.memory),
            links: &heap.roots.links,
        },
        block: Adjacency::default(),
    };
    scene.budget.begin("Reading references", objects.len().into());
    pipeline(
        &objects.blocks(),
        worker,
        |worker, block| worker.read(block, objects),
        |worker, _| scene.budget.advance(all.append(&mut worker.block)?),
    )?;
    Ok(all.finish())
}

impl Worker<'_> {
    fn read(&mut self, chunks: &[Chunk], objects: &ObjectSet) -> Result<()> {
        let until = chunks.last().map_or(Addr::NULL, Chunk::end).plus(HEAD as u64);
        self.scanner.resolver.forget();
        for address in chunks.iter().flat_map(Chunk::objects) {
            match self.object(address, until, objects) {
                Ok(()) => {}
                Err(error) if error.is_fatal() => return Err(error),
                Err(_) => self.block.end_unreadable_object(),
            }
        }
        Ok(())
    }

    #[inline]
    fn object(&mut self, address: Addr, until: Addr, objects: &ObjectSet) -> Result<()> {
        let found = self.lookup.identify(self.window.at(address, HEAD, until)?);
        let Some((class, size)) = found.filter(|(class, _)| class.id < MAX_CLASSES) else {
            return Err(Error::corrupt("an object", address));
        };
        let (block, is_array) = (&mut self.block, matches!(class.kind, Kind::Array { .. }));
        self.scanner.scan(&mut self.window, (address, class, size), until, |target, hold| {
            let id = target.non_null().and_then(|target| objects.id_of(target));
            if is_array {
                block.add_element(id);
            } else if id.is_some() || hold != Hold::Guess {
                block.add_slot(id);
            }
            if id.is_none() && !target.is_null() && hold == Hold::Certain(Strength::Strong) {
                block.add_dangling();
            }
        })?;
        block.end_object(class.id, size);
        Ok(())
    }
}

fn running_loaders(probe: &Probe<'_>, roots: &Roots) -> FxHashMap<Addr, String> {
    let frames = roots.threads.iter().flat_map(|thread| thread.frames.iter().map(move |frame| (thread, frame.method)));
    let mut seen = FxHashSet::default();
    let loaders = frames.filter(|(_, method)| seen.insert(*method)).filter_map(|(thread, method)| {
        let class = roots.links.classes.get(&method.pool(probe).ok()?.holder(probe).ok()?)?;
        Some((class.loader, thread.name.clone().unwrap_or_default()))
    });
    loaders.collect()
}

fn describe(probe: &Probe<'_>, roots: &Roots, root: &Root) -> GcRoot {
    let thread = root.thread.and_then(|index| roots.threads.get(index as usize));
    let frame = thread.zip(root.frame).and_then(|(thread, index)| thread.frames.get(index as usize));
    GcRoot {
        kind: root.kind,
        thread: thread.and_then(|thread| thread.name.clone()),
        method: frame.and_then(|frame| Some(frame.method.name(probe).ok()?.qualified.to_string())),
        conservative: root.is_guess,
    }
}

/// Names by offset. A class that has been unloaded meanwhile has none.
fn instance_fields(probe: &Probe<'_>, classes: &[Klass]) -> BTreeMap<u32, String> {
    let fields: Vec<_> = classes.iter().filter_map(|klass| klass.fields(probe).ok()).collect();
    let chosen = fields.iter().flat_map(|fields| fields.iter()).filter(|field| !field.is_static);
    chosen.map(|field| (field.info.offset, field.name.clone())).collect()
}

fn class_node(probe: &Probe<'_>, roots: &Roots, objects: &ObjectSet, class: &Arc<ClassShape>) -> Result<ClassNode> {
    let names = instance_fields(probe, &class.klass.lineage(probe).unwrap_or_default());
    let mirror = roots.links.mirror_held_by_instances(class.klass).and_then(|mirror| objects.id_of(mirror));
    Ok(ClassNode {
        class: class.klass.into(),
        name: class.name(probe)?,
        loader: roots.links.classes.get(&class.klass).map_or(Addr::NULL, |loaded| loaded.loader),
        further: match class.kind {
            Kind::Instance => FurtherSlots::DefinedClasses,
            Kind::Mirror => FurtherSlots::Statics,
            Kind::StackChunk => FurtherSlots::Stack,
            Kind::Array { references_within, .. } => FurtherSlots::Elements { per_element: references_within },
        },
        // A reference inside a value object that lies in place goes by the field that it lies in.
        fields: class.references.iter().map(|offset| Some(names.range(..=offset).next_back()?.1.clone())).collect(),
        referent: class.referent,
        mirror: mirror.unwrap_or(NONE),
    })
}

fn mirrors(probe: &Probe<'_>, roots: &Roots, objects: &ObjectSet) -> Result<FxHashMap<u32, Mirror>> {
    let mut mirrors = FxHashMap::default();
    for (klass, loaded) in &roots.links.classes {
        probe.budget.check()?;
        let (Some(id), Ok(name)) = (objects.id_of(loaded.mirror), klass.name(probe)) else { continue };
        let fields = klass.fields(probe).unwrap_or_default();
        let mut statics: Vec<_> =
            fields.iter().filter(|field| field.is_static && b"L[".contains(&field.type_code())).collect();
        // They lie side by side, before the primitive ones.
        statics.sort_by_key(|field| field.info.offset);
        let statics = statics.into_iter().map(|field| field.name.clone()).collect();
        mirrors.insert(id, Mirror { class: (*klass).into(), name: name.to_string(), loader: loaded.loader, statics });
    }
    Ok(mirrors)
}
