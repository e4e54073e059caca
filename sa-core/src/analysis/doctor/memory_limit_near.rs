//! The process's cgroup is close to the limit past which the kernel kills.

use super::{Evidence, MOST_OF_A_KIND, megabytes, percent};
use crate::report::{Finding, FindingKind};

const NEAR_PERCENT: u64 = 90;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(group) = evidence.limits.as_ref().and_then(|limits| limits.memory.as_ref()) else { return Vec::new() };
    let used = group.used.saturating_sub(group.cache);
    let Some(limit) = group.limit.filter(|limit| percent(used, *limit) >= NEAR_PERCENT) else { return Vec::new() };
    let mut facts = Vec::from_iter(evidence.memory.as_ref().map(|memory| {
        let mut parts: Vec<_> = memory.parts.iter().collect();
        parts.sort_by_key(|part| std::cmp::Reverse(part.resident));
        let largest: Vec<_> =
            parts.iter().take(MOST_OF_A_KIND).map(|it| format!("{} {}", it.kind, megabytes(it.resident))).collect();
        format!("the JVM has {}: {}", megabytes(memory.resident), largest.join(", "))
    }));
    facts.push(format!("the kernel has killed {} of the cgroup's processes so far", group.oom_kills));
    let summary = format!("Its cgroup uses {} of the {} at which the kernel kills", megabytes(used), megabytes(limit));
    vec![Finding::new(FindingKind::MemoryLimitNear, summary, facts, "memory")]
}
