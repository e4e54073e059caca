//! Methods wait long to be compiled.

use super::Evidence;
use crate::report::{CompileQueues, Finding, FindingKind};

/// Any application's warm-up queues a few hundred methods for a few seconds.
const LONG_QUEUE: usize = 200;
const LONG_WAIT_SECONDS: f64 = 10.0;
const ENDLESS_QUEUE: usize = 2000;
const STUCK_COMPILE_SECONDS: f64 = 60.0;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    evidence.queues.as_ref().and_then(backlog).into_iter().collect()
}

fn backlog(queues: &CompileQueues) -> Option<Finding> {
    let long = queues.queues.iter().filter_map(|queue| {
        let (length, wait) = (queue.tasks.len(), queue.tasks.iter().filter_map(|task| task.seconds).reduce(f64::max));
        let is_behind = length >= ENDLESS_QUEUE || (length >= LONG_QUEUE && wait >= Some(LONG_WAIT_SECONDS));
        let oldest = wait.map(|seconds| format!(", the oldest for {seconds:.0} s")).unwrap_or_default();
        is_behind.then(|| format!("{length} methods wait for {}{oldest}", queue.compiler))
    });
    let stuck = queues.active.iter().filter_map(|task| {
        let seconds = task.seconds.filter(|seconds| *seconds >= STUCK_COMPILE_SECONDS)?;
        Some(format!("{} has been compiling for {seconds:.0} s", task.method))
    });
    let evidence: Vec<_> = long.chain(stuck).collect();
    let summary = format!("The compiler is far behind: {}", evidence.first()?);
    Some(Finding::new(FindingKind::CompilerBehind, summary, evidence, "queue"))
}
