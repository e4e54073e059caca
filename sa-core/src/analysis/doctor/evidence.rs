//! What the checks go by. A source fills in what it has, and a check that lacks its part finds nothing.

use std::time::Duration;

use crate::report::{
    CgroupCpu, CodeHeap, CodeScope, Collection, CompileQueues, Crash, FindingKind, Heap, Jit, Limits, Loaders,
    MemorySegments, Pool, ResidentMemory, SharedCache, Sites, ThreadDump,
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
    pub backlog: Option<Backlog>,
    pub earlier_backlog: Option<Backlog>,
    pub crash_without_threads: Option<Crash>,
    pub heap: Option<Heap>,
    pub gc: Option<GcActivity>,
    /// The `OutOfMemoryError`s that the VM has thrown.
    pub errors: Option<Vec<Thrown>>,
    pub memory: Option<ResidentMemory>,
    /// `-XX:MaxMetaspaceSize`.
    pub most_metaspace: Option<u64>,
    /// The deflaters and inflaters that are open, counted only if native memory is high.
    pub open_streams: [u64; 2],
    pub limits: Option<Limits>,
    /// A moment after `limits`, if its cgroup has ever been throttled.
    pub later_cpu: Option<CgroupCpu>,
    pub loaders: Option<Loaders>,
    pub code_heaps: Vec<CodeHeap>,
    pub jit: Option<Jit>,
    pub queues: Option<CompileQueues>,
    pub sites: Option<Sites>,
    /// Where a second's CPU time went, or why that is unknown.
    pub costs: Option<Result<Costs, String>>,
    /// A recorder has yet to take its first look at classes, methods and samples.
    pub is_early: bool,
    pub segments: Vec<MemorySegments>,
    pub shared_cache: Option<SharedCache>,
}

/// What the collector has been doing.
#[derive(Default)]
pub struct GcActivity {
    /// Since the JVM started.
    pub collections: u64,
    pub paused_seconds: f64,
    pub uptime_seconds: Option<f64>,
    /// Those that the VM remembers.
    pub recent: Vec<Collection>,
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

/// What waits for a pool, or for the finalizer thread.
pub struct Backlog {
    pub pools: Vec<Pool>,
    pub finalizers: u64,
    pub read_at: std::time::Instant,
}

/// The samples of Java code, and those of them that have a known cause.
#[derive(Default)]
pub struct Costs {
    pub samples: u64,
    /// The largest first.
    pub lines: Vec<Cost>,
}

/// The samples of one line for one cause.
pub struct Cost {
    pub cause: FindingKind,
    pub place: CodeScope,
    pub detail: Option<String>,
    pub samples: u64,
}

/// The `OutOfMemoryError`s of one kind.
pub struct Thrown {
    /// What ran out, in the error's words.
    pub what: String,
    pub count: u64,
    /// When the last was thrown, in seconds since the JVM started, if the VM still remembers.
    pub time: Option<f64>,
}

/// What a check goes by.
#[derive(Clone, Copy)]
pub enum Subject {
    Death,
    Errors,
    Threads,
    /// The locks, pools and queues that threads lead to.
    Objects,
    Safepoint,
    Limits,
    Heap,
    Collections,
    Memory,
    CodeCache,
    Loaders,
    Compilers,
    Queues,
    SharedCache,
    Sites,
    Samples,
}

impl Evidence {
    pub(super) fn why_lacking(&self, subject: Subject) -> Option<String> {
        let (is_process, is_javacore) = (self.file.is_none(), self.file == Some("javacore"));
        let (is_there, what) = match subject {
            Subject::Loaders | Subject::Compilers | Subject::Sites | Subject::Samples if self.is_early => {
                return Some("the recorder had only just begun".to_owned());
            }
            Subject::Death => (is_process && self.threads.is_some() || is_javacore, "signals"),
            Subject::Errors => (self.errors.is_some() || is_javacore || self.file == Some("heap dump"), "errors"),
            Subject::Threads if self.file == Some("heap dump") => (false, "locks"),
            Subject::Threads => (self.threads.is_some(), "threads"),
            Subject::Objects => (self.backlog.is_some(), "the objects that threads wait on"),
            Subject::Safepoint => (self.threads.as_ref().is_some_and(|it| it.safepoint.is_some()), "safepoints"),
            Subject::Limits if is_process && self.limits.is_none() => {
                return Some("a core does not record limits".to_owned());
            }
            Subject::Limits => (self.limits.is_some(), "limits"),
            Subject::Heap => (self.heap.is_some(), "the heap's spaces"),
            Subject::Collections => (self.gc.is_some(), "collections"),
            Subject::Memory => (self.memory.is_some(), "resident memory"),
            Subject::CodeCache => (!self.code_heaps.is_empty() || !self.segments.is_empty(), "the code cache"),
            Subject::Loaders => (self.loaders.is_some(), "class loaders"),
            Subject::Compilers => (self.jit.is_some(), "the compilers"),
            Subject::Queues => (self.queues.is_some(), "compile queues"),
            Subject::Sites => (self.sites.is_some(), "call sites"),
            Subject::Samples => {
                return self
                    .costs
                    .as_ref()
                    .map_or(Some("only a running JVM can be sampled".to_owned()), |it| it.as_ref().err().cloned());
            }
            Subject::SharedCache if !is_javacore => return Some("only OpenJ9 has a shared class cache".to_owned()),
            Subject::SharedCache => (true, ""),
        };
        (!is_there).then(|| {
            self.file.map_or(format!("{what} could not be read"), |file| format!("this {file} does not tell of {what}"))
        })
    }

    pub(super) fn both_backlogs(&self) -> Option<(&Backlog, &Backlog)> {
        self.backlog.as_ref().map(|later| (self.earlier_backlog.as_ref().unwrap_or(later), later))
    }

    /// The earlier threads and the later, which are the same if there was only one look.
    pub(super) fn both_looks(&self) -> Option<(&ThreadDump, &ThreadDump)> {
        self.threads.as_ref().map(|later| (self.earlier_threads.as_ref().unwrap_or(later), later))
    }
}
