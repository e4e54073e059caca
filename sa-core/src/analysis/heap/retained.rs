//! Retained sizes: the dominator tree by object, class and loader.

// Every index is a place in the tree, or a group's number, that this file has made itself.
#![allow(clippy::indexing_slicing)]

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::dominators::{Dominators, Flow, dominators};
use super::kept::{Graphs, Kept};
use crate::base::allowance::require_rows;
use crate::base::bits::Bits;
use crate::model::Strength;
use crate::model::graph::{Graph, NONE};
use crate::report::{Retained, RetainedGroup, RetainedNode, RetainedObject, Rows};
use crate::{Addr, Budget, Error, Result};

/// The tree shows this many of its top nodes, and below them what retains a fiftieth of the whole.
const TOP_NODES: usize = 20;
const HEAVY_FRACTION: u64 = 50;
const DEEPEST: u32 = 12;
/// A node of the tree, and the line that shows it.
const BYTES_PER_NODE: u64 = 2000;

pub struct Tree {
    nodes: Vec<u32>,
    parents: Vec<u32>,
    retained: Vec<u64>,
    classes: Vec<RetainedGroup>,
    loaders: Vec<RetainedGroup>,
}

/// The edges that keep objects alive. A soft one counts only for an object that nothing holds strongly.
struct Holding<'a> {
    graph: &'a Graph,
    strongly_held: Bits,
}

impl Flow for Holding<'_> {
    fn root(&self) -> u32 {
        self.graph.len()
    }

    #[inline]
    fn successors(&self, node: u32, first: u32, mut each: impl FnMut(u32, u32) -> bool) {
        if node == self.root() {
            (first..).zip(&self.graph.roots[first as usize..]).all(|(position, (id, _))| each(position, *id));
            return;
        }
        for (slot, target, strength) in self.graph.edges_from(node, first) {
            let holds = match strength {
                Strength::Strong => self.strongly_held.contains(node) || !self.strongly_held.contains(target),
                Strength::Soft => !self.strongly_held.contains(target),
                Strength::Weak => false,
            };
            if holds && !each(slot, target) {
                return;
            }
        }
    }
}

pub fn read(graphs: Graphs<'_>, subject: Option<&str>, top: Option<usize>) -> Result<Retained> {
    let (Kept { graph, tree: kept_tree }, subject) = graphs.with(subject)?;
    let tree = match kept_tree.get() {
        Some(tree) => tree.clone(),
        None => {
            let tree = Arc::new(Tree::new(&graph, graphs.heap.budget())?);
            kept_tree.get_or_init(|| tree).clone()
        }
    };
    let place = |id| tree.nodes.iter().position(|node| *node == id).ok_or_else(|| unreachable_object(&graph, id));
    let subject = subject.map(place).transpose()?;
    let is_ranked = {
        let tree = tree.clone();
        move |at: &u32| subject.is_none_or(|subject| tree.parents[*at as usize] as usize == subject)
    };
    let count = (1..tree.nodes.len() as u32).filter(&is_ranked).count().min(top.unwrap_or(usize::MAX));
    let groups = |groups: &Vec<RetainedGroup>| if subject.is_none() { groups.clone() } else { Vec::new() };
    let ranking = OnceLock::new();
    Ok(Retained {
        reachable_objects: tree.nodes.len() as u64 - 1,
        reachable_bytes: tree.retained[0],
        inferred_layout: graphs.heap.inferred_layout(),
        subject: subject.map(|at| tree.object(&graph, at)),
        tree: tree.heavy_branches(&graph, subject.unwrap_or(0), top.unwrap_or(TOP_NODES))?,
        classes: groups(&tree.classes),
        loaders: groups(&tree.loaders),
        objects: Rows::new(count, move |rank| {
            let ranking = ranking.get_or_init(|| tree.largest((1..tree.nodes.len() as u32).filter(&is_ranked), count));
            Some(tree.object(&graph, *ranking.get(rank)? as usize))
        }),
    })
}

fn unreachable_object(graph: &Graph, id: u32) -> Error {
    Error::NoMatch(format!("the object at {} retains nothing: no root leads to it", graph.address(id)))
}

