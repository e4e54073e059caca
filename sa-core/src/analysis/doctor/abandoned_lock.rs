//! Threads wait for a lock whose owner has ended.

use super::{Evidence, MOST_OF_A_KIND, whereabouts};
use crate::report::{Finding, FindingKind};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(dump) = &evidence.threads else { return Vec::new() };
    let abandoned = dump
        .locks
        .iter()
        .filter_map(|lock| Some((lock, lock.wanted.owner.as_ref().filter(|_| lock.wanted.owner_ended)?)));
    let findings = abandoned.take(MOST_OF_A_KIND).map(|(lock, owner)| {
        let summary = format!(
            "\"{}\" has ended without unlocking a {}, which is wanted by {}",
            owner.name,
            lock.wanted.lock.class,
            lock.waiters.len()
        );
        let waiters = lock.waiters.iter().take(MOST_OF_A_KIND).map(|it| format!("wanted by {}", whereabouts(dump, it)));
        Finding::new(FindingKind::AbandonedLock, summary, waiters.collect(), "threads --locks")
    });
    findings.collect()
}
