//! An `OutOfMemoryError` was thrown, or made the VM write the file.

use std::sync::Arc;

use super::{Evidence, Thrown, is_of_the_jdk};
use crate::report::{Finding, FindingKind, JavaThread, StackFrame};

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    let Some(file) = evidence.file else {
        return evidence.errors.iter().flatten().map(|error| thrown(error, evidence)).collect();
    };
    let finding = |summary, facts, next| vec![Finding::new(FindingKind::OutOfMemory, summary, facts, next)];
    let failed = evidence.threads.as_ref().and_then(|dump| {
        let name = dump.out_of_memory.as_ref()?;
        dump.threads.iter().find(|thread| thread.reference() == *name)
    });
    match (failed, evidence.trigger.as_ref().filter(|trigger| trigger.contains("OutOfMemoryError"))) {
        (Some(thread), _) => {
            let summary =
                format!("An OutOfMemoryError in \"{}\" made the VM write this {file}", thread.reference().name);
            finding(summary, whereabouts(thread), "suspects")
        }
        (None, Some(trigger)) => {
            finding(format!("An OutOfMemoryError made the VM write this {file}"), vec![trigger.clone()], "heap")
        }
        (None, None) => Vec::new(),
    }
}

fn thrown(Thrown { what, count, time }: &Thrown, evidence: &Evidence) -> Finding {
    let ago = time
        .zip(evidence.gc.as_ref().and_then(|gc| gc.uptime_seconds))
        .map(|(then, now)| format!(", {:.0} s ago", (now - then).max(0.0)));
    let when = time.map_or("the VM no longer remembers when".to_owned(), |time| {
        format!("the last {time:.1} s after the JVM started{}", ago.unwrap_or_default())
    });
    let next = match what.to_lowercase() {
        what if what.contains("heap") || what.contains("gc overhead") => "suspects",
        what if what.contains("metaspace") || what.contains("class space") => "loaders",
        what if what.contains("thread") => "threads --group",
        _ => "memory",
    };
    Finding::new(
        FindingKind::OutOfMemory,
        format!("An OutOfMemoryError was thrown: {what}"),
        vec![format!("{count} in all"), when],
        next,
    )
}

/// The frame that asked for memory, and the nearest of the application's own.
fn whereabouts(thread: &JavaThread) -> Vec<String> {
    let mut frames = thread.frames.iter().filter(|frame| !frame.method.starts_with("java.lang.OutOfMemoryError::"));
    let top = frames.next();
    let own =
        frames.find(|frame| !is_of_the_jdk(&frame.method)).filter(|_| top.is_some_and(|it| is_of_the_jdk(&it.method)));
    let describe = |(verb, frame): (&str, Option<&Arc<StackFrame>>)| {
        let frame = frame?;
        let place = frame.file.as_ref().zip(frame.line).map(|(file, line)| format!(" ({file}:{line})"));
        Some(format!("{verb} {}{}", frame.method, place.unwrap_or_default()))
    };
    [("thrown in", top), ("called from", own)].into_iter().filter_map(describe).collect()
}
