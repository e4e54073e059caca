//! Direct buffers are close to their limit.

use super::{Evidence, megabytes, percent};
use crate::report::{Finding, FindingKind};

const FULL_PERCENT: u64 = 90;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let direct = evidence.memory.as_ref().and_then(|memory| memory.direct.as_ref());
    let Some((direct, limit)) = direct.and_then(|it| Some((it, it.limit?))) else { return Vec::new() };
    let counts = [
        (direct.capacity, format!("{} buffers, of which some may only await a collection", direct.count)),
        (direct.netty.unwrap_or(0), "Netty has allocated it, and counts it apart from the JDK".to_owned()),
    ];
    let finding = |(used, fact)| {
        let summary = format!("Direct memory is nearly full: {} of {} are in use", megabytes(used), megabytes(limit));
        Finding::new(FindingKind::DirectMemoryFull, summary, vec![fact], "memory --owners")
    };
    counts.into_iter().filter(|(used, _)| percent(*used, limit) >= FULL_PERCENT).map(finding).collect()
}
