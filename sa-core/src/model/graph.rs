//! The object graph of one instant: dense ids, and edges in one flat array. It needs no target once it is built.

use rustc_hash::{FxHashMap, FxHashSet};

use super::adjacency::{Adjacency, FIRST_RUN, LARGE, SIZE_BITS};
use super::handle::Moment;
use super::object_set::ObjectSet;
use super::{Census, Class, ClassTotals, Strength};
use crate::base::allowance::require_rows;
use crate::base::bits::Bits;
use crate::report::{GcRoot, Holder, ObjectSummary, RootKind};
use crate::{Addr, Budget, Result};

/// Stands for no object.
pub const NONE: u32 = u32::MAX;
/// Long loops look for cancellation this often.
pub const STEPS_BETWEEN_CHECKS: u32 = 1 << 16;

/// What the slots after an object's named ones are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FurtherSlots {
    /// Only a class loader has any: the classes that it has defined.
    DefinedClasses,
    /// Of a `java.lang.Class`: the static fields, and then constants.
    Statics,
    /// The frames of a virtual thread.
    Stack,
    /// More than one for each element, where those are value objects in place.
    Elements { per_element: u16 },
    /// The source does not say which reference is which.
    Unnamed,
}

pub struct ClassNode {
    pub class: Class,
    pub name: String,
    /// Null for the boot loader.
    pub loader: Addr,
    /// The name of each strong slot. A referent's slot follows them.
    pub fields: Vec<Option<String>>,
    pub referent: Option<Strength>,
    pub further: FurtherSlots,
    /// The mirror that each instance keeps alive, or `NONE`.
    pub mirror: u32,
}

/// Tells the references of one field from all others, whichever instance has them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The class's id; for a static field, `NONE` minus the mirror's id.
    holder: u32,
    index: u32,
}

pub struct Mirror {
    pub class: Class,
    pub name: String,
    pub loader: Addr,
    pub statics: Vec<String>,
}

pub struct Graph {
    pub objects: ObjectSet,
    pub classes: Vec<ClassNode>,
    pub mirrors: FxHashMap<u32, Mirror>,
    /// The surest first, and of those the most telling.
    pub roots: Vec<(u32, GcRoot)>,
    /// The loaders whose code is on a stack, each with the name of one such thread.
    pub running_loaders: FxHashMap<Addr, String>,
    pub moment: Moment,
    /// What every answer from this graph has to admit.
    pub warnings: Vec<String>,
    shapes: Vec<u32>,
    large_sizes: FxHashMap<u32, u64>,
    /// One more than there are objects. An object has an edge for each slot up to the last that is not null. In an
    /// array, a run of nulls counts as one slot.
    first_edges: Vec<u32>,
    edges: Vec<u32>,
}

impl Graph {
    pub fn new(
        objects: ObjectSet,
        adjacency: Adjacency,
        classes: Vec<ClassNode>,
        mirrors: FxHashMap<u32, Mirror>,
        roots: Vec<(u32, GcRoot)>,
    ) -> Self {
        let Adjacency { shapes, ends: first_edges, edges, large_sizes, .. } = adjacency;
        let (moment, warnings, large_sizes) = (Moment::default(), Vec::new(), large_sizes.into_iter().collect());
        let mut graph = Self {
            objects,
            classes,
            mirrors,
            roots,
            running_loaders: FxHashMap::default(),
            moment,
            warnings,
            shapes,
            large_sizes,
            first_edges,
            edges,
        };
        graph.roots.sort_by_cached_key(|(_, root)| (root.conservative, vagueness(root.kind)));
        graph
    }

    pub fn len(&self) -> u32 {
        self.objects.len()
    }

    #[inline]
    pub fn class_id(&self, id: u32) -> u32 {
        self.shapes.get(id as usize).map_or(NONE, |shape| shape >> SIZE_BITS)
    }

    #[inline]
    pub fn class(&self, id: u32) -> Option<&ClassNode> {
        self.classes.get(self.class_id(id) as usize)
    }

    pub fn class_name(&self, id: u32) -> &str {
        self.class(id).map_or("<unreadable>", |class| &class.name)
    }

    #[inline]
    pub fn size(&self, id: u32) -> u64 {
        match self.shapes.get(id as usize).map_or(0, |shape| shape & LARGE) {
            LARGE => self.large_sizes.get(&id).copied().unwrap_or(0),
            words => u64::from(words) * 8,
        }
    }

    pub fn address(&self, id: u32) -> Addr {
        self.objects.address_of(id).unwrap_or_default()
    }

    pub fn handle(&self, id: u32) -> Option<String> {
        self.moment.handle(self.class_name(id), self.address(id))
    }

