//! The JDK's collections as the graph shows them: which objects are only their insides, and which are their contents.

use crate::base::bits::Bits;
use crate::model::ObjectReader;
use crate::model::graph::{ClassNode, FurtherSlots, Graph};

const COLLECTIONS: [&str; 23] = [
    "java.lang.ThreadLocal$ThreadLocalMap",
    "java.util.ArrayDeque",
    "java.util.ArrayList",
    "java.util.Arrays$ArrayList",
    "java.util.HashMap",
    "java.util.Hashtable",
    "java.util.IdentityHashMap",
    "java.util.ImmutableCollections$ListN",
    "java.util.LinkedList",
    "java.util.PriorityQueue",
    "java.util.TreeMap",
    "java.util.Vector",
    "java.util.WeakHashMap",
    "java.util.concurrent.ArrayBlockingQueue",
    "java.util.concurrent.ConcurrentHashMap",
    "java.util.concurrent.ConcurrentLinkedDeque",
    "java.util.concurrent.ConcurrentLinkedQueue",
    "java.util.concurrent.ConcurrentSkipListMap",
    "java.util.concurrent.CopyOnWriteArrayList",
    "java.util.concurrent.LinkedBlockingDeque",
    "java.util.concurrent.LinkedBlockingQueue",
    "java.util.concurrent.PriorityBlockingQueue",
    "java.util.concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue",
];
/// These keep their contents in another collection, in one of the fields that follow.
const WRAPPERS: [&str; 11] = [
    "java.util.Collections$SetFromMap",
    "java.util.Collections$SynchronizedCollection",
    "java.util.Collections$SynchronizedMap",
    "java.util.Collections$UnmodifiableCollection",
    "java.util.Collections$UnmodifiableMap",
    "java.util.HashSet",
    "java.util.Properties",
    "java.util.TreeSet",
    "java.util.concurrent.ConcurrentHashMap$KeySetView",
    "java.util.concurrent.ConcurrentSkipListSet",
    "java.util.concurrent.CopyOnWriteArraySet",
];
const WRAPPED: [&str; 5] = ["map", "m", "c", "list", "al"];
const BACKING_ARRAYS: [&str; 7] = ["elementData", "elements", "queue", "array", "a", "table", "items"];
/// The ends of the names of the classes that are nested in a collection's, and make up its insides.
const PARTS: [&str; 9] =
    ["$Node", "$Entry", "$TreeNode", "$TreeBin", "$ForwardingNode", "$Segment", "$HashEntry", "$Index", "$HeadIndex"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Plain,
    Collection,
    Wrapper,
    /// A node, with the slots of its contents if it has any; or an array of nodes.
    Part {
        key: Option<u32>,
        value: Option<u32>,
    },
    /// Any other array of references.
    Array,
}

pub struct Containers(Vec<Role>);

/// An element of a collection, or an entry of a map.
#[derive(Clone, Copy)]
pub struct Element {
    /// The node or the array that refers to it, and where in an array.
    pub holder: u32,
    pub slot: Option<u32>,
    pub key: Option<u32>,
    pub value: Option<u32>,
}

fn role(reader: &dyn ObjectReader, class: &ClassNode) -> Role {
    let element = class.name.strip_prefix("[L").and_then(|name| name.strip_suffix(';')).unwrap_or(&class.name);
    let outer = PARTS.iter().find_map(|ending| element.strip_suffix(ending));
    if outer.is_some_and(|outer| COLLECTIONS.contains(&outer) || outer == "java.util.LinkedHashMap") {
        let slot =
            |names: &[&str]| class.fields.iter().rposition(|it| it.as_deref().is_some_and(|it| names.contains(&it)));
        let key = slot(&["key"]).or(class.referent.map(|_| class.fields.len()));
        return Role::Part { key: key.map(|it| it as u32), value: slot(&["value", "val", "item"]).map(|it| it as u32) };
    }
    if matches!(class.further, FurtherSlots::Elements { .. }) {
        return if class.name.len() > 2 { Role::Array } else { Role::Plain };
    }
    let known = |name: &str| {
        WRAPPERS.contains(&name).then_some(Role::Wrapper).or(COLLECTIONS.contains(&name).then_some(Role::Collection))
    };
    // A class that has been unloaded since has no superclasses to read.
    let mut lineage = reader.lineage(class.class).unwrap_or_default().into_iter();
    lineage.find_map(|it| known(&it.name(reader).ok()?)).unwrap_or(Role::Plain)
}

