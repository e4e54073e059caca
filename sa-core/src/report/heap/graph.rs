//! What keeps objects alive.

use super::{ObjectSummary, Rows};
use crate::Addr;

report! {
    /// Where a reference from outside the heap lies.
    #[derive(Copy, PartialEq, Eq)]
    #[serde(rename_all = "kebab-case")]
    pub enum RootKind {
        /// A class that is never unloaded.
        Class,
        /// One of the JDK's own class loaders, or what the VM keeps for it.
        Loader,
        /// A thread's own object, or the exception that it is throwing.
        Thread,
        /// A thread's stack or registers.
        Stack,
        /// A monitor that a thread waits for, or in.
        Monitor,
        /// A constant of compiled code that is running.
        Code,
        /// A local reference of native code.
        JniLocal,
        /// A global reference of native code.
        JniGlobal,
        /// The VM's own.
        Vm,
        /// The file does not say. Where it records no roots at all, nothing else refers to the object.
        Unknown,
    }

    /// A reference from outside the heap.
    #[derive(PartialEq, Eq)]
    pub struct GcRoot {
        /// Where it lies.
        pub kind: RootKind,
        /// The thread that has it.
        pub thread: Option<String>,
        /// The method whose frame has it.
        pub method: Option<String>,
        /// It was found by scanning memory that has no map of its references, so it may be stale.
        pub conservative: bool,
    }

    /// An object, and the reference in it that leads on.
    pub struct Holder {
        /// The object; for a static field, the `java.lang.Class`.
        pub address: Addr,
        /// Its class; for a static field, the class that declares it.
        pub class: String,
        /// A field's name, an index such as `[3]`, or in angle brackets a reference that the VM holds.
        pub field: Option<String>,
        /// Whether a class holds the reference, and not an instance.
        #[serde(rename = "static")]
        pub is_static: bool,
        /// Whether it is the referent of a `java.lang.ref.Reference`.
        pub weak: bool,
        /// On a path, of a collection: the entry that leads on, as `["name"]` or `[3]`, or `<key>` for one of its keys.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub element: Option<String>,
        /// On a path: whether it is only a part of the collection before it.
        #[serde(rename = "inside", skip_serializing_if = "std::ops::Not::not", default)]
        pub is_inside: bool,
        /// Of a running JVM: its class and address in a form that later commands check, as in `Shop@0x7f…/gc12`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
    }

    /// What refers to an object.
    pub struct Referrers {
        /// The object.
        pub object: ObjectSummary,
        /// The roots that refer to it.
        pub roots: Vec<GcRoot>,
        /// The reachable objects that do, by address.
        pub referrers: Rows<Holder>,
        /// How many dead objects do.
        pub dead_referrers: u64,
    }

    /// The shortest way from a root to an object.
    pub struct RootPath<Steps = Vec<Holder>> {
        /// The object.
        pub object: ObjectSummary,
        /// Absent if none leads to it.
        pub root: Option<GcRoot>,
        /// From what the root refers to, down to the object, which has no `field`.
        pub path: Steps,
        /// There is no path, but there would be one through soft, weak or phantom references.
        pub only_weakly_reachable: bool,
        /// The program cannot reach it, but it stays until its `finalize` method has run, or that of what holds it.
        pub awaits_finalization: bool,
    }

    /// The dominator tree. An object retains all that would be collected if it were.
    pub struct Retained {
        /// The objects that the roots lead to.
        pub reachable_objects: u64,
        /// Their size.
        pub reachable_bytes: u64,
        /// Of a file that records no sizes: the layout of objects that they were worked out from.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub inferred_layout: Option<String>,
        /// The object whose subtree `tree` is, if one was named.
        pub subject: Option<RetainedObject>,
        /// The heavy branches, each node before its children.
        pub tree: Vec<RetainedNode>,
        /// Every reachable object, most retained first. Under a subject, those that it dominates directly.
        pub objects: Rows<RetainedObject>,
        /// By class, most retained first. Empty under a subject.
        pub classes: Vec<RetainedGroup>,
        /// By class loader, most retained first. Empty under a subject.
        pub loaders: Vec<RetainedGroup>,
    }

    /// An object in the dominator tree.
    pub struct RetainedObject {
        /// Where it was.
        pub address: Addr,
        /// Its class.
        pub class: String,
        /// For a `java.lang.Class`, the class that it stands for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mirror_of: Option<String>,
        /// Its own size.
        pub size: u64,
        /// Its size with that of all that it dominates.
        pub retained: u64,
        /// Of a running JVM: its class and address in a form that later commands check, as in `Shop@0x7f…/gc12`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
    }

    /// A line of the tree: an object, or the rest of its parent's children.
    pub struct RetainedNode {
        /// 0 for the children of the roots, or of the subject.
        pub depth: u32,
        /// Absent for the rest.
        pub object: Option<RetainedObject>,
        /// The parent's field that refers to it, if one does. At the top of the tree, a static one, as `Class.FIELD`.
        pub field: Option<String>,
        /// At the top of the tree, a root that refers to it, if one does.
        pub root: Option<GcRoot>,
        /// How many objects it dominates directly, or entries it has; or how many the rest are.
        pub children: u64,
        /// What it retains, or they do. An entry retains its key and its node too.
        pub retained: u64,
        /// Whether it is, or they are, entries of a collection. The `field` of one is its key or index in brackets.
        #[serde(rename = "entry", skip_serializing_if = "std::ops::Not::not", default)]
        pub is_entry: bool,
    }

    /// The reachable objects of one class, or of all the classes of one loader.
    pub struct RetainedGroup {
        /// The class, or the loader's class.
        pub name: String,
        /// The loader, unless that is the boot loader.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub address: Option<Addr>,
        /// How many objects there are.
        pub instances: u64,
        /// Their own size.
        pub bytes: u64,
        /// What they retain, each byte counted once.
        pub retained: u64,
        /// Of a running JVM: its class and address in a form that later commands check, as in `Shop@0x7f…/gc12`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub handle: Option<String>,
    }
}
