//! Finds the loops of a flow graph. A backward jump alone proves none: slow paths lie at the end, and jump back.

/// Bounds the work on a graph that is made of loops, as garbage may be.
const MAX_STEPS: usize = 20_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub depth: u32,
    pub is_head: bool,
    /// The head of the innermost loop that it is in.
    pub head: Option<usize>,
}

#[derive(Clone, Default)]
struct Node {
    predecessors: Vec<usize>,
    /// The nodes that reach this one again, from inside its own part of the search.
    latches: Vec<usize>,
    /// When the search entered it and left it, counted from 1.
    entered: usize,
    left: usize,
    /// The head of the loop that it was last counted in.
    counted_in: Option<usize>,
    head_entered: usize,
    place: Place,
}

/// For each node, by its successors.
pub fn find(successors: &[Vec<usize>]) -> Vec<Place> {
    let mut nodes = search(successors);
    let mut steps = 0;
    for head in 0..nodes.len() {
        let Some(node) = nodes.get_mut(head).filter(|node| !node.latches.is_empty()) else { continue };
        let (below, mut pending) = (node.entered..node.left, std::mem::take(&mut node.latches));
        (node.counted_in, node.place) =
            (Some(head), Place { depth: node.place.depth + 1, is_head: true, head: Some(head) });
        node.head_entered = node.entered;
        while let Some(index) = pending.pop().filter(|_| steps < MAX_STEPS) {
            steps += 1;
            if let Some(node) =
                nodes.get_mut(index).filter(|it| it.counted_in != Some(head) && below.contains(&it.entered))
            {
                node.counted_in = Some(head);
                node.place.depth += 1;
                // The search enters an inner loop after those around it.
                if below.start > node.head_entered {
                    (node.place.head, node.head_entered) = (Some(head), below.start);
                }
                pending.extend(&node.predecessors);
            }
        }
    }
    nodes.into_iter().map(|node| node.place).collect()
}

/// Depth first, from each node that is still unvisited in turn.
fn search(successors: &[Vec<usize>]) -> Vec<Node> {
    let (mut nodes, mut clock) = (vec![Node::default(); successors.len()], 0);
    for root in 0..successors.len() {
        let mut path = Vec::new();
        let mut arriving = Some((None, root));
        loop {
            clock += 1;
            if let Some((from, index)) = arriving.take()
                && let Some((node, ways)) = nodes.get_mut(index).zip(successors.get(index))
            {
                node.predecessors.extend(from);
                if node.entered == 0 {
                    node.entered = clock;
                    path.push((index, ways.iter()));
                } else if node.left == 0 {
                    node.latches.extend(from);
                }
            }
            let Some((index, ways)) = path.last_mut() else { break };
            arriving = ways.next().map(|next| (Some(*index), *next));
            if arriving.is_none() {
                nodes.get_mut(*index).into_iter().for_each(|node| node.left = clock + 1);
                path.pop();
            }
        }
    }
    nodes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn depths(successors: &[&[usize]]) -> Vec<u32> {
        find(&successors.iter().map(|ways| ways.to_vec()).collect::<Vec<_>>()).iter().map(|it| it.depth).collect()
    }

    #[test]
    fn loops_nest() {
        assert_eq!(depths(&[&[1], &[2], &[3], &[2, 4], &[1, 5], &[]]), [0, 1, 2, 2, 1, 0]);
        let heads = find(&[vec![1], vec![2], vec![1, 3], vec![0]]).into_iter().map(|it| it.head.unwrap());
        assert_eq!(Vec::from_iter(heads), [0, 1, 1, 0]);
    }

    #[test]
    fn a_slow_path_that_jumps_back_is_no_loop() {
        assert_eq!(depths(&[&[3, 1], &[2], &[], &[1]]), [0, 0, 0, 0]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_node_in_a_loop_reaches_itself(graph in prop::collection::vec(prop::collection::vec(0..9usize, 0..3), 8)) {
            for (node, place) in find(&graph).into_iter().enumerate() {
                let step = |from: Vec<usize>| from.iter().flat_map(|it| graph.get(*it)).flatten().copied().collect::<Vec<_>>();
                let reaches = std::iter::successors(Some(step(vec![node])), |it| Some(step(it.clone()))).take(8).any(|it| it.contains(&node));
                prop_assert!(reaches || place.depth == 0);
                prop_assert!(!place.is_head || place.depth > 0);
            }
        }
    }
}
