//! What refers to an object, and the shortest way to it from a root.

use super::kept::Graphs;
use super::ways::{self, Keys, Ways};
use crate::base::allowance::require_rows;
use crate::model::Strength;
use crate::model::graph::{Graph, STEPS_BETWEEN_CHECKS};
use crate::report::{Holder, Referrers, RootPath, Rows};
use crate::{Budget, Result};

/// A step with its names.
const BYTES_PER_STEP: u64 = 300;

pub fn referrers(graphs: Graphs<'_>, subject: &str) -> Result<Referrers> {
    let ((kept, subject), budget) = (graphs.with_object(subject)?, graphs.heap.budget());
    let graph = kept.graph.clone();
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
    let ((kept, subject), budget) = (graphs.with_object(subject)?, graphs.heap.budget());
    let graph = kept.graph.clone();
    let weakest = if through_weak { Strength::Weak } else { Strength::Strong };
    budget.begin("Finding a path", 0);
    let ids = Ways::search(&graph, &[subject], weakest, budget)?.to(subject);
    let passages = ways::passages(&graph, kept.containers(graphs.heap), &ids);
    let keys = Keys::of_passages(graphs.heap, &graph, &passages)?;
    let awaits_finalization = (ids.is_empty() || through_weak) && awaits_finalization(&graph, subject, budget)?;
    Ok(RootPath {
        object: graph.summary(subject),
        root: ways::root_of(&graph, &ids),
        awaits_finalization,
        only_weakly_reachable: ids.is_empty()
            && !awaits_finalization
            && graph.reachable(Strength::Weak, budget)?.contains(subject),
        path: Rows::new(ids.len(), move |place| {
            let passage = passages.get(passages.partition_point(|it| it.to <= place)).filter(|it| it.from <= place);
            Some(Holder {
                element: passage.filter(|it| it.from == place).map(|it| keys.label_of(&graph, it)),
                is_inside: passage.is_some_and(|it| it.from < place),
                ..graph.holder(*ids.get(place)?, ways::slot_at(&graph, &ids, place))
            })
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

/// The same path with all its steps in memory.
pub fn whole(found: RootPath<Rows<Holder>>) -> Result<RootPath> {
    let RootPath { object, root, path, only_weakly_reachable, awaits_finalization } = found;
    require_rows(path.len(), "steps of the path", BYTES_PER_STEP)?;
    Ok(RootPath { object, root, path: path.iter().collect(), only_weakly_reachable, awaits_finalization })
}
