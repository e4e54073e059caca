//! The shortest ways from the roots, and their steps as a programmer would write them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::containers::{Containers, Element};
use crate::model::graph::{Graph, NONE, STEPS_BETWEEN_CHECKS};
use crate::model::{Object, ObjectReader, Strength};
use crate::report::{GcRoot, Holder, RootKind};
use crate::{Budget, Result};

const LONGEST_KEY: usize = 80;
/// A way that passes through more collections is one of a linked structure, whose keys nobody reads.
const MOST_KEYS: usize = 1000;

/// For each object that a search has reached, the one that it came from. A root comes from itself.
pub struct Ways(Vec<u32>);

/// Roots are searched from in turns, the likeliest keepers first.
const LAST_TURN: u8 = 2;

/// Where a way leaves a collection.
pub struct Passage {
    /// The places on the way of the collection, and of what it holds.
    pub from: usize,
    pub to: usize,
    element: Element,
    is_key: bool,
}

impl Ways {
    /// Searches until it has reached all of `wanted`, or everything if there are none. A root that may be stale is tried
    /// only when no sure one will do.
    pub fn search(graph: &Graph, wanted: &[u32], weakest: Strength, budget: &Budget) -> Result<Self> {
        Self::search_in_turns(graph, wanted, weakest, budget, |root| root.conservative.into())
    }

    /// As [`search`](Self::search), but what a running method holds comes last too. A thread that is just adding to a
    /// static map is nearer to it than its class is, and is not what keeps it.
    pub fn search_for_keepers(graph: &Graph, wanted: &[u32], budget: &Budget) -> Result<Self> {
        use RootKind::{Code, JniLocal, Monitor, Stack};
        let turn_of = |root: &GcRoot| match root.kind {
            _ if root.conservative => LAST_TURN,
            Stack | Monitor | Code | JniLocal => 1,
            _ => 0,
        };
        Self::search_in_turns(graph, wanted, Strength::Soft, budget, turn_of)
    }

    fn search_in_turns(
        graph: &Graph,
        wanted: &[u32],
        weakest: Strength,
        budget: &Budget,
        turn_of: impl Fn(&GcRoot) -> u8,
    ) -> Result<Self> {
        let (mut previous, mut missing) = (vec![NONE; graph.len() as usize], wanted.to_vec());
        let reach = |previous: &mut Vec<u32>, id: u32, from: u32| {
            previous.get_mut(id as usize).filter(|it| **it == NONE).map(|it| *it = from).is_some()
        };
        let mut steps = 0u32;
        for turn in 0..=LAST_TURN {
            let roots = graph.roots.iter().filter(|(_, root)| turn_of(root) == turn).map(|(id, _)| *id);
            let mut queue: VecDeque<_> = roots.filter(|id| reach(&mut previous, *id, *id)).collect();
            while let Some(id) = queue.pop_front() {
                while missing.pop_if(|id| previous.get(*id as usize) != Some(&NONE)).is_some() {}
                if missing.is_empty() && !wanted.is_empty() {
                    return Ok(Self(previous));
                }
                let followed = graph.edges_from(id, 0).filter(|(_, _, strength)| *strength <= weakest);
                queue.extend(followed.map(|(_, target, _)| target).filter(|target| reach(&mut previous, *target, id)));
                steps += 1;
                if steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
                    budget.check()?;
                }
            }
        }
        Ok(Self(previous))
    }

    /// `None` for an object that was not reached.
    #[inline]
    pub fn before(&self, id: u32) -> Option<u32> {
        self.0.get(id as usize).copied().filter(|from| *from != NONE)
    }

    /// From a root down to the object. Empty if there is no way.
    pub fn to(&self, id: u32) -> Vec<u32> {
        let last = self.before(id).map(|_| id);
        let mut ids: Vec<_> = std::iter::successors(last, |id| self.before(*id).filter(|from| from != id)).collect();
        ids.reverse();
        ids
    }
}

pub fn root_of(graph: &Graph, way: &[u32]) -> Option<GcRoot> {
    graph.roots.iter().find(|(id, _)| way.first() == Some(id)).map(|(_, root)| root.clone())
}

/// The slot by which a way goes on from a place: the firmest, if there are several.
pub fn slot_at(graph: &Graph, way: &[u32], place: usize) -> Option<u32> {
    let (id, next) = (*way.get(place)?, way.get(place + 1)?);
    let onward = graph.edges_from(id, 0).filter(|(_, target, _)| target == next);
    onward.min_by_key(|(_, _, strength)| *strength).map(|(slot, ..)| slot)
}

