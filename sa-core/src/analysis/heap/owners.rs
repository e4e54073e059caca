//! The field that each object belongs to.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::containers::Containers;
use crate::Result;
use crate::analysis::is_of_the_jdk;
use crate::base::bits::Bits;
use crate::model::graph::{Graph, NONE, STEPS_BETWEEN_CHECKS, Slot};
use crate::model::{HeapReader, Strength};
use crate::report::RootKind;

/// Whose each reachable object is: the nearest field outside the JDK on the shortest way to it, else the nearest at all.
pub struct Owners {
    /// Twice the number of a field, plus one within a collection or an array. `NONE` for what is not reachable.
    by_object: Vec<u32>,
    /// One holder of each field with its slot, and whether its class is the JDK's. `None` stands for the roots.
    fields: Vec<Option<(u32, u32, bool)>>,
    /// The insides of collections, and the arrays of strings.
    pub is_inside: Bits,
}

impl Owners {
    pub fn find(heap: &dyn HeapReader, graph: &Graph, containers: &Containers) -> Result<Self> {
        let mut owners =
            Self { by_object: vec![NONE; graph.len() as usize], fields: vec![None], is_inside: Bits::new(graph.len()) };
        let (mut numbers, mut steps) = (FxHashMap::<Slot, u32>::default(), 0u32);
        let is_jdks: Vec<_> = graph.classes.iter().map(|class| is_of_the_jdk(&class.name)).collect();
        // A field says more than a variable that happens to hold the same object, so stacks and guesses come late.
        // What only a soft reference or a finalizer holds comes last.
        let roots = |is_late| {
            let all = graph.roots.iter();
            all.filter(move |(_, root)| (root.kind == RootKind::Stack || root.conservative) == is_late)
                .map(|(id, _)| *id)
        };
        let (mut queue, mut later) = (VecDeque::from_iter(roots(false).filter(|id| owners.claim(*id, 0))), roots(true));
        let mut last = Vec::new();
        while let Some(id) = queue.pop_front().or_else(|| later.find(|id| owners.claim(*id, 0))).or_else(|| {
            std::iter::from_fn(|| last.pop()).find(|(id, owner)| owners.claim(*id, *owner)).map(|(id, _)| id)
        }) {
            let (own, name) = (owners.of(id).unwrap_or(0), graph.class_name(id));
            let mirror = (name == "java.lang.Class").then(|| graph.mirrors.get(&id)).flatten();
            let is_jdk =
                mirror.map_or(is_jdks.get(graph.class_id(id) as usize) == Some(&true), |it| is_of_the_jdk(&it.name));
            let is_inside = owners.is_inside.contains(id);
            let inherits = name == "java.lang.String"
                || is_jdk && mirror.is_none() && matches!(owners.fields.get(own as usize / 2), Some(Some((.., false))));
            for (slot, target, strength) in graph.edges_from(id, 0) {
                if strength > Strength::Soft || owners.of(target).is_some() {
                    continue;
                }
                let stays = (is_inside || containers.is_collection(graph, id))
                    && containers.stays_inside(graph, id, slot, target);
                if stays || name == "java.lang.String" {
                    owners.is_inside.insert(target);
                }
                let owner = match () {
                    () if stays => own,
                    () if is_inside || name.starts_with('[') => own | 1,
                    () if inherits => own,
                    () => *numbers.entry(graph.slot(id, slot)).or_insert_with(|| {
                        owners.fields.push(Some((id, slot, is_jdk)));
                        2 * (owners.fields.len() as u32 - 1)
                    }),
                };
                if strength == Strength::Soft {
                    last.push((target, owner));
                } else if owners.claim(target, owner) {
                    queue.push_back(target);
                }
            }
            steps += 1;
            if steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
                heap.budget().check()?;
            }
        }
        Ok(owners)
    }

    fn claim(&mut self, id: u32, owner: u32) -> bool {
        self.by_object.get_mut(id as usize).filter(|it| **it == NONE).map(|it| *it = owner).is_some()
    }

    #[inline]
    pub fn of(&self, id: u32) -> Option<u32> {
        self.by_object.get(id as usize).copied().filter(|owner| *owner != NONE)
    }

    pub fn name(&self, graph: &Graph, owner: u32) -> String {
        let holder =
            self.fields.get(owner as usize / 2).copied().flatten().map(|(id, slot, _)| graph.holder(id, Some(slot)));
        let field = holder.map_or("<roots>".to_owned(), |it| format!("{}.{}", it.class, it.field.unwrap_or_default()));
        if owner % 2 == 1 { field + "[*]" } else { field }
    }
}
