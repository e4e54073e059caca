//! A thread dump in jstack's format, which analysers of thread dumps accept.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use sa_core::report::{
    Deadlock, JavaThread, OtherThread, StackGroup, ThreadDump, ThreadName, ThreadState, VmState, Wait, WaitKind,
};

use super::dump::{Args, thread_page};
use super::frames::{StackWriter, class_of, state_tone, wide, with_lock};
use crate::views::prelude::*;

pub fn present(dump: &Arc<ThreadDump>, args: &Args, page: &Page, doc: &mut Doc) {
    if let Some((id, thread)) = args.id.and(dump.threads.first()).and_then(|thread| Some((thread.id?, thread))) {
        let page = thread_page(id, thread.is_virtual);
        doc.relate("locals", page.clone().arg("--locals")).relate("native frames", page.arg("--native"));
    }
    let (dump, args, is_tui, top) = (Arc::clone(dump), args.clone(), page.is_tui(), page.top().unwrap_or(usize::MAX));
    doc.push(Stream::new(move |sink| {
        let stacks = StackWriter::new(sink, is_tui);
        Writer { stacks, args: &args, is_tui, folds: dump.threads.len() > 1 }.dump(&dump, top);
    }));
}

struct Writer<'a> {
    stacks: StackWriter<'a>,
    args: &'a Args,
    is_tui: bool,
    /// Whether the TUI starts with the threads that only wait folded.
    folds: bool,
}

