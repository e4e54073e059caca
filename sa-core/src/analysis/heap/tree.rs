//! The dominator tree, with what each object, class and loader retains.

// Every index is an id of the graph, a place in the order, or a group's number that this file has made itself.
#![allow(clippy::indexing_slicing)]

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::dominators::{Dominators, Flow, dominators};
use crate::base::bits::Bits;
use crate::model::Strength;
use crate::model::graph::{Graph, NONE};
use crate::report::{RetainedGroup, RetainedObject};
use crate::{Addr, Budget, Result};

pub struct Tree {
    /// The reachable objects, each after its dominator. The top, which stands for all roots, is first.
    order: Vec<u32>,
    /// By id; `NONE` for an object that is not reachable.
    dominators: Vec<u32>,
    retained: Vec<u64>,
    pub classes: Vec<RetainedGroup>,
    pub loaders: Vec<RetainedGroup>,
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

impl Tree {
    pub fn new(graph: &Graph, budget: &Budget) -> Result<Self> {
        let holding = Holding { graph, strongly_held: graph.reachable(Strength::Strong, budget)? };
        let Dominators { nodes, parents } = dominators(&holding, budget)?;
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

        let outermost =
            outermost(&nodes, &parents, [classes.len(), loaders.len()], |id| [class_of(id), loader_of(id)], budget)?;
        let mut dominators = vec![NONE; graph.len() as usize + 1];
        nodes.iter().zip(&parents).skip(1).for_each(|(id, parent)| dominators[*id as usize] = nodes[*parent as usize]);
        drop(parents);
        let mut sums = vec![0; dominators.len()];
        for (at, &id) in nodes.iter().enumerate().skip(1).rev() {
            sums[id as usize] += graph.size(id);
            let retained = sums[id as usize];
            sums[dominators[id as usize] as usize] += retained;
            let groups =
                [class_of(id).map(|class| &mut classes[class]), loader_of(id).map(|loader| &mut loaders[loader])];
            for (group, outermost) in groups.into_iter().zip(&outermost) {
                let Some(group) = group else { continue };
                group.instances += 1;
                group.bytes += graph.size(id);
                group.retained += if outermost.contains(at as u32) { retained } else { 0 };
            }
        }
        let [classes, loaders] = [classes, loaders].map(|mut groups| {
            groups.retain(|group| group.instances > 0);
            // They come in the order of class ids, which differs from run to run, so no tie may be left.
            let rest = |it: &RetainedGroup| (it.address, it.bytes, it.instances);
            groups
                .sort_by(|a, b| (Reverse(a.retained), &a.name, rest(a)).cmp(&(Reverse(b.retained), &b.name, rest(b))));
            groups
        });
        budget.check().map(|()| Self { order: nodes, dominators, retained: sums, classes, loaders })
    }

    /// It is no object, and dominates those that no object does.
    pub fn top(&self) -> u32 {
        self.dominators.len() as u32 - 1
    }

    /// Each after its dominator.
    pub fn reachable(&self) -> impl ExactSizeIterator<Item = u32> + use<'_> {
        self.order[1..].iter().copied()
    }

    /// `None` for an object that is not reachable.
    #[inline]
    pub fn dominator(&self, id: u32) -> Option<u32> {
        Some(self.dominators[id as usize]).filter(|dominator| *dominator != NONE)
    }

    #[inline]
    pub fn retained(&self, id: u32) -> u64 {
        self.retained[id as usize]
    }

    pub fn object(&self, graph: &Graph, id: u32) -> RetainedObject {
        RetainedObject {
            address: graph.address(id),
            class: graph.class_name(id).to_owned(),
            mirror_of: graph.mirrors.get(&id).map(|mirror| mirror.name.clone()),
            size: graph.size(id),
            retained: self.retained(id),
            handle: graph.handle(id),
        }
    }

    /// The `count` ids that retain most, in that order.
    pub fn largest(&self, ids: impl Iterator<Item = u32>, count: usize) -> Vec<u32> {
        let key = |at: &u32| (Reverse(self.retained[*at as usize]), *at);
        let (mut kept, mut least) = (Vec::new(), 0);
        for at in ids {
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
}

/// For each of two groupings, the places that no other member of their own group dominates.
fn outermost(
    nodes: &[u32],
    parents: &[u32],
    sizes: [usize; 2],
    groups: impl Fn(u32) -> [Option<usize>; 2],
    budget: &Budget,
) -> Result<[Bits; 2]> {
    let count = nodes.len();
    let (mut first_child, mut next_sibling) = (vec![NONE; count], vec![NONE; count]);
    for at in (1..count).rev() {
        next_sibling[at] = std::mem::replace(&mut first_child[parents[at] as usize], at as u32);
    }
    budget.check()?;
    let mut outermost = [Bits::new(count as u32), Bits::new(count as u32)];
    let mut open = sizes.map(|size| vec![0u32; size]);
    let mut next = first_child[0];
    while next != NONE {
        let mut at = next as usize;
        for ((group, open), outermost) in groups(nodes[at]).into_iter().zip(&mut open).zip(&mut outermost) {
            let Some(group) = group else { continue };
            if open[group] == 0 {
                outermost.insert(at as u32);
            }
            open[group] += 1;
        }
        next = first_child[at];
        while next == NONE && at != 0 {
            for (group, open) in groups(nodes[at]).into_iter().zip(&mut open) {
                group.into_iter().for_each(|group| open[group] -= 1);
            }
            (next, at) = (next_sibling[at], parents[at] as usize);
        }
    }
    Ok(outermost)
}
