//! The JVM died of a signal or a fatal error.

use std::sync::Arc;

use super::{Evidence, is_of_the_jdk};
use crate::report::{Crash, Finding, FindingKind, StackFrame};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let of_a_thread = evidence.threads.as_ref().and_then(|dump| dump.crash.as_ref()).map(describe);
    of_a_thread.or_else(|| of_unknown_thread(evidence)).into_iter().collect()
}

/// A VM that crashes may die before it has written its threads.
fn of_unknown_thread(evidence: &Evidence) -> Option<Finding> {
    let (crash, file) = (evidence.crash_without_threads.as_ref()?, evidence.file?);
    let place = crash.frames.first().map(|frame| format!("in {}", frame.method));
    let facts = evidence.trigger.iter().chain(&crash.signal).cloned().chain(place).collect();
    Some(Finding::new(FindingKind::Crash, format!("The JVM crashed, and this {file} lacks its threads"), facts, "info"))
}

fn describe(crash: &Crash) -> Finding {
    let cause = crash.message.as_deref().or(crash.signal.as_deref()).unwrap_or("a fatal error");
    let thread = crash.thread.as_ref().map_or_else(|| format!("thread {}", crash.tid), |name| format!("\"{name}\""));
    let fault = crash
        .signal
        .as_ref()
        .zip(crash.fault_address)
        .map(|(signal, address)| format!("{signal} at address {address}"));
    // Inlined C++ says little, and what the user can mend is often many frames further down.
    let mut frames = crash.frames.iter().filter(|frame| !frame.code.as_ref().is_some_and(|code| code.inlined));
    let innermost: Vec<_> = frames.by_ref().take(3).collect();
    let is_own = |frame: &&Arc<StackFrame>| frame.descriptor.is_some() && !is_of_the_jdk(&frame.method);
    let caller = frames.find(is_own).filter(|_| !innermost.iter().any(is_own));
    let frames = innermost.iter().map(|frame| format!("in {}", frame.method));
    let frames = frames.chain(caller.map(|frame| format!("called from {}", frame.method)));
    let evidence =
        fault.into_iter().chain(crash.instruction.as_ref().map(|it| format!("executing {it}"))).chain(frames);
    Finding::new(
        FindingKind::Crash,
        format!("The JVM crashed in {thread}: {cause}"),
        evidence.collect(),
        "threads --native",
    )
}