impl Writer<'_> {
    fn dump(&mut self, dump: &ThreadDump, top: usize) {
        let args = self.args;
        if !self.is_tui && !args.group {
            dump.time.iter().for_each(|time| self.text(&time.local));
            self.text(format!("Full thread dump {} ({}):", dump.vm.name, dump.vm.version));
            self.gap();
            if dump.time.as_ref().is_some_and(|time| time.is_file_time) {
                self.stacks
                    .push(Line::new(0).dim("The dump holds no time, so that above is of its file's last change."));
                self.gap();
            }
        }
        if args.group {
            dump.groups.iter().take(top).for_each(|group| self.group(group));
        } else {
            dump.threads.iter().take(top).for_each(|thread| self.thread(thread));
            // Without their frames there is nothing to say of threads that are not the VM's.
            let others =
                dump.other_threads.iter().filter(|it| it.address.is_some() || args.native || it.cpu_ms.is_some());
            others.take(top).for_each(|thread| self.other_thread(thread));
        }
        if args.is_of_all() && !self.is_tui {
            self.deadlocks(dump);
        }
    }

    fn text(&mut self, text: impl Into<String>) {
        self.stacks.push(Line::new(0).plain(text));
    }

    fn detail(&mut self, text: impl Into<String>) {
        self.stacks.push(Line::new(1).plain(text));
    }

    /// A blank line, which the TUI does without.
    fn gap(&mut self) {
        if !self.is_tui {
            self.stacks.push(Line::new(0));
        }
    }

    fn thread(&mut self, thread: &JavaThread) {
        let name = Line::new(0).span(Tone::Strong, format!("\"{}\"", thread.name));
        let state = state_text(thread.state, thread.state_detail);
        if self.is_tui {
            let id = thread.id.map(|id| format!(" #{id}{} ", if thread.is_virtual { " virtual" } else { "" }));
            let line = name.dim(id.unwrap_or_default()).span(state_tone(thread.state), state);
            let is_idle = matches!(thread.state, ThreadState::Waiting | ThreadState::TimedWaiting);
            self.stacks
                .push(line.key(thread.id.unwrap_or(-1)).folded(self.folds && is_idle && thread.waits_for.is_none()));
        } else {
            self.stacks.push(name.plain(attributes(thread)));
            self.stacks
                .push(Line::new(1).span(state_tone(thread.state), format!("   java.lang.Thread.State: {state}")));
        }
        self.remarks(thread);
        self.stack(thread);
        if let Some(carried) = thread.carrying.as_ref().filter(|_| !thread.carried_frames.is_empty()) {
            self.detail(format!("   Mounted virtual thread {}", numbered(carried)));
            self.stacks.frames(&thread.carried_frames, Vec::new(), None);
        }
        if self.args.synchronizers || !thread.synchronizers.is_empty() {
            self.gap();
            self.detail("   Locked ownable synchronizers:");
            thread
                .synchronizers
                .iter()
                .for_each(|lock| self.stacks.push(with_lock(Line::new(2).plain("\t- "), lock, self.is_tui)));
            if thread.synchronizers.is_empty() {
                self.stacks.push(Line::new(2).plain("\t- None"));
            }
        }
        self.gap();
    }

    fn remarks(&mut self, thread: &JavaThread) {
        if let Some(carried) = &thread.carrying {
            self.detail(format!("   Carrying virtual thread {}", numbered(carried)));
        }
        if let Some(carrier) = &thread.carrier {
            let pinned = thread.pinned.map(|why| format!(", pinned by a {why}")).unwrap_or_default();
            self.detail(format!("   Mounted on \"{}\"{pinned}", carrier.name));
        }
        if thread.uninterruptible {
            self.detail("   In uninterruptible sleep");
        }
        // Analysers take a line of SQL for a frame, unless it stays on this one.
        thread
            .waits_on
            .iter()
            .for_each(|it| self.detail(format!("   Busy with {}", it.to_string().replace(char::is_whitespace, " "))));
    }

    fn stack(&mut self, thread: &JavaThread) {
        let class_wait =
            thread.waits_for.as_deref().filter(|wait| wait.kind == WaitKind::ClassInitialization).map(|wait| {
                let class = wait.lock.mirror_of.as_deref().unwrap_or_default();
                let by = wait.owner.as_ref().map(|owner| format!("\t- which \"{}\" is initializing", owner.name));
                (format!("\t- waiting on the Class initialization monitor for {class}"), by)
            });
        let lines = class_wait.into_iter().flat_map(|(what, by)| [Some(what), by]).flatten();
        let lines = lines.map(|text| Line::new(2).span(Tone::Bad, text)).collect();
        let locals = thread.id.filter(|_| self.is_tui && !self.args.locals);
        let locals = locals.map(|id| thread_page(id, thread.is_virtual).arg("--locals"));
        self.stacks.frames(&thread.frames, lines, locals.as_ref());
        self.stacks.cut(thread.cut.as_ref());
    }

    fn other_thread(&mut self, thread: &OtherThread) {
        // Analysers take a thread's name to run on, over any number of lines, until one has `prio=`.
        let mut text = thread.os_priority.map_or_else(|| " os_prio=?".to_owned(), |nice| format!(" os_prio={nice}"));
        let _ = thread.cpu_ms.map(|ms| write!(text, " cpu={ms:.2}ms"));
        let _ = write!(text, " tid={} nid={:#x} runnable", wide(thread.address.unwrap_or_default()), thread.tid);
        let name = format!("\"{}\"", thread.name.as_deref().unwrap_or("<unnamed>"));
        self.stacks.push(Line::new(0).span(Tone::Strong, name).plain(text));
        self.stacks.frames(&thread.frames, Vec::new(), None);
        self.gap();
    }

    fn group(&mut self, group: &StackGroup) {
        let kind = if group.is_virtual { ["virtual thread", "virtual threads"] } else { ["thread", "threads"] };
        let mut names: Vec<_> = group.threads.iter().map(|thread| format!("\"{}\"", thread.name)).collect();
        names.extend((group.count > names.len() as u64).then(|| "…".to_owned()));
        let line = Line::new(0).span(Tone::Strong, format!("{} ", units::counted(group.count, kind[0], kind[1])));
        let line = line.span(state_tone(group.state), group.state.name()).dim(format!(": {}", names.join(", ")));
        let pages = group.threads.iter().filter_map(|it| Some((&it.name, thread_page(it.id?, group.is_virtual))));
        self.stacks.push(pages.fold(line, |line, (name, page)| line.link_as(name, page)));
        self.stacks.frames(&group.frames, Vec::new(), None);
        self.stacks.cut(group.cut.as_ref());
        self.gap();
    }

    fn deadlocks(&mut self, dump: &ThreadDump) {
        if dump.deadlocks.is_empty() {
            return;
        }
        let by_id: FxHashMap<_, _> = dump.threads.iter().map(|thread| (thread.id, thread)).collect();
        for Deadlock { threads, ids, waits, .. } in &dump.deadlocks {
            self.stacks.push(Line::new(0).span(Tone::Bad, "Found one Java-level deadlock:"));
            self.text("=".repeat(29));
            for (name, wait) in threads.iter().zip(waits) {
                self.text(format!("\"{name}\":"));
                self.text(format!("  {},", waiting_text(wait)));
                self.text(format!("  which is held by \"{}\"", wait.owner.as_ref().map_or("?", |owner| &owner.name)));
                self.gap();
            }
            self.text("Java stack information for the threads listed above:");
            self.text("=".repeat(51));
            for thread in ids.iter().filter_map(|id| by_id.get(&Some(*id))) {
                self.text(format!("\"{}\":", thread.reference().name));
                self.stack(thread);
            }
            self.gap();
        }
        self.text(format!("Found {}.", units::counted(dump.deadlocks.len() as u64, "deadlock", "deadlocks")));
    }
}

