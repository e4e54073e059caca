//! OpenJ9's shared class cache has no room.

use super::Evidence;
use crate::report::{Finding, FindingKind};

const FULL_PERCENT: u64 = 95;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let percent = evidence.shared_cache.as_ref().and_then(|cache| cache.percent_full);
    let finding = |percent| {
        let facts = vec!["a full cache takes no more classes or AOT code; -Xscmx sets its size".to_owned()];
        Finding::new(FindingKind::SharedCacheFull, format!("The shared class cache is {percent}% full"), facts, "cds")
    };
    percent.filter(|percent| *percent >= FULL_PERCENT).map(finding).into_iter().collect()
}
