//! Readings of resident memory, of collections and of allocation.

use std::time::Duration;

use super::{GraphOptions, merge_warnings};
use crate::analysis::heap::native_owners;
use crate::report::{Gc, ResidentMemory};
use crate::sources::hotspot::collectors::watch;
use crate::sources::hotspot::memory;
use crate::{Budget, Inspector, Reading, Result};

impl Inspector {
    /// Where the process's resident memory is. Only finding the `owners` of buffers stops the JVM, to copy its heap.
    pub fn memory(&self, owners: bool, budget: &Budget) -> Result<Reading<ResidentMemory>> {
        let mut reading = self.recorded_or(|| self.read(budget, memory::read))?;
        if owners {
            let found = self.read_graph(&GraphOptions::default(), budget, native_owners::read)?;
            merge_warnings(&mut reading.warnings, found.warnings);
            reading.pause_ms = reading.pause_ms.zip(found.pause_ms).map(|(a, b)| a + b);
            reading.report.owners = Some(found.report);
        }
        Ok(reading)
    }

    /// The collections that the VM remembers, and of a running JVM those during `duration`, with each thread's allocation.
    pub fn gc(&self, duration: Duration, budget: &Budget) -> Result<Reading<Gc>> {
        if let Some(recording) = self.recording() {
            return recording.gc(budget);
        }
        self.read(&budget.clone().with_freeze(false), |probe| watch::read(probe, duration))
    }
}
