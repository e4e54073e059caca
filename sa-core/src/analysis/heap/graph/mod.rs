//! The object graph of one instant: dense ids, and edges in one flat array. It needs no target once it is built.

mod build;

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::expression;
use super::handle::{Handle, Moment};
use super::retained::Tree;
use crate::budget::lock;
use crate::hotspot::Probe;
use crate::hotspot::gc::classes::{Kind, Strength};
use crate::hotspot::gc::object_set::ObjectSet;
use crate::report::{GcRoot, Holder, ObjectSummary, RootKind};
use crate::{Addr, Budget, Error, Result};

/// Stands for no object.
pub const NONE: u32 = u32::MAX;
/// An object's shape is its class's id above its size in words. The largest size stands for any larger one.
const SIZE_BITS: u32 = 12;
const LARGE: u32 = (1 << SIZE_BITS) - 1;
/// Long loops look for cancellation this often.
pub const STEPS_BETWEEN_CHECKS: u32 = 1 << 16;

pub struct ClassNode {
    pub name: String,
    /// Null for the boot loader.
    pub loader: Addr,
    pub kind: Kind,
    /// The name of each strong slot. A referent's slot follows them.
    fields: Vec<Option<String>>,
    referent: Option<Strength>,
    /// The mirror that each instance keeps alive, or `NONE`.
    mirror: u32,
}

pub struct Mirror {
    pub name: String,
    pub loader: Addr,
    statics: Vec<String>,
}

pub struct Graph {
    pub objects: ObjectSet,
    pub classes: Vec<ClassNode>,
    pub mirrors: FxHashMap<u32, Mirror>,
    /// The surest first, and of those the most telling.
    pub roots: Vec<(u32, GcRoot)>,
    shapes: Vec<u32>,
    large_sizes: FxHashMap<u32, u64>,
    /// One more than there are objects. An object has an edge for each slot up to the last that is not null.
    first_edges: Vec<u32>,
    edges: Vec<u32>,
    pub tree: OnceLock<Arc<Tree>>,
    moment: Moment,
    warnings: Vec<String>,
}

/// The last graph of a target, which links into it lead back to.
#[derive(Default)]
struct Latest(Mutex<Option<Arc<Graph>>>);

impl Graph {
    /// The graph, and in it the object that `subject` names. With `reuse`, and of a file, the last one will do.
    pub fn of(probe: &Probe<'_>, subject: Option<&str>, reuse: bool) -> Result<(Arc<Self>, Option<u32>)> {
        probe.require_heap()?;
        let latest = probe.vm.constant(|| Ok(Latest::default()))?;
        let locate = || subject.map(|text| expression::object(probe, text).map(|object| object.0)).transpose();
        let kept = lock(&latest.0).clone();
        let named = subject.and_then(Handle::parse);
        let typed = subject.and_then(expression::leading_handle).map(|(handle, _)| handle);
        let (graph, address) = match kept {
            Some(graph) if reuse && (subject.is_none() || named.is_some()) => {
                (graph, named.map(|handle| handle.address))
            }
            Some(graph) if probe.target().live().is_none() => (graph, locate()?),
            kept => {
                // A misspelled name is not worth a pause.
                probe.tentatively(|| probe.between_collections(locate).map(|_| None::<()>))?;
                drop(kept);
                *lock(&latest.0) = None;
                let (mut graph, (address, moment)) = build::build(probe, || Ok((locate()?, Moment::now(probe)?)))?;
                typed.inspect(|handle| handle.advise_if_bare(probe, &moment));
                graph.moment = moment;
                graph.roots.sort_by_key(|(_, root)| (root.conservative, vagueness(root.kind)));
                (lock(&latest.0).insert(Arc::new(graph)).clone(), address)
            }
        };
        probe.account.repeat(&graph.warnings);
        let find = |address| {
            let has_class = |id: &u32| {
                named
                    .and_then(|handle| handle.class)
                    .is_none_or(|class| expression::names(class, graph.class_name(*id)))
            };
            graph.objects.id_of(address).filter(has_class).ok_or_else(|| expression::no_object(address))
        };
        let id = address.map(find).transpose()?;
        typed.inspect(|handle| handle.warn_if_stale(probe, &graph.moment));
        Ok((graph, id))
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

    /// The slot, target and strength of each edge of an object, from the slot `first` on.
    #[inline]
    pub fn edges_from(&self, id: u32, first: u32) -> impl Iterator<Item = (u32, u32, Strength)> {
        let bounds = self.first_edges.get(id as usize..).and_then(<[u32]>::first_chunk);
        let slots = bounds.and_then(|[start, end]| self.edges.get(*start as usize..*end as usize)).unwrap_or_default();
        let class = self.class(id);
        let referent = class.and_then(|class| Some((class.fields.len() as u32, class.referent?)));
        let mirror = class.map_or(NONE, |class| class.mirror);
        let mut next = first;
        std::iter::from_fn(move || {
            while let Some(target) = slots.get(next as usize) {
                next += 1;
                if *target != NONE {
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

    fn reachable_from(
        &self,
        roots: impl Iterator<Item = u32>,
        follows: impl Fn(u32, Strength) -> bool,
        budget: &Budget,
    ) -> Result<Bits> {
        let mut reached = Bits::new(self.len());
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
        Ok(reached)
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
        let stored =
            self.first_edges.get(id as usize..).and_then(<[u32]>::first_chunk).map_or(0, |[start, end]| end - start);
        let beyond = slot.wrapping_sub(class.fields.len());
        match (class.fields.get(slot), class.kind) {
            _ if slot == stored as usize => "<class>".to_owned(),
            (Some(name), Kind::Mirror) => format!("<{}>", known(name)),
            (Some(name), _) => known(name),
            (None, _) if class.referent.is_some() => "referent".to_owned(),
            (None, Kind::Array { references_within, .. }) => {
                format!("[{}]", slot / usize::from(references_within.max(1)))
            }
            (None, Kind::StackChunk) => "<stack>".to_owned(),
            (None, Kind::Instance) => "<defined>".to_owned(),
            (None, Kind::Mirror) => self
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
        RootKind::Vm => 2,
        _ => 1,
    }
}

pub fn no_subject() -> Error {
    Error::NoMatch("name an object".to_owned())
}

/// A set of ids.
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn new(len: u32) -> Self {
        Self(vec![0; len as usize / 64 + 1])
    }

    #[inline]
    pub fn contains(&self, id: u32) -> bool {
        self.0.get(id as usize / 64).is_some_and(|word| word >> (id % 64) & 1 != 0)
    }

    /// True if it is new.
    #[inline]
    pub fn insert(&mut self, id: u32) -> bool {
        let Some(word) = self.0.get_mut(id as usize / 64) else { return false };
        std::mem::replace(word, *word | 1 << (id % 64)) >> (id % 64) & 1 == 0
    }
}
