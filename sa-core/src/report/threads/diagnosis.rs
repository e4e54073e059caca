//! Why threads wait, why the VM hangs and why it died.

use std::sync::Arc;

use super::{LockedObject, StackFrame, ThreadName};
use crate::Addr;

report! {
    /// Something that a thread waits to get from another.
    #[derive(serde::Deserialize)]
    pub struct Wait {
        /// What kind of thing it is.
        pub kind: WaitKind,
        /// The lock; for a class's initialisation, its `java.lang.Class`.
        #[serde(flatten)]
        pub lock: LockedObject,
        /// The VM's structure for a contended monitor.
        pub monitor: Option<Addr>,
        /// Who has it, if anybody is known to. Of several readers, the one that is most in the way.
        pub owner: Option<ThreadName>,
        /// Whether that thread has ended, so that it will never give it up.
        #[serde(skip_serializing_if = "std::ops::Not::not", default)]
        pub owner_ended: bool,
        /// All who are known to hold a read lock.
        #[serde(skip_serializing_if = "Vec::is_empty", default)]
        pub readers: Vec<ThreadName>,
        /// Its state, such as `2 to go` for a latch; the name of a pool.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub detail: Option<String>,
        /// The pool in whose queue a future's task is.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub executor: Option<String>,
    }

    /// What kind of thing a thread waits to get.
    #[derive(Copy, PartialEq, Eq, Hash, serde::Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum WaitKind {
        /// A `synchronized` block or method.
        Monitor,
        /// A lock of `java.util.concurrent`.
        Synchronizer,
        /// A class that another thread is initialising.
        ClassInitialization,
        /// A `ReentrantReadWriteLock` that readers hold.
        ReadLock,
        /// A `StampedLock`, which records no owner.
        StampedLock,
        /// A permit of a `Semaphore`.
        Semaphore,
        /// A `CountDownLatch`.
        Latch,
        /// The end of a thread.
        Join,
        /// The result of a future. Its owner is the thread that runs its task.
        Future,
        /// A connection from a pool.
        Pool,
    }

    /// Something that a thread's frames say it is busy with.
    #[derive(PartialEq, Eq, serde::Deserialize)]
    pub struct WaitSubject {
        /// What it is.
        pub kind: SubjectKind,
        /// The peer, the path or descriptor, the statement, the request's method and path, or the pool's name.
        pub text: String,
        /// Of a running JVM: what a descriptor is open on, such as `pipe:[4026]`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub opened: Option<String>,
    }

    /// Something that threads wait to get, and who has it.
    #[derive(serde::Deserialize)]
    pub struct ContendedLock {
        /// The thing and its owner.
        #[serde(flatten)]
        pub wanted: Wait,
        /// Who waits.
        pub waiters: Vec<ThreadName>,
    }

    /// Threads of which each waits for the next, and the last for the first.
    #[derive(serde::Deserialize)]
    pub struct Deadlock {
        /// Their names; for a thread without one, `#` and its id.
        pub threads: Vec<String>,
        /// Their Java ids, in the same order.
        pub ids: Vec<i64>,
        /// What each waits for, in the same order.
        pub waits: Vec<Wait>,
    }

    /// Whether the VM is stopping all Java threads, and what for.
    #[derive(serde::Deserialize)]
    pub struct Safepoint {
        /// How far it has come.
        pub state: SafepointState,
        /// The VM operation in progress, such as `G1CollectFull`.
        pub operation: Option<String>,
        /// While it is synchronising: the threads that have not stopped.
        pub waiting_for: Vec<ThreadName>,
    }

    /// How far the VM has come in stopping all Java threads.
    #[derive(Copy, PartialEq, Eq, serde::Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum SafepointState {
        /// It is not trying to.
        None,
        /// It waits for threads to stop.
        Synchronizing,
        /// All have stopped.
        Reached,
    }

    /// What the JVM died of.
    #[derive(Default, serde::Deserialize)]
    pub struct Crash {
        /// Such as `SIGSEGV`: the signal of the fault, not the abort that followed. Absent if the VM gave up itself.
        pub signal: Option<String>,
        /// Its `si_code`, such as `SEGV_MAPERR`.
        pub signal_code: Option<String>,
        /// The address that could not be used.
        pub fault_address: Option<Addr>,
        /// The VM's own words, if it gave up itself.
        pub message: Option<String>,
        /// The place in the VM's source where it did.
        pub source: Option<String>,
        /// The kernel's id of the thread, as the JVM saw it.
        pub tid: i32,
        /// The thread's name.
        pub thread: Option<String>,
        /// The instruction that faulted.
        pub pc: Option<Addr>,
        /// That instruction, in Intel's syntax.
        pub instruction: Option<String>,
        /// The thread's registers at the fault.
        pub registers: Vec<RegisterValue>,
        /// The thread's mixed stack from the fault down. The error handler's frames are left out.
        pub frames: Vec<Arc<StackFrame>>,
    }

    /// One register.
    #[derive(serde::Deserialize)]
    pub struct RegisterValue {
        /// Such as `rax`.
        pub name: String,
        /// What it held.
        pub value: Addr,
    }
}

worded! {
    /// A kind of thing that a thread is busy with.
    SubjectKind {
        /// A socket that it reads, writes or connects.
        Socket = "socket",
        /// A file or a pipe.
        File = "file",
        /// A statement in a JDBC call.
        Sql = "sql",
        /// The request that it serves.
        Request = "request",
        /// A connection that it has borrowed from a pool.
        Connection = "connection",
    }
}

impl Wait {
    pub(crate) fn new(kind: WaitKind, lock: LockedObject, owner: Option<ThreadName>) -> Self {
        Self { kind, lock, monitor: None, owner, owner_ended: false, readers: Vec::new(), detail: None, executor: None }
    }
}

impl WaitKind {
    /// Whether threads take turns at it.
    pub fn is_lock(self) -> bool {
        !matches!(self, Self::Latch | Self::Join | Self::Future | Self::Pool)
    }
}

impl std::fmt::Display for WaitSubject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.text)?;
        self.opened.iter().try_for_each(|opened| write!(f, " ({opened})"))
    }
}
