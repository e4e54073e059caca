//! JIT logs, which need no open target.

use std::path::Path;

use crate::report::{Inlining, JitLogOptions, JitLogs};
use crate::sources::jitlog;
use crate::{Budget, Reading, Result};

impl JitLogs {
    /// The statistics of an OpenJ9 verbose log or of HotSpot's `-XX:+PrintCompilation`. The path `-` is stdin.
    pub fn read(log: &Path, options: &JitLogOptions, budget: &Budget) -> Result<Reading<Self>> {
        let run = jitlog::read(log, options, false, budget)?;
        Ok(Reading::new(Self { first: run.log, comparison: None }, run.warnings, None))
    }

    /// The statistics of two logs, and the methods that were compiled in only one or to another level.
    pub fn compare(first: &Path, second: &Path, options: &JitLogOptions, budget: &Budget) -> Result<Reading<Self>> {
        Ok(jitlog::compare(jitlog::read(first, options, true, budget)?, jitlog::read(second, options, true, budget)?))
    }
}

impl Inlining {
    /// Takes the compiler's own reasons from the JVM's `-XX:+LogCompilation` file.
    pub fn add_logged_reasons(&mut self, log: &Path, budget: &Budget) -> Result<()> {
        jitlog::add_reasons(self, log, budget)
    }
}
