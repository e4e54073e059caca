//! Readings of threads.

use super::merge_warnings;
use crate::analysis::threads::{pools, suspended};
use crate::report::{Pools, Suspended, ThreadCounts, ThreadDump, ThreadOptions};
use crate::sources::Span;
use crate::{Budget, Inspector, Reading, Result};

impl Inspector {
    /// Threads with their stacks and locks, deadlocks, and why the VM hangs or died.
    ///
    /// Threads that wait are read as they are. Each one that is running is stopped for one copy of its stack.
    pub fn threads(&self, options: &ThreadOptions, budget: &Budget) -> Result<Reading<ThreadDump>> {
        self.source.threads(options, budget)
    }

    /// The executors and the pools of connections that threads work for or wait for. No stack is copied under a pause.
    pub fn pools(&self, budget: &Budget) -> Result<Reading<Pools>> {
        if let Some(recording) = self.recording() {
            return recording.latest();
        }
        let options = ThreadOptions { never_stop: true, borrowers: true, waits: true, ..ThreadOptions::default() };
        let dump = self.source.threads(&options, budget)?;
        let mut reading = self.read_objects(Span::FewObjects, budget, |heap| pools::read(heap, &dump.report))?;
        merge_warnings(&mut reading.warnings, dump.warnings);
        reading.warnings.extend(pools::unread(&reading.report));
        Ok(reading)
    }

    /// Kotlin's coroutines and chains of `CompletableFuture` that wait, as logical stacks. The heap is traced for them.
    pub fn suspended(&self, budget: &Budget) -> Result<Reading<Suspended>> {
        self.read_objects(Span::EveryObject, budget, suspended::read)
    }

    /// How many platform threads are in each state. This reads no stack, and stops nothing.
    pub fn thread_counts(&self, budget: &Budget) -> Result<Reading<ThreadCounts>> {
        self.source.thread_counts(budget)
    }
}
