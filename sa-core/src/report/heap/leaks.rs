//! What holds the heap, what in it is of no use, and the answers to queries.

use std::collections::BTreeMap;

use super::{FieldValue, GcRoot, Holder, ObjectSummary, RetainedObject};
use crate::Addr;

report! {
    /// The few things that hold the heap.
    pub struct Suspects {
        /// The objects that the roots lead to.
        pub reachable_objects: u64,
        /// Their size.
        pub reachable_bytes: u64,
        /// Of a file that records no sizes: the layout of objects that they were worked out from.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub inferred_layout: Option<String>,
        /// The largest first. No byte counts for two.
        pub suspects: Vec<Suspect>,
    }

    /// An object in which memory piles up, or many small ones of one class.
    pub struct Suspect {
        /// The object's class; for one of the JDK's, the class outside the JDK that holds it, if any does.
        pub class: String,
        /// What it retains, without the suspects below it.
        pub retained: u64,
        /// Of the reachable heap, from 0 to 1.
        pub share: f64,
        /// How many objects it is.
        pub holders: u64,
        /// The object; of many, the largest.
        pub object: RetainedObject,
        /// The last field on the path that is not the JDK's, as `Class.field`.
        pub field: Option<String>,
        /// The class of the collection in which objects pile up, if it is one of the JDK's.
        pub collection: Option<String>,
        /// What piles up.
        pub accumulates: Accumulation,
        /// The keys of a map's largest entries.
        pub sample_keys: Vec<String>,
        /// Where the path starts. A stack's root has the thread and the frame.
        pub root: Option<GcRoot>,
        /// From the root down to the object, without the insides of collections.
        pub path: Vec<Holder>,
    }

    /// The objects that take most of a suspect's memory.
    pub struct Accumulation {
        /// Their class.
        pub class: String,
        /// How many they are.
        pub instances: u64,
    }

    /// What holds the instances of a class.
    pub struct Holders {
        /// How many of them the roots lead to.
        pub instances: u64,
        /// How many others there are.
        pub unreachable: u64,
        /// The most used first.
        pub holders: Vec<MergedPath>,
    }

    /// The shortest ways to some instances, which go through the same fields.
    pub struct MergedPath {
        /// How many instances they lead to.
        pub instances: u64,
        /// Their own size.
        pub bytes: u64,
        /// The root of one of them.
        pub root: Option<GcRoot>,
        /// From the root down, with the addresses of one. `[*]` is any element, and a linked structure is passed once.
        pub path: Vec<Holder>,
    }

    /// Class loaders that a newer one has replaced, and that are still held.
    #[derive(Default)]
    pub struct StaleLoaders {
        /// Those whose code no thread runs, the largest first.
        pub stale: Vec<StaleLoader>,
        /// Those whose code a thread still runs.
        pub running: Vec<StaleLoader>,
        /// How many others nothing holds strongly, so that a collection can take them.
        pub collectable: u64,
    }

    /// A class loader that should be gone.
    pub struct StaleLoader {
        /// The class of its object.
        pub class: String,
        /// As in the list of loaders.
        pub id: Addr,
        /// Its object.
        pub address: Addr,
        /// Of a running JVM: its class and address in a form that later commands check.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
        /// How many classes it has defined.
        pub classes: u64,
        /// What it, its classes and their instances retain in the heap.
        pub retained: u64,
        /// The metaspace that it has filled.
        pub metaspace_used: Option<u64>,
        /// The field outside it that keeps it alive, as `Class.field`.
        pub pin: Option<String>,
        /// A thread that runs its code.
        pub thread: Option<String>,
        /// Where the path starts.
        pub root: Option<GcRoot>,
        /// From the root down to the loader, without the insides of collections.
        pub path: Vec<Holder>,
    }

    /// Reachable memory that holds nothing, or nothing new.
    pub struct Waste {
        /// The size of all reachable objects.
        pub reachable_bytes: u64,
        /// How much of that is waste.
        pub bytes: u64,
        /// Of a file that records no sizes: the layout of objects that they were worked out from.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub inferred_layout: Option<String>,
        /// The largest first.
        pub waste: Vec<Wasted>,
    }

    /// The waste of one kind that one field holds.
    pub struct Wasted {
        /// What kind it is.
        pub kind: WasteKind,
        /// As `Class.field`, with `[*]` for what lies in its collection or array.
        pub holder: String,
        /// What could be saved.
        pub bytes: u64,
        /// In how many objects.
        pub objects: u64,
        /// One of them.
        pub example: ObjectSummary,
    }

    /// The rows that a query has selected.
    #[derive(Default)]
    pub struct QueryResult {
        /// Their names.
        pub columns: Vec<String>,
        /// A value for each column. An object is its address.
        pub rows: Vec<Vec<FieldValue>>,
        /// For the addresses in the first 100,000 rows, the form that other commands check.
        #[serde(skip)]
        pub objects: BTreeMap<String, String>,
    }
}

worded! {
    /// A kind of waste.
    WasteKind {
        /// A collection with no elements, with its insides.
        EmptyCollection = "empty-collection",
        /// The unused slots of a collection that uses no more than a quarter of them.
        SparseCollection = "sparse-collection",
        /// An array of primitives that are all zero.
        ZeroArray = "zero-array",
        /// An array of primitives that equals another.
        EqualArray = "equal-array",
        /// A number, a character or a boolean in an object of its own.
        Box = "box",
        /// A string that equals another.
        EqualString = "equal-string",
    }
}
