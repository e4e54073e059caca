//! The process's cgroup uses up its CPU quota, and is then held until the next period.

use super::{Evidence, percent};
use crate::report::{Finding, FindingKind};

const LIFETIME_PERCENT: u64 = 25;
/// A minute of running. Any JVM is throttled while it starts.
const FEWEST_LIFETIME_PERIODS: u64 = 600;
const WATCHED_PERCENT: u64 = 50;
const FEWEST_WATCHED_PERIODS: u64 = 4;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(cpu) = evidence.limits.as_ref().and_then(|limits| limits.cpu.as_ref()) else { return Vec::new() };
    let watched = evidence.later_cpu.as_ref().map(|later| {
        (
            later.throttled_periods.saturating_sub(cpu.throttled_periods),
            later.periods.saturating_sub(cpu.periods),
            "just now",
        )
    });
    let watched =
        watched.filter(|(held, all, _)| *all >= FEWEST_WATCHED_PERIODS && percent(*held, *all) >= WATCHED_PERCENT);
    let lifetime = Some((cpu.throttled_periods, cpu.periods, "since it began"));
    let lifetime =
        lifetime.filter(|(held, all, _)| *all >= FEWEST_LIFETIME_PERIODS && percent(*held, *all) >= LIFETIME_PERCENT);
    let finding = |(held, all, when)| {
        let summary = format!(
            "Its cgroup runs out of its quota of {:.2} CPUs in {}% of its periods",
            cpu.quota,
            percent(held, all)
        );
        Finding::new(
            FindingKind::CpuThrottled,
            summary,
            vec![format!("throttled in {held} of {all} periods {when}")],
            "threads --cpu",
        )
    };
    watched.or(lifetime).map(finding).into_iter().collect()
}
