//! The few things that hold the heap: the lowest objects in the dominator tree that still retain a good share of it.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::branches::{Branches, Child};
use super::kept::{Graphs, Kept};
use super::tree::Tree;
use super::ways::{self, Keys, Ways};
use crate::Result;
use crate::analysis::is_of_the_jdk;
use crate::base::bits::Bits;
use crate::model::HeapReader;
use crate::model::graph::Graph;
use crate::report::{Accumulation, Holder, Suspect, Suspects};

/// A suspect retains at least this part of the heap.
const LEAST_FRACTION: u64 = 20;
const MOST_SUSPECTS: usize = 10;
const SAMPLED_KEYS: usize = 3;

/// Where memory piles up.
struct Pile {
    /// For many holders of one class, the largest.
    id: u32,
    retained: u64,
    holders: u64,
    /// The class that most of it is in, and how many of those there are. `None` until they are counted.
    contents: Option<(u32, u64)>,
    /// Whether it is a linked structure, whose members count wherever they lie below it.
    is_linked: bool,
    keys: Vec<u32>,
}

pub fn read(graphs: Graphs<'_>) -> Result<Suspects> {
    let (heap, (kept, _)) = (graphs.heap, graphs.with(None)?);
    let (graph, tree) = (&*kept.graph, kept.tree(heap)?);
    let total = tree.retained(tree.top());
    let least = (total / LEAST_FRACTION).max(1);
    heap.budget().begin("Finding suspects", 0);
    let mut piles =
        single_piles(Branches::new(graph, &tree, kept.containers(heap), tree.top(), least), graph, &tree, least);
    piles.extend(crowds(graph, &tree, least));
    piles.sort_by_key(|pile| (Reverse(pile.retained), pile.id));
    piles.truncate(MOST_SUSPECTS);
    count_contents(graph, &tree, &mut piles, least);

    let ids: Vec<_> = piles.iter().map(|pile| pile.id).collect();
    let ways = (!ids.is_empty()).then(|| Ways::search_for_keepers(graph, &ids, heap.budget())).transpose()?;
    let suspects = ways.iter().flat_map(|ways| piles.iter().map(|pile| describe(heap, &kept, &tree, ways, pile)));
    Ok(Suspects {
        reachable_objects: tree.reachable().len() as u64,
        reachable_bytes: total,
        inferred_layout: heap.inferred_layout(),
        suspects: suspects.collect::<Result<_>>()?,
    })
}

/// Goes down from the top for as long as a child is heavy by itself, and is not one of a kind.
fn single_piles(mut branches: Branches<'_>, graph: &Graph, tree: &Tree, least: u64) -> Vec<Pile> {
    let mut piles = Vec::new();
    let mut pending: Vec<_> = branches.children(tree.top(), 0).chosen.iter().map(|top| (top.id, Vec::new())).collect();
    while let Some((id, mut classes_above)) = pending.pop() {
        let (children, class) = (branches.children(id, SAMPLED_KEYS), graph.class_id(id));
        let heavy: Vec<_> = children.chosen.iter().filter(|child| tree.retained(child.id) >= least).collect();
        let holds_many = children.entries.is_some() || graph.class_name(id).starts_with('[');
        let is_one_of_a_kind = |child: &Child| {
            holds_many && heavy.iter().filter(|other| graph.class_id(other.id) == graph.class_id(child.id)).count() > 1
        };
        classes_above.push(class);
        // A class that comes again on the way down is that of the links of a list or a tree.
        let is_link =
            |child: &Child| graph.class_id(child.id) == class && !holds_many && !graph.mirrors.contains_key(&id);
        let is_linked = heavy.iter().any(|child| is_link(child));
        let is_cyclic = |child: &Child| classes_above.iter().filter(|it| **it == graph.class_id(child.id)).count() > 2;
        let apart: Vec<_> = heavy.iter().filter(|it| !is_one_of_a_kind(it) && !is_link(it) && !is_cyclic(it)).collect();
        pending.extend(apart.iter().map(|child| (child.id, classes_above.clone())));
        let retained = tree.retained(id).saturating_sub(apart.iter().map(|child| tree.retained(child.id)).sum());
        if retained >= least {
            let contents = children.entries.and_then(|by_class| heaviest_class(graph, by_class));
            let keys = children.chosen.iter().filter_map(|child| child.element?.key).take(SAMPLED_KEYS).collect();
            piles.push(Pile { id, retained, holders: 1, contents, is_linked, keys });
        }
    }
    piles
}

