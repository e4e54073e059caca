//! Few more files or sockets can be opened.

use super::{Evidence, percent};
use crate::report::{Descriptors, Finding, FindingKind};

const NEAR_PERCENT: u64 = 90;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let finding = |it: &Descriptors| {
        let facts = it.commonest.iter().map(|(kind, count)| format!("{count}: {kind}")).collect();
        let summary = format!("{} of at most {} file descriptors are open", it.open, it.limit);
        Finding::new(FindingKind::DescriptorsNearlyOut, summary, facts, "holders java.io.FileDescriptor")
    };
    let descriptors = evidence.limits.iter().filter_map(|limits| limits.descriptors.as_ref());
    descriptors.filter(|it| percent(it.open, it.limit) >= NEAR_PERCENT).map(finding).collect()
}