impl Containers {
    /// Without the names of fields, no collection can be told from its contents.
    pub fn new(reader: &dyn ObjectReader, graph: &Graph) -> Self {
        let classes = graph.classes.iter().filter(|_| reader.require_values().is_ok());
        Self(classes.map(|class| role(reader, class)).collect())
    }

    #[inline]
    fn role(&self, graph: &Graph, id: u32) -> Role {
        self.0.get(graph.class_id(id) as usize).copied().unwrap_or(Role::Plain)
    }

    #[inline]
    pub fn is_collection(&self, graph: &Graph, id: u32) -> bool {
        matches!(self.role(graph, id), Role::Collection | Role::Wrapper)
    }

    /// Whether it keeps its contents itself, and not in another.
    pub fn is_bare_collection(&self, graph: &Graph, id: u32) -> bool {
        self.role(graph, id) == Role::Collection
    }

    /// Whether a reference from a collection, or from its insides, stays inside.
    #[inline]
    pub fn stays_inside(&self, graph: &Graph, holder: u32, slot: u32, target: u32) -> bool {
        let is_named = |names: &[&str]| graph.field_name(holder, slot).is_some_and(|name| names.contains(&name));
        match (self.role(graph, holder), self.role(graph, target)) {
            (Role::Part { key, value }, Role::Part { .. }) => ![key, value].contains(&Some(slot)),
            (Role::Collection | Role::Wrapper, Role::Part { .. }) => true,
            (Role::Collection, Role::Array) => is_named(&BACKING_ARRAYS),
            (Role::Wrapper, Role::Collection | Role::Wrapper) => is_named(&WRAPPED),
            _ => false,
        }
    }

    /// Whether a slot of one of a collection's insides holds a key.
    pub fn is_key(&self, graph: &Graph, holder: u32, slot: u32) -> bool {
        matches!(self.role(graph, holder), Role::Part { key, .. } if key == Some(slot))
    }

    /// What a reference out of one of a collection's insides is part of.
    pub fn element_at(&self, graph: &Graph, holder: u32, slot: u32) -> Option<Element> {
        let target =
            |slot: Option<u32>| graph.edges_from(holder, slot?).next().filter(|it| Some(it.0) == slot).map(|it| it.1);
        match self.role(graph, holder) {
            Role::Part { key, value } if [key, value].contains(&Some(slot)) => {
                Some(Element { holder, slot: None, key: target(key), value: target(value) })
            }
            Role::Array => Some(Element { holder, slot: Some(slot), key: None, value: target(Some(slot)) }),
            _ => None,
        }
    }

    /// Visits each of a collection's insides that is not yet `seen`, itself first, and each of its elements.
    pub fn walk(
        &self,
        graph: &Graph,
        collection: u32,
        seen: &mut Bits,
        mut inside: impl FnMut(u32),
        mut each: impl FnMut(Element),
    ) {
        let mut pending = vec![collection];
        while let Some(holder) = pending.pop() {
            inside(holder);
            let (role, mut element) =
                (self.role(graph, holder), Element { holder, slot: None, key: None, value: None });
            for (slot, target, _) in graph.edges_from(holder, 0) {
                match role {
                    _ if self.stays_inside(graph, holder, slot, target) => {
                        pending.extend(seen.insert(target).then_some(target))
                    }
                    Role::Part { key, .. } if key == Some(slot) => element.key = Some(target),
                    Role::Part { value, .. } if value == Some(slot) => element.value = Some(target),
                    Role::Array if !graph.is_edge_to_class(holder, slot) => {
                        each(Element { slot: Some(slot), value: Some(target), ..element });
                    }
                    _ => {}
                }
            }
            if element.key.is_some() || element.value.is_some() {
                each(element);
            }
        }
    }
}
