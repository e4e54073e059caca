//! The text of jstack, `jcmd Thread.print` and `kill -QUIT`, line by line (`Threads::print_on` in `runtime/threads.cpp`).
//!
//! A log may put its own words before each line, and its own lines between them.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::frame::{self, Frames};
use super::{Dump, Entry};
use crate::Addr;
use crate::base::text::{after, leading_number};
use crate::report::{
    DumpTime, FrameLock, JavaThread, LockRelation, LockedObject, OS_STATES, ThreadName, ThreadState, VmInfo,
};

const BANNER: &str = "Full thread dump ";
const DETAILS: [&str; 3] = ["sleeping", "parking", "on object monitor"];
const RELATIONS: [(&str, LockRelation); 6] = [
    ("locked ", LockRelation::Locked),
    ("eliminated ", LockRelation::Eliminated),
    ("waiting to lock ", LockRelation::WaitingToLock),
    ("waiting to re-lock in wait() ", LockRelation::WaitingToRelock),
    ("waiting on ", LockRelation::WaitingOn),
    ("parking to wait for ", LockRelation::ParkingFor),
];
/// A collector, by the start of the name of one of its threads.
const COLLECTORS: [(&str, &str); 7] = [
    ("G1 ", "G1"),
    ("ZDirector", "ZGC"),
    ("Shenandoah ", "Shenandoah"),
    ("Concurrent Mark-Sweep", "CMS"),
    ("CMS Main", "CMS"),
    ("GC task thread", "Parallel"),
    ("ParGC Thread", "Parallel"),
];

#[derive(Default)]
pub struct Parser {
    frames: Frames,
    dump: Option<Dump>,
    /// Whether lines still belong to the last thread.
    is_in_thread: bool,
    is_in_carried_frames: bool,
    /// How many bytes a log has put before the last thread's first line.
    margin: usize,
    follows_blank: bool,
    /// What the lines before a banner have said.
    pid: Option<i32>,
    time: Option<DumpTime>,
    /// In the report of a deadlock: the lock whose owner the next line names.
    wanted: Option<Addr>,
}

impl Parser {
    /// Gives the dump before, when a line starts another.
    pub fn add(&mut self, line: &str) -> Option<Dump> {
        let is_blank = line.is_empty() || self.is_in_thread && line.len() < self.margin;
        let follows_blank = std::mem::replace(&mut self.follows_blank, is_blank);
        if is_blank || self.is_in_thread && self.add_to_thread(line).is_some() {
            return None;
        }
        if let Some(banner) = after(line, BANNER) {
            self.is_in_thread = false;
            let dump = Dump { pid: self.pid.take(), time: self.time.take(), is_cut_off: true, ..Dump::new(vm(banner)) };
            return self.dump.replace(dump);
        }
        if let Some((margin, entry)) = first_line(line) {
            (self.margin, self.is_in_thread, self.is_in_carried_frames) = (margin, true, false);
            let earlier = self.dump.take_if(|dump| dump.has_ended);
            let dump = self.dump.get_or_insert_with(|| Dump::new(VmInfo::of_file(None, None)));
            if let Some((_, gc)) =
                COLLECTORS.iter().find(|(start, _)| !entry.is_java && entry.thread.name.starts_with(start))
            {
                (*gc).clone_into(&mut dump.vm.gc);
            }
            // The VM's own threads follow all others.
            dump.is_cut_off &= entry.is_java || entry.thread.name != "VM Thread";
            dump.entries.push(entry);
            return earlier;
        }
        // Whatever else follows a gap is the log's own, and so are the frames of an exception after it.
        self.is_in_thread &= !follows_blank;
        self.add_outside_threads(line);
        None
    }

    pub fn finish(self) -> Option<Dump> {
        self.dump
    }

    fn add_outside_threads(&mut self, line: &str) {
        let time = line.get(line.len().saturating_sub(19)..).filter(|end| end.as_bytes().get(13) == Some(&b':'));
        if let Some(Ok(time)) = time.map(|it| jiff::civil::DateTime::strptime("%Y-%m-%d %H:%M:%S", it)) {
            self.time = Some(DumpTime::in_unknown_zone(time));
        } else {
            (self.pid, self.time) = (line.strip_suffix(':').and_then(|pid| pid.parse().ok()), None);
        }
        let Some(dump) = &mut self.dump else { return };
        if line.contains("JNI global ref") {
            (dump.has_ended, dump.is_cut_off, self.is_in_thread) = (true, false, false);
        } else if let Some(lock) = after(line, "waiting for ownable synchronizer ") {
            self.wanted = frame::address(lock);
        } else if let Some(owner) = after(line, "which is held by \"").and_then(|owner| owner.strip_suffix('"')) {
            dump.named_owners.extend(self.wanted.take().map(|lock| (lock, owner.to_owned())));
        }
    }

