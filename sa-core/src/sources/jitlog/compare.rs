//! The methods that two runs treated differently.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::statistics::{Outcome, sum};
use super::{Run, names};
use crate::Reading;
use crate::report::{JitLog, JitLogComparison, JitLogs, MethodDifference, MethodOutcome, PackageDifference};

pub fn compare(first: Run, second: Run) -> Reading<JitLogs> {
    // The two VMs share no level, and only OpenJ9 logs descriptors.
    let is_same_vm = first.log.vm == second.log.vm;
    let mut outcomes: BTreeMap<_, [Outcome; 2]> = BTreeMap::new();
    for (side, run) in [&first, &second].into_iter().enumerate() {
        for (logged, outcome) in &run.methods {
            let (method, descriptor) = names::normalised(logged);
            let both = outcomes.entry((method, descriptor.filter(|_| is_same_vm))).or_default();
            if let Some(total) = both.get_mut(side) {
                total.add(*outcome);
            }
        }
    }
    let mut same = 0;
    let mut packages: BTreeMap<String, Vec<MethodDifference>> = BTreeMap::new();
    for ((method, descriptor), [a, b]) in outcomes {
        let (first, second) = (report(a, &first.log), report(b, &second.log));
        match (&first.level, &second.level) {
            (None, None) => {}
            (Some(a), Some(b)) if a == b || !is_same_vm => same += 1,
            _ => {
                let package = names::package(&method).to_owned();
                let difference = MethodDifference { package: package.clone(), method, descriptor, first, second };
                packages.entry(package).or_default().push(difference);
            }
        }
    }
    let mut packages: Vec<_> = packages.into_iter().collect();
    packages.sort_by_key(|(_, methods)| Reverse(methods.len()));
    let comparison = JitLogComparison {
        second: second.log,
        same,
        packages: packages.iter().map(|(package, methods)| summary(package, methods)).collect(),
        methods: packages.into_iter().flat_map(|(_, methods)| methods).collect(),
    };
    let logs = JitLogs { first: first.log, comparison: Some(comparison) };
    Reading::new(logs, [first.warnings, second.warnings].concat(), None)
}

fn report(outcome: Outcome, log: &JitLog) -> MethodOutcome {
    let level = outcome.level.and_then(|(_, index)| log.levels.get(index)).map(|level| level.name.clone());
    MethodOutcome { level, compiled: outcome.compiled, failed: outcome.failed, time_us: outcome.time_us }
}

fn summary(package: &str, methods: &[MethodDifference]) -> PackageDifference {
    let count = |sides| {
        methods.iter().filter(|method| (method.first.level.is_some(), method.second.level.is_some()) == sides).count()
    };
    PackageDifference {
        package: package.to_owned(),
        only_first: count((true, false)) as u64,
        only_second: count((false, true)) as u64,
        other_level: count((true, true)) as u64,
        first_us: methods.iter().map(|method| method.first.time_us).fold(None, sum),
        second_us: methods.iter().map(|method| method.second.time_us).fold(None, sum),
    }
}
