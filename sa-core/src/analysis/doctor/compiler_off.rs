//! The JVM only interprets, and not because its code cache is full.

use super::{Evidence, code_cache_full};
use crate::report::{Finding, FindingKind};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let off = evidence.jit.iter().filter(|jit| !jit.enabled && code_cache_full::check(evidence).is_empty());
    let finding = |why| Finding::new(FindingKind::CompilerOff, "Nothing is being compiled".into(), why, "jit");
    off.map(|jit| finding(jit.restriction.iter().cloned().collect())).collect()
}