    #[inline]
    fn stored_edges(&self, id: u32) -> &[u32] {
        let bounds = self.first_edges.get(id as usize..).and_then(<[u32]>::first_chunk);
        bounds.and_then(|[start, end]| self.edges.get(*start as usize..*end as usize)).unwrap_or_default()
    }

    #[inline]
    pub fn is_edge_to_class(&self, id: u32, slot: u32) -> bool {
        slot as usize == self.stored_edges(id).len()
    }

    /// The name of an instance's field.
    pub fn field_name(&self, id: u32, slot: u32) -> Option<&str> {
        self.class(id)?.fields.get(slot as usize).filter(|_| !self.is_edge_to_class(id, slot))?.as_deref()
    }

    /// All the elements of an array, and all the classes of a loader, are one.
    #[inline]
    pub fn slot(&self, id: u32, slot: u32) -> Slot {
        let (holder, named) = (self.class_id(id), self.class(id).map_or(0, |class| class.fields.len() as u32));
        match self.class(id).map(|class| class.further) {
            _ if self.is_edge_to_class(id, slot) => Slot { holder, index: NONE },
            Some(FurtherSlots::Statics) => Slot { holder: NONE - id, index: slot },
            _ => Slot { holder, index: slot.min(named) },
        }
    }

    /// The slot, target and strength of each edge of an object, from the slot `first` on.
    #[inline]
    pub fn edges_from(&self, id: u32, first: u32) -> impl Iterator<Item = (u32, u32, Strength)> {
        let (slots, class) = (self.stored_edges(id), self.class(id));
        let referent = class.and_then(|class| Some((class.fields.len() as u32, class.referent?)));
        let mirror = class.map_or(NONE, |class| class.mirror);
        let mut next = first;
        std::iter::from_fn(move || {
            while let Some(target) = slots.get(next as usize) {
                next += 1;
                if *target < FIRST_RUN {
                    let strength = referent.filter(|(slot, _)| *slot == next - 1).map_or(Strength::Strong, |it| it.1);
                    return Some((next - 1, *target, strength));
                }
            }
            // The edge to its class comes last.
            next += 1;
            (mirror != NONE && next as usize == slots.len() + 1).then_some((next - 1, mirror, Strength::Strong))
        })
    }

    /// The objects that the roots lead to through references as weak as `weakest`.
    pub fn reachable(&self, weakest: Strength, budget: &Budget) -> Result<Bits> {
        self.reachable_by(|_, strength| strength <= weakest, budget)
    }

    /// The same through the references that `follows` takes, given their holder.
    pub fn reachable_by(&self, follows: impl Fn(u32, Strength) -> bool, budget: &Budget) -> Result<Bits> {
        self.reachable_from(self.roots.iter().map(|(id, _)| *id), follows, budget)
    }

    pub fn reachable_from(
        &self,
        roots: impl Iterator<Item = u32>,
        follows: impl Fn(u32, Strength) -> bool,
        budget: &Budget,
    ) -> Result<Bits> {
        let mut reached = Bits::new(self.len());
        self.reach(roots, &follows, &mut reached, budget).map(|()| reached)
    }

