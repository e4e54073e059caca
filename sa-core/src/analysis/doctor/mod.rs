//! Turns reports into findings, with one file for each check. Each rule leans towards silence: a healthy JVM must get none.

mod code_cache_full;
mod compiler_behind;
mod compiler_off;
mod crash;
mod deadlock;
mod deoptimization_loop;
mod evidence;
mod gc_thrash;
mod heap_nearly_full;
mod loader_leak;
mod lock_convoy;
mod megamorphic_site;
mod out_of_memory;
mod shared_cache_full;
mod stuck_safepoint;

pub use self::evidence::{Evidence, GcActivity, Watch};
pub use self::gc_thrash::THRASHING_PERCENT;
use super::is_of_the_jdk;
use crate::report::{Diagnosis, Finding, FindingKind, ThreadDump, ThreadName};

type Check = fn(&Evidence) -> Vec<Finding>;

/// The most serious first.
const CHECKS: [(FindingKind, Check); 14] = [
    (FindingKind::Crash, crash::check),
    (FindingKind::OutOfMemory, out_of_memory::check),
    (FindingKind::Deadlock, deadlock::check),
    (FindingKind::StuckSafepoint, stuck_safepoint::check),
    (FindingKind::HeapNearlyFull, heap_nearly_full::check),
    (FindingKind::GcThrash, gc_thrash::check),
    (FindingKind::CodeCacheFull, code_cache_full::check),
    (FindingKind::LockConvoy, lock_convoy::check),
    (FindingKind::LoaderLeak, loader_leak::check),
    (FindingKind::CompilerOff, compiler_off::check),
    (FindingKind::CompilerBehind, compiler_behind::check),
    (FindingKind::DeoptimizationLoop, deoptimization_loop::check),
    (FindingKind::SharedCacheFull, shared_cache_full::check),
    (FindingKind::MegamorphicSite, megamorphic_site::check),
];

/// How many of one kind are worth listing.
const MOST_OF_A_KIND: usize = 3;

pub fn diagnose(evidence: &Evidence) -> Diagnosis {
    Diagnosis { findings: CHECKS.iter().flat_map(|(_, check)| check(evidence)).collect() }
}

/// Whether `dump` shows something that could be over in a moment, and so needs a second look.
pub fn needs_confirming(dump: &ThreadDump) -> bool {
    lock_convoy::convoys(dump).next().is_some() || !stuck_safepoint::laggards(dump).is_empty()
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, summary: String, evidence: Vec<String>, next: impl Into<String>) -> Self {
        Self { kind, summary, evidence, next: next.into() }
    }
}

fn percent(part: u64, whole: u64) -> u64 {
    (u128::from(part) * 100).checked_div(whole.into()).unwrap_or(0) as u64
}

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

/// A name as one word of a command line.
fn quoted(name: &str) -> String {
    format!("'{}'", name.replace('\'', r"'\''"))
}

fn whereabouts(dump: &ThreadDump, name: &ThreadName) -> String {
    let thread = dump.threads.iter().find(|thread| thread.reference() == *name);
    let top = thread.and_then(|thread| thread.frames.first()).map(|frame| format!(" in {}", frame.method));
    format!("\"{}\"{}", name.name, top.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_a_row_for_each_check_in_their_order() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/production.md")).unwrap();
        let table = manual.lines().skip_while(|line| !line.starts_with("| `kind`")).skip(2);
        let rows: Vec<_> = table.map_while(|line| line.strip_prefix("| `")?.split('`').next()).collect();
        let kinds = CHECKS.map(|(kind, _)| kind);
        assert_eq!(serde_json::json!(rows), serde_json::json!(kinds));
        assert!(kinds.is_sorted());
    }
}