fn numbered(thread: &ThreadName) -> String {
    format!("#{}", thread.id.unwrap_or_default())
}

fn state_text(state: ThreadState, detail: Option<&str>) -> String {
    detail.map_or_else(|| state.name().to_owned(), |detail| format!("{} ({detail})", state.name()))
}

/// What follows the name in a thread's first line.
fn attributes(thread: &JavaThread) -> String {
    const PAGE: u64 = 4096;
    let mut text = String::with_capacity(160);
    let _ = thread.id.map(|id| write!(text, " #{id}"));
    if thread.is_virtual {
        text += " virtual";
    }
    let _ = write!(text, "{} prio={}", if thread.daemon { " daemon" } else { "" }, thread.priority);
    let _ = thread.os_priority.map(|nice| write!(text, " os_prio={nice}"));
    let _ = thread.cpu_ms.map(|ms| write!(text, " cpu={ms:.2}ms"));
    let (address, sp) = (thread.address.or(thread.object).unwrap_or_default(), thread.last_java_sp.unwrap_or_default());
    let (tid, sp) = (thread.tid.unwrap_or_default(), sp.0 & !(PAGE - 1));
    let _ = write!(text, " tid={:#018x} nid={tid:#x} {} [{sp:#018x}]", address.0, os_state(thread));
    text
}

/// Where the VM does not tell, the Java state does.
fn os_state(thread: &JavaThread) -> &'static str {
    thread.os_state.unwrap_or(match (thread.state, thread.state_detail) {
        (ThreadState::Blocked, _) => "waiting for monitor entry",
        (_, Some("on object monitor")) => "in Object.wait()",
        (ThreadState::Runnable, _) if thread.vm_state != Some(VmState::Blocked) => "runnable",
        _ => "waiting on condition",
    })
}

fn waiting_text(wait: &Wait) -> String {
    let (object, class) = (wide(wait.lock.object.unwrap_or_default()), class_of(&wait.lock));
    match wait.kind {
        WaitKind::Join => format!("waiting for the end of thread {object}"),
        WaitKind::Future => format!("waiting for future {object}, (a {class})"),
        WaitKind::Synchronizer | WaitKind::ReadLock => {
            format!("waiting for ownable synchronizer {object}, (a {class})")
        }
        WaitKind::ClassInitialization => {
            format!("waiting for the initialization of {}", wait.lock.mirror_of.as_deref().unwrap_or_default())
        }
        _ => format!("waiting to lock monitor {} (object {object}, a {class})", wide(wait.monitor.unwrap_or_default())),
    }
}