impl Tree {
    fn new(graph: &Graph, budget: &Budget) -> Result<Self> {
        let holding = Holding { graph, strongly_held: graph.reachable(Strength::Strong, budget)? };
        let Dominators { nodes, parents } = dominators(&holding, budget)?;
        let mut tree = Self { nodes, parents, retained: Vec::new(), classes: Vec::new(), loaders: Vec::new() };
        budget.begin("Adding up", 0);

        let group = |name: &str, address: Option<Addr>| {
            let handle = address.and_then(|address| graph.handle(graph.objects.id_of(address)?));
            RetainedGroup { name: name.to_owned(), address, instances: 0, bytes: 0, retained: 0, handle }
        };
        let mut classes: Vec<_> = graph.classes.iter().map(|class| group(&class.name, None)).collect();
        let (mut loaders, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut number = |loader: Addr| {
            *numbers.entry(loader).or_insert_with(|| {
                let name = graph.objects.id_of(loader).map_or("<boot>", |id| graph.class_name(id));
                loaders.push(group(name, loader.non_null()));
                loaders.len() - 1
            })
        };
        let of_class: Vec<_> = graph.classes.iter().map(|class| number(class.loader)).collect();
        // A class's static fields, and the loader itself, count for the loader.
        let mut exceptions: FxHashMap<_, _> =
            graph.mirrors.iter().map(|(id, mirror)| (*id, number(mirror.loader))).collect();
        exceptions.extend(numbers.iter().filter_map(|(loader, number)| Some((graph.objects.id_of(*loader)?, *number))));
        let mut is_exception = Bits::new(graph.len());
        for id in exceptions.keys() {
            is_exception.insert(*id);
        }
        let class_of = |id: u32| Some(graph.class_id(id) as usize).filter(|class| *class < of_class.len());
        let loader_of = |id: u32| {
            if is_exception.contains(id) {
                exceptions.get(&id).copied()
            } else {
                class_of(id).map(|class| of_class[class])
            }
        };

        let outermost = tree.outermost([classes.len(), loaders.len()], |id| [class_of(id), loader_of(id)], budget)?;
        tree.retained = tree.nodes.iter().map(|id| graph.size(*id)).collect();
        for at in (1..tree.nodes.len()).rev() {
            let (id, retained) = (tree.nodes[at], tree.retained[at]);
            tree.retained[tree.parents[at] as usize] += retained;
            let groups =
                [class_of(id).map(|class| &mut classes[class]), loader_of(id).map(|loader| &mut loaders[loader])];
            for (group, outermost) in groups.into_iter().zip(&outermost) {
                let Some(group) = group else { continue };
                group.instances += 1;
                group.bytes += graph.size(id);
                group.retained += if outermost.contains(at as u32) { retained } else { 0 };
            }
        }
        [tree.classes, tree.loaders] = [classes, loaders].map(|mut groups| {
            groups.retain(|group| group.instances > 0);
            groups.sort_by(|a, b| (Reverse(a.retained), &a.name).cmp(&(Reverse(b.retained), &b.name)));
            groups
        });
        budget.check().map(|()| tree)
    }

    /// For each of two groupings, the places that no other member of their own group dominates.
    fn outermost(
        &self,
        sizes: [usize; 2],
        groups: impl Fn(u32) -> [Option<usize>; 2],
        budget: &Budget,
    ) -> Result<[Bits; 2]> {
        let count = self.nodes.len();
        let (mut first_child, mut next_sibling) = (vec![NONE; count], vec![NONE; count]);
        for at in (1..count).rev() {
            next_sibling[at] = std::mem::replace(&mut first_child[self.parents[at] as usize], at as u32);
        }
        budget.check()?;
        let mut outermost = [Bits::new(count as u32), Bits::new(count as u32)];
        let mut open = sizes.map(|size| vec![0u32; size]);
        let mut next = first_child[0];
        while next != NONE {
            let mut at = next as usize;
            for ((group, open), outermost) in groups(self.nodes[at]).into_iter().zip(&mut open).zip(&mut outermost) {
                let Some(group) = group else { continue };
                if open[group] == 0 {
                    outermost.insert(at as u32);
                }
                open[group] += 1;
            }
            next = first_child[at];
            while next == NONE && at != 0 {
                for (group, open) in groups(self.nodes[at]).into_iter().zip(&mut open) {
                    group.into_iter().for_each(|group| open[group] -= 1);
                }
                (next, at) = (next_sibling[at], self.parents[at] as usize);
            }
        }
        Ok(outermost)
    }

    fn object(&self, graph: &Graph, at: usize) -> RetainedObject {
        let id = self.nodes[at];
        RetainedObject {
            address: graph.address(id),
            class: graph.class_name(id).to_owned(),
            mirror_of: graph.mirrors.get(&id).map(|mirror| mirror.name.clone()),
            size: graph.size(id),
            retained: self.retained[at],
            handle: graph.handle(id),
        }
    }

    /// The `count` places that retain most, in that order.
    fn largest(&self, places: impl Iterator<Item = u32>, count: usize) -> Vec<u32> {
        let key = |at: &u32| (Reverse(self.retained[*at as usize]), *at);
        let (mut kept, mut least) = (Vec::new(), 0);
        for at in places {
            if self.retained[at as usize] >= least {
                kept.push(at);
            }
            if kept.len() > count.saturating_mul(2).max(1024) {
                least = self.retained[*kept.select_nth_unstable_by_key(count, key).1 as usize] + 1;
                kept.truncate(count);
            }
        }
        kept.sort_unstable_by_key(key);
        kept.truncate(count);
        kept
    }

    fn heavy_branches(&self, graph: &Graph, top: usize, top_nodes: usize) -> Result<Vec<RetainedNode>> {
        #[derive(Default)]
        struct Shown {
            depth: u32,
            shown: Vec<u32>,
            children: u64,
        }
        let below = || top as u32 + 1..self.nodes.len() as u32;
        let mut first = self.largest(below().filter(|at| self.parents[*at as usize] as usize == top), top_nodes);
        require_rows(first.len(), "tops of the tree", BYTES_PER_NODE)?;
        first.sort_unstable();
        let heavy = (self.retained[top] / HEAVY_FRACTION).max(1);
        let (mut shown, mut is_shown) =
            (FxHashMap::from_iter([(top as u32, Shown::default())]), Bits::new(self.nodes.len() as u32));
        is_shown.insert(top as u32);
        for at in below() {
            let parent = self.parents[at as usize];
            let Some(above) = is_shown.contains(parent).then(|| shown.get_mut(&parent)).flatten() else { continue };
            above.children += 1;
            let is_heavy = self.retained[at as usize] >= heavy && above.depth < DEEPEST;
            if if above.depth == 0 { first.binary_search(&at).is_ok() } else { is_heavy } {
                above.shown.push(at);
                let depth = above.depth + 1;
                shown.insert(at, Shown { depth, ..Shown::default() });
                is_shown.insert(at);
            }
        }

        enum Step {
            Node(u32),
            Rest(u32),
        }
        let roots: FxHashMap<_, _> = graph.roots.iter().rev().map(|(id, root)| (*id, root)).collect();
        let (mut lines, mut steps, mut fields) = (Vec::new(), vec![Step::Node(top as u32)], FxHashMap::default());
        while let Some(step) = steps.pop() {
            let (Step::Node(at) | Step::Rest(at)) = step;
            let (Some(node), id) = (shown.get(&at), self.nodes[at as usize]) else { continue };
            if matches!(step, Step::Rest(_)) {
                let retained = self.retained[at as usize]
                    - graph.size(id)
                    - node.shown.iter().map(|at| self.retained[*at as usize]).sum::<u64>();
                let children = node.children - node.shown.len() as u64;
                lines.push(RetainedNode {
                    depth: node.depth,
                    object: None,
                    field: None,
                    root: None,
                    children,
                    retained,
                });
                continue;
            }
            if at as usize != top {
                lines.push(RetainedNode {
                    depth: node.depth - 1,
                    object: Some(self.object(graph, at as usize)),
                    field: fields.remove(&id),
                    root: roots.get(&id).map(|root| (*root).clone()),
                    children: node.children,
                    retained: self.retained[at as usize],
                });
            }
            if node.shown.is_empty() {
                continue;
            }
            steps.extend((node.children > node.shown.len() as u64).then_some(Step::Rest(at)));
            steps.extend(self.largest(node.shown.iter().copied(), node.shown.len()).into_iter().rev().map(Step::Node));
            let mut unnamed: FxHashSet<_> = node.shown.iter().map(|child| self.nodes[*child as usize]).collect();
            if at == 0 {
                fields.extend(graph.static_fields_of(&unnamed));
            }
            for (slot, target, _) in graph.edges_from(id, 0) {
                if unnamed.contains(&target)
                    && let Some(field) = graph.holder(id, Some(slot)).field
                {
                    unnamed.remove(&target);
                    fields.insert(target, field);
                }
            }
        }
        Ok(lines)
    }
}
