//! Readings of threads.

use crate::report::{ThreadCounts, ThreadDump, ThreadOptions};
use crate::{Budget, Inspector, Reading, Result};

impl Inspector {
    /// Threads with their stacks and locks, deadlocks, and why the VM hangs or died.
    ///
    /// Threads that wait are read as they are. Each one that is running is stopped for one copy of its stack.
    pub fn threads(&self, options: &ThreadOptions, budget: &Budget) -> Result<Reading<ThreadDump>> {
        self.source.threads(options, budget)
    }

    /// How many platform threads are in each state. This reads no stack, and stops nothing.
    pub fn thread_counts(&self, budget: &Budget) -> Result<Reading<ThreadCounts>> {
        self.source.thread_counts(budget)
    }
}
