//! The shortest ways to all the instances of a class, merged where they go through the same fields.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::containers::Containers;
use super::kept::Graphs;
use super::objects;
use super::ways::Ways;
use crate::Result;
use crate::base::allowance::require_rows;
use crate::base::bits::Bits;
use crate::model::Strength;
use crate::model::graph::{Graph, STEPS_BETWEEN_CHECKS, Slot};
use crate::report::{Holder, Holders, MergedPath};

/// A step that repeats one of so many before it is a turn of a linked structure, and is folded into that.
const LONGEST_TURN: usize = 16;
/// Past this many steps in all, or on one way, ways are merged with the nearest that is known.
const MOST_STEPS: usize = 200_000;
const DEEPEST: u32 = 100;
const BYTES_PER_STEP: u64 = 300;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    /// By the first root of its kind and method.
    Root(usize),
    Field(Slot),
    /// Into a collection of that class, and out of it.
    Inside(u32),
    Element(u32),
    Key(u32),
}

struct Step {
    kind: Kind,
    above: Option<usize>,
    depth: u32,
    /// One holder, and its slot.
    example: (u32, u32),
    /// The instances whose way ends with this step, their size, and one of them.
    instances: u64,
    bytes: u64,
    last: u32,
}

#[derive(Default)]
struct Merged {
    steps: Vec<Step>,
    known: FxHashMap<(Option<usize>, Kind), usize>,
}

impl Merged {
    fn chain(&self, from: Option<usize>) -> impl Iterator<Item = (usize, &Step)> {
        let step = |at: Option<usize>| Some((at?, self.steps.get(at?)?));
        std::iter::successors(step(from), move |(_, it)| step(it.above))
    }

    fn after(&mut self, above: Option<usize>, kind: Kind, example: (u32, u32)) -> usize {
        if let Some(known) = self.known.get(&(above, kind)) {
            return *known;
        }
        let depth = self.chain(above).next().map_or(0, |(_, step)| step.depth + 1);
        let repeated = self
            .chain(above)
            .take(LONGEST_TURN)
            .find(|(_, step)| step.kind == kind && !matches!(kind, Kind::Inside(_)));
        let folded = repeated.map(|(at, _)| at).or(above.filter(|_| self.steps.len() >= MOST_STEPS || depth > DEEPEST));
        let at = folded.unwrap_or_else(|| {
            self.steps.push(Step { kind, above, depth, example, instances: 0, bytes: 0, last: example.0 });
            self.steps.len() - 1
        });
        *self.known.entry((above, kind)).or_insert(at)
    }

    /// The step that follows `at`, by which `holder` was reached, when the way goes on through one of its slots.
    fn onward(
        &mut self,
        graph: &Graph,
        containers: &Containers,
        at: usize,
        (holder, slot, target): (u32, u32, u32),
    ) -> usize {
        let Some(&Step { kind, above, example, .. }) = self.steps.get(at) else { return at };
        let stays_inside = containers.stays_inside(graph, holder, slot, target);
        match kind {
            Kind::Inside(_) if stays_inside => at,
            Kind::Inside(class) if containers.is_key(graph, holder, slot) => {
                self.after(above, Kind::Key(class), example)
            }
            Kind::Inside(class) => self.after(above, Kind::Element(class), example),
            _ if stays_inside && containers.is_collection(graph, holder) => {
                self.after(Some(at), Kind::Inside(graph.class_id(holder)), (holder, slot))
            }
            _ => self.after(Some(at), Kind::Field(graph.slot(holder, slot)), (holder, slot)),
        }
    }

    fn path(&self, graph: &Graph, end: usize, step: &Step) -> MergedPath {
        let (mut path, mut root) = (vec![graph.holder(step.last, None)], None);
        for (_, Step { kind, example: (id, slot), .. }) in self.chain(Some(end)) {
            let named = |name: &str| Holder { field: Some(name.to_owned()), ..graph.holder(*id, Some(*slot)) };
            match kind {
                Kind::Root(index) => root = graph.roots.get(*index).map(|(_, root)| root.clone()),
                Kind::Key(_) => path.push(named("<key>")),
                Kind::Field(_) if !graph.class_name(*id).starts_with('[') => path.push(graph.holder(*id, Some(*slot))),
                _ => path.push(named("[*]")),
            }
        }
        path.reverse();
        MergedPath { instances: step.instances, bytes: step.bytes, root, path }
    }
}

pub fn read(graphs: Graphs<'_>, class: &str, with_subtypes: bool, top: Option<usize>) -> Result<Holders> {
    let (heap, budget) = (graphs.heap, graphs.heap.budget());
    let wanted: FxHashSet<_> = objects::classes(heap, class, with_subtypes)?.0.into_iter().collect();
    let (kept, _) = graphs.with(None)?;
    let (graph, containers) = (&*kept.graph, kept.containers(heap));
    budget.begin("Merging paths", 0);
    let is_wanted: Vec<_> = graph.classes.iter().map(|class| wanted.contains(&class.class)).collect();
    let is_instance = |id: u32| is_wanted.get(graph.class_id(id) as usize) == Some(&true);
    let ways = Ways::search(graph, &[], Strength::Soft, budget)?;
    let (mut is_on_a_way, mut unreachable) = (Bits::new(graph.len()), 0);
    for id in (0..graph.len()).filter(|id| is_instance(*id)) {
        unreachable += u64::from(ways.before(id).is_none());
        let mut next = ways.before(id).and(Some(id));
        while let Some(id) = next.filter(|id| is_on_a_way.insert(*id)) {
            next = ways.before(id);
        }
    }

    let (mut merged, mut first_roots, mut done) = (Merged::default(), FxHashMap::default(), Bits::new(graph.len()));
    let (mut pending, mut visited) = (Vec::new(), 0u32);
    for (index, (id, root)) in graph.roots.iter().enumerate() {
        if is_on_a_way.contains(*id) && ways.before(*id) == Some(*id) && done.insert(*id) {
            let first = *first_roots.entry((root.kind as u8, &root.method)).or_insert(index);
            pending.push((*id, merged.after(None, Kind::Root(first), (*id, 0))));
        }
        while let Some((id, at)) = pending.pop() {
            if let Some(step) = merged.steps.get_mut(at).filter(|_| is_instance(id)) {
                (step.instances, step.bytes, step.last) = (step.instances + 1, step.bytes + graph.size(id), id);
            }
            for (slot, target, strength) in graph.edges_from(id, 0) {
                let is_next =
                    strength <= Strength::Soft && is_on_a_way.contains(target) && ways.before(target) == Some(id);
                if is_next && done.insert(target) {
                    pending.push((target, merged.onward(graph, containers, at, (id, slot, target))));
                }
            }
            visited += 1;
            if visited.is_multiple_of(STEPS_BETWEEN_CHECKS) {
                budget.check()?;
            }
        }
    }
    let mut ends: Vec<_> = merged.steps.iter().enumerate().filter(|(_, step)| step.instances > 0).collect();
    let instances = ends.iter().map(|(_, step)| step.instances).sum();
    ends.sort_by_key(|(_, step)| Reverse(step.instances));
    ends.truncate(top.unwrap_or(usize::MAX));
    require_rows(ends.iter().map(|(_, step)| step.depth as usize + 1).sum(), "steps", BYTES_PER_STEP)?;
    Ok(Holders {
        instances,
        unreachable,
        holders: ends.into_iter().map(|(at, step)| merged.path(graph, at, step)).collect(),
    })
}
