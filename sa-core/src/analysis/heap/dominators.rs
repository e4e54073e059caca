//! Immediate dominators, by semidominators and nearest common ancestors (Georgiadis and Tarjan's semi-NCA).
//!
//! It takes four words of 32 bits for each node and one for each edge that leads backwards, recurses nowhere, and finds
//! ancestors through skew-binary jump pointers, since plain semi-NCA is quadratic on a long list.

// Every index is a node or a preorder number that this file has made itself.
#![allow(clippy::indexing_slicing)]

use crate::model::graph::{NONE, STEPS_BETWEEN_CHECKS};
use crate::{Budget, Result};

pub trait Flow {
    /// The nodes are those below this, and this is the root.
    fn root(&self) -> u32;

    /// A node's edges from the position `first` on, each as its position and its target.
    fn successors(&self, node: u32, first: u32, each: impl FnMut(u32, u32) -> bool);
}

/// The reachable nodes in depth-first preorder, which has every dominator before what it dominates. The root is first.
pub struct Dominators {
    pub nodes: Vec<u32>,
    /// The place in `nodes` of each one's immediate dominator.
    pub parents: Vec<u32>,
}

pub fn dominators(flow: &impl Flow, budget: &Budget) -> Result<Dominators> {
    let tick = |step: u32| {
        if step.is_multiple_of(STEPS_BETWEEN_CHECKS) { budget.advance(STEPS_BETWEEN_CHECKS.into()) } else { Ok(()) }
    };
    budget.begin("Finding dominators", 6 * u64::from(flow.root()));
    let Search { place, mut parent, spare: [mut semi, mut label] } = search(flow, &tick)?;
    let count = parent.len();
    // An edge from an earlier place is from an ancestor, which is a candidate as it stands. The others are kept by target.
    semi.copy_from_slice(&parent);
    label.fill(0);
    for_each_edge(flow, &place, &tick, |from, to| match from < to {
        true => semi[to as usize] = semi[to as usize].min(from),
        false => label[to as usize] += 1,
    })?;
    let mut total = 0;
    label.iter_mut().for_each(|end| (*end, total) = (total, total + *end));
    let mut backward = vec![0; total as usize];
    for_each_edge(flow, &place, &tick, |from, to| {
        if from >= to {
            backward[label[to as usize] as usize] = from;
            label[to as usize] += 1;
        }
    })?;

    // From here on `parent` is the forest, and `label` the least semidominator on the way to the parent.
    for at in (1..count).rev() {
        tick(at as u32)?;
        let mut least = semi[at];
        for from in &backward[label[at - 1] as usize..label[at] as usize] {
            let mut node = *from as usize;
            while node > at {
                let above = parent[node] as usize;
                if above > at {
                    (label[node], parent[node]) = (label[node].min(label[above]), parent[above]);
                }
                least = least.min(label[node]);
                node = parent[node] as usize;
            }
        }
        (semi[at], label[at]) = (least, least);
    }
    drop(backward);

    // A node's parent in the search is the last of its earlier predecessors.
    parent.fill(0);
    for_each_edge(flow, &place, &tick, |from, to| {
        if from < to {
            parent[to as usize] = parent[to as usize].max(from);
        }
    })?;
    let (mut dominator, mut jump) = (parent, label);
    // Each semidominator gives way to its node's depth once it is used.
    let mut depth = semi;
    (jump[0], depth[0]) = (0, 0);
    for at in 1..count {
        tick(at as u32)?;
        let (mut above, bound) = (dominator[at] as usize, depth[at]);
        while above as u32 > bound {
            above = if jump[above] > bound { jump[above] } else { dominator[above] } as usize;
        }
        let (far, farther) = (jump[above] as usize, jump[jump[above] as usize] as usize);
        jump[at] = if depth[above] - depth[far] == depth[far] - depth[farther] { farther } else { above } as u32;
        (dominator[at], depth[at]) = (above as u32, depth[above] + 1);
    }
    let mut nodes = jump;
    (0..).zip(&place).filter(|(_, at)| **at != NONE).for_each(|(node, at)| nodes[*at as usize] = node);
    Ok(Dominators { nodes, parents: dominator })
}

