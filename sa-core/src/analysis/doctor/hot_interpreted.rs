//! A hot method stays in the interpreter.

use super::{Cost, Evidence, costly_line};
use crate::report::{Finding, FindingKind};

/// Where no reason is known, less may only be a JVM that is warming up.
const LEAST_PERCENT_UNEXPLAINED: u64 = 50;

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    // With no compiler, that is the finding.
    let Some(jit) = evidence.jit.as_ref().filter(|jit| jit.enabled) else { return Vec::new() };
    let finding = |(cost, share): (&Cost, u64)| {
        let (method, descriptor) = (&cost.place.method, &cost.place.descriptor);
        let barred = jit.not_compilable.iter().find(|it| it.method == *method && it.descriptor == *descriptor);
        let is_compiling = evidence.queues.as_ref().is_none_or(|it| !it.active.is_empty());
        let reason = match barred {
            Some(barred) => format!("it is never compiled: {}", barred.inferred_cause),
            None if share < LEAST_PERCENT_UNEXPLAINED || is_compiling => return None,
            None => "rsa cannot tell why; a debugger's breakpoint or an agent can keep a method there".to_owned(),
        };
        Some(costly_line::describe((cost, share), "in the interpreter", vec![reason]))
    };
    costly_line::lines(evidence, FindingKind::HotInterpreted).filter_map(finding).collect()
}
