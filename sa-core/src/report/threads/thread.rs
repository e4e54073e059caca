//! A thread dump, and the threads in it.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{ContendedLock, Crash, Deadlock, LockedObject, Safepoint, StackFrame, Wait, WaitSubject};
use crate::Addr;
use crate::base::time::RecordedTime;
use crate::report::VmInfo;
use crate::report::words::{self, Word};

/// A thread dump's words for what a thread waits in, in the order of HotSpot's `ThreadState`.
pub(crate) const OS_STATES: [&str; 8] = [
    "allocated",
    "initialized",
    "runnable",
    "waiting for monitor entry",
    "waiting on condition",
    "in Object.wait()",
    "at breakpoint",
    "sleeping",
];

/// What a thread dump is to hold. By default: every platform thread, with its Java frames and locks.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ThreadOptions {
    /// Only threads whose name matches; it may hold `*`.
    pub name: Option<String>,
    /// Only the thread with this Java id, or else with this id of the kernel's.
    pub id: Option<i64>,
    /// C and C++ frames too. Every thread is stopped for a moment.
    pub native: bool,
    /// The arguments and variables of each frame.
    pub locals: bool,
    /// Virtual threads too, which are looked for in the heap.
    pub virtual_threads: bool,
    /// The `java.util.concurrent` locks that nobody waits for too, which are looked for in the heap.
    pub synchronizers: bool,
    /// Equal stacks are counted in [`ThreadDump::groups`], and not listed one by one.
    pub group: bool,
    /// No thread is stopped, so one that is running has no frames.
    pub never_stop: bool,
    /// The whole graph of waits: with the unmounted virtual threads that have a part in it, and the pools of futures.
    pub waits: bool,
    /// Every frame outside the JDK is searched for borrowed connections.
    pub(crate) borrowers: bool,
}

