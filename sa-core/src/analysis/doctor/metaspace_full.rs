//! Metaspace is close to its limit.

use super::{Evidence, megabytes, percent};
use crate::report::{Finding, FindingKind, MemoryKind};

const FULL_PERCENT: u64 = 90;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let finding = evidence.most_metaspace.and_then(|limit| {
        let committed = evidence.memory.as_ref()?.part(MemoryKind::Metaspace)?.committed;
        let loaders = &evidence.loaders.as_ref()?.loaders;
        // What no loader has is free for the next, or is an archive that does not count.
        let held = loaders.iter().filter_map(|it| it.metaspace_committed).fold(0, u64::saturating_add).min(committed);
        let summary = format!("Metaspace is nearly full: {} of {} are in use", megabytes(held), megabytes(limit));
        let fact =
            format!("{} loaders have {} classes", loaders.len(), loaders.iter().map(|it| it.classes).sum::<u64>());
        (percent(held, limit) >= FULL_PERCENT)
            .then(|| Finding::new(FindingKind::MetaspaceFull, summary, vec![fact], "loaders"))
    });
    finding.into_iter().collect()
}
