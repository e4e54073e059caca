//! Threads wait for each other.

use super::Evidence;
use crate::report::{Deadlock, Finding, FindingKind, Wait};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    evidence.threads.iter().flat_map(|dump| &dump.deadlocks).map(describe).collect()
}

fn describe(deadlock: &Deadlock) -> Finding {
    let wait = |(thread, wait): (&String, &Wait)| {
        let owner = wait.owner.as_ref().map_or("another", |owner| &owner.name);
        format!("\"{thread}\" waits for a {}, which \"{owner}\" holds", wait.lock.class)
    };
    let summary = format!("Threads wait for each other for ever: {}", deadlock.threads.join(", "));
    Finding::new(
        FindingKind::Deadlock,
        summary,
        deadlock.threads.iter().zip(&deadlock.waits).map(wait).collect(),
        "threads --locks",
    )
}
