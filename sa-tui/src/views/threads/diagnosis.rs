//! What explains a crash or a hang. It stands before the threads, so that it is on the first screen.

use sa_core::report::{Crash, Safepoint, SafepointState, ThreadDump};

use super::frames::{StackWriter, wide};
use crate::views::prelude::*;

const REGISTERS_PER_LINE: usize = 3;

pub fn present(dump: &ThreadDump, doc: &mut Doc, is_tui: bool) {
    if let Some(crash) = &dump.crash {
        doc.push(crash_listing(crash, is_tui));
    }
    // No line here starts with a quote, which an analyser would take for a thread.
    let mut lines: Vec<_> = dump.safepoint.iter().filter_map(safepoint_line).collect();
    if !dump.blocking_collection.is_empty() {
        let inside = quoted(dump.blocking_collection.iter().map(|thread| &thread.name));
        lines.push(
            Line::new(0)
                .span(Tone::Bad, "Collection: ")
                .plain(format!("it waits for {inside} to leave a JNI critical region")),
        );
    }
    if let Some(thread) = &dump.out_of_memory {
        let line =
            Line::new(0).span(Tone::Bad, "OutOfMemoryError: ").plain(format!("in \"{}\", listed first", thread.name));
        lines.push(line.link_as("what holds the heap", Command::new("suspects")));
    }
    for deadlock in &dump.deadlocks {
        let line = Line::new(0).span(Tone::Bad, "Deadlock: ").plain(quoted(deadlock.threads.iter()));
        lines.push(line.link_as("who blocks whom", Command::new("threads --locks")));
    }
    if !lines.is_empty() {
        doc.push(Listing::verbatim().lines(lines));
    }
}

fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ")
}

fn safepoint_line(safepoint: &Safepoint) -> Option<Line> {
    let purpose = safepoint.operation.as_ref().map(|operation| format!(" for {operation}")).unwrap_or_default();
    let text = match safepoint.state {
        SafepointState::None => return None,
        SafepointState::Synchronizing if safepoint.waiting_for.is_empty() => {
            format!("the VM is stopping its threads{purpose}")
        }
        SafepointState::Synchronizing => {
            let late = quoted(safepoint.waiting_for.iter().map(|thread| &thread.name));
            format!("the VM is stopping its threads{purpose}, and still waits for {late}")
        }
        _ => format!("all Java threads are stopped{purpose}"),
    };
    Some(Line::new(0).span(Tone::Warn, "Safepoint: ").plain(text))
}

fn crash_listing(crash: &Crash, is_tui: bool) -> Listing {
    let mut listing = Listing::verbatim();
    let mut sink = |line: &Line| listing.push(line.clone());
    let mut out = StackWriter::new(&mut sink, is_tui);
    let mut cause = crash.signal.clone().or(crash.message.clone()).unwrap_or_else(|| "a fatal error".to_owned());
    cause.extend(crash.signal_code.as_ref().map(|code| format!(" ({code})")));
    cause.extend(crash.fault_address.map(|address| format!(" at address {address}")));
    cause.extend(crash.source.as_ref().map(|source| format!(" ({source})")));
    out.push(Line::new(0).span(Tone::Bad, "Crash: ").span(Tone::Strong, cause));
    let name = crash.thread.as_ref().map(|name| format!("\"{name}\" ")).unwrap_or_default();
    out.push(Line::new(1).plain(format!("   in thread {name}(tid {})", crash.tid)));
    if let Some(pc) = crash.pc {
        let line = Line::new(1).plain("   at pc ").span(Tone::Address, wide(pc));
        let instruction = crash.instruction.as_ref().map(|text| Span::new(Tone::Keyword, format!("  {text}")));
        out.push(line.spans(instruction).link(Command::new("whatis").arg(pc)));
    }
    out.frames(&crash.frames, Vec::new(), None);
    for registers in crash.registers.chunks(REGISTERS_PER_LINE) {
        let line = registers.iter().fold(Line::new(1).plain(" "), |line, register| {
            let line = line.dim(format!("  {:>3}=", register.name)).plain(wide(register.value));
            line.link_as(&register.name, Command::new("whatis").arg(register.value))
        });
        out.push(line);
    }
    listing
}
