//! What the checks go by. A source fills in what it has, and a check that lacks its part finds nothing.

use std::time::Duration;

use crate::report::{
    CodeHeap, CompileQueues, Crash, Heap, Jit, Loaders, MemorySegments, SharedCache, Sites, ThreadDump,
};

#[derive(Default)]
pub struct Evidence {
    /// What kind of file the VM wrote, such as `javacore`. A process and its core have none.
    pub file: Option<&'static str>,
    /// Why it wrote that.
    pub trigger: Option<String>,
    pub threads: Option<ThreadDump>,
    /// The threads a moment before, where something had to be confirmed.
    pub earlier_threads: Option<ThreadDump>,
    pub crash_without_threads: Option<Crash>,
    pub heap: Option<Heap>,
    pub gc: GcActivity,
    pub loaders: Option<Loaders>,
    pub code_heaps: Vec<CodeHeap>,
    pub jit: Option<Jit>,
    pub queues: Option<CompileQueues>,
    pub sites: Option<Sites>,
    pub segments: Vec<MemorySegments>,
    pub shared_cache: Option<SharedCache>,
}

/// What the collector has been doing.
#[derive(Default)]
pub struct GcActivity {
    /// Since the JVM started.
    pub collections: u64,
    pub paused_ticks: u64,
    pub uptime_ticks: u64,
    /// The most that the old generation can hold.
    pub old_max: Option<u64>,
    /// Only then is the old generation known to hold no garbage.
    pub was_last_collection_full: bool,
    /// Of a running JVM that seemed busy.
    pub watched: Option<Watch>,
}

/// What a short watch of the collector saw.
#[derive(Clone, Copy)]
pub struct Watch {
    pub length: Duration,
    pub paused_percent: u64,
    pub collections: u64,
}

impl Evidence {
    /// The earlier threads and the later, which are the same if there was only one look.
    pub(super) fn both_looks(&self) -> Option<(&ThreadDump, &ThreadDump)> {
        self.threads.as_ref().map(|later| (self.earlier_threads.as_ref().unwrap_or(later), later))
    }
}