    /// `None` if the line is none of a thread's.
    fn add_to_thread(&mut self, line: &str) -> Option<()> {
        let dump = self.dump.as_mut()?;
        let entry = dump.entries.last_mut()?;
        let thread = &mut entry.thread;
        let frames = if self.is_in_carried_frames { &mut thread.carried_frames } else { &mut thread.frames };
        let has_margin = self.margin > 0;
        let marked = |marker| {
            let is_word = |(at, _): &(usize, &str)| {
                line.get(..*at).is_some_and(|it| it.ends_with([' ', '\t']) || it.ends_with("#011"))
            };
            let within = || line.get(line.match_indices(marker).find(is_word)?.0 + str::len(marker)..);
            line.strip_prefix(marker).or_else(|| has_margin.then(within).flatten())
        };
        if let Some(frame) = marked("at ").and_then(|text| self.frames.get(text)) {
            frames.push(frame);
        } else if let Some(state) = after(line, "java.lang.Thread.State: ") {
            let name = state.split(' ').next().unwrap_or_default();
            (entry.is_java, thread.state) = (true, ThreadState::named(name));
            thread.state_detail = DETAILS.into_iter().find(|detail| state.contains(detail));
        } else if let Some(class) = marked("- waiting on the Class initialization monitor for ") {
            entry.awaited_class = Some(class.into());
        } else if let Some(lock) = marked("- <").and_then(frame::lock) {
            thread.synchronizers.push(lock);
        } else if let Some((text, relation)) =
            RELATIONS.iter().find_map(|(words, it)| Some((line.split_once(words)?, *it)))
        {
            text.0.ends_with("- ").then_some(())?;
            if let Some((top, lock)) = frames.last_mut().zip(frame::lock(text.1)) {
                Arc::make_mut(top).locks.push(FrameLock { relation, lock });
            }
        } else if let Some(id) = after(line, "Carrying virtual thread #").or(after(line, "Mounted virtual thread #")) {
            thread.carrying = Some(ThreadName::new("", leading_number(id).map(u64::cast_signed)).into());
            self.is_in_carried_frames = line.contains("Mounted");
            // As `Thread.getState` says of a carrier.
            (entry.is_java, thread.state) = (true, ThreadState::Waiting);
        } else if line.ends_with("Locked ownable synchronizers:") {
            dump.names_owners = true;
        } else if !["- None", "No compile task"].iter().any(|it| line.ends_with(it)) {
            line.contains("Compiling: ").then_some(())?;
        }
        Some(())
    }
}

/// From `"main" #1 [77] daemon prio=5 os_prio=0 cpu=1.2ms elapsed=3s tid=0x1 nid=77 runnable [0x2]`, with its margin.
fn first_line(line: &str) -> Option<(usize, Entry)> {
    static FIRST_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#""(.*)" (#[0-9]+ )?([^"]*)tid=(0x[0-9a-fA-F]+) nid=(0x[0-9a-fA-F]+|[0-9]+)([^"]*)$"#).ok()
    });
    let found = line.contains(" nid=").then(|| FIRST_LINE.as_ref()?.captures(line)).flatten()?;
    let part = |index| found.get(index).map_or("", |part| part.as_str());
    let value = |key| part(3).split(' ').find_map(|word| word.strip_prefix(key));
    let id = part(2).strip_prefix('#').and_then(leading_number).map(u64::cast_signed);
    let tid = frame::address(part(5)).map(|it| it.0).or(leading_number(part(5)));
    let thread = JavaThread {
        name: part(1).to_owned(),
        id,
        state: ThreadState::Unknown,
        daemon: value("daemon").is_some(),
        priority: value("prio=").and_then(|it| it.parse().ok()).unwrap_or_default(),
        os_priority: value("os_prio=").and_then(|it| it.parse().ok()),
        // The VM prints it in the locale of its process.
        cpu_ms: value("cpu=")
            .and_then(|it| it.strip_suffix("ms")?.replace(',', ".").parse().ok())
            .filter(|it: &f64| it.is_finite()),
        address: frame::address(part(4)),
        tid: tid.and_then(|tid| tid.try_into().ok()),
        os_state: OS_STATES.into_iter().find(|state| part(6).trim_start().starts_with(state)),
        last_java_sp: frame::address(part(6)),
        ..JavaThread::default()
    };
    Some((found.get(0)?.start(), Entry { is_java: id.is_some(), ..Entry::new(thread) }))
}

/// From `OpenJDK 64-Bit Server VM (17.0.15+6 mixed mode):`.
fn vm(banner: &str) -> VmInfo {
    let (name, rest) = banner.rsplit_once(" (").unwrap_or((banner.trim_end_matches(':'), ""));
    let version = rest.split([' ', ')']).next().filter(|version| !version.is_empty());
    // Up to JDK 8 HotSpot had a version of its own: 25.472-b08 is that of 1.8.0_472-b08.
    let old = version.filter(|version| version.contains("-b") && !version.contains('+') && !version.starts_with("1."));
    let of_8 = old.and_then(|version| version.strip_prefix("25.")).map(|update| format!("1.8.0_{update}"));
    let version = if old.is_some() { of_8.as_deref() } else { version };
    VmInfo { description: banner.trim_end_matches(':').to_owned(), ..VmInfo::of_file(Some(name), version) }
}

/// The lock that stands for a class's initialisation.
pub fn initialisation_of(class: Arc<str>) -> LockedObject {
    LockedObject { object: None, class: "java.lang.Class".into(), mirror_of: Some(class) }
}