/// Objects of one class that are light one by one, and that nothing holds alone.
fn crowds(graph: &Graph, tree: &Tree, least: u64) -> Vec<Pile> {
    let mut by_class = FxHashMap::<u32, Pile>::default();
    let light = |id: &u32| tree.dominator(*id) == Some(tree.top()) && tree.retained(*id) < least;
    for id in (0..graph.len()).filter(light) {
        let empty = Pile { id, retained: 0, holders: 0, contents: None, is_linked: false, keys: Vec::new() };
        let crowd = by_class.entry(graph.class_id(id)).or_insert(empty);
        (crowd.retained, crowd.holders) = (crowd.retained + tree.retained(id), crowd.holders + 1);
        crowd.id = if tree.retained(id) > tree.retained(crowd.id) { id } else { crowd.id };
    }
    // Classes have nothing in common but that they are classes.
    by_class.retain(|_, crowd| crowd.retained >= least && graph.class_name(crowd.id) != "java.lang.Class");
    by_class.into_iter().map(|(class, crowd)| Pile { contents: Some((class, crowd.holders)), ..crowd }).collect()
}

/// For what is no collection: the class of the children that retain most, or that of its links.
fn count_contents(graph: &Graph, tree: &Tree, piles: &mut [Pile], least: u64) {
    let apart: Vec<_> = piles.iter().map(|pile| pile.id).collect();
    for pile in piles.iter_mut().filter(|pile| pile.contents.is_none()) {
        let (own, mut by_class) = (graph.class_id(pile.id), FxHashMap::<u32, (u64, u64)>::default());
        if pile.is_linked {
            let mut below = Bits::new(graph.len());
            let is_below = |id: &u32| {
                (*id == pile.id || tree.dominator(*id).is_some_and(|it| below.contains(it))) && below.insert(*id)
            };
            pile.contents =
                Some((own, tree.reachable().filter(is_below).filter(|id| graph.class_id(*id) == own).count() as u64));
            continue;
        }
        let is_counted =
            |id: &u32| tree.dominator(*id) == Some(pile.id) && (tree.retained(*id) < least || !apart.contains(id));
        for id in (0..graph.len()).filter(is_counted) {
            let (count, bytes) = by_class.entry(graph.class_id(id)).or_default();
            (*count, *bytes) = (*count + 1, *bytes + tree.retained(id));
        }
        pile.contents = heaviest_class(graph, by_class);
    }
}

/// Of counts and bytes by class, the class with the most bytes and its count. Names settle a tie, since class ids
/// differ from run to run.
fn heaviest_class(graph: &Graph, by_class: FxHashMap<u32, (u64, u64)>) -> Option<(u32, u64)> {
    let name = |class: u32| graph.classes.get(class as usize).map(|it| &it.name);
    let most = by_class.into_iter().max_by_key(|(class, (count, bytes))| (*bytes, *count, name(*class)));
    most.map(|(class, (count, _))| (class, count))
}

fn describe(heap: &dyn HeapReader, kept: &Kept, tree: &Tree, ways: &Ways, pile: &Pile) -> Result<Suspect> {
    let (graph, containers) = (&*kept.graph, kept.containers(heap));
    let (way, object) = (ways.to(pile.id), tree.object(graph, pile.id));
    let (path, keys) =
        (ways::steps(heap, graph, containers, &way)?, Keys::read(heap, graph, pile.keys.iter().copied())?);
    let is_own_field = |step: &&Holder| {
        !is_of_the_jdk(&step.class) && step.field.as_ref().is_some_and(|it| !it.starts_with(['<', '[']))
    };
    let owner = path.iter().rfind(is_own_field);
    let own_class = object.mirror_of.as_ref().unwrap_or(&object.class);
    let (contents, instances) = pile.contents.unwrap_or((graph.class_id(pile.id), 1));
    let passed = ways::passages(graph, containers, &way).pop().filter(|it| it.to + 1 == way.len() && pile.holders > 1);
    let collection = passed
        .and_then(|it| way.get(it.from).copied())
        .or(Some(pile.id).filter(|it| containers.is_collection(graph, *it)));
    Ok(Suspect {
        class: owner
            .filter(|_| pile.holders == 1 && is_of_the_jdk(own_class))
            .map_or(own_class, |it| &it.class)
            .clone(),
        retained: pile.retained,
        share: pile.retained as f64 / tree.retained(tree.top()).max(1) as f64,
        holders: pile.holders,
        field: owner.and_then(|step| Some(format!("{}.{}", step.class, step.field.as_ref()?))),
        collection: collection.map(|id| graph.class_name(id).to_owned()),
        accumulates: Accumulation {
            class: graph.classes.get(contents as usize).map_or("<unreadable>", |class| &class.name).to_owned(),
            instances,
        },
        sample_keys: pile.keys.iter().map(|key| keys.text(graph, *key)).collect(),
        root: ways::root_of(graph, &way),
        object,
        path,
    })
}
