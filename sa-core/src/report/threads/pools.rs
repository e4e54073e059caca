//! Pools of threads and of connections, and work that is suspended.

use std::sync::Arc;

use super::{StackFrame, ThreadName};
use crate::report::ObjectSummary;

report! {
    /// The pools that threads lead to.
    #[derive(Default, serde::Deserialize)]
    pub struct Pools {
        /// The most pressed first.
        pub pools: Vec<Pool>,
    }

    /// An executor, an event loop's group or a pool of connections. Its figures are null if it is `unread`.
    #[derive(serde::Deserialize)]
    pub struct Pool {
        /// Its own name, else what its threads' names have in common.
        pub name: String,
        /// Its class.
        pub class: Arc<str>,
        /// What it is.
        pub kind: PoolKind,
        /// Its threads or connections.
        pub size: Option<u64>,
        /// Those of them that are at work, or borrowed.
        pub active: Option<u64>,
        /// How many it may have; of a fork-join pool, how many it means to keep at work.
        pub maximum: Option<u64>,
        /// The tasks in its queue, or the threads that wait for a connection.
        pub queued: Option<u64>,
        /// The commonest of the first thousand tasks.
        pub queued_tasks: Vec<QueuedTasks>,
        /// Its threads.
        pub threads: Vec<ThreadName>,
        /// The threads that wait for one of its connections, or for a task in its queue.
        pub waiters: Vec<ThreadName>,
        /// What its active threads, or the borrowers of its connections, are doing; the commonest first.
        pub doing: Vec<Occupation>,
        /// Why it could not be read, as when this version of its library has other fields.
        pub unread: Option<String>,
        #[serde(skip)]
        pub(crate) queued_futures: Vec<crate::Addr>,
    }

    /// Queued tasks of one kind.
    #[derive(serde::Deserialize)]
    pub struct QueuedTasks {
        /// Their class; of a lambda, the method that it calls, where the target has bytecode.
        pub class: String,
        /// How many they are.
        pub count: u64,
    }

    /// Threads that do the same.
    #[derive(serde::Deserialize)]
    pub struct Occupation {
        /// Their first frame outside the JDK, and what they wait for or on.
        pub what: String,
        /// The threads.
        pub threads: Vec<ThreadName>,
    }

    /// Work that waits with no thread of its own.
    pub struct Suspended {
        /// Equal logical stacks, the commonest first.
        pub groups: Vec<SuspendedGroup>,
    }

    /// Coroutines, or chains of futures, with the same logical stack.
    pub struct SuspendedGroup {
        /// `coroutine` or `future`.
        pub kind: &'static str,
        /// How many they are.
        pub count: u64,
        /// What goes on first, then what waits for that.
        pub frames: Vec<Arc<StackFrame>>,
        /// The innermost continuation, or the first future, of one of them.
        pub example: ObjectSummary,
    }
}

worded! {
    /// A kind of pool.
    PoolKind {
        /// Threads that take tasks from one queue.
        Executor = "executor",
        /// The same, with tasks that are queued until their time comes.
        Scheduled = "scheduled",
        /// A `ForkJoinPool`.
        ForkJoin = "fork-join",
        /// The one that runs virtual threads.
        Carriers = "carriers",
        /// A group of Netty's event loops.
        EventLoops = "event-loops",
        /// Connections to a database.
        Connections = "connections",
    }
}

impl Pool {
    /// Whether all that it may have are busy, and more is asked of it.
    pub fn is_saturated(&self) -> bool {
        self.kind != PoolKind::Scheduled
            && self.maximum.is_some()
            && self.active >= self.maximum
            && self.queued > Some(0)
    }
}
