//! The heavy part of the dominator tree, in which a collection's children are its entries.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::containers::{Containers, Element};
use super::tree::Tree;
use crate::base::bits::Bits;
use crate::model::graph::Graph;

/// A linked list is heavy all the way down, so nothing is looked for below this.
const DEEPEST: u32 = 200;

pub struct Branches<'a> {
    graph: &'a Graph,
    tree: &'a Tree,
    containers: &'a Containers,
    least: u64,
    /// The objects that retain at least that, by their dominator.
    heavy: FxHashMap<u32, Vec<u32>>,
    seen: Bits,
}

#[derive(Clone, Copy)]
pub struct Child {
    pub id: u32,
    /// For an entry, with its node and its key.
    pub retained: u64,
    pub element: Option<Element>,
}

#[derive(Default)]
pub struct Children {
    /// The largest first.
    pub chosen: Vec<Child>,
    /// Of a collection: how many entries it has, and what they retain, by the class of their contents.
    pub entries: Option<FxHashMap<u32, (u64, u64)>>,
}

impl<'a> Branches<'a> {
    /// Finds what retains at least `least` below `top`.
    pub fn new(graph: &'a Graph, tree: &'a Tree, containers: &'a Containers, top: u32, least: u64) -> Self {
        let (mut heavy, mut depths) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::from_iter([(top, 0)]));
        for id in tree.reachable().filter(|id| tree.retained(*id) >= least) {
            let Some((parent, depth)) = tree.dominator(id).and_then(|it| Some((it, *depths.get(&it)?))) else {
                continue;
            };
            if depth < DEEPEST {
                depths.insert(id, depth + 1);
                heavy.entry(parent).or_default().push(id);
            }
        }
        Self { graph, tree, containers, least, heavy, seen: Bits::new(graph.len()) }
    }

    /// The heavy children of an object. Of a collection, also its `also` largest entries. Ask once for each.
    pub fn children(&mut self, id: u32, also: usize) -> Children {
        let Self { graph, tree, containers, least, .. } = *self;
        let direct = self.heavy.get(&id).into_iter().flatten();
        let mut chosen: Vec<_> =
            direct.map(|id| Child { id: *id, retained: tree.retained(*id), element: None }).collect();
        let order = |child: &Child| (Reverse(child.retained), child.id);
        if !containers.is_collection(graph, id) {
            chosen.sort_unstable_by_key(order);
            return Children { chosen, entries: None };
        }
        let (mut insides, mut by_class, mut largest) =
            (FxHashSet::default(), FxHashMap::<_, (_, u64)>::default(), Vec::new());
        // More than this many entries cannot be heavy.
        let kept = also.max((tree.retained(id) / least.max(1)) as usize).max(1);
        let note_inside = |inside| insides.extend((tree.retained(inside) >= least).then_some(inside));
        containers.walk(graph, id, &mut self.seen, note_inside, |element| {
            let Some(child) = entry(graph, tree, id, element) else { return };
            let (count, bytes) = by_class.entry(graph.class_id(child.id)).or_default();
            (*count, *bytes) = (*count + 1u64, *bytes + child.retained);
            largest.push(child);
            if largest.len() > kept.saturating_mul(2).max(1024) {
                largest.select_nth_unstable_by_key(kept, order);
                largest.truncate(kept);
            }
        });
        largest.sort_unstable_by_key(order);
        let entries = largest.into_iter().enumerate().filter(|(rank, it)| *rank < also || it.retained >= least);
        let entries: Vec<_> = entries.map(|(_, child)| child).filter(|child| child.retained > 0).collect();
        // What several entries share is dominated by one of the insides.
        let shared = insides
            .iter()
            .filter(|inside| **inside != id)
            .flat_map(|inside| self.heavy.get(inside).into_iter().flatten());
        chosen.extend(shared.map(|id| Child { id: *id, retained: tree.retained(*id), element: None }));
        let contents: FxHashSet<_> =
            entries.iter().filter_map(|it| it.element).flat_map(|it| [it.key, it.value]).flatten().collect();
        chosen.retain(|child| !insides.contains(&child.id) && !contents.contains(&child.id));
        chosen.extend(entries);
        chosen.sort_unstable_by_key(order);
        let mut listed = FxHashSet::default();
        chosen.retain(|child| listed.insert(child.id));
        Children { chosen, entries: Some(by_class) }
    }
}

/// An entry stands for its value, or for its key where only that is its own, as in a set.
fn entry(graph: &Graph, tree: &Tree, collection: u32, element: Element) -> Option<Child> {
    let own =
        |id: Option<u32>| id.filter(|id| tree.dominator(*id) == Some(element.holder)).map_or(0, |id| tree.retained(id));
    let (key, value) = (own(element.key), own(element.value.filter(|value| Some(*value) != element.key)));
    // An iterator, or a wrapper of the same collection, may hold the insides too.
    let is_held = tree.retained(collection) > graph.size(collection);
    let node = if element.slot.is_none() { graph.size(element.holder) } else { 0 };
    let is_of_a_set = value == 0
        && element.value.is_none_or(|it| ["java.lang.Object", "java.lang.Boolean"].contains(&graph.class_name(it)));
    let id = if is_of_a_set { element.key.or(element.value) } else { element.value }?;
    Some(Child { id, retained: if is_held { node + key + value } else { 0 }, element: Some(element) })
}
