//! Snapshots and diagnosis.

use std::path::Path;

use crate::report::Snapshot;
use crate::{Budget, Inspector, Reading, Result, hotspot};

impl Inspector {
    /// Writes a self-contained file that [`Inspector::open`] reads on any machine, with no JDK.
    ///
    /// Unless `with_heap` is set, it holds only those Java objects that views other than the heap's need.
    pub fn snapshot(&self, path: &Path, with_heap: bool, budget: &Budget) -> Result<Reading<Snapshot>> {
        // It stops the JVM for the copy in any case; a freeze would only add the writing to that.
        self.read(&budget.clone().with_freeze(false), |probe| hotspot::capture::write(probe, path, with_heap))
    }
}