struct Search {
    /// Each node's preorder number, or `NONE`.
    place: Vec<u32>,
    parent: Vec<u32>,
    spare: [Vec<u32>; 2],
}

fn search(flow: &impl Flow, tick: &impl Fn(u32) -> Result<()>) -> Result<Search> {
    let size = flow.root() as usize + 1;
    let mut place = vec![NONE; size];
    let [mut parent, mut nodes, mut resume] = [0, flow.root(), 0].map(|first| {
        let mut list = Vec::with_capacity(size);
        list.push(first);
        list
    });
    place[flow.root() as usize] = 0;
    let mut at = 0;
    loop {
        let mut found = None;
        flow.successors(nodes[at], resume[at], |position, target| {
            found = (place[target as usize] == NONE).then_some((position, target));
            found.is_none()
        });
        match found {
            Some((position, target)) => {
                (resume[at], place[target as usize]) = (position + 1, nodes.len() as u32);
                parent.push(at as u32);
                at = nodes.len();
                nodes.push(target);
                resume.push(0);
                tick(at as u32)?;
            }
            None if at == 0 => return Ok(Search { place, parent, spare: [nodes, resume] }),
            None => at = parent[at] as usize,
        }
    }
}

/// Every edge between reachable nodes, by their places.
fn for_each_edge(
    flow: &impl Flow,
    place: &[u32],
    tick: &impl Fn(u32) -> Result<()>,
    mut each: impl FnMut(u32, u32),
) -> Result<()> {
    for (node, from) in (0..).zip(place) {
        tick(node)?;
        if *from != NONE {
            flow.successors(node, 0, |_, target| {
                each(*from, place[target as usize]);
                true
            });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The last list is the root's.
    struct Lists(Vec<Vec<u32>>);

    impl Flow for Lists {
        fn root(&self) -> u32 {
            self.0.len() as u32 - 1
        }

        fn successors(&self, node: u32, first: u32, mut each: impl FnMut(u32, u32) -> bool) {
            (first..).zip(&self.0[node as usize][first as usize..]).all(|(position, target)| each(position, *target));
        }
    }

    impl Lists {
        fn reached_without(&self, removed: Option<u32>) -> Vec<bool> {
            let (mut reached, mut pending) = (vec![false; self.0.len()], vec![self.root()]);
            while let Some(node) = pending.pop() {
                if Some(node) != removed && !std::mem::replace(&mut reached[node as usize], true) {
                    pending.extend(&self.0[node as usize]);
                }
            }
            reached
        }
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 2000, ..crate::seeded() })]

        #[test]
        fn a_node_dominates_what_is_lost_without_it(lists in prop::collection::vec(prop::collection::vec(0..24u32, 1..3), 25)) {
            let graph = Lists(lists);
            let Dominators { nodes, parents } = dominators(&graph, &Budget::default()).unwrap();
            prop_assert_eq!(nodes.len(), graph.reached_without(None).iter().filter(|it| **it).count());
            for (above, removed) in nodes.iter().enumerate() {
                let reached = graph.reached_without(Some(*removed));
                for (at, node) in nodes.iter().enumerate() {
                    let mut chain = std::iter::successors(Some(at), |at| (*at > 0).then(|| parents[*at] as usize));
                    prop_assert_eq!(chain.any(|at| at == above), !reached[*node as usize]);
                }
            }
        }
    }

    /// Plain semi-NCA would take 4·10¹⁰ steps.
    #[test]
    fn a_long_list_whose_items_are_shared_ends() {
        const LENGTH: u32 = 300_000;
        let mut lists: Vec<_> = (0..LENGTH).map(|node| vec![LENGTH + node, (node + 1).min(LENGTH - 1)]).collect();
        lists.extend((0..LENGTH).map(|_| Vec::new()));
        lists.push([0].into_iter().chain(LENGTH..2 * LENGTH).collect());
        let Dominators { parents, .. } = dominators(&Lists(lists), &Budget::default()).unwrap();
        assert_eq!(parents.iter().filter(|parent| **parent == 0).count() as u32, LENGTH + 2);
    }
}
