//! Turns reports into findings, with one file for each check. Each rule leans towards silence: a healthy JVM must get none.

mod abandoned_lock;
mod carriers_pinned;
mod code_cache_full;
mod compiler_behind;
mod compiler_off;
mod costly_line;
mod cpu_throttled;
mod crash;
mod deadlock;
mod deoptimization_loop;
mod descriptors_nearly_out;
mod direct_memory_full;
mod evidence;
mod explicit_gc;
mod finalizer_stuck;
mod gc_blocked;
mod gc_thrash;
mod heap_nearly_full;
mod hot_interpreted;
mod loader_leak;
mod lock_convoy;
mod megamorphic_site;
mod memory_limit_near;
mod metaspace_full;
mod native_memory_high;
mod out_of_memory;
mod pool_exhausted;
mod shared_cache_full;
mod stuck_safepoint;
mod thread_leak;

pub use self::evidence::{Backlog, Cost, Costs, Evidence, GcActivity, Subject, Thrown, Watch};
pub use self::explicit_gc::EXPLICIT_REQUEST;
pub use self::gc_thrash::THRASHING_PERCENT;
pub use self::native_memory_high::is_native_memory_high;
use super::is_of_the_jdk;
use super::threads::pools::occupation;
use crate::report::{Diagnosis, Finding, FindingKind, JavaThread, Pool, SkippedCheck, ThreadDump, ThreadName};

type Check = fn(&Evidence) -> Vec<Finding>;

/// The most serious first, each with what it goes by.
const CHECKS: [(FindingKind, Subject, Check); 32] = [
    (FindingKind::Crash, Subject::Death, crash::check),
    (FindingKind::OutOfMemory, Subject::Errors, out_of_memory::check),
    (FindingKind::Deadlock, Subject::Threads, deadlock::check),
    (FindingKind::AbandonedLock, Subject::Objects, abandoned_lock::check),
    (FindingKind::StuckSafepoint, Subject::Safepoint, stuck_safepoint::check),
    (FindingKind::GcBlocked, Subject::Safepoint, gc_blocked::check),
    (FindingKind::CarriersPinned, Subject::Objects, carriers_pinned::check),
    (FindingKind::PoolExhausted, Subject::Objects, pool_exhausted::check),
    (FindingKind::MemoryLimitNear, Subject::Limits, memory_limit_near::check),
    (FindingKind::HeapNearlyFull, Subject::Heap, heap_nearly_full::check),
    (FindingKind::GcThrash, Subject::Collections, gc_thrash::check),
    (FindingKind::DirectMemoryFull, Subject::Memory, direct_memory_full::check),
    (FindingKind::MetaspaceFull, Subject::Memory, metaspace_full::check),
    (FindingKind::DescriptorsNearlyOut, Subject::Limits, descriptors_nearly_out::check),
    (FindingKind::CodeCacheFull, Subject::CodeCache, code_cache_full::check),
    (FindingKind::LockConvoy, Subject::Threads, lock_convoy::check),
    (FindingKind::FinalizerStuck, Subject::Objects, finalizer_stuck::check),
    (FindingKind::ThreadLeak, Subject::Threads, thread_leak::check),
    (FindingKind::NativeMemoryHigh, Subject::Memory, native_memory_high::check),
    (FindingKind::CpuThrottled, Subject::Limits, cpu_throttled::check),
    (FindingKind::ExplicitGc, Subject::Collections, explicit_gc::check),
    (FindingKind::LoaderLeak, Subject::Loaders, loader_leak::check),
    (FindingKind::CompilerOff, Subject::Compilers, compiler_off::check),
    (FindingKind::CompilerBehind, Subject::Queues, compiler_behind::check),
    (FindingKind::DeoptimizationLoop, Subject::Compilers, deoptimization_loop::check),
    (FindingKind::HotInterpreted, Subject::Samples, hot_interpreted::check),
    (FindingKind::TrapStorm, Subject::Samples, costly_line::traps),
    (FindingKind::ExceptionStorm, Subject::Samples, costly_line::exceptions),
    (FindingKind::TypeCheckScan, Subject::Samples, costly_line::type_checks),
    (FindingKind::OpaqueMethodHandle, Subject::Samples, costly_line::method_handles),
    (FindingKind::SharedCacheFull, Subject::SharedCache, shared_cache_full::check),
    (FindingKind::MegamorphicSite, Subject::Sites, megamorphic_site::check),
];

/// How many of one kind are worth listing.
const MOST_OF_A_KIND: usize = 3;

pub fn diagnose(evidence: &Evidence) -> Diagnosis {
    let mut diagnosis = Diagnosis { findings: Vec::new(), checked: Vec::new(), skipped: Vec::new() };
    for (kind, subject, check) in CHECKS {
        let findings = check(evidence);
        match evidence.why_lacking(subject).filter(|_| findings.is_empty()) {
            Some(reason) => diagnosis.skipped.push(SkippedCheck { kind, reason }),
            None => diagnosis.checked.push(kind),
        }
        diagnosis.findings.extend(findings);
    }
    if let Some(count) = evidence.threads.as_ref().and_then(|dump| dump.unexamined_virtual_threads) {
        let reason =
            format!("{count} unmounted virtual threads were too many to look at, and `threads --virtual --locks` does");
        diagnosis.skipped.push(SkippedCheck { kind: FindingKind::Deadlock, reason });
    }
    diagnosis
}

/// Whether `dump` shows something that could be over in a moment, and so needs a second look.
pub fn needs_confirming(dump: &ThreadDump, backlog: Option<&Backlog>) -> bool {
    let is_pressed = |it: &Backlog| it.pools.iter().any(Pool::is_saturated) || it.finalizers >= finalizer_stuck::FEWEST;
    let is_held_up = !stuck_safepoint::laggards(dump).is_empty() || !dump.blocking_collection.is_empty();
    is_held_up || lock_convoy::convoys(dump).next().is_some() || backlog.is_some_and(is_pressed)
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
    let known = thread.filter(|thread| thread.own_frame().is_some() || thread.waits_for.is_some());
    format!("\"{}\"{}", name.name, known.map(|thread| format!(" in {}", occupation(thread))).unwrap_or_default())
}

/// Whether a thread was waiting at the first look, and has not run since. A file of one instant shows only the first.
fn has_stood_still(earlier: &ThreadDump, thread: &JavaThread) -> bool {
    /// A wait with a time limit wakes now and then, only to wait again.
    const SLACK_MS: f64 = 0.5;
    let is_same = |it: &&JavaThread| it.id == thread.id && it.name == thread.name;
    let has_run =
        |before: &JavaThread| before.cpu_ms.zip(thread.cpu_ms).is_some_and(|(before, now)| now - before > SLACK_MS);
    let has_moved = |before: &JavaThread| {
        !before.frames.iter().map(|it| (&it.method, it.line)).eq(thread.frames.iter().map(|it| (&it.method, it.line)))
    };
    earlier.threads.iter().find(is_same).is_some_and(|before| !has_run(before) && !has_moved(before))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_a_row_for_each_check_in_their_order() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/production.md")).unwrap();
        let table = manual.lines().skip_while(|line| !line.starts_with("| `kind`")).skip(2);
        let rows: Vec<_> = table.map_while(|line| line.strip_prefix("| `")?.split('`').next()).collect();
        let kinds = CHECKS.map(|(kind, ..)| kind);
        assert_eq!(serde_json::json!(rows), serde_json::json!(kinds));
    }
}
