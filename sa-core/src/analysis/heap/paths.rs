//! What refers to an object, and the shortest way to it from a root.

use std::collections::VecDeque;

use super::kept::Graphs;
use crate::base::allowance::require_rows;
use crate::model::Strength;
use crate::model::graph::{Graph, NONE, STEPS_BETWEEN_CHECKS};
use crate::report::{Holder, Referrers, RootPath, Rows};
use crate::{Budget, Result};

/// A step with its names.
const BYTES_PER_STEP: u64 = 300;

pub fn referrers(graphs: Graphs<'_>, subject: &str) -> Result<Referrers> {
    let ((graph, subject), budget) = (graphs.with_object(subject)?, graphs.heap.budget());
    budget.begin("Finding referrers", 0);
    let reachable = graph.reachable(Strength::Weak, budget)?;
    let (mut found, mut dead_referrers) = (Vec::new(), 0);
    for id in 0..graph.len() {
        let mut slots =
            graph.edges_from(id, 0).filter(|(_, target, _)| *target == subject).map(|(slot, ..)| (id, slot));
        if reachable.contains(id) {
            found.extend(slots);
        } else {
            dead_referrers += u64::from(slots.next().is_some());
        }
        if id.is_multiple_of(STEPS_BETWEEN_CHECKS) {
            budget.check()?;
        }
    }
    let mut roots: Vec<_> = graph.roots.iter().filter(|(id, _)| *id == subject).map(|(_, root)| root.clone()).collect();
    roots.dedup();
    Ok(Referrers {
        object: graph.summary(subject),
        roots,
        referrers: Rows::new(found.len(), move |index| {
            found.get(index).map(|(id, slot)| graph.holder(*id, Some(*slot)))
        }),
        dead_referrers,
    })
}

pub fn path(graphs: Graphs<'_>, subject: &str, through_weak: bool) -> Result<RootPath<Rows<Holder>>> {
    let ((graph, subject), budget) = (graphs.with_object(subject)?, graphs.heap.budget());
    let weakest = if through_weak { Strength::Weak } else { Strength::Strong };
    budget.begin("Finding a path", 0);
    let ids = shortest(&graph, subject, weakest, budget)?;
    let awaits_finalization = (ids.is_empty() || through_weak) && awaits_finalization(&graph, subject, budget)?;
    Ok(RootPath {
        object: graph.summary(subject),
        root: graph.roots.iter().find(|(id, _)| ids.first() == Some(id)).map(|(_, root)| root.clone()),
        awaits_finalization,
        only_weakly_reachable: ids.is_empty()
            && !awaits_finalization
            && graph.reachable(Strength::Weak, budget)?.contains(subject),
        path: Rows::new(ids.len(), move |index| {
            let (id, next) = (*ids.get(index)?, ids.get(index + 1));
            let onward = graph.edges_from(id, 0).filter(|(_, target, _)| Some(target) == next);
            let slot = next.and_then(|_| onward.min_by_key(|(_, _, strength)| *strength));
            Some(graph.holder(id, slot.map(|(slot, ..)| slot)))
        }),
    })
}

fn awaits_finalization(graph: &Graph, subject: u32, budget: &Budget) -> Result<bool> {
    let Some(finalizer) = graph.classes.iter().position(|class| class.name == "java.lang.ref.Finalizer") else {
        return Ok(false);
    };
    let is_usable = |holder, strength| match strength {
        Strength::Soft => graph.class_id(holder) as usize != finalizer,
        _ => strength == Strength::Strong,
    };
    Ok(graph.reachable(Strength::Soft, budget)?.contains(subject)
        && !graph.reachable_by(is_usable, budget)?.contains(subject))
}

/// Makes every step.
pub fn whole(found: RootPath<Rows<Holder>>) -> Result<RootPath> {
    let RootPath { object, root, path, only_weakly_reachable, awaits_finalization } = found;
    require_rows(path.len(), "steps of the path", BYTES_PER_STEP)?;
    Ok(RootPath { object, root, path: path.iter().collect(), only_weakly_reachable, awaits_finalization })
}

/// Empty if there is none. A root that may be stale is tried only when no sure one will do.
fn shortest(graph: &Graph, subject: u32, weakest: Strength, budget: &Budget) -> Result<Vec<u32>> {
    let mut previous = vec![NONE; graph.len() as usize];
    let mut reach =
        |id: u32, from: u32| previous.get_mut(id as usize).filter(|it| **it == NONE).map(|it| *it = from).is_some();
    let mut steps = 0u32;
    'search: for conservative in [false, true] {
        let roots = graph.roots.iter().filter(|(_, root)| root.conservative == conservative).map(|(id, _)| *id);
        let mut queue: VecDeque<_> = roots.filter(|id| reach(*id, *id)).collect();
        while let Some(id) = queue.pop_front() {
            if id == subject {
                break 'search;
            }
            let followed = graph.edges_from(id, 0).filter(|(_, _, strength)| *strength <= weakest);
            queue.extend(followed.map(|(_, target, _)| target).filter(|target| reach(*target, id)));
            steps += 1;
            if steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
                budget.check()?;
            }
        }
    }
    let before = |id: u32| previous.get(id as usize).copied().filter(|from| *from != NONE);
    let last = before(subject).map(|_| subject);
    let mut ids: Vec<_> = std::iter::successors(last, |id| before(*id).filter(|from| from != id)).collect();
    ids.reverse();
    Ok(ids)
}