/// The collections that a way passes through.
pub fn passages(graph: &Graph, containers: &Containers, way: &[u32]) -> Vec<Passage> {
    let (mut found, mut from) = (Vec::new(), 0);
    let edge = |place: usize| Some((*way.get(place)?, slot_at(graph, way, place)?, *way.get(place + 1)?));
    while let Some(id) = way.get(from) {
        let mut last = from;
        if containers.is_collection(graph, *id) {
            while edge(last).is_some_and(|(holder, slot, target)| containers.stays_inside(graph, holder, slot, target))
            {
                last += 1;
            }
        }
        let exit = (last > from).then(|| edge(last)).flatten();
        found.extend(exit.and_then(|(holder, slot, _)| {
            let (element, is_key) =
                (containers.element_at(graph, holder, slot)?, containers.is_key(graph, holder, slot));
            Some(Passage { from, to: last + 1, element, is_key })
        }));
        from = last + 1;
    }
    found
}

/// The texts of objects that serve as keys.
pub struct Keys(FxHashMap<u32, String>);

impl Keys {
    /// They can be read only while the objects are where the graph has them.
    pub fn read(reader: &dyn ObjectReader, graph: &Graph, ids: impl IntoIterator<Item = u32>) -> Result<Self> {
        let (mut ids, mut texts) = (ids.into_iter().peekable(), FxHashMap::default());
        let is_in_place = || reader.moment().is_ok_and(|now| now == graph.moment);
        reader.refresh();
        if ids.peek().is_some() && is_in_place() {
            for id in ids {
                reader.budget().check()?;
                let key = Object(graph.address(id));
                let text = key
                    .preview(reader)
                    .ok()
                    .flatten()
                    .or_else(|| key.first_fields(reader).ok().flatten().map(|it| format!("{{{it}}}")));
                texts.extend(text.map(|text| (id, shortened(text))));
            }
            if !is_in_place() {
                texts.clear();
            }
        }
        Ok(Self(texts))
    }

    pub fn of_passages(reader: &dyn ObjectReader, graph: &Graph, passages: &[Passage]) -> Result<Self> {
        Self::read(reader, graph, passages.iter().filter_map(|passage| passage.element.key).take(MOST_KEYS))
    }

    pub fn text(&self, graph: &Graph, id: u32) -> String {
        self.0.get(&id).cloned().unwrap_or_else(|| format!("{}@{}", graph.class_name(id), graph.address(id)))
    }

    /// `["name"]` for an entry, `[3]` for an element of an array, and `[*]` for one of a linked list.
    pub fn label(&self, graph: &Graph, element: &Element) -> String {
        match (element.key, element.slot.and_then(|slot| graph.holder(element.holder, Some(slot)).field)) {
            (Some(key), _) => format!("[{}]", self.text(graph, key)),
            (None, Some(index)) => index,
            (None, None) => "[*]".to_owned(),
        }
    }

    pub fn label_of(&self, graph: &Graph, passage: &Passage) -> String {
        if passage.is_key { "<key>".to_owned() } else { self.label(graph, &passage.element) }
    }
}

fn shortened(text: String) -> String {
    if text.chars().nth(LONGEST_KEY).is_none() { text } else { text.chars().take(LONGEST_KEY).chain(['…']).collect() }
}

/// The steps of a way without the insides of collections. Of a long one, the middle is left out.
pub fn steps(reader: &dyn ObjectReader, graph: &Graph, containers: &Containers, way: &[u32]) -> Result<Vec<Holder>> {
    const MOST_AT_EACH_END: usize = 50;
    let passages = passages(graph, containers, way);
    let (keys, mut passages) = (Keys::of_passages(reader, graph, &passages)?, passages.iter().peekable());
    let (mut places, mut place) = (Vec::new(), 0);
    while let Some(id) = way.get(place) {
        let passage = passages.next_if(|passage| passage.from == place);
        places.push((*id, place, passage));
        place = passage.map_or(place + 1, |passage| passage.to);
    }
    let is_cut = places.len() > 2 * MOST_AT_EACH_END;
    if is_cut {
        places.drain(MOST_AT_EACH_END..places.len() - MOST_AT_EACH_END);
    }
    let step = |(index, (id, place, passage)): (usize, (u32, usize, Option<&Passage>))| {
        let holder = graph.holder(id, slot_at(graph, way, place));
        let field = match passage {
            _ if is_cut && index + 1 == MOST_AT_EACH_END => Some("<and so on>".to_owned()),
            Some(passage) => Some(keys.label_of(graph, passage)),
            None => holder.field,
        };
        Holder { field, ..holder }
    };
    Ok(places.into_iter().enumerate().map(step).collect())
}
