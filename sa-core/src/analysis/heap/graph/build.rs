//! Reads the graph under one pause, in two passes: the first numbers the objects, and the second lists their edges.
//! No copy of the heap is made, since that would be larger than the graph.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{ClassNode, Graph, LARGE, Mirror, NONE, SIZE_BITS};
use crate::analysis::heap::histogram::class_name;
use crate::hotspot::Probe;
use crate::hotspot::gc::allowance::{memory_allowance, require_memory};
use crate::hotspot::gc::barrier::Resolver;
use crate::hotspot::gc::census::warn_of_damage;
use crate::hotspot::gc::classes::{Class, Classes, HEAD, Lookup, Strength};
use crate::hotspot::gc::estimate::Work;
use crate::hotspot::gc::object_set::{Chunk, ObjectSet};
use crate::hotspot::gc::references::{Hold, Scanner};
use crate::hotspot::gc::roots::{Root, Roots};
use crate::hotspot::gc::visit::{StillHeap, held};
use crate::hotspot::gc::walk::Scene;
use crate::hotspot::gc::window::Window;
use crate::hotspot::gc::workers::pipeline;
use crate::hotspot::meta::Klass;
use crate::report::GcRoot;
use crate::{Addr, Error, Result};

/// What the graph and its dominators take together, at most.
const BYTES_PER_OBJECT: u64 = 28;
const BYTES_PER_EDGE: u64 = 8;

/// Objects and their edges, of one block or of the whole heap.
#[derive(Default)]
struct Adjacency {
    shapes: Vec<u32>,
    /// Where the edges of each end.
    ends: Vec<u32>,
    edges: Vec<u32>,
    large_sizes: Vec<(u32, u64)>,
    unreadable: u64,
    /// The objects that have a strong reference to what is no object.
    dangling: Vec<u32>,
}

/// `during` runs at the same instant.
pub fn build<T>(probe: &Probe<'_>, mut during: impl FnMut() -> Result<T>) -> Result<(Graph, T)> {
    let earlier_warnings = probe.take_warnings();
    let (heap, objects, classes, adjacency, result) = held(probe, Work::ReadReferences, || {
        let result = during()?;
        let (heap, classes, allowance) = (StillHeap::read(probe)?, Classes::new(probe)?, memory_allowance());
        require_memory("numbering the objects", heap.extents.bytes() / 32, allowance)?;
        let scene = Scene { memory: probe.memory(), extents: &heap.extents, classes: &classes, budget: probe.budget };
        let (objects, damage) = ObjectSet::find(probe, scene, &heap)?;
        // If a gap was no allocation in flight and held a live object, the check for dangling references says so.
        if !heap.may_have_gaps {
            warn_of_damage(probe, &damage);
        }
        let adjacency = read_edges(scene, &heap, &objects, allowance)?;
        Ok((heap, objects, classes.all(), adjacency, result))
    })?;
    if adjacency.unreadable > 0 {
        probe.warn("heap", format_args!("the references in {} objects could not be read", adjacency.unreadable));
    }
    let roots = heap
        .roots
        .all
        .iter()
        .filter_map(|root| Some((objects.id_of(root.object)?, describe(probe, &heap.roots, root))));
    let mut graph = Graph {
        classes: classes.iter().map(|class| class_node(probe, &heap.roots, &objects, class)).collect::<Result<_>>()?,
        mirrors: mirrors(probe, &heap.roots, &objects)?,
        roots: roots.collect(),
        shapes: adjacency.shapes,
        large_sizes: adjacency.large_sizes.into_iter().collect(),
        first_edges: adjacency.ends,
        edges: adjacency.edges,
        objects,
        tree: OnceLock::new(),
        moment: Default::default(),
        warnings: Vec::new(),
    };
    warn_of_dangling(probe, &graph, &heap.roots, &adjacency.dangling)?;
    graph.warnings = earlier_warnings.into_iter().chain(probe.take_warnings()).collect();
    Ok((graph, result))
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
    let count = u64::from(objects.len());
    let require = |edges: u64| {
        require_memory(
            format_args!("the graph of {count} objects"),
            count * BYTES_PER_OBJECT + edges * BYTES_PER_EDGE,
            allowance,
        )
    };
    // Nearly every object is referred to.
    require(count)?;
    let mut all = Adjacency::default();
    all.shapes.reserve_exact(count as usize);
    all.ends.reserve_exact(count as usize + 1);
    all.ends.push(0);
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
    scene.budget.begin("Reading references", count);
    pipeline(
        &objects.blocks(),
        worker,
        |worker, block| worker.read(block, objects),
        |Worker { block, .. }, _| {
            let (first_id, first_edge) = (all.shapes.len() as u32, all.edges.len() as u64);
            let total = first_edge + block.edges.len() as u64;
            require(total)?;
            if total >= NONE.into() {
                return Err(Error::Unsupported("the heap has more than four billion references".to_owned()));
            }
            all.large_sizes.extend(block.large_sizes.drain(..).map(|(index, size)| (first_id + index, size)));
            all.dangling.extend(block.dangling.drain(..).map(|index| first_id + index));
            all.ends.extend(block.ends.drain(..).map(|end| first_edge as u32 + end));
            all.edges.append(&mut block.edges);
            all.unreadable += std::mem::take(&mut block.unreadable);
            // A huge array must not leave a huge buffer behind.
            block.edges.shrink_to(1 << 18);
            let objects = block.shapes.len() as u64;
            all.shapes.append(&mut block.shapes);
            scene.budget.advance(objects)
        },
    )?;
    Ok(all)
}

