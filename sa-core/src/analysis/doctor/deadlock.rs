//! Threads wait for each other.

use super::Evidence;
use crate::report::{Deadlock, Finding, FindingKind, Wait, WaitKind};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    evidence.threads.iter().flat_map(|dump| &dump.deadlocks).map(describe).collect()
}

fn describe(deadlock: &Deadlock) -> Finding {
    let wait = |(thread, wait): (&String, &Wait)| {
        let owner = wait.owner.as_ref().map_or("another", |owner| &owner.name);
        match wait.kind {
            WaitKind::Join => format!("\"{thread}\" waits for \"{owner}\" to end"),
            WaitKind::Future => format!("\"{thread}\" waits for a future, whose task \"{owner}\" runs"),
            WaitKind::ReadLock => format!("\"{thread}\" waits for a lock that \"{owner}\" holds for reading"),
            _ => format!("\"{thread}\" waits for a {}, which \"{owner}\" holds", wait.lock.class),
        }
    };
    let summary = format!("Threads wait for each other for ever: {}", deadlock.threads.join(", "));
    Finding::new(
        FindingKind::Deadlock,
        summary,
        deadlock.threads.iter().zip(&deadlock.waits).map(wait).collect(),
        "threads --locks",
    )
}