    fn reach(
        &self,
        roots: impl Iterator<Item = u32>,
        follows: &impl Fn(u32, Strength) -> bool,
        reached: &mut Bits,
        budget: &Budget,
    ) -> Result<()> {
        let mut pending: Vec<u32> = roots.filter(|id| reached.insert(*id)).collect();
        let mut steps = 0u32;
        while let Some(id) = pending.pop() {
            let followed = self.edges_from(id, 0).filter(|(_, _, strength)| follows(id, *strength));
            pending.extend(followed.map(|(_, target, _)| target).filter(|target| reached.insert(*target)));
            steps += 1;
            if steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
                budget.check()?;
            }
        }
        Ok(())
    }

    /// For a file that lacks roots: adds the fewest with which every object is reached.
    pub fn assume_roots(&mut self, budget: &Budget) -> Result<()> {
        // An object can be reached from a later candidate, and never from an earlier one. So a second round, backwards,
        // leaves only those that no other leads to.
        let round = |candidates: &mut dyn Iterator<Item = u32>| {
            let (mut reached, mut chosen) = (self.reachable(Strength::Weak, budget)?, Vec::new());
            for id in candidates {
                if !reached.contains(id) {
                    self.reach([id].into_iter(), &|_, _| true, &mut reached, budget)?;
                    chosen.push(id);
                }
            }
            budget.check().map(|()| chosen)
        };
        let assumed = round(&mut round(&mut (0..self.len()))?.into_iter().rev())?;
        require_rows(assumed.len(), "assumed roots", size_of::<(u32, GcRoot)>() as u64)?;
        let root = GcRoot { kind: RootKind::Unknown, thread: None, method: None, conservative: true };
        self.roots.reserve_exact(assumed.len());
        self.roots.extend(assumed.into_iter().rev().map(|id| (id, root.clone())));
        Ok(())
    }

    /// Its objects by class: those that are `alive`, or all.
    pub fn census(&self, alive: Option<&Bits>) -> Census {
        let empty = |class: &ClassNode| ClassTotals { name: class.name.clone(), instances: 0, bytes: 0 };
        let mut classes: Vec<_> = self.classes.iter().map(empty).collect();
        for id in (0..self.len()).filter(|id| alive.is_none_or(|alive| alive.contains(*id))) {
            if let Some(class) = classes.get_mut(self.class_id(id) as usize) {
                (class.instances, class.bytes) = (class.instances + 1, class.bytes.saturating_add(self.size(id)));
            }
        }
        classes.retain(|class| class.instances > 0);
        Census::of_file(classes, alive.is_some())
    }

    pub fn summary(&self, id: u32) -> ObjectSummary {
        let value = self.mirrors.get(&id).map(|mirror| format!("class {}", mirror.name));
        ObjectSummary {
            address: self.address(id),
            class: self.class_name(id).to_owned(),
            size: self.size(id),
            value,
            handle: self.handle(id),
        }
    }

    /// An object, with the name of one of its slots.
    pub fn holder(&self, id: u32, slot: Option<u32>) -> Holder {
        let (mirror, class) = (self.mirrors.get(&id), self.class(id));
        let is_referent = |class: &ClassNode| class.referent.is_some() && slot == Some(class.fields.len() as u32);
        Holder {
            address: self.address(id),
            class: mirror.filter(|_| slot.is_some()).map_or(self.class_name(id), |mirror| &mirror.name).to_owned(),
            field: slot.zip(class).map(|(slot, class)| self.slot_name(id, class, slot as usize)),
            is_static: mirror.is_some() && slot.is_some(),
            weak: class.is_some_and(is_referent),
            element: None,
            is_inside: false,
            handle: self.handle(id),
        }
    }

    /// For each of `targets` that static fields refer to, the first by name, as `Class.FIELD`.
    pub fn static_fields_of(&self, targets: &FxHashSet<u32>) -> FxHashMap<u32, String> {
        let mut found = Vec::new();
        for (id, mirror) in &self.mirrors {
            for (slot, target, _) in self.edges_from(*id, 0).filter(|(_, target, _)| targets.contains(target)) {
                let field = self.holder(*id, Some(slot)).field.filter(|field| !field.starts_with('<'));
                found.extend(field.map(|field| (target, format!("{}.{field}", mirror.name))));
            }
        }
        found.sort_unstable_by(|a, b| b.cmp(a));
        found.into_iter().collect()
    }

    fn slot_name(&self, id: u32, class: &ClassNode, slot: usize) -> String {
        let known = |name: &Option<String>| name.clone().unwrap_or_else(|| "<unknown>".to_owned());
        let beyond = slot.wrapping_sub(class.fields.len());
        match (class.fields.get(slot), class.further) {
            _ if self.is_edge_to_class(id, slot as u32) => "<class>".to_owned(),
            (Some(name), FurtherSlots::Statics) => format!("<{}>", known(name)),
            (Some(name), _) => known(name),
            (None, _) if class.referent.is_some() => "referent".to_owned(),
            (None, FurtherSlots::Elements { per_element }) => {
                let before = self.stored_edges(id).iter().take(slot);
                let slots: u64 =
                    before.map(|edge| if *edge < FIRST_RUN { 1 } else { u64::from(NONE - edge) + 1 }).sum();
                format!("[{}]", slots / u64::from(per_element.max(1)))
            }
            (None, FurtherSlots::Unnamed) => "<reference>".to_owned(),
            (None, FurtherSlots::Stack) => "<stack>".to_owned(),
            (None, FurtherSlots::DefinedClasses) => "<defined>".to_owned(),
            (None, FurtherSlots::Statics) => self
                .mirrors
                .get(&id)
                .and_then(|mirror| mirror.statics.get(beyond))
                .map_or("<constants>", String::as_str)
                .to_owned(),
        }
    }
}

/// The VM has a handle of its own to each thread's object, and any stack may refer to it.
fn vagueness(kind: RootKind) -> u8 {
    match kind {
        RootKind::Class | RootKind::Loader | RootKind::Thread => 0,
        RootKind::Vm | RootKind::Unknown => 2,
        _ => 1,
    }
}