report! {
    /// The threads of a JVM, and what keeps them from running.
    #[derive(serde::Deserialize)]
    pub struct ThreadDump {
        /// Which VM it is.
        pub vm: VmInfo,
        /// When the threads were in this state.
        pub time: Option<DumpTime>,
        /// Java threads, oldest first, then virtual ones. Where stacks are grouped, only those in a deadlock or crash.
        pub threads: Vec<JavaThread>,
        /// Equal stacks, the commonest first, if that was asked for.
        pub groups: Vec<StackGroup>,
        /// Threads that run no Java code: the VM's own, and those of native libraries.
        pub other_threads: Vec<OtherThread>,
        /// Cycles of threads that wait for each other. On a live JVM a second reading has confirmed each.
        pub deadlocks: Vec<Deadlock>,
        /// What threads wait to get from another thread, the most wanted first.
        pub locks: Vec<ContendedLock>,
        /// While a collection waits for JNI critical regions to end: the threads that are in one.
        #[serde(skip_serializing_if = "Vec::is_empty", default)]
        pub blocking_collection: Vec<ThreadName>,
        /// How many unmounted virtual threads were too many to be looked at for `waits`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub unexamined_virtual_threads: Option<u64>,
        /// Unknown where libjvm.so has no symbols.
        pub safepoint: Option<Safepoint>,
        /// Why the JVM died, or is dying.
        pub crash: Option<Crash>,
        /// Of a heap dump that an `OutOfMemoryError` caused: the thread that failed, which is listed first.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub out_of_memory: Option<ThreadName>,
    }

    /// The time of a thread dump.
    #[derive(serde::Deserialize)]
    pub struct DumpTime {
        /// As `2026-03-04 05:06:07`, in this machine's time zone; of a javacore or a text, in that of the machine that wrote it.
        pub local: String,
        /// Seconds since 1970. Unknown where a javacore or a text gives the time.
        pub unix_seconds: Option<f64>,
        /// Whether the file holds no time, so that this is only when it was last changed.
        pub is_file_time: bool,
    }

    /// A platform thread or a virtual thread.
    #[derive(Default, serde::Deserialize)]
    pub struct JavaThread {
        /// A virtual thread's is usually empty.
        pub name: String,
        /// `Thread.getId`. A native thread that is still attaching has none.
        pub id: Option<i64>,
        /// Its `Thread.State`.
        pub state: ThreadState,
        /// `sleeping`, `parking` or `on object monitor`.
        #[serde(deserialize_with = "words::maybe")]
        pub state_detail: Option<Word>,
        /// Whether it is a virtual thread.
        #[serde(rename = "virtual")]
        pub is_virtual: bool,
        /// Whether the JVM may end while it runs.
        pub daemon: bool,
        /// From 1 to 10.
        pub priority: i32,
        /// The kernel's id, as the JVM sees it: a thread dump's `nid`.
        pub tid: Option<i32>,
        /// The VM's structure for it: a thread dump's `tid`.
        pub address: Option<Addr>,
        /// Its `java.lang.Thread`.
        pub object: Option<Addr>,
        /// What kind of code it is in.
        pub vm_state: Option<VmState>,
        /// A thread dump's words for what it waits in, such as `in Object.wait()`.
        #[serde(deserialize_with = "words::maybe")]
        pub os_state: Option<Word>,
        /// Whether the kernel holds it in uninterruptible sleep. Only looked up for a thread that holds others up.
        pub uninterruptible: bool,
        /// The stack pointer at which it left Java code.
        pub last_java_sp: Option<Addr>,
        /// Its nice value in the kernel. Only a live JVM has it.
        pub os_priority: Option<i32>,
        /// The CPU time that it has used. Only a live JVM has it.
        pub cpu_ms: Option<f64>,
        /// The share of one CPU that it used since an earlier reading, if there was one.
        pub cpu_share: Option<f64>,
        /// The bytes that a platform thread has allocated in the heap.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub allocated: Option<u64>,
        /// Bytes a second since an earlier reading, if there was one.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub allocation_rate: Option<f64>,
        /// Of a mounted virtual thread: the thread that it runs on.
        pub carrier: Option<Box<ThreadName>>,
        /// Of a carrier: the virtual thread that it runs.
        pub carrying: Option<Box<ThreadName>>,
        /// That thread's frames, unless it is listed itself.
        #[serde(skip_serializing_if = "Vec::is_empty", default)]
        pub carried_frames: Vec<Arc<StackFrame>>,
        /// Why a virtual thread that cannot go on keeps its carrier: `monitor`, `native frame` or `critical section`.
        #[serde(deserialize_with = "words::maybe")]
        pub pinned: Option<Word>,
        /// What it waits to get from another thread.
        pub waits_for: Option<Box<Wait>>,
        /// Its socket, file, SQL and request, as far as its frames still hold them.
        #[serde(skip_serializing_if = "Vec::is_empty", default)]
        pub waits_on: Vec<WaitSubject>,
        /// Whether it only waits for work.
        pub idle: bool,
        /// The `CompletableFuture` whose task it runs.
        #[serde(skip)]
        pub(crate) completes: Option<Addr>,
        /// The `java.util.concurrent` locks that it owns: those that others wait for, or on request all.
        pub synchronizers: Vec<LockedObject>,
        /// Youngest first.
        pub frames: Vec<Arc<StackFrame>>,
        /// Why the frames do not reach the thread's first, if they do not.
        pub cut: Option<String>,
    }

    /// Refers to a Java thread.
    #[derive(Default, PartialEq, Eq, serde::Deserialize)]
    pub struct ThreadName {
        /// Its name; for a thread without one, `#` and its id.
        pub name: String,
        /// Its Java id.
        pub id: Option<i64>,
    }

    /// `Thread.State`.
    #[derive(Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
    #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
    pub enum ThreadState {
        /// Running, ready to, or in native code.
        #[default]
        Runnable,
        /// Waiting to enter a monitor.
        Blocked,
        /// Waiting with no time limit.
        Waiting,
        /// Waiting with a time limit.
        TimedWaiting,
        /// Not started.
        New,
        /// Ended.
        Terminated,
        /// The file does not say.
        Unknown,
    }

    /// What kind of code a thread is in, as the VM sees it.
    #[derive(Copy, PartialEq, Eq, serde::Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum VmState {
        /// It is starting.
        New,
        /// Java code.
        Java,
        /// The VM's own code.
        Vm,
        /// A native method.
        Native,
        /// It waits inside the VM.
        Blocked,
    }

    /// Threads with the same state and stack.
    #[derive(serde::Deserialize)]
    pub struct StackGroup {
        /// How many they are.
        pub count: u64,
        /// Their state.
        pub state: ThreadState,
        /// Whether they are virtual threads.
        #[serde(rename = "virtual")]
        pub is_virtual: bool,
        /// The first ten.
        pub threads: Vec<ThreadName>,
        /// Youngest first, without locks and locals.
        pub frames: Vec<Arc<StackFrame>>,
        /// Why the frames do not reach the threads' first, if they do not.
        pub cut: Option<String>,
    }

    /// A thread that runs no Java code.
    #[derive(Default, serde::Deserialize)]
    pub struct OtherThread {
        /// The VM's name for it, else the kernel's.
        pub name: Option<String>,
        /// The kernel's id, as the JVM sees it.
        pub tid: i32,
        /// The VM's structure for it, if it is known to be one of the VM's.
        pub address: Option<Addr>,
        /// Its nice value in the kernel. Only a live JVM has it.
        pub os_priority: Option<i32>,
        /// The CPU time that it has used. Only a live JVM has it.
        pub cpu_ms: Option<f64>,
        /// The share of one CPU that it used since an earlier reading, if there was one.
        pub cpu_share: Option<f64>,
        /// Its C and C++ frames, if they were asked for.
        pub frames: Vec<Arc<StackFrame>>,
    }

    /// How many platform threads are in each state.
    #[derive(Default)]
    pub struct ThreadCounts {
        /// All of them.
        pub total: u64,
        /// `RUNNABLE`.
        pub runnable: u64,
        /// `BLOCKED`.
        pub blocked: u64,
        /// `WAITING`.
        pub waiting: u64,
        /// `TIMED_WAITING`.
        pub timed_waiting: u64,
    }
}

