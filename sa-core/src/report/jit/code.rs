//! The code cache and the compiled methods in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::GuestFunction;
use crate::Addr;

report! {
    /// The code cache.
    pub struct CodeCache {
        /// One heap, or three where the cache is segmented.
        pub heaps: Vec<CodeHeap>,
        /// Everything in them, by address.
        pub blobs: Vec<CodeBlob>,
    }

    /// One range of memory for code.
    pub struct CodeHeap {
        /// As the VM calls it.
        pub name: String,
        /// Where it starts.
        pub address: Addr,
        /// The most that it can hold.
        pub reserved: u64,
        /// How much of that has memory behind it.
        pub committed: u64,
        /// The bytes that blobs take.
        pub used: u64,
        /// All the rest of what is reserved.
        pub free: u64,
        /// The largest blob that would still fit.
        pub largest_free: u64,
        /// The number of holes between blobs.
        pub holes: u64,
        /// The bytes in those holes.
        pub hole_bytes: u64,
        /// How often an allocation has failed. JDK 8 does not say.
        pub times_full: Option<u64>,
    }

    /// One allocation of the code cache.
    pub struct CodeBlob {
        /// Where its header is.
        pub address: Addr,
        /// What it takes of its heap.
        pub size: u64,
        /// What it is.
        pub kind: CodeKind,
        /// Its method, or the VM's name for it.
        pub name: Arc<str>,
        /// Of an nmethod, its id.
        pub compile_id: Option<u32>,
    }

    /// Compiled methods.
    pub struct NMethods {
        /// In the order of their ids.
        pub nmethods: Vec<CompiledMethod>,
    }

    /// One compilation of a method: an nmethod.
    pub struct CompiledMethod {
        /// The id in the JVM's own logs.
        pub compile_id: u32,
        /// 1 to 3 for C1, 4 for C2 or JVMCI, and 0 for the wrapper of a native method.
        pub level: u8,
        /// `C1`, `C2` or `JVMCI`. A wrapper has none.
        pub compiler: Option<&'static str>,
        /// Absent once the code is dead, since its class may be gone.
        pub method: Option<Arc<str>>,
        /// The method's descriptor.
        pub descriptor: Option<Arc<str>>,
        /// What Truffle has compiled it for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub guest: Option<Box<GuestFunction>>,
        /// Whether it replaces a running loop.
        pub osr: bool,
        /// The bci of that loop.
        pub osr_bci: Option<u32>,
        /// Whether new calls enter it.
        pub state: CodeState,
        /// Where its header is.
        pub address: Addr,
        /// Its bytes in the code cache, tables included.
        pub size: u64,
        /// Where its first instruction is.
        pub code_address: Addr,
        /// The bytes of its instructions.
        pub code_size: u64,
    }

    /// A difference between two lists of compiled methods.
    pub struct CodeChange {
        /// What happened.
        pub event: CodeEvent,
        /// To what.
        #[serde(flatten)]
        pub nmethod: CompiledMethod,
    }
}

worded! {
    /// What a blob is.
    CodeKind {
        /// A method compiled by C2 or JVMCI.
        Optimised = "tier4",
        /// A method compiled by C1, with counters.
        Profiling = "tier2-3",
        /// A method compiled by C1 for good.
        Simple = "tier1",
        /// The wrapper of a native method.
        Native = "native",
        /// An nmethod that no new call enters.
        Retired = "retired",
        /// The template interpreter.
        Interpreter = "interpreter",
        /// Adapters between calling conventions.
        Adapter = "adapter",
        /// The VM's own routines and buffers.
        Stub = "stub",
    }

    /// Where an nmethod is in its life.
    CodeState {
        /// It is being installed.
        NotInstalled = "not_installed",
        /// Calls enter it.
        InUse = "in_use",
        /// It was replaced or invalidated. Running frames may still be in it.
        NotEntrant = "not_entrant",
        /// It waits to be freed.
        Dead = "dead",
    }

    /// What happened to an nmethod.
    CodeEvent {
        /// It was installed.
        Compiled = "compiled",
        /// It was replaced or invalidated.
        MadeNotEntrant = "made_not_entrant",
        /// Its memory was given back.
        Freed = "freed",
    }
}

impl CompiledMethod {
    /// Its guest function, else its method.
    pub fn name(&self) -> Option<String> {
        self.guest.as_ref().map(ToString::to_string).or_else(|| self.method.as_deref().map(str::to_owned))
    }

    /// Where it counts in the code cache.
    pub fn kind(&self) -> CodeKind {
        match (self.state, self.level) {
            (CodeState::NotEntrant | CodeState::Dead, _) => CodeKind::Retired,
            (_, 0) => CodeKind::Native,
            (_, 1) => CodeKind::Simple,
            (_, 2 | 3) => CodeKind::Profiling,
            _ => CodeKind::Optimised,
        }
    }
}

impl NMethods {
    /// What has happened since an earlier reading of the same JVM. Code that came and went in between is missed.
    pub fn changes_since(&self, earlier: &Self) -> Vec<CodeChange> {
        let key = |code: &CompiledMethod| (code.compile_id, code.address);
        let is_retired = |code: &CompiledMethod| code.kind() == CodeKind::Retired;
        let mut before: BTreeMap<_, _> = earlier.nmethods.iter().map(|code| (key(code), code)).collect();
        let mut changes = Vec::new();
        let mut note = |event, code: &CompiledMethod| changes.push(CodeChange { event, nmethod: code.clone() });
        for code in &self.nmethods {
            let old = before.remove(&key(code));
            if old.is_none() {
                note(CodeEvent::Compiled, code);
            }
            if is_retired(code) && !old.is_some_and(is_retired) {
                note(CodeEvent::MadeNotEntrant, old.filter(|_| code.method.is_none()).unwrap_or(code));
            }
        }
        before.into_values().for_each(|code| note(CodeEvent::Freed, code));
        changes
    }
}
