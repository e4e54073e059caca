//! Why threads wait, why the VM hangs and why it died.

use std::sync::Arc;

use super::{LockedObject, StackFrame, ThreadName};
use crate::Addr;

report! {
    /// Something that a thread waits to get from another.
    pub struct Wait {
        /// What kind of thing it is.
        pub kind: WaitKind,
        /// The lock; for a class's initialisation, its `java.lang.Class`.
        #[serde(flatten)]
        pub lock: LockedObject,
        /// The VM's structure for a contended monitor.
        pub monitor: Option<Addr>,
        /// Who has it, if anybody is known to.
        pub owner: Option<ThreadName>,
    }

    /// What kind of thing a thread waits to get.
    #[derive(Copy, PartialEq, Eq, Hash)]
    #[serde(rename_all = "snake_case")]
    pub enum WaitKind {
        /// A `synchronized` block or method.
        Monitor,
        /// A lock of `java.util.concurrent`.
        Synchronizer,
        /// A class that another thread is initialising.
        ClassInitialization,
    }

    /// Something that threads wait to get, and who has it.
    pub struct ContendedLock {
        /// The thing and its owner.
        #[serde(flatten)]
        pub wanted: Wait,
        /// Who waits.
        pub waiters: Vec<ThreadName>,
    }

    /// Threads of which each waits for the next, and the last for the first.
    pub struct Deadlock {
        /// Their names; for a thread without one, `#` and its id.
        pub threads: Vec<String>,
        /// Their Java ids, in the same order.
        pub ids: Vec<i64>,
        /// What each waits for, in the same order.
        pub waits: Vec<Wait>,
    }

    /// Whether the VM is stopping all Java threads, and what for.
    pub struct Safepoint {
        /// How far it has come.
        pub state: SafepointState,
        /// The VM operation in progress, such as `G1CollectFull`.
        pub operation: Option<String>,
        /// While it is synchronising: the threads that have not stopped.
        pub waiting_for: Vec<ThreadName>,
    }

    /// How far the VM has come in stopping all Java threads.
    #[derive(Copy, PartialEq, Eq)]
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
    #[derive(Default)]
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
    pub struct RegisterValue {
        /// Such as `rax`.
        pub name: String,
        /// What it held.
        pub value: Addr,
    }
}