impl ThreadDump {
    /// Fills in each thread's share of a CPU and its rate of allocation, since an earlier dump of the same JVM.
    pub fn compare_with(&mut self, earlier: &Self, elapsed: Duration) {
        let java = earlier.threads.iter().filter_map(|thread| thread.tid.zip(thread.cpu_ms));
        let before: FxHashMap<_, _> =
            java.chain(earlier.other_threads.iter().filter_map(|it| Some((it.tid, it.cpu_ms?)))).collect();
        let share = |tid: i32, now: Option<f64>| {
            Some(((now? - before.get(&tid).unwrap_or(&0.0)) / (elapsed.as_secs_f64() * 1e3)).clamp(0.0, 1.0))
        };
        let allocated: FxHashMap<_, _> = earlier.threads.iter().map(|thread| (thread.id, thread.allocated)).collect();
        for thread in &mut self.threads {
            thread.cpu_share = thread.tid.and_then(|tid| share(tid, thread.cpu_ms));
            let before = allocated.get(&thread.id).copied().flatten().unwrap_or(0);
            thread.allocation_rate =
                thread.allocated.map(|now| now.saturating_sub(before) as f64 / elapsed.as_secs_f64());
        }
        self.other_threads.iter_mut().for_each(|thread| thread.cpu_share = share(thread.tid, thread.cpu_ms));
    }
}

impl ThreadState {
    /// As Java spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Runnable => "RUNNABLE",
            Self::Blocked => "BLOCKED",
            Self::Waiting => "WAITING",
            Self::TimedWaiting => "TIMED_WAITING",
            Self::New => "NEW",
            Self::Terminated => "TERMINATED",
            Self::Unknown => "UNKNOWN",
        }
    }

    pub(crate) fn named(name: &str) -> Self {
        let all = [Self::Runnable, Self::Blocked, Self::Waiting, Self::TimedWaiting, Self::New, Self::Terminated];
        all.into_iter().find(|state| state.name() == name).unwrap_or(Self::Unknown)
    }
}

impl ThreadName {
    pub(crate) fn new(name: &str, id: Option<i64>) -> Self {
        Self { name: id.filter(|_| name.is_empty()).map_or_else(|| name.to_owned(), |id| format!("#{id}")), id }
    }
}

impl JavaThread {
    /// The frame that stands for its stack: the youngest outside the JDK, else the youngest that does more than wait.
    pub fn own_frame(&self) -> Option<&Arc<StackFrame>> {
        StackFrame::standing_for(self.carried_frames.iter().chain(&self.frames))
    }

    /// How other parts of the report refer to it.
    pub fn reference(&self) -> ThreadName {
        ThreadName::new(&self.name, self.id)
    }
}

impl DumpTime {
    const FORMAT: &str = "%Y-%m-%d %H:%M:%S";

    pub(crate) fn new(RecordedTime { unix_seconds, is_file_time }: RecordedTime) -> Option<Self> {
        let time = jiff::Timestamp::from_second(unix_seconds as i64).ok()?.to_zoned(jiff::tz::TimeZone::system());
        Some(Self { local: time.strftime(Self::FORMAT).to_string(), unix_seconds: Some(unix_seconds), is_file_time })
    }

    pub(crate) fn in_unknown_zone(time: jiff::civil::DateTime) -> Self {
        Self { local: time.strftime(Self::FORMAT).to_string(), unix_seconds: None, is_file_time: false }
    }
}