impl Worker<'_> {
    fn read(&mut self, chunks: &[Chunk], objects: &ObjectSet) -> Result<()> {
        let until = chunks.last().map_or(Addr::NULL, Chunk::end).plus(HEAD as u64);
        self.scanner.resolver.forget();
        for address in chunks.iter().flat_map(Chunk::objects) {
            let shape = match self.object(address, until, objects) {
                Err(error) if error.is_fatal() => return Err(error),
                shape => shape.inspect_err(|_| self.block.unreadable += 1).unwrap_or(NONE & !LARGE),
            };
            self.block.shapes.push(shape);
            self.block.ends.push(self.block.edges.len() as u32);
        }
        Ok(())
    }

    /// Appends its edges, and gives its shape.
    #[inline]
    fn object(&mut self, address: Addr, until: Addr, objects: &ObjectSet) -> Result<u32> {
        let Adjacency { shapes, edges, large_sizes, dangling, .. } = &mut self.block;
        let found = self.lookup.identify(self.window.at(address, HEAD, until)?);
        let Some((class, size)) = found.filter(|(class, _)| class.id < NONE >> SIZE_BITS) else {
            return Err(Error::corrupt("an object", address));
        };
        let (mut nulls, mut dangles) = (0, false);
        self.scanner.scan(&mut self.window, (address, class, size), until, |target, hold| {
            match target.non_null().and_then(|target| objects.id_of(target)) {
                Some(id) => {
                    if nulls > 0 {
                        edges.resize(edges.len() + std::mem::take(&mut nulls), NONE);
                    }
                    edges.push(id);
                }
                None => {
                    nulls += usize::from(hold != Hold::Guess);
                    dangles |= !target.is_null() && hold == Hold::Certain(Strength::Strong);
                }
            }
        })?;
        dangling.extend(dangles.then_some(shapes.len() as u32));
        let words = (size / 8).min(LARGE.into()) as u32;
        if words == LARGE {
            large_sizes.push((shapes.len() as u32, size));
        }
        Ok(class.id << SIZE_BITS | words)
    }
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
    let chosen = fields.iter().flat_map(|fields| fields.iter()).filter(|field| !field.is_static());
    chosen.map(|field| (field.info.offset, field.name.clone())).collect()
}

fn class_node(probe: &Probe<'_>, roots: &Roots, objects: &ObjectSet, class: &Arc<Class>) -> Result<ClassNode> {
    let names = instance_fields(probe, &class.klass.lineage(probe).unwrap_or_default());
    let mirror = roots.links.mirror_held_by_instances(class.klass).and_then(|mirror| objects.id_of(mirror));
    Ok(ClassNode {
        name: class_name(probe, class)?,
        loader: roots.links.classes.get(&class.klass).map_or(Addr::NULL, |loaded| loaded.loader),
        kind: class.kind,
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
            fields.iter().filter(|field| field.is_static() && b"L[".contains(&field.type_code())).collect();
        // They lie side by side, before the primitive ones.
        statics.sort_by_key(|field| field.info.offset);
        let statics = statics.into_iter().map(|field| field.name.clone()).collect();
        mirrors.insert(id, Mirror { name: name.to_string(), loader: loaded.loader, statics });
    }
    Ok(mirrors)
}
