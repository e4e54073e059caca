//! Retained sizes: the heavy branches of the dominator tree, and rankings by object, class and loader.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::branches::{Branches, Child};
use super::kept::{Graphs, Kept};
use super::tree::Tree;
use super::ways::Keys;
use crate::base::allowance::require_rows;
use crate::base::bits::Bits;
use crate::model::HeapReader;
use crate::report::{Retained, RetainedGroup, RetainedNode, Rows};
use crate::{Error, Result};

/// The tree shows this many of its top nodes, and below them what retains a fiftieth of the whole.
const TOP_NODES: usize = 20;
const HEAVY_FRACTION: u64 = 50;
/// A heavy collection shows so many entries even if they are light.
const SAMPLED_ENTRIES: usize = 3;
const DEEPEST: u32 = 12;
/// A node of the tree, and the line that shows it.
const BYTES_PER_NODE: u64 = 2000;

enum Line {
    Object {
        child: Child,
        field: Option<String>,
    },
    /// The other children of an object.
    Rest {
        of: u32,
        shown: u64,
        retained: u64,
    },
}

pub fn read(graphs: Graphs<'_>, subject: Option<&str>, top: Option<usize>) -> Result<Retained> {
    let (kept, subject) = graphs.with(subject)?;
    let (graph, tree) = (kept.graph.clone(), kept.tree(graphs.heap)?);
    if let Some(id) = subject.filter(|id| tree.dominator(*id).is_none()) {
        return Err(Error::NoMatch(format!(
            "the object at {} retains nothing: no root leads to it",
            graph.address(id)
        )));
    }
    let ranked =
        move |tree: &Tree, id: u32| tree.dominator(id).is_some_and(|above| subject.is_none_or(|it| it == above));
    let count = (0..graph.len()).filter(|id| ranked(&tree, *id)).count().min(top.unwrap_or(usize::MAX));
    let groups = |groups: &Vec<RetainedGroup>| if subject.is_none() { groups.clone() } else { Vec::new() };
    let (ranking, reachable_objects) = (OnceLock::new(), tree.reachable().len() as u64);
    Ok(Retained {
        reachable_objects,
        reachable_bytes: tree.retained(tree.top()),
        inferred_layout: graphs.heap.inferred_layout(),
        subject: subject.map(|id| tree.object(&graph, id)),
        tree: heavy_branches(graphs.heap, &kept, &tree, subject.unwrap_or(tree.top()), top.unwrap_or(TOP_NODES))?,
        classes: groups(&tree.classes),
        loaders: groups(&tree.loaders),
        objects: Rows::new(count, move |rank| {
            let ranking = ranking.get_or_init(|| tree.largest((0..graph.len()).filter(|id| ranked(&tree, *id)), count));
            Some(tree.object(&graph, *ranking.get(rank)?))
        }),
    })
}

fn heavy_branches(
    heap: &dyn HeapReader,
    kept: &Kept,
    tree: &Tree,
    top: u32,
    top_nodes: usize,
) -> Result<Vec<RetainedNode>> {
    let (graph, containers) = (&*kept.graph, kept.containers(heap));
    let least = (tree.retained(top) / HEAVY_FRACTION).max(1);
    let mut branches = Branches::new(graph, tree, containers, top, least);
    let (mut lines, mut entries_of) = (Vec::new(), FxHashMap::default());
    let mut pending =
        vec![(0, Line::Object { child: Child { id: top, retained: tree.retained(top), element: None }, field: None })];
    while let Some((depth, line)) = pending.pop() {
        heap.budget().check()?;
        if let Line::Object { child: Child { id, .. }, .. } = line
            && (depth == 0 || depth < DEEPEST && tree.retained(id) >= least)
        {
            let mut children = branches.children(id, if depth == 0 { top_nodes } else { SAMPLED_ENTRIES });
            if depth == 0 && children.entries.is_none() {
                let largest = tree.largest((0..graph.len()).filter(|it| tree.dominator(*it) == Some(top)), top_nodes);
                children.chosen = Vec::from_iter(largest.into_iter().map(|id| Child {
                    id,
                    retained: tree.retained(id),
                    element: None,
                }));
            }
            children.chosen.truncate(if depth == 0 { top_nodes } else { usize::MAX });
            require_rows(children.chosen.len(), "tops of the tree", BYTES_PER_NODE)?;
            entries_of
                .extend(children.entries.as_ref().map(|it| (id, it.values().map(|(count, _)| count).sum::<u64>())));
            let counted = children.chosen.iter().filter(|it| it.element.is_some() == children.entries.is_some());
            let shown_bytes = children.chosen.iter().map(|child| child.retained).sum::<u64>() + graph.size(id);
            let rest = Line::Rest {
                of: id,
                shown: counted.count() as u64,
                retained: tree.retained(id).saturating_sub(shown_bytes),
            };
            pending.extend((!children.chosen.is_empty()).then_some((depth + 1, rest)));
            let mut fields = field_names(kept, tree, id, &children.chosen);
            let below =
                children.chosen.into_iter().rev().map(|child| Line::Object { child, field: fields.remove(&child.id) });
            pending.extend(below.map(|line| (depth + 1, line)));
        }
        lines.extend(depth.checked_sub(1).map(|depth| (depth, line)));
    }

    let (mut is_shown, mut counts) = (Bits::new(graph.len()), FxHashMap::<u32, u64>::default());
    let objects =
        || lines.iter().filter_map(|(_, line)| if let Line::Object { child, .. } = line { Some(child) } else { None });
    objects().map(|child| child.id).chain([top]).for_each(|id| _ = is_shown.insert(id));
    for parent in (0..graph.len()).filter_map(|id| tree.dominator(id)).filter(|parent| is_shown.contains(*parent)) {
        *counts.entry(parent).or_default() += 1;
    }
    let count_of = |id| entries_of.get(&id).or(counts.get(&id)).copied().unwrap_or(0);
    let keys = Keys::read(heap, graph, objects().filter_map(|child| child.element?.key))?;
    let roots: FxHashMap<_, _> =
        graph.roots.iter().rev().filter(|(id, _)| is_shown.contains(*id)).map(|(id, root)| (*id, root)).collect();
    let node = |(depth, line)| match line {
        Line::Object { child: Child { id, retained, element }, field } => Some(RetainedNode {
            depth,
            object: Some(tree.object(graph, id)),
            field: element.map(|element| keys.label(graph, &element)).or(field),
            root: roots.get(&id).map(|root| (*root).clone()),
            children: count_of(id),
            retained,
            is_entry: element.is_some(),
        }),
        Line::Rest { of, shown, retained } => {
            let (children, is_entry) =
                (count_of(of).checked_sub(shown).filter(|count| *count > 0)?, entries_of.contains_key(&of));
            Some(RetainedNode { depth, object: None, field: None, root: None, children, retained, is_entry })
        }
    };
    Ok(lines.into_iter().filter_map(node).collect())
}

/// The fields of `parent` that refer to its children. For the top of the tree, static ones of any class.
fn field_names(kept: &Kept, tree: &Tree, parent: u32, children: &[Child]) -> FxHashMap<u32, String> {
    let graph = &kept.graph;
    let mut unnamed: FxHashSet<_> = children.iter().filter(|it| it.element.is_none()).map(|child| child.id).collect();
    if parent == tree.top() {
        return graph.static_fields_of(&unnamed);
    }
    let edges = graph.edges_from(parent, 0).filter(|(_, target, _)| unnamed.remove(target));
    edges.filter_map(|(slot, target, _)| Some((target, graph.holder(parent, Some(slot)).field?))).collect()
}
